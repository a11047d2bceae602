"""A tenant's export in a few numbers, which are the same in any store that holds the same."""

import json
from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from muninn.model.export_lines import KEYED, written
from muninn.operations.exchange.exporting import lines_of
from muninn.store import copy_rows
from muninn.store.reader import Reader

_OF_THE_STORE = ("embedding", "keywords_only", "reads", "extraction")
"""Fields of a record that a read, upkeep or another model may change."""
_DIGESTS = ("source:", "site:", "doubted:", "witness:")


class ExportSummary:
    """By kind of line, their number and the sum of their hashes. Their order differs from store to store."""

    def __init__(self, reader: Reader, *, with_digests: bool) -> None:
        """Digests cannot be compared between stores with different keys. `reader` must see one moment."""
        self.counts: Counter[str] = Counter()
        self.keyed = 0
        self._sums: Counter[str] = Counter()
        for line in map(written, lines_of(reader)):
            self.keyed += any(f":{KEYED}" in line.get(end, "") for end in ("parent", "child"))
            kind = "fact" if "episode" in line else line["type"]
            self._add(kind, _canonical(line if with_digests else _without_digests(line)))
        for row in copy_rows.rows(reader, "api_keys"):
            self._add("key", [row[0], row[1].hex(), *row[2:]])
        for row in copy_rows.rows(reader, "receipts"):
            self._add("receipt", row[:2])

    def _add(self, kind: str, value: Any) -> None:
        self.counts[kind] += 1
        self._sums[kind] += int.from_bytes(blake2b(_spelt(value).encode(), digest_size=16).digest())

    def differences(self, other: "ExportSummary") -> str:
        """Empty if there are none."""
        return ", ".join(
            f"{kind} lines ({self.counts[kind]:,} and {other.counts[kind]:,})"
            for kind in sorted(self._sums.keys() | other._sums.keys())
            if self._sums[kind] != other._sums[kind]
        )


def _canonical(line: dict[str, Any]) -> dict[str, Any]:
    if line["type"] in (
        "person",
        "project",
    ):  # identities of the same age are in the order of their spaces' random ids
        names = [each["identifier"] for each in line["identities"]]
        links = [
            each | {"between": sorted(names[place] for place in each["between"])}
            for each in line.get("links", ())
        ]
        return line | {"identities": _ordered(line["identities"]), "links": _ordered(links)}
    if "topics" in line:
        line = line | {"topics": sorted(line["topics"])}
    return {name: value for name, value in line.items() if name not in _OF_THE_STORE}


def _without_digests(line: dict[str, Any]) -> dict[str, Any]:
    def blanked(node: str) -> str:
        return node.partition(":")[0] if node.startswith(_DIGESTS) else node

    line = line | {end: blanked(line[end]) for end in ("parent", "child") if end in line}
    return line | {"topics": len(line.get("topics", ())) * [""], "digests": None, "digest": None}


def _ordered(values: Iterable[Any]) -> list[str]:
    return sorted(map(_spelt, values))


def _spelt(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
