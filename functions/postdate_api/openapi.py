"""The OpenAPI document, built from the same declarations that serve the requests."""

import re
from collections.abc import Sequence
from http import HTTPStatus
from types import UnionType
from typing import Any, get_args

from postdate.contract.names import NAME_PATTERN
from postdate.contract.problems import PROBLEM_TYPE, STATUSES
from postdate.contract.requests.fields import Input
from postdate.contract.topics import MAX_TOPIC_CHARACTERS, TOPIC_REGEX
from postdate.contract.views.base import ProblemView, View
from postdate.contract.views.events import EndpointEvent, RunEvent
from postdate.version import __version__
from postdate_api.routing import Route
from postdate_api.schemas import Schemas, Shape, schemas_for

_ABOUT_IAM = "An IAM role that has a key calls the same routes under `/iam`, and signs with SigV4 in place of the key."

_LINK_SCHEME = {"type": "http", "scheme": "bearer", "description": "A portal link's token."}
_OWN_EVENTS: tuple[type[View], ...] = (EndpointEvent, RunEvent)


def document(all_routes: Sequence[Route]) -> dict[str, Any]:
    routes = [route for route in all_routes if route.answers]
    shapes: list[Shape] = [(ProblemView, "serialization")]
    shapes += [(view, "serialization") for view in _OWN_EVENTS]
    for route in routes:
        shapes += [(route.body, "validation")] if route.body else []
        shapes += [(view, "serialization") for answer in route.answers.values() for view in _views(answer)]
    schemas, definitions = schemas_for(list(dict.fromkeys(shapes)))
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas, definitions)
    problem = {PROBLEM_TYPE: {"schema": schemas[ProblemView, "serialization"]}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Postdate", "version": __version__, "description": _ABOUT_IAM},
        "paths": paths,
        "webhooks": {
            topic: {"post": _webhook(topic, view, schemas)}
            for view in _OWN_EVENTS
            for topic in get_args(view.model_fields["type"].annotation)
        },
        "components": {
            "schemas": definitions,
            "responses": {"Problem": {"description": "A refusal, with a stable `code`.", "content": problem}},
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}, "link": _LINK_SCHEME},
        },
    }


def _operation(route: Route, schemas: Schemas, definitions: Schemas) -> dict[str, Any]:
    responses: dict[str, Any] = {
        str(status): {
            "description": HTTPStatus(status).phrase,
            "content": {"application/json": {"schema": _answer_schema(answer, schemas, definitions)}},
        }
        for status, answer in route.answers.items()
    }
    needs_key = route.access not in ("public", "receipt_token")
    operation: dict[str, Any] = {
        "operationId": route.function.__name__,
        "summary": route.function.__doc__,
        "x-scope": route.access if needs_key else "public",
        "security": [{"link" if route.is_portal else "key": []}] if needs_key else [],
        "parameters": _parameters(route),
        "responses": responses | {str(s): {"$ref": "#/components/responses/Problem"} for s in STATUSES.values()},
    }
    if route.body:
        content = {"application/json": {"schema": schemas[route.body, "validation"]}}
        operation["requestBody"] = {"required": _needs_a_body(route.body), "content": content}
    return operation


def _webhook(topic: str, view: type[View], schemas: Schemas) -> dict[str, Any]:
    content = {"application/json": {"schema": schemas[view, "serialization"]}}
    return {
        "operationId": topic.replace(".", "_"),
        "summary": view.__doc__,
        "requestBody": {"required": True, "content": content},
        "responses": {"2XX": {"description": "Accepted."}},
    }


def _needs_a_body(shape: type[Input]) -> bool:
    """A shape with a `url` needs that or its alternative, though neither is required by itself."""
    return any(field.is_required() or name == "url" for name, field in shape.model_fields.items())


def _views(answer: type[View] | UnionType | None) -> tuple[type[View], ...]:
    if isinstance(answer, UnionType):
        return get_args(answer)
    return (answer,) if answer else ()


def _answer_schema(answer: type[View] | UnionType | None, schemas: Schemas, definitions: Schemas) -> dict[str, Any]:
    """In a union the first view is the usual answer. The others list its fields as optional, because TypeScript lets
    a program read a field of a union only if every member has it."""
    if answer is None:
        return {}
    usual, *others = _views(answer)
    if not others:
        return schemas[usual, "serialization"]
    usual_fields = {"type": "object", "properties": definitions[usual.__name__]["properties"]}
    choices = [{"allOf": [schemas[view, "serialization"], usual_fields]} for view in others]
    return {"anyOf": [schemas[usual, "serialization"], *choices]}


def _parameters(route: Route) -> list[dict[str, Any]]:
    name_schema = {"type": "string", "pattern": f"^{NAME_PATTERN}$"}
    topic_schema = {"type": "string", "pattern": f"^{TOPIC_REGEX}$", "maxLength": MAX_TOPIC_CHARACTERS}
    parameters: list[dict[str, Any]] = [
        {"name": name, "in": "path", "required": True, "schema": topic_schema if name == "topic" else name_schema}
        for name in re.findall(r"\{(\w+)\}", route.path)
    ]
    for name, schema in route.query.model_json_schema()["properties"].items():
        parameters.append({"name": name, "in": "query", "schema": schema.get("anyOf", [schema])[0]})
    if route.tenancy != "none":
        parameters.append({"name": "tenant", "in": "query", **_tenant_parameter(route)})
    if route.takes_idempotency_key:
        parameters.append({"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}})
    return parameters


def _tenant_parameter(route: Route) -> dict[str, Any]:
    without = "all that the key reaches" if route.tenancy == "filter" else "`default`, or the key's one tenant"
    also, pattern = (
        (" `*` is every tenant.", rf"(?:{NAME_PATTERN}|\*)") if route.takes_every_tenant else ("", NAME_PATTERN)
    )
    return {"description": f"Without it, {without}.{also}", "schema": {"type": "string", "pattern": f"^{pattern}$"}}
