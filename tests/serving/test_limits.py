import asyncio
import inspect
import json
from contextlib import ExitStack
from types import SimpleNamespace

import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from muninn import InvalidInput, MuninnError, RateLimited
from muninn.model import errors
from muninn.model.settings import ServerSettings
from muninn.serving import limits
from muninn.serving.errors import TABLE, Overloaded, TimedOut, TooLarge, failure
from muninn.serving.limits import Bodies, HostBuckets, Limit, check_size
from muninn.text.nesting import check_nesting

TEXT = st.text('[]{}"\\aé', max_size=12)
VALUES = st.recursive(
    TEXT, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3)
)


def depth(value):
    if isinstance(value, str):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


@given(VALUES, st.integers(124, 129))
def test_nesting_counts_the_structure_and_not_the_text(value, wrappings):
    for _ in range(wrappings):
        value = [value]
    body = json.dumps(value, ensure_ascii=False).encode()
    if depth(value) <= 128:
        check_nesting(body)
    else:
        with pytest.raises(InvalidInput, match="128 levels"):
            check_nesting(body)


def test_members_are_counted_for_each_object(monkeypatch):
    monkeypatch.setattr("muninn.text.nesting.MAX_MEMBERS", 3)
    full = {"a": "::", "b": [{"c": 1, "d": 2, "e": 3}] * 2, "f": {"g": 1}}
    check_nesting(json.dumps([full, full]).encode())
    with pytest.raises(InvalidInput, match="3 members"):
        check_nesting(json.dumps([full, full | {"h": 1}]).encode())


def test_a_body_may_reach_the_limit_and_not_pass_it():
    check_size(2000, settings := ServerSettings(max_body_bytes=2000))
    with pytest.raises(TooLarge, match="2,000 bytes"):
        check_size(2001, settings)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0)
    monkeypatch.setattr(limits, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def admitted(buckets, count, *limits):
    async def take():
        return [await buckets.take(limits) for _ in range(count)].count(None)

    return asyncio.run(take())


def test_a_bucket_allows_its_burst_and_then_its_rate(clock):
    buckets, limit = HostBuckets(), Limit("a", rate=10, burst=2)
    assert admitted(buckets, 50, limit) == 20
    clock.now += asyncio.run(buckets.take([limit])).wait
    assert admitted(buckets, 50, limit) == 1
    clock.now += 3600
    assert admitted(buckets, 50, limit) == 20


def test_a_refused_request_costs_no_bucket_anything(clock):
    buckets, wide = HostBuckets(), Limit("tenant", 10, 1)
    assert admitted(buckets, 50, wide, Limit("key", 3, 1)) == 3
    assert admitted(buckets, 50, wide) == 7


def test_workers_share_their_buckets_and_names_do_not(clock, tmp_path):
    one, other = HostBuckets(tmp_path / "buckets"), HostBuckets(tmp_path / "buckets")
    limits = [Limit(f"key {number}", 1, 1) for number in range(5000)]

    async def take(buckets):
        return [await buckets.take([limit]) for limit in limits].count(None)

    assert (asyncio.run(take(one)), asyncio.run(take(other))) == (5000, 0)


def test_every_error_has_its_own_row():
    kinds = {kind for _, kind in inspect.getmembers(errors, inspect.isclass) if issubclass(kind, MuninnError)}
    assert kinds - set(TABLE) == {MuninnError}
    assert all(row.grpc in grpc.StatusCode.__members__ for row in TABLE.values())


@pytest.mark.parametrize(
    ("error", "status", "code", "headers"),
    [
        (errors.Unauthenticated("x"), 401, "unauthenticated", {"www-authenticate": "Bearer"}),
        (TooLarge("x"), 413, "invalid_input", {}),
        (RateLimited("x", 0.2), 429, "rate_limited", {"retry-after": "1"}),
        (RateLimited("x", 2.1), 429, "rate_limited", {"retry-after": "3"}),
        (Overloaded("x"), 503, "unavailable", {"retry-after": "1"}),
        (TimedOut("x"), 504, "unavailable", {}),
        (KeyError("a memory"), 500, "internal", {}),
    ],
)
def test_what_a_client_is_told(error, status, code, headers):
    told = failure(error)
    assert (told.status, told.body["error"]["code"], told.headers) == (status, code, headers)
    assert "a memory" not in told.text


def test_large_bodies_have_a_limit_for_each_tenant_and_in_all():
    bodies, settings = Bodies(), ServerSettings(max_body_bytes=1 << 20)

    def hold(tenant, size=1 << 20):
        room = requests.enter_context(bodies.room(SimpleNamespace(tenant=tenant), settings))
        room(size // 2)
        room(size)

    for _ in range(2):  # The second round finds all the room given back.
        with ExitStack() as requests:
            for tenant in "ab":
                for _ in range(4):
                    hold(tenant)
                with pytest.raises(Overloaded):
                    hold(tenant)
            with pytest.raises(Overloaded):
                hold("c")
            hold("a", 1000)


def test_a_bucket_with_room_for_one_request_takes_the_first():
    buckets, limits = HostBuckets(), [Limit("key", 0.01, 100)]
    assert asyncio.run(buckets.take(limits)) is None
    assert asyncio.run(buckets.take(limits)).wait == pytest.approx(100, abs=5)
