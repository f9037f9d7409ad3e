"""`postdate smoke`: tests a running stack from the outside, using its own /health as the receiver."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from time import monotonic, sleep
from typing import Annotated

import typer

from postdate.cli import output, phrases
from postdate.cli.aws import Account
from postdate.cli.commands import command
from postdate.cli.exits import CommandError, ExitCode, exit_code, explanation
from postdate.cli.options import option
from postdate.cli.preflight import check_quota
from postdate.cli.session import Session
from postdate.cli.status import sending_problem, sweep_problem
from postdate.client import Client, DeliveryView, NotConfigured, PostdateError
from postdate.contract.durations import parse_duration
from postdate.contract.enums import PENDING, Priority

app = typer.Typer()

_TAG = "postdate-smoke"
_DELAY_SECONDS = 2
_POLL_SECONDS = 0.5
# Each has consumers of its own, so one that works says nothing of the others.
_OTHER_QUEUES: dict[Priority, str] = {"high": "urgent", "low": "bulk"}


@command(app, rich_help_panel="The stack")
def smoke(
    session: Session,
    target: Annotated[str | None, option("URL", "What to GET. By default the stack's own /health.")] = None,
    timeout: Annotated[str, option("DURATION", "How long to wait for the delivery and a sweep.")] = "90s",
) -> None:
    """Check that a stack works: schedule a real delivery, and wait for it to be delivered."""
    try:
        seconds = parse_duration(timeout) / 1000
    except ValueError as error:
        raise CommandError(f"--timeout: {error}", ExitCode.USAGE) from None
    test = _SmokeTest(session.client, target or f"{session.client.url}/health", monotonic() + seconds)
    results: list[dict[str, object]] = []
    checks = [test.api, test.key, test.create, test.cancel, test.deliver, test.queues, test.sweep]
    if session.stack is not None:
        checks.append(_quota_check(Account(session.region, session.profile), session.stack))

    def note(check: Callable[[], str], outcome: str, detail: str) -> None:
        skipped = {"skipped": True} if outcome == "skipped" else {}
        results.append({"name": check.__name__, "ok": outcome != "failed", "detail": detail, **skipped})
        if not session.json:
            padding = " " * (len("skipped") - len(outcome))
            output.say(output.state(outcome), f"{padding}{check.__name__:<9}", detail)

    failure = None
    try:
        for check in checks:
            try:
                note(check, "ok", check())
            except _Skipped as reason:
                note(check, "skipped", str(reason))
            except PostdateError as error:
                note(check, "failed", explanation(error))
                failure = exit_code(error)
                break
    finally:
        test.clean_up()
    verdict = f"{session.client.url} {'failed the smoke test' if failure else 'works'}."
    session.report({"ok": not failure, "url": session.client.url, "checks": results}, verdict)
    if failure:
        raise typer.Exit(failure)


class _Skipped(Exception):
    """A check could not be made, which says nothing about the stack."""


def _quota_check(account: Account, stack: str) -> Callable[[], str]:
    def quota() -> str:
        try:
            return check_quota(account.consumers(stack), account.unreserved_concurrency(), account.region)
        except NotConfigured as error:
            raise _Skipped(str(error)) from None

    return quota


class _SmokeTest:
    """Each check returns a description of what it saw, or raises."""

    def __init__(self, client: Client, target: str, deadline: float) -> None:
        self._client, self._target, self._deadline = client, target, deadline
        self._id = f"smoke_{secrets.token_hex(8)}"
        self._unfinished: set[str] = set()

    def api(self) -> str:
        return f"Postdate {self._client.health().version} answers"

    def key(self) -> str:
        state = self._client.status()
        tenant = self._client.tenant or state.tenant
        return f"accepted, with the scope {state.scope}" + (f", for {tenant}" if tenant else "")

    def create(self) -> str:
        first, repeat = self._send(self._id, _DELAY_SECONDS), self._send(self._id, _DELAY_SECONDS)
        _require(repeat.due_at == first.due_at, "A repeated create made a second delivery.")
        return f"{first.id} is due in {_DELAY_SECONDS}s, and a repeat made no second copy"

    def cancel(self) -> str:
        spare = self._send(f"{self._id}_spare", 3600).id
        self._client.cancel(spare)
        state = self._client.get(spare).state
        _require(state == "cancelled", f"{spare} is {state} after a cancel.")
        self._unfinished.remove(spare)
        return f"{spare} was scheduled, then cancelled"

    def deliver(self) -> str:
        if problem := sending_problem(self._client.status()):
            raise CommandError(problem, ExitCode.FAILED)
        return self._await(self._id, "timer")

    def queues(self) -> str:
        ids = {
            priority: self._send(f"{self._id}_{priority}", _DELAY_SECONDS, priority).id for priority in _OTHER_QUEUES
        }
        return "; ".join(
            f"{priority}: {self._await(ids[priority], queue)}" for priority, queue in _OTHER_QUEUES.items()
        )

    def sweep(self) -> str:
        for _ in self._polls():
            if (state := self._client.status()).tenant is not None:
                raise _Skipped("only a key for the whole stack is told about sweeps")
            if not (problem := sweep_problem(state)):
                return f"last ran {phrases.relative(state.sweeps[0].started_at, state.now)}"
        raise CommandError(f"{problem} Check its schedule and its function's log.", ExitCode.FAILED)

    def clean_up(self) -> None:
        """Cancels what a failed check left behind, so that nothing stays pending or dead."""
        for unfinished in self._unfinished:
            with suppress(PostdateError):
                self._client.cancel(unfinished)

    def _send(self, id: str, delay: int, priority: Priority | None = None) -> DeliveryView:
        self._unfinished.add(id)
        # The last delay is long, so that a failing delivery is cancelled before it dies and raises the alarm.
        return self._client.send(
            self._target,
            id=id,
            method="GET",
            delay=delay,
            priority=priority,
            tag=_TAG,
            retry={"delays": [2, 5, 10, 30, 3600]},
        )

    def _await(self, id: str, queue: str) -> str:
        for _ in self._polls():
            if (delivery := self._client.get(id)).state not in PENDING:
                break
        _require(
            bool(delivery.attempts), f"No attempt was made in time; check the {queue} queue and its consumer's log."
        )
        answer = phrases.answer(delivery.attempts[-1])
        _require(delivery.state == "delivered", f"It is {delivery.state}; the last attempt got: {answer}")
        self._unfinished.remove(id)
        late = (delivery.attempts[0].started_at - delivery.due_at).total_seconds()
        _require(late >= 0, f"It was sent {phrases.duration(abs(late))} early.")
        return f"sent {phrases.duration(late)} after its time, and answered {answer}"

    def _polls(self) -> Iterator[None]:
        yield
        while monotonic() < self._deadline:
            sleep(_POLL_SECONDS)
            yield


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise CommandError(otherwise, ExitCode.FAILED)
