"""The AWS calls and reads of work in a tenant, as the other tenants grow in number and in size, or as it grows."""

from tests.benchmarks.meter import Meter, total
from tests.benchmarks.report import Report, Target
from tests.benchmarks.workload import caches_kept, create_in_bulk, deployed_rig, in_tenant, small

FEW = 10
_TAG, _SWEEP = "trial", "An idle sweep"


def _give_one_of_each(rig, tenant, name, receiver):
    """All have the same names, so a read that went by a name alone would find every tenant's."""
    tenant.ok("PUT", "/v1/endpoints/partner", {"url": receiver.url})
    tenant.ok("PUT", "/v1/schedules/report", {"endpoint": "partner", "every": "30d"})
    tenant.create(**small(receiver, tag=_TAG, delay="30d"))
    rig.ok("POST", "/v1/keys", {"scope": "write"} | ({} if name == "default" else {"tenant": name}))


def _small_tenant(rig, name, receiver, refusing):
    """Gives its kinds of work. It starts with one pending delivery, three delivered and two dead."""
    tenant = in_tenant(rig, name)
    _give_one_of_each(rig, tenant, name, receiver)
    create_in_bulk(tenant.api, [*[small(receiver)] * 3, *[small(refusing)] * 2])
    rig.advance()

    def get(path, **query):
        return lambda: tenant.ok("GET", path, params=query)

    def cancel():
        assert tenant.bulk("cancel", tag=_TAG) == 1

    return {
        "Create": lambda: tenant.create(**small(receiver)),
        "Send": rig.advance,
        "Create, not cached": lambda: (rig.skip("11s"), tenant.create(**small(receiver))),
        "Send, not cached": rig.advance,
        "List pending": get("/v1/deliveries"),
        "List dead letters": get("/v1/deliveries", state="dead"),
        "Count pending": get("/v1/counts"),
        "Cancel by tag": cancel,
        "List endpoints": get("/v1/endpoints"),
        "List schedules": get("/v1/schedules"),
        "List keys": get("/v1/keys"),
        _SWEEP: rig.stack.sweep,
        None: lambda: tenant.create(**small(receiver, tag=_TAG, delay="30d")),
    }


def counted(rig, meter, work):
    """Calls and items read, the second time through, when the caches are full. What has no name is not counted."""
    counts = {}
    for _ in range(5):
        rig.stack.sweep()  # A sweep reads the records of the last few.
    for name, do in [*work.items()] * 2:
        meter.take()
        do()
        # A sweep also runs whenever the clock passes a minute.
        usage = total(one for one in meter.take() if (one.function == "sweep") == (name == _SWEEP))
        assert usage["calls"], f"nothing was counted for {name}"
        counts[name] = usage["calls"], usage["items_read"]
    return {name: count for name, count in counts.items() if name}


def among(tenants):
    """In a small tenant. Each of the others has a delivery, an endpoint, a schedule and a key."""
    with deployed_rig() as rig, caches_kept(rig):
        receiver = rig.receiver()
        for name in (f"customer:{number}" for number in range(tenants - 1)):
            _give_one_of_each(rig, in_tenant(rig, name), name, receiver)
            rig.calls.clear()
        return counted(rig, Meter(rig), _small_tenant(rig, "customer:5x", receiver, rig.receiver(404)))


def beside(deliveries):
    """In a small tenant, and in default. The large one's are delivered, dead, armed and parked."""
    with deployed_rig() as rig, caches_kept(rig):
        receiver, refusing = rig.receiver(), rig.receiver(404)
        pending = [small(receiver, tag=_TAG, delay=delay) for delay in ("10m", "1d")] * 4
        tenth = [small(receiver, tag=_TAG), small(refusing, tag=_TAG), *pending]
        create_in_bulk(in_tenant(rig, "large").api, tenth * (deliveries // len(tenth)))
        meter = Meter(rig)
        return {
            f"{name}: {work}": count
            for name in ("small", "default")
            for work, count in counted(rig, meter, _small_tenant(rig, name, receiver, refusing)).items()
        }


def fill(rig, name, delivered):
    """Gives a tenant whose few dead and pending deliveries are its oldest, so that a search meets them last."""
    tenant, receiver = in_tenant(rig, name), rig.receiver()
    create_in_bulk(tenant.api, [small(rig.receiver(404)), small(receiver, delay="30d")] * FEW)
    rig.skip("1s")
    create_in_bulk(tenant.api, [small(receiver)] * delivered)
    rig.advance()
    assert len(receiver.requests) == delivered
    return tenant


def finding(rig, meter, tenant):
    def listing(state):
        assert len(tenant.listed(state=state)) == FEW

    def counting(state):
        assert tenant.ok("GET", "/v1/counts", params={"state": state})["total"] == FEW

    work = {
        f"{verb} {FEW} {state}": lambda do=do, state=state: do(state)
        for state in ("dead", "pending")
        for verb, do in (("List", listing), ("Count", counting))
    }
    return counted(rig, meter, work)


def report(title, sizes, counts, is_flat=lambda work: True):
    few, many = counts
    columns = ["Work", *(f"{what} at {size:,}" for what in ("Calls", "Items read") for size in sizes)]
    rows = [[work, few[work][0], many[work][0], few[work][1], many[work][1]] for work in few]
    growths = [max(row[2] - row[1], row[4] - row[3]) for row in rows if is_flat(row[0])]
    targets = [Target("growth", max(growths), 0)] if growths else []
    return Report(f"{title} (emulator-measured)", columns, rows, targets)
