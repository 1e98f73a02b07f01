"""The ways in which an awk program stops early."""


class Rejected(Exception):
    """The program's text is wrong. Each argument is a line of the message."""


class Fatal(Exception):
    """An error while running, which ends awk with status 2."""


class CannotOpen(Fatal):
    """An operand cannot be read, which may happen before any line of the program has run."""


class Unsupported(Exception):
    """A feature of gawk that this awk lacks."""


class Exit(Exception):
    """The `exit` statement."""


class NextRecord(Exception):
    """The `next` statement, where a plain `continue` would not reach the record loop."""


class NextFile(Exception):
    """The `nextfile` statement."""
