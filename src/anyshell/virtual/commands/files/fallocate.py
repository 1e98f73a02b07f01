"""`fallocate`: makes a file at least some size."""

import os

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.sizes import InvalidSize, parse_size


def _size(text: str, what: str) -> int:
    try:
        return parse_size(text)
    except InvalidSize:
        raise Failure(f"invalid {what} value specified") from None


@command(
    "fallocate -l LENGTH [-o OFFSET] FILE",
    "Extend FILE with zero bytes so that it holds the range.",
    {
        "-l --length=SIZE": "the length of the range, such as 10M",
        "-o --offset=SIZE": "where the range starts",
        "-c --collapse-range": None,
        "-d --dig-holes": None,
        "-i --insert-range": None,
        "-n --keep-size": None,
        "-p --punch-hole": None,
        "-z --zero-range": None,
    },
    version="from util-linux 2.38.1",
)
def fallocate(process: Process, options: Options) -> int:
    if not options.operands:
        raise Failure("no filename specified")
    if len(options.operands) > 1:
        raise Failure("unexpected number of arguments")
    if "length" not in options:
        raise Failure("no length argument specified")
    if not (length := _size(options["length"], "length")):
        raise Failure("invalid length value specified")
    end = _size(options.get("offset", "0"), "offset") + length
    (name,) = options.operands
    try:
        process.open(name, os.O_RDWR | os.O_CREAT).close()
    except OSError as error:
        raise Failure(f"cannot open {name}: {error.strerror}") from None
    if process.stat(name).st_size < end:
        process.truncate(name, end)
    return 0
