"""The parts of a clause, as the steps of extraction hand them to each other."""

import re
from collections.abc import Callable
from datetime import datetime
from enum import Flag, auto
from typing import NamedTuple

import regex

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
    """The object that a rule found. The other fields, where set, replace what the clause and its rule say."""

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
    """The verb with its auxiliaries and adverbs, in lower case."""
    rest: Words
    """From the verb to the end of the clause."""
    before: Words
    """What leads in to the subject, such as a date."""
    sentence: Words
    """The whole sentence, in lower case."""
    topic: str
    """What "it" or "her books" would mean here."""
    me: str
    at: datetime


# A message as sentences of prose, without code, quoted mail and the words of quotations.


# A quotation is moved to a private-use plane. It is then one word, which can be a title but never a statement.
_PLANE = 0xF0000
_SEAL = {code: _PLANE + code for code in range(128)}
_UNSEAL = {sealed: code for code, sealed in _SEAL.items()}

# A block that is never closed runs to the end, which also keeps the search linear.
_BLOCK = re.compile(
    r"<(recall|memory|system|blockquote|code|pre)\b[^<>]{0,300}>.*?(?:</\1\s*>|\Z)|(```|~~~).*?(?:\2|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_NOT_PROSE = re.compile(
    r"^(?:[ \t]*(?:>|#|//|--|\||\$ )|\t| {4}(?! *[-*\d])|.*?(?:[{}]| = |\);)).*", re.MULTILINE
)
_BULLET = re.compile(r"^ *(?:[-*•]|\d{1,2}[.)]) +", re.MULTILINE)
_WRAPPED = re.compile(r"\n(?:(?<=[^\n]{59}[\w,]\n)|(?<=,\n))(?=\w)(?![^\n:]{1,30}:|\d{1,2}[.)] )")
_QUOTATION = re.compile(
    r""""([^"]{1,2000})"|`([^`\n]{1,300})`|'(?<!\w')(\w[^\n]{0,400}?)'(?!\w)|\*(?<!\*\*)([A-Z][^*\n]{1,80})\*(?!\*)"""
)
_TYPOGRAPHY = str.maketrans(
    {"’": "'", "‘": "'", "“": '"', "”": '"', "«": '"', "»": '"', "—": " ; ", "–": "-", "…": " ; "}
    | {"\ufeff": "", "\u200b": "", "\u00ad": "", "😂": " lol ", "🤣": " lol ", "😜": " lol ", "🙃": " lol "}
)
_SYMBOL = regex.compile(r"[\p{Extended_Pictographic}\p{Co}\ufe0f]+")
_END = re.compile(
    r"([.!?\n])(?:(?<=\n)|(?<=\?)(?!\w+=)|(?<=!)|(?!\S)(?<!\b[DMSJ][rst]\.)(?<!Mrs\.)(?<!Prof\.)(?<!e\.g\.)(?<!\bvs\.)"
    r"(?!(?<=\b[A-HJ-Z]\.) (?!I\b|It\b|The\b|My\b|We\b)[A-Z])(?!(?<=\b[nN]o\.) \d))"
)
_MARKS = {
    "...": " ; ",
    ", ": " , ",
    ";": " ; ",
    ": ": " : ",
    ":\n": " : \n",
    "(": " ( ",
    ")": " ) ",
    " - ": " ; ",
}
_MARKS |= {"*": "", "[": " ; ", "]": " ; "}
_FILLER = re.compile(r"(?: ,)? (?:u[mh]+|erm|hmm)(?= )(?: ,)?| , (?:like|you know) ,", re.IGNORECASE)
_CONTRACTIONS = {
    spelling: full.split()
    for short, full in {
        "i'm im": "I am",
        "i've ive": "I have",
        "i'd": "I would",
        "i'll": "I will",
        "we're": "we are",
        "we've": "we have",
        "we'd": "we would",
        "they're": "they are",
        "they've": "they have",
        "can't cant cannot": "can not",
        "won't": "will not",
        **{f"{word}'s": f"{word} is" for word in ("it", "he", "she", "that", "name")},
        **{
            f"{word}n't {word}nt": f"{word} not"
            for word in ("do", "does", "did", "is", "are", "was", "were", "have", "has", "could", "would")
        },
    }.items()
    for spelling in short.split()
}


def is_quoted(word: str) -> bool:
    return ord(word[-1]) >= _PLANE or ord(word[0]) >= _PLANE


def text_of(words: Words) -> str:
    """The words as they were written."""
    return " ".join(words).replace(" ,", ",").translate(_UNSEAL)


def sentences(text: str) -> list[Sentence]:
    """The sentences of a text. In each, punctuation marks are words of their own, and contractions are written out."""
    parts = [*_END.split(_prose(text)), ""]
    return [(" ".join(_words(body)), mark) for body, mark in zip(parts[::2], parts[1::2], strict=True)]


def _prose(text: str) -> str:
    """`text` without code and quoted mail, with its quotations sealed and with spaces around its marks."""
    if not text.isascii():
        text = _SYMBOL.sub(" ; ", text.translate(_TYPOGRAPHY))
    text = _NOT_PROSE.sub("", _BLOCK.sub("\n", "\n".join(text.splitlines())))
    text = _BULLET.sub("", _WRAPPED.sub(" ", text))
    text = _QUOTATION.sub(_sealed, text).partition('"')[0]
    for mark, spaced in _MARKS.items():
        text = text.replace(mark, spaced)
    return text


def _sealed(match: re.Match[str]) -> str:
    quoted = match[match.lastindex or 0]
    word = " ".join(quoted.rstrip(".,").split()).translate(_SEAL)
    return f" {word or ';'} {quoted[-1] if quoted[-1] in '.,' else ''}"


def _words(sentence: str) -> Words:
    words = _FILLER.sub("", f" {sentence} ").replace(" any more", " anymore").split()
    return [part for word in words for part in _CONTRACTIONS.get(word.lower(), (word,))]
