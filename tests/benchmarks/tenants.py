"""What tenants cost: in writes, in reads, on an idle stack, and to delete."""

import time
from dataclasses import replace

from postdate.contract.limits import SECOND_MS
from postdate.server.aws.workers import THREADS
from tests.benchmarks import prices, tenant_growth, tenant_writes
from tests.benchmarks.cases import idle_sweep
from tests.benchmarks.cost import sweeps_a_month
from tests.benchmarks.meter import Meter, total
from tests.benchmarks.report import Report, Target
from tests.benchmarks.workload import caches_kept, deployed_rig


def idle(tenants):
    with deployed_rig() as rig, caches_kept(rig):
        for number in range(tenants):
            rig.tenant(f"customer:{number}")
        return idle_sweep(rig, Meter(rig))


def deleting(rig, meter, name):
    """The job's usage, its seconds on Lambda and here, and how many of the table's items still name the tenant."""
    rig.ok("DELETE", f"/v1/tenants/{name}")
    began = time.monotonic()
    rig.advance("3m")
    seconds_here = time.monotonic() - began
    steps = [replace(one, threads=THREADS) for one in meter.take() if one.function == "deliver"]
    assert rig.api.get(f"/v1/tenants/{name}").status_code == 404
    modelled_ms = sum(prices.own_ms(step, prices.deployed_megabytes()["deliver"]) for step in steps)
    return total(steps), modelled_ms / SECOND_MS, seconds_here, sum(f"{name}!" in str(item) for item in rig.items())


def large_tenant(delivered):
    """What it takes to find its few other deliveries, and then to delete it."""
    with deployed_rig() as rig, caches_kept(rig):
        tenant = tenant_growth.fill(rig, "large", delivered)
        meter = Meter(rig)
        return tenant_growth.finding(rig, meter, tenant), deleting(rig, meter, "large")


def _idle_report():
    rows = [
        [tenants, sweep.usage["calls"], sweep.usage["items_read"], sweeps_a_month(sweep)]
        for tenants, sweep in ((tenants, idle(tenants)) for tenants in (0, 1, 100))
    ]
    columns = ["Tenants besides default", "AWS calls", "Items read", "Dollars a month (modelled)"]
    return Report("An idle stack's sweep (emulator-measured)", columns, rows)


def _deleting_report(sizes, deletions):
    rows = [
        [size, usage["calls"], usage["write_units"], round(modelled), round(here), left]
        for size, (usage, modelled, here, left) in zip(sizes, deletions, strict=True)
    ]
    columns = ["Delivered", "AWS calls", "Write units", "Seconds on Lambda (modelled)", "Seconds here", "Items left"]
    targets = [Target("items left", sum(row[-1] for row in rows), 0)]
    return Report("The job that deletes a tenant (emulator-measured)", columns, rows, targets)


def run(most=10_000):
    """Gives each report as it is ready, because the larger ones take minutes."""
    yield from tenant_writes.run()
    yield _idle_report()
    numbers, sizes = (max(1, most // 100), most), (most // 10, most)
    found, deletions = zip(*map(large_tenant, sizes), strict=True)
    yield tenant_growth.report("Among a tenant's delivered", sizes, found, lambda work: work.endswith("dead"))
    yield _deleting_report(sizes, deletions)
    yield tenant_growth.report("Beside a tenant of this many deliveries", sizes, map(tenant_growth.beside, sizes))
    yield tenant_growth.report("In a small tenant, among this many", numbers, map(tenant_growth.among, numbers))
