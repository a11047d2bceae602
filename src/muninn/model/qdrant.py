"""What is known of the vectors that Qdrant holds."""

from muninn.model.records import Frozen


class QdrantStatus(Frozen):
    """How far Qdrant has followed the log of one space."""

    space: str
    collection: str
    entries: int
    behind: int
    """How many of the log's entries Qdrant is not known to have."""
