"""What one open store keeps in this process, with each tenant's policy."""

import logging
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from muninn.config.master_keys import master_keys
from muninn.inference.llm import LlmFunction, open_llm
from muninn.model.caches import erasable_cache
from muninn.model.errors import MuninnError
from muninn.model.interrupts import Alarm
from muninn.model.settings import TENANT_SECTIONS, Settings
from muninn.model.weights import WeightSpec
from muninn.operations.audit_trail import AuditTrail
from muninn.operations.embedding_model import Binding
from muninn.search.indexing.mirror import Catalog
from muninn.search.ranking.request import Ranking
from muninn.search.vectors.choice import VectorIndexes
from muninn.store.hot import open_hot_tier
from muninn.store.store import Store
from muninn.store.tables import tenants
from muninn.text.masking import Masker

WEIGHTS = "weights/"
"""With an agent's name, the name of the stored setting that holds its weights."""


@dataclass(frozen=True)
class Policy:
    """What holds for one tenant: the configuration, overlaid with what its admins have set."""

    base: Settings
    stored: Mapping[str, Any]
    revision: int | None = None
    secret: bytes | None = None

    @cached_property
    def settings(self) -> Settings:
        sections = {name: getattr(self.base, name) for name in TENANT_SECTIONS if name in self.stored}
        return self.base.model_copy(
            update={
                name: type(old)(**{**old.model_dump(), **self.stored[name]}) for name, old in sections.items()
            }
        )

    @cached_property
    def masker(self) -> Masker:
        return Masker(self.settings.masking, self.secret or b"", self.settings.people.region)

    def weights(self, agent: str) -> tuple[WeightSpec | None, ...]:
        """The layers of an agent's weights, lowest first."""
        return self.settings.retrieval.default_weights, self.stored.get(WEIGHTS + agent)


_log = logging.getLogger("muninn")
_POLICIES = 4096
"""The tenants whose settings stay parsed. It is more than one process serves at a time."""
_RANKINGS = 64
"""Rankings that are kept for a repeated query. Repeats come soon after the first, so few are needed."""


@dataclass(slots=True)
class KeptRanking:
    """Where a recent search keeps its ranking, so that a repeat of it only has to fetch the hits."""

    value: tuple[Ranking, range] | None = None
    """The ranking, and the clock times until one of its rows expires."""


class Runtime:
    def __init__(self, url: str, settings: Settings, llm: LlmFunction | None = None) -> None:
        self.settings = settings
        self.binding = Binding(settings.embedding)
        self.llm = open_llm(settings.llm, llm)
        self.consolidating: dict[tuple[int, str], threading.Lock] = {}
        """By process and tenant: held by the thread that has the LLM at work."""
        self.work_waits = Alarm()
        """Rung when something was queued that should not wait for the next round of upkeep."""
        self.vector_indexes = VectorIndexes(settings, self.work_waits.ring)
        self.store = Store(url, settings.storage, master_keys(settings.encryption))
        try:
            self.hot = open_hot_tier(self.store, settings)
        except MuninnError:
            self.store.close()
            raise
        self.trail = AuditTrail(self.store)
        self.catalog = Catalog(self.store, settings.storage, self.vector_indexes, self.work_waits.ring)
        self.rankings = erasable_cache(_RANKINGS)(lambda *key: KeptRanking())
        self.active_tenants: set[str] = set()
        """Those that this process has used, and so keeps up."""
        self.policy = erasable_cache(_POLICIES)(self._policy)

    def adopt(self, settings: Settings) -> None:
        self.settings = settings
        self.policy.cache_clear()
        self.rankings.cache_clear()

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
            self.vector_indexes.close()
