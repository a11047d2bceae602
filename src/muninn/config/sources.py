"""The sources of settings: `muninn.toml`, tables of that shape in code, and the `MUNINN_*` variables.

Each sets keys, which are read off the settings' classes. A key is dotted, as in `storage.data_dir`.
"""

import json
import logging
import re
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic.fields import FieldInfo

from muninn.model.errors import InvalidInput, suggest
from muninn.model.normal_forms import within_slips
from muninn.model.settings import Settings
from muninn.model.settings.section import Section
from muninn.repository import PROJECT_VARIABLE
from muninn.text.decoding import NotText, blocks_of, stray_in

FROM_FILE = "_file"
"""Added to a secret's key, it names a file that holds the secret."""


def _fields(section: type[Section], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from _fields(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name, field


FIELDS = dict(_fields(Settings))
SECRET_FILES = {key + FROM_FILE: key for key, field in FIELDS.items() if not field.repr}
KEYS = (*FIELDS, *SECRET_FILES)
SECTIONS = frozenset(key.rpartition(".")[0] for key in FIELDS) - {""}

RETIRED = dict.fromkeys(
    ("storage.shards", "storage.shards" + FROM_FILE),
    "Muninn now grows on Citus. Remove this setting, and bring each shard to the cluster with "
    "`muninn copy --url SHARD --to COORDINATOR`. CHANGELOG.md has the steps.",
)
"""The keys of earlier releases, each with what to do instead."""


MAX_FILE_CHARACTERS = 1_000_000
"""It is far above any configuration, and stops a wrong path, such as a database's, from being read whole."""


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


_PREFIX = "MUNINN_"
CONFIG_VARIABLE = "MUNINN_CONFIG"


def _variable(key: str) -> str:
    return _PREFIX + key.replace(".", "_").upper()


VARIABLES = {
    "MUNINN_DATA_DIR": "storage.data_dir",
    "MUNINN_REST_PORT": "server.rest_port",
    "MUNINN_GRPC_PORT": "server.grpc_port",
    **{_variable(key): key for key in KEYS},
}
"""The key that each variable sets. Where two set the same key, the later wins."""

# Kubernetes describes each Service in variables, so one called muninn or muninn-grpc lands among ours.
_NOT_OURS = re.compile(
    r"MUNINN_TEST_.*|.*_SERVICE_(HOST|PORT(_\w+)?)=.*|.*_PORT_\d+_(TCP|UDP|SCTP)\w*=.*|\w*_PORT=(tcp|udp|sctp)://.*",
    re.DOTALL,
)


def read_environment(environment: Mapping[str, str]) -> Iterator[tuple[str, Any, str]]:
    """The key, the value and the name of each variable that is set. An empty one is not set."""
    ours = {
        name: value
        for name in environment
        if name.startswith(_PREFIX)
        and (value := environment[name])
        and not _NOT_OURS.fullmatch(f"{name}={value}")
    }
    for name in sorted(ours.keys() - VARIABLES.keys() - {CONFIG_VARIABLE, PROJECT_VARIABLE}):
        _report_unknown(name)
    for name, key in VARIABLES.items():
        if name in ours:
            yield key, _value(name, key, ours[name]), name


def _value(name: str, key: str, text: str) -> Any:
    """A table is spelt as JSON, and a list as JSON or with commas. The settings convert all else."""
    annotation = FIELDS[key].annotation if key in FIELDS else str
    shapes = {get_origin(kind) for kind in (annotation, *get_args(annotation))}
    is_list = not shapes.isdisjoint({tuple, list, frozenset})
    if (is_list or not shapes.isdisjoint({Mapping, dict})) and text.lstrip().startswith(("{", "[")):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"{name} is not valid JSON: {error}.") from None
    return [item.strip() for item in text.split(",")] if is_list else text


def _report_unknown(name: str) -> None:
    """Refuse what looks like a slip. Other programs and scripts may use our prefix, so the rest only warn."""
    for key, instead in RETIRED.items():
        if name == _variable(key):
            raise InvalidInput(f"{name} is no longer a setting. {instead}")
    known = [variable.removeprefix(_PREFIX) for variable in (*VARIABLES, CONFIG_VARIABLE, PROJECT_VARIABLE)]
    word = name.removeprefix(_PREFIX).upper()
    in_section = any(name.startswith(_variable(section) + "_") for section in SECTIONS)
    nearest = get_close_matches(word, known, n=1, cutoff=0 if in_section else 0.8)
    # A likeness of 0.8 is more than one slip allows in a short name.
    nearest = nearest or [real for real in known if within_slips(word, real, 1)]
    if word.startswith("MASTER_KEY"):  # as the manual calls it; the store would be left in the clear
        nearest = [word.replace("MASTER", "ENCRYPTION")]
    if nearest:
        raise InvalidInput(f"{name} is not a setting. Did you mean {_PREFIX}{nearest[0]}?")
    meant = [_PREFIX + real for real in known if real.endswith("_" + word)]
    hint = f" Did you mean {' or '.join(meant)}?" if meant else ""
    logging.getLogger("muninn").warning("%s is not a setting of Muninn, and is ignored.%s", name, hint)
