"""What is stored of a turn with a coding agent. Hooks and imports both make it here, so neither repeats the other."""

import json
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

import platformdirs

from muninn.importers.idempotency import joined, key_of
from muninn.model.settings.writing import MaskingSettings
from muninn.text.ground_rules import ground_rules
from muninn.text.masking import Masker
from muninn.text.turns import storable_parts, without_unsaid

_DIGITS_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")
_MASK = re.compile(r"(\[[A-Z_]+(?: ending \d{4})?\])")
_CREDENTIALS = ("[PASSWORD]", "[API_SECRET]")
_SHORTEST_SECRET = 6
_ONLY_A_COMMAND = re.compile(r"/[\w:-]+")


@dataclass
class Conversation:
    """The turns of one session so far.

    A hook is told no id that the transcript has too. So a turn is known by its session, its role, its text and the
    number of equal turns before it.
    """

    client: str
    session: str
    counts: dict[str, int] = field(default_factory=dict)
    """How often each turn was said, by its digest."""
    last: str = ""
    exchange: str = ""
    """Names the last prompt, together with its conclusion."""
    compactions: int = 0
    has_secret: bool = False
    """Whether the last prompt gave one."""

    @property
    def stretch(self) -> str:
        """Names the part of the session since its last compaction."""
        return _label(self.session, str(self.compactions))

    def records(self, role: str, text: str, prompt: str = "") -> list[dict[str, Any]]:
        """The fields of `remember` for the next turn: none if nothing was said, and several if it is very long.

        A conclusion may repeat a secret of its `prompt` without the words that show it to be one.
        """
        records = []
        if role == "user":
            self.has_secret = bool(_secrets_in(text))
        repeated = _secrets_in(prompt) if role == "assistant" and self.has_secret else {}
        for part in storable_parts(said_in(text)):
            # A secret could be guessed from a digest of it, and a bare word may be the answer that gives one.
            is_bare = _masker().needs_prompt(part)
            digest = joined(self.session, role, "" if is_bare else "".join(masked(part).split()))
            # An event may be delivered twice, and a prompt sent again after an interruption.
            self.counts[digest] = self.counts.get(digest, 0) + (is_bare or digest != self.last)
            self.last = digest
            if role == "user" or not self.exchange:
                self.exchange = _label(digest, str(self.counts[digest]))
            metadata = {"client": self.client, "stretch": self.stretch, "exchange": self.exchange}
            for secret, mask in repeated.items():
                part = part.replace(secret, mask)
            has_rules = any(ground_rules(part, by_user=role == "user"))
            records.append(
                {
                    "content": part,
                    "role": role,
                    "session": self.session,
                    "idempotency_key": key_of(digest, self.counts[digest]),
                    "metadata": metadata | ({"ground_rules": True} if has_rules else {}),
                }
            )
        return records


class HookNote:
    """What the hooks knew of a session or a folder, and no transcript says: its project, and whether capture was off.

    An import may come after the folder was moved or Muninn was uninstalled, so this is kept apart from both.
    """

    def __init__(self, kind: Literal["session", "folder"], name: str) -> None:
        self._path: Path = (
            platformdirs.user_state_path("muninn", appauthor=False) / "notes" / joined(kind, name)
        )

    def read(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return dict(json.loads(self._path.read_bytes()))
        return {}

    def update(self, **fields: object) -> None:
        if (new := (old := self.read()) | fields) != old:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._path.write_text(json.dumps(new))


def said_in(text: str) -> str:
    said = unicodedata.normalize("NFC", without_unsaid(text)).strip()
    return "" if _ONLY_A_COMMAND.fullmatch(said) else said


def masked(text: str) -> str:
    """By the default rules."""
    return _masker().text(text)[0]


def _secrets_in(text: str) -> dict[str, str]:
    """Its passwords and keys, each with its mask, except those that could be an ordinary word or number."""
    first, *rest = _MASK.split(masked(text))
    secrets, start = {}, len(first)
    for place, (mask, after) in enumerate(zip(rest[::2], rest[1::2], strict=True), 1):
        end = len(text) - len(after) if 2 * place == len(rest) else text.find(after, start + 1)
        secret, start = text[start:end], end + len(after)
        if (
            mask in _CREDENTIALS
            and len(secret) >= _SHORTEST_SECRET
            and not (secret.isalpha() or secret.isdigit())
        ):
            secrets[secret] = mask
    return secrets


def _label(*parts: str) -> str:
    """Without digits, so that masking never takes it for a number or a key."""
    return joined(*parts)[:12].translate(_DIGITS_AS_LETTERS)


@cache
def _masker() -> Masker:
    return Masker(MaskingSettings(), b"")
