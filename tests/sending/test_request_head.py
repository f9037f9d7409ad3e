"""The headers that the HTTP transport adds. httpx is the reference, and no request is sent."""

import httpx
import pytest

from postdate.server.sending.transports.exchange import Request
from postdate.server.sending.transports.http import _outgoing


def headers_of(method, url, body=b"", **headers):
    request = Request(method=method, url=url, headers=headers, body=body)
    return sorted(_outgoing(request, httpx.URL(url)).headers)


@pytest.mark.parametrize(
    "url", ["https://a.example:443/x", "https://A.example:8443", "http://[2001:db8::1]:81/", "https://bücher.example/é"]
)
def test_the_host_is_written_as_httpx_writes_it(url):
    assert headers_of("GET", url) == httpx.Request("GET", url).headers.raw


@pytest.mark.parametrize("body", [b"", b"text"])
@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "PATCH", "DELETE"])
def test_a_length_is_sent_when_httpx_would_send_one(method, body):
    url = "https://a.example/"
    assert headers_of(method, url, body) == sorted(httpx.Request(method, url, content=body).headers.raw)


@pytest.mark.parametrize(
    ("user", "encoded"), [("key", b"a2V5Og=="), (":secret", b"OnNlY3JldA=="), ("a%40b:%C3%A9", b"YUBiOsOp")]
)
def test_a_user_in_the_url_replaces_any_authorization(user, encoded):
    headers = headers_of("GET", f"https://{user}@a.example/", authorization="Bearer other")
    assert headers == [(b"Authorization", b"Basic " + encoded), (b"Host", b"a.example")]
