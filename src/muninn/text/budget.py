"""Fitting entries into a number of tokens."""

from collections import Counter as Tally
from collections.abc import Iterator
from contextlib import contextmanager

from muninn.model.results import Context
from muninn.text.channels.outbound import BlockEntry, Layout
from muninn.text.tokens import Counter

_LONGEST_TOKEN = 64
"""In characters. A text with more than this for each token left is refused without being counted."""
_LONGEST_WORD = 8
"""Like `_LONGEST_TOKEN`, but lower, for a rewording, since refusing one loses no entry."""


class Budget:
    """Fits entries into a number of tokens. Offer the most wanted first. `finish` counts the real text."""

    def __init__(self, tokens: int, layout: Layout, count: Counter) -> None:
        self.tokens = tokens
        self.count = count
        self.left = tokens - count(layout.opening + layout.closing)
        self._layout = layout
        self._entries: dict[object, tuple[BlockEntry, int]] = {}
        self._headings: Tally[str] = Tally()

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, key: object) -> bool:
        return key in self._entries

    @property
    def cites(self) -> bool:
        return any(entry.id for entry, _ in self._entries.values())

    def text_of(self, key: object) -> str | None:
        return self._entries[key][0].text if key in self._entries else None

    def price_of(self, key: object) -> int:
        return self._entries[key][1] if key in self._entries else 0

    @contextmanager
    def at_most(self, tokens: float) -> Iterator[None]:
        """Spend no more than this inside the block."""
        withheld = max(self.left - max(int(tokens), 0), 0)
        self.left -= withheld
        try:
            yield
        finally:
            self.left += withheld

    def put(self, key: object, entry: BlockEntry, *, at_most: float | None = None) -> int:
        """Add an entry, or replace the one with this key. Returns what it costs, or 0 if it does not fit."""
        layout, held = self._layout, self._entries.get(key)
        room = self.left + (held[1] if held else 0)
        room = room if at_most is None else min(room, int(at_most))
        if len(entry.text) > _LONGEST_TOKEN * room:
            return 0
        heading = layout.heading(entry)
        price = max(1, self.count(layout.line(entry, str(len(self) + 1))))
        total = price + (0 if self._headings[heading] else self._price(heading))
        if total > room:
            return 0
        self.left += (held[1] if held else 0) - total
        self._headings[heading] += not held
        self._entries[key] = entry, price
        return total

    def reword(self, key: object, text: str) -> bool:
        """Give an entry a longer text, if there is room."""
        entry = self._entries[key][0]
        hopeless = len(text) - len(entry.text) > _LONGEST_WORD * self.left
        return text != entry.text and not hopeless and bool(self.put(key, entry._replace(text=text)))

    def drop(self, key: object) -> None:
        entry, price = self._entries.pop(key)
        heading = self._layout.heading(entry)
        self._headings[heading] -= 1
        self.left += price + (0 if self._headings[heading] else self._price(heading))

    def finish(self) -> Context:
        """The final text.

        Token counts do not add up exactly, so the last entries are dropped until the whole text fits.
        """
        priced = list(self._entries.values())
        while priced:
            text, ids = self._layout.write([entry for entry, _ in priced])
            if (excess := (tokens := self.count(text)) - self.tokens) <= 0:
                return Context(text=text, tokens=tokens, ids=ids)
            while priced and excess > 0:
                excess -= priced.pop()[1] + 1
        return Context()

    def _price(self, heading: str) -> int:
        return self.count(heading.rstrip()) if heading else 0
