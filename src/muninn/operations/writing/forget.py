"""Removing records: when asked, and when their time is up."""

from collections.abc import Collection

from muninn.model.inputs import Name, Names
from muninn.model.results import Forgotten
from muninn.model.rows import Row
from muninn.model.validity import Assertion, Timeline
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.privacy.holds import Held, refuse_if_held
from muninn.operations.trust.reassessment import reassessing, reopen
from muninn.operations.visible import check_trusted_enough, find, reach, restatements
from muninn.store.reader import Reader
from muninn.store.tables import extractions, lineage, rows, spaces, upkeep
from muninn.store.writer import Writer

_EXPIRED_AT_ONCE = 500


@operation("writer")
def forget(call: Call, id: Name | Names) -> Forgotten:
    """Delete a record, or several, with all versions and extracted facts. What they displaced is true again.

    Forgetting an extracted fact deletes each assertion of it, and leaves the episodes. Raises `Conflict`,
    and deletes nothing, if one is under legal hold.
    """
    ids = list(dict.fromkeys([id] if isinstance(id, str) else id))
    within = reach(call, include_workspace=False)

    def job(writer: Writer) -> Forgotten:
        found = find(call, writer, ids, within)
        for row in found:
            check_trusted_enough(call, row)
        again = [other.record.id for row in found for other in restatements(call, writer, row)]
        deleted = remove(writer, [*ids, *again], for_admin=call.caller.is_at_least("admin"))
        facts = {row.record.id for row in deleted if row.origin is not None}
        return Forgotten(ids=tuple(ids), facts=tuple(sorted(facts - {*ids})))

    return call.write(job, alone=True)


def remove(writer: Writer, ids: Collection[str], *, for_admin: bool = False) -> list[Row]:
    """Delete these records as `forget` does, whoever owns them. The transaction must run alone."""
    named = rows.versions(writer, ids)
    doomed = _with_facts(writer, [*named, *_copies_in_transcripts(writer, named)])
    refuse_if_held(writer, rows=doomed, tell_why=for_admin)
    places = {(row.space, row.seq) for row in doomed}
    with reassessing(writer, doomed):
        writer.delete(doomed, "forget")
    # The LLM would find a forgotten fact again in its episode.
    for fact in doomed:
        if fact.origin is not None and (fact.space, fact.origin) not in places:
            extractions.finish(writer, fact.space, [fact.origin])
    _unqueue(writer, doomed)
    reopen(writer, rows.superseded_by(writer, {row.record.id for row in doomed}))
    return doomed


def delete_expired(call: Call) -> int:
    """Delete some of the rows whose time is up, which reads already pass over. Returns how many."""
    if not _expired(call.reader, call.now, 1):
        return 0
    displacing = call.settings.facts.conflict_strategy == "latest_wins"
    return call.write(
        lambda writer: expire(writer, _expired(writer, call.now, _EXPIRED_AT_ONCE), displacing=displacing),
        alone=True,
    )


def expire(writer: Writer, found: list[Row], *, displacing: bool) -> int:
    """Delete rows that no hold covers, and their facts, bringing back nothing. The transaction must run alone."""
    doomed = _with_facts(writer, found)
    if displacing:
        _keep_displaced(writer, doomed)
    with reassessing(writer, doomed):
        writer.delete(doomed, "expire")
    _unqueue(writer, doomed)
    return len(doomed)


def _expired(reader: Reader, now: int, limit: int) -> list[Row]:
    held = Held(reader)
    return [] if held.tenant else upkeep.expired(reader, now, limit, held.spaces, held.records)


def _unqueue(writer: Writer, deleted: list[Row]) -> None:
    for space, seqs in rows.by_space([row for row in deleted if row.origin is None]).items():
        extractions.drop(writer, space, seqs)


def _copies_in_transcripts(reader: Reader, found: list[Row]) -> list[Row]:
    """The items that stand for these episodes in a compacted history, and would go on telling a model of them."""
    edges = lineage.edges_from(reader, [lineage.node_of(row.record) for row in found if row.record.item])
    derived = rows.latest(reader, {lineage.id_of(child) for _, child in edges}) if edges else []
    return [row for row in derived if row.record.item and row.record.tier == "data"]


def _with_facts(writer: Writer, found: list[Row]) -> list[Row]:
    return list({(row.space, row.seq): row for row in (*found, *rows.extracted_from(writer, found))}.values())


def _keep_displaced(writer: Writer, doomed: list[Row]) -> None:
    """An old fact does not become true again because the news of its end has expired."""
    places = {(row.space, row.seq) for row in doomed}
    slots = {(row.space, Assertion.of(row).slot, row.state.audience) for row in doomed if row.record.claim}
    for space, slot, audience in slots:
        mates = {
            Assertion.of(row): row
            for row in rows.in_slot(writer, spaces.beside(writer, space), slot, [audience])
        }
        enders = [each for each in Timeline(mates, displacing=False).assertions if each.place in places]
        # Also where something else displaced it first, since that may yet be forgotten.
        for old, row in mates.items():
            later = (each for each in enders if old < each and each.at < old.state.valid_until)
            ender = next((each for each in later if each.outranks(old) and each.contradicts(old)), None)
            if ender and old.place not in places:
                ended_at = min(row.state.ended_at, max(ender.stored_at, old.stored_at))
                # One that held for no time at all would count as corrected, and so displace nothing.
                writer.restate(row, "supersede", ended_at=ended_at, valid_until=max(ender.at, old.at + 1))
