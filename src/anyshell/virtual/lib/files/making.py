"""Making directories, for mkdir and install."""

from __future__ import annotations

from collections.abc import Callable
from errno import EEXIST, ENOTDIR
from stat import S_IFDIR

from anyshell.virtual.kernel import Failure, Process, os_error
from anyshell.virtual.lib.paths import ancestors
from anyshell.virtual.lib.quoting import curly_quote


def make_directory(process: Process, path: str, mode: int | None = None) -> None:
    """With a `mode`, the umask does not apply."""
    try:
        process.mkdir(path)
        if mode is not None:
            process.chmod(path, mode)
    except OSError as error:
        raise _cannot_create(path, error) from None


def make_ancestors(
    process: Process, path: str, announce: Callable[[str], object], mode: int | None = None
) -> None:
    if mode is None and process.umask & 0o300:
        mode = 0o777 & ~process.umask | 0o300
    for ancestor in ancestors(path):
        kind = process.kind(ancestor)
        if not kind:
            if process.exists(ancestor, follow=False):
                raise _cannot_create(ancestor, os_error(EEXIST))
            make_directory(process, ancestor, mode)
            announce(ancestor)
        elif kind != S_IFDIR:
            raise _cannot_create(ancestor, os_error(ENOTDIR))
        process.check()


def _cannot_create(path: str, error: OSError) -> Failure:
    return Failure(f"cannot create directory {curly_quote(path)}: {error.strerror}")
