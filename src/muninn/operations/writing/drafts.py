"""The first stage of a write: mask the record, and settle its time, its readers and its trust."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from muninn.model import times
from muninn.model.access import audience_of
from muninn.model.claims import USER, Claim, distinct_claims, make_claim
from muninn.model.errors import Forbidden
from muninn.model.inputs import Fields, StatedFact, seconds
from muninn.model.records import TRUST_RANK, Trust
from muninn.model.results import Dropped, Masked
from muninn.model.rows import NO_EMBEDDING, Embedding, Row
from muninn.model.times import DAY, NEVER, micros
from muninn.operations.call import Call
from muninn.operations.visible import sees
from muninn.operations.writing.speakers import Speakers, claims_of_note, is_personal
from muninn.store.tables import rows, tenants
from muninn.store.tables.lineage import id_of
from muninn.text.masking import Masker
from muninn.text.salience import salience
from muninn.text.sources import mask_credentials

_AS_GIVEN = (
    "tier",
    "speaker",
    "role",
    "session",
    "channel",
    "source",
    "key",
    "idempotency_key",
    "vector",
    "pinned",
)


class Draft(NamedTuple):
    """A version on its way to the store. A stage never changes one, but returns a copy with what it adds."""

    values: Mapping[str, Any]
    """The fields of its `Record` that do not depend on what the store holds."""
    audience: str
    trust: Trust
    """The trust that its writer declared. Its sources may lower it."""
    expires_at: int
    masked: tuple[Masked, ...]
    claims: tuple[Claim, ...]
    """The facts that its writer stated or, after `analyse`, those that the rules found."""
    needs_extraction: bool
    """Whether facts are to be extracted from its text, since its writer stated none."""

    # What else its writer asked for.
    derived_from: Sequence[str]
    """The ids of its sources as they were given, with or without "@version"."""
    if_version: int | None
    replaces: Sequence[str]
    nearest: int
    has_explicit_visibility: bool
    is_tool_turn: bool
    """Whether it is untrusted only because its role is "tool"."""
    shares_facts: bool
    """Whether its facts go to all of the tenant's agents, whoever may read it. Only the hooks ask for this."""

    # What `analyse` adds.
    embedding: Embedding = NO_EMBEDDING
    dropped: tuple[Dropped, ...] = ()
    waits_for_vectors: bool = False
    waits_for_llm: bool = False

    @property
    def idempotency_key(self) -> str | None:
        return self.values.get("idempotency_key")

    @property
    def size(self) -> int:
        """The bytes of what its writer chose to say, which count against the source's limits."""
        stated = (claim.text + claim.object for claim in self.claims)
        text = self.values["item"].body if "item" in self.values else self.values["content"]
        return len("".join((text, *stated, str(self.values.get("metadata", "")))).encode())

    def with_values(self, **values: Any) -> "Draft":
        return self._replace(values={**self.values, **values})


class Drafting:
    """Makes the drafts of one call, in order, since how a turn is masked depends on the turn before it."""

    def __init__(self, call: Call, space: int | None = None) -> None:
        """For an edit, `space` is the space of the record."""
        self._call = call
        self._masker = masker_of(call)
        self._now = call.local_now()
        self._is_personal = is_personal(call, space)
        self._speakers = Speakers(call, space)
        self._last_turns: dict[str | None, str] = {}

    def draft(
        self,
        content: str,
        fields: Fields,
        *,
        owner: str | None = None,
        turn_before: Callable[[], str] | None = None,
        share_facts: bool = False,
    ) -> Draft:
        """For an edit, `owner` is the owner of the record.

        `turn_before` fetches the last stored turn of the session. It is called only if masking needs that.
        """
        call, caller = self._call, self._call.caller
        values: dict[str, Any] = {
            name: value for name in _AS_GIVEN if (value := fields.get(name)) is not None
        }
        if self._is_personal and (speaker := values.get("speaker")):
            if "role" not in values and (role := self._speakers.role_of(speaker)):
                values["role"] = role
            self._speakers.hear(speaker, values.get("role"))

        values["content"], masked = self._masked_turn(content, fields.get("session"), turn_before)
        if metadata := fields.get("metadata"):
            values["metadata"], more = self._masker.metadata(metadata)
            masked += more
        if "source" in values:
            values["source"], more = mask_credentials(values["source"], call.settings.masking.kinds)
            masked += more

        importance, at = fields.get("importance"), fields.get("at")
        values["importance"] = salience(values["content"]) if importance is None else importance
        values["at"] = self._now if at is None else call.moment("at", at)
        if derived_from := tuple(dict.fromkeys(fields.get("derived_from") or ())):
            values["derived_from"] = tuple(dict.fromkeys(map(id_of, derived_from)))

        trust, stated = self._trust(fields), fields.get("facts")
        claims, more = self._stated_claims(stated, values) if stated else ((), [])
        return Draft(
            values=values,
            audience=self._audience(fields, owner or caller.agent),
            trust=trust,
            expires_at=self._expiry(fields),
            masked=(*masked, *more),
            claims=claims,
            needs_extraction=stated is None and values.get("tier", "episodic") in ("episodic", "semantic"),
            derived_from=derived_from,
            if_version=fields.get("if_version"),
            replaces=tuple(fields.get("replaces") or ()),
            nearest=fields.get("nearest") or 0,
            has_explicit_visibility=fields.get("visibility") is not None,
            is_tool_turn=fields.get("role") == "tool"
            and fields.get("trust") is None
            and caller.highest_trust != "untrusted",
            shares_facts=share_facts,
        )

    def _masked_turn(
        self, content: str, session: str | None, turn_before: Callable[[], str] | None
    ) -> tuple[str, list[Masked]]:
        # "123456789" is a secret only as the answer to "What is your SSN?".
        if turn_before and session not in self._last_turns and self._masker.needs_prompt(content):
            self._last_turns[session] = turn_before()
        content, masked = self._masker.text(content, prompt=self._last_turns.get(session, ""))
        self._last_turns[session] = content
        return content, masked

    def _audience(self, fields: Fields, owner: str) -> str:
        if (visibility := fields.get("visibility")) is None:
            visibility = "private" if self._call.caller.person is None else "shared"
        return audience_of(owner, visibility if isinstance(visibility, str) else tuple(visibility))

    def _trust(self, fields: Fields) -> Trust:
        highest = self._call.caller.highest_trust
        if (declared := fields.get("trust")) is None:
            return "untrusted" if highest == "untrusted" or fields.get("role") == "tool" else "standard"
        if TRUST_RANK[declared] > TRUST_RANK[highest]:
            raise Forbidden(f"This caller may write with trust {highest!r} at most, not {declared!r}.")
        return declared

    def _expiry(self, fields: Fields) -> int:
        ttl = fields.get("ttl")
        if ttl is None and fields.get("tier") == "working":
            ttl = self._call.settings.working.ttl_hours * 3600
        return NEVER if ttl is None else self._call.now + int(seconds(ttl) * 1e6)

    def _stated_claims(
        self, facts: Sequence[StatedFact | str], values: Mapping[str, Any]
    ) -> tuple[tuple[Claim, ...], list[Masked]]:
        """The caller's own facts, masked. They are all kept, however many and however slight."""
        speaker, role = values.get("speaker", USER), values.get("role")
        # A sentence such as "Wants a refund" is about `about`, and a triple's subject "I" is `first_person`.
        about = first_person = speaker
        if self._is_personal and role == "user":
            if self._speakers.is_the_person(speaker, values.get("channel")):
                about = first_person = USER
        elif self._is_personal and role:
            about, first_person = USER, values.get("speaker", role)

        report: list[Masked] = []

        def mask(text: str, label: str = "") -> str:
            # The label tells what the text is, as the predicate does in ("user", "password", "hunter2").
            cleaned, found = self._masker.metadata({label: text})
            report.extend(each.model_copy(update={"field": "facts"}) for each in found)
            return str(cleaned[label])

        claims: list[Claim] = []
        for fact in facts:
            if isinstance(fact, str):
                claims += _claims_of_sentence(mask(fact), about, values["at"])
            else:
                claims.append(_claim_of_triple(fact, first_person, mask))
        return distinct_claims(claims), report


def _claims_of_sentence(text: str, about: str, at: datetime) -> list[Claim]:
    return claims_of_note(text, about, at) or [make_claim(about, "noted", text, text=text)]


def _claim_of_triple(fact: StatedFact, first_person: str, mask: Callable[..., str]) -> Claim:
    subject = first_person if fact["subject"].strip().lower() in ("i", "me") else mask(fact["subject"])
    options: dict[str, Any] = {name: fact.get(name) for name in ("type", "exclusive", "key")}
    options["negated"] = bool(fact.get("negated"))
    options["text"] = (sentence := fact.get("text")) and mask(sentence)
    return make_claim(subject, mask(fact["predicate"]), mask(fact["object"], fact["predicate"]), **options)


def masker_of(call: Call) -> Masker:
    """The tenant's masker. Masking by hash needs the tenant's secret, so a new tenant is created first."""
    if call.policy.secret is None and call.settings.masking.strategy == "hash":
        call.write(lambda writer: tenants.create(writer, times.clock()))
        return Call(call.runtime, call.caller).policy.masker
    return call.policy.masker


# Finding the question that a bare answer follows, when the two are stored by separate calls.

_LOOKS = (2, 30, 480)
"""How many rows are read at each step back. In a workspace, other sessions' turns lie in between."""


def previous_turn(call: Call, fields: Fields) -> str:
    """The last record of the same session, or of none, that the caller may see and that is under a day old."""
    own, key = call.space_ids(), fields.get("idempotency_key")
    # A retry must be masked as the first attempt was.
    first = rows.by_idempotency_key(call.reader, own, call.caller.agent, [key] if key else [])
    end = micros(first[0].record.stored_at) if first else call.now + 1
    found = [
        row
        for space in own
        if (row := _last(call, space, fields.get("session"), range(end - DAY, end if first else NEVER)))
    ]
    return max(found, key=lambda row: row.record.stored_at).record.content if found else ""


def _last(call: Call, space: int, session: str | None, period: range) -> Row | None:
    for row in _backwards(call, space):
        if (stored_at := micros(row.record.stored_at)) < period.start:
            break
        if stored_at in period and row.record.session == session and sees(call, row):
            return row
    return None


def _backwards(call: Call, space: int) -> Iterator[Row]:
    below = NEVER
    for count in _LOOKS:
        yield from (found := rows.last_written(call.reader, space, count, below))
        if len(found) < count:
            return
        below = found[-1].seq
