"""Entry point for the HTTP API."""

import re
from functools import partial
from typing import Any
from urllib.parse import quote

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from postdate.contract.errors import Bug, NotFound, Problem, Unavailable, WrongMethod, quoted
from postdate.contract.limits import MIB
from postdate.server.app import current_app, initialize
from postdate.server.aws.deadline import begin_invocation
from postdate_api.access import IAM_PREFIX
from postdate_api.requests import serve
from postdate_api.routes.table import ROUTES
from postdate_api.routing import Reply, Route, refuse

_TOPICS_PATH = "/v1/topics/"
_MAX_TEXT_ANSWER_BYTES = MIB
_ALWAYS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}

# A resolver stores the current request, so it can serve only one at a time. Lambda needs one, and local mode several.
_idle_resolvers: list[APIGatewayHttpResolver] = []


def handler(event: dict[str, Any], context: Any) -> dict[str, Any]:
    begin_invocation(context)
    by_iam = event["rawPath"].startswith(f"{IAM_PREFIX}/")
    event = {**event, "rawPath": _routable(event["rawPath"].removeprefix(IAM_PREFIX if by_iam else ""))}
    try:
        resolver = _idle_resolvers.pop()
    except IndexError:
        resolver = _build_resolver()
    resolver.current_event = APIGatewayProxyEventV2(event)  # Powertools keeps it on the class, which threads share.
    resolver.context["by_iam"] = by_iam
    try:
        return resolver.resolve(event, context)
    finally:
        _idle_resolvers.append(resolver)
        current_app().telemetry.flush()


def _routable(path: str) -> str:
    """API Gateway decodes %2F, so a topic arrives with plain slashes. The router needs it as one segment."""
    path = path.rstrip("/") or "/"
    if path.startswith(_TOPICS_PATH):
        return _TOPICS_PATH + quote(path.removeprefix(_TOPICS_PATH), safe="%")
    return path


def _build_resolver() -> APIGatewayHttpResolver:
    resolver = APIGatewayHttpResolver()
    for route in ROUTES:
        rule = re.sub(r"\{(\w+)\}", r"<\1>", re.sub(r"\.", r"\\.", route.path))
        resolver.route(rule, route.method)(_bound(resolver, route))
    resolver.not_found(partial(_no_route, resolver))
    return resolver


def _bound(resolver: APIGatewayHttpResolver, route: Route) -> Any:
    def respond(**in_path: str) -> Response[str | bytes]:
        app = current_app()
        try:
            return _response(serve(app, route, resolver.current_event, in_path, by_iam=resolver.context["by_iam"]))
        except Exception as error:
            if isinstance(error, Unavailable) or not isinstance(error, Problem):
                app.telemetry.log_error("request_failed", error, route=f"{route.method} {route.path}")
            return _response(refuse(error if isinstance(error, Problem) else Bug("Postdate failed; see its log.")))

    return respond


def _no_route(resolver: APIGatewayHttpResolver, _: Exception) -> Response[str | bytes]:
    path, method = resolver.current_event.path, resolver.current_event.http_method
    methods = [r.method for r in ROUTES if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", r.path), path)]
    if methods and method not in methods:
        allowed = ", ".join(methods)
        return _response(refuse(WrongMethod(f"{quoted(method)} is not allowed here; use {allowed}."), Allow=allowed))
    advice = "leave /v1 off the base URL" if path.startswith("/v1/v1/") else "/openapi.json lists the routes"
    return _response(refuse(NotFound(f"There is nothing at {quoted(path)}; {advice}.")))


def _response(reply: Reply) -> Response[str | bytes]:
    # Lambda answers at most 6 MB. Escaping text can double it, and bytes go in base64, which adds only a third.
    body = reply.body if len(reply.body) > _MAX_TEXT_ANSWER_BYTES else reply.body.decode()
    return Response(reply.status, reply.content_type, body, {**_ALWAYS, **reply.headers})


initialize("dynamodb", "sqs", "secretsmanager", load=lambda app: app.creator)
