"""Counting, for each invocation, everything that AWS would bill."""

import json
from collections import Counter
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from threading import Lock

from postdate.server.aws.workers import THREADS
from postdate.server.store.timers import decode_timers
from tests.benchmarks.units import read_units, write_units

_LOG_EVENT_OVERHEAD_BYTES = 26  # CloudWatch adds this to each line.
_current = ContextVar("invocation", default=None)


@dataclass
class Invocation:
    function: str
    threads: int
    usage: Counter = field(default_factory=Counter)
    metrics: set = field(default_factory=set)


class Meter:
    """Create it before the rig's first request, because it replaces the rig's functions with counted ones."""

    def __init__(self, rig):
        self._host, self._invoke, self._clock = rig.host, rig.host.invoke, rig.clock
        self._names = {rig.host.api.name: "api", rig.host.consumer.name: "deliver", rig.host.sweeper.name: "sweep"}
        self._invocations, self._lock = [], Lock()
        rig.host.invoke = self._invoke_counted
        rig.host.aws.interceptors.append(self._count_call)
        for function in (rig.host.api, rig.host.consumer, rig.host.sweeper):
            rig.host.apps[function.name] = self.new_app(function)

    def new_app(self, function):
        return self._host.new_app(function, replace(self._host.platform, sink=self._count_line))

    def take(self):
        """The invocations since the last call."""
        taken, self._invocations = self._invocations, []
        return taken

    def _invoke_counted(self, function, event, app=None):
        name = self._names[function.name]
        invocation = Invocation(name, THREADS)
        if name == "deliver":
            invocation.threads = min(THREADS, sum(len(decode_timers(record["body"])) for record in event["Records"]))
        elif name == "api":
            invocation.threads = THREADS if "/bulk/" in event["rawPath"] else 1
        self._invocations.append(invocation)
        token, began = _current.set(invocation), self._clock.now()
        try:
            answer = self._invoke(function, event, app)
            invocation.usage["answer_bytes"] += len(answer.get("body", ""))
            return answer
        finally:
            invocation.usage["waited_ms"] += self._clock.now() - began  # The clock moves only while work waits for it.
            _current.reset(token)

    def _count_line(self, line):
        invocation, entry = _current.get(), json.loads(line)
        assert "traceback" not in entry, line
        with self._lock:
            invocation.usage["log_bytes"] += len(line.encode()) + _LOG_EVENT_OVERHEAD_BYTES
            invocation.usage["webhooks"] += entry.get("message") == "attempt"
            for group in entry.get("_aws", {}).get("CloudWatchMetrics", ()):
                invocation.metrics.update(metric["Name"] for metric in group["Metrics"])

    def _count_call(self, call, proceed):
        if _fills_a_cache(call):
            return proceed(call)
        with self._lock:  # So that no other write comes between the item before and the item after.
            keys = written_keys(call)
            before = list(map(self._item, keys))
            reply = proceed(call)
            usage = _current.get().usage
            usage["calls"] += 1
            usage["sends"] += call.operation.startswith("SendMessage")
            usage["object_puts"] += call.operation in ("PutObject", "ListObjectsV2")
            usage["object_gets"] += call.operation == "GetObject"
            in_transaction = call.operation == "TransactWriteItems"
            for old, key in zip(before, keys, strict=True):
                units = write_units(old, self._item(key), in_transaction=in_transaction)
                usage["write_units"] += units
                usage["delivery_write_units"] += units * key["pk"]["S"].startswith("delivery#")
            for items, consistent in self._reads(call, reply):
                usage["items_read"] += len(items)
                usage["read_units"] += read_units(items, consistent=consistent) * (
                    1 + (call.operation == "TransactGetItems")
                )
            return reply

    def _reads(self, call, reply):
        """A read is billed on whole items, whatever part of them it asked for."""
        request = call.parameters
        if call.operation == "Query":
            assert "FilterExpression" not in request
            yield reply.document["Items"], request.get("ConsistentRead")
        elif call.operation in ("GetItem", "BatchGetItem"):
            wanted = request["RequestItems"][self._host.table_name] if "RequestItems" in request else request
            for key in wanted.get("Keys") or [wanted["Key"]]:
                yield [self._item(key)], wanted.get("ConsistentRead")
        elif call.operation == "TransactGetItems":
            for step in request["TransactItems"]:
                yield [self._item(step["Get"]["Key"])], True
        else:
            assert call.operation != "Scan"

    def _item(self, key):
        return self._host.aws.call("dynamodb", "GetItem", TableName=self._host.table_name, Key=key).get("Item")


def total(invocations):
    return sum((invocation.usage for invocation in invocations), Counter())


def written_keys(call):
    if call.operation == "TransactWriteItems":
        writes = [write for step in call.parameters["TransactItems"] for write in step.values()]
    else:
        writes = [call.parameters] if call.operation in ("PutItem", "UpdateItem", "DeleteItem") else []
    return [{name: (write.get("Key") or write["Item"])[name] for name in ("pk", "sk")} for write in writes]


def _fills_a_cache(call):
    """Cache refreshes depend on elapsed time and not on the work done, so the cost model prices them separately."""
    is_setting = call.operation == "GetItem" and call.parameters["Key"]["pk"]["S"] == "stack"
    is_hourly_job = call.operation == "PutItem" and b"is_parked" in call.body
    asks_for_any_tenant = call.operation == "Query" and call.parameters.get("Limit") == 1 and b'"tenants"' in call.body
    return is_setting or asks_for_any_tenant or is_hourly_job or call.service == "secretsmanager"
