"""How a route is declared. Its parameters say what it reads: `body`, `query`, and the names in its path.

A name that is annotated as `Qualified` comes with the call's tenant.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from types import UnionType
from typing import Any, Literal, TypeVar, get_args

from postdate.contract.enums import Scope
from postdate.contract.errors import Problem, Unavailable
from postdate.contract.problems import PROBLEM_TYPE, describe, headers_for
from postdate.contract.requests.fields import Input, Nothing
from postdate.contract.requests.paging import Paging
from postdate.contract.views.base import View
from postdate.server.app import App
from postdate.server.aws.telemetry import AuditAction, audit
from postdate.server.credentials.portal_links import PortalLink
from postdate.server.credentials.scopes import Caller
from postdate.server.deliveries.message import Message
from postdate.server.deliveries.views import with_body
from postdate.server.names import Qualified, TenantId, bare, tenant_name

PortalAccess = Literal["any_link", "writable_link"]
"""A portal link's token, and no key, opens these routes."""
Access = Scope | PortalAccess | Literal["public", "receipt_token"]
Tenancy = Literal["one", "one_or_all", "filter", "none"]
"""What `?tenant=` does on a route. With `filter` it narrows what the key reaches, and with `none` it is refused."""
Answers = Mapping[int, type[View] | UnionType | None]
"""The shape of the answer for each status. A union, such as `A | B`, means either."""


@dataclass(frozen=True)
class Call:
    app: App
    caller: Caller
    selected: TenantId | None
    """The tenant that the call is for. None if it is for all that the key reaches."""
    account: str | None
    """The AWS account that the stack is in, if the gateway says."""
    idempotency_key: str | None
    trace: dict[str, str] | None
    base_url: str
    """Where customers reach the API."""
    portal_link: PortalLink | None

    @property
    def scope(self) -> Scope:
        return self.caller.scope

    @property
    def by(self) -> str:
        return self.caller.name

    @property
    def tenant(self) -> TenantId:
        """On a route that is always for one."""
        assert self.selected is not None
        return self.selected

    @property
    def link(self) -> PortalLink:
        """On one of the portal's routes."""
        assert self.portal_link is not None
        return self.portal_link

    def audited(self, action: AuditAction, target: Qualified | None) -> AbstractContextManager[None]:
        return self.audited_in(action, tenant_name(self.tenant), bare(target))

    @contextmanager
    def audited_in(self, action: AuditAction, tenant: str | None, target: str | None) -> Iterator[None]:
        """Logs the block's change, unless it was refused. After a 503 it may have been stored, so that is logged."""
        try:
            yield
        except Unavailable:
            audit(self.app.telemetry, action, tenant, target, self.by)
            raise
        audit(self.app.telemetry, action, tenant, target, self.by)

    def after(self, listing: object, query: Paging) -> str | None:
        """Where a list goes on. `listing` tells it from the tenant's other lists."""
        return self.app.cursors.decode((listing, self.selected), query.cursor, tuple[str])[0] if query.cursor else None

    def after_name(self, listing: object, query: Paging) -> Qualified | None:
        """For a list whose cursors hold a qualified name."""
        return Qualified(after) if (after := self.after(listing, query)) else None

    def cursor(self, listing: object, last: str | None) -> str | None:
        return None if last is None else self.app.cursors.encode((listing, self.selected), last)


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    content_type: str = "application/json"
    headers: Mapping[str, str] = field(default_factory=dict)


def reply(view: View, status: int = 200, *, body_from: Message | None = None) -> Reply:
    """`body_from` is the message whose body the answer includes, if the caller may see it and it has been read."""
    document = view.as_json()
    return Reply(status, with_body(document, body_from) if body_from and not body_from.stored_body else document)


def refuse(problem: Problem, **headers: str) -> Reply:
    view = describe(problem)
    return Reply(view.status, view.as_json(), PROBLEM_TYPE, {**headers_for(view), **headers})


@dataclass(frozen=True, kw_only=True)
class Route:
    method: str
    path: str
    access: Access
    answers: Answers
    """Empty for a route that is not part of the documented API."""
    takes_idempotency_key: bool
    tenancy: Tenancy
    function: Callable[..., Reply]

    @property
    def body(self) -> type[Input] | None:
        shape: type[Input] | None = self.function.__annotations__.get("body")
        return shape

    @property
    def is_portal(self) -> bool:
        return self.access in get_args(PortalAccess)

    def qualifies(self, parameter: str) -> bool:
        return self.function.__annotations__[parameter] is Qualified

    @property
    def takes_every_tenant(self) -> bool:
        return self.method == "GET" and self.tenancy in ("one_or_all", "filter")

    @property
    def query(self) -> type[Input]:
        shape: type[Input] = self.function.__annotations__.get("query", Nothing)
        return shape


FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


class Routes(list[Route]):
    def add(
        self, method: str, path: str, access: Access, answers: Answers, *, keyed: bool = False, tenancy: Tenancy = "one"
    ) -> Callable[[FunctionT], FunctionT]:
        def declare(function: FunctionT) -> FunctionT:
            self.append(
                Route(
                    method=method,
                    path=path,
                    access=access,
                    answers=answers,
                    takes_idempotency_key=keyed,
                    tenancy=tenancy,
                    function=function,
                )
            )
            return function

        return declare
