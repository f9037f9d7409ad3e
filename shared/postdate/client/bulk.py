"""Calls on many deliveries. Each makes as many requests as it takes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

from postdate.client.calling import Call, Caller, Plan, backoff, key_for
from postdate.client.encoding import encode
from postdate.client.errors import BulkError, InvalidArgument, PostdateError
from postdate.client.options import NewDelivery, Selector
from postdate.client.running import operation
from postdate.model.errors import TooLarge
from postdate.model.limits import KIB, MAX_BULK_CREATES, MAX_BULK_IDS
from postdate.model.names import digest
from postdate.model.wire.problems import describe
from postdate.model.wire.views import BulkCountView, BulkCreatedView, BulkItemView, DeliveryView, StatusView

Progress = Callable[[int], object]
"""Told how many deliveries each request dealt with."""

# Lambda takes an event of 6 MB, in which the request is escaped once more. Any valid delivery is smaller than this.
MAX_BATCH_BYTES = 2 * KIB * KIB
_SELECTORS = ("ids", "tag", "endpoint", "state", "reason", "since", "until")


@dataclass
class _Item:
    body: bytes
    debounce_key: object
    result: BulkItemView | None = None


class BulkCalls(Caller):
    @operation
    def send_many(
        self,
        deliveries: Iterable[NewDelivery],
        *,
        idempotency_key: str | None = None,
        on_progress: Progress | None = None,
    ) -> Plan[list[DeliveryView]]:
        """Schedule any number of deliveries. If some are refused, the rest are scheduled and BulkError says which."""
        key = key_for(idempotency_key)
        items = [_item(delivery, key, place) for place, delivery in enumerate(deliveries)]
        try:
            for batch in _batches(items):
                yield from self._create(batch)
                if on_progress:
                    on_progress(len(batch))
            results = [item.result for item in items if item.result]
            if any(result.error for result in results):
                raise BulkError(results)
        except PostdateError as error:
            error.idempotency_key = key
            raise
        return [result.delivery for result in results if result.delivery]

    @operation
    def cancel_all(
        self, *, dry_run: bool = False, on_progress: Progress | None = None, **selector: Unpack[Selector]
    ) -> Plan[int]:
        """Cancel the pending deliveries that match, or with state="dead" the dead ones. Gives their number."""
        return self._act("cancel", {**selector, "dry_run": dry_run}, on_progress)

    @operation
    def replay_all(
        self,
        *,
        ignore_expiry: bool = False,
        dry_run: bool = False,
        on_progress: Progress | None = None,
        **selector: Unpack[Selector],
    ) -> Plan[int]:
        """Replay the dead deliveries that match, except those past their expiry. Gives their number."""
        fields: dict[str, Any] = {**selector, "ignore_expiry": ignore_expiry, "dry_run": dry_run}
        is_selection = fields.get("all") or any(fields.get(name) is not None for name in _SELECTORS)
        if is_selection and not dry_run and fields.get("until") is None:
            # What dies again while this runs is then out of range, so a repeated request cannot replay it twice.
            fields["until"] = (yield from self._call(StatusView, Call("GET", "/v1/status"))).now
        return (yield from self._act("replay", fields, on_progress))

    @operation
    def erase_all(
        self, *, dry_run: bool = False, on_progress: Progress | None = None, **selector: Unpack[Selector]
    ) -> Plan[int]:
        """Cancel the deliveries that match, in any state, and strip all that they carried. Gives their number."""
        return self._act("erase", {**selector, "dry_run": dry_run}, on_progress)

    def _create(self, batch: list[_Item]) -> Plan[None]:
        waiting, retries_made = [item for item in batch if item.result is None], 0
        while waiting:
            body = b'{"deliveries":[%b]}' % b",".join(item.body for item in waiting)
            answer = yield from self._call(BulkCreatedView, Call("POST", "/v1/bulk/create", body))
            for item, result in zip(waiting, answer.items, strict=True):
                item.result = result
            waiting = _worth_retrying(batch) if retries_made < self._max_retries else []
            if waiting:
                yield backoff(retries_made)
                retries_made += 1

    def _act(self, action: str, fields: Mapping[str, Any], on_progress: Progress | None) -> Plan[int]:
        total = 0
        for ids in _id_lists(fields.get("ids")):
            cursor = None
            while True:
                body = encode({**fields, "ids": ids, "cursor": cursor})
                page = yield from self._call(BulkCountView, Call("POST", f"/v1/bulk/{action}", body))
                total += page.count
                if on_progress:
                    on_progress(page.count)
                if (cursor := page.cursor) is None:
                    break
        return total


def _item(delivery: NewDelivery, key: str, place: int) -> _Item:
    """Each has an id of its own, so that it is the same delivery in whichever request it is sent again."""
    if not isinstance(delivery, Mapping):
        raise InvalidArgument(f"deliveries[{place}]: must be a dict of the arguments of `send`")
    given_id, debounce = delivery.get("id"), delivery.get("debounce")
    try:
        body = encode({**delivery, "id": f"bulk_{digest(key, place)}" if given_id is None else given_id})
    except InvalidArgument as error:
        raise InvalidArgument(f"deliveries[{place}].{error}") from None
    item = _Item(body, debounce.get("key") if isinstance(debounce, Mapping) else None)
    if len(body) > MAX_BATCH_BYTES:
        problem = describe(TooLarge(f"The delivery is {len(body)} bytes, and a body is at most 256 KiB."))
        item.result = BulkItemView(status=problem.status, error=problem)
    return item


def _batches(items: list[_Item]) -> Iterator[list[_Item]]:
    batch: list[_Item] = []
    size = 0
    for item in items:
        if batch and (len(batch) == MAX_BULK_CREATES or size + len(item.body) > MAX_BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += len(item.body)
    if batch:
        yield batch


def _worth_retrying(batch: list[_Item]) -> list[_Item]:
    """Not one whose debounce key a later item has taken: sent now, the older one would win."""
    again, taken = [], []
    for item in reversed(batch):
        if item.result and item.result.delivery and item.debounce_key is not None:
            taken.append(item.debounce_key)
        elif item.result and item.result.status >= 500 and item.debounce_key not in taken:
            again.append(item)
    return again[::-1]


def _id_lists(ids: Iterable[str] | None) -> list[list[str] | None]:
    if ids is None:
        return [None]
    if isinstance(ids, str):
        raise InvalidArgument("ids: must be a list of ids, not one string")
    distinct = list(dict.fromkeys(ids))
    return [distinct[start : start + MAX_BULK_IDS] for start in range(0, len(distinct), MAX_BULK_IDS)]
