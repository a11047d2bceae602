"""Declaring an operation.

An operation is a function of a `Call` and the caller's arguments. Its signature is its only description: the
checks on its input, the methods of `Memory` and `AsyncMemory`, and its remote form all derive from it.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from muninn.model.access import Role, by_key
from muninn.model.audit import AuditKind
from muninn.model.errors import Forbidden, MuninnError, RateLimited
from muninn.model.results import Hit, Saved
from muninn.operations.arguments import Arguments
from muninn.operations.audit_trail import Note, ids_in
from muninn.operations.call import Call
from muninn.store.tables.audit import Happening

P = ParamSpec("P")
R = TypeVar("R")

OPERATIONS: dict[str, "Operation[..., Any]"] = {}
"""Every operation that has been imported, by name."""

_USES = {"recall", "context", "get", "items.get", "items.search"}
"""The operations whose results count as used. A listing does not, and nor does a `preview`."""

_EXPORTS = {"admin.export", "person.export", "project.export"}

_INTERNAL = ("console.", "imports.", "items.", "tools.", "transcripts.")
"""What our own console, importers, adapters and tools call. It is served and guarded like the rest, but may change."""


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
