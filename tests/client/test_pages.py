"""Fetching one page of a list, as a web page does."""

import asyncio

import pytest

from postdate import AsyncClient, InvalidRequest, Unreachable
from tests.client.conftest import URL, lose_answer
from tests.support.rig import ROOT_KEY

LISTS = ("list", "list_endpoints", "list_schedules", "list_runs", "list_keys", "list_tenants")


def test_every_list_gives_one_page_for_one_request(client, wire, receiver):
    assert {name for name in dir(client) if name.startswith("list")} == set(LISTS)
    for name in "abc":
        client.send(receiver.url, delay="1h")
        client.put_endpoint(name, receiver.url)
        client.put_schedule(name, receiver.url, cron="@yearly", overlap="allow")
        client.trigger_schedule("a")
        client.create_key("read")
        client.put_tenant(name)
    later = AsyncClient(URL, ROOT_KEY, transport=wire.transport)
    for name in LISTS:
        arguments = ["a"] if name == "list_runs" else []
        pages, cursor = [], ""
        wire.requests.clear()
        while cursor is not None:
            pages.append(getattr(client, name)(*arguments, page_size=2).page(cursor))
            cursor = pages[-1].cursor
        assert len(wire.requests) == len(pages) > 1
        assert [item for page in pages for item in page.items] == list(getattr(client, name)(*arguments))
        second = asyncio.run(getattr(later, name)(*arguments, page_size=2).page(pages[0].cursor))
        assert second.items == pages[1].items


def test_a_damaged_cursor_is_refused(client):
    with pytest.raises(InvalidRequest, match="cursor"):
        client.list().page("damaged")


def test_a_list_that_failed_goes_on_from_where_it_was(client, wire, receiver):
    made = [client.send(receiver.url, delay=hours * 3600).id for hours in (1, 2)]
    found = client.list(page_size=1)
    assert next(found).id == made[0]
    wire.inject(*[lose_answer] * 6)
    with pytest.raises(Unreachable):
        next(found)
    assert [delivery.id for delivery in found] == made[1:]
