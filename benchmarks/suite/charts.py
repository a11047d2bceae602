"""The charts for the docs. They have no background, and only middle tones, so they read on light and dark pages."""

from itertools import pairwise

import matplotlib
from matplotlib.figure import Figure

from suite.contenders.own import EMBEDDING, FSYNC, MUNINN
from suite.goals import DEEP, DEFAULT
from suite.interfaces import STARTS_AFRESH
from suite.tables import by_size, figure

INK, OURS, PEER = "#7a838e", "#3987e5", "#8d96a0"
FLOORS = {EMBEDDING, FSYNC}
STYLE = {
    "font.size": 10,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "text.color": INK,
    "ytick.labelcolor": INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "muninn",  # so that the same figures give the same file
}
_FAR = 4
"""A bar that is this many times as long as the next is cut short, or the rest could not be told apart."""


def _bars(file, title, panels, ours, label=figure):
    """`panels` has, for each heading, the value of each name. All panels share one scale, which starts at zero."""
    names = list(dict.fromkeys(name for values in panels.values() for name in values))
    drawing = Figure((8, 0.85 + 0.3 * len(names)), layout="constrained")
    drawing.suptitle(title, x=0.005, ha="left", fontweight="bold", fontsize=11)
    ordered = sorted(value for values in panels.values() for value in values.values())
    steps = pairwise(ordered)
    longest = next(
        (low * 1.25 for low, high in steps if high > _FAR * low and low >= ordered[len(ordered) // 2]),
        ordered[-1],
    )
    for axes, (heading, values) in zip(
        drawing.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels.items(), strict=True
    ):
        axes.set_title(heading, loc="left", fontsize=10)
        for place, name in enumerate(names):
            if name not in values:
                axes.text(0, place, " –", va="center")
                continue
            length, colour = min(values[name], longest), OURS if ours(name) else PEER
            axes.barh(
                place,
                length,
                0.62,
                facecolor="none" if name in FLOORS else colour,
                edgecolor=colour,
                clip_on=False,
            )
            cut = values[name] > longest
            if cut:
                axes.plot(length, place, ">", color=colour, markersize=13, markeredgewidth=0)
            axes.annotate(
                label(values[name]),
                (length, place),
                (10 if cut else 4, 0),
                textcoords="offset points",
                va="center",
            )
        axes.set(
            xlim=(0, longest * 1.25),
            ylim=(len(names) - 0.5, -0.5),
            xticks=[],
            yticks=range(len(names)),
            yticklabels=names,
        )
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    drawing.savefig(file, transparent=True, metadata={"Date": None, "Creator": None, "Title": title})


def _panels(sizes, values):
    return {f"{size:,} memories": values(found) for size, found in sizes.items()}


def _each(found, key="p50_ms", but=()):
    return {name: each[key] for name, each in found.items() if name not in but}


def _best_scores(found):
    return {
        name: {title: own[key] for title, key in ((MUNINN, DEFAULT), (f"{MUNINN}, deep", DEEP)) if key in own}
        | {peer: max(found[peer][name].values()) for peer in found if peer != MUNINN}
        for name, own in found[MUNINN].items()
    }


def draw(parts, folder):
    def is_muninn(name):
        return name.startswith(MUNINN)

    folder.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context(STYLE):
        if sizes := by_size(parts, "recall"):
            title = "A recall with its embedding, in ms (shorter is better)"
            panels = _panels(sizes, lambda found: _each(found, but=[name for name in found if "," in name]))
            _bars(folder / "recall-time.svg", title, panels, is_muninn)
        if sizes := by_size(parts, "operations"):
            panels = _panels(sizes, lambda found: _each(found["recall"], but=STARTS_AFRESH))
            _bars(
                folder / "interfaces.svg", "A recall through each interface, in ms", panels, lambda name: True
            )
        if "writes" in parts:
            found = parts["writes"]["results"]
            ways = {"One at a time": found["single"], f"In batches of {found['batch_size']}": found["batch"]}
            panels = {heading: _each(each, "per_second", but=[FSYNC]) for heading, each in ways.items()}
            _bars(
                folder / "writes.svg",
                "Writes a second, with the embedding (longer is better)",
                panels,
                is_muninn,
                "{:,.0f}".format,
            )
        if "scores" in parts:
            panels = _best_scores(parts["scores"]["results"])
            _bars(
                folder / "recall-at-10.svg",
                "Recall@10 (longer is better)",
                panels,
                is_muninn,
                "{:.2f}".format,
            )
