"""Fixtures for the test suites of programs that use Postdate.

pytest loads this wherever Postdate is installed, so it imports nothing more until a test asks for the fixture.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from postdate.testing import LocalPostdate


@pytest.fixture
def local_postdate(monkeypatch: pytest.MonkeyPatch) -> "Iterator[LocalPostdate]":
    """An empty Postdate on loopback, with its clock. `Client()` and `verify()` find it through the environment."""
    try:
        from postdate.testing import LocalPostdate
    except ModuleNotFoundError as error:
        needs = f"The local_postdate fixture needs Postdate's `local` extra, and {error.name} is missing."
        raise pytest.fail.Exception(f'{needs} In a clone: pip install ".[local]"', pytrace=False) from None
    with LocalPostdate() as local:
        monkeypatch.setenv("POSTDATE_URL", local.url)
        monkeypatch.setenv("POSTDATE_API_KEY", local.api_key)
        monkeypatch.setenv("POSTDATE_SIGNING_SECRET", local.signing_secret)
        monkeypatch.delenv("POSTDATE_TENANT", raising=False)
        yield local
