"""The settings of `muninn serve`, and of its clients."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from muninn.model.settings.section import Count, Name, Port, Seconds, Section

Rate = Annotated[float, Field(ge=0.001, le=1e9)]


class ServerSettings(Section):
    host: Name = "127.0.0.1"
    """The address of both ports. It takes a restart."""
    rest_port: Port = 3000
    """For REST and MCP; 0 lets the system pick. It takes a restart."""
    grpc_port: Port = 50051
    """For gRPC; 0 lets the system pick. It takes a restart."""
    workers: Annotated[int, Field(ge=1, le=256)] = 1
    """Processes. It takes a restart."""
    threads: Annotated[int, Field(ge=2, le=256)] = 8
    """For operations, in each worker. It takes a restart."""
    max_waiting: Count = 1024
    """Requests that may wait for a thread, in each worker."""
    max_wait: Seconds = 10
    """Seconds that a request may wait for a thread."""
    request_timeout: Seconds = 120
    """Seconds for a body to arrive, and again for its result."""
    drain_timeout: Seconds = 25
    """Seconds that requests have to finish after SIGTERM. It takes a restart."""
    max_body_bytes: Annotated[int, Field(ge=1024, lt=1 << 31)] = 64 << 20
    """The largest request. It takes a restart."""
    tenant_rate: Rate = 5000
    """Requests a second for each tenant, over all workers."""
    key_rate: Rate = 2500
    """Requests a second for each key."""
    burst: Seconds = 10
    """How many seconds' worth of either rate may come at once."""
    otlp_endpoint: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = None
    """The OpenTelemetry collector for traces, as in `http://localhost:4318`. It takes a restart."""


class SecuritySettings(Section):
    require_tls: bool = True
    """Refuse any address but loopback without a certificate. Turn it off only behind a proxy that does the TLS. It
    does not concern connections to a database or an embedder. It takes a restart."""
    tls_cert: Path | None = None
    """A PEM file: the certificate with its chain. It takes a restart."""
    tls_key: Path | None = None
    """A PEM file: the certificate's key, with no passphrase. It takes a restart."""
    tenant_isolation_strict: bool = True
    """Nothing ever crosses a tenant. `false` is refused."""

    @field_validator("tenant_isolation_strict")
    @classmethod
    def _always_isolated(cls, strict: bool) -> bool:
        if not strict:
            raise ValueError("nothing ever crosses a tenant. To share memories, use agents of one tenant")
        return strict

    @model_validator(mode="after")
    def _a_whole_pair(self) -> Self:
        if (self.tls_cert is None) != (self.tls_key is None):
            raise ValueError("TLS needs both tls_cert and tls_key")
        return self


class ClientSettings(Section):
    timeout: Seconds = 120
    """The seconds that one attempt waits for its reply."""
    retries: Annotated[int, Field(ge=0, le=10)] = 4
    """Further attempts after a lost connection or `Unavailable`, with growing pauses. `RateLimited` is raised at
    once."""
    allow_plain_http: bool = False
    """Without it, `http://` is refused for any host but `localhost` and loopback addresses."""
    ca_file: Path | None = None
    """The certificates to trust, in place of the system's."""
