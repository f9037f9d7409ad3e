"""How late a one-time code is behind other work, and how fast a burst goes, in a model of Lambda and DynamoDB.

Probes are created singly, at random moments. Half are due at once, as a code is, and half a few seconds later.
"""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import count as numbers

from postdate.contract.limits import MAX_BULK_CREATES
from postdate.contract.times import parse_time
from postdate.server.store.timers import TIMERS_IN_A_MESSAGE
from tests.benchmarks import prices
from tests.benchmarks.lambda_model import CONNECTING_MS
from tests.benchmarks.limits import over_the_limit
from tests.benchmarks.modelled_stack import GROWN_TABLE, NEW_TABLE, ModelledStack
from tests.benchmarks.report import Floor, Report, Target, percentile
from tests.benchmarks.workload import PAYLOAD
from tests.simulation.network import Response
from tests.simulation.world import MINUTE, SECOND

BURST = 60_000  # The bulk consumers take half a minute to reach their number, and have sent half of these by then.

CODES, CAMPAIGN, HANGS, SLOW, DOWN = (
    {"url": f"http://app.test/{path}"} for path in ("codes", "campaign", "hangs", "slow", "down")
)
SLOW_MS = 4 * SECOND  # Not slow enough for a consumer to take note of the receiver.

_ANSWERS_AFTER_MS = {"/hangs": 60 * MINUTE, "/slow": SLOW_MS}
_LIMITED, _LIMIT = {"endpoint": "partner"}, 10
_CALLERS = 10
_PROBES_A_SECOND = 5
_GIVES_UP_AFTER_MS = 30 * MINUTE


class Trial:
    """One stack, its receivers and its callers."""

    def __init__(self, case, is_fair):
        self.stack = ModelledStack(self, case.write_units, is_fair=is_fair)
        self._loading_tenant, self._probing_tenant = case.tenants
        self.world = self.stack.world
        self.arrived = {}
        """When the first request of each delivery came."""
        self.campaign_at = []
        """The same, for those that went to the campaign's path, or that another tenant sent."""
        self.probes = {"high": {}, "normal": {}}
        """The due time of each."""
        self.due_later = set()
        self.loaded, self.began = 0, None
        """How many deliveries the probes are behind, and when those fell due."""
        self._creating, self._numbers = 0, numbers()

    def answer(self, arrival):
        tenant, _, name = arrival.id.rpartition("/")
        if name not in self.arrived and (arrival.path == "/campaign" or tenant == self._loading_tenant):
            self.campaign_at.append(arrival.at)
        self.arrived.setdefault(name, arrival.at)
        after_ms = _ANSWERS_AFTER_MS.get(arrival.path, prices.RECEIVER_WAIT_MS - CONNECTING_MS)
        return Response(503 if arrival.path == "/down" else 200, after_ms)

    def put_tenants(self):
        for name in filter(None, (self._loading_tenant, self._probing_tenant)):
            self._ok("PUT", f"/v1/tenants/{name}", {"private_networks": True})

    def create(self, request, *, is_probe=False):
        tenant = self._probing_tenant if is_probe else self._loading_tenant
        return self._ok("POST", "/v1/deliveries", self._filled(request), tenant)

    def create_together(self, request, count, *, are_probes=False):
        """Gives their ids. As a client would, it sends again those that the table refused."""
        ids, tenant = [], self._probing_tenant if are_probes else self._loading_tenant
        while len(ids) < count:
            wanted = [self._filled(request) for _ in range(count - len(ids))]
            items = self._ok("POST", "/v1/bulk/create", {"deliveries": wanted}, tenant)["items"]
            assert {item["status"] for item in items} <= {202, 503}, items
            ids += [item["delivery"]["id"] for item in items if item["status"] == 202]
        return ids

    def load(self, request, count, ahead_ms, in_a_request=MAX_BULK_CREATES):
        """Starts several callers, who create `count` between them. Returns when those are due."""
        self.loaded, self.began = count, self.world.now + ahead_ms
        wanted = {**request, "at": self.began} if ahead_ms else request
        sizes = [min(in_a_request, count - start) for start in range(0, count, in_a_request)]

        def call():
            while sizes:
                if (size := sizes.pop()) == 1:
                    self.create(wanted)
                else:
                    self.create_together(wanted, size)

        for _ in range(_CALLERS):
            self.start(call)
        self.world.sleep(ahead_ms)
        assert not (ahead_ms and sizes), "they were not all created in time"

    def start(self, create):
        def run():
            create()
            self._creating -= 1

        self._creating += 1
        self.world.spawn(run)

    def repeat(self, create, a_second, goes_on):
        """At random moments, and without waiting for an answer."""
        while goes_on():
            self.start(create)
            self.world.sleep(self.world.random.expovariate(a_second) * SECOND)

    def probe(self, goes_on, destination=CODES, a_second=_PROBES_A_SECOND):
        def create(priority):
            is_later = self.world.happens(0.5)
            when = {"at": self.world.now + self.world.random.randint(SECOND, 3 * SECOND)} if is_later else {}
            delivery = self.create({**destination, "priority": priority, **when}, is_probe=True)
            self.probes[priority][delivery["id"]] = parse_time(delivery["due_at"], None, field="due_at")
            if is_later:
                self.due_later.add(delivery["id"])

        for priority in self.probes:
            self.start(partial(self.repeat, partial(create, priority), a_second, goes_on))

    def probe_together(self, goes_on, count):
        """These are `normal`, and are created `count` at a time, for one moment."""

        def create():
            due = self.world.now + self.world.random.randint(SECOND, 3 * SECOND)
            ids = self.create_together({**CODES, "at": due}, count, are_probes=True)
            self.probes["normal"].update(dict.fromkeys(ids, due))

        self.repeat(create, 1, goes_on)

    def for_the_next(self, millis):
        until = self.world.now + millis
        return lambda: self.world.now < until

    def wait_for_probes(self):
        is_patient = self.for_the_next(_GIVES_UP_AFTER_MS)
        while is_patient() and (self._creating or math.inf in self.lateness("high") + self.lateness("normal")):
            self.world.sleep(SECOND)

    def lateness(self, priority, among=None):
        probes = self.probes[priority].items()
        return [self.arrived.get(name, math.inf) - due for name, due in probes if among is None or name in among]

    def put_limited_endpoint(self):
        self._ok("PUT", "/v1/endpoints/partner", {**CAMPAIGN, "rate_limit": {"count": _LIMIT, "per": 1}})

    def _filled(self, request):
        """A URL with `{number}` in it is another for each delivery."""
        url = {"url": request["url"].format(number=next(self._numbers))} if "url" in request else {}
        return {"payload": PAYLOAD, **request, **url}

    def _ok(self, method, path, body, tenant=None):
        result = self.stack.api.request(method, f"{path}?tenant={tenant}" if tenant else path, body)
        assert result.is_ok, result.body
        return result.body


def _quiet(trial, seconds):
    trial.probe(trial.for_the_next(seconds * SECOND))


def _sharing(trial, seconds):
    trial.probe_together(trial.for_the_next(seconds * SECOND), TIMERS_IN_A_MESSAGE)


def all_sent(trial, count, ahead_ms, request=CAMPAIGN, in_a_request=MAX_BULK_CREATES, probe=Trial.probe):
    """Probes until all have been sent."""
    trial.load(request, count, ahead_ms, in_a_request)
    is_patient = trial.for_the_next(_GIVES_UP_AFTER_MS)
    probe(trial, lambda: is_patient() and len(trial.campaign_at) < count)


def all_due(trial, count, seconds, in_a_request, request=HANGS):
    """Probes for some time after all have fallen due."""
    trial.load(request, count, 2 * MINUTE, in_a_request)
    trial.probe(trial.for_the_next(seconds * SECOND))


def steadily(trial, seconds, request=HANGS, a_second=10):
    """Probes after the first minute."""
    goes_on = trial.for_the_next(MINUTE + seconds * SECOND)
    trial.start(partial(trial.repeat, partial(trial.create, request), a_second, goes_on))
    trial.world.sleep(MINUTE)
    trial.probe(trial.for_the_next(seconds * SECOND))


def _limited(trial, count, seconds):
    """The probes count towards the limit, so there are fewer."""
    trial.put_limited_endpoint()
    trial.load(_LIMITED, count, 2 * MINUTE)
    trial.probe(trial.for_the_next(seconds * SECOND), _LIMITED, a_second=1)


@dataclass(frozen=True)
class Case:
    behind: str
    scenario: Callable
    high_ms: int | None = 150
    normal_ms: int | None = 2000
    write_units: int = NEW_TABLE
    rate: int | None = None
    """The least that it should send in a second, once it is steady."""
    tenants: tuple = (None, None)
    """That of the other work, and that of the probes."""


def cases(burst=BURST, backlog=5000, seconds=240):
    parked, in_bulk, at_once = (partial(all_sent, count=burst, ahead_ms=m * MINUTE) for m in (35, 10, 0))
    hanging = partial(all_due, count=backlog, seconds=seconds // 2)
    return {
        "quiet": Case("Nothing", partial(_quiet, seconds=seconds), normal_ms=1000),
        "sharing": Case("Nothing, with ten sharing a timer", partial(_sharing, seconds=seconds), None, 1600),
        "parked": Case(f"A burst of {burst:,}, parked", parked, rate=1600),
        "bulk": Case(f"A burst of {burst:,}, created in bulk", in_bulk, rate=1600),
        "grown": Case(f"A burst of {burst:,}, on a grown table", in_bulk, write_units=GROWN_TABLE, rate=2000),
        "at-once": Case(f"A burst of {burst:,}, due as it is created", at_once),
        "hanging": Case(f"{backlog:,} to a receiver that hangs", partial(hanging, in_a_request=MAX_BULK_CREATES)),
        "hanging-singly": Case(
            f"{backlog:,} to a receiver that hangs, created singly", partial(hanging, in_a_request=1)
        ),
        "steady": Case("10 a second to a receiver that hangs", partial(steadily, seconds=seconds)),
        "limited": Case(
            f"{backlog:,} on its own endpoint, limited to {_LIMIT} a second",
            partial(_limited, count=backlog, seconds=seconds),
            high_ms=1500,
            normal_ms=None,
        ),
    }


def try_out(case, is_fair=False):
    trial = Trial(case, is_fair)

    def scenario():
        trial.put_tenants()
        # The probes' own consumers are running before the others come.
        trial.probe(trial.for_the_next(10 * SECOND))
        trial.world.sleep(20 * SECOND)
        trial.probes = {priority: {} for priority in trial.probes}
        case.scenario(trial)
        trial.wait_for_probes()

    with closing(trial.stack):
        trial.world.run(scenario)
    return trial


def run(chosen, is_fair=False):
    lateness, rates = _lateness_report(), _rate_report()
    for name, case in chosen.items():
        trial = try_out(case, is_fair)
        _add_lateness(lateness, case, trial)
        if case.rate:
            _add_rate(rates, case, trial)
        if name == "limited":
            over = over_the_limit(trial.campaign_at, _LIMIT, SECOND)
            lateness.targets.append(Target("requests over the limit", over, 0))
    return [report for report in (lateness, rates) if report.rows]


def _lateness_report():
    cold_ms = round(prices.elapsed_ms(prices.COLD_START_CPU_MS, prices.deployed_megabytes()["deliver"]))
    columns = ["Behind", "high", "normal", "high, only those due later", "p50 high", "p50 normal", "Probes"]
    columns += [f"Would wait {cold_ms:,} ms more, for a cold start", "Writes throttled", "Errors logged"]
    return Report("p99 lateness in ms, with warm consumers (modelled, in the simulation)", columns, [])


def _add_lateness(report, case, trial):
    late = {priority: trial.lateness(priority) for priority in trial.probes}
    high, normal, later = late["high"], late["normal"], trial.lateness("high", trial.due_later)
    shown = ((high, 99), (normal, 99), (later, 99), (high, 50), (normal, 50))
    figures = [percentile(each, percent) if each else "" for each, percent in shown]
    ids, lambdas = {name for probes in trial.probes.values() for name in probes}, trial.stack.lambdas
    cold = len(ids & lambdas.first_on_an_environment)
    report.rows.append([case.behind, *figures, len(ids), cold, trial.stack.throughput.refused, len(lambdas.errors)])
    behind = case.behind[0].lower() + case.behind[1:]
    for priority, most in (("high", case.high_ms), ("normal", case.normal_ms)):
        if most:
            report.targets.append(Target(f"p99 for {priority} behind {behind}", percentile(late[priority], 99), most))


def _rate_report():
    columns = ["Burst", "Write units a second", "Seconds to send all", "Steady for, seconds", "Sent a second"]
    return Report("A burst's rate (modelled, in the simulation)", [*columns, "Minutes for a million, on paper"], [])


def _add_rate(report, case, trial):
    """It is steady while every bulk consumer is busy and more is waiting. A larger burst only makes that longer."""
    bulk, times = trial.stack.triggers["BulkQueue"], trial.campaign_at
    seconds = (times[-1] - trial.began) / SECOND
    steady_seconds = (bulk.full_until - bulk.full_from) / SECOND if bulk.full_from else 0
    row = [case.behind, case.write_units, round(seconds), round(steady_seconds)]
    report.targets.append(Target(f"not sent, of {case.behind.lower()}", trial.loaded - len(times), 0))
    if not steady_seconds:
        report.rows.append([*row, "Too small to tell", ""])
        return
    rate = round(sum(bulk.full_from <= time < bulk.full_until for time in times) / steady_seconds)
    report.rows.append([*row, rate, (seconds + (prices.MILLION - len(times)) / rate) / 60])
    report.targets.append(Floor(f"the rate of {case.behind.lower()}", rate, case.rate))
