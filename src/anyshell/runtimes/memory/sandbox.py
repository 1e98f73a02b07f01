"""`MemorySandbox`: its options, and the machine that they describe."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ...sandbox.base import Sandbox
from ...sandbox.settings import Files, Limits, Mounts, check_environment, check_mounts
from ...virtual.image import ENVIRONMENT, WORKSPACE, boot
from ...virtual.kernel import Budget, Main
from .runtime import MemoryRuntime

_DEFAULT_BUDGET = Budget()


class MemorySandbox(Sandbox):
    """bash, GNU-style commands and CPython in memory, with no way to the host but mounts."""

    def __init__(
        self,
        *,
        files: Files | None = None,
        mounts: Mounts | None = None,
        env: Mapping[str, str] | None = None,
        workdir: str = WORKSPACE,
        limits: Limits | None = None,
        python_packages: Iterable[str] = (),
    ) -> None:
        budget = _DEFAULT_BUDGET
        if limits is not None:
            limits.require("memory", *Budget._fields)
            budget = Budget(**{name: size for name, size in limits._asdict().items() if size})
        programs: dict[str, str | Main] = {}
        kernel = boot(budget, {"python_packages": tuple(python_packages)}, programs)
        runtime = MemoryRuntime(kernel, ENVIRONMENT | check_environment(env), workdir)
        runtime.mount(check_mounts(mounts))
        super().__init__(runtime, files=files)
