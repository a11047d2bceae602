"""The server's log: a JSON object a line, on stderr, with ids and never content."""

import json
import logging
import random
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from logging.handlers import QueueHandler, QueueListener
from pathlib import Path
from queue import Full, Queue
from traceback import extract_tb
from typing import Any

REQUEST_ID: ContextVar[str | None] = ContextVar("request_id", default=None)

_USABLE_ID = re.compile(r"[\w.:/=+-]{1,128}", re.ASCII)
_IDS = random.Random()
"""An id is no secret, and need not cost a system call."""
_MOST_WAITING = 10_000
"""Further lines are dropped, which bounds the memory if nobody reads stderr."""

log = logging.getLogger("muninn.server")


def request_id(given: str | None = None) -> str:
    """The id that the client gave, if it is fit for a header and a log, or else a new one."""
    return given if given and _USABLE_ID.fullmatch(given) else _IDS.randbytes(8).hex()


def fields(**values: Any) -> dict[str, Any]:
    """For a log call's `extra`."""
    return {"fields": values}


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": _message(record),
            "request_id": REQUEST_ID.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            line["exception"] = type(error).__name__
            line["frames"] = [
                f"{Path(frame.filename).name}:{frame.lineno} {frame.name}"
                for frame in extract_tb(error.__traceback__)[-20:]
            ]
        return json.dumps({name: value for name, value in line.items() if value is not None})


def _message(record: logging.LogRecord) -> str:
    """Another library may quote a request, so of its lines only the place is kept, or uvicorn's fixed wording."""
    match record.name.partition(".")[0]:
        case "muninn":
            return record.getMessage()
        case "uvicorn":
            return str(record.msg).strip()
    return f"Logged at {record.filename}:{record.lineno}."


class _Dropping(QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(Full):  # nobody reads stderr, and that must not stop the server
            super().enqueue(record)


def set_level(level: str) -> None:
    logging.getLogger("muninn").setLevel(level.upper())


@contextmanager
def json_logs(level: str) -> Iterator[None]:
    """A thread does the writing, so that a slow reader of stderr does not hold up the event loop."""
    lines: Queue[logging.LogRecord] = Queue(_MOST_WAITING)
    handler, writer = _Dropping(lines), QueueListener(lines, logging.StreamHandler(sys.stderr))
    handler.setFormatter(_Json())
    root = logging.getLogger()
    before, root.handlers = root.handlers, [handler]
    root.setLevel(logging.WARNING)
    logging.captureWarnings(True)
    set_level(level)
    writer.start()
    try:
        yield
    finally:
        root.handlers = before
        with suppress(Full):
            writer.stop()
