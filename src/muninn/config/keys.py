"""Every key that a user can set, read off the settings' classes. A key is dotted: `storage.data_dir`."""

from collections.abc import Iterator

from pydantic.fields import FieldInfo

from muninn.model.settings import Settings
from muninn.model.settings.section import Section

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
