"""The samples in events/, one for each trigger, through the handlers that the template names."""

import json

from postdate.local.template import resources
from tests.support.rig import ROOT_KEY
from tests.template.translated import ROOT


def sample(name):
    return json.loads((ROOT / "events" / f"{name}.json").read_text().replace("YOUR_KEY", ROOT_KEY))


def test_there_is_a_sample_for_each_function_and_one_more_for_the_iam_route():
    assert len(list((ROOT / "events").glob("*.json"))) == len(resources("AWS::Serverless::Function")) + 1


def test_the_api_sample_schedules_a_delivery(quick_rig):
    reply = quick_rig.host.invoke(quick_rig.host.api, sample("create-delivery"))
    assert reply["statusCode"] == 202
    assert quick_rig.read("trial-42")["due_at"] == "2027-01-17T09:00:20.000Z"


def test_the_timer_sample_sends_its_delivery(quick_rig):
    receiver = quick_rig.receiver()
    quick_rig.create(id="trial-42", url=receiver.url, delay="3d")
    quick_rig.skip("3d")
    assert quick_rig.host.invoke(quick_rig.host.consumer, sample("timer")) == {"batchItemFailures": []}
    assert receiver.ids() == ["trial-42"]


def test_the_sweep_sample_arms_what_has_come_near(quick_rig):
    quick_rig.create(id="trial-42", url=quick_rig.receiver().url, delay="3d")
    quick_rig.skip("71h45m")
    record = quick_rig.host.invoke(quick_rig.host.sweeper, sample("sweep"))
    assert (record["status"], record["armed"]) == ("complete", 1)
    assert [timer.id for timer in quick_rig.timers()] == ["trial-42"]
