"""A value that is unset, missing or given twice never changes what a command acts on."""

import json

import pytest
import typer
from typer.core import TyperGroup, TyperOption

from tests.cli.conftest import COMMAND, data, run


def every_command(command=COMMAND, line="postdate"):
    yield pytest.param(command, id=line)
    if isinstance(command, TyperGroup):
        for name, inner in command.commands.items():
            yield from every_command(inner, f"{line} {name}")


@pytest.fixture
def refusal(capsys):
    def refusal(command, *arguments):
        with pytest.raises(typer.Exit):
            # A command keeps the first help option that it builds, so later tests need -h to be in it.
            command.make_context("postdate", list(arguments), **COMMAND.context_settings)
        return capsys.readouterr().err

    return refusal


@pytest.mark.parametrize("command", list(every_command()))
def test_every_option_refuses_a_second_value_an_empty_one_and_a_missing_one(command, refusal):
    for option in (parameter for parameter in command.params if isinstance(parameter, TyperOption)):
        name = option.opts[0]
        if option.secondary_opts:
            assert "given twice" in refusal(command, name, option.secondary_opts[0])
        if option.is_flag:
            continue
        assert "no value before --help" in refusal(command, name, "--help")
        if not option.multiple:
            assert "given twice" in refusal(command, name, "1", option.opts[-1], "2")
        if name not in ("--body", "--note"):
            assert "is empty" in refusal(command, name, " ")
            assert "is empty" in refusal(command, f"{name}=")


def test_a_refused_line_changes_nothing(local):
    local.client.put_endpoint("shop", local.inbox.url, topics=["paid"])
    for user in (1, 2):
        local.client.send(endpoint="shop", delay="1h", tag=f"user:{user}")
    for line, cause in {
        "cancel --tag user:1 --tag user:2 --yes": "given twice",
        "cancel '' --all --yes": "is empty",
        "cancel --all --yes --until --dry-run": "no value",
        "cancel -ye --dry-run": "-e: has no value",
        "cancel --tag -yh": "--tag: has no value",
        "cancel --tag -yeshop": "--tag: has no value",
        "cancel -y --tag -- a": "--tag: has no value",
        "--stack staging cancel --all --yes --stack prod": "given twice",
        "endpoints --region a list --region b": "given twice",
        "endpoints set shop --topic ''": "is empty",
        "endpoints set shop --topic ,": "only commas",
    }.items():
        assert cause in run(line, exits=2).stderr
    assert json.loads(run("--json cancel --tag ''", exits=2).stderr)["error"]["code"] == "usage"
    assert (local.client.count().total, local.client.get_endpoint("shop").topics) == (2, ["paid"])


def test_what_is_harmless_is_still_taken(local):
    made = data(f"--json send {local.inbox.url} --in 1h --body '' --tag a --tag=--wait --precise --precise")
    assert made["tags"] == ["a", "--wait"]
    assert data(f"send {local.inbox.url} --in 1h -XPUT --tag -z1")["tag"] == "-z1"
    assert "Cancelled 0" in run("cancel -yeshop -- --tag --yes").stdout


@pytest.mark.parametrize("verb", ["cancel", "replay", "erase"])
def test_an_empty_list_of_ids_selects_nothing(local, verb):
    local.client.send(local.inbox.url, delay="1h", tag="a")
    assert data(f"{verb} - --tag a --yes", stdin="")["count"] == 0
    assert local.client.count(tag="a", state="pending").total == 1
