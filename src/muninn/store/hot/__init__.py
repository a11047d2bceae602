"""The hot tier: working memory, and messages between nodes. It is in the database, or in Redis."""

from muninn.model.errors import missing_extra
from muninn.model.settings import Settings
from muninn.store.hot.in_database import InDatabase
from muninn.store.hot.tier import HotTier
from muninn.store.store import Store


def open_hot_tier(store: Store, settings: Settings) -> HotTier:
    """The hot tier that the settings ask for. It connects at first use, so a store opens while Redis is down."""
    if settings.redis.url is None:
        return InDatabase(store)
    try:
        from muninn.store.hot.in_redis import InRedis
    except ImportError as error:
        raise missing_extra("Redis", "redis") from error
    return InRedis(store, settings.redis)
