"""A stack with the template's defaults, on the model of Lambda, and with a table that throttles."""

import json
from collections import Counter

from postdate.local.changes import follow_table, key_of
from postdate.local.emulated_aws import AwsReply, error_reply
from postdate.local.host import LOCAL_PARAMETERS, Host, Options
from postdate.local.template import template
from postdate.server.platform import Platform
from tests.benchmarks.lambda_model import Environments, Trigger, send_to
from tests.benchmarks.meter import written_keys
from tests.benchmarks.units import index_write_units, item_write_units
from tests.simulation.api import ROOT_KEY, Api
from tests.simulation.commits import cancelled
from tests.simulation.fault_profile import HEALTHY
from tests.simulation.index import LaggingIndexes
from tests.simulation.sdk import THROTTLED
from tests.simulation.table import LeanTable
from tests.simulation.world import MINUTE, SECOND, SkewedClock, World

NEW_TABLE = 4000
GROWN_TABLE = 2 * NEW_TABLE  # An on-demand table takes twice its previous peak.


class Throughput:
    """The table and each of its indexes take this many write units a second, and can save up one second's worth.

    While any of them has none left, every write is refused, whoever makes it.
    """

    def __init__(self, world, units_a_second):
        self._world, self.units_a_second = world, units_a_second
        self._paid_until = Counter()
        """By index, and None for the table."""
        self.refused = 0

    def admits(self):
        is_used_up = max(self._paid_until.values(), default=0) > self._world.now + SECOND
        self.refused += is_used_up
        return not is_used_up

    def charge(self, before, after, *, in_transaction):
        in_indexes = ((index, units) for (index, _), units in index_write_units(before, after))
        for where, units in ((None, item_write_units(before, after, in_transaction=in_transaction)), *in_indexes):
            began = max(self._paid_until[where], self._world.now)
            self._paid_until[where] = began + units * SECOND / self.units_a_second


class ModelledStack:
    """To the parts of the simulation that it uses, it stands in for a `Simulation` that has no faults."""

    faults = HEALTHY

    def __init__(self, receivers, write_units=NEW_TABLE, *, is_fair=False):
        self.world = world = World(0)
        self.receivers, self.occurred = receivers, Counter()
        defaults = {name: template()["Parameters"][name]["Default"] for name in ("Shards", "BulkConcurrency")}
        parameters = {**LOCAL_PARAMETERS, **defaults, "FairQueuing": str(is_fair).lower()}
        options = Options(api_key=ROOT_KEY, master_secret="m", api_url="http://api.test", parameters=parameters)
        self.host = host = Host(options, LeanTable(), Platform(clock=SkewedClock(world)))
        self._indexes, self._items = LaggingIndexes(self), {}
        follow_table(host.aws, host.table_name, self._indexes.note)
        follow_table(host.aws, host.table_name, self._items.update)
        self.throughput, self.lambdas, self.api = Throughput(world, write_units), Environments(self), Api(self)
        self.triggers = {each.name: each for each in (Trigger(self, given) for given in host.consumer.triggers)}
        self._by_url = {host.values.known[name]: trigger for name, trigger in self.triggers.items()}
        world.spawn(self._sweep_each_minute)

    def injects(self, fault):
        return False

    def answer(self, call):
        if call.service == "sqs":
            return send_to(self._by_url[call.parameters["QueueUrl"]], call)
        if call.operation == "DescribeTable":
            warm = {"WriteUnitsPerSecond": self.throughput.units_a_second}
            return AwsReply(200, json.dumps({"Table": {"WarmThroughput": warm}}).encode())
        if call.operation == "Query" and "IndexName" in call.parameters:
            return self._indexes.query(call.parameters)
        keys = list(map(key_of, written_keys(call)))
        return self._write(call, keys) if keys else self.host.aws.answer(call)

    def close(self):
        self.world.abandon()
        self.lambdas.close()
        self.host.close()

    def _write(self, call, keys):
        in_transaction = call.operation == "TransactWriteItems"
        if not self.throughput.admits():
            return (
                cancelled("ThrottlingError" for _ in keys)
                if in_transaction
                else error_reply(400, THROTTLED["dynamodb"])
            )
        before = list(map(self._items.get, keys))
        reply = self.host.aws.answer(call)
        for old, key in zip(before, keys, strict=True):
            self.throughput.charge(old, self._items.get(key), in_transaction=in_transaction)
        return reply

    def _sweep_each_minute(self):
        while True:
            self.world.spawn(lambda: self.lambdas.invoke(self.host.sweeper, {}))
            self.world.sleep(MINUTE)
