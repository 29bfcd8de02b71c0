"""The worker that `wayin serve` includes. It is a process, because a busy thread would hold up every request."""

from __future__ import annotations

import logging
import secrets
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from wayin_service.logs import log
from wayin_service.settings import Settings

_LOOK_SECONDS = 0.1
_LONGEST_PAUSE = 10.0
_STOP_SECONDS = 5.0


@contextmanager
def own_worker(settings: Settings) -> Iterator[None]:
    stopping = threading.Event()
    supervisor = threading.Thread(target=_supervise, args=(settings, stopping))
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()


def _supervise(settings: Settings, stopping: threading.Event) -> None:
    # Each child has the same id, so DBOS resumes the last one's task at once. -P keeps the current folder off its path.
    command = [sys.executable, "-P", "-c", "from wayin_service.cli import main; main()", "worker"]
    command += [f"--data-dir={settings.data_dir}", f"--child={secrets.token_hex(8)}"]
    pause = 0.0
    while settings.serve_worker and not stopping.wait(pause):
        started = time.monotonic()
        try:
            status = _run(command, stopping)
        except OSError as error:
            log("worker not started", logging.ERROR, error)
        else:
            if not stopping.is_set():
                log("worker died", logging.ERROR, status=status)
        is_flapping = time.monotonic() - started < _LONGEST_PAUSE
        pause = min(2 * pause + _LOOK_SECONDS, _LONGEST_PAUSE) if is_flapping else 0.0


def _run(command: list[str], stopping: threading.Event) -> int:
    """The child stops when its input closes, which also happens if this process is killed."""
    with subprocess.Popen(command, stdin=subprocess.PIPE) as child:
        while child.poll() is None and not stopping.wait(_LOOK_SECONDS):
            pass
        try:
            child.communicate(timeout=_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
    return child.returncode
