"""Commands that try Muninn out: the demo, measuring recall, and fitting the weights to labelled questions."""

from __future__ import annotations

import json
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from muninn.cli import parsing
from muninn.cli.declaration import command
from muninn.cli.invocation import Invocation
from muninn.cli.options import Counted
from muninn.cli.output import check_free, counted, progress, replacing, say, table

if TYPE_CHECKING:
    from muninn.evaluation.measure import Report


@command("demo", store=False)
def demo(run: Invocation) -> None:
    """Store a year of an invented conversation, ask it questions, and leave the store to explore."""
    from tempfile import mkdtemp

    from muninn.api.memory import Memory
    from muninn.cli import demonstration
    from muninn.model.settings import Settings

    # The user's own settings could name a paid service, so they apply only if asked for.
    config = run.config or Settings()
    # A new folder each time, so that no run replaces a store that someone has added to.
    with Memory(Path(mkdtemp(prefix="muninn-demo-"), "demo.db"), config=config, background=False) as memory:
        shown = demonstration.run(memory)
    run.show(shown, demonstration.draw)


@command("eval", store=False)
def eval_(
    run: Invocation,
    file: Annotated[str, Argument(help="Labelled conversations, as .jsonl or .jsonl.gz.")],
    limit: Counted = 10,
    tokens: Annotated[int, Option(min=1, help="The budget of each context.")] = 1000,
    weights: Annotated[
        list[str] | None, Option(metavar="SIGNAL=NUMBER", help="A weight, or a profile. Repeatable.")
    ] = None,
    bare: Annotated[bool, Option("--bare", help="Withhold speaker, role, session and time.")] = False,
    deep: Annotated[bool, Option("--deep", help="Measure deep recall.")] = False,
) -> None:
    """Measure recall, and the evidence inside the context, on a file of labelled conversations."""
    from muninn.evaluation.labelled import read_conversations
    from muninn.evaluation.trial import evaluate
    from muninn.model.weights import resolve_weights

    resolve_weights(chosen := parsing.weights(weights))
    conversations = [each.bare() if bare else each for each in read_conversations(file)]
    with progress("Conversations", len(conversations)) as advance:
        report = evaluate(
            conversations,
            limit=limit,
            tokens=tokens,
            weights=chosen,
            deep=deep,
            config=run.config,
            progress=lambda _: advance(1),
        )
    kinds = {kind: _figures(part) for kind, part in sorted(report.by_kind().items())}
    by_conversation = {name: _figures(part) for name, part in report.by_conversation().items()}
    result = {
        "limit": limit,
        "tokens": tokens,
        **_figures(report),
        "kinds": kinds,
        "conversations": by_conversation,
    }
    answerable = {each.question.kind for each in report.outcomes if each.question.evidence}
    shown = [(kind, figures) for kind, figures in kinds.items() if kind in answerable]
    rows = [*(shown if len(kinds) > 1 else ()), ("all", _figures(report))]
    run.show(result, lambda _: _draw_report(result, rows))


def _figures(report: Report) -> dict[str, Any]:
    names = (
        "questions",
        "recall",
        "inside",
        "all_inside",
        "only_stale",
        "idle_bytes",
        "weak_evidence",
        "only_weak",
    )
    return {name: getattr(report, name) for name in names}


def _draw_report(result: dict[str, Any], rows: list[tuple[str, dict[str, Any]]]) -> None:
    inside = f"inside {result['tokens']:,} tokens"
    table(
        (
            "kind",
            "questions",
            f"recall@{result['limit']}",
            inside,
            "all inside",
            "marked weak",
            "only weak hits",
        ),
        (
            (
                kind,
                row["questions"],
                *(f"{row[name]:.3f}" for name in ("recall", "inside", "all_inside")),
                f"{row['weak_evidence']:.1%}",
                f"{row['only_weak']:.1%}",
            )
            for kind, row in rows
        ),
    )
    if result["only_stale"]:
        say(f"Of the questions whose answer changed, {result['only_stale']:.1%} got only the old answer.")
    if result["idle_bytes"]:
        say(f"Where nothing bears, the context has {result['idle_bytes']:.0f} bytes on average.")


@command("fit", person=True)
def fit(
    run: Invocation,
    files: Annotated[
        list[str],
        Argument(
            metavar="FILE...", help="Questions about the store, or conversations, as .jsonl or .jsonl.gz."
        ),
    ],
    save: Annotated[bool, Option("--save", help="Make them the agent's weights, if they do better.")] = False,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="Write them as JSON.")
    ] = None,
    limit: Counted = 10,
    deep: Annotated[bool, Option("--deep", help="Fit deep recall; with --afresh, both kinds. Slow.")] = False,
    afresh: Annotated[
        bool,
        Option("--afresh", help="Start from nothing, and also calibrate the weak mark. For conversations."),
    ] = False,
) -> None:
    """Fit ranking weights to labelled questions, and judge them on questions left out of the fit.

    A question about the store is a line such as {"text": "Where does Ana live?", "evidence": ["RECORD-ID"]}.
    """
    check_free(output or "-", replace=True)
    result = _afresh(run, files, limit, deep) if afresh else _tuned(run, files, limit, deep, save)
    if output:
        with replacing(output) as file:
            file.write(json.dumps(result["weights"], indent=2).encode() + b"\n")
    result |= {"limit": limit, "saved": save and result["after"] > result["before"]}
    if result["saved"]:
        memory = run.memory()
        memory.admin.set_weights(memory.weights() | result["weights"])
    run.show(result, lambda _: _draw_weights(result, save, deep))


def _tuned(run: Invocation, files: list[str], limit: int, deep: bool, save: bool) -> dict[str, Any]:
    from muninn import Memory
    from muninn.evaluation.labelled import Conversation, read_labelled
    from muninn.evaluation.trial import Trial, cases_in
    from muninn.evaluation.tuning import tune
    from muninn.model.weights import resolve_weights

    lines = [line for file in files for line in read_labelled(file)]
    conversations = [line for line in lines if isinstance(line, Conversation)]
    questions = [line for line in lines if not isinstance(line, Conversation)]
    cases = cases_in(run.scope(), questions) if questions else []
    with ExitStack() as stack:
        if conversations:
            scratch = stack.enter_context(Memory(":memory:", config=run.config, background=False))
        start = resolve_weights((run.memory() if questions or save else scratch).weights())
        for number, conversation in enumerate(conversations):
            cases += Trial(scratch.tenant(f"conversation-{number}"), conversation).cases()
        with progress("Asking", 3 * len(cases)) as advance:
            return asdict(tune(cases, start, limit=limit, deep=deep, advance=advance))


def _afresh(run: Invocation, files: list[str], limit: int, deep: bool) -> dict[str, Any]:
    from muninn.evaluation.study import fit_afresh, open_study

    return fit_afresh(open_study(files, run.config, deep=deep), limit)


def _draw_weights(result: dict[str, Any], save: bool, deep: bool) -> None:
    hidden = ("weak.",) if deep else ("weak.", "deep.", "reading")
    table(
        ("signal", "weight"), (pair for pair in result["weights"].items() if not pair[0].startswith(hidden))
    )
    if files := result.get("files"):
        table(
            ("file", *next(iter(files.values()))),
            (
                (file, *("-" if n is None else round(n, 3) for n in row.values()))
                for file, row in files.items()
            ),
        )
    say(
        f"Recall@{result['limit']} of {counted(result['questions'], 'question')}, each held out of its fit: "
        f"{result['before']:.3f} before, {result['after']:.3f} after."
    )
    if missed := result.get("out_of_reach"):
        say(f"Weights cannot help {counted(missed, 'question')}, whose evidence is not among the candidates.")
    if save:
        say("Saved as the agent's weights." if result["saved"] else "Not saved, since they do no better.")
