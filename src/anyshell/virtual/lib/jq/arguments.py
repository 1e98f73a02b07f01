"""The options that give a program its variables, for jq and yq."""

from itertools import islice
from typing import Any

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import OPERAND, Options, UsageError

from . import reader
from .context import Context, clean
from .errors import InputError, JqError

USAGE, COMPILE_ERROR, NO_OUTPUT, RUNTIME_ERROR = 2, 3, 4, 5
_TWO_VALUES = {
    "--arg": "value",
    "--argjson": "text",
    "--slurpfile": "filename",
    "--rawfile": "filename",
}
_ALIASES = {"-h": "--help", "--version": "-V"}
# Arguments cannot hold a NUL, so one can join two values or mark an operand.
_MARK = "\0"


def join_values(words: list[str]) -> list[str]:
    """Rewrites what the option parser has no form for: two values, and a filter such as `-1`."""
    joined, rest = [], iter(words)
    for word in rest:
        if word in _TWO_VALUES:
            values = list(islice(rest, 2))
            if len(values) < 2:
                example = f"{word} varname {_TWO_VALUES[word]}"
                raise UsageError(f"{word} takes two parameters (e.g. {example})")
            joined.append(f"{word}={_MARK.join(values)}")
        elif word in ("--", "--indent", "-L"):
            joined += [word, *(rest if word == "--" else islice(rest, 1))]
        elif word[:1] == "-" and word[1:2] not in "-" and not word[1].isalpha():
            joined.append(_MARK + word)
        else:
            joined.append(_ALIASES.get(word, word))
    return joined


def _json_argument(text: str, option: str) -> Any:
    try:
        return reader.from_json(clean(text))
    except JqError:
        raise UsageError(f"invalid JSON text passed to --{option}") from None


def _named_argument(process: Process, option: str, name: str, text: str) -> Any:
    if option == "arg":
        return clean(text)
    if option == "argjson":
        return _json_argument(text, option)
    try:
        data = process.read_file(text)
        return data.decode(errors="replace") if option == "rawfile" else reader.parse_all(data)
    except OSError as error:
        problem = f"Could not open {text}: {error.strerror}"
    except InputError as error:
        problem = str(error)
    raise Failure(f"Bad JSON in --{option} {name} {text}: {problem}", USAGE)


def take_arguments(context: Context, options: Options) -> list[str]:
    """Sets the program's variables, and returns the other operands: the filter and the files."""
    operands: list[str] = []
    positional: list[Any] = []
    named: dict[str, Any] = {}
    mode = None
    for key, text in options.ordered:
        if key == OPERAND:
            text = text.removeprefix(_MARK)
            if mode is None or not operands:
                operands.append(text)
            else:
                positional.append(clean(text) if mode == "args" else _json_argument(text, mode))
        elif key in ("args", "jsonargs"):
            mode = key
        elif f"--{key}" in _TWO_VALUES:
            name, _, text = text.partition(_MARK)
            named.setdefault(clean(name), _named_argument(context.process, key, name, text))
    context.variables = {f"${name}": value for name, value in named.items()}
    context.variables["$ARGS"] = {"positional": positional, "named": named}
    return operands
