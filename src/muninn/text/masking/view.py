"""The text as rules see it: one spelling for each digit, dash and space, at unchanged offsets."""

import re
import unicodedata
from typing import NamedTuple, get_args

from muninn.model.results import PiiKind

HIDDEN = "\0"
"""Stands for each character of a placeholder. No rule reads into it or past it, so masking is idempotent."""
PAD = "\1"
"""Fills the room that is left when a spoken digit is written as one character."""

_PROMPT_WINDOW = 400
"""How many characters at the end of the previous turn are read for its question, which is where questions stand."""
_SHORT_REPLY = 80
"""In characters. A longer message is not taken as a bare answer."""
_PLACEHOLDER = re.compile(
    rf"\[(?:{'|'.join(get_args(PiiKind)).upper()})(?: ending [0-9]{{4}}|:[a-p]{{16}})?\]"
)
_NOT_ALPHANUMERIC = re.compile("[^a-z0-9]")
_SPELLINGS = {
    **dict.fromkeys("\xa0\u2002\u2003\u2007\u2009\u200a\u202f\u3000", " "),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
    **dict.fromkeys("\xad\u200b\u200e\u200f\u2060\ufeff", PAD),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("“”„", '"'),
    **dict.fromkeys("。।", "."),
    **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},
    "İ": "I",  # The one letter whose lower case is longer.
}
_ODD = re.compile(rf"[^\x00-\x7f](?<=[\d{''.join(_SPELLINGS)}])")

_DIGIT_NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_SPOKEN = {name: str(digit) for digit, name in enumerate(_DIGIT_NAMES)} | {"oh": "0"}
_REPEATS = {"double": 2, "triple": 3}
DIGIT_WORDS = frozenset({*_SPOKEN, *_REPEATS})
_DIGIT_WORD = rf"(?:(?:double|triple) )?(?:{'|'.join(_SPOKEN)})\b"
_TWO_SPOKEN = re.compile(rf" (?=[zotfsend][enwhoir]){_DIGIT_WORD}[ ,-]{{1,2}}{_DIGIT_WORD}")
"""A first check for spoken digits. It starts with a literal, so it is far cheaper than `_SPOKEN_RUN`."""
_SPOKEN_RUN = re.compile(rf"\b{_DIGIT_WORD}(?:[ ,-]{{1,2}}{_DIGIT_WORD}){{2,}}")


class Detection(NamedTuple):
    start: int
    end: int
    kind: PiiKind


class View(NamedTuple):
    cased: str
    lower: str
    """In lower case, and with digits that were read out ("four one one") as digits."""
    prompt: str
    """The turn that this text answers, as it was written."""

    def may_answer(self, word: str) -> bool:
        """Whether this is a short reply to a turn that has the word in it."""
        return len(self.lower) <= _SHORT_REPLY and word in self.prompt[-_PROMPT_WINDOW:].lower()

    def question(self) -> str:
        """The end of the previous turn, in lower case."""
        return respell(self.prompt[-_PROMPT_WINDOW:]).lower()


def view_of(text: str, prompt: str = "") -> View:
    cased = respell(text)
    lower = cased.lower()
    if _TWO_SPOKEN.search(lower.replace("-", " ")):
        lower = _SPOKEN_RUN.sub(_as_digits, lower)
    return View(cased, lower, prompt)


def compact(value: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", value)


def respell(text: str) -> str:
    """The text with its placeholders hidden, and its digits, dashes and spaces in ASCII."""
    if "[" in text:
        text = _PLACEHOLDER.sub(lambda found: HIDDEN * len(found[0]), text)
    if text.isascii():
        return text
    return _ODD.sub(lambda found: _SPELLINGS.get(found[0]) or str(unicodedata.decimal(found[0])), text)


def _as_digits(run: re.Match[str]) -> str:
    words = re.findall("[a-z]+", run[0])
    digits = "".join(
        _SPOKEN[word] * _REPEATS.get(before, 1)
        for before, word in zip(["", *words], words, strict=False)
        if word in _SPOKEN
    )
    room, gaps = len(run[0]) - len(digits), len(digits) - 1
    return "".join(d + PAD * ((room + i) // gaps) for i, d in enumerate(digits[:-1])) + digits[-1]


# What credentials are called. Every text is searched for these, so they stand apart from the rules, which load late.


class SecretName(NamedTuple):
    """What a secret is called."""

    kind: PiiKind
    hints: tuple[str, ...]
    pattern: str
    shortest: int


_PASSWORD = (
    r"pass ?word(?:s(?= are))?|passwd|pass[ _-]?phrase|(?<!door )(?<!gate )passcode(?=.{1,5}[a-z]\S{0,20}\d)"
    r"|(?:seed|recovery) phrase|(?<![a-z$])pwd|(?<![a-z])pw|(?<=_)pass"
    r"|(?<![a-z])pass(?=(?: ?= ?|: ?| : )\S{0,40}\d)|passwort|mot de passe"
    r"|(?<=[/,] )pass(?= [a-z]\S{3,40}\d)"
)
_PASSWORD_ABROAD = (
    "kennwort",
    "contraseña",
    "senha",
    "wachtwoord",
    "пароль",
    "पासवर्ड",
    "密码",
    "パスワード",
    "비밀번호",
)
NAMES = (
    SecretName("password", ("pass", "pw", " phrase"), _PASSWORD, 3),
    SecretName("password", _PASSWORD_ABROAD, "|".join(_PASSWORD_ABROAD), 3),
    SecretName(
        "api_secret",
        ("key", "secret", "token"),
        r"(?:api|access|secret|private|auth|signing|encryption|master|account|subscription)[ _-]?key"
        r"|(?:api|client|app|webhook|signing|jwt|consumer)[ _-]?secret"
        r"|(?:api|access|auth|refresh|bearer|session|bot)[ _-]?token",
        8,
    ),
    SecretName(
        "api_secret",
        ("secret", "token", "key"),
        r"secret|(?<!page.)(?<!page)(?<!next.)(?<!sync.)token"
        r"|\b(?:my|our|stripe|openai|anthropic|aws|azure|google|twilio|sendgrid|github)[ _-]?key",
        16,
    ),
)
_HINTS = sorted({hint for name in NAMES for hint in name.hints})
_ASCII_HINTS = [hint for hint in _HINTS if hint.isascii()]


def may_name_a_credential(lower: str) -> bool:
    return any(map(lower.__contains__, _ASCII_HINTS if lower.isascii() else _HINTS))
