"""What the graph's operations take and give."""

from datetime import datetime
from typing import Annotated, Literal, Required

from pydantic import Field, with_config
from typing_extensions import TypedDict

from muninn.model.claims import MAX_CONNECTIONS
from muninn.model.inputs import CLOSED, Content, Metadata, Name, Names, Phrase, Query, Readers, Source, Ttl
from muninn.model.records import Frozen, Record, Trust
from muninn.model.results import Disagreement, Masked
from muninn.model.times import Moment

MAX_GRAPH_BATCH = 50_000
MAX_QUERIES = 100

Direction = Literal["out", "in", "both"]


@with_config(CLOSED)
class NewEntity(TypedDict, total=False):
    name: Required[Name]
    type: Name | None
    value: Content | Literal[""] | None
    """What is known of it. None keeps what is stored, and "" clears it."""
    aliases: Names | None
    """Added to those that it has."""


@with_config(CLOSED)
class Triple(TypedDict, total=False):
    source: Required[Phrase]
    relation: Required[Name]
    target: Required[Phrase]


@with_config(CLOSED)
class NewRelation(Triple, total=False):
    at: Moment | None
    negated: bool
    """The relation has ended, or does not hold."""
    exclusive: bool | None
    """Whether the source has one such target at a time."""


@with_config(CLOSED)
class Provenance(TypedDict, total=False):
    """The fields of `remember` that hold for a whole upsert."""

    at: Moment | None
    visibility: Readers | None
    trust: Trust | None
    source: Source | None
    derived_from: Names | None
    ttl: Ttl | None
    metadata: Metadata | None


_BATCH = Field(max_length=MAX_GRAPH_BATCH, fail_fast=True)
NewEntities = Annotated[list[NewEntity], _BATCH]
NewRelations = Annotated[list[NewRelation], _BATCH]
Triples = Annotated[list[Triple], _BATCH]
Phrases = Annotated[list[Phrase], _BATCH]
Queries = Annotated[list[Query], Field(max_length=MAX_QUERIES)]
Connections = Annotated[int, Field(ge=1, le=MAX_CONNECTIONS)]


class Node(Frozen):
    """An entity. One that was never upserted, and is only named by relations, has no `id` or `record`."""

    name: str
    type: str
    value: str = ""
    aliases: tuple[str, ...] = ()
    id: str | None = None
    record: Record | None = None


class Edge(Frozen):
    """A relation. Its ends are the names of entities, whichever alias the fact used."""

    source: str
    relation: str
    target: str
    at: datetime
    id: str
    record: Record


class Subgraph(Frozen):
    query: str
    entities: tuple[Node, ...] = ()
    """Those that were asked for, best first."""
    relations: tuple[Edge, ...] = ()
    neighbours: tuple[Node, ...] = ()
    """The other ends of the relations."""
    degraded: bool = False
    """Only keywords could match."""


class Upserted(Frozen):
    entities: tuple[Node, ...] = ()
    relations: tuple[Edge, ...] = ()
    """One for each that was given, in order, whether or not it was already there."""
    written: tuple[str, ...] = ()
    """The ids of those that were new or changed."""
    superseded: tuple[Record, ...] = ()
    conflicts: tuple[Disagreement, ...] = ()
    masked: tuple[Masked, ...] = ()
