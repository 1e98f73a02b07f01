"""csplit"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.conversions import Conversion
from anyshell.virtual.lib.operands import count_argument, limit_operands
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.text.arguments import open_or_fail
from anyshell.virtual.lib.text.buffers import all_lines
from anyshell.virtual.patterns import BRE, PatternError, Regex, compile_regex


class _Cut(NamedTuple):
    text: str
    pattern: Regex | None
    number: int
    """The line to cut before, or the offset from the line that matches."""
    repeats: int | None = 0
    """`None` for as often as possible."""


class _Unreachable(Exception):
    """The cut cannot be made. `stop` is where the part that was being written ends."""

    def __init__(self, message: str, stop: int | None) -> None:
        super().__init__(message)
        self.stop = stop


@command(
    "csplit [OPTION]... FILE PATTERN...",
    "Cut FILE into xx00, xx01 and so on, and print their sizes. A PATTERN is a line number,\n"
    "/REGEX/[OFFSET] to cut, %REGEX%[OFFSET] to skip, or {N} or {*} to repeat the one before.",
    {
        "-b --suffix-format=FORMAT": "a printf format for the parts' numbers",
        "-f --prefix=PREFIX": "start the names with PREFIX",
        "-k --keep-files": "keep the parts after an error",
        "--suppress-matched": "leave out the lines that are cut at",
        "-n --digits=N": "the digits in a part's number; 2 by default",
        "-s -q --quiet --silent": "do not print the sizes",
        "-z --elide-empty-files": "make no empty parts",
    },
)
def csplit(process: Process, options: Options) -> int:
    limit_operands(options.operands, len(options.operands), 2)
    before, conversion, after = _naming(options)
    message = "cannot open {quoted} for reading: {reason}"
    with open_or_fail(process, options.operands[0], message) as file:
        cuts = _parse_cuts(process, options.operands[1:])
        lines, terminated = all_lines(process, file)
    if not lines and cuts[0].pattern is None:
        raise Failure("input disappeared")
    made: list[str] = []

    def write(start: int, stop: int) -> None:
        part = b"\n".join(lines[start:stop])
        if start < min(stop, len(lines)) and (stop < len(lines) or terminated):
            part += b"\n"
        if part or "elide-empty-files" not in options:
            name = options.get("prefix", "xx") + before + conversion.integer(len(made)) + after
            process.write_file(name, part)
            made.append(name)
            if "quiet" not in options:
                process.print(str(len(part)))

    cutter = _Cutter(process, lines, "suppress-matched" in options)
    try:
        for start, stop in cutter.parts(cuts):
            write(start, stop)
    except _Unreachable as error:
        process.error(str(error))
        if error.stop is not None:
            write(cutter.start, error.stop)
        for name in () if "keep-files" in options else made:
            process.unlink(name)
        return 1
    return 0


def _naming(options: Options) -> tuple[str, Conversion, str]:
    digits = count_argument(options.get("digits", "2"), "invalid number")
    text = options.get("suffix-format", f"%0{digits}d")
    parts = re.split(r"%([-0'#]*)([0-9]*)(?:\.([0-9]*))?(.?)", text.replace("%%", "\0"))
    if len(parts) == 1:
        raise Failure("missing % conversion specification in suffix")
    before, flags, width, precision, letter, after = parts[:6]
    if not letter:
        raise Failure("missing conversion specifier in suffix")
    if letter not in "diouxX":
        raise Failure(f"invalid conversion specifier in suffix: {letter}")
    if len(parts) > 6:
        raise Failure("too many % conversion specifications in suffix")
    conversion = Conversion.parse(flags, width, precision, letter)
    return before.replace("\0", "%"), conversion, after.replace("\0", "%")


def _parse_cuts(process: Process, words: list[str]) -> list[_Cut]:
    cuts: list[_Cut] = []
    last_line, may_repeat = 0, False
    for word in words:
        shown = curly_quote(word)
        if word[:1] == "{" and may_repeat:
            if not word.endswith("}"):
                raise Failure(f"{shown}: '}}' is required in repeat count")
            if not re.fullmatch(r"\*|[0-9]{1,19}", word[1:-1]):
                raise Failure(f"{curly_quote(word[:-1])}}}: integer required between '{{' and '}}'")
            cuts[-1] = cuts[-1]._replace(repeats=None if word == "{*}" else int(word[1:-1]))
        elif word[:1] in ("/", "%"):
            cuts.append(_pattern_cut(word))
        elif not re.fullmatch(r"\+?[0-9]{1,19}", word):
            raise Failure(f"{shown}: invalid pattern")
        elif not int(word):
            raise Failure(f"{word}: line number must be greater than zero")
        elif int(word) < last_line:
            raise Failure(f"line number {shown} is smaller than preceding line number, {last_line}")
        else:
            if int(word) == last_line:
                process.error(f"warning: line number {shown} is the same as preceding line number")
            last_line = int(word)
            cuts.append(_Cut(word, None, last_line))
        may_repeat = word[0] != "{"
    return cuts


def _pattern_cut(word: str) -> _Cut:
    source, closed, offset = word[1:].rpartition(word[0])
    if not closed:
        raise Failure(f"{word}: closing delimiter '{word[0]}' missing")
    try:
        pattern = compile_regex(source, BRE)
    except PatternError as error:
        raise Failure(f"{curly_quote(word)}: invalid regular expression: {error}") from None
    if not re.fullmatch(r"([-+]?[0-9]{1,19})?", offset):
        raise Failure(f"{curly_quote(word)}: integer expected after delimiter")
    return _Cut(word, pattern, int(offset or 0))


class _Cutter:
    def __init__(self, process: Process, lines: list[bytes], drop_matched: bool) -> None:
        self.process = process
        self.lines = lines
        self.drop_matched = drop_matched
        self.start = 0
        """The first line that is in no part yet."""
        self.searched = 0

    def parts(self, cuts: list[_Cut]) -> Iterator[tuple[int, int]]:
        total = len(self.lines)
        for cut in cuts:
            kept = cut.text[0] != "%"
            for repetition in count() if cut.repeats is None else range(cut.repeats + 1):
                self.process.check()
                again = f" on repetition {repetition}" if repetition else ""
                shown = curly_quote(cut.text)
                if cut.pattern is None:
                    stop = max(self.start, cut.number * (repetition + 1) - 1)
                    if stop >= total + (self.drop_matched and self.start < total):
                        raise _Unreachable(f"{shown}: line number out of range{again}", total)
                elif (found := self._search(cut.pattern)) is not None:
                    stop = found + cut.number
                    if not self.start <= stop <= total:
                        written = max(self.start, stop) if kept else None
                        raise _Unreachable(f"{shown}: line number out of range", written)
                    self.searched = max(found, stop) + 1
                elif cut.repeats is None:
                    yield from [(self.start, total)] * kept
                    return
                else:
                    raise _Unreachable(f"{shown}: match not found{again}", total if kept else None)
                if kept:
                    yield self.start, stop
                self.start = stop + self.drop_matched
        yield self.start, total

    def _search(self, pattern: Regex) -> int | None:
        for index in range(max(self.searched, self.start), len(self.lines)):
            if pattern.test(self.lines[index]):
                return index
            self.process.check()
        return None
