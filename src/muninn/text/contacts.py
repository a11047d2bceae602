"""The identifiers by which a person is known, each in one canonical spelling.

Errors never repeat the value, since they end up in logs.
"""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from urllib.parse import unquote

from muninn.model.channels import IdentifierKind
from muninn.model.errors import InvalidInput, suggest

MAX_LENGTH = 512

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_NO_VALUE = frozenset(("undefined", "null", "NULL", "None", "<nil>", "NaN", "[object Object]"))
_PHONE_SCHEME = re.compile(r"^(?:tel|sms|callto|sips?):(?://)?")
_PHONE = re.compile(r"[\d\s+()./\u2010-\u2015\u2212-]+(?:[,;\s]*(?:extension|ext|x|#)[.=:\s]*\d+)?")
_WHATSAPP_SCHEME = re.compile(r"^(?:(?:whatsapp|wa):\s*|(?:https?://)?wa\.me/)")
_WHATSAPP_ID = re.compile(r"\+?(?P<user>[\d-]+|status)(?:[._]\d+)?(?::\d+)?@(?P<server>[a-z.]+)", re.ASCII)
_WHATSAPP_SCOPED_ID = re.compile(r"[a-z]{2}\.[a-z\d.]+", re.ASCII)
_WHATSAPP_NUMBERS = ("s.whatsapp.net", "c.us")
_WHATSAPP_GROUPS = ("g.us", "broadcast", "newsletter")
_EMAIL = re.compile(
    r'(?:(?:"[^"]*" ?|[^<>@]*)<)?(?P<local>[^\s@<>(),;:"]+)@(?P<domain>[^\s@<>(),;:"/?]+?)\.?>?'
)

_RENUMBERED = (
    (re.compile(r"^\+521(?=\d{10}$)"), "+52"),
    (re.compile(r"^\+55(\d\d)(?=[6-9]\d{7}$)"), r"+55\g<1>9"),
)
"""WhatsApp still uses mobile numbers as they were before Mexico dropped a 1 and Brazil added a 9."""


@dataclass(frozen=True, slots=True)
class Identifier:
    """Two identifiers are equal exactly when they name the same phone, mailbox, browser or account."""

    kind: IdentifierKind
    value: str


def parse_identifier(kind: str, value: str, region: str | None = None) -> Identifier:
    """The canonical form of an identifier. `region` is the country of numbers that name none, as in "IN".

    A WhatsApp id that is a number comes back as a `phone`, so that one number is one person everywhere.
    """
    if kind not in _PARSERS:
        raise InvalidInput(f"There is no identifier of kind {kind!r}. {suggest(str(kind), _PARSERS)}")
    if not isinstance(value, str):
        raise InvalidInput(f"{kind}: give the identifier as text, not as {type(value).__name__}.")
    if len(value) > MAX_LENGTH:
        raise InvalidInput(f"{kind}: an identifier has at most {MAX_LENGTH} characters, not {len(value)}.")
    if not value.strip():
        raise InvalidInput(f"{kind}: the identifier is empty.")
    return _PARSERS[kind](value, region)


def _exact(kind: IdentifierKind, value: str, region: str | None) -> Identifier:
    if _CONTROL.search(value):
        raise InvalidInput(f"{kind}: an identifier cannot hold control characters or half a surrogate pair.")
    if value in _NO_VALUE:
        raise InvalidInput(
            f"{kind}: this is how a program prints a missing value. All who lack one would share a memory."
        )
    return Identifier(kind, value)


def _plain(value: str) -> str:
    """Without the full-width forms and invisible direction marks that come with copied contacts."""
    visible = "".join(c for c in value if unicodedata.category(c) != "Cf")
    return unicodedata.normalize("NFKC", visible).strip()


def _email(value: str, region: str | None) -> Identifier:
    # Dots and +tags stay: only some providers ignore them, and a wrong guess would join two people.
    address = _EMAIL.fullmatch(_plain(value).lower().removeprefix("mailto:"))
    try:
        if address and not _CONTROL.search(address[0]):
            labels = map(_ascii_label, address["domain"].split("."))
            return Identifier("email", f"{address['local']}@{'.'.join(labels)}")
    except UnicodeError:
        pass
    raise InvalidInput("email: give one address, as in asha@example.com.")


def _ascii_label(label: str) -> str:
    # The "idna" codec would turn straße.de into strasse.de, which has another owner.
    if not label:
        raise UnicodeError
    return label if label.isascii() else "xn--" + label.encode("punycode").decode()


def _phone(value: str, region: str | None) -> Identifier:
    text = _plain(value).lower()
    if _WHATSAPP_SCHEME.match(text) or _WHATSAPP_ID.fullmatch(text):
        return _whatsapp(text, region)
    if _PHONE_SCHEME.match(text):
        text = _number_in_uri(text)
    return _number(text, region)


def _number_in_uri(uri: str) -> str:
    number, *parameters = re.split("[@?]", unquote(_PHONE_SCHEME.sub("", uri)))[0].split(";")
    named = dict(parameter.partition("=")[::2] for parameter in parameters)
    if not number.startswith("+") and named.get("phone-context", "").startswith("+"):
        number = named["phone-context"] + number
    return f"{number} ext {named['ext']}" if "ext" in named else number


def _whatsapp(value: str, region: str | None) -> Identifier:
    text = _WHATSAPP_SCHEME.sub("", _plain(value).lower())
    if address := _WHATSAPP_ID.fullmatch(text):
        user, server = address.group("user", "server")
        if server in _WHATSAPP_GROUPS:
            raise InvalidInput("whatsapp: this is the id of a group or a broadcast. Give the sender's id.")
        if server in _WHATSAPP_NUMBERS:
            return _number("+" + user, region)
        if server == "lid":
            return Identifier("whatsapp", f"{user}@lid")
        raise InvalidInput("whatsapp: an id ends in @s.whatsapp.net, @c.us or @lid, or is a phone number.")
    if _WHATSAPP_SCOPED_ID.fullmatch(text):
        return Identifier("whatsapp", _plain(value)[-len(text) :])
    if text.isdecimal() and _is_wa_id(text, region):
        return _number("+" + text, region)
    return _phone(text, region)


def _is_wa_id(digits: str, region: str | None) -> bool:
    """Whether bare digits start with a country code, as WhatsApp sends them, or were typed without one."""
    import phonenumbers

    def valid(text: str) -> bool:
        try:
            return phonenumbers.is_valid_number(phonenumbers.parse(text, region and region.upper()))
        except phonenumbers.NumberParseException:
            return False

    if digits.startswith("0"):
        return False
    return valid(_renumber("+" + digits)) or (len(digits) > 10 and not valid(digits))


def _renumber(number: str) -> str:
    for old, new in _RENUMBERED:
        number = old.sub(new, number)
    return number


def _number(text: str, region: str | None) -> Identifier:
    import phonenumbers

    malformed = InvalidInput("phone: this is not a whole phone number. Write it as in +91 98765 43210.")
    if not _PHONE.fullmatch(text):
        raise malformed
    country = None if text.lstrip("( ").startswith("+") else _country(region)
    try:
        number = phonenumbers.parse(text, country)
        extension = number.extension
        canonical = _renumber(phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164))
        number = phonenumbers.parse(canonical)
    except phonenumbers.NumberParseException:
        raise malformed from None
    # Possible, not valid: new ranges and test numbers are unknown to the library, and are still someone's.
    if phonenumbers.is_possible_number_with_reason(number) != phonenumbers.ValidationResult.IS_POSSIBLE:
        raise malformed
    if canonical != f"+{number.country_code}{phonenumbers.national_significant_number(number)}":
        raise malformed  # Each reading drops one trunk prefix, and "+1 11415…" has two.
    # Two extensions of one switchboard are two people.
    return Identifier("phone", f"{canonical};ext={extension}" if extension else canonical)


def _country(region: str | None) -> str:
    import phonenumbers

    if not region:
        raise InvalidInput(
            "phone: the number has no country code. Write it as in +91 98765 43210, "
            'or set `people.region` to the country of such numbers, as in "IN".'
        )
    if region.upper() not in phonenumbers.SUPPORTED_REGIONS:
        raise InvalidInput(
            f'people.region: {region!r} is not a two-letter country code, such as "IN" or "GB".'
        )
    return region.upper()


_PARSERS: dict[str, Callable[[str, str | None], Identifier]] = {
    "id": partial(_exact, "id"),
    "cookie": partial(_exact, "cookie"),
    "email": _email,
    "phone": _phone,
    "whatsapp": _whatsapp,
}
