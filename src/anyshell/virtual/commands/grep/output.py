"""Writes grep's lines: prefixes, separators between groups, matches alone, and colours."""

from __future__ import annotations

from itertools import repeat

from anyshell.virtual.kernel import OpenFile, Process
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.streams import Output, encode
from anyshell.virtual.lib.text.rows import Rows, Style
from anyshell.virtual.patterns import Regex

_COLOURS = {"ms": "01;31", "mc": "01;31", "fn": "35", "ln": "32", "bn": "32", "se": "36"}
_UNKNOWN_SIZE = 1 << 62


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


class Layout:
    """How lines are to look."""

    def __init__(
        self, options: Options, regex: Regex, palette: Palette, grouped: bool, text_only: bool
    ) -> None:
        self.regex = regex
        self.palette = palette
        self.text_only = text_only
        self.end = b"\0" if "null-data" in options else b"\n"
        self.null = "null" in options
        self.numbered = "line-number" in options
        self.offsets = "byte-offset" in options
        self.only = "only-matching" in options
        self.invert = "invert-match" in options
        self.tab = "initial-tab" in options
        self.separator = b""
        if (
            grouped
            and options.last("group-separator", "no-group-separator") != "no-group-separator"
        ):
            text = encode(options.get("group-separator", "--"))
            self.separator = palette.paint("se", text) + b"\n"
        self.plain = not (
            palette or self.offsets or self.tab or (self.only and (grouped or self.invert))
        )
        """Whether rows can be printed many at a time."""
        marks = (b"-", b":")
        after_name = (b"\0", b"\0") if self.null else marks
        self.style = Style(self.numbered, after_name, marks, self.separator, self.end)


class Printer:
    __slots__ = ("_last", "_layout", "_name", "_output", "_used", "_width", "withheld")

    def __init__(self, output: Output, layout: Layout) -> None:
        self._output = output
        self._layout = layout
        self._used = False
        self._name: bytes | None = None
        self._last = self._width = 0
        self.withheld = False
        """Whether a line of this input was left out because it is not valid text."""

    def begin(self, name: str | None, file: OpenFile | None) -> None:
        layout = self._layout
        self._name = None if name is None else layout.palette.paint("fn", encode(name))
        self._last = -1
        self.withheld = False
        if layout.tab and file:  # numbers get the width that the largest could need
            size = file.stat().st_size if file.seekable else _UNKNOWN_SIZE
            self._width = len(str(size + layout.numbered))

    def file_name(self, name: str) -> None:
        self._output.write(
            self._layout.palette.paint("fn", encode(name)) + (b"\0" if self._layout.null else b"\n")
        )

    def total(self, name: str | None, count: int) -> None:
        if name is not None:
            self.begin(name, None)
        self._output.write(b"%b%d\n" % (b"" if name is None else self._name_prefix(b":"), count))

    def note_match(self) -> None:
        """A match in a binary file shows nothing, but the next group is set off from it."""
        self._used = True

    def rows(self, rows: Rows) -> None:
        """Those of the input that has begun."""
        names = [] if self._name is None else [self._name]
        if not (self._layout.plain and self.at_once(rows, names, self._last)):
            self._each(rows)

    def at_once(self, rows: Rows, names: list[bytes], last: int = -1) -> bool:
        """Prints in a plain layout, unless some row is not text. `last` is the line before."""
        layout = self._layout
        if layout.only:
            rows = rows.matches(layout.regex, layout.end)
        if rows.lines:
            text = rows.text(names, layout.style)
            if layout.text_only and not is_text(text):
                return False
            if rows.kinds:
                if self._used and rows.numbers[0] != last + 1:
                    self._output.write(layout.separator)
                self._used, self._last = True, rows.numbers[-1]
            self._output.write(text)
        return True

    def _name_prefix(self, mark: bytes) -> bytes:
        if self._name is None:
            return b""
        return self._name + (b"\0" if self._layout.null else self._layout.palette.paint("se", mark))

    def _head(self, mark: bytes, number: int, offset: int, has_text: bool) -> bytes:
        paint = self._layout.palette.paint
        head = self._name_prefix(mark)
        if self._layout.numbered:
            head += paint("ln", b"%*d" % (self._width, number)) + paint("se", mark)
        if self._layout.offsets:
            head += paint("bn", b"%*d" % (self._width, offset)) + paint("se", mark)
        return head + b"\t" if self._layout.tab and head and has_text else head

    def _each(self, rows: Rows) -> None:
        write = self._output.write
        for line, number, offset, selected in zip(
            rows.lines,
            rows.numbers or repeat(0),
            rows.offsets or repeat(0),
            rows.selected,
            strict=False,
        ):
            if self._layout.separator and self._used and number != self._last + 1:
                write(self._layout.separator)
            self._used = True
            mark = b":" if selected else b"-"
            if self._layout.only:
                if selected != self._layout.invert:
                    self._matches(line, mark, number, offset)
            elif self._layout.text_only and not is_text(line):
                self.withheld = True
                if selected:
                    continue
            else:
                text = self._coloured(line, selected) if self._layout.palette else line
                write(self._head(mark, number, offset, bool(line)) + text + self._layout.end)
            self._last = number

    def _matches(self, line: bytes, mark: bytes, number: int, offset: int) -> None:
        role = "ms" if mark == b":" else "mc"
        for found in self._layout.regex.finditer(line):
            if text := found[0]:
                if self._layout.text_only and not is_text(text):
                    self.withheld = True
                    continue
                head = self._head(mark, number, offset + found.start(), True)
                self._output.write(head + self._layout.palette.paint(role, text) + self._layout.end)

    def _coloured(self, line: bytes, selected: bool) -> bytes:
        palette = self._layout.palette
        plain = "sl" if selected != (self._layout.invert and palette.reverses) else "cx"
        role = "ms" if selected else "mc"
        text, done = bytearray(), 0
        if selected != self._layout.invert and palette.start(role):
            for found in self._layout.regex.finditer(line):
                if found[0]:
                    gap = line[done : found.start()]
                    text += palette.start(plain) + gap + palette.paint(role, found[0])
                    done = found.end()
        tail = line[done:].removesuffix(b"\r")
        text += palette.paint(plain, tail) if tail else b""
        return bytes(text + line[done + len(tail) :])
