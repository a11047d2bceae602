"""Readers of things that happened, and of what they end without naming it: "I quit my job", "My dog died"."""

from muninn.model.claims import ALIVE, ANY_JOB, ANY_PARTNER, ANY_SPOUSE
from muninn.model.places import is_place
from muninn.text.extraction import words as w
from muninn.text.extraction.objects.profiles import proper_end
from muninn.text.extraction.objects.reading import Clause, Finding, finding_of, head_of, read_name
from muninn.text.extraction.phrases import date_near, phrase_end, retold, stands_alone, trimmed, undated
from muninn.text.extraction.verbs import ENDED, NOT, PERSON, RESET

_NO_MATTER = w.REMARKS | w.ABSTRACTIONS | w.FICTIONS | {"blast", "experience", "fun"}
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
    if (
        word == "quit"
        and c.s.length > c.start + 2 - c.subject.start
        and w.EMPLOYMENT.isdisjoint(c.s.low[: c.verb])
    ):
        return []  # "I smoked for years, but I quit"
    text = _retelling(c) if c.frame.deed else f"{c.subject.name} is {c.s.text(c.verb, c.start)}"
    ended = Finding(ANY_JOB, c.start, c.start, text=text)
    return [ended, ended._replace(predicate="works_as")] if word == "retired" else [ended]


def read_departure(c: Clause) -> list[Finding]:
    """ "I left Berlin", "I quit Acme". A name of no known kind is denied as each thing that it could be."""
    s, verb = c.s, c.s.low[c.verb]
    end = proper_end(s, c.start)
    rest = s.low[end : max(end + 1, phrase_end(s, end + 1))]
    if end == c.start or (phrase_end(s, end) > end and rest[0] not in w.PREPOSITIONS and end not in s.dates):
        return []
    outing = (
        "early" in rest
        or rest[0] in ("at", "around", "by")
        or rest[:2] in (["this", "morning"], ["this", "afternoon"])
    )
    if verb == "left" and (
        outing or ("for" in rest and not w.SHORT_WHILES.isdisjoint(rest[rest.index("for") :]))
    ):
        return []
    found = finding_of(s, c.start, end)
    name = found.object.lower()
    if is_place(name):
        predicates = ["lives_in"] * (verb == "left")
    elif name in w.LANGUAGES:
        predicates = ["studies"]
    elif verb not in ("left", "quit"):
        predicates = ["uses"] * (name in w.TOOLS)
    elif name in w.TOOLS:
        predicates = ["uses", "works_at"]
    else:
        for_work = name in w.EMPLOYERS or not _ABOUT_WORK.isdisjoint(s.low)
        predicates = ["works_at"] * (for_work or s.is_name(c.start)) + ["lives_in"] * (
            not for_work and s.is_name(c.start)
        )
    findings = [found._replace(predicate=predicate) for predicate in predicates]
    if "works_at" in predicates and rest[0] == "for" and s.low[end + 1] in w.EMPLOYERS:
        findings.append(
            finding_of(s, end + 1, proper_end(s, end + 1) or end, "works_at", "works at")._replace(mood=RESET)
        )
    return [one for one in findings if one.object]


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
    return [found] if kinds & PERSON and name.lower() not in w.TOOLS else []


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
