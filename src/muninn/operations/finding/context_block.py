"""The entries of one context: each record at a length that fits, with its marks, and nothing said twice."""

from collections.abc import Iterable, Sequence

from muninn.model.claims import ALIVE, Claim, displaces, ends_unnamed, slot_of, value_of
from muninn.model.records import Record
from muninn.operations.finding.context_sources import Episode, Fact
from muninn.operations.finding.searching import Found
from muninn.search.analysis import digest_of
from muninn.search.facts.salient import IDENTITY
from muninn.search.ranking.excerpts import Excerpt, terms_of
from muninn.text.budget import Budget
from muninn.text.channels.outbound import BlockEntry, Kind

SHORT = 50
"""A message of so few tokens is never cut: that would save little, and often lose its point."""
MOST_MISSES = 6
"""After so many entries in a row that do not fit, the budget is taken to be full."""
_LONG = 600
"""In characters. A longer message is most often something pasted."""
_WHOLE_CLIPPINGS = 3
"""A long message is shown whole only if it is among this many of the first hits."""
_CHARACTERS = 16
"""More than any text has in a token, on average."""


class Block:
    """It holds no text twice, and no fact beside the words that state it."""

    def __init__(self, budget: Budget, general: set[str]) -> None:
        """`general` gets the ids of what a project's block has from the general memory, as they are fetched."""
        self._budget, self._general = budget, general
        self._said: set[object] = set()
        self._disputed: set[str] = set()
        self.term_weights: dict[int, float] = {}
        """What each of the query's terms is worth, for choosing the sentences of a long text."""

    def has(self, record: Record) -> bool:
        """Whether it has this record, its text or its fact."""
        return record.id in self._budget or _wording(record) in self._said

    def note_disputes(self, facts: Iterable[Record]) -> None:
        """A project may differ from the general memory, and that is no dispute."""
        found = list(facts)
        self._disputed |= _disputed(fact for fact in found if fact.id in self._general)
        self._disputed |= _disputed(fact for fact in found if fact.id not in self._general)

    def add_working(self, record: Record, tokens: float) -> int:
        """Returns what it cost, or 0 if that is more than `tokens`."""
        return self._budget.put(
            record.id, _entry(record, ())._replace(id=None, kind="working"), at_most=tokens
        )

    def add_hit(self, hit: Found, allowance: float) -> bool:
        """A long one is cut to about `allowance` tokens. False if there was no room."""
        wording = _wording(hit.record, hit.content, hit.match.digest)
        if wording in self._said or hit.id in self._budget:
            return True
        entry = self._marked(_entry_of(hit), hit.facts)
        if text := self._add_excerpt(hit.id, entry, self._excerpt(hit), allowance):
            self._note_stated(hit, text)
            self._said.add(wording)
        return bool(text)

    def widen(self, hits: Sequence[Found]) -> None:
        """Give those that were cut their whole passage, and then their whole text, as far as there is room.

        A long message would pad the block, so it grows only if it matches, and is whole only if it is among the best.
        """
        cut = [hit for hit in hits if self._budget.text_of(hit.id) not in (None, hit.record.content)]
        for longer, among in ((Excerpt.whole, hits), (Excerpt.all, hits[:_WHOLE_CLIPPINGS])):
            matching = {hit.id for hit in among if not hit.match.weak}
            for hit in cut:
                if hit.id not in matching and _is_long_message(hit.record):
                    continue
                if self._budget.reword(hit.id, text := longer(self._excerpt(hit))):
                    self._note_stated(hit, text)

    def add_episode(self, episode: Episode, allowance: float, fact: Record | None = None) -> bool:
        """A long one is cut to its opening, or to where it states `fact`. False if there was no room."""
        record, ended, seq = episode
        end = len(record.content) if fact else min(len(record.content), int(allowance) * _CHARACTERS)
        excerpt = Excerpt(
            record.content, (0, end), dict.fromkeys(terms_of(fact.content) if fact else (), 1.0)
        )
        entry = self._marked(_entry(record, ended, seq), [fact] if fact else [])
        if added := self._add_excerpt(record.id, entry, excerpt, allowance):
            self._said.add(_wording(record))
        return bool(added)

    def add_facts(self, facts: Sequence[Fact], *, share: float = 1.0) -> None:
        self.note_disputes(fact.record for fact in facts)
        room, misses = self._budget.tokens * share, 0
        for record, cites, outdated, _ in facts:
            key = _wording(record)
            wording = cites, record.content  # "user left Acme" may deny both a job and a home.
            if {key, wording} & self._said or (record.entity and not record.entity.value(record.content)):
                continue
            entry = self._marked(_entry(record, [outdated])._replace(id=cites), [record])
            spent = self._budget.put(key, entry, at_most=room)
            room, misses = room - spent, 0 if spent else misses + 1
            if spent:
                self._said |= {key, wording}
            elif misses == MOST_MISSES:
                break

    def _excerpt(self, hit: Found) -> Excerpt:
        return Excerpt(hit.record.content, hit.match.span, self.term_weights)

    def _add_excerpt(self, key: str, entry: BlockEntry, excerpt: Excerpt, allowance: float) -> str:
        """The text that was put in, if any. The first record is cut as short as it must be."""
        budget = self._budget
        text, most = excerpt.whole(), max(allowance, SHORT)
        # No text has more tokens than half its bytes, unless it is gibberish, so a short one need not be counted.
        is_short = len(text.encode()) <= 2 * most or (
            len(text) < _CHARACTERS * most and budget.count(text) <= most
        )
        if is_short and budget.put(key, entry if text is entry.text else entry._replace(text=text)):
            return text
        if budget.put(key, entry._replace(text=(text := excerpt.essence(allowance, budget.count)))):
            return text
        shorter = excerpt.scraps() if not budget.cites else ()
        return next((text for text in shorter if budget.put(key, entry._replace(text=text))), "")

    def _marked(self, entry: BlockEntry, facts: Iterable[Record]) -> BlockEntry:
        """The entry, with the marks that depend on the rest of the block."""
        if not (self._general or self._disputed):
            return entry
        ids = {entry.id, *(fact.id for fact in facts)}
        marks = [
            mark for mark, held in (("general", self._general), ("disputed", self._disputed)) if ids & held
        ]
        return entry._replace(marks=(*entry.marks, *marks)) if marks else entry

    def _note_stated(self, hit: Found, text: str) -> None:
        for fact in hit.facts:
            if fact.claim and states(text, fact.claim):
                self._said.add(key := _fact_key(fact.claim))
                if key in self._budget:
                    self._budget.drop(key)


def _is_long_message(record: Record) -> bool:
    is_message = record.tier == "episodic" and bool(record.role or record.speaker)
    return is_message and len(record.content) > _LONG and not record.pinned


def is_outdated(hit: Found) -> bool:
    """Whether all that it states has been replaced."""
    return hit.match.outdated and "outdated" in _entry_of(hit).marks


def _entry_of(hit: Found) -> BlockEntry:
    ended = [fact.status == "superseded" for fact in hit.facts] if hit.match.outdated else []
    entry = _entry(hit.record, ended if any(ended) else [hit.match.outdated], hit.match.place[1])
    return entry._replace(type=hit.facts[0].type) if hit.facts else entry


def _entry(record: Record, ended: Sequence[bool], seq: int = 0) -> BlockEntry:
    """`ended` says of each thing that it states whether that is outdated."""
    marks = ["untrusted"] if record.trust == "untrusted" or record.status == "quarantined" else []
    if any(ended):
        marks.append("outdated" if all(ended) else "partly outdated")
    extracted = record.claim is not None and record.content == record.claim.text
    return BlockEntry(
        id=record.id,
        text=record.content,
        at=record.at,
        order=(record.stored_at.timestamp(), seq),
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


def _wording(record: Record, passage: str | None = None, digest: int = 0) -> object:
    """What two entries share if they say the same. `digest` is that of the record's whole text, if it is known."""
    if record.claim:
        return _fact_key(record.claim)
    is_whole = passage is None or len(passage) == len(record.content)
    return record.speaker, (is_whole and digest) or digest_of(passage or record.content)


def _fact_key(claim: Claim) -> tuple[str, str]:
    return slot_of(claim), value_of(claim)


def states(text: str, claim: Claim) -> bool:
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
