"""Lays the sources of settings over one another: defaults, the file, the environment, then code."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, get_args

import platformdirs
from pydantic import ValidationError

from muninn.config.sources import (
    CONFIG_VARIABLE,
    FIELDS,
    SECRET_FILES,
    SECTIONS,
    read_environment,
    read_table,
    read_text,
    read_toml,
)
from muninn.model.errors import InvalidInput
from muninn.model.settings import MODEL_KEYS, Settings

_MISNAMED_URLS = [
    f"MUNINN_{store}{end}"
    for store in ("DB", "DATABASE", "STORE", "POSTGRES")
    for end in ("", "_URL", "_PATH")
]

Config = str | os.PathLike[str] | Mapping[str, Any] | Settings | None

_DEPENDENTS = {
    "storage.data_dir": {"storage.wal_dir"},
    "embedding.provider": {"embedding.base_url", *(f"embedding.{key}" for key in MODEL_KEYS)},
    "embedding.model": {f"embedding.{key}" for key in MODEL_KEYS},
}
"""A layer that changes one of these keys also discards what lower layers said about its old value."""


class _Setting(NamedTuple):
    key: str
    value: Any
    origin: str
    """The file or the variable that gave it, for messages."""
    folder: Path = Path()
    """What a relative path in the value is relative to."""


def load_settings(config: Config = None) -> Settings:
    """The settings in force.

    A path names the file to read, in place of `MUNINN_CONFIG` or the one in the user's config folder. A
    mapping has the shape of that file, and wins over it and the environment. `Settings` are used as they are.
    """
    if isinstance(config, Settings):
        return config
    if not isinstance(config, str | os.PathLike | Mapping | None):
        raise InvalidInput(f"config must be a path, a mapping or Settings, not {type(config).__name__}.")
    table, path = (config, None) if isinstance(config, Mapping) else ({}, config)
    given: dict[str, _Setting] = {}
    if file := _config_file(path):
        saved = read_table(read_toml(file), str(file))
        _overlay(given, (_Setting(key, value, str(file), file.parent) for key, value in saved))
    _overlay(given, (_Setting(*variable) for variable in read_environment(os.environ)))
    _overlay(given, (_Setting(key, value, "config") for key, value in read_table(table, "config")))
    _anchor_model(given)
    return _validate(given)


def default_store_url(settings: Settings) -> str:
    """The store to open when the caller names none. Its folder may not exist yet."""
    if settings.url:
        return settings.url
    # The user believes that they have named a store, and their memories would go to another.
    for name in _MISNAMED_URLS:
        if os.environ.get(name):
            raise InvalidInput(f"{name} is not a setting, so no store is named. Did you mean MUNINN_URL?")
    folder = settings.storage.data_dir or platformdirs.user_data_path("muninn", appauthor=False)
    return str(folder / "memory.db")


def _config_file(path: str | os.PathLike[str] | None) -> Path | None:
    """Find the file to read.

    The working directory is never searched, since its author could send memories to a service of theirs.
    """
    if named := path or os.environ.get(CONFIG_VARIABLE):
        return _absolute(named, Path())
    usual = platformdirs.user_config_path("muninn", appauthor=False) / "muninn.toml"
    return usual if os.path.exists(usual) else None  # noqa: PTH110 (Path.exists raises on a closed folder)


def _overlay(given: dict[str, _Setting], layer: Iterable[_Setting]) -> None:
    above: dict[str, _Setting] = {}
    # Secret files come last, so that one wins over the plain value in its own layer.
    for setting in sorted(layer, key=lambda setting: setting.key in SECRET_FILES):
        above[SECRET_FILES.get(setting.key, setting.key)] = setting._replace(value=_anchored(setting))
    for key, dependents in _DEPENDENTS.items():
        if key in above and key in given and above[key].value != given[key].value:
            for dependent in dependents:
                given.pop(dependent, None)
    given.update(above)


def _anchored(setting: _Setting) -> Any:
    """The setting's value, made absolute if it is a path."""
    key, value, origin, folder = setting
    if not isinstance(value, str | os.PathLike):
        return value
    text = os.fspath(value)
    if key == "url":
        text = text.removeprefix("sqlite:///")
        if "://" in text or text == ":memory:":
            return value
    elif key not in SECRET_FILES and Path not in get_args(FIELDS[key].annotation):
        return value
    if not text.strip() or "\0" in text:
        raise InvalidInput(f"{origin}: {key} is not a usable path.")
    return str(_absolute(text, folder))


def _anchor_model(given: dict[str, _Setting]) -> None:
    """An ONNX model is a path if it looks like one or is there, and otherwise a name on the hub."""
    provider, model = given.get("embedding.provider"), given.get("embedding.model")
    if (provider and provider.value != "onnx") or not model or not isinstance(model.value, str | os.PathLike):
        return
    text = os.fspath(model.value)
    path = _absolute(text, model.folder)
    looks_like_path = (
        not isinstance(model.value, str) or text.startswith((".", "~")) or text.endswith(".onnx")
    )
    if looks_like_path or (text and os.path.exists(path)):  # noqa: PTH110 (as above)
        given["embedding.model"] = model._replace(value=str(path))


def _absolute(path: str | os.PathLike[str], folder: Path) -> Path:
    return (folder / os.path.expanduser(path)).absolute()  # noqa: PTH111 (Path.expanduser raises on ~typo)


def _secret(setting: _Setting) -> str:
    if not isinstance(setting.value, str):
        raise InvalidInput(f"{setting.origin}: {setting.key} must be the path of a file.")
    # The secret itself is sometimes put where its path belongs, so no message repeats the path.
    secret = read_text(
        Path(setting.value), f"the file that {setting.key} names (in {setting.origin})"
    ).strip()
    if not secret:
        raise InvalidInput(f"{setting.origin}: the file that {setting.key} names is empty.")
    return secret


def _validate(given: Mapping[str, _Setting]) -> Settings:
    # A section left to its default factory would have pydantic build a second validator for it.
    tree: dict[str, Any] = {section: {} for section in SECTIONS if "." not in section}
    for key, setting in given.items():
        *sections, name = key.split(".")
        table = tree
        for section in sections:
            table = table.setdefault(section, {})
        table[name] = _secret(setting) if setting.key in SECRET_FILES else setting.value
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
    place = ".".join(map(str, problem["loc"]))
    key = next((key for key in given if f"{place}.".startswith(f"{key}.")), place)
    origins = sorted({setting.origin for name, setting in given.items() if f"{name}.".startswith(f"{key}.")})
    cause = problem["msg"].removeprefix("Value error, ").removeprefix("weights: ")
    raise InvalidInput(f"{' and '.join(origins)}: {key}: {cause}{'' if cause[-1] in '.?' else '.'}")
