from __future__ import annotations

import re
from collections.abc import Mapping

from anyshell.virtual.kernel import Failure, Process, signals
from anyshell.virtual.lib.launching import become, signal_number
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote, quote

_FAILED = 125
_MAX_SPLITS = 100
_ESCAPES = dict(zip("fnrtv#$\"'\\", "\f\n\r\t\v#$\"'\\", strict=True))


@command(
    "env [OPTION]... [-] [NAME=VALUE]... [COMMAND [ARG]...]",
    "Run COMMAND with these variables, or print the environment.",
    {
        "-i --ignore-environment": "start with no variables",
        "-0 --null": "end each variable with NUL",
        "-u --unset=NAME": "remove a variable",
        "-C --chdir=DIR": "run COMMAND in DIR",
        "-S --split-string=TEXT": "split TEXT into arguments, as on a #! line",
        "--block-signal[=SIGNALS]": None,
        "--default-signal[=SIGNALS]": "undo the ignoring of these signals, or of all",
        "--ignore-signal[=SIGNALS]": "ignore these signals, or all",
        "--list-signal-handling": None,
        "-v --debug": None,
    },
    usage_status=_FAILED,
    stop_at_operand=True,
)
def env(process: Process, options: Options) -> int:
    options = _with_split_strings(process, options)
    words = options.operands
    empty = "ignore-environment" in options or words[:1] == ["-"]
    variables = {} if empty else dict(process.env)
    for name in options.all("unset"):
        if not name or "=" in name:
            raise Failure(f"cannot unset {curly_quote(name)}: Invalid argument", _FAILED)
        variables.pop(name, None)
    position = int(words[:1] == ["-"])
    while position < len(words) and "=" in words[position]:
        name, _, variables[name] = words[position].partition("=")
        position += 1
    if position == len(words):
        if "chdir" in options:
            raise UsageError("must specify command with --chdir (-C)")
        _print_all(process, variables, options)
        return 0
    if "null" in options:
        raise UsageError("cannot specify --null (-0) with command")
    _set_signals(process, options)
    if "chdir" in options:
        try:
            process.chdir(options["chdir"])
        except OSError as error:
            message = f"cannot change directory to {quote(options['chdir'])}: {error.strerror}"
            raise Failure(message, _FAILED) from None
    process.env = variables
    return become(process, words[position:], "{}")


def _with_split_strings(process: Process, options: Options) -> Options:
    """The words of -S take its place, so all that follows it is parsed again."""
    for _ in range(_MAX_SPLITS):
        if "split-string" not in options:
            return options
        words = []
        for key, value in options.ordered:
            if key == "split-string":
                words += _split(value, process.env)
            else:
                words.append(f"--{key}{'=' * bool(value)}{value}" if key else value)
        options = env.parse(process, words)
    raise Failure("-S is nested too deeply", _FAILED)


def _split(text: str, environment: Mapping[str, str]) -> list[str]:
    words, between, quoting = [], True, ""
    for token in re.findall(r"\\.|\$\{[A-Za-z_]\w*\}|.", text, re.DOTALL):
        piece = token
        if token in ("'", '"') and quoting in ("", token):
            quoting, piece = "" if quoting else token, ""
        elif quoting == "'":
            piece = token[1] if token in ("\\'", "\\\\") else token
        elif not quoting and (token in " \t\n\v\f\r" or token == "\\_"):
            between = True
            continue
        elif not quoting and (token == "\\c" or (token == "#" and between)):
            break
        elif token == "\\_":
            piece = " "
        elif token[0] == "\\":
            if token[1:] not in _ESCAPES:
                raise Failure(f"invalid sequence '{token}' in -S", _FAILED)
            piece = _ESCAPES[token[1]]
        elif token == "$":
            raise Failure("only ${VARNAME} expansion is supported", _FAILED)
        elif token[0] == "$" and (piece := environment.get(token[2:-1], "")) == "":
            continue
        if between:
            words.append("")
        words[-1] += piece
        between = False
    if quoting:
        raise Failure("no terminating quote in -S string", _FAILED)
    return words


def _set_signals(process: Process, options: Options) -> None:
    for key, value in options.ordered:
        if key not in ("default-signal", "ignore-signal"):
            continue
        for name in value.split(",") if value else signals.NAMES[1:]:
            number = signal_number(name)
            if not number:
                raise UsageError(f"{curly_quote(name)}: invalid signal")
            process.handlers.pop(number, None)
            if key == "ignore-signal":
                process.handlers[number] = None


def _print_all(process: Process, variables: Mapping[str, str], options: Options) -> None:
    end = "\0" if "null" in options else "\n"
    process.print("".join([f"{name}={value}{end}" for name, value in variables.items()]), "")


@command(
    "printenv [OPTION]... [NAME]...",
    "Print the value of each variable, or the whole environment.",
    {"-0 --null": "end each with NUL"},
    usage_status=2,
    stop_at_operand=True,
)
def printenv(process: Process, options: Options) -> int:
    if not options.operands:
        _print_all(process, process.env, options)
    values = [process.env[name] for name in options.operands if name in process.env]
    for value in values:
        process.print(value, "\0" if "null" in options else "\n")
    return int(len(values) < len(options.operands))
