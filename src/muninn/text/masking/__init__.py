"""Finding secrets and personal data in text, and replacing them before anything else sees them.

Most messages need none of the rules, and compiling them is slow, so each set is imported on first use.
"""

import hmac
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from muninn.model.errors import InvalidInput
from muninn.model.results import Masked, PiiKind
from muninn.model.settings import MaskingSettings
from muninn.text.masking.view import (
    DIGIT_WORDS,
    HIDDEN,
    Detection,
    View,
    compact,
    may_name_a_credential,
    respell,
    view_of,
)

_LETTER = r"a-z0-9ß-ɏа-яё"
_EMAIL = re.compile(
    rf"(?<![{_LETTER}_%+-])[{_LETTER}_][{_LETTER}_.%+'-]{{0,63}}+(?:@| ?[\[(]at[\])] ?)"
    rf"(?:[{_LETTER}-]{{1,63}}+(?:\.| ?[\[(]dot[\])] ?)){{1,8}}"
    rf"(?!(?:png|jpe?g|svg|gif|webp)\b)(?:xn--[a-z0-9-]+|[a-zа-я]{{2,24}})(?![{_LETTER}]|:[\w~/])"
)
_URL_START = re.compile(r"://[^\s/?]*\Z")
_SPOKEN = re.compile(
    r"\b(?:[a-z0-9]{1,32} dot ){0,3}[a-z0-9._]{1,32} at "
    r"(?:[a-z0-9]{1,32} dot ){1,3}(?:com|org|net|edu|[a-z]{2})\b"
)


def find_emails(view: View) -> Iterator[Detection]:
    text = view.lower
    if "@" in text or "at]" in text or "at)" in text:
        yield from (
            Detection(*found.span(), "email")
            for found in _EMAIL.finditer(text)
            if not _in_url(text, found.start())
        )
    if " dot " in text:
        yield from (Detection(*found.span(), "email") for found in _SPOKEN.finditer(text))


def _in_url(text: str, start: int) -> bool:
    """Whether this is the `user@host` of a URL."""
    return bool(_URL_START.search(text, max(0, start - 70), start))


_PASSES = 4
"""A placeholder can bring a value within reach of its cue, so masked text is read again until it is clean."""
_KEY_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_NAMING_KEYS = ("name", "key", "label", "field", "type", "question")
"""Forms arrive as `{"name": "password", "value": …}`, where one value says what the other is."""
_HEX_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")
_NOT_DIGITS = bytes(code for code in range(256) if code not in b"0123456789")
_TOKENS = bytes(b"x"[0] if 32 < code < 128 else 32 for code in range(256))
_LONG_TOKEN = b"x" * 14
_LONGEST_ANSWER = 80
"""In characters. A longer message has words of its own to go by, and the turn before it is not fetched."""
_HEX_ID = r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=[0-9]*[a-f])[0-9a-f]{32,128})\b"
_LONGEST_HEX_ID = 128
"""The length of a SHA-512 digest in hex."""
_PUNCTUATION = ",.!?:;-"
_AROUND_AN_ANSWER = re.compile(
    r"(?:sure|yes|yeah|no|ok|okay|um|uh|i think|(?:it|that)(?:['’]?s| is| should be)|here you go|please"
    r"|thanks|thank you)"
)


class Masker:
    """Masks by one policy. It keeps no state between calls, so threads may share it.

    `hash_key` keys the `hash` strategy. `region` is the country of phone numbers that name none.
    """

    def __init__(self, policy: MaskingSettings, hash_key: bytes, region: str | None = None) -> None:
        if policy.strategy == "hash" and not hash_key:
            raise InvalidInput("Masking by hash needs a key: without one, a short secret can be guessed.")
        self._kinds = frozenset(policy.kinds)
        self._hash_key = hash_key if policy.strategy == "hash" else None
        self._region = region
        self._presidio = None
        if policy.detector == "presidio":
            from muninn.text.masking.presidio import Presidio

            self._presidio = Presidio(policy.kinds)

    def text(
        self, text: str, field: str = "content", *, prompt: str | None = None
    ) -> tuple[str, list[Masked]]:
        """The text with its secrets replaced, and a report of each. Masking the result changes nothing.

        `prompt` is the previous turn of the conversation, which says what a bare answer is.
        """
        return self._mask(text, field, "", prompt or "")

    def needs_prompt(self, text: str) -> bool:
        """Whether the text is a bare number or token, which only the turn before it can tell from a secret."""
        if len(text) > _LONGEST_ANSWER or not self._kinds:
            return False
        rest = _AROUND_AN_ANSWER.sub(" ", text.lower()).split()
        words = [bare for word in rest if (bare := word.strip(_PUNCTUATION))]
        return bool(words) and (len(words) == 1 or _is_spelled_out(words))

    def metadata(
        self, metadata: Mapping[str, Any], field: str = "metadata"
    ) -> tuple[dict[str, Any], list[Masked]]:
        """A masked copy of JSON-like data. Keys count as the words before their values, and are masked too.

        A number that is masked becomes text.
        """
        report: list[Masked] = []
        return self._mapping(metadata, field, "", report), report

    def _mapping(
        self, mapping: Mapping[Any, Any], field: str, label: str, report: list[Masked]
    ) -> dict[Any, Any]:
        result: dict[Any, Any] = {}
        for key, value in mapping.items():
            name = base = self._value(key, field, "", report)
            # Two keys can mask to the same text, and neither value may be lost.
            while name is not key and (name in result or name in mapping):
                name = f"{base} ({len(result) + 1})" if name is base else f"{name}'"
            words = f"{label} {_words(name)}"[-80:]
            if key in ("value", "answer"):
                words = next((_words(mapping[k]) for k in _NAMING_KEYS if k in mapping), words)
            result[name] = self._value(value, f"{field}.{name}", words, report)
        return result

    def _value(self, value: Any, field: str, label: str, report: list[Masked]) -> Any:
        if isinstance(value, Mapping):
            return self._mapping(value, field, label, report)
        if isinstance(value, list | tuple):
            items = [self._value(item, f"{field}[{i}]", label, report) for i, item in enumerate(value)]
            return items if isinstance(value, list) else tuple(items)
        if isinstance(value, str):
            text = value
        elif type(value) in (int, float) and abs(value) < 1e40 and value == int(value):
            text = str(int(value))
        else:
            return value
        kind = None
        if label and may_name_a_credential(label):
            from muninn.text.masking.credentials import kind_of_key

            kind = kind_of_key(label, text)
        if kind and kind in self._kinds:
            masked = self._replacement(kind, text, text)
            found = [Masked(kind=kind, field=field, replacement=masked)]
        else:
            masked, found = self._mask(text, field, label and f"{label}: ", "")
        report += found
        return masked if found else value

    def _mask(self, text: str, field: str, label: str, prompt: str) -> tuple[str, list[Masked]]:
        report: list[Masked] = []
        text = label + text
        for _ in range(_PASSES if self._kinds else 0):
            view = view_of(text, prompt)
            findings = self._find(view, again=bool(report))
            if not findings:
                break
            entry = cache(Masked)
            pieces: list[str] = []
            done = 0
            for start, end, kind in _without_overlaps(findings, len(label)):
                replacement = self._replacement(kind, text[start:end], view.lower[start:end])
                report.append(entry(kind=kind, field=field, replacement=replacement))
                pieces += (text[done:start], replacement)
                done = end
            text = "".join(pieces) + text[done:]
        return text[len(label) :], report

    def _find(self, view: View, *, again: bool) -> list[Detection]:
        findings: list[Detection] = []
        if may_name_a_credential(view.lower) or view.may_answer("pass"):
            from muninn.text.masking.credentials import find_named

            findings += find_named(view, self._kinds)
        # Most messages have no digit and no long token, and bytes tell that faster than any pattern.
        data = view.lower.encode(errors="surrogatepass")
        if data.translate(None, _NOT_DIGITS):
            from muninn.text.masking.numbers import find_numbers

            numbers = find_numbers(view, self._kinds, self._region, again=again)
            findings += (each for each in numbers if not _is_inside_an_id(view.lower, each))
        if _LONG_TOKEN in data.translate(_TOKENS) or b" -" in data:  # or a command's option
            from muninn.text.masking.credentials import find_formats

            findings += find_formats(view, self._kinds)
        if "email" in self._kinds:
            findings += find_emails(view)
        if self._presidio:
            findings += self._presidio.find(view)
        return findings

    def _replacement(self, kind: PiiKind, value: str, plain: str) -> str:
        if self._hash_key:
            message = f"{kind}:{self._canonical(kind, value, plain)}".encode(errors="surrogatepass")
            # Letters only, so that nothing downstream takes a hash for a number or a date.
            digest = hmac.digest(self._hash_key, message, "sha256")[:8].hex().translate(_HEX_AS_LETTERS)
            return f"[{kind.upper()}:{digest}]"
        if kind == "card" and len(number := compact(plain)) >= 12 and number.isdigit():
            return f"[CARD ending {number[-4:]}]"
        return f"[{kind.upper()}]"

    def _canonical(self, kind: PiiKind, value: str, plain: str) -> str:
        """The one spelling of a value, so that it always has the same hash."""
        if kind in ("password", "api_secret"):
            return value
        if kind == "date_of_birth":
            return _date_parts(plain)
        if kind in ("phone", "email"):
            from muninn.text.contacts import parse_identifier

            try:
                return parse_identifier(kind, plain, self._region).value
            except InvalidInput:
                pass  # A national number with no region has no better spelling than its digits.
        return plain if kind == "email" else compact(plain)


def _is_inside_an_id(text: str, found: Detection) -> bool:
    """Whether a finding is part of a UUID or a hash, which may hold a cue and a number by chance: "…-2fa4-1234-…"."""
    neighbours = text[found.start - 1 : found.start] + text[found.end : found.end + 1]
    if not any(each.isalnum() or each == "-" for each in neighbours):
        return False
    start, end = max(0, found.start - _LONGEST_HEX_ID), found.end + _LONGEST_HEX_ID
    return any(
        id.start() <= found.start and found.end <= id.end() and id.span() != (found.start, found.end)
        for id in re.compile(_HEX_ID).finditer(text, start, end)
    )


def _is_spelled_out(words: list[str]) -> bool:
    """Whether these are groups of digits, typed or read out, with one other word at most, such as a month."""
    others = [word for word in words if word.isalpha() and word not in DIGIT_WORDS]
    return len(others) < 2 and sum(map(len, words)) - sum(map(len, others)) >= 3


def _date_parts(date: str) -> str:
    """A date's numbers in order of size, which is the same whether the day or the month was written first."""
    from muninn.text.masking.cues import MONTHS

    months = [number for number, month in enumerate(MONTHS, 1) if month in date]
    return str(sorted([*months, *map(int, re.findall("[0-9]+", date))]))


def _words(key: object) -> str:
    """The words of a metadata key. A key that held a secret itself gives none."""
    text = respell(str(key)[-80:])
    return "" if HIDDEN in text else " ".join(_KEY_WORD.findall(text)).lower()


def _without_overlaps(findings: list[Detection], floor: int) -> list[Detection]:
    """The findings from `floor` on, in order. Those that overlap become one, of the first one's kind."""
    kept: list[Detection] = []
    for finding in sorted(findings, key=lambda found: (found.start, -found.end, found.kind)):
        if kept and finding.start < kept[-1].end:
            kept[-1] = kept[-1]._replace(end=max(finding.end, kept[-1].end))
        elif finding.end > floor:
            kept.append(finding._replace(start=max(finding.start, floor)))
    return kept
