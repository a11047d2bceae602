"""The extra step of a deep recall: a cross-encoder reads the best candidates."""

from collections.abc import Sequence

from muninn.inference.reranker import rerank
from muninn.model.errors import InvalidInput
from muninn.operations.call import Call
from muninn.operations.reading import fetch
from muninn.search.large.network_calls import with_errands
from muninn.search.ranking.keyword_stage import Wording
from muninn.search.ranking.request import RowId, Search
from muninn.search.ranking.shortlist import Listed, shortlist, texts_of
from muninn.store.tables.spaces import Space


def reread(
    call: Call, spaces: Sequence[Space], search: Search, wording: Wording | None
) -> dict[RowId, float] | None:
    """What to put in `search.readings`. None if the reranker for this language is out of reach.

    No mirror is held while the model runs. The search that follows decides afresh which rows it may use.
    """
    if search.weights.profile == "classic":
        raise InvalidInput('deep: the classic profile has no reranker. Pass weights="default" with it.')

    def choose() -> tuple[list[int], list[Listed]]:
        with call.mirrors(spaces) as mirrors:
            indexes = [mirror.index for mirror in mirrors]
            return [mirror.space for mirror in mirrors], shortlist(indexes, search, wording)

    ids, listed = with_errands(choose)
    rows = fetch(call, {(ids[position], seq) for each in listed for position, seq in each.rows()})
    texts = texts_of(listed, {(ids.index(space), seq): row.record for (space, seq), row in rows.items()})
    logits = rerank(call.settings, search.text, [*texts.values()]) if texts and search.text.strip() else []
    return None if logits is None else dict(zip(texts, logits, strict=False))
