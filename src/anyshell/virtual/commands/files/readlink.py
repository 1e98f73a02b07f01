from __future__ import annotations

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.files.reporting import for_each
from anyshell.virtual.lib.operands import required_operands
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.paths import Existence, canonical
from anyshell.virtual.lib.quoting import quote_if_needed

_MUST_EXIST: dict[str, Existence] = {
    "canonicalize": "parents",
    "canonicalize-existing": "all",
    "canonicalize-missing": "none",
}


@command(
    "readlink [OPTION]... FILE...",
    "Print what each link holds, or the canonical name of each FILE.",
    {
        "-f --canonicalize": "follow every link; all but the last name must exist",
        "-e --canonicalize-existing": "follow every link; all names must exist",
        "-m --canonicalize-missing": "follow every link; no name need exist",
        "-n --no-newline": "print nothing after the name",
        "-q -s --quiet --silent": "print no error messages (the default)",
        "-v --verbose": "print error messages",
        "-z --zero": "end each name with NUL",
    },
)
def readlink(process: Process, options: Options) -> int:
    operands, mode = required_operands(options), options.last(*_MUST_EXIST)
    end = "\0" if "zero" in options else "\n"
    if "no-newline" in options:
        if len(operands) > 1:
            process.error("ignoring --no-newline with multiple arguments")
        else:
            end = ""

    def show(path: str) -> None:
        try:
            found = canonical(process, path, _MUST_EXIST[mode]) if mode else process.readlink(path)
        except OSError as error:
            verbose = options.last("quiet", "verbose") == "verbose"
            raise Failure(f"{quote_if_needed(path)}: {error.strerror}" if verbose else "") from None
        process.print(found, end)

    return for_each(process, operands, show)
