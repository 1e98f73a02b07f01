"""less and more, which only copy their input when there is no terminal"""

from __future__ import annotations

from anyshell.virtual.kernel import OpenFile, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import open_operand
from anyshell.virtual.lib.text.arguments import UTIL_LINUX

_NO_TERMINAL = "Copy the FILEs. There is no terminal, so the options for viewing have no effect."


def _files(words: list[str], letters_with_values: str) -> list[str]:
    names: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            names += rest
        elif word == "-" or word[:1] not in ("-", "+"):
            names.append(word)
        elif word[0] == "-" and word[1:].isalpha():
            takes_value = [letter in letters_with_values for letter in word[1:]]
            if takes_value[-1] and not any(takes_value[:-1]):
                next(rest, None)
    return names


def _copy(process: Process, file: OpenFile) -> None:
    while chunk := file.read():
        process.write(chunk)


@command(
    "less [OPTION]... [FILE]...", _NO_TERMINAL, raw=True, version="590 (GNU regular expressions)"
)
def less(process: Process, options: Options) -> int:
    for name in _files(options.operands, "bhjkoOpPtTxyz") or ["-"]:
        try:
            file = open_operand(process, name)
        except IsADirectoryError:
            process.print(f"{name} is a directory")
        except OSError as error:
            process.print(f"{name}: {error.strerror}")
        else:
            with file:
                _copy(process, file)
    return 0


@command("more [OPTION]... [FILE]...", _NO_TERMINAL, raw=True, version=UTIL_LINUX)
def more(process: Process, options: Options) -> int:
    _copy(process, process.stdin)
    for name in _files(options.operands, "n"):
        try:
            file = open_operand(process, name)
        except IsADirectoryError:
            process.print(f"\n*** {name}: directory ***\n")
        except OSError as error:
            process.error(f"cannot open {name}: {error.strerror}")
        else:
            with file:
                process.print(f"{':' * 14}\n{name}\n{':' * 14}")
                _copy(process, file)
    return 0
