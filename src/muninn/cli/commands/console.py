"""`muninn ui`."""

import sys
from contextlib import ExitStack
from typing import Annotated

from typer import Option

from muninn.cli import Invocation, command, output
from muninn.model.errors import InvalidInput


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
