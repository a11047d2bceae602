"""Finding the memories that answer a question."""

from typing import Any

from muninn.model.inputs import Limit, Number, Query, Tiers, Vector
from muninn.model.results import Hit, Hits
from muninn.model.times import Moment
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.finding.searching import Found, Options, Result, search, with_updates
from muninn.search.ranking.prompt import CLEARLY_NOTHING, spend
from muninn.text.terms import matching_words

_WHEN_UNSURE = _STANDING_HITS = 3
"""With `for_prompt`: the fewest hits unless clearly nothing bears, and the most that stand without a pin."""
_TOKENS_OF_A_HIT = 60
"""A line of a context takes a little less, so a search with this budget for each hit gives enough of them."""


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
    result = search(call, query, options)
    found = _for_prompt(result, limit) if for_prompt else result.found
    projects = call.project_names()
    hits = (_hit(each, projects.get(each.match.place[0]), query if preview else None) for each in found)
    return Hits(tuple(hits), result.ranking.degraded, result.ranking.candidates)


def _hit(found: Found, project: str | None, previewed_query: str | None) -> Hit:
    match = found.match
    return Hit(
        id=found.id,
        record=found.record,
        content=found.content,
        score=match.score,
        breakdown=dict(match.breakdown),
        weak=match.weak,
        outdated=match.outdated,
        facts=found.facts,
        duplicates=found.duplicates,
        similarity=match.similarity,
        keyword_match=match.keyword_match,
        in_conversation=match.in_conversation,
        matched_words=() if previewed_query is None else matching_words(previewed_query, found.content),
        updated_by=found.updated_by,
        standing=match.standing > 0,
        project=project or None,
    )


def _for_prompt(result: Result, limit: int) -> list[Found]:
    """As many of the best as the chance is worth, and the standing statements, each with what updates it."""
    found, anything = {each.id: each for each in result.found}, result.ranking.anything
    bearing = [each for each in result.found if each.match.score and anything >= CLEARLY_NOTHING]
    standing = sorted((each for each in result.found if each.match.standing), key=lambda f: -f.match.standing)
    chosen = [
        *sorted(bearing, key=lambda each: -each.match.score)[: round(spend(anything, _WHEN_UNSURE, limit))],
        *(each for each in standing if each.record.pinned),
        *[each for each in standing if not each.record.pinned][:_STANDING_HITS],
    ]
    together = {each.id: each for one in chosen for each in with_updates(one, found)}
    return sorted(together.values(), key=lambda each: -each.match.score)
