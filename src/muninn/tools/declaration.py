"""Declaring a tool: a function of a place and of the model's arguments, with what the model is told of it."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, get_type_hints
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, ConfigDict, TypeAdapter, ValidationError, model_validator
from pydantic_core import ErrorDetails

from muninn.model.errors import InvalidInput, suggest
from muninn.operations.declaration import MOST_FAULTS

if TYPE_CHECKING:
    from muninn.api.handle import Blocking
    from muninn.api.scope import Scope

_PLACE_IN_FILE = re.compile(r"(?::L?\d+(?:[-:]L?\d+)*|#\S*|,? lines? [\d\s,-]+| \(.*\))$")
"""As in "app.py:12", "README.md#tests" and "package.json (scripts)"."""
_LONGEST_PATH = 1000
"""A source comes from the model, and only this much of it is tried as a path."""


class Place(NamedTuple):
    """Where a tool works. The program that offers the tools chooses it. The model can only ask for all projects."""

    memory: Scope[Blocking]
    include_workspace: bool | None = None
    folders: tuple[Path, ...] = ()
    """The top of the project's work tree, and then any other folder that a relative path may start from."""

    @property
    def project(self) -> str | None:
        return self.memory._caller.project

    @property
    def reaches_all_projects(self) -> bool:
        """A person's memory is kept apart, and so is a project that was told not to read the general one."""
        return self.memory._caller.person is None and not (self.project and self.include_workspace is False)

    def general(self) -> Place:
        """The place of what holds for all projects."""
        caller = replace(self.memory._caller, project=None)
        # It has no folders: a cloned repository's files must not instruct the agent in every other project.
        return Place(self.memory._like(self.memory, caller))

    def has_file(self, source: str) -> bool:
        """Whether a source names a file inside the project's folder, and not a link that leads out of it."""
        named = source[:_LONGEST_PATH].strip().strip("`'\"")
        named = unquote(named.removeprefix("file://")) if named.startswith("file://") else named
        for spelling in {named, _PLACE_IN_FILE.sub("", named)} if "://" not in named else ():
            for folder in self.folders:
                with suppress(OSError, RuntimeError, ValueError):
                    path = (folder / Path(spelling).expanduser()).resolve()
                    if path.is_relative_to(self.folders[0].resolve()) and path.is_file():
                        return True
        return False

    @property
    def zone(self) -> tzinfo:
        """The store's. On a remote handle, this asks the server."""
        name = self.memory._timezone()
        return UTC if name == "UTC" else ZoneInfo(name)


def place_in(
    memory: Scope[Blocking], *, include_workspace: bool | None = None, folders: tuple[Path, ...] = ()
) -> Place:
    """The model is a writer at most, whoever opened the store."""
    if memory._caller.is_at_least("admin"):
        memory = memory._like(memory, replace(memory._caller, role="writer"))
    return Place(memory, include_workspace, folders)


_NOTHINGS = ("null", "None", "none", "undefined", "N/A", "n/a")
_FIXED = ("tenant", "agent", "trust", "role", "person")


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """Models that must fill in every argument give null, "null", "" or [] for those that they do not mean."""
        if not isinstance(given, dict):
            return given
        optional = {name for name, field in cls.model_fields.items() if not field.is_required()} - {"query"}
        return {
            name: value
            for name, value in given.items()
            if value not in (None, "", []) and not (name in optional and value in _NOTHINGS)
        }


def _as_list(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(("[", '{"subject"')):
        with suppress(ValueError, RecursionError):
            items = _as_list(json.loads(value))
            if all(isinstance(item, str | dict) for item in items):
                return items
    return value if isinstance(value, list) else [value]


LOOSE_LIST = BeforeValidator(_as_list)
"""Models often give one item for a list, or the list as JSON text."""


class Reply(NamedTuple):
    text: str
    data: Mapping[str, Any]
    """The same, as the tool's output schema describes it."""


@dataclass(frozen=True)
class Tool:
    function: Callable[[Place, Any], Reply]
    arguments: type[Arguments]
    output: type
    title: str
    writes: bool
    destroys: bool

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        paragraphs = (inspect.getdoc(self.function) or "").split("\n\n")
        return "\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)

    def __call__(self, place: Place, given: Mapping[str, Any]) -> Reply:
        try:
            arguments = self.arguments.model_validate(given, context=place)
        except ValidationError as error:
            if (count := error.error_count()) > MOST_FAULTS:
                raise InvalidInput(f"{count:,} arguments are unknown or wrong.") from None
            faults = dict.fromkeys(map(self._explain, error.errors(include_url=False)[:3]))
            raise InvalidInput(" ".join(faults)) from None
        return self.function(place, arguments)

    def _explain(self, error: ErrorDetails) -> str:
        path = ".".join(map(str, error["loc"]))[:80]
        if error["type"] == "missing":
            return f"{path} is missing or empty."
        if error["type"] == "model_type":
            return f"{path} must be an object, with the fields in the tool's schema."
        if error["type"] != "extra_forbidden":
            return f"{path}: {error['msg']}."
        if path in _FIXED:
            return f"You cannot choose the {path}. Leave it out."
        fix = "Leave it out." if len(error["loc"]) > 1 else suggest(path, self.arguments.model_fields)
        return f"There is no argument {path!r}. {fix}"


def tool(
    title: str, output: type, *, writes: bool = False, destroys: bool = False
) -> Callable[[Callable[[Place, Any], Reply]], Tool]:
    """The function's name and docstring are the tool's, and the type of its `asked` is the input schema."""
    return lambda function: Tool(function, get_type_hints(function)["asked"], output, title, writes, destroys)


def schema_of(described: type) -> dict[str, Any]:
    """With no `$ref`, no union with null and no `additionalProperties`, which some LLM providers refuse.

    Titles are left out too, since they cost tokens.
    """
    whole = TypeAdapter(described).json_schema()
    definitions = whole.pop("$defs", {})

    def plain(schema: dict[str, Any]) -> dict[str, Any]:
        if "anyOf" in schema:
            (branch,) = (each for each in schema.pop("anyOf") if each != {"type": "null"})
            schema = branch | schema
        if "$ref" in schema:
            schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
        schema = {
            key: value
            for key, value in schema.items()
            if key not in ("title", "$ref", "additionalProperties") and value is not None
        }
        if "items" in schema:
            schema["items"] = plain(dict(schema["items"]))
        if "properties" in schema:
            schema["properties"] = {name: plain(dict(each)) for name, each in schema["properties"].items()}
        return schema

    return plain(whole)
