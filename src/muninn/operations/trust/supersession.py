"""Which versions and records replace others, once their standing has changed.

Facts need none of this, since their validity is computed. The end of a version, and a supersession, are stored.
"""

from collections.abc import Collection, Iterator

from muninn.model.records import TRUST_RANK
from muninn.model.rows import Row, State
from muninn.model.times import NEVER, micros
from muninn.operations.trust.loaded_lineage import Family
from muninn.store.tables import rows
from muninn.store.tables.lineage import SUPERSESSION, node_of, supersession_node

_Ending = tuple[int, int]
"""A time in the store, and a time in the world."""
_OPEN: _Ending = (NEVER, NEVER)


def mend(
    family: Family, ids: Collection[str], now: int, retracting: Collection[str] = ()
) -> Iterator[tuple[str, State]]:
    """The right state of each version of these loaded records, of what they supersede, and of its facts.

    The caller must put each state into the family before it asks for the next. The nodes in `retracting` are
    taken as retracted.
    """
    edited = {id for id in ids if len(family.versions[id]) > 1}
    superseded = [node_of(row.record) for row in rows.superseded_by(family.reader, ids)] if ids else []
    family.load(superseded)
    superseded += [
        node for id in ids for node in family.versions[id] if family.rows[node].state.superseded_by
    ]
    whole = edited | {family.episode_id(node) for node in superseded}
    contests = _contests(family, ids)
    whole = whole.union(*contests)
    family.load_parents(node for id in whole for node in family.versions[id])
    for id in edited:
        versions = family.versions[id]
        latest = max(versions, key=lambda node: _claim_to_lead(family.rows[node]))
        yield from ((node, family.rows[node].state._replace(latest=node == latest)) for node in versions)
    for holders in contests:
        yield from _settle_key(family, holders)
    for id in whole:
        yield from _mend_record(family, family.versions[id], now, retracting)


def _contests(family: Family, ids: Collection[str]) -> set[frozenset[str]]:
    """The records that share a key with one of these. A write that could not replace the holder made another."""
    keyed = (family.rows[family.versions[id][-1]] for id in ids)
    keys = {(family.beside(row.space), row.record.key) for row in keyed if row.record.key}
    found = (frozenset(row.record.id for row in rows.by_key(family.reader, *key)) for key in keys)
    contests = {holders for holders in found if len(holders) > 1}
    family.load(frozenset().union(*contests))
    return contests


def _settle_key(family: Family, holders: frozenset[str]) -> Iterator[tuple[str, State]]:
    """Each holder gives way to a later one that would have replaced it, had both stood then."""
    nodes = [node for id in holders for node in family.versions[id]]
    leading = [
        row for node in nodes if (row := family.rows[node]).state.latest and row.state.status == "active"
    ]
    for node in nodes:
        row = family.rows[node]
        taker = next((other.record.id for other in leading if _takes_key(other, row)), None)
        for each in (node, *family.facts[node]):
            state = family.rows[each].state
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


def _claim_to_lead(row: Row) -> tuple[bool, bool, int]:
    return row.state.status != "retracted", row.state.status == "active", row.record.version


def _mend_record(
    family: Family, versions: list[str], now: int, retracting: Collection[str]
) -> Iterator[tuple[str, State]]:
    written = {micros(family.rows[node].record.stored_at) for node in versions}
    # Going back in time: the next version that is active, and the next that is not retracted, each with the
    # earliest expiry from there on. A quarantined version replaces no active one.
    following: dict[str, tuple[str | None, int]] = dict.fromkeys(("active", "quarantined"), (None, NEVER))
    for node in reversed(versions):
        row = family.rows[node]
        if (status := row.state.status) == "retracted":
            continue
        successor, expires_at = following[status]
        ending = _OPEN if successor is None else _ending(family, row, successor)
        own_expiry = micros(row.record.expires_at) if row.record.expires_at else NEVER
        for each in (node, *family.facts[node]):
            state = family.rows[each].state
            is_reversed = _is_reversed(family, each, retracting)
            other = _OPEN if is_reversed else _other_ending(family, family.rows[each], written, now)
            ended_at, valid_until = map(min, ending, other)
            is_renewed = row.record.item is not None and state.expires_at > own_expiry
            if len(versions) > 1 and not is_renewed:
                state = state._replace(expires_at=min(expires_at, own_expiry))
            yield each, state._replace(ended_at=ended_at, valid_until=valid_until)
        for kind in {status, "quarantined"}:
            following[kind] = node, min(following[kind][1], own_expiry)


def _ending(family: Family, row: Row, successor: str) -> _Ending:
    new = family.rows[successor].record
    corrected = family.previous(successor) and new.at <= row.record.at
    return micros(new.stored_at), -NEVER if corrected else micros(new.at)


def _is_reversed(family: Family, node: str, retracting: Collection[str]) -> bool:
    """Whether what ended this version has fallen: a call of `supersede`, or the write that named it in `replaces`."""
    if (successor := family.rows[node].state.superseded_by) is None:
        return False
    family.load_parents([node])
    calls = [
        each for each in family.parents[node] if each.startswith(SUPERSESSION) and each.endswith(successor)
    ]
    family.load_parents(calls)
    family.load([successor])
    fallen = {
        supersession_node(row.record.author, micros(row.record.stored_at), successor)
        for version in family.versions.get(successor, ())
        if (row := family.rows[version]).state.status != "active"
    }
    return any(each in retracting or each in fallen or family.parents[each] for each in calls)


def _other_ending(family: Family, row: Row, written: set[int], now: int) -> _Ending:
    """The end that a row has apart from its versions: by `supersede`, or by a successor that has expired.

    `superseded_by` stays while its successor does not stand, so that undo can find it.
    """
    state = row.state
    family.load([state.superseded_by] if state.superseded_by else [])
    versions = (family.rows[node] for node in family.versions.get(state.superseded_by or "", ()))
    if (successor := next((each for each in versions if each.state.latest), None)) is None:
        return _OPEN if state.ended_at in written else (state.ended_at, state.valid_until)
    if successor.state.status != "active":
        return _OPEN
    if state.ended_at != NEVER and state.ended_at not in written:
        return state.ended_at, state.valid_until
    return now, max(micros(successor.record.at), micros(row.record.at))
