"""A publish to many subscribers, and what a publish and a sweep read as unrelated endpoints grow in number."""

import time
from collections import Counter
from dataclasses import replace

from tests.benchmarks.meter import Meter, total
from tests.benchmarks.report import Report, Target
from tests.benchmarks.workload import PAYLOAD, caches_kept, deployed_rig

API_SECONDS = 29


def _subscribe(rig, receiver, names, topic):
    """The first goes through the API. The others' items are copied from its, which is many times faster."""
    first, *others = names
    rig.ok("PUT", f"/v1/endpoints/{first}", {"url": f"{receiver.origin}/{first}", "topics": [topic]})
    app = rig.app
    endpoint, subscription = app.endpoints.get(first), app.subscriptions.store.get(topic, first)
    writes = [app.subscriptions.store.counts.changed_by(subscription, len(others))]
    for name in others:
        settings = replace(endpoint.settings, url=f"{receiver.origin}/{name}")
        writes.append(app.endpoints.stage(replace(endpoint, name=name, settings=settings)).write)
        writes.append(app.subscriptions.store.stage(replace(subscription, endpoint=name)).write)
    for write in writes:
        rig.host.aws.call("dynamodb", "PutItem", TableName=rig.host.table_name, Item=write.item)


def _publish(rig):
    return rig.ok("POST", "/v1/topics/invoice.paid", {"id": "invoice-7", "payload": PAYLOAD, "delay": "1m"})


def fan_out(subscribers):
    """The publish's seconds and usage, the job's usage, and how many subscribers did not get exactly one copy."""
    with deployed_rig() as rig:
        receiver = rig.receiver()
        names = [f"customer-{number}" for number in range(subscribers)]
        _subscribe(rig, receiver, names, "invoice.paid")
        meter = Meter(rig)
        began = time.monotonic()
        assert _publish(rig)["count"] == subscribers
        seconds, publish = time.monotonic() - began, total(meter.take())
        rig.advance()
        job = total(meter.take())
        rig.advance("2m")
        received = Counter(request.path for request in receiver.requests)
        return seconds, publish, job, sum(received[f"/{name}"] != 1 for name in names)


def reads_among(unrelated):
    """The calls and items read of a publish to three subscribers and of an idle sweep, among this many others."""
    with deployed_rig() as rig, caches_kept(rig):
        receiver = rig.receiver()
        _subscribe(rig, receiver, ["a", "b", "c"], "invoice.*")
        _subscribe(rig, receiver, [f"other-{number}" for number in range(unrelated)], "order.created")
        rig.stack.sweep()  # The first one fills its caches.
        meter = Meter(rig)
        rig.stack.sweep()
        sweep = total(meter.take())
        _publish(rig)
        publish = total(meter.take())
        return publish["calls"], publish["items_read"], sweep["calls"], sweep["items_read"]


def run(endpoints=10_000):
    seconds, publish, job, wrong = fan_out(endpoints)
    sizes = max(1, endpoints // 100), endpoints
    few, many = map(reads_among, sizes)
    usages = ("calls", "items_read", "write_units")
    return [
        Report(
            f"One event to {endpoints:,} subscribers (emulator-measured)",
            ["Part", "AWS calls", "Items read", "Write units"],
            [[part, *(usage[name] for name in usages)] for part, usage in (("The publish", publish), ("Its job", job))],
            [Target("seconds to the 202", seconds, API_SECONDS), Target("subscribers without one copy", wrong, 0)],
        ),
        Report(
            "A publish to three subscribers, and an idle sweep (emulator-measured)",
            ["Unrelated endpoints", "AWS calls", "Items read", "The sweep's calls", "Its items read"],
            [[sizes[0], *few], [sizes[1], *many]],
            [Target("growth", max(later - earlier for earlier, later in zip(few, many, strict=True)), 0)],
        ),
    ]
