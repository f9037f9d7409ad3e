"""A shop that sends webhooks to its customers, who look after their own endpoints in the portal."""

import secrets
import sqlite3

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from postdate import AsyncClient, EndpointEvent, InvalidSignature, verify

TOPICS = {"order.paid": "An order was paid.", "order.refunded": "An order was refunded."}

SCHEMA = """
CREATE TABLE IF NOT EXISTS accounts (id TEXT PRIMARY KEY, email TEXT NOT NULL, session TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS mail (id TEXT PRIMARY KEY, email TEXT NOT NULL, template TEXT NOT NULL, about TEXT);
"""


def shop(path):
    postdate = AsyncClient()
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    db.executescript(SCHEMA)

    def signed_in(request) -> str:
        """Stands in for your own sign-in."""
        found = db.execute("SELECT id FROM accounts WHERE session = ?", (request.cookies.get("session"),)).fetchone()
        if found is None:
            raise HTTPException(401)
        return found[0]

    def queue_mail(id: str, account: str, template: str, about: str):
        """Does nothing for an id that it has seen, or an account that is closed."""
        db.execute(
            "INSERT OR IGNORE INTO mail SELECT ?, email, ?, ? FROM accounts WHERE id = ?",
            (id, template, about, account),
        )

    async def sign_up(request):
        email = (await request.json())["email"]
        account, session = f"customer:{secrets.token_hex(8)}", secrets.token_urlsafe()
        await postdate.put_tenant(account)
        db.execute("INSERT INTO accounts VALUES (?, ?, ?)", (account, email, session))
        response = Response(status_code=201)
        response.set_cookie("session", session, httponly=True)
        return response

    async def webhook_settings(request):
        customer = postdate.for_tenant(signed_in(request))
        link = await customer.create_portal_link(topics=TOPICS, title="Shop webhooks", return_url=str(request.base_url))
        return RedirectResponse(link.url, 303, {"Cache-Control": "no-store"})

    async def change_order(request):
        account, order = signed_in(request), request.path_params["order"]
        change = "order.paid" if request.method == "PUT" else "order.refunded"
        await postdate.for_tenant(account).publish(
            change, {"type": change, "order": order}, id=f"order:{order}", order_key=f"order:{order}", allow_empty=True
        )
        return Response(status_code=204)

    async def hear(request):
        try:
            webhook = verify(await request.body(), request.headers)
        except InvalidSignature:
            return Response(status_code=401)
        event = webhook.postdate_event()
        if isinstance(event, EndpointEvent) and event.data.portal and event.data.state != "paused":
            queue_mail(webhook.id, event.tenant, template=event.type, about=event.data.name)
        return Response(status_code=204)

    async def close_account(request):
        account = signed_in(request)
        await postdate.delete_tenant(account)
        db.execute("DELETE FROM accounts WHERE id = ?", (account,))
        return Response(status_code=204)

    return Starlette(
        routes=[
            Route("/account", sign_up, methods=["POST"]),
            Route("/account", close_account, methods=["DELETE"]),
            Route("/orders/{order:int}/payment", change_order, methods=["PUT", "DELETE"]),
            Route("/settings/webhooks", webhook_settings),
            Route("/hooks/postdate", hear, methods=["POST"]),
        ]
    )
