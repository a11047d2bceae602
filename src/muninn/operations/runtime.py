"""What one open store keeps in this process."""

import logging
import threading

from muninn.config.master_keys import master_keys
from muninn.inference.llm import LlmFunction, open_llm
from muninn.model.caches import erasable_cache
from muninn.model.errors import MuninnError
from muninn.model.interrupts import Alarm
from muninn.model.settings import Settings
from muninn.operations.audit_trail import Trail
from muninn.operations.embedding_model import Binding
from muninn.operations.tenant_policy import Policy
from muninn.search.indexing.catalog import Catalog
from muninn.search.large.qdrant_index import Outside
from muninn.search.ranking.repeats import Repeats
from muninn.store.hot import open_hot_tier
from muninn.store.store import Store
from muninn.store.tables import tenants

_log = logging.getLogger("muninn")
_POLICIES = 4096


class Runtime:
    def __init__(self, url: str, settings: Settings, llm: LlmFunction | None = None) -> None:
        self.settings = settings
        self.binding = Binding(settings.embedding)
        self.llm = open_llm(settings.llm, llm)
        self.consolidating: dict[tuple[int, str], threading.Lock] = {}
        """By process and tenant: held by the thread that has the LLM at work."""
        self.work_waits = Alarm()
        """Rung when something was queued that should not wait for the next round of upkeep."""
        self.outside = Outside(settings, self.work_waits.ring) if settings.qdrant.url else None
        self.store = Store(url, settings.storage, master_keys(settings.encryption))
        try:
            self.hot = open_hot_tier(self.store, settings.redis)
        except MuninnError:
            self.store.close()
            raise
        self.trail = Trail(self.store)
        self.catalog = Catalog(self.store, settings.storage, self.work_waits.ring, self.outside)
        self.repeats = Repeats()
        self.active_tenants: set[str] = set()
        """Those that this process has used, and so keeps up."""
        self.policy = erasable_cache(_POLICIES)(self._policy)

    def adopt(self, settings: Settings) -> None:
        self.settings = settings
        self.policy.cache_clear()
        self.repeats.clear()

    def _policy(self, tenant: str, revision: int | None) -> Policy:
        if revision is None:
            return Policy(self.settings, {})
        reader = self.store.reader(tenant)
        return Policy(self.settings, tenants.settings(reader), revision, tenants.secret(reader))

    def close(self) -> None:
        try:
            self.trail.close()
            self.catalog.save_checkpoints()
        except MuninnError as error:
            _log.warning("A checkpoint was not saved, so the next start will be slower: %s", error)
        finally:
            self.hot.close()
            self.store.close()
            if self.outside:
                self.outside.close()
