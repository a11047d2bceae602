"""The JSON inside the daemon's messages: its configuration, the tools' arguments and the queries."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from muninn.model.claims import MAX_CONNECTIONS
from muninn.model.errors import InvalidInput, suggest
from muninn.model.graph import MAX_QUERIES, Connections
from muninn.model.inputs import MAX_HITS, MAX_LIST_ITEMS, Name
from muninn.model.settings import Settings
from muninn.model.settings.section import Section
from muninn.text.nesting import check_request

T = TypeVar("T", bound=BaseModel)


class Config(Section):
    """The `config` table of this service in walrus.toml."""

    entities: list[Name] = Field(default=[], description="More types of entity. * allows any.")
    relations: list[Name] = Field(default=[], description="More types of relation. * allows any.")
    connections: Connections | None = Field(
        default=None, description="The most relations that a query recalls."
    )
    auto_recall: bool = Field(default=True, description="Whether memories are put before each run.")
    auto_extract: bool = Field(
        default=True, description="Whether the daemon's LLM reads each run for the graph."
    )

    def over(self, settings: Settings) -> Settings:
        own = settings.graph
        graph = {
            "entities": (*own.entities, *self.entities),
            "relations": (*own.relations, *self.relations),
            "connections": self.connections or own.connections,
        }
        return settings.model_copy(update={"graph": own.model_copy(update=graph)})


class _Lenient(BaseModel):
    """As models write: with null for what is left out, a number for text, and fields that nobody asked for."""

    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


class Recall(_Lenient):
    queries: Annotated[list[str], BeforeValidator(_listed)] = Field(
        min_length=1, max_length=MAX_QUERIES, description="Questions or names, each searched by itself."
    )
    limit: int = Field(default=5, ge=1, le=MAX_CONNECTIONS, description="The most entities for each query.")


class Item(_Lenient):
    turn: int | None = Field(default=None, description="The number of the turn that states it.")


class EntityItem(Item):
    key: str = Field(description="Its name. Writing to a name again replaces the value.")
    value: str = Field(default="", description="What is known of it.")
    entity_type: str = Field(
        default="", description="One of the allowed types. A new entity is a fact by default."
    )


class RelationItem(Item):
    source: str = Field(description="An entity's key.")
    relation: str = Field(description="One of the allowed relations.")
    target: str = Field(description="An entity's key.")


class Extract(_Lenient):
    """The items are checked one by one, so that a bad one does not lose the others."""

    entities: list[Any] = Field(default=[], max_length=MAX_LIST_ITEMS)
    relations: list[Any] = Field(default=[], max_length=MAX_LIST_ITEMS)


class ServiceQuery(_Lenient):
    op: Literal["entities", "search", "relations", "journals"]
    limit: int = Field(default=50, ge=0, le=MAX_HITS)
    entity_type: str = ""
    query: str = ""
    entity_id: str = ""
    agent: str = ""


def parse(model: type[T], given: Any, *, as_json: bool = True) -> T:
    try:
        if not as_json:
            return model.model_validate(given)
        check_request(given.encode(), brings_data=False)
        return model.model_validate_json(given)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
    place = ".".join(map(str, fault["loc"]))[:100]
    if fault["type"] == "extra_forbidden":
        raise InvalidInput(f"There is no setting {place!r}. {suggest(place, model.model_fields)}")
    raise InvalidInput(f"{place and f'{place}: '}{fault['msg']}.")


def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    """Flat and plain, since some providers take no references or unions."""
    whole = model.model_json_schema()
    properties = {
        name: each.get("anyOf", [{}])[0]
        | {
            key: value
            for key, value in each.items()
            if key not in ("anyOf", "title") and value not in (None, "")
        }
        for name, each in whole["properties"].items()
    }
    return {"type": "object", "properties": properties, "required": whole.get("required", [])}
