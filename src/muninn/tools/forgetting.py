"""The tool that deletes."""

from typing import Annotated

from pydantic import AliasChoices, Field
from typing_extensions import TypedDict

from muninn.model.errors import Forbidden
from muninn.model.records import Record
from muninn.tools.declaration import LOOSE_LIST, Arguments, Place, Reply, tool
from muninn.tools.wording import Id

MAX_IDS = 100
"""Each id costs a search for its copies."""
_LONGEST_QUERY = 2000
"""The start of a text is enough to find its copies."""
_SEARCHED = (3, 100)
"""Copies come as one hit, which is nearly always the first. Each further hit is a record to read."""
_AT_ONCE = 1000
"""It is the most ids that `forget` takes in one call."""


class Forget(Arguments):
    ids: Annotated[list[Id], Field(max_length=MAX_IDS), LOOSE_LIST] = Field(
        validation_alias=AliasChoices("ids", "id"), description="From recall."
    )


class Forgot(TypedDict):
    forgotten: list[str]
    duplicates: list[str]
    kept: Annotated[list[str], Field(description="Memories that still say the same.")]


@tool("Forget", Forgot, writes=True, destroys=True)
def forget(place: Place, asked: Forget) -> Reply:
    """Delete memories for good, with their facts and every copy of the same text. Use it when the user asks you
    to forget something, or when a memory was never true; for what has merely changed, use remember.

    Find the ids with recall first, and recall again afterwards, since other wordings stay. What a memory had
    replaced becomes current again.
    """
    named = {id: place.memory.get(id) for id in asked.ids}
    # A remote server would allow this to an admin's key.
    if verified := [id for id, record in named.items() if record.trust == "verified"]:
        raise Forbidden(f"Only an admin can forget the verified memory {verified[0]}. Nothing was forgotten.")
    copies = {
        copy.id: copy
        for record in named.values()
        for copy in copies_of(place, record)
        if copy.id not in named
    }
    duplicates = [id for id, copy in copies.items() if copy.trust != "verified"]
    doomed = [*named, *duplicates]
    for start in range(0, len(doomed), _AT_ONCE):
        place.memory.forget(doomed[start : start + _AT_ONCE])
    protected = [id for id in copies if id not in duplicates]
    origins = [id for each in named.values() if each.claim for id in each.derived_from if id not in doomed]
    said = [f"Forgotten: {len(named)}. Copies forgotten too: {len(duplicates)}."]
    if protected:
        said.append(f"These copies are verified, so only an admin can forget them: {', '.join(protected)}.")
    if origins:
        said.append(
            f"The memories that these facts came from stay, unless you forget them: {', '.join(origins)}."
        )
    return Reply(" ".join(said), Forgot(forgotten=[*named], duplicates=duplicates, kept=protected + origins))


def copies_of(place: Place, record: Record, *, include_workspace: bool | None = None) -> list[Record]:
    """The other records with the same text. From another speaker, "I live in Berlin" says something else."""
    text = record.content.strip()
    for limit in _SEARCHED:
        hits = place.memory.recall(
            text[:_LONGEST_QUERY], limit=limit, min_score=0, include_workspace=include_workspace
        )
        same = [hit for hit in hits if hit.record.content.strip() == text]
        ids = [id for hit in same for id in (hit.id, *hit.duplicates)]
        if len(hits) < limit or (record.id in ids and len(same) == 1):
            break
    return [
        copy
        for copy in (place.memory.get(id) for id in ids if id != record.id)
        if copy.speaker == record.speaker
    ]
