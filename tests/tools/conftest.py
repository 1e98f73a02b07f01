import pytest

import anyshell
from tests.oracle import require_real


@pytest.fixture(params=["memory", "jail"])
def anywhere(request):
    if request.param != "memory":
        require_real("python3")
    with anyshell.open(request.param) as box:
        yield box
