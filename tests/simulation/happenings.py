"""What Postdate owes an event for, worked out from the table's commits with none of the server's rules."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from postdate.server.store import keys
from tests.simulation.ownership import timer_at_work
from tests.simulation.stored import fields_of
from tests.simulation.world import require
from tests.support.rig import millis

ONE_EVENT = "each change has exactly one event"
_TOPICS = {"well": "recovered", "failing": "failing", "disabled": "disabled"}


class Subject(NamedTuple):
    tenant: object
    kind: str
    name: str

    def __str__(self):
        return f"the {self.kind} {self.name} of {self.tenant}"


class Happening(NamedTuple):
    topic: str
    is_disabled: bool
    """Nothing puts a pause in order with a change of health, so an event may say `paused` or `active` around one."""
    details: tuple = ()
    """They tell it from others of its topic."""

    @classmethod
    def told_by(cls, event):
        topic, data = event["type"], event["data"]
        if topic.startswith("postdate.run."):
            times = (data[name] and millis(data[name]) for name in ("finished_at", "until"))
            return cls(topic, False, (data["run"], data["state"], data["reason"], *times))
        return cls(
            topic, data["state"] == "disabled", (millis(data["failing_since"]),) if topic.endswith("failing") else ()
        )


@dataclass
class _Endpoint:
    """One that is deleted and made again is another."""

    document: dict = field(default_factory=dict)
    condition: str = "well"
    receivers: dict = field(default_factory=dict)
    """For each digest that its health has had, the receiver that it pointed to then. No client goes back to one."""

    @property
    def receiver(self):
        return [self.document.get("settings", {}).get(name) for name in ("url", "arn", "headers", "auth")]

    def failing_since(self, health, refusals):
        """Failures count only against the endpoint and the receiver that they were seen with."""
        is_its_own = health.get("endpoint_created_at") == self.document["created_at"]
        if is_its_own and self.receivers.setdefault(health["receiver"], self.receiver) == self.receiver:
            return refusals.get("failing_since") or health.get("failing_since")
        return None


class Happenings:
    def __init__(self, sim):
        self._sim = sim
        self.owed = defaultdict(list)
        """For each subject, in the order of their commits."""
        self.unreported = defaultdict(list)
        """The same for changes of health that came of an attempt to deliver an event."""
        self._endpoints, self._latest = defaultdict(_Endpoint), {}
        """By subject and time of creation; and for each subject, that time for the last to be written."""
        self._runs, self._missed = {}, defaultdict(list)

    def condition_of(self, tenant, name):
        subject = Subject(tenant, "endpoint", name)
        return self._endpoints[subject, self._latest[subject]].condition

    def note(self, changes):
        receivers_before = {}
        for key, item in changes:
            if key.kind not in (keys.ENDPOINTS, "health", "runs"):
                continue
            tenant, fields = self._sim.owners.named_in(key.pk) or self._sim.tenants[0], fields_of(item)
            if key.kind == "runs":
                self._note_run(Subject(tenant, "run", tenant.bare(key.name)), key, fields)
            elif key == keys.health(key.name) and not item:
                self._note_health_deleted(Subject(tenant, "endpoint", tenant.bare(key.name)), key.name)
            elif item and key.sk != "refusals":  # Those are never written without the health.
                subject = Subject(tenant, "endpoint", tenant.bare(fields["name"]))
                # A change of health that lands just after its endpoint's delete counts as having come before it.
                created_at = fields.get("endpoint_created_at") or fields["created_at"]
                endpoint = self._endpoints[subject, created_at]
                receivers_before.setdefault((subject, created_at), endpoint.receiver)
                if key.kind == keys.ENDPOINTS:
                    endpoint.document, self._latest[subject] = fields, created_at
        for (subject, created_at), receiver in receivers_before.items():
            endpoint = self._endpoints[subject, created_at]
            self._note_endpoint(subject, endpoint, has_new_receiver=receiver != endpoint.receiver)

    def _note_health_deleted(self, subject, stored_name):
        """That ends `failing` with no event, so it must not happen to a later endpoint of the name."""
        living = fields_of(self._sim.recorder.items.get(keys.endpoint(stored_name))).get("created_at")
        for (its_subject, created_at), endpoint in self._endpoints.items():
            if its_subject == subject and endpoint.condition == "failing":
                require(created_at != living, f"{ONE_EVENT}: the health of {subject} was deleted while it was failing")
                endpoint.condition = "well"

    def _note_endpoint(self, subject, endpoint, has_new_receiver):
        name, state, before = endpoint.document["name"], endpoint.document.get("state", "active"), endpoint.condition
        stored = (self._sim.recorder.items.get(key(name)) for key in (keys.health, keys.refusals))
        since = endpoint.failing_since(*map(fields_of, stored))
        after = endpoint.condition = "disabled" if state == "disabled" else "failing" if since else "well"
        if before == after:
            return
        require((before, after) != ("disabled", "failing"), f"{ONE_EVENT}: {subject} is failing once it is enabled")
        happening = Happening(
            f"postdate.endpoint.{_TOPICS[after]}", after == "disabled", (since,) if after == "failing" else ()
        )
        self._sim.world.note("health", subject, after)
        if self._is_delivering_an_event():
            self.unreported[subject].append(happening)
            self._count("changed by an attempt to deliver an event")
            return
        self.owed[subject].append(happening)
        self._count(f"{before} -> {after}")
        self._count("recovered through new settings", has_new_receiver)
        self._count("disabled for failing too long", endpoint.document.get("stopped", {}).get("kept_failing", False))

    def _note_run(self, subject, key, run):
        before, self._runs[key] = self._runs.get(key, {}), run
        if run.get("status") == "failed":
            # A drop ends a run that is waiting. A batch that is replayed can take a failed one straight to its end.
            is_again = before.get("status") == "failed" and before.get("retries") != run.get("retries")
            is_news = (before.get("status") == "running" or is_again) and run["reason"] != "schedule_deleted"
        else:
            # A backfill splits a record of many windows, and a drop puts one back. Neither is a new miss.
            is_known = any(first <= run.get("window", 0) <= last for first, last in self._missed[subject])
            is_news = run.get("status") == "missed" and not is_known
        if is_news:
            until = run.get("gap", {}).get("until")
            if run["status"] == "missed":
                self._missed[subject].append((run["window"], until or run["window"]))
            details = (run["id"], run["status"], run["reason"], run["finished_at"], until)
            self.owed[subject].append(Happening(f"postdate.run.{run['status']}", False, details))
            self._count(f"run {run['status']}")

    def _is_delivering_an_event(self):
        timer = timer_at_work()
        item = self._sim.recorder.items.get(keys.delivery(timer.id)) if timer and timer.kind == "delivery" else None
        return is_own_event(fields_of(item))

    def _count(self, name, times=1):
        self._sim.occurred["change", name] += times


def is_own_event(delivery):
    return delivery.get("copy_of", {}).get("topic", "").startswith("postdate.")
