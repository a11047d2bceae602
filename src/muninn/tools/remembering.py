"""The tool that writes."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from muninn.model.results import Saved
from muninn.text.sources import site_of
from muninn.tools.declaration import LOOSE_LIST, Arguments, Reply, tool
from muninn.tools.entries import Entry, Id, entry_of, fenced, line, listed, statement_of
from muninn.tools.place import Place

_MOST_SHOWN = 20
_THE_CHAT = ("user", "the user", "chat", "conversation")


class Fact(Arguments):
    subject: str = Field(description='"user" for the user.')
    predicate: str = Field(description="Such as lives_in, works_at, prefers, uses, manager, deadline.")
    object: str
    exclusive: bool | None = Field(
        None, description="True if the subject has only one at a time, so that this replaces the last."
    )
    negated: bool = Field(False, description="True if it does not hold, or no longer does.")


class Remember(Arguments):
    content: str = Field(description="One statement that stands alone, with names in place of pronouns.")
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
    at: str | None = Field(None, description="When it happened or became true, in ISO 8601. Now by default.")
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
    now = datetime.now(UTC)
    # Today's date would mean midnight, and so lose to whatever was said earlier today.
    if asked.at in (now.date().isoformat(), now.astimezone().date().isoformat()):
        del fields["at"]
    return _report(place.memory.remember(asked.content, **fields))


def _standing(asked: Remember) -> dict[str, Any]:
    """A source is from outside unless the user told of it, and a web page is so whoever told of it."""
    source = asked.source or ""
    outside = bool(source) and asked.origin != "user" and source.strip().lower() not in _THE_CHAT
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
