"""`history`, `fc` and `bind`. Without a terminal, the list holds only what a script puts there."""

from __future__ import annotations

from anyshell.virtual.kernel import APPEND, WRITE

from ..faults import BuiltinError
from ..shell import Shell
from .usage import integer, parse_options, print_lines


def _use_file(sh: Shell, options: dict[str, str], path: str) -> None:
    if "r" in options or "n" in options:
        lines = sh.process.read_file(path).decode("utf-8", "surrogateescape").split("\n")
        sh.history += tuple(filter(None, lines[len(sh.history) if "n" in options else 0 :]))
    else:
        data = "".join(line + "\n" for line in sh.history).encode("utf-8", "surrogateescape")
        sh.process.write_file(path, data, APPEND if "a" in options else WRITE, 0o600)


def _delete(sh: Shell, position: str) -> None:
    size = len(sh.history)
    head, dash, tail = position[1:].partition("-")
    ends = [integer(position[:1] + head), integer(tail if dash else position)]
    first, last = (0 if end is None else end + size + 1 if end < 0 else end for end in ends)
    if not 1 <= first <= last <= size:
        raise BuiltinError(f"{position}: history position out of range")
    sh.history = sh.history[: first - 1] + sh.history[last:]


def builtin_history(sh: Shell, argv: list[str]) -> int:
    options, operands = parse_options(sh, argv, "acd:nprsw")
    if "c" in options:
        sh.history = ()
    if "s" in options:
        sh.history += (" ".join(operands),) * bool(operands)
    elif "p" in options:
        if any("!" in word for word in operands):
            sh.process.report("history: expansion with ! is not supported in this sandbox")
            return 1
        print_lines(sh, operands)
    elif "d" in options:
        _delete(sh, options["d"])
    elif options.keys() - {"c"}:
        path = operands[0] if operands else sh.get("HISTFILE") or f"{sh.get('HOME')}/.history"
        try:
            _use_file(sh, options, path)
        except OSError:
            return 1
    elif not options:
        count = integer(operands[0]) if operands else len(sh.history)
        if count is None:
            raise BuiltinError(f"{operands[0]}: numeric argument required")
        if len(operands) > 1:
            raise BuiltinError("too many arguments")
        lines = [f"{number:5}  {line}" for number, line in enumerate(sh.history, 1)]
        print_lines(sh, lines[max(len(lines) - count, 0) :])
    return 0


def builtin_fc(sh: Shell, argv: list[str]) -> int:
    if sh.history:
        sh.process.report("fc: editing the history is not supported in this sandbox")
        return 1
    return 0


def builtin_bind(sh: Shell, argv: list[str]) -> int:
    sh.error("bind: warning: line editing not enabled")
    return 0
