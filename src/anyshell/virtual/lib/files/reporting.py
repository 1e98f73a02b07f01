"""How the file commands word a failure, go on to the next operand, and ask a question."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.quoting import quote

T = TypeVar("T")


class explained:
    """Turns an `OSError` in its block into a `Failure`: `cannot stat 'x': Permission denied`."""

    __slots__ = ("_names", "_template")

    def __init__(self, template: str, *names: str) -> None:
        self._template = template
        self._names = names

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, OSError):
            raise failure(self._template, *self._names, error=error) from None


def failure(template: str, *names: str, error: OSError | None = None) -> Failure:
    """Each `{}` in `template` stands for one of `names`, quoted."""
    message = template.format(*map(quote, names))
    return Failure(message if error is None else f"{message}: {error.strerror}")


def for_each(process: Process, operands: Iterable[T], act: Callable[[T], object]) -> int:
    """Acts on every operand though some fail, and returns the exit status."""
    status = 0
    for operand in operands:
        try:
            act(operand)
        except Failure as problem:
            if problem.message:
                process.error(problem.message)
            status = problem.status
        process.check()
    return status


def confirm(process: Process, question: str) -> bool:
    process.write_error(f"{process.name}: {question}? ")
    return process.stdin.read_until()[:1] in (b"y", b"Y")
