"""The `muninn` command. It only translates to `Memory`."""

from muninn.cli.dispatch import main

__all__ = ["main"]
