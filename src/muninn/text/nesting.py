"""The limits on JSON's lists and objects, which are applied before it is parsed."""

import re

import numpy as np

from muninn.model.errors import InvalidInput

MAX_PARTS = 4_000_000
"""Lists and objects in a request. Once parsed, an empty one takes 24 times its size."""
MAX_PARTS_TO_READ = 500_000
"""The same, in a request that brings no data to store."""
MAX_ARGUMENT_ITEMS = 200_000
"""Lists and objects directly inside a request's arguments, such as the records of a batch."""
MAX_MEMBERS = 100_000
"""The most members of one object. Each unknown one costs the validator some hundreds of bytes."""

_DEEPEST = 128
"""Room for the deepest item that can be stored, inside its request."""
_ESCAPE = re.compile(rb'\\[\\"]')
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}:'))
_STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8).tobytes()


def check_request(json: bytes, *, brings_data: bool) -> None:
    """Check a request's arguments. `brings_data` is for an operation that needs more than a reader's role."""
    parts = MAX_PARTS if brings_data else MAX_PARTS_TO_READ
    check_nesting(json, most_parts=parts, most_items=MAX_ARGUMENT_ITEMS)


def check_nesting(
    json: bytes, what: str = "request", *, most_parts: int = MAX_PARTS, most_items: int = MAX_PARTS
) -> None:
    """Raise if JSON is over a limit.

    It takes time in proportion to the size, so check a large body off the event loop.
    """
    if len(json) <= MAX_MEMBERS and json.count(b"[") + json.count(b"{") <= _DEEPEST:
        return
    marks = np.frombuffer(_ESCAPE.sub(b"", json).translate(None, _NOT_STRUCTURE), np.uint8)
    quotes = marks == ord('"')
    # 1 where a list or an object opens, -1 where it closes, and 0 for each member of an object.
    steps = np.frombuffer(
        marks[~(np.logical_xor.accumulate(quotes) | quotes)].tobytes().translate(_STEPS), np.int8
    )
    if np.count_nonzero(steps) > 2 * most_parts:
        raise InvalidInput(
            f"The {what} is over the limit of {most_parts:,} lists and objects. Send it in parts."
        )
    depths = steps.cumsum(dtype=np.int32)
    if depths.max(initial=0) > _DEEPEST:
        raise InvalidInput(f"The {what} is nested deeper than the limit of {_DEEPEST} levels.")
    if np.count_nonzero((depths == 3) & (steps == 1)) > most_items:
        raise InvalidInput(
            f"The {what}'s lists are over the limit of {most_items:,} items. Send it in parts."
        )
    if np.count_nonzero(steps == 0) > MAX_MEMBERS:
        # In order of depth, the members of each object follow its opening with nothing between.
        kept = steps >= 0
        ordered = steps[kept][depths[kept].astype(np.int16).argsort(kind="stable")]
        if np.diff(np.flatnonzero(ordered), prepend=-1, append=len(ordered)).max() - 1 > MAX_MEMBERS:
            raise InvalidInput(f"An object in the {what} is over the limit of {MAX_MEMBERS:,} members.")


def check_parts(json: str, what: str) -> None:
    """Check only the number of lists and objects, for text that is seldom large enough to have too many."""
    if len(json) > 2 * MAX_PARTS:
        check_nesting(json.encode(errors="replace"), what, most_parts=MAX_PARTS)
