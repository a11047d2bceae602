"""`muninn loadtest`."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from muninn.cli.declaration import command
from muninn.cli.invocation import Invocation, given
from muninn.cli.output import note, say, table
from muninn.model.errors import InvalidInput, MuninnError, missing_extra

if TYPE_CHECKING:
    from muninn.model.settings import Settings
    from muninn.serving.loadtest import Report

_MOST_OPERATIONS = 1_000_000


@command("loadtest")
def loadtest(
    run: Invocation,
    workers: Annotated[int, Option(metavar="N", min=1, max=256, help="Clients at once.")] = 8,
    ops_per_worker: Annotated[int, Option(metavar="N", min=1, help="Half writes, half recalls.")] = 1000,
    max_seconds: Annotated[
        int, Option(metavar="N", min=1, max=3600, help="For the load, and again for finding its writes.")
    ] = 300,
    url: Annotated[
        str | None,
        Option(
            metavar="URL", help="A server of yours, with its key in MUNINN_API_KEY. Default: a temporary one."
        ),
    ] = None,
) -> None:
    """Load a server, report percentiles, and look for every write.

    On a server of yours it writes private notes, and forgets them at the end.
    """
    from muninn.api.memory import Memory
    from muninn.api.transport import is_server
    from muninn.config import load_settings
    from muninn.model.settings import Settings
    from muninn.serving import loadtest

    if workers * ops_per_worker > _MOST_OPERATIONS:
        raise InvalidInput(
            f"That is {workers * ops_per_worker:,} operations; the limit is {_MOST_OPERATIONS:,}."
        )
    if url is not None and not is_server(url):
        raise InvalidInput(
            "--url must be a server's, as in http://localhost:3000. Leave it out for a temporary one."
        )
    # The user's usual settings may name a paid embedder, so a temporary server goes by them only if asked.
    settings = load_settings(run.config) if url or run.config else Settings()
    # An attempt that failed must count, and not be made again.
    client = settings.client.model_copy(
        update={"retries": 0, "timeout": min(settings.client.timeout, max_seconds)}
    )
    with ExitStack() as stack:
        target, key = (url, None) if url else _start_server(stack, settings)
        names: dict[str, Any] = given(tenant=run.tenant, agent=run.agent)
        memory = Memory(target, api_key=key, config=settings.model_copy(update={"client": client}), **names)
        note(
            f"{workers} clients, {ops_per_worker:,} operations each{'' if url else ', on a temporary server'}."
        )
        report = loadtest.loadtest(
            stack.enter_context(memory),
            workers=workers,
            operations=ops_per_worker,
            seconds=max_seconds,
            forget=bool(url),
        )
    run.show(report, _draw_load)
    if not report.passed:
        late = "It ran out of time, or a write is missing. The report says which."
        raise MuninnError(f"The load test failed. {report.first_error or late}")


def _start_server(stack: ExitStack, settings: Settings) -> tuple[str, str]:

    try:
        from muninn.serving.temporary import temporary_server
    except ModuleNotFoundError as error:
        raise missing_extra("A temporary server", "server") from error
    started = stack.enter_context(temporary_server(settings))
    assert started.operator_key
    return started.rest, started.operator_key


def _draw_load(report: Report) -> None:
    table(
        ("ms", "count", "p50", "p95", "p99", "max"),
        (
            (kind, f"{each.count:,}", *(f"{ms:.2f}" for ms in (each.p50, each.p95, each.p99, each.max)))
            for kind, each in report.latencies.items()
        ),
    )
    say(
        f"{report.done:,} of {report.planned:,} operations in {report.seconds:.1f} s: {report.per_second:,.0f}/s."
    )
    say("Errors: ", ", ".join(f"{count:,} {code}" for code, count in report.errors.items()) or "none", ".")
    say(f"Found afterwards: {report.found:,} of {report.written:,} writes.")
