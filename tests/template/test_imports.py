"""A function imports only what its artifact holds. `make rehearse` checks the artifact itself."""

import ast
import re
import sys
from importlib.metadata import packages_distributions

import pytest

from postdate.local.template import resources
from tests.template.translated import ROOT

MAKEFILE = (ROOT / "Makefile").read_text()
SHIPPED = re.search(r"^LAMBDA_SOURCES := (.+)$", MAKEFILE, re.MULTILINE)[1].split()
PACKAGES = {name: f["Handler"].partition(".")[0] for name, f in resources("AWS::Serverless::Function").items()}


def imported_by(path):
    """At any depth, since an import inside a function fails only when that function runs."""
    for file in path.rglob("*.py") if path.is_dir() else [path]:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.fixture(scope="module")
def libraries():
    pinned = re.findall(r"^([\w-]+)==", (ROOT / "requirements/lambda.txt").read_text(), re.MULTILINE)
    owners = packages_distributions()
    return {module for module, names in owners.items() if names[0].lower().replace("_", "-") in pinned}


def test_no_artifact_holds_the_client_the_command_line_or_local_mode():
    assert not {"client", "cli", "local"} & set(SHIPPED)


@pytest.mark.parametrize(("function", "package"), PACKAGES.items())
def test_a_function_imports_only_what_is_built_into_it(function, package, libraries):
    assert f"\nbuild-{function}: artifact-{package}\n" in MAKEFILE
    own = {f"postdate.{name.removesuffix('.py')}" for name in SHIPPED}
    there = {*sys.stdlib_module_names, *libraries, *own, package}
    # The package's own __init__ names the client, and loads it only when asked.
    sources = [ROOT / "functions" / package, *(ROOT / "shared/postdate" / n for n in SHIPPED if n != "__init__.py")]
    imports = {name for source in sources for name in imported_by(source)}
    assert [name for name in imports if not there & {name.split(".")[0], ".".join(name.split(".")[:2])}] == []
