"""Storing records from another system, so that each arrives once and none returns after it was forgotten."""

import json
import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from hashlib import blake2b
from typing import Any, cast

from muninn.model.imports import Entries, Fate, ImportedRecord, Outcome
from muninn.model.inputs import Fields, NewRecord
from muninn.model.records import Record
from muninn.model.times import MINUTE, micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.visible import holders, parents_of, reach
from muninn.operations.writing.drafts import Drafting, masker_of
from muninn.operations.writing.remember import store
from muninn.operations.writing.speakers import Speakers, is_personal
from muninn.store.tables import import_marks, rows
from muninn.store.tables.import_marks import PREFIX
from muninn.text.masking import Masker

UPDATED_AT = "updated_at"
"""Where a record's metadata keeps the time of its revision."""

_IDENTIFYING = ("content", "speaker", "role", "session", "channel", "source", "key", "tier", "metadata")
_NUMBER = re.compile(r"[-+]?\d{1,15}(?:\.\d{1,15})?")
_TO_THE_MINUTE = re.compile(r"(\d{4}-\d\d-\d\d)[t ](\d\d:\d\d)(?::[\d.]+)?")


@operation("writer", "imports")
def fingerprints(call: Call, entries: Entries) -> list[str]:
    """Check records as `remember_many` would, store nothing, and give a digest of each.

    A digest is of the record after masking, so it can be an idempotency key without giving a secret away. It
    leaves out what saving a file another way changes: spacing, seconds, and how names and numbers are spelt.
    """
    drafting, masker = Drafting(call), masker_of(call)
    return [fingerprint(call, drafting, _answered(masker, entry), entry.get("revised")) for entry in entries]


@operation("writer", "imports")
def records(call: Call, entries: Entries, *, dry_run: bool = False) -> list[Outcome]:
    """Store, all or nothing, the records whose idempotency keys no import has brought before."""
    agent, spaces = call.caller.agent, call.space_ids()
    keys = {key for entry in entries if (key := entry["record"].get("idempotency_key"))}
    found = rows.by_idempotency_key(call.reader, spaces, agent, keys)
    here = {row.record.idempotency_key for row in found if row.state.expires_at > call.now}
    gone = import_marks.among(call.reader, call.identifier, agent, keys - here) | {
        row.record.idempotency_key for row in found
    }
    masker, fates, fresh = masker_of(call), list[Fate](), dict[int, NewRecord]()
    held: dict[str, datetime | None] = {}
    speakers = Speakers(call) if is_personal(call, None) else None
    for position, entry in enumerate(entries):
        key = entry["record"].get("idempotency_key") or ""
        if key in here and key.startswith(PREFIX):
            fates.append("present")
        elif key in gone and key not in here:
            fates.append("forgotten")
        else:
            # A caller's own key is passed on, so that its use for another record is refused.
            record = _answered(masker, entry)
            if entry.get("overheard") and not (
                speakers and speakers.role_of(record.get("speaker") or "") == "user"
            ):
                record.setdefault("pinned", False)
            fates.append("present" if key in here else _revise(call, spaces, held, record, entry))
            if key in here or fates[-1] != "present":
                fresh[position] = record
            here.add(key or None)
    if dry_run:
        return [Outcome(fate=fate) for fate in fates]
    facts = dict(zip(fresh, stored(call, list(fresh.values())), strict=True))
    own = (record.get("idempotency_key") for record in fresh.values())
    mark(call, agent, [key for key in own if key and not key.startswith(PREFIX)])
    return [Outcome(fate=fate, facts=facts.get(position, 0)) for position, fate in enumerate(fates)]


def stored(call: Call, new: Sequence[NewRecord]) -> list[int]:
    """Store records, and give the number of facts extracted from each."""
    saved = store(call, [(record["content"], cast(Fields, record)) for record in new]) if new else []
    return [0 if each.replayed else sum(fact.id != each.id for fact in each.facts) for each in saved]


def mark(call: Call, agent: str, keys: Collection[str]) -> None:
    if digests := [import_marks.of_key(call.reader, call.identifier, agent, key) for key in keys]:
        call.write(lambda writer: writer.mark(digests))


def fingerprint(call: Call, drafting: Drafting, record: NewRecord, revised: Any = None) -> str:
    # What the rules extract follows from the text, and may change with their version.
    stated = [fact for fact in record.get("facts") or () if not isinstance(fact, str)]
    draft = drafting.draft(record["content"], cast(Fields, {**record, "facts": stated}))
    if vector := record.get("vector"):
        call.model.check_given(vector)
    if draft.derived_from:
        parents_of(call, call.reader, draft.derived_from, reach(call, include_workspace=True))
    return digest_of(
        {name: draft.values[name] for name in _IDENTIFYING if record.get(name)},
        record.get("at") and micros(draft.values["at"]) // MINUTE,
        revised and call.micros("revised", revised),
        [(claim.subject, claim.predicate, claim.object, claim.negated) for claim in draft.claims],
    )


def digest_of(*values: Any) -> str:
    return blake2b(json.dumps(_plain(values), sort_keys=True).encode(), digest_size=12).hexdigest()


def _plain(value: Any) -> Any:
    """One spelling of a value."""
    if isinstance(value, dict):
        named = (
            ("".join(filter(str.isalnum, _plain(name))).casefold(), each) for name, each in value.items()
        )
        return sorted(([name, _plain(each)] for name, each in named if each not in (None, "")), key=repr)
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    text = " ".join(unicodedata.normalize("NFC", str(value)).split())
    if len(text) > 40:
        return text
    if _NUMBER.fullmatch(text):
        return repr(float(text))
    if time := _TO_THE_MINUTE.fullmatch(lower := text.lower()):
        return time[1] if time[2] == "00:00" else f"{time[1]} {time[2]}"
    return lower if lower in ("true", "false") else text


def _answered(masker: Masker, entry: ImportedRecord) -> NewRecord:
    """The question may be in another batch, or be left out of this one as already stored."""
    record = entry["record"].copy()
    if (question := entry.get("after")) and masker.needs_prompt(record["content"]):
        record["content"], _ = masker.text(record["content"], prompt=question)
    return record


def _revise(
    call: Call, spaces: list[int], held: dict[str, datetime | None], record: NewRecord, entry: ImportedRecord
) -> Fate:
    """Date the record by its revision. `held` has, for each key so far, when its record was last revised."""
    revised = call.moment("revised", given) if (given := entry.get("revised")) else None
    if revised and revised != call.moment("at", record.get("at") or call.local_now()):
        record["metadata"] = {**(record.get("metadata") or {}), UPDATED_AT: revised.isoformat()}
    if not (key := record.get("key")):
        return "added"
    if key not in held:
        if not (found := holders(call, call.reader, spaces, key)):
            held[key] = revised
            return "added"
        held[key] = _revised_at(found[-1].record)
    if revised:
        if (last := held[key]) and revised < last:
            return "present"
        record["at"] = held[key] = revised
    return "updated"


def _revised_at(record: Record) -> datetime:
    with suppress(KeyError, TypeError, ValueError):
        return max(record.at, datetime.fromisoformat(record.metadata[UPDATED_AT]))
    return record.at
