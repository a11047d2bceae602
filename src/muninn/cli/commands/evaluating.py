"""`muninn eval`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from muninn.cli import Invocation, command, parsing
from muninn.cli.output import progress, say, table
from muninn.cli.parameters import Counted, Weights

if TYPE_CHECKING:
    from muninn.evaluation.measure import Report


@command("eval", store=False)
def eval_(
    run: Invocation,
    file: Annotated[str, Argument(help="Labelled conversations, as .jsonl or .jsonl.gz.")],
    limit: Counted = 10,
    tokens: Annotated[int, Option(min=1, help="The budget of each context.")] = 1000,
    weights: Weights = None,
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
    run.show(result, lambda _: _draw(result, rows))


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


def _draw(result: dict[str, Any], rows: list[tuple[str, dict[str, Any]]]) -> None:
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
