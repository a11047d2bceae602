"""Choosing the candidates for a prompt: those that are likeliest to bear on it for the tokens that they take."""

from collections import Counter
from typing import NamedTuple, TypeVar

import numpy as np

from muninn.model.weights import SHARPNESS
from muninn.search.columns import Column, Floats, Ints, greatest
from muninn.search.learned.models import Asks, Label, networks
from muninn.search.ranking import signals, unasked
from muninn.search.ranking.bearing import Bearing
from muninn.search.ranking.candidates import Candidates
from muninn.text.terms import Cue

Amount = TypeVar("Amount", float, Floats)

CLEARLY_NOTHING = 0.02
"""Below this chance that anything bears on a request, a prompt gets only the standing statements."""
_LIKELY = 0.3
"""From this chance on, a prompt gets its whole budget. It is low, since a miss costs far more than idle tokens."""
WHEN_UNSURE = 45
"""These tokens, about two lines, are spent on the best statements when it is unlikely that any bears."""
_STANDING_SHARE = 0.15
LEAST_STANDING, _MOST_STANDING = 60, 300
"""In tokens. Whatever the budget, there is room for one or two standing statements, and never for dozens."""
_LINE, _LONGEST_EXCERPT = 10, 45
"""Roughly the tokens of a line's date, citation and speaker; and of the excerpt that stands for a long text."""
_SPARE = 1.3
"""More are chosen than seem to fit, since their real cost is known only once their text is fetched."""
_FAINTEST = 0.0005
"""A smaller share of the chance is not worth a line, however much room there is."""
_BEST_HITS = np.array([0.15, 0.03, 0.015])
"""The least shares of what `recall` ranks first, second and third."""
_IN_PERIOD = 0.3
"""The share that is added to what is from a period that the query names."""
_FOLLOWED = 12
"""Updates are looked for of this many standing statements, and of as many others."""


class Choice(NamedTuple):
    best: Ints
    """Positions in the candidates: the most worth their tokens first, and then the other standing ones."""
    shares: Floats
    """Each candidate's share of the chance, if anything bears."""
    standing: Floats
    """Each candidate's claim to be there whatever is asked."""
    anything: float
    """The chance that anything bears."""


def choose(c: Candidates, scores: Floats) -> Choice:
    search, labels, column = c.search, c.statements.labels, c.columns.__getitem__
    assert search.tokens is not None
    shares, anything = _by_match(c, scores) if c.query.text else (np.zeros(len(scores)), 0.0)
    for kind, claims_of in ((Asks.OVERVIEW, unasked.profile), (Asks.LATELY, unasked.latest)):
        if c.scan.request[kind] > unasked.ASKS:
            shares, anything = shares / 2 + _normalised(claims_of(labels, column)), 1.0
    standing = unasked.standing(labels, column)
    if search.leave_out:
        wanted = [digest not in search.leave_out for digest in c.columns[Column.DIGEST].tolist()]
        shares, standing = shares * wanted, standing * wanted
    costs = np.minimum(c.columns[Column.LENGTH] * 1.2, _LONGEST_EXCERPT) + _LINE
    order = _one_of_each_text(c, shares / costs * (shares >= _FAINTEST))
    spent = _SPARE * spend(anything, WHEN_UNSURE, search.tokens)
    order = order[: int(costs.take(order).cumsum().searchsorted(spent)) + 3]
    stand = _standing_that_may_fit(c, standing, shares, costs, standing_share(search.tokens))
    chosen = set(c.columns[Column.DIGEST].take(order).tolist())
    more = [each for each in stand.tolist() if c.columns.item(Column.DIGEST, each) not in chosen]
    return Choice(np.concatenate((order, more)).astype(np.int64), shares, standing, anything)


def spend(anything: float, when_unsure: float, most: float) -> float:
    """How much a prompt is given, by the chance that anything bears on it.

    It rises by equal factors, so that it stays small under a large budget.
    """
    eagerness = min(max((anything - CLEARLY_NOTHING) / (_LIKELY - CLEARLY_NOTHING), 0), 1)
    return float(when_unsure * (most / when_unsure) ** eagerness) if most > when_unsure else most


def standing_share(tokens: float) -> float:
    """The tokens of a budget that go to standing statements."""
    return min(max(_STANDING_SHARE * tokens, LEAST_STANDING), _MOST_STANDING)


def urgency(standing: Amount, share: Amount) -> Amount:
    """Where not all standing statements fit, those go first that would do most harm if overlooked, or bear most."""
    total: Amount = standing + 2 * share
    return total


def followed(choice: Choice) -> Ints:
    """The chosen candidates whose updates are looked for."""
    best = choice.best
    stand = best.take(greatest(choice.standing.take(best), _FOLLOWED))
    return np.array([*dict.fromkeys([*best[: 2 * _FOLLOWED].tolist(), *stand.tolist()])], np.int64)


def _standing_that_may_fit(
    c: Candidates, standing: Floats, shares: Floats, costs: Floats, tokens: float
) -> Ints:
    """All the pinned records, and of each space enough other standing statements to fill `tokens` twice over.

    Some will turn out to be outdated, and those of the workspace are not shown as a person's own.
    """
    kept, spent = [], Counter[int]()
    for each in _one_of_each_text(c, urgency(standing, shares) * (standing > 0)).tolist():
        space = c.scan.corpus.position(c.places.item(each))
        if standing[each] >= unasked.PIN:
            kept.append(each)
        elif spent[space] < 2 * tokens:
            kept.append(each)
            spent[space] += int(costs[each])
    return np.array(kept[: unasked.MOST_STANDING], np.int64)


def _by_match(c: Candidates, scores: Floats) -> tuple[Floats, float]:
    """The networks' judgement, and what is certain without it."""
    bearing = Bearing(c, scores, networks())
    shares, anything = bearing.shares.copy(), bearing.anything
    first = greatest(scores, len(_BEST_HITS))[::-1]
    shares[first] = np.maximum(shares.take(first), _BEST_HITS[: len(first)])
    # The weights are fitted as a softmax over the scores, so a hit that is far ahead of the rest is nearly certain.
    shares[first[:1]] = np.maximum(
        shares.take(first[:1]), 1 / np.exp(SHARPNESS * (scores - scores.max())).sum()
    )
    if c.words.identifiers is not None:
        shares[c.words.identifiers.doubtful.take(c.places)] = 0
    if c.words.identifiers is not None and c.words.identifiers.codes is not None:
        shares, anything = shares + _normalised(c.words.identifiers.codes.take(c.places)), 1.0
    if (dates := signals.date(c)) is not None and dates.max() > 0.9:
        worth = 0.2 + c.statements.labels[:, Label.LASTING] + 10 * bearing.shares
        shares, anything = shares + _IN_PERIOD * _normalised((dates > 0.9) * worth), 1.0
    if c.words.quoted_speakers:
        shares, anything = shares + _normalised(signals.quoted(c)), 1.0
    if c.query.cues & Cue.RECENT:
        shares += _IN_PERIOD / 3 * _normalised(unasked.latest(c.statements.labels, c.columns.__getitem__))
    return shares, anything


def _normalised(claims: Floats) -> Floats:
    return np.asarray(claims / (claims.sum() or 1))


def _one_of_each_text(c: Candidates, worth: Floats) -> Ints:
    """The candidates that have any worth, best first. Of copies of one text, the newest stands for them all."""
    (order,) = worth.nonzero()
    order = order.take(np.lexsort((c.statements.sequence.take(order), worth.take(order).astype(np.float32))))[
        ::-1
    ]
    sequence, newest = c.statements.sequence.tolist(), dict[int, int]()
    for position, digest in zip(order.tolist(), c.texts.take(order).tolist(), strict=True):
        if digest not in newest or sequence[position] > sequence[newest[digest]]:
            worth[position] = worth[newest.get(digest, position)]
            newest[digest] = position
    return np.array([*newest.values()], np.int64)
