"""The embedding model that the store's vectors come from."""

from muninn.store.database import Queries
from muninn.store.reader import Reader


def current(reader: Reader) -> tuple[str | None, int]:
    """The model's description, and its generation."""
    model, generation = reader.query("SELECT model, generation FROM muninn")[0]
    return model, generation


def describe(reader: Reader, old: str | None, new: str) -> None:
    """Set or complete the description, unless another writer has changed it from `old` meanwhile."""
    reader.query("UPDATE muninn SET model = :new WHERE coalesce(model, '') = :old", old=old or "", new=new)


def change(queries: Queries, new: str) -> None:
    """Start a generation. From this commit on, no vector of the earlier model is read."""
    queries.query("UPDATE muninn SET model = :new, generation = generation + 1", {"new": new})
    queries.query("DELETE FROM checkpoints", {})
