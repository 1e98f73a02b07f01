"""The `bc` command."""

import re
from collections.abc import Iterator
from decimal import Decimal, localcontext

from anyshell.virtual.kernel import OpenFile, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import INTO_WORDS, Output, blocks, decode

from . import numbers
from .machine import Halt, Machine
from .parser import Parser
from .tokens import BadSyntax, Tokens


@command(
    "bc [OPTION]... [FILE]...",
    "Calculate to any precision: run each FILE, and then standard input.",
    {
        "-l --mathlib": "define s, c, a, l, e and j, and set scale to 20",
        "-q --quiet": "print no welcome, as is the default",
        "-i --interactive": None,
        "-s --standard": None,
        "-w --warn": None,
        "-v --version": "show the version",
    },
    version="1.07.1",
    differences="Run-time errors do not give an address. There is no `limits` or `warranty`. "
    "The last digit from a function of `-l` is the true one, where GNU's can be off by one.",
)
def bc(process: Process, options: Options) -> int:
    defaults = bc.parse(process, process.env.get("BC_ENV_ARGS", "").split())
    with Output(process) as output, localcontext(numbers.EXACT):
        machine = Machine(process, output)
        if "mathlib" in options or "mathlib" in defaults:
            from .library import Library

            machine.library = Library(process.check).functions
            machine.settings["scale"] = 20
        typed = _lines(machine, process.stdin)
        machine.read_number = lambda: _read_number(machine, typed)
        try:
            for name in defaults.operands + options.operands:
                if process.is_dir(name) or not process.access(name, 4):
                    output.flush()
                    process.write_error(f"File {name} is unavailable.\n")
                    return 1
                with process.open(name) as file:
                    _run(machine, name, _lines(machine, file))
            _run(machine, "(standard_in)", typed)
        except Halt:
            pass
    return 0


def _lines(machine: Machine, file: OpenFile) -> Iterator[str]:
    for block in blocks(machine.process, file, growth=INTO_WORDS):
        yield from re.findall(r"[^\n]*\n|[^\n]+", decode(block))
        machine.output.flush()  # whoever writes the input may be waiting for the answer


def _read_number(machine: Machine, lines: Iterator[str]) -> Decimal:
    for line in lines:
        if found := re.search(r"(-?)([0-9A-Z]+\.?[0-9A-Z]*|\.[0-9A-Z]+)", line):
            value = machine.constant(found[2])
            return -value if found[1] else value
    raise Halt


def _run(machine: Machine, name: str, lines: Iterator[str]) -> None:
    def complain(line: int, message: str) -> None:
        machine.output.flush()
        machine.process.write_error(f"{name} {line}: {message}\n")

    tokens = Tokens(lines, complain)
    parser = Parser(tokens, machine)
    while tokens.token != "end":
        machine.process.check()
        try:
            statement = parser.line()
            if not tokens.is_damaged:
                statement()
        except BadSyntax:
            tokens.skip_statement()
        except numbers.MathError as error:
            machine.complain("error", str(error))
            machine.calls.clear()
        tokens.is_damaged = False
