import asyncio
import base64
import time
from datetime import timedelta

import pytest

from postdate import (
    AsyncClient,
    AsyncReceipt,
    Conflict,
    InvalidArgument,
    InvalidSignature,
    NotConfigured,
    Receipt,
    verify,
)
from postdate.contract.signing_secrets import secret_text
from postdate.server.credentials.signing import signature_headers
from tests.support.receiver import Say

KEY = bytes(range(32))
SECRET, OTHER_SECRET = secret_text(KEY), secret_text(bytes(32))


def signed(body=b"{}", age=0, id="a"):
    return signature_headers([KEY], id, int(time.time()) - age, body)


def test_a_delivery_says_its_id_and_attempt(client, wire):
    receiver = wire.rig.receiver(503, 200)
    made = client.send(receiver.url, body=b"\xff\0", retry={"delays": [1], "max_attempts": 4})
    wire.rig.advance(5)
    webhook = verify(receiver.requests[1].body, receiver.requests[1].headers, client.signing_secret())
    assert (webhook.id, webhook.attempt, webhook.max_attempts, webhook.body) == (made.id, 2, 4, b"\xff\0")
    assert (webhook.due_at, webhook.run, webhook.cursor, webhook.receipt_url) == (made.due_at, None, None, None)


@pytest.mark.parametrize("content", [{"payload": {"n": 1}}, {"body": "exact"}])
def test_a_batch_says_its_run_and_cursor(client, wire, content):
    receiver = wire.rig.receiver(Say(headers={"Postdate-Cursor": "row-100"}), 200)
    client.put_schedule("cleanup", receiver.url, cron="@daily", **content)
    run = client.trigger_schedule("cleanup")
    wire.rig.advance(5)
    batches = [verify(request.body, request.headers, client.signing_secret()) for request in receiver.requests]
    assert [(b.schedule, b.run, b.window, b.cursor) for b in batches] == [
        ("cleanup", run.id, run.window, cursor) for cursor in (None, "row-100")
    ]


def test_the_signed_cursor_wins_over_the_unsigned_header():
    body = b'{"schedule":"s","run":"r","window":"2027-01-01T00:00:00.000Z","cursor":null,"payload":null}'
    webhook = verify(body, {**signed(body), "Postdate-Cursor": "row-900", "Postdate-Run": "other"}, SECRET)
    assert (webhook.run, webhook.cursor) == ("r", None)


@pytest.mark.parametrize(
    "reshape",
    [
        lambda name, value: (name.title(), value),
        lambda name, value: (name.encode(), value.encode()),
        lambda name, value: (f"HTTP_{name.upper().replace('-', '_')}", value),
    ],
    ids=["capitals", "asgi", "wsgi"],
)
def test_headers_in_any_frameworks_form(reshape):
    headers = dict(reshape(*header) for header in signed().items()) | {"wsgi.version": (1, 0)}
    assert verify(b"{}", headers, SECRET).json() == {}


@pytest.mark.parametrize(
    ("body", "change"),
    [
        (b"{ }", {}),
        (b"{}", {"webhook-id": "b"}),
        (b"{}", {"webhook-signature": ""}),
        (b"{}", {"webhook-signature": "v1,\udcff"}),
        (b"{}", {"webhook-signature": "v1," + base64.b64encode(bytes(32)).decode()}),
        (b"{}", {"webhook-timestamp": "nan"}),
    ],
)
def test_anything_changed_is_refused(body, change):
    with pytest.raises(InvalidSignature):
        verify(body, signed() | change, SECRET)


def test_an_old_request_is_refused():
    with pytest.raises(InvalidSignature, match="too old"):
        verify(b"{}", signed(age=600), SECRET)


def test_any_of_several_secrets_will_do(monkeypatch):
    monkeypatch.setenv("POSTDATE_SIGNING_SECRET", f"{OTHER_SECRET} {SECRET}\n")
    assert verify(b"{}", signed()).id == verify(b"{}", signed(), [OTHER_SECRET, SECRET]).id == "a"
    with pytest.raises(InvalidSignature):
        verify(b"{}", signed(), OTHER_SECRET)


@pytest.mark.parametrize("secret", ["", [], "whsec_", SECRET[:30], "an-api-key"])
def test_a_bad_secret_is_the_receivers_fault_and_not_a_forgery(secret):
    with pytest.raises(NotConfigured, match="postdate secret"):
        verify(b"{}", signed(), secret)


def test_parsed_json_is_not_a_body():
    with pytest.raises(TypeError, match="raw bytes"):
        verify({}, signed(), SECRET)


@pytest.mark.parametrize(("id", "tenant"), [("a", "default"), ("customer:1/a", "customer:1")])
def test_the_tenant_comes_from_the_signed_id_and_not_from_the_header(id, tenant):
    webhook = verify(b"{}", {**signed(id=id), "Postdate-Tenant": "other"}, SECRET)
    assert (webhook.id, webhook.tenant, webhook.delivery_id) == (id, tenant, "a")


def test_with_a_secret_for_each_tenant_none_can_sign_for_another():
    secrets = {"acme": [SECRET], "globex": OTHER_SECRET, "default": OTHER_SECRET}
    assert verify(b"{}", signed(id="acme/a"), secrets).tenant == "acme"
    for id in ("globex/a", "a", "stranger/a", "globex/acme/a"):
        with pytest.raises(InvalidSignature):
            verify(b"{}", signed(id=id), secrets)


@pytest.mark.parametrize("secrets", [{}, {"default": None}, {"default": ""}])
def test_a_tenants_missing_secret_is_not_taken_from_the_environment(secrets, monkeypatch):
    monkeypatch.setenv("POSTDATE_SIGNING_SECRET", SECRET)
    with pytest.raises(NotConfigured):
        verify(b"{}", signed(), secrets)


@pytest.mark.parametrize(
    ("id", "url"),
    [
        ("a", "https://app.test/admin/delete"),
        ("a", "https://postdate.test/v1/receipts/b/token"),
        ("a", "https://postdate.test/v1/receipts/a/token?tenant=acme"),
        ("acme/a", "https://postdate.test/v1/receipts/a/token"),
        ("acme/a", "https://postdate.test/v1/receipts/b/token?tenant=acme"),
        ("acme/a", "https://postdate.test/v1/receipts/a/token?tenant=globex"),
        ("acme/a", "https://postdate.test/v1/receipts/a/token?tenant=acme&tenant=globex"),
    ],
)
def test_a_receipt_url_that_is_not_for_this_delivery_is_dropped(id, url):
    webhook = verify(b"{}", {**signed(id=id), "Postdate-Receipt-Url": url}, SECRET)
    with pytest.raises(InvalidArgument, match="no receipt URL"):
        Receipt(webhook.receipt_url)


def test_a_receipt_finishes_only_its_own_tenants_delivery(local_postdate):
    clients = [local_postdate.client, local_postdate.tenant("customer:1")]
    for client in clients:
        client.send(local_postdate.inbox.url, id="job", receipt_timeout="5m")
    local_postdate.advance()
    received = {webhook.id: webhook for webhook in local_postdate.inbox.received}
    Receipt(received["customer:1/job"].receipt_url).done()
    assert [client.get("job").state for client in clients] == ["awaiting_receipt", "delivered"]


def test_async_calls_and_receipts_over_a_real_socket(local_postdate):
    async def job():
        async with AsyncClient() as client:
            made = await client.send(local_postdate.inbox.url, receipt_timeout=timedelta(minutes=5))
            await client.advance_clock("4m")
            receipt = AsyncReceipt(local_postdate.inbox.received[0].receipt_url)
            assert (await receipt.heartbeat()).receipt_due_at - made.due_at >= timedelta(minutes=9)
            await client.cancel(made.id)
            await receipt.done()

    with pytest.raises(Conflict) as raised:
        asyncio.run(job())
    assert raised.value.code == "cancelled"
