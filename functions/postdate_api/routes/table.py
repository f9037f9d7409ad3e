"""Every route, each with the scope that it needs."""

import json
from functools import cache

from postdate_api.openapi import document
from postdate_api.routes import (
    bulk,
    console,
    deliveries,
    endpoints,
    keys,
    portal,
    portal_links,
    schedules,
    service,
    tenants,
    topics,
)
from postdate_api.routing import Call, Reply, Routes

ROUTES = Routes(
    route
    for part in (deliveries, bulk, topics, endpoints, schedules, tenants, keys, portal_links, portal, service, console)
    for route in part.routes
)


@ROUTES.add("GET", "/openapi.json", "public", {200: None}, tenancy="none")
def get_openapi(call: Call) -> Reply:
    """This document."""
    return Reply(200, _document())


@cache
def _document() -> bytes:

    return json.dumps(document(ROUTES)).encode()
