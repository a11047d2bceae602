"""The earlier memories that are nearest to a new one, so that its writer can tell whether it replaces any."""

import numpy as np

from muninn.model.inputs import MAX_QUERY_CHARACTERS
from muninn.model.results import Hit, Saved
from muninn.operations.call import Call
from muninn.operations.finding.recall import recall
from muninn.operations.writing.drafts import Draft

_LIKENESS = {"profile": "classic", "relevance": 1, "keyword": 0.15, "recency": 0, "importance": 0}
"""The default weights look for the answer to a question. What is wanted here is a statement on the same matter."""
_SPARE = 10
"""Further hits, in place of those that turn out to be outdated."""


def search_near(call: Call, draft: Draft, count: int) -> list[Hit]:
    """Search before the draft is stored, with its own vector, so that nothing is embedded twice."""
    passages = draft.embedding.vectors
    total = np.zeros(1) if passages is None else passages.sum(axis=0, dtype=np.float32)
    hits = recall.function(
        call,
        draft.values["content"][:MAX_QUERY_CHARACTERS],
        limit=count + _SPARE,
        min_score=0,
        include_workspace=False,  # A project's write cannot replace what the general memory holds.
        weights=_LIKENESS,
        vector=total.tolist() if total.any() else None,
        as_of=call.local_now(),  # A date in the text must not make this a question about the past.
    )
    return list(hits)


def with_nearest(saved: Saved, hits: list[Hit], count: int) -> Saved:
    """Add the best of the hits that still hold after the write, in whole or in part."""
    ended = {saved.id, *(record.id for record in saved.superseded)}

    def holds(hit: Hit) -> bool:
        standing = [each.status != "superseded" and each.id not in ended for each in (hit.record, *hit.facts)]
        return standing[0] and any(standing[1:] or [True])

    return saved.model_copy(update={"nearest": tuple(filter(holds, hits))[:count]})
