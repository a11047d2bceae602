"""Backing up and restoring a whole store. They name files of this machine, so no server offers them."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from muninn.model.backups import BackedUp, Restored
from muninn.model.callers import DEFAULT_NAME, Caller
from muninn.model.errors import Damaged
from muninn.model.receipts import Receipt
from muninn.model.settings import EncryptionSettings, QdrantSettings, RedisSettings, Settings
from muninn.operations.call import Call
from muninn.operations.exchange.replaced_store import ReplacedStore
from muninn.operations.oversight.inspection import check
from muninn.operations.privacy.replay import replay_erasures
from muninn.operations.runtime import Runtime
from muninn.store import backup
from muninn.store.database import POSTGRES
from muninn.store.tables.receipts import has as has_receipt

_OPERATOR = Caller(DEFAULT_NAME, "restore")


def back_up(url: str, file: Path, settings: Settings, *, replace: bool = False) -> BackedUp:
    """Copy one moment of the store, while it is in use, and check it. One that fails replaces no earlier backup.

    An encrypted store's rows are copied as they are, so only the check needs the key.
    """

    def verify(copy: str, encrypted: bool) -> None:
        own = settings if encrypted else settings.model_copy(update={"encryption": EncryptionSettings()})
        with _opened(copy, own) as runtime:
            check(Call(runtime, _OPERATOR))

    return backup.save(url, file, settings.storage, verify, replace=replace)


def restore(
    file: Path, url: str, settings: Settings, *, receipts: Sequence[Receipt] = (), replace: bool = False
) -> Restored:
    """Make a store of a backup, check it, and erase again what the receipts name. If it raises, there is none.

    The erasures, legal holds and revoked keys of a store that it replaces go on applying.
    """

    def verify(copy: str) -> Restored:
        is_there = not url.startswith(POSTGRES) and backup.sqlite.path_of(url).is_file()
        replaced = ReplacedStore(url if is_there else None, settings)
        try:
            with _opened(copy, settings) as runtime:
                checked = check(Call(runtime, _OPERATOR))
                replaced.release_holds(runtime.store)
                given = {each.id for each in receipts}
                later = [
                    each
                    for each in replaced.receipts
                    if each.id not in given and not has_receipt(runtime.store.reader(each.tenant), each.id)
                ]
                replayed = replay_erasures.function(Call(runtime, _OPERATOR), [*receipts, *later])
                replaced.carry_over(runtime.store)
                if any(each.outcome == "erased" for each in replayed):
                    checked = check(Call(runtime, _OPERATOR))
                tenants = len(runtime.store.tenants())
        except Damaged as error:
            problems = "".join(f"\n{line}" for line in str(error).splitlines()[1:]) or f" {error}"
            raise Damaged(
                f"{file} is damaged, and was not restored. Try an older backup.{problems}"
            ) from error
        return Restored(
            store="",
            tenants=tenants,
            replayed=tuple(replayed),
            unread=tuple(replaced.unread),
            **dict(checked),
        )

    restored, store, aside = backup.load(file, url, settings.storage, verify, replace=replace)
    return restored.model_copy(update={"store": store, "set_aside": aside and str(aside)})


def _opened(copy: str, settings: Settings) -> closing[Runtime]:
    """The copy may be a rehearsal, and must not touch the services of the store in use."""
    alone = settings.model_copy(update={"redis": RedisSettings(), "qdrant": QdrantSettings()})
    return closing(Runtime(copy, alone))
