"""Reading the words around a value. Every window has a fixed size, which keeps masking linear."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from muninn.text.masking.cues import (
    ASIDE_ENDS,
    COPULAS,
    CUES,
    HEDGES,
    LAST_FOUR,
    LINKS,
    MORE_LINKS,
    NUMBER,
    OBJECT_OF,
    OTHER_REQUEST,
    PAYING,
    REQUEST,
    Cue,
)
from muninn.text.masking.view import HIDDEN, View

WINDOW = 80
"""How many characters before and after a value are searched for cues. It is about one clause."""
_ANSWER_LENGTH = 60
"""A longer text is not a bare answer, and only its opening value can be one."""
_PROMPT_REACH = 200
"""A value that stands further into a message than this is not taken as the answer to the turn before."""

_PHRASES = [(phrase.strip(), cue) for cue in CUES for phrase in cue.phrases.split(",")]
_UNSPACED = sorted({phrase for phrase, _ in _PHRASES if phrase >= "\u3040"}, key=len, reverse=True)
_WORD = re.compile("|".join([r"[a-zß-ɏа-яё\u0900-\u0963]+|\d+", *_UNSPACED]))
_SENTENCE_END = re.compile(
    rf"\.(?<!\bno\.)(?<!\bnr\.)(?<!\bnum\.)(?<!\bacct\.)(?<!\btel\.)(?<!\.\w\.)\s|[!?;{HIDDEN}]|\n\s*\n"
)
_SENTENCE = re.compile(r"(?:[^.!?\n]|\.(?=\S))+[.!?]?")
_SPEAKER = re.compile(r"\W*(?:\w+: )?\W*(?:(?:sure|yes|yeah|ok|okay|it'?s|it is|that'?s|that is)\W+){0,3}")
_PLURALS = {"numbers", "ids", "orders"}
_LIST = re.compile(r"\d{12,}(?: \d{12,})*(?: and| or)?")
_NAMED_AFTER = re.compile(
    r"(?:,? (?:(?:is|are|was|as|that's|ist|es|est) (?=(?:my|your|the|our|his|her|meine?|ihr|[ts]u|mi|votre) )"
    r"|(?=to ))(?P<phrase>[^.,;!?\n]{1,40}))"
    r"|(?:[ -]\(?(?P<label>[a-z]{3,9}(?: number| id)?)\)?(?=[ \t]*(?:$|[\n,;\\|])))"
)


def _spellings(words: list[str]) -> set[str]:
    """A pattern for a phrase with any of its spaces left out. None are added, or "it in" would be an ITIN."""
    if len(words) == 1:
        return set(words)
    return {words[0] + gap + rest for rest in _spellings(words[1:]) for gap in ("", " ")}


_BY_PHRASE: dict[str, list[Cue]] = defaultdict(list)
for _phrase, _cue in _PHRASES:
    for _spelling in _spellings(_WORD.findall(_phrase)):
        _BY_PHRASE[_spelling].append(_cue)
_LENGTHS: dict[str, list[int]] = {}
"""By last word, how many words its phrases have, most first."""
for _last, _length in sorted(
    {(each.split(" ")[-1], each.count(" ") + 1) for each in _BY_PHRASE}, reverse=True
):
    _LENGTHS.setdefault(_last, []).append(_length)


class Context(NamedTuple):
    named: list[Cue]
    """The cues that name the value, or that it answers."""
    nearby: list[Cue]
    """The cues elsewhere in its sentence, back to the nearest one for something harmless."""

    @property
    def harmless(self) -> bool:
        """Whether the words overrule a checksum."""
        return bool(self.named) and self.named[0].lengthy


def context_of(view: View, start: int, end: int) -> Context:
    """What the words around `start:end`, or the question before them, say about that value."""
    window = view.lower[max(0, start - WINDOW) : start]
    sentence = _SENTENCE_END.split(window)[-1]
    named, nearby = _before(sentence)
    if not named:
        named = _after(view.lower, end)
    if not named:
        named, asked = _asked(view, start, window)
        nearby = nearby + asked
    return Context(named, nearby)


def cues_in(text: str) -> list[Cue]:
    """The cues of every phrase in the text, also of those that overlap."""
    words = _WORD.findall(text)
    return [
        cue
        for end, word in enumerate(words, 1)
        for length in _LENGTHS.get(word, ())
        for cue in _BY_PHRASE.get(" ".join(words[max(0, end - length) : end]), ())
    ]


def may_be_harmless(text: str, since: int, start: int, end: int) -> bool:
    """Whether the words from `since` to the value at `start:end`, or those after it, name something harmless."""
    before = cues_in(text[since:start]) if start - since > 2 else []
    return any(cue.kind is None for cue in before + _after(text, end))


def answered(view: View) -> list[str]:
    """The sentences of the previous turn that ask for something."""
    return _requests(view.question())


def _phrases(words: list[str]) -> Iterator[tuple[int, list[Cue]]]:
    """The phrases among the words, last first, each with the position after it."""
    end = len(words)
    while end:
        size = 1
        for length in _LENGTHS.get(words[end - 1], ()):
            if length <= end and (cues := _BY_PHRASE.get(" ".join(words[end - length : end]))):
                yield end, cues
                size = length
                break
        end -= size


def _before(sentence: str) -> Context:
    words = _WORD.findall(LAST_FOUR.sub("", sentence))
    named: list[Cue] = []
    nearby: list[Cue] = []
    if _LENGTHS.keys().isdisjoint(words):
        return Context(named, nearby)
    for end, cues in _phrases(words):
        if cues[0].kind is None:
            if words[-1] == "is" and any(map(str.isdigit, takewhile("for".__ne__, words[end:]))):
                continue  # In "the OTP for order 7731 is", the order has its number already.
            if cues[0].lengthy and _is_what_was_paid_for(sentence, words, end):
                continue
            if not named and _is_named(sentence, words, end):
                named = cues
                nearby = [
                    cue for _, earlier in _phrases(words[:end]) for cue in earlier if cue.kind == "card"
                ]
            break
        if MORE_LINKS.issuperset(words[end:]):
            named = named + cues
        nearby += cues
    return Context(named, nearby)


def _is_what_was_paid_for(sentence: str, words: list[str], end: int) -> bool:
    """Whether an order is only what a card paid for: it is in "the card for my order is", and not in "I paid by card
    for order"."""
    return (
        (sentence.rstrip().endswith(":") or not COPULAS.isdisjoint(words[end:]))
        and NUMBER.isdisjoint(words[end - 1 : end + 1])
        and not PAYING.isdisjoint(words[:end])
        and bool(OBJECT_OF.search(" ".join(words[:end])))
    )


def _is_named(sentence: str, words: list[str], end: int) -> bool:
    """Whether the harmless thing whose phrase stops at `end` is the value that follows the sentence."""
    rest = [word for word in words[end:] if word not in HEDGES]
    numbered = not NUMBER.isdisjoint(words[end - 1 : end + 1])
    if LINKS.issuperset(rest):
        return numbered or not sentence.rstrip().endswith(",")  # not "For my order, 4111 1111 1111 1111"
    if _PLURALS.intersection(words[end - 1 : end + 1]) and _LIST.fullmatch(
        " ".join(word for word in rest if word not in LINKS)
    ):
        return True
    aside = rest[rest[0] in NUMBER : -1]  # "The tracking number you gave me was"
    return numbered and rest[-1] in COPULAS and ASIDE_ENDS.isdisjoint(aside)


def _after(text: str, end: int) -> list[Cue]:
    """The cues in "482913 is your login code" and "555 0100 (mobile)"."""
    found = _NAMED_AFTER.match(text, end, end + WINDOW)
    if not found:
        return []
    words = _WORD.findall(found["phrase"] or found["label"])
    # In "5000 to my account" the account is not the number, so after "to" only a phrase with it counts.
    for size in (2, 3) if words[:1] == ["to"] else ():
        if cues := _BY_PHRASE.get(" ".join(words[:size])):
            return cues
    phrases = [] if words[:1] == ["to"] else [cues for _, cues in _phrases(words[:6])]
    return phrases[-1] if phrases else []


def _asked(view: View, start: int, window: str) -> Context:
    """What was asked for just before the value: in the same text, or else in the previous turn."""
    cut = max(window.rfind("?"), window.rfind("\n"))
    if cut >= 0 and _SPEAKER.fullmatch(window, cut + 1):
        return _requested("".join(_SENTENCE.findall(window[: cut + 1])[-1:]), bare=True)
    if not view.prompt or start > _PROMPT_REACH:
        return Context([], [])
    bare = len(view.lower) <= _ANSWER_LENGTH or (start < WINDOW and _SPEAKER.fullmatch(window))
    return _requested(view.question(), bare=bool(bare))


def _requests(text: str) -> list[str]:
    return [s for s in _SENTENCE.findall(text) if REQUEST.search(s) and not OTHER_REQUEST.search(s)]


def _requested(question: str, *, bare: bool) -> Context:
    phrases = [cues for request in _requests(question) for _, cues in _phrases(_WORD.findall(request))]
    secret = [cue for cues in phrases for cue in cues if cue.kind]
    harmless = [cue for cues in phrases for cue in cues if not cue.kind]
    if not bare or (secret and harmless):
        return Context([], secret)  # "Your SSN and zip code?" Only the shape can tell which is which.
    return Context(secret or harmless, [])
