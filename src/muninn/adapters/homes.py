"""Whose memory a namespace is in."""

from collections.abc import Sequence
from typing import NamedTuple

from muninn.api.handle import Blocking
from muninn.api.memory import Memory
from muninn.api.scope import Scope
from muninn.model.errors import Forbidden, InvalidInput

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


class Homes:
    """A namespace that starts like a pattern is in the memory of the person it names. The first pattern wins."""

    def __init__(self, memory: Scope[Blocking], patterns: Sequence[str] | Sequence[Sequence[str]]) -> None:
        several = all(isinstance(each, list | tuple) for each in patterns)
        self._patterns = [_pattern(each) for each in (patterns if several else [patterns])]
        self._memory = memory
        if self._patterns and not isinstance(memory, Memory):
            raise InvalidInput("With one person's memory, every namespace is theirs. Leave out people.")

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
