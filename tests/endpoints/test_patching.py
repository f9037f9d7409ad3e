"""PATCH, which changes some settings and keeps the rest, and the dry run of a PUT."""

import pytest
import trustme

from postdate.contract.requests.endpoints import PutEndpoint
from postdate.server.credentials.encryption import decrypt
from tests.support.shortcuts import client_with, put_endpoint, refusal, writes

CRM = "/v1/endpoints/crm"
CA_PEM = trustme.CA().cert_pem.bytes().decode()
# Nothing is sent to these: no test here makes a delivery to them.
URL, ELSEWHERE = "https://crm.example.com/api", "https://other.example.com/api"
OAUTH = {"type": "oauth2", "token_url": "https://id.example.com/token", "client_id": "me", "client_secret": "s3cret"}
EVERY_SETTING = {
    "managed_by": "billing",
    "url": f"{URL}?key=k3y",
    "headers": {"X-Token": "t0ken", "X-Wait_ms": "5"},
    "auth": OAUTH | {"scope": "read write", "audience": "crm"},
    "timeout": 1.001,
    "retry": {"delays": [0, 0.007, "2h"], "max_attempts": 7, "on_status": [404], "on_unknown": False},
    "topics": ["orders"],
    "rate_limit": {"count": 2, "per": "90s"},
    "max_concurrency": 3,
    "priority": "low",
    "breaker": False,
    "allow_paths": True,
    "ca_pem": CA_PEM,
    "public_only": True,
    "description": "The CRM",
}


def stored(rig):
    return rig.app.endpoints.find("crm").settings


def changes(rig, settings):
    return rig.ok("PUT", CRM, settings, params={"dry_run": "true"})


def test_a_patch_keeps_every_setting_that_it_does_not_name(rig):
    assert set(PutEndpoint.model_fields) - {"arn", "portal"} == set(EVERY_SETTING), (
        "add the new setting to EVERY_SETTING"
    )
    before = rig.ok("PUT", CRM, EVERY_SETTING)
    rig.skip("1m")
    assert rig.ok("PATCH", CRM, {}) == before
    rig.ok("PATCH", CRM, {"max_concurrency": 4})
    assert changes(rig, EVERY_SETTING) == {"exists": True, "changes": ["max_concurrency"]}


@pytest.mark.parametrize("field", sorted(set(EVERY_SETTING) - {"url"}))
def test_null_removes_a_field(quick_rig, field):
    quick_rig.ok("PUT", CRM, EVERY_SETTING)
    quick_rig.ok("PATCH", CRM, {field: None})
    assert changes(quick_rig, EVERY_SETTING)["changes"]
    assert changes(quick_rig, EVERY_SETTING | {field: None})["changes"] == []


def test_objects_are_merged_and_lists_are_replaced(quick_rig):
    rig = quick_rig
    rig.ok("PUT", CRM, EVERY_SETTING)
    patch = {"rate_limit": {"count": 9}, "retry": {"delays": [5], "on_status": None}, "auth": {"scope": None}}
    shown = rig.ok("PATCH", CRM, patch | {"topics": ["refunds"]})
    assert (shown["rate_limit"], shown["topics"]) == ({"count": 9, "per": 90}, ["refunds"])
    assert shown["retry"] == {"delays": [5], "max_attempts": 7, "on_status": [], "on_unknown": False}
    assert (shown["auth"]["scope"], shown["auth"]["audience"]) == (None, "crm")
    assert decrypt(b"master", stored(rig).auth.client_secret) == "s3cret"


def test_headers_are_matched_in_any_letter_case_and_reach_pending_deliveries(quick_rig):
    rig = quick_rig
    receiver = put_endpoint(rig, "crm", headers={"X-Token": "old", "X-Kept": "kept", "X-Gone": "gone"})
    rig.create(endpoint="crm", delay="1m")
    patch = {"headers": {"x-token": "new", " X-GONE": None, "X-Never-Set": None}}
    assert rig.ok("PATCH", CRM, patch)["headers"] == {"x-token": "***", "X-Kept": "***"}
    rig.advance("2m")
    headers = receiver.requests[0].headers
    assert [headers.get(name) for name in ("x-token", "x-kept", "x-gone")] == ["new", "kept", None]


def test_concurrent_patches_both_take_effect(rig):
    rig.ok("PUT", CRM, {"url": URL})
    rig.once(writes("endpoints"), before=lambda: rig.ok("PATCH", CRM, {"headers": {"X-First": "1"}, "timeout": 3}))
    shown = rig.ok("PATCH", CRM, {"headers": {"X-Second": "2"}})
    assert (set(shown["headers"]), shown["timeout"]) == ({"X-First", "X-Second"}, 3)


def test_a_header_that_is_added_during_a_move_does_not_follow_it(quick_rig):
    rig = quick_rig
    rig.ok("PUT", CRM, {"url": URL})
    rig.once(writes("endpoints"), before=lambda: rig.ok("PATCH", CRM, {"headers": {"X-Token": "t0ken"}}))
    assert rig.api.patch(CRM, json={"url": ELSEWHERE}).status_code == 422
    assert stored(rig).url == URL


@pytest.mark.parametrize(
    ("patch", "field", "named"),
    [
        ({"url": ELSEWHERE}, "url", "with headers.X-Token, headers.X-Wait_ms, auth.client_secret;"),
        ({"url": "http://crm.example.com/api", "auth": None}, "url", "headers.X-Token"),
        ({"url": "https://crm.example.com:8443/api", "auth": None}, "url", "headers.X-Token"),
        ({"url": ELSEWHERE, "auth": None, "headers": {"x-token": "new"}}, "url", "with headers.X-Wait_ms;"),
        ({"url": ELSEWHERE, "headers": None, "auth": {"scope": "read"}}, "url", "with auth.client_secret;"),
        ({"auth": {"token_url": ELSEWHERE}}, "auth.token_url", "with auth.client_secret;"),
        ({"auth": {"token_url": ELSEWHERE, "client_secret": "***"}}, "auth.client_secret", "masked"),
        ({"auth": {"token_url": "https://10.0.0.1/", "client_secret": "new"}}, "auth.token_url", "public_only"),
        ({"headers": {"X-Token": "***"}}, "headers", "masked"),
        ({"headers": {"X-Token": "a", "x-token": None}}, "headers", "twice"),
        ({"headers": {"Authorization": "Bearer fixed"}}, "auth", "keep one"),
        ({"headers": ["X-Token"]}, "headers", "dictionary"),
        ({"url": None}, "url", "required"),
        ({"timout": None}, "timout", "did you mean `timeout`"),
        ({"retry": {"delay": None}}, "retry.delay", "did you mean `delays`"),
        ({"rate_limit": {"per": None}}, "rate_limit.per", "required"),
    ],
)
def test_a_refused_patch_changes_nothing(quick_rig, patch, field, named):
    quick_rig.ok("PUT", CRM, EVERY_SETTING)
    before = quick_rig.items()
    refused = quick_rig.api.patch(CRM, json=patch)
    assert (refused.status_code, refused.json()["field"]) == (422, field)
    assert named in refused.json()["detail"]
    assert quick_rig.items() == before


@pytest.mark.parametrize(
    "patch",
    [
        {"url": "https://CRM.example.com:443/v2"},
        {"auth": {"token_url": "https://id.example.com/v2/token"}},
        {"url": ELSEWHERE, "headers": None, "auth": None},
        {"url": ELSEWHERE, "headers": {"x-token": "new", "X-WAIT_MS": None}, "auth": {"client_secret": "new"}},
        {"auth": {"token_url": ELSEWHERE, "client_secret": "s3cret"}},
    ],
)
def test_a_move_is_allowed_within_the_origin_or_with_its_credentials(quick_rig, patch):
    quick_rig.ok("PUT", CRM, EVERY_SETTING)
    quick_rig.ok("PATCH", CRM, patch)
    assert {"url", "auth.token_url"} & set(changes(quick_rig, EVERY_SETTING)["changes"])


def test_a_user_in_the_url_stays_through_other_changes_and_never_follows_a_move(quick_rig):
    rig = quick_rig
    old, new = rig.receiver(), rig.receiver()
    rig.ok("PUT", CRM, {"url": old.url.replace("//", "//me:s3cret@")})
    for patch in ({"timeout": 5}, {"url": new.url}):
        rig.ok("PATCH", CRM, patch)
        rig.create(endpoint="crm")
        rig.advance()
    assert ["authorization" in receiver.requests[0].headers for receiver in (old, new)] == [True, False]
    assert rig.api.patch(CRM, json={"url": old.url.replace("//", "//***@")}).status_code == 422


def test_a_patch_needs_admin_an_object_and_an_endpoint(quick_rig):
    rig = quick_rig
    assert refusal(rig.api.patch(CRM, json={"url": URL})) == (404, "not_found")
    rig.ok("PUT", CRM, {"url": URL})
    assert client_with(rig, "write").patch(CRM, json={"timeout": 1}).status_code == 403
    assert rig.api.patch(CRM, json=[]).status_code == 422


def test_a_dry_run_names_what_differs_and_changes_nothing(rig):
    assert changes(rig, EVERY_SETTING) == {"exists": False, "changes": []}
    assert rig.listed("/v1/endpoints") == []
    rig.ok("PUT", CRM, EVERY_SETTING)
    before = rig.items()
    other = {
        "url": f"{URL}?key=other",
        "headers": {"x-token": "other", "X-New": "1"},
        "auth": EVERY_SETTING["auth"] | {"client_secret": "other"},
        "rate_limit": None,
    }
    differing = ["auth.client_secret", "headers.X-New", "headers.X-Wait_ms", "headers.x-token", "rate_limit", "url"]
    assert sorted(changes(rig, EVERY_SETTING | other)["changes"]) == differing
    forbidden = rig.api.put(CRM, json={"url": "https://10.0.0.1/", "public_only": True}, params={"dry_run": "true"})
    assert refusal(forbidden) == (422, "forbidden_address")
    assert rig.items() == before


def test_putting_equal_settings_with_the_same_secret_is_no_change(quick_rig):
    rig = quick_rig
    rig.ok("PUT", CRM, EVERY_SETTING)
    before = rig.items()
    rig.skip("1m")
    same = EVERY_SETTING | {"timeout": "1001ms", "ca_pem": CA_PEM.replace("\n", "\r\n")}
    assert changes(rig, same) == {"exists": True, "changes": []}
    rig.ok("PUT", CRM, same)
    assert rig.items() == before


def test_a_move_between_a_url_and_an_arn_takes_no_credential_along(quick_rig):
    rig, arn = quick_rig, "arn:aws:sqs:us-east-1:123456789012:orders"
    rig.ok("PUT", CRM, {"url": URL, "headers": {"X-Token": "t0ken"}, "auth": OAUTH, "timeout": 3})
    to_queue = {"url": None, "arn": arn, "headers": None, "auth": None}
    for left_out in ("url", "headers", "auth"):
        patch = {field: value for field, value in to_queue.items() if field != left_out}
        assert rig.api.patch(CRM, json=patch).status_code == 422
    assert rig.ok("PATCH", CRM, to_queue)["arn"] == rig.ok("PATCH", CRM, {"max_concurrency": 2})["arn"] == arn
    assert sorted(changes(rig, {"url": URL, "timeout": 3, "max_concurrency": 2})["changes"]) == ["arn", "url"]
    shown = rig.ok("PATCH", CRM, {"arn": None, "url": ELSEWHERE})
    assert (shown["url"], shown["headers"], shown["auth"], shown["timeout"]) == (ELSEWHERE, {}, None, 3)


def test_another_type_of_auth_replaces_the_old_and_does_not_follow_a_move_either(quick_rig):
    rig, aws = quick_rig, {"type": "aws", "service": "execute-api", "region": "eu-west-1"}
    rig.ok("PUT", CRM, {"url": URL, "auth": OAUTH})
    assert rig.ok("PATCH", CRM, {"auth": aws})["auth"] == aws
    assert "trusted with auth;" in rig.api.patch(CRM, json={"url": ELSEWHERE}).json()["detail"]
    assert rig.ok("PATCH", CRM, {"url": ELSEWHERE, "auth": {"type": "aws"}})["auth"] == aws
