"""Withdrawing a record, a source or an agent's work, with all that depends on it; and undoing that."""

from collections.abc import Callable, Collection, Iterable

from muninn.model.errors import Conflict, InvalidInput, NotFound
from muninn.model.inputs import Name, Names, Source, Version
from muninn.model.records import Record, Standing, new_id
from muninn.model.results import Page
from muninn.model.rows import Row
from muninn.model.times import NEVER, Moment
from muninn.model.trust import PastRetraction, Retraction, RetractionKind, Undone
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.paging import PAGE, not_a_cursor
from muninn.operations.trust.loaded_lineage import origin_nodes
from muninn.operations.trust.reassessment import Change, Reassessment
from muninn.operations.visible import present
from muninn.store.reader import Reader
from muninn.store.tables import lineage, retraction_rows, rows
from muninn.store.tables.lineage import HOLD, RETRACTION, node_of
from muninn.store.writer import Writer
from muninn.text.sources import canonical_source, site_of

_SAMPLE = 1000
"""Records that are read to name a site's other pages or a retracted agent. It bounds the cost of a report."""
_EXAMPLES = 3
"""A few records are enough for a reviewer to recognise a retraction."""

Targets = Callable[[Reader], Collection[str]]
"""Finds the nodes that a retraction names."""


@operation("admin", "admin")
def retract(
    call: Call,
    id: Name | Names | None = None,
    *,
    version: Version | None = None,
    source: Source | None = None,
    site: Source | None = None,
    agent: Name | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    dry_run: bool = False,
) -> Retraction:
    """Withdraw records, a source, a web site or what an agent wrote, with all that depends on it.

    What they displaced holds again, and later writes from the source or site are quarantined. `version` picks
    one version of a record. `since` and `until` bound an agent's writes, by their time in the store.
    """
    if sum(each is not None for each in (id, source, site, agent)) != 1:
        raise InvalidInput("retract: give exactly one of id, source, site and agent.")
    if agent is None and (since, until) != (None, None):
        raise InvalidInput("retract: since and until go with agent.")
    if version is not None and not isinstance(id, str):
        raise InvalidInput("retract: version goes with the id of one record.")
    if source is not None:
        page = canonical_source(source)
        done = withdraw(call, "source", lambda reader: [lineage.source_node(reader, page)], dry_run)
        return done.model_copy(update={"same_site": _same_site(call, source, done.records)})
    if site is not None:
        domain = _domain(site)
        return withdraw(call, "site", lambda reader: [lineage.site_node(reader, domain)], dry_run)
    if agent is not None:
        period = _period(call, since, until)
        return withdraw(call, "agent", lambda reader: lineage.written_by(reader, agent, *period), dry_run)
    return withdraw(call, "record", lambda reader: _versions(call, reader, listed(id), version), dry_run)


def withdraw(call: Call, kind: RetractionKind, targets: Targets, dry_run: bool = False) -> Retraction:
    displacing = call.settings.facts.displacing

    def plan(reader: Reader, id: str | None) -> tuple[Collection[str], Reassessment, Retraction]:
        nodes = targets(reader)
        outcome = Reassessment(reader, nodes, call.now, retracting=True)
        withdrawn = moved(outcome.changes, to="retracted")
        report = Retraction(
            id=id,
            records=whole_records(withdrawn),
            facts=tuple(present(row) for row in withdrawn if row.origin is not None),
            restored=tuple(map(present, outcome.restored(displacing=displacing))),
            quarantined=whole_records(moved(outcome.changes, to="quarantined")),
            agents=tuple(sorted({row.record.author for row in withdrawn})),
        )
        return nodes, outcome, report

    def job(writer: Writer) -> Retraction:
        nodes, outcome, report = plan(writer, id := new_id(writer.now))
        outcome.apply(writer)
        writer.link((RETRACTION + id, node) for node in nodes)
        retraction_rows.add_retraction(writer, id, kind, len(report.records or report.facts))
        return report

    if not dry_run:
        return call.write(job, alone=True)
    with call.runtime.store.snapshot(call.caller.tenant) as reader:
        return plan(reader, None)[2]


@operation("admin", "admin")
def undo(call: Call, id: Name) -> Undone:
    """Take back a retraction or a rejection, as if it had never been made. Others stay in force."""

    def job(writer: Writer) -> Undone:
        if (past := retraction_rows.retraction(writer, id)) is None:
            raise NotFound(f"There is no retraction {id!r}. admin.retractions() lists them.")
        if past.undone_at:
            raise Conflict(f"Retraction {id} has already been undone.")
        nodes = {child for _, child in lineage.edges_from(writer, [RETRACTION + id])}
        lineage.unlink(writer, [RETRACTION + id, HOLD + id])
        outcome = Reassessment(writer, nodes, writer.now)
        outcome.apply(writer)
        retraction_rows.mark_undone(writer, id)
        return Undone(
            id=id,
            records=whole_records(moved(outcome.changes, out_of="retracted")),
            released=whole_records(moved(outcome.changes, out_of="quarantined", to="active")),
        )

    return call.write(job, alone=True)


@operation("admin", "admin")
def retractions(call: Call, cursor: str | None) -> Page[PastRetraction]:
    """Every retraction and rejection, oldest first."""
    if cursor and not (cursor.isascii() and cursor.isalnum()):
        raise not_a_cursor()
    found = retraction_rows.retractions(call.reader, cursor or "", PAGE)
    described = [_described(call, each) for each in found]
    return Page(described, found[-1].id if len(found) == PAGE else None)


def moved(
    changes: Iterable[Change], *, out_of: Standing | None = None, to: Standing | None = None
) -> list[Row]:
    """The rows whose status changed, as they are now."""
    return [
        after
        for before, after in changes
        if before.state.status != after.state.status
        and out_of in (None, before.state.status)
        and to in (None, after.state.status)
    ]


def whole_records(found: Iterable[Row]) -> tuple[Record, ...]:
    """Present the rows that are not extracted facts."""
    return tuple(present(row) for row in found if row.origin is None)


def listed(ids: str | list[str] | None) -> list[str]:
    if not ids:
        raise InvalidInput("Give the id of at least one record.")
    return [ids] if isinstance(ids, str) else ids


def every_version(call: Call, reader: Reader, ids: Collection[str]) -> list[Row]:
    """Find every version of these records, whoever owns them."""
    found = [row for row in rows.versions(reader, ids) if row.state.expires_at > call.now]
    known = {row.record.id for row in found}
    for id in ids:
        if id not in known:
            raise NotFound(f"There is no record {id!r}.")
    return found


def _versions(call: Call, reader: Reader, ids: list[str], version: int | None) -> list[str]:
    found = [row for row in every_version(call, reader, ids) if version in (None, row.record.version)]
    if not found:
        raise NotFound(f"Record {ids[0]} has no version {version}.")
    return [node_of(row.record) for row in found]


def _same_site(call: Call, source: str, withdrawn: Iterable[Record]) -> tuple[str, ...]:
    """List other pages of a source's site that still stand. No rule knows every spelling of a page, so a person must
    look.
    """
    if (site := site_of(source)) is None:
        return ()
    reader, gone = call.reader, set(map(node_of, withdrawn))
    page = lineage.source_node(reader, canonical_source(source))
    nodes = lineage.latest_children(reader, lineage.site_node(reader, site), _SAMPLE, but_not_of=page)
    standing = (row for row in _rows(reader, set(nodes) - gone) if row.state.status != "retracted")
    pages = {canonical_source(row.record.source or "") for row in standing if row.state.expires_at > call.now}
    return tuple(sorted(each for each in pages if site_of(each) == site))


def _described(call: Call, past: PastRetraction) -> PastRetraction:
    """A source's name is kept only in its records, so that it is encrypted and erased with them."""
    reader, target = call.reader, None
    named = lineage.latest_children(reader, RETRACTION + past.id, _SAMPLE if past.kind == "agent" else PAGE)
    if past.kind in ("source", "site") and named:
        found = _rows(reader, lineage.latest_children(reader, named[0], PAGE))
        for source in filter(None, (row.record.source for row in found)):
            if named[0] in (origins := origin_nodes(reader, source)):
                target = canonical_source(source) if named[0] == origins[0] else site_of(source)
                break
    else:
        found = _rows(reader, named)
        target = found[0].record.author if found and past.kind == "agent" else None
    # What a source wrote afterwards was quarantined or withdrawn on arrival, and is not what the reviewer saw.
    then = (row for row in found if row.record.stored_at <= past.at and row.state.expires_at > call.now)
    examples = [*{row.record.id: row for row in then}.values()][:_EXAMPLES]
    return past.model_copy(update={"target": target, "examples": tuple(map(present, examples))})


def _rows(reader: Reader, nodes: Collection[str]) -> list[Row]:
    found = rows.versions(reader, set(map(lineage.id_of, nodes))) if nodes else []
    return [row for row in found if node_of(row.record) in nodes]


def _domain(site: str) -> str:
    address = site if "://" in site or site_of(site) else "https://" + site.strip().removeprefix("*.")
    if (domain := site_of(address)) is None or any(character.isspace() for character in domain):
        raise InvalidInput("retract: site must be a domain or a web address, such as example.com.")
    return domain


def _period(call: Call, since: Moment | None, until: Moment | None) -> tuple[int, int]:
    first, last = call.micros("since", since), call.micros("until", until)
    if first is not None and last is not None and first > last:
        raise InvalidInput("retract: since is later than until.")
    return -NEVER if first is None else first, NEVER if last is None else last
