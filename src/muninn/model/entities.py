"""The things that the graph names, and the types that it allows."""

from dataclasses import dataclass

from muninn.model.normal_forms import entity_key

ENTITY_TYPES = ("fact", "preference", "person", "event", "concept", "identity", "profile")
RELATION_TYPES = ("knows", "prefers", "related_to", "caused_by", "part_of", "depends_on")
ANY_TYPE = "*"
USER = "user"
"""Who "I" is when no speaker is named. In a person's memory, it is that person."""
MAX_CONNECTIONS = 100


def named(name: str) -> str:
    """Whom a caller means by a name."""
    return USER if name.strip().lower() in ("i", "me") else name.strip()


@dataclass(frozen=True, slots=True)
class Entity:
    """What makes a record an entity. The record's content is the name, and then what is known of it."""

    name: str
    type: str = "fact"
    aliases: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """The key of its record, unless that was stored before a mark such as that of ".NET" counted."""
        return f"entity:{entity_key(self.name)}"

    def content(self, value: str) -> str:
        return f"{self.name}: {value}" if value else self.name

    def value(self, content: str) -> str:
        return "" if content == self.name else content.removeprefix(f"{self.name}: ")
