"""CPU to create and deliver, beside a bare loop that makes the same calls.

The emulator and the receiver run in another process. Counting their CPU on both sides would shrink the ratio.
"""

from statistics import median

from tests.benchmarks.report import Report, Target
from tests.benchmarks.served import post_event, served_stack
from tests.benchmarks.workload import small


def run(python, count=100, rounds=11):
    with served_stack(python) as stack:
        delivery = small(stack.receiver)
        job = {"event": post_event("/v1/deliveries", delivery), "delivery": delivery, "count": count, "rounds": rounds}
        result = stack.run("warm_loops", job, stack.host.api, stack.host.consumer)
        assert len(stack.receiver.requests) == 3 * count * rounds + 2
    names = ["Postdate, one timer an invocation", "Postdate, ten timers an invocation", "Bare boto3 and httpx"]
    calls = len(result["calls"]) + 1  # And the webhook.
    rows = []
    for place, name in enumerate(names):
        millis = median(turn[place] for turn in result["rounds"]) * 1000
        rows.append([name, millis, millis / calls, median(turn[place] / turn[-1] for turn in result["rounds"])])
    return [
        Report(
            f"CPU to create and deliver, median of {rounds} rounds of {count} (emulator-measured)",
            ["Loop", "CPU ms a delivery", "CPU ms a call", "Ratio"],
            rows,
            [Target(f"the ratio for {row[0]}", row[-1], 1.5) for row in rows[:-1]],
        )
    ]
