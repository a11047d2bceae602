"""The settings, as data. `muninn.config` fills them in from files and the environment.

A new section is a `Section` class and a field of `Settings`; its keys, variables and error messages follow.
A field with `repr=False` is a secret, and can also be read from a file.
"""

from datetime import UTC, tzinfo
from typing import Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field, SecretStr, field_validator

from muninn.model.errors import suggest
from muninn.model.settings.inference import MODEL_KEYS, EmbeddingSettings, LlmSettings, Pooling
from muninn.model.settings.reading import ContextSettings, GraphSettings, RetrievalSettings
from muninn.model.settings.section import Name, Section
from muninn.model.settings.serving import ClientSettings, SecuritySettings, ServerSettings
from muninn.model.settings.storage import (
    FOREVER,
    AuditSettings,
    ConsolidationSettings,
    Days,
    EncryptionSettings,
    QdrantSettings,
    RedisSettings,
    RetentionSettings,
    StorageSettings,
)
from muninn.model.settings.writing import (
    FactSettings,
    LimitSettings,
    MaskingSettings,
    PeopleSettings,
    WorkingSettings,
)

__all__ = [
    "FOREVER",
    "MODEL_KEYS",
    "TENANT_SECTIONS",
    "AuditSettings",
    "ClientSettings",
    "ConsolidationSettings",
    "ContextSettings",
    "Days",
    "EmbeddingSettings",
    "EncryptionSettings",
    "FactSettings",
    "GraphSettings",
    "LimitSettings",
    "LlmSettings",
    "MaskingSettings",
    "PeopleSettings",
    "Pooling",
    "QdrantSettings",
    "RedisSettings",
    "RetentionSettings",
    "RetrievalSettings",
    "SecuritySettings",
    "ServerSettings",
    "Settings",
    "StorageSettings",
    "WorkingSettings",
]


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
