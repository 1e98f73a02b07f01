"""The `cmp` command."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import compress, count
from stat import S_IFREG

from anyshell.virtual.kernel import CHUNK, Failure, OpenFile, Process
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import caret_notation
from anyshell.virtual.lib.sizes import parse_size_in_any_base
from anyshell.virtual.lib.streams import Output, open_operand

_NO_LIMIT = (1 << 63) - 1


@command(
    "cmp [OPTION]... FILE1 [FILE2 [SKIP1 [SKIP2]]]",
    "Say where two files first differ, comparing byte by byte.",
    {
        "-b --print-bytes": "show the bytes that differ",
        "-i --ignore-initial=SKIP1[:SKIP2]": "skip the first bytes of both files, or of each",
        "-l --verbose": "list every byte that differs",
        "-n --bytes=LIMIT": "stop after LIMIT bytes",
        "-s --quiet --silent": "print nothing; only set the exit status",
        "-v --version": "show the version",
    },
    usage_status=2,
    version="(GNU diffutils) 3.8",
)
def cmp(process: Process, options: Options) -> int:
    try:
        names, skips, limit = _arguments(process, options)
    except UsageError as error:
        raise Failure(f"{error}\ncmp: Try 'cmp --help' for more information.", 2) from None
    with ExitStack() as stack:
        try:
            files = [stack.enter_context(open_operand(process, name)) for name in names]
        except OSError as error:
            if "quiet" in options:
                return 2
            raise Failure(f"{error.filename}: {error.strerror}", 2) from None
        if names[0] == names[1] and skips[0] == skips[1]:
            return 0
        sizes = [
            status.st_size - skip
            for file, skip in zip(files, skips, strict=True)
            if (status := file.stat()).kind == S_IFREG
        ]
        blocks = _aligned(process, files, skips, limit)
        with Output(process) as output:
            return _compare(process, options, names, blocks, len(str(min([limit, *sizes]))), output)


def _size(text: str, option: str) -> int:
    try:
        return parse_size_in_any_base(text, "kKMGTPEZY")
    except ValueError:
        raise UsageError(f"invalid --{option} value '{text}'") from None


def _arguments(process: Process, options: Options) -> tuple[list[str], list[int], int]:
    operands = options.operands
    if "verbose" in options and "quiet" in options:
        raise UsageError("options -l and -s are incompatible")
    if not operands:
        raise UsageError(f"missing operand after '{process.argv[-1]}'")
    if len(operands) > 4:
        raise UsageError(f"extra operand '{operands[4]}'")
    first, colon, second = options.get("ignore-initial", "0").partition(":")
    skips = [_size(text, "ignore-initial") for text in (first, second if colon else first)]
    for index, text in enumerate(operands[2:]):
        skips[index] = max(skips[index], _size(text, "ignore-initial"))
    limit = min((_size(text, "bytes") for text in options.all("bytes")), default=_NO_LIMIT)
    return [*operands, "-"][:2], skips, limit


def _aligned(
    process: Process, files: list[OpenFile], skips: list[int], limit: int
) -> Iterator[tuple[bytes, bytes]]:
    """Blocks of equal length. If one file is shorter, the last pair has nothing from it."""
    for file, skip in zip(files, skips, strict=True):
        while skip > 0 and (skipped := file.read(min(skip, CHUNK))):
            skip -= len(skipped)
            process.check()
    left = right = b""
    while limit:
        process.check()
        left, right = left or files[0].read(), right or files[1].read()
        size = min(len(left), len(right), limit)
        if not size:
            yield left, right
            return
        yield left[:size], right[:size]
        left, right, limit = left[size:], right[size:], limit - size


def _differences(left: bytes, right: bytes) -> bytes:
    """A zero for each byte that is the same in both."""
    return (int.from_bytes(left) ^ int.from_bytes(right)).to_bytes(len(left))


def _listing(left: bytes, right: bytes, offset: int, width: int, shows: bool) -> str:
    marks = _differences(left, right)
    firsts = [f"{byte:3o}" + f" {caret_notation(byte):4}" * shows for byte in range(256)]
    seconds = [f"{byte:3o}" + f" {caret_notation(byte)}" * shows for byte in range(256)]
    places = list(compress(count(offset + 1), marks))
    cells: list[object] = [None] * (3 * len(places))
    cells[::3] = places
    cells[1::3] = map(firsts.__getitem__, compress(left, marks))
    cells[2::3] = map(seconds.__getitem__, compress(right, marks))
    return f"%{width}d %s %s\n" * len(places) % tuple(cells)


def _compare(
    process: Process,
    options: Options,
    names: list[str],
    blocks: Iterator[tuple[bytes, bytes]],
    width: int,
    output: Output,
) -> int:
    lists, shows = "verbose" in options, "print-bytes" in options
    offset = newlines = status = 0
    ends_line = True
    for left, right in blocks:
        if left != right and "quiet" in options:
            return 1
        if len(left) != len(right):
            where = "which is empty" if not offset else f"after byte {offset}"
            if offset and not lists:
                where += f", line {newlines}" if ends_line else f", in line {newlines + 1}"
            output.flush()
            raise Failure(f"EOF on {names[bool(left)]} {where}")
        if left != right and lists:
            output.print(_listing(left, right, offset, width, shows), "")
            status = 1
        elif left != right:
            index = len(left) - len(_differences(left, right).lstrip(b"\0"))
            pair = " ".join(f"{it:3o} {caret_notation(it)}" for it in (left[index], right[index]))
            line = newlines + left.count(b"\n", 0, index) + 1
            where = f"byte {offset + index + 1}, line {line}" + f" is {pair}" * shows
            output.print(f"{names[0]} {names[1]} differ: {where}")
            return 1
        offset, newlines = offset + len(left), newlines + left.count(b"\n")
        ends_line = left.endswith(b"\n")
    return status
