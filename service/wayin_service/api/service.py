"""What routes share, and the threads that keep it fresh."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from anyio import CapacityLimiter

from wayin_service import metrics
from wayin_service.api.bodies import Intake
from wayin_service.api.gate import Gate
from wayin_service.api.runner import Runner
from wayin_service.api.warm import warm_up
from wayin_service.jobs.queue import Queue
from wayin_service.logs import log
from wayin_service.settings import REFRESH_SECONDS, Settings
from wayin_service.store import Store

_EXPIRY_SECONDS = 60.0


class Service:
    def __init__(self, settings: Settings, store: Store, *, is_loopback: bool = True) -> None:
        self.settings, self.store = settings, store
        self.gate = Gate(store.keys, settings.max_requests_per_second, is_loopback=is_loopback)
        self.intake, self.runner = Intake(settings.max_stall_seconds), Runner(settings)
        self.queue = Queue(store, settings.max_queued_jobs)
        self.file_readers = CapacityLimiter(2)  # a small file can unpack to a large table
        self.is_warm, self.has_database = False, True
        self._stopping = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._refresh()
        threading.Thread(target=self._warm, daemon=True).start()
        for work, seconds in ((self._refresh, REFRESH_SECONDS), (self._expire, _EXPIRY_SECONDS)):
            threading.Thread(target=self._repeat, args=(work, seconds), daemon=True).start()
        try:
            yield
        finally:
            self._stopping.set()

    def _repeat(self, work: Callable[[], None], seconds: float) -> None:
        while not self._stopping.is_set():
            work()
            self._stopping.wait(seconds)

    def _warm(self) -> None:
        warm_up(self.store)
        self.is_warm = True
        log("ready")

    def _refresh(self) -> None:
        """Pick up what other processes changed, so that no request has to ask the database."""
        try:
            self.gate.refresh()
            self.store.models.refresh()
        except Exception as error:
            if self.has_database:
                log("database lost", logging.ERROR, error)
            self.has_database = False
        else:
            if not self.has_database:
                log("database back", logging.WARNING)
            self.has_database = True
        metrics.DATABASE_UP.set(self.has_database)

    def _expire(self) -> None:
        try:
            if count := self.store.records.expire():
                log("records expired", count=count)
        except Exception as error:
            log("records not expired", logging.WARNING, error)
