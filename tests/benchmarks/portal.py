"""What the portal reads as an endpoint's deliveries grow, and what it and Postdate's own events add to a delivery."""

from postdate.contract.limits import DEFAULT_LIST_ITEMS
from tests.benchmarks import portal_reads, portal_writes
from tests.benchmarks.report import Report, Target
from tests.benchmarks.tenant_growth import report

CASES = {
    "Ten dead letters behind this many delivered": portal_reads.few_failed,
    "This many dead letters": portal_reads.all_failed,
    "Ten dead letters and this many delivered, all scheduled ahead": portal_reads.scheduled_ahead,
    "Ten dead letters behind this many that are still to come": portal_reads.still_to_come,
    "Ten dead letters behind this many of another endpoint's": portal_reads.sibling_failed,
    "In default, an event behind this many delivered": portal_reads.event_in_default,
}
FLAT = ("The log", "The failures")
"""The work that has to read the same at any size. The rest is only reported."""


def _costs(title, measured, targets=()):
    columns = ["Work", *(f"{name}: {what}" for name in measured for what in ("calls", "write units"))]
    kinds = next(iter(measured.values()))
    rows = [[work, *(number for costs in measured.values() for number in costs[work])] for work in kinds]
    return Report(f"{title} (emulator-measured)", columns, rows, list(targets))


def _events_report(tenant):
    measured = {"No subscriber": portal_writes.events(tenant, False), "One": portal_writes.events(tenant, True)}
    added = max(
        now - before
        for costs in measured.values()
        for now, before in zip(costs["Delivered"], portal_writes.BEFORE_EVENTS[tenant], strict=True)
    )
    return _costs(f"Postdate's events, in {tenant}", measured, [Target("the most added to a delivery", added, 0)])


def run(most=10_000, page_size=DEFAULT_LIST_ITEMS):
    """Gives each report as it is ready, because the larger ones take minutes."""
    yield from map(_events_report, portal_writes.BEFORE_EVENTS)
    by_kind = {"Internal": portal_writes.deliveries(False), "Portal": portal_writes.deliveries(True)}
    yield _costs("A delivery to a tenant's endpoint", by_kind)
    numbers, sizes = (0, most // 10), (most // 10, most)
    yield report("Beside this many internal endpoints", numbers, map(portal_reads.beside_internal, numbers))
    for title, case in CASES.items():
        yield report(title, sizes, [case(size, page_size) for size in sizes], lambda work: work in FLAT)
