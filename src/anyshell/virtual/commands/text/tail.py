"""tail"""

from __future__ import annotations

import os
import re
from stat import S_IFIFO, S_IFREG

from anyshell.virtual.kernel import CHUNK, Failure, OpenFile, Process
from anyshell.virtual.kernel.pipes import PipeEnd
from anyshell.virtual.kernel.signals import SIGPIPE
from anyshell.virtual.lib.operands import count_argument
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.quoting import curly_quote, quote, quote_if_needed
from anyshell.virtual.lib.streams import open_operand
from anyshell.virtual.lib.text.buffers import after_lines
from anyshell.virtual.lib.text.excerpts import SHARED_OPTIONS, USUAL_LINE, Excerpt

_SECONDS = r"\+?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
_SMALL = 1 << 14
_POLL = 0.02
"""GNU's tail is told of changes at once, so we look more often than `-s` asks."""


def _modernise(words: list[str]) -> list[str]:
    """`-5`, `+5`, `-5c` or `-20f` before at most one file."""
    rest = words[1:]
    if not words or words[0] in ("-", "-c") or len(rest) > 1 + (rest[:1] == ["--"]):
        return words
    if rest and rest[0][:1] == "-" and rest[0] not in ("-", "--"):
        return words
    old = re.fullmatch(r"([-+])([0-9]*)([bcl]?)(f?)", words[0])
    if old is None:
        return words
    sign, amount, unit, follow = old.groups()
    amount = sign + (amount or "10") + ("b" if unit == "b" else "")
    return ["-c" if unit in ("b", "c") else "-n", amount, *(["-f"] if follow else []), *rest]


@command(
    "tail [OPTION]... [FILE]...",
    "Print the last 10 lines of each FILE. NUM may end in b, K, KB, M, MB, G and so on.",
    {
        "-c --bytes=[+]NUM": "the last NUM bytes, or with + from byte NUM on",
        "-n --lines=[+]NUM": "the last NUM lines, or with + from line NUM on",
        "-f --follow[=HOW]": "go on printing what is appended; HOW is descriptor or name",
        "-F": "the same as --follow=name --retry",
        "--max-unchanged-stats=N": "without effect: a followed name is checked on every look",
        "--pid=PID": "with -f, stop once process PID has ended",
        "--retry": "wait for a missing file to appear",
        "-s --sleep-interval=SECONDS": "with -f, the longest wait between looks",
        **SHARED_OPTIONS,
    },
    numeric="digits",
    repeats=True,
    rewrite=_modernise,
)
def tail(process: Process, options: Options) -> int:
    if "digits" in options:
        raise Failure(f"option used in invalid context -- {options.all('digits')[0][0]}")
    excerpt = Excerpt(process, options)
    if len(options) > 1 or "lines" not in options:
        _check_following_options(options)
    follower = _Follower(excerpt, options) if "follow" in options or "F" in options else None
    if follower is None:
        for key, name in (("retry", "--retry"), ("pid", "PID")):
            if key in options:
                useful = f"--{key}{'=PID' * (key == 'pid')} is useful only when following"
                process.error(f"warning: {name} ignored; {useful}")
        if not excerpt.amount and excerpt.sign != "+":
            return 0
    try:
        for index, file in excerpt.files():
            if excerpt.sign == "+":
                _skip(excerpt, file)
            elif file.kind == S_IFREG:
                _seek_to_last(excerpt, file)
            else:
                excerpt.tell_writer(file, -1)
                process.write(excerpt.hold_back(file, len))
            while chunk := file.read():
                process.write(chunk)
            if follower is not None:
                follower.watch(index, file)
        if follower is not None:
            follower.run()
    finally:
        if follower is not None:
            follower.close()
    return excerpt.status


def _check_following_options(options: Options) -> None:
    for key, complaint in (
        ("pid", "invalid PID"),
        ("max-unchanged-stats", "invalid maximum number of unchanged stats between opens"),
    ):
        if key in options:
            count_argument(options[key], complaint)
    seconds = options.get("sleep-interval")
    if seconds is not None and not re.fullmatch(_SECONDS, seconds):
        raise Failure(f"invalid number of seconds: {curly_quote(seconds)}")


def _skip(excerpt: Excerpt, file: OpenFile) -> None:
    unwanted = excerpt.amount - 1
    while unwanted > 0 and (chunk := file.read()):
        found = excerpt.measure(chunk)
        if found >= unwanted:
            start = after_lines(chunk, unwanted, excerpt.end) if excerpt.end else unwanted
            excerpt.process.write(chunk[start:])
        unwanted -= found
        excerpt.process.check()


def _seek_to_last(excerpt: Excerpt, file: OpenFile) -> None:
    """Of a small file, it prints those lines at once."""
    whole = file.read(_SMALL)
    if len(whole) < _SMALL:
        excerpt.process.write(whole[excerpt.start_of_last(whole) :])
        return
    first = file.seek(-_SMALL, os.SEEK_CUR)
    position = size = max(first, file.seek(0, os.SEEK_END))
    if not excerpt.end or not excerpt.amount:
        file.seek(max(first, size - excerpt.amount))
        return
    wanted, step = excerpt.amount, min(excerpt.amount * USUAL_LINE, 4096)
    while position > first:
        start = file.seek(max(first, position - step))
        chunk = file.read_exactly(position - start)
        if position == size:
            chunk = chunk.removesuffix(excerpt.end)
        found = excerpt.measure(chunk)
        if found >= wanted:
            file.seek(start + len(chunk.rsplit(excerpt.end, wanted)[0]) + 1)
            return
        wanted, position, step = wanted - found, start, min(step * 4, CHUNK)
        excerpt.process.check()
    file.seek(first)


class _Follower:
    """Prints what is appended to the files, until the process is killed or `--pid` ends."""

    def __init__(self, excerpt: Excerpt, options: Options) -> None:
        self.excerpt = excerpt
        self.process = excerpt.process
        ways = {"": False, "descriptor": False, "name": True}
        self.by_name = "F" in options or options.choice("follow", ways, False)
        self.retry = "F" in options or "retry" in options
        self.pid = int(options.get("pid", "0"))
        self.pause = min(float(options.get("sleep-interval", "1")), _POLL)
        self.files: dict[int, OpenFile | None] = {}
        if self.retry:
            self.files = {index: None for index, name in enumerate(excerpt.names) if name != "-"}
            if not self.by_name:
                self.process.error("warning: --retry only effective for the initial open")

    def watch(self, index: int, file: OpenFile) -> None:
        if file.kind != S_IFIFO or self.excerpt.names[index] != "-":
            self.files[index] = file.share()

    def close(self) -> None:
        for file in self.files.values():
            if file is not None:
                file.close()

    def run(self) -> None:
        if not self.files and not self.excerpt.status:
            return
        while self.files:
            writer_ended = self.pid and self.pid not in self.process.kernel.processes
            for index in list(self.files):
                self._print_new(index)
                if self.by_name or self.files[index] is None:
                    self._reopen(index)
            if writer_ended:
                return
            output = self.process.fd(1)
            if isinstance(output, PipeEnd) and not output.pipe.readers:
                self.process.signal(SIGPIPE)
            self.process.sleep(self.pause)
        raise Failure("no files remaining")

    def _print_new(self, index: int) -> None:
        file = self.files[index]
        if file is None:
            return
        if file.kind == S_IFREG and file.stat().st_size < file.seek(0, os.SEEK_CUR):
            self.process.error(f"{quote_if_needed(self.excerpt.names[index])}: file truncated")
            file.seek(0)
        while file.wait_readable(0) and (chunk := file.read()):
            self.excerpt.announce(index)
            self.process.write(chunk)

    def _reopen(self, index: int) -> None:
        name, old = self.excerpt.names[index], self.files[index]
        now = self.process.try_stat(name)
        if name == "-" or (old and now and old.stat().st_ino == now.st_ino):
            return
        try:
            self.files[index] = open_operand(self.process, name)
        except OSError as error:
            self.files[index] = None
            if not self.retry:
                del self.files[index]
                self.process.error(f"{quote_if_needed(name)}: {error.strerror}")
            elif old is not None:
                self.process.error(f"{quote(name)} has become inaccessible: {error.strerror}")
        else:
            change = "appeared" if old is None else "been replaced"
            self.process.error(f"{quote(name)} has {change};  following new file")
            self._print_new(index)
        finally:
            if old is not None and self.files.get(index) is not old:
                old.close()
