"""The sandbox contract as pytest tests, for anyone who writes a runtime.

    from anyshell.testing import ContractTests

    class TestMine(ContractTests):
        def open_sandbox(self, **options):
            return MySandbox(**options)

Every test gets a new sandbox, and touches nothing outside its working directory.
"""

import pytest

_PARTS = ("commands", "files", "lifecycle", "reports", "sessions", "support")
pytest.register_assert_rewrite(*(f"{__name__}.{part}" for part in _PARTS))

from .commands import CodeTests, CommandTests, SpawnTests  # noqa: E402
from .files import FileTests  # noqa: E402
from .lifecycle import LifecycleTests  # noqa: E402
from .reports import ReportTests  # noqa: E402
from .sessions import SessionTests  # noqa: E402


class ContractTests(
    CommandTests, CodeTests, SpawnTests, SessionTests, FileTests, LifecycleTests, ReportTests
):
    """The whole contract."""


__all__ = [
    "CodeTests",
    "CommandTests",
    "ContractTests",
    "FileTests",
    "LifecycleTests",
    "ReportTests",
    "SessionTests",
    "SpawnTests",
]
