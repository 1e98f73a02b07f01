"""xargs: builds command lines from its input and runs them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from anyshell.virtual.kernel import Exit, Failure, OpenFile, Process
from anyshell.virtual.lib.children import COMMAND_LINE_LIMIT, explain_failure, prepare, word_size
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote, shell_quote
from anyshell.virtual.lib.streams import INTO_WORDS, blocks, decode, encode, split_lines

_SYSTEM_LIMIT = 2097152 - 2048
_MOST_AT_ONCE = 256
_CONTROLS = dict(zip("abfnrtv\\", b"\a\b\f\n\r\t\v\\", strict=True))
_WORD = r"""(?s)(?:[^\n{blanks}'"\\]++|'[^'\n]*+'|"[^"\n]*+"|\\.?)++"""
_QUOTED = r"""(?s)'([^']*)'|"([^"]*)"|\\(.?)"""
_RIVALS = {
    "I": "replace",
    "i": "replace",
    "L": "max-lines",
    "l": "max-lines",
    "max-args": "max-args",
}
_RIVALS |= {"replace": "replace", "max-lines": "max-lines"}
_RIVAL_NAMES = {"replace": "--replace/-I/-i", "max-lines": "-L", "max-args": "--max-args/-n"}


@command(
    "xargs [OPTION]... COMMAND [INITIAL-ARGS]...",
    "Run COMMAND with more arguments, which are read from standard input.",
    {
        "-0 --null": "items end in a zero byte, and quotes mean nothing",
        "-a --arg-file=FILE": "read the items from FILE",
        "-d --delimiter=CHARACTER": "items end in CHARACTER, and quotes mean nothing",
        "-E=END": "stop reading at the item END",
        "-e[=END]": "the same as -E; with no END, never stop early",
        "--eof[=END]": "the same as -e",
        "-I=R": "run COMMAND once for each line, putting the line in place of R",
        "-i[=R]": "the same as -I, with {} for a missing R",
        "--replace[=R]": "the same as -i",
        "-L=MAX-LINES": "give each command at most so many lines",
        "-l[=MAX-LINES]": "the same as -L, with 1 for a missing number",
        "--max-lines[=MAX-LINES]": "the same as -l",
        "-n --max-args=MAX-ARGS": "give each command at most so many items",
        "-o --open-tty": None,
        "-P --max-procs=MAX-PROCS": "run so many commands at once; 0 for as many as possible",
        "-p --interactive": None,
        "--process-slot-var=VAR": "tell each command, in VAR, which of the slots it has",
        "-r --no-run-if-empty": "run nothing if there are no items",
        "-s --max-chars=MAX-CHARS": "keep each command line within so many bytes",
        "--show-limits": "print the limits on a command line",
        "-t --verbose": "print each command before running it",
        "-x --exit": "stop if the items that -n or -L asks for do not fit",
    },
    stop_at_operand=True,
    version="(GNU findutils) 4.9.0",
    differences="There is no terminal for -o and -p.",
)
def xargs(process: Process, options: Options) -> int:
    mode, value = _grouping(process, options)
    limit = _size_limit(process, options)
    name = options.get("arg-file", "-")
    try:
        source = process.stdin.share() if name == "-" else process.open(name)
    except OSError as error:
        raise Failure(f"Cannot open input file {curly_quote(name)}: {error.strerror}") from None
    with source, process.open("/dev/null") as nothing:
        runner = _Runner(process, options, nothing if name == "-" else None)
        items = _Items(process, options, source, mode)
        words = options.operands or ["echo"]
        try:
            if mode == "replace":
                lines = _replacing(words, value, items, limit)
            else:
                lines = _packing(words, items, mode, int(value or 0), limit, options)
            for line in lines:
                runner.run(line)
        except (Failure, Exit):
            runner.wait_until(0)
            raise
        runner.wait_until(0)
    return runner.status


def _number(letter: str, text: str, least: int) -> int:
    if not re.fullmatch(r"\s*[-+]?[0-9]{1,30}", text):
        raise UsageError(f'invalid number "{text}" for -{letter} option')
    if int(text) < least:
        raise UsageError(f"value {text} for -{letter} option should be >= {least}")
    return int(text)


def _grouping(process: Process, options: Options) -> tuple[str, str]:
    """Which of -I, -L and -n is in force, and its value."""
    mode = value = ""
    for key, given in options.ordered:
        rival = _RIVALS.get(key)
        if rival is None:
            continue
        if rival == "replace":
            given = given if key == "I" else given or "{}"
        else:
            letter = {"max-args": "n", "max-lines": "l"}.get(key, key)
            given = str(_number(letter, given or ("1" if letter == "l" else ""), 1))
        if mode == "replace" and (rival, given) == ("max-args", "1"):
            continue
        if mode not in ("", rival):
            name = "--max-lines/-l" if key in ("l", "max-lines") else _RIVAL_NAMES[rival]
            process.error(
                f"warning: options --{mode} and {name} are mutually exclusive,"
                f" ignoring previous --{mode} value"
            )
        mode, value = rival, given
    return mode, value


def _size_limit(process: Process, options: Options) -> int:
    limit = COMMAND_LINE_LIMIT
    if "max-chars" not in options and "show-limits" not in options:
        return limit
    environment = sum(word_size(f"{name}={value}") for name, value in process.env.items())
    most = _SYSTEM_LIMIT - environment
    if "max-chars" in options:
        limit = _number("s", options["max-chars"], 1)
        if limit > most:
            process.error(f"value {limit} for -s option should be <= {most}")
            limit = most
    if "show-limits" in options:
        process.write_error(
            f"Your environment variables take up {environment} bytes\n"
            f"POSIX upper limit on argument length (this system): {most}\n"
            "POSIX smallest allowable upper limit on argument length (all systems): 4096\n"
            f"Maximum length of command we could actually use: {most - environment}\n"
            f"Size of command buffer we are actually using: {limit}\n"
            "Maximum parallelism (--max-procs must be no greater): 2147483647\n"
        )
    return limit


def _delimiter(text: str) -> bytes:
    if len(encode(text)) == 1:
        return encode(text)
    if not text.startswith("\\"):
        raise Failure(
            f"Invalid input delimiter specification {text}: the delimiter must be either a"
            " single character or an escape sequence starting with \\."
        )
    if text[1] in _CONTROLS:
        return bytes([_CONTROLS[text[1]]])
    try:
        return bytes([int(text[2:], 16) if text[1] == "x" else int(text[1:], 8)])
    except ValueError:
        raise Failure(f"Invalid escape sequence {text} in input delimiter specification.") from None


class _Items:
    """The input's items, in lists. With -L, each list is one line."""

    def __init__(self, process: Process, options: Options, source: OpenFile, mode: str) -> None:
        self._process = process
        self._source = source
        self._mode = mode
        self._delimiter: bytes | None = None
        if key := options.last("null", "delimiter"):
            self._delimiter = b"\0" if key == "null" else _delimiter(options[key])
        self._end = options.get(options.last("E", "e", "eof") or "E") or None
        if self._end and self._delimiter:
            process.error("warning: the -E option has no effect if -0 or -d is used.\n")
        self._warned = False
        self.fault: Failure | None = None
        """What ended the input early. The items before it are still used."""

    def __iter__(self) -> Iterator[list[str]]:
        if self._delimiter is None:
            for items in self._words():
                if self._end in items:
                    yield items[: items.index(self._end)]
                    return
                yield items
            return
        for block in blocks(self._process, self._source, self._delimiter):
            items = list(map(decode, split_lines(block, self._delimiter)))
            if self._delimiter != b"\0" and b"\0" in block:
                items = self._cut_at_zero(items)
            yield from [[item] for item in items] if self._mode == "max-lines" else [items]

    def _cut_at_zero(self, items: list[str]) -> list[str]:
        if not self._warned and self._delimiter is None:
            self._warned = True
            self._process.error(
                "WARNING: an argument cannot hold the NUL in the input; -0 splits at NULs"
            )
        return [item.partition("\0")[0] for item in items]

    def _words(self) -> Iterator[list[str]]:
        held = ""
        for block in blocks(self._process, self._source, growth=INTO_WORDS):
            text, held = held + decode(block), ""
            if text.endswith(("\\\n", " \n", "\t\n")) and (self._mode or "\\" in text):
                held = text  # the line goes on in the next block
                self._process.reserve(len(held))
                continue
            yield from self._split(text)
            if self.fault:
                return
        yield from self._split(held)

    def _split(self, text: str) -> Iterator[list[str]]:
        by_line = self._mode == "max-lines"
        if not (by_line or self._mode == "replace" or re.search(r"""['"\\\0\r\f\v]""", text)):
            yield list(filter(None, text.replace("\n", " ").replace("\t", " ").split(" ")))
            return
        if self._mode == "replace" and not re.search(r"""['"\\\0\r\f\v]""", text):
            yield list(filter(None, [line.lstrip(" \t") for line in text.split("\n")]))
            return
        word = re.compile(_WORD.format(blanks="" if self._mode == "replace" else " \t")).match
        spaces = re.compile(r"[ \t\n\r\f\v]*").match
        items: list[str] = []
        at = 0
        while (gap := spaces(text, at)) and (at := gap.end()) < len(text):
            if by_line and items and gap[0].startswith("\n"):
                yield self._cut_at_zero(items) if "\0" in text else items
                items = []
            found = word(text, at)
            at = found.end() if found else at
            if text[at : at + 1] in ("'", '"'):
                self.fault = Failure(
                    f"unmatched {'single' if text[at] == chr(39) else 'double'} quote; by default"
                    " quotes are special to xargs unless you use the -0 option"
                )
                break
            assert found
            items.append(re.sub(_QUOTED, lambda part: part[part.lastindex or 0], found[0]))
        if items:
            yield self._cut_at_zero(items) if "\0" in text else items


def _replacing(words: list[str], marker: str, items: _Items, limit: int) -> Iterator[list[str]]:
    # No item this short can make a line too long.
    safe = (limit - sum(map(word_size, words))) // (4 * sum(map(len, words)) + 4) if marker else 0
    for batch in items:
        for item in batch:
            if len(item) < safe:
                yield [words[0], *[word.replace(marker, item) for word in words[1:]]]
                continue
            if word_size(item) > limit:
                raise Failure("argument line too long")
            if not marker or any(word.count(marker) * len(item) > limit for word in words):
                raise Failure("command too long")
            line = [words[0], *[word.replace(marker, item) for word in words[1:]]]
            if sum(map(word_size, line)) > limit:
                raise Failure("argument list too long")
            yield line
    if items.fault:
        raise items.fault


def _packing(
    words: list[str], items: _Items, mode: str, most: int, limit: int, options: Options
) -> Iterator[list[str]]:
    room = limit - sum(map(word_size, words))
    if room < 0:
        raise Failure("cannot fit single argument within argument list size limit")
    strict = mode == "max-lines" or (mode and "exit" in options)
    most_items = most if mode == "max-args" else limit
    pending: list[str] = []
    lines = 0
    ran = False
    for batch in items:
        pending += batch
        is_ascii = "".join(pending).isascii()
        sizes = [len(item) + 1 for item in pending] if is_ascii else map(word_size, pending)
        ends = list(accumulate(sizes, initial=0))
        start = 0
        while True:
            stop = min(bisect_right(ends, ends[start] + room) - 1, start + most_items)
            if stop == len(pending) and stop - start < most_items:
                break
            if stop == start:
                raise Failure("argument line too long")
            if strict and stop - start < most_items:
                raise Failure("argument list too long")
            yield words + pending[start:stop]
            start, ran = stop, True
        del pending[:start]
        lines += 1
        if mode == "max-lines" and lines >= most and pending:
            yield words + pending
            pending, lines, ran = [], 0, True
    if pending or not (ran or items.fault or "no-run-if-empty" in options):
        yield words + pending
    if items.fault:
        raise items.fault


class _Runner:
    def __init__(self, process: Process, options: Options, stdin: OpenFile | None) -> None:
        self._process = process
        self._stdin = stdin
        self._verbose = "verbose" in options
        self._slot_name = options.get("process-slot-var")
        width = _number("P", options["max-procs"], 0) if "max-procs" in options else 1
        self._width = min(width or _MOST_AT_ONCE, _MOST_AT_ONCE)
        self._running: dict[int, Process] = {}
        self._program = ""
        self.status = 0

    def run(self, line: list[str]) -> None:
        process = self._process
        self.wait_until(self._width - 1)
        self._program = line[0]
        if self._verbose:
            process.write_error(" ".join(map(shell_quote, line)) + "\n")
        try:
            child, main = prepare(process, line, self._stdin)
        except OSError as error:
            explain_failure(process, line[0], line[0], error)
            raise Exit(127 if isinstance(error, FileNotFoundError) else 126) from None
        slot = next(slot for slot in range(self._width) if slot not in self._running)
        if self._slot_name:
            child.env = {**child.env, self._slot_name: str(slot)}
        if self._width == 1:
            child.call(main)
            self._judge(child)
        else:
            child.start(main)
            self._running[slot] = child
        process.check()

    def wait_until(self, still_running: int) -> None:
        while len(self._running) > still_running:
            ended = [slot for slot, child in self._running.items() if child.status is not None]
            if not ended:
                self._process.wait_for_event(list(self._running.values()))
            for slot in ended:
                self._judge(self._running.pop(slot))

    def _judge(self, child: Process) -> None:
        if child.signalled:
            raise Failure(f"{self._program}: terminated by signal {child.signalled}", 125)
        if child.status == 255:
            raise Failure(f"{self._program}: exited with status 255; aborting", 124)
        if child.status:
            self.status = 123
