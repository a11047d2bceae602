"""Readers of what follows a verb whose subject is a person. Each gives nothing unless the words are of its kind."""

from collections.abc import Callable, Collection
from itertools import pairwise

from muninn.model.claims import ALIVE, ANY_JOB, ANY_PARTNER, ANY_SPOUSE
from muninn.model.normal_forms import counted, matter_of
from muninn.model.places import is_place
from muninn.model.predicates import predicate_of
from muninn.text import kinship
from muninn.text.extraction import phrases as p
from muninn.text.extraction import words as w
from muninn.text.extraction.grammar import Clause, Finding, Mood, Who, Words, is_quoted, text_of

Read = Callable[[Clause], list[Finding]]

_CLOSERS = w.PHRASE_ENDS - w.AUXILIARIES - {"or"} | w.PREPOSITIONS | {"", "last", "this", "back", "area"}
_NOT_PROPER_NAMES = w.NOT_NAMES | w.CALENDAR
_FILLERS = w.PUNCTUATION | w.CONJUNCTIONS | {"now"}
_TITLE_LINKS = ("and", "in", "on", "at", "for", "a")


def closes(c: Clause, words: Words) -> bool:
    """Whether a phrase ends before these words, unlike "Berlin" in "the Berlin office" or "Berlin or Bonn"."""
    return p.at(words, 0) in _CLOSERS or not p.undated(words, c.at)


def _after(c: Clause, count: int) -> Clause:
    return c._replace(rest=c.rest[count:])


def _listed(c: Clause) -> list[Words]:
    negated = bool(c.mood & (Mood.NOT | Mood.ENDED))
    found = p.items(c.rest[p.at(c.rest, 0) == "any" :], either=negated)
    return [p.undated(item, c.at) for item in found] if c.rule.is_deed else found


def _is_one_of(word: str, nouns: Collection[str]) -> bool:
    return word.lower() in nouns or word.lower().removesuffix("s") in nouns


def former(read: Read) -> Read:
    """Makes a reader for a verb that says something only of what is over: "I'm no longer at Acme"."""
    return lambda c: read(c) if Mood.ENDED in c.mood else []


# Names and common things


def name(c: Clause) -> list[Finding]:
    found = p.undated(p.name_at(c.rest), c.at)
    whole = found and "'" not in found[-1][-2:] and closes(c, c.rest[len(found) :])
    return [Finding(text_of(found))] if whole and found[0].lower() not in _NOT_PROPER_NAMES else []


def title(c: Clause) -> list[Finding]:
    """A work or a place with a name, which may hold "and": "Klara and the Sun"."""
    words = c.rest[p.at(c.rest, 0) in w.ARTICLES and p.at(c.rest, 1) in w.ROLES :]
    words = words[p.at(words, 0) in w.ROLES :]
    found = words[:1] if words and is_quoted(words[0]) else p.name_at(words)
    while found and not is_quoted(found[0]) and p.at(words, len(found)) in _TITLE_LINKS:
        if not (more := p.undated(p.name_at(words[len(found) + 1 :]), c.at)):
            break
        found = words[: len(found) + 1 + len(more)]
    whole = p.stands_alone(found[p.at(found, 0) == "the" :]) and p.at(found, 0) not in w.CALENDAR
    return [Finding(text_of(found))] if whole and not found[-1].endswith("'s") else []


def thing(c: Clause) -> list[Finding]:
    whole = [item for item in _listed(c) if p.stands_alone(item) and item[0] not in ("up", "out", "off")]
    return [Finding(p.retold(item)) for item in whole if p.headed(item)[-1] not in w.REMARKS]


def one_of(nouns: Collection[str], endings: tuple[str, ...] = ()) -> Read:
    """Makes a reader of the things whose main noun is one of these."""

    def read(c: Clause) -> list[Finding]:
        heads = [p.headed(item) for item in _listed(c) if p.stands_alone(item)]
        known = [head for head in heads if _is_one_of(head[-1], nouns) or head[-1].lower().endswith(endings)]
        return [Finding(p.retold(head)) for head in known if len(head) < 4 and head[0] not in w.POSSESSIVES]

    return read


def habit(nouns: Collection[str]) -> Read:
    """Like `one_of`, but "I'm drinking tea" and "I don't drink coffee after six" say nothing of a habit."""

    def read(c: Clause) -> list[Finding]:
        just_now = Mood.ONGOING in c.mood and Mood.ENDED not in c.mood and "again" not in c.rest
        limited = c.mood & Mood.NOT and not w.PREPOSITIONS.isdisjoint(c.rest)
        return [] if just_now or limited else one_of(nouns)(c)

    return read


def tool(c: Clause) -> list[Finding]:
    """A product, without what it is used for."""
    heads = [p.headed(item) for item in _listed(c) if p.stands_alone(item)]
    known = [head for head in heads if head[0].lower() in w.TOOLS or p.name_at(head) == head]
    return [Finding(text_of(head)) for head in known if head[0].lower() not in w.CALENDAR]


def switch(c: Clause) -> list[Finding]:
    """The "Figma to Sketch" of "I switched from Figma to Sketch"."""
    if "to" not in c.rest[1:4] or not (new := tool(_after(c, c.rest.index("to") + 1))):
        return []
    ended = [old._replace(says="uses", mood=Mood.ENDED) for old in tool(c)]
    return [*ended, new[0]._replace(says="switched to")]


def possession(c: Clause) -> list[Finding]:
    found = []
    for item in _listed(c):
        naming = next((i for i, word in enumerate(item) if word in ("named", "called")), 0)
        head = item[:naming] or p.headed(item)
        if (
            not 0 < len(head) < 4
            or head[0] in w.POSSESSIVES | {"the", "no"}
            or head[0].endswith(("ed", "en"))
        ):
            continue
        if _is_one_of(head[-1], w.POSSESSIONS | kinship.KIN.keys()):
            text = text_of(item if naming else head)
            # "I adopted two cats" does not say how many there are now.
            found.append(Finding(text, "acquired" if c.rule.is_deed and counted(text)[0] else ""))
    return found


def vehicle(c: Clause) -> list[Finding]:
    make = name(_after(c, 1)) if p.at(c.rest, 0) in ("a", "an") else []
    return [Finding(f"{c.rest[0]} {one.object}") for one in make]


def tier(c: Clause) -> list[Finding]:
    """The "basic" of "the basic plan"."""
    phrase = p.undated(p.headed(p.phrase_at(c.rest)), c.at)
    words = phrase[p.at(phrase, 0) in w.ARTICLES | w.POSSESSIVES :]
    is_called_one = p.at(words, len(words) - 1) in ("plan", "tier", "subscription", "membership")
    level = words[:-1] if is_called_one else words
    is_clear = is_called_one or "plan" in c.subject.words or c.verb[-2:-1] in (["upgraded"], ["downgraded"])
    is_level = len(level) == 1 and (level[0].lower() in w.TIERS or (is_called_one and p.is_name(level[0])))
    return [Finding(text_of(level), "plan", "'s plan is", exclusive=True)] if is_clear and is_level else []


# NamespaceRouter


def known_place(c: Clause) -> list[Finding]:
    """A place that is in the list of places. People also move to products, teams and rooms, all with capitals."""
    return [one for one in place(c) if any(map(is_place, one.object.split(", ")))]


def place(c: Clause) -> list[Finding]:
    """Any name that could be a place's, for the verbs that are said only of homes."""
    if p.at(c.rest, 0) in ("a", "an", "our", "my") and "in" in c.rest[2:5]:  # "a small flat in Lisbon"
        link = c.rest.index("in")
        return place(_after(c, link + 1)) if c.rest[link - 1] in w.DWELLINGS else []
    spans = (c.rest[:count] for count in (3, 2, 1))
    found = p.undated(p.name_at(c.rest), c.at) or next(
        (span for span in spans if is_place(" ".join(span))), []
    )
    region = p.name_at(c.rest[len(found) + 1 :]) if p.at(c.rest, len(found)) == "," else []
    if is_place(text_of(region)):
        found = [*found, ",", *region]
    if not found or not closes(c, c.rest[len(found) :]) or found[-1].endswith("'s"):
        return []
    parts = text_of(found).replace("-", " ").split()
    is_odd = any(part.lower() in w.TOOLS | w.OPENERS or not part[1:].islower() for part in parts)
    is_odd |= not {"these", "lately", "all", "at"}.isdisjoint(c.rest)  # "I live in Miro these days"
    return [Finding(text_of(found))] if is_place(text_of(region or found)) or not is_odd else []


def new_home(c: Clause) -> list[Finding]:
    """Where someone "moved to", if it is a known place or the sentence is about a dwelling."""
    return known_place(c) if w.DWELLINGS.isdisjoint(c.sentence) else place(c)


def move(c: Clause) -> list[Finding]:
    """The "Berlin to Lisbon" of "I moved from Berlin to Lisbon". If one of them is a place, both are."""
    if "to" not in c.rest[1:6]:
        return []
    arrival = _after(c, c.rest.index("to") + 1)
    found = place(arrival) if known_place(c) or "relocated" in c.verb else new_home(arrival)
    return found or [
        old._replace(mood=Mood.ENDED, text=f"{c.subject.name} left {old.object}") for old in departure(c)
    ]


def future_home(c: Clause) -> list[Finding]:
    return [Finding(f"to move to {one.object}", says="plans") for one in known_place(c)]


# Jobs


def employer(c: Clause) -> list[Finding]:
    """A name or a kind of workplace, and the job that is held there."""
    phrase = p.headed(p.phrase_at(c.rest))
    found = name(c)
    if (p.at(phrase, 0) in ("a", "an") and phrase[-1] in w.WORKPLACES) or text_of(phrase) in w.EMPLOYERS:
        found = [Finding(text_of(phrase))]
    if not found or found[0].object.lower() in ("home", "night") or is_quoted(c.rest[0]):
        return []
    end = len(found[0].object.split())
    return found + (_job(c.rest[end + 1 :], c) if p.at(c.rest, end) == "as" else [])


def evident_employer(c: Clause) -> list[Finding]:
    """Like `employer`, but stricter, for verbs such as "joined" and "left", which are also said of friends, clubs and
    apps."""
    found = employer(c)
    evident = len(found) > 1 or not w.EMPLOYMENT.isdisjoint(c.sentence)
    return found if found and (evident or found[0].object.lower() in w.EMPLOYERS) else []


def departure(c: Clause) -> list[Finding]:
    """Reads "I left X", which ends X as a home or as an employer. If it was neither, nothing ends."""
    is_outing = not {"at", "on", "this", "early", "today"}.isdisjoint(c.rest)
    left = [] if is_outing else name(c) or known_place(c)
    predicates = ["lives_in"] if left and is_place(left[0].object) else ["works_at"]
    predicates += ["lives_in"] * (c.verb[-1] == "from")
    return [one._replace(predicate=predicate) for one in left for predicate in predicates]


def _job(words: Words, c: Clause) -> list[Finding]:
    phrase = p.undated(p.headed(p.phrase_at(words)), c.at)
    first = int(p.at(phrase, 0) in ("a", "an"))
    low = p.lowered(phrase[first:])
    is_plain = 0 < len(low) < 5 and w.JUDGEMENTS.isdisjoint(low) and w.NOT_NAMES.isdisjoint(low)
    if not is_plain or low[-1] not in w.OCCUPATIONS:
        return []
    return [Finding(text_of(phrase[first:]), "works_as", " ".join(["works as", *phrase[:first]]))]


def occupation(c: Clause) -> list[Finding]:
    """A job, and where it is held."""
    found, link = _job(c.rest, c), len(p.headed(p.phrase_at(c.rest)))
    employers = employer(_after(c, link + 1))[:1] if found and p.at(c.rest, link) == "at" else []
    return found + [Finding(one.object, "works_at", "works at") for one in employers]


def identity(c: Clause) -> list[Finding]:
    """What follows a bare "I am": an age, a diet, a job. A name is not read, since "I'm Swiss" looks the same."""
    phrase = p.lowered(p.undated(p.phrase_at(c.rest), c.at))
    bare = " ".join(phrase[p.at(phrase, 0) in ("a", "an") :])
    age = bare.removesuffix(" years old")
    if age.isdecimal() and len(age) == 2 and (age != bare or c.subject.name.startswith(c.me)):
        return [Finding(age, "age", "is aged")]
    for predicate, values in (("diet", w.DIETS), ("marital_status", w.MARITAL), ("is_a", w.IDENTITIES)):
        if bare in values:
            return [Finding(" ".join(phrase) if predicate == "is_a" else bare, predicate, "is")]
    return occupation(c) if p.at(phrase, 0) in ("a", "an") else []


def diet(c: Clause) -> list[Finding]:
    phrase = p.lowered(p.undated(p.headed(p.phrase_at(c.rest)), c.at))
    named = [word for word in phrase if word not in ("a", "the", "strict", "diet")]
    return [Finding(named[0])] if len(named) == 1 and named[0] in w.NAMED_DIETS else []


# Endings that name no value


def _is_whole(c: Clause) -> bool:
    """Whether nothing but a date follows the verb, unlike in "we broke up the monolith"."""
    rest = [word for word in c.rest if word not in _FILLERS]
    return "early" not in rest and not p.undated(rest, c.at)


def _ending(value: str, says: str) -> Read:
    def read(c: Clause) -> list[Finding]:
        return [Finding(value, text=f"{c.subject.name} {says}")] if _is_whole(c) else []

    return read


lost_job = _ending(ANY_JOB, "no longer has their job")
lost_spouse = _ending(ANY_SPOUSE, "is no longer married")
lost_partner = _ending(ANY_PARTNER, "broke up with their partner")


def parting(c: Clause) -> list[Finding]:
    """ "I broke up with Mia", "I broke up with my girlfriend", "Mia and I broke up"."""
    if c.verb[-1] == "with":
        return lost_partner(_after(c, 2)) if p.at(c.rest, 1) in kinship.PARTNERS else name(c)
    others = [
        word for word in c.subject.words if word.istitle() and word.lower() not in w.NOT_NAMES | {"user"}
    ]
    found = lost_partner(c) if Who.WE in c.subject.kinds else []
    return [Finding(text_of(others), says="is dating")] if found and others else found


def death(c: Clause) -> list[Finding]:
    """ "Rex died", "My dog died". This can only end facts, so "Battery died" does no harm."""
    last, text = c.subject.words[-1], f"{c.subject.name} died"
    if not _is_whole(c) or p.is_name(last):
        return [Finding(ALIVE, "is_a", text=text)] * _is_whole(c)
    if c.subject.name != f"{c.me}'s {last}" or last not in kinship.PETS | kinship.SPOUSES:
        return []
    value, predicate = (f"a {last}", "has") if last in kinship.PETS else (ANY_SPOUSE, "spouse")
    return [Finding(value, predicate, subject=c.me, text=text)]


def new_provider(c: Clause) -> list[Finding]:
    """The "B" of "I changed dentist, I see B now", if the sentence says that one such role has changed hands."""
    pairs = pairwise(word for word in c.sentence if word != "my")
    changed = {after for word, after in pairs if word in ("changed", "switched", "new")}
    roles = [role for role in kinship.PROVIDERS if role in changed or f"{role}s" in changed]
    found = name(c) if len(roles) == 1 else []
    return [
        Finding(one.object, predicate_of(roles[0]).name, f"'s {roles[0]} is", exclusive=True) for one in found
    ]


# Wishes, problems and their outcomes


def wish(c: Clause) -> list[Finding]:
    """A remedy, or something with a name. Most other wishes only last as long as the conversation."""
    return [one for one in thing(c)[:1] if p.names_in(one.object) or matter_of(one.object).remedy]


def action(c: Clause) -> list[Finding]:
    verb, rest = p.at(c.rest, 0), p.phrase_at(c.rest[1:])
    whole = not rest or (
        p.stands_alone(rest[p.at(rest, 0) == "to" :]) and p.headed(rest)[-1] not in w.REMARKS
    )
    concrete = rest or verb in ("cancel", "renew", "upgrade", "downgrade")
    return [Finding(f"to {p.retold([verb, *rest])}")] if verb in w.DEEDS and whole and concrete else []


def matter(c: Clause) -> list[Finding]:
    """Reads the thing that a support case is about, such as a remedy or an order."""
    found = thing(c)[:1]
    it = matter_of(found[0].object if found else "")
    return (
        found if it.kind or it.thing in w.DELIVERIES or (it.remedy and (it.reference or not it.thing)) else []
    )


def trouble(c: Clause) -> list[Finding]:
    """Reads a complaint such as "I can't log in", in which the verb is part of what is wrong."""
    phrase = p.phrase_at(c.rest)
    if not (p.stands_alone(phrase) or (not phrase and c.verb[-1] == "in")):
        return []
    problem = p.retold([*c.verb, *phrase]).replace("can not", "cannot")
    return [Finding(problem, text=f"{c.subject.name} reports a problem: {problem}", mood=Mood.PLAIN)]
