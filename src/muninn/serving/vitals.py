"""How the services behind a node are doing. It works around their faults, so no request's outcome shows them."""

from collections.abc import Callable

from muninn.api.memory import Memory
from muninn.api.transport import LocalTransport
from muninn.model.errors import Unavailable
from muninn.serving.access import runtime_of


def outages(local: LocalTransport) -> dict[str, bool]:
    """Whether each is down now. One that is not configured is not. It may wait for each one's timeout."""
    runtime = local.runtime
    return {
        "redis": _fails(runtime.hot.probe),
        "qdrant": runtime.outside is not None and _fails(runtime.outside.qdrant.probe),
    }


def wal_bytes(memory: Memory) -> int:
    """`memory` is a request's handle."""
    return runtime_of(memory).store.database.wal_bytes()


def _fails(probe: Callable[[], None]) -> bool:
    try:
        probe()
    except Unavailable:
        return True
    return False
