"""comm"""

from __future__ import annotations

from collections.abc import Iterator

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.operands import limit_operands
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import Output, encode
from anyshell.virtual.lib.text.arguments import ZERO_TERMINATED, open_or_fail, terminator
from anyshell.virtual.lib.text.buffers import each_line
from anyshell.virtual.lib.text.sortedness import ORDER_OPTIONS, OrderCheck


@command(
    "comm [OPTION]... FILE1 FILE2",
    "Compare sorted files in three columns: lines only in FILE1, only in FILE2, and in both.",
    {
        "-1": "leave out the first column",
        "-2": "leave out the second column",
        "-3": "leave out the third column",
        **ORDER_OPTIONS,
        "--output-delimiter=STRING": "what separates the columns, instead of a tab",
        "--total": "end with the count of each column",
        **ZERO_TERMINATED,
    },
)
def comm(process: Process, options: Options) -> int:
    limit_operands(options.operands, 2, 2)
    if len(set(options.all("output-delimiter"))) > 1:
        raise Failure("multiple output delimiters specified")
    gap, end = encode(options.get("output-delimiter", "\t")) or b"\0", terminator(options)
    with (
        open_or_fail(process, options.operands[0]) as first,
        open_or_fail(process, options.operands[1]) as second,
        Output(process) as output,
    ):
        check = OrderCheck(process, options, output)
        sides = each_line(process, first, end), each_line(process, second, end)
        totals = _compare(sides, [key not in options for key in "123"], gap, end, check, output)
        if "total" in options:
            output.write(gap.join([*(b"%d" % total for total in totals), b"total"]) + end)
    return check.finish()


def _compare(
    sides: tuple[Iterator[bytes], Iterator[bytes]],
    shown: list[bool],
    gap: bytes,
    end: bytes,
    check: OrderCheck,
    output: Output,
) -> list[int]:
    indents = [gap * sum(shown[:column]) for column in range(3)]
    totals = [0, 0, 0]
    heads = [next(side, None) for side in sides]
    fell = [False, False]
    advancing: tuple[int, ...]
    while True:
        left, right = heads
        if left is not None and (right is None or left < right):
            column, line, advancing = 0, left, (0,)
        elif right is None:
            return totals
        else:
            column, line = 1 + (left == right), right
            advancing = (1,) if column == 1 else (0, 1)
        totals[column] += 1
        if shown[column]:
            output.write(indents[column] + line + end)
        if column != 2:
            check.saw_unpaired = True
        for side in advancing:
            following = heads[side] = next(sides[side], None)
            if following is not None:  # at its end, a file's last two lines are checked again
                fell[side] = following < line
            if fell[side]:
                check.found_disorder(side, f"file {side + 1} is not in sorted order")
