"""Facts from English text, by rules. Precision comes first, since the episode is always there to be found.

`grammar` splits a message into sentences, and `doubts` leaves out what is not asserted. `clauses` finds each subject
and looks up its verb in `verbs`. `objects` and `things` check what follows, and `wording` makes the claims.
"""

from datetime import datetime

from muninn.model.claims import Claim, displaces, ends_unnamed, slot_of, value_of
from muninn.model.normal_forms import names_reference
from muninn.model.records import MessageRole
from muninn.text.extraction import doubts
from muninn.text.extraction.clauses import ClauseReader
from muninn.text.extraction.doubts import is_playing
from muninn.text.extraction.grammar import Sentence, Who, sentences
from muninn.text.extraction.wording import claims_of

__all__ = ["extract_claims", "is_playing"]

_VOICES: dict[MessageRole | None, Who] = {
    None: ~Who(0),
    "user": ~Who(0),
    "tool": Who.OTHER | Who.THING,
    "assistant": Who.THING,
}
"""Whom each role can speak for. The "I" of a web page is not the user."""
_NAMED_ROLES: dict[str, MessageRole] = {"assistant": "assistant", "system": "system"}
"""Callers often give the role as the speaker."""
_MATTERS = ("intent", "issue", "resolution")
"""A customer who writes "Look at this report" goes on with their own request, so these count even after a preface."""
_RIVALS = 8
"""How many of a message's earlier claims on the same matter each claim is compared with."""


def extract_claims(text: str, *, me: str, role: MessageRole | None, at: datetime) -> list[Claim]:
    """What `text` asserts, in order. `me` is who "I" is, and `at`, which is aware, is when it was said.

    An assistant is believed only about the outcome of a numbered order or ticket, since the rest of what it
    says is general knowledge or an echo of what it was told.
    """
    role = role or _NAMED_ROLES.get(me.lower())
    if role == "system" or (role == "assistant" and not names_reference(text)):
        return []

    def read(said: list[Sentence]) -> list[Claim]:
        reader = ClauseReader(me, _VOICES[role], at, is_note=role is None)
        readings = (reading for each in doubts.asserted(said, me) for reading in reader.read(each))
        return [claim for clause, findings in readings for claim in claims_of(clause, findings)]

    claims = read(whole := sentences(text))
    # Most messages give no claim, and are spared the search for signs of fiction.
    if claims and (own := doubts.unstaged(whole)) != whole:
        claims = read(own)
    if claims and (first_line := doubts.preface(text)):
        introduced = read(doubts.unstaged(sentences(first_line)))
        claims = [claim for claim in claims if claim in introduced or claim.type in _MATTERS]
    if any(claim.type == "profile" for claim in claims) and doubts.is_unsure(text):
        claims = [claim for claim in claims if claim.type != "profile" or claim.subject != me]
    if role == "assistant":
        claims = [claim for claim in claims if claim.type == "resolution" and names_reference(claim.object)]
    return _last_words(claims) if len(claims) > 1 else claims


def _last_words(claims: list[Claim]) -> list[Claim]:
    """The claims without repeats, and without those that the same message goes on to take back."""
    slots: dict[str, list[tuple[int, str, Claim]]] = {}
    for position, claim in enumerate(claims):
        rivals, value = slots.setdefault(slot_of(claim), []), value_of(claim)
        recent = rivals[-_RIVALS:]
        if ends_unnamed(claim) and any(not other.negated and other.when is None for *_, other in recent):
            continue  # "I work at Globex now. I quit my job." tells of the job before.
        if all(value != other_value for _, other_value, _ in recent):
            rivals[-_RIVALS:] = [
                one for one in recent if one[2].when != claim.when or not displaces(claim, one[2])
            ]
            rivals.append((position, value, claim))
    return [claim for _, _, claim in sorted(one for rivals in slots.values() for one in rivals)]
