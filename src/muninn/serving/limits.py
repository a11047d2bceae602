"""The limits on a request's size and nesting. A surface applies them before it parses anything."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from muninn.model.errors import InvalidInput
from muninn.model.keys import ApiKey
from muninn.model.settings import ServerSettings
from muninn.serving.errors import Overloaded, TooLarge

MAX_PARTS = 4_000_000
"""Lists and objects in a request. Once parsed, an empty one takes 24 times its size."""
MAX_MEMBERS = 100_000
"""Of one object. Each that is unknown costs the validator some hundreds of bytes."""

_DEEPEST = 128
"""Room for the deepest item that can be stored, inside its request."""
_ESCAPE = re.compile(rb'\\[\\"]')
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}:'))
_STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8).tobytes()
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


def check_nesting(json: bytes) -> None:
    """It takes time in proportion to the size, so give it a large body only off the event loop."""
    if len(json) <= MAX_MEMBERS and json.count(b"[") + json.count(b"{") <= _DEEPEST:
        return
    marks = np.frombuffer(_ESCAPE.sub(b"", json).translate(None, _NOT_STRUCTURE), np.uint8)
    quotes = marks == ord('"')
    # 1 where a list or an object opens, -1 where it closes, and 0 for each member of an object.
    steps = np.frombuffer(
        marks[~(np.logical_xor.accumulate(quotes) | quotes)].tobytes().translate(_STEPS), np.int8
    )
    if np.count_nonzero(steps) > 2 * MAX_PARTS:
        raise InvalidInput(
            f"The request is over the limit of {MAX_PARTS:,} lists and objects. Send it in parts."
        )
    if steps.cumsum(dtype=np.int32).max(initial=0) > _DEEPEST:
        raise InvalidInput(f"The request is nested deeper than the limit of {_DEEPEST} levels.")
    if np.count_nonzero(steps == 0) > MAX_MEMBERS:
        # In order of depth, the members of each object follow its opening with nothing between.
        kept = steps >= 0
        ordered = steps[kept][steps.cumsum(dtype=np.int16)[kept].argsort(kind="stable")]
        if np.diff(np.flatnonzero(ordered), prepend=-1, append=len(ordered)).max() - 1 > MAX_MEMBERS:
            raise InvalidInput(f"An object in the request is over the limit of {MAX_MEMBERS:,} members.")
