"""A client acts in the tenant that it was given, and in no other."""

import asyncio
from datetime import timedelta

import httpx
import pytest

from postdate import AsyncClient, Client, Forbidden, InvalidArgument, InvalidRequest, NotConfigured, UnknownTenant
from tests.client.conftest import URL, lose_answer
from tests.client.test_whole_api import use_bulk, use_deliveries, use_endpoints, use_schedules
from tests.support.rig import ROOT_KEY


@pytest.fixture
def dead_letters(client, wire):
    """The same one in three tenants."""
    receiver = wire.rig.receiver(400)
    for tenant in ("default", client.put_tenant("acme").name, client.put_tenant("globex").name):
        client.for_tenant(tenant).send(receiver.url, id="a")
    wire.rig.advance()


def dead_in(client):
    return sorted(delivery.tenant for delivery in client.for_tenant("*").list(state="dead"))


def test_every_call_names_the_tenant_unless_its_route_has_no_tenants_data(client, wire):
    acme = client.for_tenant(client.put_tenant("customer:1").name)
    wire.requests.clear()
    for use in (use_deliveries, use_bulk, use_endpoints, use_schedules):
        use(acme, wire.rig)
    acme.revoke_key(acme.create_key("read").id)
    assert {request.url.params.get("tenant") for request in wire.requests} == {"customer:1"}
    assert (acme.health().status, acme.get_tenant("default").state) == ("ok", "active")
    assert (client.tenant, client.count(state="any").total) == (None, 0)


@pytest.mark.parametrize("tenant", [None, "", " ", "a/b", "a&tenant=b", "customer:*", 42, False, "x" * 129])
def test_a_bad_tenant_is_refused_before_any_request(client, wire, tenant):
    for call in (client.for_tenant, lambda name: client.list(tenant=name), lambda name: client.cancel_all(tenant=name)):
        with pytest.raises(InvalidArgument, match=r"^tenant: "):
            call(tenant)
    assert wire.requests == []


def test_a_causes_selector_acts_in_its_own_tenant(either, dead_letters):
    everyone = either.for_tenant("*")
    causes = {cause.selector["tenant"]: cause.selector for cause in everyone.count(state="dead", by="cause").items}
    assert [delivery.tenant for delivery in everyone.list(**causes["globex"])] == ["globex"]
    assert (everyone.cancel_all(**causes["default"]), dead_in(either)) == (1, ["acme", "globex"])
    assert (either.replay_all(**causes["acme"]), dead_in(either)) == (1, ["globex"])


def test_a_selector_for_another_tenant_and_an_action_on_all_are_refused(client, dead_letters):
    (cause,) = client.for_tenant("acme").count(state="dead", by="cause").items
    for other in (client.for_tenant("globex"), client.for_tenant("default")):
        for call in (other.list, other.count, other.cancel_all, other.replay_all, other.erase_all):
            with pytest.raises(InvalidArgument, match="is acme, but this client is for"):
                call(**cause.selector)
    with pytest.raises(InvalidArgument, match="only for lists and counts"):
        client.for_tenant("*").cancel_all(state="dead", all=True)
    with pytest.raises(InvalidRequest):
        client.for_tenant("*").cancel("a")
    assert dead_in(client) == ["acme", "default", "globex"]


@pytest.mark.parametrize("call", ["delete_endpoint", "delete_schedule", "revoke_key"])
def test_an_unknown_tenant_after_a_lost_answer_is_not_a_finished_delete(client, wire, call):
    wire.inject(lose_answer)
    with pytest.raises(UnknownTenant):
        getattr(client.for_tenant("acne"), call)("a")


def test_keys_take_a_tenant_and_an_expiry(client, wire):
    acme = client.for_tenant(client.put_tenant("acme").name)
    made = acme.create_key("write", expires_after=timedelta(days=1))
    assert (made.tenant, made.expires_at - made.created_at) == ("acme", timedelta(days=1))
    prefix = client.create_key("read", tenant="customer:*", expires_at=made.expires_at)
    assert (prefix.tenant, prefix.expires_at) == ("customer:*", made.expires_at)
    assert [key.id for key in acme.list_keys()] == [made.id]
    with pytest.raises(Forbidden):
        Client(URL, made.key, transport=wire.transport).for_tenant("default").count()


def test_no_slip_makes_a_key_for_the_whole_stack(client):
    for tenant in (None, "", "*", "default"):
        with pytest.raises((InvalidArgument, InvalidRequest)):
            client.create_key("admin", tenant=tenant)
    for tenant in ("*", "default"):
        with pytest.raises(InvalidRequest):
            client.for_tenant(tenant).create_key("admin")
    assert list(client.list_keys()) == []


def test_the_variable_goes_with_the_url_and_the_key_in_the_environment(monkeypatch):
    monkeypatch.setenv("POSTDATE_URL", URL)
    monkeypatch.setenv("POSTDATE_API_KEY", ROOT_KEY)
    monkeypatch.setenv("POSTDATE_TENANT", '"acme"')
    unused = {"transport": httpx.MockTransport(pytest.fail)}
    made = [Client(*given, **unused) for given in ((), (URL,), (None, "key"), (URL, "key"))]
    assert [client.tenant for client in made] == ["acme", "acme", "acme", None]
    assert repr(made[0].for_tenant("globex")) == f"Client('{URL}').for_tenant('globex')"
    for text in ("", " ", "''", "a b"):
        monkeypatch.setenv("POSTDATE_TENANT", text)
        with pytest.raises(NotConfigured, match=r"^POSTDATE_TENANT: "):
            Client(**unused)


def test_only_the_parent_closes_the_shared_connections(client):
    with client.for_tenant("default") as child:
        child.health()
    assert client.health().status == "ok"
    client.close()
    with pytest.raises(RuntimeError, match="closed"):
        child.health()


def test_only_the_async_parent_closes_them(wire):
    async def use():
        async with AsyncClient(URL, ROOT_KEY, transport=wire.transport) as parent:
            async with parent.for_tenant("default") as child:
                await child.health()
            await parent.health()
        await child.health()

    with pytest.raises(RuntimeError, match="closed"):
        asyncio.run(use())
    assert len(wire.requests) == 2
