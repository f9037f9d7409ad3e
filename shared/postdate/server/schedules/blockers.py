"""What keeps a schedule's runs from finishing: its endpoint, or a run that is not getting through."""

from collections.abc import Sequence

from postdate.contract.times import to_datetime
from postdate.contract.views.base import optional_datetime
from postdate.contract.views.schedules import BlockedView, BlockReason, LastErrorView
from postdate.server.aws.clock import Clock
from postdate.server.aws.workers import Workers
from postdate.server.backlog.health import Health
from postdate.server.backlog.health_store import HealthStore
from postdate.server.deliveries.record import Delivery
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.endpoints.record import Endpoint
from postdate.server.endpoints.store import EndpointStore
from postdate.server.schedules.record import Run, Schedule
from postdate.server.schedules.run_store import RunStore
from postdate.server.service import service


@service
class Blockers:
    run_store: RunStore
    deliveries: DeliveryStore
    endpoints: EndpointStore
    healths: HealthStore
    workers: Workers
    clock: Clock

    def of(self, schedules: Sequence[Schedule]) -> list[BlockedView | None]:
        """One for each schedule, in order. An idle schedule to a bare URL costs no read."""
        names = list({schedule.message.endpoint for schedule in schedules if schedule.message.endpoint})
        endpoints = {found.name: found for found in self.workers.map(self.endpoints.get, names) if found}
        healths = {health.name: health for health in self.healths.of_each([*endpoints.values()])}

        def of_one(schedule: Schedule) -> BlockedView | None:
            name = schedule.message.endpoint or ""
            return self._of(schedule, endpoints.get(name), healths.get(name))

        return self.workers.map(of_one, schedules)

    def _of(self, schedule: Schedule, endpoint: Endpoint | None, health: Health | None) -> BlockedView | None:
        now = self.clock.now()
        reason = _endpoint_problem(endpoint, health, now) if schedule.message.endpoint else None
        going = self.run_store.get_many(schedule.name, schedule.running)
        # With no run going, the latest one has the error that disabled the endpoint.
        looked_at = going or (self.run_store.page(schedule.name, None, 1)[0] if reason else [])
        batch_ids = [run.delivery_id for run in looked_at if run.delivery_id]
        batches = self.deliveries.get_without_bodies(batch_ids, skips_later_formats=True)

        def problem_of(run: Run) -> BlockReason | None:
            return _run_problem(run, batches.get(run.delivery_id or ""))

        run = next(filter(problem_of, going), next(iter(looked_at), None))
        reason = reason or (problem_of(run) if run else None)
        if reason is None:
            return None
        batch = batches.get(run.delivery_id or "") if run else None
        next_attempt_at = None
        if endpoint and reason == "endpoint_backing_off":
            next_attempt_at = endpoint.backing_off_until
        elif batch and batch.state == "scheduled" and reason == "run_retrying":
            next_attempt_at = batch.next_at
        return BlockedView(
            reason=reason,
            run=run.id if run and going else None,
            delivery_id=run.delivery_id if run and going else None,
            next_attempt_at=optional_datetime(next_attempt_at),
            last_error=_endpoint_error(health, reason) or _last_error(batch),
        )


def _endpoint_problem(endpoint: Endpoint | None, health: Health | None, now: int) -> BlockReason | None:
    if endpoint is None:
        return "endpoint_deleted"
    if endpoint.state == "disabled":
        return "endpoint_disabled"
    if endpoint.state == "paused":
        return "endpoint_paused"
    if health and health.failing_since is not None:
        return "endpoint_failing"
    return "endpoint_backing_off" if now < endpoint.backing_off_until else None


def _run_problem(run: Run, batch: Delivery | None) -> BlockReason | None:
    if batch and batch.is_pending and batch.attempts_used and _last_error(batch):
        return "run_retrying"
    return "run_stale" if run.stale else None


def _endpoint_error(health: Health | None, reason: BlockReason) -> LastErrorView | None:
    """The failure that put the endpoint in this state may be another delivery's. A pause is nobody's failure."""
    last = health.last_failure if health else None
    if last is None or reason not in ("endpoint_disabled", "endpoint_failing", "endpoint_backing_off"):
        return None
    return LastErrorView(at=to_datetime(last.at), status=last.status, error=last.error, delivery_id=last.delivery_id)


def _last_error(batch: Delivery | None) -> LastErrorView | None:
    if batch is None or not batch.attempts or batch.attempts[-1].outcome == "accepted":
        return None
    last = batch.attempts[-1]
    return LastErrorView(at=to_datetime(last.started_at), status=last.status, error=last.error, delivery_id=batch.id)
