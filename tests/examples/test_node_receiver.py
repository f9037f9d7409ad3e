import base64
import os
import subprocess
import time

import httpx
import pytest

from postdate.contract.limits import MAX_BODY_BYTES
from postdate.contract.signing_secrets import secret_text
from postdate.server.credentials.signing import signature_headers
from tests.examples.node import VERIFY, needs_node, verifying_receiver

pytestmark = needs_node


@pytest.fixture
def url(local_postdate):
    with verifying_receiver() as url:
        yield url


def test_it_accepts_any_bytes_until_its_secret_is_retired(local_postdate, url):
    client = local_postdate.client

    def status(**content):
        made = client.send(url, **content)
        local_postdate.advance()
        return client.get(made.id).attempts[0].status

    assert [status(payload={"name": "Zoë"}), status(body=b"\xff\0"), status()] == [204] * 3
    assert status(body="x" * MAX_BODY_BYTES) == 204
    client.rotate_signing_secret(overlap="1h")
    assert status(payload=1) == 204
    local_postdate.advance("2h")
    assert status(payload=1) == 401


def test_it_refuses_what_is_changed_old_or_unsigned(local_postdate, url):
    key, now = base64.b64decode(local_postdate.signing_secret.removeprefix("whsec_")), int(time.time())
    good, old = (signature_headers([key], "a", seconds, b"{}") for seconds in (now, now - 600))
    requests = [(b"{}", good), (b"{ }", good), (b"{}", old), (b"{}", {}), (b"{}", {**good, "webhook-signature": "v1,"})]
    with httpx.Client(trust_env=False, timeout=60) as http:
        statuses = [http.post(url, content=body, headers=headers).status_code for body, headers in requests]
    assert statuses == [204, 401, 401, 401, 401]


def test_it_takes_the_tenant_from_the_signed_id():
    key = bytes(range(32))
    environment = {**os.environ, "PORT": "0", "POSTDATE_SIGNING_SECRET": secret_text(key)}
    with subprocess.Popen(VERIFY, env=environment, stdout=subprocess.PIPE, text=True) as node:
        try:
            url = node.stdout.readline().strip()
            for id in ("customer:1/a", "a"):
                headers = signature_headers([key], id, int(time.time()), b"") | {"Postdate-Tenant": "other"}
                httpx.post(url, headers=headers, trust_env=False, timeout=60).raise_for_status()
            said = [node.stdout.readline() for _ in range(2)]
        finally:
            node.terminate()
    assert said == [
        "verified customer:1/a, 0 bytes: delivery a of customer:1\n",
        "verified a, 0 bytes: delivery a of default\n",
    ]


def test_it_does_not_start_without_a_secret():
    environment = {**os.environ, "PORT": "0", "POSTDATE_SIGNING_SECRET": ""}
    ended = subprocess.run(VERIFY, env=environment, capture_output=True, text=True, timeout=60)
    assert (ended.returncode, "Set POSTDATE_SIGNING_SECRET" in ended.stderr) == (1, True)
