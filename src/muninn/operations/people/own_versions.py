"""What each version of a record would have been, had the two sides of an unlink never seen each other's writes."""

from dataclasses import dataclass, replace
from typing import Any

from muninn.model.access import audience_of, visibility_of
from muninn.model.items import body_of, leaves
from muninn.model.procedures import read_routine, write_routine
from muninn.model.records import Record
from muninn.model.rows import Row
from muninn.text.item_text import searched_text
from muninn.text.statements import ABSENT, replay, replay_whole

_ATTRIBUTION = ("speaker", "session", "channel", "source")
"""Fields that may tell of a person. A side that has set none of its own gets none."""
_SETTINGS = ("at", "importance", "role", "expires_at", "pinned")
"""Fields that tell nothing. A side that has set none of its own keeps those that its edit had."""


@dataclass(frozen=True, slots=True, eq=False)
class Version:
    record: Record
    facts: list[Row]
    """The rows that state its claims. A record that is itself a fact has its own row here."""
    origins: list[str]
    """The sources and other records' versions that it came from, as nodes of the lineage."""
    embedded: Row | None
    """The row whose vectors stand for its text; None if no stored row has that text."""


def own_version(written: Version, before: Version, own: Version | None, *, is_edit: bool) -> Version:
    """`written`, less what it carried over from `before` that the writer's side did not have in `own`.

    An edit inherits every field that it does not set. Any other write gives them all, and can only have copied
    text. The content is empty if the side has no text of its own yet.
    """
    record, merge = written.record, replay if is_edit else replay_whole
    text = merge(_text_of(before.record), _text_of(record), _text_of(own.record) if own else ABSENT)
    changes = _with_text(record, text, own.record if own else None)
    origins = written.origins
    if is_edit:
        fields = replay(_fields_of(before), _fields_of(written), _fields_of(own) if own else {})
        changes |= _with_fields(record, fields)
        origins = list(fields.get("origins", ()))
    content = changes.get("content", record.content)
    is_new = not is_edit or content != before.record.content
    embedded = None
    if content == record.content and (is_new or record.vector != before.record.vector):
        embedded = written.embedded
    elif own and content == own.record.content:
        embedded, changes["vector"] = own.embedded, own.record.vector
    if content == record.content and is_new:
        facts = written.facts
    elif own and content == own.record.content != record.content:
        facts = own.facts
    else:
        facts = _own_facts(written, before, own)
    return Version(record.model_copy(update=changes), facts, origins, embedded)


def metadata_alone(version: Version) -> Version:
    """For a side that wrote metadata and no text: a record that is listed and exported, but is not searched."""
    changes = dict.fromkeys(("key", "claim", "entity", "item", "vector", "pinned"))
    record = version.record.model_copy(update={**changes, "content": "metadata", "tier": "data"})
    return Version(record, [], version.origins, None)


def has_same_text(one: Record, other: Record) -> bool:
    return bool(_text_of(one) == _text_of(other))


def _own_facts(written: Version, before: Version, own: Version | None) -> list[Row]:
    """For a text that is partly another's, or that the edit left as it was."""
    stated = [
        {row.record.claim: row for row in each.facts} if each else {} for each in (before, written, own)
    ]
    claims = replay(*(dict.fromkeys(each, True) for each in stated))
    return [stated[1].get(claim) or stated[2][claim] for claim in claims]


def _text_of(record: Record) -> Any:
    """Its words, in the shape in which they were given."""
    if record.item:
        return record.item.value
    if record.entity:
        return record.entity.value(record.content)
    if record.tier == "procedural":
        routine = read_routine(record.content)
        return {"name": (routine.name,), "description": routine.description, "steps": list(routine.steps)}
    return record.content


def _with_text(record: Record, text: Any, own: Record | None) -> dict[str, Any]:
    """The changes that give a record these words."""
    if text == _text_of(record):
        return {}
    if record.item:
        # Which keys the writer chose to have searched shows only in the text that came of them.
        keys = {key for key, leaf in leaves(record.item.value) if str(leaf).strip() in record.content}
        searched = {position for position, (key, _) in enumerate(leaves(text)) if key in keys}
        content = record.content if record.tier == "data" else searched_text(text, searched) or "item"
        return {"content": content, "item": record.item.model_copy(update={"body": body_of(text, "item")})}
    if record.entity:
        return {"content": record.entity.content("" if text is ABSENT else text)}
    if text is ABSENT:
        return {"content": ""}
    if own and text == _text_of(own):
        return {"content": own.content}
    if record.tier == "procedural" and isinstance(text, dict):
        (name,) = text.get("name", _text_of(record)["name"])
        return {"content": write_routine(name, text.get("description", ""), text.get("steps", ()))}
    return {"content": text if isinstance(text, str) else ""}


def _fields_of(version: Version) -> dict[str, Any]:
    """A set is a dict, so that it merges by member, and a single value a tuple, so that it changes as a whole."""
    record, entity = version.record, version.record.entity
    return {
        **{name: (getattr(record, name),) for name in (*_ATTRIBUTION, *_SETTINGS)},
        "audience": (audience_of(record.agent, record.visibility),),
        "metadata": record.metadata,
        "derived_from": dict.fromkeys(record.derived_from, True),
        "origins": dict.fromkeys(version.origins, True),
        "type": (entity and entity.type,),
        "aliases": dict.fromkeys(entity.aliases if entity else (), True),
    }


def _with_fields(record: Record, fields: dict[str, Any]) -> dict[str, Any]:
    changes = {name: fields[name][0] if name in fields else None for name in _ATTRIBUTION}
    changes |= {name: fields[name][0] for name in _SETTINGS if name in fields}
    changes |= {"metadata": fields.get("metadata", {}), "derived_from": tuple(fields.get("derived_from", ()))}
    if "audience" in fields:
        changes["visibility"] = visibility_of(record.agent, *fields["audience"])
    if entity := record.entity:
        kind = fields.get("type", [None])[0] or entity.type
        changes["entity"] = replace(entity, type=kind, aliases=tuple(fields.get("aliases", ())))
    return changes
