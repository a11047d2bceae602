"""The lines of an export. Each is one JSON object, and names nothing that belongs to one store only."""

import json
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from muninn.model.access import SHARED, audience_of, visibility_of
from muninn.model.caches import erasable_cache
from muninn.model.errors import InvalidInput, suggest
from muninn.model.inputs import MAX_CONTENT_BYTES, MAX_DIMENSION, Name, Names, Phrase, Share, Vector
from muninn.model.people import LinkedBy
from muninn.model.projects import ID_PREFIX, PROJECT, is_project
from muninn.model.records import Frozen, Record, Standing, Trust
from muninn.model.rows import Embedding, State
from muninn.model.times import NEVER, from_micros, micros
from muninn.model.trust import RetractionKind
from muninn.model.upkeep import HoldKind

FORMAT = 2
HEADER = "muninn-export"
KEYED = "keyed-"
"""Starts a digest that holds only under the key of the store that it came from."""

Id = Annotated[str, Field(pattern=r"^[\w-]{1,128}$")]
Node = Annotated[str, Field(pattern=r"^[\w-]{1,128}@[0-9]{1,9}$")]
"""A version of a record, as "id@version"."""
Mark = Annotated[
    str, Field(pattern=r"^(source|site|ground|retraction|hold|approval|supersession):[\w-]{1,128}$")
]
"""Any other node of the lineage."""
Topic = Annotated[str, Field(pattern=r"^(doubted|witness):[\w-]{1,128}$")]
Count = Annotated[int, Field(ge=0, lt=2**31)]


def _in_range(moment: datetime) -> datetime:
    if not 2 <= moment.year <= 9998:
        raise ValueError("is out of range")
    return moment


Time = Annotated[AwareDatetime, AfterValidator(_in_range)]


class Part(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, ser_json_bytes="base64", val_json_bytes="base64"
    )


class Header(Part):
    type: Literal["muninn-export"] = "muninn-export"
    format: Annotated[int, Field(ge=1, le=FORMAT)]
    tenant: str
    exported_at: Time
    own_vectors: tuple[Name | None, Annotated[int, Field(ge=1, le=MAX_DIMENSION)]] | None = None
    """For a store of callers' vectors, their label and their size."""
    masking_secret: bytes | None = Field(default=None, min_length=16, max_length=64)
    """Present only for a tenant that masks by hash, where a query needs it to find a masked value."""


class SettingLine(Part):
    type: Literal["setting"] = "setting"
    name: Annotated[str, Field(min_length=1, max_length=1024)]
    value: Any


class Identity(Part):
    identifier: tuple[Name, Name]
    created_at: Time
    first_person: Id | None = None
    """The id that its person had before any link."""
    attributes: dict[Name, tuple[Time, str]] = Field(default_factory=dict)


def _check_owner(id: str, identifier: tuple[str, str]) -> None:
    if is_project(id) != (identifier[0] == PROJECT):
        raise ValueError(f"an id starts with {ID_PREFIX!r} if, and only if, its identifiers are a project's")


class Link(Part):
    between: tuple[Count, Count]
    """Positions among the person's identities."""
    linked_by: LinkedBy
    actor: Name
    at: Time


class PersonLine(Part):
    """A person with their identifiers, or a project with its names."""

    type: Literal["person", "project"] = "person"
    id: Id
    identities: list[Identity] = Field(min_length=1)
    links: tuple[Link, ...] = ()

    @model_validator(mode="after")
    def _links_its_own(self) -> Self:
        if any(not link.between[0] < link.between[1] < len(self.identities) for link in self.links):
            raise ValueError("links: between must be two positions among the identities, the lower first")
        for identity in self.identities:
            _check_owner(self.id, identity.identifier)
        return self


class DistinctLine(Part):
    """Two people who were said not to be one."""

    type: Literal["distinct"] = "distinct"
    identifiers: tuple[tuple[Name, Name], tuple[Name, Name]]
    score: Count
    at: Time
    evidence: tuple[str, ...] = ()


class EdgeLine(Part):
    """An edge of the lineage. Those from a record's own `source` have no line."""

    type: Literal["edge"] = "edge"
    parent: Node | Mark
    child: Node | Mark


class GhostLine(Part):
    """A deleted version that others were derived from."""

    type: Literal["ghost"] = "ghost"
    node: Node
    identifier: tuple[Name, Name] | None = None
    author: Name
    stored_at: Time
    trust: Trust


class RetractionLine(Part):
    type: Literal["retraction"] = "retraction"
    id: Id
    at: Time
    actor: Name
    key: Id | None = None
    kind: RetractionKind
    records: Count
    undone_at: Time | None = None


class HoldLine(Part):
    """A legal hold."""

    type: Literal["hold"] = "hold"
    id: Id
    kind: HoldKind
    record: Id | None = None
    identifiers: list[tuple[Name, Name] | None]
    """The identifiers of the spaces that the hold is on."""
    reason: Phrase
    placed_at: Time
    placed_by: Name
    key: Id | None = None


class ConversationLine(Part):
    """How far the hooks have journaled a conversation, so that they do not store its turns again."""

    type: Literal["conversation"] = "conversation"
    id: Id
    identifier: tuple[Name, Name] | None = None
    digests: tuple[Id, ...] = Field(min_length=3, max_length=3)
    """The digests of its thread, its opening and its ending."""
    turns: Count
    used_at: Time
    marks: bytes = Field(min_length=20)


class MarkLine(Part):
    """Something that an import is not to bring in again."""

    type: Literal["mark"] = "mark"
    digest: Id


class StateNow(Part):
    """A `State`, with names and datetimes in place of its internal forms."""

    status: Standing
    trust: Trust
    readers: Literal["shared"] | Names
    expires_at: Time | None = None
    ended_at: Time | None = None
    valid_until: Time | Literal["never held"] | None = None
    superseded_by: Id | None = None
    latest: bool = True

    @classmethod
    @erasable_cache(64)  # Most rows share one of a few.
    def of(cls, state: State) -> "StateNow":
        readers = visibility_of("", state.audience)
        return cls.model_construct(
            status=state.status,
            trust=state.trust,
            readers="shared" if state.audience == SHARED else [] if readers == "private" else list(readers),
            expires_at=_time(state.expires_at),
            ended_at=_time(state.ended_at),
            valid_until="never held" if state.valid_until == -NEVER else _time(state.valid_until),
            superseded_by=state.superseded_by,
            latest=state.latest,
        )

    def stored(self) -> State:
        readers = self.readers
        audience = (
            SHARED if readers == "shared" else audience_of(readers[0], tuple(readers)) if readers else ""
        )
        return State(
            self.status,
            self.trust,
            audience,
            _micros(self.expires_at),
            _micros(self.ended_at),
            -NEVER if self.valid_until == "never held" else _micros(self.valid_until),
            self.superseded_by,
            self.latest,
        )


class Vectors(Part):
    """An `Embedding`, and the model that made it."""

    model: str
    spans: list[tuple[Count, Count]] = Field(min_length=1)
    int8: bytes = Field(min_length=1)

    @model_validator(mode="after")
    def _is_a_matrix(self) -> Self:
        if len(self.int8) % len(self.spans) or self.dimension > MAX_DIMENSION:
            raise ValueError("int8 does not hold one vector for each span")
        return self

    @property
    def dimension(self) -> int:
        return len(self.int8) // len(self.spans)

    def stored(self) -> Embedding:
        return Embedding(self.spans, np.frombuffer(self.int8, np.int8).reshape(len(self.spans), -1))


class _Limits(BaseModel):
    """What a record must meet to have been written. Masking may have made its text longer than was given."""

    model_config = ConfigDict(from_attributes=True, defer_build=True)

    id: Id
    version: Annotated[int, Field(ge=1, lt=10**9)]
    content: Annotated[str, Field(min_length=1, max_length=4 * MAX_CONTENT_BYTES)]
    agent: Name
    editor: Name | None
    key: Name | None
    session: Name | None
    idempotency_key: Name | None
    derived_from: tuple[Id, ...]
    at: Time
    stored_at: Time
    expires_at: Time | None
    importance: Share
    vector: Vector | None


class RecordLine(Part):
    type: Literal["record"] = "record"
    person: Id | None = None
    identifier: tuple[Name, Name] | None = None
    """The identifier of its space, or None in the workspace."""
    record: Record
    """As it was written."""
    state: StateNow
    episode: Node | None = None
    """For an extracted fact, the version that it was extracted from."""
    embedding: Vectors | None = None
    keywords_only: bool = False
    """It has no vectors and waits for none."""
    topics: tuple[Topic, ...] = ()
    """The topics by which verified and untrusted records that bear on each other are found."""
    extraction: Literal["waiting", "done"] | None = None
    """Whether an LLM has yet to read it for facts, or must not again."""
    reads: tuple[Count, Time] | None = None
    """How often it was read, and when last, which retention goes by. Only its latest version has this."""

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        record = self.record
        try:
            _Limits.model_validate(record)
        except ValidationError as error:
            raise ValueError(f"record.{_fault(error)}") from None
        if (self.person is None) != (self.identifier is None):
            raise ValueError("person and identifier go together")
        if self.person and self.identifier:
            _check_owner(self.person, self.identifier)
        if self.episode and record.tier != "procedural" and not record.claim:
            raise ValueError("a record that has an episode needs a claim")
        if record.claim and record.entity:
            raise ValueError("a record has a claim or an entity, and not both")
        if record.claim and record.claim.when and not record.claim.when.tzinfo:
            raise ValueError("record.claim.when has no time zone")
        if self.embedding and any(
            not start <= end <= len(record.content) for start, end in self.embedding.spans
        ):
            raise ValueError("embedding.spans do not fit the content. If you edited that, remove embedding")
        return self

    @property
    def node(self) -> str:
        return f"{self.record.id}@{self.record.version}"


class End(Part):
    type: Literal["end"] = "end"
    lines: Count
    """How many came before it."""
    changed: bool = False
    """The tenant was written to meanwhile, so the lines are not of one moment."""


Line = (
    Header
    | SettingLine
    | PersonLine
    | DistinctLine
    | HoldLine
    | RetractionLine
    | EdgeLine
    | RecordLine
    | GhostLine
    | ConversationLine
    | MarkLine
    | End
)


class Imported(Frozen):
    records: int = 0
    """Versions that were added, not counting extracted facts."""
    facts: int = 0
    people: int = 0
    projects: int = 0
    settings: int = 0
    present: int = 0
    """Records and facts that the store had already."""
    embedded: int = 0
    """Records whose vectors were computed, since the export had none from this store's model."""


def written(line: Line) -> dict[str, Any]:
    """A line as JSON values, less what has its default."""
    return {"type": line.type, **line.model_dump(mode="json", exclude_defaults=True)}


def parsed(line: Mapping[str, Any]) -> Line:
    """Parse one line. Raises `InvalidInput`, which names the field at fault."""
    if line.get("type") == HEADER and isinstance(line.get("format"), int) and line["format"] > FORMAT:
        raise InvalidInput(
            f"This export has the format {line.get('format')!r}, and this Muninn reads {FORMAT}. "
            "Run: pip install --upgrade muninn-memory"
        )
    if isinstance(record := line.get("record"), Mapping):
        for name in record.keys() - _RECORD_FIELDS:
            raise InvalidInput(f"record has an unknown field {name!r}. {suggest(str(name), _RECORD_FIELDS)}")
    try:
        return _lines().validate_json(json.dumps(line, allow_nan=False))
    except ValidationError as error:
        raise InvalidInput(f"{_fault(error, skip=1)}.") from None
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"This is not JSON: {error}.") from None


class CompletenessCheck:
    """Follows an export from its header to its end, to notice lines that were lost, repeated or moved."""

    def __init__(self) -> None:
        self._count = 0
        self._ended = False
        self._nodes: set[str] = set()
        self._parents: dict[str, set[str]] = {}
        """By node, the ids that the edges so far give it. They come before its record."""

    def add(self, line: Line) -> None:
        if self._ended:
            raise InvalidInput("The export has ended, and this follows it. Import each export by itself.")
        if isinstance(line, Header) != (self._count == 0):
            raise InvalidInput(f"An export has one line of type {HEADER!r}, its first.")
        if isinstance(line, RecordLine):
            if line.node in self._nodes:
                raise InvalidInput(f"The record {line.node} is there twice.")
            if line.episode and line.episode not in self._nodes:
                raise InvalidInput(f"The episode of this fact, {line.episode}, is on no line before it.")
            parents = self._parents.pop(line.node, set())
            if not line.episode and (missing := set(line.record.derived_from) - parents):
                raise InvalidInput(f"This record derives from {min(missing)}, and no edge before it says so.")
            self._nodes.add(line.node)
        if isinstance(line, EdgeLine):
            self._parents.setdefault(line.child, set()).add(line.parent.partition("@")[0])
        if isinstance(line, End):
            self._ended = True
            if line.lines != self._count:
                raise InvalidInput(
                    f"The export had {line.lines:,} lines before its end, and this one has {self._count:,}. "
                    "If you edited it, correct this line's count."
                )
        self._count += 1

    def finish(self) -> None:
        if not self._ended:
            raise InvalidInput(
                "The export is cut short: it has no line of type 'end'. Export or copy it again."
            )


_RECORD_FIELDS = frozenset(Record.model_fields)


@cache
def _lines() -> TypeAdapter[Line]:
    return TypeAdapter(Annotated[Line, Field(discriminator="type")])


def _fault(error: ValidationError, skip: int = 0) -> str:
    first = error.errors(include_input=False)[0]
    field = ".".join(str(step) for step in first["loc"][skip:] if not {"[", "-"} & {*str(step)})
    return ": ".join(filter(None, (field, first["msg"].removeprefix("Value error, "))))


def _time(count: int) -> datetime | None:
    return None if count == NEVER else from_micros(count)


def _micros(moment: datetime | None) -> int:
    return NEVER if moment is None else micros(moment)
