"""Backing up and restoring a whole store. They name files of this machine, so no server offers them."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from muninn.model.backups import BackedUp, Restored
from muninn.model.callers import DEFAULT_NAME, Caller
from muninn.model.errors import Damaged
from muninn.model.receipts import Receipt
from muninn.model.settings import QdrantSettings, RedisSettings, Settings
from muninn.operations.call import Call
from muninn.operations.oversight.inspection import check
from muninn.operations.privacy.replay import replay_erasures
from muninn.operations.runtime import Runtime
from muninn.store import backup
from muninn.store.store import AS_FOUND, Store

_OPERATOR = Caller(DEFAULT_NAME, "restore")


def back_up(url: str, file: Path, settings: Settings, *, replace: bool = False) -> BackedUp:
    """Copy one moment of the store, while it is in use. It needs no encryption key, and decrypts nothing."""
    return backup.save(url, file, settings.storage, replace=replace)


def restore(
    file: Path, url: str, settings: Settings, *, receipts: Sequence[Receipt] = (), replace: bool = False
) -> Restored:
    """Make a store of a backup, check it, and erase again what the receipts name. If it raises, there is none."""
    # The copy may be a rehearsal, and must not touch the services of the store in use.
    settings = settings.model_copy(update={"redis": RedisSettings(), "qdrant": QdrantSettings()})

    def verify(copy: str) -> Restored:
        try:
            with closing(Runtime(copy, settings, shard=AS_FOUND)) as runtime:
                checked = check(Call(runtime, _OPERATOR))
                own = [each for each in receipts if _is_kept_by(runtime.store, each.tenant)]
                replayed = replay_erasures.function(Call(runtime, _OPERATOR), own)
                if any(each.outcome == "erased" for each in replayed):
                    checked = check(Call(runtime, _OPERATOR))
                tenants = len(runtime.store.tenants())
        except Damaged as error:
            problems = "".join(f"\n{line}" for line in str(error).splitlines()[1:]) or f" {error}"
            raise Damaged(
                f"{file} is damaged, and was not restored. Try an older backup.{problems}"
            ) from error
        return Restored(store="", tenants=tenants, replayed=tuple(replayed), **dict(checked))

    restored, store, aside = backup.load(file, url, settings.storage, verify, replace=replace)
    return restored.model_copy(update={"store": store, "set_aside": aside and str(aside)})


def _is_kept_by(store: Store, tenant: str) -> bool:
    return not store.shard or ((placed := store.placement(tenant)) is not None and placed.state == "here")
