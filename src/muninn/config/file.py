"""`muninn.toml`, and tables of the same shape that are given in code."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from muninn.config.keys import KEYS, RETIRED, SECTIONS
from muninn.model.errors import InvalidInput, suggest
from muninn.model.settings.section import Section
from muninn.text.decoding import NotText, blocks_of, stray_in

MAX_FILE_CHARACTERS = 1_000_000


def read_text(path: Path, what: str, most: int = MAX_FILE_CHARACTERS) -> str:
    text = ""
    try:
        with path.open("rb") as file:
            for block in blocks_of(file):
                if len(text := text + block) > most:
                    break
    except NotText as error:
        raise InvalidInput(f"Cannot read {what}: {error}. Save it as UTF-8.") from None
    except (OSError, ValueError) as error:
        raise InvalidInput(f"Cannot read {what}: {getattr(error, 'strerror', error)}.") from None
    if len(text) > most:
        raise InvalidInput(f"Cannot read {what}: it is over the limit of {most:,} characters.")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, f"the configuration file {path}")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = " Put a Windows path in single quotes." if "\\" in text else ""
        if place := re.search(r"at line (\d+)", str(error)):
            hint = stray_in(text.split("\n")[int(place[1]) - 1]) or hint
        raise InvalidInput(f"{path} is not valid TOML: {error}.{hint}") from None


def read_table(table: Mapping[str, Any], origin: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The dotted key and the value of each setting in `table`."""
    for name, value in table.items():
        key = f"{prefix}{name}"
        if key in KEYS:
            yield key, value
        elif key in RETIRED:
            raise InvalidInput(f"{origin}: {key} is no longer a setting. {RETIRED[key]}")
        elif key not in SECTIONS:
            raise InvalidInput(f"{origin}: {key[:80]!r} is not a setting. {_hint(prefix, str(name)[:80])}")
        elif isinstance(value, Section):
            yield from read_table(value.model_dump(exclude_unset=True), origin, f"{key}.")
        elif isinstance(value, Mapping):
            yield from read_table(value, origin, f"{key}.")
        else:
            raise InvalidInput(f"{origin}: {key} is a section. Write [{key}], with its keys below it.")


def _hint(prefix: str, name: str) -> str:
    """The right key: the same name in another section, else a like name in this one, else in any."""
    word = name.lower().replace("-", "_")
    keys = sorted({*KEYS, *SECTIONS})
    here = {key.removeprefix(prefix) for key in keys if key.rpartition(".")[0] == prefix.removesuffix(".")}
    anywhere = {key.rpartition(".")[2]: key for key in keys}
    if word not in here and word in anywhere:
        section = anywhere[word].rpartition(".")[0]
        place = f"under [{section}]" if section else "at the top, before any section"
        return f"Did you mean {anywhere[word]!r}? It belongs {place}."
    if nearest := get_close_matches(word, here, n=1):
        return f"Did you mean {prefix + nearest[0]!r}?"
    if nearest := get_close_matches(word, anywhere, n=1, cutoff=0.8):
        return f"Did you mean {anywhere[nearest[0]]!r}?"
    return suggest(word, here)
