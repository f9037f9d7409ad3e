"""What moves a tenant's timers to the bulk queue, and whose it leaves alone."""

from postdate.server.names import Qualified
from postdate.server.store.sightings import SLOW_ATTEMPT_MS, SLOW_RECEIVERS
from postdate.server.store.timers import DeliveryTimer
from postdate.server.store.traffic import BURST, CROWD
from tests.support.shortcuts import create_many


def test_a_crowd_that_is_created_singly_is_noticed_in_its_own_tenant(quick_rig):
    noisy, quiet = quick_rig.tenant("noisy"), quick_rig.tenant("quiet")
    for number in range(BURST):
        noisy.create(id=f"n{number}", url=f"https://app-{number}.example.com/", delay="1m")
    quiet.create(url="https://app-0.example.com/", delay="1m")
    (moved,) = (timer for timer in quick_rig.timers() if timer.traffic == "bulk")
    assert moved.id.endswith(f"!n{BURST - 1}")


def test_a_tenant_with_several_slow_receivers_has_its_untried_ones_taken_for_slow(quick_rig):
    receivers = quick_rig.app.timers.slow_receivers

    def timer(tenant, receiver):
        return DeliveryTimer(Qualified(f"{tenant}id"), 1, group=f"{tenant}{receiver}")

    def slow(tenant):
        return [name for name in ("untried", "quick") if receivers.include(timer(tenant, name))]

    for tenant in ("noisy!a!", ""):
        receivers.note_attempt(timer(tenant, "quick"), 200)
        for number in range(SLOW_RECEIVERS):
            assert slow(tenant) == []
            receivers.note_attempt(timer(tenant, number), SLOW_ATTEMPT_MS)
    assert (slow("noisy!a!"), slow("quiet!a!"), slow("")) == (["untried"], [], [])
    quick_rig.skip("2m")
    assert slow("noisy!a!") == []


def test_a_burst_that_is_created_singly_moves_nothing_else_of_its_tenant(quick_rig):
    acme = quick_rig.tenant("acme")
    for _ in range(2 * BURST):
        acme.create(url="https://app.example.com/campaign", delay="1m")
    acme.create(id="code", url="https://app.example.com/code", delay="1m")
    assert [timer.traffic for timer in quick_rig.timers() if timer.id.endswith("!code")] == ["ordinary"]


def test_the_sweep_moves_one_tenants_burst_and_crowd_and_not_anothers_timer_for_the_same_receiver(quick_rig):
    noisy, quiet, shared = quick_rig.tenant("noisy"), quick_rig.tenant("quiet"), "https://app.example.com/"
    urls = [shared] * BURST + [f"https://app-{number}.example.com/" for number in range(CROWD)]
    create_many(noisy, [{"url": url, "delay": "1h"} for url in urls])
    quiet.create(url=shared, delay="1h")
    quick_rig.advance("50m")

    timers = [timer for timer in quick_rig.timers() if isinstance(timer, DeliveryTimer)]
    assert {(timer.id.partition("!")[0], timer.traffic) for timer in timers} == {
        ("noisy", "bulk"),
        ("quiet", "ordinary"),
    }
    assert len({timer.message_group for timer in timers}) == 2
