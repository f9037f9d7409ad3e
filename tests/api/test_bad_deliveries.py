"""Bad input gets a problem that names the field and stores nothing. Untidy input means what clean input means."""

import json
import time

import pytest

from postdate.contract.limits import MAX_REQUEST_BYTES
from postdate.local.emulator import ministack
from postdate.local.gateway import http_event
from tests.support.rig import ROOT_KEY, Rig

URL = "https://app.example.test/hook"


@pytest.fixture(scope="module")
def rig():
    """Shared, since nothing here is ever sent."""
    shared = Rig(ministack)
    yield shared
    shared.close()


def refusal(rig, method, path, **options):
    rig.calls.clear()
    response = rig.api.request(method, path, **options)
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == response.status_code
    assert {call.operation for call in rig.calls} <= {"GetItem", "GetSecretValue"}
    return response.json()


def create(rig, **fields):
    return rig.ok("POST", "/v1/deliveries", content=json.dumps({"url": URL, **fields}))


INVALID = [
    ({"dealy": 60}, "dealy", "`delay`"),
    ({"retry": {"max_attempt": 2}}, "retry.max_attempt", "`max_attempts`"),
    ({"\ud800": 1}, "\\ud800", "not known"),
    ({"url": None}, "url", "required"),
    ({"url": "app.example.test/hook"}, "url", "full URL"),
    ({"url": "ftp://a.test/"}, "url", "full URL"),
    ({"url": "https://a..test/"}, "url", "host"),
    ({"url": "https://a b.test/"}, "url", "host"),
    ({"url": "https://xn--a.test/"}, "url", "host"),
    ({"url": "https://0x7f.1/"}, "url", "host"),
    ({"url": "https://a.test:99999/"}, "url", "port"),
    ({"url": "https://a.test/\nx"}, "url", "line break"),
    ({"url": "https://a.test/\ud800"}, "url", "surrogate"),
    ({"url": URL + "x" * 9000}, "url", "longer"),
    ({"at": 60}, "at", "`delay`"),
    ({"at": "2027"}, "at", "RFC 3339"),
    ({"at": "2027-01-15"}, "at", "time of day"),
    ({"at": "2027-01-15T09:00:00"}, "at", "zone"),
    ({"at": "2027-02-30T09:00:00Z"}, "at", "not a real time"),
    ({"at": "2027-01-01T09:00:00Z"}, "at", "7 days"),
    ({"at": "2038-01-15T09:00:00Z"}, "at", "10 years"),
    ({"at": "0001-01-01T00:00:00+23:00"}, "at", "range"),
    ({"at": 10**30}, "at", "RFC 3339"),
    ({"at": True}, "at", "RFC 3339"),
    ({"at": 1800000000, "delay": 5}, "delay", "`at`"),
    ({"at": "2027-01-15T09:00", "timezone": "../etc/passwd"}, "timezone", "IANA"),
    ({"delay": -1}, "delay", "negative"),
    ({"delay": "P1M"}, "delay", "months"),
    ({"delay": "1y"}, "delay", "years"),
    ({"delay": "soon"}, "delay", "1h30m"),
    ({"delay": 1e300}, "delay", "10 years"),
    ({"timeout": 31}, "timeout", "30 s"),
    ({"timeout": 0}, "timeout", "above 0"),
    ({"id": "a.b"}, "id", "Idempotency-Key"),
    ({"id": "a/b"}, "id", "Idempotency-Key"),
    ({"id": "a b"}, "id", "Idempotency-Key"),
    ({"id": "x" * 129}, "id", "128"),
    ({"id": "pd_mine"}, "id", "pd_"),
    ({"tag": ""}, "tag", "1 to 128"),
    ({"tag": ["a", "b"]}, "tag", "string"),
    ({"method": "CONNECT"}, "method", "POST"),
    ({"method": "\ud800"}, "method", ""),
    ({"headers": {"X-Name": "Zoë"}}, "headers", "X-Name"),
    ({"headers": {"X-A": "a\r\nX-B: b"}}, "headers", "line break"),
    ({"headers": {"X A": "a"}}, "headers", "header name"),
    ({"headers": {"\ud800": "a"}}, "headers", ""),
    ({"headers": {"Host": "a.test"}}, "headers", "Host"),
    ({"headers": {"X-Key": "***"}}, "headers", "masked"),
    ({"url": "https://***@app.example.test/hook"}, "url", "masked"),
    ({"callback_url": URL + "?key=***"}, "callback_url", "masked"),
    ({"headers": {"Webhook-Signature": "v1,a"}}, "headers", "set by the sender"),
    ({"headers": {"Content-Length": "1"}}, "headers", "set by the sender"),
    ({"headers": {"X-A": "1", "x-a": "2"}}, "headers", "twice"),
    ({"headers": {"X-A": {}}}, "headers.X-A", "string"),
    ({"payload": 1, "body": "1"}, "body", "`payload`"),
    ({"body": {"a": 1}}, "body", "`payload`"),
    ({"body_base64": "é!"}, "body_base64", "base64"),
    ({"retry": 3}, "retry", "object"),
    ({"retry": {"max_attempts": 51}}, "retry.max_attempts", "50"),
    ({"retry": {"max_attempts": True}}, "retry.max_attempts", "whole number"),
    ({"retry": {"delays": ["5s", "x"]}}, "retry.delays.1", "duration"),
    ({"retry": {"on_status": [200]}}, "retry.on_status.0", "300"),
    ({"delay": "1d", "expires_at": "2027-01-14T10:00:00Z"}, "expires_at", "due time"),
    ({"expires_at": 600}, "expires_at", "`expires_after`"),
    ({"expires_at": 1800000000, "expires_after": 5}, "expires_after", "`expires_at`"),
]


@pytest.mark.parametrize(("fields", "field", "hint"), INVALID, ids=[ascii(case[0])[:50] for case in INVALID])
def test_an_invalid_field_is_named_with_its_fix(rig, fields, field, hint):
    problem = refusal(rig, "POST", "/v1/deliveries", content=json.dumps({"url": URL, **fields}))
    assert (problem["status"], problem["code"], problem["field"]) == (422, "invalid_request", field)
    assert problem["detail"].startswith(f"{field}: ")
    assert hint in problem["detail"]


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        (b'{"url":"\xff"}', 400, "UTF-8"),
        ('{"url":"x"}'.encode("utf-16"), 400, "UTF-8"),
        (b"url=https://a.test", 400, "line 1, column 1"),
        (b'{"delay":5,}', 400, "trailing comma"),
        (b'{"delay":5 // seconds\n}', 400, "comment"),
        ("{\u201cdelay\u201d:5}".encode(), 400, "double quotes"),
        (b"```json\n{}\n```", 400, "Markdown"),
        (b'{"delay":NaN}', 400, "NaN"),
        (b'{"payload":' + b"[" * 100_000 + b"]" * 100_000 + b"}", 400, "nested"),
        (b'{"url":"https://a.test","payload":' + b"[" * 300 + b"]" * 300 + b"}", 422, "payload: JSON is nested"),
        (b'{"delay":"1d","delay":0}', 422, "'delay' appears twice"),
        (b"[]", 422, "JSON object"),
        (b"", 422, "url: is required"),
        (b'{"url":"https://a.test","body":"%b"}' % (b"x" * (2 * 1024 * 1024 + 1)), 413, "body: is 2097153 bytes"),
        (b'{"url":"https://a.test","headers":{"a":"%b"}}' % (b"x" * 16 * 1024), 413, "headers: "),
        (json.dumps({"headers": {f"h{n}": "" for n in range(201)}, "url": URL}).encode(), 413, "more than 200"),
        (json.dumps({"url": URL + "?" + '"' * 4096}).encode(), 422, "url: is longer than"),
        (b" " * (MAX_REQUEST_BYTES + 1), 413, "request body"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_an_unusable_body_is_refused_with_its_cause(rig, content, status, cause):
    problem = refusal(rig, "POST", "/v1/deliveries", content=content)
    assert (problem["status"], cause in problem["detail"]) == (status, True), problem


def test_the_largest_request_fits_a_lambda_event():
    event = http_event("POST", "/v1/bulk/create", "", [("x-filler", "x" * 10_240)], b" " * MAX_REQUEST_BYTES)
    assert len(json.dumps(event)) < 6_000_000


@pytest.mark.parametrize(
    ("method", "path", "status", "field"),
    [
        ("GET", "/v1/deliveries?limit=201", 422, "limit"),
        ("GET", "/v1/deliveries?limit=0", 422, "limit"),
        ("GET", "/v1/deliveries?state=lost", 422, "state"),
        ("GET", "/v1/deliveries?tag=", 422, "tag"),
        ("GET", "/v1/deliveries?tag=a&tag=b", 422, "tag"),
        ("GET", "/v1/deliveries?cursor=%ff%00", 422, "cursor"),
        ("GET", "/v1/deliveries?status=dead", 422, "status"),
        ("POST", "/v1/deliveries?delay=60", 422, "delay"),
        ("GET", "/v1/deliveries/a.b", 422, "id"),
        ("GET", "/v1/deliveries/nobody", 404, None),
        ("DELETE", "/v1/deliveries/nobody", 404, None),
        ("POST", "/v1/deliveries/nobody/replay", 404, None),
        ("GET", "/v1/delivery", 404, None),
        ("PUT", "/v1/deliveries", 405, None),
    ],
)
def test_a_bad_path_or_query_is_a_problem(rig, method, path, status, field):
    problem = refusal(rig, method, path)
    assert (problem["status"], problem["field"]) == (status, field)


def test_a_base_url_that_ends_in_v1_is_named_as_the_cause(rig):
    assert "leave /v1 off the base URL" in refusal(rig, "GET", "/v1/v1/status")["detail"]


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", ROOT_KEY, f"Basic {ROOT_KEY}", b"Bearer \xff"])
def test_a_missing_or_wrong_key_is_a_401_before_anything_is_read(rig, header):
    problem = refusal(rig, "POST", "/v1/deliveries", content=b"{", headers={"Authorization": header})
    assert (problem["status"], problem["code"]) == (401, "unauthorized")


def test_health_and_the_openapi_document_need_no_key(rig):
    assert [rig.client().get(path).status_code for path in ("/health", "/openapi.json", "/v1/status")] == [
        200,
        200,
        401,
    ]


@pytest.mark.parametrize("host_zone", ["UTC", "America/Los_Angeles"])
@pytest.mark.parametrize(
    ("fields", "due"),
    [
        ({"at": 1800000000000}, "2027-01-15T08:00:00.000Z"),
        ({"at": "1800000000.25"}, "2027-01-15T08:00:00.250Z"),
        ({"at": "2027-01-15T09:00:00+05:30"}, "2027-01-15T03:30:00.000Z"),
        ({"at": " 2027-01-15 09:00z "}, "2027-01-15T09:00:00.000Z"),
        ({"at": "2027-03-14T02:30:00", "timezone": "america/new_york"}, "2027-03-14T07:30:00.000Z"),
        ({"at": "2027-11-07T01:30:00", "timezone": "America/New_York"}, "2027-11-07T05:30:00.000Z"),
        ({"at": "2027-01-08T09:00:00Z"}, "2027-01-14T09:00:20.000Z"),
        ({"at": None, "delay": "PT15M", "retry": None, "headers": None}, "2027-01-14T09:15:20.000Z"),
    ],
)
def test_a_due_time_is_the_same_in_any_host_zone(rig, monkeypatch, host_zone, fields, due):
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", host_zone)
            time.tzset()
            assert create(rig, **fields)["due_at"] == due
    finally:
        time.tzset()


def test_a_body_is_json_whatever_its_type_and_however_it_was_saved(rig):
    saved = b"\xef\xbb\xbf" + json.dumps({"url": URL, "tag": "saved"}, indent="\t").replace("\n", "\r\n").encode()
    form = {"Content-Type": "application/x-www-form-urlencoded", "Authorization": f"bearer  {ROOT_KEY} "}
    assert rig.ok("POST", "/v1/deliveries/", content=saved, headers=form)["tag"] == "saved"


def test_a_path_is_understood_whether_or_not_the_gateway_decoded_it(rig):
    create(rig, id="user:7")
    for path in ("/v1/deliveries/user:7", "/v1/deliveries/user%3A7"):
        event = http_event("GET", path, "", [("Authorization", f"Bearer {ROOT_KEY}")], b"")
        assert rig.stack.request(event)["statusCode"] == 200


def test_header_values_are_trimmed_and_the_content_type_is_the_callers(quick_rig):
    receiver = quick_rig.receiver()
    quick_rig.create(url=receiver.url, payload=1, headers={" X-A": "v ", "X-N": 7, "content-TYPE": "text/csv"})
    quick_rig.advance()
    assert {"x-a": "v", "x-n": "7", "content-type": "text/csv"}.items() <= receiver.requests[0].headers.items()
