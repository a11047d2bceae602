"""The rate of `muninn loadtest` with 8 clients, against the bare embedder's on the same cores.

python benchmarks/load.py [--operations 1000]

It also runs the same load through the library, with no server, which is the most that a server could reach.
"""

from time import perf_counter, process_time

from common.floor import BareEmbedder
from common.script import parser_for, scratch_store

from muninn import Memory
from muninn.model.settings import Settings
from muninn.serving.loadtest import loadtest
from muninn.serving.process import temporary_server

CLIENTS = 8
TEXTS = "The billing team reviewed the invoice for project Bakimoturosa.", "Which survey was tested by sales?"
"""One like the load's writes, and one like its recalls."""


def bare_rate(count):
    embedder = BareEmbedder()
    embedder.many(TEXTS)
    began, cpu = perf_counter(), process_time()
    embedder.many(TEXTS * (count // 2))
    print(f"A bare embedding takes {(process_time() - cpu) / count * 1e3:.2f} ms of CPU.")
    return count / (perf_counter() - began)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--operations", type=int, default=1000, help="for each client")
    operations = parser.parse_args().operations
    bare = bare_rate(2 * operations)

    def report(name, memory):
        found = loadtest(memory, workers=CLIENTS, operations=operations, seconds=600, forget=False)
        assert found.passed, found
        print(
            f"{name}: {found.per_second:,.0f} a second, {found.per_second / bare:.2f} of the bare {bare:,.0f}."
        )

    with (
        temporary_server(Settings()) as started,
        Memory(started.rest, api_key=started.operator_key) as client,
    ):
        report("Through a server", client)
    with scratch_store() as memory:
        report("Through the library", memory)


if __name__ == "__main__":
    main()
