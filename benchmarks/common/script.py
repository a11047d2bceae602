"""What a script starts with, and how it compares stores."""

import argparse
import tempfile
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

from muninn import Memory


def parser_for(description):
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)


@contextmanager
def scratch_store(url=None, config=None):
    """The store at `url`, or else a temporary file, with no background work."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Memory(url or Path(folder, "memory.db"), config=config, background=False) as memory,
    ):
        yield memory


def in_turn(stores, steps, inputs, *, run=1, clock=perf_counter):
    """Milliseconds, by step and store. Each store takes `run` inputs in a row, and the first one changes each time."""
    inputs, sides = list(inputs), list(range(len(stores)))
    times = {name: [[] for _ in stores] for name in steps}
    for start in range(0, len(inputs), run):
        for side in sides:
            for value in inputs[start : start + run]:
                for name, step in steps.items():
                    began = clock()
                    step(stores[side], value)
                    times[name][side].append((clock() - began) * 1e3)
        sides.append(sides.pop(0))
    return times
