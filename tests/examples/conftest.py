from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import pytest

from tests.support.receiver import Receiver

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


def load(name):
    return SimpleNamespace(**run_path(str(EXAMPLES / f"{name}.py")))


@pytest.fixture
def gateway():
    receiver = Receiver()
    yield receiver
    receiver.close()
