"""From the way in which a caller names a person or a project, to its identifier.

Most spellings need only parsing. A number with no country needs the tenant's region, and an id that Muninn gave
needs its space, before the survey can be made. A hint of the space lets the survey go first and bring both along.
"""

from collections.abc import Callable

from muninn.model.projects import PROJECT
from muninn.operations.runtime import Runtime
from muninn.store.reader import Reader
from muninn.store.tables import spaces
from muninn.store.tables.spaces import WORKSPACE, Identifier, Survey

Parse = Callable[[str, str, str | None], Identifier]


def needs_the_store(kind: str, value: str) -> bool:
    if kind == "id":
        return spaces.may_be_given(value)
    return kind in ("phone", "whatsapp") and not value.startswith("+")


def look_up(
    runtime: Runtime, reader: Reader, kind: str, value: str, parse: Parse
) -> tuple[Identifier, Survey]:
    """The identifier that such a spelling stands for now, and the survey of its person."""

    def as_written(survey: Survey) -> Identifier:
        return parse(kind, value, runtime.policy(reader.tenant, survey.revision).settings.people.region)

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
        identifier = known or parse(kind, value, None)
    else:
        known = identifier = as_written(survey or spaces.survey(reader, WORKSPACE))
    own = spaces.name_of(reader, identifier)
    survey = spaces.survey(reader, own, with_workspace=True)
    for space in survey.spaces:
        if name and known and space.name == own:
            hints.put(reader.tenant, name, space.id)
    return identifier, survey


def look_up_project(reader: Reader, name: str) -> tuple[Identifier, Survey]:
    """The project's first name, through which it is written to whatever it is called now, and its survey."""
    own = spaces.name_of(reader, (PROJECT, name))
    survey = spaces.survey(reader, own, with_workspace=True)
    is_renamed = sum(space.name != WORKSPACE for space in survey.spaces) > 1
    members = spaces.members(reader, own) if is_renamed else []
    first = (member.identifier for member in members if member.first_person == member.person)
    return next(first, (PROJECT, name)), survey
