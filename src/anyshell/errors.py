"""What anyshell raises. A command that fails or times out is a result, not an exception."""


class SandboxError(Exception):
    """The base of anyshell's own errors. File methods raise the built-in `OSError` subclasses."""


class SandboxUnavailable(SandboxError):
    """The runtime could not start, has died or was closed. Nothing was run a second time."""


class Unsupported(SandboxError, ValueError):
    """The runtime cannot do or enforce what was asked, so it did nothing."""


class UnknownLanguage(SandboxError, ValueError):
    """`run_code` was given a language that is not a program on the sandbox's PATH."""


class SnapshotError(SandboxError, ValueError):
    """A snapshot is damaged, too new, too large or unsafe. The sandbox is unchanged."""


class Conflict(SandboxError):
    """Changes were not applied, because these host files are not as the sandbox found them."""

    def __init__(self, paths: list[str], why: str = "changed on the host meanwhile") -> None:
        named = ", ".join(paths[:20]) + f" and {len(paths) - 20} more" * (len(paths) > 20)
        super().__init__(f"{why}, so nothing was written: {named}")
        self.paths = paths
