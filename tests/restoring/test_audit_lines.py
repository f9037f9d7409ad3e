"""Each change that a restore would undo leaves a line that names it, and holds nothing private."""

import json
from typing import get_args

import pytest

from postdate.server.aws.telemetry import AuditAction
from tests.support.rig import Crash, crash, writes_state
from tests.template.translated import ROOT

IMPORTED = "whsec_" + "A" * 32


@pytest.fixture
def rig(quick_rig):
    return quick_rig


@pytest.fixture
def later(rig):
    url = rig.receiver().url
    return lambda name, **fields: rig.create(id=name, url=url, delay="1h", **fields)


def audited(rig):
    return [(line["action"], line.get("target")) for line in rig.logged("audit")]


def test_cancels_blocks_and_their_undoing(rig, later):
    for name in ("one", "two", "three"):
        later(name, tag=name)
    for path in ("one", "one", "two?block=true", "unborn?block=true"):
        rig.ok("DELETE", f"/v1/deliveries/{path}")
    rig.bulk("cancel", tag="three", dry_run=True)
    rig.bulk("cancel", tag="three")
    rig.bulk("replay", state="cancelled", ids=["three"])
    assert audited(rig) == [
        ("cancel", "one"),
        ("block", "two"),
        ("block", "unborn"),
        ("cancel", "three"),
        ("undo_cancel", "three"),
    ]
    assert {line["by"] for line in rig.logged("audit")} == {"root"}


def test_a_line_about_a_delivery_has_its_tenant_and_the_id_that_the_tenant_knows(rig):
    url = rig.receiver().url
    for calls in (rig, rig.tenant("acme")):
        calls.create(id="one", url=url, delay="1h")
        calls.ok("DELETE", "/v1/deliveries/one")
        calls.ok("POST", "/v1/deliveries/one/replay")
        calls.ok("DELETE", "/v1/deliveries/one?block=true")
        calls.bulk("erase", ids=["one"])
    lines = [(line["tenant"], line["action"]) for line in rig.logged("audit") if line["target"] == "one"]
    actions = ("cancel", "undo_cancel", "block", "erase")
    assert lines == [(tenant, action) for tenant in ("default", "acme") for action in actions]


def test_ordinary_work_leaves_no_line(rig, later):
    later("first", debounce={"key": "k"})
    later("second", debounce={"key": "k"})
    rig.advance("2h")
    rig.ok("POST", "/v1/deliveries/second/replay")
    assert rig.api.delete("/v1/endpoints/missing").status_code == 404
    assert audited(rig) == []


def test_an_erase_names_each_delivery_and_callback_but_not_the_tag(rig):
    url = rig.receiver(400).url
    rig.create(id="dead", url=url, tag="user:ada@example.com", payload="private", callback_url=url)
    rig.advance(5)
    rig.bulk("erase", tag="user:ada@example.com")
    erased = {item["id"] for item in rig.listed(state="any")}
    assert len(erased) == 2
    assert sorted(audited(rig)) == sorted(("erase", name) for name in erased)
    assert "ada@" not in json.dumps(rig.logs)
    assert "private" not in json.dumps(rig.logs)


def test_a_cancel_is_logged_even_if_the_function_dies_after_its_write(rig, later):
    later("one")
    rig.once(writes_state("cancelled"), after=crash)
    with pytest.raises(Crash):
        rig.api.delete("/v1/deliveries/one")
    assert audited(rig) == [("cancel", "one")]


def test_keys_secrets_and_deletions(rig):
    url = rig.receiver().url
    rig.ok("PUT", "/v1/endpoints/shop", {"url": url})
    rig.ok("PUT", "/v1/schedules/nightly", {"url": url, "every": "1d"})
    key = rig.ok("POST", "/v1/keys", {"scope": "read"})
    rig.ok("DELETE", f"/v1/keys/{key['id']}")
    secrets = [rig.ok("POST", f"/v1/{path}/rotate")["secret"] for path in ("signing-secret", "endpoints/shop/secret")]
    rig.ok("PUT", "/v1/endpoints/shop/secret", {"secret": IMPORTED})
    rig.ok("DELETE", "/v1/endpoints/shop")
    rig.ok("DELETE", "/v1/schedules/nightly")
    assert audited(rig) == [
        ("put_endpoint", "shop"),
        ("put_schedule", "nightly"),
        ("create_key", key["id"]),
        ("revoke_key", key["id"]),
        ("change_stack_secret", None),
        *[("change_endpoint_secret", "shop")] * 2,
        ("delete_endpoint", "shop"),
        ("delete_schedule", "nightly"),
    ]
    assert [secret for secret in (*secrets, IMPORTED, key["key"]) if secret in json.dumps(rig.logs)] == []


def test_a_revocation_whose_answer_was_lost_is_logged(rig):
    key = rig.ok("POST", "/v1/keys", {"scope": "read"})
    rig.once("TransactWriteItems", answer=(500, "InternalServerError"), lands=True, times=100)
    assert rig.api.delete(f"/v1/keys/{key['id']}").status_code == 503
    assert ("revoke_key", key["id"]) in audited(rig)


def test_the_runbook_explains_every_action():
    runbook = (ROOT / "docs/guides/restoring.md").read_text()
    assert [action for action in get_args(AuditAction) if f"`{action}`" not in runbook] == []
