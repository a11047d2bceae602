"""One spelling for text that people mean to be the same: case, width, accents, digits and dashes."""

import unicodedata

import regex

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
