"""The settings, as data. `muninn.config` fills them in from files and the environment.

A new section is a `Section` class and a field of `Settings`; its keys, variables and error messages follow.
A field with `repr=False` is a secret, and can also be read from a file.
"""

from collections.abc import Mapping
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from muninn.model.audit import AuditSettings
from muninn.model.client import ClientSettings
from muninn.model.context import ContextSettings
from muninn.model.encryption import EncryptionSettings
from muninn.model.entities import GraphSettings
from muninn.model.errors import suggest
from muninn.model.hot import RedisSettings
from muninn.model.limits import LimitSettings
from muninn.model.masks import MaskingPolicy
from muninn.model.qdrant import QdrantSettings
from muninn.model.section import Count, EndpointSettings, Name, Seconds, Section
from muninn.model.serving import SecuritySettings, ServerSettings
from muninn.model.shards import shard_urls
from muninn.model.upkeep_settings import ConsolidationSettings, LlmSettings, RetentionSettings
from muninn.model.weights import resolve_weights
from muninn.model.working import WorkingSettings

Pooling = Literal["mean", "cls", "max", "last"]

MODEL_KEYS = frozenset(
    {"model", "file", "revision", "dimension", "pooling", "max_length", "query_prefix", "passage_prefix"}
)
"""The keys of `[embedding]` that, with `provider`, decide what the vectors are."""

_KEYS_WITHOUT_MEANING = {
    "onnx": {"base_url"},
    "openai": {"file", "revision", "pooling"},
    "none": {"base_url", *MODEL_KEYS} - {"model", "dimension"},
}


class StorageSettings(Section):
    data_dir: Path | None = None
    """Where `memory.db` is kept. By default, your data folder."""
    wal_dir: Path | None = None
    """The write-ahead log is always beside the database file. A folder inside `data_dir` is accepted, and is not
    created; any other is refused."""
    shards: tuple[str, ...] = Field(default=(), repr=False)
    """PostgreSQL URLs, in any order, in place of `url`."""
    shard_count: Count = 1
    """If given, it must be the number of `storage.shards`, or 1 without them."""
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

    _shards_are_urls = field_validator("shards", mode="before")(shard_urls)

    @field_validator("shard_count")
    @classmethod
    def _one_for_each_url(cls, count: int, info: ValidationInfo) -> int:
        if count != (listed := len(info.data.get("shards", ())) or 1):
            raise ValueError(f"each shard is a PostgreSQL URL in storage.shards, so this must be {listed}")
        return count


class RetrievalSettings(Section):
    max_results: Annotated[int, Field(ge=1, le=1000)] = 10
    """The hits that `recall` returns when given no `limit`."""
    min_score: Annotated[float, Field(ge=0)] = 0
    """Hits that score lower are left out, when `recall` is given no `min_score`."""
    default_weights: str | Mapping[str, Any] | None = None
    """A profile's name, or a table of weights by signal; in a variable, a name or a JSON object. A table of
    `weight_*` keys sets the terms of the classic profile. By default, the fitted profile."""
    reranker: Name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    """The cross-encoder of deep recall: a model on the hub, or a folder."""
    multilingual_reranker: Name = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    """The one for text that the first cannot read, or `none`. It is downloaded only when such text is searched."""

    @field_validator("default_weights", mode="before")
    @classmethod
    def _known_weights(cls, spec: Any) -> Any:
        if isinstance(spec, Mapping) and any(str(name).startswith("weight_") for name in spec):
            spec = {"profile": "classic", **spec}
        resolve_weights(spec)
        return spec


class EmbeddingSettings(EndpointSettings):
    """Which embedder to use. A key left at None takes its value from the model."""

    provider: Literal["onnx", "openai", "none"] = "onnx"
    """`onnx` embeds in this process, `openai` calls any compatible service, and `none` takes your own vectors."""
    model: Name | None = None
    """A name on the hub, a local folder or file, or a service's model. For `none`, a label of your choice. By
    default, `Xenova/all-MiniLM-L6-v2`; `text-embedding-3-small` for OpenAI."""
    file: Name | None = None
    """`onnx`: the graph within the model. By default, `onnx/model.onnx` or `model.onnx`."""
    revision: Name | None = None
    """`onnx`: a branch, tag or commit on the hub. By default, `main`."""
    dimension: Annotated[int, Field(ge=1, le=16_384)] | None = None
    """The size of a vector. It is checked against the model. `none` needs it. By default, the model's."""
    pooling: Pooling | None = None
    """`onnx`: how the tokens' vectors become one. By default the model's way, else `mean`."""
    max_length: Annotated[int, Field(ge=8, le=131_072)] | None = None
    """Tokens read of each text. For `openai` it counts UTF-8 bytes, and is 8,191. By default, the model's."""
    query_prefix: str | None = None
    """Put before a question. By default, the model's."""
    passage_prefix: str | None = None
    """Put before a stored text. By default, the model's."""
    threads: Annotated[int, Field(ge=1, le=256)] | None = None
    """`onnx`: texts of one batch that are embedded at once. By default, the cores, up to 8."""
    batch_size: Annotated[int, Field(ge=1, le=2048)] | None = None
    """`openai`: texts in a request. By default, 512; 32 with a `base_url`."""

    @property
    def chosen(self) -> bool:
        """Whether the user picked an embedder. A key, an address or a thread count alone picks none."""
        return not self.model_fields_set.isdisjoint({"provider", *MODEL_KEYS})

    @model_validator(mode="after")
    def _fits_the_provider(self) -> Self:
        for key in sorted(_KEYS_WITHOUT_MEANING[self.provider]):
            if getattr(self, key) is not None:
                raise ValueError(f"{key} has no meaning for provider {self.provider!r}. Change one of them")
        if self.provider == "none" and self.dimension is None:
            raise ValueError("provider 'none' needs dimension, the size of the vectors that you will give")
        if self.provider == "openai" and self.base_url and self.model is None:
            raise ValueError("base_url needs model, the name of one of that service's embedding models")
        return self


class FactSettings(Section):
    extract: bool = True
    """Whether facts are extracted from what is written."""
    max_per_write: Annotated[int, Field(ge=1, le=1000)] = 20
    """The most facts kept from one write."""
    min_salience: Annotated[float, Field(ge=0, le=1)] = 0.3
    """Extracted facts that are less salient are dropped."""
    conflict_strategy: Literal["latest_wins", "keep_both", "ask_agent"] = "latest_wins"
    """Whether a contradiction ends the earlier fact, leaves both true, or leaves both for `supersede` to decide."""


class MaskingSettings(MaskingPolicy, Section):
    pass


class PeopleSettings(Section):
    region: Name | None = None
    """The country of a phone number that names none, as in "IN"."""


TENANT_SECTIONS = (
    "working",
    "audit",
    "facts",
    "limits",
    "graph",
    "masking",
    "people",
    "consolidation",
    "retention",
)
"""The sections that each tenant may override, through `admin.configure`."""


class Settings(Section):
    url: Name | None = Field(default=None, repr=False)
    """The store to open when the caller names none: a path, `:memory:`, `postgresql://…` or a server's address. By
    default, `memory.db` in `storage.data_dir`."""
    api_key: SecretStr | None = Field(default=None, repr=False)
    """For a store that is a server. The argument of that name wins."""
    timezone: str = "UTC"
    """The IANA zone of a time that names none."""
    log_level: Literal["debug", "info", "warning", "error"] = "warning"
    """Of a server's log. `warn` is `warning`."""
    storage: StorageSettings = Field(default_factory=StorageSettings)
    retrieval: RetrievalSettings = Field(default_factory=RetrievalSettings)
    embedding: EmbeddingSettings = Field(default_factory=EmbeddingSettings)
    facts: FactSettings = Field(default_factory=FactSettings)
    context: ContextSettings = Field(default_factory=ContextSettings)
    graph: GraphSettings = Field(default_factory=GraphSettings)
    limits: LimitSettings = Field(default_factory=LimitSettings)
    masking: MaskingSettings = Field(default_factory=MaskingSettings)
    people: PeopleSettings = Field(default_factory=PeopleSettings)
    encryption: EncryptionSettings = Field(default_factory=EncryptionSettings)
    audit: AuditSettings = Field(default_factory=AuditSettings)
    working: WorkingSettings = Field(default_factory=WorkingSettings)
    redis: RedisSettings = Field(default_factory=RedisSettings)
    qdrant: QdrantSettings = Field(default_factory=QdrantSettings)
    server: ServerSettings = Field(default_factory=ServerSettings)
    security: SecuritySettings = Field(default_factory=SecuritySettings)
    client: ClientSettings = Field(default_factory=ClientSettings)
    llm: LlmSettings = Field(default_factory=LlmSettings)
    consolidation: ConsolidationSettings = Field(default_factory=ConsolidationSettings)
    retention: RetentionSettings = Field(default_factory=RetentionSettings)

    @property
    def zone(self) -> tzinfo:
        """The zone of a time that names none."""
        return UTC if self.timezone == "UTC" else ZoneInfo(self.timezone)

    @field_validator("storage")
    @classmethod
    def _one_store(cls, storage: StorageSettings, info: ValidationInfo) -> StorageSettings:
        if storage.shards and info.data.get("url") not in (None, *storage.shards):
            raise ValueError("url names another store than storage.shards. Remove one of them")
        return storage

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        if name.upper() == "UTC":
            return "UTC"
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            hint = suggest(name, available_timezones())
            hint = hint if hint.startswith("Did") else "Use an IANA name, such as Europe/Lisbon."
            raise ValueError(f"there is no such time zone. {hint}") from None
        return name

    @field_validator("log_level", mode="before")
    @classmethod
    def _warn_is_warning(cls, level: Any) -> Any:
        return "warning" if str(level).lower() == "warn" else level
