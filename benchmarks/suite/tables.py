"""The results as a page of Markdown. A section appears if its parts have been run."""

from suite.contenders.own import MUNINN
from suite.goals import DEEP, DEFAULT, GOALS, allowed_growth, growth_of
from suite.interfaces import INTERFACES
from suite.reference import PUBLISHED

HEAD = """# Benchmark results

`make bench` writes this page; [Benchmarks](benchmarks.md) gives the method. Times are medians unless marked.
Each part is a run of its own, so compare figures within a part only. A bar that ends in an arrow is cut short."""


def by_size(parts, kind):
    found = {
        int(name.partition(":")[2]): run["results"]
        for name, run in parts.items()
        if name.startswith(f"{kind}:")
    }
    return dict(sorted(found.items()))


def figure(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.1f}" if number >= 10 else f"{number:.2f}"


def _table(head, rows, texts=1):
    """The first `texts` columns are text, and the rest are figures."""
    rule = ["---"] * texts + ["--:"] * (len(head) - texts)
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))


def _cell(found, name, key="p50_ms"):
    return figure(found[name][key]) if name in found else ""


def _goals(parts):
    yield "## Goals"
    yield _table(
        ["What", "Goal", "Measured", "Verdict"], [[goal.title, *goal.judge(parts)] for goal in GOALS], 4
    )


def _recall(parts):
    if sizes := by_size(parts, "recall"):
        yield "## Recall beside the peers"
        yield "![Median time of a recall, by system and size](images/recall-time.svg)"
        names = {name: each["version"] for found in sizes.values() for name, each in found.items()}
        yield _table(
            [
                "ms",
                "Version",
                *(f"{size:,}{suffix}" for size in sizes for suffix in ("", ", p99")),
            ],
            [
                [
                    name,
                    version,
                    *(_cell(found, name, key) for found in sizes.values() for key in ("p50_ms", "p99_ms")),
                ]
                for name, version in names.items()
            ],
            2,
        )


def _million(parts):
    if "million" in parts:
        found = parts["million"]["results"]
        yield f"## Recall among {found['memories']:,}"
        yield _table(
            ["Recall", "ms", "p99", "In bare embeddings", "Of the exact top ten"],
            [
                [
                    title,
                    *(figure(row[key]) for key in ("p50_ms", "p99_ms", "ratio")),
                    f"{row['top_ten']:.1%}" if "top_ten" in row else "",
                ]
                for title, row in found["recall"].items()
            ],
        )
        built = (
            f" The HNSW index took {found['graph_build_cpu_s']:.0f} s of one core to build."
            if "graph_build_cpu_s" in found
            else ""
        )
        yield f"Opening took {found['open_s']:.1f} s, and memory peaked at {found['peak_rss_mb']:,} MB.{built}"


def _scores(parts):
    if "scores" in parts:
        found = parts["scores"]["results"]
        sets = list(found[MUNINN])
        yield "## Recall@10"
        yield "![Recall@10, by system and data set](images/recall-at-10.svg)"
        own = [(MUNINN, MUNINN, DEFAULT), (f"{MUNINN}, `deep=True`", MUNINN, DEEP)]
        others = [
            (f"{name}, given the {way}", name, way)
            for name in found
            if name != MUNINN
            for way in found[name][sets[0]]
        ]
        rows = [
            [title, *(f"{found[name][each][key]:.3f}" if key in found[name][each] else "" for each in sets)]
            for title, name, key in own + others
        ]
        yield _table(["System", *sets], [row for row in rows if any(row[1:])])


def _context(parts):
    if "context" in parts:
        found = parts["context"]["results"]
        sets = list(found[MUNINN])
        yield "## Evidence inside the context"
        yield _table(
            ["System", *sets],
            [[name, *(f"{found[name][each]['inside']:.3f}" for each in sets)] for name in found],
        )
        everyday = [each for each in sets if found[MUNINN][each]["idle_bytes"]]
        yield _table(
            ["System", *(f"{each}: {title}" for each in everyday for title in ("only stale", "idle bytes"))],
            [
                [name, *(cell for each in everyday for cell in _stale_and_idle(found[name][each]))]
                for name in found
            ],
        )


def _stale_and_idle(figures):
    return f"{figures['only_stale']:.3f}", f"{figures['idle_bytes']:,.0f}"


def _writes(parts):
    if "writes" in parts:
        found = parts["writes"]["results"]
        yield "## Writes beside the peers"
        yield "![Writes a second, by system](images/writes.svg)"
        yield _table(
            [
                f"Writes a second, among {found['memories']:,}",
                "One at a time",
                f"In batches of {found['batch_size']}",
            ],
            [
                [name, *(_cell(found[way], name, "per_second") for way in ("single", "batch"))]
                for name in found["single"]
            ],
        )
    if "writers" in parts:
        found = parts["writers"]["results"]
        yield "## Writes with given vectors"
        yield _table(
            ["Through", "Writes a second"], [[name, _cell(found, name, "per_second")] for name in found]
        )


def _reference(parts):
    if "reference" in parts:
        found = parts["reference"]["results"]
        yield "## The reference workload"
        rows = {
            "cold": ("Cold recall, p99 in ms", "p99_ms"),
            "hot": ("Hot recall, p99 in ms", "p99_ms"),
            "writes": ("Writes a second", "per_second"),
            "mixed": ("Mixed operations a second", "per_second"),
        }
        yield _table(
            ["What", "Measured", "Published, on other hardware"],
            [
                [title, _cell(found, name, key), figure(PUBLISHED[name])]
                for name, (title, key) in rows.items()
            ],
        )


def _opening(parts):
    if sizes := by_size(parts, "opening"):
        yield "## From opening to the first hits"
        ways = next(iter(sizes.values()))
        yield _table(
            ["Memories", *(f"{way}, ms" for way in ways)],
            [[f"{size:,}", *(_cell(found, way) for way in ways)] for size, found in sizes.items()],
        )


def _operations(parts):
    if sizes := by_size(parts, "operations"):
        yield "## Every operation"
        yield "![Median time of a recall, by interface and size](images/interfaces.svg)"
    for size, found in sizes.items():
        names = [name for name in INTERFACES if any(name in row for row in found.values())]
        yield f"### With {size:,} memories"
        yield _table(
            ["ms", *names], [[title, *(_cell(row, name) for name in names)] for title, row in found.items()]
        )


def _growth(parts):
    if "growth" in parts:
        found = parts["growth"]["results"]
        sizes = next(iter(found.values()))["sizes"]
        yield "## Growth"
        yield _table(
            ["Through the library", *(f"{int(size):,}, ms" for size in sizes), "Time", "Output", "Verdict"],
            [
                [
                    title,
                    *(_cell(row["sizes"], size) for size in sizes),
                    f"{growth_of(row):.1f}×",
                    f"{row['output_growth']:.1f}×",
                    "met" if growth_of(row) <= allowed_growth(row) else "**missed**",
                ]
                for title, row in found.items()
            ],
        )


def _runs(parts):
    def machine(run):
        hardware = "{cores} cores of {processor}, {memory_gb} GB, {system}".format(**run["hardware"])
        return f"{hardware}; {', '.join(f'{name} {each}' for name, each in run['versions'].items())}"

    if not parts:
        return
    machines = list(dict.fromkeys(map(machine, parts.values())))
    yield "## Runs"
    yield _table(
        ["Part", "Day", "Commit", "Machine", "Seconds"],
        [
            [
                name,
                run["began"][:10],
                run["commit"],
                str(machines.index(machine(run)) + 1),
                f"{run['seconds']:.0f}",
            ]
            for name, run in parts.items()
        ],
        4,
    )
    yield "\n".join(f"{number}. {each}" for number, each in enumerate(machines, 1))


SECTIONS = (
    _goals,
    _context,
    _recall,
    _million,
    _scores,
    _writes,
    _reference,
    _opening,
    _operations,
    _growth,
    _runs,
)


def page(parts):
    return "\n\n".join([HEAD, *(block for section in SECTIONS for block in section(parts))]) + "\n"
