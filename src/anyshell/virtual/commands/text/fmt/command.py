"""fmt: reading paragraphs, and writing them with the breaks that `breaking` chooses."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.operands import count_argument
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.streams import Inputs, Output, blocks, encode, split_lines

from .breaking import Word, line_ends

_WORD = re.compile(rb"(.\S*+)([ \t]*+)")
_MOST_WORDS = 4096
"""A longer paragraph is written out in parts, so that an endless one streams."""


class _Line(NamedTuple):
    margin: int
    """The column where the prefix starts."""
    matched: bytes
    """As much of the prefix as the line has."""
    indent: int
    text: bytes
    end: bytes


def _modernise(words: list[str]) -> list[str]:
    old = bool(words) and words[0][:1] == "-" and words[0][1:2].isdigit()
    return ["-w", words[0][1:], *words[1:]] if old else words


@command(
    "fmt [OPTION]... [FILE]...",
    "Fill each paragraph into lines of nearly even length.",
    {
        "-c --crown-margin": "keep the indentation of a paragraph's first two lines",
        "-p --prefix=STRING": "fill only the lines that start with STRING, and keep it",
        "-s --split-only": "break long lines, but do not join short ones",
        "-t --tagged-paragraph": "the first line is indented differently from the second",
        "-u --uniform-spacing": "even out the gaps: single, or double after a full stop",
        "-w --width=WIDTH": "the longest line; 75 by default",
        "-g --goal=WIDTH": "the length to aim for; 93% of the width by default",
    },
    numeric="digits",
    rewrite=_modernise,
    differences="Of two nearly equal ways to break a paragraph, GNU may choose the other.",
)
def fmt(process: Process, options: Options) -> int:
    if "digits" in options:
        raise UsageError(
            f"invalid option -- {options['digits'][0]}; -WIDTH is recognized only when it is the "
            "first\noption; use -w N instead"
        )
    width = _width(options.get("width", "75"), 2500)
    goal = _width(options["goal"], width) if "goal" in options else width * 187 // 200
    if "goal" in options and "width" not in options:
        width = goal + 10
    messages = "cannot open {quoted} for reading: {reason}", "read error"
    inputs = Inputs(process, options.operands, *messages)
    for _, file in inputs:
        with Output(process) as output:
            _Formatter(process, options, width, goal, output).run(blocks(process, file))
    return inputs.status


def _width(text: str, most: int) -> int:
    width = count_argument(text, "invalid width")
    if width > most:
        raise Failure(f"invalid width: {curly_quote(text)}: Numerical result out of range")
    return width


class _Formatter:
    def __init__(
        self, process: Process, options: Options, width: int, goal: int, output: Output
    ) -> None:
        self.process = process
        self.options = options
        self.width = width
        self.goal = goal
        self.output = output
        given = encode(options.get("prefix", ""))
        self.prefix = given.strip(b" ")
        self.prefix_width = len(given.lstrip(b" "))
        self.least_margin = len(given) - self.prefix_width
        self.uses_tabs = False
        self.margin = self.first_indent = self.indent = 0
        self.words: list[Word] = []

    def run(self, whole_lines: Iterator[bytes]) -> None:
        lines = (
            self._parse(line, b"\n" * block.endswith(b"\n"))
            for block in whole_lines
            for line in split_lines(block)
        )
        crown, tagged = "crown-margin" in self.options, "tagged-paragraph" in self.options
        line = next(lines, None)
        while line is not None:
            if not self._has_words(line) or line.margin < self.least_margin:
                self._copy(line)
                line = next(lines, None)
                continue
            self.margin, self.first_indent = line.margin, line.indent
            earlier_indent, self.indent = self.indent, line.indent
            self._add(line)
            line = next(lines, None)
            if "split-only" not in self.options:
                second = line.indent if line and self._continues(line) else self.first_indent
                joins = True
                if crown or (tagged and second != self.first_indent):
                    self.indent = second
                elif tagged:
                    joins, self.indent = False, earlier_indent
                    if earlier_indent == self.first_indent:
                        self.indent = 0 if self.first_indent else 3
                while joins and line and self._continues(line) and line.indent == self.indent:
                    self._add(line)
                    line = next(lines, None)
            self.words[-1] = self.words[-1]._replace(has_period=True, ends_sentence=True)
            self._write(self._line_ends())

    def _skip(self, column: int, blanks: bytes) -> int:
        if 9 not in blanks:
            return column + len(blanks)
        self.uses_tabs = True
        return column - column % 8 + len((b" " * (column % 8) + blanks).expandtabs())

    def _parse(self, line: bytes, end: bytes) -> _Line:
        text = line.lstrip(b" \t")
        column = self._skip(0, line[: len(line) - len(text)])
        if not self.prefix:
            return _Line(min(column, self.least_margin), b"", column, text, end)
        matched = self.prefix
        while not text.startswith(matched):
            matched = matched[:-1]
        rest = text[len(matched) :]
        text = rest.lstrip(b" \t") if matched == self.prefix else rest
        indent = self._skip(column + len(matched), rest[: len(rest) - len(text)])
        return _Line(column, matched, indent, text, end)

    def _has_words(self, line: _Line) -> bool:
        return bool(line.text) and line.indent >= line.margin + self.prefix_width

    def _continues(self, line: _Line) -> bool:
        return line.margin == self.margin and self._has_words(line)

    def _copy(self, line: _Line) -> None:
        start = self._gap(0, line.margin) + line.matched if line.matched or line.text else b""
        if line.text:
            start += self._gap(line.margin + len(line.matched), line.indent)
        elif line.indent > line.margin and not line.matched:
            start = self._gap(0, line.margin)
        is_bare_prefix = not line.text and line.matched == self.prefix and line.indent > line.margin
        self.output.write(start + line.text + (b"\n" if is_bare_prefix else line.end))

    def _add(self, line: _Line) -> None:
        uniform = "uniform-spacing" in self.options
        self.process.reserve(len(line.text) * 32)
        found = _WORD.findall(line.text)
        column, last = line.indent, len(found) - 1
        for index, (text, blanks) in enumerate(found):
            column += len(text)
            space = 1 if blanks == b" " else self._skip(column, blanks) - column
            column += space
            has_period = (text.rstrip(b")]'\"") or text[:1])[-1] in b".?!"
            ends_sentence = has_period and (index == last or space > 1)
            if uniform or index == last:
                space = 1 + ends_sentence
            if len(self.words) >= _MOST_WORDS:
                self._write(self._line_ends()[:-1])
                self.first_indent = self.indent
            self.words.append(Word(text, space, has_period, ends_sentence))

    def _line_ends(self) -> list[int]:
        indents = self.first_indent, self.indent
        return line_ends(self.words, indents, self.width, self.goal, self.process.check)

    def _write(self, ends: list[int]) -> None:
        start = 0
        for stop in ends:
            words = self.words[start:stop]
            column = self.indent if start else self.first_indent
            parts = [self._gap(0, self.margin), self.prefix]
            parts.append(self._gap(self.margin + len(self.prefix), column))
            for text, space, _, _ in words[:-1]:
                column += len(text) + space
                parts += text, b" " if space == 1 else self._gap(column - space, column)
            self.output.write(b"".join([*parts, words[-1].text, b"\n"]))
            start = stop
        del self.words[:start]

    def _gap(self, start: int, stop: int) -> bytes:
        """Blanks from one column to another, with tabs if the input has had any."""
        if self.uses_tabs and start + 1 < stop - stop % 8:
            return b"\t" * (stop // 8 - start // 8) + b" " * (stop % 8)
        return b" " * (stop - start)
