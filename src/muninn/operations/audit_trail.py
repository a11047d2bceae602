"""Entering reads and refusals in the audit table. They go in batches, so that a read waits on no write."""

import logging
import os
import threading
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from pydantic import BaseModel

from muninn.model.audit import AuditKind
from muninn.model.errors import MuninnError, Unavailable
from muninn.model.records import Record
from muninn.model.results import Hit, Hits, Page
from muninn.store.store import Store
from muninn.store.tables import audit, tenants
from muninn.store.tables.audit import Happening, Reads
from muninn.store.writer import Writer

_log = logging.getLogger("muninn")
_DELAY = 2.0
"""Seconds that an entry waits for others to share its commit. A crash loses the entries of this long."""
_BATCH = 2000
"""Entries in one transaction, during which other writers wait."""
_MOST_WAITING = 100_000
"""While the store cannot be written, the oldest entries past this many are lost."""


class Note(NamedTuple):
    tenant: str
    kind: AuditKind | None
    """None for a read that only counts as a use."""
    happening: Happening
    used: tuple[str, ...] = ()


class AuditTrail:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.timed = False
        """Whether a thread may write what waits. If not, `flush` does, or the call that fills a batch."""
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._process = os.getpid()
        self._waiting: deque[Note] = deque(maxlen=_MOST_WAITING)
        self._flushing = threading.Lock()
        self._timer: threading.Timer | None = None

    def note(self, noted: Note) -> None:
        if self._process != os.getpid():  # what waited at the fork is the parent's to write
            self._start_afresh()
        self._waiting.append(noted)
        self._start_timer()
        if not self.timed and len(self._waiting) % _BATCH == 0:
            self._flush_quietly()

    def _start_timer(self) -> None:
        if self.timed and self._timer is None:
            timer = threading.Timer(_DELAY, self._flush_quietly)
            timer.daemon = True
            timer.start()
            self._timer = timer

    def flush(self, tenant: str | None = None) -> int:
        """Write what waits, of one tenant or of all, and return how many entries that was."""
        if self._process != os.getpid():
            self._start_afresh()
        with self._flushing:
            by_tenant: dict[str, list[Note]] = {}
            try:
                for _ in range(len(self._waiting)):
                    noted = self._waiting.popleft()
                    by_tenant.setdefault(noted.tenant, []).append(noted)
                return self._write({name: own for name, own in by_tenant.items() if tenant in (None, name)})
            finally:
                self._waiting.extendleft(noted for left in by_tenant.values() for noted in reversed(left))

    def close(self) -> None:
        self.timed = False
        if timer := self._timer:
            timer.cancel()
        self._flush_quietly()

    def _flush_quietly(self) -> None:
        self._timer = None
        try:
            self.flush()
        except MuninnError as error:
            _log.warning("%d audit entries are not yet stored: %s", len(self._waiting), error)

    def _write(self, by_tenant: dict[str, list[Note]]) -> int:
        """Store the entries, and remove from the lists those that were stored."""
        count, failure = 0, None
        for tenant, notes in by_tenant.items():
            try:
                while batch := notes[:_BATCH]:
                    self._store.write(tenant, "", partial(_enter, batch))
                    del notes[:_BATCH]
                    count += len(batch)
            except Unavailable as error:
                self._store.database.probe()  # if only one worker of a cluster is down, the others' tenants go on
                failure = error
        if failure:
            raise failure
        return count


def _enter(batch: list[Note], writer: Writer) -> None:
    if not tenants.exists(writer):
        return
    for kind in sorted({noted.kind for noted in batch if noted.kind}):
        audit.append(writer, kind, [noted.happening for noted in batch if noted.kind == kind])
    reads: dict[str, Reads] = {}
    for noted in batch:
        for id in noted.used:
            reads[id] = Reads(reads[id].times + 1 if id in reads else 1, noted.happening.at)
    audit.add_reads(writer, reads)


def ids_in(result: Any) -> tuple[str, ...]:
    """The ids of the records that a result shows."""
    if isinstance(result, Hits):
        return tuple(hit.id for hit in result.hits)
    return tuple(dict.fromkeys(_walk(result.items if isinstance(result, Page) else result)))


def _walk(value: Any) -> Iterator[str]:
    if isinstance(value, Record | Hit):
        yield value.id
    elif isinstance(value, BaseModel):
        yield from getattr(value, "ids", ())
        for _, field in value:
            yield from _walk(field)
    elif isinstance(value, list | tuple | Hits):
        for item in value:
            yield from _walk(item)
