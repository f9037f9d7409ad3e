"""Cursors, and taking a failed run up again."""

from dataclasses import replace

import pytest

from postdate.contract.requests.schedules import PutSchedule
from postdate.server.deliveries.record import Progress
from postdate.server.schedules import runs
from postdate.server.schedules.record import new_run
from postdate.server.schedules.requests import new_schedule
from tests.schedules.job import at, more
from tests.support.rig import millis


@pytest.mark.parametrize(
    ("cursor", "reason"), [("a", "cursor_did_not_advance"), ("x" * 1025, "bad_cursor"), ("é", "bad_cursor")]
)
def test_a_cursor_that_cannot_be_followed_fails_the_run(job, cursor, reason):
    job.put(more("a", 1), more(cursor, 1))
    job.rig.advance("90m")
    assert job.ending("status", "reason", "batches", "count", "cursor") == ("failed", reason, 2, 2, "a")
    assert (job.cursors(), job.rig.metric("FailedRuns")) == ([None, "a"], 1)


def test_zero_and_the_longest_are_cursors_and_an_empty_one_is_none(job):
    job.put(more("0"), more("x" * 1024), more(""))
    job.rig.advance("1h")
    assert (job.cursors(), job.history()) == ([None, "0", "x" * 1024], ["10:00 succeeded"])


def test_only_a_2xx_moves_the_cursor_or_the_count(job):
    job.put(more("wrong", 50, status=500), more("a", 1), more(None, 2))
    job.rig.advance("61m")
    assert (job.cursors(), job.ending("batches", "count")) == ([None, None, "a"], (2, 3))


@pytest.mark.parametrize("answer", [more(None, "1,000"), more(None, -1), more(None, "9" * 40), more(None, 0, "many")])
def test_a_number_that_is_not_whole_is_noted(job, answer):
    job.put(answer)
    job.rig.advance("1h")
    assert job.ending("status", "count", "remaining") == ("succeeded", 0, None)
    assert "whole number" in job.runs()[0]["note"]


@pytest.mark.parametrize(
    ("done", "before_retry", "cursor", "expected"),
    [
        (9998, 0, "next", ("running", None)),
        (9999, 0, "next", ("failed", "too_many_batches")),
        (9999, 0, None, ("succeeded", None)),
        (10_000, 10_000, "next", ("running", None)),
    ],
)
def test_a_run_has_ten_thousand_batches_for_each_try(done, before_retry, cursor, expected):
    now = millis(at("10:00"))
    schedule = new_schedule(PutSchedule(url="https://example.test/", cron="@daily"), "job", "root", now)
    started = runs.start(schedule, new_run(schedule, now, "waiting", "schedule"), None, now, "pd_first")
    run = replace(started.runs[0], batches=done, batches_before_retry=before_retry)
    batch = replace(
        started.batch,
        state="delivered",
        batch=replace(started.batch.batch, progress=Progress(cursor=cursor, count="1")),
    )
    move = runs.count_batch(started.schedule, run, batch, now, "pd_next")
    assert (move.runs[0].status, move.runs[0].reason, move.runs[0].cursor) == (*expected, cursor)
    assert (move.batch is not None) == (expected[0] == "running")


@pytest.fixture
def failed(job):
    """A run whose second batch of three was refused."""
    job.put(more("a", 1), 400, more("b", 10), more(None, 100), cron="0 10 * * *", payload="old")
    job.rig.advance("61m")
    assert job.ending("status", "reason", "cursor", "count") == ("failed", "rejected", "a", 1)
    return job.runs()[0]


def assert_finished_from_its_cursor(job):
    job.rig.advance()
    assert job.cursors() == [None, "a", "a", "b"]
    assert job.ending("status", "reason", "batches", "count") == ("succeeded", None, 3, 111)


TAKE_UP = {
    "retry": lambda job, run: job.retry(run),
    "retry while paused": lambda job, run: (job.do("pause"), job.retry(run)),
    "backfill": lambda job, run: job.backfill(run["window"], run["window"]),
    "replay": lambda job, run: job.rig.ok("POST", f"/v1/deliveries/{run['delivery_id']}/replay"),
    "bulk replay": lambda job, run: job.rig.bulk("replay", all=True),
    "replay and retry": lambda job, run: (job.rig.bulk("replay", all=True), job.retry(run)),
}


@pytest.mark.parametrize("way", TAKE_UP)
def test_a_failed_run_goes_on_with_the_same_batch(job, failed, way):
    TAKE_UP[way](job, failed)
    assert_finished_from_its_cursor(job)
    assert (job.requests[2].id, job.requests[2].body) == (job.requests[1].id, job.requests[1].body)
    assert job.rig.listed(state="dead") == []


def test_a_retry_uses_todays_destination_and_the_batchs_own_body(job, failed):
    job.put(cron="0 10 * * *", url=f"{job.receiver.origin}/fixed", payload="new")
    job.retry(failed)
    assert_finished_from_its_cursor(job)
    assert [(r.path, r.json()["payload"]) for r in job.requests[2:]] == [("/fixed", "old"), ("/fixed", "new")]


def test_a_retry_makes_an_erased_batch_again(job, failed):
    job.rig.bulk("erase", ids=[failed["delivery_id"]])
    job.retry(failed)
    assert_finished_from_its_cursor(job)


def test_a_replay_takes_up_its_run_though_the_schedule_changes_at_that_moment(job, failed):
    TAKE_UP["replay"](job, failed)
    raced = job.rig.once("TransactWriteItems", before=lambda: job.put(cron="0 10 * * *", payload="new"))
    assert_finished_from_its_cursor(job)
    assert raced


def test_a_retry_sends_nothing_twice_after_a_replay_whose_timer_was_lost(job, failed):
    TAKE_UP["replay"](job, failed)
    job.rig.consume(*(timer for timer in job.rig.timers() if timer.kind == "delivery"))
    job.rig.queue.drop()
    job.retry(failed)
    assert_finished_from_its_cursor(job)


def test_replaying_a_counted_batch_does_not_count_it_again(job):
    job.put(more("a", 1), more(None, 10), more("a", 1))
    job.rig.advance("1h")
    job.rig.ok("POST", f"/v1/deliveries/{job.requests[0].id}/replay")
    job.rig.advance("10m")
    assert (job.cursors(), job.ending("status", "count")) == ([None, "a", None], ("succeeded", 11))


def test_a_replayed_last_batch_ends_its_run_while_another_is_going(job):
    job.put(400, 503, 200, retry={"delays": ["5h"]})
    job.rig.advance("2h")
    job.rig.bulk("replay", all=True)
    job.rig.advance()
    assert job.history() == ["10:00 succeeded", "11:00 running"]


def test_a_bulk_replay_takes_up_more_runs_than_can_be_retried_by_hand(job, monkeypatch):
    monkeypatch.setattr("postdate.server.schedules.record.MAX_RUNNING_RUNS", 2)
    job.put(400)
    job.rig.advance("6h")
    job.receiver.answers(lambda request: more(None if request.json()["cursor"] else "a"))
    assert job.rig.bulk("replay", all=True) == 6
    job.rig.advance()
    assert [(run["status"], run["batches"]) for run in job.runs()] == [("succeeded", 2)] * 6


def test_only_a_failed_run_can_be_retried(job, failed):
    job.retry(failed)
    for status in ("waiting", "succeeded"):
        refusal = job.rig.api.post(f"{job.path}/runs/{failed['id']}/retry")
        assert (refusal.status_code, status in refusal.json()["detail"]) == (409, True)
        job.rig.advance()


@pytest.mark.parametrize("ending", ["cancelled", "attempts_exhausted"])
def test_the_next_window_runs_after_a_batch_is_cancelled_or_dead(job, ending):
    job.put(503, retry={"delays": ["10m"]})
    job.rig.advance("61m")
    if ending == "cancelled":
        job.rig.ok("DELETE", f"/v1/deliveries/{job.requests[0].id}")
    job.rig.advance("30m")
    job.receiver.answers(200)
    job.rig.advance("30m")
    assert [(run["status"], run["reason"]) for run in job.runs()] == [("failed", ending), ("succeeded", None)]
