"""The write units that a tenant adds to a delivery, from its create to its end."""

import base64
from random import Random

from tests.benchmarks.meter import Meter, total
from tests.benchmarks.report import Report, Target
from tests.benchmarks.workload import ACCEPTED, PAYLOAD, TENANT, caches_kept, deployed_rig, in_tenant, small
from tests.support.receiver import Say

TENANTS = {"default": "default", "A tenant": TENANT, "One with the longest name": "c" * 128}
IN_DEFAULT = {"Small": 6, "Tagged": 7, "To an endpoint": 8, "Retried once": 10, "Dead": 6, "Dead, and tagged": 10}
"""What each took before there were tenants."""
MOST_ADDED = 2
BODY_SIZES = range(200, 1201, 10)

_ANSWERS = {"retry": Say(503, b"ok", ACCEPTED.headers), "refuse": Say(404, b"ok", ACCEPTED.headers)}


def _answer(received):
    is_first = received.headers["postdate-attempt"] == "1"
    return _ANSWERS.get(received.path.rpartition("?")[2], ACCEPTED) if is_first else ACCEPTED


def _requests(receiver):
    retried, dead = (small(receiver, url=f"{small(receiver)['url']}?{answer}") for answer in _ANSWERS)
    return {
        "Small": (small(receiver), "delivered"),
        "Tagged": (small(receiver, tag="user:0000007"), "delivered"),
        "To an endpoint": ({"endpoint": "partner", "payload": PAYLOAD}, "delivered"),
        "Retried once": (retried, "delivered"),
        "Dead": (dead, "dead"),
        "Dead, and tagged": ({**dead, "tag": "user:0000007"}, "dead"),
    }


def measure(name, body_sizes=BODY_SIZES):
    """Write units by kind of delivery, and by the size of a body that does not compress."""
    with deployed_rig() as rig, caches_kept(rig):
        meter, receiver, tenant = Meter(rig), rig.receiver(_answer), in_tenant(rig, name)
        tenant.ok("PUT", "/v1/endpoints/partner", {"url": small(receiver)["url"]})
        tenant.create(endpoint="partner")  # An endpoint's first attempt also writes its health.
        rig.advance()

        def units(request, ending="delivered"):
            meter.take()
            created = tenant.create(**request)
            rig.advance("10s" if "?retry" in request.get("url", "") else 0)
            usage = total(one for one in meter.take() if one.function != "sweep")
            assert tenant.ok("GET", f"/v1/deliveries/{created}")["state"] == ending
            return usage["write_units"]

        def with_body(size):
            return {"url": small(receiver)["url"], "body_base64": base64.b64encode(Random(0).randbytes(size)).decode()}

        by_kind = {kind: units(*case) for kind, case in _requests(receiver).items()}
        return by_kind, {size: units(with_body(size)) for size in body_sizes}


def run():
    kinds, sizes = zip(*map(measure, TENANTS.values()), strict=True)
    by_kind = Report(
        "Write units for one delivery (emulator-measured)",
        ["Delivery", *TENANTS],
        [[kind, *(units[kind] for units in kinds)] for kind in IN_DEFAULT],
        [Target("the most added in default", _most_added(IN_DEFAULT, kinds[0]), 0), *_targets(kinds)],
    )
    rows = [
        [
            name,
            max((size for size in units if units[size] <= plain["Small"]), default="None"),
            _most_added(sizes[0], units),
            sum(units[size] - sizes[0][size] > MOST_ADDED for size in units) * BODY_SIZES.step,
        ]
        for name, plain, units in zip(TENANTS, kinds, sizes, strict=True)
    ]
    columns = ["In", "Largest at a small one's units", "Most units added", f"Sizes that add over {MOST_ADDED}"]
    title = f"Bodies of {BODY_SIZES[0]} to {BODY_SIZES[-1]:,} bytes, in steps of {BODY_SIZES.step} (emulator-measured)"
    return [by_kind, Report(title, columns, rows, _targets(sizes))]


def _targets(measured):
    in_default, *others = measured
    return [
        Target(f"the most added in {name.lower()}", _most_added(in_default, units), MOST_ADDED)
        for name, units in zip(list(TENANTS)[1:], others, strict=True)
    ]


def _most_added(before, after):
    return max(after[case] - before[case] for case in after)
