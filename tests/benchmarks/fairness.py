"""The cases of the isolation benchmark in which the other work is one tenant's, and the probes are another's."""

from functools import partial

from postdate.contract.limits import MAX_BULK_CREATES
from postdate.server.store import traffic
from tests.benchmarks.isolation import (
    CAMPAIGN,
    CODES,
    DOWN,
    HANGS,
    SLOW,
    SLOW_MS,
    Case,
    Trial,
    all_due,
    all_sent,
    steadily,
)
from tests.simulation.world import MINUTE, SECOND

BURST = 10_000  # Enough to keep the ordinary consumers busy for 16 s, if it reached them.
TENANTS = "noisy", "quiet"


def _on_many_hosts(request):
    return {"url": request["url"].replace("app.test", "app-{number}.test")}


def cases(burst=BURST, backlog=5000, seconds=120):
    def burst_to(request, in_a_request=MAX_BULK_CREATES):
        return partial(all_sent, request=request, count=burst, ahead_ms=10 * MINUTE, in_a_request=in_a_request)

    def backlog_to(request, in_a_request=MAX_BULK_CREATES):
        return partial(all_due, request=request, count=backlog, seconds=seconds, in_a_request=in_a_request)

    def stream_to(request, a_second=10):
        return partial(steadily, request=request, seconds=seconds, a_second=a_second)

    retried = {**DOWN, "retry": {"delays": ["5s", "30s"]}}
    a_burst, hanging = f"burst of {burst:,}", f"{backlog:,} to"
    scenarios = {
        "burst": (f"{a_burst} to one receiver", burst_to(CAMPAIGN)),
        "same-url": (f"{a_burst} to the probes' own URL", burst_to(CODES)),
        "hosts": (f"{a_burst} to as many hosts", burst_to(_on_many_hosts(CAMPAIGN))),
        "hosts-by-50": (f"{a_burst} to as many hosts, created 50 at a time", burst_to(_on_many_hosts(CAMPAIGN), 50)),
        "hosts-singly": (f"{a_burst} to as many hosts, created singly", burst_to(_on_many_hosts(CAMPAIGN), 1)),
        "two-bursts": (
            f"{a_burst} to one receiver, with probes {traffic.BURST} at a time",
            partial(burst_to(CAMPAIGN), probe=partial(Trial.probe_together, count=traffic.BURST)),
        ),
        "outage": (f"{hanging} a receiver that is down, with two retries each", backlog_to(retried)),
        "hanging": (f"{hanging} a receiver that hangs", backlog_to(HANGS)),
        "hanging-singly": (f"{hanging} a receiver that hangs, created singly", backlog_to(HANGS, 1)),
        "hanging-hosts": (f"{hanging} as many hosts that hang", backlog_to(_on_many_hosts(HANGS))),
        "steady": ("10 a second to a receiver that hangs", stream_to(HANGS)),
        "steady-hosts": ("10 a second to hosts that hang, each to a new one", stream_to(_on_many_hosts(HANGS))),
        "slow": (f"20 a second to a receiver that takes {SLOW_MS // SECOND} s", stream_to(SLOW, 20)),
    }
    return {
        f"tenant-{name}": Case(f"Another tenant's {behind}", scenario, high_ms=None, tenants=TENANTS)
        for name, (behind, scenario) in scenarios.items()
    }
