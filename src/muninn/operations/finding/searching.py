"""The search pipeline, which `recall` and `context` share: parse, embed, propose, score, fetch.

Each stage returns a frozen value. The mirrors are locked while arrays are read, and never while a model or a service
is waited for, so that other readers are not held up.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from muninn.inference.onnx_files import DEFAULT_MODEL, cosine_scale
from muninn.inference.reranker import rerank
from muninn.model.errors import InvalidInput
from muninn.model.filters import parse_filter
from muninn.model.projects import project_numbers
from muninn.model.records import Record, Tier
from muninn.model.rows import Place, Row
from muninn.model.times import MINUTE, NEVER, Moment, micros
from muninn.model.weights import Weights, resolve_weights
from muninn.operations import faults
from muninn.operations.call import Call
from muninn.operations.runtime import KeptRanking
from muninn.operations.visible import fetch, knowledge_of, present
from muninn.search.facts.graph import Graph, related_names
from muninn.search.facts.knowledge import Knowledge
from muninn.search.indexing.corpus import Corpus
from muninn.search.indexing.index import Filters
from muninn.search.indexing.mirror import Mirror
from muninn.search.learned.models import classifier_of
from muninn.search.ranking import ranker, reranking
from muninn.search.ranking.current_facts import Known, stale_facts, with_current_facts
from muninn.search.ranking.query import parse, text_to_embed
from muninn.search.ranking.ranker import Prepared
from muninn.search.ranking.request import Embedder, Match, ModelResults, Ranking, Search
from muninn.search.ranking.shortlist import ask_services
from muninn.store.tables.spaces import Space
from muninn.text.requests import request_in

_BACKGROUND = 0.9
"""What is found by the rest of a long message ranks at most this high, as a share of its request's best hit."""
_MOST_KEPT_HITS, _LONGEST_KEPT_QUERY = 100, 2000
"""A larger search is not kept for a repeat, so that the kept rankings stay small."""

_Vector = NDArray[np.float32]


class Options(NamedTuple):
    """The options of `recall`, and those that only a prompt has. `Search` describes the latter."""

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
    explain: bool = True


class Found(NamedTuple):
    """A match, with the records that it points to."""

    id: str
    match: Match
    record: Record
    content: str
    """The matching passage."""
    facts: tuple[Record, ...]
    duplicates: tuple[str, ...]
    updated_by: tuple[str, ...]
    played_since: Row | None


class Result(NamedTuple):
    found: tuple[Found, ...]
    """Best first."""
    ranking: Ranking


def search(call: Call, query: str, options: Options) -> Result:
    """Rank, and then fetch. A long message is ranked twice: by the request in it, and whole."""
    # What was masked when it was stored is found by its mask, and a remote embedder must not get it either.
    text = call.policy.masker.text(query)[0]
    spaces = call.spaces(include_workspace=options.include_workspace)
    request = request_in(text) if options.vector is None else None
    ranking = rank(call, spaces, request or text, options)
    if request and request != text.strip():
        ranking = _merged(ranking, rank(call, spaces, text, options), options)
    return Result(_fetch(call, ranking.matches, with_duplicates=options.explain), ranking)


def rank(call: Call, spaces: Sequence[Space], text: str, options: Options) -> Ranking:
    """The best matches of a masked text in some spaces."""
    filters, given = _filters(call, options), _given_vector(call, options)
    weights = resolve_weights(*call.policy.weights(call.caller.agent), options.weights)
    now = _now(call, options, weights)
    if not spaces:
        return Ranking()
    kept = _kept_ranking(call, spaces, text, options, given)
    if (value := kept.value) and call.now in value[1]:
        return value[0]

    # The query is parsed and its words are matched while another thread embeds it.
    with call.mirrors(spaces) as mirrors:
        corpus = Corpus([mirror.index for mirror in mirrors], filters)
        await_vector = _start_embedding(call, corpus, text, weights) if given is None else lambda: given
        parsed = _parse(call, spaces, text, options, filters, weights, now)
        moment = _moment(call, parsed, options)
        prepared = _prepare(call, mirrors, corpus, parsed, moment)

    vector = await_vector()
    models = ModelResults(vector, ask_services(prepared.plans, vector) if prepared.plans else {})
    if parsed.deep:
        models = models._replace(rerank_scores=_rerank(call, spaces, prepared, models, moment))

    with call.mirrors(spaces) as mirrors:
        prepared = _up_to_date(call, mirrors, prepared, moment)
        ranking = _score(call, mirrors, prepared, models, moment)
        degraded = _lacks_a_model(parsed, models) or any(mirror.unembedded for mirror in mirrors)

    if degraded and (given is not None or call.model.embedder.computes):  # It was not the caller's choice.
        faults.report(faults.DEGRADED_RECALL)
    # The query's own dates are whole days, but `until` may pass within the minute. A service may have been behind.
    if not (degraded or models.remote or (options.until and not options.now)):
        kept.value = ranking, range(call.now, prepared.corpus.next_expiry)
    return ranking._replace(degraded=degraded)


def with_updates(found: Found, others: Mapping[str, Found]) -> list[Found]:
    """It, and then those of `others` that update it or one of its updates."""
    chain, waiting = {found.id: found}, [found]
    while waiting:
        later = [others[id] for id in waiting.pop().updated_by if id in others and id not in chain]
        chain |= {each.id: each for each in later}
        waiting += later
    return [*chain.values()]


# Parsing


class _Moment(NamedTuple):
    """The time in the world that a search is about."""

    at: int | None
    """None stands for the present."""
    about_past: bool
    """Whether the query asks how things used to be. One that names a time asks only about that time."""


def _filters(call: Call, options: Options) -> Filters:
    filters = Filters(
        reader=call.caller.agent,
        clock=call.now,
        tiers=options.tiers or None,
        where=parse_filter(options.where) if options.where else None,
        since=call.micros("since", options.since),
        until=call.micros("until", options.until),
        as_of=call.micros("as_of", options.as_of),
        known_at=call.micros("known_at", options.known_at),
    )
    if filters.since is not None and filters.until is not None and filters.since > filters.until:
        raise InvalidInput("recall: since is later than until.")
    return filters


def _now(call: Call, options: Options, weights: Weights) -> datetime:
    if options.now is not None:
        return call.moment("now", options.now)
    # A ranking is kept for the rest of the minute, so the ages that the classic profile weighs count from its start.
    now = call.local_now()
    return now.replace(second=0, microsecond=0) if weights.profile == "classic" else now


def _parse(
    call: Call,
    spaces: Sequence[Space],
    text: str,
    options: Options,
    filters: Filters,
    weights: Weights,
    now: datetime,
) -> Search:
    settings, model = call.settings.retrieval, call.model
    identity = model.embedder.identity if options.vector is None else ""
    return Search(
        query=parse(text, now),
        filters=filters,
        weights=weights,
        embedder=Embedder(
            classifier_of(identity), DEFAULT_MODEL in identity, cosine_scale(identity), model.dimension or 0
        ),
        limit=options.limit or settings.max_results,
        min_score=settings.min_score if options.min_score is None else options.min_score,
        deep=options.deep and bool(text),
        tokens=options.tokens,
        leave_out=options.leave_out,
        explain=options.explain,
        projects=project_numbers([space.person for space in spaces]),
    )


def _moment(call: Call, parsed: Search, options: Options) -> _Moment:
    filters, query = parsed.filters, parsed.query
    if filters.as_of is not None:
        return _Moment(filters.as_of, about_past=False)
    now = call.present if options.now is None else micros(query.now)
    end = max((until - 1 for _, until in query.periods), default=NEVER)
    if (end := end if filters.until is None else min(end, filters.until)) < now:
        return _Moment(end, about_past=False)
    return _Moment(None if options.now is None else now, query.about_past)


def _kept_ranking(
    call: Call, spaces: Sequence[Space], text: str, options: Options, given: _Vector | None
) -> KeptRanking:
    """Its key has all that a ranking depends on. Each space carries the head of its log, so any write changes it."""
    size = max(options.limit or call.settings.retrieval.max_results, len(options.leave_out))
    if size > _MOST_KEPT_HITS or len(text) > _LONGEST_KEPT_QUERY:
        return KeptRanking()
    caller, survey = call.caller, call.survey
    asked = text, repr(options._replace(vector=None)), None if given is None else given.tobytes()
    state = survey.revision, survey.generation, call.now // MINUTE
    return call.runtime.rankings(caller.tenant, caller.agent, *spaces, *asked, *state)


# Embedding


def _given_vector(call: Call, options: Options) -> _Vector | None:
    if options.vector is None:
        return None
    call.model.check_given(options.vector)
    vector = np.array(options.vector)
    vector /= np.abs(vector).max()  # Squaring very large numbers would overflow.
    return np.asarray(vector / np.linalg.norm(vector), np.float32)


def _start_embedding(call: Call, corpus: Corpus, text: str, weights: Weights) -> Callable[[], _Vector | None]:
    meant = text if weights.profile == "classic" else text_to_embed(corpus, text)
    return call.runtime.binding.start_query(call.model, meant, call.caller.tenant, call.survey.generation)


def _lacks_a_model(parsed: Search, models: ModelResults) -> bool:
    """Whether the embedder, the reranker or a vector service was wanted and out of reach."""
    return (
        (models.vector is None and bool(parsed.query.text))
        or (parsed.deep and models.rerank_scores is None)
        or not all(answer.is_complete for answer in models.remote.values())
    )


# Proposing and scoring


def _knowledge(call: Call, mirrors: Sequence[Mirror], parsed: Search, moment: _Moment) -> list[Knowledge]:
    return knowledge_of(call, mirrors, moment.at, parsed.filters.known_at)


def _prepare(
    call: Call, mirrors: Sequence[Mirror], corpus: Corpus, parsed: Search, moment: _Moment
) -> Prepared:
    """Match the query's words, and the names that are one hop from them in the graph."""
    related = ""
    if parsed.weights.signals.get("related"):
        graph = Graph(_knowledge(call, mirrors, parsed, moment))
        related = related_names(graph, parsed.query.text, call.settings.graph.connections)
    return ranker.prepare(corpus, parsed, related)


def _up_to_date(call: Call, mirrors: Sequence[Mirror], prepared: Prepared, moment: _Moment) -> Prepared:
    """The words are matched again if another thread has changed an index while it was not locked."""
    indexes, parsed = [mirror.index for mirror in mirrors], prepared.search
    if prepared.corpus.is_current(indexes, parsed.filters):
        return prepared
    return _prepare(call, mirrors, Corpus(indexes, parsed.filters), parsed, moment)


def _score(
    call: Call, mirrors: Sequence[Mirror], prepared: Prepared, models: ModelResults, moment: _Moment
) -> Ranking:
    parsed = prepared.search
    knowledge = zip(mirrors, _knowledge(call, mirrors, parsed, moment), strict=True)
    known = {mirror.space: Known(mirror.index, mirror.ledger, each) for mirror, each in knowledge}
    ranking = ranker.score(ranker.propose(prepared, models))
    # A search for facts learns only from its matches which facts are stale, and then ranks again without them.
    while parsed.filters.only_facts and (
        stale := stale_facts(ranking, known, about_past=moment.about_past) - parsed.filters.exclude
    ):
        parsed = replace(parsed, filters=replace(parsed.filters, exclude=parsed.filters.exclude | stale))
        prepared = _prepare(call, mirrors, Corpus(prepared.corpus.indexes, parsed.filters), parsed, moment)
        ranking = ranker.score(ranker.propose(prepared, models))
    return with_current_facts(ranking, known, parsed, about_past=moment.about_past)


def _rerank(
    call: Call, spaces: Sequence[Space], prepared: Prepared, models: ModelResults, moment: _Moment
) -> dict[Place, float] | None:
    """The extra step of a deep search: a cross-encoder reads the best candidates. None if it is out of reach."""
    if prepared.search.weights.profile == "classic":
        raise InvalidInput('deep: the classic profile has no reranker. Pass weights="default" with it.')
    with call.mirrors(spaces) as mirrors:
        best = reranking.best_candidates(ranker.propose(_up_to_date(call, mirrors, prepared, moment), models))
    rows = fetch(call, {place for each in best for place in (each.place, each.replies_to) if place})
    texts = reranking.texts_of(best, {place: row.record for place, row in rows.items()})
    query = prepared.search.query.text
    logits = rerank(call.settings, query, [*texts.values()]) if texts and query.strip() else []
    return None if logits is None else dict(zip(texts, logits, strict=False))


def _merged(of_request: Ranking, of_whole: Ranking, options: Options) -> Ranking:
    """The request's matches come first, unless they are all weak and some of the whole message's are not."""
    first, second = of_request.matches, of_whole.matches
    if all(each.weak for each in first) and not all(each.weak for each in second):
        first, second = second, first
    best = [max((each.score for each in some), default=0) for some in (first, second)]
    scale = _BACKGROUND * best[0] / best[1] if all(best) else 1
    seen = {place for each in first if not each.weak for place in (each.place, *each.duplicates)}
    more = [_scaled(each, scale) for each in second if not (each.weak or each.place in seen)]
    merged: dict[Place, Match] = {}
    for each in sorted([*first, *more], key=lambda match: -match.score):
        merged.setdefault(each.place, each)
    return Ranking(
        tuple(merged.values())[: options.limit if options.tokens is None else None],
        of_request.candidates + of_whole.candidates,
        max(of_request.anything, of_whole.anything),
        of_request.degraded,
        of_request.term_rarity,
    )


def _scaled(match: Match, scale: float) -> Match:
    breakdown = {name: share * scale for name, share in match.breakdown.items()}
    return match._replace(score=match.score * scale, breakdown=breakdown)


# Fetching


def _fetch(call: Call, matches: Sequence[Match], *, with_duplicates: bool) -> tuple[Found, ...]:
    """Read the matches from the store. One that was removed or withdrawn since it was indexed is left out."""
    places = [match.place for match in matches]
    places += [place for match in matches for place, _ in match.facts]
    places += [place for match in matches if with_duplicates for place in match.duplicates]
    places += [match.played_since for match in matches if match.played_since]
    rows = fetch(call, places)
    return tuple(_found(match, rows) for match in matches if match.place in rows)


def _found(match: Match, rows: Mapping[Place, Row]) -> Found:
    row = rows[match.place]
    facts = tuple([present(rows[place], successor) for place, successor in match.facts if place in rows])
    record = facts[0] if facts and facts[0].id == row.record.id else present(row)
    if record.item:  # It may be megabytes, of which only the content was searched. `get` has it.
        record = record.model_copy(update={"item": None})
    start, end = match.span
    duplicates, updated_by = _ids(match.duplicates, rows), _ids(match.updated_by, rows)
    opening = match.played_since and rows.get(match.played_since)
    return Found(record.id, match, record, record.content[start:end], facts, duplicates, updated_by, opening)


def _ids(places: Sequence[Place], rows: Mapping[Place, Row]) -> tuple[str, ...]:
    return tuple(rows[place].record.id for place in places if place in rows) if places else ()
