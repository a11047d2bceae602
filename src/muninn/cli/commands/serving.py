"""Commands that serve a store: to a network, to a browser, and to an MCP client."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from muninn.cli import output
from muninn.cli.declaration import command
from muninn.cli.invocation import Invocation, given
from muninn.model.errors import InvalidInput, missing_extra

if TYPE_CHECKING:
    from muninn.model.settings import Settings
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
    """See the memory in your browser: search, people, lineage, review and audit.

    It listens on this machine only, and lets in whoever has the link that it prints, until you stop it.
    """
    from muninn.api.transport import is_server
    from muninn.config import default_store_url, load_settings
    from muninn.serving.console import PATH, local
    from muninn.serving.console.launching import opened_in_browser

    settings = load_settings(run.config)
    if is_server(run.url or default_store_url(settings)):
        raise InvalidInput(f"A server has a console of its own. Open its address with {PATH} added.")

    with ExitStack() as launched:

        def announce(link: str) -> None:
            run.show({"url": link}, lambda _: print(link))
            sys.stdout.flush()
            output.note("That link opens the console, with full access to the store. Ctrl-C stops it.")
            if not no_browser:
                launched.enter_context(opened_in_browser(link))

        local.serve(run.memory(), settings, port, announce)


@command("mcp", person=True)
def mcp(
    run: Invocation,
    people: Annotated[bool, Option("--people", help="Let the model name the person in each call.")] = False,
    include_workspace: Annotated[
        bool, Option("--include-workspace", help="For a person, also search the team's memory.")
    ] = False,
    read_only: Annotated[bool, Option("--read-only", help="Offer no tool that writes or forgets.")] = False,
) -> None:
    """Give a desktop or coding agent memory, by MCP over stdio.

    Your MCP client starts this. With --person, --phone or their kin, it has only that person's memory.
    """
    import logging

    from muninn.serving.mcp.reach import Reach
    from muninn.serving.mcp.stdio import serve

    if len(run.identifiers) + people > 1:
        raise InvalidInput("Give only one of --people, --person, --phone, --whatsapp, --email and --cookie.")
    logging.basicConfig(format="muninn: %(message)s")
    reach = Reach(next(iter(run.identifiers.items()), None), people, include_workspace, read_only)
    serve(lambda: run.memory(create=True, background=True), reach)
