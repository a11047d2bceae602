"""The `MUNINN_*` variables."""

import json
import logging
import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from muninn.config.keys import FIELDS, KEYS, RETIRED, SECTIONS
from muninn.model.errors import InvalidInput
from muninn.model.normal_forms import within_slips
from muninn.repository import PROJECT_VARIABLE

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
