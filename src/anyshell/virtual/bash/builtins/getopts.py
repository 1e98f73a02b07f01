"""`getopts`."""

from __future__ import annotations

from ..faults import BuiltinError
from ..shell import Shell
from ..variables import is_name
from .usage import integer, parse_options


class _Position(str):
    """OPTIND inside a group of options. Assigning to OPTIND, or hiding it, forgets `letter`."""

    __slots__ = ("letter",)
    letter: int


def builtin_getopts(sh: Shell, argv: list[str]) -> int:
    operands = parse_options(sh, argv, "")[1]
    if len(operands) < 2:
        raise BuiltinError("", usage=True)
    letters, name, *words = operands
    words = words or sh.arguments[1:]
    silent, letters = letters[:1] == ":", letters.removeprefix(":")
    held = sh.values.get("OPTIND")
    index = min(max(integer(sh.get("OPTIND") or "") or 1, 1), len(words) + 1)
    word = words[index - 1] if index <= len(words) else ""
    at = held.letter if isinstance(held, _Position) and held.letter < len(word) else 1
    found, argument, status, problem = "?", None, 0, ""
    if word == "--" or len(word) < 2 or word[0] != "-":
        index, at, status = index + (word == "--"), 1, 1
    else:
        letter, rest = word[at], word[at + 1 :]
        index, at = (index, at + 1) if rest else (index + 1, 1)
        if letter == ":" or letter not in letters:
            argument, problem = letter if silent else None, "illegal option"
        elif letters[letters.index(letter) + 1 :][:1] != ":":
            found = letter
        elif rest or index <= len(words):
            found, argument = letter, rest or words[index - 1]
            index, at = index + 1, 1
        elif silent:
            found, argument = ":", letter
        else:
            problem = "option requires an argument"
        if problem and not silent and sh.get("OPTERR") != "0":
            sh.process.write_error(f"{sh.name}: {problem} -- {letter}\n")
    sh.assign("OPTIND", str(index))
    if at > 1 and sh.values.get("OPTIND") is not None:
        position = sh.values["OPTIND"] = _Position(index)
        position.letter = at
    if argument is not None:
        sh.assign("OPTARG", argument)
    elif "OPTARG" in sh.values:
        sh.unset("OPTARG")
    if not is_name(name):
        raise BuiltinError(f"`{name}': not a valid identifier")
    sh.assign(name, found)
    return status
