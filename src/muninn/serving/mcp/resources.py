"""What a user can attach to a conversation."""

from urllib.parse import unquote

from mcp import types

from muninn.model.errors import NotFound
from muninn.serving.mcp.reach import HOW_TO_NAME, Reach
from muninn.tools.declaration import Place
from muninn.tools.reading import NOTHING
from muninn.tools.tracing import in_full
from muninn.tools.wording import fenced, line

MIME_TYPE = "text/plain"
_ROOT = "muninn://"
_PEOPLE = "people/"
_PROFILE = "A dated profile, mostly in the person's own words."
_MEMORY = "The whole text of one memory."


def resources(reach: Reach) -> list[types.Resource]:
    profile = types.Resource(uri=f"{_ROOT}profile", name="profile", description=_PROFILE, mime_type=MIME_TYPE)
    return [] if reach.people else [profile]


def templates(reach: Reach) -> list[types.ResourceTemplate]:
    whose = f"{_PEOPLE}{{person}}/" if reach.people else ""
    hint = f" Write the person as {HOW_TO_NAME}." if reach.people else ""
    paths = [
        ("memory", "memories/{id}", _MEMORY),
        *([("profile", "profile", _PROFILE)] if reach.people else []),
    ]
    return [
        types.ResourceTemplate(
            uri_template=f"{_ROOT}{whose}{path}",
            name=name,
            description=description + hint,
            mime_type=MIME_TYPE,
        )
        for name, path, description in paths
    ]


def locate(uri: str) -> tuple[str | None, str]:
    """The person that a URI names, if any, and the rest of its path."""
    path = uri.removeprefix(_ROOT) if uri.startswith(_ROOT) else ""
    if not path.startswith(_PEOPLE):
        return None, path
    person, _, rest = path.removeprefix(_PEOPLE).partition("/")
    return unquote(person), rest


def read(place: Place, path: str) -> str:
    match path.split("/"):
        case ["profile"]:
            return place.memory.context(include_workspace=place.include_workspace).text or NOTHING
        case ["memories", id]:
            return fenced([line(in_full(place, unquote(id)))])
    raise NotFound("There is no such resource. List the resources and their templates.")
