"""The examples in the README and the manual."""

import doctest
import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```\n(?:\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE)


class Example(NamedTuple):
    page: Path
    language: str
    code: str
    shown: str | None
    """Its output: the `text` block right after it, if there is one. In that, `...` stands for anything."""

    @property
    def name(self):
        return f"{self.page.name}: {self.code.splitlines()[0]}"

    def check_output(self, printed):
        is_as_shown = doctest.OutputChecker().check_output(self.shown or "", printed, doctest.ELLIPSIS)
        assert is_as_shown, f"{self.name}\nIt printed this, which the page must show:\n{printed}"


def examples(language=None, pages=PAGES):
    return [
        Example(page, found[2], re.sub(f"(?m)^{found[1]}", "", found[3]), found[4])
        for page in pages
        for found in _FENCED.finditer(page.read_text(encoding="utf-8"))
        if language in (None, found[2])
    ]


def pages_with(language):
    return list(dict.fromkeys(example.page for example in examples(language)))
