"""Lists and counts as the API shows them."""

from collections.abc import Mapping
from typing import Any

from postdate.contract.enums import Scope
from postdate.contract.limits import KIB, MAX_CAUSES_LISTED
from postdate.contract.times import format_time, to_datetime
from postdate.contract.views.deliveries import CauseCountView, CountsView, DeliveryPage
from postdate.server.deliveries.record import Cause
from postdate.server.deliveries.views import Wait, delivery_view
from postdate.server.groups.counter import Tally
from postdate.server.groups.search import SearchPage
from postdate.server.names import Qualified, bare, tenant_name

MAX_PAGE_BYTES = 2 * KIB * KIB  # Lambda answers at most 6 MB, in which the page is escaped once more.


def delivery_page(page: SearchPage, scope: Scope, waits: Mapping[Qualified, Wait]) -> DeliveryPage:
    items, size = [], 0
    for delivery, cursor_after in page.found:
        items.append(delivery_view(delivery, scope, waits.get(delivery.id)))
        size += len(items[-1].as_json())
        if size > MAX_PAGE_BYTES:
            return DeliveryPage(items=items, order=page.order, cursor=cursor_after)
    return DeliveryPage(items=items, order=page.order, cursor=page.cursor)


def counts_view(tally: Tally, given: dict[str, Any]) -> CountsView:
    """`given` is the request's own selectors, which each cause's selector repeats."""
    as_of = format_time(tally.as_of)
    items = [
        CauseCountView(
            count=count,
            selector={**given, **_selector(cause), "as_of": as_of},
            sample_id=bare(tally.sample_ids[cause]),
            portal=cause.for_portal,
        )
        for cause, count in tally.counts.most_common(MAX_CAUSES_LISTED)
        if cause
    ]
    return CountsView(total=tally.counts.total(), capped=tally.is_capped, items=items, as_of=to_datetime(tally.as_of))


def _selector(cause: Cause) -> dict[str, Any]:
    destination = {"endpoint": cause.endpoint} if cause.endpoint else {"host": cause.host}
    tenant = {"tenant": tenant_name(cause.tenant)} if cause.tenant else {}
    return {**tenant, **destination, "reason": cause.reason, "status": cause.status}
