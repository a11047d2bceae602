"""Deleting records, when asked."""

from collections.abc import Collection

from muninn.model.inputs import Name, Names
from muninn.model.results import Forgotten
from muninn.model.rows import Row
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.trust.holds import refuse_if_held
from muninn.operations.trust.reassessment import reassessing, reopen
from muninn.operations.visible import check_trusted_enough, find, reach, restatements
from muninn.store.reader import Reader
from muninn.store.tables import extractions, lineage, rows
from muninn.store.writer import Writer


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
    doomed = with_facts(writer, [*named, *_copies_in_transcripts(writer, named)])
    refuse_if_held(writer, rows=doomed, tell_why=for_admin)
    places = {row.place for row in doomed}
    with reassessing(writer, doomed):
        writer.delete(doomed, "forget")
    # The LLM would find a forgotten fact again in its episode.
    for fact in doomed:
        if fact.origin is not None and (fact.space, fact.origin) not in places:
            extractions.finish(writer, fact.space, [fact.origin])
    unqueue(writer, doomed)
    reopen(writer, rows.superseded_by(writer, {row.record.id for row in doomed}))
    return doomed


def unqueue(writer: Writer, deleted: list[Row]) -> None:
    for space, seqs in rows.by_space([row for row in deleted if row.origin is None]).items():
        extractions.drop(writer, space, seqs)


def _copies_in_transcripts(reader: Reader, found: list[Row]) -> list[Row]:
    """The items that would go on telling a model of these records: tool calls, and what a compaction left."""

    def items_below(parents: list[str]) -> list[Row]:
        ids = {lineage.id_of(child) for _, child in lineage.edges_from(reader, parents)} if parents else ()
        return [row for row in rows.latest(reader, ids) if row.record.item] if ids else []

    calls = items_below([lineage.GROUND + row.record.id for row in found])
    compacted = items_below([lineage.node_of(row.record) for row in (*found, *calls) if row.record.item])
    return [*calls, *(row for row in compacted if row.record.tier == "data")]


def with_facts(writer: Writer, found: list[Row]) -> list[Row]:
    return list({row.place: row for row in (*found, *rows.extracted_from(writer, found))}.values())
