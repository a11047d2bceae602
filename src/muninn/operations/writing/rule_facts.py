"""Running the extraction rules on a record, with what the store knows of its speaker and its conversation."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain, islice

from muninn.model.claims import USER, Claim
from muninn.model.records import MessageRole, Record
from muninn.model.times import NEVER
from muninn.operations.call import Call
from muninn.operations.faults import describe
from muninn.operations.visible import sees
from muninn.operations.writing.speakers import Cast
from muninn.store.tables import rows
from muninn.text.extraction import extract_claims, is_playing

_log = logging.getLogger("muninn")
_PLAY_TURNS = 8
"""A role-play counts as over after this many of the user's turns, or after `_PLAY_TIME`."""
_PLAY_TIME = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class Said:
    """What the rules need to know of a record."""

    content: str
    at: datetime
    speaker: str | None
    role: MessageRole | None
    session: str | None
    channel: str | None
    is_personal: bool
    """Whether it is in a person's memory."""

    @classmethod
    def of(cls, record: Record, *, is_personal: bool) -> "Said":
        return cls(
            record.content,
            record.at,
            record.speaker,
            record.role,
            record.session,
            record.channel,
            is_personal,
        )

    def claims(self) -> list[Claim]:
        """The claims of the text alone. This does not touch the store, so any thread may call it."""
        me = USER if self.is_personal and self.role else self.speaker or USER
        return extracted(self.content, me, self.role, self.at)


def in_context(
    call: Call, cast: Cast, said: Said, claims: list[Claim], unstored: Sequence[Said] = (), below: int = NEVER
) -> list[Claim]:
    """What is left of `said.claims()` once the turns before it are known. Those are read only if there are claims.

    `unstored` are the earlier turns of the same batch, and `below` is the record's own place if it is stored.
    """
    if not claims or said.role != "user":
        return claims
    earlier = (
        turn.content
        for turn in chain(reversed(unstored), _stored(call, cast.space, below))
        if (turn.role, turn.session) == ("user", said.session) and abs(said.at - turn.at) < _PLAY_TIME
    )
    if is_playing(islice(earlier, _PLAY_TURNS)):
        return []
    if said.is_personal and said.speaker and not cast.is_the_person(said.speaker, said.channel):
        return extracted(said.content, said.speaker, said.role, said.at)
    return claims


def _stored(call: Call, space: int | None, below: int) -> Iterator[Said]:
    for each in call.space_ids() if space is None else [space]:
        for row in rows.last_written(call.reader, each, 2 * _PLAY_TURNS, below):
            if row.state.status == "active" and (space is not None or sees(call, row)):
                yield Said.of(row.record, is_personal=False)


def extracted(text: str, me: str, role: MessageRole | None, at: datetime) -> list[Claim]:
    """The rules read any text at all, and a fault of theirs must not cost the caller the memory itself."""
    try:
        return extract_claims(text, me=me, role=role, at=at)
    except Exception as error:  # noqa: BLE001 - the edge of the extraction
        _log.warning("No facts were extracted from a record. Please report this. %s", describe(error))
        return []


def noted(note: str, me: str, at: datetime) -> list[Claim]:
    """The claims of a fact that a caller gave as a sentence, which may leave out its subject: "Wants a refund"."""
    if claims := extracted(note, me, None, at):
        return claims
    claims = extracted(f"The user {note[:1].lower()}{note[1:]}", me, None, at)
    # In "Likes are down" the first word is no verb, and "the user likes" would be read as a thing.
    return [claim for claim in claims if not claim.object.lower().startswith("user ")]
