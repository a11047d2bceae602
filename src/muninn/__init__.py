"""Long-term memory for AI agents."""

import gc
from importlib import import_module
from typing import TYPE_CHECKING, Any

from muninn.model.errors import (
    Conflict,
    Damaged,
    Forbidden,
    InvalidInput,
    MuninnError,
    NotFound,
    RateLimited,
    Unauthenticated,
    Unavailable,
)

if TYPE_CHECKING:
    from muninn.api.memory import AsyncMemory, Memory
    from muninn.api.scope import Person, Project
    from muninn.model.records import Record
    from muninn.model.results import Hit, Hits, Saved

__all__ = [
    "AsyncMemory",
    "Conflict",
    "Damaged",
    "Forbidden",
    "Hit",
    "Hits",
    "InvalidInput",
    "Memory",
    "MuninnError",
    "NotFound",
    "Person",
    "Project",
    "RateLimited",
    "Record",
    "Saved",
    "Unauthenticated",
    "Unavailable",
]

_HOMES = ("model.records", "model.results", "api.scope", "api.memory")


def __getattr__(name: str) -> Any:
    """Import on first use, so that `muninn --help` does not wait for NumPy."""
    # Importing makes many objects and no garbage. Looking for some takes a tenth of the time to a first recall.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        for home in _HOMES if name in __all__ else ():
            if found := getattr(import_module(f"muninn.{home}"), name, None):
                globals()[name] = found
                return found
    finally:
        if (
            not gc.get_freeze_count()
        ):  # Count them as old, or the next collections would each go through them.
            gc.freeze()
            gc.unfreeze()
        if was_collecting:
            gc.enable()
    raise AttributeError(f"module 'muninn' has no attribute {name!r}")
