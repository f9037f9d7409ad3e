"""A deployed function loads a feature when it first uses it. Local mode, and so most tests, load them all at once."""

import subprocess
import sys

import pytest

from postdate.server.app import App, _features
from tests.benchmarks.processes import PROCESS_ENVIRONMENT


def test_any_feature_can_be_the_first_that_is_used(rig):
    for name in _features.builders:
        app = App(rig.app.settings, rig.host.platform)
        assert type(getattr(app, name)) is type(getattr(rig.app, name))


def test_each_feature_can_be_asked_for_by_its_name(rig):
    at_the_start = vars(App(rig.app.settings, rig.host.platform))
    assert vars(rig.app).keys() - at_the_start.keys() == _features.builders.keys()


def test_a_misspelt_feature_is_an_error(rig):
    assert not hasattr(rig.app, "excutor")


@pytest.mark.parametrize(
    ("function", "unused"),
    [
        ("api", ("schedules", "sweep", "topics", "backlog.dispatcher", "deliveries.bulk_actions", "sending.executor")),
        ("consumer", ("schedules", "sweep", "topics", "backlog.dispatcher", "deliveries.views", "deliveries.creator")),
        ("sweeper", ("schedules", "topics", "sending", "deliveries", "endpoints")),
    ],
)
def test_a_cold_start_leaves_out_what_the_usual_invocation_does_not_need(rig, function, unused):
    deployed = getattr(rig.host, function)
    program = f"import sys, {deployed.handler.__module__}; print(*sys.modules)"
    environment = {**PROCESS_ENVIRONMENT, **deployed.environment}
    loaded = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True).split()
    assert "postdate.server.aws.store" in loaded
    assert [name for name in unused if f"postdate.server.{name}" in loaded] == []
