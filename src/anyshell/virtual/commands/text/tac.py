"""tac"""

from __future__ import annotations

import os
from collections.abc import Iterator
from stat import S_IFREG

from anyshell.virtual.kernel import CHUNK, Failure, OpenFile, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.spooling import Spool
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
            with Spool(process) as spool:
                blocks = _from_the_end(file, spool)
                _by_text(process, blocks, encode(separator) or b"\0", "before" in options)
    return inputs.status


def _from_the_end(file: OpenFile, spool: Spool) -> Iterator[bytes]:
    """The rest of the file in blocks, the last one first."""
    if file.kind != S_IFREG:
        yield from spool.keep(iter(lambda: file.read_exactly(CHUNK), b""), last_first=True)
        return
    first, end = file.seek(0, os.SEEK_CUR), file.seek(0, os.SEEK_END)
    # A mounted file can be longer than it was announced to be, so this goes by what is read.
    yield from spool.keep(file, last_first=True)
    last = file.seek(0, os.SEEK_CUR)
    while end > first:
        start = file.seek(max(first, (end - 1) // CHUNK * CHUNK))
        yield file.read_exactly(end - start)
        end = start
    file.seek(last)


def _by_text(process: Process, blocks: Iterator[bytes], separator: bytes, before: bool) -> None:
    ending = b""  # the last record has no separator after it
    rest: list[bytes] = []  # the end of a record whose start has yet to come, backwards
    size = 0
    for block in blocks:
        seam = b"".join(reversed(rest[-len(separator) :]))[: len(separator) - 1]
        rest.append(block)
        process.reserve(size := size + len(block))
        if separator not in block + seam:
            process.check()
            continue
        first, *records = b"".join(reversed(rest)).rsplit(separator)
        records.reverse()
        if before:
            process.write(separator.join([b"", *records]))
        else:
            process.write(records[0] + ending + separator.join([*records[1:], b""]))
            ending = separator
        rest, size = [first], len(first)
    process.write(b"".join(reversed(rest)) + ending)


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
