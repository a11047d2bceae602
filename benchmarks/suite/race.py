"""Muninn, its peers and the floors on the same questions and messages, in turns. Times include the embedding."""

import itertools
from contextlib import ExitStack, contextmanager
from statistics import median

from suite import stores
from suite.contenders.own import EMBEDDING, FSYNC, MUNINN
from suite.contenders.processes import started
from suite.timing import in_turns, require, summary
from suite.vectors import bare

MOST = {"mem0": 10_000}
"""Its local store takes seconds a query beyond this."""
NO_BATCH = {"mem0", FSYNC}
FLOORS = {EMBEDDING, FSYNC}
TAKE_VECTORS = {MUNINN, "Chroma"}
"""These are also timed with the query's vector given. Chroma is the quickest peer."""
CONTEXT_TOKENS = (500, 2000)
TURN_SECONDS = 0.5


def entered(peers, size):
    return [name for name in peers if size <= MOST.get(name, size)]


def store_of(data, name, size):
    if name in FLOORS:
        return None
    return stores.muninn_store(data, size) if name == MUNINN else stores.peer_store(data, name, size)


@contextmanager
def _field(data, names, size):
    with ExitStack() as stack:
        folders = {name: stack.enter_context(data.scratch(store_of(data, name, size))) for name in names}
        yield [stack.enter_context(started(name, folder, data.work)) for name, folder in folders.items()]


def _report(field, samples, each=1):
    return {one.name: summary(samples[one.name], each) | {"version": one.version} for one in field}


def given(name):
    return f"{name}, given the vector"


def context(tokens):
    return f"{MUNINN}, a context of {tokens:,} tokens"


def recall(data, size, effort, peers):
    questions, rounds = data.questions(), 4 * effort.rounds

    def new_runs():
        """A run of questions to warm up with, and one for each round."""
        return [[[each] for each in itertools.islice(questions, 2 * effort.run)] for _ in range(rounds + 1)]

    def timed_calls(contender, method, calls):
        found = contender.each(method, calls)
        for _, hits in found if contender.name not in FLOORS else ():
            is_whole = hits if method == "context" else len(dict(hits)) == 10 and all(dict(hits).values())
            require(is_whole, f"{contender.name} found {hits}")
        return [seconds for seconds, _ in found]

    def turn(contender, method, runs):
        """A slow one gets the first few of each run's questions."""
        share = max(2, int(TURN_SECONDS / median(timed_calls(contender, method, runs[-1]))))
        return lambda number: timed_calls(contender, method, runs[number][:share])

    with _field(data, [EMBEDDING, MUNINN, *entered(peers, size)], size) as field:
        plain, with_vectors = (
            new_runs(),
            [[[q, bare().one(q).tolist()] for (q,) in run] for run in new_runs()],
        )
        entries = {each.name: (each, "search", plain) for each in field}
        for each in field:
            if each.name in TAKE_VECTORS:
                entries[given(each.name)] = each, "search_by_vector", with_vectors
        for tokens in CONTEXT_TOKENS:
            entries[context(tokens)] = (
                field[1],
                "context",
                [[[q, tokens] for (q,) in run] for run in new_runs()],
            )
        samples = in_turns({title: turn(*entry) for title, entry in entries.items()}, rounds)
        return {
            title: summary(samples[title]) | {"version": each.version}
            for title, (each, *_) in entries.items()
        }


def writes(data, size, effort, peers):
    new = ({"id": f"new-{n}", **record} for n, record in enumerate(data.new_memories(size)))

    def race(field, method, runs, each):
        def turn(contender):
            contender.each(method, runs[-1])
            return lambda number: [seconds for seconds, _ in contender.each(method, runs[number])]

        before = {one: one.once("count") for one in field if one.name not in FLOORS}
        samples = in_turns({one.name: turn(one) for one in field}, len(runs) - 1)
        for contender, count in before.items():
            added = contender.once("count") - count
            require(added == each * sum(map(len, runs)), f"{contender.name} stored {added}")
        return _report(field, samples, each)

    batch = 50 * effort.run
    singles = [[[next(new)] for _ in range(2 * effort.run)] for _ in range(3 * effort.rounds + 1)]
    batches = [[[list(itertools.islice(new, batch))]] for _ in range(effort.rounds + 2)]
    with _field(data, [FSYNC, EMBEDDING, MUNINN, *entered(peers, size)], size) as field:
        return {
            "memories": size,
            "batch_size": batch,
            "single": race(field, "write", singles, 1),
            "batch": race(
                [each for each in field if each.name not in NO_BATCH], "write_many", batches, batch
            ),
        }
