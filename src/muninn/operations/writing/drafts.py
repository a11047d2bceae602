"""All of a write that happens before its transaction: mask, set trust, embed, extract."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

from muninn.inference.spare_thread import meanwhile
from muninn.model import times
from muninn.model.access import audience_of
from muninn.model.claims import USER, Claim, make_claim, slot_of, value_of
from muninn.model.errors import Forbidden, Unavailable
from muninn.model.inputs import Fields, StatedFact, seconds
from muninn.model.records import TRUST_RANK, Trust
from muninn.model.results import Dropped, Masked
from muninn.model.rows import NO_EMBEDDING, Embedding
from muninn.model.times import NEVER
from muninn.operations.call import Call
from muninn.operations.writing.rule_facts import Said, in_context, noted
from muninn.operations.writing.speakers import Cast, is_personal
from muninn.store.tables import tenants
from muninn.store.tables.lineage import id_of
from muninn.store.tables.log import Note
from muninn.text.llm_extraction import may_state_facts
from muninn.text.masking import Masker
from muninn.text.salience import salience
from muninn.text.sources import mask_credentials

_RECENT = 16
"""How many of a batch's earlier records are looked at for the start of a role-play."""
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


@dataclass(slots=True)
class Draft:
    """A version that is ready to be stored."""

    values: dict[str, Any]
    """The fields of its `Record` that do not depend on what the store holds."""
    audience: str
    trust: Trust
    """As declared. Its sources may lower it."""
    expires_at: int = NEVER
    derived_from: Sequence[str] = ()
    """As given: ids, with or without "@version"."""
    if_version: int | None = None
    names_readers: bool = False
    """Its writer gave a visibility."""
    claims: list[Claim] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    masked: list[Masked] = field(default_factory=list)
    unread: Said | None = None
    """What the rules have yet to read, if that was put off."""
    embedding: Embedding = NO_EMBEDDING
    waits_for_vectors: bool = False
    waits_for_llm: bool = False
    shares_facts: bool = False
    """Its facts go to all of the tenant's agents, whoever may read it. Only the hooks ask for this."""
    is_tool_turn: bool = False
    """It is untrusted for its role alone."""
    origins: Sequence[str] = ()
    """The lineage nodes of its source. This and the next two are set in the transaction."""
    holds: Sequence[str] = ()
    """A node for each retraction that its source is under."""
    notes: tuple[Note, ...] = ()

    @property
    def size(self) -> int:
        """In bytes, of what its writer chose to say."""
        stated = (claim.text + claim.object for claim in self.claims)
        text = self.values["item"].body if "item" in self.values else self.values["content"]
        return len("".join((text, *stated, str(self.values.get("metadata", "")))).encode())


class Drafting:
    """Makes the drafts of one call."""

    def __init__(self, call: Call, *, put_off_facts: bool = False) -> None:
        """With `put_off_facts`, the rules read a draft only in `embed`, while the model runs."""
        self._call = call
        self._puts_off_facts = put_off_facts
        self._settings = call.settings.facts
        self._masker = masker_of(call)
        self._now = call.local_now()
        self._last_turns: dict[str | None, str] = {}
        self._cast = Cast(call)
        self._said: list[Said] = []

    def resume(self, content: str, session: str | None, previous_turn: Callable[[], str]) -> None:
        """Before `draft`. Only a bare answer that opens its session in this call costs the look back."""
        if session not in self._last_turns and self._masker.needs_prompt(content):
            self._last_turns[session] = previous_turn()

    def draft(
        self, content: str, fields: Fields, *, owner: str | None = None, space: int | None = None
    ) -> Draft:
        """`owner` and `space` are those of the record, if this is an edit."""
        caller = self._call.caller
        self._cast.space = space
        values: dict[str, Any] = {
            name: value for name in _AS_GIVEN if (value := fields.get(name)) is not None
        }
        personal = is_personal(self._call, space)
        if personal and "speaker" in values and "role" not in values:
            values |= {"role": role} if (role := self._cast.role_of(values["speaker"])) else {}
        session, at, ttl = fields.get("session"), fields.get("at"), fields.get("ttl")
        if ttl is None and values.get("tier") == "working":
            ttl = self._call.settings.working.ttl_hours * 3600
        # "123456789" is a secret only as the answer to "What is your SSN?".
        content, masked = self._masker.text(content, prompt=self._last_turns.get(session, ""))
        self._last_turns[session] = content
        if metadata := fields.get("metadata"):
            values["metadata"], more = self._masker.metadata(metadata)
            masked = [*masked, *more]
        if "source" in values:
            values["source"], more = mask_credentials(values["source"], self._call.settings.masking.kinds)
            masked = [*masked, *more]
        importance = fields.get("importance")
        values["content"] = content
        values["importance"] = salience(content) if importance is None else importance
        values["at"] = self._now if at is None else self._call.moment("at", at)
        visibility = fields.get("visibility")
        if visibility is None:
            visibility = "private" if caller.person is None else "shared"
        if derived_from := tuple(dict.fromkeys(fields.get("derived_from") or ())):
            values["derived_from"] = tuple(dict.fromkeys(map(id_of, derived_from)))
        draft = Draft(
            values,
            audience_of(
                owner or caller.agent, visibility if isinstance(visibility, str) else tuple(visibility)
            ),
            self._trust(fields),
            NEVER if ttl is None else self._call.now + int(seconds(ttl) * 1e6),
            derived_from,
            fields.get("if_version"),
            names_readers=fields.get("visibility") is not None,
            masked=masked,
            is_tool_turn=fields.get("role") == "tool"
            and fields.get("trust") is None
            and caller.highest_trust != "untrusted",
        )
        self._find_claims(draft, fields.get("facts"), personal=personal)
        return draft

    def embed(self, drafts: Sequence[Draft]) -> None:
        """Give each draft its passages and vectors. If a remote embedder is down, the vectors come later."""
        unread = [(draft, draft.unread) for draft in drafts if draft.unread]
        _, found = meanwhile(partial(self._embed, drafts), lambda: [said.claims() for _, said in unread])
        for (draft, said), claims in zip(unread, found, strict=True):
            self.admit(draft, in_context(self._call, self._cast, said, claims))

    def _embed(self, drafts: Sequence[Draft]) -> None:
        model = self._call.model
        computed = [draft for draft in drafts if model.embedder.computes and "vector" not in draft.values]
        for draft in drafts:
            if "vector" in draft.values or not model.embedder.computes:
                draft.embedding = model.embedding_of(draft.values["content"], draft.values.get("vector"))
        texts = [draft.values["content"] for draft in computed]
        try:
            embeddings = model.embed(texts) if texts else []
        except Unavailable:
            if not model.embedder.remote:
                raise
            embeddings = [model.embedding_of(text, None) for text in texts]
        for draft, embedding in zip(computed, embeddings, strict=True):
            draft.embedding, draft.waits_for_vectors = embedding, embedding.vectors is None

    def _trust(self, fields: Fields) -> Trust:
        highest = self._call.caller.highest_trust
        if (declared := fields.get("trust")) is None:
            return "untrusted" if highest == "untrusted" or fields.get("role") == "tool" else "standard"
        if TRUST_RANK[declared] > TRUST_RANK[highest]:
            raise Forbidden(f"This caller may write with trust {highest!r} at most, not {declared!r}.")
        return declared

    def _find_claims(self, draft: Draft, stated: list[StatedFact | str] | None, *, personal: bool) -> None:
        """The caller's own facts are all kept. Those that rules find must pass the floor and the cap."""
        values = draft.values
        me, at = values.get("speaker", USER), values["at"]
        role, channel = values.get("role"), values.get("channel")
        if personal and role == "user" and "speaker" in values:
            self._cast.hear(me)
        if stated is not None:
            i = me
            if personal and role == "user":
                me = i = USER if self._cast.is_the_person(me, channel) else me
            elif personal and role:
                me, i = USER, values.get("speaker", role)
            draft.claims = _distinct(
                [claim for fact in stated for claim in self._stated(fact, me, i, at, draft)]
            )
        elif self._settings.extract and values.get("tier", "episodic") in ("episodic", "semantic"):
            said = Said(
                values["content"], at, values.get("speaker"), role, values.get("session"), channel, personal
            )
            if self._puts_off_facts:
                draft.unread = said
            else:
                self.admit(
                    draft, in_context(self._call, self._cast, said, said.claims(), self._said[-_RECENT:])
                )
                self._said.append(said)
            if self._call.runtime.llm and self._call.settings.consolidation.enabled:
                draft.waits_for_llm = may_state_facts(values["content"], values.get("role"))

    def admit(self, draft: Draft, claims: list[Claim]) -> None:
        if not claims:
            return
        claims = _distinct(claims)
        floor, cap = self._settings.min_salience, self._settings.max_per_write
        best = {id(claim) for claim in sorted(claims, key=lambda claim: -claim.salience)[:cap]}
        for claim in claims:
            if claim.salience >= floor and id(claim) in best:
                draft.claims.append(claim)
            else:
                faint = claim.salience < floor
                draft.dropped.append(
                    Dropped(claim=claim, reason="min_salience" if faint else "max_per_write")
                )

    def _stated(self, fact: StatedFact | str, me: str, i: str, at: datetime, draft: Draft) -> list[Claim]:
        def masked(text: str, label: str = "") -> str:
            # The predicate tells what the object is, as in ("user", "password", "hunter2").
            cleaned, found = self._masker.metadata({label: text})
            draft.masked += [each.model_copy(update={"field": "facts"}) for each in found]
            return str(cleaned[label])

        if isinstance(fact, str):
            text = masked(fact)
            return noted(text, me, at) or [make_claim(me, "noted", text, text=text)]
        subject = i if fact["subject"].strip().lower() in ("i", "me") else masked(fact["subject"])
        options: dict[str, Any] = {name: fact.get(name) for name in ("type", "negated", "exclusive", "key")}
        options["negated"] = bool(options["negated"])
        options["text"] = (sentence := fact.get("text")) and masked(sentence)
        return [
            make_claim(
                subject, masked(fact["predicate"]), masked(fact["object"], fact["predicate"]), **options
            )
        ]


def _distinct(claims: list[Claim]) -> list[Claim]:
    return (
        claims
        if len(claims) < 2
        else list({(slot_of(claim), value_of(claim)): claim for claim in claims}.values())
    )


def masker_of(call: Call) -> Masker:
    """Hashes are keyed by the tenant's secret, which a tenant that has never written has yet to get."""
    if call.policy.secret is None and call.settings.masking.strategy == "hash":
        call.write(lambda writer: tenants.create(writer, times.clock()))
        return Call(call.runtime, call.caller).policy.masker
    return call.policy.masker
