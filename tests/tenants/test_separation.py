"""Every route, called in one tenant while others use the same ids, tags, keys and names.

The calls are made on two stacks, of which only one has the other tenants. Their answers have to be the same.
"""

import json
import re

import pytest
from mypy import api as mypy

from tests.support.rig import ROOT_KEY, Calls
from tests.tenants.world import answer, fill

URL = "https://receiver.example.com/hook"
NEW = {"url": URL, "delay": "1d"}
SECRET = "whsec_MDEyMzQ1Njc4OWFiY2RlZmdoaWprbG1u"
SELECTORS = [
    {},
    {"state": "any"},
    {"state": "dead"},
    {"state": "held"},
    {"state": "delivered"},
    {"tag": "user:1"},
    {"tag": "only-theirs"},
    {"endpoint": "hook", "state": "any"},
    {"ids": "later,only-theirs"},
    {"reason": "rejected"},
    {"topic": "order.paid"},
    {"event_id": "event"},
]
PAGES = [{}, {"limit": 1}]

# For each route: the names in its path, and its queries or bodies. Each is also called with a name that only the
# others have. They go in this order, so what destroys comes last.
CALLS = {
    "GET /v1/deliveries": [{"params": query} for query in (*SELECTORS, {"state": "any", "limit": 3})],
    "GET /v1/counts": [{"params": {**query, "by": "cause"}} for query in SELECTORS],
    "GET /v1/deliveries/{id}": [{"id": name} for name in ("sent", "held", "dead", "large", "second")],
    "GET /v1/endpoints": [{"params": query} for query in (*PAGES, {"search": "only"}, {"search": "ours"})],
    "GET /v1/endpoints/{name}": [{"name": "spare"}, {"name": "paused"}],
    "GET /v1/endpoints/{name}/stats": [{"name": "hook"}],
    "GET /v1/endpoints/{name}/secret": [{"name": "hook"}],
    "GET /v1/schedules": [{"params": query} for query in (*PAGES, {"tag": "user:1"})],
    "GET /v1/schedules/{name}": [{"name": "nightly"}],
    "GET /v1/schedules/{name}/runs": [{"name": "nightly"}],
    "GET /v1/signing-secret": [{}],
    "POST /v1/receipts/{id}/{token}": [{"id": "working", "token": "{token}", "json": {"status": "done"}}],
    "POST /v1/deliveries": [
        {"json": {**NEW, "id": "only-theirs-2"}},
        {"json": {**NEW, "id": "later"}},
        {"json": NEW, "headers": {"Idempotency-Key": "only-theirs"}},
        {"json": {**NEW, "id": "newer", "debounce": {"key": "save"}}},
        {"json": {"url": "{origin}/shared", "id": "alone", "order_key": "only-theirs"}},
        {"json": {"endpoint": "only-theirs"}},
    ],
    "PUT /v1/deliveries/{id}": [{"id": "later", "json": NEW}],
    "PATCH /v1/deliveries/{id}": [{"id": "large", "json": {"delay": "2d"}}],
    "POST /v1/deliveries/{id}/replay": [{"id": "sent"}, {"id": "second"}],
    "DELETE /v1/deliveries/{id}": [{"id": "first"}, {"id": "sent"}],
    "POST /v1/bulk/create": [{"json": {"deliveries": [{**NEW, "id": "only-theirs-3"}, {"endpoint": "only-theirs"}]}}],
    "POST /v1/topics/{topic}": [{"topic": "order.paid", "json": {"id": "event-2", "delay": "1d"}}],
    "POST /v1/schedules/{name}/pause": [{"name": "nightly"}],
    "POST /v1/schedules/{name}/backfill": [
        {"name": "nightly", "json": {"since": "2027-01-12T00:00:00Z", "until": "2027-01-14T00:00:00Z"}}
    ],
    "DELETE /v1/schedules/{name}/runs": [{"name": "nightly", "params": {"status": "waiting"}}],
    "POST /v1/schedules/{name}/resume": [{"name": "nightly"}],
    "POST /v1/schedules/{name}/runs/{id}/retry": [{"name": "nightly", "id": "{run}"}],
    "POST /v1/schedules/{name}/trigger": [{"name": "weekly"}],
    "PUT /v1/schedules/{name}": [{"name": "nightly", "json": {"url": URL, "every": "1d"}}],
    "PATCH /v1/endpoints/{name}": [{"name": "hook", "json": {"topics": []}}],
    "POST /v1/endpoints/{name}/pause": [{"name": "hook"}],
    "POST /v1/endpoints/{name}/resume": [{"name": "paused", "json": {"retry_now": True}}],
    "PUT /v1/endpoints/{name}/secret": [{"name": "hook", "json": {"secret": SECRET}}],
    "POST /v1/endpoints/{name}/secret/rotate": [{"name": "spare"}],
    "POST /v1/signing-secret/rotate": [{}],
    "PUT /v1/endpoints/{name}": [{"name": "spare", "json": {"url": URL}}],
    "DELETE /v1/endpoints/{name}": [{"name": "hook"}, {"name": "spare"}],
    "POST /v1/bulk/replay": [{"json": {"all": True}}],
    "POST /v1/bulk/cancel": [{"json": {"tag": "user:1"}}, {"json": {"ids": ["only-theirs"]}}, {"json": {"all": True}}],
    "DELETE /v1/schedules/{name}": [{"name": "weekly"}],
    "POST /v1/bulk/erase": [{"json": {"tag": "user:1", "schedules": True}}, {"json": {"all": True}}],
    "GET /health": [{}],
    "GET /openapi.json": [{}],
}
# A key that reaches `default` covers the stack, and is meant to see the others here.
CALLS_WITH_A_TENANTS_KEY = {
    "GET /v1/status": [{}],
    "GET /v1/tenants": [{}],
    "GET /v1/tenants/{name}": [{"name": "ours"}],
    "PUT /v1/tenants/{name}": [{"name": "ours"}],
    "POST /v1/keys": [{"json": {"scope": "read"}}, {"json": {"scope": "read", "tenant": "only-theirs"}}],
    "GET /v1/keys": [{}],
    "DELETE /v1/keys/{id}": [{"id": "{their_key}"}],
    "POST /v1/portal-links": [{}],
    "DELETE /v1/portal-links/{id}": [{"id": "{their_link}"}],
    "DELETE /v1/tenants/{name}": [{"name": "ours"}],
}
NO_SUCH_KEY = "pd_" + "a" * 24


class Scene:
    def __init__(self, rig, tenant, others):
        self.rig, self.tenant, self.receiver = rig, tenant, rig.receiver(answer)
        self.others = [rig if name == "default" else rig.tenant(name) for name in others]
        self.their_key = self.their_link = NO_SUCH_KEY
        for other in self.others:
            fill(other, self.receiver, "theirs")
            self._add_what_only_they_have(other)
        if others:
            self.their_key = rig.ok("POST", "/v1/keys", {"scope": "read", "tenant": "only-theirs"})["id"]
            self.their_link = rig.ok("POST", "/v1/portal-links?tenant=only-theirs")["id"]
        if tenant != "default":
            rig.tenant(tenant)
        self.ours = Calls(rig.client(ROOT_KEY)) if tenant == "default" else rig.with_key(tenant=tenant, name="root")
        fill(self.ours, self.receiver, "ours")
        rig.advance(5)
        (working,) = (one for one in self.received("ours") if one.id.endswith("working"))
        self.token, _, self.receipt_query = working.headers["postdate-receipt-url"].rpartition("/")[2].partition("?")
        self.run = self.ours.listed("/v1/schedules/nightly/runs")[0]["id"]

    def _add_what_only_they_have(self, other):
        other.ok("PUT", "/v1/endpoints/only-theirs", {"url": URL, "topics": ["only-theirs", "order.paid"]})
        other.ok("PUT", "/v1/schedules/only-theirs", {"url": URL, "every": "9d", "tag": "user:1"})
        for name in ("only-theirs", "only-theirs-2", "only-theirs-3"):
            shared = f"{self.receiver.origin}/shared"
            other.create(id=name, url=shared, delay="1d", tag="only-theirs", order_key="only-theirs")
        other.ok("POST", "/v1/deliveries", {**NEW, "body": "theirs"}, headers={"Idempotency-Key": "only-theirs"})

    def received(self, owner):
        return [request for request in self.receiver.requests if request.path.startswith(f"/{owner}/")]

    def answers_to(self, route, given):
        """One for each page, with what is random taken out."""
        values = {"origin": self.receiver.origin, "token": self.token, "run": self.run, "their_key": self.their_key}
        values["their_link"] = self.their_link
        given = json.loads(re.sub(r"\{(\w+)\}", lambda found: values[found[1]], json.dumps(given)))
        method, path = route.split()
        path = re.sub(r"\{(\w+)\}", lambda found: given.pop(found[1]), path)
        if "receipts" in path:
            given["params"] = self.receipt_query
        while True:
            response = self.ours.api.request(method, path, **given)
            assert not re.search(r"\w![a-z2-7]{8}\b", response.text), "It shows a qualified name."
            yield response.status_code, comparable(response.json())
            if method != "GET" or not (cursor := response.json().get("cursor")):
                return
            given["params"] = {**given.get("params", {}), "cursor": cursor}

    def all_that_the_others_read(self):
        def of(other):
            deliveries = [other.read(one["id"]) for one in other.listed(state="any")]
            endpoints, schedules = other.listed("/v1/endpoints"), other.listed("/v1/schedules")
            secrets = [other.ok("GET", f"/v1/endpoints/{one['name']}/secret") for one in endpoints]
            runs = [other.listed(f"/v1/schedules/{one['name']}/runs") for one in schedules]
            return deliveries, endpoints, schedules, secrets, runs, other.ok("GET", "/v1/signing-secret")

        return [of(other) for other in self.others]


def comparable(value):
    """Random ids also decide the order of those that are due together, so a list's items are sorted."""
    if isinstance(value, list):
        return sorted(map(comparable, value), key=repr)
    if isinstance(value, dict):
        random = ("cursor", "secret", "key", "duration_ms", "mean_duration_ms", "sample_id")
        return {
            name: bool(member) or name != "cursor" if name in random else comparable(member)
            for name, member in value.items()
        }
    return re.sub(r"pd_\w+|127\.0\.0\.1:\d+", "?", value) if isinstance(value, str) else value


def variants(route, calls):
    in_path = re.findall(r"\{(\w+)\}", route)[:1]
    return [*({**calls[0], name: "only-theirs"} for name in in_path), *calls]


def test_every_route_is_walked(quick_rig):
    paths = quick_rig.ok("GET", "/openapi.json")["paths"]
    routes = {f"{method.upper()} {path}" for path, operations in paths.items() for method in operations}
    of_the_portal = {route for route in routes if re.search(r" /v1/portal(/|$)", route)}  # See portal/test_links.py.
    assert routes - of_the_portal == {*CALLS, *CALLS_WITH_A_TENANTS_KEY}


@pytest.mark.parametrize(
    ("tenant", "others"), [("ours", ["default", "only-theirs", "ours:2"]), ("default", ["only-theirs"])]
)
def test_no_route_reads_counts_changes_or_learns_of_another_tenants(make_rig, tenant, others):
    shared, alone = Scene(make_rig(), tenant, others), Scene(make_rig(), tenant, [])
    before, sent_before = shared.all_that_the_others_read(), len(shared.received("theirs"))

    for route, calls in (CALLS | ({} if tenant == "default" else CALLS_WITH_A_TENANTS_KEY)).items():
        statuses = set()
        for given in variants(route, calls):
            answers, answers_alone = (list(scene.answers_to(route, given)) for scene in (shared, alone))
            if len(answers) > 1:  # Which items share a page depends on their ids too.
                answers, answers_alone = (
                    [(200, comparable([item for _, page in pages for item in page["items"]]))]
                    for pages in (answers, answers_alone)
                )
            assert answers == answers_alone, (route, given)
            statuses.add(answers[0][0])
        assert min(statuses) < 300 or "{their_" in str(calls), f"No call to {route} did anything."

    shared.rig.advance("5m")
    assert shared.all_that_the_others_read() == before
    assert len(shared.received("theirs")) == sent_before
    assert shared.rig.ok("GET", "/v1/keys?tenant=only-theirs")["items"][0]["id"] == shared.their_key
    for owner, stranger in (("ours", b"theirs"), ("theirs", b"ours")):
        assert [request for request in shared.received(owner) if b'"' + stranger + b'"' in request.body] == []


@pytest.mark.parametrize("path", ["/v1/deliveries", "/v1/endpoints", "/v1/schedules", "/v1/schedules/nightly/runs"])
def test_a_cursor_works_only_in_its_own_tenant(quick_rig, path):
    rig, receiver = quick_rig, quick_rig.receiver(answer)
    ours, theirs = rig.tenant("ours"), rig.tenant("theirs")
    for calls in (ours, theirs, rig):
        fill(calls, receiver, "any")
        calls.ok("POST", "/v1/schedules/nightly/trigger")
    query = {"limit": 1, "cursor": ours.ok("GET", path, params={"limit": 1})["cursor"]}

    assert ours.api.get(path, params=query).status_code == 200
    assert [other.api.get(path, params=query).json()["field"] for other in (theirs, rig)] == ["cursor", "cursor"]


def test_a_bulk_actions_cursor_works_only_in_its_own_tenant(quick_rig, monkeypatch):
    monkeypatch.setattr("postdate.server.groups.bulk_actions.BULK_PAGE_ROWS", 2)
    ours, theirs = quick_rig.tenant("ours"), quick_rig.tenant("theirs")
    for calls in (ours, theirs):
        calls.ok("POST", "/v1/bulk/create", {"deliveries": [NEW] * 3})
    cursor = ours.ok("POST", "/v1/bulk/cancel", {"all": True})["cursor"]

    assert theirs.api.post("/v1/bulk/cancel", json={"all": True, "cursor": cursor}).json()["field"] == "cursor"
    assert len(theirs.listed()) == 3


def test_the_type_checker_refuses_a_name_without_its_tenant():
    program = """
from postdate.server.app import App
from postdate.server.store.groups import Group

def use(app: App, name: str) -> None:
    app.deliveries.get(name)
    app.endpoints.get(name)
    app.schedules.get(name)
    app.pointers.all_if_few(Group("tag", name), 1)
"""
    report, _, _ = mypy.run(["-c", program, "--config-file", "/dev/null", "--follow-imports", "silent"])
    assert report.count('has incompatible type "str"; expected "Qualified"') == 4


def test_actions_that_scan_before_the_migration_leave_other_tenants_alone(make_rig):
    rig = make_rig(migrated=False)
    acme = rig.tenant("acme")
    for calls in (acme, rig):
        calls.create(id="one", tag="user:1", **NEW)
    acme.create(id="stale", debounce={"key": "save"}, **NEW)
    acme.ok("PUT", "/v1/deliveries/stale", NEW)

    def items_of_acme():
        return [item for item in rig.items() if "acme!" in str(item)]

    before = items_of_acme()
    assert rig.bulk("erase", tag="user:1") == 1
    assert items_of_acme() == before
