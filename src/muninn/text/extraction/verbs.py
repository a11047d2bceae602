"""The table of the verb phrases that assert a fact, and the search for them in a sentence.

In a phrase, "a/b" is either word, and "live+" is every form of a regular verb. A leading "be" or "have" stands for
any form of that auxiliary. Adverbs may stand between the words.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product, takewhile
from typing import NamedTuple

from muninn.text.extraction import objects as o
from muninn.text.extraction import things
from muninn.text.extraction import words as w
from muninn.text.extraction.grammar import Mood, Rule, Who, Words

_ONE = Who.SELF | Who.OTHER
_ANY = _ONE | Who.WE
_ENDED = Mood.ENDED
_LONGEST = 12
"""The most words in one phrase, with the adverbs between them."""
_MOST_AUXILIARIES = 5
"""Enough for "have not been" and "did not use to be"."""
_LONGEST_RUN = _LONGEST * (_MOST_AUXILIARIES + 1)

_allergen, _language = o.one_of(w.ALLERGENS, w.DRUG_ENDINGS), o.one_of(w.LANGUAGES)
_food, _drink, _pastime = o.habit(w.FOODS), o.habit(w.DRINKS), o.habit(w.PASTIMES)


def _deed(predicate: str, read: o.Read, subjects: Who, phrases: str, adds: Mood = Mood.PLAIN) -> Rule:
    return Rule(predicate, "", read, subjects, phrases, adds, is_deed=True)


_AUXILIARIES: list[tuple[str, str | None, Mood]] = [
    # The phrases; the auxiliary that they count as, or None to keep the last one; and what they say.
    ("am/is/are/be/been/being/become/became/started/began, find/found/finding myself", "be", Mood.PLAIN),
    ("was/were", "be", Mood.PAST),
    ("have/has", "have", Mood.PLAIN),
    ("do/does, tend/tends to, come/came/grown/started/starting/learned to", "", Mood.PLAIN),
    ("did", "", Mood.PAST),
    ("not/never", None, Mood.NOT),
    ("a lot, kind of", None, Mood.PLAIN),
    ("no longer, not as", None, _ENDED),
    ("stopped/quit, gave/given up", "be", _ENDED),
    ("used/use to, used to think i", "", _ENDED | Mood.USED_TO),
]

RULES = [
    # NamespaceRouter
    Rule("lives_in", "lives in", o.place, _ANY, "live+ in, reside+ in, be settled in"),
    Rule("lives_in", "is based in", o.place, _ONE, "be based in"),
    _deed("lives_in", o.place, _ANY, "relocated/emigrated to, moved/shifted house to"),
    _deed("lives_in", o.new_home, _ANY, "moved to/into, moved back/up/down/over/here to, settled in/into"),
    _deed("lives_in", o.move, _ANY, "moved/relocated from"),
    _deed("lives_in", o.known_place, _ANY, "moved out of, moved away from", _ENDED),
    _deed("", o.departure, _ANY, "left/quit", _ENDED),
    Rule("lives_in", "is in", o.former(o.known_place), _ONE, "be in"),
    Rule("plans", "plans", o.future_home, _ANY, "be moving/relocating to"),
    Rule("comes_from", "is from", o.known_place, _ONE, "be from, come/comes from"),
    # Work and study
    Rule("works_at", "works at", o.employer, _ONE, "work+ at/for, be employed at/by, have a job at"),
    _deed("works_at", o.employer, _ONE, "got/started/landed/took/accepted a/my job/position/role at/with"),
    _deed("works_at", o.evident_employer, _ONE, "joined, started at, moved to"),
    Rule("works_at", "is at", o.former(o.name), _ONE, "be at/with"),
    _deed("works_at", o.employer, _ONE, "left/quit/lost my/their job at, resigned/retired from", _ENDED),
    _deed("works_at", o.employer, _ONE, "be/got laid off from/by, be/got fired from/by", _ENDED),
    _deed("works_at", o.lost_job, _ONE, "quit/left/lost my/their job, resigned/retired", _ENDED),
    _deed("works_at", o.lost_job, _ONE, "be/got laid off, be/got made redundant, be/got let go", _ENDED),
    _deed("works_at", o.lost_job, _ONE, "be/got fired, be unemployed/retired", _ENDED),
    Rule("works_as", "works as", o.occupation, _ONE, "work+ as"),
    _deed("works_as", o.occupation, _ONE, "be/got promoted to, got/started/landed a job as"),
    Rule("works_on", "works on", o.name, _ANY, "work+ on"),
    Rule("studies_at", "studies at", o.name, _ONE, "study/studies at, be studying at"),
    _deed("graduated_from", o.name, _ANY, "graduated from"),
    Rule("studies", "is learning", _language, _ONE, "be learning/studying"),
    Rule("speaks", "speaks", _language, _ONE, "speak/speaks, be fluent in"),
    Rule("uses", "uses", o.tool, _ANY, "use+"),
    _deed("uses", o.tool, _ANY, "switched/migrated to"),
    _deed("uses", o.switch, _ANY, "switched/migrated from"),
    # Health and habits
    Rule("allergic_to", "is allergic to", _allergen, _ONE, "be allergic to"),
    Rule("diet", "follows the diet", o.diet, _ONE, "be on, follow+"),
    _deed("diet", o.diet, _ONE, "went/gone"),
    Rule("eats", "eats", _food, _ANY, "eat/eats, be eating"),
    Rule("drinks", "drinks", _drink, _ANY, "drink/drinks, be drinking"),
    Rule("plays", "plays", _pastime, _ONE, "play/plays, be playing"),
    _deed("eats", _food, _ANY, "gave/given up, quit, cut out", _ENDED),
    _deed("drinks", _drink, _ANY, "gave/given up, quit, cut out", _ENDED),
    _deed("plays", _pastime, _ANY, "gave/given up, quit", _ENDED),
    # People and belongings
    Rule("spouse", "is married to", o.name, _ONE, "be married to"),
    _deed("spouse", o.name, _ONE, "married, got married to"),
    _deed("spouse", o.lost_spouse, _ANY, "divorced, got divorced", _ENDED),
    Rule("partner", "is dating", o.name, _ONE, "be dating, be engaged to"),
    _deed("partner", o.parting, _ANY, "broke/broken/split up, broke/broken/split up with", _ENDED),
    _deed("", o.death, Who.OTHER, "died, passed away", _ENDED),
    Rule("manager", "reports to", o.name, _ONE, "report+ to"),
    Rule("", "", o.new_provider, Who.SELF, "see/sees, be seeing/with, go/goes to"),
    Rule("has", "has", o.possession, _ANY, "have, have got, own/owns"),
    _deed("has", o.possession, _ANY, "adopted"),
    _deed("has", o.thing, _ANY, "sold/rehomed", _ENDED),
    Rule("drives", "drives", o.vehicle, _ONE, "drive/drives"),
    Rule("plan", "'s plan is", o.tier, _ANY, "be on, have"),
    _deed("plan", o.tier, _ANY, "upgraded/downgraded/dropped/switched/moved/changed/subscribed to"),
    # Tastes
    Rule("likes", "likes", things.taste, _ONE, "like+, be into, be getting into, be keen on, be drawn to"),
    Rule("likes", "likes", things.taste, _ONE, "be a fan of, be all about, gravitate+ to/towards"),
    Rule("likes", "loves", things.taste, _ONE, "love+, adore+, be passionate about"),
    Rule("likes", "enjoys", things.taste, _ONE, "enjoy+"),
    Rule("likes", "likes", things.named_taste, _ONE, "admire+, appreciate+, be listening to"),
    Rule("prefers", "prefers", things.taste, _ANY, "prefer/prefers/preferred, would prefer"),
    Rule("dislikes", "dislikes", things.taste, _ONE, "dislike+, gone/went off, have an aversion to"),
    Rule("dislikes", "dislikes", things.named_taste, Who.SELF, "not feeling"),
    Rule("dislikes", "hates", things.taste, _ONE, "hate+, can not stand"),
    Rule("dislikes", "avoids", things.taste, _ONE, "avoid+, try/tries to avoid"),
    Rule("likes", "", things.role, Who.THING, "be my/our, be one of my"),
    # Wishes, problems and their outcomes
    Rule("wants", "wants", o.wish, _ANY, "want/wants/need/needs, would like, request+, demand+"),
    Rule("wants", "wants to", o.action, _ANY, "want/wants/need/needs to, would like/love to"),
    Rule("plans", "plans to", o.action, _ANY, "plan/plans/decided to, be planning/going to"),
    Rule("plans", "is planning", o.wish, _ANY, "be planning"),
    Rule("issue", "", o.trouble, Who.SELF | Who.WE, "can not access, can not log/sign in/into, not received"),
    _deed("accepted", o.matter, _ANY, "accepted, agreed to, took, will take"),
    _deed("received", o.matter, _ANY, "received/got"),
    _deed("returned", o.matter, _ANY, "returned, sent back"),
    _deed("cancelled", o.thing, _ANY, "cancelled/canceled, called off"),
    Rule("issue", "", things.state, Who.THING, "be broken/damaged/faulty/late/delayed/missing/down/overdue"),
    Rule("issue", "", things.state, Who.THING, "broke, not working/work/loading/load, stopped working"),
    Rule("issue", "", things.state, Who.THING, "keeps crashing/freezing, arrived/came broken/damaged/late"),
    Rule("resolved", "", things.state, Who.THING, "be fixed/resolved/repaired/refunded/replaced"),
    Rule("resolved", "", things.state, Who.THING, "be working again/now, works again/now"),
    Rule("received", "", things.state, Who.THING, "arrived, be delivered/processed/issued, came through"),
    Rule("cancelled", "", things.state, Who.THING, "be/got cancelled/canceled, be off"),
    # Events
    _deed("bought", o.thing, _ANY, "bought/purchased"),
    _deed("ordered", o.thing, _ANY, "ordered"),
    _deed("booked", o.thing, _ANY, "booked"),
    _deed("visited", o.title, _ANY, "visited, travelled/traveled/flew to"),
    _deed("visited", o.known_place, _ANY, "went to, was/were in, have been to"),
    _deed("watched", o.title, _ANY, "watched/rewatched"),
    _deed("read", o.title, _ANY, "read/reread, finished reading"),
    _deed("finished", o.title, _ANY, "finished"),
    # Attributes
    Rule("assigned_to", "is assigned to", things.assignee, Who.THING, "be/got assigned/reassigned to"),
    Rule("assigned_to", "is assigned to", things.assignee, Who.THING, "reassigned to"),
    _deed("", things.setting, Who.SELF | Who.WE, "changed/updated/moved/rescheduled my/our/the"),
    Rule("", "", things.attribute, Who.THING, "be, be called/named, changed/moved to"),
    Rule("", "", things.attribute, Who.THING, "be/got changed/moved/pushed/postponed/rescheduled to"),
    Rule("", "", o.identity, _ONE, "be, turned"),
]


class Verb(NamedTuple):
    """One reading of the words that follow a subject."""

    end: int
    mood: Mood
    rule: Rule


def _spellings(phrases: str) -> Iterator[tuple[tuple[str, ...], Mood]]:
    for phrase in phrases.split(", "):
        for first, *rest in product(*(word.split("/") for word in phrase.split())):
            if not first.endswith("+"):
                yield (first, *rest), Mood.PLAIN
                continue
            base, stem = first[:-1], first[:-1].removesuffix("e")
            yield from (((form, *rest), Mood.PLAIN) for form in (base, f"{base}s"))
            yield ("be", f"{stem}ing", *rest), Mood.PLAIN
            yield (f"{stem}ed", *rest), Mood.PAST


_HELPERS = {words: (lead, mood) for phrases, lead, mood in _AUXILIARIES for words, _ in _spellings(phrases)}
_PHRASES: dict[tuple[str, ...], list[tuple[Mood, Rule]]] = {}
for _rule in RULES:
    for _words, _mood in _spellings(_rule.phrases):
        _PHRASES.setdefault(_words, []).append((_mood, _rule))
_PREFIXES = {words[:end] for words in (*_PHRASES, *_HELPERS) for end in range(1, len(words) + 1)}
_FIRST_WORDS = w.ADVERBS | {words[0] for words in _PREFIXES}
_KNOWN_WORDS = w.ADVERBS | {word for words in _PREFIXES for word in words}


def _paths(low: Words, start: int, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], int]]:
    """Each known beginning of a phrase that goes on from `path`, with the index after it."""
    for index in range(start, min(len(low), start + _LONGEST)):
        if (*path, low[index]) in _PREFIXES:
            path = (*path, low[index])
            yield path, index + 1
        elif low[index] not in w.ADVERBS:
            return


def verbs_at(low: Words, start: int) -> list[Verb]:
    """The readings of the words from `start` as a verb phrase, longest first."""
    if start >= len(low) or low[start] not in _FIRST_WORDS:
        return []
    # No reading goes past the first word that is in no phrase.
    known = tuple(takewhile(_KNOWN_WORDS.__contains__, low[start : start + _LONGEST_RUN]))
    return [Verb(start + end, mood, rule) for end, mood, rule in _verbs_of(known)]


@lru_cache(maxsize=4096)
def _verbs_of(known: tuple[str, ...]) -> list[Verb]:
    """The same few runs of words start most clauses. They are all from the tables, so no user's text is kept."""
    return _verbs(list(known), 0, "", Mood.PLAIN, _MOST_AUXILIARIES)


def _verbs(low: Words, start: int, lead: str, mood: Mood, depth: int) -> list[Verb]:
    """`lead` and `mood` come from the auxiliaries so far, of which `depth` more may follow."""
    if not lead and (start >= len(low) or low[start] not in _FIRST_WORDS):
        return []
    paths = list(_paths(low, start, ()))
    found = []
    for path, end in paths if depth else ():
        if path in _HELPERS and not (path[0] == "used" and lead == "be"):  # "I'm used to living alone"
            next_lead, adds = _HELPERS[path]
            if not adds & mood & Mood.NOT:
                found += _verbs(low, end, lead if next_lead is None else next_lead, mood | adds, depth - 1)
    # After "be", only a phrase that asks for it fits, or one that brings its own negation: "is not working".
    own = [(path, end) for path, end in paths if lead != "be" or path[0] in ("not", "no")]
    led = [((lead,), start), *_paths(low, start, (lead,))] if lead else []
    for path, end in (*led, *own):
        for form, rule in _PHRASES.get(path, ()):
            tense = Mood.PERFECT if form and lead == "have" else form
            ongoing = Mood.ONGOING if len(path) > 1 and path[1].endswith("ing") else Mood.PLAIN
            found.append(Verb(end, mood | tense | ongoing, rule))
    return sorted(found, key=lambda verb: -verb.end)
