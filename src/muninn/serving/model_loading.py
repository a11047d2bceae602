"""Loading the embedding model before the first request needs it."""

from muninn.api.memory import Memory
from muninn.api.transport import LocalTransport
from muninn.model.errors import MuninnError
from muninn.operations.call import Call
from muninn.operations.failures import describe
from muninn.serving.logs import log


def load_model(memory: Memory) -> None:
    """A recall would not, in an empty store. A service is not called until there is need."""
    if isinstance(memory._transport, LocalTransport):
        embedder = Call(memory._transport.runtime, memory._caller).model.embedder
        if embedder.computes and not embedder.remote:
            embedder.embed_query("start")


def try_loading_model(memory: Memory) -> None:
    try:
        load_model(memory)
    except MuninnError as error:
        log.warning("The embedding model is not ready: %s", describe(error))
