"""The application: its routers, and what stands in front of them."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from wayin_service.api import datasets, health, imports, models, records, solving
from wayin_service.api.errors import error_response
from wayin_service.api.front import Front
from wayin_service.api.openapi import describe
from wayin_service.api.service import Service
from wayin_service.store.records import WAYIN_VERSION

# Routes are tried in this order, so the busiest come first.
ROUTERS = (health.probes, solving.router, models.router, imports.router, datasets.router, records.router, health.router)


def create_app(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.running():
            yield

    app = FastAPIOffline(
        title="Wayin",
        version=WAYIN_VERSION,
        description="The provably cheapest change that gets a denied applicant approved.",
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        lifespan=lifespan,
        exception_handlers={HTTPException: _refuse, RequestValidationError: _refuse},
        telemetry={"tracing": False, "metrics": False, "logs": False},  # it would export exceptions' messages
    )
    app.state.service = service
    app.add_middleware(Front, service.gate)
    app.router.routes[:0] = [route for router in ROUTERS for route in router.routes]
    app.openapi = partial(describe, app)  # type: ignore[method-assign]
    return app


async def _refuse(_: Request, error: Exception) -> Response:
    return error_response(error)
