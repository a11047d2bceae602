"""Reading records by id, by key, and in full."""

from typing import Any

from muninn.model.errors import InvalidInput, NotFound
from muninn.model.filters import parse_filter
from muninn.model.inputs import Name, Tiers
from muninn.model.records import Record
from muninn.model.results import Page
from muninn.model.rows import Row
from muninn.model.times import NEVER, Moment, micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.paging import page_of_newest, page_of_rows
from muninn.operations.trust.loaded_lineage import origin_nodes
from muninn.operations.visible import find, named_by, present_all, reach, sees
from muninn.store.hot.tier import SessionAddress
from muninn.store.reader import Reader
from muninn.store.tables import lineage, rows


@operation("reader")
def get(call: Call, id: Name | None = None, *, key: Name | None = None) -> Record:
    """The latest version of a record, by its id or its key. The agent's private key comes before a shared one.

    A project's key comes before that of the general memory.
    """
    if id is not None and key is None:
        return present_all(call, find(call, call.reader, [id], reach(call, include_workspace=True)))[0]
    if id is not None or key is None:
        raise InvalidInput("get: give an id or a key, and not both.")
    if not (found := named_by(call, call.reader, key)):
        raise NotFound(f"There is no record with the key {key!r}.")
    return present_all(call, [found])[0]


@operation("reader")
def history(call: Call, id: Name) -> list[Record]:
    """Every version of a record that the caller may see, oldest first."""
    find(call, call.reader, [id], reach(call, include_workspace=True))
    return present_all(call, [row for row in rows.versions(call.reader, [id]) if sees(call, row)])


@operation("reader")
def records(
    call: Call,
    cursor: str | None,
    *,
    tiers: Tiers | None = None,
    session: Name | None = None,
    where: dict[str, Any] | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    include_workspace: bool = False,
    newest_first: bool = False,
) -> Page[Record]:
    """Every record that the caller may see and that is not retracted, in the order written or `newest_first`.

    Extracted facts are among them only if `tiers` names "semantic".
    """
    passes = parse_filter(where) if where else None
    first, last = call.micros("since", since), call.micros("until", until)
    period = range(-NEVER if first is None else first, NEVER if last is None else last + 1)

    def wanted(row: Row) -> bool:
        record, state = row.record, row.state
        return (
            state.latest
            and state.status != "retracted"
            and (record.tier in tiers if tiers else row.origin is None)
            # A fact of a replaced version goes with that version.
            and (row.origin is None or state.valid_until > -NEVER)
            and session in (None, record.session)
            and micros(record.at) in period
            and (passes is None or passes.matches(record.metadata))
            and sees(call, row)
        )

    page = (page_of_newest if newest_first else page_of_rows)(
        call.reader, call.space_ids(include_workspace=include_workspace), cursor
    )
    return Page(present_all(call, filter(wanted, page.items)), page.cursor)


def working_entries(call: Call, session: str) -> list[Record]:
    """The entries of a session's working memory whose source and parents still stand, oldest first."""
    found = call.runtime.hot.entries(call, session_of(call, session))
    retracted = retracted_sources(call.reader, {record.source for record in found if record.source})
    parents = {lineage.id_of(node) for record in found for node in record.derived_from}
    versions = rows.versions(call.reader, parents) if parents else []
    standing = {lineage.node_of(row.record) for row in versions if row.state.status != "retracted"}
    return [each for each in found if each.source not in retracted and standing.issuperset(each.derived_from)]


def session_of(call: Call, session: str) -> SessionAddress:
    return SessionAddress(call.identifier, call.spaces(), call.caller.agent, session)


def retracted_sources(reader: Reader, sources: set[str]) -> set[str]:
    nodes = {source: origin_nodes(reader, source) for source in sources}
    edges = lineage.edges_to(reader, [node for own in nodes.values() for node in own]) if nodes else []
    ruled = {child for parent, child in edges if parent.startswith(lineage.RETRACTION)}
    return {source for source, own in nodes.items() if not ruled.isdisjoint(own)}
