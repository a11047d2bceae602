"""Prometheus metrics. No label comes from a tenant's data.

With several workers, each writes to files in PROMETHEUS_MULTIPROC_DIR, and whichever is asked sums them.
"""

import os
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from muninn.operations.faults import DEGRADED_RECALL
from muninn.operations.scheduling.background import OWN_JOBS
from muninn.operations.scheduling.upkeep import JOBS

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60)
"""Seconds. They are densest around the few milliseconds of a recall, and reach to a slow batch."""
_MOST_SERIES = 4000
"""Past this many, new routes are counted as "other", so that the number of series is bounded."""


class Metrics:
    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()
        if os.environ.get(SHARED_FOLDER):
            self._registry = CollectorRegistry()
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]

        def gauge(name: str, meaning: str, over_workers: Any = "livesum") -> Gauge:
            return Gauge(f"muninn_{name}", meaning, registry=own, multiprocess_mode=over_workers)

        self._requests = Counter(
            "muninn_requests", "Requests, by how they ended.", ("surface", "route", "code"), registry=own
        )
        self._seconds = Histogram(
            "muninn_request_seconds",
            "From a request's admission to its result.",
            ("surface", "route"),
            buckets=_BUCKETS,
            registry=own,
        )
        self.reloads = Counter("muninn_config_reloads", "Reloads, in each worker.", ("result",), registry=own)
        self.workers = gauge("workers", "Worker processes that are serving.")
        self.running = gauge("requests_running", "Requests that have a thread.")
        self.waiting = gauge("requests_waiting", "Requests that wait for a thread.")
        self.store_up = gauge(
            "store_up", "Whether every worker reached the store at its last check.", "livemin"
        )
        self.loop_lag = gauge(
            "event_loop_lag_seconds", "How late the slowest event loop last woke.", "livemax"
        )
        self._degraded = Counter("muninn_degraded_recalls", "Recalls that lacked vectors.", registry=own)
        self._failures = Counter("muninn_upkeep_failures", "Failed turns of upkeep.", ("task",), registry=own)
        for job in (*JOBS, *OWN_JOBS):  # or the first failure would not be an increase
            self._failures.labels(job)
        self._down = Gauge(
            "muninn_service_down",
            "Whether any worker failed to use a service at its last check.",
            ("service",),
            registry=own,
            multiprocess_mode="livemax",
        )
        self._series: dict[tuple[str, str, str], tuple[Counter, Histogram]] = {}

    def count(self, surface: str, route: str, code: str, seconds: float) -> None:
        if not (series := self._series.get((surface, route, code))):
            route = route if len(self._series) < _MOST_SERIES else "other"
            series = self._requests.labels(surface, route, code), self._seconds.labels(surface, route)
            self._series[surface, route, code] = series
        series[0].inc()
        series[1].observe(seconds)

    def count_trouble(self, trouble: str) -> None:
        (self._degraded if trouble == DEGRADED_RECALL else self._failures.labels(trouble)).inc()

    def show_outages(self, outages: dict[str, bool]) -> None:
        for service, is_down in outages.items():
            self._down.labels(service).set(is_down)

    def render(self) -> bytes:
        """Return the metrics as text. It may read files, so call it on a thread."""
        return generate_latest(self._registry)
