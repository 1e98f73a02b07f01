"""cat"""

from __future__ import annotations

import re
from collections.abc import Sequence
from stat import S_IFREG

from anyshell.virtual.kernel import OpenFile, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.quoting import caret_notation, quote_if_needed
from anyshell.virtual.lib.streams import Inputs, small_files
from anyshell.virtual.lib.text.buffers import number_lines


@command(
    "cat [OPTION]... [FILE]...",
    "Print each FILE in turn.",
    {
        "-A --show-all": "the same as -vET",
        "-b --number-nonblank": "number the lines that are not empty",
        "-e": "the same as -vE",
        "-E --show-ends": "put $ at the end of each line",
        "-n --number": "number every line",
        "-s --squeeze-blank": "print one empty line for each run of them",
        "-t": "the same as -vT",
        "-T --show-tabs": "show tabs as ^I",
        "-u": "do not buffer, which cat never does",
        "-v --show-nonprinting": "show control and non-ASCII bytes as ^X and M-X",
    },
)
def cat(process: Process, options: Options) -> int:
    decorator = _Decorator(options) if options and options.keys() != {"u"} else None
    if decorator or len(options.operands) < 2 or process.fd(1).seekable:
        return _copy(process, options.operands, decorator)
    status = 0
    for names, texts in small_files(process, options.operands):
        if texts:
            process.write(b"".join(texts))
        else:
            status |= _copy(process, names, None)
    return status


def _copy(process: Process, names: Sequence[str], decorator: _Decorator | None) -> int:
    inputs = Inputs(process, names)
    for name, file in inputs:
        if _feeds_itself(file, process.fd(1)):
            process.error(f"{quote_if_needed(name)}: input file is output file")
            inputs.status = 1
        elif decorator is None:
            while chunk := file.read():
                process.write(chunk)
        else:
            for chunk in file:
                if chunk.endswith(b"\r"):  # -E shows a return only before a newline
                    chunk += file.read()
                process.write(decorator.decorate(chunk))
    return inputs.status


def _feeds_itself(source: OpenFile, sink: OpenFile) -> bool:
    if not (sink.seekable and source.seekable and sink.kind == S_IFREG):
        return False
    read, written = source.stat(), sink.stat()
    same = (read.st_ino, read.st_dev) == (written.st_ino, written.st_dev)
    return same and source.seek(0, 1) < read.st_size


class _Decorator:
    """Numbers lines and shows what is invisible, carrying on from one file to the next."""

    def __init__(self, options: Options) -> None:
        given = options.keys()
        self.controls = not given.isdisjoint(("show-all", "e", "t", "show-nonprinting"))
        self.ends = not given.isdisjoint(("show-all", "e", "show-ends"))
        self.tabs = not given.isdisjoint(("show-all", "t", "show-tabs"))
        self.squeeze = "squeeze-blank" in given
        self.number_text = "number-nonblank" in given
        self.number_all = "number" in given
        self.next_number = 1
        self.tail = b"\n"
        """The last two bytes so far, as if the input followed a line of text."""

    def decorate(self, block: bytes) -> bytes:
        before = self.tail
        if self.squeeze:
            block = re.sub(rb"\n\n\n+", b"\n\n", before + block)[len(before) :]
        self.tail = (before + block[-2:])[-2:]
        if self.controls:
            for byte in set(block.translate(None, bytes([9, 10, *range(32, 127)]))):
                block = block.replace(b"%c" % byte, caret_notation(byte).encode())
        if self.tabs:
            block = block.replace(b"\t", b"^I")
        if self.number_text or self.number_all:
            continued = 0 if before.endswith(b"\n") else block.find(b"\n") + 1 or len(block)
            for_empty = b"" if self.number_text else None
            rest, used = number_lines(block[continued:], b"%6d\t", self.next_number, 1, for_empty)
            block = block[:continued] + rest
            self.next_number += used
        if self.ends:
            block = block.replace(b"\r\n", b"^M\n").replace(b"\n", b"$\n")
        return block
