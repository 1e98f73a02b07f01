"""Builds the machine that a `MemorySandbox`'s options describe, in the process that will run it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from anyshell.sandbox.settings import Limits, Mount
from anyshell.virtual.image import ENVIRONMENT, boot, programs_of
from anyshell.virtual.kernel import Budget, Main

from .runtime import MemoryRuntime

_DEFAULT_BUDGET = Budget()


def build(
    *,
    workdir: str,
    env: dict[str, str],
    mounts: tuple[Mount, ...],
    limits: Limits | None,
    commands: Mapping[str, Any],
    javascript: bool,
    options: dict[str, Any],
) -> MemoryRuntime:
    """The arguments have been checked. In a worker, the application's objects are proxies.

    `options` becomes `Kernel.options`.
    """
    budget = _DEFAULT_BUDGET
    if limits is not None:
        budget = Budget(**{name: size for name, size in limits._asdict().items() if size})
    programs: dict[str, str | Main] = {}
    if javascript:
        programs |= programs_of("javascript")
    if commands:
        from .hosted import run_hosted

        programs |= {name: partial(run_hosted, command) for name, command in commands.items()}
    kernel = boot(budget, options, programs)
    runtime = MemoryRuntime(kernel, ENVIRONMENT | env, workdir)
    runtime.mount(mounts)
    if "packages" in options:
        from anyshell.virtual.python.packages import show_packages

        show_packages(kernel.files, options["packages"])
    return runtime
