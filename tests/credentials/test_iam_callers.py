"""Roles that call under /iam. No emulator proves what API Gateway sends, so these events have its documented shape."""

import json
from urllib.parse import urlsplit

import httpx
import pytest

from tests.support.api_calls import ApiCalls
from tests.support.rig import API_URL, ROOT_KEY
from tests.template.translated import ROOT

SAMPLE = (ROOT / "events/create-delivery-as-role.json").read_text()
ACCOUNT, OTHER_ACCOUNT = "123456789012", "210987654321"
ROLE = f"arn:aws:iam::{ACCOUNT}:role/billing"
SESSION = f"arn:aws:sts::{ACCOUNT}:assumed-role/billing/checkout"
SSO_ROLE = "AWSReservedSSO_Billing_0123456789abcdef"


class Caller(ApiCalls):
    """Sends the sample event with each request's own parts. `authorizer` is left out of it if it is `...`."""

    def __init__(self, rig, authorizer, prefix="/iam", **headers):
        self._rig, self._authorizer = rig, authorizer
        self.api = httpx.Client(
            base_url=API_URL + prefix, headers=headers, transport=httpx.MockTransport(self._gateway)
        )

    def status(self):
        return self.api.get("/v1/status").status_code

    def _gateway(self, request):
        event, path = json.loads(SAMPLE), request.url.path
        event.update(rawPath=path, rawQueryString=request.url.query.decode(), body=request.read().decode())
        event["headers"].update(request.headers)
        context = event["requestContext"]
        context["http"].update(method=request.method, path=path)
        context["authorizer"] = self._authorizer
        if self._authorizer is ...:
            del context["authorizer"]
        if self._authorizer is ... or not path.startswith("/iam/"):
            event["routeKey"] = context["routeKey"] = "$default"
        reply = self._rig.stack.request(event)
        return httpx.Response(reply["statusCode"], headers=reply["headers"], content=reply["body"])


def identity(user_arn=SESSION):
    iam = json.loads(SAMPLE)["requestContext"]["authorizer"]["iam"]
    return {"iam": {**iam, "userArn": user_arn, "accountId": user_arn.split(":")[4]}}


@pytest.fixture
def rig(quick_rig):
    return quick_rig


@pytest.fixture
def root(rig):
    return Caller(rig, ..., prefix="", authorization=f"Bearer {ROOT_KEY}")


@pytest.fixture
def grant(root):
    return lambda role=ROLE, scope="write", **fields: root.ok(
        "POST", "/v1/keys", {"scope": scope, "role_arn": role, **fields}
    )


@pytest.fixture
def billing(rig):
    return Caller(rig, identity())


def test_the_sample_schedules_a_delivery_in_the_name_of_the_roles_key(rig, grant):
    grant(name="billing-service")
    assert rig.host.invoke(rig.host.api, json.loads(SAMPLE))["statusCode"] == 202
    assert rig.read("trial-42")["created_by"] == "billing-service"


def test_a_roles_key_has_no_secret_and_its_id_is_not_one(rig, grant):
    key = grant()
    assert (key["role_arn"], key.get("key")) == (ROLE, None)
    for guess in (key["id"], f"{key['id']}_{'a' * 48}", ROLE, SESSION):
        assert rig.client(guess).get("/v1/status").status_code == 401


def test_a_session_is_matched_to_its_role_whatever_the_path_the_case_or_the_sessions_name(rig, grant):
    sessions = {
        "service-role/lambda-role": "lambda-role/shop-CheckoutFunction-AbC123",
        "teams/payments/ecs-task": "ecs-task/0123456789abcdef0123456789abcdef",
        "ec2-instance": "ec2-instance/i-0123456789abcdef0",
        f"aws-reserved/sso.amazonaws.com/eu-west-1/{SSO_ROLE}": f"{SSO_ROLE}/ada@example.com",
        "typed-in-lower-case": "Typed-In-Lower-Case/GitHubActions",
        "TYPED-IN-CAPITALS": "typed-in-capitals/botocore-session-1799917220",
        "a+b=c,d.e@f_g": "a+b=c,d.e@f_g/a+b=c,d.e@f_g",
    }
    keys = {session: grant(f"arn:aws:iam::{ACCOUNT}:role/{role}") for role, session in sessions.items()}
    url = rig.receiver().url
    for session, key in keys.items():
        caller = Caller(rig, identity(f"arn:aws:sts::{ACCOUNT}:assumed-role/{session}"))
        assert rig.read(caller.create(url=url, delay="1h"))["created_by"] == key["id"], session


@pytest.mark.parametrize("partition", ["aws-cn", "aws-us-gov", "aws-iso-b", "aws-eusc"])
def test_a_role_in_another_partition_calls_a_stack_there(rig, grant, partition):
    grant(ROLE.replace(":aws:", f":{partition}:"))
    assert Caller(rig, identity(SESSION.replace(":aws:", f":{partition}:"))).status() == 200


def test_nobody_else_gets_the_roles_key(rig, grant, billing):
    grant(f"arn:aws:iam::{ACCOUNT}:role/teams/billing")
    others = [
        f"arn:aws:sts::{OTHER_ACCOUNT}:assumed-role/billing/checkout",
        f"arn:aws-cn:sts::{ACCOUNT}:assumed-role/billing/checkout",
        *(f"arn:aws:sts::{ACCOUNT}:assumed-role/{name}/billing" for name in ("billing-2", "bill", "teams")),
        f"arn:aws:sts::{ACCOUNT}:federated-user/billing",
        f"arn:aws:iam::{ACCOUNT}:user/billing",
        f"arn:aws:iam::{ACCOUNT}:user/assumed-role/billing/checkout",  # A user's path may be anything.
        f"arn:aws:iam::{ACCOUNT}:root",
    ]
    assert {arn: Caller(rig, identity(arn)).status() for arn in others} == dict.fromkeys(others, 401)
    assert billing.status() == 200


def test_without_the_gateways_identity_nothing_that_the_request_says_gets_it_in(rig, grant):
    grant()
    claims = {
        "x-amzn-iam-user-arn": SESSION,
        "x-amzn-request-context": json.dumps({"authorizer": identity()}),
        "userarn": SESSION,
    }
    lacking = [..., None, {}, {"iam": None}, {"iam": {}}, {"iam": {"userArn": None}}, {"iam": {"userArn": ""}}]
    of_another_kind = [{"lambda": identity()["iam"]}, {"jwt": {"claims": identity()["iam"]}}]
    for authorizer in (*lacking, *of_another_kind):
        for headers in ({}, claims, {"authorization": f"Bearer {ROOT_KEY}"}):
            answer = Caller(rig, authorizer, **headers).api.post("/v1/deliveries", json={"endpoint": "shop"})
            assert (answer.status_code, answer.json()["code"]) == (401, "unauthorized"), (authorizer, headers)


def test_a_bearer_key_under_iam_adds_nothing_to_a_role(rig, grant):
    caller = Caller(rig, identity(), authorization=f"Bearer {ROOT_KEY}")
    assert caller.status() == 401
    grant(scope="read")
    rig.skip("31s")
    assert caller.ok("GET", "/v1/status")["scope"] == "read"


def test_an_identity_counts_for_nothing_outside_iam(rig, root, grant):
    grant(scope="admin")
    assert Caller(rig, identity(), prefix="").status() == 401
    key = root.ok("POST", "/v1/keys", {"scope": "read"})["key"]
    assert Caller(rig, identity(), prefix="", authorization=f"Bearer {key}").ok("GET", "/v1/status")["scope"] == "read"
    for prefix in ("/iamx", "/IAM", "/iam/iam", "/v1/iam"):
        assert Caller(rig, identity(), prefix=prefix).status() == 404, prefix


def test_the_role_has_its_keys_scope(rig, grant, billing):
    grant(scope="read")
    assert billing.ok("GET", "/v1/deliveries")["items"] == []
    assert billing.api.post("/v1/deliveries", json={"url": rig.receiver().url}).status_code == 403
    assert billing.api.get("/v1/keys").status_code == 403


def test_the_role_is_kept_to_its_keys_tenant(rig, grant, billing):
    acme, _ = rig.tenant("acme"), rig.tenant("globex")
    grant(tenant="acme")
    billing.create(id="invoice", url=rig.receiver().url, delay="1h")
    assert acme.read("invoice")["tenant"] == "acme"
    assert rig.listed() == []
    for tenant in ("globex", "default", "nobody", "*"):
        assert billing.api.get("/v1/deliveries", params={"tenant": tenant}).status_code == 403, tenant


def test_a_role_for_the_whole_stack_names_a_tenant_and_a_topic_as_any_caller_does(rig, grant, billing):
    grant(scope="admin")
    receiver, acme = rig.receiver(), rig.tenant("acme")
    billing.ok("PUT", "/v1/endpoints/shop?tenant=acme", {"url": receiver.url, "topics": ["orders/paid"]})
    billing.ok("POST", "/v1/topics/orders%2Fpaid?tenant=acme", {"payload": 1})
    rig.advance(5)
    assert [item["endpoint"] for item in acme.listed(state="delivered")] == ["shop"]


def test_the_role_stops_when_its_key_expires(rig, grant, billing):
    grant(expires_after="1h")
    rig.skip("59m59s")
    assert billing.status() == 200
    rig.skip("1s")
    answer = billing.api.get("/v1/status")
    assert (answer.status_code, "expired" in answer.json()["detail"]) == (401, True)


def test_a_role_has_one_key_however_its_arn_is_written(root, grant, billing):
    grant(scope="read")
    for again in (ROLE, f"arn:aws:iam::{ACCOUNT}:role/BILLING", f"arn:aws:iam::{ACCOUNT}:role/teams/billing"):
        answer = root.api.post("/v1/keys", json={"scope": "admin", "role_arn": again})
        assert (answer.status_code, answer.json()["code"]) == (409, "role_has_key"), again
    assert billing.ok("GET", "/v1/status")["scope"] == "read"
    assert len(root.ok("GET", "/v1/keys")["items"]) == 1


def test_only_a_role_of_this_account_can_be_given_a_key(root):
    for arn in (ROLE.replace(ACCOUNT, OTHER_ACCOUNT), SESSION, ROLE.replace(":role/", ":user/"), "billing", ""):
        answer = root.api.post("/v1/keys", json={"scope": "read", "role_arn": arn})
        assert (answer.status_code, "role_arn" in answer.text) == (422, True), arn
    assert root.ok("GET", "/v1/keys")["items"] == []


def test_a_tenants_admin_cannot_give_a_role_a_key(rig, root, billing):
    rig.tenant("acme")
    key = root.ok("POST", "/v1/keys", {"scope": "admin", "tenant": "acme"})["key"]
    admin = Caller(rig, ..., prefix="", authorization=f"Bearer {key}")
    assert admin.api.post("/v1/keys", json={"scope": "read", "role_arn": ROLE}).status_code == 403
    assert billing.status() == 401


def test_revoking_shuts_the_role_out_and_lets_it_have_another_key(rig, root, grant, billing):
    key = grant()
    assert billing.status() == 200
    root.ok("DELETE", f"/v1/keys/{key['id']}")
    assert billing.status() == 401
    grant(scope="read")
    rig.skip("31s")
    assert billing.ok("GET", "/v1/status")["scope"] == "read"


def test_a_deleted_tenants_role_does_not_get_into_a_later_one_and_can_have_another_key(rig, root, grant, billing):
    rig.tenant("acme")
    grant(tenant="acme")
    root.ok("DELETE", "/v1/tenants/acme")
    rig.skip("10s")
    assert billing.status() == 401
    rig.advance("10m")
    rig.tenant("acme")
    assert billing.status() == 401
    grant(tenant="acme")
    rig.skip("31s")
    assert billing.ok("GET", "/v1/status")["tenant"] == "acme"


def test_what_the_role_does_is_recorded_under_its_key_and_its_credentials_are_not(rig, root, grant, billing):
    key = grant(scope="admin", name="deployer")
    assert billing.ok("PUT", "/v1/endpoints/shop", {"url": rig.receiver().url})["updated_by"] == "deployer"
    line = rig.logged("audit")[-1]
    assert (line["action"], line["by"], line["key"]) == ("put_endpoint", "deployer", key["id"])
    assert root.ok("GET", "/v1/keys")["items"][0]["last_used_at"] == "2027-01-14T09:00:00.000Z"
    assert "EXAMPLE" not in json.dumps([rig.logs, rig.items()])


def test_a_receipt_for_the_roles_delivery_needs_its_token_and_no_signature(rig, grant, billing):
    grant()
    receiver = rig.receiver(202)
    billing.create(id="render", url=receiver.url, receipt_timeout="10m")
    rig.advance(1)
    path = urlsplit(receiver.requests[0].headers["postdate-receipt-url"]).path
    assert path.startswith("/v1/receipts/render/")
    assert not billing.api.post("/v1/receipts/render/wrong", json={"status": "done"}).is_success
    assert Caller(rig, ...).api.post(path, json={"status": "done"}).status_code == 401
    assert rig.read("render")["state"] == "awaiting_receipt"
    assert rig.client().post(path, json={"status": "done"}).status_code == 200
    assert rig.read("render")["state"] == "delivered"
