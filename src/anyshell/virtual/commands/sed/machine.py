"""Runs a sed script. Each instruction becomes a closure that returns the index of the next."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, cast

from anyshell.virtual.kernel import WRITE, Failure, OpenFile, Process
from anyshell.virtual.lib.streams import decode, encode
from anyshell.virtual.patterns import Regex

from .addresses import Range, Test, line_test
from .inputs import Reader, refuse_directory
from .outputs import Writer
from .runs import Runs, transliterator
from .tree import NUMBER, Instruction, Pattern, Script

Step = Callable[[], int]

# Ways to end a cycle, other than by passing the last instruction.
_DELETE, _QUIT, _QUIT_SILENTLY = range(1 << 29, (1 << 29) + 3)
_GROWING = 4096  # a longer space is kept in a bytearray, so that appending to it stays cheap
_SHORT_INPUT = 256


class Settings(NamedTuple):
    quiet: bool
    delimiter: bytes
    line_length: int
    posix: bool


class Machine:
    reader: Reader

    def __init__(self, process: Process, script: Script, settings: Settings) -> None:
        self._process = process
        self._script = script
        self._settings = settings
        self._delimiter = settings.delimiter
        self.stdout = self._out = Writer(process, None, settings.delimiter)
        self._space = self._hold = b""
        self._ended = self._hold_ended = True  # whether each space's line had a delimiter
        self._replaced = False
        self._last_regex: Regex | None = None
        self._queued: list[bytes | str] = []  # text, or the name of a file, to follow the line
        self._opened: list[OpenFile] = []
        self._writers: dict[str, Writer] = {}
        self._line_sources: dict[str, OpenFile | None] = {}
        self._ranges: dict[int, Range] = {}
        self._steps = [self._step(*pair) for pair in enumerate(script.instructions)]
        self.status: int | None = None
        """Set once the script has quit."""

    def open_files(self) -> None:
        """Creates the files of the `w` commands, which happens even if they never run."""
        process = self._process
        for name in self._script.written_files:
            if name == "/dev/stdout":
                self._writers[name] = Writer(process, None, self._delimiter)
                continue
            try:
                file = process.fd(2).share() if name == "/dev/stderr" else process.open(name, WRITE)
            except OSError as error:
                raise Failure(f"couldn't open file {name}: {error.strerror}", 4) from None
            self._opened.append(file)
            self._writers[name] = Writer(process, file, self._delimiter)

    def close(self) -> None:
        for file in self._opened:
            file.close()

    def run(self, reader: Reader, out: Writer) -> None:
        """Edits one stream. With -i or -s each file is one, and starts afresh."""
        self.reader, self._out = reader, out
        self._hold = b""
        for each in self._ranges.values():
            each.reset()
        for file in self._line_sources.values():
            if file is not None and file.seekable:
                file.seek(0)
        steps, check, quiet = self._steps, self._process.check, self._settings.quiet
        end = len(steps)
        printing = (end, _QUIT)
        next_line = reader.line
        runs = None
        wait = 0  # lines to take singly before looking for a run again
        while True:
            if wait:
                wait -= 1
            elif not reader.exhausted() and len(reader.block) - reader.at > _SHORT_INPUT:
                runs = runs or Runs(self._script, self._ranges, reader, out, quiet)
                wait = runs.take()
                check()
            line = next_line()
            if line is None:
                return
            self._space, self._ended, self._replaced = line, reader.ended, False
            at = 0
            while at < end:
                at = steps[at]()
            if not quiet and at in printing:
                out.line(self._space, self._ended)
            if at == _QUIT_SILENTLY:
                return
            if self._queued:
                self._release_queue()
            if at == _QUIT:
                out.text(b"")
                return
            if not reader.number & 15:
                check()

    def _release_queue(self) -> None:
        out = self._out
        for item in self._queued:
            if isinstance(item, str):
                self._copy_file(item)
            else:
                out.text(item)
        self._queued.clear()

    def _copy_file(self, name: str) -> None:
        self._out.text(b"")
        try:
            file = self._open(name)
        except OSError:
            return
        with file:
            for chunk in file:
                self._out.write(chunk)

    def _open(self, name: str) -> OpenFile:
        if name == "/dev/stdin":
            return self._process.stdin.share()
        file = self._process.open(name)
        refuse_directory(file, name)
        return file

    # Patterns

    def _regex(self, pattern: Pattern | None) -> Regex:
        """For `//`. Runs do not note their patterns, but then the script has only the one."""
        pattern = pattern or self._script.only_pattern
        regex = pattern.regex if pattern else self._last_regex
        if regex is None:
            raise Failure("-e expression #1, char 0: no previous regular expression")
        return regex

    def matcher(self, pattern: Pattern | None) -> Test:
        if pattern is None:
            return lambda: self._regex(None).test(self._space)
        regex = pattern.regex
        test = regex.test

        def matches() -> bool:
            self._last_regex = regex
            return test(self._space)

        return matches

    # Instructions

    def _step(self, index: int, instruction: Instruction) -> Step:
        letter, first, second = instruction.letter, instruction.first, instruction.second
        following = index + 1
        if first and second:
            self._ranges[index] = Range(first, second, self)
        if first and first[:2] == (NUMBER, 0) and not second:
            return self._prepend(instruction, following)
        action: Step = getattr(self, _ACTIONS[letter])(instruction, following)
        skipped = instruction.number if letter == "{" else following
        if first is None:
            return (lambda: skipped) if instruction.negated else action
        test = self._ranges[index].test if second else line_test(first, self)
        if letter == "{":
            yes, no = (skipped, following) if instruction.negated else (following, skipped)
            return lambda: yes if test() else no
        if instruction.negated:
            return lambda: skipped if test() else action()
        return lambda: action() if test() else skipped

    def _then(self, work: Callable[[], object], following: int) -> Step:
        def step() -> int:
            work()
            return following

        return step

    def _enter(self, instruction: Instruction, following: int) -> Step:
        return lambda: following

    def _jump(self, instruction: Instruction, following: int) -> Step:
        target, check = instruction.number, self._process.check
        wanted = instruction.letter == "t"

        def jump() -> int:
            check()
            return target

        def conditional() -> int:
            replaced, self._replaced = self._replaced, False
            if replaced is wanted:
                check()
                return target
            return following

        return jump if instruction.letter == "b" else conditional

    def _quit(self, instruction: Instruction, following: int) -> Step:
        def step() -> int:
            self.status = max(0, instruction.number) & 0xFF
            return _QUIT if instruction.letter == "q" else _QUIT_SILENTLY

        return step

    def _delete(self, instruction: Instruction, following: int) -> Step:
        def first_line() -> int:
            _, found, self._space = self._space.partition(self._delimiter)
            self._process.check()
            return 0 if found else _DELETE

        return first_line if instruction.letter == "D" else lambda: _DELETE

    def _print(self, instruction: Instruction, following: int) -> Step:
        def step() -> int:
            self._out.line(self._space, self._ended)
            return following

        return step

    def _print_first_line(self, instruction: Instruction, following: int) -> Step:
        return self._then(lambda: self._out.line(*self._first_line()), following)

    def _first_line(self) -> tuple[bytes, bool]:
        end = self._space.find(self._delimiter)
        return (self._space, self._ended) if end < 0 else (self._space[:end], True)

    def _show(self, instruction: Instruction, following: int) -> Step:
        width = self._settings.line_length if instruction.number < 0 else instruction.number
        if instruction.letter == "l":
            return self._then(lambda: self._out.listing(self._space, width), following)
        if instruction.letter == "=":
            return self._then(lambda: self._out.line(b"%d" % self.reader.number), following)
        return self._then(lambda: self._out.line(encode(self.reader.name)), following)

    def _insert(self, instruction: Instruction, following: int) -> Step:
        text = instruction.text

        def write() -> None:
            if text:
                self._out.line(text[:-1])

        def change() -> int:
            covered = self._ranges.get(following - 1)
            if covered is None or not covered.active:
                write()
            return _DELETE

        return change if instruction.letter == "c" else self._then(write, following)

    def _append(self, instruction: Instruction, following: int) -> Step:
        item = instruction.text if instruction.letter == "a" else instruction.word
        return self._then(lambda: self._queued.append(item), following)

    def _prepend(self, instruction: Instruction, following: int) -> Step:
        """`0r FILE`."""

        def step() -> int:
            if self.reader.number == 1:
                self._copy_file(instruction.word)
            return following

        return step

    def _append_line(self, instruction: Instruction, following: int) -> Step:
        name = instruction.word

        def step() -> int:
            if name not in self._line_sources:
                try:
                    self._opened.append(self._open(name))
                    self._line_sources[name] = self._opened[-1]
                except OSError:
                    self._line_sources[name] = None
            file = self._line_sources[name]
            if file is not None and (line := file.read_until(self._delimiter)):
                self._queued.append(line)
            return following

        return step

    def _write(self, instruction: Instruction, following: int) -> Step:
        if instruction.letter == "W":
            return self._then(
                lambda: self._record(instruction.word, *self._first_line()), following
            )
        return self._then(
            lambda: self._record(instruction.word, self._space, self._ended), following
        )

    def _record(self, name: str, text: bytes, ended: bool) -> None:
        self.stdout.flush()
        self._writers[name].line(text, ended)
        self._writers[name].flush()

    def _next(self, instruction: Instruction, following: int) -> Step:
        appends, settings = instruction.letter == "N", self._settings
        end = len(self._script.instructions)

        def step() -> int:
            reader = self.reader
            if reader.at >= len(reader.block) and reader.exhausted():
                return _DELETE if appends and settings.posix else end
            if not appends and not settings.quiet:
                self._out.line(self._space, self._ended)
            if self._queued:
                self._release_queue()
            line = reader.line() or b""
            self._space = self._joined(self._space, line) if appends else line
            self._ended, self._replaced = reader.ended, False
            return following

        return step

    def _joined(self, space: bytes, line: bytes) -> bytes:
        if len(space) + len(line) > _GROWING:
            self._process.reserve(len(space) + len(line))
            if type(space) is bytes:
                space = cast(bytes, bytearray(space))
        space += self._delimiter + line
        return space

    def _exchange(self, instruction: Instruction, following: int) -> Step:
        def swap() -> int:
            self._space, self._hold = self._hold, self._space
            self._ended, self._hold_ended = self._hold_ended, self._ended
            return following

        def get() -> int:
            self._space, self._ended = bytes(self._hold), self._hold_ended
            return following

        def get_more() -> int:
            self._space, self._ended = self._joined(self._space, self._hold), self._hold_ended
            return following

        def hold() -> int:
            self._hold, self._hold_ended = bytes(self._space), self._ended
            return following

        def hold_more() -> int:
            self._hold, self._hold_ended = self._joined(self._hold, self._space), self._ended
            return following

        def clear() -> int:
            self._space = b""
            return following

        steps = {"x": swap, "g": get, "G": get_more, "h": hold, "H": hold_more, "z": clear}
        return steps[instruction.letter]

    def _transliterate(self, instruction: Instruction, following: int) -> Step:
        convert = transliterator(instruction.table)

        def step() -> int:
            self._space = convert(self._space)
            return following

        return step

    def _substitute(self, instruction: Instruction, following: int) -> Step:
        command = instruction.substitution
        pattern, template, count, skip = (
            command.pattern,
            command.template,
            command.most,
            command.skip,
        )
        has_effects = command.prints or command.executes or instruction.word

        def step() -> int:
            if pattern:
                regex = self._last_regex = pattern.regex
            elif command.highest_group > (regex := self._regex(None)).groups:
                raise Failure(
                    "-e expression #1, char 0:"
                    f" invalid reference \\{command.highest_group} on `s' command's RHS"
                )
            space = self._space
            if type(space) is not bytes:
                space = bytes(space)
            space, replaced = regex.substitute(template, space, count, skip)
            if replaced:
                self._space, self._replaced = space, True
                if has_effects:
                    self._after_substitution(instruction)
            return following

        return step

    def _after_substitution(self, instruction: Instruction) -> None:
        command = instruction.substitution
        if command.prints_command:
            self._out.line(self._space, self._ended)
        if command.executes:
            self._evaluate_space()
        if command.prints:
            self._out.line(self._space, self._ended)
        if instruction.word:
            self._record(instruction.word, self._space, self._ended)

    def _execute(self, instruction: Instruction, following: int) -> Step:
        if not instruction.word:
            return self._then(self._evaluate_space, following)
        return self._then(lambda: self._out.text(self._shell(instruction.word)), following)

    def _evaluate_space(self) -> None:
        command = decode(self._space).partition("\0")[0]
        self._space = self._shell(command).removesuffix(self._delimiter)

    def _shell(self, command: str) -> bytes:
        process = self._process
        printed = bytearray()

        def receive(data: bytes) -> None:
            process.reserve(len(printed) + len(data))
            printed.extend(data)

        self._out.flush()
        with process.output_to(receive) as pipe:
            process.execute(["sh", "-c", command], path="/bin/sh", fds={1: pipe})
        return bytes(printed)


_ACTIONS = {
    letter: method
    for letters, method in {
        "{": "_enter",
        "btT": "_jump",
        "qQ": "_quit",
        "dD": "_delete",
        "p": "_print",
        "P": "_print_first_line",
        "l=F": "_show",
        "ic": "_insert",
        "ar": "_append",
        "R": "_append_line",
        "wW": "_write",
        "nN": "_next",
        "xgGhHz": "_exchange",
        "y": "_transliterate",
        "s": "_substitute",
        "e": "_execute",
    }.items()
    for letter in letters
}
