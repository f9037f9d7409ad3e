"""List price, from counted calls, item sizes and log bytes."""

from collections import Counter
from typing import get_args
from unittest.mock import patch

from postdate.contract.limits import DAY_MS, MINUTE_MS, SECOND_MS
from postdate.local.template import resources
from postdate.server.aws.telemetry import CountMetric, MeasureMetric
from postdate.server.store import timer_queue
from postdate.server.store.shards import DEFAULT_SHARDS
from tests.benchmarks import prices
from tests.benchmarks.cases import CASES, idle_sweep
from tests.benchmarks.meter import Invocation, Meter
from tests.benchmarks.report import Report, Target
from tests.benchmarks.workload import deployed_rig

_TARGET_DOLLARS = {
    "Single": 8.79,
    "Bulk, due together": 5.0,
    "Bulk, due seconds apart": 7.0,
    "Three days, tagged": 7.60,
    "Three days, tagged, in bulk": 6.30,
    "20 KB body": 17.0,
    "Three retries": 26.50,
    "To an endpoint": 11.40,
    "To a limited endpoint": 12.80,
    "With an order key": 21.50,
}
_SHARING_CASES = ("Bulk, due together", "Three days, tagged", "Three days, tagged, in bulk", "Three retries")
_TARGET_IDLE_DOLLARS = (4.30, 6.0)  # Without the dashboard, and with it.
_MONTH_MS = 30 * DAY_MS
_SWEEPS = _MONTH_MS // MINUTE_MS
_EMPTY_POLLS = 5 * _MONTH_MS // (20 * SECOND_MS)  # Lambda keeps five long polls of 20 seconds open on a queue.


def run():
    counted = {name: count() for name, count in CASES.items()}
    reports = [_usage(counted), _per_million(counted), _without_sharing(), _alternatives()]
    return [*reports, _transfer(counted), _idle(), _memory_sizes(counted)]


def _usage(counted):
    measures = {"AWS calls": "calls", "Write units": "write_units", "Log bytes": "log_bytes"}
    rows = [
        [name, len(case.invocations) / case.deliveries, *map(case.per_delivery, measures.values()), case.row_bytes]
        for name, case in counted.items()
    ]
    targets = [
        Target("write units for a small delivery", counted["Single"].per_delivery("write_units"), 6),
        Target("its finished row, in bytes", counted["Single"].row_bytes, 1024),
    ]
    columns = ["Case", "Invocations", *measures, "Finished row, bytes"]
    return Report("Usage for one delivery (emulator-measured)", columns, rows, targets)


def _per_million(counted):
    bills = {name: case.dollars_per_million() for name, case in counted.items()}
    sums = {name: sum(dollars.values()) for name, dollars in bills.items()}
    return Report(
        "Dollars per million deliveries (modelled)",
        ["Case", *bills["Single"], "Total"],
        [[name, *dollars.values(), sums[name]] for name, dollars in bills.items()],
        [Target(name.lower(), round(sums[name], 2), most) for name, most in _TARGET_DOLLARS.items() if name in sums],
    )


def _without_sharing():
    """A delivery that is alone does not share its request, the call that sends its timer, or its arming either."""
    rows = []
    for name in filter(CASES.get, _SHARING_CASES):
        with patch.object(timer_queue, "TIMERS_IN_A_MESSAGE", 1):
            counted = CASES[name](), CASES[name](deliveries=1)
        rows.append([name, *(sum(case.dollars_per_million().values()) for case in counted)])
    title = "Dollars per million if every timer has an invocation to itself (modelled)"
    return Report(title, ["Case", "Total", "Alone on a quiet stack"], rows)


def _alternatives():
    """Scheduler cannot call a URL, so it invokes a function. That is as large as the consumer, and records nothing."""
    send, megabytes = Invocation("deliver", 1, Counter(webhooks=1)), prices.deployed_megabytes()["deliver"]
    attempt = prices.lambda_dollars(send, megabytes) + prices.environments_bill([send] * 100, 100)["Cold starts"] / 100
    # Lambda retries a failed asynchronous invocation twice, so a third retry needs a schedule of its own.
    scheduler = [prices.SCHEDULER_INVOCATION + attempt, 2 * prices.SCHEDULER_INVOCATION + 4 * attempt]
    message = prices.QSTASH_MESSAGE * prices.MILLION
    a_day = prices.DELIVERIES_A_SECOND * DAY_MS // SECOND_MS
    plan = prices.QSTASH_PLAN_MONTH / (a_day * _MONTH_MS / DAY_MS) * prices.MILLION
    plan_name = f"QStash's ${prices.QSTASH_PLAN_MONTH:.0f} plan at {prices.DELIVERIES_A_SECOND} a second"

    def on_plan(messages):
        return plan if messages * a_day <= prices.QSTASH_PLAN_MESSAGES_A_DAY else "Over its daily limit"

    rows = [
        ["QStash", message, message],
        ["QStash, if retries are billed", message, 4 * message],
        [plan_name, on_plan(1), on_plan(1)],
        [f"{plan_name}, if retries are billed", on_plan(1), on_plan(4)],
        ["EventBridge Scheduler and a function", *(dollars * prices.MILLION for dollars in scheduler)],
    ]
    return Report("Others, in dollars per million deliveries (modelled)", ["Service", "Single", "Three retries"], rows)


def _transfer(counted):
    """It is apart from the totals, because it depends on where callers and receivers are."""
    rows = [
        [name, round(case.bytes_out), case.bytes_out * prices.INTERNET_BYTE * prices.MILLION]
        for name, case in counted.items()
    ]
    title = "Data transfer, if the caller and the receiver are both on the internet (modelled)"
    return Report(title, ["Case", "Bytes out for a delivery", "Dollars per million"], rows)


def sweeps_a_month(sweep):
    caches = 2 * prices.READ_UNIT  # The number of shards, and whether there are tenants.
    each = prices.bill([sweep]).total() + prices.SCHEDULER_INVOCATION + caches
    return _SWEEPS * each + prices.cold_starts("sweep", _MONTH_MS, DEFAULT_SHARDS)


def _idle():
    with deployed_rig() as rig:
        sweep = idle_sweep(rig, Meter(rig))
    alarms = resources("AWS::CloudWatch::Alarm").values()
    alarm_metrics = sum(sum("MetricStat" in metric for metric in alarm.get("Metrics", ())) or 1 for alarm in alarms)
    secrets = len(resources("AWS::SecretsManager::Secret"))
    idle = {
        f"Alarms on {alarm_metrics} metrics": alarm_metrics * prices.ALARM_METRIC_MONTH,
        f"{secrets} secrets": secrets * prices.SECRET_MONTH,
        f"Metrics that the sweep writes: {len(sweep.metrics)}": len(sweep.metrics) * prices.METRIC_MONTH,
        "Empty polls of the queue": len(rig.host.consumer.triggers) * _EMPTY_POLLS * prices.QUEUE_POLL,
        "A sweep each minute": sweeps_a_month(sweep),
    }
    others = len(get_args(CountMetric) + get_args(MeasureMetric)) - len(sweep.metrics)
    caches = prices.cache_refreshes("deliver", _MONTH_MS)
    in_use = {
        f"In use: each of {others} more metrics, if written every hour": prices.METRIC_MONTH,
        "In use: the caches of each consumer that stays warm": caches,
    }
    dashboard = len(resources("AWS::CloudWatch::Dashboard")) * prices.DASHBOARD_MONTH
    sums = {
        "Idle, with the dashboard off or among the account's three free ones": sum(idle.values()),
        "Idle, with the dashboard billed": sum(idle.values()) + dashboard,
    }
    rows = [*idle.items(), *sums.items(), *in_use.items()]
    targets = [Target(*pair, most) for pair, most in zip(sums.items(), _TARGET_IDLE_DOLLARS, strict=True)]
    return Report("Dollars a month (modelled)", ["Item", "Dollars"], rows, targets)


def _memory_sizes(counted):
    (create, *_, one), ten = counted["Single"].invocations, counted["Bulk, due together"].invocations[-1]
    rows = [
        [
            megabytes,
            round(prices.own_ms(create, megabytes)),
            prices.lambda_dollars(create, megabytes) * prices.MILLION,
            round(prices.own_ms(one, megabytes)),
            prices.lambda_dollars(one, megabytes) * prices.MILLION,
            round(prices.own_ms(ten, megabytes)),
            prices.lambda_dollars(ten, megabytes) * prices.MILLION / 10,
        ]
        for megabytes in (256, 288, 512, 1024, prices.WHOLE_CORE_MEGABYTES)
    ]
    columns = ["MB", "Create, ms", "$", "Send one, ms", "$", "Send ten, ms", "$"]
    return Report("Time besides the receiver's, and Lambda's dollars per million deliveries (modelled)", columns, rows)
