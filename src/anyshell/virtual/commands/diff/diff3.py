"""The `diff3` command."""

from collections.abc import Iterator
from typing import NamedTuple

from anyshell.linediff.compare import compare_lines
from anyshell.linediff.hunks import marked
from anyshell.linediff.ranges import line_range
from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.streams import Output, encode, read_operand
from anyshell.virtual.lib.text.lines import lines_of

from .command import VERSION, check_operand_count

MINE, OLDER, YOURS, ALL = range(4)
_HORIZON = 100
_SCRIPTS = ("show-all", "ed", "show-overlap", "easy-only", "overlap-only", "X")


class Block(NamedTuple):
    odd_one: int  # the file that differs from the other two, or ALL
    spans: list[tuple[int, int]]
    lines: list[list[bytes]]


@command(
    "diff3 [OPTION]... MINE OLDER YOURS",
    "Compare three files, or merge the changes from OLDER to YOURS into MINE.",
    {
        "-m --merge": "print the merged file; alone it implies -A",
        "-A --show-all": "take every change, and bracket the conflicts",
        "-e --ed": "write an ed script that takes the changes",
        "-E --show-overlap": "as -e, and bracket the overlaps",
        "-3 --easy-only": "as -e, for changes that do not overlap",
        "-x --overlap-only": "as -e, for overlaps only",
        "-X": "as -x, and bracket them",
        "-i": "end the ed script with w and q",
        "-a --text": "compare even binary files line by line",
        "--strip-trailing-cr": "read CRLF as LF",
        "-T --initial-tab": "put a tab before each line",
        "-L --label=LABEL": "show LABEL for a file's name; give it up to three times",
        "--diff-program=PROGRAM": None,
    },
    usage_status=2,
    version=VERSION,
)
def diff3(process: Process, options: Options) -> int:
    scripts, labels = [key for key in _SCRIPTS if key in options], options.all("label")
    script = scripts[0] if scripts else "show-all" if "merge" in options else ""
    brackets = script in ("show-all", "show-overlap")
    try:
        if len(scripts) > 1 or (labels and not brackets) or {"i", "merge"} <= options.keys():
            raise UsageError("incompatible options")
        check_operand_count(process, options.operands, 3, 3)
    except UsageError as error:
        raise Failure(f"{error}\ndiff3: Try 'diff3 --help' for more information.", 2) from None
    files = [_read(process, options, name) for name in options.operands]
    blocks = list(_blocks(process, files, OLDER if script else YOURS))
    with Output(process) as output:
        if not script:
            for block in blocks:
                output.write(_listed(block, b"\t" if "initial-tab" in options else b"  "))
            return 0
        wanted = {"show-all": (OLDER, YOURS, ALL), "easy-only": (YOURS,)}.get(script, (YOURS, ALL))
        wanted = (ALL,) if script in ("overlap-only", "X") else wanted
        blocks = [block for block in blocks if block.odd_one in wanted]
        names = list(map(encode, [*labels, *options.operands[len(labels) :]]))
        writer = _Merger(names, brackets, script == "show-all")
        for piece in (
            writer.merged(blocks, files[MINE]) if "merge" in options else writer.ed(blocks)
        ):
            output.write(piece)
        output.write(b"w\nq\n" * ("i" in options))
    return int(any(map(writer.conflicts, blocks)))


def _read(process: Process, options: Options, name: str) -> list[bytes]:
    try:
        data = read_operand(process, name)
    except OSError as error:
        raise Failure(f"{name}: {error.strerror}", 2) from None
    if b"\0" in data[:4096] and "text" not in options:
        raise Failure(f"{name}: binary file", 2)
    return lines_of(data.replace(b"\r\n", b"\n") if "strip-trailing-cr" in options else data)


def _blocks(process: Process, files: list[list[bytes]], common: int) -> Iterator[Block]:
    """Compares the other two files with the common one, and joins the changes that touch."""
    others = [index for index in range(3) if index != common]
    changes = sorted(
        (change.new_start, index, change)
        for index in others
        for change in compare_lines(
            files[index], files[common], horizon=_HORIZON, poll=process.check
        )
    )
    shifts = [0, 0, 0]  # from a line of the common file to the same line of each file
    position = 0
    while position < len(changes):
        start = end = changes[position][0]
        starts = [start + shift for shift in shifts]
        changed = set()
        while position < len(changes) and changes[position][0] <= end:
            _, index, change = changes[position]
            end, shifts[index] = max(end, change.new_end), change.old_end - change.new_end
            changed.add(index)
            position += 1
        spans = [(first, end + shift) for first, shift in zip(starts, shifts, strict=True)]
        lines = [file[first:last] for file, (first, last) in zip(files, spans, strict=True)]
        agree = lines[others[0]] == lines[others[1]]
        yield Block(changed.pop() if len(changed) == 1 else common if agree else ALL, spans, lines)


def _listed(block: Block, indent: bytes) -> bytes:
    text = b"====\n" if block.odd_one == ALL else b"====%d\n" % (block.odd_one + 1)
    repeated = {ALL: None, MINE: OLDER}.get(block.odd_one, MINE)
    for index in (MINE, YOURS, OLDER) if block.odd_one == OLDER else (MINE, OLDER, YOURS):
        letter = b"c" if block.lines[index] else b"a"
        text += b"%d:%s%s\n" % (index + 1, line_range(*block.spans[index]), letter)
        if index != repeated:
            text += marked(indent, block.lines[index])
    return text


class _Merger:
    def __init__(self, names: list[bytes], brackets: bool, shows_older: bool) -> None:
        self._names = names
        self._brackets = brackets
        self._shows_older = shows_older

    def conflicts(self, block: Block) -> bool:
        return self._brackets and block.odd_one != YOURS

    def _around(self, block: Block, lines: list[list[bytes]]) -> tuple[bytes, bytes]:
        """What goes before and after MINE's lines in a conflict."""
        names, older = self._names, b"".join(lines[OLDER])
        yours = b"=======\n%s>>>>>>> %s\n" % (b"".join(lines[YOURS]), names[YOURS])
        if block.odd_one == OLDER:
            return b"<<<<<<< %s\n%s" % (names[OLDER], older), yours
        middle = b"||||||| %s\n%s" % (names[OLDER], older) if self._shows_older else b""
        return b"<<<<<<< %s\n" % names[MINE], middle + yours

    def merged(self, blocks: list[Block], mine: list[bytes]) -> Iterator[bytes]:
        position = 0
        for block in blocks:
            yield from mine[position : block.spans[MINE][0]]
            position = block.spans[MINE][1]
            if self.conflicts(block):
                before, after = self._around(block, block.lines)
                yield b"".join(
                    [before, *(block.lines[MINE] if block.odd_one == ALL else ()), after]
                )
            else:
                yield from block.lines[YOURS]
        yield from mine[position:]

    def ed(self, blocks: list[Block]) -> Iterator[bytes]:
        for block in reversed(blocks):
            start, end = block.spans[MINE]
            lines = [list(map(_dotted, side)) for side in block.lines]
            dots = [any(line.startswith(b".") for line in side) for side in block.lines]
            if not self.conflicts(block):
                letter = b"d" if not lines[YOURS] else b"c" if end > start else b"a"
                yield b"%s%s\n" % (line_range(start, end), letter)
                if lines[YOURS]:
                    yield b"".join(lines[YOURS]) + _end(dots[YOURS], start + 1, len(lines[YOURS]))
                continue
            before, after = self._around(block, lines)
            if block.odd_one == OLDER:
                yield b"%da\n>>>>>>> %s\n.\n" % (end, self._names[YOURS])
                yield b"%da\n%s=======\n" % (start, before)
                yield _end(dots[OLDER], start + 2, len(lines[OLDER]))
            else:
                dotted = dots[YOURS] or (self._shows_older and dots[OLDER])
                count = len(lines[OLDER]) + len(lines[YOURS]) + 1
                yield b"%da\n%s%s" % (end, after, _end(dotted, end + 2, count))
                yield b"%da\n%s.\n" % (start, before)


def _dotted(line: bytes) -> bytes:
    return b"." * line.startswith(b".") + line.removesuffix(b"\n") + b"\n"


def _end(dotted: bool, first: int, count: int) -> bytes:
    """Ends ed's insert mode, and takes back the dots that were doubled."""
    return b".\n" + (b"%ss/^\\.//\n" % line_range(first - 1, first - 1 + count)) * dotted
