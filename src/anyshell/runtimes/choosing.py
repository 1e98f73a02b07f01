"""Which runtime can honour a set of options."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from inspect import signature
from typing import Any

from anyshell.errors import SandboxUnavailable, Unsupported
from anyshell.sandbox.base import Sandbox

_LIGHTEST_FIRST = ("memory", "jail", "docker")


def _takes(kind: type[Sandbox], option: str) -> bool:
    parameters = signature(kind).parameters
    return option in parameters or any(it.kind is it.VAR_KEYWORD for it in parameters.values())


def check_options(
    runtime: str,
    options: Iterable[str],
    load: Callable[[str], type[Sandbox]],
    others: Iterable[str],
) -> None:
    """Raises `Unsupported` for an option of other runtimes'. What none takes is left alone."""
    for option in options:
        if not _takes(load(runtime), option):
            able = []
            for other in others:
                with suppress(SandboxUnavailable):
                    able += [other] * _takes(load(other), option)
            if able:
                raise Unsupported(
                    f"the {runtime} runtime does not take {option}=; use {' or '.join(able)}"
                ) from None


def _has_native_code(venv: str) -> bool:
    from .packages import needs_native_code, resolve

    return any(map(needs_native_code, resolve((), venv).packages.values()))


def _candidates(options: Mapping[str, Any]) -> Iterator[str]:
    """Memory opens with any virtual environment, but would lack its native packages."""
    if options.get("venv") is not None and _has_native_code(options["venv"]):
        return iter(("jail", "memory"))
    return iter(_LIGHTEST_FIRST)


def open_lightest(open_sandbox: Callable[..., Sandbox], /, **options: Any) -> Sandbox:
    for name, value in options.items():
        if isinstance(value, Iterator):  # a runtime that refuses may have used it up
            options[name] = list(value)
    refusals: dict[str, Exception] = {}
    for runtime in _candidates(options):
        try:
            return open_sandbox(runtime, **options)
        except (Unsupported, SandboxUnavailable) as error:
            refusals[runtime] = error
    unable = all(isinstance(error, Unsupported) for error in refusals.values())
    reasons = "".join(f"\n  {runtime}: {error}" for runtime, error in refusals.items())
    raise (Unsupported if unable else SandboxUnavailable)(f"no runtime can open this:{reasons}")
