"""colrm"""

from __future__ import annotations

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.characters import character_width
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import blocks, decode
from anyshell.virtual.lib.text.arguments import UTIL_LINUX


@command(
    "colrm [FIRST [LAST]]",
    "Remove columns FIRST to LAST, or to the end, from each line of standard input.",
    version=UTIL_LINUX,
)
def colrm(process: Process, options: Options) -> int:
    words = [*options.operands, "0", "0"][:2]
    for word, which in zip(words, ("first", "second"), strict=True):
        if not (word.isascii() and word.isdigit() and len(word) < 20):
            raise Failure(f"{which} argument: '{word}'")
    first, last = map(int, words)
    for block in blocks(process, process.stdin):
        lines = decode(block).split("\n")
        process.print(
            "\n".join([_remove(line, first, last) for line in lines] if first else lines), ""
        )
    return 0


def _remove(line: str, first: int, last: int) -> str:
    """A character that straddles an edge of the gap leaves spaces for its part outside."""
    if line.isascii() and line.isprintable() and not 0 < last < first:
        return line[: first - 1] + (line[last:] if last else "")
    column, kept = 0, None
    for index, character in enumerate(line):
        if kept is not None and 0 < last <= column:
            return kept + " " * (column - last) + line[index:]
        start = column
        if character == "\t":
            column += 8 - column % 8
        else:
            column = (
                max(column - 1, 0) if character == "\b" else column + character_width(character)
            )
        if kept is None and column >= first:
            kept = line[:index] + " " * (first - 1 - start)
    return line if kept is None else kept
