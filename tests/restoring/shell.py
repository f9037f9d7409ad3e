"""Runs the runbook's shell blocks in bash, with `aws` and `postdate` answered in this process by two rigs."""

import json
import subprocess
import threading
from argparse import ArgumentParser
from contextlib import chdir
from functools import partial
from socketserver import StreamRequestHandler, TCPServer

from typer.main import get_command
from typer.testing import CliRunner

from postdate.cli.app import app
from postdate.client import Client
from postdate.contract.times import to_datetime
from tests.rehearsal.runbook import commands_under
from tests.support.rig import ROOT_KEY, START

# A call sends its input and its arguments, each ended by a NUL, and is answered with an exit code and the output.
_STAND_INS = r"""
set -eo pipefail
ask() (
  input=; case " $* " in *" - "*) input=$(cat) ;; esac
  exec 3<> "/dev/tcp/127.0.0.1/$PORT"
  { printf '%s\0' "$input" "$@"; printf '\1'; } >&3
  read -r code <&3; cat <&3; exit "$code"
)
aws() { ask aws "$@"; }
postdate() { ask postdate "$@"; }
"""


class Shell:
    """`serving` is the rig that the API's URL leads to. Setting it to the copy is the switch."""

    def __init__(self, old, copy, folder, monkeypatch):
        self.serving, self.folder, self.errors = old, folder, []
        self._tables = {"old": old, "copy": copy}
        self._functions = ""
        command = get_command(app)  # Building it is most of the cost of a run.
        monkeypatch.setattr("typer.testing._get_command", lambda app: command)
        monkeypatch.setattr("postdate.cli.session.find_server", lambda *given: ("https://postdate.test", ROOT_KEY))
        monkeypatch.setattr("postdate.cli.session.Client", self._client)
        monkeypatch.setattr("postdate.cli.session.Session.now", property(lambda _: to_datetime(self.serving.now())))

    def follow(self, heading, *, without=lambda line: False, exits=0):
        """`without` picks the audit lines that the reader deletes after each fetch. Gives the lines of output."""
        with TCPServer(("127.0.0.1", 0), partial(_Call, self._answer)) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            self._without = without
            variables = f"PORT={server.server_address[1]} STACK=s RESTORE_AT={START} OLD_TABLE=old NEW_TABLE=copy"
            script = f"{variables}\n{self._functions}\n{_STAND_INS}\n{commands_under(heading)}\ndeclare -f > functions"
            done = subprocess.run(["bash", "-c", script], cwd=self.folder, capture_output=True, text=True, timeout=60)
            server.shutdown()
        assert done.returncode == exits, (done.stdout, done.stderr, self.errors)
        if not exits:
            self._functions = (self.folder / "functions").read_text()
        return (done.stdout + done.stderr).splitlines()

    def _client(self, *given, **options):
        return Client(*given, **options, transport=self.serving.transport)

    def _answer(self, text, program, *words):
        if program == "aws":
            return 0, self._aws(*words)
        with chdir(self.folder):
            result = CliRunner().invoke(app, words, input=f"{text}\n", catch_exceptions=False)
        self.errors += [result.stderr] if result.exit_code else []
        return result.exit_code, result.stdout

    def _aws(self, service, operation, *words):
        parser = ArgumentParser()
        for name in ("table-name", "log-group-name", "key-condition-expression", "query"):
            parser.add_argument(f"--{name}")
        for name in ("key", "item", "expression-attribute-values"):
            parser.add_argument(f"--{name}", type=json.loads)
        given = {name: value for name, value in vars(parser.parse_known_args(words)[0]).items() if value}
        if service == "logs":
            lines = [line for rig in self._tables.values() for line in rig.logs if not self._without(line)]
            return json.dumps({"events": [{"timestamp": n, "message": json.dumps(x)} for n, x in enumerate(lines)]})
        host, part = self._tables[given.pop("table_name")].host, given.pop("query", None)
        parameters = {_capitalized(name): value for name, value in given.items()}
        answer = host.aws.call(service, _capitalized(operation), TableName=host.table_name, **parameters)
        return json.dumps(answer.get(part) if part else answer) if operation in ("get-item", "query") else ""


class _Call(StreamRequestHandler):
    def __init__(self, answer, *connection):
        self._answer = answer
        super().__init__(*connection)

    def handle(self):
        request = b"".join(iter(lambda: self.rfile.read(1) or b"\1", b"\1"))
        code, output = self._answer(*request.decode().split("\0")[:-1])
        self.wfile.write(f"{code}\n{output}".encode())


def _capitalized(name):
    return name.replace("-", "_").title().replace("_", "")
