"""Which Qdrant holds the vectors of large spaces, and which spaces those are."""

from typing import Annotated

from pydantic import Field, SecretStr, field_validator

from muninn.model.records import Frozen
from muninn.model.section import Count, EndpointSettings, Seconds, Section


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

    @field_validator("url")
    @classmethod
    def _plain_address(cls, url: str | None) -> str | None:
        try:
            return EndpointSettings(base_url=url).base_url
        except ValueError:
            raise ValueError(
                "this must be an http or https address with no user, password or query, such as "
                "http://localhost:6333. Put the key in api_key"
            ) from None

    @field_validator("api_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        try:
            return EndpointSettings(api_key=key).api_key
        except ValueError:
            raise ValueError("a key is one line of ASCII characters") from None


class QdrantStatus(Frozen):
    """How far Qdrant has followed the log of one space."""

    space: str
    collection: str
    entries: int
    behind: int
    """How many of the log's entries Qdrant is not known to have."""
