"""Deleting what is too old: records whose TTL has passed, and what a tenant's retention policy names.

The default policy deletes nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal

from muninn.config import load_settings
from muninn.model.access import SHARED, agents_in
from muninn.model.inputs import Metadata
from muninn.model.rows import Embedding, Place, Row
from muninn.model.settings import Days, RetentionSettings
from muninn.model.times import DAY, NEVER, micros
from muninn.model.upkeep import RetentionPreview
from muninn.model.validity import Assertion, Timeline
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.trust.corroboration import hand_down_topics
from muninn.operations.trust.holds import Held
from muninn.operations.trust.reassessment import reassessing
from muninn.operations.visible import ledgers_with
from muninn.operations.writing.forget import unqueue, with_facts
from muninn.search.facts.knowledge import Knowledge
from muninn.store.reader import Reader
from muninn.store.tables import audit, lineage, rows, spaces, upkeep
from muninn.store.tables.upkeep import Age
from muninn.store.writer import NOT_EMBEDDED, Writer

_EXPIRED_AT_ONCE = 500
"""Rows deleted in one transaction, during which the tenant's other writers wait."""

IndirectAssertions = dict[tuple[int, str, str], list[Assertion]]
"""By space, slot and audience: the assertions that affect the slot through an alias or an implication."""


def delete_expired(call: Call) -> int:
    """Delete some of the rows whose time is up, which reads already pass over. Returns how many."""
    if not (found := _expired(call.reader, call.now, _EXPIRED_AT_ONCE)):
        return 0
    displacing, places = call.settings.facts.displacing, {row.place for row in found}
    indirect = indirect_assertions(call, found)

    def job(writer: Writer) -> int:
        due = [row for row in _expired(writer, call.now, _EXPIRED_AT_ONCE) if row.place in places]
        return expire(writer, due, indirect, displacing=displacing)

    return call.write(job, alone=True)


def indirect_assertions(call: Call, found: list[Row]) -> IndirectAssertions:
    """Find the other slots that these rows and their facts affect. It reads the mirrors, so call it before a write."""
    stated = [row for row in (*found, *rows.extracted_from(call.reader, found)) if row.record.claim]
    groups: dict[tuple[int, str], set[Place]] = defaultdict(set)
    for row in stated if call.settings.facts.displacing else ():
        groups[row.space, row.state.audience].add(row.place)
    indirect: IndirectAssertions = defaultdict(list)
    for (space, audience), places in groups.items():
        # An alias counts if the fact's readers know it. No agent has the empty name, so that sees what is shared.
        reader = "" if audience == SHARED else agents_in(audience)[0]
        with ledgers_with(call, space) as ledgers:
            knowledge = Knowledge(ledgers, reader, call.now, call.now)
            for slot, assertion in knowledge.guests():
                if assertion.place in places:
                    indirect[space, slot, audience].append(assertion)
    return indirect


def expire(writer: Writer, found: list[Row], indirect: IndirectAssertions, *, displacing: bool) -> int:
    """Delete rows that no hold covers, and their facts, bringing back nothing. The transaction must run alone."""
    doomed = with_facts(writer, found)
    if displacing:
        _keep_displaced(writer, doomed, indirect)
    with reassessing(writer, doomed):
        writer.delete(doomed, "expire")
    unqueue(writer, doomed)
    return len(doomed)


def _expired(reader: Reader, now: int, limit: int) -> list[Row]:
    held = Held(reader)
    return [] if held.tenant else upkeep.expired(reader, now, limit, held.spaces, held.records)


def _keep_displaced(writer: Writer, doomed: list[Row], indirect: IndirectAssertions) -> None:
    """Store the end of each fact that these rows displaced, so that it does not become true again when they go."""
    places = {row.place for row in doomed}
    slots = {(row.space, Assertion.of(row).slot, row.state.audience) for row in doomed if row.record.claim}
    for space, slot, audience in slots | indirect.keys():
        mates = {
            Assertion.of(row): row
            for row in rows.in_slot(writer, spaces.beside(writer, space), slot, [audience])
        }
        bearing = *Timeline(mates, displacing=False).assertions, *indirect.get((space, slot, audience), ())
        enders = sorted((each for each in bearing if each.place in places), key=lambda each: each[:4])
        # Also where something else displaced it first, since that may yet be forgotten.
        for old, row in mates.items():
            later = (each for each in enders if old[:4] < each[:4] and each.at < old.state.valid_until)
            ender = next((each for each in later if each.outranks(old) and each.contradicts(old)), None)
            if ender and old.place not in places:
                ended_at = min(row.state.ended_at, max(ender.stored_at, old.stored_at))
                # One that held for no time at all would count as corrected, and so displace nothing.
                writer.restate(row, "supersede", ended_at=ended_at, valid_until=max(ender.at, old.at + 1))


Verdict = Literal["aged", "unread", "old_versions", "held"]


class _Rules:
    """A retention policy, applied at one moment."""

    def __init__(self, policy: RetentionSettings, now: int) -> None:
        self._policy = policy
        self._now = now

    def is_candidate(self, age: Age) -> bool:
        """Whether a row is old enough for any rule. Most are settled here."""
        return self._is_aged(age) or self._may_be_unread(age) or self._is_old_version(age)

    def verdicts(self, reader: Reader, candidates: list[Age]) -> list[tuple[Row, Verdict]]:
        """The rows to delete, and those that a hold keeps, as they are now."""
        held, found = Held(reader), []
        current = [(row, _age(row)) for row in upkeep.rows_of(reader, candidates)]
        unread = self._unread(reader, [row for row, age in current if self._may_be_unread(age)])
        for row, age in current:
            verdict: Verdict
            if self._is_aged(age):
                verdict = "aged"
            elif row.record.id in unread and age.latest:
                verdict = "unread"
            elif self._is_old_version(age) and not _is_needed(reader, row):
                verdict = "old_versions"
            else:
                continue
            found.append((row, "held" if held.on(row) else verdict))
        return found

    def _cutoff(self, days: Days) -> int:
        return -NEVER if isinstance(days, str) else self._now - int(days * DAY)

    def _is_aged(self, age: Age) -> bool:
        since: int = getattr(age, self._policy.counted_from)
        tier = "episodic" if age.tier == "data" else age.tier  # so that a transcript ages as a whole
        return bool(age.latest) and since < self._cutoff(getattr(self._policy, f"{tier}_days"))

    def _is_old_version(self, age: Age) -> bool:
        return not age.latest and age.ended_at < self._cutoff(self._policy.old_version_days)

    def _may_be_unread(self, age: Age) -> bool:
        return (
            bool(age.latest)
            and age.tier == "episodic"
            and age.stored_at < self._cutoff(self._policy.unread_days)
        )

    def _unread(self, reader: Reader, episodes: list[Row]) -> set[str]:
        """The ids of the episodes of which neither the text nor any fact is pinned, important or lately read."""
        parts = [*episodes, *rows.extracted_from(reader, episodes)]
        reads = audit.reads_of(reader, [row.record.id for row in parts]) if parts else {}
        lately = {
            id for id, each in reads.items() if each.last_read >= self._cutoff(self._policy.unread_days)
        }
        wanted = {
            (row.space, row.origin or row.seq)
            for row in parts
            if row.record.pinned
            or row.record.importance > self._policy.unread_max_importance
            or row.record.id in lately
        }
        return {row.record.id for row in episodes if row.place not in wanted}


def apply_retention(call: Call) -> Iterator[int]:
    """Go once through the tenant, a page a transaction, yielding how many rows each deleted."""
    pages = upkeep.ages(call.reader)
    while (policy := call.settings.retention).deletes and (page := next(pages, None)):
        call.runtime.trail.flush(call.caller.tenant)
        rules = _Rules(policy, call.now)
        candidates = [age for age in page if rules.is_candidate(age)]
        # Writers wait for a transaction that runs alone, so a page is first judged without one.
        verdicts = rules.verdicts(call.reader, candidates) if candidates else []
        doomed = [_age(row) for row, verdict in verdicts if verdict != "held"]
        yield _delete(call, rules, doomed) if doomed else 0
        call = Call(call.runtime, call.caller)


@operation("admin", "admin")
def preview_retention(call: Call, policy: Metadata | None = None) -> RetentionPreview:
    """Count what the tenant's retention policy would delete now, with any keys of `policy` in place of its own."""
    base = call.runtime.settings.retention.model_dump()
    changes = {key: base.get(key) if value is None else value for key, value in (policy or {}).items()}
    given = {**call.settings.retention.model_dump(), **changes}
    rules = _Rules(load_settings({"retention": given}).retention, call.now)
    call.runtime.trail.flush(call.caller.tenant)
    counts = Counter[str]()
    for page in upkeep.ages(call.reader):
        counts.update(
            verdict for _, verdict in rules.verdicts(call.reader, [*filter(rules.is_candidate, page)])
        )
    return RetentionPreview(**counts)


def _delete(call: Call, rules: _Rules, candidates: list[Age]) -> int:
    settings = call.settings
    generation = None
    if settings.retention.keep_facts:
        generation = NOT_EMBEDDED if call.model.embedder.computes else call.survey.generation

    indirect = indirect_assertions(
        call, [row for row, verdict in rules.verdicts(call.reader, candidates) if verdict != "held"]
    )

    def job(writer: Writer) -> int:
        doomed = [row for row, verdict in rules.verdicts(writer, candidates) if verdict != "held"]
        whole = [row for row in doomed if row.state.latest]
        if generation is not None:
            _detach_facts(writer, [row for row in whole if row.record.tier == "episodic"], generation)
        versions = rows.versions(writer, [row.record.id for row in whole])
        return expire(writer, [*doomed, *versions], indirect, displacing=settings.facts.displacing)

    return call.write(job, alone=True)


def _detach_facts(writer: Writer, episodes: list[Row], generation: int) -> None:
    """Store the episodes' facts as records in their own right, with the same ids, times, state and lineage."""
    by_place = {row.place: row for row in episodes}
    facts = [fact for fact in rows.extracted_from(writer, episodes) if fact.state.status == "active"]
    edges = lineage.edges_to(writer, [lineage.node_of(fact.record) for fact in facts])
    writer.delete(facts, "expire")
    for fact in facts:
        episode = by_place[fact.space, fact.origin or 0]
        unembedded = Embedding([(0, len(fact.record.content))], None)
        writer.append(fact.space, fact.record, fact.state, unembedded, generation)
        edges.append((lineage.node_of(episode.record), lineage.node_of(fact.record)))
    writer.link(edges)
    hand_down_topics(writer, [(by_place[fact.space, fact.origin or 0], fact) for fact in facts])


def _is_needed(reader: Reader, old: Row) -> bool:
    """Whether an old version is an edit that is yet to be settled, or another record was derived from it."""
    id = old.record.id
    if any(old.record.version in row.record.concurrent for row in rows.latest(reader, [id])):
        return True
    return any(
        not child.startswith(id) for _, child in lineage.edges_from(reader, [lineage.node_of(old.record)])
    )


def _age(row: Row) -> Age:
    record, state = row.record, row.state
    return Age(
        row.space,
        row.seq,
        record.tier,
        micros(record.at),
        micros(record.stored_at),
        state.ended_at,
        state.latest,
    )
