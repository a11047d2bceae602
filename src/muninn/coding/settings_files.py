"""Changing single values in a client's settings, and leaving the rest as its user wrote it, comments included."""

import json
import re
import shutil
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from muninn.config.sources import read_text
from muninn.model.errors import InvalidInput
from muninn.store.backup import files
from muninn.text.decoding import stray_in

Keys = Sequence[str | int]
"""The way from the top of a file to one value."""

_LONGEST = 256 << 20
"""In characters. Claude Code's file has been seen to grow to tens of megabytes."""
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]++|\\.)*+"|//[^\n]*|/\*.*?\*/', re.DOTALL)
_SEPARATORS = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class SettingsFile:
    """One that does not exist is empty. Nothing is written before `save`."""

    empty = ""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._saved = read_text(path, str(path), _LONGEST) if path.exists() else ""
        self._text = self._saved = self._saved if self._saved.strip() else self.empty
        self.get(())

    @property
    def is_changed(self) -> bool:
        return self._text != self._saved

    @property
    def is_empty(self) -> bool:
        """Whether it has not even a comment."""
        return self._text.split() == self.empty.split()

    def get(self, keys: Keys, kind: type | None = None) -> Any:
        """None if there is no such value. With `kind`, a value of any other is an error."""
        value = self._parsed()
        for depth, key in enumerate(keys):
            self._check(value, keys[:depth], list if isinstance(key, int) else dict)
            if (value := value[key] if isinstance(key, int) else value.get(key)) is None:
                return None
        if kind:
            self._check(value, keys, kind)
        return value

    def save(self) -> None:
        """A link stays a link, and the file keeps its mode and its line ends."""
        target = self.path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        ends = "\r\n" if target.exists() and b"\r\n" in target.read_bytes() else "\n"
        with files.staged(target) as draft:
            draft.write_text(self._text, encoding="utf-8", newline=ends)
            if target.exists():
                shutil.copymode(target, draft)
            files.publish(draft, target)

    def put(self, keys: Keys, value: Any) -> None:
        """Set a value, with any sections that lead to it. The position after a list's end appends to it."""
        raise NotImplementedError

    def remove(self, keys: Keys) -> None:
        raise NotImplementedError

    def _parsed(self) -> Any:
        raise NotImplementedError

    def _check(self, value: Any, keys: Keys, kind: type) -> None:
        if not isinstance(value, kind):
            what = ".".join(map(str, keys)) or "the whole file"
            raise InvalidInput(f"In {self.path}, {what} must be {'a list' if kind is list else 'an object'}.")


def settings_file(path: Path) -> SettingsFile:
    return _Toml(path) if path.suffix == ".toml" else _Json(path)


class _Toml(SettingsFile):
    def put(self, keys: Keys, value: Any) -> None:
        """A new table goes at the end where it can. Beside dotted keys, tomlkit would put it above other settings."""
        wanted, addition, document = self._parsed(), dict[Any, Any](), tomlkit.parse(self._text)
        for tree in (wanted, addition, document):
            reduce(lambda section, key: section.setdefault(key, {}), keys[:-1], tree)[keys[-1]] = value
        for text in (f"{self._text}\n{tomlkit.dumps(addition)}".lstrip("\n"), tomlkit.dumps(document)):
            with suppress(ValueError):
                if tomllib.loads(text) == wanted:
                    self._text = text
                    return
        raise InvalidInput(
            f"{self.path} cannot be changed safely. Write each server as a table, [{keys[0]}.NAME]."
        )

    def remove(self, keys: Keys) -> None:
        section: Any
        section = document = tomlkit.parse(self._text)
        for key in keys[:-1]:
            section = section[key]
        del section[keys[-1]]
        self._text = tomlkit.dumps(document).rstrip("\n") + "\n"

    def _parsed(self) -> Any:
        try:
            return tomllib.loads(self._text)
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"{self.path} is not valid TOML: {error}. Mend it, and try again.") from None


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class _Json(SettingsFile):
    """Gemini CLI and Cursor allow comments. No JSON library writes them back, so values are spliced into the text."""

    empty = "{}\n"

    def put(self, keys: Keys, value: Any) -> None:
        bare = self._bare()
        opening = len(bare) - len(bare.lstrip())
        for depth, key in enumerate(keys):
            members = list(_members(bare, opening))
            found = next((each for each in reversed(members) if each.key == key), None)
            if found is None or depth == len(keys) - 1 or bare[found.value_start] not in "[{":
                break
            opening = found.value_start
        for inner in reversed(keys[depth + 1 :]):
            value = [value] if isinstance(inner, int) else {inner: value}
        step = indented[1] if (indented := re.search(r'\n([ \t]+)"', bare)) else "  "
        line = f"\n{step * (depth + 1)}"
        written = json.dumps(value, indent=step, ensure_ascii=False).replace("\n", line)
        if found:
            self._splice(found.value_start, found.end, written)
            return
        member = line + (written if isinstance(key, int) else f"{json.dumps(key)}: {written}")
        last = members[-1].end if members else opening + 1
        closing = _skipped(bare, last)
        after_comments = len(self._text[:closing].rstrip())
        if members or "\n" in bare[last:closing]:
            self._splice(after_comments, after_comments, member)
        else:
            self._splice(after_comments, closing, f"{member}\n{step * depth}")
        self._splice(last, last, "," * bool(members))

    def remove(self, keys: Keys) -> None:
        bare = self._bare()
        inner = len(bare) - len(bare.lstrip())
        for key in keys:
            members = list(_members(bare, opening := inner))
            found = next(each for each in reversed(members) if each.key == key)
            inner = found.value_start
        start, closing = len(self._text[: found.start].rstrip()), _skipped(bare, found.end)
        if len(members) == 1:
            is_all = start == opening + 1 and not self._text[found.end : closing].strip()
            self._splice(start if is_all else found.start, closing if is_all else found.end, "")
            return
        # A comment that ends its line must still do so.
        start = start if "\n" in bare[found.end : closing] or bare[start - 1] != " " else found.start
        comma = bare.rindex(",", 0, found.start) if found is members[-1] else bare.index(",", found.end)
        for cut in sorted([(start, found.end), (comma, comma + 1)], reverse=True):
            self._splice(*cut, "")

    def _splice(self, start: int, end: int, text: str) -> None:
        self._text = self._text[:start] + text + self._text[end:]

    def _bare(self) -> str:
        """The text with spaces in place of its comments."""
        return _STRING_OR_COMMENT.sub(
            lambda found: found[0] if found[0][0] == '"' else re.sub(".", " ", found[0]), self._text
        )

    def _parsed(self) -> Any:
        try:
            return json.loads(self._bare())
        except json.JSONDecodeError as error:
            hint = stray_in(self._text.split("\n")[error.lineno - 1]) or " Mend it, and try again."
            raise InvalidInput(
                f"{self.path} is not valid JSON at line {error.lineno}: {error.msg}.{hint}"
            ) from None


def _members(bare: str, opening: int) -> Iterator[_Member]:
    """Of the object or the list that starts at `opening`."""
    position, number = _skipped(bare, opening + 1), 0
    while bare[position] not in "]}":
        key, after_key = _DECODER.raw_decode(bare, position) if bare[opening] == "{" else (number, position)
        value_start = _skipped(bare, after_key)
        end = _DECODER.raw_decode(bare, value_start)[1]
        yield _Member(key, position, value_start, end)
        position, number = _skipped(bare, end), number + 1


def _skipped(bare: str, position: int) -> int:
    found = _SEPARATORS.match(bare, position)
    return found.end() if found else position
