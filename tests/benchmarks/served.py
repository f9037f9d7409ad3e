"""A stack's emulator on a loopback port, for functions that run in a process of their own, as on Lambda."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime

from postdate.local.cloud import Call
from postdate.local.gateway import http_event
from tests.benchmarks.processes import run_program
from tests.benchmarks.workload import ACCEPTED, deployed_rig
from tests.support.receiver import Say
from tests.support.rig import ROOT_KEY

_SERVICES = {"DynamoDB_20120810": "dynamodb", "AmazonSQS": "sqs", "secretsmanager": "secretsmanager"}


class Served:
    def __init__(self, rig, python):
        self.rig, self.host, self._python = rig, rig.host, python
        self.receiver = rig.receiver(ACCEPTED)
        self.aws = rig.receiver(self._answer)

    def run(self, name, job, *functions):
        variables = {key: value for function in functions for key, value in function.environment.items()}
        return run_program(self._python, name, job, {**variables, "AWS_ENDPOINT_URL": self.aws.origin})

    def invoke_cold(self, function, *events, weigh=False):
        job = {"module": function.handler.__module__, "events": events, "weigh": weigh}
        return self.run("cold_function", job, function)

    def timer_event(self, count):
        return {"Records": self.rig.queue.receive(count)}

    def _answer(self, request):
        prefix, _, operation = request.headers["x-amz-target"].partition(".")
        reply = self.host.cloud.answer(Call(_SERVICES[prefix], operation, request.body))
        return Say(reply.status, reply.body, {"Content-Type": "application/x-amz-json-1.0"})


@contextmanager
def served_stack(python):
    """Its clock stands at the real time of its start, so what it is asked to send now is due for the others too."""
    with deployed_rig(start=datetime.now(UTC).isoformat()) as rig:
        yield Served(rig, python)


def post_event(path, body):
    return http_event("POST", path, "", [("authorization", f"Bearer {ROOT_KEY}")], json.dumps(body).encode())
