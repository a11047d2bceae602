"""What a reader is given and what it gives back, and the readers of plain noun phrases."""

from typing import NamedTuple

from muninn.model.normal_forms import counted
from muninn.text.extraction import words as w
from muninn.text.extraction.phrases import (
    items,
    name_end,
    retold,
    stands_alone,
    trimmed,
    undated,
)
from muninn.text.extraction.sentences import QUOTE, Sentence
from muninn.text.extraction.verbs import BE, ENDED, HAVE, NOT, Frame


class Subject(NamedTuple):
    name: str
    kinds: int
    start: int
    end: int


class Clause(NamedTuple):
    """A subject and a verb phrase, whose object would start at `start`."""

    s: Sentence
    subject: Subject
    frame: Frame
    mood: int
    verb: int
    start: int
    me: str
    topic: str
    """What "it" or "her books" would mean here."""


class Finding(NamedTuple):
    """An object and its place. The other fields, where set, replace what the clause says."""

    object: str
    start: int
    end: int
    predicate: str = ""
    says: str = ""
    subject: str = ""
    text: str = ""
    mood: int = 0
    exclusive: bool | None = None


def finding_of(s: Sentence, start: int, end: int, predicate: str = "", says: str = "") -> Finding:
    return Finding(retold(s.text(start, end)), start, end, predicate, says)


def skip(s: Sentence, index: int, words: frozenset[str]) -> int:
    limit = index + 4
    while index < limit and s.low[index] in words and not s.is_name(index):
        index += 1
    return index


def head_of(s: Sentence, start: int, end: int) -> int:
    """The index of a phrase's main noun."""
    return next((i for i in range(start + 1, end) if s.low[i] in w.PREPOSITIONS), end) - 1


def read_name(c: Clause) -> list[Finding]:
    end = undated(c.s, c.start, name_end(c.s, c.start))
    return [finding_of(c.s, c.start, end)] if end > c.start and not c.s.low[end - 1].endswith("'s") else []


def read_thing(c: Clause) -> list[Finding]:
    s, findings = c.s, []
    negated = bool(c.mood & (NOT | ENDED))
    if c.mood & BE and not c.mood & ENDED and c.frame.predicate in ("eats", "drinks", "plays"):
        thing = s.low[c.start + (s.low[c.start] == "the")]
        resumed = thing in w.FOODS and s.low[c.start + 1] == "again"
        if not (resumed or (c.mood & HAVE and thing in w.PASTIMES)):
            return []  # "I'm eating lunch" is no habit.
    if c.frame.predicate == "started" and s.low[c.start] == "eating" and s.low[c.start + 2] == "again":
        return []
    for start, end in items(s, c.start + (negated and s.low[c.start] == "any"), either=negated):
        if c.frame.deed:
            end = undated(s, start, end)
        end = trimmed(s, start, end)
        if not stands_alone(s, start, end) or s.low[start] in w.PREPOSITIONS or s.low[start] in w.PARTICLES:
            break
        if s.low[head_of(s, start, end)] in w.REMARKS:
            break
        if end - start == 1 and s.low[start].endswith("ing") and s.low[end] in ("that", "more", "like"):
            break
        findings.append(finding_of(s, start, end))
    return findings


def read_title(c: Clause) -> list[Finding]:
    """A phrase whose main noun is a proper name."""
    s = c.s
    start = c.start + (s.low[c.start] in w.ARTICLES and not s.is_name(c.start))
    if c.frame.predicate == "drives" and start == c.start:  # "I drive Tom to school"
        return []
    if s.low[start] in w.ROLES and s.is_name(start + 1):
        return read_title(c._replace(start=start + 1))
    if not s.is_name(start) or s.low[start] in w.CALENDAR:
        return []
    if s.low[start][0] == QUOTE:
        return [finding_of(s, start, start + 1)] if stands_alone(s, start, start + 1) else []
    return [one for one in read_thing(c) if s.is_specific(one.start, min(one.end, one.start + 2))]


def read_tool(c: Clause) -> list[Finding]:
    """A product or a language, without what it is used for."""
    s, findings = c.s, []
    for start, end in items(s, c.start, either=bool(c.mood & (NOT | ENDED))):
        if end == start:
            break
        end = undated(s, start, head_of(s, start, end) + 1)
        if not stands_alone(s, start, end) or s.low[start] in w.PREPOSITIONS | w.NOT_PLACES:
            break
        known = s.low[start] in w.TOOLS or s.low[start] in w.LANGUAGES
        if not (
            known or (s.low[c.verb] != "moved" and any(map(s.is_name, range(start, min(end, start + 2)))))
        ):
            break
        findings.append(finding_of(s, start, end))
    return findings


def read_possession(c: Clause) -> list[Finding]:
    s, findings = c.s, []
    for start, end in items(s, c.start):
        named = next((i for i in range(start + 1, end - 1) if s.low[i] in ("named", "called")), end)
        end = trimmed(s, start, undated(s, start, end))
        if (
            not stands_alone(s, start + (s.low[start] in ("one", "no")), end)
            or s.low[start] in ("the", "my", "our")
            or s.low[start] in w.PREPOSITIONS
        ):
            break
        head = head_of(s, start, min(named, end))
        noun = s.low[head - (head > start and s.low[head].isdecimal())]  # "an iPhone 12"
        if (
            head - start > 3
            or s.low[start].endswith(("ed", "ing"))
            or s.low[start] in ("been", "had", "got", "seen")
        ):
            break
        if noun in ("allergy", "allergies") and head > start + (s.low[start] in w.ARTICLES):
            if s.low[start] != "no":
                findings.append(Finding(s.text(head - 1, head), start, end, "allergic_to", "is allergic to"))
        elif (
            noun in w.POSSESSIONS
            or noun.removesuffix("s") in w.POSSESSIONS
            or (s.is_name(head) and s.low[start] in ("a", "an") and not c.frame.deed)
        ):
            none = s.low[start] == "no"
            found = finding_of(s, start + none, end)._replace(mood=NOT * none)
            # "I adopted two cats" does not say how many there are now.
            added = c.frame.deed and counted(found.object)[0]
            findings.append(found._replace(predicate="acquired") if added else found)
    return findings


def read_spending(c: Clause) -> list[Finding]:
    """An amount: "$12 on lunch", "5 km"."""
    s = c.s
    start = skip(s, c.start, w.VALUE_LEADS)
    return read_thing(c)[:1] if s.low[start].lstrip("$€£₹")[:1].isdigit() else []


def read_habit(c: Clause) -> list[Finding]:
    """What was given up, if it is eaten, drunk or played."""
    return [
        one._replace(predicate=predicate)
        for one in read_thing(c)
        for predicate, things in (("drinks", w.DRINKS), ("eats", w.FOODS), ("plays", w.PASTIMES))
        if c.s.low[one.end - 1] in things and not c.s.low[one.start].endswith("ing")
    ]
