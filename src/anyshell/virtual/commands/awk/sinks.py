"""Buffered output."""

from anyshell.virtual.kernel import OpenFile
from anyshell.virtual.lib.streams import encode

from .errors import Fatal

BUFFER = 4096  # as in C, so that output interleaves with other programs' as gawk's does


class Sink:
    __slots__ = ("file", "parts")

    def __init__(self, file: OpenFile | None) -> None:
        self.file = file
        self.parts: list[str] = []

    def write(self, text: str) -> None:
        self.parts.append(text)
        if len(self.parts) > 512 or len(text) > BUFFER:
            self.flush(BUFFER)

    def flush(self, least: int = 1) -> None:
        text = "".join(self.parts)
        self.parts.clear()
        if len(text) < least:
            self.parts.append(text)
        elif self.file is None:
            raise Fatal('print to "standard output" failed: Bad file descriptor')
        else:
            self.file.write(encode(text))
