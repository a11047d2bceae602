"""Commands that find and show records."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from muninn.cli import Invocation, command, drawing, parsing
from muninn.cli.invocation import given
from muninn.cli.output import paragraph, say
from muninn.cli.parameters import AsOf, Deep, KnownAt, Now, Since, Until, Weights, Where, WithWorkspace

if TYPE_CHECKING:
    from muninn.model.records import Record

Tiers = Annotated[
    list[str] | None,
    Option("--tier", metavar="NAME", help="Only this tier; semantic gives facts themselves. Repeatable."),
]


@command("recall", person=True)
def recall(
    run: Invocation,
    query: Annotated[str, Argument(help="The question, or - for the standard input.")],
    limit: Annotated[int | None, Option("--limit", "-n", metavar="N", help="The most hits to show.")] = None,
    explain: Annotated[bool, Option("--explain", help="Draw the parts of each score.")] = False,
    tiers: Tiers = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    now: Now = None,
    min_score: Annotated[float | None, Option(metavar="NUMBER", help="Leave out hits below this.")] = None,
    weights: Weights = None,
    vector: Annotated[str | None, Option(metavar="JSON", help="The query's vector, as a JSON array.")] = None,
    include_workspace: WithWorkspace = False,
    deep: Deep = False,
    for_prompt: Annotated[bool, Option("--for-prompt", help="Choose the hits as a context does.")] = False,
) -> None:
    """Find the memories that answer a question.

    A hit marked [weak] is probably not an answer. One marked [outdated] states a fact that has been replaced.
    """
    options = given(
        limit=limit, tiers=tiers, where=parsing.where(where), since=since, until=until, as_of=as_of
    )
    options |= given(known_at=known_at, now=now, min_score=min_score, include_workspace=include_workspace)
    options |= given(
        weights=parsing.weights(weights),
        vector=parsing.json_option("--vector", vector),
        deep=deep,
        for_prompt=for_prompt,
    )
    found = run.scope().recall(parsing.text_or_stdin(query), **options)
    run.show(found, lambda hits: drawing.hits(hits, explain=explain))


@command("list", person=True)
def list_(
    run: Invocation,
    limit: Annotated[
        int | None, Option("--limit", "-n", metavar="N", min=1, help="Stop after so many.")
    ] = None,
    tiers: Tiers = None,
    session: Annotated[str | None, Option(metavar="NAME", help="Only this conversation.")] = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
    include_workspace: WithWorkspace = False,
) -> None:
    """List records, one a line, in the order written."""
    options = given(tiers=tiers, session=session, where=parsing.where(where), since=since, until=until)
    records = run.scope().records(include_workspace=include_workspace, **options)
    run.show_each(islice(records, limit), drawing.record_line, if_none="There are no records.")


@command("get", person=True)
def get(
    run: Invocation,
    id: Annotated[str | None, Argument(help="The record's id.")] = None,
    key: Annotated[str | None, Option(metavar="NAME", help="Its key, in place of the id.")] = None,
) -> None:
    """Show one record in full."""
    run.show(run.scope().get(id, key=key), drawing.whole_record)


@command("history", person=True)
def history(run: Invocation, id: Annotated[str, Argument(help="The record's id.")]) -> None:
    """Show every version of a record, oldest first."""
    run.show_each(run.scope().history(id), _version)


@command("facts", person=True)
def facts(
    run: Invocation,
    subject: Annotated[str | None, Option(metavar="NAME", help="Only about this subject.")] = None,
    predicate: Annotated[str | None, Option(metavar="NAME", help="Only this, such as lives_in.")] = None,
    type: Annotated[str | None, Option(metavar="NAME", help="Only this type, such as preference.")] = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    negated: Annotated[bool, Option("--include-negated", help="Also what is said not to hold.")] = False,
    include_workspace: WithWorkspace = False,
) -> None:
    """List the facts that are true now, or were at some time."""
    options = given(subject=subject, predicate=predicate, type=type, as_of=as_of, known_at=known_at)
    found = run.scope().facts(include_negated=negated, include_workspace=include_workspace, **options)
    run.show_each(found, drawing.record_line, if_none="There are no facts.")


@command("conflicts", person=True)
def conflicts(
    run: Invocation,
    limit: Annotated[int | None, Option("--limit", "-n", metavar="N", min=0, help="How many.")] = None,
    offset: Annotated[int, Option(metavar="N", min=0, help="Pass over so many.")] = 0,
) -> None:
    """List the records that contradict each other and both stand."""
    found = run.scope().conflicts(limit=limit, offset=offset)
    run.show_each(found, drawing.disagreement, if_none="There are no conflicts.")


def _version(record: Record) -> None:
    stored = f"  stored {drawing.when(record.stored_at)} UTC by {record.author}"
    say((f"v{record.version}", "bold"), (stored, "dim"), (f"  [{record.status}]", "yellow"))
    paragraph(record.content, indent=4)
