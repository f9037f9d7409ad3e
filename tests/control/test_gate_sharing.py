"""The threads of one consumer change an endpoint's gate together."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from threading import Event

from tests.control.shortcuts import writes


def test_threads_that_wait_for_a_gate_share_one_write_and_each_sees_its_own_change(rig, monkeypatch):
    gates, changes = rig.app.gates, []

    def promise(count):
        before, after = gates.change_together("shop", lambda gate: replace(gate, promised=gate.promised + count))
        changes.append((before.promised, after.promised))

    def overtaken(name):
        monkeypatch.setattr(rig.app.workers, "in_turn", lambda name: nullcontext())
        promise(10)
        return nullcontext()

    monkeypatch.setattr(rig.app.workers, "in_turn", overtaken)
    rig.calls.clear()
    promise(1)
    assert sorted(changes) == [(0, 1), (1, 11)]
    assert sum(map(writes("gate#"), rig.calls)) == 1
    assert gates.get("shop").promised == 11


def test_a_rule_is_not_applied_to_a_gate_that_was_read_before_it_came(quick_rig, monkeypatch):
    rig, gates, has_queued = quick_rig, quick_rig.app.gates, Event()
    gates.save(replace(gates.get("shop"), has_backlog=True))
    in_turn, latecomers = rig.app.workers.in_turn, []

    def the_backlog_ends_and_begins_again():
        gates.save(replace(gates.get("shop"), has_backlog=False))
        monkeypatch.setattr(rig.app.workers, "in_turn", lambda name: has_queued.set() or in_turn(name))
        latecomers.append(thread.submit(gates.change_together, "shop", lambda gate: replace(gate, has_backlog=True)))
        assert has_queued.wait(60)

    with ThreadPoolExecutor(1) as thread:
        rig.once("GetItem", after=the_backlog_ends_and_begins_again)
        gates.change_together("shop", lambda gate: gate)
    assert [gate.has_backlog for gate in latecomers[0].result()] == [False, True]
