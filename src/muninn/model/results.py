"""What the core operations return."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, TypeVar, overload

from pydantic import BeforeValidator, Field

from muninn.model.claims import Claim
from muninn.model.records import Frozen, Record

PiiKind = Literal[
    "card", "bank_account", "national_id", "otp", "password", "api_secret", "email", "phone", "date_of_birth"
]

DEFAULT_KINDS: tuple[PiiKind, ...] = ("card", "bank_account", "national_id", "otp", "password", "api_secret")
MAX_TOKENS = 1_000_000
MAX_MESSAGES = 20_000
"""That one call adds to a transcript."""
MAX_HISTORY = 200_000
"""The messages of a chat, which a hook is given whole."""


class Masked(Frozen):
    """One value that was masked. It never holds the value."""

    kind: PiiKind
    field: str
    """Where the value was, as in `content` or `metadata.payment.card`."""
    replacement: str
    """What stands there now."""


T = TypeVar("T")


class Disagreement(Frozen):
    """Two records that both stay, though they cannot both be right."""

    record: Record
    other: Record
    reason: Literal["trust", "audience", "undecided", "concurrent"]
    """`record` is less trusted, or has other readers, or the `ask_agent` strategy leaves it to you; or the two
    are edits of one version."""


class Dropped(Frozen):
    """A fact that was found and not stored. Its episode still says it."""

    claim: Claim
    reason: Literal["min_salience", "max_per_write"]


class Hit(Frozen):
    """A memory that `recall` found, and why."""

    id: str
    record: Record
    content: str
    """The matching passage."""
    score: float
    breakdown: dict[str, float]
    """Each signal's share of the score."""
    weak: bool
    """Probably not an answer."""
    outdated: bool = False
    """It states a fact that has since been replaced."""
    facts: tuple[Record, ...] = ()
    duplicates: tuple[str, ...] = ()
    """The ids of other records with the same text."""
    similarity: float = 0.0
    """The cosine between the query's vector and its own, unweighted. 0 if either has none."""
    keyword_match: float = 0.0
    """Its BM25 score, unweighted, from 0 to 1 for the best match."""
    in_conversation: bool = False
    """If it is not, each signal of conversation in its `breakdown` measures only its own match."""
    matched_words: tuple[str, ...] = ()
    """With `preview`: the words of `content` that match one of the query's, as they are spelled there."""
    updated_by: tuple[str, ...] = ()
    """The ids of the later hits that change, correct or settle it."""
    standing: bool = False
    """With `for_prompt`: it bears on every request, as an allergy, a standing instruction or a pinned record does."""
    project: str | None = None
    """The name of the project that it is in. None in the general memory, and in a person's."""


class Saved(Frozen):
    """What a write did."""

    id: str
    record: Record
    facts: tuple[Record, ...] = ()
    superseded: tuple[Record, ...] = ()
    """What this write replaced: facts, the earlier version, and the records in `replaces`."""
    nearest: tuple[Hit, ...] = ()
    """If asked for, the earlier memories that are most like it and still hold, nearest first."""
    masked: tuple[Masked, ...] = ()
    conflicts: tuple[Disagreement, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    position: int
    """In its space's log."""
    replayed: bool = False
    """Its idempotency key had been used, so nothing was written."""
    degraded: bool = False
    """It has no vector yet, and is found by keyword only."""


@dataclass(frozen=True, eq=False)
class Hits(Sequence[Hit]):
    """Hits, best first."""

    hits: tuple[Hit, ...] = ()
    degraded: bool = False
    """The query or some records lacked a vector, or Qdrant was out of reach, so only keywords could match there."""
    candidates: int = 0
    """How many records were scored."""

    @overload
    def __getitem__(self, position: int) -> Hit: ...
    @overload
    def __getitem__(self, position: slice) -> Sequence[Hit]: ...
    def __getitem__(self, position: int | slice) -> Hit | Sequence[Hit]:
        return self.hits[position]

    def __len__(self) -> int:
        return len(self.hits)

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hits | list | tuple) and self.hits == tuple(other)


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    cursor: str | None
    """Where the next page starts; None after the last."""


class Forgotten(Frozen):
    ids: tuple[str, ...]
    facts: tuple[str, ...] = ()
    """The ids of the facts that had been extracted from them."""


class Checked(Frozen):
    spaces: int
    entries: int
    """Of the log."""


class Stats(Frozen):
    store: str
    tenant: str
    model: str | None
    records: int
    """Not counting old versions or extracted facts."""
    tiers: dict[str, int]
    assertions: int
    """Extracted facts, counted each time that they were stated."""
    quarantined: int
    retracted: int
    unembedded: int
    extractions_waiting: int
    """Episodes that the LLM has yet to read."""
    extractions_failed: int
    people: int
    projects: int = 0
    agents: int
    log_entries: int


class Reembedded(Frozen):
    """One step of a re-embedding."""

    tenant: str
    records: int
    model: str


PROMOTION_KEY = "working/"
"""With a note's id, the idempotency key of the episode that it was promoted to."""


class Noted(Frozen):
    id: str
    record: Record
    evicted: tuple[Record, ...] = ()
    """The entries that made room for it, oldest first."""
    masked: tuple[Masked, ...] = ()


class Context(Frozen):
    """It is false when there is nothing to say, and prints as its text."""

    text: str = ""
    tokens: int = 0
    """Of `text`, by the configured tokenizer."""
    ids: tuple[str, ...] = ()
    """The citation [1] is `ids[0]`. An extracted fact cites its episode, if the caller may see that."""
    degraded: bool = False
    """Whether working memory was asked for and is left out, because Redis is down."""

    def __bool__(self) -> bool:
        return bool(self.text)

    def __str__(self) -> str:
        return self.text


def _as_dict(message: Any) -> Any:
    """A client library's own message object is a pydantic model."""
    return message.model_dump() if hasattr(message, "model_dump") else message


Tokens = Annotated[int, Field(ge=0, le=MAX_TOKENS, strict=True)]
Messages = Annotated[
    list[Annotated[dict[str, Any], BeforeValidator(_as_dict)]], Field(max_length=MAX_HISTORY, fail_fast=True)
]
