import secrets

import pytest
from support.redis_server import redis_server

from muninn.store.hot import pubsub, redis_link


@pytest.fixture(scope="package")
def shared_redis():
    with redis_server() as server:
        yield server


@pytest.fixture(autouse=True)
def redis(shared_redis, no_user_settings, monkeypatch):
    """Each store that a test opens has its hot tier here. A test may leave it stopped or paused."""
    shared_redis.start()
    shared_redis.resume()
    with shared_redis.client() as client:
        client.flushall()
    monkeypatch.setenv("MUNINN_REDIS_URL", shared_redis.url)
    monkeypatch.setenv("MUNINN_REDIS_PREFIX", secrets.token_hex(4))
    monkeypatch.setenv("MUNINN_REDIS_TIMEOUT", "10")
    monkeypatch.setattr(redis_link, "COOLDOWN", 0.02)
    monkeypatch.setattr(pubsub, "COOLDOWN", 0.02)
    return shared_redis
