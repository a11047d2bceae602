"""Seeing and steering the consolidator's queue."""

from muninn.model.errors import InvalidInput
from muninn.model.results import Page
from muninn.model.times import Moment, from_micros
from muninn.model.upkeep import Extraction
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.jobs.consolidation import is_on
from muninn.operations.jobs.llm_facts import is_worth_reading
from muninn.operations.paging import PAGE, cursor_at, parse_cursor
from muninn.store.tables import extractions, rows, upkeep
from muninn.store.tables.upkeep import Age
from muninn.store.writer import Writer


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
