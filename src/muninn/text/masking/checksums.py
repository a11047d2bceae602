"""Check digits, and the layouts of IBANs. A library of every country's numbers would add 6 MB to the install."""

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
