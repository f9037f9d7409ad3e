"""Changes, deletes and ticks that meet, and workers that die. Each window still runs once."""

import pytest

from tests.schedules.job import Job, at, more
from tests.support.rig import Crash, crash

WRITES = ("PutItem", "TransactWriteItems", "DeleteItem")


def is_write(call):
    return call.operation in WRITES


@pytest.fixture
def due(job):
    """Its 10:00 window has come, and no timer has been handled."""
    job.put(payload="old")
    job.rig.skip("59m41s")
    return job


def assert_each_window_ran_once(job):
    job.rig.advance("65m")
    assert (job.sent(), job.history()) == (["10:00", "11:00"], ["10:00 succeeded", "11:00 succeeded"])


RIVALS = {
    "tick": Job.tick,
    "same put": lambda job: job.put(payload="old"),
    "new payload": lambda job: job.put(payload="new"),
    "new timing": lambda job: job.put(cron="0 10,11 * * *", payload="old"),
    "pause and resume": lambda job: (job.do("pause"), job.do("resume")),
    "backfill": lambda job: job.backfill(at("10:00"), at("10:00")),
}


@pytest.mark.parametrize("rival", RIVALS)
def test_a_tick_that_is_overtaken_before_it_writes(due, rival):
    raced = due.rig.once(is_write, before=lambda: RIVALS[rival](due))
    due.tick()
    assert raced
    assert_each_window_ran_once(due)
    assert {request.json()["payload"] for request in due.requests} == {due.read()["payload"]}
    assert due.read()["payload"] == ("new" if rival == "new payload" else "old")


@pytest.mark.parametrize("change", ["new payload", "new timing", "pause and resume", "backfill"])
def test_a_change_that_a_tick_overtakes_before_it_writes(due, change):
    raced = due.rig.once(is_write, before=due.tick)
    RIVALS[change](due)
    assert raced
    assert_each_window_ran_once(due)


def test_a_change_of_timing_first_runs_the_window_that_has_come(due):
    due.put(cron="30 * * * *")
    due.rig.advance("65m")
    assert due.sent() == ["10:00", "10:30"]


@pytest.mark.parametrize("action", [Job.delete, lambda job: job.do("pause")], ids=["delete", "pause"])
def test_a_tick_does_not_undo_a_delete_or_a_pause(due, action):
    raced = due.rig.once(is_write, before=lambda: action(due))
    due.tick()
    due.rig.advance("2h")
    assert (len(raced), due.requests) == (1, [])


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_worker_dies_around_the_write_that_starts_a_run(due, moment):
    due.rig.queue.drop()
    due.rig.once("TransactWriteItems", **{moment: crash})
    with pytest.raises(Crash):
        due.tick()
    assert due.history() == ([] if moment == "before" else ["10:00 running"])
    assert_each_window_ran_once(due)


def test_a_write_that_lands_and_reports_failure(due):
    due.receiver.answers(more("a", 1), more(None, 10))
    failures = due.rig.once("TransactWriteItems", answer=(500, "InternalServerError"), lands=True, times=2)
    due.rig.advance("10m")
    assert len(failures) == 2
    assert (due.cursors(), due.ending("status", "batches", "count")) == ([None, "a"], ("succeeded", 2, 11))


def test_two_workers_count_one_batch(due):
    due.receiver.answers(more("a", 1), more(None, 10))
    due.tick()
    due.rig.consume(*(timer for timer in due.rig.timers() if timer.kind == "delivery"))
    raced = due.rig.once("TransactWriteItems", before=due.tick)
    due.tick()
    due.rig.advance()
    assert (len(raced), due.cursors(), due.ending("batches", "count")) == (1, [None, "a"], (2, 11))


def test_two_first_puts_make_one_schedule(job):
    job.rig.once("PutItem", before=lambda: job.put(payload="first"))
    assert job.put(payload="second")["payload"] == "second"
    job.rig.advance("1h")
    assert_each_window_ran_once(job)


def test_a_stalled_put_does_not_stick_on_a_window_that_a_namesake_ran(job):
    job.rig.once("PutItem", before=lambda: (job.put(), job.rig.skip("1h"), job.tick(), job.delete()))
    job.put()
    job.rig.advance("65m")
    assert job.history() == ["10:00 failed", "11:00 succeeded"]


def test_a_delete_spares_the_schedule_that_is_made_while_it_winds_down(job):
    job.put()
    job.do("trigger")
    job.rig.once("TransactWriteItems", before=lambda: job.put(payload="new"))
    job.delete()
    assert job.read()["payload"] == "new"


def test_a_delete_that_dies_halfway_is_finished_by_the_sweep(job):
    job.put(503, retry={"delays": ["1h"]})
    job.rig.advance("61m")
    job.rig.once("PutItem", after=crash)
    with pytest.raises(Crash):
        job.delete()
    job.rig.queue.drop()
    job.rig.advance("3h")
    assert (job.rig.ending(job.requests[0].id), len(job.requests)) == (("cancelled", None), 1)


def test_with_every_timer_lost_once_a_run_still_finishes(job):
    job.put(more("a", 1), more("b", 1), more(None, 1), catch_up="none", cron="0 10 * * *")
    for _ in range(90):
        job.rig.queue.drop()
        job.rig.skip("1m")
        job.rig.stack.sweep()
        job.rig.consume(*(timer for timer in job.rig.timers() if timer.due <= job.rig.now() - 60_000))
    assert (job.cursors(), job.ending("status", "count")) == ([None, "a", "b"], ("succeeded", 3))


def test_doubled_timers_cause_no_second_run_and_die_out(job):
    job.put(cron="* * * * *")
    for _ in range(15):
        job.rig.queue.duplicate()
        job.rig.advance("1m")
    assert job.sent() == [f"09:{minute:02}" for minute in range(1, 16)]
    assert len(job.rig.timers()) <= 2
