"""Turning an operation into a method that blocks or is awaited, as its handle does."""

import inspect
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator
from contextvars import copy_context
from functools import cached_property
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from muninn.api.deferred import resolved
from muninn.api.transport import Transport
from muninn.model.access import Caller
from muninn.model.results import Page
from muninn.operations.declaration import Operation


class Blocking:
    """The mode of `Memory` and of the handles that come from it."""


class Awaited:
    """The mode of `AsyncMemory` and of the handles that come from it."""


Mode = TypeVar("Mode", Blocking, Awaited)
P = ParamSpec("P")
R = TypeVar("R")


class Handle(Generic[Mode]):
    """A caller, and its way to the store. Handles are cheap, and safe across threads."""

    _transport: Transport
    _caller: Caller
    _mode: type[Mode]

    @classmethod
    def _like(cls, other: "Handle[Mode]", caller: Caller | None = None) -> Self:
        handle = cls.__new__(cls)
        handle._transport, handle._caller, handle._mode = (
            other._transport,
            caller or other._caller,
            other._mode,
        )
        return handle

    async def _on_a_thread(self, function: Callable[..., R], *args: Any) -> R:
        import asyncio  # a tenth of the start-up time of a program that never awaits

        run: Callable[..., R] = copy_context().run
        return await asyncio.get_running_loop().run_in_executor(self._transport.threads, run, function, *args)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} tenant={self._caller.tenant!r} agent={self._caller.agent!r}>"


class AsyncItems(Generic[R]):
    """Iterate over it with `async for`, or await it for a list."""

    def __init__(self, fetch: Callable[[str | None], Coroutine[Any, Any, Page[R]]]) -> None:
        self._fetch = fetch

    async def __aiter__(self) -> AsyncIterator[R]:
        cursor = None
        while True:
            page = await self._fetch(cursor)
            for item in page.items:
                yield item
            if (cursor := page.cursor) is None:
                return

    def __await__(self) -> Generator[Any, None, list[R]]:
        async def collect() -> list[R]:
            return [item async for item in self]

        return collect().__await__()


class _Binding:
    _operation: Operation[..., Any]
    """Or a `deferred.Reference` to it."""
    _hidden = 0
    """How many of its first parameters the method supplies."""

    def _calling(self, operation: Operation[..., Any]) -> tuple[Any, Any]:
        """The blocking function, and the awaited one."""
        raise NotImplementedError

    @cached_property
    def _functions(self) -> dict[type, Any]:
        operation = resolved(self._operation)
        blocking, awaited = self._calling(operation)
        whole = inspect.signature(operation.function)
        first, *rest = whole.parameters.values()
        signature = whole.replace(parameters=[first.replace(name="self"), *rest[self._hidden :]])
        for function in (blocking, awaited):
            function.__name__ = function.__qualname__ = operation.name
            function.__doc__ = operation.function.__doc__
            function.__signature__ = signature
        return {Blocking: blocking, Awaited: awaited}

    def _bind(self, handle: Handle[Any] | None, owner: type) -> Any:
        if handle is None:
            return self._functions[getattr(owner, "_mode", Blocking)]
        return MethodType(self._functions[handle._mode], handle)


class Method(_Binding, Generic[P, R]):
    def __init__(self, operation: Operation[P, R]) -> None:
        self._operation = operation

    def _calling(self, operation: Operation[..., Any]) -> tuple[Any, Any]:
        def blocking(handle: Handle[Any], /, *args: Any, **kwargs: Any) -> Any:
            return handle._transport.run(operation, handle._caller, args, kwargs)

        async def awaited(handle: Handle[Any], /, *args: Any, **kwargs: Any) -> Any:
            return await handle._on_a_thread(handle._transport.run, operation, handle._caller, args, kwargs)

        return blocking, awaited

    @overload
    def __get__(self, handle: Handle[Blocking], owner: type) -> Callable[P, R]: ...
    @overload
    def __get__(self, handle: Handle[Awaited], owner: type) -> Callable[P, Coroutine[Any, Any, R]]: ...
    @overload
    def __get__(self, handle: None, owner: type) -> Callable[..., Any]: ...
    def __get__(self, handle: Handle[Any] | None, owner: type) -> Any:
        return self._bind(handle, owner)


class Iterating(_Binding, Generic[P, R]):
    """For an operation that takes a cursor and gives a page. The method goes through every page."""

    _hidden = 1

    def __init__(self, operation: Operation[Concatenate[str | None, P], Page[R]]) -> None:
        self._operation = operation

    def _calling(self, operation: Operation[..., Any]) -> tuple[Any, Any]:
        def fetch(handle: Handle[Any], cursor: str | None, args: Any, kwargs: Any) -> Page[R]:
            page: Page[R] = handle._transport.run(operation, handle._caller, (cursor, *args), kwargs)
            return page

        def blocking(handle: Handle[Any], /, *args: Any, **kwargs: Any) -> Iterator[R]:
            def items(page: Page[R]) -> Iterator[R]:
                yield from page.items
                while page.cursor is not None:
                    page = fetch(handle, page.cursor, args, kwargs)
                    yield from page.items

            # The first page comes now, so that bad arguments fail at the call.
            return items(fetch(handle, None, args, kwargs))

        def awaited(handle: Handle[Any], /, *args: Any, **kwargs: Any) -> AsyncItems[R]:
            return AsyncItems(lambda cursor: handle._on_a_thread(fetch, handle, cursor, args, kwargs))

        return blocking, awaited

    @overload
    def __get__(self, handle: Handle[Blocking], owner: type) -> Callable[P, Iterator[R]]: ...
    @overload
    def __get__(self, handle: Handle[Awaited], owner: type) -> Callable[P, AsyncItems[R]]: ...
    @overload
    def __get__(self, handle: None, owner: type) -> Callable[..., Any]: ...
    def __get__(self, handle: Handle[Any] | None, owner: type) -> Any:
        return self._bind(handle, owner)
