import pytest

from tests.portal.customer import Customer


@pytest.fixture
def rig(quick_rig):
    return quick_rig


@pytest.fixture
def app(rig):
    return rig.tenant("acme")


@pytest.fixture
def customer(rig, app):
    return Customer(rig, app)
