"""Memories as text for a prompt: what goes into a context, and how much of its budget each part gets."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

from muninn.inference.tokenizer import counter_of
from muninn.model.channels import Channel
from muninn.model.inputs import Name, Query, Vector
from muninn.model.predicates import FactType
from muninn.model.records import Record
from muninn.model.results import Context, Tokens
from muninn.model.times import Moment
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.finding.context_block import MOST_MISSES, SHORT, Block, is_outdated, states
from muninn.operations.finding.context_sources import Episode, Fact, Sources
from muninn.operations.finding.lookup import working_entries
from muninn.operations.finding.searching import Found, Result, with_updates
from muninn.operations.visible import present
from muninn.search.analysis import digest_of
from muninn.search.facts.salient import IDENTITY, group_of
from muninn.search.ranking import prompt
from muninn.search.ranking.excerpts import weigh_terms
from muninn.store.hot.tier import HotTierDown
from muninn.text.budget import Budget
from muninn.text.channels.outbound import layout_of

_WORKING_SHARE, _PINNED_SHARE = 0.3, 0.5
"""Working memory and pinned records may take this much of a budget, so that room is always left for the answer."""
_FACTS_SHARE = 0.15
"""Facts that their episodes do not show get this share before the later hits, and whatever is left after them."""
_STATED_SHARE = 0.5
"""In a briefing, the facts that callers stated get this share before the person's own words have their turn."""
_FIRST_HITS, _FIRST_HIT_SHARE = 3, 0.09
"""The first hits are the likeliest to be needed whole, so each may take this share, and they come before the facts."""
_TAPER = 0.85
"""Each later hit is allowed this much of what the one before it was, until all have had their turn."""
_ESSENCE = 20
"""No hit is allowed fewer tokens than this, which is about one sentence."""
_SMALLEST_ENTRY = 12
"""A line with its citation and speaker takes at least this many tokens, so a budget with less left is full."""
_WITH_FACTS = 12
"""The facts that a caller gave with a record are shown for this many of the first hits."""
_MOST_HITS = 500
"""However large the budget, no more records than this are read for one part of it."""


@operation("reader")
def context(
    call: Call,
    query: Query | None = None,
    *,
    tokens: Tokens | None = None,
    channel: Channel | None = None,
    session: Name | None = None,
    type: FactType | None = None,
    where: dict[str, Any] | None = None,
    as_of: Moment | None = None,
    now: Moment | None = None,
    vector: Vector | None = None,
    include_workspace: bool | None = None,
    include_quarantined: bool = False,
    deep: bool = False,
    preview: bool = False,
) -> Context:
    """What bears on `query`, dated and cited, in `tokens` at most. It is shorter if it is unlikely that anything does.

    Allergies, conditions, diet, standing instructions and pinned records are always there. With no query, it is
    a briefing in the person's own words. `channel` says how it is written, `session` adds that session's working
    memory, and `type` keeps only facts of one type. Quarantined records are left out, or with
    `include_quarantined` marked as untrusted. `deep` is as for `recall`. What a `preview` shows does not count
    as used.
    """
    sources = Sources(call, where, as_of, now, include_workspace, include_quarantined, deep)
    builder = ContextBuilder(sources, tokens, channel)
    if session is not None:
        builder.add_working_memory(session)
    if query is None:
        builder.add_briefing(type)
    else:
        builder.add_answers(query, type=type, vector=vector)
    return builder.finish()


class ContextBuilder:
    """Fills one context. Add the parts in the order of their importance, and then call `finish`."""

    def __init__(self, sources: Sources, tokens: int | None, channel: Channel | None) -> None:
        settings = sources.call.settings.context
        layout = layout_of(channel, sources.last_seen)
        self._sources = sources
        self._budget = Budget(
            settings.tokens if tokens is None else tokens, layout, counter_of(settings.tokenizer)
        )
        self._block = Block(self._budget, sources.call.general)
        self._room = min(self._budget.tokens // _SMALLEST_ENTRY + 1, _MOST_HITS)
        self._known: set[int] = set()
        self._hits: dict[str, Found] = {}
        """All that were found and may be shown, by id."""
        self._updated: list[Found] = []
        """Those of them that a later one updates."""
        self._degraded = False

    def finish(self) -> Context:
        context = self._budget.finish()
        return context.model_copy(update={"degraded": True}) if self._degraded else context

    def leave_out(self, texts: Iterable[str]) -> None:
        """Name texts that the model has already."""
        self._known.update(map(digest_of, texts))

    def add_working_memory(self, session: str) -> None:
        """The newest entries that fit in their share of the budget."""
        allowance = _WORKING_SHARE * self._budget.tokens
        try:
            entries = working_entries(self._sources.call, session)
        except HotTierDown:
            entries, self._degraded = [], True
        for record in reversed(entries):
            if self._sources.admits(record) and digest_of(record.content) not in self._known:
                allowance -= self._block.add_working(record, allowance)

    def add_identity(self) -> None:
        self._block.add_facts(self._sources.salient([group_of(IDENTITY)], self._room), share=0.5)

    def add_briefing(self, type: FactType | None = None) -> None:
        """What always stands, the facts that callers stated, the person's lasting statements, and the latest."""
        sources, block = self._sources, self._block
        facts = sources.salient([group_of(type)], self._room)
        if type is not None:
            block.add_facts(facts)
            return
        block.note_disputes(fact.record for fact in facts)
        result = self._search("", None)
        self._add_standing(result)
        stated = [fact for fact in facts if fact.cites == fact.record.id]
        block.add_facts(stated, share=_STATED_SHARE)
        # The workspace's "user" is someone else, and would crowd out the person.
        if sources.include_workspace and sources.call.caller.person:
            result = self._search("", None, include_workspace=False)
        lasting = [hit for hit in result.found if hit.id in self._hits and hit.record.tier != "semantic"]
        history = {hit.id for hit in lasting if self._is_history(hit)}
        self._add_hits(
            [hit for hit in lasting if hit.match.score and hit.id not in history], self._budget.tokens
        )
        block.add_facts(stated)
        self._add_quoted(
            [fact for fact in facts if fact.cites != fact.record.id and not block.has(fact.record)]
        )
        newest = sources.newest(self._room) if self._budget.left >= _SMALLEST_ENTRY else []
        current = (each for each in newest if not (each.ended and all(each.ended)))
        self._add_episodes(
            each for each in current if not (each.record.id in history or block.has(each.record))
        )

    def add_turns(self, limit: int, session: str | None) -> None:
        """The newest, of one session or of all."""
        self._add_episodes(self._sources.newest(limit, session=session, turns_only=True))

    def add_answers(
        self, query: str, *, type: FactType | None = None, vector: list[float] | None = None
    ) -> None:
        """The standing statements, and then as much of the rest as the chance that anything bears is worth."""
        sources, budget = self._sources, self._budget
        if type is not None:
            hits = [
                hit for hit in sources.matching_facts(query, _MOST_HITS, vector) if hit.record.type == type
            ]
            self._block.add_facts(sources.facts_of([hit for hit in hits if not hit.match.weak] or hits[:1]))
            return
        if query.rstrip().endswith(("?", "？", "؟")):
            self.leave_out([query])  # That the same question was asked before does not answer it.
        result = self._search(query, vector)
        anything = result.ranking.anything
        hits = [hit for hit in self._hits.values() if hit.match.score and anything >= prompt.CLEARLY_NOTHING]
        self._block.term_weights = weigh_terms(result.ranking.term_rarity)
        # A tiny budget cannot hold both the answer and the standing statements, so the answer goes first.
        if hits and not hits[0].match.weak and budget.left < 2 * prompt.LEAST_STANDING:
            self._add_with_updates(hits[0], _ESSENCE)
        self._add_standing(result)
        shared = self._facts_shared_alone(query, vector)
        self._add_hits(hits, prompt.spend(anything, prompt.WHEN_UNSURE, budget.tokens), shared)

    def _search(self, query: str, vector: list[float] | None, **options: bool) -> Result:
        sources = self._sources
        result = sources.search(
            query, vector=vector, tokens=self._budget.left, leave_out=frozenset(self._known), **options
        )
        self._hits |= {hit.id: hit for hit in result.found if sources.admits(hit.record)}
        self._updated = [hit for hit in self._hits.values() if hit.updated_by]
        return result

    def _add_standing(self, result: Result) -> None:
        """The pinned records and the person's standing statements, each kind within its own share of the budget."""
        budget = self._budget
        standing = [hit for hit in result.found if hit.match.standing and hit.id in self._hits]
        standing.sort(key=lambda hit: -prompt.urgency(hit.match.standing, hit.match.score))
        pinned = [hit for hit in standing if hit.record.pinned]
        personal = [
            hit
            for hit in standing
            if self._sources.is_own(hit.match.place) and not (hit.record.pinned or is_outdated(hit))
        ]
        share = prompt.standing_share(budget.tokens)
        for hits, tokens in ((pinned, max(_PINNED_SHARE * budget.tokens, share)), (personal, share)):
            with budget.at_most(tokens):
                for hit in hits:
                    if budget.left >= _SMALLEST_ENTRY:
                        self._add_with_updates(hit, max(tokens / len(hits), _ESSENCE))

    def _add_hits(self, hits: list[Found], tokens: float, more_facts: Sequence[Fact] = ()) -> None:
        """Breadth first: each hit gets its essence, and what is then left makes the best ones whole."""
        budget, block, facts = self._budget, self._block, [*_unspoken(hits[:_WITH_FACTS]), *more_facts]
        block.note_disputes([*(fact for hit in hits for fact in hit.facts), *(fact.record for fact in facts)])
        allowance, misses = max(min(budget.tokens, tokens) * _FIRST_HIT_SHARE, 4 * _ESSENCE), 0
        if hits:  # The best is there even if it is longer than what is spent when unsure.
            self._add_with_updates(hits[0], min(allowance, tokens))
            tokens -= budget.price_of(hits[0].id)
        with budget.at_most(tokens):
            for number, hit in enumerate(hits[1:], 1):
                if number == _FIRST_HITS:
                    block.add_facts(facts, share=_FACTS_SHARE)
                if number >= _FIRST_HITS:
                    allowance = max(allowance * _TAPER, _ESSENCE)
                misses = 0 if self._add_with_updates(hit, allowance) else misses + 1
                if misses == MOST_MISSES or budget.left < _SMALLEST_ENTRY:
                    break
            block.widen(hits)
            block.add_facts(facts)

    def _add_with_updates(self, hit: Found, allowance: float) -> bool:
        """An old statement goes in only after all that updates it. A correction brings what it corrects."""

        def add(oldest: Found) -> bool:
            if not self._add_role_play_opening(oldest):
                return False
            if not oldest.updated_by:
                return self._block.add_hit(oldest, allowance)
            newest_first = reversed(with_updates(oldest, self._hits))
            return all(self._block.add_hit(each, allowance) for each in newest_first)

        if not add(hit):
            return False
        for other in self._updated:
            if hit.id in other.updated_by and _in_one_sitting(other.record, hit.record):
                add(other)
        return True

    def _add_role_play_opening(self, hit: Found) -> bool:
        """Words from a role-play go in only with the turn that opened it, or they would read as true."""
        if hit.played_since is None or self._block.has(opening := present(hit.played_since)):
            return True
        return self._sources.admits(opening) and self._block.add_episode(
            Episode(opening, [], hit.played_since.seq), _ESSENCE
        )

    def _add_episodes(self, episodes: Iterable[Episode]) -> None:
        for episode in episodes:
            if not self._block.add_episode(episode, max(self._budget.tokens / 4, _ESSENCE)):
                break

    def _add_quoted(self, facts: Sequence[Fact]) -> None:
        """Each fact by the words that it was found in, or by itself if those do not show it."""
        episodes = self._sources.episodes_of(facts) if facts and self._budget.left >= _SMALLEST_ENTRY else {}
        for fact in facts:
            if not (fact.record.claim and (episode := episodes.get(fact.cites))):
                continue
            if not states(episode.record.content, fact.record.claim):
                self._block.add_facts([fact])
            elif not self._block.has(episode.record):
                self._block.add_episode(episode, SHORT, fact.record)

    def _is_history(self, hit: Found) -> bool:
        """Whether a briefing does without it, since a later statement that stands by itself has replaced it."""
        later = [self._hits[id].record for id in hit.updated_by if id in self._hits]
        replaced = any(not _in_one_sitting(hit.record, each) for each in later) and not hit.match.standing
        return is_outdated(hit) or (replaced and not hit.facts)

    def _facts_shared_alone(self, query: str, vector: list[float] | None) -> list[Fact]:
        """The matching facts that another agent has shared without their episodes."""
        sources = self._sources
        hits = (
            sources.matching_facts(query, max(self._room // 2, 10), vector)
            if sources.may_have_facts_shared_alone()
            else []
        )
        facts = sources.facts_of([hit for hit in hits if not hit.match.weak and hit.id not in self._hits])
        return [fact for fact in facts if fact.cites == fact.record.id]


def _in_one_sitting(earlier: Record, later: Record) -> bool:
    return earlier.session == later.session and later.at - earlier.at < timedelta(hours=1)


def _current(hit: Found) -> list[Record]:
    return [fact for fact in hit.facts if fact.status == "active" and fact.id != hit.id]


def _unspoken(hits: Sequence[Found]) -> list[Fact]:
    """The facts that a caller or a model gave with an episode, and that its words do not show."""
    return [
        Fact(fact, hit.id)
        for hit in hits
        for fact in _current(hit)
        if fact.claim and not states(hit.record.content, fact.claim)
    ]
