"""Each function's cold start, beside just importing its libraries and making its clients.

A cold start is the import and the first invocation, less a second one of the same kind. So work that is put off until
first use still counts, and the work that every invocation does is left out.
"""

from statistics import median

from tests.benchmarks.report import Report, Target
from tests.benchmarks.served import post_event, served_stack
from tests.benchmarks.workload import small

_SWEEP_NEEDS = """
import boto3
from aws_lambda_powertools import Logger, Metrics
from pydantic import BaseModel, Field, TypeAdapter
boto3.client("dynamodb")
"""
_API_NEEDS = f"""{_SWEEP_NEEDS}
import cronsim, durationpy, httpx
from aws_lambda_powertools.event_handler import APIGatewayHttpResolver
boto3.client("sqs"), boto3.client("secretsmanager")
"""
_CONSUMER_NEEDS = f"""{_SWEEP_NEEDS}
import cronsim, httpx
boto3.client("secretsmanager"), httpx.Client()
"""


def _sweep(stack):
    result = stack.invoke_cold(stack.host.sweeper, {}, {})
    assert [answer["status"] for answer in result["answers"]] == ["complete", "complete"]
    return result


def _api(stack):
    event = post_event("/v1/deliveries", small(stack.receiver))
    result = stack.invoke_cold(stack.host.api, event, event)
    assert stack.rig.queue.drop() == 2
    return result


def _consumer(stack):
    ids = [stack.rig.create(**small(stack.receiver)) for _ in range(2)]
    result = stack.invoke_cold(stack.host.consumer, stack.timer_event(1), stack.timer_event(1))
    assert [stack.rig.read(delivery_id)["state"] for delivery_id in ids] == ["delivered", "delivered"]
    return result


FUNCTIONS = {"api": (_api, _API_NEEDS), "deliver": (_consumer, _CONSUMER_NEEDS), "sweep": (_sweep, _SWEEP_NEEDS)}


def _one_of_each(stack, start_cold, needs):
    """Postdate pauses the garbage collector while it loads, so the libraries are also timed without it."""
    first, second = start_cold(stack)["seconds"]
    bare = [
        stack.run("cold_libraries", {"code": code})["seconds"] for code in (needs, f"import gc; gc.disable(){needs}")
    ]
    return first - second, *bare


def run(python, rounds=15):
    rows = []
    for name, (start_cold, needs) in FUNCTIONS.items():
        with served_stack(python) as stack:
            sweep = stack.rig.stack.sweep()  # A stack that is running has a sweep's record to read.
            assert sweep["status"] == "complete"
            turns = [_one_of_each(stack, start_cold, needs) for _ in range(rounds)]
        millis = [round(median(turn[side] for turn in turns) * 1000) for side in (0, 1)]
        rows.append([name, *millis, *(median(turn[0] / turn[side] for turn in turns) for side in (1, 2))])
    return [
        Report(
            f"Cold start, median of {rounds} rounds (emulator-measured)",
            ["Function", "Postdate, CPU ms", "Libraries and clients, CPU ms", "Ratio", "Ratio, their collector off"],
            rows,
            [Target(f"the ratio for {row[0]}", row[3], 1.25) for row in rows],
        )
    ]
