"""Users whose deliveries are cancelled or erased as a group, while those are being sent, retried and moved."""

from dataclasses import dataclass, field

from postdate.server.store.items import value_of
from tests.simulation.actor import Actor
from tests.simulation.stored import text_of
from tests.simulation.world import MINUTE, SECOND, require
from tests.support.rig import millis

MEMBERS = 8
EXACT_CANCEL = "a cancel of a group is exact"
EXACT_ERASE = "nothing of an erased group remains"


@dataclass
class Group:
    name: str
    selected_by: str
    action: str
    acknowledged: dict = field(default_factory=dict)
    """When each member's create was answered, by id."""
    began: int = 0
    ended: int = 0

    @property
    def selected(self):
        return [member for member, at in self.acknowledged.items() if at < self.began]


class GroupOwners(Actor):
    def __init__(self, tenant):
        super().__init__(tenant)
        self._groups = [
            Group(f"{action}-by-{selector}", selector, action)
            for action in ("cancel", "erase")
            for selector in ("tag", "endpoint")
        ]

    def set_up(self):
        for group in self._groups:
            if group.selected_by == "endpoint":
                self._api.request("PUT", f"/v1/endpoints/{group.name}", {"url": "http://group.test/hook"})

    def run(self):
        for group in self._groups:
            acts_after = self._world.random.uniform(MINUTE, 6 * MINUTE)
            for number in range(MEMBERS):
                self._tenant.start_client(lambda g=group, n=number, at=acts_after: self._create(g, n, at))
            self._tenant.start_client(lambda g=group, at=acts_after: self._act(g, at))

    def check(self):
        texts = {key: text_of(item) for key, item in self._recorder.items.items()}
        for group in self._groups:
            promise = EXACT_CANCEL if group.action == "cancel" else EXACT_ERASE
            for member in group.selected:
                late_claims = [at for at in self._recorder.times_of(member, "sending") if at > group.ended]
                require(not late_claims, f"{promise}: {member} was claimed after the action had finished")
                require(member not in self._recorder.unfinished, f"{promise}: {member} is still pending")
                if group.action == "erase":
                    self._check_erased(group, member, texts)

    def _check_erased(self, group, member, texts):
        """Looks at the stored items, since the API would not show a pointer or a debounce record."""
        for (pk, sk), item in self._recorder.items.items():
            require(
                _secret_of(member) not in texts.get((pk, sk), ""), f"{EXACT_ERASE}: {pk} holds the payload of {member}"
            )
            is_a_burst_of_it = pk.startswith("burst#") and f'"{member}"' in self._tenant.bare(value_of(item, "doc"))
            require(not is_a_burst_of_it, f"{EXACT_ERASE}: {member} has a debounce record")
            if group.selected_by == "tag" and sk.endswith(f"#{member}"):
                # A create that was given up on may have written this, and is given an hour to finish.
                is_its_own = sk.startswith(f"{self._created_at(member):015d}")
                was_there = self._recorder.written_at[pk, sk] < group.began
                is_a_tags = pk.endswith(("#first", "#more"))  # It keeps the one by which its tenant finds it.
                require(not (is_its_own and was_there and is_a_tags), f"{EXACT_ERASE}: {member} has a pointer")

    def _created_at(self, member):
        return millis(self._api.request("GET", f"/v1/deliveries/{member}").body["created_at"])

    def _create(self, group, number, acts_after):
        world, random = self._world, self._world.random
        # Most come just before the action, which is when an index has not shown them yet.
        world.sleep(acts_after - random.choice([0.3 * SECOND, 5 * SECOND, MINUTE]) * random.uniform(-0.2, 1))
        member = f"{group.name}-{number}"
        fields = {
            "id": member,
            "payload": {"work": _secret_of(member)},
            "delay": random.choice([0, 0, 5, 90, 400]),
            "retry": {"delays": [random.choice([2, 20])], "max_attempts": 4},
        }
        if group.selected_by == "endpoint":
            fields["endpoint"] = group.name
        else:
            fields["url"] = "http://group.test/hook"
            fields["tags"] = random.choice([[group.name], ["shared", group.name]])
        if world.happens(0.3):
            fields["callback_url"], fields["callback_on"] = "http://callbacks.test/", ["dead", "delivered"]
        if world.happens(0.3):
            fields["debounce"] = {"key": member}
        result = self._api.request("POST", "/v1/deliveries", fields)
        require(result.is_ok or result.body["code"] in ("erased", "id_cancelled"), f"{member}: {result.body}")
        group.acknowledged[member] = result.ended
        for _ in range(random.randrange(3)):
            world.sleep(random.uniform(0, 3 * SECOND))
            self._api.request("PATCH", f"/v1/deliveries/{member}", {"delay": random.choice([1, 30, 400])})

    def _act(self, group, acts_after):
        self._world.sleep(acts_after)
        group.began = self._world.now
        self._bulk(group.action, {group.selected_by: group.name})
        group.ended = self._world.now


def _secret_of(member):
    return f"secret-of-{member}."
