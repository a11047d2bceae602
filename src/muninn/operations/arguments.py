"""Checking a call's arguments against a function's annotated signature, and saying what is wrong."""

import inspect
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Unpack, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ArgsKwargs, ErrorDetails
from typing_extensions import is_typeddict

from muninn.model.errors import InvalidInput, suggest

MOST_FAULTS = 100_000
"""Listing more, to find the one to tell, would take gigabytes."""

_UNKNOWN = {"extra_forbidden", "unexpected_keyword_argument"}
_PAST_A_LIMIT = {"value_error", "too_long"}
_MISSING = {"missing", "missing_argument", "missing_keyword_only_argument"}
_LONGEST_QUOTE = 60
"""An error quotes this many characters of the input, which is enough to recognise it."""


class Arguments:
    """The parameters of a function, apart from its first, which the caller does not give."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.name = name
        self.function = function

    def check(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The arguments as the function takes them, with its defaults."""
        try:
            args, kwargs = self._validator.validate_python(ArgsKwargs(args, kwargs))
        except ValidationError as error:
            if (count := error.error_count()) > MOST_FAULTS:
                raise InvalidInput(f"{self.name}: {count:,} fields are unknown or wrong.") from None
            raise InvalidInput(self._explain(error.errors(include_url=False))) from None
        return args, kwargs

    @cached_property
    def signature(self) -> inspect.Signature:
        """As callers see it."""
        whole = inspect.signature(self.function)
        return whole.replace(parameters=list(whole.parameters.values())[1:])

    def keywords(self) -> Iterator[tuple[str, Any, Any]]:
        """The name, type and default of each keyword-only parameter, with those of an unpacked typed dict."""
        for name, each in self.signature.parameters.items():
            if each.kind is each.KEYWORD_ONLY:
                yield name, each.annotation, each.default
            elif get_origin(each.annotation) is Unpack:
                yield from ((str(key), hint, None) for key, hint in _fields(each.annotation).items())

    @cached_property
    def _validator(self) -> Any:
        def collect(*args: Any, **kwargs: Any) -> Any:
            return args, kwargs

        collect.__signature__ = self.signature  # type: ignore[attr-defined]
        collect.__annotations__ = {name: each.annotation for name, each in self.signature.parameters.items()}
        described: Any = collect
        return TypeAdapter(described, config=ConfigDict(extra="forbid")).validator

    def _explain(self, errors: list[ErrorDetails]) -> str:
        """Describe the first fault. Where a value fits no branch of a union, the branch that came closest is
        described.
        """
        error = max(errors, key=lambda each: (each["type"] in _UNKNOWN, each["type"] in _PAST_A_LIMIT))
        known = set(_field_names(self.function))
        first, *rest = error["loc"]
        parameters = list(self.signature.parameters)
        path = (
            parameters[min(first, len(parameters) - 1)]
            if isinstance(first, int) and parameters
            else str(first)
        )
        if error["type"] in _UNKNOWN:
            unknown = str(error["loc"][-1])[:_LONGEST_QUOTE]
            inside = f" in {path}{_subscripts(rest[:-1], known)}" if rest else ""
            choices = _fields(self.function)
            for step in (path, *rest)[:-1]:
                choices = _fields(choices[step]) if step in choices else choices
            return f"{self.name}: unknown field {unknown!r}{inside}. {suggest(unknown, map(str, choices))}"
        path += _subscripts(rest, known)
        if error["type"] in _MISSING:
            return f"{self.name}: {path} is missing."
        if error["type"] == "value_error":
            return f"{self.name}: {path} {error['ctx']['error']}."
        if error["type"] == "unexpected_positional_argument":
            return f"{self.name}: too many positional arguments. Give options by name."
        given = error["input"]
        quotable = isinstance(given, float | None) or (
            isinstance(given, str) and error["type"] == "literal_error"
        )
        shown = repr(given)[:_LONGEST_QUOTE] if quotable else f"this {type(given).__name__}"
        return f"{self.name}: {path} cannot be {shown}. {error['msg']}."


def _subscripts(steps: list[int | str], known: set[str]) -> str:
    """A path into a value, less the names that the validator gives to the branches of a union."""
    return "".join(
        f"[{step}]" if isinstance(step, int) else f".{step}" if step in known else "" for step in steps
    )


def _field_names(described: Any) -> Iterator[str]:
    """The names in a function's signature, and in every typed dict within it."""
    for name, annotation in _fields(described).items():
        yield str(name)
        yield from _field_names(annotation)


def _fields(described: Any) -> dict[int | str, Any]:
    """What a caller may name in a call, or in the nearest typed dict within a type."""
    if not (inspect.isfunction(described) or is_typeddict(described)):
        return {name: each for argument in get_args(described) for name, each in _fields(argument).items()}
    fields: dict[int | str, Any] = {}
    for name, annotation in get_type_hints(described).items():
        if get_origin(annotation) is Unpack:
            fields |= _fields(annotation)
        elif name not in ("call", "memory", "cursor", "return"):
            fields[name] = annotation
    return fields
