"""`cd`, `pwd` and the directory stack."""

from __future__ import annotations

import posixpath

from ..faults import BuiltinError
from ..shell import Shell
from ..variables import is_name
from .usage import integer, offer_help, parse_options, print_lines


def _is_physical(sh: Shell, options: dict[str, str]) -> bool:
    chosen = [letter for letter in options if letter in "LP"]
    return chosen[-1] == "P" if chosen else "physical" in sh.options


def _logical(sh: Shell, path: str) -> str | None:
    """The absolute path with each `..` taking off a name, if what it takes off is a directory."""
    names: list[str] = []
    for name in (path if path[:1] == "/" else f"{sh.directory}/{path}").split("/"):
        if name == "..":
            above = "/" + "/".join(names)
            if not f"{sh.directory}/".startswith(above + "/") and not sh.process.is_dir(above):
                return None
            del names[-1:]
        elif name not in ("", "."):
            names.append(name)
    return ("//" if path[:2] == "//" != path[1:3] else "/") + "/".join(names)


def _enter(sh: Shell, path: str, physical: bool) -> None:
    logical = None if physical else _logical(sh, path)
    try:
        sh.process.chdir(logical or path or ".")
    except OSError:
        logical = None
        sh.process.chdir(path or ".")
    sh.directory, old = logical or sh.process.cwd, sh.get("PWD")
    if old is not None:
        sh.assign("OLDPWD", old)
    sh.assign("PWD", sh.directory)


def _change(sh: Shell, path: str, physical: bool) -> bool:
    """Says whether the directory was found in a way that the user should be told of."""
    search_path = sh.get("CDPATH")
    if search_path and path.partition("/")[0] not in ("", ".", ".."):
        for base in search_path.split(":"):
            if sh.process.is_dir(found := posixpath.join(base or ".", path)):
                _enter(sh, found, physical)
                return bool(base)
    named = "cdable_vars" in sh.options and is_name(path) and not sh.process.exists(path)
    target = (named and sh.get(path)) or path
    try:
        _enter(sh, target, physical)
    except OSError as error:
        if sh.plain_sh:
            raise BuiltinError(f"can't cd to {path}", 2) from None
        raise BuiltinError(f"{path}: {error.strerror}") from None
    return target != path


def builtin_cd(sh: Shell, argv: list[str]) -> int:
    options, operands = parse_options(sh, argv, "LPe")
    if len(operands) > 1:
        raise BuiltinError("too many arguments")
    variable = "HOME" if not operands else "OLDPWD" if operands[0] == "-" else ""
    path = sh.get(variable) if variable else operands[0]
    if path is None:
        raise BuiltinError(f"{variable} not set")
    if _change(sh, path, _is_physical(sh, options)):
        sh.process.print(sh.directory)
    elif variable == "OLDPWD":
        sh.process.print(path)
    return 0


def builtin_pwd(sh: Shell, argv: list[str]) -> int:
    physical = _is_physical(sh, parse_options(sh, argv, "LP")[0])
    if physical and not sh.process.is_dir(sh.process.cwd):
        reason = "getcwd: cannot access parent directories: No such file or directory"
        sh.process.write_error(f"pwd: error retrieving current directory: {reason}\n")
        return 1
    sh.process.print(sh.process.cwd if physical else sh.directory)
    return 0


def _read(sh: Shell, argv: list[str], letters: str) -> tuple[str, int | None, list[str]]:
    """The option letters, the place in the stack that `+N` or `-N` picks, and the operands."""
    offer_help(sh, argv)
    given, place, size = "", None, len(sh.directories) + 1
    for at, word in enumerate(argv[1:], 1):
        if word == "--" or word[:1] not in ("+", "-") or (word == "-" and argv[0] == "pushd"):
            return given, place, argv[at + (word == "--") :]
        if len(word) == 2 and word[0] == "-" and word[1] in letters:
            given += word[1]
            continue
        number = integer(word[1:])
        if number is None:
            raise BuiltinError(f"{word}: invalid number", usage=True)
        place = number if word[0] == "+" else size - 1 - number
        if not 0 <= place < size:
            if size == 1:
                raise BuiltinError("directory stack empty")
            shown = word[1:] if argv[0] == "dirs" else word
            raise BuiltinError(f"{shown}: directory stack index out of range")
    return given, place, []


def builtin_dirs(sh: Shell, argv: list[str]) -> int:
    from ..prompts import abbreviated

    given, place, operands = _read(sh, argv, "clpv")
    if operands:
        raise BuiltinError(f"{operands[0]}: invalid option", usage=True)
    if "c" in given:
        sh.directories = ()
        return 0
    stack = [p if "l" in given else abbreviated(sh, p) for p in (sh.directory, *sh.directories)]
    if "v" in given:
        stack = [f"{number:2}  {path}" for number, path in enumerate(stack)]
    stack = stack if place is None else [stack[place]]
    print_lines(sh, stack if "v" in given or "p" in given else [" ".join(stack)])
    return 0


def builtin_pushd(sh: Shell, argv: list[str]) -> int:
    given, place, operands = _read(sh, argv, "n")
    stack = [sh.directory, *sh.directories]
    if len(operands) > 1:
        raise BuiltinError("too many arguments")
    if operands:
        stack.insert(1 if given else 0, operands[0])
    elif place is not None:
        stack = stack[place:] + stack[:place]
    elif given:
        return 0
    elif len(stack) == 1:
        raise BuiltinError("no other directory")
    else:
        stack[:2] = stack[1], stack[0]
    if not given:
        builtin_cd(sh, ["cd", "--", stack[0]])
    sh.directories = tuple(stack[1:])
    return builtin_dirs(sh, ["dirs"]) if operands or not given else 0


def builtin_popd(sh: Shell, argv: list[str]) -> int:
    given, place, operands = _read(sh, argv, "n")
    if operands:
        raise BuiltinError(f"{operands[0]}: invalid argument", usage=True)
    if not sh.directories:
        raise BuiltinError("directory stack empty")
    if not place and not given:
        builtin_cd(sh, ["cd", "--", sh.directories[0]])
    place = place or 1
    sh.directories = sh.directories[: place - 1] + sh.directories[place:]
    return builtin_dirs(sh, ["dirs"])
