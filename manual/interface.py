"""The Python interface, from its signatures and docstrings."""

import dataclasses
import inspect
from collections.abc import Iterator, Sequence
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NotRequired,
    Required,
    Union,
    Unpack,
    get_args,
    get_origin,
    get_type_hints,
)

from pydantic import BaseModel
from typing_extensions import is_typeddict

import muninn
from manual.entries import Reference, attribute_doc
from muninn.api.deferred import every_operation
from muninn.api.handle import Handle
from muninn.api.scope import Scope
from muninn.model.results import Page

_LINE = 100


def reference() -> Reference:
    page, types = Reference(), {}
    page.add("### Memory, Project and Person", page.described("Scope", Scope.__doc__))
    _members(page, types, "", Scope)
    _calls(page, types, "Memory", muninn.Memory, without=Scope)
    _calls(page, types, "Project", muninn.Project, without=Scope)
    _calls(page, types, "Person", muninn.Person, without=Scope)
    for prefix, namespace in _namespaces():
        page.add(f"### `.{prefix}`", page.described(prefix, namespace.__doc__))
        _members(page, types, f"{prefix}.", namespace)
    page.add("### AsyncMemory", page.described("AsyncMemory", muninn.AsyncMemory.__doc__))
    page.add("### Exceptions")
    errors = [each for name in muninn.__all__ if issubclass(each := getattr(muninn, name), Exception)]
    rows = [
        (f"`{each.__name__}`", f"`{each.code}`", page.described(each.__name__, each.__doc__))
        for each in errors
    ]
    page.table(("Error", "`.code`", "When"), rows)
    _types(page, types)
    return page


def _namespaces() -> Iterator[tuple[str, type]]:
    for name, member in inspect.getmembers_static(muninn.Memory):
        if isinstance(member, property) and (kind := get_origin(get_type_hints(member.fget)["return"])):
            assert issubclass(kind, Handle)
            yield name, kind


def _calls(page: Reference, types: dict[str, type], name: str, owner: type, without: type) -> None:
    page.add(f"### {name}", page.described(name, owner.__doc__))
    if owner.__init__ is not object.__init__:
        page.add(_signature(types, name, owner.__init__), page.described(f"{name}()", owner.__init__.__doc__))
    _members(page, types, f"{name.lower()}.", owner, without)


def _members(
    page: Reference, types: dict[str, type], prefix: str, owner: type, without: type = object
) -> None:
    for name in dict.fromkeys(name for base in reversed(owner.__mro__) for name in vars(base)):
        if not (name.startswith("_") or hasattr(without, name)) and callable(method := getattr(owner, name)):
            page.add(f"#### `{prefix}{name}`", _signature(types, name, method))
            page.add(page.described(prefix + name, method.__doc__))
            if operation := every_operation().get(method.__name__):
                page.add(f"*Least role: {operation.role}.*")


def _signature(types: dict[str, type], name: str, function: Any) -> str:
    signature, words = inspect.signature(function), []
    for parameter in list(signature.parameters.values())[1:]:
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        if parameter.kind is parameter.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        words.append(f"{stars}{parameter.name}: {_spelt(types, parameter.annotation)}{default}")
    result = (
        "" if signature.return_annotation is None else f" -> {_spelt(types, signature.return_annotation)}"
    )
    if len(line := f"{name}({', '.join(words)}){result}") > _LINE:
        line = f"{name}(\n" + "".join(f"    {word},\n" for word in words) + f"){result}"
    return f"```python\n{line}\n```"


def _spelt(types: dict[str, type], kind: Any) -> str:
    """A type without its checks. Muninn's own are noted in `types`."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Annotated, Required, NotRequired, Unpack):
        return _spelt(types, arguments[0])
    if origin is Literal:
        return " | ".join(map(repr, arguments))
    if origin in (Union, UnionType):
        return " | ".join(dict.fromkeys(_spelt(types, each) for each in arguments))
    if isinstance(kind, type) and issubclass(kind, Page):
        return f"Iterator[{_spelt(types, get_args(kind.model_fields['items'].annotation)[0])}]"
    if origin and not (isinstance(origin, type) and issubclass(origin, Handle)) and arguments:
        return f"{origin.__name__}[{', '.join(_spelt(types, each) for each in arguments)}]"
    if isinstance(kind, list):
        return f"[{', '.join(_spelt(types, each) for each in kind)}]"
    if isinstance(kind, type) and kind.__module__.startswith("muninn.") and _fields(kind):
        types[f"{kind.__name__} {kind.__module__}"] = kind
    return {None: "None", NoneType: "None", ...: "..."}.get(kind) or getattr(kind, "__name__", str(kind))


def _fields(kind: type) -> dict[str, Any]:
    if issubclass(kind, BaseModel):
        return {name: field.annotation for name, field in kind.model_fields.items()}
    is_data = is_typeddict(kind) or dataclasses.is_dataclass(kind) or issubclass(kind, Sequence)
    return get_type_hints(kind) if is_data else {}


def _types(page: Reference, types: dict[str, type]) -> None:
    """Those that the calls take and give, and those inside them."""
    rows: dict[str, list[tuple[str, str, str]]] = {}
    while waiting := types.keys() - rows.keys():
        for key in waiting:
            kind = types[key]
            fields = [(name, each, attribute_doc(kind, name)) for name, each in _fields(kind).items()]
            fields += [
                (name, inspect.signature(member.fget).return_annotation, member.__doc__)
                for name, member in inspect.getmembers_static(kind)
                if isinstance(member, property) and member.fget.__module__.startswith("muninn.")
            ]
            rows[key] = [
                (f"`{name}`", f"`{_spelt(types, each)}`", page.described(name, doc) if doc else "")
                for name, each, doc in fields
                if not name.startswith("_")
            ]
    page.add("### Types", "Results are frozen. A type that a call takes is given as a dict, or as keywords.")
    for key in sorted(rows):
        name, doc = types[key].__name__, types[key].__doc__
        is_needed = name in muninn.__all__
        page.add(f"#### `{name}`", page.described(name, doc) if doc or is_needed else "")
        page.table(("Field", "Type", "Note"), rows[key])
