"""Values with digits in them, known by their checksum or by the words around them."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import cache
from string import ascii_lowercase
from typing import NamedTuple

from muninn.model.results import PiiKind
from muninn.text.masking import cues
from muninn.text.masking.context import WINDOW, Context, context_of, cues_in, may_be_harmless
from muninn.text.masking.view import HIDDEN, PAD, Detection, View, compact

_DOUBLED = str.maketrans("0123456789", "0246813579")
_LETTER_VALUES = {code: str(code - 87) for code in range(ord("a"), ord("z") + 1)}
_VERHOEFF_STEP = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4)

_COUNTRIES_BY_LAYOUT = {
    "11n": "no", "12n": "be", "14n": "dk fi fo gl sd", "15n": "si", "16n": "at ba ee lt mn xk", "17n": "hr",
    "18n": "cr de me rs va", "19n": "ae il so tl", "20n": "cz es se sk tn", "21n": "ly pt st", "22n": "is",
    "23n": "bi dj mr", "24n": "hu pl", "25n": "eg", "23n 1a 1c": "br",
    "2n 18c": "sa", "3n 13c": "kz lu", "3n 16c": "om", "4n 20c": "lb", "5n 12c": "ch li", "6n 16c": "tr",
    "6n 19c": "ua", "7n 16c": "gr", "8n 12c": "ad", "8n 16c": "al cy", "14n 15c": "ru",
    "3n 10c 2n": "mk", "10n 11c 2n": "fr mc", "1a 10n 12c": "it sm", "2a 12n": "fk", "2a 16n": "ge",
    "4a 10n": "nl", "4a 14n": "gb ie", "4a 15n": "iq", "4a 16n": "vg", "4a 20n": "hn ni sv",
    "4a 13c": "lv", "4a 14c": "bh", "4a 15c": "gi", "4a 16c": "pk ro", "4a 20c": "az", "4a 21c": "ps qa",
    "4a 22c": "kw", "4a 24c": "lc", "4a 4n 18c": "jo ye", "4a 5n 18c": "mt", "4a 6n 8c": "bg",
    "4a 19n 3a": "mu", "4a 20n 3a": "sc", "4c 4n 16c": "by", "4c 20n": "do", "20c": "md", "24c": "gt",
}  # fmt: skip
IBAN_LAYOUTS = {
    country: layout for layout, countries in _COUNTRIES_BY_LAYOUT.items() for country in countries.split()
}
"""What follows the check digits, by ISO 13616's registry: so many digits (n), letters (a), or either (c)."""


def passes_luhn(number: str) -> bool:
    digits = (number[::-2] + number[-2::-2].translate(_DOUBLED)).encode()
    return (sum(digits) - ord("0") * len(digits)) % 10 == 0


def passes_ean(number: str) -> bool:
    return (sum(map(int, number[::-2])) + 3 * sum(map(int, number[-2::-2]))) % 10 == 0


def passes_mod_97(iban: str) -> bool:
    """`iban` is in lower case, with no spaces."""
    return int((iban[4:] + iban[:4]).translate(_LETTER_VALUES)) % 97 == 1


def passes_verhoeff(number: str) -> bool:
    """The digits, each permuted by its place, multiply to 0 among a pentagon's rotations (0-4) and flips (5-9)."""
    product = 0
    for place, digit in enumerate(map(int, reversed(number))):
        for _ in range(place % 8):
            digit = _VERHOEFF_STEP[digit]
        turn = product + digit if product < 5 else product - digit
        product = turn % 5 + 5 * ((product < 5) != (digit < 5))
    return product == 0


_DIGIT = re.compile("[0-9]")
_RUN = re.compile(rf"[0-9][a-z0-9]*(?:(?:[ ./-]|{PAD}{{1,12}})[0-9]+){{0,40}}")
_GROUP = re.compile(r"(?<= )[0-9]")
_SIGN = re.compile(r"(?:\+ ?\(?|\(\+?)\Z")
_PART_OF_MORE = re.compile(r"(?:[a-z0-9][-_/]?|[0-9][.]|[0-9]:)\Z")
_NO_SECRET = re.compile(
    rf"{cues.NUMERIC_DATE}|\d+\.\d\d"
    r"|(?:19|20)\d\d-(?:19|20)\d\d|(?:\d{1,3}\.){3}\d{1,3}"
)
_CVV_AFTER_CARD = re.compile(
    r"[ ,|]{1,3}(?:exp[a-z]{0,7}\W{1,3})?(?:0[1-9]|1[0-2]) ?[/|] ?(?:20)?\d\d[ ,|]{1,3}"
    r"(\d{3,4})(?= ?(?:$|[\n|]|[.,;](?!\d)))"
)
"""People give a card as its number, its expiry and its CVV, with no word between."""
_LIST_GOES_ON = re.compile(r" ?(?:,|/|,? ?and|,? ?or) ?")

_ISSUED = re.compile(
    r"4\d{15}(?:\d{3})?|(?:5[0-8]|2[2-7]|35|8[12])\d{14}|6\d{15,18}|3[47]\d{13}|3[0689]\d{12}"
)
"""The prefixes and lengths of the card networks. Timestamps and IMEIs have none of them."""
_PLAIN_CARD = re.compile(
    r"""(?<=[\s,;|"'(\[])(?:\d{14,16}|\d{4}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{5})(?! \d{3}\b))(?!\w|[-.]\w)"""
)


def _is_card(number: str, context: Context) -> bool:
    plausible = (
        _ISSUED.fullmatch(number)
        or any(cue.kind == "card" for cue in context.nearby)
        or (len(number) == 13 and number[0] == "4" and not passes_ean(number))
    )
    return bool(plausible) and passes_luhn(number)


def _is_aadhaar(number: str, context: Context) -> bool:
    return number[0] >= "2" and number != number[::-1] and passes_verhoeff(number)


def _fits_a_phone(number: str, context: Context) -> bool:
    """Whether grouped digits are too few to be a list of numbers."""
    return len(number.partition("x")[0]) <= 11


class Shape(NamedTuple):
    """A value that needs no words around it. Words can still say that it is something harmless."""

    kind: PiiKind
    pattern: str
    check: Callable[[str, Context], bool] = lambda number, context: True


_WITH_COMMAS = re.compile(r"\d{4}(?:, ?\d{4}){3}")
_GAP = r"(?P<gap>[ ./_-]|  | - |\r?\n|\t)"
_SHAPES = (
    Shape("card", rf"\d{{4}}{_GAP}(?:\d{{4}}(?P=gap)){{3}}\d{{3}}(?! \d)", _is_card),
    Shape("card", rf"\d{{4}}{_GAP}\d{{4}}(?P=gap)\d{{4}}(?P=gap)\d{{1,4}}", _is_card),
    Shape(
        "card", r"\d{4}(?:(?:[ -]?\r?\n| {1,2}|-)\d{4}){3}(?![ \n]\d{4}\b)", _is_card
    ),  # as a mail wraps it
    Shape("card", rf"\d{{4}}{_GAP}\d{{6}}(?P=gap)\d{{4,5}}", _is_card),
    Shape(
        "card",
        _WITH_COMMAS.pattern,
        lambda number, context: bool(context.named or context.nearby) and _is_card(number, context),
    ),
    Shape("card", r"\d{12,19}", _is_card),
    Shape("card", rf"\d(?:(?:{PAD}{{1,12}}|[ -])?\d){{13,18}}(?! \d)", _is_card),
    Shape("national_id", r"(?!000|666)\d{3}-(?!00)\d\d-(?!0000)\d{4}"),
    Shape("national_id", r"\d{4}([ -])\d{4}\1\d{4}(?! \d{4})", _is_aadhaar),
    Shape("national_id", r"[a-z]{3}[abcfghjlpt][a-z](?!0000)\d{4}[a-z]"),
    Shape("national_id", cues.SPACED_ID),
    Shape(
        "phone",
        r"(?=(?:\D?\d){8})\d{2,4}([ .-])(?!\d{3}\1\d{3}\b(?!\1))(?:\d{2,4}\1){1,3}\d{2,4}(?! \d)"
        + cues.EXTENSION,
        _fits_a_phone,
    ),
    Shape("phone", rf"(?=\(?\+(?:\D{{0,2}}\d){{8}}){cues.PHONE}"),
    Shape("phone", rf"(?:(?:00)?1[ .-])?(?:\(\d{{3}}\) ?|\d{{3}}[ .-])\d{{3}}[ .-]\d{{4}}{cues.EXTENSION}"),
    Shape("phone", rf"(?=\(\d{{2,4}}\) ?\d{{3}}|0[1-9]\d{{0,3}}[ .-](?:\D?\d){{6}}){cues.PHONE}"),
)
_COMPILED = [
    (shape, re.compile(rf"(?:{shape.pattern})(?![a-z0-9]|[-.][0-9]|[-_][a-z0-9]{{8}})")) for shape in _SHAPES
]
_IBAN_CHARACTERS = {"n": "[0-9]", "a": "[a-z]", "c": "[a-z0-9]"}
_SPACED_ID = re.compile(rf"\b{cues.SPACED_ID}\b")
_STARTS_ANEW = re.compile(r"\d{13}|\d{3,4}-|(?<!(?<![/.-])\b\d{4} )\d{4} ")
_FOUR_AND_A_CARD = re.compile(r"(?:\d{4} ){2}(?:\d{4} \d{4} \d{4}|\d{6} \d{4,5})(?! (?:\d{4}|\d\d)\b(?!/))")
_OF_TWENTY_DIGITS = re.compile(r"\b(?:track\w*|parcel|package|shipment|usps|fedex|dhl|sim|iccid)\b\D*\Z")
_BROKEN_RUN = re.compile(
    r"\d{4}(?:-?\s+| - |_)\d{4}|\d{4}-\d{4}-?\r?\n|(?<=[a-z]{5})\d{4}[a-z]|(?<=\b[a-z]{2})\d\d(?:[ -]?[a-z0-9]{4}){2}"
    r"|\d\d \d\d \d\d [a-d]"
)
"""The first digits of a widely spaced card, a PAN, an IBAN or a National Insurance number."""
_SHORTEST_SHAPE, _SHORTEST_PHONE = 9, 8
"""Fewer characters than these cannot be a number that is known by its shape, or a phone number, so they are skipped."""
_STRETCH = 256
"""Cues are looked for once in each stretch of this many characters, not for each number, which keeps tables quick."""


def find_numbers(
    view: View, kinds: Collection[PiiKind], region: str | None, *, again: bool = False
) -> Iterator[Detection]:
    """Find secrets that are numbers.

    With `again`, the text has just been masked, so only what is near a placeholder is read.
    """
    text, position = view.lower, 0
    last: Detection | None = None
    # Only dates, phones and codes that start with letters can open with fewer than three digits.
    short = "date_of_birth" in kinds or "phone" in kinds
    cards = [pattern for shape, pattern in _COMPILED if shape.kind == "card" and "card" in kinds]
    alone = [pattern for shape, pattern in _COMPILED if shape.kind != "card" and shape.kind in kinds]
    stretch, settled, cued = -1, False, list[re.Pattern[str]]()
    while digit := _DIGIT.search(text, position):
        if last and last.kind == "card" and (card := _another_card(text, digit.start(), last)):
            yield from (both := _with_cvv(text, card))
            last, position = both[-1], both[-1].end
            continue
        run = _RUN.match(text, digit.start())
        assert run
        start, position = run.span()
        if position - start < 3 and not short and not text[start - 1].isalpha():
            continue
        if start // _STRETCH != stretch:
            stretch = start // _STRETCH
            settled = again and HIDDEN not in text[max(0, start - _STRETCH) : start + 2 * _STRETCH]
            cued = [] if settled else _cued_shapes(view, stretch * _STRETCH)
        if settled or not ((stands := _may_stand_alone(text, run, last, kinds)) or cued):
            continue
        # Reading the words around a value costs the most, so it is left for what has the shape of a secret.
        starts = _starts(text, run, last.end if last else 0, kinds)
        shapes = alone + cued if stands else cued
        if (
            _next_in_list(text, start, last)
            or (position - start >= _SHORTEST_PHONE and region and "phone" in kinds)
            or any(shape.match(text, each) for each in starts for shape in shapes)
            or ((stands or text.startswith(",", position)) and _has_checksum(text, starts, cards))
        ):
            found = _read_run(view, run, starts, last, kinds, region)
        else:
            found = _inside(text, run, kinds) if position - start > _SHORTEST_SHAPE else None
        if found:
            yield from (both := _with_cvv(text, found))
            last, position = both[-1], both[-1].end


def _with_cvv(text: str, found: Detection) -> tuple[Detection, ...]:
    cvv = found.kind == "card" and _CVV_AFTER_CARD.match(text, found.end)
    return (found, Detection(*cvv.span(1), "card")) if cvv else (found,)


def _another_card(text: str, start: int, last: Detection) -> Detection | None:
    """A valid card soon after another. Only the words since that need reading, which makes long lists quick."""
    found = start - last.end <= WINDOW and _PLAIN_CARD.match(text, start)
    if not found or not _ISSUED.fullmatch(number := compact(found[0])) or not passes_luhn(number):
        return None
    if may_be_harmless(text, last.end, start, found.end()) or cues.QUANTITY_AFTER.match(text, found.end()):
        return None
    return Detection(start, found.end(), "card")


def _has_checksum(text: str, starts: list[int], cards: list[re.Pattern[str]]) -> bool:
    """Whether a card's digits, or an IBAN, start here and add up."""
    for card in cards:
        if (found := card.match(text, starts[-1])) and passes_luhn(compact(found[0])):
            return True
    return len(starts) > 1 and any(_iban(text, each) for each in starts[:-1])


def _cued_shapes(view: View, start: int) -> list[re.Pattern[str]]:
    """The shapes of the secrets that words near a stretch of text name. Tables and logs have none."""
    near = cues_in(view.lower[max(0, start - WINDOW - 25) : start + _STRETCH + 2 * WINDOW])
    near += cues_in(view.question()) if start == 0 and view.prompt else []
    return list({shape for cue in near if cue.kind for shape in (cue.named_shape, cue.nearby_shape)})


def _may_stand_alone(
    text: str, run: re.Match[str], last: Detection | None, kinds: Collection[PiiKind]
) -> bool:
    start, end = run.span()
    if last and start - last.end < 8:
        return True
    if "phone" in kinds and (end - start >= 7 or text[start - 1] in "(+" or text[start - 2 : start] == "+ "):
        return True
    return end - start >= 11 or bool(_BROKEN_RUN.match(text, start))


def _read_run(
    view: View,
    run: re.Match[str],
    starts: list[int],
    last: Detection | None,
    kinds: Collection[PiiKind],
    region: str | None,
) -> Detection | None:
    """The first value in a run of digit groups."""
    text = view.lower
    for start in starts:
        if "bank_account" in kinds and (found := _iban(text, start)):
            return found
        context = context_of(view, start, (_WITH_COMMAS.match(text, start) or run).end())
        if context.harmless:
            # "Use this card for the order: 4111 1111 1111 1111" is spaced as a card, and speaks of one.
            spaced = context.nearby and not text[start : start + 5].isdigit()
            return (_by_shape(text, start, context, kinds) if spaced else None) or _inside(text, run, kinds)
        found = (
            _by_shape(text, start, context, kinds)
            or _by_words(view, start, context, kinds)
            or _next_in_list(text, start, last)
        )
        if found:
            return found
    if (
        "phone" in kinds
        and region
        and all(cue.kind for cue in context.named)
        and _is_national_phone(text, run, region)
    ):
        return Detection(*run.span(), "phone")
    return _inside(text, run, kinds)


def _starts(text: str, run: re.Match[str], floor: int, kinds: Collection[PiiKind]) -> list[int]:
    """Where the value may begin: at the month, letters or sign before its digits, or at the digits."""
    start, starts = run.start(), []
    reach = max(floor, start - 25)
    if "date_of_birth" in kinds and (month := cues.MONTH_BEFORE.search(text, reach, start)):
        starts.append(month.start())
    if start - 3 >= floor and _SPACED_ID.match(text, start - 3):
        starts.append(start - 3)
    if start and "a" <= text[start - 1] <= "z":
        opening = reach + len(text[reach:start].rstrip(ascii_lowercase))
        if start - 25 < opening < start and not (opening and "a" <= text[opening - 1] <= "z"):
            starts.append(opening)
    elif start and text[start - 1] in "+(" and (sign := _SIGN.search(text, max(floor, start - 3), start)):
        starts.append(sign.start())
    return [*starts, start]


def _iban(text: str, start: int) -> Detection | None:
    found = (pattern := _iban_pattern(text[start : start + 2])) and pattern.match(text, start)
    if found and passes_mod_97(compact(found[0])):
        return Detection(*found.span(), "bank_account")
    return None


def _iban_pattern(country: str) -> re.Pattern[str] | None:
    return _pattern_of_country(country) if country.isascii() and country.isalpha() else None


@cache
def _pattern_of_country(country: str) -> re.Pattern[str] | None:
    """A word after a spaced IBAN looks like one more group, so the country's own format says where it ends."""
    layout = IBAN_LAYOUTS.get(country, "").split()
    parts = [f"(?:[ -]?{_IBAN_CHARACTERS[part[-1]]}){{{part[:-1]}}}" for part in layout]
    return re.compile(rf"{country}\d\d{''.join(parts)}(?![a-z0-9])") if parts else None


def _by_shape(text: str, start: int, context: Context, kinds: Collection[PiiKind]) -> Detection | None:
    if not context.named and _PART_OF_MORE.search(text, max(0, start - 2), start):
        return None
    for shape, pattern in _COMPILED:
        found = pattern.match(text, start) if shape.kind in kinds else None
        if not found or not _is_value(text, found, shape.kind):
            continue
        if shape.kind != "card" and _named_as_another(found[0], shape.kind, context, kinds):
            continue
        if shape.check(compact(found[0]), context):
            return Detection(*found.span(), shape.kind)
    return None


def _named_as_another(value: str, kind: PiiKind, context: Context, kinds: Collection[PiiKind]) -> bool:
    return any(
        cue.kind != kind and cue.kind in kinds and cue.named_shape.fullmatch(value) for cue in context.named
    )


def _by_words(view: View, start: int, context: Context, kinds: Collection[PiiKind]) -> Detection | None:
    text = view.lower
    shapes = [(cue, cue.named_shape) for cue in context.named]
    if all(cue.kind for cue in context.named) and not _PART_OF_MORE.search(text, max(0, start - 2), start):
        shapes += [(cue, cue.nearby_shape) for cue in context.nearby]
    for cue, shape in shapes:
        found = shape.match(text, start)
        if not found or cue.kind is None or not _is_value(text, found, cue.kind):
            continue
        around = f"{view.question()} {text[max(0, start - WINDOW) : found.end() + WINDOW]}"
        if (cue.needs and not re.search(cue.needs, around)) or (cue.unless and re.search(cue.unless, around)):
            continue
        if cue.kind == "otp" and len(found[0]) > 8 and any(each.kind == "phone" for each in context.named):
            continue  # "No OTP came, my number is ..."
        if cue.kind == "card" and len(found[0]) == 4 and cues.LAST_FOUR.search(around):
            continue
        if cue.kind in kinds:
            return Detection(*found.span(), cue.kind)
    return None


def _is_value(text: str, found: re.Match[str], kind: PiiKind) -> bool:
    """Whether a match is something other than a date, a price or a quantity."""
    start, end = found.span()
    return kind == "date_of_birth" or not (
        _NO_SECRET.fullmatch(found[0])
        or cues.QUANTITY_BEFORE.search(text, max(0, start - 5), start)
        or cues.YEAR.search(text, max(0, start - 5), end)
        or cues.QUANTITY_AFTER.match(text, end)
    )


def _next_in_list(text: str, start: int, last: Detection | None) -> Detection | None:
    """The second value in "my accounts are 12345678 and 87654321": one spelled just like the first."""
    if not last or last.kind == "date_of_birth" or not _LIST_GOES_ON.fullmatch(text, last.end, start):
        return None
    end = start + last.end - last.start
    alike = _DIGIT.sub("0", text[start:end]) == _DIGIT.sub("0", text[last.start : last.end])
    if alike and end - start >= 6 and not text[end : end + 1].isalnum():
        return Detection(start, end, last.kind)
    return None


def _inside(text: str, run: re.Match[str], kinds: Collection[PiiKind]) -> Detection | None:
    """A card or an id that follows another number, as in a row of a table."""
    follows_four = _FOUR_AND_A_CARD.match(text, run.start()) and not _OF_TWENTY_DIGITS.search(
        text, max(0, run.start() - WINDOW), run.start()
    )
    for group in _GROUP.finditer(text, run.start() + 1, run.end() - _SHORTEST_SHAPE):
        start = group.start()
        # One window in ten of a long grouped number, such as a parcel's, would pass for a card.
        is_apart = _STARTS_ANEW.match(text, start) or (follows_four and start == run.start() + 5)
        if is_apart and (found := _by_shape(text, start, Context([], []), kinds)):
            return found
    return None


def _is_national_phone(text: str, run: re.Match[str], region: str) -> bool:
    if (
        not _SHORTEST_PHONE <= len(run[0]) <= 20
        or not compact(run[0]).isdigit()
        or not _is_value(text, run, "phone")
    ):
        return False
    if _PART_OF_MORE.search(text, max(0, run.start() - 2), run.start()) or re.search(
        cues.NUMERIC_DATE, run[0]
    ):
        return False
    import phonenumbers

    try:
        return phonenumbers.is_valid_number(phonenumbers.parse(run[0], region.upper()))
    except phonenumbers.NumberParseException:
        return False
