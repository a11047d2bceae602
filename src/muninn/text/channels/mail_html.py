"""The visible text of an HTML mail, with quotations marked as plain-text mail marks them."""

import re
from html.parser import HTMLParser

from muninn.model.errors import InvalidInput

MAX_TAGS = 1_000_000

_NO_CHARACTER = re.compile(r"&#[0-9]{100,};?")
_UNSEEN = {"style", "script", "title", "template"}
_LINES = {"div", "li", "tr", "dt", "dd", "section", "article", "header", "footer"}
_PARAGRAPHS = {"p", "blockquote", "pre", "table", "ul", "ol", "hr", "h1", "h2", "h3", "h4", "h5", "h6"}
_LEFT_OUT = re.compile(r"(?:gmail_|moz-|\b)signature\b|display:\s*none", re.IGNORECASE)
_SPACE = re.compile(r"[ \t\r\n\xa0]+")


def text_of_html(html: str) -> str:
    if html.count("<") > MAX_TAGS:
        raise InvalidInput(f"email: the message is over the limit of {MAX_TAGS:,} tags.")
    # The parser raises on these. A browser shows nothing for the first, and this mark for the second.
    html = _NO_CHARACTER.sub("\ufffd", html.replace("<![", "<!_"))
    reader = _Reader()
    # `close` would rescan the rest for each unclosed tag, in quadratic time. A last tag flushes the text.
    reader.feed(html + "<br>")
    lines = (line.rstrip() for line in "".join(reader.pieces).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces = ["\n"]
        self._open = {"blockquote": 0, "pre": 0}
        self._skipped = ""
        self._skipped_depth = 0
        self._link = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        named = {name: value or "" for name, value in attrs}
        looks = " ".join(named.get(name, "") for name in ("class", "id", "style"))
        if self._skipped_depth:
            self._skipped_depth += tag == self._skipped
        elif tag in _UNSEEN or (tag in ("div", "span", "table", "pre") and _LEFT_OUT.search(looks)):
            self._skipped, self._skipped_depth = tag, 1
        elif tag == "br":
            self.pieces.append("\n")
        elif tag in ("td", "th"):
            self.handle_data(" ")
        elif tag == "a":
            self._link = named.get("href", "")
        else:
            self._boundary(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        if self._skipped_depth:
            self._skipped_depth -= tag == self._skipped
        elif tag == "a":
            if self._link.startswith("http") and self.pieces[-1].strip() not in self._link:
                self.handle_data(f" ({self._link})")
            self._link = ""
        else:
            self._boundary(tag, -1)

    def handle_data(self, data: str) -> None:
        if self._skipped_depth:
            return
        text = data if self._open["pre"] else _SPACE.sub(" ", data)
        if not self._open["pre"] and self.pieces[-1][-1] in " \n":
            text = text.lstrip(" ")
        if text and self._open["blockquote"]:
            text = "> " * self.pieces[-1].endswith("\n") + text.replace("\n", "\n> ")
        if text:
            self.pieces.append(text)

    def _boundary(self, tag: str, step: int) -> None:
        if tag in self._open:
            self._open[tag] = max(0, self._open[tag] + step)
        if tag in _PARAGRAPHS:
            self.pieces.append("\n\n")
        elif tag in _LINES and not self.pieces[-1].endswith("\n"):
            self.pieces.append("\n")
