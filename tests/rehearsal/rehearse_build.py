"""What `sam build` makes for Lambda."""

import os
import re
import subprocess
from importlib.metadata import distributions

import pytest

from postdate.local.template import resources
from tests.rehearsal.tools import ROOT, SERVER_PYTHON

HANDLERS = {name: function["Handler"] for name, function in resources("AWS::Serverless::Function").items()}
ELF_AARCH64 = 183
UNCHECKED_HASH = 0b01
MAX_UNZIPPED_BYTES = 250 * 1024 * 1024

IMPORT_EVERYTHING = """
import importlib, pkgutil, sys, zoneinfo
artifact, package = sys.argv[1:]
sys.path.insert(0, artifact)
for name in ("postdate", package):
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}."):
        importlib.import_module(module.name)
zoneinfo.reset_tzpath([])
zoneinfo.ZoneInfo("Europe/Berlin")
importlib.import_module("httpx").Client()  # Loads the trusted certificates.
"""


@pytest.fixture(params=HANDLERS)
def artifact(request, build_for_lambda):
    return build_for_lambda / request.param


def package_of(artifact):
    return HANDLERS[artifact.name].partition(".")[0]


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in paths}


def test_sam_finds_the_template_valid(emulator):
    assert "is a valid SAM Template" in emulator.sam("validate", "--lint")


def test_it_holds_the_pinned_libraries_and_our_code_and_nothing_else(artifact):
    pinned = re.findall(r"^([\w-]+)==(\S+)", (ROOT / "requirements/lambda.txt").read_text(), re.MULTILINE)
    libraries = list(distributions(path=[str(artifact)]))
    assert sorted((found.name.lower().replace("_", "-"), found.version) for found in libraries) == sorted(pinned)
    theirs = {file.parts[0] for library in libraries for file in library.files}
    assert {file.parts[0] for file in files_in(artifact)} - theirs == {"postdate", package_of(artifact)}
    assert not {"local", "cli", "client"} & {path.stem for path in (artifact / "postdate").iterdir()}
    assert sum(path.stat().st_size for path in artifact.rglob("*")) < MAX_UNZIPPED_BYTES


def test_it_holds_every_file_of_its_function_whether_python_or_not(artifact):
    package = package_of(artifact)
    assert files_in(artifact / package) == files_in(ROOT / "functions" / package)


def test_its_native_code_is_for_arm64(artifact):
    natives = list(artifact.rglob("*.so"))
    assert natives
    for native in natives:
        header = native.read_bytes()[:20]
        assert (header[:4], int.from_bytes(header[18:], "little")) == (b"\x7fELF", ELF_AARCH64), native
        assert re.search(r"\.(cpython-313-aarch64-linux-gnu|abi3)\.so$", native.name)


def test_every_module_is_compiled_in_a_form_that_survives_zipping(artifact):
    sources = list(artifact.rglob("*.py"))
    compiled = {source.parent / "__pycache__" / f"{source.stem}.cpython-313.pyc" for source in sources}
    assert set(artifact.rglob("*.pyc")) == compiled
    assert {path.read_bytes()[4] for path in compiled} == {UNCHECKED_HASH}


def test_nothing_is_missing(artifact, build_for_here):
    twin = build_for_here / artifact.name
    assert {file.suffix for file in files_in(artifact) ^ files_in(twin)} <= {".so"}
    # With no site-packages and no working folder on the path, only the artifact can supply an import.
    command = [SERVER_PYTHON, "-I", "-S", "-B", "-c", IMPORT_EVERYTHING, twin, package_of(artifact)]
    done = subprocess.run(command, env={"PATH": os.defpath}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
