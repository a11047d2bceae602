"""People's attributes. Each stays with the space through which it was given, so that an unlink sorts them out."""

import json
import secrets
from collections.abc import Collection, Iterable
from typing import NamedTuple

from muninn.store.reader import Reader


class Given(NamedTuple):
    at: int
    value: str


Attributes = dict[str, Given]


def of(reader: Reader, spaces: Collection[int]) -> dict[int, Attributes]:
    found = reader.query(
        "SELECT space, body FROM profiles WHERE tenant = :tenant AND space IN :ids", ids=spaces
    )
    return {
        space: {
            key: Given(*given)
            for key, given in json.loads(reader.codec.unseal(space, "profile", body)).items()
        }
        for space, body in found
    }


def merged(profiles: Iterable[Attributes]) -> dict[str, tuple[str, ...]]:
    """The different values of each key, the latest first."""
    entries = sorted(
        (entry for profile in profiles for entry in profile.items()), key=lambda entry: entry[1].at
    )
    values: dict[str, list[str]] = {}
    for key, given in entries:
        values.setdefault(key, []).append(given.value)
    return {key: tuple(dict.fromkeys(reversed(each))) for key, each in values.items()}


def descriptions(profiles: Collection[Attributes]) -> list[dict[str, str]]:
    """Each different way in which a person is described: one identifier's values, and the latest of the rest."""
    latest = {key: values[0] for key, values in merged(profiles).items()}
    found = [latest, *(latest | {key: given.value for key, given in each.items()} for each in profiles)]
    return list({tuple(each.values()): each for each in found}.values())


def put(reader: Reader, space: int, attributes: Attributes) -> None:
    reader.query("DELETE FROM profiles WHERE tenant = :tenant AND space = :space", space=space)
    if attributes:
        reader.query(
            "INSERT INTO profiles (tenant, space, revision, body) VALUES (:tenant, :space, :revision, :body)",
            space=space,
            revision=secrets.randbits(32),
            body=reader.codec.seal(space, "profile", json.dumps(attributes).encode()),
        )
