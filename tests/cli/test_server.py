import asyncio
import json
import re
import socket
import sys
import time
from pathlib import Path
from secrets import token_hex

import boto3
import pytest
from ministack.services import cloudformation

from postdate.local.emulator import ministack
from postdate.local.server import LocalServer
from tests.cli.conftest import data, run
from tests.support.receiver import DROP, Say


def announce(url, key="local-key"):
    Path(".postdate").mkdir(exist_ok=True)
    Path(".postdate/server.json").write_text(json.dumps({"url": url, "api_key": key}))


@pytest.fixture
def deploy(listen, monkeypatch):
    """Makes a stack with Postdate's outputs, on an emulator that boto3 reaches over loopback."""

    async def create_or_describe(request):
        answer = await cloudformation.handle_request("POST", "/", request.headers, request.body, {})
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})  # The stack is made in the background.
        return answer

    def emulate(request):
        if target := request.headers.get("x-amz-target"):
            status, headers, body = ministack("secretsmanager", target, request.body, time.time())
        else:
            status, headers, body = asyncio.run(create_or_describe(request))
        return Say(status, body if isinstance(body, bytes) else body.encode(), headers)

    monkeypatch.setenv("AWS_ENDPOINT_URL", listen(emulate).origin)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, "none")

    def make(url=None, key="unused"):
        name = f"postdate-{token_hex(4)}"
        secret = {"Type": "AWS::SecretsManager::Secret", "Properties": {"Name": name, "SecretString": key}}
        outputs = {"ApiUrl": {"Value": url}, "RootKeySecretArn": {"Value": {"Ref": "Key"}}} if url else {}
        template = json.dumps({"Resources": {"Key": secret}, "Outputs": outputs})
        boto3.Session().client("cloudformation").create_stack(StackName=name, TemplateBody=template)
        return name

    return make


def test_a_local_mode_in_this_folder_is_found_while_it_runs():
    with LocalServer(data=Path(".postdate")) as server:
        assert server.url in run("status").stdout
    assert "No server found: run `postdate dev`" in run("status", exits=2).stderr


def test_the_environment_comes_before_local_mode(local, listen):
    announce((other := listen()).origin)
    assert local.url in run("status").stdout
    assert other.requests == []


@pytest.mark.parametrize("variable", ["POSTDATE_URL", "POSTDATE_API_KEY"])
def test_half_an_environment_is_not_made_whole_from_local_mode(listen, monkeypatch, variable):
    listener = listen()
    announce(listener.origin)
    monkeypatch.setenv(variable, listener.origin)
    assert "set both, or neither" in run("status", exits=2).stderr
    assert listener.requests == []


def test_a_file_that_local_mode_did_not_write_is_refused(monkeypatch):
    monkeypatch.setattr("postdate.cli.session.Client", lambda *_, **__: pytest.fail("the file was trusted"))
    announce("https://postdate.test")
    assert "points away from this machine" in run("status", exits=2).stderr
    Path(".postdate/server.json").write_text("[")
    assert "Cannot read" in run("status", exits=2).stderr


def test_a_stack_gives_both_url_and_key_whatever_else_is_set(local, listen, deploy, monkeypatch):
    stack, other = deploy(local.url, local.api_key), listen()
    monkeypatch.setenv("POSTDATE_URL", other.origin)
    monkeypatch.setenv("POSTDATE_API_KEY", "another-key")
    local.inbox.status = 400
    local.client.send(local.inbox.url)
    local.advance()
    assert f"postdate list --state dead --stack {stack}" in run(f"status --stack {stack}").stderr
    assert data(f"--stack {stack} --region us-east-1 keys list")["items"] == []
    assert other.requests == []


def test_an_iam_caller_needs_only_the_stacks_url(listen, deploy, monkeypatch):
    gateway = listen(Say(200, b'{"items": [], "cursor": null}'))
    stack = deploy(gateway.origin, "the-root-key")
    monkeypatch.setattr("postdate.cli.aws.Account.url_and_root_key", lambda *_: pytest.fail("it read the root key"))
    said = run(f"--aws endpoints --stack {stack} --tenant acme").stderr
    assert f"postdate endpoints put NAME URL --stack {stack} --aws --tenant acme" in said
    (request,) = gateway.requests
    assert request.path.startswith("/iam/v1/endpoints?tenant=acme")
    assert re.match(
        "AWS4-HMAC-SHA256 Credential=testing/[0-9]+/us-east-1/execute-api", request.headers["authorization"]
    )


def test_an_iam_caller_may_name_a_url_a_profile_and_a_region(listen, monkeypatch):
    gateway = listen(Say(403, b'{"message":"Forbidden"}'))
    announce(gateway.origin)
    assert "--aws needs a deployed stack" in run("list --aws", exits=2).stderr
    Path("credentials").write_text("[team]\naws_access_key_id = teams-key\naws_secret_access_key = dummy\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "credentials")
    monkeypatch.setenv("AWS_CONFIG_FILE", "none")
    monkeypatch.setenv("POSTDATE_URL", gateway.origin)
    assert "execute-api:Invoke" in run("list --aws --profile team --region eu-west-1", exits=5).stderr
    assert re.search("=teams-key/[0-9]+/eu-west-1/", gateway.requests[0].headers["authorization"])
    assert re.fullmatch("Error: .*nobody.*\n", run("list --aws --profile nobody", exits=2).stderr)


def test_a_stack_that_cannot_be_used_is_one_line(deploy, monkeypatch):
    for arguments, cause in {
        "--stack missing": "stack missing in us-east-1: .*does not exist",
        f"--stack {deploy()}": "has no ApiUrl",
        "--stack ''": "is empty",
        "--stack a --profile nobody": "nobody",
        "--region eu-west-1": "name it with --stack",
    }.items():
        assert re.fullmatch(f"Error: .*{cause}.*\n", run(f"status {arguments}", exits=2).stderr)
    monkeypatch.setitem(sys.modules, "boto3", None)
    assert "needs the `aws` extra" in run("status --stack a", exits=2).stderr


def test_an_unreachable_server_is_one_line():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        announce(url := f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        said = run("list", exits=6).stderr
        assert re.fullmatch(f"Error: No answer from {url}: .*refused. Is `postdate dev` running[?]\n", said)


def test_a_wrong_key_is_one_line_or_one_object(local, monkeypatch):
    monkeypatch.setenv("POSTDATE_API_KEY", "wrong")
    assert re.fullmatch("Error: The API key is wrong.*\n", run("list", exits=5).stderr)
    said = run("list --json", exits=5)
    assert (said.stdout, json.loads(said.stderr)["error"]["code"]) == ("", "unauthorized")


def test_a_send_that_lost_its_server_says_how_to_repeat_it_safely(listen):
    announce((server := listen(DROP)).origin)
    (key,) = re.findall(r"--idempotency-key (\w+)", run(f"send {server.url}", exits=6).stderr)
    assert [request.headers["idempotency-key"] for request in server.requests] == [key] * 4


def test_a_servers_error_is_shown_as_text(listen):
    problem = {"type": "", "title": "", "status": 409, "code": "c", "detail": "[/x]\x1b[2J\nOK"}
    announce(listen(Say(409, json.dumps(problem).encode())).origin)
    assert run("list", exits=4).stderr == "Error: [/x]\\x1b[2J\\nOK\n"
