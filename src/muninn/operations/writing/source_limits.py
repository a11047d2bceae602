"""Limits on what one source may write. The counts are in the store, so they hold across processes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from muninn.model.access import audience_of
from muninn.model.errors import RateLimited
from muninn.operations.call import Call
from muninn.operations.writing.drafts import Draft
from muninn.store.tables import log, source_limits
from muninn.store.tables.source_limits import Usage
from muninn.store.writer import Writer
from muninn.text.sources import canonical_source, site_of

_SPIKES: dict[str, log.Note] = {"writes": "write_spike", "bytes": "write_spike", "shared": "influence_spike"}
_NOUNS = {"writes": "writes", "bytes": "bytes", "shared": "writes for other agents"}


def charge(call: Call, writer: Writer, drafts: Sequence[Draft]) -> None:
    """Count the drafts, or raise `RateLimited`. One that takes its source past half a limit gets a note."""
    transcript = any(draft.trust != "untrusted" for draft in drafts)
    charged: defaultdict[tuple[str, str, int], list[Draft]] = defaultdict(list)
    for draft in drafts:
        for subject in _subjects(call, draft, transcript):
            charged[subject].append(draft)
    # In one order, so that two transactions cannot wait for each other.
    opened = [_spend(call, writer, *subject, charged[subject]) for subject in sorted(charged)]
    if writer.now in opened:
        source_limits.drop_closed(writer, writer.now - int(call.settings.limits.window * 1e6))


def _subjects(call: Call, draft: Draft, transcript: bool) -> Iterator[tuple[str, str, int]]:
    """Whose allowances a draft draws on: a kind, a name, and the multiple of the limits that it has."""
    limits, source = call.settings.limits, draft.values.get("source")
    if draft.trust != "untrusted" and not draft.holds:
        if source and limits.trusted_factor:
            yield "trusted source", site_of(source) or canonical_source(source), limits.trusted_factor
        return
    site = source and site_of(source)
    # A tool's turn in a conversation is quarantined, but it is no source's doing.
    if draft.is_tool_turn and not draft.holds and (transcript or not site):
        return
    yield "agent's untrusted sources", call.caller.agent, limits.agent_factor
    if source:
        yield "untrusted source", site or canonical_source(source), 1
    else:
        yield "untrusted writer", call.caller.agent, 1


def _spend(call: Call, writer: Writer, kind: str, name: str, factor: int, drafts: list[Draft]) -> int:
    """Returns when the subject's window opened."""
    limits, private = call.settings.limits, audience_of(call.caller.agent, "private")
    each = [Usage(1, draft.size, int(draft.audience != private)) for draft in drafts]
    asked, window = Usage(*map(sum, zip(*each, strict=True))), int(limits.window * 1e6)
    total, opened_at = source_limits.spend(writer, f"{kind}|{name}", asked, writer.now, window)
    for measure, spent, more in zip(Usage._fields, total, asked, strict=True):
        limit = getattr(limits, measure) * factor
        if spent > limit and more:
            wait = math.ceil((opened_at + window - writer.now) / 1e3) / 1e3
            raise RateLimited(
                f"The limit for one {kind} is {limit:,} {_NOUNS[measure]} in {limits.window:g} s, and this "
                f"would make {spent:,}. "
                + ("Send less at once" if more > limit else f"Try again in {math.ceil(wait)} s")
                + f", or raise limits.{measure}.",
                wait,
            )
        if spent - more <= limit / 2 < spent and _SPIKES[measure] not in drafts[-1].notes:
            drafts[-1].notes += (_SPIKES[measure],)
    return opened_at
