"""Declaring an operation, and checking its arguments.

An operation is a function of a `Call` and the caller's arguments. Its signature is its only description: the
checks on its input, the methods of `Memory` and `AsyncMemory`, and its remote form all derive from it.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, Unpack, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ArgsKwargs, ErrorDetails
from typing_extensions import is_typeddict

from muninn.model.access import Role, by_key
from muninn.model.audit import AuditKind
from muninn.model.errors import Forbidden, InvalidInput, MuninnError, RateLimited, suggest
from muninn.model.results import Hit, Saved
from muninn.operations.audit_trail import Note, ids_in
from muninn.operations.call import Call
from muninn.store.tables.audit import Happening

MOST_FAULTS = 100_000
"""Listing more, to find the one to tell, would take gigabytes."""

_UNKNOWN = {"extra_forbidden", "unexpected_keyword_argument"}
_PAST_A_LIMIT = {"value_error", "too_long"}
_MISSING = {"missing", "missing_argument", "missing_keyword_only_argument"}
_LONGEST_QUOTE = 60
"""An error quotes this many characters of the input, which is enough to recognise it."""
P = ParamSpec("P")
R = TypeVar("R")

OPERATIONS: dict[str, "Operation[..., Any]"] = {}
"""Every operation that has been imported, by name."""

_USES = {"recall", "context", "get", "items.get", "items.search"}
"""The operations whose results count as used. A listing does not, and nor does a `preview`."""

_EXPORTS = {"admin.export", "person.export", "project.export"}

_INTERNAL = ("console.", "imports.", "items.", "tools.", "transcripts.")
"""What our own console, importers, adapters and tools call. It is served and guarded like the rest, but may change."""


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


class Operation(Generic[P, R]):
    def __init__(
        self, name: str, role: Role, function: Callable[Concatenate[Call, P], R], audited: bool
    ) -> None:
        self.name = name
        self._audited = audited
        self.role = role
        self.arguments = Arguments(name, function)
        self.function = function
        """For another operation to call, with arguments that are already valid."""

    def __call__(self, call: Call, /, *args: P.args, **kwargs: P.kwargs) -> R:
        try:
            result = self._run(call, args, kwargs)
        except MuninnError as error:
            if call.hidden or isinstance(error, Forbidden | RateLimited):
                self._note(call, "refusal", {"error": error.code, "ids": call.hidden})
            raise
        shown = result if self.role == "reader" else _nearest_in(result)
        if self._audited and (ids := ids_in(shown)):
            kind: AuditKind | None = "read" if call.settings.audit.reads else None
            preview = {"preview": True} if kwargs.get("preview") else {}
            used = ids if self.name in _USES and not preview else ()
            self._note(call, kind, {"ids": ids, **preview, **_whose(call)}, used)
        elif self._audited and self.role in ("admin", "operator"):
            # Which retraction or hold it was; and a preview must not read as a change.
            which = {"subject": getattr(result, "id", None), "dry_run": bool(kwargs.get("dry_run"))}
            detail = {name: value for name, value in which.items() if value}
            whose = _whose(call) if self.name.startswith(("person.", "project.")) else {}
            self._note(call, "admin", {"ids": ids_in(result), **detail, **whose})
            is_first_page = not any((*args, *kwargs.values()))
            if call.has_written or (self.name in _EXPORTS and is_first_page):
                # No crash may hide it. If the store cannot be written, the entry waits with the reads.
                with suppress(MuninnError):
                    call.runtime.trail.flush(call.caller.tenant)
        return result

    def _note(
        self, call: Call, kind: AuditKind | None, detail: dict[str, Any], used: tuple[str, ...] = ()
    ) -> None:
        happening = Happening(call.now, call.caller.agent, self.name, detail | by_key(call.caller.key))
        call.runtime.trail.note(Note(call.caller.tenant, kind, happening, used))

    def _run(self, call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> R:
        if not call.caller.is_at_least(self.role):
            raise Forbidden(
                f"{self.name} needs the role {self.role!r}, and the caller has {call.caller.role!r}."
            )
        args, kwargs = self.arguments.check(args, kwargs)
        return self.function(call, *args, **kwargs)

    @property
    def is_public(self) -> bool:
        return not self.name.startswith(_INTERNAL)

    @property
    def signature(self) -> inspect.Signature:
        return self.arguments.signature


def _nearest_in(result: Any) -> list[Hit]:
    """Return the earlier memories that a write's result shows. They are audited as a read."""
    written = result if isinstance(result, list) else [result]
    return [hit for each in written if isinstance(each, Saved) for hit in each.nearest]


def _whose(call: Call) -> dict[str, str]:
    """What an entry's detail says of the call's person or project: its random id, never an identifier or a name."""
    own = call.spaces() if call.caller.person or call.caller.project else []
    return {"person" if call.caller.person else "project": own[0].person} if own else {}


def operation(
    role: Role, group: str = "", *, audited: bool = True
) -> Callable[[Callable[Concatenate[Call, P], R]], Operation[P, R]]:
    """Declare an operation, with the least role that may call it, and its namespace if it has one.

    What a reader's operation returns, and each call of an admin's, goes in the audit unless `audited` is off.
    """

    def declare(function: Callable[Concatenate[Call, P], R]) -> Operation[P, R]:
        name = f"{group}.{function.__name__}".lstrip(".").rstrip("_")
        OPERATIONS[name] = declared = Operation(name, role, function, audited)
        return declared

    return declare
