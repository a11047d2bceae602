"""Finding the memories that answer a question."""

from typing import Any

from muninn.model.inputs import Limit, Number, Query, Tiers, Vector
from muninn.model.results import Hit, Hits
from muninn.model.times import Moment
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.finding.searching import CLEARLY_NOTHING, Options, Result, find_hits, with_updates
from muninn.text.terms import matching_words

_WHEN_UNSURE = _STANDING_HITS = 3
"""With `for_prompt`: the fewest hits unless clearly nothing bears, and the most that stand without a pin."""
_TOKENS_OF_A_HIT = 60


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
    include_workspace: bool | None = None,
    deep: bool = False,
    for_prompt: bool = False,
    all_projects: bool = False,
    preview: bool = False,
) -> Hits:
    """The memories that best answer `query`, best first. Every filter applies before `limit`.

    `as_of` asks about a time in the world, and `known_at` about what the store held at a time. `now` anchors
    words such as "last March". `tiers=["semantic"]` gives the facts themselves. `deep` has a second model
    read the best candidates, which finds more and takes over a hundred times as long.

    `for_prompt` chooses as `context` does: fewer hits the less likely it is that any bears, and besides `limit`
    what has updated them and the standing statements, such as allergies.

    A `preview` is for a person who looks: its hits do not count as used, and they have their `matched_words`.

    A project reads the general memory too, unless `include_workspace` is false. `all_projects` searches every
    project and the general memory, and each hit names its project.
    """
    if all_projects:
        call.read_every_project()
    limit = limit or call.settings.retrieval.max_results
    options = Options(
        limit=limit,
        tiers=tiers,
        where=where,
        since=since,
        until=until,
        as_of=as_of,
        known_at=known_at,
        now=now,
        min_score=min_score,
        weights=weights,
        vector=vector,
        include_workspace=include_workspace,
        deep=deep,
        tokens=limit * _TOKENS_OF_A_HIT if for_prompt else None,
    )
    result = _labelled(find_hits(call, query, options), call.project_names())
    hits = _prompt_hits(result, limit) if for_prompt else result.hits.values()
    if preview:
        hits = [hit.model_copy(update={"matched_words": matching_words(query, hit.content)}) for hit in hits]
    return Hits(tuple(hits), result.degraded, result.candidates)


def _labelled(result: Result, projects: dict[int, str]) -> Result:
    for place, hit in result.hits.items():
        if name := projects.get(place[0]):
            result.hits[place] = hit.model_copy(update={"project": name})
    return result


def _prompt_hits(result: Result, limit: int) -> list[Hit]:
    hits = {hit.id: hit for hit in result.hits.values()}
    count = round(result.spend(_WHEN_UNSURE, limit))
    bearing = [hit for hit in hits.values() if hit.score] if result.anything >= CLEARLY_NOTHING else []
    standing = [
        result.hits[place] for place in sorted(result.standing, key=lambda each: -result.standing[each])
    ]
    chosen = [
        *sorted(bearing, key=lambda hit: -hit.score)[:count],
        *(hit for hit in standing if hit.record.pinned),
        *[hit for hit in standing if not hit.record.pinned][:_STANDING_HITS],
    ]
    together = {each.id: each for hit in chosen for each in with_updates(hit, hits)}
    return sorted(together.values(), key=lambda hit: -hit.score)
