"""Portal links, and the endpoints that customers look after."""

import json
import shlex
import tomllib
from pathlib import Path

import httpx
import pytest

from tests.cli.conftest import data, run
from tests.cli.test_suggestions import suggested
from tests.support.receiver import Say

HOSTILE = "[red]a[/red] :smile: \x1b[2J\x9b31m\u202e\U000e0041\r\nName  ${HOME}"
SHOWN = r"[red]a[/red] :smile: \x1b[2J\x9b31m\u202e\U000e0041\r\nName  ${HOME}"
TOPICS = {"invoice.paid": "Paid, so total = 0.", "invoice:sent": "Zoë sent it."}


@pytest.fixture(autouse=True)
def acme(local, monkeypatch):
    monkeypatch.setenv("POSTDATE_TENANT", "acme")
    return local.tenant("acme")


def portal(link, method="GET", path="", **body):
    base, token = link.strip().split("/portal#")
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.request(method, f"{base}/v1/portal{path}", headers=headers, json=body or None, trust_env=False).json()


def customers_endpoint(acme, url, **fields):
    link = acme.create_portal_link(topics=TOPICS).url
    return portal(link, "POST", "/endpoints", url=url, **fields)["name"]


def apply(text, options="", **more):
    return run(f"apply - {options}", stdin=text, **more)


def test_a_link_is_printed_alone_and_revoked_as_suggested():
    made = run(
        "portal-links create --topic 'invoice.paid = Paid, so total = 0.' --topic 'a, b' --title Shop --read-only"
        " --return-url https://shop.example/ --expires-after 10m"
    )
    shown = portal(made.stdout)
    assert shown["topics"] == {"invoice.paid": TOPICS["invoice.paid"], "a": "", "b": ""}
    assert (shown["title"], shown["read_only"], shown["return_url"]) == ("Shop", True, "https://shop.example/")
    assert "can see the portal endpoints of acme" in made.stderr
    assert made.stdout.partition("#")[2].strip() not in made.stderr
    revoke = suggested("To end it", made)
    run(revoke)
    assert portal(made.stdout)["code"] == "link_expired"
    run(revoke, exits=3)


def test_a_link_is_revoked_by_its_url_without_printing_that():
    link = data("portal-links create")
    assert data(f"portal-links revoke {shlex.quote(link['url'])}") == {"id": link["id"]}


def test_topics_come_from_a_file_however_it_was_saved():
    for encoding in ("utf-8-sig", "utf-16"):
        Path("topics.json").write_text(json.dumps(TOPICS, indent=2, ensure_ascii=False), encoding, newline="\r\n")
        link = run("portal-links create --topics-file topics.json --topic more").stdout
        assert portal(link)["topics"] == TOPICS | {"more": ""}


def test_a_link_that_cannot_be_made_says_why(monkeypatch):
    for options, stdin, cause in [
        ("--topic a --topic a=Again", None, "--topic: 'a' is given twice"),
        ("--topic a --topics-file -", '{"a": ""}', "--topic: 'a' is given twice"),
        ("--topic 'a: It was paid.'", None, "--topic: 'a: It was paid.' must be"),
        ("--topic =Paid", None, "--topic: '' must be"),
        ("--topic 'invoice.*'", None, "has a '*'"),
        ("--topic postdate.run.failed", None, "is for Postdate's own events"),
        ("--topics-file -", '["a"]', "write it as one object"),
        ("--topics-file -", "a,Paid", "is not JSON"),
        ("--topics-file -", "\n", "is empty"),
        ("--expires-after 2d", None, "1 day"),
    ]:
        assert cause in run(f"portal-links create {options}", stdin=stdin, exits=2).stderr
    monkeypatch.delenv("POSTDATE_TENANT")
    assert "name it with --tenant" in run("portal-links create", exits=2).stderr


def test_an_endpoints_description_and_place_in_the_portal(local):
    shown = run(f"endpoints put crm {local.inbox.url} --description 'Sales team' --portal").stdout
    assert "Sales team" in shown
    assert "looks after it" in shown
    assert run("endpoints list").stdout.split()[-3:] == ["yes", "Sales", "team"]
    changed = data("endpoints set crm --remove description")
    assert (changed["description"], changed["portal"]) == (None, True)
    assert "replaces every setting: portal" in run(f"endpoints put crm {local.inbox.url}").stderr


def test_an_endpoint_that_kept_failing_is_not_said_to_be_gone(local, acme, listen):
    acme.put_endpoint("crm", listen(400).url, portal=True, breaker=False)
    acme.send_many([{"endpoint": "crm"}] * 10)
    local.advance()
    local.advance("121h", outage=True)
    acme.send(endpoint="crm", id="last")
    local.advance()
    assert "after failing for 5d" in run("endpoints show crm").stdout
    assert "postdate endpoints resume crm" in run("show last").stderr
    acme.resume_endpoint("crm")
    assert "resume" not in run("show last").stderr


def test_copies_are_selected_by_topic_and_by_event(local, acme):
    acme.put_endpoint("crm", local.inbox.url, topics=["*"])
    local.inbox.status = 400
    paid, _ = (acme.publish(topic) for topic in ("paid", "sent"))
    later, _ = (acme.publish(topic, delay="1h") for topic in ("paid", "sent"))
    local.advance()
    assert [copy["id"] for copy in data(f"list --event-id {paid.event_id}")["items"]] == [paid[0].id]
    assert data("count --topic paid")["total"] == 2
    replay = suggested("Send them again", run("list --topic paid"))
    assert data(f"{replay} --dry-run")["count"] == 1
    assert data("replay --topic paid --yes")["count"] == 1
    undo = suggested("To undo it", run(f"cancel --event-id {later.event_id} --yes"))
    assert run(f"{undo} --yes").stdout == "Replayed 1 delivery.\n"
    assert data("erase --topic sent --yes")["count"] == 2
    run("cancel -e crm --topic '' --yes", exits=2)


def test_a_customers_header_refuses_no_row_and_no_schedule(local, acme, listen):
    receiver = listen()
    name = customers_endpoint(acme, receiver.url, headers={"X-Shop": "theirs"})
    run(f"send --file - -e {name}", stdin="headers.x-shop,payload.n\nours,1\n")
    local.advance()
    assert [request.headers["x-shop"] for request in receiver.requests] == ["theirs"]
    endpoint = f'[endpoints.crm]\nurl = "{receiver.url}"\nheaders = {{ X-Shop = "theirs" }}\n'
    schedule = '[schedules.sync]\nendpoint = "crm"\nevery = "1d"\nheaders = { X-Shop = "ours" }\n'
    assert "is set by endpoint crm" in apply(endpoint + schedule, exits=2).stderr
    apply(f"{endpoint}portal = true\n{schedule}")


def test_an_export_and_an_apply_leave_what_a_customer_looks_after(local, acme):
    name = customers_endpoint(acme, local.inbox.url, description="Before")
    acme.put_endpoint("ours", local.inbox.url)
    exported, whole = run("export"), run("export --portal").stdout
    assert list(tomllib.loads(exported.stdout)["endpoints"]) == ["ours"]
    assert all("leaves out 1 portal endpoint" in text for text in (exported.stdout, exported.stderr))
    assert data("export")["in_portal"] == [name]
    acme.patch_endpoint(name, description="After")
    named = f'name = "shop"\n{exported.stdout}'
    apply(named, "--prune --yes")
    assert "is a customer's" in apply(whole.replace("portal = true\n", ""), exits=2).stderr
    assert acme.get_endpoint(name).description == "After"

    apply(f'name = "shop"\n{whole}')
    assert (acme.get_endpoint(name).description, acme.get_endpoint(name).managed_by) == ("Before", "shop")
    assert f"such as {name}" in apply(named, "--prune --yes").stderr
    assert json.loads(apply(named, "--prune --yes --json").stdout)["in_portal"] == [name]
    apply(f'name = "shop"\n{whole}'.replace("portal = true", "portal = false"))
    assert f"delete endpoint {name}" in apply(named, "--prune --yes").stdout


def test_what_a_customer_types_or_answers_stays_text(local, acme, listen, monkeypatch):
    receiver = listen(Say(400, HOSTILE.encode(), {"Location": "/[red]\x9b2J"}))
    url = f"{receiver.url}/[red]\x9b2J\u202e${{HOME}}"
    name = customers_endpoint(acme, url, description=HOSTILE, headers={"X-$`'|&": "a", "traceparent": "${HOME}"})
    acme.send(endpoint=name, id="a")
    local.advance()
    assert len(receiver.requests) == 1
    for line in (f"endpoints show {name}", "endpoints list"):
        assert SHOWN in run(line).stdout
    assert r"> [red]a[/red] :smile: \x1b[2J" in run("show a").stdout
    lines = [f"endpoints show {name}", "endpoints list", "show a", "list --state dead", "export --portal --paths"]
    for line in (*lines, *(f"{line} --json" for line in lines)):
        assert run(line).output.replace("\n", "").isprintable(), line
    exported = data("export --portal --paths")
    for variable in exported["variables"]:
        assert variable.isidentifier()
        monkeypatch.setenv(variable, "a")
    assert "HOME" not in exported["variables"]
    assert "Nothing to change" in apply(exported["toml"]).stdout
