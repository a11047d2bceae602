"""A fair sample of the searchable rows of a large index, which stands in for all of them in the mean cosine."""

import numpy as np
from numpy.typing import NDArray

from muninn.search.indexing.columns import Column, Floats, Ints, Mask
from muninn.search.indexing.index import Index
from muninn.search.indexing.selection import Selection
from muninn.search.indexing.view import PartView

SIZE = 1024
"""Rows, or up to twice as many."""
MOST_LONG = 128
"""Rows of several passages. Their best passage depends on the query, so each search measures them."""
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Sample:
    """Rows are drawn by their position in the log, so nothing that other rows say bears on it."""

    def __init__(self, rows: Ints, changes: int) -> None:
        self.rows, self._changes = rows, changes
        self._sum: Floats | None = None
        """Of the unit vectors of the rows of one passage."""

    @classmethod
    def of(cls, index: Index, selection: Selection) -> "Sample":
        if "sample" not in selection.derived:
            rows, kept = _draw(index, selection), selection.sample
            same = kept and kept._changes == len(index.changed) and np.array_equal(kept.rows, rows)
            selection.sample = selection.derived["sample"] = kept if same else cls(rows, len(index.changed))
        sample: Sample = selection.derived["sample"]
        return sample

    def cosines(self, index: Index, selection: Selection, query: NDArray[np.int8]) -> tuple[float, float]:
        """For all searchable rows, about what their cosines add up to, and how many have one."""
        if self._sum is None:
            self._sum = self._add_up(index, selection, len(query))
        total = float(self._sum @ query) / (float(np.linalg.norm(query)) or 1)
        if len(self._long):
            some = self._long[:: -(-len(self._long) // MOST_LONG)]
            total += float(PartView(index, selection, some).cosines(query)[1].mean()) * len(self._long)
        share = selection.count / (len(self.rows) or 1)
        return share * total, share * self._seeing

    def _add_up(self, index: Index, selection: Selection, width: int) -> Floats:
        sources = selection.sources(index, self.rows)
        firsts, counts = index.rows[Column.FIRST_PASSAGE : Column.PASSAGES + 1, sources]
        seeing = ~index.vectors.lacking(firsts)
        self._seeing, self._long = int(np.count_nonzero(seeing)), self.rows[seeing & (counts > 1)]
        vectors = index.vectors.read(index.tables, firsts[seeing & (counts == 1)], width).astype(np.float32)
        total: Floats = np.maximum(np.einsum("ij,ij->i", vectors, vectors), 1) ** -0.5 @ vectors
        return total


def _draw(index: Index, selection: Selection) -> Ints:
    if bits := max((selection.count // SIZE).bit_length() - 1, 0):
        rows = index.subset(("drawn", bits), lambda table: _is_drawn(table[Column.SEQ], bits))
        if len(rows := rows[selection.searchable.take(rows)]):
            return rows
    return selection.searchable.nonzero()[0][: 2 * SIZE]


def _is_drawn(seqs: Ints, bits: int) -> Mask:
    """One in two to the power of `bits`, evenly spread."""
    drawn: Mask = seqs.astype(np.uint64) * _GOLDEN <= np.uint64((1 << 64 - bits) - 1)
    return drawn
