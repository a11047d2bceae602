"""What a user can pick from a client's menus: prompts to start, and resources to attach."""

from collections.abc import Callable, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from mcp import types

from muninn.model.errors import InvalidInput, NotFound, suggest
from muninn.serving.mcp.reach import HOW_TO_NAME, Reach
from muninn.tools import TOOLS
from muninn.tools.declaration import Place
from muninn.tools.reading import NOTHING
from muninn.tools.tracing import in_full
from muninn.tools.wording import fenced, line

MIME_TYPE = "text/plain"
_ROOT = "muninn://"
_PEOPLE = "people/"
_PROFILE = "A dated profile, mostly in the person's own words."
_MEMORY = "The whole text of one memory."


class Prompt(NamedTuple):
    title: str
    description: str
    task: str
    argument: types.PromptArgument | None = None
    evidence: Callable[[Place, str | None], str] | None = None
    """What is looked up for the argument, and follows the task."""
    writes: bool = False


PROMPTS = {
    "brief": Prompt(
        "What do you remember?",
        "Bring in what memory holds on a topic.",
        "Tell me briefly what you remember, from the memories below. Give dates, and say what is outdated.",
        types.PromptArgument(
            name="topic", description="Without one, the most important facts.", required=False
        ),
        lambda place, topic: TOOLS["context"](place, {"query": topic}).text,
    ),
    "check": Prompt(
        "Check against memory",
        "See which statements memory supports.",
        "For each statement below, tell me whether its closest memories support it, contradict it or do not say. "
        "Give their dates and sources, and point out any that are outdated or untrusted.",
        types.PromptArgument(name="answer", description="The text to check.", required=True),
        lambda place, answer: TOOLS["trace"](place, {"answer": answer}).text,
    ),
    "save": Prompt(
        "Save this conversation",
        "Remember what is worth keeping from this conversation.",
        "Go through our conversation for what will matter later: preferences, facts, decisions and corrections. "
        "Look for all of it with one call of recall, then call remember once for each thing that is new or has "
        "changed, with its origin and source. Then list what you stored.",
        writes=True,
    ),
}
_PERSON = types.PromptArgument(name="person", description=f"As {HOW_TO_NAME}.", required=True)


def prompts(reach: Reach) -> list[types.Prompt]:
    return [
        types.Prompt(
            name=name,
            title=prompt.title,
            description=prompt.description,
            arguments=[*([_PERSON] if reach.people else []), prompt.argument] if prompt.argument else [],
        )
        for name, prompt in PROMPTS.items()
        if not (prompt.writes and reach.read_only)
    ]


def write_prompt(
    name: str, arguments: Mapping[str, str], place: Callable[[], Place]
) -> types.GetPromptResult:
    if (prompt := PROMPTS.get(name)) is None:
        raise InvalidInput(f"There is no prompt {name[:60]!r}. {suggest(name[:60], PROMPTS)}")
    text = prompt.task
    if prompt.argument and prompt.evidence:
        if not (given := arguments.get(prompt.argument.name)) and prompt.argument.required:
            raise InvalidInput(f"{prompt.argument.name} is missing.")
        text += f"\n\n{prompt.evidence(place(), given)}"
    message = types.PromptMessage(role="user", content=types.TextContent(text=text))
    return types.GetPromptResult(description=prompt.description, messages=[message])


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


def read_resource(place: Place, path: str) -> str:
    match path.split("/"):
        case ["profile"]:
            return place.memory.context(include_workspace=place.include_workspace).text or NOTHING
        case ["memories", id]:
            return fenced([line(in_full(place, unquote(id)))])
    raise NotFound("There is no such resource. List the resources and their templates.")
