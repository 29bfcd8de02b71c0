"""Request bodies: limited in size, in number and in time, and read as JSON."""

from __future__ import annotations

import asyncio
import codecs
from typing import Any

import orjson
from fastapi import Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from wayin.errors import InputError
from wayin_service.errors import Overloaded

OPTIONS_BYTES = 2**21
_FULL_BODIES = 4  # the bodies in progress may add up to this many at their size limit
_BYTES_PER_OBJECT = 16
_FREE_OBJECTS = 500_000


class Intake:
    """The bytes that are in progress, for each size limit. Only the event loop touches it."""

    def __init__(self, stall_seconds: float) -> None:
        self.stall_seconds = stall_seconds
        self.held: dict[str, int] = {}


class Body:
    """One request's share of the intake, counted as it arrives and given back by `release`."""

    def __init__(self, receive: Receive, intake: Intake, setting: str, limit: int) -> None:
        self._receive, self._intake, self._setting, self._limit = receive, intake, setting, limit
        self._size, self._is_partial = 0, False

    def check(self, size: int) -> None:
        check_size(size, self._limit, self._setting, "body")

    async def receive(self) -> Message:
        message = await (self._before_stall() if self._is_partial else self._receive())
        if size := len(message.get("body", b"")):
            self._size += size
            held = self._intake.held[self._setting] = self._intake.held.get(self._setting, 0) + size
            self.check(self._size)
            if message.get("more_body") and held > _FULL_BODIES * self._limit:
                raise Overloaded("Too many large requests are in progress; try again shortly.")
        self._is_partial = message.get("more_body", False)
        return message

    def release(self) -> None:
        if self._size:
            self._intake.held[self._setting] -= self._size

    async def _before_stall(self) -> Message:
        try:
            return await asyncio.wait_for(self._receive(), self._intake.stall_seconds)
        except TimeoutError:
            raise HTTPException(408, "The body stopped arriving; send it again.", {"Connection": "close"}) from None


def check_size(size: int, limit: int, setting: str, field: str) -> None:
    if size > limit:
        cure = f"send less at a time, or raise WAYIN_{setting.upper()}"
        raise HTTPException(413, f"The {field} has more than {limit:,} bytes; {cure}.")


async def read_json(request: Request) -> Any:
    """Read a body that nothing has touched. `Request.body`, with its asynchronous generator, is slower."""
    parts, has_more = [], True
    while has_more:
        if (message := await request.receive())["type"] == "http.disconnect":
            raise ClientDisconnect
        parts.append(message.get("body", b""))
        has_more = message.get("more_body", False)
    return parse_json(b"".join(parts), "body")


def parse_json(data: bytes, field: str) -> Any:
    # An empty object takes three bytes to send and a hundred to hold.
    most = _FREE_OBJECTS + len(data) // _BYTES_PER_OBJECT
    if len(data) > most and data.count(b"{") + data.count(b"[") > most:
        raise HTTPException(413, f"The {field} has more than {most:,} objects and lists; send less at a time.")
    try:
        return orjson.loads(data.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        raise InputError(f"this is not JSON in UTF-8 ({error}); write a missing value as null.", field) from None


def check_options_size(size: int) -> None:
    """Pydantic lists every fault in what it is given, at a kilobyte each, so it is given little."""
    if size > OPTIONS_BYTES:
        raise HTTPException(413, f"The request's options have more than {OPTIONS_BYTES:,} bytes; send fewer.")


def json_response(content: object, status: int = 200) -> Response:
    """Answer with plain values or dataclasses, unchecked: the route's `response_model` only documents them."""
    return Response(orjson.dumps(content, option=orjson.OPT_UTC_Z), status, media_type="application/json")
