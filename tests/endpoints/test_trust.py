"""`ca_pem` and `public_only`: which certificates and addresses an endpoint's connections accept."""

import ssl
import textwrap

import pytest
import trustme

from tests.endpoints.test_oauth import TokenServer, deliver
from tests.support.shortcuts import refusal

CA, OTHER_CA = trustme.CA(), trustme.CA()
PEM, OTHER_PEM = (ca.cert_pem.bytes().decode() for ca in (CA, OTHER_CA))
CRM = "/v1/endpoints/crm"


def tls_receiver(rig, *script, ca=CA, name="127.0.0.1"):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    ca.issue_cert(name).configure_cert(context)
    return rig.receiver(*script, tls=context)


def first_error(rig, delivery_id):
    return rig.read(delivery_id)["attempts"][0]["error"]


def test_a_ca_is_trusted_by_its_endpoint_alone_even_while_a_connection_is_open(quick_rig):
    rig = quick_rig
    receiver = tls_receiver(rig)
    for name, ca_pem in {"crm": PEM, "plain": None, "other": OTHER_PEM}.items():
        rig.ok("PUT", f"/v1/endpoints/{name}", {"url": receiver.url, "ca_pem": ca_pem})
    for other in ({"endpoint": "plain"}, {"endpoint": "other"}, {"endpoint": None, "url": receiver.url}):
        assert rig.outcomes(deliver(rig)) == ["accepted"]
        assert "CERTIFICATE_VERIFY_FAILED" in first_error(rig, deliver(rig, **other))
    rig.ok("PATCH", CRM, {"ca_pem": None})
    assert "CERTIFICATE_VERIFY_FAILED" in first_error(rig, deliver(rig))
    assert len(receiver.requests) == 3


def test_the_host_name_is_still_checked(quick_rig):
    quick_rig.ok("PUT", CRM, {"url": tls_receiver(quick_rig, name="other.test").url, "ca_pem": PEM})
    assert "mismatch" in first_error(quick_rig, deliver(quick_rig))


def test_an_intermediate_ca_will_do_and_the_token_url_is_covered(quick_rig):
    rig, intermediate = quick_rig, CA.create_child_ca()
    server = TokenServer(rig)
    auth = server.auth | {"token_url": tls_receiver(rig, server.issue, ca=OTHER_CA).url}
    url = tls_receiver(rig, server.protect, ca=intermediate).url
    rig.ok("PUT", CRM, {"url": url, "auth": auth, "ca_pem": intermediate.cert_pem.bytes().decode() + OTHER_PEM})
    assert rig.outcomes(deliver(rig)) == ["accepted"]


def test_a_pool_that_is_dropped_lets_its_request_finish(quick_rig, monkeypatch):
    rig = quick_rig
    monkeypatch.setattr("postdate.server.sending.transports.http.MAX_POOLS", 1)

    def drop_the_pool(request):
        rig.app.executor.sender.transports.http.for_endpoint(rig.app.endpoints.find("other"), rig.app.settings.policy)
        return 200

    url = tls_receiver(rig, drop_the_pool).url
    rig.ok("PUT", CRM, {"url": url, "ca_pem": PEM})
    rig.ok("PUT", "/v1/endpoints/other", {"url": url, "ca_pem": OTHER_PEM})
    assert rig.outcomes(deliver(rig)) == ["accepted"]


@pytest.mark.parametrize(
    "pasted",
    [
        "\ufeff" + PEM.replace("\n", "\r\n"),
        textwrap.indent(PEM, "    "),
        PEM.replace("\n", " "),
        PEM.replace("\n", "\\n"),
        f"subject=CN = Büro CA\n{PEM}\n# again\n{PEM}",
    ],
    ids=["windows", "indented", "one line", "escaped", "with notes"],
)
def test_a_certificate_reads_back_the_same_however_it_was_pasted(quick_rig, pasted):
    assert quick_rig.ok("PUT", CRM, {"url": quick_rig.receiver().url, "ca_pem": pasted})["ca_pem"] == PEM


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        (PEM + CA.private_key_pem.bytes().decode(), "private key"),
        ("/etc/ssl/ca.pem", "whole PEM certificates"),
        ("", "whole PEM certificates"),
        (PEM + OTHER_PEM[:200], "whole PEM certificates"),
        (PEM[:92] + PEM[157:], "cannot be read"),
        ("-----BEGIN CERTIFICATE-----\n-----END CERTIFICATE-----", "cannot be read"),
        (PEM * 200, "is over 16384 bytes"),
    ],
    ids=["key", "file name", "empty", "cut", "line lost", "hollow", "huge"],
)
def test_a_malformed_certificate_is_refused_with_the_cause(quick_rig, pasted, cause):
    refused = quick_rig.api.put(CRM, json={"url": quick_rig.receiver().url, "ca_pem": pasted})
    assert (refused.status_code, refused.json()["field"]) == (422, "ca_pem")
    assert cause in refused.text and "MI" not in refused.text


def test_public_only_refuses_an_allowed_network_when_it_is_set(quick_rig):
    receiver = quick_rig.receiver()
    for url in (receiver.url, receiver.url.replace("127.0.0.1", "localhost")):
        assert refusal(quick_rig.api.put(CRM, json={"url": url, "public_only": True})) == (422, "forbidden_address")
    quick_rig.ok("PUT", CRM, {"url": receiver.url})
    assert refusal(quick_rig.api.patch(CRM, json={"public_only": True})) == (422, "forbidden_address")


def test_public_only_does_not_reuse_a_connection_to_a_private_address(quick_rig):
    rig = quick_rig
    receiver = rig.receiver()
    rig.dns["customer.test"] = ["127.0.0.1"]
    url = f"http://customer.test:{receiver.port}/hook"
    rig.ok("PUT", "/v1/endpoints/inside", {"url": url})
    rig.ok("PUT", CRM, {"url": url, "public_only": True})
    inside, customer = deliver(rig, "inside"), deliver(rig)
    assert (rig.ending(inside), rig.ending(customer)) == (("delivered", None), ("dead", "forbidden_address"))
    assert receiver.ids() == [inside]
