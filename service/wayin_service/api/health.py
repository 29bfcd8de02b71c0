"""Probes and metrics."""

from __future__ import annotations

from typing import Literal

import prometheus_client
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from wayin_service.api.errors import Failure
from wayin_service.api.routing import needs, new_router, service_of
from wayin_service.errors import Unavailable

probes = APIRouter(tags=["operations"], generate_unique_id_function=lambda route: route.name)
router = new_router("operations")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@probes.get("/healthz")
async def healthz() -> Health:
    """The process is alive. Needs no key."""
    return Health()


@probes.get("/readyz", responses={503: {"model": Failure}})
async def readyz(request: Request) -> Health:
    """The solvers are warm and the database answers. Needs no key."""
    service = service_of(request)
    if not service.is_warm:
        raise Unavailable("The solvers are still loading. The first start also compiles them, which takes longer.")
    if not service.has_database:
        raise Unavailable("The database does not answer.")
    return Health()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
@needs("app")
def metrics() -> Response:
    """This process's metrics, for Prometheus."""
    return Response(prometheus_client.generate_latest(), media_type=prometheus_client.CONTENT_TYPE_LATEST)
