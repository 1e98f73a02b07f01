"""sed's outputs, which hold back the delimiter of a line that came without one."""

from __future__ import annotations

from anyshell.virtual.kernel import OpenFile, Process
from anyshell.virtual.lib.streams import Output

_LISTED = {
    92: b"\\\\",
    7: b"\\a",
    8: b"\\b",
    12: b"\\f",
    10: b"\\n",
    13: b"\\r",
    9: b"\\t",
    11: b"\\v",
}
_BUFFER = 1 << 16


class Writer(Output):
    __slots__ = ("delimiter", "owes_delimiter")

    def __init__(self, process: Process, file: OpenFile | None, delimiter: bytes) -> None:
        Output.__init__(self, process, file)
        self.delimiter = delimiter
        self.owes_delimiter = False

    def line(self, text: bytes, ended: bool = True) -> None:
        if ended and not self.owes_delimiter:
            self._parts.append(text + self.delimiter)  # `write`, without the cost of calling it
            self._size += len(text) + 1
            if self._size > _BUFFER:
                self.flush()
        else:
            self.text(text + self.delimiter if ended else bytes(text))
            self.owes_delimiter = not ended

    def text(self, data: bytes) -> None:
        if self.owes_delimiter:
            self.owes_delimiter = False
            self.write(self.delimiter)
        self.write(data)

    def listing(self, text: bytes, width: int) -> None:
        """The `l` command: the text with every byte visible, folded at `width` unless that is 0."""
        line = bytearray()
        for byte in text:
            shown = _LISTED.get(byte) or (b"%c" if 32 <= byte < 127 else b"\\%03o") % byte
            if width and len(line) + len(shown) >= width:
                self.line(bytes(line) + b"\\")
                line.clear()
            line += shown
            self._process.check()
        self.line(bytes(line) + b"$")
