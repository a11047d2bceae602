"""How the services behind a node are doing. It works around their faults, so no request's outcome shows them."""

from collections.abc import Callable

from muninn.api.memory import Memory
from muninn.api.sharded import ShardedTransport
from muninn.api.transport import LocalTransport
from muninn.model.errors import Unavailable
from muninn.serving.access import keyed


def outages(local: LocalTransport) -> dict[str, bool]:
    """Whether each is down now. One that is not configured is not. It may wait for each one's timeout."""
    runtime = local.runtime
    return {
        "redis": _fails(runtime.hot.probe),
        "qdrant": runtime.outside is not None and _fails(runtime.outside.qdrant.probe),
        # The readiness check has them tried.
        "shard": isinstance(local, ShardedTransport) and any(shard.fault for shard in local.shards.all),
    }


def wal_bytes(memory: Memory) -> int:
    """Summed over the shards that are up. `memory` is a request's handle."""
    return sum(runtime.store.database.wal_bytes() for runtime in keyed(memory)._local.runtimes())


def _fails(probe: Callable[[], None]) -> bool:
    try:
        probe()
    except Unavailable:
        return True
    return False
