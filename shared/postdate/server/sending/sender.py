"""One attempt under a claim: the check, if one is due, and then the request."""

import math
from dataclasses import dataclass, replace

from postdate.contract import urls
from postdate.contract.enums import CheckResult, Outcome
from postdate.contract.limits import SECOND_MS
from postdate.contract.retry_after import parse_retry_after
from postdate.server.addresses import AddressPolicy
from postdate.server.aws import deadline
from postdate.server.aws.clock import Clock
from postdate.server.aws.secrets import Secrets
from postdate.server.credentials.encryption import CannotDecrypt
from postdate.server.credentials.signing import Salts, receipt_token, signing_key
from postdate.server.credentials.tenant_secrets import TenantSecrets
from postdate.server.credentials.tenants import TENANT_FRESH_MS, Tenants
from postdate.server.deliveries.lifecycle import AttemptResult
from postdate.server.deliveries.record import Attempt, Delivery
from postdate.server.names import DEFAULT, TenantId, bare, tenant_name
from postdate.server.record import service
from postdate.server.sending import excerpts
from postdate.server.sending.claims import Claimed
from postdate.server.sending.outcomes import check_result, outcome_of, progress_of, with_answer
from postdate.server.sending.transports.exchange import Answer, Request, TooLateToStart
from postdate.server.sending.transports.selection import Transports
from postdate.server.sending.webhooks import check_request, webhook_request
from postdate.server.timeouts import RECORDING_MS

_CHECK_OUTCOMES: dict[CheckResult, Outcome] = {
    "received": "accepted",
    "not_received": "transient",
    "unanswered": "unknown",
}
# A worker that takes longer than this to claim starts over, because the stack's secret may have been rotated meanwhile.
STACK_SALTS_FRESH_MS = 15 * SECOND_MS


@dataclass(frozen=True)
class SendContext:
    """What every attempt needs, and what may be slow to get after a cold start."""

    master: bytes
    tenant_salts: Salts
    policy: AddressPolicy
    prepared_at: int


@service
class Sender:
    transports: Transports
    secrets: Secrets
    tenants: Tenants
    tenant_secrets: TenantSecrets
    api_url: str
    clock: Clock

    def prepare(self, tenant: TenantId) -> SendContext:
        """Raises TenantIsGone."""
        master, prepared_at = self.secrets.master(), self.clock.now()
        return SendContext(
            master, self.tenant_secrets.cached_salts(tenant), self.tenants.policy_for(tenant), prepared_at
        )

    def send(self, claimed: Claimed, context: SendContext) -> AttemptResult | None:
        """None if nothing was sent, because it is too late for this claim."""
        try:
            return self._send(claimed, context)
        except TooLateToStart:
            return None

    def _send(self, claimed: Claimed, context: SendContext) -> AttemptResult | None:
        delivery, settings, clock = claimed.delivery, claimed.settings, self.clock
        salts = settings.endpoint.salts if settings.endpoint else context.tenant_salts
        try:
            keys = [signing_key(context.master, salt) for salt in salts.in_use(clock.now())]
        except CannotDecrypt:
            return _unsigned(delivery, clock.now())
        is_portal = settings.endpoint is not None and settings.endpoint.settings.portal
        policy = self.tenants.portal_policy if is_portal else context.policy
        transport = self.transports.for_attempt(delivery, settings, policy)
        # Fix the deadline before checking the lease. A worker that freezes after the check then finds it passed.
        began, started_at = clock.monotonic(), clock.now()
        ends_by = began + settings.timeout_ms / 1000
        if not _may_start(claimed, started_at):
            return None
        if not settings.endpoint and started_at - context.prepared_at > STACK_SALTS_FRESH_MS:
            return None
        if delivery.tenant != DEFAULT and started_at - context.prepared_at > TENANT_FRESH_MS:
            return None
        rate_start_by = claimed.permit.rate_start_by if claimed.permit else None
        start_by = None if rate_start_by is None else began + (rate_start_by - started_at) / 1000

        def result(request: Request, answer: Answer, outcome: Outcome, check: CheckResult | None) -> AttemptResult:
            attempt = Attempt(
                number=delivery.attempt_count,
                started_at=started_at,
                duration_ms=round((clock.monotonic() - began) * 1000),
                outcome=outcome,
                check=check,
                url=excerpts.used_url(request.url) if settings.endpoint else None,
                had_path=delivery.message.path is not None,
            )
            return AttemptResult(
                attempt=with_answer(attempt, request, answer, settings),
                retry_after_ms=parse_retry_after(answer.headers.get("retry-after"), clock.wall()),
                written_at=None
                if answer.written_at is None
                else started_at + math.ceil((answer.written_at - began) * 1000),
                forbidden=answer.failure == "forbidden",
                progress=progress_of(answer) if delivery.batch and outcome == "accepted" else None,
            )

        check = None
        if delivery.retries.needs_check and delivery.message.check_url and not settings.arn:
            check_url = urls.on_origin_of(settings.url, delivery.message.check_url)
            request = check_request(delivery, settings, keys, clock.wall() // 1000, check_url)
            answer = transport.send(replace(request, start_by=start_by), ends_by)
            start_by = None  # The attempt has started, and has to be recorded.
            check = check_result(answer)
            if check != "not_received" or delivery.is_expired(clock.now()):
                outcome = "transient" if answer.failure == "no_credentials" else _CHECK_OUTCOMES[check]
                return result(request, answer, outcome, check)

        receipt_url = self._receipt_url(delivery, context.master)
        request = webhook_request(delivery, settings, keys, clock.wall() // 1000, receipt_url)
        answer = transport.send(replace(request, start_by=start_by), ends_by)
        return result(request, answer, outcome_of(answer, settings.retry), check)

    def _receipt_url(self, delivery: Delivery, master: bytes) -> str | None:
        if delivery.message.receipt_timeout_ms is None:
            return None
        token = receipt_token(master, delivery.id, delivery.created_at, delivery.attempt_count)
        query = f"?tenant={tenant_name(delivery.tenant)}" if delivery.tenant else ""
        return f"{self.api_url}/v1/receipts/{bare(delivery.id)}/{token}{query}"


def _unsigned(delivery: Delivery, now: int) -> AttemptResult:
    attempt = Attempt(
        number=delivery.attempt_count,
        started_at=now,
        duration_ms=0,
        outcome="transient",
        check="unanswered" if delivery.retries.needs_check else None,
        error="the imported signing secret was stored under another master secret; import it again, with no overlap",
    )
    return AttemptResult(attempt=attempt)


def _may_start(claimed: Claimed, now: int) -> bool:
    if claimed.delivery.cancel_requested:
        return False  # It was cancelled, and perhaps erased, while the write of the claim was being repeated.
    if claimed.delivery.is_expired(now) or (claimed.permit and now > claimed.permit.start_by):
        return False
    if not claimed.delivery.message.may_start(now):
        return False
    # The attempt and the write of its outcome have to fit in both the lease and the invocation.
    available_ms = min(claimed.claim.lease_until - now, deadline.seconds_left() * 1000)
    return claimed.settings.timeout_ms + RECORDING_MS <= available_ms
