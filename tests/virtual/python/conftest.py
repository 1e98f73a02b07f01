import pytest

import anyshell
from anyshell.virtual.python import prepare


@pytest.fixture(scope="session", autouse=True)
def _built():
    prepare()


@pytest.fixture
def box():
    with anyshell.open("memory") as sandbox:
        yield sandbox
