"""Routes that check a key, and the body's type and size, before they read any of it.

Make a router with `new_router`, put `@needs(...)` under each route's decorator, and list the router in `app.ROUTERS`.
"""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar, cast

from fastapi import APIRouter, Depends, Query, Request, Response, params
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette import types
from starlette.exceptions import HTTPException

from wayin_service.api.bodies import Body, check_options_size, parse_json
from wayin_service.api.errors import Failure
from wayin_service.api.service import Service
from wayin_service.scopes import Scope

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
Size = Literal["max_body_bytes", "max_model_bytes", "max_upload_bytes"]

Limit = Annotated[int, Query(ge=1, le=1000, description="The most entries to return.")]
Offset = Annotated[int, Query(ge=0, le=10**9, description="How many entries to skip.")]


@dataclass(frozen=True, slots=True)
class Terms:
    scope: Scope = "admin"
    size: Size = "max_body_bytes"
    body: type[BaseModel] | None = None
    example: object = None


def needs(
    scope: Scope, *, size: Size = "max_body_bytes", body: type[BaseModel] | None = None, example: object = None
) -> Callable[[Endpoint], Endpoint]:
    """State a route's terms. A route that states none is for administrators.

    `size` is the setting that limits the body. `example` is a JSON body for the docs page, which a test sends.
    `body` documents the JSON of a POST endpoint that calls `read_json`. Such an endpoint takes only the request and
    returns a `Response`, and is called past FastAPI's router and parameters, which cost more than a solve.
    """

    def mark(endpoint: Endpoint) -> Endpoint:
        endpoint.terms = Terms(scope, size, body, example)  # type: ignore[attr-defined]
        return endpoint

    return mark


class _ReadRequest(Request):
    async def json(self) -> Any:
        check_options_size(len(body := await self.body()))
        return parse_json(body, "body")


class Guarded(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        super().__init__(path, endpoint, **options)
        self.terms: Terms = getattr(endpoint, "terms", Terms())
        is_form = self.body_field and isinstance(self.body_field.field_info, params.Form)
        is_json = self.body_field or self.terms.body
        self._media = b"multipart/form-data" if is_form else b"application/json" if is_json else None
        self._unguarded, self.app = self.app, self._guard

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            return await handler(_ReadRequest(request.scope, request.receive))

        return handle

    async def _guard(self, scope: types.Scope, receive: types.Receive, send: types.Send) -> None:
        terms, service, headers = self.terms, scope["app"].state.service, scope["wayin.headers"]
        scope["wayin.key"] = await service.gate.admit(headers.get(b"authorization", b""), terms.scope)
        if self._media and headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != self._media:
            raise HTTPException(415, f"Send the body with `Content-Type: {self._media.decode()}`.")
        body = Body(receive, service.intake, terms.size, getattr(service.settings, terms.size))
        body.check(int(headers.get(b"content-length", 0)))
        try:
            if terms.body:
                response = await self.endpoint(Request(scope, body.receive))
                await response(scope, receive, send)
            else:
                await self._unguarded(scope, body.receive, send)
        finally:
            body.release()


def new_router(tag: str) -> APIRouter:
    failure = {"model": Failure, "description": "The request was refused; `error.message` gives the cure."}
    return APIRouter(
        tags=[tag],
        route_class=Guarded,
        responses={"4XX": failure, "503": failure | {"description": "Try again after `Retry-After` seconds."}},
        form_limits={"max_files": 4, "max_fields": 16, "max_part_size": 2**24},
        generate_unique_id_function=lambda route: route.name,
    )


def service_of(request: Request) -> Service:
    return cast(Service, request.scope["app"].state.service)


async def _service(request: Request) -> Service:
    return service_of(request)


TheService = Annotated[Service, Depends(_service)]
