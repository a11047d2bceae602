"""Rate limits that every node shares, in Redis."""

import asyncio
import json
from collections.abc import Sequence

from redis.asyncio import Redis

from muninn.model.settings import RedisSettings
from muninn.serving.limits import Buckets, Limit, Refusal
from muninn.store.hot.redis_link import RedisLink, source_of
from muninn.store.hot.tier import HotTierDown

_AT_ONCE = 500
"""Requests in one script call. Redis runs nothing else meanwhile, so it is kept short."""

_Verdict = tuple[int, int] | None
"""As `rates.lua` gives it. None if Redis gave none."""


class RedisBuckets:
    """Counts requests in Redis. One call is under way at a time, and the requests that arrive meanwhile share the
    next.
    """

    def __init__(self, settings: RedisSettings, fallback: Buckets) -> None:
        """`fallback` counts while Redis does not answer."""
        self._link = RedisLink(settings)
        self._client = self._link.connect(Redis)
        self._script = self._client.register_script(source_of("rates"))
        self._fallback = fallback
        self._waiting: list[tuple[Sequence[Limit], asyncio.Future[_Verdict]]] = []
        self._asking: asyncio.Task[None] | None = None

    async def take(self, limits: Sequence[Limit]) -> Refusal | None:
        answer: asyncio.Future[_Verdict] = asyncio.get_running_loop().create_future()
        self._waiting.append((limits, answer))
        if self._asking is None or self._asking.done():
            self._asking = asyncio.create_task(self._ask())
        if (verdict := await answer) is None:
            return await self._fallback.take(limits)
        place, wait = verdict
        return Refusal(limits[place - 1], wait / 1e6) if place else None

    async def close(self) -> None:
        self._link.close()
        if self._asking:
            await self._asking
        await self._client.aclose()

    async def _ask(self) -> None:
        while batch := self._waiting[:_AT_ONCE]:
            del self._waiting[:_AT_ONCE]
            verdicts: list[_Verdict] = [None] * len(batch)
            try:
                with self._link.trying():
                    verdicts = await self._script(args=[json.dumps([self._spelt(each) for each, _ in batch])])
            except HotTierDown:  # after a failover, the connection would go on leading to a replica
                await self._client.connection_pool.disconnect()
            finally:
                for (_, answer), verdict in zip(batch, verdicts, strict=True):
                    if not answer.done():
                        answer.set_result(verdict)

    def _spelt(self, limits: Sequence[Limit]) -> list[tuple[str, float, float]]:
        return [(self._link.key("rate", each.rate, each.name), each.rate, each.burst) for each in limits]
