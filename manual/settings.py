"""Every setting, from the models that check them."""

import json
from itertools import groupby
from typing import Literal, get_args, get_origin

from annotated_types import Ge, Gt, Le, Lt
from pydantic.fields import FieldInfo

from manual.entries import Reference, attribute_doc
from muninn.config.sources import FIELDS, SECRET_FILES, VARIABLES
from muninn.model.settings import TENANT_SECTIONS, Settings

_BOUNDS = {Ge: "at least", Gt: "over", Le: "at most", Lt: "under"}


def reference() -> Reference:
    page = Reference()
    for section, keys in groupby(FIELDS, lambda key: key.rpartition(".")[0]):
        page.add(f"### `[{section}]`" if section else "### Outside any section")
        if section in TENANT_SECTIONS:
            page.add(f"A tenant may override these, with `admin.configure({section}={{...}})`.")
        rows = [(f"`{key}`", _default(FIELDS[key]), _meaning(page, key)) for key in keys]
        page.table(("Key", "Default", "Meaning"), rows)
    return page


def owner_of(key: str) -> type:
    owner = Settings
    for section in key.split(".")[:-1]:
        owner = owner.model_fields[section].annotation
    return owner


def _meaning(page: Reference, key: str) -> str:
    usual = "MUNINN_" + key.upper().replace(".", "_")
    others = [name for name, meant in VARIABLES.items() if meant == key and name != usual]
    others += [name for name, meant in SECRET_FILES.items() if meant == key]
    also = f"Also `{'`, `'.join(others)}`." if others else ""
    description = page.described(key, attribute_doc(owner_of(key), key.rpartition(".")[2]))
    return f"{description} {_allowed(FIELDS[key])} {also}"


def _default(field: FieldInfo) -> str:
    default = field.get_default(call_default_factory=True)
    default = sorted(default) if isinstance(default, frozenset) else default
    return "" if default in (None, "") else f"`{json.dumps(default, default=str)}`"


def _allowed(field: FieldInfo) -> str:
    kinds = (field.annotation, *get_args(field.annotation))
    if choices := [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]:
        return f"*One of:* {', '.join(f'`{json.dumps(choice)}`' for choice in choices)}."
    inner = [each for kind in kinds[1:] for info in get_args(kind) for each in getattr(info, "metadata", ())]
    bounds = [
        f"{_BOUNDS[type(bound)]} {getattr(bound, type(bound).__name__.lower()):,}"
        for bound in (*field.metadata, *inner)
        if type(bound) in _BOUNDS
    ]
    return f"*{', '.join(bounds).capitalize()}.*" if bounds else ""
