"""Stands in for Lambda: creates the template's resources in an emulator, and invokes the template's functions."""

import secrets
from collections.abc import Mapping
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from postdate.local import aws_inbox
from postdate.local.emulated_aws import EmulatedAws, Emulator, caller
from postdate.local.queue import QUEUES, TimerQueue, TimerQueues
from postdate.local.resources import create_resources, delete_resources
from postdate.local.template import Function, Values, functions, resources
from postdate.server.app import App, hosted_app
from postdate.server.aws.cache import Cache
from postdate.server.aws.clock import Clock
from postdate.server.aws.deadline import Invocation
from postdate.server.aws.settings import Settings
from postdate.server.aws.workers import Workers
from postdate.server.platform import Platform

LOCAL_PARAMETERS = {"AllowHttp": "true", "AllowedNetworks": "127.0.0.0/8,::1/128"}


@dataclass(frozen=True, kw_only=True)
class Options:
    api_key: str
    master_secret: str
    api_url: str
    parameters: Mapping[str, object]
    """Values for the template's parameters."""


@dataclass(frozen=True)
class _Invocation:
    clock: Clock
    deadline: float

    def get_remaining_time_in_millis(self) -> int:
        return int((self.deadline - self.clock.monotonic()) * 1000)


class _BroadcastCache(Cache):
    """All the functions' caches are in this process, so an entry is dropped from each with no wait for its expiry."""

    def __init__(self, clock: Clock, workers: Workers, peers: list[Cache]) -> None:
        super().__init__(clock, workers)
        self._peers = peers
        peers.append(self)

    def forget(self, name: str) -> None:
        for cache in self._peers:
            Cache.forget(cache, name)

    def expire_everywhere(self, name: str) -> None:
        self.forget(name)


class Host:
    def __init__(self, options: Options, emulator: Emulator, platform: Platform) -> None:
        self.options = options
        self.aws = EmulatedAws(emulator, platform.clock)
        # An emulator's index queries scan their whole partition, so more shards would only add calls. It has no limit
        # on writes either, and with few bulk consumers none has to pause for its share.
        self.values = Values(
            f"postdate-{secrets.token_hex(4)}", {"Shards": 1, "BulkConcurrency": 2, **options.parameters}
        )
        create_resources(
            self.aws, self.values, {"MasterSecret": options.master_secret, "RootKeySecret": options.api_key}
        )
        known = self.values.known
        self.table_name = str(known["Table"])
        self.queue = TimerQueues(
            [
                TimerQueue(
                    self.aws,
                    platform.clock,
                    known[name],
                    known[f"{name}.Arn"],
                    resources("AWS::SQS::Queue")[name]["VisibilityTimeout"],
                )
                for name in QUEUES.values()
            ]
        )

        by_trigger = functions(self.values, options.api_url)
        self.api, self.consumer, self.sweeper = by_trigger["HttpApi"], by_trigger["SQS"], by_trigger["ScheduleV2"]
        caches: list[Cache] = []
        self.platform = replace(
            platform,
            make_client=self.aws.client,
            make_cache=partial(_BroadcastCache, peers=caches),
            tenants_reach_loopback=True,
            aws_endpoint=platform.aws_endpoint or options.api_url + aws_inbox.PATH,  # Never AWS itself.
        )
        self.apps = {function.name: self.new_app(function, self.platform) for function in by_trigger.values()}
        for app in self.apps.values():
            app.build_all()  # Here, no first request should wait for an import.

    def new_app(self, function: Function, platform: Platform) -> App:
        """The state of a new Lambda execution environment for this function."""
        return App(Settings.from_environment(function.environment), platform)

    def invoke(
        self, function: Function, event: dict[str, Any], app: App | None = None, context: Invocation | None = None
    ) -> dict[str, Any]:
        hosted = app or self.apps[function.name]

        def run() -> dict[str, Any]:
            hosted_app.set(hosted)
            caller.set(function.name)
            deadline = hosted.clock.monotonic() + function.timeout_seconds
            answer: dict[str, Any] = function.handler(event, context or _Invocation(hosted.clock, deadline))
            return answer

        return copy_context().run(run)

    def consume(self, records: list[dict[str, Any]], app: App | None = None) -> None:
        """Invokes the consumer, and deletes the messages that it did not report as failed."""
        answer = self.invoke(self.consumer, {"Records": records}, app)
        failed = {failure["itemIdentifier"] for failure in answer["batchItemFailures"]}
        self.queue.delete([record for record in records if record["messageId"] not in failed])

    def close(self) -> None:
        for app in self.apps.values():
            app.close()
        delete_resources(self.aws, self.values)
