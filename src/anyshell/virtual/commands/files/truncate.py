from __future__ import annotations

import os
from errno import ENOENT

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.files.reporting import explained, failure, for_each
from anyshell.virtual.lib.files.volumes import BLOCK
from anyshell.virtual.lib.operands import required_operands
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.sizes import InvalidSize, parse_size


@command(
    "truncate OPTION... FILE...",
    "Cut or extend each FILE to a size. Before SIZE, + extends by it, - cuts by it,\n"
    "< is at most, > is at least, / rounds down to a multiple of it and % rounds up.",
    {
        "-c --no-create": "make no file",
        "-o --io-blocks": "count SIZE in blocks",
        "-r --reference=FILE": "start from the size of FILE",
        "-s --size=SIZE": "the size, such as 10K or 2MB",
    },
    differences="files have no holes, so all their bytes count against the disk limit.",
)
def truncate(process: Process, options: Options) -> int:
    operator, amount = _parse(options["size"]) if "size" in options else ("+", 0)
    if "size" not in options and "reference" not in options:
        raise UsageError("you must specify either ‘--size’ or ‘--reference’")
    if "reference" in options and not operator:
        raise UsageError("you must specify a relative ‘--size’ with ‘--reference’")
    if "io-blocks" in options:
        if "size" not in options:
            raise UsageError("‘--io-blocks’ was specified but ‘--size’ was not")
        amount *= BLOCK
    operands, start = required_operands(options, "file operand"), None
    if "reference" in options:
        with explained("cannot stat {}", options["reference"]):
            start = process.stat(options["reference"]).st_size

    def resize(path: str) -> None:
        flags = os.O_WRONLY | os.O_NONBLOCK | (0 if "no-create" in options else os.O_CREAT)
        try:
            file = process.open(path, flags)
        except OSError as error:
            if error.errno == ENOENT and "no-create" in options:
                return
            raise failure("cannot open {} for writing", path, error=error) from None
        with file:
            size = _new_size(operator, amount, file.stat().st_size if start is None else start)
            with explained(f"failed to truncate {{}} at {size} bytes", path):
                file.truncate(size)

    return for_each(process, operands, resize)


def _parse(text: str) -> tuple[str, int]:
    text = text.lstrip()
    operator = text[:1] if text[:1] in "+-<>/%" else ""
    try:
        amount = parse_size(text[len(operator) :], "EgGkKmMPtTYZ")
    except InvalidSize as error:
        shown = text if operator in "+-" else text[1:]
        raise Failure(f"Invalid number: {curly_quote(shown)}{error.reason}") from None
    if operator in ("/", "%") and not amount:
        raise Failure("division by zero")
    return operator, amount


def _new_size(operator: str, amount: int, size: int) -> int:
    if operator in ("/", "%"):
        return size - size % amount if operator == "/" else size + -size % amount
    sizes = {
        "+": size + amount,
        "-": max(size - amount, 0),
        "<": min(size, amount),
        ">": max(size, amount),
    }
    return sizes.get(operator, amount)
