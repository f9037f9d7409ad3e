"""The timer queue."""

from collections.abc import Iterable
from typing import Any

from postdate.contract.errors import Unavailable
from postdate.server.aws.clients import Aws
from postdate.server.aws.clock import Clock
from postdate.server.aws.settings import Settings
from postdate.server.aws.telemetry import Telemetry
from postdate.server.aws.timer import Timer
from postdate.server.aws.workers import Workers

_BATCH_ENTRIES = 10  # SQS's own limit.
_BATCH_TRIES = 3


class Timers:
    def __init__(self, aws: Aws, clock: Clock, workers: Workers, telemetry: Telemetry, settings: Settings) -> None:
        self._aws, self._clock, self._workers = aws, clock, workers
        self._telemetry, self._settings = telemetry, settings

    def arm(self, timers: Iterable[Timer | None]) -> set[Timer]:
        """Sends timers, and gives back those that SQS did not take. It never raises: the sweep replaces those."""
        wanted = list(dict.fromkeys(timer for timer in timers if timer))
        if not wanted:
            return set()
        batches = [wanted[start : start + _BATCH_ENTRIES] for start in range(0, len(wanted), _BATCH_ENTRIES)]
        failed = {timer for unsent in self._workers.map(self._send, batches) for timer in unsent}
        self._telemetry.count("ArmingFailures", len(failed))
        return failed

    def _send(self, batch: list[Timer]) -> list[Timer]:
        url = self._settings.queue_url
        try:
            # A batch can answer 200 and still list failures.
            for _ in range(_BATCH_TRIES):
                if len(batch) == 1:
                    self._aws.call("sqs", "send_message", QueueUrl=url, **self._message(batch[0]))
                    return []
                entries = [{"Id": str(place), **self._message(timer)} for place, timer in enumerate(batch)]
                answer = self._aws.call("sqs", "send_message_batch", QueueUrl=url, Entries=entries)
                batch = [batch[int(failure["Id"])] for failure in answer.get("Failed", ())]
                if not batch:
                    break
        except Unavailable as error:
            self._telemetry.log_error("arming_failed", error, timers=len(batch))
        return batch

    def _message(self, timer: Timer) -> dict[str, Any]:
        message = {"MessageBody": timer.encode(), "DelaySeconds": timer.delay_seconds(self._clock.now())}
        if self._settings.fair_queuing:
            message["MessageGroupId"] = timer.group or timer.kind
        return message
