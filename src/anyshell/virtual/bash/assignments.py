"""Compiles assignments, of values and of lists."""

from __future__ import annotations

from collections.abc import Callable

from anyshell.syntax import tree
from anyshell.syntax.tree import Assignment, Word
from anyshell.syntax.words import assignment_start

from .arguments import arguments_of, fields_of, has_braces
from .arrays import Indexed
from .faults import ArithmeticFault
from .shell import Shell
from .variables import ASSOCIATIVE, DYNAMIC, LARGE, Subscript
from .words import number_of, text_of

Action = Callable[["Shell"], object]
Element = tuple[Subscript | None, str, bool]
"""A list's element: where it goes if it says so, its value, and whether that is appended."""


class ArrayValue:
    """The expanded elements of `(...)`. Most lists have no subscripts, and only `plain` values."""

    __slots__ = ("keyed", "plain")

    def __init__(self, plain: list[str], keyed: list[Element]) -> None:
        self.plain = plain
        self.keyed = keyed

    def store(self, sh: Shell, name: str, append: bool) -> None:
        flags = sh.attributes(name)
        if flags & DYNAMIC:
            return
        if not flags & ASSOCIATIVE and not self.keyed:
            sh.assign_list(name, self.plain, append)
            return
        old = sh.array(name)
        array = sh.own_array(name, empty=not append)
        for place in range(0, len(self.plain), 2):
            key, value = (*self.plain[place : place + 2], "")[:2]
            if key:
                sh.assign_item(name, key, value)
            else:
                sh.error('"": bad array subscript')
        index = array.end if isinstance(array, Indexed) else 0
        for subscript, value, adds in self.keyed:
            if subscript is None and flags & ASSOCIATIVE:
                sh.error(f"{name}: {value}: must use subscript when assigning associative array")
                continue
            where = index if subscript is None else sh.key_of(name, subscript)
            if subscript and (not subscript.text or (isinstance(where, int) and where < 0)):
                sh.error(f"[{subscript.text}]={value}: bad array subscript")
                continue
            if adds and flags & ASSOCIATIVE and not append:
                sh.assign_item(name, where, old.items.get(where, "") if old else "")
            sh.assign_item(name, where, value, adds)
            index = where + 1 if isinstance(where, int) else 0


def _looks_assigned(word: Word) -> bool:
    """`name=~` expands as an argument, but not as an element. Without its source it does not."""
    return "~" in word.text and "{" not in word.text and bool(assignment_start(word.text))


def compile_list(words: list[Word]) -> Callable[[Shell, bool], ArrayValue]:
    """The closure is told whether the array is associative, which splits and globs nothing."""
    words = [Word("", word.parts) if _looks_assigned(word) else word for word in words]
    if not any(isinstance(word, Assignment) for word in words):
        fields = arguments_of(words)
        return lambda sh, associative: ArrayValue(
            [text_of(word)(sh) for word in words] if associative else fields(sh), []
        )
    steps = list(map(_element, words))
    return lambda sh, associative: ArrayValue(
        [], [element for step in steps for element in step(sh, associative)]
    )


def _element(word: Word) -> Callable[[Shell, bool], list[Element]]:
    if not isinstance(word, Assignment) or word.index is None:
        fields, whole = fields_of(word), text_of(word)
        return lambda sh, associative: [
            (None, field, False) for field in ([whole(sh)] if associative else fields(sh))
        ]
    subscript, append = Subscript(word.index.text), word.append
    text = text_of(word.right, assigned=True)
    without_tildes = text_of(Word("", word.right.parts)) if "~" in word.text else text
    braced = fields_of(word) if has_braces(word) else None

    def expand(sh: Shell, associative: bool) -> list[Element]:
        if associative:  # the key is expanded now, since it may use what the list replaces
            key, settled = subscript.key or sh.compile_subscript(subscript, True), Subscript("")
            value = settled.text = key(sh)
            settled.key = lambda sh: value
            return [(settled, without_tildes(sh), append)]
        if braced is not None:
            return [(None, field, False) for field in braced(sh)]
        return [(subscript, text(sh), append)]

    return expand


def _list_assignment(node: Assignment) -> Action:
    name, expand = node.name, compile_list(node.elements or [])

    def assign(sh: Shell) -> None:
        if node.index is not None:
            raise sh.abort(f"{name}[{node.index.text}]: cannot assign list to array member")
        if sh.watched:
            sh.trace([node.text])
        expand(sh, bool(sh.attributes(name) & ASSOCIATIVE)).store(sh, name, node.append)

    return assign


def _trace(sh: Shell, node: Assignment, value: str) -> None:
    from .quoting import traced

    subscript = f"[{node.index.text}]" if node.index else ""
    sh.trace([f"{node.name}{subscript}{'+' * node.append}={value and traced(value)}"])


def _number_assignment(node: Assignment, expression: Word) -> Action:
    """`name=$((...))` keeps the number, so that the next sum need not read it."""
    name, number = node.name, number_of(expression)

    def assign(sh: Shell) -> None:
        try:
            value = number(sh)
        except ArithmeticFault as fault:
            raise sh.abort(str(fault), strict=False) from None
        if sh.watched:
            _trace(sh, node, str(value))
        if name in sh.guarded:
            sh.assign(name, str(value))
        else:
            sh.values[name] = value

    return assign


def compile_assignment(node: Assignment) -> Action:
    if node.elements is not None:
        return _list_assignment(node)
    name, append, parts = node.name, node.append, node.right.parts
    subscript = Subscript(node.index.text) if node.index else None
    if len(parts) == 1 and isinstance(parts[0], tree.Arithmetic) and not (append or subscript):
        return _number_assignment(node, parts[0].expression)
    text = text_of(node.right, assigned=True)

    def assign(sh: Shell) -> None:
        value = text(sh)
        if sh.watched:
            _trace(sh, node, value)
        if subscript is not None:
            sh.assign_element(name, subscript, value, append)
        elif name in sh.guarded:
            sh.assign(name, value, append)
        elif not append:
            sh.values[name] = value
        elif type(grown := sh.values.get(name)) is str:
            if len(grown) + len(value) > LARGE:
                sh.reserve_joined((grown, value))
            sh.values[name] = None  # CPython extends a string in place if nothing else holds it
            grown += value
            sh.values[name] = grown
        else:
            sh.assign(name, value, True)

    return assign


def compile_temporary(node: Assignment) -> Action:
    """An assignment before a command's name."""
    name, append, text = node.name, node.append, text_of(node.right, assigned=True)

    def bind(sh: Shell) -> None:
        if node.index is not None:
            sh.error(f"`{name}[{node.index.text}]': not a valid identifier")
            return
        value = text(sh)
        if sh.watched:
            _trace(sh, node, value)
        sh.bind_temporarily(name, value, append)

    return bind
