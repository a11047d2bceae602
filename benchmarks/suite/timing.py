"""Taking turns, and summing up times.

A host's speed can drift by two times within minutes. So whatever is compared takes turns, many times over. A turn
is a run of calls, since strict alternation would let each evict the other's data from the CPU's caches.
"""

from collections import defaultdict
from dataclasses import dataclass
from time import perf_counter

import numpy as np


@dataclass(frozen=True)
class Effort:
    rounds: int = 4
    run: int = 10
    """Calls in a turn."""
    seconds: float = 1.2
    """An entrant that has used this much sits the other rounds out."""


FULL, QUICK = Effort(), Effort(rounds=1, run=1)


def timed(function, *arguments, **keywords):
    began = perf_counter()
    result = function(*arguments, **keywords)
    return perf_counter() - began, result


def in_turns(turns, rounds, seconds=float("inf")):
    """Each of `turns` takes the round's number, and gives the seconds of its calls. Returns them all, by name."""
    samples = defaultdict(list)
    for number in range(rounds):
        for name, turn in turns.items():
            if sum(samples[name]) < seconds:
                samples[name] += turn(number)
    return {name: some for name, some in samples.items() if some}


def summary(seconds, each=1):
    """`each` is how many memories a call handles."""
    p50, p99 = np.percentile(seconds, [50, 99]) * 1000
    return {
        "calls": len(seconds),
        "p50_ms": float(p50),
        "p99_ms": float(p99),
        "per_second": each * len(seconds) / sum(seconds),
    }


def require(condition, failure):
    if not condition:
        raise SystemExit(f"A result is wrong, so its time does not count: {failure}")
