"""rg's usual output: grep-like lines, with headings, columns, replacements and colours."""

from __future__ import annotations

import re

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.streams import Output, decode, encode, split_lines
from anyshell.virtual.lib.text.rows import Rows, Style
from anyshell.virtual.patterns import LINES, Regex

from .hits import Hit
from .settings import choice, number, unescaped

Spans = list[tuple[int, int]]

_COLOURS = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"]
_RESET = b"\33[0m"
_DETAILS = frozenset(
    {
        "byte-offset",
        "column",
        "only-matching",
        "replace",
        "trim",
        "max-columns",
        "crlf",
        "max-count",
        "vimgrep",
    }
)


def _styles(options: Options) -> dict[str, bytes]:
    """The escape codes that start each kind of coloured text."""
    if choice(options, "color", "WHEN", ["always", "ansi", "auto", "never"]) in (
        "",
        "auto",
        "never",
    ):
        return {}
    styles: dict[str, dict[str, str]] = {"path": {}, "line": {}, "column": {}, "match": {}}
    defaults = ["path:fg:magenta", "line:fg:green", "match:fg:red", "match:style:bold"]
    for setting in defaults + options.all("colors"):
        found = re.fullmatch(
            r"(path|line|column|match):(?:none|(fg|bg|style):(.+))", setting.lower()
        )
        if not found:
            raise Failure(f"invalid color spec format: '{setting}'", 2)
        role, part, value = found.groups()
        if not part:
            styles[role] = {}
        elif part != "style":
            styles[role][part] = value
        elif value.removeprefix("no") not in ("bold", "intense", "underline"):
            raise Failure(f"unrecognized style attribute '{value}'", 2)
        else:
            styles[role][value.removeprefix("no")] = "" if value.startswith("no") else "on"
    return {role: _escape_codes(style) for role, style in styles.items()}


def _escape_codes(style: dict[str, str]) -> bytes:
    codes = [code for name, code in (("bold", "1"), ("underline", "4")) if style.get(name)]
    for part, lead in (("fg", "3"), ("bg", "4")):
        if (colour := style.get(part)) in _COLOURS:
            index = _COLOURS.index(colour)
            codes.append(f"{lead}8;5;{index + 8}" if style.get("intense") else f"{lead}{index}")
        elif colour:
            try:
                values = [str(int(value, 0)) for value in colour.split(",")]
            except ValueError:
                raise Failure(f"unrecognized color name '{colour}'", 2) from None
            codes.append(f"{lead}8;{5 if len(values) == 1 else 2};{';'.join(values)}")
    return "".join(f"\33[{code}m" for code in codes).encode()


def _template(text: str, regex: Regex) -> list[bytes | int]:
    pieces: list[bytes | int] = []
    for found in re.finditer(r"\$(\$)|\$\{(\w+)\}|\$(\w+)|\$|[^$]+", text, re.ASCII):
        if name := found[2] or found[3]:
            group = int(name[:9]) if name.isdigit() else regex.names.get(name, -1)
            pieces.append(group if 0 <= group <= regex.groups else b"")
        else:
            pieces.append(encode(found[1] or found[0]))
    return pieces


class Printer:
    def __init__(
        self, process: Process, output: Output, options: Options, regex: Regex, grouped: bool
    ) -> None:
        self._process = process
        self._output = output
        self._options = options
        self._styles = _styles(options)
        self._delimiter = b"\0" if "null-data" in options else b"\n"
        self._end = b"\r\n" if "crlf" in options else self._delimiter
        self._heading = "heading" in options
        self._marks = (
            unescaped(options.get("field-context-separator", "-")),
            unescaped(options.get("field-match-separator", ":")),
        )
        self._separator = b""
        if grouped and "no-context-separator" not in options:
            self._separator = unescaped(options.get("context-separator", "--")) + self._end
        self._slash = unescaped(options.get("path-separator") or "/")
        if len(self._slash) != 1:
            raise Failure("A path separator must be exactly one byte", 2)
        self._widest = number(options, "max-columns", 0)
        self._template = _template(options["replace"], regex) if "replace" in options else None
        self._regex = regex
        details = options.keys() & _DETAILS
        if not (grouped or regex.nullable or options.keys() & {"invert-match", "passthru"}):
            details -= {"max-count"}
            if self._template is None or (regex.flags & LINES and "\n" not in options["replace"]):
                details -= {"only-matching", "replace"}
        self.needs_matches = bool(self._styles or details)
        """Whether lines must come one by one as hits, and not in bulk as rows."""
        after_name = (b"\0", b"\0") if "null" in options else self._marks
        numbered = "line-number" in options
        self._style = Style(numbered, after_name, self._marks, self._separator, self._end)
        self._name: bytes | None = None
        self._next = 0  # the number of the line that would continue the last group
        self.written = 0

    def _write(self, data: bytes) -> None:
        self.written += len(data)
        self._output.write(data)

    def _paint(self, role: str, text: bytes) -> bytes:
        return _RESET + self._styles[role] + text + _RESET if self._styles else text

    def _path(self, name: str) -> bytes:
        path = encode(name).replace(b"/", self._slash)
        return self._paint("path", path) if self._styles else path

    def _path_end(self, usual: bytes) -> bytes:
        return b"\0" if "null" in self._options else usual

    def file_names(self, names: list[str]) -> None:
        end = self._path_end(self._end)
        self._output.write(end.join([*map(self._path, names), b""]))

    def total(self, name: str | None, count: int) -> None:
        prefix = b"" if name is None else self._path(name) + self._path_end(b":")
        self._output.write(b"%b%d%b" % (prefix, count, self._end))

    def begin(self, name: str | None) -> None:
        self._name = None if name is None else self._path(name)
        self._next = 0

    def note(self, message: str) -> None:
        self._write((self._name + b": " if self._name else b"") + encode(message) + b"\n")

    def _lead_in(self, first: int) -> None:
        """What goes before a line: a heading, or a separator from the last file or group."""
        if self._next:
            if first != self._next:
                self._write(self._separator)
            return
        if self.written:
            self._write(self._end if self._heading else self._separator)
        if self._heading and self._name:
            self._write(self._name + self._path_end(self._end))

    def _name_prefix(self, selected: bool) -> bytes:
        if self._name is None or self._heading:
            return b""
        return self._name + self._path_end(self._marks[selected])

    def rows(self, rows: Rows) -> None:
        """Those of the input that has begun."""
        self._at_once(rows, [self._name] if self._name and not self._heading else [])

    def rows_of_files(self, rows: Rows, names: list[str]) -> None:
        """Not with headings."""
        self.begin(None)
        self._at_once(rows, list(map(self._path, names)))

    def _at_once(self, rows: Rows, names: list[bytes]) -> None:
        if "only-matching" in self._options:
            rows = rows.matches(self._regex, self._delimiter, self._template)
        elif self._template is not None:
            block = self._regex.substitute(self._template or [b""], b"\n".join(rows.lines))[0]
            rows.lines = block.split(b"\n")
        if rows.lines:
            self._lead_in(rows.numbers[0] if rows.kinds else self._next)
            self._next = rows.numbers[-1] + 1 if rows.kinds else 1
            self._write(rows.text(names, self._style))

    def _head(self, selected: bool, place: int, column: int, offset: int) -> bytes:
        head, mark, options = self._name_prefix(selected), self._marks[selected], self._options
        if "line-number" in options:
            head += self._paint("line", b"%d" % place) + mark
        if column and "column" in options:
            head += self._paint("column", b"%d" % column) + mark
        if "byte-offset" in options:
            head += self._paint("column", b"%d" % offset) + mark
        return head

    def hit(self, hit: Hit) -> None:
        delimiter = self._delimiter
        self._lead_in(hit.number)
        self._next = hit.number + hit.text.count(delimiter, 0, -1) + 1
        text, spans = (hit.text, hit.spans) if self._template is None else self._replaced(hit)
        if not spans or not self._options.keys() & {"only-matching", "vimgrep"}:
            at = 0
            for place, line in enumerate(split_lines(text, delimiter) or [b""], hit.number):
                line = text[at : at + len(line) + 1]
                head = self._head(
                    hit.selected, place, spans[0][0] + 1 if spans else 0, hit.offset + at
                )
                self._line(hit, head, line, _within(spans, at, len(line)))
                at += len(line)
            return
        for start, end in spans:
            self._process.check()
            place = hit.number + text.count(delimiter, 0, start)
            if "only-matching" in self._options:
                for index, piece in enumerate(split_lines(text[start:end], delimiter) or [b""]):
                    if piece or start == end:
                        head = self._head(
                            hit.selected, place + index, start + 1, hit.offset + start
                        )
                        self._line(hit, head, piece, [(0, len(piece))])
            else:
                at = text.rfind(delimiter, 0, start) + 1
                line = text[at : text.find(delimiter, start) + 1 or len(text)]
                head = self._head(hit.selected, place, start - at + 1, hit.offset + start)
                self._line(hit, head, line, _within([(start, end)], at, len(line)))

    def _replaced(self, hit: Hit) -> tuple[bytes, Spans]:
        text, spans, done = bytearray(), [], 0
        for found, (start, end) in zip(hit.matches, hit.spans, strict=True):
            text += hit.text[done:start]
            start = len(text)
            for piece in self._template or ():
                text += found[piece] or b"" if isinstance(piece, int) else piece
                self._process.reserve(len(text))
            spans.append((start, len(text)))
            done = end
        return bytes(text + hit.text[done:]), spans

    def _line(self, hit: Hit, head: bytes, line: bytes, spans: Spans) -> None:
        too_long = self._widest and len(line) > self._widest
        if "trim" in self._options:
            trimmed = len(line) - len(line.lstrip(b" \t\v\f" + b"\r" * (len(self._end) == 1)))
            line, spans = line[trimmed:], _within(spans, trimmed, len(line))
        if too_long:
            line = self._shortened(hit, line, spans)
        elif self._styles:
            line = self._highlighted(line, spans)
        self._write(head + (line if line.endswith(self._delimiter) else line + self._end))

    def _highlighted(self, line: bytes, spans: Spans) -> bytes:
        if not self._styles.get("match"):
            return line
        pieces: list[bytes] = []
        done, limit = 0, len(line.removesuffix(self._delimiter))
        for start, end in spans:
            if start < (end := min(end, limit)):
                if pieces and start == done:
                    pieces[-1] = pieces[-1].removesuffix(_RESET) + line[start:end] + _RESET
                else:
                    pieces += [line[done:start], self._paint("match", line[start:end])]
                done = end
        return b"".join(pieces) + line[done:]

    def _shortened(self, hit: Hit, line: bytes, spans: Spans) -> bytes:
        # rg counts matches here only if some other option has made it find them.
        options = self._options
        counts = hit.matches and (
            self._styles or options.keys() & {"column", "replace", "only-matching", "stats"}
        )
        if "max-columns-preview" in options:
            start = encode(decode(line)[: self._widest])
            rest = sum(begin >= len(start) for begin, _ in spans)
            start = self._highlighted(start, spans).removesuffix(self._delimiter)
            if not counts:
                return start + b" [... omitted end of long line]"
            return start + b" [... %d more %b]" % (rest, b"match" if rest == 1 else b"matches")
        if counts and "only-matching" not in options:
            return b"[Omitted long line with %d matches]" % len(hit.matches)
        return b"[Omitted long matching line]" if hit.selected else b"[Omitted long context line]"


def _within(spans: Spans, start: int, length: int) -> Spans:
    """The parts of the spans that fall on a line, counted from the line's start."""
    if not start:
        return spans
    return [(max(a - start, 0), b - start) for a, b in spans if b > start and a < start + length]
