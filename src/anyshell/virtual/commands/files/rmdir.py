from __future__ import annotations

from errno import EINVAL, ENOTDIR, ENOTEMPTY
from stat import S_IFLNK

from anyshell.virtual.kernel import Process, os_error
from anyshell.virtual.lib.files.reporting import failure, for_each
from anyshell.virtual.lib.operands import required_operands
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.paths import ancestors, base_name
from anyshell.virtual.lib.quoting import quote


@command(
    "rmdir [OPTION]... DIRECTORY...",
    "Remove each DIRECTORY, if it is empty.",
    {
        "--ignore-fail-on-non-empty": "pass over a directory that is not empty",
        "-p --parents --path": "then remove each directory that its path names",
        "-v --verbose": "name each directory first",
    },
)
def rmdir(process: Process, options: Options) -> int:
    def remove(operand: str) -> None:
        for path in [operand, *reversed(ancestors(operand) if "parents" in options else [])]:
            if "verbose" in options:
                process.print(f"{process.name}: removing directory, {quote(path)}")
            try:
                process.rmdir(path)
            except OSError as error:
                if error.errno == EINVAL and base_name(path) == "..":
                    error = os_error(ENOTEMPTY)
                if error.errno == ENOTEMPTY and "ignore-fail-on-non-empty" in options:
                    return
                through_link = path[-1:] == "/" and process.kind(path.rstrip("/"), False) == S_IFLNK
                if error.errno == ENOTDIR and through_link:
                    raise failure("failed to remove {}: Symbolic link not followed", path) from None
                what = "{}" if path is operand or error.errno == ENOTDIR else "directory {}"
                raise failure(f"failed to remove {what}", path, error=error) from None

    return for_each(process, required_operands(options), remove)
