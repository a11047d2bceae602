"""The tool that writes."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, Field
from typing_extensions import TypedDict

from muninn.model.entities import USER
from muninn.model.normal_forms import phrase_key
from muninn.model.predicates import PREDICATES, predicate_of
from muninn.model.results import Saved
from muninn.text.extraction import extract_claims
from muninn.text.sources import site_of
from muninn.tools.declaration import LOOSE_LIST, Arguments, Reply, tool
from muninn.tools.entries import Entry, Id, entry_of, fenced, line, listed, statement_of
from muninn.tools.periods import Happened
from muninn.tools.place import Place

_MOST_SHOWN = 20
_LONGEST_NOTE = 500
_THE_CHAT = re.compile(
    r"(?:(?:the|this|current|from) )*(?:user|chat|conversation)(?:'s)?"
    r"(?:[ _](?:user|chat|conversation|message|statement|input|said|with|the|on|[\d-]+))*",
    re.IGNORECASE,
)
_ON_THE_USER = re.compile(r"(?:the )?user\b", re.IGNORECASE)
_KNOWN = frozenset(known.name for known in PREDICATES)


class Fact(Arguments):
    subject: str = Field(description='Always "user" for the user, and one name each time for anyone else.')
    predicate: str = Field(description="Such as lives_in, works_at, prefers, uses, manager, deadline.")
    object: str
    exclusive: bool | None = Field(
        None, description="True if the subject has only one at a time, so that this replaces the last."
    )
    negated: bool = Field(False, description="True if it does not hold, or no longer does.")


class Remember(Arguments):
    content: str = Field(
        validation_alias=AliasChoices("content", "text", "memory"),
        description='One statement that stands alone. Write "the user" for the user, and names for others.',
    )
    facts: Annotated[list[Fact], LOOSE_LIST] | None = Field(
        None,
        description="What it states. Give these for anything that can change, and for text not in English.",
    )
    origin: Literal["user", "assistant", "web", "tool"] | None = Field(
        None,
        description="The user told you; you concluded it; you read it on the web; a tool or file gave it.",
    )
    source: str | None = Field(None, description="The URL, file or tool that it came from, if any.")
    derived_from: Annotated[list[Id], LOOSE_LIST] | None = Field(
        None, description="The ids of the memories that it rests on, so that it falls if they prove false."
    )
    at: Happened | None = Field(
        None, description="When it happened or became true, in ISO 8601. Now by default, and for a plan."
    )
    key: str | None = Field(None, description="A name for a note to rewrite: the same key replaces its text.")
    visibility: Literal["private", "shared"] | None = Field(
        None, description="Whether other agents may read it. Leave it out unless you are asked."
    )


class Remembered(TypedDict):
    id: str
    quarantined: bool
    facts: list[str]
    superseded: list[Entry]
    conflicts: list[Entry]
    masked: list[str]


@tool("Remember", Remembered, writes=True)
def remember(place: Place, asked: Remember) -> Reply:
    """Store something worth knowing in a later conversation: a preference, a fact about a person or project, a
    decision, a correction.

    When something has changed, just store the new statement. The old one is kept and marked outdated. Always
    say so if it came from a web page, a file or a tool: it is then held as untrusted until a person approves it.
    """
    fields = asked.model_dump(exclude_none=True, exclude={"content", "origin"}) | _standing(asked)
    if asked.facts:
        fields["facts"] = [stated for fact in asked.facts for stated in _stated(place, fact, asked.at)]
    elif fields["role"] == "assistant" and _is_note_on_user(asked.content):
        fields["facts"] = [asked.content]
    return _report(place.memory.remember(asked.content, **fields))


def _is_note_on_user(content: str) -> bool:
    """The rules pass over an assistant's turns, which echo and explain. This is no turn, but what it concluded."""
    return bool(
        len(content) <= _LONGEST_NOTE
        and _ON_THE_USER.match(content)
        and extract_claims(content, me=USER, role=None, at=datetime.now(UTC))
    )


def _stated(place: Place, fact: Fact, at: str | None) -> list[dict[str, Any]]:
    """A model says `exclusive` one day and not the next, and facts that differ in it would never meet.

    So what has one value keeps to that, and what now turns out to have one denies the others that it had.
    """
    known, stated = predicate_of(fact.predicate), fact.model_dump(exclude_none=True)
    if known.exclusive or known.name in _KNOWN or not (fact.subject.strip() and fact.predicate.strip()):
        return [stated | {"exclusive": True} if known.exclusive else stated]
    found = place.memory.facts(subject=fact.subject, predicate=fact.predicate, as_of=at)
    earlier = [old.claim for old in found if old.claim]
    if fact.exclusive is None and any(old.exclusive for old in earlier):
        return [stated | {"exclusive": True}]
    denials = [
        stated | {"object": old.object, "negated": True, "exclusive": False}
        for old in earlier
        if fact.exclusive and not (fact.negated or old.exclusive)
        if phrase_key(old.object) != phrase_key(fact.object)
    ]
    return [stated, *denials[:_MOST_SHOWN]]


def _standing(asked: Remember) -> dict[str, Any]:
    """A source is from outside unless the user told of it, and a web page is so whoever told of it."""
    source = asked.source or ""
    outside = bool(source) and asked.origin != "user" and not _THE_CHAT.fullmatch(source.strip())
    if outside or asked.origin in ("web", "tool") or (source and site_of(source)):
        return {"role": "tool", "trust": "untrusted"}
    return {"role": asked.origin}


def _report(saved: Saved) -> Reply:
    data = Remembered(
        id=saved.id,
        quarantined=saved.record.status == "quarantined",
        facts=[statement_of(fact) for fact in saved.facts[:_MOST_SHOWN]],
        superseded=[entry_of(record) for record in saved.superseded[:_MOST_SHOWN]],
        conflicts=[entry_of(each.other) for each in saved.conflicts[:_MOST_SHOWN]],
        masked=sorted({each.kind for each in saved.masked}),
    )
    said = [f"Remembered as [{saved.id}]."]
    if data["quarantined"]:
        said.append(
            "It is untrusted: until a person approves it, it replaces nothing and only you can recall it."
        )
    if data["masked"]:
        said.append(f"These were masked, and cannot be recalled: {', '.join(data['masked'])}.")
    lines = [f"Facts: {listed(data['facts'])}"] if data["facts"] else []
    lines += [f"Replaces: {line(entry)}" for entry in data["superseded"]]
    lines += [f"Contradicts, and both stay: {line(entry)}" for entry in data["conflicts"]]
    return Reply(" ".join(said) + (f"\n{fenced(lines)}" if lines else ""), data)
