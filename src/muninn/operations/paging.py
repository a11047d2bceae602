"""Going through the rows of some spaces, a page a call, with nothing held open between pages."""

import re
from collections.abc import Iterable, Sequence
from heapq import merge, nsmallest
from itertools import chain, islice
from typing import TypeVar

from muninn.model.errors import InvalidInput
from muninn.model.results import Page
from muninn.model.rows import Row
from muninn.store.reader import Reader
from muninn.store.tables import rows

T = TypeVar("T")

PAGE = 500
"""Rows in a page. It makes a round trip's cost small, and keeps a reply to about a megabyte."""
_FACTS_A_PAGE = 20_000
"""It is large because each page of facts takes a pass through all of them."""
LAST = 2**63 - 1
"""After every position, for a listing that goes backwards."""
_LONGEST_CURSOR = 1 << 16
"""Room for a place in the space of each of a person's identifiers."""
_GONE = "The person was unlinked or erased during this listing. Start it again."


def cursor_at(*numbers: int) -> str:
    return ".".join(map(str, numbers))


def not_a_cursor() -> InvalidInput:
    return InvalidInput("This is not a cursor. Pass the one from the previous page.")


def parse_cursor(cursor: str, count: int) -> tuple[int, ...]:
    parts = cursor.split(".", count)
    if len(parts) != count or not all(
        re.fullmatch(r"-?[0-9]{1,19}", part) and abs(int(part)) < 2**63 for part in parts
    ):
        raise not_a_cursor()
    return tuple(map(int, parts))


def page_of_rows(reader: Reader, spaces: Sequence[int], cursor: str | None) -> Page[Row]:
    if not spaces:
        return Page([], None)
    space, after = parse_cursor(cursor, 2) if cursor else (spaces[0], 0)
    if space not in spaces:
        raise InvalidInput(_GONE)
    found = rows.page(reader, space, after, PAGE)
    if len(found) == PAGE:
        return Page(found, cursor_at(space, found[-1].seq))
    later = spaces[spaces.index(space) + 1 :]
    return Page(found, cursor_at(later[0], 0) if later else None)


def page_of_newest(reader: Reader, spaces: Sequence[int], cursor: str | None) -> Page[Row]:
    """The last stored first, whichever space it is in. The cursor has a place in each space."""
    places = dict.fromkeys(spaces, LAST)
    if cursor:
        numbers = parse_cursor(cursor, (cursor.count(".", 0, _LONGEST_CURSOR) // 2 + 1) * 2)
        places = dict(zip(numbers[::2], numbers[1::2], strict=True))
        if not places.keys() <= set(spaces):
            raise InvalidInput(_GONE)
    runs = [rows.page_before(reader, space, before, PAGE) for space, before in places.items()]
    found = list(islice(merge(*runs, key=lambda row: row.record.stored_at, reverse=True), PAGE))
    places.update(row.place for row in found)
    return Page(found, cursor_at(*chain(*places.items())) if len(found) == PAGE else None)


def page_of(items: Iterable[tuple[tuple[int, ...], T]], cursor: str | None, size: int) -> Page[T]:
    """The next page of items, each of which comes with a position of `size` numbers."""
    after = parse_cursor(cursor, size) if cursor else ()
    found = nsmallest(
        _FACTS_A_PAGE + 1, (pair for pair in items if pair[0] > after), key=lambda pair: pair[0]
    )
    more = len(found) > _FACTS_A_PAGE
    return Page(
        [item for _, item in found[:_FACTS_A_PAGE]], cursor_at(*found[_FACTS_A_PAGE - 1][0]) if more else None
    )
