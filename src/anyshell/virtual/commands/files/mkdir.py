from __future__ import annotations

from collections.abc import Callable
from errno import EEXIST, ENOTDIR
from stat import S_IFDIR

from ...attributes import parse_mode
from ...formatting.quoting import curly_quote
from ...kernel import Failure, Process, os_error
from ...operands import required_operands
from ...options import Options, command
from ...streams import quote
from .paths import ancestors
from .reporting import for_each


@command(
    "mkdir [OPTION]... DIRECTORY...",
    "Make each DIRECTORY.",
    {
        "-m --mode=MODE": "give it this mode, as for chmod",
        "-p --parents": "make missing parents too, and accept a directory that exists",
        "-v --verbose": "name each directory that is made",
        "-Z --context[=CONTEXT]": None,
    },
)
def mkdir(process: Process, options: Options) -> int:
    operands, mode = required_operands(options), None
    if "mode" in options:
        change = parse_mode(options["mode"])
        if change is None:
            raise Failure(f"invalid mode {curly_quote(options['mode'])}")
        mode = change.apply(S_IFDIR | 0o777, process.umask)

    def announce(path: str) -> None:
        if "verbose" in options:
            process.print(f"{process.name}: created directory {quote(path)}")

    def make(path: str) -> None:
        if "parents" in options:
            if process.is_dir(path):
                return
            make_ancestors(process, path, announce)
            if process.is_dir(path):
                return
        make_directory(process, path, mode)
        announce(path)

    return for_each(process, operands, make)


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
