"""Lambda on virtual time: its SQS triggers, its execution environments, and their share of a CPU.

The figures are AWS's documented ones, and the assumptions in prices.py. Every environment is warm.
"""

import json
import ssl
from collections import defaultdict, deque
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, replace
from functools import partial
from ipaddress import ip_address
from itertools import count
from random import Random

from postdate.local.emulated_aws import AwsReply
from postdate.local.template import resources
from postdate.server.aws.cache import Cache
from postdate.server.aws.workers import THREADS
from postdate.server.names import DEFAULT, bare
from postdate.server.store.timers import decode_timers
from tests.benchmarks import prices
from tests.benchmarks.queue_model import Backlog
from tests.simulation.network import Network
from tests.simulation.sdk import LeanClient
from tests.simulation.world import MINUTE, SECOND, InterleavedWorkers, SkewedClock, World, require

FIRST_POLLERS, MORE_POLLERS_A_MINUTE = 5, 300
CONNECTING_MS = 2 * prices.AWS_WAIT_MS  # TCP, and then TLS. It is part of the wait for a receiver.

_LONG_POLL_MS = 20 * SECOND  # AWS does not say when an added poller stops. Here, one empty poll stops it.
_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_cpu = ContextVar("cpu", default=None)


class Cpu:
    """One environment's share of a core. Its threads take turns."""

    def __init__(self, world, megabytes):
        self._world, self._megabytes, self._free_at = world, megabytes, 0

    def use(self, cpu_ms, then_wait_ms):
        self._free_at = max(self._free_at, self._world.now) + prices.elapsed_ms(cpu_ms, self._megabytes)
        self._world.sleep(self._free_at - self._world.now + then_wait_ms)


class PooledWorkers(InterleavedWorkers):
    def map(self, work, items):
        waiting, results, errors = deque(enumerate(items)), [None] * len(items), {}

        def thread(_):
            while waiting:
                place, item = waiting.popleft()
                try:
                    results[place] = work(item)
                except Exception as error:
                    errors[place] = error

        super().map(thread, range(min(THREADS, len(items))))
        if errors:
            raise errors[min(errors)]
        return results


class _Sockets(Network):
    def connect_tcp(self, *arguments, **options):
        _cpu.get().use(prices.CPU_MS_PER_CALL + prices.CPU_MS_PER_HANDSHAKE, CONNECTING_MS)
        return super().connect_tcp(*arguments, **options)


@dataclass(frozen=True)
class _Invocation:
    world: World
    killed_at: int

    def get_remaining_time_in_millis(self):
        return self.killed_at - self.world.now


class Environments:
    """Each runs one invocation at a time. An invocation gets any idle one of its function, whatever its trigger."""

    def __init__(self, stack):
        self._stack, self._world, self._host = stack, stack.world, stack.host
        self._idle = defaultdict(list)
        self.first_on_an_environment = set()
        """The ids in the timers that found no environment idle, and so would have waited for a cold start."""
        self.errors = []

    def invoke(self, function, event):
        world, idle = self._world, self._idle[function.name]
        if not idle:
            idle.append(self._start(function))
            timers = (timer for record in event.get("Records", ()) for timer in decode_timers(record["body"]))
            self.first_on_an_environment.update(bare(timer.id) for timer in timers)
        environment = app, cpu = idle.pop(world.random.randrange(len(idle)))
        invocation, context = _Invocation(world, world.now + function.timeout_seconds * SECOND), copy_context()
        context.run(_cpu.set, cpu)
        answer = context.run(self._host.invoke, function, event, app, invocation)
        require(world.now <= invocation.killed_at, f"{function.name} ran past its timeout")
        idle.append(environment)
        return answer

    def step(self, *, may_stall=True):
        """Where the simulation's network lets a worker crash. Here none does."""

    def close(self):
        self._idle.clear()

    def _start(self, function):
        world, host = self._world, self._host
        platform = replace(
            host.platform,
            clock=SkewedClock(world),
            random=Random(world.random.random()),
            workers=PooledWorkers(world),
            make_client=partial(LeanClient, world, self._call),
            make_cache=Cache,
            sink=self._read_log,
            resolve=lambda name, seconds: [ip_address("127.0.0.1")],
            sockets=_Sockets(self._stack),
            tls=_NO_TLS,
        )
        app = host.new_app(function, platform)
        if function is host.consumer:
            # Its first reads belong to the cold start. Later refreshes take their time.
            app.executor.sender.prepare(DEFAULT)
        name = {host.api.name: "api", host.consumer.name: "deliver", host.sweeper.name: "sweep"}[function.name]
        return app, Cpu(world, prices.deployed_megabytes()[name])

    def _call(self, call):
        if (cpu := _cpu.get()) is None:
            return self._stack.answer(call)
        cpu.use(prices.CPU_MS_PER_CALL, prices.AWS_WAIT_MS / 2)
        reply = self._stack.answer(call)
        self._world.sleep(prices.AWS_WAIT_MS / 2)
        return reply

    def _read_log(self, line):
        if '"level":"ERROR"' in line:
            self.errors.append(line)


class Trigger:
    """One queue and its pollers."""

    def __init__(self, stack, properties):
        self._stack, self._world = stack, stack.world
        self.name = properties["Queue"]["Fn::GetAtt"].removesuffix(".Arn")
        self._visibility_ms = resources("AWS::SQS::Queue")[self.name]["VisibilityTimeout"] * SECOND
        self._batch_size = properties["BatchSize"]
        self._most = int(stack.host.values.resolve(properties["ScalingConfig"]["MaximumConcurrency"]))
        self._pollers = min(FIRST_POLLERS, self._most)
        self._idle_since = deque([self._world.now] * self._pollers)
        self._visible, self._ids, self._is_growing = Backlog(), count(), False
        self.full_from = self.full_until = None
        """The first and the last time at which all the pollers that it may have were busy, with messages waiting."""

    def accept(self, message):
        record = {"messageId": str(next(self._ids)), "body": message["MessageBody"]}
        show = partial(self._show, message.get("MessageGroupId"), record)
        self._world.call_later(show, message["DelaySeconds"] * SECOND)

    def _show(self, group, record):
        self._visible.show(group, record)
        self._world.call_later(self._hand_out, 0)  # Those that show in the same millisecond can share a batch.

    def _hand_out(self):
        world, idle = self._world, self._idle_since
        while idle and self._pollers > FIRST_POLLERS and idle[0] + _LONG_POLL_MS < world.now:
            idle.popleft()
            self._pollers -= 1
        while idle and self._visible:
            idle.pop()
            batch = self._visible.take(self._batch_size)
            world.spawn(partial(self._consume, batch), after=2 * prices.AWS_WAIT_MS)  # A receive, and an invoke.
        if self._visible and self._pollers == self._most:
            self.full_from, self.full_until = self.full_from or world.now, world.now
        elif self._visible and not self._is_growing:
            self._is_growing = True
            world.call_later(self._grow, MINUTE / MORE_POLLERS_A_MINUTE)

    def _grow(self):
        self._is_growing = False
        if self._visible:
            self._pollers += 1
            self._poll_again()

    def _consume(self, batch):
        world = self._world
        shows_again_at = world.now + self._visibility_ms
        answer = self._stack.lambdas.invoke(self._stack.host.consumer, {"Records": [record for _, record in batch]})
        failed = {failure["itemIdentifier"] for failure in answer["batchItemFailures"]}
        for group, record in batch:
            self._visible.finish(group)
            if record["messageId"] in failed:
                world.call_later(partial(self._show, group, record), shows_again_at - world.now)
        world.sleep(prices.AWS_WAIT_MS)  # The delete.
        self._poll_again()

    def _poll_again(self):
        self._idle_since.append(self._world.now)
        self._hand_out()


def send_to(trigger, call):
    """Answers SendMessage or SendMessageBatch."""
    for message in call.parameters.get("Entries", [call.parameters]):
        trigger.accept(message)
    sent = [{"Id": entry["Id"]} for entry in call.parameters.get("Entries", ())]
    return AwsReply(200, json.dumps({"Successful": sent}).encode())
