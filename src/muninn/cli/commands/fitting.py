"""The command that fits ranking weights to labelled questions."""

from __future__ import annotations

import json
from contextlib import ExitStack
from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument, Option

from muninn.cli import Invocation, command
from muninn.cli.files import check_free, replacing
from muninn.cli.output import counted, progress, say, table
from muninn.cli.parameters import Counted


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
    run.show(result, lambda _: _draw(result, save, deep))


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
    from muninn.evaluation.defaults import fit_afresh, open_study

    return fit_afresh(open_study(files, run.config, deep=deep), limit)


def _draw(result: dict[str, Any], save: bool, deep: bool) -> None:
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
