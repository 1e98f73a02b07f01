"""Takes many lines in one step, where the script treats them all alike.

A run is a stretch of lines over which no address changes its answer. If the commands that apply
to it only edit, drop or print single lines, they are applied to the whole stretch at once. Any line
on which something else happens, or a range begins or ends, is left to the machine.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from functools import partial

from anyshell.virtual.lib.streams import decode, encode, split_lines
from anyshell.virtual.lib.text.buffers import count
from anyshell.virtual.patterns.columns import replace_in_lines

from .addresses import Range
from .inputs import Reader
from .outputs import Writer
from .tree import (
    COUNT,
    LAST,
    MULTIPLE,
    NUMBER,
    PATTERN,
    Address,
    Instruction,
    Pattern,
    Script,
    Substitution,
)

Edit = Callable[[bytes], bytes]

_WORTHWHILE = 8  # a shorter run costs more than it saves
_LONGEST_WAIT = 1024


def transliterator(table: dict[int, int]) -> Edit:
    if max([0, *table, *table.values()]) < 128:
        mapping = bytes.maketrans(bytes(table), bytes(table.values()))
        return lambda data: data.translate(mapping)
    if any(0xDC80 <= code <= 0xDCFF for code in table):
        return lambda data: encode(data.decode("ascii", "surrogateescape").translate(table))
    return lambda data: encode(decode(data).translate(table))


def _filter(pattern: Pattern, keep_matching: bool, text: bytes) -> bytes:
    lines = pattern.finder.select(text, not keep_matching, False)[0]
    lines.append(b"")
    return b"\n".join(lines)


def _edit_some(address: Pattern, negated: bool, edit: Edit, text: bytes) -> bytes:
    chosen, indices = address.finder.select(text, negated, True)
    if not chosen:
        return text
    lines = text.split(b"\n")
    for index, line in zip(indices, split_lines(edit(b"\n".join([*chosen, b""]))), strict=True):
        lines[index] = line
    return b"\n".join(lines)


def _substitute(pattern: Pattern, instruction: Instruction, text: bytes) -> bytes:
    command, regex = instruction.substitution, pattern.in_lines
    template = command.template
    if pattern.finder.absent(text):
        return text
    if not (command.skip or callable(template)):
        if not command.most:
            return regex.substitute(template, text[:-1])[0] + b"\n"
        if done := regex.substitute_in_lines(template, text):
            return done
    if done := replace_in_lines(regex, template, text, command.most, command.skip):
        return done
    edit = pattern.regex.substitute
    lines = [edit(template, line, command.most, command.skip)[0] for line in split_lines(text)]
    return b"\n".join([*lines, b""])


class Runs:
    def __init__(
        self, script: Script, ranges: dict[int, Range], reader: Reader, out: Writer, quiet: bool
    ) -> None:
        self._script = script
        self._ranges = ranges
        self._reader = reader
        self._out = out
        self._quiet = quiet
        self._block = b""
        self._matches: dict[Pattern, list[int]] = {}  # the block's matching lines, by offset
        self._end = 0
        self._edits: list[Edit] = []
        self._wait = 0
        used: list[Pattern | None] = []
        for each in script.instructions:
            used += [at.pattern for at in (each.first, each.second) if at and at.kind == PATTERN]
            used += [each.substitution.pattern] if each.letter == "s" else []
        # What `//` means may differ from line to line, and patterns read only newline blocks.
        self._possible = (None not in used or script.only_pattern is not None) and (
            reader.delimiter == b"\n" or not used
        )

    def take(self) -> int:
        """Takes the run that starts here, and says how many lines to wait before trying again."""
        reader = self._reader
        if not self._possible:
            return 1 << 60
        if reader.block is not self._block:
            self._block = reader.block
            self._matches.clear()
        self._end = self._block.rfind(reader.delimiter) + 1
        self._edits = []
        printing = self._plan()
        lines = 0
        if printing is not None and self._end > reader.at:
            text = self._block[reader.at : self._end]
            lines = count(text, reader.delimiter)
            reader.at = self._end
            reader.number += lines
            if printing >= 0:
                for edit in self._edits[:printing]:
                    text = text and edit(text)
                if text:
                    self._out.text(text)
        if lines >= _WORTHWHILE:
            self._wait = 0
            return 0
        self._wait = min(self._wait * 2 + 1, _LONGEST_WAIT)
        return self._wait // 4

    def _plan(self) -> int | None:
        """Gathers the run's edits and finds its end.

        Returns how many of the edits come before printing, -1 if nothing is printed, and None
        if there is no run.
        """
        instructions, edits = self._script.instructions, self._edits
        printing = -1
        whole = True  # whether each line of the text is still one line of the input
        index = 0
        while index < len(instructions):
            instruction = instructions[index]
            letter = instruction.letter
            reach = instruction.number if letter == "{" else index + 1
            # Whether a line that this command passes over leaves no trace in the output.
            closing = self._quiet and printing < 0 and reach == len(instructions)
            pattern = self._sole_pattern(instruction) if whole else None
            if pattern and (edit := self._selective_edit(pattern, instruction)):
                edits.append(edit)
                index += 1
                continue
            if pattern and closing and letter in "ps{":
                edits.append(partial(_filter, pattern, not instruction.negated))
                applies: bool | None = not instruction.negated
            else:
                applies = self._applies(index, instruction)
            if applies is None or self._end <= self._reader.at:
                return None
            index += 1
            if applies == instruction.negated:
                index = instruction.number if letter == "{" else index
            elif letter == "d":
                return printing
            elif letter == "p" and printing < 0:
                printing = len(edits)
            elif letter == "b" and instruction.number >= index:
                index = instruction.number
            elif letter == "y" and self._reader.delimiter[0] not in instruction.table and whole:
                edits.append(transliterator(instruction.table))
                whole = self._reader.delimiter[0] not in instruction.table.values()
            elif letter == "s" and whole:
                command = instruction.substitution
                if (pattern := self._pattern_of(command)) is None:
                    return None
                if not (command.executes or instruction.word or command.prints):
                    edits.append(partial(_substitute, pattern, instruction))
                    whole = not command.adds_lines
                elif closing and not (command.executes or instruction.word or command.skip):
                    edits.append(partial(_filter, pattern, True))
                    edits.append(partial(_substitute, pattern, instruction))
                    return len(edits)
                elif not self._stop_before_match(pattern):
                    return None
            elif letter != "{":
                return None
        if self._quiet:
            return printing
        return len(edits) if printing < 0 else None

    def _selective_edit(self, address: Pattern, instruction: Instruction) -> Edit | None:
        """The edit for a command under a pattern, if it can pick its own lines out of a run."""
        if instruction.letter == "d":
            return partial(_filter, address, instruction.negated)
        if instruction.letter != "s" or instruction.word:
            return None
        command = instruction.substitution
        pattern = self._pattern_of(command)
        if pattern is None or command.prints or command.executes or command.adds_lines:
            return None
        edit = partial(_substitute, pattern, instruction)
        return partial(_edit_some, address, instruction.negated, edit)

    def _pattern_of(self, command: Substitution) -> Pattern | None:
        pattern = command.pattern or self._script.only_pattern
        return pattern if pattern and command.highest_group <= pattern.regex.groups else None

    def _sole_pattern(self, instruction: Instruction) -> Pattern | None:
        first = instruction.first
        if first is None or first.kind != PATTERN or instruction.second:
            return None
        return first.pattern or self._script.only_pattern

    def _applies(self, index: int, instruction: Instruction) -> bool | None:
        """The address's answer for the run, which is cut short where that would change."""
        if instruction.first is None:
            return True
        covered = self._ranges.get(index)
        if covered is None:
            return False if self._stop_before(instruction.first) else None
        if covered.active:
            if covered.second.kind in (NUMBER, COUNT, MULTIPLE):
                self._stop_before_line(covered.last_line)
                return True
            return True if self._stop_before(covered.second) else None
        if covered.first.kind != NUMBER:
            return False if self._stop_before(covered.first) else None
        if not covered.spent:
            self._stop_before_line(covered.first.number)
        return False

    def _stop_before(self, address: Address) -> bool:
        """Ends the run before the next line that the address selects, if that can be known."""
        reader = self._reader
        if address.kind == PATTERN:
            return self._stop_before_match(address.pattern or self._script.only_pattern)
        if address.kind == LAST:
            self._end = min(self._end, self._block.rfind(reader.delimiter, 0, -1) + 1)
        elif address.number > reader.number:
            self._stop_before_line(address.number)
        elif address.kind != NUMBER:
            passed = (reader.number - address.number) % address.step
            self._stop_before_line(reader.number + address.step - passed)
        return True

    def _stop_before_line(self, number: int) -> None:
        reader = self._reader
        self._end = reader.offset_after(max(0, number - reader.number - 1), self._end)

    def _stop_before_match(self, pattern: Pattern | None) -> bool:
        if pattern is None or self._edits:  # the pattern would see the edited lines
            return False
        starts = self._matches.get(pattern)
        if starts is None:
            starts = self._matches[pattern] = pattern.finder.starts(self._block)
        index = bisect_left(starts, self._reader.at)
        if index < len(starts):
            self._end = min(self._end, starts[index])
        return True
