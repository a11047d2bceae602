"""Every name that a release promises to keep, against public_surface.txt.

After adding one, run this file as a script to write the list again. A line may grow, and must not otherwise change.
"""

import dataclasses
import inspect
from importlib import import_module
from pathlib import Path
from typing import Unpack, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from typing_extensions import is_typeddict

import muninn
from muninn import types
from muninn.api.handle import Handle
from muninn.cli.declaration import COMMANDS
from muninn.cli.dispatch import parser_of
from muninn.cli.options import SHARED, flag_of
from muninn.config.sources import FIELDS
from muninn.model.results import Page
from muninn.serving.rest.endpoints import SHAPED, generated
from muninn.tools import TOOLS

PINNED = Path(__file__).with_name("public_surface.txt")
MODULES = ("", ".importers", ".adapters.langgraph", ".adapters.openai_agents", ".adapters.pydantic_ai")


def methods(owner, prefix, seen):
    for name, member in inspect.getmembers_static(owner):
        if name.startswith("_") or member in seen:
            continue
        seen.append(member)
        if isinstance(member, property):
            yield from methods(get_origin(get_type_hints(member.fget)["return"]), f"{prefix}.{name}", [])
        else:
            yield f"{prefix}.{name}", getattr(owner, name)


def calls():
    seen = []
    handles = {"memory": muninn.Memory, "person": muninn.Person, "project": muninn.Project}
    return dict(each for name, kind in handles.items() for each in methods(kind, name, seen))


def fields(kind):
    if issubclass(kind, BaseModel):
        return {name: field.annotation for name, field in kind.model_fields.items()}
    return {name: hint for name, hint in get_type_hints(kind).items() if not name.startswith("_")}


def parameters(function):
    starred = False
    for each in list(inspect.signature(function).parameters.values())[1:]:
        if each.kind >= each.KEYWORD_ONLY and not starred:
            starred = True
            yield "*"
        if get_origin(each.annotation) is Unpack:
            yield from fields(*get_args(each.annotation))
        else:
            yield str(each.replace(annotation=each.empty))


def types_in(hint, found):
    if get_origin(hint) is Unpack:
        inner = fields(*get_args(hint)).values()
    elif not (inspect.isclass(hint) and hint.__module__.startswith("muninn.")):
        inner = get_args(hint)
    elif hint in found or issubclass(hint, Handle):
        inner = ()
    else:
        inner = fields(hint).values()
        found |= set() if issubclass(hint, Page) else {hint}
    for each in inner:
        types_in(each, found)


def surface():
    for module in MODULES:
        yield f"import muninn{module}: {' '.join(sorted(import_module(f'muninn{module}').__all__))}"
    for name in muninn.__all__:
        if issubclass(error := getattr(muninn, name), Exception):
            yield f"error {name}: {error.code}"
    for name, function in {"Memory": muninn.Memory.__init__, **calls()}.items():
        yield f"call {name}({', '.join(parameters(function))})"
    for name in types.__all__:
        kind = getattr(types, name)
        is_data = issubclass(kind, BaseModel) or is_typeddict(kind) or dataclasses.is_dataclass(kind)
        derived = [
            name
            for name, member in inspect.getmembers_static(kind)
            if isinstance(member, property) and member.fget.__module__.startswith("muninn.")
        ]
        members = [*fields(kind), *derived] if is_data or kind is muninn.Hits else []
        yield f"type {name}: {' '.join(sorted(each for each in members if each[0] != '_'))}".strip()
    for route in (*SHAPED, *generated()):
        if route.operation.is_public:
            yield f"route {route.method} {route.path}: {route.operation.role}"
    yield f"command muninn: {' '.join(sorted(map(flag_of, SHARED)))}"
    for words in sorted(COMMANDS):
        own = [each for each in parser_of(words).params if each.name not in SHARED]
        names = [name for each in own for name in each.opts]
        # The order of arguments is promised, and that of options is not.
        names.sort(key=lambda name: name if name.startswith("-") else "")
        yield f"command muninn {' '.join(words)}: {' '.join(names)}".strip()
    for name in TOOLS:
        yield f"tool {name}"
    for key in sorted(FIELDS):
        yield f"setting {key}"


def test_the_public_surface_is_as_pinned():
    assert list(surface()) == PINNED.read_text().splitlines()


def test_every_type_that_a_call_takes_or_gives_is_in_one_module():
    found = set()
    for function in calls().values():
        signature = inspect.signature(function)
        _, *given = (each.annotation for each in signature.parameters.values())
        for hint in (*given, signature.return_annotation):
            types_in(hint, found)
    of_handles = {types.AsyncItems, types.Awaited, types.Blocking}
    assert found | of_handles == {getattr(types, name) for name in types.__all__}


def test_a_call_and_its_route_have_one_name():
    bound = {name.removeprefix("memory.").rstrip("_"): each.__name__ for name, each in calls().items()}
    public = {route.operation.name for route in generated() if route.operation.is_public}
    assert {name for name, operation in bound.items() if name == operation} >= public


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in surface()))
