"""The commands. Importing a module declares its commands, so each is named here.

They are all imported on every run, `--help` too. So a module imports at its top only the standard library, typer,
`muninn.cli`, `muninn.api.deferred` and `muninn.model.errors`. It imports anything else inside the command that needs
it, or under `TYPE_CHECKING`.
"""

from muninn.cli.commands import (  # noqa: F401
    audit,
    backups,
    coding,
    context,
    erasure,
    evaluating,
    graph,
    keys,
    people,
    projects,
    reading,
    serving,
    settings,
    store,
    tiers,
    transfer,
    trust,
    upkeep,
    writing,
)
