"""What is masked before a text is stored, and the report of what was."""

from typing import Literal

from muninn.model.records import Frozen

PiiKind = Literal[
    "card", "bank_account", "national_id", "otp", "password", "api_secret", "email", "phone", "date_of_birth"
]

DEFAULT_KINDS: tuple[PiiKind, ...] = ("card", "bank_account", "national_id", "otp", "password", "api_secret")


class Masked(Frozen):
    """One value that was masked. It never holds the value."""

    kind: PiiKind
    field: str
    """Where the value was, as in `content` or `metadata.payment.card`."""
    replacement: str
    """What stands there now."""
