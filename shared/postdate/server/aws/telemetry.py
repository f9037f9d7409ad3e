"""Log lines and metrics. Both leave as JSON lines, which CloudWatch reads."""

import json
import logging
import sys
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable
from contextvars import ContextVar
from threading import Lock
from types import SimpleNamespace
from typing import Literal

from aws_lambda_powertools.logging.formatter import LambdaPowertoolsFormatter
from aws_lambda_powertools.metrics.provider.cloudwatch_emf.cloudwatch import AmazonCloudWatchEMFProvider

from postdate.contract.errors import Problem
from postdate.server.names import Qualified, bare, tenant_name, tenant_of

NAMESPACE = "Postdate"
CountMetric = Literal[
    "AttemptsAccepted",
    "AttemptsTransient",
    "AttemptsUnknown",
    "AttemptsPermanent",
    "LeaseExpirations",
    "DuplicatesSuppressed",
    "DeadLetters",
    "ArmingFailures",
    "BulkItemFailures",
    "Sweeps",
    "MissedWindows",
    "FailedRuns",
    "StaleRuns",
    "BacklogGrowth",
]
MeasureMetric = Literal["DueToClaimSeconds", "OldestOverdueSeconds", "OldestHeldHours", "FailedPercent"]
Sink = Callable[[str], object]

_UNITS: dict[MeasureMetric, str] = {
    "DueToClaimSeconds": "Seconds",
    "OldestOverdueSeconds": "Seconds",
    "OldestHeldHours": "None",  # CloudWatch has no unit longer than a second.
    "FailedPercent": "Percent",
}
_MAX_VALUES = 99  # At 100 values, Powertools would print the metric itself, and not through our sink.

AuditAction = Literal[
    "cancel",
    "block",
    "undo_cancel",
    "erase",
    "create_key",
    "revoke_key",
    "change_stack_secret",
    "change_endpoint_secret",
    "delete_endpoint",
    "delete_schedule",
    "put_endpoint",
    "patch_endpoint",
    "pause_endpoint",
    "resume_endpoint",
    "read_endpoint_secret",
    "read_signing_secret",
    "put_schedule",
    "pause_schedule",
    "resume_schedule",
    "trigger_schedule",
    "backfill_schedule",
    "drop_runs",
    "retry_run",
    "put_tenant",
    "delete_tenant",
    "create_portal_link",
    "revoke_portal_link",
    "recover_endpoint",
]
calling_key: ContextVar[str | None] = ContextVar("calling_key", default=None)
"""The id of the key whose request is being served."""

_NAME_FIELDS = ("id", "endpoint", "schedule", "delivery")


def to_stdout(line: str) -> None:
    sys.stdout.write(line)
    sys.stdout.flush()


def _log_handler(sink: Sink) -> logging.Handler:
    """Lines go straight to this handler. A logger is global, so the functions of local mode would have to share one."""
    handler = logging.StreamHandler(SimpleNamespace(write=sink))
    formatter = LambdaPowertoolsFormatter(
        service="postdate",
        location=None,
        utc=True,
        use_rfc3339=True,  # Otherwise Lambda does not read the line's level.
        json_deserializer=str,  # A message is an event's name. Powertools would first try to parse it as JSON.
    )
    handler.setFormatter(formatter)
    return handler


class Telemetry:
    def __init__(self, stack_name: str, sink: Sink) -> None:
        self._sink = sink
        self._metrics = AmazonCloudWatchEMFProvider(namespace=NAMESPACE, service=stack_name)
        self._log_handler = _log_handler(sink)
        self._lock = Lock()
        self._counts: Counter[CountMetric] = Counter()
        self._measures: defaultdict[MeasureMetric, list[float]] = defaultdict(list)

    def log(self, event: str, **fields: object) -> None:
        self._log("INFO", event, fields)

    def log_error(self, event: str, error: Exception, **fields: object) -> None:
        """Only Postdate's own error messages are logged, because a library's may quote a body or a header."""
        if isinstance(error, Problem):
            fields["detail"] = error.detail
        else:
            fields["traceback"] = "".join(traceback.format_tb(error.__traceback__))
        self._log("ERROR", event, {**fields, "error": type(error).__name__})

    def count(self, name: CountMetric, amount: int = 1) -> None:
        if amount:
            with self._lock:
                self._counts[name] += amount

    def measure(self, name: MeasureMetric, value: float) -> None:
        with self._lock:
            self._measures[name].append(value)

    def flush(self) -> None:
        lines = []
        with self._lock:
            while self._counts or any(self._measures.values()):
                lines.append(self._take_metrics_line())
        for line in lines:
            self._sink(line)

    def _log(self, level: str, event: str, fields: dict[str, object]) -> None:
        for field in _NAME_FIELDS:  # So that a search of the log finds the name that a caller knows.
            if isinstance(name := fields.get(field), str) and (tenant := tenant_of(Qualified(name))):
                fields |= {field: bare(Qualified(name)), "tenant": tenant_name(tenant)}
        self._log_handler.handle(logging.makeLogRecord({**fields, "levelname": level, "msg": event}))

    def _take_metrics_line(self) -> str:
        metrics = self._metrics
        metrics.clear_metrics()
        while self._counts:
            name, amount = self._counts.popitem()
            metrics.add_metric(name, "Count", amount)
        for measure, values in self._measures.items():
            for value in values[:_MAX_VALUES]:
                metrics.add_metric(measure, _UNITS[measure], value)
            del values[:_MAX_VALUES]
        return json.dumps(metrics.serialize_metric_set(), separators=(",", ":")) + "\n"


def audit(telemetry: Telemetry, action: AuditAction, tenant: str | None, target: str | None, by: str | None) -> None:
    """Logs who changed something or read a secret. After a restore of the table, these say what has to be repeated.

    `target` is never a tag or any other selector: a tag often names a person, and the log outlives an erase. `by` is
    the name or id of the caller's key, or None when Postdate itself makes the change. Names need not be unique, so the
    line has the key's id too.
    """
    telemetry.log("audit", action=action, tenant=tenant, target=target, by=by, key=calling_key.get())


def audit_delivery(telemetry: Telemetry, action: AuditAction, delivery_id: Qualified, by: str | None) -> None:
    audit(telemetry, action, tenant_name(tenant_of(delivery_id)), bare(delivery_id), by)
