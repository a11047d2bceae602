"""The model and the services behind a node: loading them early, and probing them.

The node works around their faults, so the outcome of a request does not show them.
"""

from collections.abc import Callable

from muninn.api.memory import Memory
from muninn.api.transport import LocalTransport
from muninn.model.errors import MuninnError, Unavailable
from muninn.operations.call import Call
from muninn.operations.faults import describe
from muninn.serving.access import runtime_of
from muninn.serving.logs import log


def load_model(memory: Memory) -> None:
    """Load a local embedding model, which a recall in an empty store would not do. A remote one is not called."""
    if isinstance(memory._transport, LocalTransport):
        embedder = Call(memory._transport.runtime, memory._caller).model.embedder
        if embedder.computes and not embedder.remote:
            embedder.embed_query("start")


def try_loading_model(memory: Memory) -> None:
    try:
        load_model(memory)
    except MuninnError as error:
        log.warning("The embedding model is not ready: %s", describe(error))


def outages(local: LocalTransport) -> dict[str, bool]:
    """Probe each service, and return whether it is down. One that is not configured is not down. It may block."""
    runtime = local.runtime
    return {
        "redis": _fails(runtime.hot.probe),
        "qdrant": runtime.vector_indexes.service is not None
        and _fails(runtime.vector_indexes.service.qdrant.probe),
    }


def wal_bytes(memory: Memory) -> int:
    """Return the size of the database's write-ahead log, given a request's handle."""
    return runtime_of(memory).store.database.wal_bytes()


def _fails(probe: Callable[[], None]) -> bool:
    try:
        probe()
    except Unavailable:
        return True
    return False
