"""Telling a writer's own part of an edit from what it only carried over from somebody else."""

import re
from typing import Any

ABSENT: Any = object()
"""Stands for a value that is not there, where None is a value."""

_SENTENCE = re.compile(r".+?(?:[.!?;](?=\s)|[。！？；\n]|\Z)\s*", re.DOTALL)
_ENDINGS = ".!?;。！？；"


def replay(before: Any, after: Any, own: Any) -> Any:
    """What `own` becomes by the edit that made `after` out of `before`, which may hold another writer's parts.

    It is a three-way merge: of dicts by key, of lists by element, and of texts by sentence. Anything else changes
    as a whole. A list or a text that keeps none of the other writer's parts is taken as it was written.
    """
    if before == own:
        return after
    if after == before:
        return own
    if isinstance(before, dict) and isinstance(after, dict):
        own = own if isinstance(own, dict) else {}
        merged = {
            key: replay(*(each.get(key, ABSENT) for each in (before, after, own))) for key in own | after
        }
        return {key: value for key, value in merged.items() if value is not ABSENT}
    if isinstance(before, list) and isinstance(after, list):
        units = [
            {repr(each): each for each in some} for some in (before, own if isinstance(own, list) else [])
        ]
        kept = _replay_units(units[0], [(repr(each), each) for each in after], units[1])
        return after if kept is None else kept or own
    if isinstance(before, str) and isinstance(after, str):
        own_sentences = _sentences(own if isinstance(own, str) else "")
        kept = _replay_units(dict(_sentences(before)), _sentences(after), dict(own_sentences))
        if kept is None:
            return after
        text = "".join(each if each[-1].isspace() else f"{each}\n" for each in kept).strip()
        return text if kept and kept != [each for _, each in own_sentences] else own
    return after


def replay_whole(before: Any, after: Any, own: Any) -> Any:
    """As `replay`, for a write that gave its whole value and so did not mean to keep what it left out."""
    merged = replay(before, after, own)
    return after if merged is ABSENT or _has_all(merged, after) else merged


def _has_all(merged: Any, after: Any) -> bool:
    if isinstance(merged, dict) and isinstance(after, dict):
        return all(key in merged and _has_all(merged[key], value) for key, value in after.items())
    return bool(merged == after)


def _sentences(text: str) -> list[tuple[str, str]]:
    """Each as it is compared, and as it stands. Adding a sentence often changes how the one before it ends."""
    return [(each.strip().rstrip(_ENDINGS), each) for each in _SENTENCE.findall(text.strip())]


def _replay_units(
    before: dict[str, Any], after: list[tuple[str, Any]], own: dict[str, Any]
) -> list[Any] | None:
    """The own units that the other writer had removed, then those of `after` that are not the other writer's.

    None if `after` has no unit of the other writer's.
    """
    foreign, present = before.keys() - own.keys(), {name for name, _ in after}
    if foreign.isdisjoint(present):
        return None
    removed = [unit for name, unit in own.items() if name not in before and name not in present]
    return [*removed, *(unit for name, unit in after if name not in foreign)]
