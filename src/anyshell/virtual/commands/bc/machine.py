"""The state of a running bc: its variables, its functions and its output."""

from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal, setcontext
from typing import Any, NamedTuple

from anyshell.virtual.kernel import LimitExceeded, Process
from anyshell.virtual.lib.streams import Output

from .numbers import EXACT, ZERO, MathError, parse, render

Expression = Callable[[], Decimal]
Statement = Callable[[], Any]  # gives None, or how control leaves it: see `BREAK`
BREAK, CONTINUE = "break", "continue"  # a number means `return`
_RANGES = {"scale": (0, (1 << 31) - 1), "ibase": (2, 36), "obase": (2, (1 << 31) - 1)}
_MAX_DEPTH = 100_000
_MAX_INDEX = (1 << 24) - 1


class Halt(Exception):
    """`halt` was run, or `quit` was read."""


class Function(NamedTuple):
    parameters: list[str]  # an array's name ends in [], and starts with * if it is shared
    locals: list[str]
    body: Statement
    is_void: bool


def _run_exactly(body: Statement) -> Any:
    setcontext(EXACT)  # a fresh stack starts with the default context
    return body()


def _new(name: str) -> Any:
    return {} if name.endswith("]") else ZERO


class Machine:
    def __init__(self, process: Process, output: Output) -> None:
        self.process = process
        self.output = output
        self.settings = {"scale": 0, "ibase": 10, "obase": 10}
        self.numbers: dict[str, Any] = defaultdict(lambda: ZERO)
        self.arrays: dict[str, Any] = defaultdict(dict)
        self.functions: dict[str, Function] = {}
        self.library: dict[str, tuple[Callable[..., Decimal], int]] = {}
        self.calls: list[tuple[str, int]] = []  # each with the input base that it began in
        self.read_number: Expression = lambda: ZERO
        length = process.env.get("BC_LINE_LENGTH", "70")
        self._width = int(length) if length.isdecimal() and len(length) < 10 else 0
        self._width = 70 if 0 < self._width < 3 else self._width
        self._column = 0

    def constant(self, text: str) -> Decimal:
        base = self.calls[-1][1] if self.calls else self.settings["ibase"]
        if base == 10 and text.isdigit():
            return Decimal(text)
        return parse(text, base, self.process.check)

    def complain(self, severity: str, message: str) -> None:
        self.output.flush()
        name = self.calls[-1][0] if self.calls else "(main)"
        self.process.write_error(f"Runtime {severity} (func={name}): {message}\n")

    def configure(self, name: str, value: Decimal) -> None:
        low, high = _RANGES[name]
        if value <= low - 1:
            problem = "negative scale" if name == "scale" else f"{name} too small"
            self.complain("warning", f"{problem}, set to {low}")
        elif value >= high + 1:
            self.complain("warning", f"{name} too large, set to {high}")
        self.settings[name] = low if value < low else high if value > high else int(value)

    @staticmethod
    def index(name: str, value: Decimal) -> int:
        if not -1 < value < _MAX_INDEX + 1:
            raise MathError(f"Array {name[:-2]} subscript out of bounds.")
        return int(value)

    def write(self, text: str) -> None:
        """Long lines are broken with a backslash."""
        room = self._width - 2
        if self._column + len(text) <= room:
            self._column = len(text) - text.rfind("\n") - 1 + self._column * ("\n" not in text)
            self.output.print(text, end="")
            return
        for number, line in enumerate(text.split("\n")):
            if number:
                self.output.write(b"\n")
                self._column = 0
            if self._width and self._column + len(line) > room:
                first = room - self._column
                rest = [line[start : start + room] for start in range(first, len(line), room)]
                line = "\\\n".join([line[:first], *rest])
                self._column = len(rest[-1])
            else:
                self._column += len(line)
            self.output.print(line, end="")

    def show(self, value: Decimal, end: str = "") -> None:
        self.numbers["last"] = value
        self.write(render(value, self.settings["obase"], self.process.check) + end)

    def call(self, name: str, arguments: list[Any]) -> Decimal:
        self.process.check()
        function = self.functions.get(name)
        if function is None and name not in self.library:
            raise MathError(f"Function {name} not defined.")
        parameters = function.parameters if function else ["x"] * self.library[name][1]
        if len(arguments) != len(parameters):
            raise MathError("Parameter number mismatch")
        values = {}
        for parameter, argument in zip(parameters, arguments, strict=True):
            if parameter.endswith("]") != isinstance(argument, dict):
                raise MathError(f"Parameter type mismatch, parameter {parameter.strip('*[]')}.")
            copied = parameter.endswith("]") and not parameter.startswith("*")
            values[parameter.lstrip("*")] = dict(argument) if copied else argument
        if function is None:
            return self.library[name][0](self.settings["scale"], *arguments)
        if len(self.calls) >= _MAX_DEPTH:
            raise LimitExceeded("nesting", f"bc calls may go {_MAX_DEPTH:,} deep")
        values.update((local, _new(local)) for local in function.locals)
        self._exchange(values)
        self.calls.append((name, self.settings["ibase"]))
        try:
            result = self.process.deepen(_run_exactly, function.body)
        finally:
            self._exchange(values)
        self.calls.pop()  # after an error it stays, to be named in the message
        return ZERO if result is None else result

    def _exchange(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            table = self.arrays if name.endswith("]") else self.numbers
            values[name], table[name] = table[name], value
