"""The web pages: the operator's console and the customers' portal. They hold no data, so they need no key."""

from postdate_api.bundling import page
from postdate_api.routing import Call, Reply, Routes

routes = Routes()


@routes.add("GET", "/", "public", {}, tenancy="none")
def get_console(call: Call) -> Reply:
    return page("console", "Postdate")


@routes.add("GET", "/portal", "public", {}, tenancy="none")
def get_portal_page(call: Call) -> Reply:
    return page("portal", "Webhooks")
