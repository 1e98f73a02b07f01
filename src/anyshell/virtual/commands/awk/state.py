"""A running program's variables, and what the special ones among them control."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from itertools import chain, repeat
from math import isfinite
from types import FrameType
from typing import Any, NoReturn

from anyshell.virtual.kernel import LimitExceeded, Process
from anyshell.virtual.lib.characters import tolower
from anyshell.virtual.patterns import AWK, IGNORE_CASE, PatternError, Regex, compile_regex

from . import kinds
from .arithmetic import Random
from .arrays import as_array
from .errors import Fatal, Unsupported
from .lexer import KEYWORDS, unescape
from .reader import Separator
from .record import Record
from .scopes import Slot
from .sinks import BUFFER, Sink
from .splitters import (
    FIELD_GROWTH,
    Blanks,
    Characters,
    Contents,
    Literal,
    Separators,
    Splitter,
    Widths,
)
from .tree import BUILTINS, Program
from .values import (
    LARGE_TEXT,
    UNSET,
    TypedRegex,
    Value,
    is_unset,
    not_finite,
    number,
    scalar,
    truth,
    whole,
)

FILE_NAME = "<awk>"  # of the compiled code, whose line numbers are the program's
MAX_DEPTH = 250_000
_TICKS_A_POLL = 64
_CACHE_LIMIT = 1 << 16
_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(("$NR", "$FNR", "$RSTART", "$ARGIND"), 0),
    **dict.fromkeys(("$FILENAME", "$RT", "$ERRNO", "$FIELDWIDTHS"), ""),
    **dict.fromkeys(("$CONVFMT", "$OFMT"), "%.6g"),
    **dict.fromkeys(("$FS", "$OFS"), " "),
    **dict.fromkeys(("$RS", "$ORS"), "\n"),
    "$RLENGTH": 0,
    "$SUBSEP": "\x1c",
    "$FPAT": "[^[:space:]]+",
    "$IGNORECASE": 0.0,
}


class Memo(dict[Any, Any]):
    """A function's results by argument, so that compiled code gets them with one subscript."""

    __slots__ = ("_compute",)

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute

    def __missing__(self, key: Any) -> Any:
        if len(self) >= _CACHE_LIMIT:
            self.clear()
        result = self[key] = self._compute(key)
        return result


class State:
    def __init__(self, process: Process, program: Program) -> None:
        self.process = process
        self.program = program
        self.encoding = program.encoding
        self.variables: dict[str, Any] = {**_DEFAULTS, "__builtins__": {}}
        """The globals of the compiled code. awk's own have a `$` before their names."""
        self.slots: dict[str, Slot] = {}
        self.functions: dict[str, tuple[Callable[..., Value], bool, list[bool]]] = {}
        """Those called by name: the code, whether it takes a depth, and which take arrays."""
        self.line = ""  # what getline has just read
        self.status = 0
        self.ignore_case = False
        self.record_separator: Separator = "\n"
        self.record = Record(self.string, process.reserve)
        self.output = Sink(process.fds.get(1))
        self.record_number: Callable[[], int] = lambda: 0
        self.random = Random()
        self.has_warned = False  # of something in the program's text
        self.subscripts = Memo(self.string)
        self.regexes = Memo(self._compile_regex)
        self.splitters = Memo(self._make_splitter)
        self.ticks: Iterator[None] = chain.from_iterable(self._tick_batches())
        """Endless. Loops iterate over it, and it polls the budget as they do."""
        self._field_mode = "FS"
        self._depth = 0
        self._known_escapes = "abfnrtvxy01234567<>`'BwWsS{}()|*+?.^$\\[]/-"

    # The budget

    def _tick_batches(self) -> Iterator[Iterator[None]]:
        while True:
            yield repeat(None, _TICKS_A_POLL)
            self.poll()

    def poll(self) -> None:
        if self.output.parts:
            self.output.flush(BUFFER)
        self.process.check()

    def bounded(self, text: str) -> str:
        if len(text) > LARGE_TEXT:
            self.process.reserve(len(text) * (1 if text.isascii() else 4))
            self.process.check()
        return text

    def concatenate(self, *parts: str) -> str:
        if (size := sum(map(len, parts))) > LARGE_TEXT:
            self.process.reserve(size * (1 if all(map(str.isascii, parts)) else 4))
            self.process.check()
        return "".join(parts)

    def splittable(self, text: str) -> str:
        if len(text) > LARGE_TEXT:
            self.process.reserve(len(text) * FIELD_GROWTH)
        return text

    def deeper(self, function: Callable[..., Value], depth: int, *arguments: Value) -> Value:
        if depth > MAX_DEPTH:
            raise LimitExceeded("nesting", f"awk calls may go {MAX_DEPTH:,} deep")
        return self.process.deepen(function, depth + 1, *arguments)

    def call(self, name: str, *arguments: Value) -> Value:
        """Calls a function whose name was only known while running."""
        if (name := name.removeprefix("awk::")) not in self.functions:
            raise Fatal(f"`{name}' is not a function, so it cannot be called indirectly")
        function, takes_depth, arrays = self.functions[name]
        given = [1] * takes_depth + [
            as_array(value, "attempt to use scalar parameter as an array") if is_array else value
            for is_array, value in zip(arrays, chain(arguments, repeat(UNSET)), strict=False)
        ]
        self._depth += 1
        try:
            return self.deeper(lambda _: function(*given), self._depth)
        finally:
            self._depth -= 1

    # Conversions that depend on a variable

    def string(self, value: Value, template: str = "$CONVFMT") -> str:
        if isinstance(value, str):
            return value
        if type(value) is not float:
            return "" if is_unset(value := scalar(value)) else str(value)
        if value.is_integer():
            return str(int(value))
        if not isfinite(value):
            return not_finite(value)
        if self.variables[template] == "%.6g":
            return f"{value:.6g}"
        from .printf import sprintf

        return sprintf(self, "{:.6g}".format, self.variables[template], (value,))

    def fold(self, text: str) -> str:
        return tolower(text) if self.ignore_case else text

    def _compile_regex(self, text: str) -> Regex:
        try:
            return compile_regex(str(text), AWK, IGNORE_CASE if self.ignore_case else 0)
        except PatternError as error:
            raise Fatal(f"invalid regexp: {error.message}: /{text}/") from None

    def warn_of_text(self, message: str) -> None:
        self.has_warned = True
        self.process.error(message)

    def check_escapes(self, pattern: str, line: int) -> None:
        """Warns once of each escape, such as `\\d`, that stands only for its own letter."""
        for letter in re.findall(r"(?s)\\(.)", pattern) if "\\" in pattern else ():
            if letter not in self._known_escapes:
                self._known_escapes += letter
                self.warn_of_text(
                    f"{self.program.locate(line)}warning: regexp escape sequence `\\{letter}'"
                    " is not a known regexp operator"
                )

    def regex_splitter(self, text: str) -> Splitter:
        if not text:
            return Characters()
        regex = self.regexes[text]
        return Literal(regex.literal) if regex.literal else Separators(regex)

    def splitter(self, separator: Value) -> Splitter:
        if type(separator) is TypedRegex:
            return self.regex_splitter(separator)
        splitter: Splitter = self.splitters[self.string(separator)]
        return splitter

    def _make_splitter(self, text: str) -> Splitter:
        if len(text) == 1:
            return Blanks() if text == " " else Literal(text)
        return self.regex_splitter(text)

    # Variables

    def setting(self, name: str, default: Value) -> Value:
        value = self.variables.get(f"${name}", UNSET)
        return default if is_unset(value) else value

    def assign(self, name: str, text: str) -> None:
        """A `name=text` from the command line."""
        value = self.command_line_value(name, text, self.warn)
        slot = self.slots.get(name)
        if name in kinds.SPECIALS:
            self.set_special(name, value)
        elif slot and slot.is_array:
            raise Fatal(f"attempt to use array `{name}' in a scalar context")
        elif slot and slot.kind in kinds.NUMBERS:
            as_number = number(value)
            self.variables[f"${name}"] = as_number if slot.kind == kinds.FLOAT else whole(as_number)
        else:
            self.variables[f"${name}"] = value

    def command_line_value(self, name: str, text: str, warn: Callable[[str], None]) -> str:
        if name in BUILTINS or name in KEYWORDS:
            raise Fatal(f"cannot use gawk builtin `{name}' as variable name")
        if name in self.program.functions:
            raise Fatal(f"cannot use function `{name}' as variable name")
        if len(text) > 2 and text.startswith("@/") and text.endswith("/"):
            return TypedRegex(text[2:-1])
        return unescape(text, warn, self.encoding)

    def set_special(self, name: str, value: Value) -> None:
        kind = kinds.SPECIALS[name]
        if kind == kinds.INTEGER:
            value = whole(number(value))
        elif kind != kinds.ANY:
            value = self.string(value)
        if name == "NF":
            self.record.resize(value)
            return
        self.variables[f"${name}"] = value
        if name == "OFS":
            self.record.join()
            self.record.joiner = value
        elif name == "CONVFMT":
            self.subscripts.clear()
        elif name == "IGNORECASE":
            self.ignore_case = truth(value)
            self.regexes.clear()
            self.splitters.clear()
        elif name in ("FS", "FPAT", "FIELDWIDTHS"):
            self._field_mode = name
            if "$PROCINFO" in self.variables:
                self.variables["$PROCINFO"]["FS"] = name
        if name in ("RS", "IGNORECASE"):
            text = self.variables["$RS"]
            self.record_separator = self.regexes[text] if len(text) > 1 else text
        if name in ("RS", "IGNORECASE", "FS", "FPAT", "FIELDWIDTHS"):
            self.record.split()  # the change applies from the next record on
            self.record.splitter = self._field_splitter()

    def _field_splitter(self) -> Splitter:
        text = self.variables[f"${self._field_mode}"]
        if self._field_mode == "FPAT":
            return Contents(self.regexes[text])
        if self._field_mode == "FIELDWIDTHS":
            return Widths(text)
        if self.record_separator == "" and len(text) == 1 and text not in " \n":
            escape = "" if text.isalnum() else "\\"
            return Separators(compile_regex(f"[\n{escape}{text}]", AWK))
        return self.splitter(text)

    # Messages

    def where(self, line: int | None) -> str:
        """The start of a message: the line of the program and the record."""
        place = "" if line is None else self.program.locate(line)
        if count := self.record_number():
            place += f"(FILENAME={self.variables['$FILENAME']} FNR={count}) "
        return place

    def warn(self, message: str) -> None:
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_filename != FILE_NAME:
            frame = frame.f_back
        self.output.flush()
        self.process.error(f"{self.where(frame.f_lineno if frame else None)}warning: {message}")

    @staticmethod
    def fail(message: str) -> NoReturn:
        raise Fatal(message)

    @staticmethod
    def refuse(feature: str) -> NoReturn:
        raise Unsupported(feature)
