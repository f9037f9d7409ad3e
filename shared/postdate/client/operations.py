"""How one definition of a call serves both the blocking clients and the async ones.

Each call is written once, as a coroutine that waits only through `_send`, `_sleep` and `_blocking`. On an async
client those wait on the event loop. On a blocking client they block the thread, so the coroutine never suspends, and
runs to its end with no event loop.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping
from dataclasses import dataclass, field
from functools import wraps
from inspect import getattr_static
from time import sleep
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, cast, overload

import httpx

from postdate.client.connections import AsyncConnections, BlockingConnections
from postdate.client.requests import ApiRequest, Caller
from postdate.contract.limits import MAX_LIST_ITEMS
from postdate.contract.views.base import Page as PageView

ArgumentsT = ParamSpec("ArgumentsT")
ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")


class Page(Protocol[ItemT]):
    items: list[ItemT]
    cursor: str | None
    """Leads to the next page, and is None on the last. A page before that one may be short, or empty."""


@dataclass(frozen=True)
class Pages(Generic[ItemT]):
    """A list that the API returns a page at a time."""

    view: type[Page[ItemT]]
    path: str
    page_size: int | None
    filters: Mapping[str, object] = field(default_factory=dict)

    async def read(self, caller: Caller, cursor: str | None) -> Page[ItemT]:
        limit = MAX_LIST_ITEMS if self.page_size is None else self.page_size
        # A web page's link to its first page often has an empty cursor.
        request = ApiRequest("GET", self.path, query={**self.filters, "limit": limit, "cursor": cursor or None})
        return cast(Page[ItemT], await caller._call(cast(type[PageView], self.view), request))


class _Reading(Generic[ItemT]):
    """How far a list has been read."""

    def __init__(self, caller: Caller, pages: Pages[ItemT]) -> None:
        self._caller, self._pages = caller, pages
        self._items: deque[ItemT] = deque()
        self._cursor: str | None = None
        self._has_more = True

    def _needs_a_page(self) -> bool:
        return self._has_more and not self._items

    def _take(self, page: Page[ItemT]) -> None:
        self._items.extend(page.items)
        self._cursor, self._has_more = page.cursor, page.cursor is not None


class Items(_Reading[ItemT], Iterator[ItemT]):
    """A list's items. Each page is fetched when it is needed."""

    def page(self, cursor: str | None = None) -> Page[ItemT]:
        """Fetch one page: the first, or the one that an earlier page's `cursor` leads to."""
        return _run_to_end(self._pages.read(self._caller, cursor))

    def __next__(self) -> ItemT:
        while self._needs_a_page():
            self._take(self.page(self._cursor))
        if not self._items:
            raise StopIteration
        return self._items.popleft()


class AsyncItems(_Reading[ItemT], AsyncIterator[ItemT]):
    """The same, for an async client."""

    async def page(self, cursor: str | None = None) -> Page[ItemT]:
        """Fetch one page: the first, or the one that an earlier page's `cursor` leads to."""
        return await self._pages.read(self._caller, cursor)

    async def __anext__(self) -> ItemT:
        while self._needs_a_page():
            self._take(await self.page(self._cursor))
        if not self._items:
            raise StopAsyncIteration
        return self._items.popleft()


class _WithPlainMethods(Caller):
    def __init_subclass__(cls) -> None:
        """Replaces each descriptor with its function, so that help() and mock's autospec see ordinary methods."""
        for name in dir(cls):
            if not name.startswith("_") and isinstance(getattr_static(cls, name), operation | listing):
                setattr(cls, name, getattr(cls, name))


class BlockingCaller(_WithPlainMethods):
    def _open(self, **connection_options: Any) -> None:
        self._connections = BlockingConnections(**connection_options)

    async def _send(self, request: httpx.Request) -> httpx.Response:
        return self._connections.send(request)

    async def _sleep(self, seconds: float) -> None:
        sleep(seconds)

    async def _blocking(self, step: Callable[[], httpx.Request]) -> httpx.Request:
        return step()

    def _iterate(self, pages: Pages[ItemT]) -> Items[ItemT]:
        return Items(self, pages)


class AsyncCaller(_WithPlainMethods):
    def _open(self, **connection_options: Any) -> None:
        self._connections = AsyncConnections(**connection_options)

    async def _send(self, request: httpx.Request) -> httpx.Response:
        return await self._connections.send(request)

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def _blocking(self, step: Callable[[], httpx.Request]) -> httpx.Request:
        return await asyncio.to_thread(step)

    def _iterate(self, pages: Pages[ItemT]) -> AsyncItems[ItemT]:
        return AsyncItems(self, pages)


def _run_to_end(coroutine: Coroutine[Any, Any, ResultT]) -> ResultT:
    try:
        coroutine.send(None)
    except StopIteration as finished:
        return cast(ResultT, finished.value)
    raise AssertionError("A call awaited something other than `_send`, `_sleep` and `_blocking`.")


class operation(Generic[ArgumentsT, ResultT]):
    """Decorates a coroutine method. It stays a coroutine on an async client, and blocks on a blocking one."""

    def __init__(self, method: Callable[Concatenate[Any, ArgumentsT], Coroutine[Any, Any, ResultT]]) -> None:
        @wraps(method)
        def blocking(caller: BlockingCaller, /, *args: ArgumentsT.args, **kwargs: ArgumentsT.kwargs) -> ResultT:
            return _run_to_end(method(caller, *args, **kwargs))

        self._blocking, self._async = blocking, method

    @overload
    def __get__(self, caller: None, owner: type) -> Callable[..., Any]: ...
    @overload
    def __get__(self, caller: BlockingCaller, owner: type) -> Callable[ArgumentsT, ResultT]: ...
    @overload
    def __get__(self, caller: AsyncCaller, owner: type) -> Callable[ArgumentsT, Coroutine[Any, Any, ResultT]]: ...
    def __get__(self, caller: Caller | None, owner: type) -> object:
        function = self._async if issubclass(owner, AsyncCaller) else self._blocking
        return function if caller is None else MethodType(function, caller)


class listing(Generic[ArgumentsT, ItemT]):
    """Decorates a method that returns Pages. The caller gets Items, or AsyncItems."""

    def __init__(self, method: Callable[Concatenate[Any, ArgumentsT], Pages[ItemT]]) -> None:
        @wraps(method)
        def iterate(
            caller: BlockingCaller | AsyncCaller, /, *args: ArgumentsT.args, **kwargs: ArgumentsT.kwargs
        ) -> object:
            return caller._iterate(method(caller, *args, **kwargs))

        self._iterate = iterate

    @overload
    def __get__(self, caller: None, owner: type) -> Callable[..., Any]: ...
    @overload
    def __get__(self, caller: BlockingCaller, owner: type) -> Callable[ArgumentsT, Items[ItemT]]: ...
    @overload
    def __get__(self, caller: AsyncCaller, owner: type) -> Callable[ArgumentsT, AsyncItems[ItemT]]: ...
    def __get__(self, caller: Caller | None, owner: type) -> object:
        return self._iterate if caller is None else MethodType(self._iterate, caller)
