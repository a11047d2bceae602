"""One call of one operation: who asks, and the store as it was when they did."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Generic, TypeVar

from muninn.model import times
from muninn.model.caches import erasable_cache
from muninn.model.callers import Caller
from muninn.model.settings import Settings
from muninn.operations import person_lookup
from muninn.operations.embedding_model import Model
from muninn.operations.runtime import Runtime
from muninn.operations.tenant_policy import Policy
from muninn.search.indexing.mirror import Mirror
from muninn.store.hot.tier import Once
from muninn.store.tables import spaces
from muninn.store.tables.spaces import WORKSPACE, Identifier, Space, Survey
from muninn.store.writer import Writer
from muninn.text.contacts import parse_identifier

T = TypeVar("T")

_LARGEST_STEP = 2 * times.DAY
"""It covers a clock that was set in the wrong time zone."""


class _once(Generic[T]):
    """`functools.cached_property`, without the lock that before Python 3.12 all instances share."""

    def __init__(self, compute: Callable[["Call"], T]) -> None:
        self._compute = compute

    def __get__(self, call: "Call", owner: type) -> T:
        value = call.__dict__[self._compute.__name__] = self._compute(call)
        return value


class Call:
    """Its properties read the store on first use, so a job inside `write` must not be the first to use one."""

    once: Once | None = None
    has_written = False
    _foreseen: Survey | None = None
    """The survey, if finding the identifier has made it."""

    def __init__(self, runtime: Runtime, caller: Caller) -> None:
        self.runtime = runtime
        self.caller = caller
        self.reader = runtime.store.reader(caller.tenant)
        self.now = times.clock()
        self.hidden: list[str] = []
        """The records that the caller asked for and may not see. It hears NotFound, and the audit the truth."""
        runtime.active_tenants.add(caller.tenant)

    @_once
    def identifier(self) -> Identifier | None:
        """Of the person whom the call is about, in its canonical form."""
        if self.caller.person is None:
            return None
        kind, value = self.caller.person
        if not person_lookup.needs_the_store(kind, value):
            return _parsed(kind, value, None)
        identifier, self._foreseen = person_lookup.look_up(self.runtime, self.reader, kind, value, _parsed)
        return identifier

    @_once
    def survey(self) -> Survey:
        name = spaces.name_of(self.reader, self.identifier)
        return self._foreseen or spaces.survey(self.reader, name, with_workspace=True)

    def spaces(self, *, include_workspace: bool = False) -> list[Space]:
        """Where the caller works: the workspace, or all of a person's spaces. None exists before a write."""
        everything = include_workspace or self.caller.person is None
        return [space for space in self.survey.spaces if everything or space.name != WORKSPACE]

    def space_ids(self, *, include_workspace: bool = False) -> list[int]:
        return [space.id for space in self.spaces(include_workspace=include_workspace)]

    @_once
    def policy(self) -> Policy:
        return self.runtime.policy(self.caller.tenant, self.survey.revision)

    @property
    def settings(self) -> Settings:
        return self.policy.settings

    @property
    def model(self) -> Model:
        return self.runtime.binding.model(self.survey.model)

    def moment(self, name: str, moment: times.Moment) -> datetime:
        return times.parse_moment(name, moment, self.runtime.settings.zone)

    def micros(self, name: str, moment: times.Moment | None) -> int | None:
        return None if moment is None else times.micros(self.moment(name, moment))

    @_once
    def present(self) -> int:
        """`now`, or just after the newest record if the clock is behind that, so that later words get later dates.

        A clock can step back, and two machines can disagree. A record from further ahead than `_LARGEST_STEP` is
        not followed: if it was that clock that was wrong, every later record would inherit its date.
        """
        ahead = [at + 1 for at in self.survey.last_stored if self.now <= at < self.now + _LARGEST_STEP]
        return max(ahead, default=self.now)

    def local_now(self) -> datetime:
        return times.from_micros(self.present).astimezone(self.runtime.settings.zone)

    def mirrors(self, spaces: Sequence[Space]) -> AbstractContextManager[list[Mirror]]:
        """The up-to-date index and ledger of each space. Other readers wait, so do no slow work inside."""
        return self.runtime.catalog.open(self.caller.tenant, spaces, self.survey.generation)

    def write(self, job: Callable[[Writer], T], *, alone: bool = False) -> T:
        caller = self.caller
        result = self.runtime.store.write(caller.tenant, caller.agent, job, alone=alone, key=caller.key)
        self.has_written, self._foreseen = True, None
        self.runtime.hot.announce_change(caller.tenant)
        return result


@erasable_cache(1024)
def _parsed(kind: str, value: str, region: str | None) -> Identifier:
    identifier = parse_identifier(kind, value, region)
    return identifier.kind, identifier.value
