"""What the four references share."""

import ast
import inspect
import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise


class Reference:
    """Markdown in the making, and the names in it that the code does not describe."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.undescribed: list[str] = []

    def add(self, *paragraphs: str) -> None:
        self.parts += filter(None, paragraphs)

    def described(self, name: str, description: str | None) -> str:
        if not description:
            self.undescribed.append(name)
        # Outside code, a tag such as <recall> is meant as text.
        return re.sub(r"(`[^`]*`)|<", lambda found: found[1] or "&lt;", inspect.cleandoc(description or ""))

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        if lines := [f"| {' | '.join(map(_cell, row))} |" for row in rows]:
            self.add("\n".join([f"| {' | '.join(header)} |", "|---" * len(header) + "|", *lines]))

    @property
    def text(self) -> str:
        return "\n\n".join(self.parts) + "\n"


def attribute_doc(owner: type, name: str) -> str | None:
    """The string that follows an attribute in the source of its class, or of a base. Python keeps none."""
    return next((doc for base in owner.__mro__ if (doc := _attribute_docs(base).get(name))), None)


@cache
def _attribute_docs(owner: type) -> dict[str, str]:
    if not owner.__module__.startswith("muninn."):
        return {}
    return {
        field.target.id: after.value.value
        for node in _syntax(inspect.getmodule(owner)).body
        if isinstance(node, ast.ClassDef) and node.name == owner.__name__
        for field, after in pairwise(node.body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


@cache
def _syntax(module: object) -> ast.Module:
    return ast.parse(inspect.getsource(module))


def _cell(text: str) -> str:
    """In a table, a bar is escaped unless it is in code."""
    return re.sub(r"(`[^`]*`)|\|", lambda found: found[1] or r"\|", " ".join(text.split()))
