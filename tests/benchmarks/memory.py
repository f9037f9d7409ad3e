"""Peak resident memory."""

import base64
from random import Random

from postdate.model.limits import MAX_BODY_BYTES
from tests.benchmarks.programs.peak import peak_megabytes
from tests.benchmarks.report import Report, Target
from tests.benchmarks.served import served_stack
from tests.benchmarks.stacks import dev_server
from tests.benchmarks.workload import PAYLOAD, create_in_bulk


def _consumer(python, batches):
    """Several batches, because a worker's peak is not always in its first."""
    body = base64.b64encode(Random(0).randbytes(MAX_BODY_BYTES)).decode()
    with served_stack(python) as stack:
        for _ in range(10 * batches):
            stack.rig.create(url=stack.receiver.url, body_base64=body)
        result = stack.invoke_cold(stack.host.consumer, *(stack.timer_event(10) for _ in range(batches)), weigh=True)
        assert [len(request.body) for request in stack.receiver.requests] == [MAX_BODY_BYTES] * 10 * batches
    return result["megabytes"]


def _local_mode(pending):
    """Each has a timer in the queue, which takes more than a parked row does."""
    with dev_server() as server:
        inbox = f"{str(server.api.base_url).rstrip('/')}/_dev/inbox"
        create_in_bulk(server.api, [{"url": inbox, "payload": PAYLOAD, "delay": "29m"}] * pending)
        return peak_megabytes(server.process.pid)


def run(python, pending=10_000, batches=10):
    targets = [
        Target("A consumer, over batches of ten 256 KiB bodies", _consumer(python, batches), 150),
        Target(f"Local mode with {pending:,} pending", _local_mode(pending), 500),
    ]
    rows = [[target.name, target.value] for target in targets]
    return [Report("Peak memory (emulator-measured)", ["Process", "MB"], rows, targets)]
