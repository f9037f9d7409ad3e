"""The tenants benchmark at a small size, and the model of fair queuing."""

import pytest

from tests.benchmarks import fairness, isolation, tenant_growth, tenant_writes, tenants
from tests.benchmarks.queue_model import NOISY_MESSAGES, Backlog
from tests.support.invocations import lower_limit


def test_default_pays_nothing_for_tenants_and_a_tenant_one_write_unit_unless_its_delivery_dies():
    in_default, _ = tenant_writes.measure("default", body_sizes=())
    in_tenant, _ = tenant_writes.measure("customer:1234567", body_sizes=())
    assert in_default == tenant_writes.IN_DEFAULT
    added = {kind: units - in_default[kind] for kind, units in in_tenant.items()}
    assert max(added.pop("Dead"), added.pop("Dead, and tagged")) <= 5
    assert set(added.values()) == {1}


@pytest.mark.parametrize(("measure", "sizes"), [(tenant_growth.among, (1, 6)), (tenant_growth.beside, (10, 30))])
def test_work_does_not_grow_with_other_tenants(measure, sizes):
    few, many = map(measure, sizes)
    assert few == many


def test_a_tenants_dead_letters_are_found_without_reading_its_delivered(monkeypatch):
    lower_limit(monkeypatch, "SMALL_GROUP", 5)  # As in a tenant that is too large to read whole.
    found, (usage, _, _, left) = tenants.large_tenant(delivered=10)
    assert [found[f"{verb} 10 dead"][1] for verb in ("List", "Count")] == [2 * tenant_growth.FEW] * 2
    assert (usage["delivery_write_units"] > 0, left) == (True, 0)


def test_a_tenants_burst_to_the_same_url_is_told_from_the_probes():
    trial = isolation.try_out(fairness.cases(burst=40)["tenant-same-url"], is_fair=True)
    assert (len(trial.campaign_at), trial.stack.lambdas.errors) == (40, [])


@pytest.mark.parametrize(("groups", "place"), [(("noisy", "quiet"), NOISY_MESSAGES), ((None, None), 50)])
def test_a_quiet_group_overtakes_a_noisy_one_only_in_a_fair_queue(groups, place):
    backlog, (noisy, quiet) = Backlog(), groups
    for number in range(50):
        backlog.show(noisy, number)
    backlog.show(quiet, "code")
    assert [record for _, record in backlog.take(100)].index("code") == place
