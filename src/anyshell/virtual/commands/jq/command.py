"""jq's command line."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, repeat
from typing import Any

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.jq import reader
from anyshell.virtual.lib.jq.arguments import (
    COMPILE_ERROR,
    NO_OUTPUT,
    RUNTIME_ERROR,
    USAGE,
    join_values,
    take_arguments,
)
from anyshell.virtual.lib.jq.code import START, Code
from anyshell.virtual.lib.jq.context import Context, clean
from anyshell.virtual.lib.jq.errors import CompileError, Halt, InputError, JqError
from anyshell.virtual.lib.jq.limits import reserve_text
from anyshell.virtual.lib.jq.printer import COLOURS, Style, dump_all, to_json
from anyshell.virtual.lib.jq.program import compile_program
from anyshell.virtual.lib.jq.values import truthy
from anyshell.virtual.lib.options import Options, UsageError, command

from .inputs import InputValues, Parse

_STDIO_BUFFER = 4096
_LONGEST_RUN = 512

OPTIONS = {
    "-n --null-input": "run once, on null; `input` and `inputs` read the values",
    "-R --raw-input": "take each line as a string",
    "-s --slurp": "take all the input as one array, or with -R one string",
    "-c --compact-output": "print each value on one line",
    "-r --raw-output": "print strings without quotes",
    "--raw-output0": "as -r, with a NUL after each value",
    "-j --join-output": "as -r, with nothing after each value",
    "-a --ascii-output": "escape all that is not ASCII",
    "-S --sort-keys": "sort the keys of objects",
    "-C --color-output": "colour the output (see JQ_COLORS)",
    "-M --monochrome-output": "never colour the output",
    "--tab": "indent with tabs",
    "--indent=N": "indent with N spaces, up to 7",
    "--unbuffered": "write each value at once",
    "--stream": "read values as [path, leaf] events",
    "--stream-errors": "as --stream, with a parse error as the last event",
    "--seq": "read and write RS-separated records",
    "-f --from-file": "FILTER names a file that holds the program",
    "-L --library-path=DIRECTORY": "look for modules there",
    "--arg=NAME VALUE": "set $NAME to a string",
    "--argjson=NAME JSON": "set $NAME to a JSON value",
    "--slurpfile=NAME FILE": "set $NAME to an array of the values in FILE",
    "--rawfile=NAME FILE": "set $NAME to the text of FILE",
    "--args": "later operands are strings for $ARGS.positional",
    "--jsonargs": "later operands are JSON values for $ARGS.positional",
    "-e --exit-status": "exit 1 if the last output is false or null, 4 if there is none",
    "-b --binary": "leave line endings alone, as is always done here",
    "-V": "print the version",
    "--build-configuration": None,
    "--debug-dump-disasm": None,
    "--debug-trace[=ALL]": None,
    "--run-tests": None,
}


def _colours(process: Process) -> tuple[str, ...]:
    setting = process.env.get("JQ_COLORS", "")
    chosen = setting.removesuffix(":").split(":")[: len(COLOURS)] if setting else []
    if not all(re.fullmatch("[0-9;]{0,12}", colour) for colour in chosen):
        process.write_error("Failed to set $JQ_COLORS\n")
        return COLOURS
    return (*chosen, *COLOURS[len(chosen) :])


def _style(process: Process, options: Options) -> Style:
    width = options.get("indent", "2")
    if not re.fullmatch("-1|[0-7]", width):
        raise UsageError("--indent takes a number between -1 and 7")
    layout = options.last("compact-output", "tab", "indent")
    indent = "\t" if layout == "tab" or width == "-1" else " " * int(width)
    coloured = "color-output" in options and "monochrome-output" not in options
    return Style(
        "" if layout == "compact-output" else indent,
        "sort-keys" in options,
        "ascii-output" in options,
        _colours(process) if coloured else None,
    )


class Writer:
    """Prints results. Like C's stdio it holds back a little, so errors come out first."""

    def __init__(self, process: Process, options: Options) -> None:
        self._process = process
        self._style = _style(process, options)
        self._raw = options.last("raw-output", "raw-output0", "join-output") is not None
        self._end = (
            b"\0" if "raw-output0" in options else b"" if "join-output" in options else b"\n"
        )
        self._lead = b"\x1e" if "seq" in options else b""
        self._room = 0 if "unbuffered" in options else _STDIO_BUFFER
        self._held = b""
        self.longest_run = 1 if "unbuffered" in options or self._end == b"\0" else _LONGEST_RUN

    def render(self, values: list[Any]) -> bytes:
        raw = self._raw and not self._style.ascii_only
        kinds = set(map(type, values)) if raw else ()
        if str not in kinds:
            if self._lead:
                return b"".join(self._lead + dump_all([x], self._style, self._end) for x in values)
            return dump_all(values, self._style, self._end)
        reserve_text(values)
        if len(kinds) > 1:
            return b"".join([self.render([value]) for value in values])
        if self._end == b"\0" and "\0" in "".join(values):
            raise JqError("Cannot dump a string containing NUL with --raw-output0 option")
        return self._end.decode().join([*values, ""]).encode()

    def write(self, values: list[Any]) -> None:
        self._held += self.render(values)
        if len(self._held) > self._room:
            self.flush()

    def flush(self) -> None:
        held, self._held = self._held, b""
        if held:
            self._process.write(held)


def _parser(process: Process, options: Options) -> Parse:
    if "raw-input" in options:
        return reader.text_batches if "slurp" in options else reader.line_batches
    events = "stream" in options or "stream-errors" in options
    if "seq" in options:
        return partial(
            reader.record_batches,
            events=events,
            warn=lambda problem: process.error(f"ignoring parse error: {problem}"),
        )
    if events:
        return partial(reader.event_batches, errors_too="stream-errors" in options)
    return reader.json_batches


def _source(context: Context, options: Options, operands: list[str]) -> str:
    if "from-file" not in options:
        return clean(operands[0]) if operands else "."
    if not operands:
        raise UsageError("-f takes a parameter: (e.g. -f program.jq)")
    path = posixpath.join(context.process.cwd, operands[0])
    context.program_directory = posixpath.dirname(posixpath.normpath(path))
    try:
        return context.process.read_file(operands[0]).decode(errors="replace")
    except OSError as error:
        raise Failure(f"Could not open {operands[0]}: {error.strerror}", USAGE) from None


class _Run:
    """Feeds the inputs to the program. As in jq, only the last input decides the status."""

    def __init__(self, process: Process, inputs: InputValues, writer: Writer) -> None:
        self._process = process
        self._inputs = inputs
        self._writer = writer
        self.failed = False
        self.last: list[Any] = []  # the last output, if there was one

    def feed(self, code: Code, values: Iterator[Any]) -> None:
        head = list(islice(values, 1))
        while head:
            results: Iterator[Any] = map(code.one or code.many, chain(head, values), repeat(START))
            try:
                self._drain(results if code.one else chain.from_iterable(results))
                self.failed = False
                return
            except JqError as error:
                self.failed = True
                problem = error.value
            text = (
                f": {problem}" if type(problem) is str else f" (not a string): {to_json(problem)}"
            )
            self._process.error(f"error (at {self._inputs.position()}){text}")
            head = list(islice(values, 1))

    def _drain(self, results: Iterator[Any]) -> None:
        # Runs start short, so that a slow program's first results are not kept waiting.
        wanted = 1
        while True:
            run: list[Any] = []
            try:
                run += islice(results, wanted)
            except (JqError, InputError, Halt):
                self._emit(run)
                raise
            self._emit(run)
            if len(run) < wanted:
                return
            self._process.check()
            wanted = min(wanted * 2, self._writer.longest_run)

    def _emit(self, run: list[Any]) -> None:
        if run:
            self._writer.write(run)
            self.last = run[-1:]


def run(context: Context, options: Options, operands: list[str], parse: Parse, out: Writer) -> int:
    process = context.process
    source = _source(context, options, operands)
    inputs = InputValues(process, operands[1:], parse)
    if "slurp" in options:
        inputs.slurp(as_text="raw-input" in options)
    context.inputs, context.line_number = inputs, inputs.line_number
    context.filename = lambda: inputs.filename
    context.library_paths = options.all("library-path") or context.library_paths
    runner = _Run(process, inputs, out)
    try:
        code = compile_program(source, context)
        runner.feed(code, iter([None]) if "null-input" in options else inputs.remaining)
        status = RUNTIME_ERROR * runner.failed
        if not status and "exit-status" in options:
            status = int(not truthy(runner.last[0])) if runner.last else NO_OUTPUT
    except CompileError as error:
        raise Failure(
            f"error: {error.render(source)}\njq: 1 compile error", COMPILE_ERROR
        ) from None
    except InputError as error:
        process.error(f"parse error: {error}")
        status = RUNTIME_ERROR
    except Halt as halt:
        if (message := halt.message) is not None:
            process.write_error(message if type(message) is str else to_json(message) + "\n")
        status = halt.status
    finally:
        inputs.close()
    out.flush()
    return USAGE if inputs.failed else status


@command(
    "jq [OPTION]... FILTER [FILE]...",
    "Run FILTER, a jq program, on each JSON value of the input and print the results.",
    OPTIONS,
    usage_status=USAGE,
    rewrite=join_values,
    differences="it is jq 1.7.1, and also takes the later trim, skip, add(f), toboolean and"
    " {a: 1 + 2}. The Bessel functions are right to about 10 digits.",
)
def jq(process: Process, options: Options) -> int:
    if "V" in options:
        process.print("jq-1.7.1")
        return 0
    context = Context(process)
    operands = take_arguments(context, options)
    return run(context, options, operands, _parser(process, options), Writer(process, options))
