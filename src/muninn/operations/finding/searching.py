"""The search that `recall` and `context` share: embed the query, rank, and fetch the hits."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from muninn.inference.onnx_files import DEFAULT_MODEL, cosine_scale
from muninn.inference.spare_thread import meanwhile
from muninn.model.errors import InvalidInput, Unavailable
from muninn.model.filters import parse_filter
from muninn.model.projects import project_numbers
from muninn.model.records import Tier
from muninn.model.results import Hit
from muninn.model.rows import Place, Row
from muninn.model.times import MINUTE, NEVER, Moment, micros
from muninn.model.weights import resolve_weights
from muninn.operations import faults
from muninn.operations.call import Call
from muninn.operations.finding.deep_recall import reread
from muninn.operations.reading import fetch, knowledge_of
from muninn.operations.visible import present
from muninn.search.facts.graph import Graph
from muninn.search.large.network_calls import with_errands
from muninn.search.learned.classifier import classifier_of
from muninn.search.ranking.current_facts import Findings, Found, find_current
from muninn.search.ranking.hop import related_names
from muninn.search.ranking.keyword_stage import Wording
from muninn.search.ranking.ranker import read_ahead, text_to_embed
from muninn.search.ranking.repeats import Repeat
from muninn.search.ranking.request import Match, Search
from muninn.store.tables.spaces import Space
from muninn.text.dates import find_asked_dates
from muninn.text.requests import request_in

CLEARLY_NOTHING = 0.02
"""Below this chance that anything bears on a request, a prompt gets only the standing statements."""
_UNSURE, _LIKELY = 0.02, 0.15
"""Between these two chances, what a prompt spends rises from a little to all of its budget."""
_BACKGROUND = 0.9
"""What is found by the rest of a long message ranks at most this high, as a share of its request's best hit."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """Those of `recall`, and what only a prompt has."""

    limit: int | None = None
    tiers: list[Tier] | None = None
    where: dict[str, Any] | None = None
    since: Moment | None = None
    until: Moment | None = None
    as_of: Moment | None = None
    known_at: Moment | None = None
    now: Moment | None = None
    min_score: float | None = None
    weights: str | dict[str, Any] | None = None
    vector: list[float] | None = None
    include_workspace: bool | None = None
    deep: bool = False
    tokens: int | None = None
    leave_out: frozenset[int] = frozenset()


class Result(NamedTuple):
    hits: dict[Place, Hit]
    """Best first."""
    standing: dict[Place, float]
    """The claim of each hit that stands in every prompt."""
    degraded: bool = False
    candidates: int = 0
    anything: float = 0.0

    def spend(self, when_unsure: float, most: float) -> float:
        """How much a prompt is given. It rises by equal factors, so that it stays small under a large budget."""
        eagerness = min(max((self.anything - _UNSURE) / (_LIKELY - _UNSURE), 0), 1)
        return float(when_unsure * (most / when_unsure) ** eagerness) if most > when_unsure else most


def find_hits(call: Call, query: str, options: Options) -> Result:
    """A long message is searched twice: by its request alone, and whole."""
    # What was masked when stored is found by its mask, and a remote embedder must not get it either.
    text = call.policy.masker.text(query)[0]
    request = request_in(text) if options.vector is None else None
    findings, degraded = _findings(call, request or text, options)
    if request and request != text.strip():
        findings = _merged(findings, _findings(call, text, options)[0], options)
    fetched = fetch(call, [place for each in findings.found for place in each.places()])
    found = [each for each in findings.found if each.place in fetched]
    return Result(
        {each.place: _hit(each, fetched) for each in found},
        {each.place: each.match.standing for each in found if each.match.standing},
        degraded,
        findings.candidates,
        findings.anything,
    )


def with_updates(hit: Hit, hits: Mapping[str, Hit]) -> list[Hit]:
    """The hit, and then those of `hits` that update it or one of its updates."""
    chain = {hit.id: hit}
    waiting = [hit]
    while waiting:
        later = [hits[id] for id in waiting.pop().updated_by if id in hits and id not in chain]
        chain |= {each.id: each for each in later}
        waiting += later
    return [*chain.values()]


def _merged(of_request: Findings, of_whole: Findings, options: Options) -> Findings:
    """The request's hits lead, unless they are all weak and some of the whole message's are not."""
    first, second = of_request.found, of_whole.found
    if all(each.match.weak for each in first) and not all(each.match.weak for each in second):
        first, second = second, first
    best = [max((each.match.score for each in some), default=0) for some in (first, second)]
    scale = _BACKGROUND * best[0] / best[1] if all(best) else 1
    seen = {place for each in first for place in (each.place, *each.duplicates) if not each.match.weak}
    more = [each._replace(match=_scaled(each.match, scale)) for each in second if not each.match.weak]
    merged: dict[Place, Found] = {}
    for each in sorted(
        [*first, *(each for each in more if each.place not in seen)], key=lambda f: -f.match.score
    ):
        merged.setdefault(each.place, each)
    found = [*merged.values()][: options.limit if options.tokens is None else None]
    return Findings(
        found, of_request.candidates + of_whole.candidates, max(of_request.anything, of_whole.anything)
    )


def _scaled(match: Match, scale: float) -> Match:
    breakdown = {name: share * scale for name, share in match.breakdown.items()}
    return replace(match, score=match.score * scale, breakdown=breakdown)


def _findings(call: Call, text: str, options: Options) -> tuple[Findings, bool]:
    """The ranking of one text, and whether only keywords could match some rows."""
    settings, spaces = call.settings.retrieval, call.spaces(include_workspace=options.include_workspace)
    now, identity = options.now, call.model.embedder.identity if options.vector is None else ""
    search = Search(
        text=text,
        reader=call.caller.agent,
        weights=resolve_weights(*call.policy.weights(call.caller.agent), options.weights),
        now=call.local_now() if now is None else call.moment("now", now),
        clock=call.now,
        limit=options.limit or settings.max_results,
        min_score=settings.min_score if options.min_score is None else options.min_score,
        tiers=options.tiers or None,
        where=parse_filter(options.where) if options.where else None,
        since=call.micros("since", options.since),
        until=call.micros("until", options.until),
        as_of=call.micros("as_of", options.as_of),
        known_at=call.micros("known_at", options.known_at),
        english_vectors=DEFAULT_MODEL in identity,
        cosine_scale=cosine_scale(identity),
        dimension=call.model.dimension or 0,
        deep=options.deep and bool(text),
        projects=project_numbers([space.person for space in spaces]),
        tokens=options.tokens,
        leave_out=options.leave_out,
        classifier=classifier_of(identity),
    )
    if search.since is not None and search.until is not None and search.since > search.until:
        raise InvalidInput("recall: since is later than until.")
    given = None if options.vector is None else _unit(call, options.vector)
    if not spaces:
        return Findings([], 0, 0.0), False
    # Unless `now` is given, a ranking holds for the rest of the minute, so ages count from its start.
    if now is None and search.weights.profile == "classic":
        search.now = search.now.replace(second=0, microsecond=0)
    time = call.now // MINUTE, now and search.now.isoformat()
    tuning = call.survey.revision, call.survey.generation, repr(options.weights)
    own_vector = None if given is None else given.tobytes()
    repeat = call.runtime.repeats.of(search, call.caller.tenant, *spaces, time, tuning, own_vector)
    if kept := repeat.at(call.now):
        return kept, False
    return _find(call, spaces, search, given, repeat, given_now=now is not None)


def _find(
    call: Call,
    spaces: list[Space],
    search: Search,
    given: NDArray[np.float32] | None,
    repeat: Repeat,
    *,
    given_now: bool,
) -> tuple[Findings, bool]:
    meant = ""
    if given is None:
        with call.mirrors(spaces) as mirrors:
            meant = text_to_embed([mirror.index for mirror in mirrors], search)
    # No mirror is held while the model runs, so that other readers do not wait for it.
    search.vector, prepared = meanwhile(
        lambda: _embedded(call, meant) if given is None else given,
        lambda: _prepare(call, spaces, search, given_now=given_now),
    )
    moment, dated, wording = prepared
    if search.deep:
        search.readings = reread(call, spaces, search, wording)
    unaided = (search.vector is None and bool(search.text)) or (search.deep and search.readings is None)
    # The query's own dates are whole days, but `until` may pass within the minute. Qdrant may have been behind.
    lasts = (given_now or search.until is None) and not call.runtime.outside

    def find() -> tuple[Findings, bool]:
        with call.mirrors(spaces) as mirrors:
            knowledge = knowledge_of(call, mirrors, moment, search.known_at)
            findings = find_current(mirrors, knowledge, search, dated=dated, wording=wording)
            degraded = unaided or any(mirror.degraded for mirror in mirrors)
            if lasts and not degraded:
                repeat.keep([mirror.index for mirror in mirrors], search, findings)
            return findings, degraded

    findings, degraded = with_errands(find) if call.runtime.outside else find()
    if degraded and (given is not None or call.model.embedder.computes):  # and not by choice
        faults.report(faults.DEGRADED_RECALL)
    return findings, degraded


class _Prepared(NamedTuple):
    moment: int | None
    dated: bool
    wording: Wording | None


def _prepare(call: Call, spaces: list[Space], search: Search, *, given_now: bool) -> _Prepared:
    """All that does not need the query's vector. It fills in `search.related`."""
    moment, dated = _moment(search, search.now if given_now else call.local_now(), given_now=given_now)
    with call.mirrors(spaces) as mirrors:
        if search.weights.signals.get("related"):
            graph = Graph(knowledge_of(call, mirrors, moment, search.known_at))
            search.related = related_names(graph, search.text, call.settings.graph.connections)
        indexes = [mirror.index for mirror in mirrors]
        return _Prepared(moment, dated, read_ahead(indexes, search))


def _unit(call: Call, given: list[float]) -> NDArray[np.float32]:
    call.model.check_given(given)
    scaled = np.array(given) / np.abs(given).max()
    return np.asarray(scaled / np.linalg.norm(scaled), np.float32)


def _embedded(call: Call, text: str) -> NDArray[np.float32] | None:
    model = call.model
    if not (text and model.embedder.computes):
        return None
    try:
        return call.runtime.binding.query_vector(model, text, call.caller.tenant, call.survey.generation)
    except Unavailable:
        if model.embedder.remote:
            return None
        raise


def _moment(search: Search, now: datetime, *, given_now: bool) -> tuple[int | None, bool]:
    """The time in the world that the search is about, None for the present; and whether it names one."""
    if search.as_of is not None:
        return search.as_of, True
    present = micros(now)
    ends = [micros(span.until) - 1 for span in find_asked_dates(search.text, now)]
    end = min(max(ends, default=NEVER), NEVER if search.until is None else search.until)
    if end < present:
        return end, True
    return present if given_now else None, False


def _hit(found: Found, fetched: dict[Place, Row]) -> Hit:
    match, row = found.match, fetched[found.place]
    facts = tuple(present(fetched[place], successor) for place, successor in found.facts if place in fetched)
    record = facts[0] if facts and facts[0].id == row.record.id else present(row)
    if record.item:  # It may be megabytes, of which only the content was searched. `get` has it.
        record = record.model_copy(update={"item": None})
    return Hit(
        id=record.id,
        record=record,
        content=record.content[match.span[0] : match.span[1]],
        score=match.score,
        breakdown=match.breakdown,
        weak=match.weak,
        similarity=match.similarity,
        keyword_match=match.keyword_match,
        in_conversation=match.in_conversation,
        outdated=found.outdated,
        facts=facts,
        duplicates=tuple(fetched[place].record.id for place in found.duplicates if place in fetched),
        updated_by=tuple(fetched[place].record.id for place in found.updated_by if place in fetched),
        standing=match.standing > 0,
    )
