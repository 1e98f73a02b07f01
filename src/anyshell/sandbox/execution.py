"""The one path by which every job reaches a runtime."""

from __future__ import annotations

import sys
from collections.abc import Callable
from time import monotonic

from ..errors import SandboxUnavailable
from .cancellation import current_scope
from .job import Job
from .results import Result
from .runtime import Runtime


def require_open(runtime: Runtime) -> Runtime:
    if runtime.closed:
        raise SandboxUnavailable(f"this {runtime.name} sandbox is closed")
    return runtime


def to_bytes(data: bytes | str) -> bytes:
    return (
        data.encode("utf-8", "surrogateescape")
        if isinstance(data, str)
        else bytes(memoryview(data))
    )


def perform(runtime: Runtime, execute: Callable[[Job], int], job: Job) -> Result:
    """Runs a job, with cancellation, a log record and a trace span.

    Records hold no command, output or environment, since any of them may hold a secret. An
    application that has not imported `logging` or OpenTelemetry has nothing listening.
    """
    require_open(runtime)
    began = monotonic()
    if "opentelemetry.trace" in sys.modules:
        result = _traced(runtime, execute, job)
    else:
        result = _cancellable(execute, job)
    if logging := sys.modules.get("logging"):
        logging.getLogger("anyshell").debug(
            "%s ran %s: exit %d in %.1f ms",
            runtime.id,
            job.language or "a command",
            result.exit_code,
            (monotonic() - began) * 1000,
        )
    if runtime.closed and result.exit_code:
        raise SandboxUnavailable(f"this {runtime.name} sandbox was closed during the command")
    return result


def _cancellable(execute: Callable[[Job], int], job: Job) -> Result:
    scope = current_scope.get()
    if scope is None:
        return job.result(execute(job))
    with scope.on_cancel(job.signal):
        return job.result(execute(job))


def _traced(runtime: Runtime, execute: Callable[[Job], int], job: Job) -> Result:
    tracer = sys.modules["opentelemetry.trace"].get_tracer("anyshell")
    with tracer.start_as_current_span(
        "anyshell.run_code" if job.language else "anyshell.run",
        attributes={"anyshell.runtime": runtime.name, "anyshell.sandbox.id": runtime.id},
    ) as span:
        result = _cancellable(execute, job)
        span.set_attributes(
            {
                "process.exit.code": result.exit_code,
                "anyshell.timed_out": result.timed_out,
                "anyshell.truncated": result.truncated,
            }
        )
        return result
