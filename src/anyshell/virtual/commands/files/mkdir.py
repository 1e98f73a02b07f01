from __future__ import annotations

from stat import S_IFDIR

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.attributes import parse_mode
from anyshell.virtual.lib.files.making import make_ancestors, make_directory
from anyshell.virtual.lib.files.reporting import for_each
from anyshell.virtual.lib.operands import required_operands
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.quoting import curly_quote, quote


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
