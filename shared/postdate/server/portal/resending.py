"""The requests that a customer can have sent: a test, one delivery again, or all that an endpoint has missed."""

from dataclasses import dataclass, replace

from postdate.contract import jsontext
from postdate.contract.errors import Conflict, TooSoon
from postdate.contract.limits import MINUTE_MS, PORTAL_REPEAT_MS
from postdate.contract.times import format_time
from postdate.server.aws.clock import Clock
from postdate.server.aws.randomness import RandomSource
from postdate.server.credentials.portal_links import LINK_PREFIX
from postdate.server.deliveries import changes
from postdate.server.deliveries.create_request import CreateRequest
from postdate.server.deliveries.creator import Creator
from postdate.server.deliveries.destinations import bind
from postdate.server.deliveries.fan_outs import FanOuts
from postdate.server.deliveries.message import Message
from postdate.server.deliveries.record import Delivery
from postdate.server.deliveries.writer import DeliveryWriter
from postdate.server.endpoints.record import Endpoint
from postdate.server.endpoints.retry import RetrySettings
from postdate.server.groups.bulk_actions import BulkActions
from postdate.server.groups.bulk_rules import BulkRequest
from postdate.server.groups.selection import Selection
from postdate.server.limits.dispatch_times import INDEX_LAG_MS
from postdate.server.limits.endpoint_manager import EndpointManager
from postdate.server.names import Qualified, bare, qualify, tenant_of
from postdate.server.portal.endpoints import PortalEndpointStore
from postdate.server.portal.log import PortalLog, no_such_delivery
from postdate.server.portal.rules import TEST_PREFIX, can_resend, is_visible
from postdate.server.record import codec, service
from postdate.server.store.jobs import Job, Jobs
from postdate.server.store.timer_queue import Timers

_TEST_LIFETIME_MS = 10 * MINUTE_MS  # It outlasts the wait for a probe. A recover after that does not send it again.
_TEST_TEXT = "This is a test, sent from your webhook settings. Nothing has happened in your account."


@dataclass(frozen=True, kw_only=True)
class _Replay:
    """The cursor of a recover's job."""

    since: int | None
    by: str
    cursor: str | None = None

    def encode(self) -> str:
        return codec(_Replay).dump_json(self).decode()


@service
class Resender:
    endpoints: PortalEndpointStore
    manager: EndpointManager
    log: PortalLog
    creator: Creator
    writer: DeliveryWriter
    fan_outs: FanOuts
    bulk_actions: BulkActions
    jobs: Jobs
    timers: Timers
    clock: Clock
    random: RandomSource

    def send_test(self, name: Qualified, by: str) -> Delivery:
        now, tenant = self.clock.now(), tenant_of(name)

        def note_test(endpoint: Endpoint) -> Endpoint:
            _require_enabled(endpoint)
            _refuse_if_too_soon(endpoint.test_asked_at, now)
            return replace(endpoint, test_asked_at=now)

        _, endpoint = self.endpoints.update(name, note_test)
        message = Message(
            endpoint=name,
            body=jsontext.dumps({"type": "test", "message": _TEST_TEXT, "at": format_time(now)}),
            body_kind="payload",
            retry=RetrySettings(max_attempts=1),
            expires_after_ms=_TEST_LIFETIME_MS,
            priority="normal",  # Whatever its endpoint's is, a stranger's test does not take the urgent consumers.
        )
        test_id = qualify(tenant, TEST_PREFIX + self.random.token(15))
        stored = self.creator.create(CreateRequest(message=message, tenant=tenant, by=by, id=test_id))
        self.manager.probe_now(endpoint)
        return stored.delivery

    def resend(self, delivery_id: Qualified, by: str) -> Delivery:
        first, endpoint = self.log.find(delivery_id)
        _require_enabled(endpoint)
        _refuse_if_too_soon(_resent_at(first), self.clock.now())

        def resend_once(delivery: Delivery) -> Delivery:
            now = self.clock.now()
            if not is_visible(delivery, endpoint, now):
                raise no_such_delivery()
            if _resent_at(delivery) != _resent_at(first):
                return delivery  # By our own write, whose answer was lost, or by a call at the same moment.
            if delivery.is_expired(now):
                raise Conflict("It was only valid for a time, which has passed, so it cannot be sent.", code="expired")
            if not can_resend(delivery, now):
                raise Conflict(
                    "It is being sent, or is waiting its turn; resend it once that ends.", code="wrong_state"
                )
            delivery = changes.without_urgency(delivery)
            if delivery.is_pending:
                return changes.add_attempt(delivery, now, by)
            replayed = changes.replay(delivery, now, by, ignore_expiry=False)
            self.fan_outs.make_copies_ahead_of(replayed)
            return bind(replayed, endpoint)

        resent = self.writer.change(first, resend_once)
        self.manager.probe_now(endpoint)
        return resent

    def recover(self, name: Qualified, since: int | None, by: str) -> Endpoint:
        """The dead letters are replayed by a job, so that the customer need not keep the page open."""
        now = self.clock.now()
        job = replace(self.jobs.new("recover", name), cursor=_Replay(since=since, by=by).encode())

        def note_recover(endpoint: Endpoint) -> Endpoint:
            _refuse_if_too_soon(endpoint.recover_asked_at, now)
            if self.jobs.is_stored(job):  # A new job would replace it, and may go back less far.
                raise TooSoon("The failed deliveries are still being sent again; wait for that to finish.")
            return replace(endpoint, recover_asked_at=now)

        self.endpoints.update(name, note_recover)
        endpoint = self.manager.resume(name, by, retry_now=True, ends_pause=False)
        # It takes what has died until the endpoint was enabled, once the index has had time to show that.
        enabled_at = self.clock.now()
        self.timers.arm([self.jobs.save(replace(job, asked_at=enabled_at, due_at=enabled_at + INDEX_LAG_MS)).timer()])
        return endpoint

    def replay_page(self, job: Job) -> str | None:
        replay, endpoint = codec(_Replay).validate_json(job.cursor or ""), self.endpoints.get(job.name)
        if endpoint is None or endpoint.state == "disabled" or not endpoint.recover_asked_at:
            return None  # It has been disabled again, or deleted, and another may have its name.
        tenant = tenant_of(job.name)
        dead = Selection(
            tenant=tenant, states=("dead",), endpoint=bare(job.name), since=replay.since, as_of=job.asked_at
        )
        request = BulkRequest(
            action="replay", tenant=tenant, selection=dead, by=replay.by, cursor=replay.cursor, is_from_portal=True
        )
        cursor = self.bulk_actions.run(request).cursor
        return cursor and replace(replay, cursor=cursor).encode()


def _resent_at(delivery: Delivery) -> int:
    """When a customer last had it sent again, or 0."""
    return max((event.at for event in delivery.history if (event.by or "").startswith(LINK_PREFIX)), default=0)


def _refuse_if_too_soon(asked_at: int, now: int) -> None:
    if now < asked_at + PORTAL_REPEAT_MS:
        raise TooSoon("That was done only a moment ago; wait a few seconds, and try again.")


def _require_enabled(endpoint: Endpoint) -> None:
    if endpoint.state == "disabled":
        raise Conflict("The endpoint is turned off; turn it back on first.", code="endpoint_disabled")
