"""Sending the planned rows, a batch at a time and in the file's order."""

from collections.abc import Iterable, Iterator

from postdate.cli.importing.plan import PlannedRow
from postdate.client import Client
from postdate.client.batches import in_batches
from postdate.client.errors import refusal
from postdate.contract import jsontext
from postdate.contract.views.deliveries import BulkItemView


def send_rows(client: Client, rows: Iterable[PlannedRow]) -> Iterator[tuple[str, BulkItemView]]:
    """Yields each row's place and result. Raises if the server keeps failing, so that no later batch overtakes."""
    for batch in in_batches(rows, lambda row: len(row.request)):
        answers = iter(client.send_each([jsontext.loads(row.request) for row in batch if row.request]))
        for row in batch:
            result = BulkItemView(status=row.problem.status, error=row.problem) if row.problem else next(answers)
            if result.error and result.status >= 500:
                raise refusal(result.error)
            yield row.place, result
