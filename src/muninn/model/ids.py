"""Ids of records and people."""

import os

ID = "[0-9a-f]{26}"
"""The pattern of an id."""


def new_id(now: int) -> str:
    """26 hex digits. The time comes first, so that a table's index of ids grows at its end."""
    return f"{now // 1000:012x}{os.urandom(7).hex()}"
