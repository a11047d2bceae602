"""How a handle reaches the operations."""

import os
from collections.abc import Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any, Protocol

from muninn.api.closing import close_put_off, closer
from muninn.config import default_store_url, load_settings
from muninn.inference.llm import LlmFunction
from muninn.model.callers import DEFAULT_NAME, Caller
from muninn.model.errors import InvalidInput
from muninn.model.interrupts import interruptible
from muninn.model.keys import ApiKey
from muninn.model.settings import Settings
from muninn.operations.call import Call
from muninn.operations.declaration import Operation
from muninn.operations.jobs.background import Background
from muninn.operations.runtime import Runtime
from muninn.store.tables import keys, record_owners

_OF_A_CLIENT = ("url", "api_key", "client", "log_level")


class Transport(Protocol):
    default_name: str
    """Of the tenant and the agent, for a caller that names none."""
    poll_pause: float
    """The seconds between two looks at a quiet event feed."""

    def run(self, operation: Operation[..., Any], caller: Caller, args: Any, kwargs: Any) -> Any: ...

    def admit(self, caller: Caller) -> None:
        """Raise now if every call of this caller would fail for who it claims to be."""

    @property
    def threads(self) -> Executor:
        """Where awaited calls run."""

    def close(self) -> None: ...


class LocalTransport:
    """Runs operations in this process."""

    default_name = DEFAULT_NAME
    poll_pause = 0.05

    def __init__(self, runtime: Runtime, *, background: bool) -> None:
        self.runtime = runtime
        runtime.trail.timed = background
        worker = Background(runtime) if background else None
        self._finalizer = closer(self, partial(_shut_down, runtime, worker))

    @interruptible
    def run(self, operation: Operation[..., Any], caller: Caller, args: Any, kwargs: Any) -> Any:
        close_put_off()
        return operation(Call(self.runtime, caller), *args, **kwargs)

    @interruptible
    def admit(self, caller: Caller) -> None:
        Call(self.runtime, caller).identifier  # noqa: B018 - parsing it is the check

    def run_in(self, call: Call, operation: Operation[..., Any], args: Any, kwargs: Any) -> Any:
        """As `run`, in a call that was made from `runtime_for`."""
        return operation(call, *args, **kwargs)

    def runtime_for(self, tenant: str, *, to_write: bool = False) -> Runtime:
        """In a store with shards, `to_write` places a new tenant."""
        return self.runtime

    def runtimes(self) -> list[Runtime]:
        """One for each database that is up."""
        return [self.runtime]

    def key_by_hash(self, hash: bytes) -> ApiKey | None:
        if not (key := keys.by_hash(self.runtime.store.database, hash)):
            self.runtime.store.check_not_outgrown()  # or a good key of another shard would be called unknown
        return key

    def key_is_live(self, key: ApiKey, hash: bytes) -> bool:
        if not (is_live := keys.is_live(self.runtime.store.database, hash)):
            self.runtime.store.check_not_outgrown(key.tenant)
        return is_live

    def owners(self, id: str, tenant: str | None) -> dict[str, str]:
        return record_owners.owners(self.runtime.store.database, id, tenant)

    def probe(self) -> None:
        self.runtime.store.probe()

    def adopt(self, settings: Settings) -> None:
        self.runtime.adopt(settings)

    @cached_property
    def threads(self) -> Executor:
        return ThreadPoolExecutor(self.runtime.settings.storage.pool_size, thread_name_prefix="muninn")

    @interruptible
    def close(self) -> None:
        self._finalizer()


def _shut_down(runtime: Runtime, worker: Background | None) -> None:
    if worker:
        worker.stop()
    runtime.close()


def connect(
    url: str | os.PathLike[str] | None,
    *,
    api_key: str | None,
    config: Any,
    background: bool,
    llm: LlmFunction | None = None,
) -> Transport:
    settings = load_settings(config)
    if not isinstance(url, str | os.PathLike | None):
        raise InvalidInput(f"The store must be a path or a URL, not a {type(url).__name__}.")
    target = default_store_url(settings) if url is None else os.fspath(url)
    if not is_server(target):
        if api_key is not None:
            raise InvalidInput("api_key is for a Muninn server. A store that you open directly needs none.")
        if target in settings.storage.shards and len(settings.storage.shards) > 1:
            from muninn.api.sharded import ShardedTransport
            from muninn.operations.sharding.shards import Shards

            return ShardedTransport(Shards(settings, llm, background=background))
        return LocalTransport(Runtime(target, settings, llm), background=background)

    from muninn.api.remote import RemoteTransport

    given = [*(config if isinstance(config, Mapping) else ()), *(["llm"] if llm else ())]
    if unheeded := [name for name in given if not name.lower().startswith(_OF_A_CLIENT)]:
        raise InvalidInput(
            f"{unheeded[0]} would have no effect: a server goes by its own settings. Set it there, "
            "or for one tenant with admin.configure()."
        )
    if api_key is None and settings.api_key:
        api_key = settings.api_key.get_secret_value()
    return RemoteTransport(target, api_key, settings.client)


def is_server(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))
