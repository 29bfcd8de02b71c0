"""The console: public static pages that call the same API as any other client."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse, JSONResponse
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from wayin.example import mortgage_applicants
from wayin.tables import to_csv

_FILES = Path(__file__).with_name("static")
_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # with no policy allowed, the browser refuses to parse any string as markup
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cache-Control": "no-cache",  # so that an upgrade never mixes two releases' modules
    "Referrer-Policy": "same-origin",
}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def add_console(app: FastAPI, needs_keys: Callable[[], bool]) -> None:
    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_FILES / "index.html", headers=_HEADERS)

    @app.get("/console/setup.json", include_in_schema=False)
    async def setup() -> Response:
        return JSONResponse({"needs_keys": needs_keys()}, headers=_HEADERS)

    @app.get("/console/example.csv", include_in_schema=False)
    def example_table() -> Response:
        return Response(to_csv(mortgage_applicants()), headers=_HEADERS, media_type="text/csv")

    app.mount("/console", _Files(directory=_FILES))
