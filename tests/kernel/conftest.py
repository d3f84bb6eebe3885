import pytest

from tests.support.kernel import Kernel


@pytest.fixture
def kernel():
    return Kernel()


@pytest.fixture
def assistant(kernel):
    return kernel.enrol()


@pytest.fixture
def other(kernel):
    """A second assistant."""
    return kernel.enrol()


@pytest.fixture
def task(kernel):
    """An open task that the owner added."""
    return kernel.add_task()


@pytest.fixture
def isolated():
    """Overrides the fixture that sets up a home and patches the application. The kernel touches neither."""
