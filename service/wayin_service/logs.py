"""One JSON object per line on standard error.

An exception's message can quote an applicant's value, so only its type, code and frames are written.
"""

from __future__ import annotations

import logging
import sys
import threading
import traceback
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_root = logging.getLogger()


def configure_logs(level: str) -> None:
    """Send every library's warnings, and uncaught exceptions, through `log`."""
    logging.basicConfig(level=level.upper(), handlers=[_Relay(logging.WARNING)], force=True)
    logging.captureWarnings(True)
    sys.excepthook = lambda _kind, error, _trace: log("uncaught exception", logging.ERROR, error)
    threading.excepthook = lambda hook: log("uncaught exception", logging.ERROR, hook.exc_value)


def log(event: str, level: int = logging.INFO, error: BaseException | None = None, **fields: object) -> None:
    """Write one line. `event` and `fields` must hold nothing that came from an applicant."""
    if level < _root.level:
        return
    line = {"time": datetime.now(UTC), "level": logging.getLevelName(level).lower(), "event": event, **fields}
    if current := request_id.get():
        line["request_id"] = current
    if error:
        line["exceptions"] = _chain(error)
    with suppress(OSError):  # a full disk under the log must not fail the request
        sys.stderr.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE).decode())


class _Relay(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        """Write a library's record without its text, which may repeat an exception's message."""
        error = record.exc_info[1] if record.exc_info else sys.exception()
        event = str(record.msg).strip() if record.name.startswith("uvicorn") else "library message"
        log(event, record.levelno, error, logger=record.name, source=f"{record.pathname}:{record.lineno}")


def _chain(error: BaseException | None) -> list[dict[str, object]]:
    chain: list[dict[str, object]] = []
    while error and len(chain) < 8:
        frames = [
            f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
            for frame, line in traceback.walk_tb(error.__traceback__)
        ]
        code = next(
            filter(None, (getattr(error, key, None) for key in ("sqlstate", "sqlite_errorname", "errno"))), None
        )
        chain.append({"type": type(error).__qualname__, "code": code, "frames": frames[-30:]})
        error = error.__cause__ or error.__context__
    return chain
