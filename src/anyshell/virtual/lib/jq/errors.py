"""The ways in which a jq program stops."""

from typing import Any


class JqError(Exception):
    """An error that `try` can catch. Its value is any JSON value."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Break(JqError):
    """`break $label`; the value's identity names the label."""


class Halt(Exception):
    def __init__(self, status: int, message: Any = None) -> None:
        self.status = status
        self.message = message


class CompileError(Exception):
    def __init__(self, message: str, position: int | None = None) -> None:
        self.message = message
        self.position = position

    def render(self, source: str) -> str:
        if self.position is None:
            return self.message
        start = source.rfind("\n", 0, self.position) + 1
        line = source[start:].partition("\n")[0]
        number = source.count("\n", 0, start) + 1
        padding = " " * (self.position - start)
        return f"{self.message} at <top-level>, line {number}:\n{line}{padding}"


class InputError(Exception):
    """The input is not what its format requires."""
