"""Times, counts and settings as people say them."""

from collections.abc import Mapping
from datetime import UTC, datetime

from postdate.client.arguments import payload_json
from postdate.contract.tenants import DEFAULT_TENANT
from postdate.contract.views.deliveries import (
    AttemptView,
    DeliveryView,
    HistoryView,
    MessageView,
    RetryView,
    SendHoursView,
)

_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))
_ANSWER_CHARACTERS = 120
_BODY_CHARACTERS = 2000


def duration(seconds: float) -> str:
    """Rounded to its two largest units, such as `1d 3h`."""
    if seconds < 1:
        return f"{round(seconds * 1000)}ms" if seconds else "0s"
    place = next(place for place, (_, size) in enumerate(_UNITS) if round(seconds) >= size)
    step = _UNITS[min(place + 1, len(_UNITS) - 1)][1]
    left, parts = round(seconds / step) * step, []
    for unit, size in _UNITS:
        count, left = divmod(left, size)
        if count:
            parts.append(f"{count}{unit}")
    return " ".join(parts)


def optional_duration(seconds: float | None) -> str | None:
    return None if seconds is None else duration(seconds)


def relative(time: datetime | None, now: datetime) -> str | None:
    if time is None:
        return None
    ahead = (time - now).total_seconds()
    return "now" if abs(ahead) < 1 else f"in {duration(ahead)}" if ahead > 0 else f"{duration(-ahead)} ago"


def timestamp(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%SZ")


def timestamp_and_relative(time: datetime | None, now: datetime) -> str | None:
    return None if time is None else f"{timestamp(time)} ({relative(time, now)})"


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def deliveries(count: int) -> str:
    return counted(count, "delivery", "deliveries")


def destination(message: MessageView) -> str | None:
    return f"endpoint {message.endpoint}" if message.endpoint else message.url


def tags(message: MessageView) -> str:
    return ", ".join(message.tags)


def history_event(event: HistoryView) -> str:
    move = event.from_ and event.to and f"from {timestamp(event.from_)} to {timestamp(event.to)}"
    parts = (event.action, move, event.reason and f"({event.reason})", event.by and f"by {event.by}")
    return " ".join(part for part in parts if part)


def sentences(*parts: str | None) -> str:
    return " ".join(part for part in parts if part)


def waiting(delivery: DeliveryView) -> str | None:
    if (why := delivery.explanation) is None:
        return delivery.waiting_for
    is_further_back = delivery.queue_front not in (None, delivery.blocked_by)
    front = f"The first in the queue is {delivery.queue_front}." if is_further_back else None
    return sentences(f"{why.title}.", why.text, front, why.detail)


def obstacle(delivery: DeliveryView, now: datetime) -> str | None:
    """Only of a scheduled delivery: a held one says what it waits for."""
    if (found := delivery.obstacle) is None or delivery.state != "scheduled":
        return None
    return sentences(found.text, f"That is {relative(found.until, now)}." if found.until else None)


def answer(attempt: AttemptView) -> str:
    """An attempt's status, error and response, on one line."""
    location = attempt.location and f"location: {attempt.location}"
    receipt = attempt.receipt and f"receipt: {attempt.receipt}"
    parts = (attempt.status, attempt.error, location, attempt.response, receipt)
    return " ".join(" ".join(str(part) for part in parts if part).split()) or attempt.outcome


def last_answer(delivery: DeliveryView) -> str | None:
    if not delivery.attempts:
        return delivery.reason
    said = answer(delivery.attempts[-1])
    return said if len(said) <= _ANSWER_CHARACTERS else f"{said[:_ANSWER_CHARACTERS]}..."


def retry(policy: RetryView) -> str:
    parts = (
        policy.max_attempts and f"at most {counted(policy.max_attempts, 'attempt')}",
        policy.delays and policy.max_attempts != 1 and f"after {', '.join(map(duration, policy.delays))}",
        policy.on_status and f"also on {', '.join(map(str, policy.on_status))}",
        policy.on_unknown is False and "not after an unknown outcome",
    )
    return "; ".join(str(part) for part in parts if part)


def priority(given: str | None) -> str | None:
    return None if given == "normal" else given


def tenant(name: str) -> str | None:
    return None if name == DEFAULT_TENANT else name


def changed(time: datetime | None, by: str | None, now: datetime) -> str:
    return sentences(timestamp_and_relative(time, now), by and f"by {by}")


def send_hours(hours: SendHoursView) -> str:
    days = f" on {', '.join(hours.days)}" if hours.days else ""
    return f"{hours.from_}-{hours.to} in {hours.timezone}{days}"


def header_names(headers: Mapping[str, str]) -> str:
    return ", ".join(headers)


def message(sent: MessageView) -> dict[str, str | None]:
    """The lines of `show` that deliveries and schedules have in common."""
    return {
        "To": destination(sent) and f"{sent.method} {destination(sent)}",
        "Tags" if len(sent.tags) > 1 else "Tag": tags(sent),
        "Headers": header_names(sent.headers),
        "Body": _body(sent),
        "Priority": priority(sent.priority),
        "Spread": f"up to {duration(sent.spread)}" if sent.spread else None,
        "Send hours": send_hours(sent.send_hours) if sent.send_hours else None,
        "Timeout": optional_duration(sent.timeout),
        "Retry": retry(sent.retry),
        "Receipt": f"within {duration(sent.receipt_timeout)}" if sent.receipt_timeout else None,
        "Path": sent.path,
        "Check": sent.check_url,
        "Callback": sent.callback_url and f"{sent.callback_url} when {' or '.join(sent.callback_on)}",
    }


def _body(sent: MessageView) -> str | None:
    if "payload" in sent.model_fields_set:
        text = payload_json(sent.payload).decode()
    else:
        text = sent.body or (f"(base64) {sent.body_base64}" if sent.body_base64 else "")
    return text if len(text) <= _BODY_CHARACTERS else f"{text[:_BODY_CHARACTERS]}... (--json has it all)"
