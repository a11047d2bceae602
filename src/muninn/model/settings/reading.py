"""Recall, context and the graph."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import Field, field_validator

from muninn.model.claims import ANY_TYPE, ENTITY_TYPES, MAX_CONNECTIONS, RELATION_TYPES
from muninn.model.errors import InvalidInput, suggest
from muninn.model.normal_forms import entity_key
from muninn.model.predicates import PREDICATES, predicate_of
from muninn.model.results import MAX_TOKENS
from muninn.model.settings.section import Name, Section
from muninn.model.weights import resolve_weights

_PREDICATE_NAMES = frozenset(known.name for known in PREDICATES)


class RetrievalSettings(Section):
    max_results: Annotated[int, Field(ge=1, le=1000)] = 10
    """The hits that `recall` returns when given no `limit`."""
    min_score: Annotated[float, Field(ge=0)] = 0
    """Hits that score lower are left out, when `recall` is given no `min_score`."""
    default_weights: str | Mapping[str, Any] | None = None
    """A profile's name, or a table of weights by signal; in a variable, a name or a JSON object. A table of
    `weight_*` keys sets the terms of the classic profile. By default, the fitted profile."""
    reranker: Name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    """The cross-encoder of deep recall: a model on the hub, or a folder."""
    multilingual_reranker: Name = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    """The one for text that the first cannot read, or `none`. It is downloaded only when such text is searched."""

    @field_validator("default_weights", mode="before")
    @classmethod
    def _known_weights(cls, spec: Any) -> Any:
        resolve_weights(spec)
        return spec


class ContextSettings(Section):
    tokens: Annotated[int, Field(ge=1, le=MAX_TOKENS)] = 2000
    """The budget of a call that gives none."""
    tokenizer: Name | Callable[[str], Any] | None = None
    """A `tokenizer.json`, a model on the Hugging Face hub, or a function such as tiktoken's `encode_ordinary` that
    gives the tokens or their number. By default, an estimate."""

    @field_validator("tokenizer", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        return value.__fspath__() if hasattr(value, "__fspath__") else value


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
