"""The runbook, from a point in time and then from a deleted stack. The order matters."""

import time
from types import SimpleNamespace

import pytest
from botocore.exceptions import ClientError

from tests.bodies.shortcuts import large, noise
from tests.rehearsal.deployed import Deployed
from tests.rehearsal.runbook import Runbook
from tests.rehearsal.tools import SWEEP_SECONDS
from tests.support.receiver import Receiver

NAME, COPY = "postdate-restored", "postdate-copy"


@pytest.fixture(scope="module")
def inbox():
    opened = Receiver()
    yield opened
    opened.close()


@pytest.fixture(scope="module")
def stack(emulator, build_for_here):
    return Deployed(emulator, build_for_here, "prod", NAME)


@pytest.fixture(scope="module")
def runbook(stack, build_for_here, tmp_path_factory):
    restore_at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    folder = tmp_path_factory.mktemp("runbook")
    return Runbook(stack, build_for_here, folder, STACK=NAME, RESTORE_AT=restore_at, NEW_TABLE=COPY)


@pytest.fixture(scope="module")
def bad_day(stack, runbook, inbox):
    """Stores things, copies the table, and then makes each kind of change that the copy lacks."""
    old_table, tables = stack.outputs["TableName"], stack.emulator.client("dynamodb")
    table_arn = tables.describe_table(TableName=old_table)["Table"]["TableArn"]
    tables.tag_resource(ResourceArn=table_arn, Tags=[{"Key": "team", "Value": "payments"}])
    for name in ("shop", "closed"):
        stack.ok("PUT", f"/v1/endpoints/{name}", {"url": inbox.url})
    stack.ok("PUT", "/v1/schedules/yearly", {"url": inbox.url, "cron": "0 0 29 2 *"})
    kept, revoked = (stack.ok("POST", "/v1/keys", {"scope": "read"}) for _ in range(2))
    for name in ("cancelled", "blocked", "uncancelled", "erased"):
        stack.create(id=name, url=inbox.url, delay="1d", tag=name, payload="private")
    stack.create(id="large", url=inbox.url, delay="1d", **large())
    functions, trigger = stack.emulator.client("lambda"), stack.ids["DeliverFunctionTimers"]
    functions.update_event_source_mapping(UUID=trigger, Enabled=False)  # So that the copy has it as pending.
    stack.create(id="sent", endpoint="shop", delay=2)
    # The emulator's restore copies the table as it is now, whatever time it is given.
    runbook.set(OLD_TABLE=old_table)
    runbook.follow("2.")
    functions.update_event_source_mapping(UUID=trigger, Enabled=True)

    stack.ok("POST", "/v1/bulk/cancel", {"tag": "cancelled"})
    stack.ok("DELETE", "/v1/deliveries/blocked?block=true")
    stack.ok("DELETE", "/v1/deliveries/uncancelled")
    stack.ok("POST", "/v1/deliveries/uncancelled/replay")
    stack.ok("POST", "/v1/bulk/erase", {"tag": "erased"})
    stack.ok("DELETE", f"/v1/keys/{revoked['id']}")
    stack.ok("DELETE", "/v1/endpoints/closed")
    stack.ok("DELETE", "/v1/schedules/yearly")
    made = stack.ok("POST", "/v1/keys", {"scope": "read"})
    paths = ("signing-secret", "endpoints/shop/secret")
    secrets = [stack.ok("POST", f"/v1/{path}/rotate", {"overlap": 0})["secret"] for path in paths]
    stack.reaches("delivered", "sent")
    inbox.requests.clear()
    keys = [key["key"] for key in (kept, made, revoked)]
    return SimpleNamespace(old_table=old_table, keys=keys, stack_secret=secrets[0], shop_secret=secrets[1])


def answers_to(stack, keys):
    return [stack.api.get("/v1/status", headers={"Authorization": f"Bearer {key}"}).status_code for key in keys]


def test_the_stack_stops_and_moves_to_the_copy_with_its_keys(stack, runbook, bad_day):
    runbook.follow("1.")
    assert stack.ok("GET", "/v1/status")["sending"] is False
    for step in ("3.", "4.", "5."):
        runbook.follow(step)
    assert stack.outputs["TableName"] == COPY
    assert stack.ok("GET", "/v1/deliveries/cancelled")["state"] == "scheduled"
    assert answers_to(stack, bad_day.keys) == [200, 200, 401]


def test_the_copy_has_its_settings_and_both_tables_are_protected(emulator, bad_day):
    tables = emulator.client("dynamodb")
    assert tables.describe_time_to_live(TableName=COPY)["TimeToLiveDescription"]["AttributeName"] == "expiry"
    backups = tables.describe_continuous_backups(TableName=COPY)["ContinuousBackupsDescription"]
    assert backups["PointInTimeRecoveryDescription"]["PointInTimeRecoveryStatus"] == "ENABLED"
    arn = tables.describe_table(TableName=COPY)["Table"]["TableArn"]
    assert tables.list_tags_of_resource(ResourceArn=arn)["Tags"] == [{"Key": "team", "Value": "payments"}]
    for name in (COPY, bad_day.old_table):
        with pytest.raises(ClientError, match=r"(?i)protect"):
            tables.delete_table(TableName=name)


def test_the_undone_changes_are_repeated(stack, runbook, inbox):
    runbook.follow("6.")
    names = ("cancelled", "blocked", "erased", "uncancelled")
    states = [stack.ok("GET", f"/v1/deliveries/{name}")["state"] for name in names]
    assert states == ["cancelled"] * 3 + ["scheduled"]
    assert "private" not in stack.api.get("/v1/deliveries/erased").text
    assert stack.api.put("/v1/deliveries/blocked", json={"url": inbox.url}).json()["code"] == "id_cancelled"
    assert [stack.api.get(path).status_code for path in ("/v1/endpoints/closed", "/v1/schedules/yearly")] == [404, 404]


def test_it_shows_what_may_have_been_sent_and_sends_nothing(stack, runbook, inbox):
    stack.create(id="waiting", url=inbox.url)
    shown = runbook.follow("7.")
    assert "Sending=true" in shown
    assert shown.splitlines()[-1] == "default sent"
    assert "default waiting" not in shown.splitlines()
    stack.wait_for_a_sweep()
    assert inbox.requests == []


def test_it_sends_again_with_the_secrets_that_receivers_have(stack, runbook, bad_day, inbox):
    runbook.follow("8.")
    for name in ("sent", "waiting"):
        stack.reaches("delivered", name, SWEEP_SECONDS)
    by_id = {request.id: request for request in inbox.requests}
    assert sorted(inbox.ids()) == ["sent", "waiting"]
    assert by_id["sent"].verifies_with(bad_day.shop_secret)
    assert by_id["waiting"].verifies_with(bad_day.stack_secret)


def test_a_new_stack_adopts_what_a_deleted_one_left(stack, runbook, bad_day, build_for_here, inbox):
    stack.delete()
    runbook.set(TABLE=COPY, BUCKET=stack.outputs["BodyBucketName"])
    new = Deployed(stack.emulator, build_for_here, "prod", NAME, **runbook.parameters_under("From a deleted stack"))
    assert answers_to(new, [*bad_day.keys, stack.key]) == [200, 200, 401, 401]
    new.ok("PATCH", "/v1/deliveries/large", {"delay": 0})
    new.deploy(build_for_here, Sending="true")
    new.reaches("delivered", "large", SWEEP_SECONDS)
    assert inbox.requests[-1].body == noise()
    assert inbox.requests[-1].verifies_with(bad_day.stack_secret)
    new.delete()
