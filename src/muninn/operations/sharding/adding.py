"""Matching `storage.shards` with the shards that the store is known to have, and taking in new ones."""

import logging
from contextlib import ExitStack, closing
from functools import partial
from typing import NamedTuple

from muninn.config.master_keys import master_keys
from muninn.model.errors import InvalidInput, Unavailable
from muninn.model.settings import Settings
from muninn.store.database import Database, open_database
from muninn.store.migrate import migrate
from muninn.store.store import Store
from muninn.store.tables import placements
from muninn.store.tables.placements import Mark

_log = logging.getLogger("muninn")


class Listed(NamedTuple):
    url: str
    id: str | None
    name: str
    fault: str | None = None
    """Why it could not be reached."""


def enrol(settings: Settings) -> tuple[dict[str, str], list[Listed]]:
    """The store's members, as `Mark` has them, and what is at each URL. Safe when processes start together."""
    reached: dict[str, Database] = {}
    faults: dict[str, str] = {}
    with ExitStack() as opened:
        for url in settings.storage.shards:
            try:
                database = opened.enter_context(closing(open_database(url, settings.storage)))
                migrate(database)
                if placements.mark(database).id is None:
                    database.write(placements.take_id, tenant=None)
                reached[url] = database
            except Unavailable as error:
                faults[url] = str(error)
        # Before the marks: a database that is in use by then, and has no mark after, was never a shard.
        used = [url for url, database in reached.items() if not placements.is_empty(database)]
        marks = _marks(reached)
        removed = _removed(marks)
        for url in [url for url, mark in marks.items() if mark.id in removed]:
            _log.warning("%s was removed from the store. Take it out of storage.shards.", reached[url].name)
            del reached[url], marks[url]
        if faults and (not marks or not all(mark.members for mark in marks.values())):
            raise Unavailable(
                " ".join(
                    ["A store gets new shards only while all are up."] * bool(marks) + [*faults.values()]
                )
            )
        if not any(mark.members for mark in marks.values()):
            _found(reached, marks, used)
            marks = _marks(reached)
        members = _members(reached, marks, removed, len(faults))
        if not faults and any(members.keys() - mark.members - mark.removed for mark in marks.values()):
            _join(settings, reached, marks, members)
    return members, [
        Listed(url, marks[url].id, reached[url].name)
        if url in reached
        else Listed(url, None, f"number {number} of storage.shards", faults[url])
        for number, url in enumerate(settings.storage.shards, 1)
        if url in reached or url in faults
    ]


def _marks(reached: dict[str, Database]) -> dict[str, Mark]:
    marks = {url: placements.mark(database) for url, database in reached.items()}
    names: dict[str | None, str] = {}
    for url, mark in marks.items():
        if mark.id in names:
            raise InvalidInput(
                f"storage.shards has one shard twice, or a copy of it: {names[mark.id]} and {reached[url].name}."
            )
        names[mark.id] = reached[url].name
    return marks


def _removed(marks: dict[str, Mark]) -> set[str]:
    """The home shard is told last, so the others' word counts only while it is down."""
    if home := next((mark for mark in marks.values() if mark.id == mark.home), None):
        return set(home.removed)
    return {id for mark in marks.values() for id in mark.removed if id != mark.id}


def _found(reached: dict[str, Database], marks: dict[str, Mark], used: list[str]) -> None:
    if len(used) > 1:
        raise InvalidInput(
            f"{' and '.join(reached[url].name for url in used)} each hold a store. List one of them with empty "
            "databases, and bring in the others' tenants with `muninn copy`."
        )
    home = reached[min(used or reached, key=lambda url: str(marks[url].id))]
    home.write(partial(placements.found, name=home.name), tenant=None)


def _members(
    reached: dict[str, Database], marks: dict[str, Mark], removed: set[str], down: int
) -> dict[str, str]:
    homes = {mark.home: reached[url].name for url, mark in marks.items() if mark.members}
    if len(homes) > 1:
        raise InvalidInput(
            f"{' and '.join(homes.values())} are shards of different stores. Check storage.shards."
        )
    known = {id: name for mark in marks.values() for id, name in mark.members.items() if id not in removed}
    listed = {str(mark.id): reached[url].name for url, mark in marks.items()}
    if len(missing := [f"{id} (once {known[id]})" for id in known if id not in listed]) > down:
        strangers = "".join(f" {name} is not it." for id, name in listed.items() if id not in known)
        raise InvalidInput(
            f"storage.shards lacks the shard {' and '.join(missing)}, whose tenants would seem to have no "
            f"memories.{strangers} List it, or a restored backup of it."
        )
    return known | listed


def _join(
    settings: Settings, reached: dict[str, Database], marks: dict[str, Mark], members: dict[str, str]
) -> None:
    home = next(url for url, mark in marks.items() if mark.id == mark.home)
    # Opening it checks the master key, and gives a new store the root key that all its shards will share.
    keys = master_keys(settings.encryption)
    with closing(Store(home, settings.storage, keys, shard=marks[home].id)) as store:
        inherited = placements.inheritance(store.database)
    for url in reached:  # before any is told of them, since one that is refused must not be missed later
        if not marks[url].members:
            own = {id: members[id] for id in (str(marks[home].id), str(marks[url].id))}
            _tell(reached[url], own, inherited)
    for database in reached.values():
        _tell(database, members, inherited)


def _tell(database: Database, members: dict[str, str], inherited: tuple[str | None, bytes | None]) -> None:
    join = partial(placements.join, name=database.name, members=members, inherited=inherited)
    database.write(join, tenant=None)
