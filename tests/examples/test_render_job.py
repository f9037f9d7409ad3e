from queue import Queue

import pytest

from tests.examples.conftest import load

recipe = load("render_job")


@pytest.fixture
def jobs(local_postdate):
    queue = Queue()
    recipe.request_render(local_postdate.client, local_postdate.serve(recipe.receiver(queue)), "intro", 10)
    local_postdate.advance()
    return queue


def ending(local_postdate):
    delivery = local_postdate.client.get("render:intro")
    return delivery.state, [attempt.receipt or attempt.outcome for attempt in delivery.attempts]


def test_a_ten_minute_job_is_one_attempt(local_postdate, jobs):
    rendered = set()
    recipe.work(jobs.get_nowait(), lambda video, scene: local_postdate.advance("1m"), rendered)
    assert (ending(local_postdate), len(rendered), jobs.qsize()) == (("delivered", ["done"]), 10, 0)


def test_a_stalled_worker_is_replaced_and_stops_when_it_wakes(local_postdate, jobs):
    rendered, scenes = set(), []

    def render(video, scene):
        scenes.append(scene)
        if scene == 3:
            local_postdate.advance("4m")

    recipe.work(jobs.get_nowait(), render, rendered)
    assert scenes == [0, 1, 2, 3]
    recipe.work(jobs.get_nowait(), render, rendered)
    assert (ending(local_postdate), scenes) == (("delivered", ["unknown", "done"]), list(range(10)))


def test_a_cancelled_job_stops_at_its_next_heartbeat(local_postdate, jobs):
    rendered = set()
    recipe.work(jobs.get_nowait(), lambda video, scene: local_postdate.client.cancel("render:intro"), rendered)
    assert rendered == {("intro", 0)}


@pytest.mark.parametrize(("error", "state"), [(OSError, "scheduled"), (recipe.BadScene, "dead")])
def test_only_a_failure_that_may_pass_is_retried(local_postdate, jobs, error, state):
    def render(video, scene):
        raise error

    recipe.work(jobs.get_nowait(), render, set())
    assert ending(local_postdate) == (state, ["failed"])
