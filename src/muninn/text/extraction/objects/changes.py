"""Readers of things that happened, and of what they end without naming it: "I quit my job", "My dog died"."""

from muninn.model.claims import ALIVE, ANY_JOB, ANY_PARTNER, ANY_SPOUSE
from muninn.model.places import is_place
from muninn.text.extraction import words as w
from muninn.text.extraction.objects.profiles import proper_end
from muninn.text.extraction.objects.reading import Clause, Finding, finding_of, head_of, read_name
from muninn.text.extraction.phrases import date_near, phrase_end, retold, stands_alone, trimmed, undated
from muninn.text.extraction.verbs import ENDED, NOT, PERSON, RESET

_NO_MATTER = w.REMARKS | w.ABSTRACTIONS | w.FICTIONS | {"blast", "experience", "fun"}
_LIFELESS = w.TOOLS | w.POSSESSIONS | {"battery", "server", "engine", "computer", "wifi"}
_ABOUT_WORK = w.EMPLOYMENT - {"left"} | {"joined"}


def _has_no_object(c: Clause) -> bool:
    return undated(c.s, c.start, phrase_end(c.s, c.start)) == c.start


def _retelling(c: Clause) -> str:
    return f"{c.subject.name} {retold(c.s.text(c.verb, c.start))}"


def read_leaving(c: Clause) -> list[Finding]:
    if not _has_no_object(c) or c.mood & NOT or c.s.low[c.start] == "early":
        return []
    word, lead = c.s.low[c.start - 1], c.s.low[c.subject.end : c.verb]
    if not c.frame.deed and not all(each in w.ADVERBS or each in ("am", "is") for each in lead):
        return []
    text = _retelling(c) if c.frame.deed else f"{c.subject.name} is {c.s.text(c.verb, c.start)}"
    ended = Finding(ANY_JOB, c.start, c.start, text=text)
    retired = [
        ended._replace(predicate="works_as"),
        ended._replace(object=word, predicate="is_a", mood=RESET),
    ]
    return [ended, *retired] if word == "retired" else [ended]


def read_departure(c: Clause) -> list[Finding]:
    """ "I left Berlin", "I quit Acme", "I left Acme for Google"."""
    s, end = c.s, proper_end(c.s, c.start)
    rest = s.low[end : max(end + 1, phrase_end(s, end + 1))]
    if end == c.start or (phrase_end(s, end) > end and rest[0] not in w.PREPOSITIONS and end not in s.dates):
        return []
    if s.low[c.verb] == "left" and _is_outing(rest, s.low[end:]):
        return []
    left = finding_of(s, c.start, end)
    found = [left._replace(predicate=predicate) for predicate in _given_up(c, left.object.lower())]
    if found and not is_place(left.object) and rest[0] == "for" and s.low[end + 1] in w.EMPLOYERS:
        found.append(finding_of(s, end + 1, end + 2, "works_at", "works at")._replace(mood=RESET))
    return found


def _is_outing(clause: list[str], sentence: list[str]) -> bool:
    """Each is what follows the name."""
    purpose = clause[clause.index("for") :] if "for" in clause else []
    return (
        clause[0] in ("at", "around", "by")
        or not {"early", "morning", "afternoon", "back"}.isdisjoint(sentence[:8])
        or not w.SHORT_WHILES.isdisjoint(purpose)
    )


def _given_up(c: Clause, name: str) -> tuple[str, ...]:
    """A name of no known kind is denied as each thing that it could be, which ends the one that it was."""
    verb = c.s.low[c.verb]
    if is_place(name):
        return ("lives_in",) if verb == "left" else ()
    if name in w.LANGUAGES:
        return ("studies",)
    if name in w.TOOLS:
        return ("uses", "works_at") if verb in ("left", "quit") else ("uses",)
    if verb not in ("left", "quit"):
        return ()
    if name in w.EMPLOYERS or not _ABOUT_WORK.isdisjoint(c.s.low):
        return ("works_at",)
    return ("works_at", "lives_in") if c.s.is_name(c.start) else ()


def read_parting(c: Clause) -> list[Finding]:
    s = c.s
    if s.low[c.start] in ("my", "his", "her") and s.low[c.start + 1] in w.LOVERS:
        return [Finding(ANY_PARTNER, c.start, c.start + 2)]
    return read_name(c)


def read_marriage(c: Clause) -> list[Finding]:
    if not _has_no_object(c):
        return []
    status = Finding(c.s.low[c.start - 1], c.start, c.start, text=_retelling(c))
    if status.object != "divorced":
        return [status]
    text = f"{c.subject.name} is no longer married"
    return [status, Finding(ANY_SPOUSE, c.start, c.start, "spouse", text=text, mood=ENDED)]


def read_death(c: Clause) -> list[Finding]:
    """ "My dog died", "My dog Rex died", "Rex died", "My husband passed away"."""
    s, (name, kinds, first, last) = c.s, c.subject
    found = Finding(ALIVE, first, c.start, "is", text=_retelling(c))
    own, kind = s.low[first] in ("my", "our"), s.low[first + 1]
    if own and kind in w.PETS and (last - first == 2 or s.is_name(first + 2)):
        named = f" named {s.text(first + 2, last)}" * (last - first > 2)
        pet = found._replace(object=f"a {kind}{named}", predicate="", subject=c.me)
        return [pet, found._replace(subject=s.text(first + 2, last))] if named else [pet]
    if own and last - first == 2 and kind in ("wife", "husband", "spouse"):
        return [found._replace(object=ANY_SPOUSE, predicate="spouse", subject=c.me)]
    return [found] if kinds & PERSON and name.lower() not in _LIFELESS else []


def read_doing(c: Clause) -> list[Finding]:
    """A verb with its object, as an event. The date is what tells a deed from a remark."""
    s = c.s
    end = phrase_end(s, c.start)
    if end == c.start or not s.dates:
        return []
    end = trimmed(s, c.start, undated(s, c.start, end))
    if not stands_alone(s, c.start, end) or not date_near(s, c.subject.start, end):
        return []
    if s.low[c.start] == "to" or s.low[head_of(s, c.start, end)] in _NO_MATTER or s.low[c.start] == "sure":
        return []
    found = finding_of(s, c.verb, end)
    return [found._replace(text=f"{c.subject.name} {found.object}")]
