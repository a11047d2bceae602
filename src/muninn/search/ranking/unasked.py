"""The statements that a prompt gets without their matching its query: standing ones, the profile and the latest.

Each function gives every row a claim, from 0 for none.
"""

from collections.abc import Callable, Iterator

import numpy as np

from muninn.model.records import TRUST_MULTIPLIER
from muninn.search.columns import (
    NO_SESSION,
    PINNED,
    ROLES,
    UNIT,
    Column,
    Floats,
    Ints,
    Mask,
    greatest,
    labels_in,
)
from muninn.search.learned.models import TOPICS, Asks, Label

Columns = Callable[[Column], Ints]
"""Gives a column of some rows."""

MOST_STANDING = 32
"""This is more standing statements than fit in their share of any usual budget."""
ASKS = 0.4
"""From this chance on, a query is taken to ask for an overview or for the latest."""
STANDS = 0.35
"""A statement stands from this chance on. It is below a half, since a missed allergy costs more than an idle line."""
PIN = 2.0
"""The least claim of a pinned record. No other has more than 1."""
_HARM = {Label.ALLERGY: 1.0, Label.DIET: 0.45, Label.INSTRUCTION: 0.3, Label.CONDITION: 0.3}
"""Roughly what it costs to overlook each kind. It decides which are shown when not all fit."""
_PROFILE = {
    Label.ALLERGY: (1.5, 0.1),
    Label.CONDITION: (0.8, 0.2),
    Label.DIET: (1.0, 0.3),
    Label.INSTRUCTION: (0.6, 0.1),
    Label.NAME: (4.0, 0.3),
    Label.HOME: (1.2, 0.2),
    Label.WORK: (1.2, 0.15),
    Label.FAMILY: (0.7, 0.12),
    Label.HABIT: (0.25, 0.2),
    Label.PREFERENCE: (0.45, 0.1),
    Label.POSSESSION: (0.2, 0.2),
    Label.MATTER: (0.35, 0.35),
}
"""For each topic, its worth in a profile, and how much of that each newer statement on it takes from the older."""
_WORTH, _TAKEN = np.array([*_PROFILE.values()], np.float32).T
_LATELY = 20
"""The claim of what was said lately falls to a third over this many statements."""


def labels_of(columns: Columns) -> Floats:
    return labels_in(np.array([columns(Column.LABELS), columns(Column.MORE_LABELS)]))


def best_rows(labels: Floats, columns: Columns, request: Floats, count: int) -> Iterator[Ints]:
    """The rows with the best claims of each kind that the request calls for."""
    yield greatest(standing(labels, columns), MOST_STANDING)
    if request[Asks.OVERVIEW] > ASKS:
        yield greatest(profile(labels, columns), count)
    if request[Asks.LATELY] > ASKS:
        yield greatest(latest(labels, columns), count)


def is_lasting(table: Ints) -> Mask:
    """Which rows of an index's table probably tell something lasting, or a change."""
    labels = labels_of(table.__getitem__)
    return np.asarray(np.maximum(labels[:, Label.LASTING], labels[:, Label.CHANGE]) > 0.5)


def may_stand(table: Ints) -> Mask:
    """Which rows of an index's table could have a claim by `standing`."""
    labels = labels_of(table.__getitem__)
    return np.asarray((labels[:, Label.STANDING] >= STANDS) | (labels[:, PINNED] > 0))


def standing(labels: Floats, columns: Columns) -> Floats:
    """Allergies, conditions, diet, standing instructions and pinned records bear on every request."""
    claims = np.zeros(len(labels), np.float32)
    (rows,) = ((labels[:, Label.STANDING] >= STANDS) | (labels[:, PINNED] > 0)).nonzero()
    some = labels[rows]
    harm = (np.sqrt(some[:, [*_HARM]]) * np.array([*_HARM.values()], np.float32)).max(axis=1)
    claims[rows] = (some[:, Label.STANDING] * harm + PIN * some[:, PINNED]) * _trusted(columns, rows)
    return claims


def profile(labels: Floats, columns: Columns) -> Floats:
    """The lasting statements about the person, with the newest on each topic first."""
    claims, rows = np.zeros(len(labels), np.float32), _own_words(columns)
    topics = labels[rows, TOPICS]
    # The powers keep the many faint chances of small talk from adding up to a statement.
    left = 1 - topics**2 * _TAKEN
    claims[rows] = (topics**1.5 * left.cumprod(axis=0) / left) @ _WORTH
    return claims


def latest(labels: Floats, columns: Columns) -> Floats:
    """What the person has said lately, and the more so if it is no small talk."""
    claims, rows = np.zeros(len(labels), np.float32), _own_words(columns)[: 10 * _LATELY]
    claims[rows] = np.exp(np.arange(len(rows)) / -_LATELY) * (0.2 + labels[rows, Label.LASTING])
    return claims


def _own_words(columns: Columns) -> Ints:
    """The rows that are the person's turns or someone's notes, newest first."""
    roles = columns(Column.ROLE)
    is_note = (roles == ROLES[None]) | (
        (roles == ROLES["assistant"]) & (columns(Column.SESSION) == NO_SESSION)
    )
    if (roles == ROLES["user"]).any():  # Then a named speaker with no role is somebody else.
        is_note &= (
            (roles != ROLES[None]) | (columns(Column.SPEAKER) == 0) | (columns(Column.SESSION) == NO_SESSION)
        )
    (rows,) = (is_note | (roles == ROLES["user"])).nonzero()
    rows = rows[_trusted(columns, rows)]
    oldest_first: Ints = rows.take(
        np.lexsort((columns(Column.SEQ).take(rows), columns(Column.AT).take(rows)))
    )
    return oldest_first[::-1]


def _trusted(columns: Columns, rows: Ints) -> Mask:
    return np.asarray(columns(Column.TRUST).take(rows) > TRUST_MULTIPLIER["untrusted"] * UNIT)
