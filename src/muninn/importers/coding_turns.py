"""What is stored of a turn with a coding agent. Hooks and imports both make it here, so neither repeats the other."""

import re
import unicodedata
from collections import Counter
from functools import cache
from typing import Any

from muninn.importers.idempotency import joined, key_of
from muninn.model.settings.writing import MaskingSettings
from muninn.text.ground_rules import ground_rules
from muninn.text.masking import Masker
from muninn.text.turns import storable_parts
from muninn.text.unsaid import without_unsaid

_ONLY_A_COMMAND = re.compile(r"/[\w:-]+")


class Conversation:
    """The turns of one session so far.

    A hook is told no id that the transcript has too. So a turn is known by its session, its role, its text and the
    number of equal turns before it.
    """

    def __init__(self, client: str, session: str, counts: Counter[str] | None = None, last: str = "") -> None:
        self.client, self.session = client, session
        self.counts = Counter[str]() if counts is None else counts
        self.last = last

    def records(self, role: str, text: str, stretch: str | None = None) -> list[dict[str, Any]]:
        """The fields of `remember` for the next turn: none if nothing was said, and several if it is very long.

        A `stretch` names the part of the session since its last compaction.
        """
        records = []
        for part in storable_parts(said_in(text)):
            # A secret could be guessed from a digest of it, and a bare word may be the answer that gives one.
            is_bare = _masker().needs_prompt(part)
            digest = joined(self.session, role, "" if is_bare else "".join(masked(part).split()))
            # An event may be delivered twice, and a prompt sent again after an interruption.
            self.counts[digest] += is_bare or digest != self.last
            self.last = digest
            metadata = {"client": self.client, "stretch": stretch or self.session}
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


def said_in(text: str) -> str:
    said = unicodedata.normalize("NFC", without_unsaid(text)).strip()
    return "" if _ONLY_A_COMMAND.fullmatch(said) else said


def masked(text: str) -> str:
    """By the default rules."""
    return _masker().text(text)[0]


@cache
def _masker() -> Masker:
    return Masker(MaskingSettings(), b"")
