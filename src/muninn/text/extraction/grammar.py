"""The parts of a clause, as the steps of extraction hand them to each other."""

from collections.abc import Callable
from datetime import datetime
from enum import Flag, auto
from typing import NamedTuple

Words = list[str]
Sentence = tuple[str, str]
"""Its text and its closing mark."""


class Who(Flag):
    """The kinds of subject."""

    SELF = auto()
    WE = auto()
    OTHER = auto()
    """A relative, or anything with a name."""
    THING = auto()


class Mood(Flag):
    """What a verb's form and auxiliaries say."""

    PLAIN = 0
    PAST = auto()
    PERFECT = auto()
    ONGOING = auto()
    NOT = auto()
    ENDED = auto()
    USED_TO = auto()


class Subject(NamedTuple):
    name: str
    kinds: Who
    words: Words


class Finding(NamedTuple):
    """An object. The other fields, where set, replace what the clause and its rule say."""

    object: str
    predicate: str = ""
    says: str = ""
    subject: str = ""
    text: str = ""
    mood: Mood | None = None
    exclusive: bool | None = None


class Rule(NamedTuple):
    predicate: str
    says: str
    """How a fact's text words the predicate. If it is empty, the statement's own verb is used."""
    read: Callable[["Clause"], list[Finding]]
    """Gives the objects, or nothing if the words after the verb are not what this rule needs."""
    subjects: Who
    phrases: str
    adds: Mood = Mood.PLAIN
    is_deed: bool = False
    """It tells of something done, so it is dated, and means nothing when negated."""


class Clause(NamedTuple):
    subject: Subject
    rule: Rule
    mood: Mood
    verb: Words
    """With its auxiliaries and adverbs, in lower case."""
    rest: Words
    """From the verb to the end of the clause."""
    before: Words
    """What leads in to the subject, such as a date."""
    sentence: Words
    """In lower case."""
    topic: str
    """What "it" or "her books" would mean here."""
    me: str
    at: datetime
