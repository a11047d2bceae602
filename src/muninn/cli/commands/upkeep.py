"""Commands for upkeep and the consolidator's queue."""

from __future__ import annotations

from textwrap import shorten
from typing import TYPE_CHECKING, Any

from muninn.api import deferred
from muninn.cli import drawing
from muninn.cli.declaration import command, group
from muninn.cli.invocation import Invocation
from muninn.cli.output import counted, note, say
from muninn.model.errors import Unavailable

if TYPE_CHECKING:
    from muninn.model.upkeep import Extraction, Reread, UpkeepReport

group("extractions", "See and steer the queue of episodes that wait for the LLM.")


@command("upkeep")
def upkeep(run: Invocation) -> None:
    """Run every upkeep job once, for every tenant or for the one that --tenant names.

    It exits with status 1 if a job failed. The other jobs have then still run.
    """
    memory = run.memory()
    reports = list(memory.admin.upkeep(tenant=run.tenant))
    run.show_each(reports, _report, if_none="There is no tenant yet.")
    if failures := sum(len(report.errors) for report in reports):
        raise Unavailable(f"{counted(failures, 'job')} failed.")


@command("extractions list")
def list_extractions(run: Invocation) -> None:
    """List the episodes that the LLM has yet to read, each with its last error."""
    run.show_each(run.memory().admin.extractions(), _extraction, if_none="The queue is empty.")


@command("extractions retry")
def retry_extractions(run: Invocation) -> None:
    """Queue afresh every episode whose last attempt failed."""
    run.show(run.memory().admin.retry_extractions(), _queued)


@command("extractions queue", options_of=deferred.consolidation.queue_extractions)
def queue_extractions(run: Invocation, **options: Any) -> None:
    """Queue the stored episodes that the LLM has not read."""
    run.show(run.memory().admin.queue_extractions(**options), _queued)


@command(
    "reread",
    options_of=deferred.rereading.reread,
    described={"without_facts": "Also read episodes that have no facts."},
)
def reread(run: Invocation, **options: Any) -> None:
    """Read stored episodes again with today's rules, and replace the facts that earlier rules found.

    Facts from callers and from the LLM stay. The replaced facts are deleted, so look at --dry-run first.
    """
    run.show_each(run.memory().admin.reread(**options), _reread, if_none="Today's rules change nothing.")
    if options.get("dry_run") and not run.json:
        note("This was a preview. Nothing was changed.")


def _reread(change: Reread) -> None:
    say((change.episode.id, "dim"), "  ", shorten(change.episode.content, 120, placeholder=" …"))
    for fact in change.removed:
        say(("  - ", "red"), fact.content)
    for claim in change.added:
        say(("  + ", "green"), claim.text)


def _report(report: UpkeepReport) -> None:
    done = ", ".join(f"{name} {count:,}" for name, count in report.done.items() if count)
    say((report.tenant, "bold"), "  ", done or "nothing done")
    for name, cause in report.errors.items():
        say("  ", (f"{name} failed: ", "red"), cause)
    for hold in report.holds:
        say("  ", (f"passed over {drawing.held(hold)}, under legal hold: ", "yellow"), hold.reason)


def _extraction(job: Extraction) -> None:
    tried = f"  after {counted(job.attempts, 'attempt')}: {job.error}" if job.error else ""
    say((job.record, "dim"), "  ", (job.state, "red" if job.state == "failed" else ""), tried)


def _queued(count: int) -> None:
    say(f"Queued {counted(count, 'episode')}.")
