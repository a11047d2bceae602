"""The command that spreads an existing store over a Citus cluster."""

from contextlib import closing

from muninn.cli import Invocation, command
from muninn.cli.output import counted, say
from muninn.model.errors import InvalidInput


@command("distribute")
def distribute(run: Invocation) -> None:
    """Spread a PostgreSQL store over the workers of Citus, by tenant. Writes wait until it ends."""
    from muninn.config import default_store_url, load_settings
    from muninn.store.database import POSTGRES, open_postgres

    settings = load_settings(run.config)
    url = default_store_url(settings) if run.url is None else run.url
    if not url.startswith(POSTGRES):
        raise InvalidInput(
            "Give the coordinator's postgresql:// URL. `muninn copy` brings any other store there."
        )
    if run.tenant is not None:
        raise InvalidInput("The whole store is distributed at once. Leave out --tenant.")
    with closing(open_postgres(url, settings.storage, check_tables=False)) as database:
        tables = database.distribute()
    said = (
        f"Distributed {counted(tables, 'table')} of" if tables else "There was nothing left to distribute in"
    )
    run.show({"store": database.name, "tables": tables}, lambda _: say(f"{said} {database.name}."))
