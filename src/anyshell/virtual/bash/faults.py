"""The jumps and errors that leave a command early."""

from __future__ import annotations


class Jump(Exception):
    """Control flow. It never leaves the shell or subshell that raised it."""

    status = 0


class Break(Jump):
    levels = 1


class Continue(Break):
    pass


class Return(Jump):
    pass


class Abort(Jump):
    """Gives up the rest of the line after an error, which has been printed."""

    status = 1


class Refused(Abort):
    """An assignment failed. A builtin or `(( ))` that made it only fails itself."""


class Abandon(Abort):
    """As `Abort`, but past any `eval` or `source`, and the end of a script given as a string."""


class ArithmeticFault(Exception):
    """Not yet printed, since its prefix and its effect depend on who evaluates."""


class BuiltinError(Exception):
    """Ends a builtin with `NAME: message`, and with its synopsis if `usage` is set."""

    def __init__(self, message: str, status: int = 1, *, usage: bool = False) -> None:
        super().__init__(message)
        self.message = message
        self.status = 2 if usage else status
        self.usage = usage
