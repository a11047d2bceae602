"""Where the data is kept, and for how long: the database and its key, Redis, Qdrant, and upkeep."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    Field,
    SecretStr,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from muninn.model.settings.section import (
    Count,
    Name,
    Seconds,
    Section,
    header_key,
    web_address,
)


class StorageSettings(Section):
    data_dir: Path | None = None
    """Where `memory.db` is kept. By default, your data folder."""
    wal_dir: Path | None = None
    """The write-ahead log is always beside the database file. A folder inside `data_dir` is accepted, and is not
    created; any other is refused."""
    shard_count: Count = 1
    """On Citus, the number of shards that a store gets as it is distributed. 1 leaves that to `citus.shard_count`."""
    lock_timeout: Seconds = 30
    """Seconds that a write waits for its turn before it raises `Unavailable`."""
    pool_size: Count = 10
    """The most connections that a process opens to PostgreSQL."""
    index_budget_mb: Count = 2048
    """Memory for a process's search indexes. Past it, the least recently used are dropped."""
    hnsw_threshold: Annotated[int, Field(ge=0)] = 750_000
    """The passages from which a busy space gets an HNSW graph, if the `hnsw` extra is installed. 0 for never."""

    @field_validator("wal_dir")
    @classmethod
    def _log_stays_with_the_data(cls, wal_dir: Path | None, info: ValidationInfo) -> Path | None:
        data_dir = info.data.get("data_dir")
        if wal_dir and not (data_dir and wal_dir.resolve().is_relative_to(data_dir.resolve())):
            raise ValueError(
                "the write-ahead log is always kept with the database, so this must be inside data_dir. "
                "Remove it, or move data_dir"
            )
        return wal_dir


class EncryptionSettings(Section):
    key: SecretStr | None = Field(default=None, repr=False)
    """The master key: 32 random bytes, in base64 or hex."""
    key_command: Name | None = None
    """A program that prints the key, such as `vault kv get -field=key secret/muninn`. It runs once at opening, with
    no shell, for 60 s at most. Quote a path that has spaces. The backslashes of a Windows path stay as they are."""
    previous_key: SecretStr | None = Field(default=None, repr=False)
    """The key that is being rotated out."""

    @model_validator(mode="after")
    def _one_key(self) -> Self:
        if self.key is not None and self.key_command:
            raise ValueError("set key or key_command, not both")
        if self.previous_key is not None and self.key is None and not self.key_command:
            raise ValueError("previous_key needs key or key_command, which gives the new one")
        return self


class RedisSettings(Section):
    url: Name | None = Field(default=None, repr=False)
    """Without it, the database is the hot tier. Options after a `?` are redis-py's, such as `ssl_ca_certs`."""
    prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")] = "muninn"
    """The start of each key and channel."""
    timeout: Seconds = 0.5
    """Seconds for a connection, and for each reply."""

    @field_validator("url")
    @classmethod
    def _an_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        try:
            parts = urlsplit(url)
            by_network = parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0
            usable = (parts.scheme == "unix" and parts.path) or (
                by_network and not parts.path.strip("/0123456789")
            )
        except ValueError:
            usable = False
        if not usable:
            raise ValueError(
                "this must be redis://HOST:PORT/NUMBER, the same with rediss:// for TLS, or unix://PATH"
            )
        return url


class QdrantSettings(Section):
    url: str | None = None
    """Its REST address. With no port it is 6333, also for https."""
    api_key: SecretStr | None = Field(default=None, repr=False)
    """It must allow creating and deleting collections."""
    prefix: Annotated[str, Field(pattern="^[A-Za-z0-9_-]{1,64}$")] = "muninn"
    """Starts each collection's name. Stores may share one. A *copy* of a store, such as a backup restored for
    staging, needs its own."""
    threshold: Count = 250_000
    """A space moves when its log has this many entries: one for each record, extracted fact and change."""
    backlog: Count = 500_000
    """The most vectors of one space that a node holds while Qdrant lacks them."""
    timeout: Seconds = 2
    """Seconds for each query, rounded up. Each write to Qdrant gets 20."""
    cooldown: Annotated[float, Field(ge=0, le=3600)] = 5
    """How long recalls leave Qdrant alone after it has failed."""
    allow_plain_vectors: bool = False
    """Whether an encrypted store may send its vectors to Qdrant, which holds them in the clear."""

    _is_an_address = field_validator("url")(web_address("http://localhost:6333"))
    _fits_a_header = field_validator("api_key")(header_key)


# The settings of the consolidator, retention and the audit.


FOREVER = "forever"
AUDIT_DAYS = 90


def _days(value: Any, check: ValidatorFunctionWrapHandler) -> Any:
    try:
        return check(value)
    except ValueError:
        raise ValueError(f"this must be a number of days above 0 and up to 365,000, or {FOREVER!r}") from None


Days = Annotated[Annotated[float, Field(gt=0, le=365_000)] | Literal["forever"], WrapValidator(_days)]


class ConsolidationSettings(Section):
    enabled: bool = True
    """With `false`, nothing is queued or sent."""
    characters_per_call: Annotated[int, Field(ge=500, le=1_048_576)] = 8000
    """Of the turns that one call to the LLM reads. A longer episode is read in parts."""
    attempts: Annotated[int, Field(ge=1, le=100)] = 10
    """How often a job is tried before it has failed."""
    lease: Seconds = 600
    """Seconds until another process may take over a job."""
    quarantine_trust_tier: bool = True
    """Untrusted content is always quarantined. `false` is refused."""

    @field_validator("quarantine_trust_tier")
    @classmethod
    def _always_quarantined(cls, quarantine: bool) -> bool:
        if not quarantine:
            raise ValueError("this cannot be turned off. Write what you do trust with trust='standard'")
        return quarantine


class RetentionSettings(Section):
    """What a tenant has asked to have deleted. By default, nothing."""

    working_days: Days = "forever"
    """As `episodic_days`, for records written with `tier='working'`."""
    episodic_days: Days = "forever"
    """Delete a record of this tier or of `data`, with its versions and extracted facts, when its latest version is
    this old. Days may be a fraction, or `forever`, which is the default."""
    semantic_days: Days = "forever"
    """As `episodic_days`, for facts and entities that are records in their own right."""
    procedural_days: Days = "forever"
    """As `episodic_days`, for procedures."""
    counted_from: Literal["stored_at", "at"] = "stored_at"
    """`at` is the time in the world, by which old history is deleted soon after it is imported."""
    unread_days: Days = "forever"
    """Decay: delete an episode that is this old in the store, if neither it nor its facts were read in that
    time."""
    unread_max_importance: Annotated[float, Field(ge=0, le=1)] = 0.5
    """Decay spares an episode if it, or one of its facts, is more important than this."""
    old_version_days: Days = "forever"
    """Compaction: delete a version this long after it was replaced. One that another record was derived from stays,
    as does an unsettled concurrent edit."""
    keep_facts: bool = False
    """Compaction: when age or decay takes an episode, its facts stay as semantic records, with their ids, times and
    lineage."""

    @property
    def deletes(self) -> bool:
        return any(value != FOREVER for name, value in self if name.endswith("_days"))


class AuditSettings(Section):
    reads: bool = True
    """Whether reads are entered. One of ten hits takes about 400 bytes."""
    keep_days: Days | None = None
    """How long reads and refusals are kept, in days or `forever`. Unless it is set, 90 days, and none is dropped
    while the tenant has a legal hold; but for ever in a store that release 0.1.0 made."""
