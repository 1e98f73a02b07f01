"""How comm and join complain of input that is not sorted."""

from __future__ import annotations

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.streams import Output

ORDER_OPTIONS = {
    "--check-order": "fail at the first line that is out of order",
    "--nocheck-order": "do not check the order",
}


class OrderCheck:
    """By default, disorder matters only once some line has found no partner."""

    __slots__ = ("_mode", "_output", "_process", "_reported", "saw_unpaired")

    def __init__(self, process: Process, options: Options, output: Output) -> None:
        self._process = process
        self._output = output
        self._mode = options.last("check-order", "nocheck-order")
        self._reported: set[int] = set()
        self.saw_unpaired = False

    def found_disorder(self, side: int, message: str) -> None:
        if self._mode == "check-order":
            raise Failure(message)
        if self._mode is None and self.saw_unpaired and side not in self._reported:
            self._reported.add(side)
            self._output.flush()
            self._process.error(message)

    def finish(self) -> int:
        if self._reported:
            raise Failure("input is not in sorted order")
        return 0
