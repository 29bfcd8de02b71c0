"""Who may call, and how often."""

from __future__ import annotations

import asyncio
import math
import re
import threading
import time
from collections.abc import Mapping

from starlette.exceptions import HTTPException

from wayin_service.errors import Unavailable
from wayin_service.scopes import Scope, allows
from wayin_service.store.keys import Key, Keys, digest

TRUSTED_SECONDS = 60.0  # how long the keys in memory are believed while the database is away

_LOOPBACK = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_STRANGERS = ""  # unknown keys share one rate, since each makes us read the database
_PROXIED = {b"forwarded", b"x-forwarded-for", b"x-real-ip"}


class Gate:
    """Keys are needed off loopback, and from the moment that one exists: revoking the last one opens nothing."""

    def __init__(self, keys: Keys, requests_per_second: float, *, is_loopback: bool) -> None:
        self._keys, self._rate = keys, requests_per_second
        self.needs_keys = not is_loopback
        self.active: dict[bytes, Key] = {}
        self._read_at, self._lock = -math.inf, threading.Lock()
        self._free_at: dict[str | None, float] = {}
        self.refresh()

    def refresh(self) -> None:
        """Read the keys. Callers who wait here together share one reading."""
        asked_at = time.monotonic()
        with self._lock:
            if self._read_at < asked_at:
                started, keys = time.monotonic(), self._keys.all()
                self.active = {key.digest: key for key in keys if key.revoked_at is None}
                self.needs_keys |= bool(keys)
                self._read_at = started

    def check_source(self, headers: Mapping[bytes, bytes]) -> None:
        """Without keys, refuse whatever a web page or a proxy could have sent."""
        if self.needs_keys:
            return
        host = headers.get(b"host", b"")
        own = b"http://" + host
        if not _LOOPBACK.fullmatch(host) or headers.get(b"origin", own) != own or not _PROXIED.isdisjoint(headers):
            raise HTTPException(
                403,
                "With no keys, Wayin answers only direct calls to localhost, not another Host, Origin or a proxy. "
                "Create a key with `wayin keys create`.",
            )

    async def admit(self, authorization: bytes, needed: Scope) -> Key | None:
        """Return the caller's key, which is None on a service without keys."""
        key = None
        if self.needs_keys:
            scheme, _, secret = authorization.partition(b" ")
            if scheme.lower() != b"bearer":
                raise _unknown("Send a key as `Authorization: Bearer KEY`.")
            if (hashed := digest(secret.strip())) not in self.active:
                self._pace(_STRANGERS)
                await asyncio.to_thread(self.refresh)  # it may be a moment old
            elif time.monotonic() - self._read_at > TRUSTED_SECONDS:
                raise Unavailable("The database does not answer, so keys cannot be checked; try again shortly.")
            if (key := self.active.get(hashed)) is None:
                raise _unknown("This key is unknown or revoked; ask for another.")
            check_scope(key, needed)
        self._pace(key.id if key else None)
        return key

    def _pace(self, caller: str | None) -> None:
        """Let each key run one second's worth of requests ahead of its rate (the generic cell rate algorithm)."""
        now = time.monotonic()
        free_at = max(self._free_at.get(caller, now), now)
        if free_at - now >= 1:
            message = f"This key may send {self._rate:,g} requests a second; slow down, or send applicants in batches."
            raise HTTPException(429, message, {"Retry-After": str(math.floor(free_at - now))})
        self._free_at[caller] = free_at + 1 / self._rate


def check_scope(key: Key | None, needed: Scope) -> None:
    if key and not allows(key.scope, needed):
        raise HTTPException(403, f"This needs a key with the scope {needed!r}; yours has {key.scope!r}.")


def _unknown(message: str) -> HTTPException:
    return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
