"""The main input: the operands in ARGV, read as records or as columns for the record loop."""

import re
from collections.abc import Callable, Iterable, Iterator
from errno import EISDIR
from itertools import repeat
from operator import length_hint
from stat import S_IFREG
from typing import Any, NamedTuple

from .errors import CannotOpen, NextFile
from .reader import Batch, Reader
from .redirections import Redirections
from .splitters import LAST_FIELD
from .state import State
from .values import LARGE_TEXT, convert_all, number, numeric

ASSIGNMENT = re.compile(
    r"(?:awk::)?([A-Za-z_]\w*(?:::[A-Za-z_]\w*)?)=(.*)", re.ASCII | re.DOTALL
).match


class Column(NamedTuple):
    """Something that the record loop is handed for each record."""

    form: str  # record, end, fields, or of one field: text, number, numeric
    field: int = 0


class Plan(NamedTuple):
    columns: list[Column]
    counters: list[str]  # those of NR and FNR that the loop does not keep up itself
    keeps_record: bool  # whether the loop stores each record in `Record`


class Input:
    def __init__(self, state: State, redirections: Redirections) -> None:
        self._redirections = redirections
        self._state = state
        self._variables = state.variables
        self._reader: Reader | None = None
        self._position = 0
        self._had_file = False
        self._finished = False
        self._edit: tuple[str, str] | None = None  # a file, and its replacement
        self._running: tuple[Plan, Batch, Iterator[Any]] | None = None
        self.takes_assignments = True
        self.begin_file: Callable[[], None] | None = None
        self.end_file: Callable[[], None] | None = None

    def getline(self) -> int:
        """Reads one record into `state.line`."""
        variables = self._variables
        while reader := self._reader or self._open_next():
            if found := reader.record():
                self._state.line, variables["$RT"] = found
                variables["$NR"] += 1
                variables["$FNR"] += 1
                return 1
            self.next_file()
        return 0

    def singly(self) -> Iterator[Iterable[None]]:
        """For a loop that reads input itself, or changes how it is split."""

        def records() -> Iterator[None]:
            for _ in state.ticks:
                if not self.getline():
                    return
                state.record.set_text(state.line)
                yield None

        state = self._state
        while not self._finished:
            yield records()

    def batches(self, plan: Plan) -> Iterator[Iterable[Any]]:
        """For each batch of records, what the loop iterates over."""
        while reader := self._reader or self._open_next():
            batch = reader.batch()
            if not batch.count:
                self.next_file()
                continue
            first, *others = self._columns(plan, batch) or [repeat(None, batch.count)]
            progress = iter(first)
            self._running = plan, batch, progress
            yield zip(progress, *others, strict=False) if others else progress
            self.settle()
            self._state.poll()

    def _columns(self, plan: Plan, batch: Batch) -> list[Iterable[Any]]:
        splitter = self._state.record.splitter
        wanted = sorted({column.field for column in plan.columns if column.field})
        if len(batch.text) > LARGE_TEXT and any(
            form == "fields" or field >= LAST_FIELD for form, field in plan.columns
        ):
            self._state.splittable(batch.text)
        fields = dict(zip(wanted, batch.fields(splitter, wanted), strict=True)) if wanted else {}
        columns: list[Iterable[Any]] = []
        for form, field in plan.columns:
            if form == "record":
                columns.append(batch.records())
            elif form == "end":
                columns.append(batch.ends())
            elif form == "fields":
                columns.append(splitter.rows(batch.records(), -1))
            else:
                texts = fields[field] if field else batch.records()
                convert = number if form == "number" else numeric
                columns.append(texts if form == "text" else convert_all(texts, convert))
        return columns

    def record_number(self) -> int:
        """FNR, even in the middle of a batch."""
        count: int = self._variables["$FNR"]
        if self._running and "$FNR" in self._running[0].counters:
            count += self._running[1].count - length_hint(self._running[2])
        return count

    def settle(self) -> None:
        """Brings the variables and the record up to where the loop has got in its batch."""
        if self._running is None:
            return
        (plan, batch, progress), self._running = self._running, None
        left = length_hint(progress)
        for name in plan.counters:
            self._variables[name] += batch.count - left
        if not plan.keeps_record:
            self._state.record.set_text(batch.records()[-1 - left] if left else batch.last())

    def next_file(self) -> None:
        self.settle()
        if self._reader is not None:
            self._close_reader()
            if self.end_file:
                self.end_file()
            self.finish_edit()

    def _close_reader(self) -> None:
        reader, self._reader = self._reader, None
        if reader is not None:
            reader.file.close()

    def stop(self) -> None:
        self._running = None
        self._close_reader()

    def _open_next(self) -> Reader | None:
        state, variables = self._state, self._variables
        while self._reader is None and not self._finished:
            state.process.check()
            self._position += 1
            if self._position >= variables["$ARGC"]:
                self._finished = self._had_file
                if not self._had_file:
                    self._open("-")
                continue
            operand = state.string(variables["$ARGV"].get(str(self._position), ""))
            variables["$ARGIND"] = self._position
            if self.takes_assignments and (found := ASSIGNMENT(operand)):
                state.assign(found[1], found[2])
            elif operand:
                self._open(operand)
        return self._reader

    def _open(self, name: str) -> None:
        state, variables = self._state, self._variables
        self._had_file = True
        variables.update({"$FILENAME": name, "$FNR": 0, "$ERRNO": ""})
        failure = None
        try:
            self._reader = self._redirections.open_reader(name)
        except OSError as error:
            failure = error
            variables["$ERRNO"] = error.strerror
        if state.program.in_place and not failure:
            self._start_edit(name)
        try:
            if self.begin_file:
                state.record.set_text("")
                self.begin_file()
        except NextFile:
            self.next_file()
            return
        if failure and failure.errno == EISDIR:
            state.process.error(f"warning: command line argument `{name}' is a directory: skipped")
        elif failure:
            raise CannotOpen(f"cannot open file `{name}' for reading: {failure.strerror}")

    def _start_edit(self, name: str) -> None:
        state = self._state
        if not number(state.setting("inplace::enable", 1.0)):
            return
        if name == "-" or state.process.kind(name) != S_IFREG:
            state.warn(f"inplace::begin: disabling in-place editing for invalid FILENAME `{name}'")
            return
        path = f"{name}.gawk.{state.process.pid:06}"
        self._redirections.divert_output(name, path)
        self._edit = name, path

    def finish_edit(self, *, keep: bool = True) -> None:
        """Puts what was printed in the place of the file that is being edited."""
        if self._edit is None:
            return
        state, process = self._state, self._state.process
        (name, path), self._edit = self._edit, None
        self._redirections.restore_output(flush=keep)
        if not keep:
            process.unlink(path)
            return
        suffix = state.setting("inplace::suffix", "") or state.setting("INPLACE_SUFFIX", "")
        if suffix:
            process.rename(name, name + state.string(suffix))
        process.rename(path, name)
