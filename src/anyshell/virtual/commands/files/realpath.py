from __future__ import annotations

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.files.reporting import for_each
from anyshell.virtual.lib.operands import required_operands
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.paths import Existence, canonical, relative
from anyshell.virtual.lib.quoting import quote_if_needed

_MUST_EXIST: dict[str, Existence] = {"canonicalize-existing": "all", "canonicalize-missing": "none"}


@command(
    "realpath [OPTION]... FILE...",
    "Print the absolute name of each FILE, without links. Its last name need not exist.",
    {
        "-e --canonicalize-existing": "all names must exist",
        "-m --canonicalize-missing": "no name need exist",
        "-L --logical": "resolve '..' before links",
        "-P --physical": "resolve links as they come (the default)",
        "-q --quiet": "print few error messages",
        "--relative-to=DIR": "print the way from DIR",
        "--relative-base=DIR": "print the way from DIR only for what lies in it",
        "-s --strip --no-symlinks": "follow no link",
        "-z --zero": "end each name with NUL",
    },
)
def realpath(process: Process, options: Options) -> int:
    operands = required_operands(options)
    must_exist = _MUST_EXIST.get(options.last(*_MUST_EXIST) or "", "parents")
    links = options.last("logical", "physical", "strip") or "physical"

    def resolve(path: str, suffix: str = "") -> str:
        try:
            found = canonical(process, path and path + suffix, must_exist, links == "physical")
            return canonical(process, found, must_exist) if links == "logical" else found
        except OSError as error:
            message = f"{quote_if_needed(path)}: {error.strerror}"
            raise Failure("" if "quiet" in options else message) from None

    start, base = (
        resolve(options[key], "/" * (must_exist == "all")) if key in options else None
        for key in ("relative-to", "relative-base")
    )
    start = start or base

    def show(path: str) -> None:
        found = resolve(path)
        if start and (base is None or (_lies_in(found, base) and _lies_in(start, base))):
            found = relative(found, start)
        process.print(found, "\0" if "zero" in options else "\n")

    return for_each(process, operands, show)


def _lies_in(path: str, directory: str) -> bool:
    return f"{path}/".startswith(directory.rstrip("/") + "/")
