"""What the operations behind `muninn import` take and give."""

from typing import Annotated, Literal, NotRequired, Required

from pydantic import Field, with_config
from typing_extensions import TypedDict

from muninn.model.graph import MAX_GRAPH_BATCH
from muninn.model.inputs import CLOSED, MAX_BATCH_RECORDS, Content, Name, NewRecord, Source
from muninn.model.records import Frozen
from muninn.model.times import Moment

MAX_SECTIONS = 10_000
SECTION = "section"
"""The metadata that names a section within its document."""

Fate = Literal["added", "updated", "present", "forgotten"]


@with_config(CLOSED)
class ImportedRecord(TypedDict, total=False):
    record: Required[NewRecord]
    after: Content | None
    """The turn before it, by which masking knows a bare answer for a secret."""
    revised: Moment | None
    """When a keyed record was last changed where it comes from. An older revision replaces no newer one."""
    overheard: bool
    """Its speaker may be anyone. Unless that is the person, it is no standing statement of theirs."""


@with_config(CLOSED)
class Document(TypedDict):
    source: Source
    title: NotRequired[Name | None]
    """It heads each section. A section is known without it, since renaming the file may change it."""
    modified: Moment | None
    """The time of the sections that have none."""
    sections: Annotated[list[NewRecord], Field(max_length=MAX_SECTIONS, fail_fast=True)]


@with_config(CLOSED)
class Observed(TypedDict):
    """An entity, and what is known of it."""

    name: Name
    type: Name | None
    observations: Annotated[list[Content], Field(max_length=MAX_BATCH_RECORDS, fail_fast=True)]


Entries = Annotated[list[ImportedRecord], Field(max_length=MAX_BATCH_RECORDS, fail_fast=True)]
Documents = Annotated[list[Document], Field(max_length=MAX_SECTIONS, fail_fast=True)]
Observations = Annotated[list[Observed], Field(max_length=MAX_GRAPH_BATCH, fail_fast=True)]
Sources = Annotated[list[Source], Field(max_length=MAX_BATCH_RECORDS, fail_fast=True)]


class Outcome(Frozen):
    """What became of one record, entity or relation."""

    fate: Fate
    facts: int = 0
    """How many were extracted from it."""


class Revision(Frozen):
    """What became of one document."""

    sections: tuple[Outcome, ...] = ()
    ended: int = 0
    """Its earlier sections that it no longer has. They are superseded, and not deleted."""
    twins: tuple[str, ...] = ()
    """Other sources that have some of the same sections."""
