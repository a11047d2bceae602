"""Opening a link that holds a secret."""

import html
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def opened_in_browser(link: str) -> Iterator[None]:
    """Any local user can read a program's arguments, so the browser is given a private file that leads on."""
    with tempfile.TemporaryDirectory(prefix="muninn-") as folder:
        page = Path(folder, "console.html")
        page.touch(0o600)
        page.write_text(
            f'<!doctype html><title>Muninn</title><meta http-equiv="refresh" content="0;url={html.escape(link)}">'
        )
        # With some browsers, the call returns only when they are closed.
        threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
        yield
