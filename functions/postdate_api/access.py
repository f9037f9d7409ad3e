"""Who is calling, and for which tenant."""

from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from postdate.contract.errors import Conflict, Forbidden, Invalid, NotFound, Unauthorized
from postdate.contract.tenants import DEFAULT_TENANT, EVERY_TENANT, check_tenant
from postdate.server.app import App
from postdate.server.credentials.portal_links import PortalLink
from postdate.server.credentials.scopes import Caller
from postdate.server.credentials.signing import bad_receipt_url
from postdate.server.names import DEFAULT, TenantId, qualify
from postdate_api.routing import Access, Route

IAM_PREFIX = "/iam"
_NOBODY = Caller(scope="read", key_id="", name="")


def identify(
    app: App, event: APIGatewayProxyEventV2, access: Access, *, by_iam: bool
) -> tuple[Caller, PortalLink | None]:
    """Raises unless the caller may use a route with this access."""
    arn, header = _iam_arn(event) if by_iam else None, event.headers.get("authorization", "")
    if access == "public" or access == "receipt_token":
        return _NOBODY, None
    if access == "any_link" or access == "writable_link":
        link = app.portal_links.holder_of(header)
        if link.read_only and access == "writable_link":
            raise Forbidden("This link only lets you look; ask for one that allows changes.", code="read_only")
        return link.caller, link
    caller = app.api_keys.iam_caller(arn) if arn else app.api_keys.holder_of(header)
    caller.require_scope(access)
    return caller, None


def _iam_arn(event: APIGatewayProxyEventV2) -> str:
    """Only API Gateway writes this part of the event, and only on a route where it has checked a signature."""
    match event.raw_event.get("requestContext"):
        case {"authorizer": {"iam": {"userArn": str(arn)}}} if arn:
            return arn
    fix = f"sign the request with SigV4 and send it to a deployed stack, or use an API key without {IAM_PREFIX}"
    raise Unauthorized(f"API Gateway gave no IAM identity with this request; {fix}.")


def named_tenant(route: Route, text: str | None) -> str | None:
    """The value of `?tenant=`, checked."""
    if text is None:
        return None
    if text.strip() == EVERY_TENANT:
        if route.takes_every_tenant:
            return EVERY_TENANT
        raise Invalid("can be `*` only on a list or a count; name one tenant", field="tenant")
    try:
        return check_tenant(text.strip())
    except ValueError as error:
        raise Invalid(str(error), field="tenant") from None


def same_tenant(in_query: str | None, in_body: str | None) -> str | None:
    if in_query and in_body and in_query != in_body:
        raise Invalid(f"is `{in_body}` in the body, but `{in_query}` in the query; keep one", field="tenant")
    return in_query or in_body


def select_tenant(app: App, route: Route, caller: Caller, name: str | None) -> TenantId | None:
    """None if the call is for all that the key reaches. The key is checked first, so it learns of no other tenant."""
    reach = caller.reach
    if name == EVERY_TENANT:
        caller.require_whole_stack("`?tenant=*`")
        return None
    if name is not None:
        caller.require_tenant(name)
        return reach.tenant or app.tenants.id_of(name)
    if reach.tenant or route.tenancy in ("filter", "none"):
        return reach.tenant
    if reach.prefix:
        raise Forbidden(f"Your key is for the tenants `{reach.text}`, so each call has to name one with `?tenant=`.")
    return DEFAULT


def receipt_tenant(app: App, name: str | None, delivery_id: str, token: str) -> TenantId:
    """A receipt needs no key, so a wrong URL gets the same answer whether or not its tenant exists."""
    try:
        tenant = app.tenants.id_of(name or DEFAULT_TENANT)
    except (NotFound, Conflict):
        raise bad_receipt_url() from None
    app.receipts.check_token(qualify(tenant, delivery_id), token)
    return tenant
