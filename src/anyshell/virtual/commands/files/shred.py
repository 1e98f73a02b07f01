from __future__ import annotations

import os
from stat import S_IFREG

from anyshell.virtual.kernel import CHUNK, Failure, OpenFile, Process
from anyshell.virtual.lib.files.reporting import for_each
from anyshell.virtual.lib.files.volumes import BLOCK
from anyshell.virtual.lib.operands import count_argument, required_operands
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.quoting import quote_if_needed

_WAYS = {"unlink": "unlink", "wipe": "wipe", "wipesync": "wipesync", "": "wipesync"}


@command(
    "shred [OPTION]... FILE...",
    "Overwrite each FILE with random bytes.",
    {
        "-f --force": "make the file writable if need be",
        "-n --iterations=N": "overwrite N times, not 3",
        "--random-source=FILE": None,
        "-s --size=SIZE": "overwrite this many bytes",
        "-u --remove[=HOW]": "then remove the file",
        "-v --verbose": "tell of each pass",
        "-x --exact": "do not round the size up to a whole block",
        "-z --zero": "end with a pass of zeros",
    },
    differences="every pass is random, and a file is not renamed before it is removed.",
)
def shred(process: Process, options: Options) -> int:
    passes = count_argument(options.get("iterations", "3"), "invalid number of passes")
    size = (
        count_argument(options["size"], "invalid file size", suffixes="cbBkKMGTPEZY")
        if "size" in options
        else None
    )
    removes = options.choice("remove", _WAYS)
    total = passes + ("zero" in options)

    def overwrite(name: str, file: OpenFile) -> None:
        length = file.stat().st_size
        if "exact" not in options:
            length += -length % BLOCK
        length = length if size is None else size
        for number in range(total if length else 0):
            random = number < passes
            if "verbose" in options:
                process.error(
                    f"{name}: pass {number + 1}/{total} ({'random' if random else '000000'})..."
                )
            file.seek(0)
            for start in range(0, length, CHUNK):
                file.write((os.urandom if random else bytes)(min(CHUNK, length - start)))
                process.check()

    def destroy(path: str) -> None:
        name, action = quote_if_needed(path), "failed to open for writing"
        try:
            if "force" in options and not process.access(path, os.W_OK):
                process.chmod(path, 0o200)
            with process.open("/dev/stdout" if path == "-" else path, os.O_WRONLY) as file:
                if file.kind != S_IFREG:
                    raise Failure(f"{name}: invalid file type")
                action = "error writing"
                overwrite(name, file)
            if removes:
                action = "failed to remove"
                process.unlink(path)
                if "verbose" in options:
                    process.error(f"{name}: removing")
                    process.error(f"{name}: removed")
        except OSError as error:
            raise Failure(f"{name}: {action}: {error.strerror}") from None

    return for_each(process, required_operands(options, "file operand"), destroy)
