"""Facts from English text, by rules. Precision comes first, since the episode is always there to be found.

`sentences` leaves out what is not asserted and applies the `paraphrases`, `clauses` finds each subject and looks its
verb up in `verbs`, `objects` reads what follows, and `wording` makes the claims.
"""

from datetime import datetime

from muninn.model.claims import Claim, displaces, ends_unnamed, slot_of, value_of
from muninn.model.normal_forms import names_reference
from muninn.model.records import MessageRole
from muninn.text.extraction.clauses import Reader
from muninn.text.extraction.sentences import sentences
from muninn.text.extraction.verbs import PERSON, SELF, THEY, THING, TOPIC, UNSAID, WE
from muninn.text.extraction.wording import claims_of

__all__ = ["extract_claims"]

_ALL = SELF | WE | PERSON | THING | TOPIC | UNSAID | THEY
_VOICES: dict[MessageRole | None, int] = {
    None: _ALL,
    "user": _ALL,
    "tool": PERSON | THING,
    "assistant": THING,
    "system": 0,
}
"""Whom each role can speak for. The "I" of a web page is not the user."""
_NAMED_ROLES: dict[str, MessageRole] = {"assistant": "assistant", "system": "system"}
"""Callers often give the role as the speaker."""
_OUTCOMES = ("refund", "replace", "cancel", "resolved", "fixed", "repaired", "delivered")


def extract_claims(text: str, *, me: str, role: MessageRole | None, at: datetime) -> list[Claim]:
    """What `text` asserts, in order. `me` is who "I" is, and `at`, which is aware, is when it was said.

    An assistant is believed only about the outcome of a numbered order or ticket, since the rest of what it
    says is general knowledge or an echo of what it was told.
    """
    role = role or _NAMED_ROLES.get(me.lower())
    voices = _VOICES[role]
    if not voices or (role == "assistant" and not _may_settle(text)):
        return []
    reader = Reader(me, voices)
    claims = [
        claim
        for sentence in sentences(text, me, at, personal=bool(voices & SELF))
        for clause, findings in reader.read(sentence)
        for claim in claims_of(clause, findings)
    ]
    if role == "assistant":
        claims = [claim for claim in claims if claim.type == "resolution" and names_reference(claim.object)]
    return _last_words(claims) if len(claims) > 1 else claims


def _may_settle(text: str) -> bool:
    """A quick test that saves reading nearly all that an assistant says."""
    lower = text.lower()
    return any(outcome in lower for outcome in _OUTCOMES) and names_reference(text)


def _last_words(claims: list[Claim]) -> list[Claim]:
    """The claims without repeats, and without those that the same message goes on to take back."""
    slots: dict[str, list[tuple[int, str, Claim]]] = {}
    for position, claim in enumerate(claims):
        rivals, value = slots.setdefault(slot_of(claim), []), value_of(claim)
        if ends_unnamed(claim) and any(not other.negated and other.when is None for *_, other in rivals[-8:]):
            continue  # "I work at Globex now. I quit my job." tells of the job before.
        if all(value != other_value for _, other_value, _ in rivals[-8:]):
            rivals[-8:] = [
                one for one in rivals[-8:] if one[2].when != claim.when or not displaces(claim, one[2])
            ]
            rivals.append((position, value, claim))
    return [claim for _, _, claim in sorted(one for rivals in slots.values() for one in rivals)]
