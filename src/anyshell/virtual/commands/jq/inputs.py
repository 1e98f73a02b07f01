"""The stream of input values, which the main loop and `input` both draw on."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from errno import EISDIR
from itertools import chain
from operator import length_hint
from typing import Any

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.jq.context import clean
from anyshell.virtual.lib.jq.errors import InputError, JqError
from anyshell.virtual.lib.jq.limits import gather, reserve
from anyshell.virtual.lib.jq.reader import Batch
from anyshell.virtual.lib.streams import blocks, open_operand

Parse = Callable[[Iterable[bytes]], Iterator[Batch]]


class InputValues:
    """Iterating gives the values as `inputs` sees them: a parse error is one that `try` catches."""

    def __init__(self, process: Process, names: Sequence[str], parse: Parse) -> None:
        self.filename: str | None = None
        self.failed = False  # to open some file
        self._process = process
        self._lines: Sequence[int] = ()
        self._batch: Iterator[Any] = iter(())
        batches = self._batches(names or ["-"], parse)
        self.remaining = chain.from_iterable(batches)
        self.close = batches.close

    def _batches(self, names: Sequence[str], parse: Parse) -> Generator[Iterator[Any], None, None]:
        for name in names:
            try:
                file = open_operand(self._process, name)
            except OSError as error:
                action = "" if error.errno == EISDIR else f"Could not open file {name}: "
                self._process.error(f"error: {action}{error.strerror}")
                self.failed = True
                continue
            self.filename = "<stdin>" if name == "-" else clean(name)
            self._lines = ()
            with file:
                for values, lines in parse(blocks(self._process, file)):
                    if values:
                        self._batch, self._lines = iter(values), lines
                        yield self._batch

    def slurp(self, as_text: bool) -> None:
        """Makes the stream one value, read when it is first asked for."""

        def whole(values: Iterator[Any]) -> Iterator[Any]:
            parts = gather(values)
            if as_text:
                reserve(sum(map(len, parts)))
            yield "".join(parts) if as_text else parts

        self.remaining = chain(whole(self.remaining))

    def line_number(self) -> int:
        return self._lines[-1 - length_hint(self._batch)] if self._lines else 0

    def position(self) -> str:
        return "<unknown>" if self.filename is None else f"{self.filename}:{self.line_number()}"

    def __iter__(self) -> Iterator[Any]:
        try:
            yield from self.remaining
        except InputError as error:
            raise JqError(str(error)) from None
