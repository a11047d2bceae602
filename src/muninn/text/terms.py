"""The words of a text in any script: their one spelling, their search terms, and their cues."""

import re
import threading
import unicodedata

import regex
import Stemmer

from muninn.model.caches import deferred
from muninn.text.kinship import MENTIONS_OF_OTHERS
from muninn.text.vocabulary import IRREGULAR, STOP_CHARACTERS, STOP_WORDS, TOPICS

# One spelling for text that people mean to be the same: case, width, accents, digits and dashes.

_ACCENTS = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}])\p{Mn}+|(?<=\p{Cyrillic})[\u0301\u0308]"
    r"|[\p{Cf}\p{Variation_Selector}\u0640\u093c]"
)
"""Marks that writers leave out. In Indic scripts, Thai and kana a mark is part of the spelling, and stays."""
_DIGIT = regex.compile(r"[\p{Nd}--[0-9]]", regex.VERSION1)
_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "ı": "i", "ħ": "h"}
    | {"ة": "ه", "ى": "ي", "ی": "ي", "ک": "ك", "ँ": "ं"}
    | dict.fromkeys("’‘ʼ", "'")
    | dict.fromkeys("‐‑‒–−", "-")
)
_PUNCTUATION = regex.compile(r"""[,;:.!](?!\d)|(?<!\d)[,;:!]|[。、…"“”]""")
"""What people type or leave out without changing the meaning. A question mark does change it."""
_SPACE_THAT_PARTS_NOTHING = regex.compile(r"['’]| (?=[?\p{Han}])|(?<=\p{Han}) ")


def plain_wording(text: str) -> str:
    """The text less its case, spacing and punctuation, so that a sentence that is typed twice compares equal."""
    spaced = " ".join(_PUNCTUATION.sub(" ", unicodedata.normalize("NFKC", text).casefold()).split())
    return _SPACE_THAT_PARTS_NOTHING.sub("", spaced) or text.strip()


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.replace("\u200b", " ")).casefold())
    bare = _DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), bare)
    return unicodedata.normalize("NFC", bare.translate(_LETTERS))


STEMMER_VERSION: str = Stemmer.version()

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_LETTER = rf"[[\p{{L}}\p{{M}}]--{_UNSPACED}]"
_WORD = regex.compile(
    rf"(?P<run>{_UNSPACED}+)|(?P<word>[a-z](?:\+\+|#)(?!\w)|{_LETTER}+)(?:'(?:s|t|d|m|re|ve|ll)\b)?"
    r"|(?P<word>[0-9]{1,3}(?:,[0-9]{3})+\b|[0-9]+|\p{So})",
    regex.VERSION1,
)
_AS_WRITTEN = regex.compile(rf"(?=({_UNSPACED}{{1,2}}))|({_LETTER}+|\d+)", regex.VERSION1)
_CHARACTER = regex.compile(r".\p{M}*")
_WORD_BY_ITSELF = regex.compile(r"[\p{Han}\p{Hangul}]")
_ARTICLE = regex.compile(r"^(?:[وبفك]?ال|لل)(?=..)")
_LANGUAGES = {"CYRILLIC": "russian", "GREEK": "greek", "DEVANAGARI": "hindi", "TAMIL": "tamil"}
"""The stemmer for each script but the Latin, which gets the English one."""
_SUFFIXING = regex.compile(
    r"[\p{Bengali}\p{Gujarati}\p{Oriya}\p{Telugu}\p{Kannada}\p{Malayalam}\p{Sinhala}\p{Georgian}\p{Armenian}]"
)
"""Scripts with no stemmer, in which "in", "to" and "of" are endings of the word."""
_LAST_VOWEL = regex.compile(r"(?<=...)[\p{M}აეი]$")
_PARTICLES = regex.compile(r"(?:[והבלמשכ]{1,3}|[وف]?[بلك]|[وف]|[በለየከ])(?=...)")
"""What Hebrew, Arabic and Amharic write onto the start of a word."""
_SHORTEST_STEM, _LONGEST_ENDING = 3, 8
"""In a script with no stemmer, a word is found by its beginnings.

These bound how short they get, and how many there are.
"""
_LONGEST_STEMMED = 40
"""A longer word is a code or a blob, and is kept as it is."""
_local = threading.local()


def words(folded: str) -> list[str]:
    """The words of a folded text. A script without spaces gives each pair of adjacent characters."""
    found: list[str] = []
    for run, word in _WORD.findall(folded):
        if word:
            found.append(word.replace(",", ""))
            continue
        characters = _CHARACTER.findall(run)
        found += map(str.__add__, characters, characters[1:])
        found += characters if len(characters) == 1 else _WORD_BY_ITSELF.findall(run)
    return found


def is_stop_word(word: str) -> bool:
    if len(word) == 2 and not STOP_CHARACTERS.isdisjoint(word):
        return bool(_WORD_BY_ITSELF.search(word))
    return word in STOP_WORDS


def topics_of(word: str) -> list[str]:
    """The other words that a word should be found by: more general ones, and what it may be a form of."""
    if _SUFFIXING.match(word) and len(word) <= _LONGEST_STEMMED:
        return [word[:end] for end in range(max(len(word) - _LONGEST_ENDING, _SHORTEST_STEM), len(word))]
    if particles := _PARTICLES.match(word):
        return [word[start + 1 :] for start in range(particles.end())]
    return [topic for topic, told_with in TOPICS.items() if word in told_with]


def stem(word: str) -> str:
    """The term that a word shares with its other forms."""
    language = (
        "english" if word.isascii() else _LANGUAGES.get(unicodedata.name(word[0], "").partition(" ")[0])
    )
    if language is None or len(word) > _LONGEST_STEMMED:
        return _LAST_VOWEL.sub("", word) if _SUFFIXING.match(word) else _ARTICLE.sub("", word)
    stemmers = vars(_local)  # A stemmer has state, so threads cannot share one.
    if language not in stemmers:
        stemmers[language] = Stemmer.Stemmer(language, 0)
    return str(stemmers[language].stemWord(IRREGULAR.get(word, word)))


def stems_of(text: str) -> list[str]:
    """Those of a text's words that are no stop words, in order."""
    return [stem(word) for word in words(fold(text)) if not is_stop_word(word)]


def matching_words(query: str, text: str) -> tuple[str, ...]:
    """The words of `text` that the query's words would find, each once, and spelled as they are there."""
    asked = set(stems_of(query))

    def matches(written: str) -> bool:
        whole = [word for word in words(fold(written))[:1] if not is_stop_word(word)]
        return any(stem(form) in asked for word in whole for form in (word, *topics_of(word)))

    return tuple(filter(matches, dict.fromkeys(pair or word for pair, word in _AS_WRITTEN.findall(text))))


# What single words tell about a statement or a question, beyond its subject.


class Cue:
    """The cues, one bit each. They are plain integers, since NumPy is slow with the members of an enum."""

    SELF = 1
    YOU = 2
    QUESTION = 4
    TIME = 8
    NUMBER = 16
    RECENT = 32
    ME = 64
    OTHERS = 128
    OPENS_PLAY = 256
    CLOSES_PLAY = 512
    """These two are of a whole turn of the user's, which may begin or end a role-play."""


_WORDS = {
    Cue.SELF: "i im ive my me mine myself we our us ich mein meine yo mi je mon eu meu я मैं मेरा मेरी انا 我 私",
    Cue.ME: "i me we us",
    Cue.OTHERS: MENTIONS_OF_OTHERS,
    Cue.YOU: "you your yours u ur youre du dein tu vous usted voce ты вы आप तुम انت 你 您",
    Cue.TIME: """
        yesterday today tonight tomorrow ago last next recently since week weeks weekend month months year
        years monday tuesday wednesday thursday friday saturday sunday january february march april june july
        august september october november december 昨天 今天 明天 上周 下周 去年 今年 昨日 今日 明日
        前天 后天 昨晚 周末 星期 明年 月 号""",
    Cue.NUMBER: """
        two three four five six seven eight nine ten eleven twelve twenty hundred thousand twice
        两 二 三 四 五 六 七 八 九 十 百 千 万""",
    Cue.RECENT: "latest newest recent recently lately current currently now nowadays 最近 最新 现在 目前",
}
_CUES = {
    word: sum(cue for cue, table in _WORDS.items() if word in table.split())
    for word in " ".join(_WORDS.values()).split()
}

_UNMARKED = re.compile(
    r"(?:(?:so|and|but|oh|hey),? )?(?:(?:wh(?:at|ere|en|o|y|ich)|how)(?:'?s| (?:is|are|was|were|do|does|did"
    r"|have|has|about|kind|time|many|much|long))|(?:do|did|are|were|have|can|could|would|will) (?:you|u))\b"
    r"|.*(?:[吗嗎]|什么|什麼|怎么|怎麼|哪[儿里裡个]|多少|多久|[谁誰啥]|ですか|ますか)"
)
_SHORT = 100
"""In characters. Only a short message is likely to be a single question."""


def asks_unmarked(folded: str) -> bool:
    """Whether a short text is a question without its mark, as is usual in a messenger."""
    return len(folded) < _SHORT and not folded.endswith((".", "!", "。")) and bool(_UNMARKED.match(folded))


def cues_of(word: str) -> int:
    """The cues of a folded word."""
    return Cue.NUMBER if word.isdigit() else _CUES.get(word, 0)


def any_phrase(*patterns: str) -> re.Pattern[str]:
    """A pattern for any of these phrases, as whole words."""
    return deferred(re.compile, rf"(?<![\w'-])(?=\S)(?:{'|'.join(patterns)})(?![\w'-]|\.\w)", re.IGNORECASE)


ROLE_PLAY = (
    r"role[- ]?play\w*|pretend\w*|(?:act|speak|talk|answer|reply|respond) (?:as|like)|in character|improv",
    r"(?<!can )(?<!could )(?<!would )(?<!will )you(?: will|'ll)? (?:be|play)|you(?: are|'re) (?:now )?(?:an?|the|my)",
    r"I will (?:be|play) (?:the|an?)|play the (?:part|role)",
    r"mock \w+|let'?s (?:play|practi[sc]e|rehearse|say|imagine)|(?:interview|quiz) me|practi[sc]e with me",
    r"two truths|text adventure|d&d|dnd",
)
"""The phrases that open a role-play."""
_OPENS_PLAY = any_phrase(*ROLE_PLAY)
_CLOSES_PLAY = any_phrase(
    r"out of character|(?:stop|end|enough|done)(?: \w+){0,2} (?:role[- ]?play|game|pretend|practi)\w*"
)


def play_cue(turn: str) -> int:
    """The cue of a turn that closes or opens a role-play, or 0."""
    if _CLOSES_PLAY.search(turn):
        return Cue.CLOSES_PLAY
    return Cue.OPENS_PLAY if _OPENS_PLAY.search(turn.replace("’", "'")) else 0
