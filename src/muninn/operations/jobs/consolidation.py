"""The consolidator: it takes episodes from the queue, has the LLM read them, and stores their facts.

A lease only saves LLM calls. What stops a fact from being stored twice is that its job ends in the same transaction.
"""

import os
import threading
from collections.abc import Iterator
from typing import NamedTuple

from muninn.model.access import Caller
from muninn.model.errors import InvalidInput, MuninnError
from muninn.model.interrupts import locked
from muninn.model.results import Page
from muninn.model.rows import Row
from muninn.model.times import NEVER, Moment, from_micros
from muninn.model.upkeep import Extraction
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.faults import describe
from muninn.operations.jobs.llm_facts import Reading, conversation_of, is_fit, is_worth_reading, read
from muninn.operations.paging import PAGE, cursor_at, parse_cursor
from muninn.operations.runtime import Runtime
from muninn.operations.writing.commit import Commit
from muninn.store.reader import Reader
from muninn.store.tables import extractions, lineage, rows, upkeep
from muninn.store.tables.extractions import Job, Window
from muninn.store.tables.upkeep import Age
from muninn.store.writer import Writer

ACTOR = "muninn"
"""Who the log says did what no caller asked for."""

_CANDIDATES = 64
"""Queued jobs that are looked through for turns that can share one call of the LLM."""
_TURNS_PER_CALL = 12
"""More turns would save calls, but lengthen the reply, and one failure would repeat more work."""
_FIRST_PAUSE, _LONGEST_PAUSE = 30_000_000, 3_600_000_000
"""Microseconds before a retry, doubling from 30 seconds to an hour, so that the attempts outlast an outage."""
_FAILURES_IN_A_ROW = 3
"""After this many, `flush` takes the LLM to be down."""
_ABANDONED = "The process that was working on it stopped."


class Lease(NamedTuple):
    tenant: str
    at: int
    attempt: int
    episodes: list[Row]
    """Of one conversation. There are none if the jobs that were looked at had no more point."""
    shares: bool = False

    @property
    def jobs(self) -> tuple[int, list[int]]:
        return self.episodes[0].space, [row.seq for row in self.episodes]


class Consolidator:
    """For one thread."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._in_hand: Lease | None = None

    def step(self, tenant: str) -> bool:
        """Do one call's worth of what is due, unless a `flush` is at it. Returns whether there was any."""
        with locked([self._lock(tenant)], wait=False) as held:
            if not held:
                return False
            call = self._call(tenant)
            return self._attempt(call, Window(call.now, call.now, NEVER)) is not None

    def drain(self, tenant: str) -> Iterator[int]:
        """Try each waiting job once, due or not, yielding how many were done. Raises the first failure, last."""
        failure, in_a_row = None, 0
        with self._lock(tenant):
            started = self._call(tenant).now
            while in_a_row < _FAILURES_IN_A_ROW:
                call = self._call(tenant)
                try:
                    done = self._attempt(call, Window(call.now, NEVER, started))
                except MuninnError as error:
                    failure, in_a_row = failure or error, in_a_row + 1
                    continue
                if done is None:
                    break
                in_a_row = 0
                yield done
        if failure:
            raise failure

    def give_back(self) -> None:
        """From any thread: let another process have the jobs in hand without waiting out their lease."""
        if (lease := self._in_hand) and lease.episodes:
            self._call(lease.tenant).write(
                lambda writer: extractions.give_back(writer, *lease.jobs, lease.at)
            )

    def _call(self, tenant: str) -> Call:
        return Call(self._runtime, Caller(tenant, ACTOR))

    def _lock(self, tenant: str) -> threading.Lock:
        """Return the tenant's lock, by which `flush` waits until the background thread's call has ended too."""
        return self._runtime.consolidating.setdefault((os.getpid(), tenant), threading.Lock())

    def _attempt(self, call: Call, window: Window) -> int | None:
        """How many episodes were finished; None if no job was free."""
        if not (llm := call.runtime.llm) or not is_on(call) or not extractions.any_free(call.reader, window):
            return None
        self._in_hand = lease = call.write(lambda writer: _lease(call, writer, window))
        if lease is None or not lease.episodes:
            return None if lease is None else 0
        try:
            reading = read(call, llm, lease.episodes, shares=lease.shares)
            return call.write(lambda writer: _store(call, writer, lease, reading))
        except Exception as error:
            cause = describe(error)
            call.write(lambda writer: _fail(call, writer, lease, cause))
            raise
        except BaseException:
            self.give_back()
            raise
        finally:
            self._in_hand = None


def is_on(call: Call) -> bool:
    settings = call.settings
    return call.runtime.llm is not None and settings.consolidation.enabled and settings.facts.extract


def _lease(call: Call, writer: Writer, window: Window) -> Lease | None:
    if not (jobs := extractions.lock_next(writer, window, _CANDIDATES)):
        return None
    settings, first = call.settings.consolidation, jobs[0]
    found = rows.at(writer, first.space, [job.seq for job in jobs])
    episodes = {
        row.seq: row for row in found if is_worth_reading(row, writer.now) and not _was_read(writer, row)
    }
    if pointless := [job.seq for job in jobs if job.seq not in episodes]:
        extractions.drop(writer, first.space, pointless)
    if first.seq not in episodes:
        return Lease(writer.tenant, writer.now, 0, [])
    lease = Lease(
        writer.tenant, writer.now, first.attempts + 1, _batch(call, jobs, episodes), bool(first.shares)
    )
    if first.leased_until and first.attempts >= settings.attempts:
        extractions.lease(writer, *lease.jobs, writer.now, 0)
        _fail(call, writer, lease, _ABANDONED)
        return lease._replace(episodes=[])
    extractions.lease(writer, *lease.jobs, writer.now, writer.now + int(settings.lease * 1e6))
    return lease


def _was_read(reader: Reader, row: Row) -> bool:
    """Whether the LLM has read this text in an earlier version. An update that keeps the text keeps its facts."""
    versions = rows.versions(reader, [row.record.id]) if row.record.version > 1 else []
    same = [
        old.seq for old in versions if old.record.content == row.record.content and old.space == row.space
    ]
    return bool(same) and "done" in extractions.states(reader, row.space, same).values()


def _batch(call: Call, jobs: list[Job], episodes: dict[int, Row]) -> list[Row]:
    """Choose the first job's episode, and those that can share its call. A retry goes alone, so it cannot fail
    others.
    """
    settings, batch = call.settings.consolidation, [episodes[jobs[0].seq]]
    room = settings.characters_per_call - len(batch[0].record.content)
    for job in () if jobs[0].attempts else jobs[1:]:
        row = episodes.get(job.seq)
        if (
            row
            and not job.attempts
            and job.shares == jobs[0].shares
            and conversation_of(row) == conversation_of(batch[0])
        ):
            room -= len(row.record.content)
            if room < 0 or len(batch) == _TURNS_PER_CALL:
                break
            batch.append(row)
    return batch


def _store(call: Call, writer: Writer, lease: Lease, reading: Reading) -> int:
    space, seqs = lease.jobs
    if not (locked := writer.lock_with(space)):
        return 0
    states = extractions.states(writer, space, seqs)
    if not all(states.get(seq) in ("waiting", "failed") for seq in seqs) or _changed(writer, reading):
        extractions.give_back(writer, space, seqs, lease.at)
        return 0
    extractions.finish(writer, space, seqs)
    commit = Commit(call, writer, locked, call.survey.generation)
    for episode in lease.episodes:
        for claim in reading.claims[episode.seq]:
            sources = reading.borrowed.get((episode.seq, claim), [])
            # What was said in a turn that was not offered for sharing keeps that turn's readers.
            share = lease.shares and all(row.seq in seqs for row in sources)
            (fact,) = commit.add_facts(episode, [claim], share=share).facts
            parents = [episode, *sources] if sources else []
            writer.link((lineage.node_of(row.record), lineage.node_of(fact)) for row in parents)
    return len(seqs)


def _changed(writer: Writer, reading: Reading) -> bool:
    """Whether anything that the LLM saw has since been removed, replaced, withdrawn or hidden."""
    found = rows.at_places(writer, [row.place for row in reading.shown])
    states = {place: row.state for place, row in found.items()}
    return any(states.get(row.place) != row.state or not is_fit(row, writer.now) for row in reading.shown)


def _fail(call: Call, writer: Writer, lease: Lease, cause: str) -> None:
    pause = min(_FIRST_PAUSE * 2 ** (lease.attempt - 1), _LONGEST_PAUSE)
    due_at = NEVER if lease.attempt >= call.settings.consolidation.attempts else writer.now + pause
    extractions.fail(writer, *lease.jobs, lease.at, cause, due_at)


@operation("admin", "admin")
def extractions_(call: Call, cursor: str | None) -> Page[Extraction]:
    """The episodes that the LLM has yet to read, each with its last error."""
    jobs = extractions.unfinished(call.reader, parse_cursor(cursor or "0.0", 2), PAGE)
    episodes = rows.at_places(call.reader, [job[:2] for job in jobs])
    found = [_presented(job, row.record.id, call.now) for job in jobs if (row := episodes.get(job[:2]))]
    return Page(found, cursor_at(*jobs[-1][:2]) if len(jobs) == PAGE else None)


@operation("admin", "admin")
def retry_extractions(call: Call) -> int:
    """Queue afresh every episode whose last attempt failed, and return how many."""
    count = call.write(lambda writer: extractions.retry(writer, writer.now))
    call.runtime.work_waits.ring()
    return count


@operation("admin", "admin")
def queue_extractions(call: Call, *, since: Moment | None = None) -> int:
    """Queue for the LLM the stored episodes that it has not read, or those from `since` on. Returns how many."""
    if not is_on(call):
        raise InvalidInput(
            "No LLM would read them. Set llm.model or pass llm=, and leave consolidation.enabled and "
            "facts.extract on."
        )
    earliest, count = call.micros("since", since), 0
    for page in upkeep.ages(call.reader):
        count += _queue(
            call, [age for age in page if age.latest and (earliest is None or age.at >= earliest)]
        )
    call.runtime.work_waits.ring()
    return count


def _queue(call: Call, ages: list[Age]) -> int:
    def job(writer: Writer) -> int:
        found = [row for row in upkeep.rows_of(writer, ages) if is_worth_reading(row, writer.now)]
        queued = {
            space: extractions.states(writer, space, seqs) for space, seqs in rows.by_space(found).items()
        }
        fresh = [row for row in found if row.seq not in queued[row.space]]
        for row in fresh:
            writer.queue_extraction(row)
        return len(fresh)

    return call.write(job) if ages else 0


def _presented(job: extractions.Job, record: str, now: int) -> Extraction:
    running, failed = job.leased_until > now, job.state == "failed"
    return Extraction(
        record=record,
        state="failed" if failed else "running" if running else "retrying" if job.error else "waiting",
        attempts=job.attempts,
        due_at=None if failed or running else from_micros(job.due_at),
        error=job.error,
    )
