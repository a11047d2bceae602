"""Commands that give coding agents their memory, and take it away again."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, confirm

from muninn.cli.declaration import command
from muninn.cli.invocation import Invocation, given
from muninn.cli.output import counted, note, progress, say, table
from muninn.model.errors import InvalidInput, MuninnError, NotFound

if TYPE_CHECKING:
    from muninn.api.memory import Memory
    from muninn.coding.clients import Client

_NAMES = "claude-code, codex, gemini, cursor or claude-desktop"
Installed = Annotated[
    list[str] | None, Argument(metavar="[CLIENT]...", help=f"{_NAMES}. Default: all that have Muninn.")
]


@command("install")
def install(
    run: Invocation,
    clients: Annotated[
        list[str] | None, Argument(metavar="[CLIENT]...", help=f"{_NAMES}. Default: those that are found.")
    ] = None,
    past: Annotated[
        bool | None,
        Option("--import/--no-import", help="Whether to import their past sessions. By default it asks."),
    ] = None,
) -> None:
    """Give your coding agents a memory for each project.

    It registers the MCP server and the hooks for your user, and keeps every other setting. It is safe to run again.
    """
    from muninn.coding.clients import client_called
    from muninn.coding.doctor import APPROVE
    from muninn.coding.installing import NAME_OPTIONS, STORE_OPTIONS, Installation, present_clients

    if not (chosen := [*map(client_called, dict.fromkeys(clients))] if clients else present_clients()):
        raise NotFound(f"No coding agent was found. Name yours: {_NAMES}.")
    options = given(**{name: getattr(run, name) for name in (*STORE_OPTIONS, *NAME_OPTIONS)})
    changes = {}
    for client in chosen:
        Installation(client).prepare(options)
    for client in chosen:
        # It is read again, since a running client may write its settings while we download or ask.
        (each := Installation(client)).prepare(options)
        with each.setup.applied(), each.setup.open_memory() as memory:
            changed = changes[each.client.name] = each.install()
            _say(run, each.client, changed or ["Nothing to change."])
            if _fetch_model(memory):
                changed += _offer_import(run, memory, each.client, past)
        if each.client.name == "codex":
            note(APPROVE)
    run.show(
        changes, lambda _: say("Sessions that start from now on have memory. `muninn doctor` checks that.")
    )


@command("uninstall", store=False)
def uninstall(run: Invocation, clients: Installed = None) -> None:
    """Take Muninn out of your coding agents' settings. The memories stay."""
    from muninn.coding.installing import Installation

    changes = {}
    for each in [Installation(client) for client in _installed(clients)]:
        changes[each.client.name] = each.uninstall()
        _say(run, each.client, changes[each.client.name] or ["Nothing to change."])
    run.show(changes, lambda _: say("Your memories are kept." if changes else "No client has Muninn."))


@command("doctor", store=False)
def doctor(run: Invocation, clients: Installed = None) -> None:
    """Try each coding agent's settings, server and hooks, and name the fix for what fails."""
    from muninn.coding.doctor import examine

    if not (chosen := _installed(clients)):
        raise NotFound("No client has Muninn. Run `muninn install`.")
    findings = [{"client": client.name, **each._asdict()} for client in chosen for each in examine(client)]
    run.show(findings, lambda rows: table(None, [[*row.values()] for row in rows]))
    if any(each["status"] == "failed" for each in findings):
        raise Exit(1)


def _installed(names: list[str] | None) -> list[Client]:
    from muninn.coding.clients import client_called
    from muninn.coding.installing import installed_clients

    return [*map(client_called, dict.fromkeys(names))] if names else installed_clients()


def _say(run: Invocation, client: Client, lines: list[str]) -> None:
    for line in () if run.json else lines:
        say((f"{client.title}: ", "bold"), line)


def _fetch_model(memory: Memory) -> bool:
    from muninn.serving.services import load_model

    try:
        load_model(memory)
    except MuninnError as error:
        note(f"muninn: {error} Until then the agent works without memory.")
        return False
    return True


def _offer_import(run: Invocation, memory: Memory, client: Client, wanted: bool | None) -> list[str]:
    from muninn.importers import import_path

    if wanted is False or not (folder := client.transcripts) or not any(folder.rglob("*.jsonl")):
        return []
    may_ask = sys.stdin.isatty() and not run.json
    if not (wanted or (may_ask and confirm(f"Import the past sessions of {client.title}?", default=True))):
        note(f"To import the past sessions of {client.title}, run `muninn import {client.name}`.")
        return []
    try:
        report = import_path(memory, folder, format=client.name, progress=progress)
    except InvalidInput as error:
        note(f"muninn: {error}")
        return []
    for each in report.refused:
        note(str(each))
    _say(run, client, done := [f"Imported {counted(report.records, 'turn')} of past sessions."])
    return done
