"""nl"""

from __future__ import annotations

from collections.abc import Callable

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.operands import count_argument
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.streams import Inputs, encode, split_lines
from anyshell.virtual.lib.text.arguments import signed_argument
from anyshell.virtual.lib.text.buffers import count, join_lines, number_lines, terminated_blocks

_ALIGNMENTS = {"ln": b"-", "rn": b"", "rz": b"0"}
_Style = Callable[[bytes], object] | None
"""Tells whether a line gets a number. `None` is the style that numbers all."""


@command(
    "nl [OPTION]... [FILE]...",
    "Number lines. A STYLE is a (all), t (those with text), n (none) or pREGEX (those that match).",
    {
        "-b --body-numbering=STYLE": "which lines of the body to number; t by default",
        "-d --section-delimiter=CC": "3, 2 or 1 of these start a header, body or footer",
        "-f --footer-numbering=STYLE": "which lines of a footer to number",
        "-h --header-numbering=STYLE": "which lines of a header to number",
        "-i --line-increment=N": "the step from one number to the next",
        "-l --join-blank-lines=N": "count N empty lines in a row as one",
        "-n --number-format=FORMAT": "ln (left), rn (right) or rz (right, with zeros)",
        "-p --no-renumber": "do not start again at each section",
        "-s --number-separator=STRING": "what follows the number; a tab by default",
        "-v --starting-line-number=N": "the first number",
        "-w --number-width=N": "the columns for the number; 6 by default",
    },
)
def nl(process: Process, options: Options) -> int:
    numberer = _Numberer(process, options)
    inputs = Inputs(process, options.operands)
    for _, file in inputs:
        for block in terminated_blocks(process, file):
            process.write(numberer.number(block))
    return inputs.status


def _style(options: Options, section: str, default: str) -> _Style:
    text = options.get(f"{section}-numbering", default)
    if text[:1] == "p":
        from anyshell.virtual.patterns import BRE, PatternError, compile_regex

        try:
            return compile_regex(text[1:], BRE).search
        except PatternError as error:
            raise Failure(str(error)) from None
    if text[:1] not in ("a", "t", "n"):
        raise UsageError(f"invalid {section} numbering style: {curly_quote(text)}")
    return None if text[0] == "a" else len if text[0] == "t" else lambda _: False


class _Numberer:
    def __init__(self, process: Process, options: Options) -> None:
        get = options.get
        self.process = process
        self.style = _style(options, "body", "t")
        mark = encode(get("section-delimiter", "\\:"))
        self.mark = mark = mark + b":" if len(mark) == 1 else mark
        self.sections = {
            mark * 3: _style(options, "header", "n"),
            mark * 2: self.style,
            mark: _style(options, "footer", "n"),
        }
        self.sections.pop(b"", None)
        self.first = signed_argument(
            get("starting-line-number", "1"), "invalid starting line number"
        )
        self.step = signed_argument(get("line-increment", "1"), "invalid line number increment")
        self.join = count_argument(
            get("join-blank-lines", "1"), "invalid line number of blank lines", 1
        )
        width = count_argument(get("number-width", "6"), "invalid line number field width", 1)
        process.reserve(width)
        alignment = get("number-format", "rn")
        if alignment not in _ALIGNMENTS:
            raise UsageError(f"invalid line numbering format: {curly_quote(alignment)}")
        separator = encode(get("number-separator", "\t"))
        self.label = b"%%%b%dd%b" % (_ALIGNMENTS[alignment], width, separator.replace(b"%", b"%%"))
        self.no_label = b" " * (width + len(separator))
        self.restarts = "no-renumber" not in options
        self.next_number = self.first
        self.blanks = 0

    def number(self, block: bytes) -> bytes:
        if len(self.no_label) > 64:
            self.process.reserve(len(self.no_label) * count(block, b"\n"))
        simple = self.style is len or (self.style is None and self.join == 1)
        if simple and b"\n" not in self.label and not count(block, self.mark + b"\n"):
            for_empty = self.no_label if self.style else None
            block, used = number_lines(block, self.label, self.next_number, self.step, for_empty)
            self.next_number += used * self.step
            return block
        output = []
        sections, label, no_label, step = self.sections, self.label, self.no_label, self.step
        style, number = self.style, self.next_number
        for line in split_lines(block):
            if line in sections:
                style = sections[line]
                number = self.first if self.restarts else number
                output.append(b"")
            elif style(line) if style else self._counts(line):
                output.append(label % number + line)
                number += step
            else:
                output.append(no_label + line)
        self.style, self.next_number = style, number
        return join_lines(output)

    def _counts(self, line: bytes) -> bool:
        self.blanks = 0 if line else (self.blanks + 1) % self.join
        return not self.blanks
