"""Prometheus metrics of jobs. They are read from the database, so every API process reports all workers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import get_args

from prometheus_client import REGISTRY
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from wayin_service.errors import Unavailable
from wayin_service.jobs.kinds import KINDS
from wayin_service.store import Store
from wayin_service.store.jobs import ACTIVE, State
from wayin_service.store.tables import now
from wayin_service.store.workers import live_workers


class _JobMetrics(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with suppress(Unavailable):  # the other metrics matter most when the database is away
            counts, active = self._store.jobs.counts(), self._store.jobs.newest(states=ACTIVE)
            with self._store.database.read() as connection:
                workers = len(live_workers(connection))
            jobs = GaugeMetricFamily("wayin_jobs", "Stored jobs.", labels=["kind", "state"])
            for kind in KINDS:
                for state in get_args(State):
                    jobs.add_metric([kind, state], counts.get((kind, state), 0))
            yield jobs
            yield GaugeMetricFamily("wayin_workers", "Workers that are alive.", workers)
            for state in ACTIVE:
                ages = [(now() - job.created_at).total_seconds() for job in active if job.state == state]
                text = f"The age of the oldest {state} job."
                yield GaugeMetricFamily(f"wayin_oldest_{state}_job_seconds", text, max(ages, default=0))


@contextmanager
def job_metrics(store: Store) -> Iterator[None]:
    REGISTRY.register(collector := _JobMetrics(store))
    try:
        yield
    finally:
        REGISTRY.unregister(collector)
