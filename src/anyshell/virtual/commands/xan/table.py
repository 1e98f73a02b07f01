"""Reading and writing CSV, and declaring a subcommand."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from anyshell.virtual.kernel import WRITE, Failure, Process
from anyshell.virtual.lib.options import Command, Options, UsageError
from anyshell.virtual.lib.streams import INTO_WORDS, blocks, decode, encode, open_operand

from .selection import select_columns

Row = list[str]
SUBCOMMANDS: dict[str, Command] = {}
_DELIMITERS = {"tsv": "\t", "tab": "\t", "ssv": ";", "scsv": ";", "psv": "|"}
_BATCH = 512
_COMMON = {
    "-o --output=FILE": "write to FILE",
    "-n --no-headers": "the first row is data, not names",
    "-d --delimiter=CHARACTER": "what separates the input's cells; by default as its name ends",
}


def delimiter_of(text: str | None, filename: str) -> str:
    if text is None:
        return _DELIMITERS.get(filename.removesuffix(".gz").rpartition(".")[2], ",")
    text = text.replace("\\t", "\t")
    if len(text) != 1 or text in '"\r\n':
        raise Failure(f"Could not convert '{text}' to a single ASCII character.")
    return text


def batches(items: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(items)
    while batch := list(islice(remaining, _BATCH)):
        yield batch


def picker(columns: Sequence[int]) -> Callable[[Row], Sequence[str]]:
    if len(columns) > 1:
        return itemgetter(*columns)
    return lambda row: (row[columns[0]],) if columns else ()


class Table:
    """`header` holds the columns' numbers if the file has no names for them."""

    def __init__(self, records: Iterator[Row], named: bool) -> None:
        first = next(records, [])
        self.named = named
        self.header = first if named else list(map(str, range(len(first))))
        self.rows: Iterator[Row] = chain.from_iterable(
            self._checked(records if named or not first else chain([first], records))
        )

    def _checked(self, records: Iterator[Row]) -> Iterator[list[Row]]:
        width, count = len(self.header), int(self.named)
        for batch in batches(records):
            if set(map(len, batch)) != {width}:
                at = next(at for at, row in enumerate(batch) if len(row) != width)
                yield batch[:at]
                raise Failure(
                    f"CSV error: record {count + at}: found record with {len(batch[at])} fields,"
                    f" but the previous record has {width} fields"
                )
            count += len(batch)
            yield batch

    def columns(self, selection: str | None) -> list[int]:
        return select_columns("*" if selection is None else selection, self.header)

    def column(self, selection: str) -> int:
        found = self.columns(selection)
        if len(found) != 1:
            raise Failure("target selection is not a single column")
        return found[0]


class Run:
    """One use of a subcommand: its arguments, input and output."""

    def __init__(self, process: Process, options: Options, stack: ExitStack) -> None:
        self.process = process
        self.options = options
        self.operands = options.operands
        self._stack = stack
        self._held: list[bytes] = []

    def take(self, what: str) -> str:
        if not self.operands:
            raise UsageError(f"missing {what}")
        return self.operands.pop(0)

    def number(self, key: str, default: int) -> int:
        text = self.options.get(key, str(default))
        if not re.fullmatch("[0-9]{1,18}", text):
            raise Failure(f"Could not deserialize '{text}' to u64 for '--{key}'.")
        return int(text)

    def blocks(self, name: str) -> Iterator[bytes]:
        try:
            file = self._stack.enter_context(open_operand(self.process, name))
        except OSError as error:
            raise Failure(
                f"failed to open {name}: {error.strerror} (os error {error.errno})"
            ) from None
        if name.endswith(".gz"):
            inflated: list[bytes] = []
            outlet = self._stack.enter_context(self.process.output_to(inflated.append))
            if self.process.execute(["gzip", "-dc"], fds={0: file, 1: outlet}):
                raise Failure(f"failed to read {name}")
            file = self._stack.enter_context(self.process.input_from(b"".join(inflated)))
        stream = blocks(self.process, file, growth=INTO_WORDS)
        return chain([next(stream, b"").removeprefix(b"\xef\xbb\xbf")], stream)

    def last_operand(self) -> str:
        if len(self.operands) > 1:
            raise UsageError(f"unexpected argument '{self.operands[1]}'")
        return self.operands[0] if self.operands else "-"

    def records(self, name: str) -> Iterator[Row]:
        lines = chain.from_iterable(io.StringIO(decode(b), newline="") for b in self.blocks(name))
        delimiter = delimiter_of(self.options.get("delimiter"), name)
        return filter(None, csv.reader(lines, delimiter=delimiter))

    def table(self, name: str | None = None) -> Table:
        return Table(self.records(name or self.last_operand()), "no-headers" not in self.options)

    def print(self, text: str) -> None:
        if "output" in self.options:
            self._held.append(encode(text))  # the file may be the input
            self.process.check()
        else:
            self.process.write(encode(text))

    def write(
        self,
        header: Sequence[str] | None,
        rows: Iterable[Sequence[str]],
        *,
        delimiter: str | None = None,
        end: str = "\n",
        quoting: str = "needed",
    ) -> None:
        comma = delimiter_of(delimiter, self.options.get("output", ""))
        special = re.compile(f'["\r\n{re.escape(comma)}]').search

        def line(row: Sequence[str]) -> str:
            cells = [
                '"' + cell.replace('"', '""') + '"'
                if quoting == "always" or special(cell)
                else cell
                for cell in row
            ]
            return comma.join(cells) or '""'

        for batch in batches(chain([header], rows) if header else rows):
            self.process.reserve(len(batch) * sum(map(len, batch[0])))
            lines = list(map(comma.join, batch))
            text = "".join(lines)
            is_plain = text.count(comma) == sum(map(len, batch)) - len(batch) and all(lines)
            is_plain = is_plain and not ('"' in text or "\n" in text or "\r" in text)
            if quoting == "always" or (quoting == "needed" and not is_plain):
                lines = list(map(line, batch))
            self.print(end.join(lines) + end)

    def write_like(self, table: Table, rows: Iterable[Sequence[str]], header: Any = None) -> None:
        """With a header only if the table had one."""
        self.write((table.header if header is None else header) if table.named else None, rows)

    def finish(self) -> None:
        if "output" in self.options:
            self.process.write_file(self.options["output"], b"".join(self._held), WRITE)


Body = Callable[[Run], None]


def subcommand(
    usage: str, summary: str, options: Mapping[str, str | None] | None = None, alias: str = ""
) -> Callable[[Body], Body]:
    def register(body: Body) -> Body:
        name = usage.partition(" ")[0]

        def main(process: Process, parsed: Options) -> int:
            with ExitStack() as stack:
                run = Run(process, parsed, stack)
                try:
                    body(run)
                except (Failure, csv.Error) as failure:
                    process.write_error(f"xan {name}: {failure}\n")
                    return 1
                run.finish()
            return 0

        declared = Command(main, f"xan {usage}", summary, {**(options or {}), **_COMMON})
        SUBCOMMANDS.update(dict.fromkeys(filter(None, [name, alias]), declared))
        return body

    return register
