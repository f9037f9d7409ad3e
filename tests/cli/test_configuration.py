"""`postdate apply` and `postdate export`."""

import re
import tomllib
from pathlib import Path

import pytest
import trustme

from postdate.cli import shapes
from postdate.cli.configuration.entries import SHAPES
from postdate.client import Client, Unreachable
from postdate.contract import jsontext
from tests.cli.conftest import data, run

SECRET = 'to"ken\\$1'
CA_PEM = trustme.CA().cert_pem.bytes().decode()
QUEUE = "arn:aws:sqs:us-east-1:123456789012:jobs"
FILE = """name = "billing"
[schedules.nightly]
endpoint = "billing"
cron = "30 2 * * *"
payload = { job = "cleanup", rate = 1.10, template = "$${name}" }

[endpoints.billing]
url = "${RECEIVER}/hook"
headers = { X-Token = "Bearer ${TOKEN}" }
"""


@pytest.fixture
def apply(local, monkeypatch):
    monkeypatch.setenv("RECEIVER", local.inbox.url)
    monkeypatch.setenv("TOKEN", SECRET)

    def apply(text, options="", *, how=data, encoding="utf-8", **more):
        Path("postdate.toml").write_text(text, encoding=encoding, newline="")
        return how(f"apply postdate.toml {options}", **more)

    return apply


def plan(result):
    return [" ".join([change["action"], change["name"], *change["fields"]]) for change in result["changes"]]


def names(local):
    return [item.name for item in (*local.client.list_endpoints(), *local.client.list_schedules())]


def test_a_file_is_applied_once_and_its_secret_reaches_only_the_receiver(local, apply, listen, monkeypatch):
    receiver = listen()
    monkeypatch.setenv("RECEIVER", receiver.origin)
    assert (plan(apply(FILE, "--dry-run")), names(local)) == (["create billing", "create nightly"], [])
    assert apply(FILE, how=run).output == "create endpoint billing\ncreate schedule nightly\nMade 2 changes.\n"
    assert apply(FILE) == {"changes": []}
    local.client.trigger_schedule("nightly")
    local.advance()
    (request,) = receiver.requests
    assert request.headers["x-token"] == f"Bearer {SECRET}"
    assert b'{"job":"cleanup","rate":1.10,"template":"${name}"}' in request.body
    monkeypatch.setenv("TOKEN", "another")
    assert apply(FILE, how=run).output == "update endpoint billing (headers.X-Token)\nMade 1 change.\n"


def test_every_way_of_saving_the_file_means_the_same(apply):
    apply(FILE)
    tables = FILE.replace(
        'headers = { X-Token = "Bearer ${TOKEN}" }', "[endpoints.billing.headers]\nX-Token = 'Bearer ${TOKEN}'"
    )
    as_json = re.sub(
        "payload = .*", """payload_json = '{"job": "cleanup", "rate": 1.10, "template": "$${name}"}'""", FILE
    )
    for text, encoding in [(FILE.replace("\n", "\r\n"), "utf-8-sig"), (tables, "utf-16"), (as_json, "utf-8")]:
        assert apply(text, encoding=encoding) == {"changes": []}


def test_send_hours_may_be_tomls_own_times(local, apply):
    apply(FILE.replace("cron =", 'send_hours = { from = 09:00:00, to = "20:00", timezone = "UTC" }\ncron ='))
    assert local.client.get_schedule("nightly").send_hours.from_ == "09:00"


def test_it_never_unpauses(local, apply):
    apply(FILE)
    local.client.pause_endpoint("billing")
    local.client.pause_schedule("nightly")
    assert plan(apply(FILE.replace("30 2", "30 3").replace("/hook", "/new"))) == [
        "update billing url",
        "update nightly cron",
    ]
    assert (local.client.get_endpoint("billing").state, local.client.get_schedule("nightly").state) == ("paused",) * 2


def test_a_file_with_any_error_changes_nothing_and_names_the_entry_and_the_field(local, apply, monkeypatch):
    monkeypatch.setenv("EMPTY", "")
    monkeypatch.setenv("WORD", "late")
    late = '[schedules.late]\nevery = "1h"\nendpoint = "billing"\n'
    for addition, cause in {
        late + "overlpa = 'skip'": "schedules.late: overlpa: is not known here; did you mean `overlap`",
        late + "cron = '@daily'": "schedules.late: every: cannot be used with `cron`",
        late + "headers = { x-token = 'a' }": "schedules.late: headers: 'x-token' is set by endpoint billing",
        late + "check_url = 'http://127.0.0.1:1/'": "schedules.late: check_url: must have the destination's",
        late + "payload = { a = ['${MISSING}'] }": "schedules.late: payload.a.0: the variable MISSING is not set",
        late + "path = '/a'": "schedules.late: path: needs `allow_paths` on endpoint billing",
        f"{late.replace('billing', 'q')}method = 'PUT'\n[endpoints.q]\narn = '{QUEUE}'": "schedules.late: method:",
        late + "body = '${EMPTY}'": "schedules.late: body: the variable EMPTY is empty",
        late + "timeout = '${WORD}'": "schedules.late: timeout: '${WORD}' is not a duration",
        late + "body = '${A:-b}'": "schedules.late: body: has a `${` that is not",
        late + "timezone = '${TOKEN}'": "schedules.late: timezone: '${TOKEN}' is not an IANA time zone",
        late + "payload = { day = 2030-01-01 }": "schedules.late: payload.day: 2030-01-01 has no form in JSON",
        late + "payload = inf": "schedules.late: payload: inf has no form in JSON",
        late + "payload_json = '{1}'": "schedules.late: payload_json: is not JSON",
        late + "payload = { a = null }": "TOML has no null",
        late + "tag = \u201ca\u201d": "(at line 13, column 7); use plain quotes",
        late + "timeout = 10s": "put text, a duration or a ${VARIABLE} in quotes",
        late + f"payload = {'9' * 5000}": "has a number of more than 4,300 digits at line 13",
        late + f"tag = 0x{'f' * 5000}": "schedules.late: tag: is a number with too many digits",
        late + f"[schedules.late.payload{'.a' * 600}]": "has a key at line 13 whose dots nest it over 200 levels",
        late + "payload = { a" + ".'a'" * 30_000 + " = 1 }": "has a key at line 13 whose dots nest it over 200 levels",
        late + f"[schedules.late.payload{'.a' * 150}]\na{'.a' * 150} = 1": "payload: is nested more than 200 levels",
        late + f"payload = {'{a = ' * 600}1{'}' * 600}": "is nested more than 200 levels deep",
        late + f"body = '{'x' * 17_000_000}'": "has text of over 16 MiB at line 13",
        late + late: "it is given twice",
        late.replace("billing", "other"): "schedules.late: endpoint: other does not exist; add [endpoints.other]",
        "[endpoints.'a b']\nurl = '${RECEIVER}'": "endpoints.a b: the name 'a b' must be",
        "[Endpoint.a]": "did you mean `endpoints`",
    }.items():
        said = apply(f"{FILE}{addition}\n", how=run, exits=2)
        assert cause in said.stderr
        assert "ken" not in said.output.replace("token", "")
    assert names(local) == []


def test_dots_in_text_and_comments_are_not_parts_of_a_key(local, apply):
    dots = "a." * 500
    texts = [f'"\\"{dots}"', f"'{dots}'", f'"""\n""{dots}\\"""\n{dots}""""', f"'''\n''{dots}\n{dots}''''"]
    apply(f"# {dots}\n{FILE}".replace("rate = 1.10", f"all = [{', '.join(texts + ['1.5'] * 500)}]"))
    assert len(local.client.get_schedule("nightly").payload["all"]) == 504


def test_a_schedule_is_checked_against_its_endpoint_as_the_file_has_it(apply):
    apply(FILE)
    header = 'headers = { X-Token = "Bearer ${TOKEN}" }\n'
    moved = FILE.replace(header, "").replace("cron =", f"{header}cron =")
    assert plan(apply(moved)) == ["update billing headers.X-Token", "update nightly headers"]
    assert "is set by endpoint billing" in apply(moved + header, how=run, exits=2).stderr
    assert apply(moved) == {"changes": []}


def test_only_prune_deletes_and_it_asks_first(local, apply):
    apply(FILE)
    other = 'name = "billing"\n[schedules.other]\nevery = "1h"\nendpoint = "billing"\n'
    assert "--prune would delete it" in apply(other, "--prune --yes", how=run, exits=2).stderr
    assert "is empty" in apply("\n", "--prune --yes", how=run, exits=2).stderr
    other = other.replace('endpoint = "billing"', 'url = "${RECEIVER}"')
    assert "Pass --yes" in apply(other, "--prune", how=run, exits=2).stderr
    assert names(local) == ["billing", "nightly"]
    assert "Leaving alone 2" in apply(other, how=run).stderr
    assert plan(apply(other, "--prune --yes")) == ["delete nightly", "delete billing"]
    assert names(local) == ["other"]


def test_a_prune_deletes_only_what_its_own_file_manages(local, apply):
    client, url = local.client, local.inbox.url
    client.put_endpoint("customer:1", url)
    client.put_schedule("digest:1", url, every="1d")
    apply(FILE.replace("billing", "mail").replace("nightly", "weekly"))
    apply(FILE)
    client.put_endpoint("billing", url)  # A PUT from elsewhere keeps the owner.
    only = 'name = "billing"\n[endpoints.other]\nurl = "${RECEIVER}"\n'
    for text, cause in {
        "# Nothing.": "needs the file to have a name",
        only.partition("\n")[2]: "needs the file to have a name",
        'name = "billing"': "has no entries",
        only.replace("billing", "${UNSET}"): "name: the variable UNSET is not set",
        only.replace("billing", ""): "name: '' must be",
        only.partition("\n")[2] + 'name = "billing"': "goes above its first table",
        only + 'managed_by = "mail"': "differs from the file's `name`",
    }.items():
        assert cause in apply(text, "--prune --yes", how=run, exits=2).stderr
    client.put_schedule("theirs", endpoint="billing", every="1d")
    assert "the schedule theirs sends to it" in apply(only, "--prune --yes", how=run, exits=2).stderr
    client.delete_schedule("theirs")
    assert plan(apply(only, "--prune --yes")) == ["create other", "delete nightly", "delete billing"]
    assert names(local) == ["customer:1", "mail", "other", "digest:1", "weekly"]


def test_a_file_adopts_what_has_no_owner_and_refuses_what_has_another(local, apply):
    unnamed, renamed = FILE.partition("\n")[2], FILE.replace('name = "billing"', 'name = "payments"')
    apply(unnamed)
    assert plan(apply(FILE)) == ["update billing managed_by", "update nightly managed_by"]
    for text in (unnamed, renamed):
        said = apply(text.replace("30 2", "30 3"), how=run, exits=2).stderr
        assert said.count("is managed by the file named billing") == 2
    assert local.client.get_schedule("nightly").cron == "30 2 * * *"
    assert "named billing" in apply(renamed, "--take-over mail", how=run, exits=2).stderr
    apply(renamed, "--take-over billing")
    assert apply(renamed) == {"changes": []}


def test_an_apply_that_is_cut_off_says_so_and_is_finished_by_another(apply, monkeypatch):
    def unreachable(*arguments, **fields):
        raise Unreachable("No answer.")

    with monkeypatch.context() as patch:
        patch.setattr(Client, "put_schedule", unreachable)
        assert "schedules.nightly: No answer. Stopped after 1 of 2" in apply(FILE, how=run, exits=6).stderr
    assert plan(apply(FILE)) == ["create nightly"]


def every_setting(url):
    """Between them, these give every field of an endpoint and of a schedule a value that is not its default."""
    attempts = {
        "timeout": 2.5,
        "retry": {"delays": [1, 60], "max_attempts": 7, "on_status": [404], "on_unknown": False},
    }
    oauth = {"type": "oauth2", "token_url": f"{url}/token?k=s3cret", "client_id": "me", "client_secret": "s3cret"}
    oauth["params"] = {"resource": "s3cret"}
    endpoints = {
        "a-b": {"url": f"{url.replace('//', '//s3cret@')}/${{x}}?key=s3cret&s3cret", "headers": {"X-A": "s3cret"}},
        "a_b": {"url": url, "headers": {"X-A": "s3cret"}, "topics": ["paid"], "max_concurrency": 3, **attempts},
        "a:b": {"url": url, "rate_limit": {"count": 2, "per": 1}, "auth": {**oauth, "scope": "a b", "audience": "c"}},
        "queue": {"arn": QUEUE, "managed_by": "jobs", "priority": "high"},
        "customers": {"url": url, "portal": True, "description": "***"},
        "blank": {"url": url, "headers": {"X-Empty": ""}},
        "signed": {"url": url, "auth": {"type": "aws", "service": "lambda", "region": "eu-west-1"}},
        "guarded": {"url": url, "allow_paths": True, "breaker": False, "ca_pem": CA_PEM},
        "public": {"url": "https://hooks.example/never-called", "public_only": True},
        "defaults": {"url": url, "timeout": 15, "retry": {"delays": [5, 60], "max_attempts": 3, "on_status": []}},
    }
    hours = {"from": "09:00", "to": "24:00", "timezone": "Asia/Tokyo", "days": ["mon", "sat"]}
    schedules = {
        "most": {"url": url, "cron": "30 2 * * *", "timezone": "Europe/Berlin", "catch_up": "all", **attempts},
        "more": {"endpoint": "a_b", "every": 90, "overlap": "allow", "stale_after": 600, "expires_after": 60},
        "inherits": {"endpoint": "a_b", "every": 90, "timeout": 15, "retry": {"on_unknown": True, "on_status": []}},
        "defaults": {"url": url, "every": 90, "timeout": 15, "retry": {"on_unknown": True}},
        "text": {
            "url": url,
            "every": 60,
            "body": "***\r\n${a} $${b}\x1b",
            "method": "PUT",
            "tag": "t",
            "precise": True,
        },
        "deeper": {"endpoint": "guarded", "every": 60, "path": "/contacts/42?key=s3cret"},
        "queued": {"endpoint": "queue", "every": 60, "payload": 1},
        "overrules": {"endpoint": "queue", "every": 60, "priority": "normal"},
        "plain": {"url": url, "every": 60, "priority": "normal"},
        "daytime": {"url": url, "every": "1d", "priority": "low", "spread": 90.5, "send_hours": hours},
        "tagged": {"url": url, "every": 60, "tags": ["b", "a"], "managed_by": "mail", "headers": {"X-Empty": " "}},
        "rare": {"url": url, "every": "3650d"},
        "bytes": {"url": url, "every": 60, "body_base64": "AP8=", "headers": {"X-B": "s3cret"}, "receipt_timeout": 9},
        "calls": {"url": url, "every": 60, "check_url": f"{url}?a=s3cret", "callback_url": url, "callback_on": []},
    }
    for number, text in enumerate(PAYLOADS):
        schedules[f"payload{number}"] = {"url": url, "every": 60, "payload": jsontext.loads(text.encode())}
    return {"endpoint": endpoints, "schedule": schedules}


PAYLOADS = [
    "null",
    "{}",
    '"***"',
    '{"job":"Zoë","${key}":"${a} $${b} $$","n":[1,2.5,true]}',
    '{"z":{"y":1},"a":2}',
    '{"a":null,"b":"${a}\\ud800"}',
    "[" * 200 + "1" + "]" * 200,
    '{"a":' * 200 + "1" + "}" * 200,
    "9" * 5000,
    "[1.10,1E400,-0,0.12345678901234567890123,123456789012345678901234567890]",
]


def field_names(fields):
    return {*fields, *(f"{name}.{inner}" for name, field in fields.items() for inner in shapes.inner_fields(field))}


@pytest.mark.parametrize("kind", SHAPES)
def test_the_round_trip_below_covers_every_setting(kind):
    """If this fails, give the new setting a value in `every_setting`."""
    samples = every_setting("http://127.0.0.1:1")[kind].values()
    given = {name for sample in samples for name in sample}
    given |= {f"{name}.{key}" for s in samples for name, value in s.items() if isinstance(value, dict) for key in value}
    assert field_names(SHAPES[kind].model_fields) - given == set()


def test_every_setting_survives_export_and_apply(local, apply, monkeypatch):
    client, settings = local.client, every_setting(local.inbox.url)
    del settings["endpoint"]["customers"]  # Only another tenant can have it, which is the next test.
    for kind, samples in settings.items():
        for name, fields in samples.items():
            getattr(client, f"put_{kind}")(name, **fields)
    exported = run("export --paths").stdout
    assert "s3cret" not in exported
    assert tomllib.loads(exported)["endpoints"]["defaults"] == {"url": local.inbox.url, "retry": {"delays": [5, 60]}}
    assert "priority" not in tomllib.loads(exported)["schedules"]["rare"]
    variables = re.findall(r"^#   (\w+)$", exported, re.MULTILINE)
    assert {"ENDPOINT_A_B_X_A", "ENDPOINT_A_B_X_A_2", "ENDPOINT_A_B_URL_KEY"} <= set(variables)
    for variable in variables:
        monkeypatch.setenv(variable, "s3cret")
    assert apply(exported) == {"changes": []}

    for kind in reversed(settings):
        for name in settings[kind]:
            getattr(client, f"delete_{kind}")(name)
    apply(exported)
    for kind, samples in settings.items():
        for name, fields in samples.items():
            difference = getattr(client, f"compare_{kind}")(name, **fields)
            assert (name, difference.exists, difference.changes) == (name, True, [])
    assert run("export --paths").stdout == exported


def test_a_portal_endpoint_survives_them_too(local, apply):
    fields = every_setting(local.inbox.url)["endpoint"]["customers"]
    local.tenant("acme").put_endpoint("customers", **fields)
    other = local.tenant("globex")
    apply(run("export --portal --tenant acme").stdout, "--tenant globex")
    difference = other.compare_endpoint("customers", **fields)
    assert (difference.exists, difference.changes) == (True, [])


def test_an_export_has_a_variable_for_every_path(local, apply, monkeypatch):
    client, url = local.client, f"{local.inbox.url}/T0/s3cret"
    oauth = {"type": "oauth2", "token_url": url, "client_id": "me", "client_secret": "T0/s3cret"}
    client.put_endpoint("chat", f"{url}?key=T0/s3cret", auth=oauth, allow_paths=True)
    client.put_endpoint("root", f"{local.inbox.url}/")
    client.put_schedule("bare", url, every=60, check_url=url, callback_url=url)
    client.put_schedule("deeper", endpoint="chat", every=60, path="/T0/s3cret")
    exported = data("export")
    assert "s3cret" not in exported["toml"]
    assert f'url = "{local.inbox.url}/${{ENDPOINT_CHAT_URL_PATH}}?key=${{ENDPOINT_CHAT_URL_KEY}}"' in exported["toml"]
    for variable in exported["variables"]:
        monkeypatch.setenv(variable, "T0/s3cret")
    assert apply(exported["toml"]) == {"changes": []}


def test_an_export_has_a_name_if_one_file_manages_it_all(local, apply):
    apply(FILE)
    own = run("export").stdout
    assert (tomllib.loads(own)["name"], "managed_by" in own) == ("billing", False)
    local.client.put_endpoint("customer:1", local.inbox.url)
    assert "name" not in tomllib.loads(run("export").stdout)
    assert run("export --managed-by billing").stdout == own
    assert "No endpoint or schedule is managed by" in run("export --managed-by biling", exits=3).stderr


def test_a_schedule_that_its_endpoint_no_longer_allows_is_commented_out(local, apply):
    local.client.put_endpoint("crm", local.inbox.url, allow_paths=True)
    local.client.put_schedule("sync", endpoint="crm", every=60, path="/a", body="two\nlines")
    local.client.patch_endpoint("crm", allow_paths=False)
    exported = run("export --paths")
    assert "schedules.sync is commented out" in exported.stderr
    assert "# [schedules.sync]" in exported.stdout
    assert apply(exported.stdout) == {"changes": []}


def test_an_export_does_not_ask_for_the_variables_of_an_entry_that_is_commented_out(local):
    local.client.put_endpoint("crm", local.inbox.url, allow_paths=True, headers={"X-Token": "t"})
    local.client.put_schedule("sync", endpoint="crm", every=60, path="/a")
    local.client.patch_endpoint("crm", allow_paths=False)
    exported = data("export")
    assert re.findall(r"^#   (\w+)$", exported["toml"], re.MULTILINE) == list(exported["variables"])
    assert {field.partition(".")[0] for field in exported["variables"].values()} == {"endpoints"}


def test_a_file_with_no_name_sets_only_the_owners_that_its_entries_give(local, apply):
    for name in "ab":
        local.client.put_endpoint(name, local.inbox.url)
    apply('[endpoints.a]\nurl = "${RECEIVER}"\nmanaged_by = "zz"\n[endpoints.b]\nurl = "${RECEIVER}"\n')
    assert [each.managed_by for each in local.client.list_endpoints()] == ["zz", None]


def test_a_key_that_is_not_shown_everything_cannot_export(local, monkeypatch):
    monkeypatch.setenv("POSTDATE_API_KEY", local.client.create_key(scope="write").key)
    assert run("export", exits=5).stdout == ""
