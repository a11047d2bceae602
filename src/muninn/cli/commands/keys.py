"""Commands for API keys."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from muninn.api import deferred
from muninn.cli.declaration import command, group
from muninn.cli.invocation import Invocation
from muninn.cli.options import Described
from muninn.cli.output import note, say, table

if TYPE_CHECKING:
    from muninn.api.memory import Memory
    from muninn.model.keys import ApiKey, NewKey

group("keys", "Make, list and revoke a server's API keys.")


@command(
    "keys create",
    options_of=deferred.keys.create_key,
    described={
        "role": "What it may do.",
        "agent": "The only agent that it may act as.",
        "ceiling": Described("The highest trust that it gives.", "TRUST"),
        "name": Described("A label for the list.", "TEXT"),
    },
)
def create(run: Invocation, **options: Any) -> None:
    """Make a key for --tenant, and print it this once."""

    def draw(key: NewKey) -> None:
        say(key.secret)
        note(f"Key {key.id}: {_grant(key)}. It cannot be shown again.")

    run.show(_memory(run, create=True).admin.create_key(**options), draw)


@command("keys list", options_of=deferred.keys.keys_, described={"include_revoked": "The revoked ones too."})
def list_(run: Invocation, **options: Any) -> None:
    """List the keys of --tenant, and the operators' keys."""

    def draw(keys: list[ApiKey]) -> None:
        if keys:
            table(("id", "tenant", "agent", "role", "ceiling", "created", "revoked", "name"), map(_row, keys))
        else:
            note("This tenant has no keys.")

    run.show(_memory(run).admin.keys(**options), draw)


@command("keys revoke")
def revoke(run: Invocation, id: Annotated[str, Argument(help="The key's id, or the key itself.")]) -> None:
    """Revoke a key, at once and on every server."""
    run.show(_memory(run).admin.revoke_key(id), lambda key: say(f"Revoked {key.id}: {_grant(key)}."))


def _memory(run: Invocation, *, create: bool = False) -> Memory:
    named = run.url or run.config or os.environ.get("MUNINN_URL") or os.environ.get("MUNINN_CONFIG")
    if not named and Path("muninn.toml").exists():
        note(
            "Only `muninn serve` reads the muninn.toml in this folder. For its store, add --config muninn.toml."
        )
    return run.memory(create=create)


def _grant(key: ApiKey) -> str:
    tenant = f"the tenant {key.tenant!r}" if key.tenant else "every tenant"
    agent = f"the agent {key.agent!r}" if key.agent else "any agent"
    return f"{key.role} of {tenant}, as {agent}, with trust up to {key.ceiling}"


def _row(key: ApiKey) -> tuple[object, ...]:
    created, revoked = (at and f"{at:%Y-%m-%d %H:%M}" for at in (key.created_at, key.revoked_at))
    return key.id, key.tenant, key.agent, key.role, key.ceiling, created, revoked, key.name
