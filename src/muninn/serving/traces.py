"""OpenTelemetry traces: a span for each request, sent to the collector that the settings name."""

import time
from collections.abc import Mapping

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_PATH = "/v1/traces"
_EXPORT_TIMEOUT = 3
"""Seconds. A collector that is down must not hold up a server that is stopping."""


class Traces:
    def __init__(self, endpoint: str, version: str) -> None:
        named = Resource.create({"service.name": "muninn", "service.version": version})
        self._provider = TracerProvider(resource=named.merge(OTELResourceDetector().detect()))
        exporter = OTLPSpanExporter(endpoint.rstrip("/").removesuffix(_PATH) + _PATH, timeout=_EXPORT_TIMEOUT)
        self._provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = self._provider.get_tracer("muninn", version)
        self._propagator = TraceContextTextMapPropagator()

    def record(
        self,
        name: str,
        traceparent: str | None,
        seconds: float,
        about: Mapping[str, str | float],
        failed: bool,
    ) -> str:
        """Add the span of a request that has just ended, and return the id of its trace."""
        now = time.time_ns()
        span = self._tracer.start_span(
            name,
            self._propagator.extract({"traceparent": traceparent} if traceparent else {}),
            SpanKind.SERVER,
            {f"muninn.{label}": value for label, value in about.items()},
            start_time=now - int(seconds * 1e9),
        )
        if failed:
            span.set_status(StatusCode.ERROR)
        span.end(now)
        return f"{span.get_span_context().trace_id:032x}"

    def close(self) -> None:
        self._provider.shutdown()
