"""The tool that shows what an answer rests on."""

import re
from typing import Annotated, NotRequired, cast

from pydantic import AliasChoices, Field
from typing_extensions import TypedDict

from muninn.model.errors import InvalidInput, NotFound
from muninn.model.records import Record
from muninn.model.trust import Lineage
from muninn.text.quoting import literal
from muninn.tools.declaration import LOOSE_LIST, Arguments, Place, Reply, tool
from muninn.tools.wording import NOTE, Id, ShownMemory, entry_of, entry_of_hit, fenced, line, listed

MAX_STATEMENTS = 40
"""Each statement costs a search, and this covers a long answer."""
MAX_IDS = 20
"""Each id brings its ancestors, so more would not fit a model's context."""
_FOR_A_STATEMENT = 3
"""The memory that a statement came from is nearly always among its first few hits."""
_MOST_ANCESTORS = 20
"""The nearest ancestors are shown, since a long chain would crowd out the rest."""
_LONGEST_TEXT = 8000
"""A traced memory is shown whole up to about 2,000 tokens, since the model asked for it by id."""
_CITATION = re.compile(r"\[?\b([0-9a-f]{26})\b\]?")


class Trace(Arguments):
    answer: str | None = Field(None, max_length=20_000, description="An answer or a claim to check.")
    ids: Annotated[list[Id], Field(max_length=MAX_IDS), LOOSE_LIST] | None = Field(
        None, validation_alias=AliasChoices("ids", "id"), description="Memories to read in full and trace."
    )


class Traced(ShownMemory):
    derived_from: NotRequired[list[ShownMemory]]
    sources: NotRequired[list[str]]


class Statement(TypedDict):
    text: str
    memories: list[str]
    unmatched: Annotated[list[str], Field(description="Its words that none of these memories has.")]


class AuditTrail(TypedDict):
    note: str
    statements: list[Statement]
    memories: list[Traced]
    not_found: list[str]


@tool("Trace an answer", AuditTrail)
def trace(place: Place, asked: Trace) -> Reply:
    """Trace an answer back to memory: for each of its sentences, the closest memories, what they were derived
    from, and their sources. Use it when asked "how do you know?", or before you act on something important.
    With ids, it gives those memories in full.

    A close memory may say the opposite, so read it. The words of a sentence that no memory has are listed.
    """
    if not (asked.answer or asked.ids):
        raise InvalidInput("Give an answer to check, or the ids of memories.")
    answer = asked.answer or ""
    found: dict[str, ShownMemory | None] = {}
    statements = [_statement(place, text, found) for text in _sentences(_CITATION.sub("", answer))]
    trail = AuditTrail(note=NOTE, statements=statements, memories=[], not_found=[])
    cited = dict.fromkeys([*(asked.ids or ()), *_CITATION.findall(answer)])
    for id, entry in (found | cited).items():
        try:
            trail["memories"].append(_traced(place, id, entry))
        except NotFound:
            trail["not_found"].append(id)
    return Reply(fenced(_lines(trail)), trail)


def _sentences(answer: str) -> list[str]:
    from muninn.search.ranking.excerpts import (
        sentences_of,  # It brings NumPy, which `initialize` must not wait for.
    )

    sentences = [each for each in sentences_of(answer) if any(map(str.isalnum, each))]
    if len(sentences) > MAX_STATEMENTS:
        raise InvalidInput(f"answer has {len(sentences)} sentences. Trace up to {MAX_STATEMENTS} at a time.")
    return sentences


def _statement(place: Place, text: str, found: dict[str, ShownMemory | None]) -> Statement:
    hits = place.memory.recall(text, limit=_FOR_A_STATEMENT, include_workspace=place.include_workspace)
    entries = [entry_of_hit(hit) for hit in hits if not hit.weak]
    found.update({entry["id"]: entry for entry in entries if entry["id"] not in found})
    return Statement(
        text=text, memories=[entry["id"] for entry in entries], unmatched=_unmatched(text, entries)
    )


def _unmatched(text: str, entries: list[ShownMemory]) -> list[str]:
    from muninn.text.terms import fold, is_stop_word, stem, words

    parts = [
        part for each in entries for part in (each["text"], each.get("speaker", ""), *each.get("facts", ()))
    ]
    known = {stem(word) for word in words(fold(" ".join(["user", *parts])))}
    return [
        *dict.fromkeys(
            word for word in words(fold(text)) if not is_stop_word(word) and stem(word) not in known
        )
    ]


def _traced(place: Place, id: str, entry: ShownMemory | None) -> Traced:
    """`entry` is the passage that matched. Without one, the memory is given from its start."""
    lineage = _lineage(place, id)
    traced = cast(Traced, entry or entry_of(lineage.record, _facts(lineage), longest=_LONGEST_TEXT))
    if ancestors := lineage.ancestors[-_MOST_ANCESTORS:]:
        traced["derived_from"] = [entry_of(each, _facts(_lineage(place, each.id))) for each in ancestors]
    if lineage.sources:
        traced["sources"] = list(lineage.sources[:_MOST_ANCESTORS])
    return traced


def in_full(place: Place, id: str) -> ShownMemory:
    lineage = _lineage(place, id)
    return entry_of(lineage.record, _facts(lineage), longest=len(lineage.record.content))


def _lineage(place: Place, id: str) -> Lineage:
    return place.memory.lineage(id, include_workspace=bool(place.include_workspace))


def _facts(lineage: Lineage) -> list[Record]:
    """Those of the record itself. It is through them that an episode is outdated."""
    extracted = (edge for edge in lineage.edges if edge.relationship == "extracted_from")
    own = {edge.child for edge in extracted if edge.parent == lineage.record.id}
    return [record for record in lineage.descendants if record.id in own]


def _lines(trail: AuditTrail) -> list[str]:
    lines = []
    for statement in trail["statements"]:
        lines.append(f"Statement: {literal(statement['text'])}")
        if not statement["memories"]:
            lines.append("  No memory supports it.")
            continue
        lines.append(f"  Closest: {' '.join(f'[{id}]' for id in statement['memories'])}")
        if statement["unmatched"]:
            lines.append(f"  Words that they do not have: {listed(statement['unmatched'])}")
    for memory in trail["memories"]:
        lines.append(line(memory))
        lines += [f"  Derived from: {line(entry)}" for entry in memory.get("derived_from", ())]
        if "sources" in memory:
            lines.append(f"  Sources: {listed(memory['sources'])}")
    return lines + [f"There is no memory {literal(id)}." for id in trail["not_found"]]
