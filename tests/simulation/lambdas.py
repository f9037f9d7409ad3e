"""Lambda and its workers' AWS calls, with crashes, freezes, throttling, and writes that succeed but report an error."""

import json
import ssl
from collections import defaultdict
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, replace
from functools import partial
from ipaddress import ip_address
from random import Random

from postdate.contract.errors import Unavailable
from postdate.local.emulated_aws import error_reply
from postdate.server.aws.cache import Cache
from postdate.server.aws.workers import THREADS
from postdate.server.timeouts import LEASE_MS
from tests.simulation import coverage
from tests.simulation.commits import cancelled
from tests.simulation.sdk import THROTTLED, LeanClient
from tests.simulation.world import SECOND, InterleavedWorkers, SkewedClock, World, require
from tests.simulation.write_limit import WriteLimit

_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_READS = ("GetItem", "BatchGetItem", "TransactGetItems", "Query", "GetSecretValue", "GetObject", "ListObjectsV2")


class Crash(BaseException):
    pass


@dataclass
class Worker:
    number: int
    world: World
    started_at: int
    killed_at: int
    is_dead: bool = False

    def get_remaining_time_in_millis(self):
        return self.killed_at - self.world.now


_worker = ContextVar("worker")


def worker_at_work():
    return _worker.get(None)


def _with_limit(call, limit):
    """DynamoDB may end a page early. The page that follows one cut at the very last item is empty."""
    parameters = {**call.parameters, "Limit": min(limit, call.parameters.get("Limit", limit))}
    return replace(call, body=json.dumps(parameters).encode())


def _over_the_write_limit(call):
    if call.operation != "TransactWriteItems":
        return error_reply(400, THROTTLED["dynamodb"])
    return cancelled("ThrottlingError" for _ in call.parameters["TransactItems"])


class Lambdas:
    def __init__(self, sim, uses_boto3):
        self._sim, self._world = sim, sim.world
        self._warm = defaultdict(list)
        self._started = 0
        self.frozen = 0
        self.intercept = lambda call, proceed: proceed(call)
        """Stands in front of the table, for a benchmark to count writes."""
        self.log_readers = []
        self._write_limit = WriteLimit(sim)
        aws = sim.host.aws
        aws.interceptors.append(self._call)
        lean_client = partial(LeanClient, sim.world, partial(self._call, proceed=aws.answer))
        self._make_client = aws.client if uses_boto3 else lean_client

    def invoke(self, function, event):
        """None if the invocation did not answer."""
        warm = self._warm[function.name]
        app = warm.pop(self._world.random.randrange(len(warm))) if warm else self._cold_start(function)
        self._started += 1
        now = self._world.now
        worker = Worker(self._started, self._world, now, now + function.timeout_seconds * SECOND)
        context = copy_context()
        context.run(_worker.set, worker)
        try:
            answer = context.run(self._sim.host.invoke, function, event, app, worker)
        except Crash:
            return None
        except Unavailable:
            answer = None
        warm.append(app)
        return answer

    def close(self):
        """A transport's finalizer refers to the network, and through it would keep the whole simulation in memory."""
        self._warm.clear()

    def step(self, *, may_stall=True):
        """A point between two calls at which other tasks run, and this worker may freeze, stall or crash."""
        world, worker = self._world, _worker.get()
        if not worker.is_dead:
            if self._sim.injects("freeze"):
                # Worse than Lambda: a frozen worker is not killed, and carries on where it was.
                millis = world.random.uniform(LEASE_MS, 4 * LEASE_MS)
                world.note(f"w{worker.number} freezes")
                worker.killed_at += millis
                self.frozen += 1
                world.sleep(millis)
                self.frozen -= 1
                worker.is_dead |= bool(self._sim.deletion and self._sim.deletion.counts_on_the_end_of(worker))
            elif may_stall and self._sim.injects("stall"):
                world.sleep(world.random.uniform(0.2, 5) * SECOND)
            world.sleep(world.random.uniform(1, 12))
        if not worker.is_dead and (world.now > worker.killed_at or self._sim.injects("crash")):
            world.note(f"w{worker.number} dies")
            worker.is_dead = True
        if worker.is_dead:
            raise Crash

    def _call(self, call, proceed):
        self.step()
        if self._sim.injects("throttle"):
            return error_reply(400, THROTTLED[call.service])
        if not self._write_limit.admits(call):
            return _over_the_write_limit(call)
        if call.operation in ("Query", "Scan") and self._sim.injects("short_page"):
            call = _with_limit(call, self._world.random.randint(1, 2))
        if call.service == "sqs":
            reply = self._sim.queue.answer(call)
        elif call.operation == "Query" and "IndexName" in call.parameters:
            reply = self._sim.indexes.query(call.parameters)
        else:
            reply = self._sim.commits.call(call, partial(self.intercept, proceed=proceed))
        if reply.status != 200:
            require(b"ValidationException" not in reply.body, f"AWS refuses {call.body}: {reply.body}")
        self._world.note(f"w{_worker.get().number}", call.caller, call.operation, reply.status)
        if call.operation == "PutObject":
            self._sim.occurred["event", "body stored in the bucket"] += 1
            if self._sim.injects("crash_after_upload"):
                _worker.get().is_dead = True
        self.step()
        if call.operation not in _READS and self._sim.injects("lands_and_fails"):
            return error_reply(500, "InternalServerError")
        return reply

    def _cold_start(self, function):
        world, skew = self._world, self._sim.profile.skew_ms
        self._sim.occurred["fault", "skewed_clock"] += skew > 0
        platform = replace(
            self._sim.host.platform,
            clock=SkewedClock(world, world.random.randint(-skew, skew)),
            random=Random(world.random.random()),
            workers=InterleavedWorkers(world, THREADS if "bursts" in self._sim.profile.features else None),
            make_client=self._make_client,
            make_cache=Cache,
            sink=self._read_log,
            resolve=lambda host, seconds: [ip_address("127.0.0.1")],
            sockets=self._sim.network,
            tls=_NO_TLS,
        )
        return self._sim.host.new_app(function, platform)

    def _read_log(self, line):
        require('"traceback"' not in line, f"the code raised: {line}")
        # The repair is for queues that an earlier release left blocked. Here it would hide a fault.
        require('"order_queue_repaired"' not in line, f"no key stays blocked: {line}")
        if event := coverage.event_in(line):
            self._sim.occurred["event", event] += 1
        for read in self.log_readers:
            read(line)
