"""Keys that are for one tenant or a prefix, or that expire, and who did what."""

import pytest

from tests.support.rig import Calls

URL = "https://receiver.example.com/hook"
NEW = {"url": URL, "delay": "1d"}
QUEUE = "arn:aws:sqs:us-east-1:123456789012:orders"
SIGNED = {"url": "https://abc.lambda-url.us-east-1.on.aws/", "auth": {"type": "aws"}}


@pytest.fixture
def rig(quick_rig):
    for name in ("acme", "customer:1", "customer:2", "customers"):
        quick_rig.tenant(name)
    return quick_rig


def status_in(calls, tenant):
    return calls.api.get("/v1/deliveries", params={"tenant": tenant}).status_code


def make_key(calls, query="", **fields):
    return calls.api.post(f"/v1/keys{query}", json={"scope": "admin", **fields})


def test_a_key_for_one_tenant_is_in_it_without_naming_it(rig):
    acme = rig.with_key("write", tenant="acme")
    assert acme.read(acme.create(**NEW))["tenant"] == "acme"
    assert [status_in(acme, name) for name in ("acme", "default", "customers", "nobody", "*")] == [200] + [403] * 4


def test_a_key_for_a_prefix_has_to_name_a_tenant_within_it(rig):
    web = rig.with_key("write", tenant="customer:*")
    assert "has to name one" in web.api.post("/v1/deliveries", json=NEW).json()["detail"]
    assert [status_in(web, name) for name in ("customer:1", "customer:9")] == [200, 404]
    assert {status_in(web, name) for name in ("customers", "acme", "default", "nobody", "*")} == {403}
    assert web.api.post("/v1/bulk/cancel", json={"all": True, "tenant": "acme"}).status_code == 403


@pytest.mark.parametrize("prefix", ["d*", "default*"])
def test_no_prefix_reaches_default(rig, prefix):
    admin = rig.with_key(tenant=prefix)
    assert status_in(admin, "default") == admin.api.get("/v1/tenants/default").status_code == 403
    assert admin.listed("/v1/tenants") == []


@pytest.mark.parametrize("tenant", [None, "", "*", "default", "a*b", "**", "a b", ["acme"]])
def test_a_key_with_a_bad_tenant_is_not_made(rig, tenant):
    assert make_key(rig, tenant=tenant).json()["field"] == "tenant"
    assert rig.listed("/v1/keys") == []


def test_the_query_names_a_new_keys_tenant_too(rig):
    assert make_key(rig, "?tenant=acme").json()["tenant"] == "acme"
    assert make_key(rig, "?tenant=acme", tenant="customers").status_code == 422
    assert make_key(rig, "?tenant=default").status_code == 422
    assert make_key(rig, tenant="nobody").json()["code"] == "unknown_tenant"


@pytest.mark.parametrize(
    ("maker", "asked", "made"),
    [
        ("acme", {}, "acme"),
        ("acme", {"tenant": "acme*"}, 403),
        ("acme", {"tenant": "customers"}, 403),
        ("acme", {"tenant": "nobody"}, 403),
        ("acme", {"role_arn": "arn:aws:iam::123456789012:role/app"}, 403),
        ("customer:*", {}, 403),
        ("customer:*", {"tenant": "customer*"}, 403),
        ("customer:*", {"tenant": "customers"}, 403),
        ("customer:*", {"tenant": "customer:1"}, "customer:1"),
        ("customer:*", {"tenant": "customer:eu:*"}, "customer:eu:*"),
    ],
)
def test_an_admin_makes_no_key_that_reaches_further_than_its_own(rig, maker, asked, made):
    response = make_key(rig.with_key(tenant=maker), **asked)
    assert response.json().get("tenant", response.status_code) == made


def test_an_admin_makes_no_key_that_lasts_longer_than_its_own(rig):
    admin = rig.with_key(expires_at="2027-01-15T09:00:00Z")
    assert make_key(admin).json()["expires_at"] == "2027-01-15T09:00:00.000Z"
    assert make_key(admin, expires_after="1h").json()["expires_at"] == "2027-01-14T10:00:20.000Z"
    assert make_key(admin, expires_after="1d").status_code == 403


def test_a_key_stops_at_its_expiry(rig):
    calls = rig.with_key("read", expires_after="1h")
    rig.skip(3599)
    assert status_in(calls, "acme") == 200
    rig.skip(1)
    response = calls.api.get("/v1/deliveries")
    assert (response.status_code, "expired at" in response.json()["detail"]) == (401, True)


@pytest.mark.parametrize(
    "fields",
    [
        {"expires_after": 0},
        {"expires_after": None},
        {"expires_at": "2020-01-01T00:00:00Z"},
        {"expires_at": "2028-01-01"},
        {"expires_at": "2028-01-01T00:00:00Z", "expires_after": "1d"},
    ],
)
def test_a_key_with_a_bad_expiry_is_not_made(rig, fields):
    assert make_key(rig, **fields).json()["field"] == list(fields)[-1]


def test_an_admin_lists_and_revokes_only_the_keys_within_its_reach(rig):
    ids = {name: make_key(rig, tenant=name).json()["id"] for name in ("acme", "customer:1", "customer:2", "customer*")}
    ids[None] = make_key(rig).json()["id"]
    admin = rig.with_key(tenant="customer:*")

    assert sorted(key["tenant"] for key in admin.listed("/v1/keys", limit=1)) == [
        "customer:*",
        "customer:1",
        "customer:2",
    ]
    assert [key["id"] for key in admin.listed("/v1/keys", tenant="customer:2")] == [ids["customer:2"]]
    assert [one["name"] for one in admin.listed("/v1/tenants")] == ["customer:1", "customer:2"]
    assert admin.api.delete(f"/v1/keys/{ids['customer:1']}?tenant=customer:2").status_code == 404
    revoked = [name for name, key_id in ids.items() if admin.api.delete(f"/v1/keys/{key_id}").is_success]
    assert revoked == ["customer:1", "customer:2"]
    assert [key["tenant"] for key in admin.listed("/v1/keys")] == ["customer:*"]


def test_naming_default_selects_only_the_keys_that_reach_it(rig):
    narrow, wide = (make_key(rig, **fields).json()["id"] for fields in ({"tenant": "acme"}, {}))
    assert [key["id"] for key in rig.listed("/v1/keys", tenant="default")] == [wide]
    assert [rig.api.delete(f"/v1/keys/{name}?tenant=default").status_code for name in (narrow, wide)] == [404, 200]


@pytest.mark.parametrize("path", ["/iam/health", "/iam/openapi.json", "/iam/v1/status"])
def test_nothing_under_iam_is_served_without_the_gateways_identity(rig, path):
    assert rig.api.get(path).status_code == 401


def test_a_key_says_in_which_hour_it_was_last_used_for_one_write_an_hour(rig):
    calls = rig.with_key("read", tenant="acme")
    assert rig.listed("/v1/keys")[0]["last_used_at"] is None
    rig.calls.clear()
    for _ in range(3):
        calls.listed()
        rig.skip("40m")

    assert rig.listed("/v1/keys")[0]["last_used_at"] == "2027-01-14T10:00:00.000Z"
    assert sum(call.operation == "PutItem" for call in rig.calls) == 2


def test_a_request_does_not_fail_if_its_keys_use_cannot_be_noted(rig):
    calls = rig.with_key("read")
    rig.once("PutItem", answer=(500, "InternalServerError"))
    assert calls.listed() == []
    assert len(rig.logged("key_use_not_noted")) == 1


def test_only_a_key_with_limits_is_in_a_format_that_older_releases_refuse(rig):
    for name, fields in {"plain": {}, "narrow": {"tenant": "acme"}, "brief": {"expires_after": "1d"}}.items():
        rig.with_key(name=name, **fields).listed()
    formats = {
        item["doc"]["S"].split('"name":"')[1].split('"')[0]: item["v"]["N"]
        for item in rig.items()
        if item["pk"]["S"] == "keys"
    }
    assert formats == {"plain": "1", "narrow": "3", "brief": "3"}


def test_the_status_tells_a_narrow_key_nothing_of_the_others(rig):
    receiver = rig.receiver(400)
    for tenant in ("acme", "customer:1", "customer:1", "default"):
        rig.ok("POST", f"/v1/deliveries?tenant={tenant}", {"url": receiver.url})
    rig.advance("2m")
    rig.stack.sweep()
    acme, web = rig.with_key("read", tenant="acme"), rig.with_key("read", tenant="customer:*")

    status = acme.ok("GET", "/v1/status")
    assert (status["tenant"], status["dead_letters"], status["sweeps"]) == ("acme", 1, [])
    assert {status[name] for name in ("oldest_overdue_seconds", "oldest_held_seconds", "migration")} == {None}
    assert [web.ok("GET", f"/v1/status{query}")["dead_letters"] for query in ("", "?tenant=customer:1")] == [None, 2]


@pytest.mark.parametrize("settings", [{"arn": QUEUE}, SIGNED])
def test_only_a_key_for_the_whole_stack_sets_or_changes_what_uses_the_target_role(rig, settings):
    admin = rig.with_key(tenant="acme")
    admin.ok("PUT", "/v1/endpoints/plain", {"url": URL})
    rig.ok("PUT", "/v1/endpoints/work?tenant=acme", settings)

    responses = [
        admin.api.put("/v1/endpoints/new", json=settings),
        admin.api.put("/v1/endpoints/new?dry_run=true", json=settings),
        admin.api.patch("/v1/endpoints/plain", json={"url": None, **settings}),
        admin.api.patch("/v1/endpoints/work", json={"topics": ["*"]}),
        admin.api.put("/v1/endpoints/work", json={"url": URL}),
    ]
    assert [response.status_code for response in responses] == [403] * 5
    assert [one["name"] for one in admin.listed("/v1/endpoints")] == ["plain", "work"]


def test_only_a_key_for_the_whole_stack_changes_private_networks(rig):
    admin = rig.with_key(tenant="customer:*")
    rig.tenant("customer:1", private_networks=True)

    assert admin.api.put("/v1/tenants/customer:3", json={"private_networks": True}).status_code == 403
    assert admin.api.get("/v1/tenants/customer:3").status_code == 404
    assert admin.api.put("/v1/tenants/customer:1", json={"private_networks": False}).status_code == 403
    assert admin.ok("PUT", "/v1/tenants/customer:1")["private_networks"] is True


def test_records_say_which_key_made_or_changed_them(rig):
    ada, bob = (rig.with_key(tenant="acme", name=name) for name in ("ada", "bob"))
    for path, settings in (("/v1/endpoints/hook", {"topics": ["paid"]}), ("/v1/schedules/nightly", {"every": "1d"})):
        assert ada.ok("PUT", path, {"url": URL, **settings})["updated_by"] == "ada"
        assert bob.ok("PUT", path, {"url": URL, **settings})["updated_by"] == "ada"
        assert bob.ok("POST", f"{path}/pause")["updated_by"] == "bob"
        assert ada.ok("POST", f"{path}/resume")["updated_by"] == "ada"
        assert bob.ok("PUT", path, {"url": URL, "timeout": 3, **settings})["updated_by"] == "bob"

    ada.create(id="one", **NEW)
    assert bob.ok("POST", "/v1/deliveries", {"id": "one", **NEW})["created_by"] == "ada"
    assert bob.ok("PUT", "/v1/deliveries/one", {**NEW, "delay": "2d"})["created_by"] == "ada"
    assert bob.ok("POST", "/v1/topics/paid", {"delay": "1d"})["items"][0]["created_by"] == "bob"


def test_a_key_that_is_not_an_admin_manages_no_tenants(rig):
    calls = Calls(rig.client(make_key(rig, scope="write").json()["key"]))
    assert {calls.api.request(method, "/v1/tenants/acme").status_code for method in ("GET", "PUT", "DELETE")} == {403}


def test_a_key_whose_answer_was_lost_has_its_audit_line(rig):
    rig.once("TransactWriteItems", answer=(500, "InternalServerError"), lands=True, times=20)
    assert make_key(rig, tenant="acme").status_code == 503
    assert (
        [line["target"] for line in rig.logged("audit") if line["action"] == "create_key"]
        == [key["id"] for key in rig.listed("/v1/keys")]
        != []
    )


def test_a_tenants_key_cannot_pass_for_another_in_the_log(rig):
    admin = rig.with_key(tenant="acme", name="on-call")
    (key,) = rig.listed("/v1/keys")
    assert [make_key(admin, name=name).status_code for name in ("root", key["id"])] == [403, 403]
    admin.create(**NEW)
    admin.bulk("cancel", all=True)
    line = rig.logged("audit")[-1]
    assert (line["action"], line["by"], line["key"]) == ("cancel", "on-call", key["id"])


def test_a_use_that_is_noted_after_a_revoke_ages_out_and_is_not_the_next_keys(rig):
    role = {"role_arn": "arn:aws:iam::123456789012:role/app"}
    key_id = make_key(rig, **role).json()["id"]
    rig.once("PutItem", before=lambda: rig.ok("DELETE", f"/v1/keys/{key_id}"))
    rig.as_role("arn:aws:sts::123456789012:assumed-role/app/one").handle_request(
        rig.api.build_request("GET", "/iam/v1/deliveries")
    )

    assert ["expiry" in item for item in rig.items() if item["pk"]["S"] == f"used#{key_id}"] == [True]
    make_key(rig, **role)
    assert rig.listed("/v1/keys")[0]["last_used_at"] is None
