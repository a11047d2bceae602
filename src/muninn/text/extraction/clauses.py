"""Splits a sentence into clauses, finds the subject of each, and has the rules read it."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from muninn.text import kinship
from muninn.text.extraction import words as w
from muninn.text.extraction.grammar import (
    Clause,
    Finding,
    Mood,
    Rule,
    Subject,
    Who,
    Words,
    is_quoted,
    text_of,
)
from muninn.text.extraction.phrases import at, date_in, is_name, lowered, name_at, names_in
from muninn.text.extraction.things import change_of_heart
from muninn.text.extraction.verbs import Verb, verbs_at

Reading = tuple[Clause, list[Finding]]

_BOUNDARIES = w.PUNCTUATION | w.CONJUNCTIONS
_NOT_IN_SUBJECTS = _BOUNDARIES | w.PRONOUNS | {"who", "which", "what", "how", "when", "where", "why"}
_OTHER_PEOPLE = kinship.RELATIONS | w.PRONOUNS - {"it"} | {"who", "that", "him", "her", "them", "guy"}
_ADVERBS_AFTER_VERB = w.ADVERBS - {"that", "new"}
_BEFORE_VERB = w.ADVERBS | {"no", "longer", "never"}
_FORMS_FOR_ANY_SUBJECT = w.AUXILIARIES | w.PAST_FORMS
_CUSTOMER = ("customer", "client", "caller")
_LONGEST_SUBJECT = 6
"""In words. It covers "my older sister's new flat", and keeps the search for the verb short."""
_LONGEST_SENTENCE = 400
"""In words. A longer one is read in parts, since rules look over a whole sentence for each clause."""
_NOBODY = Subject("", Who(0), [])


class _Head(NamedTuple):
    """The start of a clause. Its subject is None if that is left out."""

    start: int
    subject: Subject | None
    verb_start: int
    verbs: list[Verb]


class ClauseReader:
    """Reads one message. It remembers whom and what the last clause was about, for pronouns."""

    def __init__(self, me: str, voices: Who, said_at: datetime, *, is_note: bool) -> None:
        """`voices` are the subjects that the message can speak for. In a note, "the customer" is `me`."""
        self._me, self._voices, self._at = me, voices, said_at
        self._own_names = ("user", *_CUSTOMER) if is_note else ("user",)
        self._topic = self._person = ""

    def read(self, sentence: str) -> Iterator[Reading]:
        words = sentence.split()
        for start in range(0, len(words), _LONGEST_SENTENCE):
            yield from self._read(words[start : start + _LONGEST_SENTENCE])

    def _read(self, words: Words) -> list[Reading]:
        owner = int(at(words, 0) == "the")
        if at(words, owner).endswith("'s") and at(words, owner)[:-2] in self._own_names:
            words = ["my", *words[owner + 1 :]]
        low = lowered(words)
        heads = [head for start in self._starts(words, low) if (head := self._head(words, low, start))]
        readings: list[Reading] = []
        subject, mood, done = _NOBODY, Mood.PLAIN, 0
        for head in heads:
            if head.start < done:
                continue
            before = words[done : head.start]
            subject = head.subject or (subject if _shares_subject(lowered(before), mood) else _NOBODY)
            # In "I used to live in Rome and work at Fiat", both are over.
            is_over = not head.subject and Mood.USED_TO in mood and low[head.start - 1] == "and"
            mood, done = mood if is_over and low[head.start] != "now" else Mood.PLAIN, head.verb_start
            for rule, end, said, rest, told in self._readings(head, heads, subject, words, low):
                c = Clause(
                    subject, rule, mood | told, said, rest, before, low, self._topic, self._me, self._at
                )
                if findings := rule.read(c):
                    readings.append((c, findings))
                    self._topic = findings[0].object if len(findings) == 1 else ""
                    self._person = subject.name if Who.OTHER in subject.kinds else ""
                    mood, done = c.mood, end
                    break
            else:  # In "I've been reading Woolf and I love her work", only the second clause is a fact.
                named = names_in(text_of(words[done : done + 8])) if Who.SELF in subject.kinds else ()
                self._topic = named[0] if named else self._topic
        if not readings:
            self._topic = self._person = ""
        return [*readings, change_of_heart(*readings[-1])] if readings else []

    def _readings(
        self, head: _Head, heads: list[_Head], subject: Subject, words: Words, low: Words
    ) -> Iterator[tuple[Rule, int, Words, Words, Mood]]:
        """Each rule that fits the subject, with where its verb ends, that verb, what follows it, and its mood."""
        for end, mood, rule in head.verbs if _agrees(subject, low[head.verb_start :]) else ():
            if rule.subjects & subject.kinds & self._voices:
                stop = next((other.start for other in heads if other.start > end), len(words))
                while end < stop and words[end] in _ADVERBS_AFTER_VERB:
                    end += 1
                if "anymore" in low[end:stop] and Mood.NOT in mood:
                    mood = mood & ~Mood.NOT | Mood.ENDED
                yield rule, end, low[head.verb_start : end], words[end:stop], mood

    def _starts(self, words: Words, low: Words) -> Iterator[int]:
        """Where a clause can start. An "I" in the middle of another clause may be quoted or supposed."""
        opening = True
        for index, word in enumerate(low):
            if word not in _BOUNDARIES and (
                opening or (word in ("i", "we") and self._leads_in(words[:index]))
            ):
                yield index
            opening = word in _BOUNDARIES or (opening and word in w.OPENERS)

    def _leads_in(self, before: Words) -> bool:
        """Whether a statement can follow these words with no comma, as it can follow "I realised that" or a date."""
        last = lowered(before[-4:-1] if before[-1] == "that" else before[-3:])
        date = date_in(before, self._at) if len(before) < 6 else None
        is_date = date is not None and date[0] < 3 and date[1] == len(before)
        return is_date or (at(last, len(last) - 1) in w.FACTIVES and "not" not in last)

    def _head(self, words: Words, low: Words, start: int) -> _Head | None:
        bare = [] if is_name(words[start]) else [verb for verb in verbs_at(low, start) if verb.end < len(low)]
        for end in () if bare else range(start + 1, min(len(words), start + _LONGEST_SUBJECT + 1)):
            verbs = [] if words[end].istitle() else verbs_at(low, end)
            if verbs or low[end - 1] in w.PRONOUNS or low[end] in w.AUXILIARIES:
                subject = self._subject(words[start:end], low[start:end])
                return _Head(start, subject, end, verbs) if subject else None
        return _Head(start, None, start, bare) if bare else None

    def _subject(self, words: Words, low: Words) -> Subject | None:
        first, last, bare = low[0], low[-1], " ".join(low[low[0] == "the" :])
        if bare in ("i", *self._own_names):
            return Subject(self._me, Who.SELF, words)
        if bare == "we" or _is_couple(words, low):
            return Subject(self._me, Who.WE, words)
        if bare in ("he", "she") and self._person:
            return Subject(self._person, Who.OTHER, words)
        if bare in w.PRONOUNS:
            return _NOBODY
        if not _NOT_IN_SUBJECTS.isdisjoint(low) or first in w.OPENERS:
            return None
        kinds = Who.THING | Who.OTHER if last in kinship.RELATIONS or bare in _CUSTOMER else Who.THING
        if first in ("my", "our") and Who.SELF in self._voices and len(low) > 1:
            if (
                low[1] in kinship.RELATIONS and words[2:] and name_at(words[2:]) == words[2:]
            ):  # "my sister Ana"
                return Subject(text_of(words[2:]), Who.OTHER, words)
            return Subject(f"{self._me}'s {text_of([*words[1:-1], kinship.formal(words[-1])])}", kinds, words)
        if len(low) > 1 and (first == "the" or (first == "your" and Who.SELF not in self._voices)):
            return Subject(text_of(words[1:]), kinds if bare in _CUSTOMER else Who.THING, words)
        if first in w.NOT_NAMES or first in kinship.RELATIONS:
            return _NOBODY
        is_named = name_at(words) == words and not is_quoted(last) and first not in w.NUMBERED
        return Subject(text_of(words), kinds | Who.OTHER if is_named else kinds, words)


def _is_couple(words: Words, low: Words) -> bool:
    """Whether a subject is the speaker and one other person: "my wife and I", "me and Tom", "User and Mia"."""
    other = (
        words[2:] if low[:2] in (["me", "and"], ["user", "and"]) else words[:-2] * (low[-2:] == ["and", "i"])
    )
    return bool(other) and (name_at(other) == other or at(other, 1) in kinship.RELATIONS)


def _agrees(subject: Subject, following: Words) -> bool:
    """Whether the verb's form fits the subject. It does not in "Tools like Figma" or "I saw Bo and lives in Rome"."""
    verb = next((word for word in following if word not in _BEFORE_VERB), "")
    is_third = verb.endswith("s") and verb != "was"
    if lowered(subject.words) in (["i"], ["we"]):
        return not is_third
    is_singular = Who.OTHER in subject.kinds and subject.words[-1] not in kinship.GROUPS
    return not is_singular or is_third or verb.endswith("ed") or verb in _FORMS_FOR_ANY_SUBJECT


def _shares_subject(between: Words, mood: Mood) -> bool:
    """Whether a clause with no subject has that of the last: "I live in Berlin and work at Acme"."""
    is_plain = _OTHER_PEOPLE.isdisjoint(between) and "to" not in between[:3] and len(between) < 9
    return is_plain and (between[-1:] == ["but"] or (between[-1:] == ["and"] and Mood.NOT not in mood))
