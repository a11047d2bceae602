"""The tool that writes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, Field
from typing_extensions import TypedDict

from muninn.model.claims import USER
from muninn.model.errors import Conflict, Forbidden, NotFound
from muninn.model.normal_forms import phrase_key
from muninn.model.predicates import PREDICATES, predicate_of
from muninn.model.records import Record
from muninn.model.results import Saved
from muninn.text.extraction import extract_claims
from muninn.text.sources import site_of
from muninn.tools.declaration import LOOSE_LIST, Arguments, Place, Reply, tool
from muninn.tools.forgetting import MAX_IDS, copies_of
from muninn.tools.periods import Happened
from muninn.tools.wording import Id, ShownMemory, entry_of, fenced, line, listed, statement_of

_MOST_SHOWN = 20
"""A reply lists no more than this, so that it stays short."""
_NEAREST = 5
"""The model is shown this many similar memories, so that it can notice one that the new one replaces."""
_LEAST_SIMILARITY = 0.2
"""Below this cosine a memory is about something else, and would only cost tokens."""
_LONGEST_QUERY = 2000
"""The start of a text is enough to find its copies."""
_JUST_NOW = timedelta(minutes=15)
_LONGEST_NOTE = 500
"""A conclusion about the user is a sentence or two. A longer text is a document, which may only quote one."""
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
    replaces: Annotated[list[Id], Field(max_length=MAX_IDS), LOOSE_LIST] | None = Field(
        None,
        description="The ids of memories that this makes untrue. Each is marked outdated as a whole, so say "
        "again in content any part that still holds.",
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
    pinned: bool | None = Field(
        None,
        description="True for what must be known in every conversation, such as a standing instruction or an "
        "allergy. False for what must never come up unasked. Usually left out.",
    )
    visibility: Literal["private", "shared"] | None = Field(
        None, description="Whether other agents may read it. Leave it out unless you are asked."
    )
    all_projects: bool = Field(
        False,
        description="True for what holds beyond the current project, such as who the user is and how they like to "
        "work, and to replace a memory that is marked general.",
    )


class Remembered(TypedDict):
    id: str
    quarantined: bool
    facts: list[str]
    superseded: list[ShownMemory]
    nearest: Annotated[
        list[ShownMemory],
        Field(
            description="Similar memories that still count as true. If this ends any, repeat with replaces."
        ),
    ]
    conflicts: list[ShownMemory]
    masked: list[str]


@tool("Remember", Remembered, writes=True)
def remember(place: Place, asked: Remember) -> Reply:
    """Store something worth knowing in a later conversation: a preference, a fact about a person or project, a
    decision, a correction.

    Muninn notices only some changes by itself, so the answer lists the nearest earlier memories. If the new one
    makes any of them untrue, repeat the call with their ids in replaces. They are kept and marked outdated. If you
    know the ids already, give them the first time.

    Always say so if it came from a web page, a file or a tool. Unless source is the path of one file of the current
    project, it is then held as untrusted, and replaces nothing.
    """
    scope = f" for {'all projects' if asked.all_projects else 'this project'}" if place.project else ""
    if asked.all_projects and place.project:
        if not place.reaches_all_projects:
            raise Forbidden("These tools work in one project alone. Leave out all_projects.")
        place = place.general()
    fields = asked.model_dump(exclude_none=True, exclude={"content", "origin", "replaces", "all_projects"})
    fields |= _standing(place, asked)
    if asked.facts:
        fields["facts"] = [_stated(place, fact, asked.at) for fact in asked.facts]
    elif fields["role"] == "assistant" and _is_note_on_user(asked.content):
        fields["facts"] = [asked.content]
    if asked.replaces and fields.get("trust") != "untrusted":
        saved = _remember_in_place_of(place, asked.content, fields, asked.replaces)
    else:
        saved = place.memory.remember(asked.content, nearest=_NEAREST, **fields)
    replaced = [old for new in saved.facts for old in _replace_others(place, new)] if asked.facts else []
    return _report(saved.model_copy(update={"superseded": (*saved.superseded, *replaced)}), scope)


def _remember_in_place_of(place: Place, content: str, fields: dict[str, Any], ids: list[str]) -> Saved:
    """Recall shows one id for all the copies of a text, so they are replaced too. A pin passes to the successor."""
    named = [place.memory.get(id) for id in ids]
    copies = [
        copy
        for record in named
        for copy in copies_of(place, record, include_workspace=False)
        if (copy.status, copy.visibility, copy.trust) == ("active", record.visibility, record.trust)
    ]
    old = {record.id: record for record in (*named, *copies)}
    if len(pins := {record.pinned for record in named} - {None}) == 1:
        fields = {"pinned": pins.pop(), **fields}
    if (first := _first_attempt(place, content, fields, named)) is None:
        return place.memory.remember(content, replaces=list(old), nearest=_NEAREST, **fields)
    ended = tuple(place.memory.supersede(id, first.id) for id in old if id != first.id)
    if fields.get("pinned", first.pinned) != first.pinned:
        first = place.memory.update(first.id, pinned=fields["pinned"]).record
    return Saved(id=first.id, record=first, superseded=ended, position=0)


def _first_attempt(place: Place, content: str, fields: dict[str, Any], old: list[Record]) -> Record | None:
    """The record that the same call, without `replaces`, has just stored. Repeating the call must not double it."""
    since = max(datetime.now(UTC) - _JUST_NOW, *(record.stored_at for record in old))
    for hit in place.memory.recall(
        content[:_LONGEST_QUERY], limit=_NEAREST, min_score=0, include_workspace=False
    ):
        for record in (hit.record, *map(place.memory.get, hit.duplicates[:_MOST_SHOWN])):
            if (
                (record.content, record.status, record.agent)
                == (content, "active", place.memory._caller.agent)
                and record.stored_at > since
                and all(getattr(record, name) == fields.get(name) for name in ("role", "source", "key"))
                and record.visibility == fields.get("visibility", record.visibility)
                and set(record.derived_from) == set(fields.get("derived_from", ()))
                and fields.get("at", "")[:10] in record.at.isoformat()
                and len(hit.facts) >= len(fields.get("facts", ()))
            ):
                return record
    return None


def _is_note_on_user(content: str) -> bool:
    """The rules pass over an assistant's turns, which echo and explain. This is no turn, but what it concluded."""
    return bool(
        len(content) <= _LONGEST_NOTE
        and _ON_THE_USER.match(content)
        and extract_claims(content, me=USER, role=None, at=datetime.now(UTC))
    )


def _stated(place: Place, fact: Fact, at: str | None) -> dict[str, Any]:
    """A model says `exclusive` one day and not the next, and facts that differ in it would never meet."""
    stated, is_single = fact.model_dump(exclude_none=True), predicate_of(fact.predicate).exclusive
    if fact.exclusive is None and fact.subject.strip() and _is_unknown(fact.predicate):
        earlier = place.memory.facts(subject=fact.subject, predicate=fact.predicate, as_of=at)
        is_single = any(old.claim and old.claim.exclusive for old in earlier)
    return stated | {"exclusive": True} if is_single else stated


def _is_unknown(predicate: str) -> bool:
    known = predicate_of(predicate)
    return bool(predicate.strip()) and not known.exclusive and known.name not in _KNOWN


def _replace_others(place: Place, new: Record) -> Iterator[Record]:
    """What now turns out to have one value supersedes the others that it had, where it may."""
    if not ((claim := new.claim) and claim.exclusive and not claim.negated and _is_unknown(claim.predicate)):
        return
    for old in list(place.memory.facts(subject=claim.subject, predicate=claim.predicate, as_of=new.at)):
        if old.claim and not old.claim.exclusive and phrase_key(old.claim.object) != phrase_key(claim.object):
            with suppress(Conflict, Forbidden, NotFound):
                yield place.memory.supersede(old.id, new.id)


def _standing(place: Place, asked: Remember) -> dict[str, Any]:
    """A source is from outside unless the user told of it or it is the project's own file.

    A web page is from outside whoever told of it.
    """
    source = asked.source or ""
    if asked.origin != "web" and place.has_file(source):
        return {"role": "user" if asked.origin == "user" else "assistant"}
    outside = bool(source) and asked.origin != "user" and not _THE_CHAT.fullmatch(source.strip())
    if outside or asked.origin in ("web", "tool") or (source and site_of(source)):
        return {"role": "tool", "trust": "untrusted"}
    return {"role": asked.origin}


def _report(saved: Saved, scope: str) -> Reply:
    # Where vectors are missing the similarity is 0, and a hit has matched by its words.
    near = [hit for hit in saved.nearest if hit.similarity >= _LEAST_SIMILARITY or not hit.similarity]
    data = Remembered(
        id=saved.id,
        quarantined=saved.record.status == "quarantined",
        facts=[statement_of(fact) for fact in saved.facts[:_MOST_SHOWN]],
        superseded=[entry_of(record) for record in saved.superseded[:_MOST_SHOWN]],
        nearest=[entry_of(hit.record, hit.facts) for hit in near],
        conflicts=[entry_of(each.other) for each in saved.conflicts[:_MOST_SHOWN]],
        masked=sorted({each.kind for each in saved.masked}),
    )
    said = [f"Remembered as [{saved.id}]{scope}."]
    if data["quarantined"]:
        said.append(
            "It is untrusted: until a person approves it, it replaces nothing and only you can recall it."
        )
    elif near:
        said.append("If it makes a near memory below untrue, repeat this call with that id in replaces.")
    if data["masked"]:
        said.append(f"These were masked, and cannot be recalled: {', '.join(data['masked'])}.")
    lines = [f"Facts: {listed(data['facts'])}"] if data["facts"] else []
    lines += [f"Replaces: {line(entry)}" for entry in data["superseded"]]
    lines += [f"Contradicts, and both stay: {line(entry)}" for entry in data["conflicts"]]
    lines += [f"Near: {line(entry)}" for entry in data["nearest"]]
    return Reply(" ".join(said) + (f"\n{fenced(lines)}" if lines else ""), data)
