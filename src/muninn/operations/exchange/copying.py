"""Copying tenants from one open store to another, through an export and an import, and verifying the result."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from hashlib import blake2b
from typing import Any

from muninn.inference.tokenizer import counter_of
from muninn.model.access import Caller
from muninn.model.errors import Conflict, Damaged, MuninnError
from muninn.model.export_lines import KEYED, written
from muninn.model.receipts import Copied
from muninn.model.results import Noted
from muninn.operations.call import Call
from muninn.operations.exchange.exporting import export, lines_of
from muninn.operations.exchange.importing import import_
from muninn.operations.oversight.inspection import check
from muninn.operations.privacy import copies
from muninn.operations.runtime import Runtime
from muninn.store import copy_rows
from muninn.store.database import stored_root
from muninn.store.hot.tier import HotTierDown, SessionAddress
from muninn.store.reader import Reader
from muninn.store.store import Store
from muninn.store.tables import keys, spaces, tenants, working
from muninn.store.writer import Writer

Progress = Callable[[int], None]

ACTOR = "muninn copy"

_log = logging.getLogger("muninn")


_OF_THE_STORE = ("embedding", "keywords_only", "reads", "extraction")
"""Fields of a record that a read, upkeep or another model may change."""
_DIGESTS = ("source:", "site:", "doubted:", "witness:")


class ExportSummary:
    """A tenant's export in a few numbers, which are the same in any store that holds the same data.

    For each kind of line it has the count and the sum of the hashes, since the lines' order differs between stores.
    """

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


class Copy:
    """The copy of one tenant. Call `fill`, then `confirm`, and only then `delete_source`."""

    def __init__(self, source: Runtime, target: Runtime, tenant: str) -> None:
        self._source, self._target, self.tenant = source, target, tenant
        self._tally = partial(ExportSummary, with_digests=_share_digests(source.store, target.store))
        self._owns_target = False
        self._tallied: ExportSummary

    def fill(self, *, replace: bool, advance: Progress) -> Copied:
        """Copy the tenant, and verify the copy. If that fails, a target that was empty is left empty."""
        self._source.trail.flush()
        check.function(Call(self._source, Caller(self.tenant, ACTOR, "admin")))
        self._tallied = tally = self._tally_of(self._source)
        self._prepare(replace)
        try:
            self._transfer(advance)
            self._verify()
        except MuninnError:
            self.abandon()
            raise
        counts = tally.counts
        return Copied(
            tenant=self.tenant,
            records=counts["record"],
            facts=counts["fact"],
            people=counts["person"],
            keys=counts["key"],
            receipts=counts["receipt"],
            unmatched_sources=0 if self._tally.keywords["with_digests"] else tally.keyed,
        )

    def confirm(self) -> None:
        """Raise if the source is no longer what was copied."""
        with self._source.store.snapshot(self.tenant) as reader:
            try:
                self._confirm(reader)
            except Conflict:
                self.abandon()
                raise

    def delete_source(self) -> None:
        def job(writer: Writer) -> None:
            self._confirm(writer)
            copy_rows.wipe(writer)

        with self._clearing(self._source):
            self._source.store.write(self.tenant, ACTOR, job, alone=True)

    def abandon(self) -> None:
        """Take back what this run wrote to an empty target, unless others have written there since."""

        def job(writer: Writer) -> None:
            if not copy_rows.written_by_another(writer, ACTOR):
                copy_rows.wipe(writer)

        if self._owns_target:
            with suppress(MuninnError):  # the next run then goes on from what is there
                self._call().write(job, alone=True)

    @contextmanager
    def _clearing(self, runtime: Runtime) -> Iterator[None]:
        """Wrap a wipe, and then clear the other copies of its spaces, which no later erasure would reach."""
        own = [space.id for space in spaces.every(runtime.store.reader(self.tenant))]
        yield
        for holder in copies.clear(runtime, self.tenant, own):
            _log.warning("Bytes of the deleted %r remain in %s.", self.tenant, holder)

    def _confirm(self, reader: Reader) -> None:
        if self._tallied.differences(self._tally(reader)):
            raise Conflict(
                f"The tenant {self.tenant!r} was written to during the copy. The source is as its writers left "
                "it. Stop them, and run this again."
            )

    def _prepare(self, replace: bool) -> None:
        source = self._source.store.reader(self.tenant)
        secret, created_at = tenants.secret(source), tenants.created_at(source)
        model = tenants.current_model(source)[0]
        receipts = copy_rows.receipt_ids(source)

        def job(writer: Writer) -> bool:
            if replace:
                copy_rows.wipe(writer)
            own, erased = tenants.secret(writer), copy_rows.receipt_ids(writer)
            # Only a copy has the source's secret. To add to one that is in use would bring back what it forgot.
            if erased - receipts or (own and (own != secret or copy_rows.written_by_another(writer, ACTOR))):
                raise Conflict(
                    f"{self._target.store.database.name} has a tenant {self.tenant!r} with data of its own, and "
                    "was left as it is. --replace deletes that tenant first."
                )
            if secret and not own:
                copy_rows.begin(writer, secret, created_at)
            if model and not self._target.settings.embedding.chosen:
                tenants.describe_model(writer, None, model)
            return not (own or erased)

        with self._clearing(self._target) if replace else nullcontext():
            self._owns_target = self._call().write(job, alone=True)

    def _transfer(self, advance: Progress) -> None:
        if tenants.exists(self._source.store.reader(self.tenant)):
            for lines in self._pages():
                import_.function(self._call(), lines, partial=True)
                advance(len(lines))
        with self._source.store.snapshot(self.tenant) as reader:
            self._call().write(partial(copy_rows.carry, reader), alone=True)
        try:
            self._carry_working_memory()
        except HotTierDown as error:
            _log.warning("The working memory of %r was not copied: %s", self.tenant, error)

    def _carry_working_memory(self) -> None:
        """An export lacks working memory. Either side may keep it outside the database."""
        source, hot = Call(self._source, Caller(self.tenant, ACTOR)), self._target.hot
        reader, found = source.reader, []
        for space in spaces.every(reader):
            held = working.in_spaces(reader, [space.id], source.now) + self._source.hot.external_entries(
                reader, [space.id]
            )
            orphans = working.orphans(reader, held)
            found += [(space.id, entry) for entry in held if entry.id not in orphans]
        limits, count = source.settings.working, counter_of(source.settings.context.tokenizer)
        for id, entry in sorted(found, key=lambda pair: pair[1].stored_at):
            call, identifier = self._call(), spaces.identifier_of(reader, id)
            own = spaces.survey(call.reader, spaces.name_of(call.reader, identifier)).spaces
            place = SessionAddress(identifier, own, entry.agent, entry.session or "")
            if all(
                each.id != entry.id for each in hot.entries(call, place)
            ):  # An earlier run may have added it.
                hot.add(call, place, Noted(id=entry.id, record=entry), count(entry.content), limits)

    def _pages(self) -> Iterator[list[dict[str, object]]]:
        cursor: str | None = ""
        while cursor is not None:
            page = export.function(Call(self._source, Caller(self.tenant, ACTOR)), cursor)
            cursor = page.cursor
            if page.items and page.items[-1].get("changed"):
                self.confirm()
            if page.items:
                yield list(page.items)

    def _verify(self) -> None:
        if differences := self._tallied.differences(self._tally_of(self._target)):
            self.confirm()
            if self._owns_target:
                raise Damaged(f"The copy of {self.tenant!r} differs from its source, in its {differences}.")
            raise Conflict(
                f"The source and the earlier copy of {self.tenant!r} differ, in their {differences}. "
                "--replace makes the copy anew."
            )
        check.function(Call(self._target, Caller(self.tenant, ACTOR, "admin")))

    def _tally_of(self, runtime: Runtime) -> ExportSummary:
        with runtime.store.snapshot(self.tenant) as reader:
            return self._tally(reader)

    def _call(self) -> Call:
        return Call(self._target, Caller(self.tenant, ACTOR))


def tenants_of(store: Store) -> set[str]:
    """With those that were purged, whose receipts remain."""
    return {*store.tenants(), *copy_rows.names(store.database)}


def copy_operators_keys(source: Store, target: Store) -> int:
    with source.snapshot(keys.OPERATORS) as reader:
        target.write(keys.OPERATORS, ACTOR, partial(copy_rows.carry, reader), alone=True)
        return len(copy_rows.rows(reader, "api_keys"))


def _share_digests(source: Store, target: Store) -> bool:
    plain = not (stored_root(source.database) or stored_root(target.database))
    return plain or source.reader("").codec.digest(ACTOR) == target.reader("").codec.digest(ACTOR)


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
