"""Checking a request against its route, and calling the route with what was read."""

import base64
from typing import Any
from urllib.parse import parse_qsl, unquote

from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from postdate.contract.errors import Invalid, TooLarge, field_name
from postdate.contract.limits import MAX_PORTAL_REQUEST_BYTES, MAX_REQUEST_BYTES
from postdate.contract.names import check_name
from postdate.contract.requests.fields import Nothing, read
from postdate.contract.requests.parsing import parse_request
from postdate.contract.requests.selectors import BulkAction
from postdate.contract.topics import check_callers_topic
from postdate.contract.tracing import trace_of
from postdate.server.app import App
from postdate.server.aws.telemetry import calling_key
from postdate.server.names import qualify
from postdate_api.access import identify, named_tenant, receipt_tenant, same_tenant, select_tenant
from postdate_api.routing import Call, Reply, Route


def serve(app: App, route: Route, event: APIGatewayProxyEventV2, in_path: dict[str, str], *, by_iam: bool) -> Reply:
    """The caller is checked before the body is parsed, so that a stranger cannot make the function do that work."""
    caller, link = identify(app, event, route.access, by_iam=by_iam)
    calling_key.set(caller.key_id or None)
    names = {name: _path_part(name, text) for name, text in in_path.items()}
    in_query = _query(event.raw_query_string) if route.answers else {}
    named = None if route.tenancy == "none" else named_tenant(route, in_query.pop("tenant", None))
    tenant = receipt_tenant(app, named, names["id"], names["token"]) if route.access == "receipt_token" else None

    query = read(route.query, in_query)
    body = None if route.method == "GET" else read(route.body or Nothing, _body(event, route))
    if tenant is None:
        named = same_tenant(named, body.tenant) if isinstance(body, BulkAction) else named
        tenant = select_tenant(app, route, caller, named)

    key = event.headers.get("idempotency-key", "").strip() or None
    # The template cannot give this function the API's own URL, since the API already depends on the function.
    base_url = app.settings.api_url or f"https://{event.request_context.get('domainName')}"
    account = event.request_context.get("accountId")
    call = Call(app, caller, tenant, account, key, trace_of(event.headers), base_url, link)
    arguments: dict[str, Any] = {
        name: qualify(call.tenant, text) if route.qualifies(name) else text for name, text in names.items()
    }
    if route.query is not Nothing:
        arguments["query"] = query
    if route.body:
        arguments["body"] = body
    return route.function(call, **arguments)


def _path_part(name: str, text: str) -> str:
    try:
        # No name has a "%", so this is right whether or not the gateway has decoded the path.
        check = check_callers_topic if name == "topic" else check_name
        return check(unquote(text))
    except ValueError as error:
        raise Invalid(str(error), field=name) from None


def _query(raw: str) -> dict[str, str]:
    query: dict[str, str] = {}
    for name, value in parse_qsl(raw, keep_blank_values=True):
        if name in query:
            raise Invalid("is given twice in the query; keep one", field=field_name(name))
        query[name] = value
    return query


def _body(event: APIGatewayProxyEventV2, route: Route) -> object:
    text = event.body or ""
    raw = base64.b64decode(text) if event.is_base64_encoded else text.encode(errors="surrogatepass")
    if len(raw) > (most := MAX_PORTAL_REQUEST_BYTES if route.is_portal else MAX_REQUEST_BYTES):
        raise TooLarge(f"The request body is over {most} bytes; send less at once.")
    return parse_request(raw) if raw.strip() else {}
