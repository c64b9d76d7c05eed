"""One app's Prometheus metrics. Every label's values are fixed by the code or the settings."""

import math
from collections.abc import Iterator
from http import HTTPMethod
from typing import Literal

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gateway.monitoring.monitor import Monitor

ToolOutcome = Literal["ok", "error", "failed"]
"""`error` is an answer that the assistant was given. `failed` is a fault of the server's."""

_OTHER = "other"
_METHODS = frozenset(HTTPMethod)
_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 5, 20)
_SIGN_INS = {"/sign-in": "password", "/v1/auth/login": "password", "/sign-in/token": "token"}
_SIGN_IN_FAILURES = {401: "wrong", 429: "limited"}


class Metrics:
    def __init__(self, monitor: Monitor) -> None:
        self.registry = CollectorRegistry()
        self._requests = self._counter("requests", "HTTP requests.", "method", "route", "status")
        self._request_seconds = self._histogram("request", "Time to answer a request.", "route")
        self._tool_calls = self._counter("tool_calls", "MCP tool calls.", "tool", "outcome")
        self._tool_seconds = self._histogram("tool_call", "Time to run a tool.", "tool")
        self._sign_in_failures = self._counter(
            "sign_in_failures", "Sign-ins that were refused.", "way", "reason"
        )
        # From zero, or `increase` would miss the first failures.
        for way in _SIGN_INS.values():
            for reason in _SIGN_IN_FAILURES.values():
                self._sign_in_failures.labels(way, reason)
        if monitor.center:
            waits = self._histogram("write_wait", "Time that a writer waited for its turn.")
            monitor.center.store.on_write_wait.append(waits.observe)
        self.registry.register(_Gauges(monitor))
        ProcessCollector("memories", registry=self.registry)

    def count_request(self, method: str, route: str | None, status: int, seconds: float) -> None:
        """`route` is the template that matched, and never the path."""
        method, route = method if method in _METHODS else _OTHER, route or _OTHER
        self._requests.labels(method, route, status).inc()
        self._request_seconds.labels(route).observe(seconds)
        if status in _SIGN_IN_FAILURES and route in _SIGN_INS:
            self._sign_in_failures.labels(_SIGN_INS[route], _SIGN_IN_FAILURES[status]).inc()

    def count_tool_call(self, tool: str | None, outcome: ToolOutcome, seconds: float) -> None:
        """`tool` is None unless it is on the allowlist."""
        self._tool_calls.labels(tool or _OTHER, outcome).inc()
        self._tool_seconds.labels(tool or _OTHER).observe(seconds)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"memories_{name}", meaning, labels, registry=self.registry)

    def _histogram(self, name: str, meaning: str, *labels: str) -> Histogram:
        name = f"memories_{name}_seconds"
        return Histogram(name, meaning, labels, registry=self.registry, buckets=_SECONDS)


class _Gauges(Collector):
    """The server's state, read at each scrape. What this server does not have is left out."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def collect(self) -> Iterator[Metric]:
        monitor = self._monitor
        info = GaugeMetricFamily("memories_info", "The server's version.", labels=["version"])
        info.add_metric([monitor.version], 1)
        yield info
        if monitor.center:
            yield _gauge("locked", "1 while the vaults are locked.", monitor.center.store.is_locked)
        if search := monitor.search:
            yield _gauge("embedding_backlog", "Notes that wait for their vectors.", search.backlog)
            yield _gauge("index_bytes", "Memory held by search indexes.", search.index_bytes)
        if disk := monitor.disk:
            yield _gauge("disk_free_bytes", "Free on the stores' fullest disk.", disk.free_bytes)
            yield _gauge("disk_total_bytes", "The size of that disk.", disk.total_bytes)
        if (backup := monitor.backup) and backup.every_hours:
            age = math.inf if backup.last_at is None else monitor.clock() - backup.last_at
            yield _gauge("backup_age_seconds", "Since the last scheduled backup.", age)
            yield _gauge("backup_failing", "1 while a due backup fails.", bool(backup.failure))


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"memories_{name}", meaning, value)
