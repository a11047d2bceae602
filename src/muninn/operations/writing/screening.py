"""What a write must pass on account of its source and its trust. A plain trusted write costs no query here."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from muninn.model.access import audience_of
from muninn.model.errors import RateLimited
from muninn.model.rows import Row
from muninn.operations.call import Call
from muninn.operations.trust.loaded_lineage import origin_nodes
from muninn.operations.trust.reassessment import Reassessment
from muninn.operations.writing.drafts import Draft
from muninn.store.tables import counts, lineage, log
from muninn.store.tables.counts import Spending
from muninn.store.tables.lineage import DOUBTED, HOLD, RETRACTION, WITNESS, node_of
from muninn.store.writer import Writer
from muninn.text.sources import canonical_source, site_of
from muninn.text.statements import topics_of


class Screened(NamedTuple):
    """A draft that has been checked against retractions and charged to the limits. Only these can be stored."""

    draft: Draft
    origins: Sequence[str] = ()
    """The lineage nodes of its source."""
    holds: Sequence[str] = ()
    """A node for each retraction that its source is under. Any of them makes it untrusted."""
    notes: tuple[log.Note, ...] = ()
    """What subscribers are told about it."""


def screen(call: Call, writer: Writer, drafts: Sequence[Draft], inherited: Collection[str]) -> list[Screened]:
    """Tie the drafts to their sources, hold those from a retracted one, and charge them to the limits.

    `inherited` are the sources of the version that is being edited, whose retraction says nothing new.
    """
    if all(draft.trust == "standard" and "source" not in draft.values for draft in drafts):
        return [Screened(draft) for draft in drafts]
    sources = {source for draft in drafts if (source := draft.values.get("source"))}
    origins = {source: origin_nodes(writer, source) for source in sources}
    retractions = lineage.edges_to(writer, set().union(*origins.values()).difference(inherited))
    screened = []
    for draft in drafts:
        own = origins.get(draft.values.get("source") or "", [])
        holds = [HOLD + each.removeprefix(RETRACTION) for each, node in retractions if node in own]
        screened.append(Screened(draft, own, holds))
    notes = _charge(call, writer, screened)
    return [each._replace(notes=notes[n]) if n in notes else each for n, each in enumerate(screened)]


# Limits on what one source may write. The counts are in the store, so they hold across processes.

_SPIKES: dict[str, log.Note] = {"writes": "write_spike", "bytes": "write_spike", "shared": "influence_spike"}
_NOUNS = {"writes": "writes", "bytes": "bytes", "shared": "writes for other agents"}


def _charge(call: Call, writer: Writer, screened: Sequence[Screened]) -> dict[int, tuple[log.Note, ...]]:
    """Count the drafts, or raise `RateLimited`. Returns notes, by position, for those that pass half a limit."""
    transcript = any(each.draft.trust != "untrusted" for each in screened)
    charged: defaultdict[tuple[str, str, int], list[int]] = defaultdict(list)
    for n, each in enumerate(screened):
        for subject in _subjects(call, each, transcript):
            charged[subject].append(n)
    notes: dict[int, tuple[log.Note, ...]] = {}
    has_opened_window = False
    # The counts are locked in one order, so that two transactions cannot wait for each other.
    for subject, positions in sorted(charged.items()):
        opened_at, spikes = _spend(call, writer, *subject, [screened[n].draft for n in positions])
        notes[positions[-1]] = tuple(dict.fromkeys((*notes.get(positions[-1], ()), *spikes)))
        has_opened_window |= opened_at == writer.now
    if has_opened_window:
        counts.drop_closed_allowances(writer, writer.now - int(call.settings.limits.window * 1e6))
    return notes


def _subjects(call: Call, screened: Screened, transcript: bool) -> Iterator[tuple[str, str, int]]:
    """Whose allowances a draft draws on: a kind, a name, and the multiple of the limits that it has."""
    draft, limits = screened.draft, call.settings.limits
    source = draft.values.get("source")
    if draft.trust != "untrusted" and not screened.holds:
        if source and limits.trusted_factor:
            yield "trusted source", site_of(source) or canonical_source(source), limits.trusted_factor
        return
    site = source and site_of(source)
    # A tool's turn in a conversation is quarantined, but it is no source's doing.
    if draft.is_tool_turn and not screened.holds and (transcript or not site):
        return
    yield "agent's untrusted sources", call.caller.agent, limits.agent_factor
    if source:
        yield "untrusted source", site or canonical_source(source), 1
    else:
        yield "untrusted writer", call.caller.agent, 1


def _spend(
    call: Call, writer: Writer, kind: str, name: str, factor: int, drafts: list[Draft]
) -> tuple[int, list[log.Note]]:
    """Returns when the subject's window opened, and a note for each limit whose half the drafts have passed."""
    limits, private = call.settings.limits, audience_of(call.caller.agent, "private")
    each = [Spending(1, draft.size, int(draft.audience != private)) for draft in drafts]
    asked, window = Spending(*map(sum, zip(*each, strict=True))), int(limits.window * 1e6)
    total, opened_at = counts.spend_allowance(writer, f"{kind}|{name}", asked, writer.now, window)
    spikes: list[log.Note] = []
    for measure, spent, more in zip(Spending._fields, total, asked, strict=True):
        limit = getattr(limits, measure) * factor
        if spent > limit and more:
            wait = math.ceil((opened_at + window - writer.now) / 1e3) / 1e3
            raise RateLimited(
                f"The limit for one {kind} is {limit:,} {_NOUNS[measure]} in {limits.window:g} s, and this "
                f"would make {spent:,}. "
                + ("Send less at once" if more > limit else f"Try again in {math.ceil(wait)} s")
                + f", or raise limits.{measure}.",
                wait,
            )
        if spent - more <= limit / 2 < spent:
            spikes.append(_SPIKES[measure])
    return opened_at, spikes


# Promotion: an untrusted record leaves quarantine once a verified one says the same.

_OPPOSITE = {DOUBTED: WITNESS, WITNESS: DOUBTED}


def may_promote(drafts: Iterable[Draft]) -> bool:
    """Whether the drafts' transaction must run alone, because a promotion frees descendants in any space."""
    return any(draft.trust == "verified" for draft in drafts)


class Promotions:
    """Finds the promotions that new rows bring, in one transaction that has locked `spaces`."""

    def __init__(self, writer: Writer, spaces: Collection[int]) -> None:
        self._writer = writer
        self._spaces = spaces
        self._spoken_of: dict[str, bool] = {}
        """For each topic's node that has been looked up, whether it has a child."""

    def read_ahead(self, drafts: Iterable[Draft]) -> None:
        """Look up, in one query, the topics that `examine` will ask about for these drafts."""
        topics: list[str] = []
        for draft in drafts:
            if draft.trust != "standard":
                own = topics_of(draft.values["content"], draft.values.get("speaker"), draft.claims)
                kind = WITNESS if draft.trust == "untrusted" else DOUBTED
                topics += lineage.topic_nodes(self._writer, kind, self._spaces, own)
        self._look_up(topics)

    def examine(self, row: Row, facts: Sequence[Row], replaced: Row | None = None) -> list[Row]:
        """Promote a new row if it is borne out, or whatever it bears out. Returns the rows that changed."""
        record, writer = row.record, self._writer
        kinds = [DOUBTED] * (row.state.trust == "untrusted") + [WITNESS] * (record.trust == "verified")
        if not kinds:
            return []
        claims = [each.record.claim for each in (row, *facts) if each.record.claim]
        topics, node = topics_of(record.content, record.speaker, claims), node_of(record)
        start = set()
        for kind in kinds:
            marks = lineage.topic_nodes(writer, kind, [row.space], topics)
            if self._look_up(lineage.counterparts(marks, _OPPOSITE[kind], self._spaces)):
                start.add(node)
            writer.link((mark, node) for mark in marks)
            self._spoken_of.update(dict.fromkeys(marks, True))
        if replaced and replaced.state.trust == "verified":
            parents = lineage.edges_to(writer, [old := node_of(replaced.record)])
            marks = [parent for parent, _ in parents if parent.startswith(WITNESS)]
            start.update([old] if self._look_up(lineage.counterparts(marks, DOUBTED, self._spaces)) else [])
        if not start:
            return []
        reassessment = Reassessment(writer, start, writer.now)
        reassessment.apply(writer)
        if reassessment.changes:
            self._spoken_of.clear()
        return [after for _, after in reassessment.changes]

    def _look_up(self, topics: Collection[str]) -> bool:
        """Whether any of these topics' nodes has a child."""
        if unread := [topic for topic in topics if topic not in self._spoken_of]:
            self._spoken_of.update(dict.fromkeys(unread, False))
            self._spoken_of.update((topic, True) for topic, _ in lineage.edges_from(self._writer, unread))
        return any(self._spoken_of[topic] for topic in topics)
