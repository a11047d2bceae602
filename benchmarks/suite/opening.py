"""From opening a store to its first hits, with the model loaded: from checkpoints, and with the index rebuilt."""

from muninn import Memory
from suite import stores
from suite.timing import in_turns, require, summary, timed

KEPT, REBUILT = "from checkpoints", "rebuilt"


def opening(data, size, effort, questions):
    def first_recall(folder):
        memory = Memory(folder / stores.FILE, background=False)
        return memory, memory.recall(next(questions))

    def turn(folder, rebuild=False):
        if rebuild:
            stores.drop_checkpoints(folder / stores.FILE)
        seconds, (memory, hits) = timed(first_recall, folder)
        memory.close()
        require(len(hits) == 10 and not hits.degraded, f"the first recall found {len(hits)}")
        return [seconds]

    original = stores.muninn_store(data, size)
    with data.scratch(original) as kept, data.scratch(original) as dropped:
        turn(kept)
        turns = {KEPT: lambda _: turn(kept), REBUILT: lambda _: turn(dropped, rebuild=True)}
        return {
            name: summary(seconds)
            for name, seconds in in_turns(turns, effort.rounds, 10 * effort.seconds).items()
        }
