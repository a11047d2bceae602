"""`muninn eval`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from muninn.cli import Invocation, command, parsing
from muninn.cli.output import progress, table
from muninn.cli.parameters import Counted, Weights

if TYPE_CHECKING:
    from muninn.evaluation.measure import Report


@command("eval", store=False)
def eval_(
    run: Invocation,
    file: Annotated[str, Argument(help="Labelled conversations, as .jsonl or .jsonl.gz.")],
    limit: Counted = 10,
    weights: Weights = None,
    bare: Annotated[bool, Option("--bare", help="Withhold speaker, role, session and time.")] = False,
    deep: Annotated[bool, Option("--deep", help="Measure deep recall.")] = False,
) -> None:
    """Measure recall on a file of labelled conversations."""
    from muninn.evaluation.labelled import read_conversations
    from muninn.evaluation.trial import evaluate
    from muninn.model.weights import resolve_weights

    resolve_weights(chosen := parsing.weights(weights))
    conversations = [each.bare() if bare else each for each in read_conversations(file)]
    with progress("Conversations", len(conversations)) as advance:
        report = evaluate(
            conversations,
            limit=limit,
            weights=chosen,
            deep=deep,
            config=run.config,
            progress=lambda _: advance(1),
        )
    kinds = {kind: _figures(part) for kind, part in sorted(report.by_kind().items())}
    by_conversation = {name: _figures(part) for name, part in report.by_conversation().items()}
    result = {"limit": limit, **_figures(report), "kinds": kinds, "conversations": by_conversation}
    rows = [*(kinds.items() if len(kinds) > 1 else ()), ("all", _figures(report))]
    run.show(result, lambda _: _draw(limit, rows))


def _figures(report: Report) -> dict[str, Any]:
    return {name: getattr(report, name) for name in ("questions", "recall", "weak_evidence", "only_weak")}


def _draw(limit: int, rows: list[tuple[str, dict[str, Any]]]) -> None:
    table(
        ("kind", "questions", f"recall@{limit}", "evidence marked weak", "only weak hits"),
        (
            (
                kind,
                row["questions"],
                f"{row['recall']:.3f}",
                f"{row['weak_evidence']:.1%}",
                f"{row['only_weak']:.1%}",
            )
            for kind, row in rows
        ),
    )
