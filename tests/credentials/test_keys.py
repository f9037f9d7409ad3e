"""API keys, and what each scope may do."""

import re

import pytest

from postdate_api.routes.table import ROUTES
from tests.support.receiver import DROP, Say
from tests.support.shortcuts import client_with, put_endpoint, refusal, secret_of

SCOPES = ["public", "read", "write", "admin"]
NEEDS = {
    "public": "GET /health, GET /openapi.json, POST /v1/receipts/{id}/{token}",
    "read": """GET /v1/deliveries, GET /v1/deliveries/{id}, GET /v1/counts, GET /v1/status,
        GET /v1/endpoints, GET /v1/endpoints/{name}, GET /v1/endpoints/{name}/stats,
        GET /v1/schedules, GET /v1/schedules/{name}, GET /v1/schedules/{name}/runs""",
    "write": """POST /v1/deliveries, PUT /v1/deliveries/{id},
        PATCH /v1/deliveries/{id}, DELETE /v1/deliveries/{id},
        POST /v1/deliveries/{id}/replay, POST /v1/bulk/create, POST /v1/bulk/cancel, POST /v1/bulk/replay,
        POST /v1/topics/{topic}, PUT /v1/schedules/{name}, DELETE /v1/schedules/{name},
        POST /v1/schedules/{name}/pause, POST /v1/schedules/{name}/resume, POST /v1/schedules/{name}/trigger,
        POST /v1/schedules/{name}/backfill, DELETE /v1/schedules/{name}/runs,
        POST /v1/schedules/{name}/runs/{id}/retry""",
    "admin": """POST /v1/bulk/erase, PUT /v1/endpoints/{name}, DELETE /v1/endpoints/{name},
        POST /v1/endpoints/{name}/pause, POST /v1/endpoints/{name}/resume, GET /v1/endpoints/{name}/secret,
        POST /v1/endpoints/{name}/secret/rotate, GET /v1/signing-secret, POST /v1/signing-secret/rotate,
        PATCH /v1/endpoints/{name}, PUT /v1/endpoints/{name}/secret,
        POST /v1/keys, GET /v1/keys, DELETE /v1/keys/{id}, POST /v1/portal-links, DELETE /v1/portal-links/{id},
        GET /v1/tenants, GET /v1/tenants/{name}, PUT /v1/tenants/{name}, DELETE /v1/tenants/{name}""",
}
NEEDED_BY = {tuple(route.split()): scope for scope, routes in NEEDS.items() for route in routes.split(",")}


def test_every_route_asks_for_its_scope(quick_rig):
    rig = quick_rig
    clients = {"public": rig.client(), **{scope: client_with(rig, scope) for scope in SCOPES[1:]}}
    documented = {(route.method, route.path): route for route in ROUTES if route.answers and not route.is_portal}
    assert set(documented) == set(NEEDED_BY)
    # The rest are the console's and the portal's pages.
    assert all(route.method == "GET" and "/v1" not in route.path for route in ROUTES if not route.answers)
    for (method, path), needed in NEEDED_BY.items():
        for held, client in clients.items():
            response = client.request(method, re.sub(r"\{\w+\}", "x", path))
            if path.startswith("/v1/receipts/"):
                assert refusal(response) == (403, "bad_receipt_url")  # Its token is its credential, whatever the key.
            elif SCOPES.index(held) >= SCOPES.index(needed):
                assert response.status_code not in (401, 403, 405, 500), (method, path, held)
            else:
                expected = (401, "unauthorized") if held == "public" else (403, "forbidden")
                assert refusal(response) == expected, (method, path, held)


def test_a_read_key_sees_no_bodies(quick_rig):
    rig, url = quick_rig, quick_rig.receiver().url
    rig.create(id="a", url=url, payload="private", delay="1d")
    rig.ok("PUT", "/v1/schedules/daily", {"url": url, "cron": "@daily", "payload": "private"})
    reader, writer = client_with(rig, "read"), client_with(rig, "write")
    for path in ("/v1/deliveries/a", "/v1/schedules/daily"):
        assert ["private" in client.get(path).text for client in (reader, writer)] == [False, True]
    for path in ("/v1/deliveries", "/v1/schedules"):
        page = reader.get(path)
        assert (len(page.json()["items"]), "private" in page.text) == (1, False)


def test_a_write_key_cannot_get_an_endpoints_headers_or_signature_sent_elsewhere(quick_rig):
    rig, elsewhere = quick_rig, quick_rig.receiver()

    def redirect_and_echo(request):
        echo = f"{request.headers['x-token']} {request.headers['webhook-signature']}".encode()
        return Say(307, echo, {"Location": elsewhere.url})

    partner = put_endpoint(rig, "shop", DROP, redirect_and_echo, headers={"X-Token": "partner-token"}, topics=["all"])
    writer, host = client_with(rig, "write"), f"127.0.0.1:{elsewhere.port}"
    for fields in ({"url": elsewhere.url}, {"check_url": elsewhere.url}, {"headers": {"Host": host}}):
        assert writer.post("/v1/deliveries", json={"endpoint": "shop", **fields}).status_code == 422
        assert writer.post("/v1/topics/all", json=fields).status_code == 422
        assert writer.put("/v1/schedules/s", json={"endpoint": "shop", "every": 60, **fields}).status_code == 422
    assert writer.put("/v1/endpoints/shop", json={"url": elsewhere.url}).status_code == 403

    # What is left to it: a check that is redirected, a request that is redirected, a callback, and the same id.
    allowed = {"endpoint": "shop", "callback_url": elsewhere.url, "retry": {"delays": [1]}}
    writer.post("/v1/deliveries", json={**allowed, "id": "checked", "check_url": f"{partner.origin}//{host}/"})
    writer.post("/v1/deliveries", json={**allowed, "id": "redirected", "delay": 10})
    writer.post("/v1/deliveries", json={"url": elsewhere.url, "id": "shop"})
    rig.advance("1m")
    assert [request.method for request in partner.requests] == ["POST", "GET", "POST"]
    assert len(elsewhere.requests) == 3
    assert not any(request.verifies_with(secret_of(rig, "shop")) for request in elsewhere.requests)
    seen = str([elsewhere.requests, writer.get("/v1/deliveries?state=dead").text, writer.get("/v1/endpoints").text])
    for credential in ("partner-token", *(request.headers["webhook-signature"][3:] for request in partner.requests)):
        assert credential not in seen


def test_a_key_is_shown_once_and_stored_hashed(quick_rig):
    rig = quick_rig
    made = [rig.ok("POST", "/v1/keys", {"scope": scope, "name": f"{scope}-key"}) for scope in SCOPES[1:]]
    keys = [key.pop("key") for key in made]
    assert rig.listed("/v1/keys", limit=2) == sorted(made, key=lambda key: key["id"])
    for key in keys:
        assert rig.client(key).get("/v1/endpoints").status_code == 200
        assert key.rpartition("_")[2] not in str([rig.items(), rig.logs])


@pytest.mark.parametrize("mistake", [lambda key: key[:-1], lambda key: key[:27], lambda key: key[:28] + "a" * 48])
def test_part_of_a_key_is_no_key(quick_rig, mistake):
    key = quick_rig.ok("POST", "/v1/keys", {"scope": "admin"})["key"]
    assert quick_rig.client(mistake(key)).get("/v1/keys").status_code == 401


def test_a_revoked_key_stops_working_at_once(rig):
    made = rig.ok("POST", "/v1/keys", {"scope": "read"})
    client = rig.client(made["key"])
    assert client.get("/v1/endpoints").status_code == 200
    rig.ok("DELETE", f"/v1/keys/{made['id']}")
    assert client.get("/v1/endpoints").status_code == 401
    assert (rig.api.delete(f"/v1/keys/{made['id']}").status_code, rig.listed("/v1/keys")) == (404, [])
