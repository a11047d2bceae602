"""Which versions and records replace others, once their standing has changed.

Facts need none of this, since their validity is computed. The end of a version, and a supersession, are stored.
"""

from collections.abc import Collection, Iterator

from muninn.model.records import TRUST_RANK
from muninn.model.rows import Row, State
from muninn.model.times import NEVER, micros
from muninn.operations.trust.loaded_lineage import LoadedLineage
from muninn.store.tables import rows
from muninn.store.tables.lineage import SUPERSESSION, node_of, supersession_node

_Ending = tuple[int, int]
"""A time in the store, and a time in the world."""
_OPEN: _Ending = (NEVER, NEVER)


def repair_versions(
    loaded: LoadedLineage, ids: Collection[str], now: int, retracting: Collection[str] = ()
) -> Iterator[tuple[str, State]]:
    """The right state of each version of these loaded records, of what they supersede, and of its facts.

    The caller must put each state into the loaded before it asks for the next. The nodes in `retracting` are
    taken as retracted.
    """
    edited = {id for id in ids if len(loaded.versions[id]) > 1}
    superseded = [node_of(row.record) for row in rows.superseded_by(loaded.reader, ids)] if ids else []
    loaded.load(superseded)
    superseded += [
        node for id in ids for node in loaded.versions[id] if loaded.rows[node].state.superseded_by
    ]
    whole = edited | {loaded.episode_id(node) for node in superseded}
    rivals = _key_rivals(loaded, ids)
    whole = whole.union(*rivals)
    loaded.load_parents(node for id in whole for node in loaded.versions[id])
    for id in edited:
        versions = loaded.versions[id]
        latest = max(versions, key=lambda node: _precedence(loaded.rows[node]))
        yield from ((node, loaded.rows[node].state._replace(latest=node == latest)) for node in versions)
    for holders in rivals:
        yield from _settle_key(loaded, holders)
    for id in whole:
        yield from _repair_record(loaded, loaded.versions[id], now, retracting)


def _key_rivals(loaded: LoadedLineage, ids: Collection[str]) -> set[frozenset[str]]:
    """Find the groups of records that share a key with one of these. A write that could not replace the holder made
    one.
    """
    keyed = (loaded.rows[loaded.versions[id][-1]] for id in ids)
    keys = {(loaded.beside(row.space), row.record.key) for row in keyed if row.record.key}
    found = (frozenset(row.record.id for row in rows.by_key(loaded.reader, *key)) for key in keys)
    rivals = {holders for holders in found if len(holders) > 1}
    loaded.load(frozenset().union(*rivals))
    return rivals


def _settle_key(loaded: LoadedLineage, holders: frozenset[str]) -> Iterator[tuple[str, State]]:
    """Each holder gives way to a later one that would have replaced it, had both stood then."""
    nodes = [node for id in holders for node in loaded.versions[id]]
    leading = [
        row for node in nodes if (row := loaded.rows[node]).state.latest and row.state.status == "active"
    ]
    for node in nodes:
        row = loaded.rows[node]
        taker = next((other.record.id for other in leading if _takes_key(other, row)), None)
        for each in (node, *loaded.facts[node]):
            state = loaded.rows[each].state
            if not row.state.latest and state.superseded_by in holders:
                yield each, state._replace(ended_at=NEVER, valid_until=NEVER, superseded_by=None)
            elif row.state.latest and taker and state.superseded_by in (None, *holders):
                yield each, state._replace(superseded_by=taker)


def _takes_key(later: Row, row: Row) -> bool:
    return (
        (later.record.stored_at, later.seq) > (row.record.stored_at, row.seq)
        and later.state.audience == row.state.audience
        and TRUST_RANK[later.state.trust] >= TRUST_RANK[row.state.trust]
        and row.state.status == "active"
    )


def _precedence(row: Row) -> tuple[bool, bool, int]:
    return row.state.status != "retracted", row.state.status == "active", row.record.version


def _repair_record(
    loaded: LoadedLineage, versions: list[str], now: int, retracting: Collection[str]
) -> Iterator[tuple[str, State]]:
    written = {micros(loaded.rows[node].record.stored_at) for node in versions}
    # Going back in time: the next version that is active, and the next that is not retracted, each with the
    # earliest expiry from there on. A quarantined version replaces no active one.
    following: dict[str, tuple[str | None, int]] = dict.fromkeys(("active", "quarantined"), (None, NEVER))
    for node in reversed(versions):
        row = loaded.rows[node]
        if (status := row.state.status) == "retracted":
            continue
        successor, expires_at = following[status]
        ending = _OPEN if successor is None else _ending(loaded, row, successor)
        own_expiry = micros(row.record.expires_at) if row.record.expires_at else NEVER
        for each in (node, *loaded.facts[node]):
            state = loaded.rows[each].state
            is_reversed = _is_reversed(loaded, each, retracting)
            other = _OPEN if is_reversed else _other_ending(loaded, loaded.rows[each], written, now)
            ended_at, valid_until = map(min, ending, other)
            is_renewed = row.record.item is not None and state.expires_at > own_expiry
            if len(versions) > 1 and not is_renewed:
                state = state._replace(expires_at=min(expires_at, own_expiry))
            yield each, state._replace(ended_at=ended_at, valid_until=valid_until)
        for kind in {status, "quarantined"}:
            following[kind] = node, min(following[kind][1], own_expiry)


def _ending(loaded: LoadedLineage, row: Row, successor: str) -> _Ending:
    new = loaded.rows[successor].record
    corrected = loaded.previous(successor) and new.at <= row.record.at
    return micros(new.stored_at), -NEVER if corrected else micros(new.at)


def _is_reversed(loaded: LoadedLineage, node: str, retracting: Collection[str]) -> bool:
    """Whether the supersession of this version no longer stands. It came from `supersede`, or from a write's
    `replaces`.
    """
    if (successor := loaded.rows[node].state.superseded_by) is None:
        return False
    loaded.load_parents([node])
    calls = [
        each for each in loaded.parents[node] if each.startswith(SUPERSESSION) and each.endswith(successor)
    ]
    loaded.load_parents(calls)
    loaded.load([successor])
    fallen = {
        supersession_node(row.record.author, micros(row.record.stored_at), successor)
        for version in loaded.versions.get(successor, ())
        if (row := loaded.rows[version]).state.status != "active"
    }
    return any(each in retracting or each in fallen or loaded.parents[each] for each in calls)


def _other_ending(loaded: LoadedLineage, row: Row, written: set[int], now: int) -> _Ending:
    """The end that a row has apart from its versions: by `supersede`, or by a successor that has expired.

    `superseded_by` stays while its successor does not stand, so that undo can find it.
    """
    state = row.state
    loaded.load([state.superseded_by] if state.superseded_by else [])
    versions = (loaded.rows[node] for node in loaded.versions.get(state.superseded_by or "", ()))
    if (successor := next((each for each in versions if each.state.latest), None)) is None:
        return _OPEN if state.ended_at in written else (state.ended_at, state.valid_until)
    if successor.state.status != "active":
        return _OPEN
    if state.ended_at != NEVER and state.ended_at not in written:
        return state.ended_at, state.valid_until
    return now, max(micros(successor.record.at), micros(row.record.at))
