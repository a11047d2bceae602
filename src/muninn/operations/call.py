"""One call of one operation: who asks, and the store as it was when they did."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Generic, TypeVar

from muninn.model import times
from muninn.model.access import Caller
from muninn.model.caches import erasable_cache
from muninn.model.errors import InvalidInput
from muninn.model.projects import PROJECT
from muninn.model.settings import Settings
from muninn.operations.embedding_model import Model
from muninn.operations.runtime import Policy, Runtime
from muninn.search.indexing.mirror import Mirror
from muninn.store.hot.tier import RequestDigests
from muninn.store.reader import Reader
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
    """One call of an operation.

    Its properties read the store on first use, so a job inside `write` must not be the first to use one.
    """

    once: RequestDigests | None = None
    has_written = False
    _foreseen: Survey | None = None
    """The survey, if finding the identifier has made it."""
    _every_project: list[Space] | None = None

    def __init__(self, runtime: Runtime, caller: Caller) -> None:
        self.runtime = runtime
        self.caller = caller
        self.reader = runtime.store.reader(caller.tenant)
        self.now = times.clock()
        self.hidden: list[str] = []
        """The records that the caller asked for and may not see. It hears NotFound, and the audit the truth."""
        self.general: set[str] = set()
        """For a project's call, the ids of the general memory's records among those that it has fetched."""
        runtime.active_tenants.add(caller.tenant)

    @_once
    def identifier(self) -> Identifier | None:
        """Of the person or the project that the call is about, in its canonical form."""
        if self.caller.project is not None:
            identifier, self._foreseen = _look_up_project(self.reader, self.caller.project)
            return identifier
        if self.caller.person is None:
            return None
        kind, value = self.caller.person
        if not _needs_the_store(kind, value):
            return _parsed(kind, value, None)
        identifier, self._foreseen = _look_up(self.runtime, self.reader, kind, value)
        return identifier

    @_once
    def survey(self) -> Survey:
        name = spaces.name_of(self.reader, self.identifier)
        return self._foreseen or spaces.survey(self.reader, name, with_workspace=True)

    def spaces(self, *, include_workspace: bool | None = False) -> list[Space]:
        """Where the caller works: the workspace, or all of a person's or a project's spaces.

        None exists before a write. `include_workspace=None` is the default of a read: a project reads the
        workspace too, and a person does not.
        """
        caller, surveyed = self.caller, self.survey.spaces
        if self._every_project is not None:
            surveyed = [space for space in surveyed if space.name == WORKSPACE] + self._every_project
        elif not (caller.person or caller.project):
            return list(surveyed)
        if include_workspace is None:
            include_workspace = caller.person is None
        return [space for space in surveyed if include_workspace or space.name != WORKSPACE]

    def space_ids(self, *, include_workspace: bool | None = False) -> list[int]:
        return [space.id for space in self.spaces(include_workspace=include_workspace)]

    def read_every_project(self) -> None:
        """From now on, `spaces` has those of all projects."""
        if self.caller.person:
            raise InvalidInput("all_projects is not for a person's memory. Leave it out, or name no person.")
        self._every_project = [space for space in spaces.of_projects(self.reader) if space.seq]

    def project_names(self) -> dict[int, str]:
        """For each of the call's spaces that is a project's, what that project is called now."""
        own = self.space_ids() if self.caller.project or self._every_project else []
        if not own:
            return {}
        if self._every_project:
            members = spaces.members_of_projects(self.reader)
        elif len(own) > 1:
            members = spaces.members_of_spaces(self.reader, own)
        else:
            return {own[0]: self.caller.project or ""}
        names = {member.person: member.identifier[1] for member in members}
        return {member.space: names[member.person] for member in members}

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


def _needs_the_store(kind: str, value: str) -> bool:
    if kind == "id":
        return spaces.may_be_given(value)
    return kind in ("phone", "whatsapp") and not value.startswith("+")


def _look_up(runtime: Runtime, reader: Reader, kind: str, value: str) -> tuple[Identifier, Survey]:
    """Return the identifier that a spelling stands for now, and the survey of that person.

    A number with no country code needs the tenant's region, and an id that Muninn gave needs its space. Either
    would cost a query before the survey. With a cached hint of the space, the survey brings both along.
    """

    def as_written(survey: Survey) -> Identifier:
        return _parsed(kind, value, runtime.policy(reader.tenant, survey.revision).settings.people.region)

    hints, survey = runtime.hot.hints, None
    name = hints.name(reader, kind, value)
    if name and (hinted := hints.get(name)):
        survey, member = spaces.survey_from(reader, hinted)
        if member and (
            member.first_person == value if kind == "id" else member.identifier == as_written(survey)
        ):
            return member.identifier, survey
        hints.drop(name)
    if kind == "id":
        known = spaces.leading_to(reader, value)
        identifier = known or _parsed(kind, value, None)
    else:
        known = identifier = as_written(survey or spaces.survey(reader, WORKSPACE))
    own = spaces.name_of(reader, identifier)
    survey = spaces.survey(reader, own, with_workspace=True)
    for space in survey.spaces:
        if name and known and space.name == own:
            hints.put(reader.tenant, name, space.id)
    return identifier, survey


def _look_up_project(reader: Reader, name: str) -> tuple[Identifier, Survey]:
    """The project's first name, through which it is written to whatever it is called now, and its survey."""
    own = spaces.name_of(reader, (PROJECT, name))
    survey = spaces.survey(reader, own, with_workspace=True)
    is_renamed = sum(space.name != WORKSPACE for space in survey.spaces) > 1
    members = spaces.members(reader, own) if is_renamed else []
    first = (member.identifier for member in members if member.first_person == member.person)
    return next(first, (PROJECT, name)), survey
