"""A message as sentences of words, without whatever its author does not assert: code, quotes and questions."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import accumulate

import regex

from muninn.text.dates import DateSpan, find_dates
from muninn.text.extraction.paraphrases import paraphrased
from muninn.text.extraction.words import JOKING, LABELS, QUESTION_WORDS, STAGING, WRITINGS
from muninn.text.patterns import deferred

QUOTE = "\ue000"
"""Starts the one word that stands in for a quotation, which is then a name or nothing, and never a statement."""

# A block that is never closed runs to the end, which also keeps the search linear.
_BLOCK = re.compile(
    r"<(recall|memory|system|blockquote|code|pre)\b[^<>]{0,300}>.*?(?:</\1\s*>|\Z)|(```|~~~).*?(?:\2|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_QUOTATION = re.compile(
    r""""([^"]{1,2000})"|`([^`\n]{1,300})`|'(?<!\w')(\w[^\n]{0,200}?)'(?!\w)|\*(?<!\*\*)([A-Z][^*\n]{1,80})\*(?!\*)"""
)
_NOT_PROSE = re.compile(r"[ \t]*(?:>|#|//|--|\||\$ )|\t| {4}(?! *[-*\d])|.*?(?:[{}]| = |\);)")
_BULLET = re.compile(r" *(?:[-*•]|\d{1,2}[.)]) +")
_WRAP_WIDTH = 60
_TYPOGRAPHY = {"’": "'", "‘": "'", "“": '"', "”": '"', "«": '"', "»": '"', "—": " ; ", "–": "-", "…": " ; "}
_SYMBOL = regex.compile(r"[\p{Extended_Pictographic}\p{Co}\ufe0f]+")
_INVISIBLE = re.compile("[\ufeff\u200b\u00ad]")
_END = re.compile(
    r"([.!?\n])(?:(?<=\n)|(?<=\?)(?!\w+=)|(?<=!)|(?!\S)(?<!\b[DMSJ][rst]\.)(?<!Mrs\.)(?<!Prof\.)(?<!e\.g\.)(?<!\bvs\.)"
    r"(?!(?<=\b[A-HJ-Z]\.) (?!I\b|It\b|The\b|My\b|We\b)[A-Z])(?!(?<=\b[nN]o\.) \d))"
)
_MARKS = {
    ", ": " , ",
    ";": " ; ",
    ": ": " : ",
    "(": " ( ",
    ")": " ) ",
    " - ": " ; ",
    "*": "",
    "[": " ; ",
    "]": " ; ",
}
_FILLER_WORDS = frozenset({"um", "umm", "uh", "uhh", "uhm", "er", "erm", "hmm", "like", "know"})
_FILLER = re.compile(r"(?: ,)? (?:u[mh]+|erm?|hmm)(?= )(?: ,)?| , (?:like|you know) ,", re.IGNORECASE)
_FILLED = re.compile(r" (?:u[mh]+|erm?|hmm|, like ,|, you know ,) ")
_PADDING = ["."] * 4
_LONGEST = 400
"""In words."""
_WRITING = f"(?:{'|'.join(sorted(WRITINGS))})"
_PASTING = deferred(
    re.compile,
    r"(?<!\bi )\b(?:summari[sz]e|fix|check|edit|correct|improve|polish|shorten|(?:reply|respond) to|answer|read"
    rf"|translate|rewrite|proofread)\b.{{0,40}}\b(?:this|following) +(?::|(?:\w+ )?{_WRITING}\b)"
    rf"|\bhere(?:'s| is) (?:an?|the|(?:my )?\w+'s) (?:\w+ )?{_WRITING}\b(?! address)"
    rf"|\b(?:got|received|sent(?: me)?) this {_WRITING}\b|(?<!\bi )\b(?:wrote|sent me) this *(?::|$)",
)
"""What follows one of these is a pasted text, whose "I" may be anyone."""
_PASTING_SIGNS = frozenset({"this", "following", "here", "here's"})
_NEWS = deferred(
    re.compile,
    r" *(?:did|have) i (?:tell you|told you|mention(?:ed)?)(?: that)? (?=(?:i|we)\b)",
    re.IGNORECASE,
)


class Sentence:
    """Words and marks, as written and in lower case. Full stops pad both lists, so rules can look ahead."""

    __slots__ = ("_dates", "_quotes", "at", "length", "low", "words")

    def __init__(self, words: list[str], low: list[str], quotes: list[str], at: datetime) -> None:
        self.length = len(words)
        self.words, self.low, self.at = words + _PADDING, low + _PADDING, at
        self._quotes = quotes
        self._dates: dict[int, tuple[int, DateSpan]] | None = None

    def text(self, start: int, end: int) -> str:
        words = self.words[start:end]
        text = " ".join(words)
        if QUOTE in text:
            text = " ".join(self._unquote(word) for word in words)
        return text.replace(" ,", ",")

    def _unquote(self, word: str) -> str:
        return self._quotes[int(word[1:])] if word[0] == QUOTE else word

    def is_name(self, index: int) -> bool:
        word = self.words[index]
        return word[0] == QUOTE or (word != self.low[index] and word != "I" and not word.startswith("I'"))

    def is_specific(self, start: int, end: int) -> bool:
        """Whether these words hold a name or a number."""
        return any(self.is_name(i) or self.low[i].strip("$€£#+")[:1].isdigit() for i in range(start, end))

    @property
    def caseless(self) -> bool:
        """Whether it is typed without capitals, so that their absence says nothing."""
        return not any(map(self.is_name, range(1, min(self.length, 30))))

    @property
    def dates(self) -> dict[int, tuple[int, DateSpan]]:
        """For each word that starts a date, the index after its last word, and the date."""
        if self._dates is None:
            self._dates = {}
            if spans := find_dates(" ".join(self.words), self.at):
                offsets = accumulate((len(word) + 1 for word in self.words), initial=0)
                index = {offset: i for i, offset in enumerate(offsets)}
                for span in spans:
                    if span.start in index and span.end + 1 in index:
                        self._dates[index[span.start]] = (index[span.end + 1], span)
        return self._dates


def _prose(text: str) -> str:
    """`text` without code and quoted mail, with each wrapped paragraph on one line."""
    kept: list[str] = []
    wrapped = False
    for line in text.splitlines():
        if _NOT_PROSE.match(line):
            line = ""
        bullet = _BULLET.match(line)
        kept.append(" " if wrapped and line[:1].isalnum() and not bullet else "\n")
        kept.append(line[bullet.end() :] if bullet else line)
        wrapped = len(line) >= _WRAP_WIDTH and not bullet
    return "".join(kept)


def _plain(text: str, quotes: list[str]) -> str:
    """`text` with spaces around its marks, and its quotations moved to `quotes`."""

    def set_aside(match: re.Match[str]) -> str:
        quoted = match[match.lastindex or 0]
        quotes.append(" ".join(quoted.rstrip(".,").split()))
        if not quotes[-1]:
            return " ; "
        return f" {QUOTE}{len(quotes) - 1} {quoted[-1] if quoted[-1] in '.,' else ''}"

    if not text.isascii():
        for fancy, plain in _TYPOGRAPHY.items():
            text = text.replace(fancy, plain)
        text = _SYMBOL.sub(" ; ", _INVISIBLE.sub("", text))
    if "<" in text or "```" in text or "~~~" in text:
        text = _BLOCK.sub("\n", text)
    if "\n" in text or "{" in text or "=" in text or text[:1] in ">#/-*":
        text = _prose(text).replace(",\n", ", ").replace(":\n", ": ")
    if '"' in text or " '" in text or "`" in text or "*" in text or text[:1] == "'":
        text = _QUOTATION.sub(set_aside, text).partition('"')[0]
    text = text.replace("...", " ; ")
    for mark, spaced in _MARKS.items():
        if mark in text:
            text = text.replace(mark, spaced)
    return text


def _asserted(low: list[str]) -> int:
    """How many of a question's words come before the asking, as in "I'm vegan, so what can I cook?"."""
    if low[0] in QUESTION_WORDS:
        return 0
    for index, word in enumerate(low[:-2]):
        if word in (",", ";", "so", "but") and low[index + 1] in QUESTION_WORDS:
            return index if len(low) - index > 3 or low[index + 1].startswith(("wh", "how", "any")) else 0
    return 0


def _is_other_speaker(label: str, me: str) -> bool:
    """Whether the words before a colon start someone else's line of a transcript."""
    lower = label.lower()
    return (
        (" " not in label or label.istitle())
        and lower.rpartition(" ")[2] not in LABELS
        and lower != me.lower()
    )


def sentences(text: str, me: str, at: datetime, *, personal: bool) -> Iterator[Sentence]:
    """A `personal` text is the user's own, or a note on the user."""
    quotes: list[str] = []
    parts = [*_END.split(_plain(text, quotes)), "", "", ""]
    other_speaker = False
    for index in range(0, len(parts) - 3, 2):
        body, mark = parts[index], parts[index + 1]
        lower = body.lower()
        low = lower.split()
        if not _PASTING_SIGNS.isdisjoint(low) and _PASTING.search(lower):
            return
        if personal and (plain := paraphrased(body, low)) is not body:
            body, lower, low = plain, plain.lower(), plain.lower().split()
        if ":" in low[1:4]:
            other_speaker = _is_other_speaker(body.partition(" :")[0].strip(), me)
        elif index and parts[index - 1] == "\n":
            other_speaker = False
        if len(low) < 2 or other_speaker:
            continue
        if low[low[0] in ("let's", "now", "please")] in STAGING and low[1] != "my":
            return
        if not _FILLER_WORDS.isdisjoint(low) and _FILLED.search(f" {lower} "):
            body = _FILLER.sub("", f" {body} ")
            low = body.lower().split()
        if mark == "?" and (news := _NEWS.match(body)):
            body = body[news.end() :]
            low = body.lower().split()
        elif mark == "?" and low:
            low = low[: _asserted(low)]
        following = parts[index + 2]
        if (
            low
            and JOKING.isdisjoint(low)
            and (len(following) > 20 or JOKING.isdisjoint(following.lower().split()))
        ):
            words = body.split()
            for start, end in _stretches(low):
                yield Sentence(words[start:end], low[start:end], quotes, at)


def _stretches(low: list[str]) -> Iterator[tuple[int, int]]:
    """Rules look over a whole sentence for each clause, so one that never ends is cut, if possible before an "I"."""
    start = 0
    while (end := start + _LONGEST) < len(low):
        end = next((cut for cut in range(end, start + _LONGEST // 2, -1) if low[cut] == "i"), end)
        yield start, end
        start = end
    yield start, len(low)
