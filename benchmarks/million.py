"""Recall in a very large space, against the bare embedding and the exact scan, in one run.

python benchmarks/million.py FOLDER CONVERSATIONS.jsonl.gz... [--memories 1000000] [--json FILE]

The store is written through `remember_many` with given vectors, and kept in FOLDER for the next run. common/composed.py
says how its memories are made; --realism N checks that their vectors are no easier for HNSW than true ones.
"""

import json
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import corpus
from common.composed import BATCH, Composer
from common.floor import BareEmbedder
from common.script import parser_for

from muninn import Memory
from muninn.model.rows import quantize
from muninn.operations import runtime
from muninn.search.indexing import corpus as searched
from muninn.search.indexing import mirror
from muninn.search.vectors import hnsw
from muninn.search.vectors.proposers import Allowed
from muninn.search.vectors.table import VectorTable

TURN = 20
"""Strict turns would let each side evict the other's weights from the CPU's cache."""
NOW = "2026-01-01"
FILTERS = {
    "where, half of the rows": {"where": {"shelf": {"lt": 50}}},
    "where, 1% of the rows": {"where": {"shelf": 7}},
}


def timed(function, *arguments, **options):
    began = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - began, result


def composer(options):
    conversations = [each for path in options.conversations for each in corpus.read(path)]
    return Composer(conversations, BareEmbedder(), options.folder / "sentences.npy")


def build(options):
    """Write the batches that the store lacks, and bring its checkpoints up to date. Returns how many memories."""
    progress, made = options.folder / "batches", composer(options)
    with Memory(options.folder / "memory.db", background=False) as memory:
        for number in range(int(progress.read_text()) if progress.exists() else 0, options.memories // BATCH):
            memory.remember_many(made.batch(number))
            progress.write_text(str(number + 1))
        memory.flush()
    with Memory(options.folder / "memory.db") as memory:
        memory.recall("Replaces the checkpoints of another version.")
    return int(progress.read_text()) * BATCH


def open_space(memory):
    memory.tenant("warm-up").remember("Loads the model.", key="warm-up")
    memory.tenant("warm-up").recall("Loads the ranker.")
    return timed(memory.recall, "Loads the index.")[0]


def rebuild(options):
    with (
        patch.object(mirror, "stored_stretch", return_value=None),
        patch.object(mirror.Stretch, "to_bytes", return_value=b""),
        patch.object(mirror.Checkpoint, "save", return_value=False),
        Memory(options.folder / "memory.db", background=False) as memory,
    ):
        return open_space(memory)


def apart(function, options):
    """In a process of its own, so that its memory is not counted."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, options).result()


def recalls(memory, bare, questions, before=None, **options):
    """The timings, and the ids found for each question."""
    floor, ours, found = [], [], {}
    for start in range(0, len(questions), TURN):
        floor += [timed(bare.one, question)[0] for question in questions[start : start + TURN]]
        for question in questions[start : start + TURN]:
            if before:
                before()
            seconds, hits = timed(memory.recall, question, now=NOW, **options)
            ours.append(seconds)
            found[question] = {hit.id for hit in hits}
    p50, p99, embedding = *np.percentile(ours, [50, 99]) * 1e3, np.median(floor) * 1e3
    return {"p50_ms": p50, "p99_ms": p99, "embedding_ms": embedding, "ratio": p50 / embedding}, found


def nearest_share(vectors, queries, nearest):
    """Of the ten nearest vectors, by the exact scan."""
    return float(np.mean([np.isin(np.argpartition(-vectors.scan(q), 10)[:10], nearest(q)) for q in queries]))


def peak_mb():
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 20
    # On Linux that figure starts from the peak of the process that started this one.
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) >> 10


def measure(options):
    conversations = [each for path in options.conversations for each in corpus.read(path)]
    questions, bare = corpus.questions(conversations), BareEmbedder()
    np.random.default_rng(0).shuffle(questions)
    parts = (questions[start::7][: options.questions] for start in range(7))
    rows, asked, report = {}, {}, {}
    with patch.object(runtime, "_RANKINGS", 0), Memory(options.folder / "memory.db") as memory:
        catalog, vector_indexes = memory._transport.runtime.catalog, memory._transport.runtime.vector_indexes
        vector_indexes.stop_building()
        report["open_s"] = open_space(memory)
        index = max((each.index for each in catalog._mirrors.values()), key=len)
        vectors, linked = index.vectors, index.vector_index.proposers[0]
        everything = Allowed(np.ones(vectors.size, np.bool_), vectors.size)
        queries = quantize(np.array([bare.one(question) for question in questions[-options.questions :]]))

        def row(name, before=None, **filters):
            memory.recall("Prepares the filter.", **filters)
            rows[name], found = recalls(memory, bare, next(parts), before, **filters)
            asked[name] = found, filters

        def row_with_nearest(name):
            row(name)
            rows[name]["nearest_ten"] = nearest_share(
                vectors,
                queries,
                lambda query: index.vector_index.propose(query, everything, vectors.depth),
            )

        row_with_nearest("by sign bits")
        vector_indexes.start_building()
        if linked.nbytes:
            began = time.process_time()
            while linked.links is None:
                memory.recall("Makes the space busy.")
            row("while HNSW is built")
            while vectors.size - linked.links.through >= hnsw.ROUND:
                time.sleep(0.1)
            report["graph_build_cpu_s"] = time.process_time() - began
            row_with_nearest("by HNSW")
        steady = rows.get("by HNSW", rows["by sign bits"])
        for name, filters in FILTERS.items():
            row(name, **filters)
        report["budgeted_mb"] = catalog.nbytes >> 20
        report["peak_rss_mb"] = peak_mb()
        with patch.object(searched, "LARGE", sys.maxsize):
            for name, (found, filters) in asked.items():
                exact = {q: {hit.id for hit in memory.recall(q, now=NOW, **filters)} for q in found}
                rows[name]["top_ten"] = np.mean(
                    [len(found[q] & ids) / len(ids) for q, ids in exact.items() if ids]
                )

        records, written = iter(composer(options).batch(options.memories // BATCH)), []
        row("right after a write", lambda: written.append(memory.remember(**next(records)).id))
        rows["right after a write"]["of_steady"] = rows["right after a write"]["ratio"] / steady["ratio"]
        for each in written:
            memory.forget(each)
    return report | {"recall": rows}


def realism(options):
    """The share of the nearest ten that a narrow search of the graph finds. The lower, the harder the vectors."""
    made, bare = composer(options), BareEmbedder()
    conversations = [each for path in options.conversations for each in corpus.read(path)]
    queries = quantize(np.array([bare.one(question) for question in corpus.questions(conversations)[::4]]))
    texts, summed = zip(*(made.texts(number) for number in range(options.realism // BATCH)), strict=True)
    kinds = {
        "summed": np.concatenate(summed),
        "embedded": np.array([bare.one(text) for batch in texts for text in batch]),
    }
    report = {"cosine_between": float(np.mean((kinds["summed"] * kinds["embedded"]).sum(axis=1)))}
    for name, floats in kinds.items():
        vectors, matrix = VectorTable(), quantize(floats)
        vectors.put(0, matrix)
        graph = hnsw.Links([matrix])
        list(graph.grow(matrix))
        report[name] = nearest_share(
            vectors, queries, lambda query, graph=graph: graph.search(query, 64, 0)[0]
        )
    return report


def show(report):
    for name, value in report.items():
        if name != "recall":
            print(f"{name:<28} {value:.1f}" if isinstance(value, float) else f"{name:<28} {value}")
    shares = {
        "top_ten": "of the exact top ten",
        "nearest_ten": "of the nearest ten",
        "of_steady": "of a steady one",
    }
    for name, row in report.get("recall", {}).items():
        print(
            f"{name:<28} p50 {row['p50_ms']:6.2f} ms   p99 {row['p99_ms']:6.2f} ms  ",
            f"{row['ratio']:5.2f}x the bare embedding",
            *(f"  {row[key]:.1%} {words}" for key, words in shares.items() if key in row),
        )


def main():
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("conversations", nargs="+")
    parser.add_argument("--memories", type=int, default=1_000_000)
    parser.add_argument("--questions", type=int, default=120, help="for each row; no row repeats another's")
    parser.add_argument("--no-rebuild", action="store_true", help="do not time opening without checkpoints")
    parser.add_argument(
        "--realism", type=int, metavar="N", help="only compare N summed vectors with true ones"
    )
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    if options.realism:
        report = {"realism": realism(options)}
    else:
        options.memories = apart(build, options)
        report = {"memories": options.memories, "usearch": find_spec("usearch") is not None}
        report |= {} if options.no_rebuild else {"rebuild_s": apart(rebuild, options)}
        report |= measure(options)
    show(report)
    if options.json:
        options.json.write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
