"""The clients that a deployed function makes. Local mode and most tests bring their own."""

import re
from pathlib import Path
from types import SimpleNamespace

import boto3
import pytest

from postdate import server
from postdate.server.aws import clients

_SOURCE = "".join(path.read_text("utf-8") for path in Path(server.__file__).parent.rglob("*.py"))
CALLED_SERVICES = sorted(set(re.findall(r'aws\.(?:call|client)\(\s*"(\w+)"', _SOURCE)))


@pytest.fixture(autouse=True)
def own_session(monkeypatch):
    monkeypatch.setenv("AWS_ACCOUNT_ID", "123456789012")  # DynamoDB then has a host for the account.
    monkeypatch.setattr(clients, "_default_session", clients._default_session.__wrapped__)


def test_each_service_that_the_server_calls_has_a_client():
    made = [clients.default_client(service).meta.service_model.service_name for service in CALLED_SERVICES]
    assert made == CALLED_SERVICES
    assert "dynamodb" in made


def test_no_other_service_is_looked_for():
    assert clients._default_session().get_available_services() == CALLED_SERVICES


def requests_of(client, operation, parameters):
    """The URL and body of two calls. Each is answered here, before anything is signed or sent."""
    seen = []

    def answer(params, **_):
        seen.append((params["url"], params["body"]))
        return SimpleNamespace(status_code=200), {}

    client.meta.events.register("before-call", answer)
    for _ in range(2):
        getattr(client, operation)(**parameters)
    return seen


@pytest.mark.parametrize(
    ("service", "operation", "parameters"),
    [
        ("dynamodb", "get_item", {"TableName": "table", "Key": {"pk": {"S": "a"}}}),
        ("dynamodb", "batch_get_item", {"RequestItems": {"table": {"Keys": [{"pk": {"S": "a"}}]}}}),
        ("sqs", "send_message", {"QueueUrl": "queue", "MessageBody": "{}"}),
        ("s3", "get_object", {"Bucket": "bucket", "Key": "a/b"}),
    ],
)
def test_a_call_goes_where_a_stock_client_would_send_it(service, operation, parameters):
    ours = requests_of(clients.default_client(service), operation, parameters)
    assert len(ours) == 2
    assert ours == requests_of(boto3.Session().client(service), operation, parameters)
