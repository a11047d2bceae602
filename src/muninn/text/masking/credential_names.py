"""What credentials are called."""

from typing import NamedTuple

from muninn.model.masks import PiiKind


class Name(NamedTuple):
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
    Name("password", ("pass", "pw", " phrase"), _PASSWORD, 3),
    Name("password", _PASSWORD_ABROAD, "|".join(_PASSWORD_ABROAD), 3),
    Name(
        "api_secret",
        ("key", "secret", "token"),
        r"(?:api|access|secret|private|auth|signing|encryption|master|account|subscription)[ _-]?key"
        r"|(?:api|client|app|webhook|signing|jwt|consumer)[ _-]?secret"
        r"|(?:api|access|auth|refresh|bearer|session|bot)[ _-]?token",
        8,
    ),
    Name(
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
