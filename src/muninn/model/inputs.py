"""What callers may pass, with every limit."""

import json
import math
import re
from array import array
from datetime import timedelta
from typing import Annotated, Any, Literal, Required

import numpy as np
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, WithJsonSchema, with_config
from typing_extensions import TypedDict

from muninn.model.channels import Channel
from muninn.model.errors import InvalidInput
from muninn.model.predicates import FactType
from muninn.model.records import MessageRole, Tier, Trust
from muninn.model.times import Moment

MAX_CONTENT_BYTES = 1 << 20
MAX_METADATA_BYTES = 1 << 16
MAX_METADATA_DEPTH = 32
MAX_QUERY_CHARACTERS = 32_768
MAX_NAME_CHARACTERS = 512
MAX_SOURCE_CHARACTERS = 8192
MAX_BATCH_RECORDS = 100_000
MAX_BATCH_CHARACTERS = 1 << 28
MAX_LIST_ITEMS = 1000
MAX_DIMENSION = 16_384
MAX_HITS = 10_000
MAX_NEAREST = 50
MAX_TTL = timedelta(days=365_000)

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def _encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(
            f"has half of a surrogate pair at position {error.start}, which is not text"
        ) from None


def _text(text: str, most: int) -> str:
    if len(text) > most:
        raise ValueError(f"has {len(text):,} characters; the limit is {most:,}")
    if not text or text.isspace():
        raise ValueError("is empty")
    _encoded(text)
    return text


def _content(text: str) -> str:
    if len(text) > MAX_CONTENT_BYTES or len(_encoded(text)) > MAX_CONTENT_BYTES:
        raise ValueError(f"is over the limit of 1 MB ({MAX_CONTENT_BYTES:,} bytes); store it in parts")
    return _text(text, MAX_CONTENT_BYTES)


def _name(text: str) -> str:
    if _CONTROL.search(_text(text, MAX_NAME_CHARACTERS)):
        raise ValueError("has a control character, such as a line break")
    return text


def checked_name(label: str, name: object) -> str:
    """For a name that is given outside any operation."""
    if not isinstance(name, str):
        raise InvalidInput(f"{label} must be text, not {type(name).__name__}.")
    try:
        return _name(name)
    except ValueError as error:
        raise InvalidInput(f"{label} {error}.") from None


def checked_content(text: str) -> str:
    """For a text that an operation has put together."""
    try:
        return _content(text)
    except ValueError as error:
        raise InvalidInput(f"Put together, the content {error}.") from None


def checked_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    """A copy that holds only JSON values, and that later changes to the original do not reach."""
    room = MAX_METADATA_BYTES
    too_large = f"is over the limit of 64 KB ({MAX_METADATA_BYTES:,} bytes as JSON)"

    def copy(value: Any, depth: int) -> Any:
        nonlocal room
        room -= len(value) if isinstance(value, str) else 1
        if room < 0:
            raise ValueError(too_large)
        if depth > MAX_METADATA_DEPTH:
            raise ValueError(f"is nested deeper than the limit of {MAX_METADATA_DEPTH} levels")
        if isinstance(value, dict):
            if not all(isinstance(key, str) for key in value):
                raise ValueError("has a key that is not text")
            return {key: copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [copy(item, depth + 1) for item in value]
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not np.isfinite(value):
            raise ValueError(f"holds {value}, which JSON cannot")
        if value is None or isinstance(value, str | int | float):
            return value
        raise ValueError(f"holds a {type(value).__name__}; convert it to text, a number, a list or a dict")

    copied: dict[str, Any] = copy(metadata, 0)
    if (
        copied
        and len(_encoded(json.dumps(copied, ensure_ascii=False, separators=(",", ":")))) > MAX_METADATA_BYTES
    ):
        raise ValueError(too_large)
    return copied


def _vector(values: list[float]) -> list[float]:
    """The vector rounded to float32, as it is stored."""
    rounded = array("f", values).tolist()
    # A sum of float32 values cannot overflow a double, so it is finite exactly if they all are.
    if not math.isfinite(sum(rounded)):
        raise ValueError("holds NaN or infinity")
    if not any(rounded):
        raise ValueError("is empty or all zeros, so it has no direction")
    return rounded


def _listed(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else value


def _lifetime(ttl: timedelta | float) -> timedelta | float:
    if not 0 < seconds(ttl) <= MAX_TTL.total_seconds():
        raise ValueError("must be a number of seconds above 0, and at most 1,000 years")
    return ttl


def seconds(duration: timedelta | float) -> float:
    return duration.total_seconds() if isinstance(duration, timedelta) else duration


def _up_to(characters: int, **more: str) -> Any:
    """For the schema that the HTTP API publishes. The validators above do the checking, in plainer words."""
    return WithJsonSchema({"type": "string", "minLength": 1, "maxLength": characters, **more})


Content = Annotated[str, AfterValidator(_content), _up_to(MAX_CONTENT_BYTES)]
Query = Annotated[
    str, AfterValidator(lambda text: _text(text, MAX_QUERY_CHARACTERS)), _up_to(MAX_QUERY_CHARACTERS)
]
Source = Annotated[
    str, AfterValidator(lambda text: _text(text, MAX_SOURCE_CHARACTERS)), _up_to(MAX_SOURCE_CHARACTERS)
]
Phrase = Source
Name = Annotated[str, AfterValidator(_name), _up_to(MAX_NAME_CHARACTERS, pattern=r"^[^\x00-\x1f\x7f]*$")]
Names = Annotated[list[Name], Field(max_length=MAX_LIST_ITEMS)]
Metadata = Annotated[dict[str, Any], AfterValidator(checked_metadata)]
Vector = Annotated[
    list[float], Field(max_length=MAX_DIMENSION), BeforeValidator(_listed), AfterValidator(_vector)
]
Number = Annotated[float, Field(allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
Ttl = Annotated[float | timedelta, AfterValidator(_lifetime)]
Version = Annotated[int, Field(ge=0)]
Limit = Annotated[int, Field(ge=1, le=MAX_HITS)]
NearestCount = Annotated[int, Field(ge=0, le=MAX_NEAREST)]
Tiers = Annotated[list[Tier], Field(max_length=MAX_LIST_ITEMS)]
Readers = Literal["private", "shared"] | Names

CLOSED = ConfigDict(extra="forbid")


@with_config(CLOSED)
class StatedFact(TypedDict, total=False):
    subject: Required[Phrase]
    predicate: Required[Name]
    object: Required[Phrase]
    type: FactType | None
    negated: bool
    exclusive: bool | None
    """Whether the subject has one such object at a time. Known predicates have a default; others do not."""
    key: Name | None
    """Facts with one key replace each other, whatever they say."""
    text: Phrase | None


@with_config(CLOSED)
class Attributes(TypedDict, total=False):
    """What both a new record and a new version may set."""

    speaker: Name | None
    role: MessageRole | None
    session: Name | None
    channel: Channel | None
    at: Moment | None
    facts: Annotated[list[StatedFact | Phrase], Field(max_length=MAX_LIST_ITEMS)] | None
    importance: Share | None
    pinned: bool | None
    visibility: Readers | None
    source: Source | None
    derived_from: Names | None
    if_version: Version | None
    ttl: Ttl | None
    metadata: Metadata | None
    vector: Vector | None


@with_config(CLOSED)
class Fields(Attributes, total=False):
    tier: Tier | None
    trust: Trust | None
    key: Name | None
    idempotency_key: Name | None
    replaces: Names | None
    """The ids of the records that this one supersedes, in the same transaction."""
    nearest: NearestCount | None
    """How many of the nearest earlier memories to return. It costs a search."""


@with_config(CLOSED)
class NewRecord(Fields, total=False):
    content: Required[Content]


@with_config(CLOSED)
class Changes(Attributes, total=False):
    based_on: Version | None
    """The version that the edit started from. Unlike `if_version`, a newer one does not refuse it."""


Batch = Annotated[list[NewRecord], Field(max_length=MAX_BATCH_RECORDS, fail_fast=True)]


def encodable(text: str) -> str:
    """`text` with any half of a surrogate pair replaced, since tokenizers and JSON refuse one."""
    return text if text.isascii() else text.encode(errors="replace").decode()
