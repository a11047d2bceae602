"""What the script that writes a format's samples shares with the test that reads them."""

import base64
import dataclasses
import json
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import get_args

from pydantic_core import to_jsonable_python

from muninn.importers import import_path
from muninn.model import export_lines, times
from muninn.model.claims import Claim, Entity, make_claim, slot_of
from muninn.model.items import Item
from muninn.model.normal_forms import RIVALS
from muninn.model.predicates import PREDICATES
from muninn.model.receipts import Receipt
from muninn.model.records import Record
from muninn.model.rows import State
from muninn.store.migrate import MIGRATIONS
from muninn.text.contacts import parse_identifier
from muninn.text.sources import canonical_source, site_of
from muninn.text.statements import wording_of
from support import OWN_VECTORS

SAMPLES = Path(__file__).parent.parent / "formats"
WRITTEN_AT = times.micros(datetime(2026, 3, 2, 9, tzinfo=UTC))
READ_AT = WRITTEN_AT + 600_000_000
"""The clock of both is set, so that nothing expires however late they run."""

KINDS = {
    "plain": {},
    "encrypted": OWN_VECTORS | {"encryption": {"key": base64.b64encode(bytes(range(32))).decode()}},
    "postgres": {},
}
"""With the configuration of each."""
CHAT = [
    {"role": "user", "content": "Is the ferry running today?"},
    {"role": "assistant", "content": "Yes, at noon."},
]


def import_notes(memory, folder):
    (file := Path(folder, "notes.csv")).write_text("content\nThe van is blue\nThe shed key is lost\n")
    return import_path(memory.agent("importer"), file, source="old-notes")


def memories(memory):
    """What a tenant's users see, which an export carries to another store."""
    asha, admin = memory.person(email="asha@example.com"), memory.admin
    return _plain(
        {
            "records": list(memory.records()),
            "facts": list(memory.facts()),
            "facts in 2023": list(memory.facts(as_of="2023-01-01")),
            "versions": memory.history(memory.get(key="plan").id),
            "conflicts": memory.conflicts(),
            "entities": list(memory.graph.entities()),
            "relations": list(memory.graph.relations()),
            "procedures": memory.procedures.history("restart"),
            "items": [memory._items.get(["prefs", "ana"], "theme")],
            "transcript": memory._transcripts.read("run-1"),
            "quarantined": list(admin.quarantined()),
            "retractions": list(admin.retractions()),
            "holds": admin.holds(),
            "asha": [asha.resolve()],
            "asha's timeline": list(asha.timeline()),
            "asha's facts": list(asha.facts()),
            "projects": memory.projects(),
            "a project's records, by its old name": list(memory.project("shop").records()),
        }
    )


def holdings(memory):
    """All that a store holds, through the public calls. Each entry is a list."""
    admin = memory.admin
    # These come first, since reading adds to them.
    found = {"audit": list(admin.audit()), "heads": [admin.heads()], "export": list(admin.export())}
    del found["export"][0]["format"]
    for line in found["export"]:
        if "embedding" in line:
            line["embedding"]["int8"] = _hashed(line["embedding"]["int8"])
    found |= {
        "stats": [memory.tenant(name).stats().model_dump(exclude={"store"}) for name in admin.tenants()],
        "keys": admin.keys(include_revoked=True),
        "receipts": list(admin.all_receipts()),
        "working": memory.working.entries("call"),
        "candidates": [*memory.people.candidates(), *memory.people.candidates(status="rejected")],
        "extractions": list(admin.extractions()),
    }
    return _plain(found) | memories(memory)


def migrations():
    return {file.name: _hashed(file.read_text("utf-8")) for file in MIGRATIONS}


def defaults():
    """Of all that is stored or exported without the fields that have them."""
    parts = (
        export_lines.Identity,
        export_lines.Link,
        export_lines.StateNow,
        export_lines.Vectors,
        *get_args(export_lines.Line),
    )
    found = {"State": {name: State._field_defaults.get(name, "required") for name in State._fields}}
    for model in (Record, Item, Receipt, *parts):
        found[model.__name__] = {
            name: "required" if field.is_required() else field.get_default(call_default_factory=True)
            for name, field in model.model_fields.items()
        }
    for model in (Claim, Entity):
        found[model.__name__] = {
            field.name: "required" if field.default is dataclasses.MISSING else field.default
            for field in dataclasses.fields(model)
        }
    return _plain(found)


def names():
    """Normal forms by which stored things are found, and that cannot be computed again."""
    sources = (
        "HTTPS://www.Example.com:443/a/../B/?utm_source=x&q=1#top",
        "http://a.b.example.co.uk",
        "CRM:7",
    )
    contacts = (
        ("email", " Asha.Rao+shop@Example.COM"),
        ("phone", "+91 98765 43210"),
        ("whatsapp", "+44 7700 900123"),
        ("cookie", "Ab-1"),
        ("id", "Zoë"),
    )
    entities = ("The Acme Corp.", "Zoë O’Neil", "KTR-5093", "C++", "東京")
    return _plain(
        {source: [canonical_source(source), site_of(source)] for source in sources}
        | {value: parse_identifier(kind, value) for kind, value in contacts}
        | {name: Entity(name).key for name in entities}
    )


_OBJECTS = (
    "The Hague, two children, batteries, peaches and boxes, horror films at night, reading books about Rome, "
    "Ana's cooking, to move to Oslo, a refund for order 7731, to buy a bike, unable to log in, Café Zoë"
)


def slots():
    """For each predicate, a hash of the slots that it makes. And the topics of some texts."""
    objects, found = [*_OBJECTS.split(", "), *RIVALS], {}
    known = [(each.name, *each.synonyms) for each in PREDICATES]
    for spellings in (*known, ("Keeps Bees", "hasFavoriteColor")):
        claims = [make_claim("The Twins", spelling, object) for spelling in spellings for object in objects]
        found[spellings[0]] = _hashed("\n".join(map(slot_of, claims)))
    return found | {text: wording_of(text, "Ana") for text in ("I  like CAFÉS!", "Ｏslo’s port is shut.")}


def _hashed(text):
    return sha256(text.encode()).hexdigest()[:16]


def _plain(value):
    return json.loads(json.dumps(to_jsonable_python(value, exclude_none=False)))
