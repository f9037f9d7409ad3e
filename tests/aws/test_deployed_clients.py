"""The clients that a deployed function makes. Local mode and most tests bring their own."""

import re
from pathlib import Path

import pytest

from postdate import server
from postdate.server.aws import clients

_SOURCE = "".join(path.read_text("utf-8") for path in Path(server.__file__).parent.rglob("*.py"))
CALLED_SERVICES = sorted(set(re.findall(r'aws\.(?:call|client)\(\s*"(\w+)"', _SOURCE)))


@pytest.fixture(autouse=True)
def own_session(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
    monkeypatch.setattr(clients, "_default_session", clients._default_session.__wrapped__)


def test_each_service_that_the_server_calls_has_a_client():
    made = [clients.default_client(service).meta.service_model.service_name for service in CALLED_SERVICES]
    assert made == CALLED_SERVICES
    assert "dynamodb" in made


def test_no_other_service_is_looked_for():
    assert clients._default_session().get_available_services() == CALLED_SERVICES
