"""One seed, from the storm through the calm to the audit."""

from collections import Counter
from dataclasses import dataclass, replace

from postdate.app import Platform
from postdate.local.changes import follow_table
from postdate.local.emulator import ministack
from postdate.local.host import LOCAL_PARAMETERS, Host, Options
from tests.simulation.api import ROOT_KEY, Api
from tests.simulation.clients import RATE_COUNT, RATE_PER_MS, Clients
from tests.simulation.index import LaggingIndexes
from tests.simulation.lambdas import Lambdas
from tests.simulation.network import Network
from tests.simulation.promises import PROMISES, RECOVERY_MS, Audit
from tests.simulation.queue import UnreliableQueue
from tests.simulation.receivers import Receivers
from tests.simulation.schedules import Operator
from tests.simulation.sdk import boto3_on_virtual_time
from tests.simulation.stack_promises import STACK_PROMISES
from tests.simulation.watch import Watch
from tests.simulation.weather import CALM, forecast
from tests.simulation.world import MINUTE, SECOND, SkewedClock, Violation, World, require

DELIVERIES_PER_SEED = 100
_DAY = 24 * 60 * MINUTE


@dataclass(frozen=True)
class Report:
    seed: int
    digest: str
    counts: Counter
    violation: str | None

    def __str__(self):
        return f'seed {self.seed}: {self.violation}\n  replay it with: make simulate ARGS="--seed {self.seed} --trace"'


def simulate(seed, *, weather=None, trace=None, boto3=None):
    """Unless told otherwise, one seed in ten goes through boto3."""
    world = World(seed, trace)
    sim = Simulation(
        world, weather or forecast(world.random, DELIVERIES_PER_SEED), seed % 10 == 0 if boto3 is None else boto3
    )
    world.note(sorted(sim.weather.features), replace(sim.weather, features=None))
    violation = None
    with boto3_on_virtual_time(world):
        try:
            world.run(sim.story)
        except Violation as broken:
            violation = str(broken)
        finally:
            digest = world.digest()
            world.abandon()
            sim.host.close()
    counts = Counter(deliveries=len(sim.clients.stories), requests=sum(map(len, sim.receivers.requests.values())))
    return Report(seed, digest, counts + sim.lambdas.injected, violation)


class Simulation:
    def __init__(self, world, weather, uses_boto3):
        self.world, self.weather, self.faults = world, weather, CALM
        parameters = {**LOCAL_PARAMETERS, "HorizonMinutes": 5, "Shards": weather.shards}
        options = Options(api_key=ROOT_KEY, master_secret="m", api_url="http://api.test", parameters=parameters)
        self.host = Host(options, ministack, Platform(clock=SkewedClock(world)))
        self.indexes, self.watch = LaggingIndexes(self), Watch(world)
        follow_table(self.host.cloud, self.host.table_name, self._note_changes)
        self.queue, self.network, self.lambdas = UnreliableQueue(self), Network(self), Lambdas(self, uses_boto3)
        self.api, self.receivers = Api(self), Receivers(self)
        self.clients = Clients(self)
        self.operators = [Operator(self, "job")] if "schedules" in weather.features else []
        self.calm_at = self.drain_ms = self.sweeps_in_the_storm = 0
        self.sent_in_the_blackout = Counter()
        self._busy_clients, self._is_sweeping = 0, True

    def start_client(self, life):
        def live():
            life()
            self._busy_clients -= 1

        self._busy_clients += 1
        self.world.spawn(live)

    def story(self):
        for party in (self.clients, *self.operators):
            party.set_up()
        self.world.spawn(self.sweep_each_minute)
        self._storm()
        self._recover()
        for operator in self.operators:
            if self.weather.blackout_ms:
                operator.wait_for_catch_up()
            operator.check()
            operator.delete()
        # A callback has the default retries, so its fourth failure is followed by a wait of hours.
        most_ms = max(0, self.watch.last_planned_retry - self.world.now) + 20 * MINUTE
        self._wait_until(lambda: not (self.watch.unfinished or self.queue.size), most_ms, "timers never stop")
        self._audit()

    def _storm(self):
        world, weather = self.world, self.weather
        self.faults = weather.faults
        for life in (*self.clients.lives(), *(operator.live for operator in self.operators)):
            self.start_client(life)
        world.sleep(weather.storm_ms)
        self.faults = replace(CALM, timer_lost=1) if weather.blackout_ms else CALM
        self._wait_until(lambda: not (self._busy_clients or self.lambdas.frozen), 60 * MINUTE, "a client hangs")
        before = self.queue.sent.copy()
        world.sleep(weather.blackout_ms)
        self.sent_in_the_blackout = self.queue.sent - before
        self.faults, self.calm_at = CALM, world.now

    def _recover(self):
        behind_limits = sum("endpoint" in story.fields for story in self.clients.stories)
        self.drain_ms = behind_limits * (RATE_PER_MS + 2 * SECOND) // RATE_COUNT
        if self.operators:
            self.world.sleep(RECOVERY_MS)
        ids = {story.id for story in self.clients.stories}
        self._wait_until(lambda: not self.watch.unfinished & ids, 10 * MINUTE + 2 * RECOVERY_MS, "slow to recover")

    def _audit(self):
        self.world.sleep(max(self.weather.faults.index_lag_ms, CALM.index_lag_ms))
        status = self.api.insist("GET", "/v1/status").body
        require(status["oldest_overdue_seconds"] == 0, "something is overdue when all is finished")
        lists = (self.api.listed(f"/v1/deliveries?state={s}") for s in ("pending", "delivered", "dead", "cancelled"))
        finals = {delivery["id"]: delivery for listed in lists for delivery in listed}
        for story in self.clients.stories:
            audit = Audit(self, story, finals.get(story.id))
            for promise in PROMISES:
                promise(audit)
        for promise in STACK_PROMISES:
            promise(self)
        self._is_sweeping = False
        self.world.sleep(31 * _DAY)
        kept = {d["id"] for state in ("pending", "dead") for d in self.api.listed(f"/v1/deliveries?state={state}")}
        owed = {name for name, delivery in finals.items() if delivery["state"] in ("scheduled", "dead")}
        require(kept == owed, f"lost to the TTL: {sorted(owed - kept)}")

    def _wait_until(self, is_so, most_ms, otherwise):
        deadline = self.world.now + most_ms
        while not is_so():
            require(self.world.now < deadline, f"{otherwise}: {sorted(self.watch.unfinished)} are unfinished")
            self.world.sleep(5 * SECOND)

    def sweep_each_minute(self):
        world = self.world
        while self._is_sweeping:
            sweeps = 0 if world.chance(self.faults.sweep_missing) else 1 + world.chance(self.faults.sweep_doubled)
            for _ in range(sweeps):
                self.sweeps_in_the_storm += self.faults is self.weather.faults
                world.spawn(lambda: self.lambdas.invoke(self.host.sweeper, {}), after=world.random.uniform(0, 60))
            world.sleep(MINUTE)

    def _note_changes(self, changes):
        self.indexes.note(changes)
        self.watch.note(changes)
