"""The limit on a request's size. A surface applies it before it parses anything."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from muninn.model.keys import ApiKey
from muninn.model.settings import ServerSettings
from muninn.serving.errors import Overloaded, TooLarge

_SMALL_BODY = 1 << 16
"""The limit on waiting requests is enough for these."""
_BODIES_A_TENANT, _BODIES_IN_ALL = 4, 8
"""In units of the largest body."""

Room = Callable[[int], None]
"""Call it with a body's declared length, and again as the body arrives. It raises if that cannot be held."""


class Bodies:
    """The bytes of the large requests that one worker holds. Use it from the event loop."""

    def __init__(self) -> None:
        self._held: Counter[str] = Counter()

    @contextmanager
    def room(self, key: ApiKey, settings: ServerSettings) -> Iterator[Room]:
        """For one request, until it has been answered."""
        held, owner, own = self._held, key.tenant or key.id, 0

        def grow_to(size: int) -> None:
            nonlocal own
            check_size(size, settings)
            if size <= max(own, _SMALL_BODY):
                return
            more, largest = size - own, settings.max_body_bytes
            if (
                held[owner] + more > _BODIES_A_TENANT * largest
                or held.total() + more > _BODIES_IN_ALL * largest
            ):
                raise Overloaded(
                    "The server holds too many large requests to start this one. Try again shortly."
                )
            held[owner] += more
            own = size

        try:
            yield grow_to
        finally:
            if own:
                held -= Counter({owner: own})


def check_size(size: int, settings: ServerSettings) -> None:
    if size > settings.max_body_bytes:
        raise TooLarge(
            f"The request is over the limit of {settings.max_body_bytes:,} bytes (server.max_body_bytes). "
            "Send it in parts."
        )
