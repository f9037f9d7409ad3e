"""What a program sees when it imports the package, type-checks against it or tests with it."""

import inspect
import os
import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from unittest.mock import create_autospec

import pytest

import postdate
from postdate import AsyncClient, Client

ROOT = Path(__file__).parents[2]


def run(*arguments, cwd, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, timeout=300)


def test_imports_load_no_more_than_they_need(tmp_path):
    program = """
import sys
def loaded():
    print(sorted({"postdate.client", "httpx", "boto3", "rich", "ministack"} & set(sys.modules)))
from postdate import contract, pytest_plugin
loaded()
from postdate import Client, verify
print({"postdate.client", "boto3", "botocore", "typer", "ministack"} & set(sys.modules))
"""
    assert run("-c", program, cwd=tmp_path).stdout.splitlines() == ["[]", "{'postdate.client'}"]


def test_every_public_name_can_be_found():
    assert all(getattr(postdate, name).__name__ == name for name in postdate.__all__)
    assert {"Client", "AsyncClient", "verify"} <= set(dir(postdate))
    assert not hasattr(postdate, "Clinet")


def test_calls_look_like_ordinary_methods_to_help_and_to_mocks():
    assert inspect.iscoroutinefunction(AsyncClient.send)
    assert not inspect.iscoroutinefunction(Client.send)
    assert Client.send.__doc__.startswith("Schedule a delivery")
    mock = create_autospec(Client, instance=True)
    mock.cancel("a", block=True)
    with pytest.raises(TypeError):
        mock.cancel("a", blocks=True)


def test_both_clients_are_precisely_typed(tmp_path):
    program = """
from collections.abc import AsyncIterator, Iterator
from datetime import timedelta
from typing import assert_type
from postdate import AsyncClient, BulkCount, Client, DeliveryView, Page, Receipt, RunView, Webhook, verify
from postdate import EndpointEvent, RunEvent

async def use(client: Client, later: AsyncClient) -> None:
    assert_type(client.send("u", {"a": 1}, delay=timedelta(1), retry={"delays": [1, "5m"]}), DeliveryView)
    assert_type(await later.send(endpoint="e", debounce={"key": "k"}), DeliveryView)
    assert_type(client.send_many([{"url": "u", "payload": 1}]), list[DeliveryView])
    assert_type(await later.cancel_all(tag="t"), BulkCount)
    assert_type(next(client.list(state="dead")), DeliveryView)
    assert_type([run async for run in later.list_runs("s")], list[RunView])
    iterators: tuple[Iterator[DeliveryView], AsyncIterator[RunView]] = client.list(), later.list_runs("s")
    assert_type(client.list().page(), Page[DeliveryView])
    assert_type((await later.list_runs("s").page("cursor")).items, list[RunView])
    assert_type(verify(b"", {"a": "b"}).postdate_event(), EndpointEvent | RunEvent | None)
    assert_type(verify(b"", {"a": "b"}), Webhook)
    assert_type(later.for_tenant("acme"), AsyncClient)
    client.for_tenant(None)  # arg-type
    client.create_key("read", tenant=None)  # arg-type
    client.send("u", dealy=5)  # call-arg
    client.list(state="gone")  # arg-type
    client.list(tag=None)
    client.cancel_all(tag="t", as_of=client.cancel_all(tag="t", dry_run=True).as_of)
    client.cancel_all(tag=None)  # arg-type
    client.replay_all(endpoint=None)  # arg-type
    client.erase_all(ids=None)  # arg-type
    client.cancel_all(topic=None)  # arg-type
    client.create_portal_link(read_only=None)  # arg-type
    later.cancel("a")  # unused-coroutine
    Receipt("u").failed(retry="no")  # arg-type
"""
    (tmp_path / "program.py").write_text(program)
    # Without the installed packages, which are most of mypy's work and none of what is checked here.
    options = ["--strict", "--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
    report = run("-m", "mypy", *options, "program.py", cwd=tmp_path, MYPYPATH=str(ROOT / "shared")).stdout
    expected = [(str(n), line.split("# ")[1]) for n, line in enumerate(program.split("\n"), 1) if "# " in line]
    assert re.findall(r"program.py:(\d+): error: .*\[([a-z-]+)\]", report) == expected, report


@pytest.mark.parametrize("name", ["test_the_reminder_waits_three_days", "test_each_customer_gets_its_own"])
def test_the_manuals_own_tests_pass(local_postdate, name):
    (example,) = re.findall(rf"```python\n([^`]*def {name}[^`]*)```", (ROOT / "docs/client.md").read_text())
    exec(example, defined := {})
    defined[name](local_postdate)


def test_the_fixtures_inbox_can_fail_and_its_timers_be_disturbed(local_postdate):
    client, inbox = local_postdate.client, local_postdate.inbox
    client.put_endpoint("acme", inbox.url, retry={"delays": ["1h"]})
    inbox.status = 529  # Not one that Python has a name for.
    made = client.send(endpoint="acme", delay="10m")
    assert (client.duplicate_timers() > 0, client.drop_timers() > 0) == (True, True)
    local_postdate.advance("30m")
    inbox.status = 200
    local_postdate.advance_to(local_postdate.now() + timedelta(hours=2), outage=True)
    assert [webhook.attempt for webhook in inbox.received] == [1, 2]
    assert [attempt.status for attempt in client.get(made.id).attempts] == [529, 200]


def test_without_the_local_extra_only_tests_that_use_the_fixture_fail(tmp_path):
    (tmp_path / "conftest.py").write_text("import sys\nsys.modules['uvicorn'] = None\n")
    (tmp_path / "test_app.py").write_text("def test_other(): pass\ndef test_reminder(local_postdate): pass\n")
    plugin = ["-p", "postdate.pytest_plugin"]
    report = run("-m", "pytest", "-q", *plugin, cwd=tmp_path, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1").stdout
    assert "1 passed, 1 error" in report
    assert "needs Postdate's `local` extra" in report
