"""Writes grep's lines: prefixes, separators between groups, matches alone, and colours."""

from __future__ import annotations

from itertools import repeat

from ...kernel import Process
from ...options import Options
from ...patterns import Regex
from ...streams import Output, encode
from .selection import Rows

_COLOURS = {"ms": "01;31", "mc": "01;31", "fn": "35", "ln": "32", "bn": "32", "se": "36"}


class Palette:
    """The colours that GREP_COLORS describes, or none."""

    __slots__ = ("_codes", "_erase", "reverses")

    def __init__(self, process: Process, enabled: bool) -> None:
        self._codes: dict[str, str] = {}
        self._erase = b"\33[K"
        self.reverses = False
        if not enabled:
            return
        self._codes = _COLOURS.copy()
        settings = process.env.get("GREP_COLORS", "")
        if (old := process.env.get("GREP_COLOR", "")) and not old.strip("0123456789;"):
            process.error(f"warning: GREP_COLOR='{old}' is deprecated; use GREP_COLORS='mt={old}'")
            settings = f"mt={old}:{settings}"
        for setting in settings.split(":"):
            name, _, code = setting.partition("=")
            if code.strip("0123456789;"):
                break
            self._codes.update(dict.fromkeys(("ms", "mc") if name == "mt" else (name,), code))
        self.reverses = "rv" in self._codes
        if "ne" in self._codes:
            self._erase = b""

    def __bool__(self) -> bool:
        return bool(self._codes)

    def start(self, role: str) -> bytes:
        code = self._codes.get(role)
        return b"\33[%bm%b" % (code.encode(), self._erase) if code else b""

    def paint(self, role: str, text: bytes) -> bytes:
        if not self._codes.get(role):
            return text
        return b"%b%b\33[m%b" % (self.start(role), text, self._erase)


def is_text(data: bytes) -> bool:
    if not data.isascii():
        try:
            data.decode()
        except UnicodeDecodeError:
            return False
    return True


class Printer:
    __slots__ = (
        "_end",
        "_invert",
        "_last",
        "_name",
        "_null",
        "_numbered",
        "_offsets",
        "_only",
        "_output",
        "_palette",
        "_regex",
        "_separator",
        "_tab",
        "_text_only",
        "_used",
        "_width",
        "withheld",
    )

    def __init__(
        self,
        output: Output,
        options: Options,
        regex: Regex,
        palette: Palette,
        *,
        grouped: bool,
        text_only: bool,
    ) -> None:
        self._output = output
        self._regex = regex
        self._palette = palette
        self._text_only = text_only
        self._end = b"\0" if "null-data" in options else b"\n"
        self._null = "null" in options
        self._numbered = "line-number" in options
        self._offsets = "byte-offset" in options
        self._only = "only-matching" in options
        self._invert = "invert-match" in options
        self._tab = "initial-tab" in options
        self._separator: bytes | None = None
        if (
            grouped
            and options.last("group-separator", "no-group-separator") != "no-group-separator"
        ):
            text = encode(options.get("group-separator", "--"))
            self._separator = palette.paint("se", text) + b"\n"
        self._used = False
        self._name: bytes | None = None
        self._last = self._width = 0
        self.withheld = False
        """Whether a line of this input was left out because it is not valid text."""

    def begin(self, name: str | None, size: int) -> None:
        """Starts an input. `size` is its length if that is known, for aligning numbers."""
        self._name = None if name is None else self._palette.paint("fn", encode(name))
        self._last = -1
        self._width = len(str(size + self._numbered)) if self._tab else 0
        self.withheld = False

    def file_name(self, name: str) -> None:
        self._output.write(
            self._palette.paint("fn", encode(name)) + (b"\0" if self._null else b"\n")
        )

    def total(self, name: str | None, count: int) -> None:
        self.begin(name, 0)
        self._output.write(b"%b%d\n" % (self._name_prefix(b":"), count))

    def note_match(self) -> None:
        """A match in a binary file shows nothing, but the next group is set off from it."""
        self._used = True

    def rows(self, rows: Rows) -> None:
        if self._separator or self._palette or self._offsets or self._tab or rows.selected:
            self._each(rows)
            return
        end = self._end
        shown = rows
        if self._only:
            shown = rows.matches(self._regex, end)
            if not shown.lines:
                return
        prefix = self._name_prefix(b":")
        text = shown.joined(prefix, b":" if self._numbered else None, end)
        if self._text_only and not is_text(text):
            self._each(rows)
        else:
            self._output.write(text)

    def _name_prefix(self, mark: bytes) -> bytes:
        if self._name is None:
            return b""
        return self._name + (b"\0" if self._null else self._palette.paint("se", mark))

    def _head(self, mark: bytes, number: int, offset: int, has_text: bool) -> bytes:
        paint = self._palette.paint
        head = self._name_prefix(mark)
        if self._numbered:
            head += paint("ln", b"%*d" % (self._width, number)) + paint("se", mark)
        if self._offsets:
            head += paint("bn", b"%*d" % (self._width, offset)) + paint("se", mark)
        return head + b"\t" if self._tab and head and has_text else head

    def _each(self, rows: Rows) -> None:
        write = self._output.write
        for line, number, offset, selected in zip(
            rows.lines,
            rows.numbers or repeat(0),
            rows.offsets or repeat(0),
            rows.selected or repeat(True),
            strict=False,
        ):
            if self._separator and self._used and number != self._last + 1:
                write(self._separator)
            self._used = True
            mark = b":" if selected else b"-"
            if self._only:
                if selected != self._invert:
                    self._matches(line, mark, number, offset)
            elif self._text_only and not is_text(line):
                self.withheld = True
                continue
            else:
                text = self._coloured(line, selected) if self._palette else line
                write(self._head(mark, number, offset, bool(line)) + text + self._end)
            self._last = number

    def _matches(self, line: bytes, mark: bytes, number: int, offset: int) -> None:
        role = "ms" if mark == b":" else "mc"
        for found in self._regex.finditer(line):
            if text := found[0]:
                if self._text_only and not is_text(text):
                    self.withheld = True
                    return
                head = self._head(mark, number, offset + found.start(), True)
                self._output.write(head + self._palette.paint(role, text) + self._end)

    def _coloured(self, line: bytes, selected: bool) -> bytes:
        palette = self._palette
        plain = "sl" if selected != (self._invert and palette.reverses) else "cx"
        role = "ms" if selected else "mc"
        pieces, done = [], 0
        if selected != self._invert and palette.start(role):
            for found in self._regex.finditer(line):
                if found[0]:
                    gap = line[done : found.start()]
                    pieces += [palette.start(plain), gap, palette.paint(role, found[0])]
                    done = found.end()
        tail = line[done:].removesuffix(b"\r")
        pieces += [palette.paint(plain, tail) if tail else b"", line[done + len(tail) :]]
        return b"".join(pieces)
