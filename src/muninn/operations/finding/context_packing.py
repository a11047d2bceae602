"""Choosing what goes into a context, and how much of it."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from muninn.inference.tokenizer import counter_of
from muninn.model.channels import Channel
from muninn.model.claims import ALIVE, Claim, displaces, ends_unnamed, predicate_of, slot_of, value_of
from muninn.model.context import Context
from muninn.model.entities import USER
from muninn.model.predicates import FactType
from muninn.model.records import Record
from muninn.model.results import Hit
from muninn.model.times import micros
from muninn.operations.agents import working
from muninn.operations.finding.context_sources import Fact, Material
from muninn.search.facts.salient import IDENTITY, group_of
from muninn.search.ranking.excerpts import Excerpt, terms_of, weigh_terms
from muninn.store.hot.tier import HotTierDown
from muninn.text.budget import Budget
from muninn.text.channels.outbound import Entry, Kind, layout_of
from muninn.text.folding import fold

_WORKING_SHARE = 0.3
_PROFILE_SHARE = 0.03
_FACTS_SHARE = 0.15
_LEADERS = 3
"""The first hits get the most room, and come before the profile."""
_LEADER_SHARE = 0.09
_TAPER = 0.85
"""Each later hit is allowed this much of what the one before it was, until all have had their turn."""
_ESSENCE = 20
"""The least allowance, in tokens."""
_SHORT = 50
"""A message of so few tokens is never cut: that would save little, and often lose its point."""
_CHARACTERS = 16
"""More than any text has in a token, on average."""
_SMALLEST_ENTRY = 12
_SAMPLE = 12
"""The hits from which the rarity of the query's terms is judged, and whose given facts are shown."""
_MOST_HITS = 500
_MOST_MISSES = 4
"""After so many entries in a row that do not fit, the budget is taken to be full."""
_RESTRICTIONS = ("dislikes", "allergic_to", "diet")
_MEAL = re.compile(
    r"\b(?:cook(?:ing)?|bake|recipes?|dinners?|lunch|breakfast|supper|meals?|snacks?|restaurants?|menu|takeaway|eat)\b",
    re.IGNORECASE,
)


class Composition:
    """Nothing is said twice: not a text, and not a fact beside the words that state it."""

    def __init__(self, material: Material, tokens: int | None, channel: Channel | None) -> None:
        settings = material.call.settings.context
        layout = layout_of(channel, material.last_seen)
        self._material = material
        self._budget = Budget(
            settings.tokens if tokens is None else tokens, layout, counter_of(settings.tokenizer)
        )
        self._room = min(self._budget.tokens // _SMALLEST_ENTRY + 1, _MOST_HITS)
        self._said: set[object] = set()
        self._known: set[str] = set()
        self._longest_known = 0
        self._degraded = False
        self._disputed: set[str] = set()

    def finish(self) -> Context:
        context = self._budget.finish()
        return context.model_copy(update={"degraded": True}) if self._degraded else context

    def leave_out(self, texts: Iterable[str]) -> None:
        """What the reader has already."""
        self._known.update(map(_plain, texts))
        self._longest_known = max(map(len, self._known), default=0)

    def add_working_memory(self, session: str) -> None:
        """The newest entries that fit in their share of the budget."""
        allowance = _WORKING_SHARE * self._budget.tokens
        try:
            entries = working.entries.function(self._material.call, session)
        except HotTierDown:
            entries, self._degraded = [], True
        for record in reversed(entries):
            if self._material.admits(record) and not self._is_known(record.content):
                entry = replace(_entry(record, ()), id=None, kind="working")
                allowance -= self._budget.put(record.id, entry, at_most=allowance)

    def add_salient(self, type: FactType | None) -> None:
        """With no facts at all, as in a language that the rules do not read, the latest episodes stand in."""
        facts = self._material.salient([group_of(type)], self._budget.tokens // _SMALLEST_ENTRY + 1)
        self._add_facts(facts)
        if not facts and type is None:
            self.add_newest(self._room)

    def add_identity(self) -> None:
        self._add_facts(self._material.salient([group_of(IDENTITY)], self._room), share=0.5)
        self._add_facts(self._profile([], self._room))
        self._add_facts(self._material.salient([group_of("preference", USER)], self._room, own=True))

    def add_newest(self, limit: int, *, session: str | None = None, turns_only: bool = False) -> None:
        allowance = max(self._budget.tokens / 4, _ESSENCE)
        episodes = self._material.newest(limit, session=session, turns_only=turns_only)
        for age, (record, ended) in enumerate(episodes):
            entry = replace(_entry(record, ended), order=-age)
            excerpt = Excerpt(record.content, (0, min(len(record.content), int(allowance) * _CHARACTERS)), {})
            if not self._add_excerpt(record.id, entry, excerpt, allowance):
                break

    def add_answers(
        self, query: str, *, type: FactType | None = None, vector: list[float] | None = None
    ) -> None:
        limit = max(self._room // 2, 10)
        if type is not None:
            hits = self._material.hits(query, _MOST_HITS, vector, "semantic")
            self._add_facts(
                self._material.facts_of([hit for hit in hits if not hit.weak and hit.record.type == type])
            )
            return
        if query.rstrip().endswith(("?", "？", "؟")):  # That it was asked before answers nothing.
            self.leave_out([query])
        hits = self._material.hits(query, limit, vector)
        strong = [hit for hit in hits if not (hit.weak or self._is_known(hit.record.content))]
        lent = self._lent_facts(query, limit, vector, {hit.id for hit in strong})
        diet = self._diet() if _MEAL.search(query) else []
        if strong or lent or diet:
            ruled_out = [*diet, *_restrictions(strong, hits)]
            self._add_hits(query, strong, [*ruled_out, *_unspoken(strong[:_SAMPLE]), *lent])

    def _diet(self) -> list[Fact]:
        """It bears on any meal, though "Suggest a dinner" and "I'm allergic to nuts" have nothing in common."""
        groups = [group_of(type, USER) for type in ("profile", "preference")]
        return self._material.salient(groups, _SAMPLE, own=True, only=lambda fact: _limits_diet(fact.claim))

    def _is_known(self, text: str) -> bool:
        return len(text) <= 2 * self._longest_known and _plain(text) in self._known

    def _add_hits(self, query: str, hits: list[Hit], facts: list[Fact]) -> None:
        """Breadth first: each hit gets its essence, and what is then left makes the best ones whole."""
        budget = self._budget
        self._disputed |= _disputed(
            [*(fact for hit in hits for fact in hit.facts), *(fact.record for fact in facts)]
        )
        speakers = list({hit.record.speaker for hit in hits if hit.record.speaker})
        weights = weigh_terms(query, [hit.content for hit in hits[:_SAMPLE]], speakers)
        excerpts = [(hit, Excerpt(hit.record.content, _span(hit), weights)) for hit in hits]
        allowance = max(budget.tokens * _LEADER_SHARE, 4 * _ESSENCE)
        for hit, excerpt in excerpts[:_LEADERS]:
            self._add_hit(hit, excerpt, allowance)
        self._add_facts(facts, share=_FACTS_SHARE)
        named = [speaker for speaker in speakers if terms_of(speaker) & terms_of(query)]
        self._add_facts(self._profile(named, self._room // 8 + 2), share=_PROFILE_SHARE)
        misses = 0
        for hit, excerpt in excerpts[_LEADERS:]:
            allowance = max(allowance * _TAPER, _ESSENCE)
            misses = 0 if self._add_hit(hit, excerpt, allowance) else misses + 1
            if misses == _MOST_MISSES:
                break
        for widen in (Excerpt.whole, Excerpt.all):
            for hit, excerpt in excerpts:
                if hit.id in budget and budget.reword(hit.id, text := widen(excerpt)):
                    self._note_stated(hit, text)
        self._add_facts(facts)

    def _add_hit(self, hit: Hit, excerpt: Excerpt, allowance: float) -> bool:
        """False if there was no room."""
        own = hit.record.claim
        wording = _fact_key(own) if own else (hit.record.speaker, _plain(hit.content))
        if wording in self._said:
            return True
        text = self._add_excerpt(hit.id, self._checked(_entry_of(hit), hit.facts), excerpt, allowance)
        if text:
            self._note_stated(hit, text)
            self._said.add(wording)
        return bool(text)

    def _add_excerpt(self, key: str, entry: Entry, excerpt: Excerpt, allowance: float) -> str:
        """The text that was put in, if any. The first record is cut as short as it must be."""
        budget = self._budget
        text, most = excerpt.whole(), max(allowance, _SHORT)
        if (
            len(text) < _CHARACTERS * most
            and budget.count(text) <= most
            and budget.put(key, replace(entry, text=text))
        ):
            return text
        if budget.put(key, replace(entry, text=(text := excerpt.essence(allowance, budget.count)))):
            return text
        shorter = excerpt.scraps() if not budget.cites else ()
        return next((text for text in shorter if budget.put(key, replace(entry, text=text))), "")

    def _checked(self, entry: Entry, facts: Iterable[Record]) -> Entry:
        disputed = any(fact.id in self._disputed for fact in facts)
        return replace(entry, marks=(*entry.marks, "disputed")) if disputed else entry

    def _note_stated(self, hit: Hit, text: str) -> None:
        for fact in hit.facts:
            if fact.claim and _states(text, fact.claim):
                self._said.add(key := _fact_key(fact.claim))
                if key in self._budget:
                    self._budget.drop(key)

    def _add_facts(self, facts: Sequence[Fact], *, share: float = 1.0) -> None:
        self._disputed |= _disputed(fact.record for fact in facts)
        room, misses = self._budget.tokens * share, 0
        for record, cites, outdated in facts:
            key = _fact_key(record.claim) if record.claim else (record.speaker, _plain(record.content))
            wording = cites, record.content  # "user left Acme" may deny both a job and a home.
            if {key, wording} & self._said or (record.entity and not record.entity.value(record.content)):
                continue
            entry = self._checked(replace(_entry(record, [outdated]), id=cites), [record])
            spent = self._budget.put(key, entry, at_most=room)
            room, misses = room - spent, 0 if spent else misses + 1
            if spent:
                self._said |= {key, wording}
            elif misses == _MOST_MISSES:
                break

    def _profile(self, speakers: Sequence[str], limit: int) -> list[Fact]:
        """All of a person's memory is about them. In the workspace, it is the user's and the named speakers'."""
        subjects = [None] if self._material.call.caller.person else dict.fromkeys([USER, *speakers])
        groups = [group_of("profile", each) for each in subjects]
        # What has ended, such as a relationship, is not to be brought up in every prompt.
        return self._material.salient(
            groups, limit, own=True, only=lambda fact: not (fact.claim and fact.claim.ended)
        )

    def _lent_facts(
        self, query: str, limit: int, vector: list[float] | None, shown: Collection[str]
    ) -> list[Fact]:
        material = self._material
        hits = material.hits(query, limit, vector, "semantic") if material.has_lent_facts() else []
        facts = material.facts_of([hit for hit in hits if not hit.weak and hit.id not in shown])
        return [fact for fact in facts if fact.cites == fact.record.id]


def _entry_of(hit: Hit) -> Entry:
    ended = [fact.status == "superseded" for fact in hit.facts] if hit.outdated else []
    entry = _entry(hit.record, ended if any(ended) else [hit.outdated])
    return replace(entry, type=hit.facts[0].type) if hit.facts else entry


def _entry(record: Record, ended: Sequence[bool]) -> Entry:
    """`ended` says of each thing that it states whether that is outdated."""
    marks = ["untrusted"] if record.trust == "untrusted" or record.status == "quarantined" else []
    if any(ended):
        marks.append("outdated" if all(ended) else "partly outdated")
    extracted = record.claim is not None and record.content == record.claim.text
    return Entry(
        id=record.id,
        text=record.content,
        at=record.at,
        order=micros(record.stored_at),
        kind="episode" if any(ended) else _kind(record),  # What has ended is history, and no profile.
        type=record.type,
        speaker=None if extracted else record.speaker or record.role,
        marks=tuple(marks),
    )


def _kind(record: Record) -> Kind:
    if record.tier == "episodic":
        return "episode"
    type = record.entity.type if record.entity else record.type
    return "identity" if type == IDENTITY else "profile" if type == "profile" else "fact"


def _span(hit: Hit) -> tuple[int, int]:
    start = hit.record.content.index(hit.content)
    return start, start + len(hit.content)


def _plain(text: str) -> str:
    return " ".join(fold(text).split()).rstrip(".!")


def _fact_key(claim: Claim) -> tuple[str, str]:
    return slot_of(claim), value_of(claim)


def _states(text: str, claim: Claim) -> bool:
    if ends_unnamed(claim) or claim.object == ALIVE:  # Nobody says these objects.
        return terms_of(claim.text) - terms_of(claim.subject) <= terms_of(text)
    return claim.object.lower() in text.lower() or terms_of(claim.object) <= terms_of(text)


def _disputed(facts: Iterable[Record]) -> set[str]:
    """The ids of facts that a later one contradicts without replacing, as when their readers differ."""
    slots: dict[str, list[tuple[Claim, str]]] = {}
    for fact in sorted(facts, key=lambda fact: fact.at):
        if fact.claim and fact.status == "active":
            slots.setdefault(slot_of(fact.claim), []).append((fact.claim, fact.id))
    return {
        id for *earlier, (latest, _) in slots.values() for claim, id in earlier if displaces(latest, claim)
    }


def _current(hit: Hit) -> list[Record]:
    return [fact for fact in hit.facts if fact.status == "active" and fact.id != hit.id]


def _unspoken(hits: Sequence[Hit]) -> list[Fact]:
    """The facts that a caller or a model gave with an episode, and that its words do not show."""
    return [
        Fact(fact, hit.id)
        for hit in hits
        for fact in _current(hit)
        if fact.claim and not _states(hit.record.content, fact.claim)
    ]


def _restrictions(strong: Sequence[Hit], hits: Sequence[Hit]) -> list[Fact]:
    """A liking is misleading without what has since been ruled out, however weakly that matches the question."""
    liked = [fact.at for hit in strong for fact in hit.facts if fact.type == "preference"]
    return [
        Fact(fact, hit.id)
        for hit in hits
        if liked and hit.weak
        for fact in _current(hit)
        if fact.claim and fact.at >= min(liked) and _restricts(fact.claim)
    ]


def _limits_diet(claim: Claim | None) -> bool:
    if claim is None:
        return False
    name = predicate_of(claim.predicate).name
    return name in ("eats", "drinks") if claim.negated else name in ("diet", "allergic_to")


def _restricts(claim: Claim) -> bool:
    return (claim.negated and claim.type == "preference") or predicate_of(
        claim.predicate
    ).name in _RESTRICTIONS
