"""The things that the graph names, and the types that it allows."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from muninn.model.errors import InvalidInput, suggest
from muninn.model.predicates import PREDICATES, predicate_of
from muninn.model.section import Name, Section
from muninn.model.topics import entity_key

ENTITY_TYPES = ("fact", "preference", "person", "event", "concept", "identity", "profile")
RELATION_TYPES = ("knows", "prefers", "related_to", "caused_by", "part_of", "depends_on")
ANY_TYPE = "*"
USER = "user"
"""Who "I" is when no speaker is named. In a person's memory, it is that person."""
MAX_CONNECTIONS = 100

_PREDICATE_NAMES = frozenset(known.name for known in PREDICATES)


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
        """The key of its record."""
        return f"entity:{entity_key(self.name)}"

    def content(self, value: str) -> str:
        return f"{self.name}: {value}" if value else self.name

    def value(self, content: str) -> str:
        return "" if content == self.name else content.removeprefix(f"{self.name}: ")


class GraphSettings(Section):
    entities: tuple[Name, ...] = ()
    """Entity types besides `fact`, `preference`, `person`, `event`, `concept`, `identity` and `profile`."""
    relations: tuple[Name, ...] = ()
    """Relation types besides `knows`, `prefers`, `related_to`, `caused_by`, `part_of`, `depends_on` and the
    predicates of extracted facts, such as `works_at`."""
    connections: Annotated[int, Field(ge=1, le=MAX_CONNECTIONS)] = 20
    """The most relations from `neighbours`, and for each query of `recall`."""

    def entity_type(self, given: str) -> str:
        """The allowed type that `given` spells."""
        allowed = {entity_key(name): name for name in (*self.entities, *ENTITY_TYPES)}
        if ANY_TYPE not in self.entities and entity_key(given) not in allowed:
            raise _unknown("entity", given, [*allowed.values()], "entities")
        return allowed.get(entity_key(given), given.strip())

    def relation_type(self, given: str) -> str:
        """The one spelling of an allowed relation. The predicates of extracted facts are allowed too."""
        name, listed = predicate_of(given).name, (*RELATION_TYPES, *self.relations)
        known = name in _PREDICATE_NAMES or name.startswith("favourite_")
        if not (known or ANY_TYPE in listed or any(predicate_of(each).name == name for each in listed)):
            raise _unknown("relation", given, [*listed], "relations")
        return next((each for each in listed if entity_key(each) == entity_key(given)), name)


def _unknown(kind: str, given: str, allowed: list[str], setting: str) -> InvalidInput:
    return InvalidInput(
        f"There is no {kind} type {given!r}. {suggest(given, allowed)} To add it, list it in the setting "
        f"graph.{setting}."
    )
