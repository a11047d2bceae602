"""A network with one hidden layer, which turns a few dozen measurements into odds."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from muninn.search.indexing.columns import Floats
from muninn.search.learned.classifier import stored


class Network(NamedTuple):
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    direct: Floats
    """The weights that lead straight from the features to the output."""
    bias: Floats

    def logits(self, features: Floats) -> Floats:
        """`features` has a line for each feature, and a column for each case."""
        hidden = np.tanh(self.hidden @ features + self.hidden_bias[:, None])
        return np.asarray(self.output @ hidden + self.direct @ features + self.bias)


class Networks(NamedTuple):
    updates: Network
    """Whether a later statement changes, corrects or settles an earlier one."""
    subject: Network
    """Whether a candidate is on the subject of a request, whether or not it still holds."""
    bearing: Network
    """Whether a candidate bears on a request, once it is known what later statements have updated."""
    anything: Network
    """Whether anything in the store bears on a request."""

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]]) -> "Networks":
        return cls(
            *(Network(*(arrays[f"{name}.{part}"] for part in Network._fields)) for name in cls._fields)
        )


@cache
def networks() -> Networks:
    return Networks.of(stored("networks"))
