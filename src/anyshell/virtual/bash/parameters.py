"""Fetches the values of parameters, before any operator works on them."""

from __future__ import annotations

from collections.abc import Callable

from anyshell.syntax.tree import Parameter

from .arrays import Indexed
from .settings import SET_LETTERS
from .shell import Shell
from .variables import Subscript

Text = Callable[["Shell"], str]
Value = Callable[["Shell"], str | None]
Values = Callable[["Shell"], list[str]]

_SPECIAL: dict[str, Value] = {
    "#": lambda sh: str(len(sh.arguments) - 1),
    "?": lambda sh: str(sh.status),
    "$": lambda sh: str(sh.pid),
    "!": lambda sh: str(sh.last_job) if sh.last_job else None,
    "-": lambda sh: "".join([k for k, name in SET_LETTERS.items() if name in sh.options]) + sh.mode,
}


def list_mark(node: Parameter) -> str:
    """`@` or `*` if the parameter stands for a list, else nothing."""
    if node.prefix == "#":
        return ""
    mark = node.index.text if node.index else node.operator if lists_names(node) else node.name
    return mark if mark in ("@", "*") else ""


def lists_names(node: Parameter) -> bool:
    return node.operator in ("@", "*")


def is_indirect(node: Parameter) -> bool:
    """Whether the `!` in `${!...}` means a reference, rather than keys or names."""
    if node.prefix != "!" or lists_names(node):
        return False
    return node.operator != "" or node.index is None or node.index.text not in ("@", "*")


def label(node: Parameter) -> str:
    """The parameter without its operator."""
    return f"{node.name}[{node.index.text}]" if node.index else node.name


def culprit(node: Parameter) -> str:
    """As `label`, but an indirect expansion is named as it was written."""
    if node.text[:3] != "${!" or node.name == "!":
        return label(node)
    written = node.text[2:-1]
    return written[: written.find(node.operator, 2)] if node.operator else written


def missing(sh: Shell, node: Parameter) -> str:
    """What an unset parameter expands to."""
    if "nounset" in sh.options:
        dollar = "$" if node.text[1:2] != "{" and not node.name.isidentifier() else ""
        raise sh.fatal(f"{dollar}{culprit(node)}: unbound variable")
    return ""


def fetch_value(node: Parameter) -> Value:
    name = node.name
    if node.index is not None:
        subscript = Subscript(node.index.text)
        return lambda sh: sh.item(name, sh.key_of(name, subscript))
    if name.isdigit():
        number = int(name[:18])
        if not number:
            return lambda sh: sh.name
        return lambda sh: sh.arguments[number] if number < len(sh.arguments) else None
    return _SPECIAL.get(name) or (lambda sh: sh.get(name))


def fetch_text(node: Parameter) -> Text:
    name = node.name
    if node.index is None and name.isidentifier():

        def variable(sh: Shell) -> str:
            value = sh.values.get(name)
            if type(value) is str:
                return value
            value = sh.get(name) if value is None else str(value)
            return missing(sh, node) if value is None else value

        return variable
    if name in "123456789" and len(name) == 1:
        number = int(name)
        return lambda sh: sh.arguments[number] if number < len(sh.arguments) else missing(sh, node)
    fetch = fetch_value(node)
    return lambda sh: missing(sh, node) if (value := fetch(sh)) is None else value


def fetch_list(node: Parameter) -> Values:
    name = node.name
    if lists_names(node):
        return lambda sh: [n for n in sh.names() if n.startswith(name) and sh.has_value(n)]
    if node.index is None:
        return lambda sh: sh.arguments[1:]
    if node.prefix != "!":
        return lambda sh: sh.elements(name)

    def keys(sh: Shell) -> list[str]:
        array = sh.array(name)
        if array is None:
            return [] if sh.get(name) is None else ["0"]
        return list(map(str, array.keys())) if type(array) is Indexed else array.keys()

    return keys


def _measured_element(name: str, index: str) -> Value:
    """Its length is zero if the array lacks it, but a bad subscript is an error here."""
    subscript = Subscript(index)

    def fetch(sh: Shell) -> str:
        if not sh.has_value(name):
            if "nounset" in sh.options:
                raise sh.abort(f"{name}: unbound variable")
            return ""
        key = sh.key_of(name, subscript)
        if key == "" or (type(key) is int and key < 0):
            raise sh.abort(f"{index}]: bad array subscript")
        return sh.item(name, key) or ""

    return fetch


def fetch_length(node: Parameter) -> Callable[[Shell], int]:
    name = node.name
    if name in ("@", "*"):
        return lambda sh: len(sh.arguments) - 1
    if node.index is not None and node.index.text in ("@", "*"):

        def count(sh: Shell) -> int:
            array = sh.array(name)
            if array is not None:
                return len(array.items)
            if sh.get(name) is not None:
                return 1
            if "nounset" in sh.options:
                raise sh.abort(f"{name}: unbound variable")
            return 0

        return count
    fetch = fetch_value(node) if node.index is None else _measured_element(name, node.index.text)

    def length(sh: Shell) -> int:
        value = fetch(sh)
        if value is None:
            return len(missing(sh, node))
        return len(value if value.isascii() else sh.characters(value))

    return length
