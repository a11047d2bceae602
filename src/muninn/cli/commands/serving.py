"""Commands that serve a store to a network, a browser or an MCP client, and that put a server under load."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from muninn.cli import output
from muninn.cli.declaration import command
from muninn.cli.invocation import HERE, Invocation, given
from muninn.cli.output import note, say, table
from muninn.model.errors import InvalidInput, MuninnError, missing_extra

if TYPE_CHECKING:
    from muninn.model.settings import Settings
    from muninn.serving.loadtest import Report
    from muninn.serving.process import Started

_LOCAL_FILE = Path("muninn.toml")


@command("serve")
def serve(
    run: Invocation,
    host: Annotated[str | None, Option(metavar="ADDRESS", help="Default: 127.0.0.1.")] = None,
    rest_port: Annotated[
        int | None,
        Option(metavar="N", min=0, max=65535, help="For REST and MCP. Default: 3000."),
    ] = None,
    grpc_port: Annotated[int | None, Option(metavar="N", min=0, max=65535, help="Default: 50051.")] = None,
    workers: Annotated[int | None, Option(metavar="N", min=1, max=256, help="Processes. Default: 1.")] = None,
    behind_tls_proxy: Annotated[
        bool, Option("--behind-tls-proxy", help="Allow any address without TLS: a proxy in front does it.")
    ] = False,
    socket: Annotated[
        Path | None, Option(metavar="PATH", help="Serve a walrus daemon on this socket, and open no port.")
    ] = None,
) -> None:
    """Serve REST, gRPC, MCP and the console, and keep the store up.

    Without --config or MUNINN_CONFIG, it reads the muninn.toml of the working directory if there is one.
    SIGTERM drains it, and SIGHUP reloads its settings.
    """
    server = given(host=host, rest_port=rest_port, grpc_port=grpc_port, workers=workers)
    if socket:
        if server or behind_tls_proxy:
            raise InvalidInput("--socket opens no port and has one worker. Leave out the options for those.")
        _serve_socket(run, socket)
        return
    if run.tenant or run.agent:
        raise InvalidInput("A server serves every tenant and agent. Each request's key says which.")
    if not (run.config or os.environ.get("MUNINN_CONFIG")) and _LOCAL_FILE.exists():
        run.config = str(_LOCAL_FILE.absolute())
    try:
        from muninn.serving import process
    except ModuleNotFoundError as error:
        raise missing_extra("`muninn serve`", "server") from error

    def load() -> Settings:
        from muninn.config import load_settings

        settings = load_settings(run.config)
        security = {"require_tls": False} if behind_tls_proxy else {}
        sections = {
            "server": settings.server.model_copy(update=server),
            "security": settings.security.model_copy(update=security),
        }
        return settings.model_copy(update=sections | given(url=run.url))

    def announce(started: Started) -> None:
        run.show(started, _draw)
        sys.stdout.flush()

    process.serve(load, announce)


def _serve_socket(run: Invocation, path: Path) -> None:
    """The working directory is the daemon's and not the user's, so no muninn.toml is read from it."""
    from muninn.api.memory import Memory
    from muninn.config import load_settings

    try:
        from muninn.serving import walrus
    except ModuleNotFoundError as error:
        raise missing_extra("The walrus socket", "server") from error
    names: dict[str, Any] = given(tenant=run.tenant, agent=run.agent)
    walrus.serve(path, lambda settings: Memory(run.url, config=settings, **names), load_settings(run.config))


def _draw(started: Started) -> None:
    workers = f" with {started.workers} workers" if started.workers > 1 else ""
    output.say(f"Serving {started.store}{workers}.")
    addresses = {"REST": started.rest, "MCP": started.mcp, "gRPC": started.grpc, "Console": started.console}
    for name, address in addresses.items():
        output.say((f"  {name:<8}", "dim"), address)
    if started.operator_key:
        output.say("The operator key, which is shown only this once:")
        output.say("  ", (started.operator_key, "bold"))
    else:
        output.say("`muninn keys create` makes a key.")


@command("ui")
def ui(
    run: Invocation,
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="Default: any free one.", show_default=False)
    ] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the link.")] = False,
) -> None:
    """See the memory in your browser: search, correct, review, audit and erase.

    It listens on this machine only, and lets in whoever has the link that it prints, until you stop it.
    A store that does not exist is started.
    """
    from muninn.api.transport import is_server
    from muninn.config import default_store_url, load_settings
    from muninn.serving.console import PATH, local
    from muninn.serving.console.local import opened_in_browser

    settings = load_settings(run.config)
    if is_server(run.url or default_store_url(settings)):
        raise InvalidInput(f"A server has a console of its own. Open its address with {PATH} added.")

    memory = run.memory(create=True)
    if not (stats := memory.stats()).log_entries:
        output.note(
            f"Nothing is stored at {stats.store} yet. If you meant another store, check --url and --tenant."
        )

    with ExitStack() as launched:

        def announce(link: str) -> None:
            run.show({"url": link}, lambda _: print(link))
            sys.stdout.flush()
            output.note("That link opens the console, with full access to the store. Ctrl-C stops it.")
            if not no_browser:
                launched.enter_context(opened_in_browser(link))

        local.serve(memory, settings, port, announce)


@command("mcp", person=True)
def mcp(
    run: Invocation,
    people: Annotated[bool, Option("--people", help="Let the model name the person in each call.")] = False,
    include_workspace: Annotated[
        bool, Option("--include-workspace", help="For a person, also search the team's memory.")
    ] = False,
    read_only: Annotated[bool, Option("--read-only", help="Offer no tool that writes or forgets.")] = False,
    folder: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="Take the project from this folder, and not from where the client starts this.",
        ),
    ] = None,
    no_project: Annotated[
        bool, Option("--no-project", help="Work in the general memory, even inside a repository.")
    ] = False,
    setup: Annotated[
        Path | None,
        Option(
            metavar="FOLDER", help="Use the store that `muninn install` noted there, and answer the hooks."
        ),
    ] = None,
) -> None:
    """Give a desktop or coding agent memory, by MCP over stdio.

    Your MCP client starts this. Inside a repository it works in that project, and reads the general memory too.
    With --person, --phone or their kin, it has only that person's memory.
    """
    import logging

    from muninn.coding.hook import use_one_thread

    use_one_thread()
    from muninn.coding.listener import Listener
    from muninn.coding.setup import Setup
    from muninn.serving.mcp.reach import Reach
    from muninn.serving.mcp.stdio import serve

    if len(run.identifiers) + people + no_project + (run.project is not None) > 1:
        raise InvalidInput(
            "Give only one of --project, --no-project, --people, --person, --phone, --whatsapp, --email and --cookie."
        )
    logging.basicConfig(format="muninn: %(message)s")
    reach = Reach(next(iter(run.identifiers.items()), None), people, include_workspace, read_only)
    if not (run.identifiers or people or no_project):
        start = folder.expanduser() if folder else Path(os.environ.get("CLAUDE_PROJECT_DIR") or os.curdir)
        reach = reach.in_project(start, None if run.project == HERE else run.project)
    if setup is None:
        serve(lambda: run.memory(create=True, background=True), reach)
    else:
        (installed := Setup.read(setup.absolute())).apply()
        listener = Listener.of(installed)
        serve(lambda: installed.open_memory(background=True), reach, listener, briefed=installed.is_briefed)


_MOST_OPERATIONS = 1_000_000
"""The load test keeps every latency and every text in memory."""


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
        from muninn.serving.process import temporary_server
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
