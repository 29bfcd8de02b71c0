"""What the measurements share: a folder, a real server, real commands and a clock."""

import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil

from benchmarks.http import drive, wire
from tests.service.server import WAYIN, Server, wait_for

_SPAN = 0.3  # seconds to spend on repeating what is quick
# With the collector as it comes, a floor would take longer than the command.
_AS_COMMANDS_DO = "import atexit, gc; gc.set_threshold(50_000); atexit.register(gc.freeze)"


class Bench:
    def __init__(self, folder: Path, stack: ExitStack, *, counts_cpu: bool) -> None:
        self.folder, self._stack, self._counts_cpu = folder, stack, counts_cpu
        self._served: list[int] = []

    @cached_property
    def server(self) -> Server:
        """Start on first use. The first job waits for the worker, so that no measurement does."""
        server = self.__dict__["server"] = self._stack.enter_context(Server(self.folder / "server"))
        self.job("audits", {"model": "mortgage", "dataset": "example"})
        self._served = [server.process.pid, *(each.pid for each in psutil.Process(server.process.pid).children())]
        return server

    def file(self, name: str, content: bytes) -> Path:
        (path := self.folder / name).write_bytes(content)
        return path

    def post(self, path: str, **request: Any) -> dict[str, Any]:
        response = self.server.http.post(f"/v1/{path}", **request)
        assert response.is_success, response.text
        return response.json()

    def job(self, kind: str, body: dict[str, Any]) -> str:
        """Run a job to its end, and return its path."""
        path = f"/v1/jobs/{self.post(kind, json=body)['id']}"
        ended = wait_for(lambda: (job := self.server.http.get(path).json())["finished_at"] and job, 600)
        assert ended["state"] == "succeeded", ended
        return path

    def seconds(self, work: Callable[[], object]) -> float:
        """Return the median of as many runs as fit the span. Only a run that outlasts it counts with no warming."""
        times, end = [], time.monotonic() + _SPAN
        while not times or time.monotonic() < end:
            start = self._now()
            work()
            times.append(self._now() - start)
        return statistics.median(times[1:] or times)

    def round_trip(self, path: str, bodies: list[object]) -> float:
        """Return the median time of prepared requests on one open connection."""
        server, requests = self.server, [wire("", path, body) for body in bodies]
        start = self._now()
        times = drive(server, requests, span=_SPAN)
        return (self._now() - start) / len(times) if self._counts_cpu else statistics.median(times[1:] or times)

    def command(self, *arguments: object) -> float:
        return self._process(WAYIN, *arguments)

    def script(self, code: str, *arguments: object) -> float:
        return self._process(sys.executable, "-c", f"{_AS_COMMANDS_DO}\n{code}", *arguments)

    def _process(self, *words: object) -> float:
        return self.seconds(lambda: subprocess.run(list(map(str, words)), check=True, capture_output=True))

    def _now(self) -> float:
        if not self._counts_cpu:
            return time.perf_counter()
        ended = resource.getrusage(resource.RUSAGE_CHILDREN)
        served = sum(time.clock_gettime(~pid << 3 | 2) for pid in self._served)  # Linux's clock_getcpuclockid
        return time.process_time() + ended.ru_utime + ended.ru_stime + served
