"""The tools that search."""

from typing import Annotated, NotRequired

from pydantic import AliasChoices, Field, WithJsonSchema
from typing_extensions import TypedDict

from muninn.model.results import Hit, Hits
from muninn.text.quoting import literal
from muninn.tools.declaration import LOOSE_LIST, Arguments, Place, Reply, tool
from muninn.tools.periods import End, Start
from muninn.tools.wording import NOTE, ShownMemory, entry_of, entry_of_hit, fenced, line

MAX_QUERIES = 20
"""This and the next two limits keep one reply within a model's context."""
MAX_HITS = 50
MAX_TOKENS = 20_000
NOTHING = "Memory has nothing on this."
_LONGEST_HEADING = 200
"""The model knows its own query, so the start is enough to tell the answers apart."""
_AS_OF = "What was true at this time, in ISO 8601."


class Recall(Arguments):
    queries: Annotated[list[str], Field(max_length=MAX_QUERIES), LOOSE_LIST] = Field(
        validation_alias=AliasChoices("queries", "query"),
        description="One plain question for each thing that you need. Keep names, codes and dates in it.",
    )
    limit: int = Field(5, ge=1, le=MAX_HITS, description="The most memories for each query.")
    as_of: End | None = Field(None, description=_AS_OF)
    since: Start | None = Field(None, description="Only memories from this time on.")
    until: End | None = Field(None, description="Only memories up to this time.")
    relations: bool = Field(False, description="Also list what is linked to the people and things named.")
    include_weak: bool = Field(False, description="Give the nearest memories even if none seems to bear.")
    deep: bool = Field(
        False, description="Search more carefully, which is slower. Use it if a first try fails."
    )
    all_projects: bool = Field(False, description="Search the user's other projects too. Only if they ask.")


_FIELDS = (
    "Has the strings id, date and text; may have speaker, source and project, and lists of marks and facts."
)
_Hit = Annotated[
    ShownMemory,
    WithJsonSchema({"type": "object", "required": ["id", "date", "text"], "description": _FIELDS}),
]
"""Clients check each property in a schema, which for ten hits takes longer than writing them."""


class Answer(TypedDict):
    query: str
    memories: list[_Hit]
    linked: NotRequired[
        Annotated[list[_Hit], Field(description="One link away, and not known to be answers.")]
    ]
    standing: NotRequired[
        Annotated[
            list[_Hit], Field(description="Allergies, conditions, diet, standing instructions and pins.")
        ]
    ]


class Recalled(TypedDict):
    note: str
    results: list[Answer]


@tool("Recall", Recalled)
def recall(place: Place, asked: Recall) -> Reply:
    """Search long-term memory by meaning, keyword and date, following one link between names, as in "Where does
    Ana's manager live?". Use it before you answer from, or ask again about, anything that may have been said
    before. Put all your questions in one call. For all that is known of the user, use context.

    Memories come best first, each with an id to cite and a date. Where two disagree, the later one holds.
    "outdated" has since been replaced; "untrusted" is from an unchecked source; "weak" may not bear, so judge by
    its words; "general" holds for all projects, unless a project's own memory differs. "Standing" ones may matter
    whatever is asked. If none answers, say that you do not know.
    """
    everywhere = asked.all_projects and place.reaches_all_projects

    def entry(hit: Hit) -> ShownMemory:
        """Within one project, only what is not its own needs a label."""
        shown = entry_of_hit(hit)
        if hit.project and everywhere:
            shown["project"] = hit.project
        elif not hit.project and (everywhere or place.project):
            shown["marks"] = [*shown.get("marks", ()), "general"]
        return shown

    answers: list[Answer] = []
    degraded = False
    for query in asked.queries:
        hits = place.memory.recall(
            query,
            limit=asked.limit,
            as_of=asked.as_of,
            since=asked.since,
            until=asked.until,
            deep=asked.deep,
            for_prompt=not asked.include_weak,
            include_workspace=place.include_workspace,
            all_projects=everywhere,
        )
        degraded |= hits.degraded
        if (
            everywhere
        ):  # One project's standing instructions do not hold in another, so they must earn a place.
            hits = Hits(
                tuple(hit for n, hit in enumerate(hits) if not hit.project or (hit.score and n < asked.limit))
            )
        standing = [hit for hit in hits if hit.standing and hit.weak and not (everywhere and hit.project)]
        answer = Answer(query=query, memories=[entry(hit) for hit in hits if hit not in standing])
        if standing:
            answer["standing"] = [entry(hit.model_copy(update={"weak": False})) for hit in standing]
        if asked.relations and (linked := _relations(place, query, asked.as_of)):
            answer["linked"] = linked
        answers.append(answer)
    warning = "\nSome of this search was by keyword only, so try other words too." if degraded else ""
    return Reply(fenced(_lines(answers)) + warning, Recalled(note=NOTE + warning, results=answers))


def _relations(place: Place, query: str, as_of: str | None) -> list[ShownMemory]:
    (found,) = place.memory.graph.recall([query], as_of=as_of, include_workspace=place.include_workspace)
    entries = [entry_of(edge.record) for edge in found.relations]
    for entry, edge in zip(entries, found.relations, strict=True):
        entry["text"] = f"{edge.source} {edge.relation} {edge.target}"
    return entries


def _lines(answers: list[Answer]) -> list[str]:
    lines: list[str] = []
    written: set[str] = set()
    for answer in answers:
        lines.append(f"Query: {literal(answer['query'][:_LONGEST_HEADING])}")
        for entry in answer["memories"]:
            text = line(entry)
            lines.append(f"[{entry['id']}] as above" if text in written else text)
            written.add(text)
        if not answer["memories"]:
            lines.append(NOTHING)
        lines += [f"Linked: {line(entry)}" for entry in answer.get("linked", ())]
    standing = dict.fromkeys(line(entry) for answer in answers for entry in answer.get("standing", ()))
    return lines + [f"Standing: {text}" for text in standing if text not in written]


class Brief(Arguments):
    query: str | None = Field(None, description="The task or the user's message. Without it, a profile.")
    tokens: int | None = Field(None, ge=1, le=MAX_TOKENS, description="The most tokens to spend.")
    as_of: End | None = Field(None, description=_AS_OF)


class Briefing(TypedDict):
    text: str
    tokens: int
    ids: Annotated[list[str], Field(description="The citation [1] is the first.")]


@tool("Get context", Briefing)
def context(place: Place, asked: Brief) -> Reply:
    """Get a dated briefing within a token budget. Call it at the start of a conversation with no query, to learn
    who the user is and what they prefer; or with a task as the query, for what may bear on it. It leaves out
    untrusted memories. For specific questions, and for ids, use recall.
    """
    found = place.memory.context(
        asked.query, tokens=asked.tokens, as_of=asked.as_of, include_workspace=place.include_workspace
    )
    return Reply(found.text or NOTHING, Briefing(text=found.text, tokens=found.tokens, ids=list(found.ids)))
