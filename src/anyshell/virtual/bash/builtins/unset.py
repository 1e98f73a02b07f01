"""`unset`."""

from __future__ import annotations

from ..arrays import Associative
from ..faults import BuiltinError
from ..shell import Shell
from ..variables import DYNAMIC, NAMEREF, READONLY, Subscript, is_name
from .usage import parse_options


def _function(sh: Shell, name: str) -> None:
    function = sh.functions.get(name)
    if function is not None:
        if "r" in function.attributes:
            raise BuiltinError(f"{name}: cannot unset: readonly function")
        sh.functions = {key: each for key, each in sh.functions.items() if key != name}
        sh.exported = None


def _element(sh: Shell, name: str, subscript: Subscript, literal: bool) -> None:
    array = sh.array(name)
    everything = subscript.text in ("@", "*") and not isinstance(array, Associative)
    if array is None:
        if sh.get(name) is None:
            return
        if everything or sh.key_of(name, subscript):
            raise BuiltinError(f"{name}: not an array variable")
        sh.unset(name)
    elif everything:
        sh.own_array(name, empty=True)
    else:
        as_written = literal and isinstance(array, Associative)
        key = subscript.text if as_written else sh.key_of(name, subscript)
        if key == "" or (isinstance(key, int) and key < 0):
            raise BuiltinError(f"[{subscript.text}]: bad array subscript")
        if not sh.flags[name] & DYNAMIC:
            sh.own_array(name).remove(key)


def _is_expanded(sh: Shell, name: str) -> bool:
    """Whether the subscript was written outside quotes, and so has had its one expansion."""
    words = getattr(sh.node, "words", ())
    return "assoc_expand_once" in sh.options or any(w.text.startswith(name + "[") for w in words)


def _variable(sh: Shell, word: str, options: dict[str, str]) -> None:
    name, bracket, rest = word.partition("[")
    literal = bool(bracket) and is_name(name) and rest[1:][-1:] == "]" and _is_expanded(sh, name)
    reference = (name, Subscript(rest[:-1])) if literal else sh.split_reference(word)
    if reference is None:
        if "v" in options:
            raise BuiltinError(f"`{word}': not a valid identifier")
        _function(sh, word)
        return
    name, subscript = reference
    if "n" in options:
        if not sh.flags.get(name, 0) & NAMEREF:
            return
    elif sh.flags.get(name, 0) & NAMEREF:
        name, inner = sh.split_reference(sh.resolve(name)) or (name, None)
        subscript = subscript or inner
    if sh.flags.get(name, 0) & READONLY:
        raise BuiltinError(f"{name}: cannot unset: readonly variable")
    if subscript is not None:
        _element(sh, name, subscript, literal)
    elif name in sh.values or name in sh.flags:
        sh.unset(name)
    elif not options:
        _function(sh, name)


def builtin_unset(sh: Shell, argv: list[str]) -> int:
    options, operands = parse_options(sh, argv, "fnv")
    if "f" in options and "v" in options:
        raise BuiltinError("cannot simultaneously unset a function and a variable")
    status = 0
    for word in operands:
        try:
            if "f" in options:
                _function(sh, word)
            else:
                _variable(sh, word, options)
        except BuiltinError as error:
            sh.error(f"unset: {error.message}")
            status = 1
    return status
