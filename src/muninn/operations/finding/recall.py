"""Finding the memories that answer a question."""

from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from muninn.inference.onnx_files import DEFAULT_MODEL, cosine_scale
from muninn.inference.spare_thread import meanwhile
from muninn.model.errors import InvalidInput, Unavailable
from muninn.model.filters import parse_filter
from muninn.model.inputs import Limit, Number, Query, Tiers, Vector
from muninn.model.results import Hit, Hits
from muninn.model.rows import Place, Row
from muninn.model.times import MINUTE, NEVER, Moment, micros
from muninn.model.weights import resolve_weights
from muninn.operations import fault_counts
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.finding.deep_recall import reread
from muninn.operations.reading import fetch, knowledge_of
from muninn.operations.visible import present
from muninn.search.facts.graph import Graph
from muninn.search.large.network_calls import with_errands
from muninn.search.ranking.current_facts import Found, find_current
from muninn.search.ranking.hop import related_names
from muninn.search.ranking.keyword_stage import Wording
from muninn.search.ranking.near_misses import qualifier_to_embed
from muninn.search.ranking.ranker import read_ahead, text_to_embed
from muninn.search.ranking.repeats import Repeat
from muninn.search.ranking.request import Search
from muninn.store.tables.spaces import Space
from muninn.text.dates import find_dates
from muninn.text.question_topic import sought_by


@operation("reader")
def recall(
    call: Call,
    query: Query,
    *,
    limit: Limit | None = None,
    tiers: Tiers | None = None,
    where: dict[str, Any] | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    as_of: Moment | None = None,
    known_at: Moment | None = None,
    now: Moment | None = None,
    min_score: Number | None = None,
    weights: str | dict[str, Any] | None = None,
    vector: Vector | None = None,
    include_workspace: bool = False,
    deep: bool = False,
) -> Hits:
    """The memories that best answer `query`, best first. Every filter applies before `limit`.

    `as_of` asks about a time in the world, and `known_at` about what the store held at a time. `now` anchors
    words such as "last March". `tiers=["semantic"]` gives the facts themselves. `deep` has a second model
    read the best candidates, which finds more and takes over a hundred times as long.
    """
    settings, spaces = call.settings, call.spaces(include_workspace=include_workspace)
    # What was masked when stored is found by its mask, and a remote embedder must not get it either.
    text = call.policy.masker.text(query)[0]
    english = vector is None and DEFAULT_MODEL in call.model.embedder.identity
    search = Search(
        text=text,
        reader=call.caller.agent,
        weights=resolve_weights(*call.policy.weights(call.caller.agent), weights),
        now=call.local_now() if now is None else call.moment("now", now),
        clock=call.now,
        limit=limit or settings.retrieval.max_results,
        min_score=settings.retrieval.min_score if min_score is None else min_score,
        tiers=tiers or None,
        where=parse_filter(where) if where else None,
        since=call.micros("since", since),
        until=call.micros("until", until),
        as_of=call.micros("as_of", as_of),
        known_at=call.micros("known_at", known_at),
        english_vectors=english,
        cosine_scale=cosine_scale(call.model.embedder.identity) if vector is None else 1.0,
        sought=sought_by(text) if english else None,
        deep=deep,
    )
    if search.since is not None and search.until is not None and search.since > search.until:
        raise InvalidInput("recall: since is later than until.")
    given = None if vector is None else _unit(call, vector)
    if not spaces:
        return Hits()
    # Unless `now` is given, a ranking holds for the rest of the minute, so ages count from its start.
    if now is None and search.weights.profile == "classic":
        search.now = search.now.replace(second=0, microsecond=0)
    time = call.now // MINUTE, now and search.now.isoformat()
    tuning = call.survey.revision, call.survey.generation, repr(weights)
    own_vector = None if given is None else given.tobytes()
    repeat = call.runtime.repeats.of(search, call.caller.tenant, *spaces, time, tuning, own_vector)
    if kept := repeat.at(call.now):
        (found, candidates), degraded = kept, False
    else:
        found, candidates, degraded = _find(call, spaces, search, given, repeat, given_now=now is not None)
    fetched = fetch(call, [place for each in found for place in each.places()])
    return Hits(tuple(_hit(each, fetched) for each in found if each.place in fetched), degraded, candidates)


def _find(
    call: Call,
    spaces: list[Space],
    search: Search,
    given: NDArray[np.float32] | None,
    repeat: Repeat,
    *,
    given_now: bool,
) -> tuple[list[Found], int, bool]:
    """The best matches, how many rows were scored, and whether only keywords could match some of them."""
    meant = ""
    if given is None:
        with call.mirrors(spaces) as mirrors:
            meant = text_to_embed([mirror.index for mirror in mirrors], search)
    # No mirror is held while the model runs, so that other readers do not wait for it.
    search.vector, prepared = meanwhile(
        lambda: _embedded(call, meant) if given is None else given,
        lambda: _prepare(call, spaces, search, given_now=given_now),
    )
    moment, dated, qualifier, wording = prepared
    search.qualifier_vector = _embedded(call, qualifier) if qualifier else None
    if search.deep:
        search.readings = reread(call, spaces, search, wording)
    unaided = search.vector is None or (search.deep and search.readings is None)
    # The query's own dates are whole days, but `until` may pass within the minute. Qdrant may have been behind.
    lasts = (given_now or search.until is None) and not call.runtime.outside

    def find() -> tuple[list[Found], int, bool]:
        with call.mirrors(spaces) as mirrors:
            knowledge = knowledge_of(call, mirrors, moment, search.known_at)
            found, candidates = find_current(mirrors, knowledge, search, dated=dated, wording=wording)
            degraded = unaided or any(mirror.degraded for mirror in mirrors)
            if lasts and not degraded:
                repeat.keep([mirror.index for mirror in mirrors], search, found, candidates)
            return found, candidates, degraded

    found, candidates, degraded = with_errands(find) if call.runtime.outside else find()
    if degraded and (given is not None or call.model.embedder.computes):  # and not by choice
        fault_counts.report(fault_counts.DEGRADED_RECALL)
    return found, candidates, degraded


class _Prepared(NamedTuple):
    moment: int | None
    dated: bool
    qualifier: str
    wording: Wording | None


def _prepare(call: Call, spaces: list[Space], search: Search, *, given_now: bool) -> _Prepared:
    """All that does not need the query's vector. It fills in `search.related`."""
    moment, dated = _moment(search, search.now if given_now else call.local_now(), given_now=given_now)
    with call.mirrors(spaces) as mirrors:
        if search.weights.signals.get("related"):
            graph = Graph(knowledge_of(call, mirrors, moment, search.known_at))
            search.related = related_names(graph, search.text, call.settings.graph.connections)
        indexes = [mirror.index for mirror in mirrors]
        return _Prepared(moment, dated, qualifier_to_embed(indexes, search), read_ahead(indexes, search))


def _unit(call: Call, given: list[float]) -> NDArray[np.float32]:
    call.model.check_given(given)
    scaled = np.array(given) / np.abs(given).max()
    return np.asarray(scaled / np.linalg.norm(scaled), np.float32)


def _embedded(call: Call, text: str) -> NDArray[np.float32] | None:
    model = call.model
    if not model.embedder.computes:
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
    ends = [micros(span.until) - 1 for span in find_dates(search.text, now)]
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
        outdated=found.outdated,
        facts=facts,
        duplicates=tuple(fetched[place].record.id for place in found.duplicates if place in fetched),
    )
