import pytest

from tests.schedules.job import Job


@pytest.fixture
def job(quick_rig):
    return Job(quick_rig)
