"""Deliveries as format version 1 stored them, with no pointers, whose groups are cancelled during the migration."""

import base64
import json

from postdate.server.store.items import to_item
from postdate.server.store.keys import position
from postdate.server.store.migrations import DEPLOY_MS
from tests.simulation.actor import Actor
from tests.simulation.world import MINUTE, SECOND, require

OLD_DATA = "a cancel finds what the older release stored, and the rest is sent"
MEMBERS = 5
_CANCELLED, _KEPT = ("old-a", "old-b", "old-c"), "old-kept"


class Upgrade(Actor):
    def set_up(self):
        now, random = self._world.now, self._world.random
        self._starts_in = round(random.uniform(0.5 * MINUTE, 4 * MINUTE))
        swept_at = now + self._starts_in - DEPLOY_MS
        sweep = {"id": "old", "window": swept_at, "started_at": swept_at, "status": "complete"}
        self._store({"pk": "sweeps", "sk": position(swept_at, "old")}, sweep)
        self._cancelled_at = {}
        for tag in (*_CANCELLED, _KEPT):
            for name in _members(tag):
                self._store_delivery(name, tag, swept_at, now + round(random.uniform(6 * MINUTE, 11 * MINUTE)))

    def run(self):
        # Before the scan, during it, and probably after it.
        for tag, offset in zip(_CANCELLED, (-20 * SECOND, SECOND, 3 * MINUTE), strict=True):
            after = self._starts_in + offset * self._world.random.uniform(0, 1)
            self._tenant.start_client(lambda tag=tag, after=after: self._cancel(tag, after))

    def check(self):
        recorder = self._recorder
        self._wait_for(_members(_KEPT), OLD_DATA)
        for name in _members(_KEPT):
            require(recorder.times_of(name, "sending"), f"{OLD_DATA}: {name} was never attempted")
        for tag, ended_at in self._cancelled_at.items():
            for name in _members(tag):
                is_late = any(at > ended_at for at in recorder.times_of(name, "sending"))
                require(not is_late and name not in recorder.unfinished, f"{OLD_DATA}: {name} was not cancelled")
        migration = [item for (pk, _), item in self._sim.recorder.items.items() if pk == "migration"]
        require("finished_at" in str(migration), f"{OLD_DATA}: the migration is unfinished")

    def _cancel(self, tag, after):
        self._world.sleep(after)
        self._bulk("cancel", {"tag": tag})
        self._cancelled_at[tag] = self._world.now

    def _store_delivery(self, name, tag, created_at, due_at):
        """The attributes are those of the samples in tests/integration/format_1."""
        place = position(due_at, name)
        attributes = {"pk": f"delivery#{name}", "sk": "-", "stage": "scheduled", "next_at": due_at, "tries": 0}
        attributes |= {"lane": f"parked#{self._world.random.randrange(self._sim.profile.shards)}", "lane_at": place}
        attributes |= {"hint": '{"group":"dgrcy2io"}', "tag": tag, "tag_at": f"pending#{place}"}
        message = {"url": "http://old.test/hook", "body_kind": "payload", "retry": {"delays_ms": [2000]}, "tag": tag}
        body = {"B": base64.b64encode(json.dumps({"work": name}).encode()).decode()}
        self._store(attributes, {"message": message, "created_at": created_at, "due_at": due_at}, body=body)

    def _store(self, attributes, document, **binary):
        item = to_item({**attributes, "v": 1, "stamp": "2wml5nchbonvpidw", "doc": json.dumps(document)})
        self._sim.host.aws.call("dynamodb", "PutItem", TableName=self._sim.host.table_name, Item=item | binary)


def _members(tag):
    return [f"{tag}-{number}" for number in range(MEMBERS)]
