"""What is deleted, erased or replaced leaves local mode's files while it is still running."""

import json
import sqlite3
from contextlib import closing
from random import Random

import httpx
import pytest

from postdate.local.data import DataFolder
from postdate.local.server import LocalServer
from tests.support.receiver import Receiver, Say

MARK = "zebra"


def files_holding(folder, text=MARK):
    return [path.name for path in folder.iterdir() if text.encode() in path.read_bytes()]


def items_of(server, kind):
    items = server.stack.host.aws.call("dynamodb", "Scan", TableName=server.stack.host.table_name)["Items"]
    return [item for item in items if item["pk"]["S"].startswith(kind)]


@pytest.fixture
def server(tmp_path):
    with LocalServer(data=tmp_path, frozen_at=1_900_000_000_000) as running:
        yield running


@pytest.fixture
def inbox(server):
    return f"{server.url}/_dev/inbox"


@pytest.fixture
def ok(server):
    headers = {"Authorization": f"Bearer {server.api_key}"}
    with httpx.Client(base_url=server.url, headers=headers, timeout=60, trust_env=False) as api:
        yield lambda method, path, **body: api.request(method, path, json=body or None).raise_for_status()


@pytest.mark.parametrize("method", ["DELETE", "PUT"])
@pytest.mark.parametrize(("path", "fields"), [("/v1/schedules/a", {"every": "1d"}), ("/v1/endpoints/a", {})])
def test_header_values_leave_with_a_delete_or_a_put(ok, inbox, tmp_path, method, path, fields):
    ok("PUT", path, url=inbox, headers={"X-Token": MARK}, **fields)
    assert files_holding(tmp_path)
    ok(method, path, **({"url": inbox, "headers": {"X-Token": "new"}, **fields} if method == "PUT" else {}))
    assert files_holding(tmp_path) == []


@pytest.mark.parametrize(
    ("path", "fields"), [("/v1/deliveries/a", {"delay": "1d"}), ("/v1/schedules/a", {"every": "1d"})]
)
def test_whatever_a_put_replaces_leaves(ok, inbox, tmp_path, path, fields):
    urls = [{name: f"{inbox}?{MARK}"} for name in ("url", "check_url", "callback_url")]
    for replaced in (*urls, {"headers": {"X-Token": MARK}}, {"headers": {MARK: ""}}, {"tag": MARK}):
        ok("PUT", path, **{"url": inbox, **fields, **replaced})
        assert files_holding(tmp_path), replaced
        ok("PUT", path, url=inbox, **fields)
        assert files_holding(tmp_path) == [], replaced


@pytest.mark.parametrize("body", [MARK * 5, MARK * 500], ids=["plain", "compressed"])
def test_a_replaced_body_leaves(server, ok, inbox, tmp_path, body):
    ok("PUT", "/v1/deliveries/a", url=inbox, delay="1d", body=body)
    (item,) = items_of(server, "delivery#")
    (stored,) = (value["B"] for value in item.values() if "B" in value)
    assert files_holding(tmp_path, stored)
    ok("PUT", "/v1/deliveries/a", url=inbox, delay="1d", body="another")
    assert files_holding(tmp_path, stored) == []


@pytest.mark.parametrize("ending", ["renewed", "endpoint deleted"])
def test_an_oauth_token_leaves(server, ok, tmp_path, ending):
    with closing(Receiver()) as listener:
        listener.answers(lambda request: Say(200, b'{"access_token": "token-%d"}' % len(listener.requests)))
        auth = {"type": "oauth2", "token_url": listener.url, "client_id": "shop", "client_secret": "s3cret"}
        ok("PUT", "/v1/endpoints/a", url=listener.url, auth=auth)
        ok("POST", "/v1/deliveries", endpoint="a")
        ok("POST", "/_dev/clock", advance=1)
        (item,) = items_of(server, "oauth")
        token = json.loads(item["doc"]["S"])["token"]["text"]["aes_gcm"]
        assert files_holding(tmp_path, token)
        if ending == "renewed":
            ok("POST", "/v1/deliveries", endpoint="a", delay="11m")
            ok("POST", "/_dev/clock", advance="12m")
        else:
            ok("DELETE", "/v1/endpoints/a")
            ok("POST", "/_dev/clock", advance="25h", outage=True)
    assert files_holding(tmp_path, token) == []


def test_a_revoked_key_leaves(ok, tmp_path):
    key = ok("POST", "/v1/keys", name=MARK, scope="read").json()
    assert files_holding(tmp_path)
    ok("DELETE", f"/v1/keys/{key['id']}")
    assert files_holding(tmp_path) == []


@pytest.mark.parametrize("outage", [False, True])
def test_a_delivery_that_aged_out_leaves(ok, inbox, tmp_path, outage):
    ok("POST", "/v1/deliveries", url=inbox, headers={"X-Token": MARK})
    ok("POST", "/_dev/clock", advance="1d")
    assert files_holding(tmp_path)
    ok("POST", "/_dev/clock", advance="31d", outage=outage)
    assert files_holding(tmp_path) == []


def test_an_expired_delivery_leaves_when_its_id_is_used_again(server, ok, inbox, tmp_path, monkeypatch):
    ok("POST", "/v1/deliveries", url=inbox, id="a", headers={"X-Token": MARK})
    ok("POST", "/_dev/clock", advance=1)
    monkeypatch.setattr(server.stack, "sweep", dict)  # So that the TTL does not delete it first.
    ok("POST", "/_dev/clock", advance="31d")
    assert files_holding(tmp_path)
    ok("POST", "/v1/deliveries", url=inbox, id="a", delay="1h")
    assert files_holding(tmp_path) == []


def test_ordinary_work_does_not_rewrite_the_database(ok, inbox, monkeypatch):
    rewrites = []
    monkeypatch.setattr(DataFolder, "_rewrite", lambda folder: rewrites.append(folder))
    ok("PUT", "/v1/endpoints/a", url=inbox, max_concurrency=1)
    ok("PUT", "/v1/schedules/a", url=inbox, every="10m")
    ok("POST", "/v1/deliveries", endpoint="a")
    ok("POST", "/v1/deliveries", url=inbox, id="a", delay="1d")
    ok("PATCH", "/v1/deliveries/a", delay="2d")
    ok("PUT", "/v1/deliveries/a", url=inbox, delay="3d")
    ok("DELETE", "/v1/deliveries/a")
    ok("POST", "/v1/deliveries", url=f"{inbox}?status=503", payload=1)
    for _ in range(2):
        ok("POST", "/v1/deliveries", url=inbox, delay="1m", debounce={"key": "a"})
    ok("POST", "/_dev/clock", advance="1h")
    assert rewrites == []


def test_postdates_own_events_do_not_rewrite_the_database(ok, inbox, monkeypatch):
    rewrites = []
    monkeypatch.setattr(DataFolder, "_rewrite", lambda folder: rewrites.append(folder))
    ok("PUT", "/v1/endpoints/alerts", url=inbox, topics=["postdate.*"])
    ok("PUT", "/v1/endpoints/gone", url=f"{inbox}?status=410")
    ok("POST", "/v1/deliveries", endpoint="gone")
    ok("POST", "/_dev/clock", advance="1m")
    (event,) = ok("GET", "/v1/deliveries?topic=postdate.endpoint.disabled").json()["items"]
    assert (event["state"], rewrites) == ("delivered", [])


def test_no_copy_stays_behind_in_the_unused_part_of_a_page(tmp_path):
    """SQLite leaves such copies when it moves rows between pages, even with `secure_delete`."""
    random = Random(1)
    with closing(DataFolder(tmp_path)) as folder:
        for number in range(3000):
            folder.keep([((str(random.randrange(1500)), "-"), {"text": f"kept{number}" * random.randrange(30, 150)})])
            folder.keep([((f"{number}", "gone"), {"text": MARK * random.randrange(30, 250)})])
        folder.keep([((f"{number}", "gone"), None) for number in range(3000)])
        folder.purge()
        assert files_holding(tmp_path) == []


def test_what_a_killed_process_left_is_purged_at_the_next_start(tmp_path):
    DataFolder(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "postdate.db")) as database:
        database.executescript(f"PRAGMA secure_delete = OFF; INSERT INTO items VALUES ('a', '-', '{MARK}');")
        database.executescript("DELETE FROM items")
    assert files_holding(tmp_path)
    with closing(DataFolder(tmp_path)):
        assert files_holding(tmp_path) == []


def test_a_damaged_item_can_be_written_over_and_leaves(server, ok, inbox, tmp_path):
    ok("PUT", "/v1/deliveries/a", url=inbox, delay="1d")
    host, (whole,) = server.stack.host, items_of(server, "delivery#")
    for item in ({**whole, "doc": {"S": "{" + MARK}}, whole):
        host.aws.call("dynamodb", "PutItem", TableName=host.table_name, Item=item)
    ok("GET", "/v1/deliveries/a")
    assert files_holding(tmp_path) == []
