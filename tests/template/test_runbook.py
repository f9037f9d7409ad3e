"""Nobody should find out during an incident that the runbook's commands or log lines have been renamed."""

import re
import shlex

import pytest
from typer.main import get_command

from postdate.cli.app import app
from postdate.server.limits.health_changes import _LOG_LINES
from tests.template.translated import ROOT

PAGES = [ROOT / "docs" / name for name in ("operations.md", "deploying.md", "examples/deploy-pipeline.yml")]
COMMANDS = {
    found
    for page in PAGES
    for found in re.findall(r"(?:^|`|bin/)postdate ([a-z][^`\n]*)", page.read_text(), re.MULTILINE)
}


@pytest.mark.parametrize("line", sorted(COMMANDS))
def test_the_command_line_takes_each_command(line):
    command, words = get_command(app), shlex.split(line)
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    assert command.make_context("postdate", words).args == []


def test_the_manual_lists_the_lines_that_the_functions_log():
    folders = (ROOT / "functions", ROOT / "shared/postdate/server")
    source = "".join(file.read_text() for folder in folders for file in folder.rglob("*.py"))
    logged = {*re.findall(r'telemetry\.log(?:_error)?\(\s*"(\w+)"', source), *_LOG_LINES.values()}
    rows = re.findall(r"^\| (`.+?`) \|", PAGES[0].read_text().partition("## Log lines")[2], re.MULTILINE)
    assert {name for row in rows for name in re.findall(r"\w+", row)} - {"message"} == logged
