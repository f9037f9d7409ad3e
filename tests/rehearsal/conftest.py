"""`make rehearse` runs the files named rehearse_*.py. `make test` leaves them out."""

import pytest

from tests.rehearsal.deployed import Deployed
from tests.rehearsal.tools import Emulator
from tests.support.receiver import Receiver


@pytest.fixture(scope="session")
def emulator(tmp_path_factory):
    with Emulator(tmp_path_factory.mktemp("emulator")).running() as running:
        yield running


@pytest.fixture(scope="session")
def build_for_lambda(emulator, tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm64") / "build"
    emulator.sam("build", "--build-dir", folder)
    return folder


@pytest.fixture(scope="session")
def build_for_here(emulator, tmp_path_factory):
    """The same recipe with this machine's wheels, since the emulator runs functions as its own processes."""
    folder = tmp_path_factory.mktemp("native") / "build"
    emulator.sam("build", "--build-dir", folder, LAMBDA_PLATFORM="")
    return folder


@pytest.fixture(scope="session")
def stack(emulator, build_for_here):
    return Deployed(emulator, build_for_here, "prod")


@pytest.fixture
def receiver():
    opened = Receiver()
    yield opened
    opened.close()
