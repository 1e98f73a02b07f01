"""tac"""

from __future__ import annotations

from anyshell.virtual.kernel import CHUNK, Failure, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import Inputs, Output, decode, encode


@command(
    "tac [OPTION]... [FILE]...",
    "Print each FILE with its last line first.",
    {
        "-b --before": "the separator starts a record instead of ending it",
        "-r --regex": "the separator is a regular expression",
        "-s --separator=STRING": "what separates records, instead of a newline",
    },
)
def tac(process: Process, options: Options) -> int:
    separator = options.get("separator", "\n")
    if "regex" in options and not separator:
        raise Failure("separator cannot be empty")
    messages = (
        "failed to open {quoted} for reading: {reason}",
        "{name}: read error: Invalid argument",
    )
    inputs = Inputs(process, options.operands, *messages)
    for _, file in inputs:
        if "regex" in options:
            _by_pattern(process, decode(file.read_all()), separator, "before" in options)
        else:
            _by_text(process, file.read_all(), encode(separator) or b"\0", "before" in options)
    return inputs.status


def _by_text(process: Process, data: bytes, separator: bytes, before: bool) -> None:
    stop, span = len(data), CHUNK
    ending = b""  # the last record has no separator after it
    while True:
        start = max(0, stop - span)
        first, *records = data[start:stop].rsplit(separator)
        records.reverse()
        if records and before:
            process.write(separator.join([b"", *records]))
        elif records:
            process.write(records[0] + ending + separator.join([*records[1:], b""]))
            ending = separator
        if not start:
            process.write(first + ending)
            return
        stop, span = start + len(first), CHUNK if records else span * 2


def _by_pattern(process: Process, text: str, source: str, before: bool) -> None:
    """GNU's tac searches from the end, so a separator starts as late as it can."""
    from anyshell.virtual.patterns import EMACS, MULTILINE, PatternError, compile_regex

    try:
        # MULTILINE would also keep `[^x]` from matching a newline.
        anchored = "$" in source or "^" in source.replace("[^", "")
        pattern = compile_regex(source, EMACS, MULTILINE if anchored else 0)
    except PatternError as error:
        raise Failure(str(error)) from None
    spans = []
    position = 0
    while position < len(text) and (found := pattern.search(text, position)):
        spans.append(found.span())
        position = spans[-1][0] + 1
        process.check()
    limit = stop = len(text)
    with Output(process) as output:
        for start, end in reversed(spans):
            if end > limit:
                if not (found := pattern.match(text[start:limit])):
                    continue
                end = start + found.span()[1]
            if start < limit:
                cut = start if before else end
                output.print(text[cut:stop], "")
                limit, stop = start, cut
        output.print(text[:stop], "")
