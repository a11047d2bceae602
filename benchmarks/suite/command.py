"""Runs the benchmark suite, and writes its results, tables and charts. docs/benchmarks.md gives the method.

    python benchmarks/run.py DATA_DIR WORK_DIR [PART ...]

DATA_DIR holds the public sets that docs/ranking.md names. WORK_DIR keeps what is slow and not timed.
A part that is run replaces its earlier results, and the others' stay.
"""

import argparse
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from suite import charts, inside, largest, matrix, race, results, scores, tables
from suite.cache import note
from suite.contenders.own import MUNINN
from suite.contenders.peers import PEERS
from suite.data import Data
from suite.interfaces import INTERFACES
from suite.opening import opening
from suite.reference import reference
from suite.timing import FULL, QUICK, timed
from suite.writers import writers

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Part:
    run: Callable
    needs: tuple[Callable, ...] = ()
    """Each builds something that is not timed, unless the work folder has it."""


def plan(data, options):
    effort, peers, sizes = QUICK if options.quick else FULL, options.peers, sorted(options.sizes)
    middle, questions = sizes[len(sizes) // 2], data.questions()

    def stores(size, peers=()):
        return tuple(
            partial(race.store_of, data, name, size) for name in (MUNINN, *race.entered(peers, size))
        )

    for size in sizes:
        yield f"recall:{size}", Part(partial(race.recall, data, size, effort, peers), stores(size, peers))
    yield "writes", Part(partial(race.writes, data, middle, effort, peers), stores(middle, peers))
    yield "writers", Part(partial(writers, data, effort))
    yield "reference", Part(partial(reference, data, effort))
    for size in sizes:
        yield f"opening:{size}", Part(partial(opening, data, size, effort, questions), stores(size))
    for size in sizes:
        interfaces = dict.fromkeys(["floor", "library", *options.interfaces])
        yield (
            f"operations:{size}",
            Part(partial(matrix.operations, data, size, effort, interfaces), stores(size)),
        )
    if sizes[1:]:
        growth = partial(matrix.growth, data, sizes[-2:], effort, cpu=options.cpu)
        yield "growth", Part(growth, stores(sizes[-2]) + stores(sizes[-1]))
    if memories := options.million:
        yield (
            "million",
            Part(partial(largest.measure, data, memories), (partial(largest.fill, data, memories),)),
        )
    yield "scores", Part(scored := partial(scores.scores, data, peers), (scored,))
    yield "context", Part(scored := partial(inside.scores, data, peers), (scored,))


def parsed():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", help="such as recall, or recall:10000; by default all")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--million", type=int, default=1_000_000, help="that part's size; 0 leaves it out")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--interfaces", nargs="*", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--out", type=Path, default=ROOT, help="gets benchmarks/results.json and docs/")
    parser.add_argument("--quick", action="store_true", help="very few calls, to see that it works")
    parser.add_argument("--cpu", action="store_true", help="count growth in CPU time, for a busy machine")
    parser.add_argument(
        "--only", choices=["prepare", "report"], help="fill the work folder; or draw the results"
    )
    return parser, parser.parse_args()


def main():
    parser, options = parsed()
    parts = dict(plan(Data(options.data.resolve(), options.work.resolve()), options))
    kinds = {name: {name, name.partition(":")[0]} for name in parts}
    if unknown := set(options.parts).difference(*kinds.values()):
        parser.error(f"there is no part {min(unknown)}. Choose from: {', '.join(parts)}")
    chosen = {
        name: part for name, part in parts.items() if not options.parts or kinds[name] & {*options.parts}
    }
    file = options.out / "benchmarks" / "results.json"

    failed = []
    for name, part in chosen.items() if options.only != "report" else ():
        note(name)
        try:
            for build in part.needs:
                build()
            if options.only != "prepare":
                run = results.circumstances()
                run["seconds"], run["results"] = timed(part.run)
                results.merge(file, name, run)
        except (Exception, SystemExit):  # noqa: BLE001 (the other parts still run, and the command fails)
            note(f"{name} failed.\n{traceback.format_exc()}")
            failed.append(name)

    if options.only != "prepare" and (found := results.read(file)):
        charts.draw(found, options.out / "docs" / "images")
        (page := options.out / "docs" / "results.md").write_text(tables.page(found), encoding="utf-8")
        note(f"wrote {file}, {page} and the charts")
    if failed:
        raise SystemExit(f"Failed, with any earlier results left as they were: {', '.join(failed)}")
