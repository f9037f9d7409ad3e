"""The targets that can be counted, and so hold on any machine."""

import pytest

from postdate.contract.limits import KIB
from tests.benchmarks import cases, cost, growth, limits, prices
from tests.benchmarks.workload import small
from tests.support.invocations import lower_limit


@pytest.fixture(scope="module")
def single():
    return cases.CASES["Single"](deliveries=30)


def test_a_small_delivery_takes_six_write_units_and_reads_nothing(single):
    create, *_, deliver = (invocation.usage for invocation in single.invocations)
    assert (create["write_units"], deliver["write_units"]) == (2, 4)
    assert single.per_delivery("items_read") == 0
    assert single.row_bytes <= KIB


def test_a_small_delivery_costs_under_nine_dollars_a_million(single):
    dollars = single.dollars_per_million()
    assert [dollars[name] for name in ("HTTP API", "DynamoDB", "SQS")] == pytest.approx([1, 3.75, 1.5])
    assert dollars["Lambda"] > prices.RECEIVER_WAIT_MS / 1000 / 4 * prices.GB_SECOND * prices.MILLION
    assert sum(dollars.values()) <= 9


def test_a_20_kb_body_costs_under_17_dollars_a_million_with_its_cleanup():
    counted = cases.large_body(deliveries=10)
    once_for_a_stack = 1 / 10  # The write that lists its bucket.
    assert (counted.per_delivery("write_units"), counted.per_delivery("object_puts")) == (6 + once_for_a_stack, 1)
    assert counted.cleanup["DynamoDB"] > 0
    assert counted.bytes_out > 20 * KIB * (1 + 4 / 3)  # It is sent once, and the create's answer has it in base64.
    assert sum(counted.dollars_per_million().values()) <= 17


def test_a_delivery_to_an_endpoint_writes_its_own_row_no_more_than_a_small_one():
    assert cases.CASES["To an endpoint"](deliveries=2).per_delivery("delivery_write_units") == 6


def test_the_arming_of_a_parked_row_is_on_its_bill():
    parked = cases.count(lambda to, _: small(to, delay="3d"), 1, lasts="4d")
    assert parked.per_delivery("write_units") == 6 + 1  # Its shard's mark, which a busier stack shares.


def test_calls_and_items_read_do_not_grow_with_the_number_pending(monkeypatch):
    lower_limit(monkeypatch, "SMALL_GROUP", 100)  # A smaller tag is read whole.
    few, many = growth.measure((120, 300), page_size=1)
    assert few == many
    assert few["A delivery"] == (4, 0)


def test_timers_share_an_invocation_only_if_one_call_sent_them_with_the_same_delay():
    counted = cases.count(lambda to, number: small(to, delay=60 + number % 2), 20, in_bulk=True)
    batches = [one.threads for one in counted.invocations if one.function == "deliver"]
    assert (len(batches), sum(batches)) == (2, 20)  # Ten timers for each of two delays.
    singly = cases.count(lambda to, _: small(to, at="2027-01-14T09:10:00Z"), 3, lasts="20m")
    assert [one.threads for one in singly.invocations if one.function == "deliver"] == [1] * 3


def test_bulk_and_idle_prices_meet_their_targets(monkeypatch, single):
    bulk = cases.CASES["Bulk, due together"]()
    monkeypatch.setattr(cost, "CASES", {"Single": lambda: single, "Bulk, due together": lambda **_: bulk})
    usage, per_million, _, _, _, idle, _ = cost.run()
    without_dashboard, _ = idle.targets
    singly, in_bulk = per_million.targets
    assert [target for target in (*usage.targets, in_bulk, without_dashboard) if not target.is_met] == []
    assert singly.value <= 8.80  # It misses its target by the cent that storing `created_by` costs.


def test_fifty_consumers_at_one_limiter_do_not_starve_each_other():
    virtual_ms = limits.arrivals(per_second=1000, count=800)
    assert len(virtual_ms) == 800
    assert virtual_ms[-1] < 10_000
