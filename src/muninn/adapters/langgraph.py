"""For LangGraph: a `BaseStore`."""

from __future__ import annotations

import heapq
import json
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import accumulate, count, takewhile
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from muninn.adapters.toolbox import AnyMemory, awaited, blocking
from muninn.api.handle import Blocking
from muninn.api.memory import Memory
from muninn.api.scope import Scope
from muninn.model.errors import Forbidden, InvalidInput, missing_extra
from muninn.model.items import body_of, leaves, refilled
from muninn.model.records import Record

try:
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        Item,
        ListNamespacesOp,
        MatchCondition,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
        TTLConfig,
        get_text_at_path,
        validate_op_namespace,
    )
except ImportError as error:
    raise missing_extra("The adapter for LangGraph", "langgraph") from error

if TYPE_CHECKING:
    from muninn.operations.agents.items import Change, Listed

    _Found = tuple[Scope[Blocking], Listed]

__all__ = ["MaskedWarning", "MuninnStore"]

_ROOT = "langgraph"
_MOST_NAMED = 5
"""A message names this many fields, which is enough to find the cause."""


class MaskedWarning(UserWarning):
    """A value held a secret, and was stored with a placeholder for it."""


class MuninnStore(BaseStore):
    """For `graph.compile(store=...)`. Search by meaning needs no set-up.

    `people` is a pattern such as `("users", "{id}")`, or a list of them: a namespace that starts so is in that
    person's memory. `fields` are the paths that a query matches, where `put` names none. `ttl` is LangGraph's
    `TTLConfig`. A value with a secret is stored masked, with a `MaskedWarning`, or with `secrets="refuse"` not at all.
    """

    supports_ttl = True

    def __init__(
        self,
        memory: AnyMemory,
        *,
        people: Sequence[str] | Sequence[Sequence[str]] = (),
        fields: Sequence[str] | None = None,
        ttl: TTLConfig | None = None,
        secrets: Literal["mask", "refuse"] = "mask",
    ) -> None:
        if secrets not in ("mask", "refuse"):
            raise InvalidInput(f'secrets must be "mask" or "refuse", not {secrets!r}.')
        self._memory = blocking(memory)
        self._homes = NamespaceRouter(self._memory, people)
        self._fields = None if fields is None else _paths(fields, "fields")
        self._refuses_secrets = secrets == "refuse"
        self.ttl_config = ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """The reads see the store as it was before the writes, which are one transaction for each person."""
        ops = list(ops)
        for op in ops:
            validate_op_namespace(op)
        writes: dict[object, tuple[Scope[Blocking], list[Change]]] = {}
        for op in ops:
            if isinstance(op, PutOp):
                home = self._homes.of(op.namespace)
                writes.setdefault(home._caller, (home, []))[1].append(self._change(op))
        results = [self._read(op) for op in ops]
        masked = [
            f"{each.field} ({each.kind})"
            for home, changes in writes.values()
            for each in home._items.put(changes, refuse_secrets=self._refuses_secrets)
        ]
        if masked:
            named = ", ".join(masked[:_MOST_NAMED])
            warnings.warn(
                f"Secrets were masked, and will not come back: {named}.", MaskedWarning, stacklevel=3
            )
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        listed = list(ops)
        return await awaited(self._memory, lambda: self.batch(listed))

    def _read(self, op: Op) -> Result:
        match op:
            case GetOp():
                return self._get(op)
            case SearchOp():
                return self._search(op)
            case ListNamespacesOp():
                return self._namespaces(op)
            case PutOp():
                return None
        raise InvalidInput(f"A {type(op).__name__} is no operation of a store.")

    def _change(self, op: PutOp) -> Change:
        change: Change = {"namespace": [_ROOT, *op.namespace], "key": op.key, "body": None}
        if op.value is not None:
            change["body"] = body = body_of(op.value, "value")
            paths = self._fields if op.index is None else _paths(op.index or [], "index")
            change["searched"] = None if paths is None else _positions(json.loads(body), paths)
            change["ttl"] = None if op.ttl is None else _seconds(op.ttl)
        return change

    def _get(self, op: GetOp) -> Item | None:
        home = self._homes.of(op.namespace)
        if (record := home._items.get([_ROOT, *op.namespace], op.key)) is None:
            return None
        if op.refresh_ttl:
            _renew(home, [record])
        return Item(**_fields_of(record))

    def _search(self, op: SearchOp) -> list[SearchItem]:
        _check_page(op)
        homes, prefix = self._homes.under(op.namespace_prefix), [_ROOT, *op.namespace_prefix]
        query = op.query if op.query and op.query.strip() else None
        test = body_of(op.filter, "filter") if op.filter else None
        limit, offset = (op.limit, op.offset) if len(homes) == 1 else (op.offset + op.limit, 0)
        pages = [
            [
                (home, each)
                for each in home._items.search(prefix, query=query, filter=test, limit=limit, offset=offset)
            ]
            for home in homes
        ]
        found = pages[0] if len(homes) == 1 else _merged(pages)[op.offset : limit]
        for home in dict.fromkeys(home for home, _ in found) if op.refresh_ttl else ():
            _renew(home, [each.record for own, each in found if own is home])
        return [SearchItem(**_fields_of(each.record), score=each.score) for _, each in found]

    def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        _check_page(op)
        conditions = op.match_conditions or ()
        for condition in conditions:
            if condition.match_type not in ("prefix", "suffix"):
                raise InvalidInput(f'match_type must be "prefix" or "suffix", not {condition.match_type!r}.')
        starts = [
            tuple(takewhile(ANY.__ne__, each.path)) for each in conditions if each.match_type == "prefix"
        ]
        start = max(starts, key=len, default=())
        stored = (
            each[1:] for home in self._homes.under(start) for each in home._items.namespaces([_ROOT, *start])
        )
        found = {each[: op.max_depth] for each in stored if all(_meets(each, one) for one in conditions)}
        return sorted(found)[op.offset : op.offset + op.limit]


def _paths(given: Sequence[str], name: str) -> list[str]:
    if not isinstance(given, list | tuple) or not all(isinstance(path, str) for path in given):
        raise InvalidInput(f'{name} must be a list of paths, such as ["text", "notes[*].title"].')
    return list(given)


def _positions(value: dict[str, Any], paths: list[str]) -> list[int]:
    """Of the leaves that the paths reach. Their text would not do: only its key tells that "hunter2" is a secret."""
    numbered = refilled(value, count())
    reached = [json.loads(text) for path in paths for text in get_text_at_path(numbered, path)]
    return sorted({position for _, position in leaves(reached)})


def _seconds(minutes: object) -> float:
    if not isinstance(minutes, int | float) or not minutes > 0:
        raise InvalidInput(f"ttl must be a number of minutes above 0, or None, not {minutes!r}.")
    return minutes * 60


def _check_page(op: SearchOp | ListNamespacesOp) -> None:
    for name, number in (("limit", op.limit), ("offset", op.offset)):
        if not isinstance(number, int) or number < 0:
            raise InvalidInput(f"{name} must be a whole number, 0 or more, not {number!r}.")


def _meets(namespace: Namespace, condition: MatchCondition) -> bool:
    path, spare = condition.path, len(namespace) - len(condition.path)
    labels = namespace if condition.match_type == "prefix" else namespace[spare:]
    return spare >= 0 and all(wanted in (ANY, label) for wanted, label in zip(path, labels, strict=False))


def _merged(pages: list[list[_Found]]) -> list[_Found]:
    """Each page keeps its order. Scores are relative to their own memory, so cosines stand in for them."""

    def comparable(page: list[_Found]) -> Iterable[_Found]:
        lowest = accumulate((each.similarity or 0.0 for _, each in page), min)
        for (home, each), score in zip(page, lowest, strict=True):
            yield home, each if each.score is None else each.model_copy(update={"score": score})

    def rank(found: _Found) -> tuple[bool, float]:
        listed = found[1]
        return (False, listed.record.stored_at.timestamp()) if listed.score is None else (True, listed.score)

    merged = heapq.merge(*map(comparable, pages), key=rank, reverse=True)
    return list({each.record.id: (home, each) for home, each in merged}.values())


def _renew(home: Scope[Blocking], records: list[Record]) -> None:
    if ids := [record.id for record in records if record.expires_at]:
        with suppress(Forbidden):  # A reader's key reads all the same.
            home._items.renew(ids)


def _fields_of(record: Record) -> dict[str, Any]:
    assert record.item
    return {
        "namespace": record.item.namespace[1:],
        "key": record.item.key,
        "value": record.item.value,
        "created_at": record.item.created_at or record.stored_at,
        "updated_at": record.stored_at,
    }


Namespace = tuple[str, ...]

ANY = "*"
_KINDS = {f"{{{kind}}}": kind for kind in ("id", "phone", "whatsapp", "cookie")}


class _Pattern(NamedTuple):
    labels: Namespace
    position: int
    """Of the label that names the person."""

    def allows(self, prefix: Namespace) -> bool:
        """Whether some namespace with this prefix may match."""
        pairs = enumerate(zip(self.labels, prefix, strict=False))
        return all(n == self.position or own in (ANY, label) for n, (own, label) in pairs)


class NamespaceRouter:
    """A namespace that starts like a pattern is in the memory of the person it names. The first pattern wins."""

    def __init__(self, memory: Scope[Blocking], patterns: Sequence[str] | Sequence[Sequence[str]]) -> None:
        several = all(isinstance(each, list | tuple) for each in patterns)
        self._patterns = [_pattern(each) for each in (patterns if several else [patterns])]
        self._memory = memory
        if self._patterns and not isinstance(memory, Memory):
            raise InvalidInput(
                "With one person's or project's memory, every namespace is in it. Leave out people."
            )

    def of(self, namespace: Namespace) -> Scope[Blocking]:
        for pattern in self._patterns:
            if len(namespace) >= len(pattern.labels) and pattern.allows(namespace):
                return self._person(pattern, namespace)
        return self._memory

    def under(self, prefix: Namespace) -> list[Scope[Blocking]]:
        """Each memory that may hold a namespace with this prefix. Linked people may be among them twice."""
        found: list[Scope[Blocking]] = []
        for pattern in self._patterns:
            if not pattern.allows(prefix):
                continue
            if len(prefix) <= pattern.position:
                return [self._memory, *self._everyone(prefix)]
            if len(prefix) >= len(pattern.labels):
                return [*found, self._person(pattern, prefix)]
            try:
                found.append(self._person(pattern, prefix))
            except InvalidInput:
                continue  # It is no identifier, so nothing was ever stored under it.
        return [*found, self._memory]

    def _person(self, pattern: _Pattern, namespace: Namespace) -> Scope[Blocking]:
        assert isinstance(self._memory, Memory)
        return self._memory.person(**{_KINDS[pattern.labels[pattern.position]]: namespace[pattern.position]})

    def _everyone(self, prefix: Namespace) -> list[Scope[Blocking]]:
        assert isinstance(self._memory, Memory)
        try:
            return [self._memory.person(each.id) for each in self._memory.people.list()]
        except Forbidden:
            raise Forbidden(
                f"The prefix {prefix!r} spans people, and only an admin's key may list them. Name the person."
            ) from None


def _pattern(given: Sequence[object]) -> _Pattern:
    labels = () if isinstance(given, str) else tuple(label for label in given if isinstance(label, str))
    named = [n for n, label in enumerate(labels) if label.startswith("{")]
    if len(labels) != len(given) or len(named) != 1 or labels[named[0]] not in _KINDS:
        raise InvalidInput(
            f'people: {given!r} is no pattern. Write one such as ("users", "{{id}}"), with exactly one of '
            f"{', '.join(_KINDS)}."
        )
    return _Pattern(labels, named[0])
