"""What every request passes through: its id, the check of its source, one log line and its metrics."""

from __future__ import annotations

import asyncio
import os
import re
import time
from collections.abc import Sequence
from functools import cache
from http import HTTPMethod

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wayin.errors import InputError
from wayin_service import metrics
from wayin_service.api.errors import error_response
from wayin_service.api.gate import Gate
from wayin_service.api.routing import Guarded
from wayin_service.errors import Unavailable
from wayin_service.logs import log, request_id

_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
_METHODS = frozenset(HTTPMethod.__members__)


class Front:
    def __init__(self, app: ASGIApp, gate: Gate, direct: Sequence[Guarded]) -> None:
        self._app, self._gate, self._direct = app, gate, direct

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 0
        headers = scope["wayin.headers"] = dict(scope["headers"])
        given = headers.get(b"x-request-id")
        identity = given.decode() if given and _REQUEST_ID.fullmatch(given) else os.urandom(8).hex()
        request_id.set(identity)

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                stamps = (b"x-request-id", identity.encode()), (b"x-content-type-options", b"nosniff")
                message["headers"] = [*message["headers"], *stamps]
            await send(message)

        try:
            self._gate.check_source(headers)
            if "\0" in scope["path"] or b"%00" in scope["query_string"]:  # PostgreSQL's text cannot hold it
                raise InputError("this holds a NUL character; remove it.", "url")
            await self._handler(scope)(scope, receive, stamped)
        except (Exception, asyncio.CancelledError) as error:
            if status:  # too late for an error's body: breaking the connection shows that the answer is cut short
                raise
            is_stopping = isinstance(error, asyncio.CancelledError)
            response = error_response(Unavailable("Wayin is stopping; try again shortly.") if is_stopping else error)
            await response(scope, receive, stamped)
        finally:
            # The route's pattern stands in for the path, which can hold a name or a reference.
            route, seconds = getattr(scope.get("route"), "path_format", "other"), time.perf_counter() - started
            method = scope["method"] if scope["method"] in _METHODS else "other"
            _series(method, route, status).observe(seconds)
            key = scope.get("wayin.key")
            log("request", method=method, route=route, status=status, ms=round(seconds * 1e3, 3), key=key and key.id)

    def _handler(self, scope: Scope) -> ASGIApp:
        """Go straight to a route that reads its own body, and leave every other request to FastAPI."""
        if scope["method"] == "POST":
            for route in self._direct:
                if match := route.path_regex.match(scope["path"]):
                    scope["route"], scope["path_params"] = route, match.groupdict()
                    return route.app
        return self._app


@cache
def _series(method: str, route: str, status: int) -> Histogram:
    return metrics.REQUEST_SECONDS.labels(method, route, status)
