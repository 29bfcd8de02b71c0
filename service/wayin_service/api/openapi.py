"""Add each route's terms to the OpenAPI document: its scope, its example, and a body that it reads itself."""

from __future__ import annotations

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import iter_route_contexts
from pydantic.json_schema import models_json_schema

from wayin_service.api.routing import Guarded

_MODEL = {
    "name": "model",
    "in": "path",
    "required": True,
    "description": "An id, or a name for its newest version.",
    "schema": {"type": "string"},
    "example": "mortgage",
}


def describe(app: FastAPI) -> dict[str, Any]:
    if app.openapi_schema:
        return app.openapi_schema
    schema = get_openapi(title=app.title, version=app.version, description=app.description, routes=app.routes)
    contexts = (context for context in iter_route_contexts(app.routes) if getattr(context, "include_in_schema", False))
    guarded = [route for context in contexts if isinstance(route := context.original_route, Guarded)]
    bodies = [(route.terms.body, "validation") for route in guarded if route.terms.body]
    # The prefix keeps these apart from FastAPI's schemas, which may have the same names.
    pointers, shared = models_json_schema(bodies, ref_template="#/components/schemas/Body.{model}")  # type: ignore[arg-type]
    schema["components"]["schemas"] |= {f"Body.{name}": part for name, part in shared["$defs"].items()}
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for route in guarded:
        for method in route.methods or ():
            operation, terms = schema["paths"][route.path_format][method.lower()], route.terms
            operation["security"] = [{"key": [terms.scope]}]
            operation["description"] = f"{operation.get('description', '')}\n\nScope: `{terms.scope}`."
            if "model" in route.param_convertors:
                others = [each for each in operation.get("parameters", ()) if each["name"] != "model"]
                operation["parameters"] = [_MODEL, *others]
            if terms.body:
                content = {"application/json": {"schema": pointers[terms.body, "validation"]}}
                operation["requestBody"] = {"required": True, "content": content}
            if terms.example:
                operation["requestBody"]["content"]["application/json"]["example"] = terms.example
    app.openapi_schema = schema
    return schema
