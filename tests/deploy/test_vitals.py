"""The metrics of faults that a node works around."""

import re

import pytest
from support import OWN_VECTORS, vector
from support.qdrants import LoopbackQdrant
from support.redis_server import redis_server
from support.servers import Server, eventually


@pytest.mark.faults
def test_outages_degraded_recalls_and_failed_jobs_are_counted(tmp_path):
    with redis_server() as redis, LoopbackQdrant() as qdrant:
        environment = {
            "MUNINN_REDIS_URL": redis.url,
            "MUNINN_QDRANT_URL": qdrant.url,
            "MUNINN_QDRANT_PREFIX": qdrant.prefix,
            "MUNINN_QDRANT_THRESHOLD": "1",
            "MUNINN_EMBEDDING_PROVIDER": "none",
            "MUNINN_EMBEDDING_DIMENSION": str(OWN_VECTORS["embedding"]["dimension"]),
        }
        with Server(tmp_path, environment=environment) as server, server.client(server.key()) as client:

            def call(name, **arguments):
                return client.post(f"/api/v1/call/{name}", json=arguments).raise_for_status().json()

            def raised():
                ours = r"^muninn_((?:service_down|degraded_recalls_total|upkeep_failures_total)\S*) [1-9]"
                return set(re.findall(ours, client.get("/api/metrics").text, re.M))

            given = [*map(float, vector(1))]
            call("remember", content="Hello", vector=given)
            call("flush")
            call("recall", query="Hello", vector=given)
            call("recall", query="By keyword alone, as this store is set up")
            eventually(lambda: 'service="qdrant"} 0' in client.get("/api/metrics").text)
            assert raised() == set()

            redis.stop()
            qdrant.outage = 503
            assert call("recall", query="Hello", vector=given)["degraded"]
            counted = {"degraded_recalls_total", 'upkeep_failures_total{task="vectors"}'}
            down = {f'service_down{{service="{name}"}}' for name in ("redis", "qdrant")}
            eventually(lambda: raised() == counted | down)
            redis.start()
            qdrant.outage = None
            eventually(lambda: raised() == counted)
