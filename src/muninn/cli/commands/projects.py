"""Commands that look after projects."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument

from muninn.api import deferred
from muninn.cli import drawing, output
from muninn.cli.commands.erasure import Yes, draw_receipt, make_sure
from muninn.cli.declaration import command, group
from muninn.cli.invocation import HERE, Invocation, project_named
from muninn.cli.options import Replace
from muninn.model.errors import InvalidInput, NotFound
from muninn.repository import assign_project

if TYPE_CHECKING:
    from muninn.model.projects import ProjectInfo

group("projects", "List, rename, export and erase projects, and turn their capture off.")

Which = Annotated[
    str, Argument(metavar="PROJECT", help="Its name, or . for that of this folder's repository.")
]


@command("projects list")
def list_(run: Invocation) -> None:
    """List the projects, by name."""
    run.show_each(run.memory().projects(), _line, if_none="There are no projects.")


@command("projects show")
def show(run: Invocation, project: Which = HERE) -> None:
    """Show a project's names, size and setting; by default, this repository's."""
    run.show(run.memory(create=project == HERE).project(project_named(project)).info())


@command("projects rename")
def rename(run: Invocation, project: Which, name: Annotated[str, Argument(help="Its new name.")]) -> None:
    """Rename a project. The old name still leads to it."""
    run.show(run.memory().project(project_named(project)).rename(_new_name(name)), _line)


@command("projects capture")
def capture(
    run: Invocation,
    state: Annotated[Literal["on", "off"], Argument(help="Whether the hooks store its conversations.")],
    project: Which = HERE,
) -> None:
    """Turn capture on or off for a project; by default, this repository's.

    With capture off, the hooks still recall, and what is remembered on purpose is still stored.
    """
    name, memory = project_named(project), run.memory(create=True)
    # A slip in the name must not look as if capture were off.
    known = {each for found in memory.projects() for each in (found.name, *found.other_names)}
    if project != HERE and name not in known and memory.project(name).info().capture:
        raise NotFound(
            f"There is no project {name!r}. See `muninn projects list`, or run this in its repository."
        )
    done = memory.project(name).set_capture(state == "on")
    run.show(done, lambda _: output.say(f"Capture is {state} for {done.name}."))


@command("projects use", store=False)
def use(run: Invocation, name: Annotated[str, Argument(help="A new project, or one to share.")]) -> None:
    """Choose the project of this folder's repository. No memory is moved."""
    if (found := assign_project(Path.cwd(), _new_name(name))) is None:
        raise InvalidInput("This folder is in no repository. Set MUNINN_PROJECT, or give --project NAME.")
    said = f"{found.root} now uses the project {found.name}. Restart the agents that are running there."
    run.show(found._asdict(), lambda _: output.say(said))


@command("projects export")
def export(
    run: Invocation,
    project: Which,
    file: Annotated[str, Argument(help="Where to write it. - is the standard output.")] = "-",
    replace: Replace = False,
) -> None:
    """Write all that a project holds, as JSON."""
    output.check_free(file, replace=replace)
    found = run.memory().project(name := project_named(project)).export()
    if found.project is None:
        raise NotFound(f"There is no project {name!r}. See `muninn projects list`.")
    with output.replacing(file) as target:
        target.write(output.json_escaped(found.model_dump_json(indent=1)).encode() + b"\n")
    output.note(f"Exported {output.counted(len(found.records), 'record')}.")


@command("projects erase", options_of=deferred.erasure.erase__)
def erase(run: Invocation, project: Which, yes: Yes = False, **options: Any) -> None:
    """Erase a project and all that was derived from it, and print a receipt."""
    doomed = run.memory().project(project_named(project))
    found = doomed.info()
    make_sure(yes, f"Erase the project {found.name}, with its {output.counted(found.records, 'record')}")
    run.show(doomed.erase(**options), draw_receipt)


def _new_name(name: str) -> str:
    from muninn.model.inputs import checked_name

    if checked_name("The name", name) == HERE:
        raise InvalidInput(f"{HERE!r} stands for this folder's project. Choose another name.")
    return name


def _line(project: ProjectInfo) -> None:
    last = f", the last on {drawing.when(project.last_stored)}" if project.last_stored else ""
    earlier = f"  was {', '.join(project.other_names)}" if project.other_names else ""
    output.say(
        (project.name, "bold"),
        f"  {output.counted(project.records, 'record')}{last}",
        ("" if project.capture else "  [capture off]", "yellow"),
        (earlier, "dim"),
    )
