"""`muninn demo`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from muninn.cli import Invocation, command

if TYPE_CHECKING:
    pass


@command("demo", store=False)
def demo(run: Invocation) -> None:
    """Store a year of an invented conversation, and ask it questions."""
    from tempfile import TemporaryDirectory

    from muninn.api.memory import Memory
    from muninn.cli import demonstration
    from muninn.model.settings import Settings

    # The user's own settings could name a paid service, so they apply only if asked for.
    config = run.config or Settings()
    with (
        TemporaryDirectory() as folder,
        Memory(Path(folder, "demo.db"), config=config, background=False) as memory,
    ):
        shown = demonstration.run(memory)
    run.show(shown, demonstration.draw)
