"""Every route that changes an endpoint, schedule, key or tenant, or reads a secret, logs who called it, and where."""

import json
import re
from typing import get_args

import pytest

from postdate.server.aws.telemetry import AuditAction
from tests.template.translated import ROOT

IMPORTED = "whsec_" + "A" * 32
PAST = {"since": "2027-01-10T00:00:00Z", "until": "2027-01-14T00:00:00Z"}
# In an order in which each can be called.
AUDITED = {
    "PUT /v1/endpoints/{name}": "put_endpoint",
    "PATCH /v1/endpoints/{name}": "patch_endpoint",
    "POST /v1/endpoints/{name}/pause": "pause_endpoint",
    "POST /v1/endpoints/{name}/resume": "resume_endpoint",
    "GET /v1/endpoints/{name}/secret": "read_endpoint_secret",
    "PUT /v1/endpoints/{name}/secret": "change_endpoint_secret",
    "POST /v1/endpoints/{name}/secret/rotate": "change_endpoint_secret",
    "DELETE /v1/endpoints/{name}": "delete_endpoint",
    "PUT /v1/schedules/{name}": "put_schedule",
    "POST /v1/schedules/{name}/trigger": "trigger_schedule",
    "POST /v1/schedules/{name}/runs/{id}/retry": "retry_run",
    "POST /v1/schedules/{name}/backfill": "backfill_schedule",
    "DELETE /v1/schedules/{name}/runs": "drop_runs",
    "POST /v1/schedules/{name}/pause": "pause_schedule",
    "POST /v1/schedules/{name}/resume": "resume_schedule",
    "DELETE /v1/schedules/{name}": "delete_schedule",
    "POST /v1/keys": "create_key",
    "DELETE /v1/keys/{id}": "revoke_key",
    "GET /v1/signing-secret": "read_signing_secret",
    "POST /v1/signing-secret/rotate": "change_stack_secret",
}
OF_TENANTS = {"PUT /v1/tenants/{name}": "put_tenant", "DELETE /v1/tenants/{name}": "delete_tenant"}
# portal/test_links.py has their lines.
OF_THE_PORTAL = {
    "POST /v1/portal-links": "create_portal_link",
    "DELETE /v1/portal-links/{id}": "revoke_portal_link",
    "POST /v1/portal/endpoints": "put_endpoint",
    "PATCH /v1/portal/endpoints/{name}": "patch_endpoint",
    "DELETE /v1/portal/endpoints/{name}": "delete_endpoint",
    "GET /v1/portal/endpoints/{name}/secret": "read_endpoint_secret",
    "POST /v1/portal/endpoints/{name}/secret/rotate": "change_endpoint_secret",
    "POST /v1/portal/endpoints/{name}/recover": "recover_endpoint",
}
# Their lines name deliveries, and test_audit_lines.py has them.
OF_DELIVERIES = {
    "POST /v1/portal/endpoints/{name}/test",
    "POST /v1/portal/deliveries/{id}/resend",
    *(f"{method} /v1/deliveries/{{id}}" for method in ("PUT", "PATCH", "DELETE")),
    *(f"POST /v1/bulk/{action}" for action in ("create", "cancel", "replay", "erase")),
    *(
        f"POST /v1/{path}"
        for path in ("deliveries", "deliveries/{id}/replay", "receipts/{id}/{token}", "topics/{topic}")
    ),
}


@pytest.fixture
def rig(quick_rig):
    quick_rig.ok("PUT", "/v1/tenants/acme", {})
    return quick_rig


@pytest.fixture
def key(rig):
    return rig.ok("POST", "/v1/keys", {"scope": "admin", "name": "ada"})


def call(rig, key, route, body=None, query=None, **in_path):
    """Gives the answer, and the audit lines that it left."""
    method, path = route.split()
    rig.logs.clear()
    answer = rig.client(key["key"]).request(method, path.format(**in_path), json=body, params=query)
    assert answer.is_success, (route, answer.text)
    fields = ("action", "target", "by", "key", "tenant")
    return answer.json(), [tuple(line.get(field) for field in fields) for line in rig.logged("audit")]


def test_no_route_that_changes_something_or_gives_a_secret_is_left_out(rig):
    needing = {
        f"{method.upper()} {path}"
        for path, operations in rig.ok("GET", "/openapi.json")["paths"].items()
        for method, operation in operations.items()
        if method != "get" or "secret" in (path + json.dumps(operation["responses"])).lower()
    }
    assert needing == {*AUDITED, *OF_TENANTS, *OF_THE_PORTAL, *OF_DELIVERIES}


@pytest.mark.parametrize("tenant", ["default", "acme"])
def test_each_logs_one_line_with_the_key_and_the_tenant(rig, key, tenant):
    url, made = rig.receiver(400).url, {}
    bodies = {
        "PUT /v1/endpoints/{name}": {"url": url},
        "PATCH /v1/endpoints/{name}": {"timeout": 5},
        "PUT /v1/endpoints/{name}/secret": {"secret": IMPORTED},
        "PUT /v1/schedules/{name}": {"url": url, "cron": "@daily"},
        "POST /v1/schedules/{name}/backfill": PAST,
        "POST /v1/keys": {"scope": "read"},
    }
    for route, action in AUDITED.items():
        query = {} if tenant == "default" else {"tenant": tenant}
        if action == "drop_runs":
            query["status"] = "waiting"
        answer, lines = call(rig, key, route, bodies.get(route), query, name="shop", id=made.get("id"))
        target = "shop" if "{name}" in route else answer.get("id")
        where = None if "/keys" in route and tenant == "default" else tenant  # Such a key is for the whole stack.
        assert [line for line in lines if line[0] != "cancel"] == [(action, target, "ada", key["id"], where)]
        assert [secret for secret in ("whsec_", key["key"], url) if secret in json.dumps(rig.logs)] == [], route
        made = answer
        if action == "trigger_schedule":
            rig.advance(5)  # The run fails, so that it can be retried.


def test_a_tenants_own_lines_name_it(rig, key):
    for route, action in OF_TENANTS.items():
        assert call(rig, key, route, name="globex")[1] == [(action, "globex", "ada", key["id"], "globex")]


def test_a_key_for_one_tenant_need_not_name_it_for_its_lines_to(rig):
    key = rig.ok("POST", "/v1/keys", {"scope": "admin", "tenant": "acme"})
    _, lines = call(rig, key, "GET /v1/signing-secret")
    assert lines == [("read_signing_secret", None, key["id"], key["id"], "acme")]


def test_a_dry_run_and_a_refusal_leave_no_line(rig, key):
    url = rig.receiver().url
    rig.ok("PUT", "/v1/schedules/shop", {"url": url, "cron": "@daily"})
    for route, body, query in (
        ("PUT /v1/endpoints/{name}", {"url": url}, {"dry_run": True}),
        ("PUT /v1/schedules/{name}", {"url": url, "cron": "@hourly"}, {"dry_run": True}),
        ("POST /v1/schedules/{name}/backfill", {**PAST, "dry_run": True}, None),
        ("DELETE /v1/schedules/{name}/runs", None, {"status": "waiting", "dry_run": True}),
    ):
        assert call(rig, key, route, body, query, name="shop")[1] == [], route
    reader = rig.client(rig.ok("POST", "/v1/keys", {"scope": "read"})["key"])
    rig.logs.clear()
    assert reader.get("/v1/signing-secret").status_code == 403
    assert rig.api.delete("/v1/tenants/default").status_code == 409
    assert rig.api.delete("/v1/tenants/nobody").status_code == 404
    assert rig.logged("audit") == []


def test_the_operations_page_lists_every_action_and_no_other():
    section = (ROOT / "docs/operations.md").read_text().partition("## Audit lines")[2].partition("\n## ")[0]
    listed = {name for row in re.findall(r"^\| (`.+?`) \|", section, re.MULTILINE) for name in re.findall(r"\w+", row)}
    assert listed - {"action"} == set(get_args(AuditAction))
    assert set(get_args(AuditAction)) == {
        *AUDITED.values(),
        *OF_TENANTS.values(),
        *OF_THE_PORTAL.values(),
        "cancel",
        "block",
        "undo_cancel",
        "erase",
    }
