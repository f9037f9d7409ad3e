"""The metrics behind the alarms, and the log line of each batch."""

from tests.schedules.job import at, more


def test_a_healthy_schedule_raises_nothing(job):
    job.put(more("a", 1, 5), more(None, 5, 0), stale_after="1m")
    job.rig.advance("3h")
    assert len(job.requests) == 4
    assert [job.rig.metric(name) for name in ("MissedWindows", "FailedRuns", "StaleRuns", "BacklogGrowth")] == [0] * 4


def test_each_batch_is_logged(job):
    job.put(more("a", 100, 30), more("b", 20, 10), 400, payload="private")
    job.rig.advance("1h")
    lines, about = job.rig.logged("batch"), {"schedule": "job", "run": job.runs()[0]["id"], "window": at("10:00")}
    assert all(about.items() <= line.items() for line in lines)
    assert [(line.get("cursor"), line["count"], line["status"]) for line in lines] == [
        (None, 100, "running"),
        ("a", 20, "running"),
        ("b", 0, "failed"),
    ]
    assert (job.rig.metric("FailedRuns"), "private" in str(job.rig.logs)) == (1, False)


def test_a_run_whose_batch_has_aged_out_is_counted_as_failed(job):
    job.put(cron="@yearly")
    job.do("trigger")
    job.rig.consume(*(timer for timer in job.rig.timers() if timer.kind == "delivery"))
    job.rig.outage("40d")
    assert (job.ending("status", "reason"), job.rig.metric("FailedRuns")) == (("failed", "batch_record_gone"), 1)


def test_a_run_is_stale_for_as_long_as_it_makes_no_progress(job):
    job.put(503, 200, cron="0 10 * * *", stale_after="12m", retry={"delays": ["30m"]})
    job.rig.advance_to("2027-01-14T10:11:58Z")
    assert (job.ending("stale"), job.rig.metric("StaleRuns")) == ((False,), 0)
    job.rig.advance(3)
    assert (job.ending("stale"), job.rig.metric("StaleRuns")) == ((True,), 1)
    job.rig.advance("10m")
    assert job.rig.metric("StaleRuns") == 3
    job.rig.advance("15m")
    counted = job.rig.metric("StaleRuns")
    job.rig.advance("1h")
    assert (job.ending("status", "stale"), job.rig.metric("StaleRuns")) == (("succeeded", False), counted)


def test_batches_and_heartbeats_are_progress(job):
    job.put(more("a"), more("b"), 202, cron="0 10 * * *", stale_after="10m", receipt_timeout="1h")
    job.rig.advance("1h")
    for status in ("working", "working", "done", "done", "working"):
        job.rig.advance("8m")
        job.receipt(status)
    assert job.rig.metric("StaleRuns") == 0
    job.rig.advance("11m")
    assert job.ending("status", "stale") == ("running", True)


def test_a_forgotten_pause_is_reported_each_day_until_the_resume(job):
    job.put(cron="0 10 * * *", catch_up="all", stale_after="2h")
    job.do("pause")
    job.rig.advance_to("2027-01-14T11:59:58Z")
    assert job.rig.metric("MissedWindows") == 0
    job.rig.advance(3)
    assert [(line["schedule"], line["window"]) for line in job.rig.logged("still_paused")] == [("job", at("10:00"))]
    job.rig.queue.duplicate()
    job.rig.advance("49h")
    assert (job.rig.metric("MissedWindows"), job.runs()) == (3, [])
    job.do("resume")
    job.rig.advance("2d")
    assert (job.rig.metric("MissedWindows"), job.history()) == (3, ["10:00 succeeded"] * 5)


def test_a_pause_that_keeps_no_window_waiting_for_long_raises_nothing(job):
    job.put(cron="0 10 15 * *")
    job.pause_for("25h30m")
    assert (job.history(), job.rig.metric("MissedWindows")) == (["10:00 succeeded"], 0)


def test_a_backlog_is_compared_from_the_end_of_one_run_to_the_next(job):
    job.put(more(None, 1, 10), more("a", 1, 99), more(None, 1, 10), 200, more(None, 1, 11), more(None, 1, 4))
    growth = []
    for _ in range(5):
        job.rig.advance("1h")
        growth.append(job.rig.metric("BacklogGrowth"))
    assert growth == [0, 0, 0, 1, 1]
