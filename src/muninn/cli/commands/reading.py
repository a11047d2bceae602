"""Commands that find and show records."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from muninn.api import deferred
from muninn.cli import drawing, parsing
from muninn.cli.declaration import command
from muninn.cli.invocation import Invocation
from muninn.cli.output import counted, note, paragraph, say

if TYPE_CHECKING:
    from muninn.api.handle import Blocking
    from muninn.api.scope import Scope
    from muninn.model.records import Record


@command(
    "recall",
    person=True,
    options_of=deferred.recall.recall,
    described={
        "min_score": "Leave out hits below this.",
        "vector": "The query's vector, as a JSON array.",
        "for_prompt": "Choose the hits as a context does.",
    },
)
def recall(
    run: Invocation,
    query: Annotated[str, Argument(help="The question, or - for the standard input.")],
    explain: Annotated[bool, Option("--explain", help="Draw the parts of each score.")] = False,
    **options: Any,
) -> None:
    """Find the memories that answer a question.

    A hit marked [weak] is probably not an answer. One marked [outdated] states a fact that has been replaced.
    """
    scope = run.scope()
    found = scope.recall(parsing.text_or_stdin(query), **options)
    run.show(found, lambda hits: drawing.hits(hits, explain=explain))
    if all(hit.weak for hit in found) and not (run.json or run.identifiers or options.get("all_projects")):
        _point_to_projects(scope)


def _point_to_projects(scope: Scope[Blocking]) -> None:
    """What a coding agent stored is in its project, where a plain search does not look."""
    from muninn import Memory, Project

    if isinstance(scope, Memory) and (count := len(scope.projects())):
        note(f"This left out {counted(count, 'project')}. Add --project NAME or --all-projects.")
    elif isinstance(scope, Project) and not (project := scope.info()).records:
        note(f"The project {project.name!r} has no records. See `muninn projects list`.")


@command(
    "list", person=True, options_of=deferred.lookup.records, described={"session": "Only this conversation."}
)
def list_(
    run: Invocation,
    limit: Annotated[
        int | None, Option("--limit", "-n", metavar="N", min=1, help="Stop after so many.")
    ] = None,
    **options: Any,
) -> None:
    """List records, one a line, in the order written."""
    records = run.scope().records(**options)
    run.show_each(islice(records, limit), drawing.record_line, if_none="There are no records.")


@command(
    "get", person=True, options_of=deferred.lookup.get, described={"key": "Its key, in place of the id."}
)
def get(
    run: Invocation, id: Annotated[str | None, Argument(help="The record's id.")] = None, **options: Any
) -> None:
    """Show one record in full."""
    run.show(run.scope().get(id, **options), drawing.whole_record)


@command("history", person=True)
def history(run: Invocation, id: Annotated[str, Argument(help="The record's id.")]) -> None:
    """Show every version of a record, oldest first."""
    run.show_each(run.scope().history(id), _version)


@command(
    "facts",
    person=True,
    options_of=deferred.facts.facts,
    described={
        "subject": "Only about this subject.",
        "predicate": "Only this, such as lives_in.",
        "type": "Only this type.",
        "include_negated": "Also what is said not to hold.",
    },
)
def facts(run: Invocation, **options: Any) -> None:
    """List the facts that are true now, or were at some time."""
    run.show_each(run.scope().facts(**options), drawing.record_line, if_none="There are no facts.")


@command(
    "conflicts", person=True, options_of=deferred.facts.conflicts, described={"offset": "Pass over so many."}
)
def conflicts(run: Invocation, **options: Any) -> None:
    """List the records that contradict each other and both stand."""
    run.show_each(run.scope().conflicts(**options), drawing.disagreement, if_none="There are no conflicts.")


def _version(record: Record) -> None:
    stored = f"  stored {drawing.when(record.stored_at)} UTC by {record.author}"
    say((f"v{record.version}", "bold"), (stored, "dim"), (f"  [{record.status}]", "yellow"))
    paragraph(record.content, indent=4)
