"""The goals, each computed from the results of one part, so that no ratio spans two runs."""

from collections.abc import Callable
from dataclasses import dataclass

from suite.contenders.own import EMBEDDING, FSYNC, MUNINN
from suite.contenders.peers import PEERS
from suite.opening import KEPT, REBUILT
from suite.race import context, given
from suite.reference import PUBLISHED
from suite.writers import ONE, PROCESSES, THREADS

DEFAULT, DEEP = "Recall@10, default", "Recall@10, deep"
"""As recall.py titles them."""
TIMES, SHARE = "{:,.3g}×", "{:.1%}"


@dataclass(frozen=True)
class Goal:
    title: str
    part: str
    measure: Callable
    least: float | None = None
    most: float | None = None
    unit: str = TIMES

    def judge(self, parts):
        """The goal, the figure and the verdict, as text."""
        bound = self.most if self.least is None else self.least
        goal = f"{'at most' if self.least is None else 'at least'} {self.unit.format(bound)}"
        try:
            figure = self.measure(parts[self.part]["results"])
        except LookupError:
            return goal, "", "not measured"
        met = figure <= bound if self.least is None else figure >= bound
        return goal, self.unit.format(figure), "met" if met else "**missed**"


def _p50(one, other):
    return lambda found: found[one]["p50_ms"] / found[other]["p50_ms"]


def _rate(one, other):
    return lambda found: found[one]["per_second"] / found[other]["per_second"]


def _in_library(one, other, through="library"):
    return lambda found: found[one]["library"]["p50_ms"] / found[other][through]["p50_ms"]


def _added(interface):
    def measure(found):
        recall = found["recall"]
        return (recall[interface]["p50_ms"] - recall["library"]["p50_ms"]) / found["empty call"][interface][
            "p50_ms"
        ]

    return measure


def _million(found):
    if found["memories"] < 1_000_000:
        raise LookupError
    return found


def _of_a_million(key):
    return lambda found: _million(found)["recall"]["by HNSW"][key]


def allowed_growth(row):
    return max(2, 1.5 * row["output_growth"])


def growth_of(row):
    small, large = row["sizes"].values()
    return large["p50_ms"] / small["p50_ms"]


GOALS = [
    *(
        Goal(
            f"Evidence inside the context, on {name}",
            "context",
            lambda found, name=name: found[MUNINN][name]["inside"],
            least=least,
            unit="{:.3f}",
        )
        for name, least in (
            ("everyday", 0.85),
            ("everyday-padded", 0.8),
            ("recall-preferences", 0.95),
            ("recall-locomo", 0.9),
            ("recall-beam", 0.65),
        )
    ),
    Goal("Recall at 10,000: faster than mem0", "recall:10000", _p50("mem0", MUNINN), least=100),
    *(
        Goal(f"Recall at {size:,}: faster than Chroma", f"recall:{size}", _p50("Chroma", MUNINN), least=2)
        for size in (1000, 10_000, 100_000)
    ),
    Goal(
        "Recall at 10,000, given the vector: faster than Chroma",
        "recall:10000",
        _p50(given("Chroma"), given(MUNINN)),
        least=2,
    ),
    Goal("Recall at 10,000, in bare embeddings", "recall:10000", _p50(MUNINN, EMBEDDING), most=1.6),
    Goal("A context at 10,000, in bare embeddings", "recall:10000", _p50(context(2000), EMBEDDING), most=2.5),
    Goal("Recall at 100,000, in bare embeddings", "recall:100000", _p50(MUNINN, EMBEDDING), most=4),
    Goal("Recall at 1,000,000, in bare embeddings", "million", _of_a_million("ratio"), most=10),
    Goal("Of the exact top ten, at 1,000,000", "million", _of_a_million("top_ten"), least=0.98, unit=SHARE),
    Goal(
        "Peak memory at 1,000,000",
        "million",
        lambda found: _million(found)["peak_rss_mb"],
        most=2048,
        unit="{:,} MB",
    ),
    Goal(
        "Deep recall at 10,000, in bare embeddings",
        "operations:10000",
        _in_library("recall, deep", "bare embedding of a question", "floor"),
        most=200,
    ),
    Goal(
        "Recall after a write at 10,000, in steady ones",
        "operations:10000",
        _in_library("recall after a write", "recall"),
        most=1.5,
    ),
    *(
        Goal(f"What {name} adds to a recall, in empty calls", "operations:10000", _added(name), most=2)
        for name in ("REST", "gRPC", "MCP, stdio", "MCP, HTTP")
    ),
    Goal(
        "Single writes: faster than the fastest peer",
        "writes",
        lambda found: min(_rate(MUNINN, peer)(found["single"]) for peer in PEERS),
        least=2,
    ),
    Goal(
        "Batches, as a share of the bare embedder",
        "writes",
        lambda found: _rate(MUNINN, EMBEDDING)(found["batch"]),
        least=0.7,
        unit=SHARE,
    ),
    Goal("Given vectors: a write, in bare fsyncs", "writers", _rate(FSYNC, ONE), most=4),
    *(
        Goal(f"Given vectors: {many} against one", "writers", _rate(many, ONE), least=1)
        for many in (THREADS, PROCESSES)
    ),
    *(
        Goal(
            f"Reference workload: {name} recall, p99",
            "reference",
            lambda found, name=name: found[name]["p99_ms"],
            most=PUBLISHED[name] / 2,
            unit="{:.3g} ms",
        )
        for name in ("cold", "hot")
    ),
    *(
        Goal(
            f"Reference workload: {title}",
            "reference",
            lambda found, name=name: found[name]["per_second"],
            least=PUBLISHED[name] * 2,
            unit="{:,.0f}/s",
        )
        for name, title in (("writes", "writes"), ("mixed", "mixed operations"))
    ),
    *(
        Goal(
            f"Opening {size:,}: checkpoints against a rebuild",
            f"opening:{size}",
            _p50(REBUILT, KEPT),
            least=10,
        )
        for size in (10_000, 100_000)
    ),
    Goal(
        "Operations that grow faster than their output",
        "growth",
        lambda found: sum(growth_of(row) > allowed_growth(row) for row in found.values()),
        most=0,
        unit="{}",
    ),
    *(
        Goal(
            f"{title}, on {name}",
            "scores",
            lambda found, name=name, title=title: found[MUNINN][name][title],
            least=least,
            unit="{:.3f}",
        )
        for title, name, least in (
            (DEFAULT, "recall-locomo", 0.86),
            (DEFAULT, "recall-beam", 0.63),
            (DEEP, "recall-locomo", 0.89),
            (DEEP, "recall-beam", 0.68),
        )
    ),
]
