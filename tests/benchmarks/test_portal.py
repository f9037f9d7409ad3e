"""The portal benchmark at a small size."""

import pytest

from tests.benchmarks import portal, portal_reads, portal_writes

# Each of the smaller one's shards holds more than a page reads of it.
SIZES = {portal_reads.few_failed: (48, 72), portal_reads.all_failed: (24, 48), portal_reads.scheduled_ahead: (48, 72)}


@pytest.mark.parametrize("case", SIZES)
def test_the_first_page_of_the_log_and_of_the_failures_does_not_grow(case):
    few, many = (case(size, page_size=2) for size in SIZES[case])
    assert [few[work] for work in portal.FLAT] == [many[work] for work in portal.FLAT]


def test_listing_endpoints_reads_no_internal_one():
    assert portal_reads.beside_internal(0) == portal_reads.beside_internal(5)


@pytest.mark.parametrize("tenant", portal_writes.BEFORE_EVENTS)
def test_events_add_nothing_to_a_delivery_that_changes_no_health(tenant):
    alone, watched = (portal_writes.events(tenant, has_subscriber) for has_subscriber in (False, True))
    assert alone["Delivered"] == watched["Delivered"] == portal_writes.BEFORE_EVENTS[tenant]
    assert alone["Refused"] == watched["Refused"]


def test_a_portal_endpoint_adds_a_write_only_to_a_delivery_that_is_scheduled_ahead():
    internal, of_portal = portal_writes.deliveries(False), portal_writes.deliveries(True)
    added = {kind: units - internal[kind][1] for kind, (_, units) in of_portal.items()}
    assert added.pop("Dead") < 0  # It ages out, so its pointers are not written again.
    assert added == {"At once": 0, "Delayed": 1}
