"""Compiles words to closures that expand them: to text, to pieces, to a pattern or to a number.

Most words are sure to give one piece of text, and get a closure that returns it. The rest add
pieces, which remember their quoting, to a list that is then split and globbed.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from anyshell.syntax import tree
from anyshell.syntax.parser import parse_arithmetic_word, parse_word
from anyshell.syntax.tree import DoubleQuoted, Literal, Parameter, ParseError, Part, Quoted, Word
from anyshell.virtual.patterns import escape_glob, escape_regex

from . import expressions, parameters
from .arithmetic import Number
from .faults import ArithmeticFault
from .fields import BARE, BREAK, NOTHING, QUOTED, SPLIT, Pieces, has_wildcards, to_pattern
from .parameters import Text, Values, is_indirect, label, list_mark
from .shell import Shell
from .substitutions import compile_substitution
from .tildes import Tilde, expand_tilde, mark_tildes
from .variables import LARGE, NAMEREF, Subscript

Emit = Callable[["Shell", Pieces], None]

_TESTS = frozenset(["-", ":-", "+", ":+", "=", ":=", "?", ":?"])
_ALTERNATIVES = frozenset(["-", ":-", "+", ":+"])
_EMPTY = Word("", [], "")


# Text


def text_of(word: Word, *, assigned: bool = False) -> Text:
    """Without splitting or globbing."""
    value = word.value
    if value is not None:
        return lambda sh: value
    return _concatenation(with_tildes(word, assigned=assigned), assigned and "@" in word.text)


def with_tildes(word: Word, *, assigned: bool = False) -> list[Part]:
    return mark_tildes(word.parts, assigned=assigned) if "~" in word.text else word.parts


def _assigned_text(part: Part, quoted: bool) -> Text:
    """In an assignment, most operators make bash join a list of `@` as it does one of `*`."""
    if (
        isinstance(part, Parameter)
        and part.operator
        and (quoted or part.operator[0] in "#%@")
        and part.operator not in _TESTS
        and not part.prefix
        and list_mark(part) == "@"
    ):
        values = _list(part)
        return lambda sh: _join(sh, values(sh), "*" if sh.ifs() else "@")
    return part_text(part)


def _concatenation(parts: list[Part], assigns_list: bool = False) -> Text:
    if len(parts) == 1 and not assigns_list:
        return part_text(parts[0])
    template, holes = [""], []
    for part in parts:
        for inner in part.parts if type(part) is DoubleQuoted else (part,):
            if type(inner) is Literal or type(inner) is Quoted:
                template[-1] += inner.text
            else:
                fill = (
                    _assigned_text(inner, inner is not part) if assigns_list else part_text(inner)
                )
                holes.append((len(template), fill))
                template += "", ""
    if len(holes) == 1:
        before, after, only = template[0], template[2], holes[0][1]
        return lambda sh: f"{before}{only(sh)}{after}"

    def concatenate(sh: Shell) -> str:
        texts, size = template.copy(), 0
        for place, expand in holes:
            text = texts[place] = expand(sh)
            size += len(text)
            if size > LARGE and len(text) > LARGE // 64:
                sh.reserve_joined(texts)
        return "".join(texts)

    return concatenate


def part_text(part: Part) -> Text:
    text = part.text
    if isinstance(part, Parameter):
        return _parameter_text(part)
    if isinstance(part, DoubleQuoted):
        return _concatenation(part.parts)
    if isinstance(part, tree.Arithmetic):
        number = checked_number(part.expression)
        return lambda sh: str(number(sh))
    if isinstance(part, tree.Substitution | tree.Backquoted):
        return compile_substitution(part)
    if isinstance(part, Tilde):
        return lambda sh: expand_tilde(sh, text)
    return _bad(text) if isinstance(part, tree.BadSubstitution) else lambda sh: text


def _bad(source: str, *, fatal: bool = False) -> Callable[..., Any]:
    def fail(sh: Shell, *_: object) -> None:
        raise (sh.fatal if fatal else sh.abort)(f"{source}: bad substitution")

    return fail


def _join(sh: Shell, values: list[str], mark: str) -> str:
    sh.reserve_joined(values)
    return (" " if mark == "@" else sh.ifs()[:1]).join(values)


def _parameter_text(node: Parameter) -> Text:
    if node.prefix == "#":
        length = parameters.fetch_length(node)
        return lambda sh: str(length(sh))
    if is_indirect(node):
        follow = _indirection(node, _parameter_text)
        return lambda sh: follow(sh)(sh)
    mark = list_mark(node)
    if node.operator in _TESTS:
        choose = _test(node, quoted=True)
        operand = text_of(node.operand or _EMPTY)

        def tested(sh: Shell) -> str:
            value = choose(sh)
            if isinstance(value, str):
                return value
            return operand(sh) if value is None else _join(sh, value, mark)

        return tested
    if mark:
        values = _list(node)
        return lambda sh: _join(sh, values(sh), mark)
    return _operated(node) if node.operator else parameters.fetch_text(node)


# Operators


def _test(node: Parameter, *, quoted: bool) -> Callable[[Shell], str | list[str] | None]:
    """For `-`, `+`, `=` and `?`: gives the value, or None where the operand takes its place."""
    mark, action, colon = list_mark(node), node.operator[-1], len(node.operator) == 2
    fetch = parameters.fetch_list(node) if mark else parameters.fetch_value(node)
    word = node.operand or _EMPTY
    operand = text_of(word if action in "=?" else _EMPTY)

    def choose(sh: Shell) -> str | list[str] | None:
        value = fetch(sh)
        if isinstance(value, list):
            joined = mark == "*" and quoted and not sh.ifs()
            empty = not any(value) if joined else value == [""]
            absent = not value or (colon and empty and node.text[2] != "!")
        else:
            absent = not value if colon else value is None
        if action == "+":
            return None if not absent else [] if value == [] else ""
        if not absent:
            return value
        if action == "-":
            return None
        if action == "?":
            default = "parameter null or not set" if colon else "parameter not set"
            raise sh.fatal(f"{parameters.culprit(node)}: {operand(sh) if word.text else default}")
        if not node.name.isidentifier():
            raise sh.abort(f"${node.name}: cannot assign in this way")
        sh.assign_reference(label(node), operand(sh))
        return sh.get_reference(label(node)) or ""

    return choose


def _bounds(node: Parameter) -> Callable[[Shell], tuple[int, int | None]]:
    prefix = label(node) + ": "
    offset = checked_number(node.operand or _EMPTY, prefix)
    if node.second is None:
        return lambda sh: (offset(sh), None)
    length = checked_number(node.second, prefix)
    return lambda sh: (offset(sh), length(sh))


def _replacement(word: Word) -> Text:
    from .operators import replacement_piece

    plain = text_of(word)
    if not any(char in word.text for char in "&$`"):
        return plain
    emit = compile_pieces(with_tildes(word), SPLIT)

    def expand(sh: Shell) -> str:
        if "patsub_replacement" not in sh.options:
            return plain(sh)
        pieces: Pieces = []
        emit(sh, pieces)
        return "".join([t if kind == QUOTED else replacement_piece(t) for kind, t in pieces])

    return expand


def _operated(node: Parameter) -> Text:
    from . import operators

    fetch, symbol = parameters.fetch_value(node), node.operator
    if symbol == ":":
        bounds, source = _bounds(node), (node.second or _EMPTY).text
        substring = operators.substring

        def cut(sh: Shell) -> str:
            value = fetch(sh)
            if value is None:
                return parameters.missing(sh, node)
            offset, length = bounds(sh)
            return substring(sh, value, offset, length, source)

        return cut
    if symbol in ("@A", "@a"):

        def describe(sh: Shell) -> str:
            value = fetch(sh)
            if value is None and not sh.has_value(node.name):
                parameters.missing(sh, node)
            return "".join(operators.describe(sh, node, [] if value is None else [value]))

        return describe
    apply = operators.operator_for(symbol) or _bad(node.text, fatal=True)
    pattern, replacement = pattern_of(node.operand or _EMPTY), _replacement(node.second or _EMPTY)

    def operate(sh: Shell) -> str:
        value = fetch(sh)
        if value is None:
            return parameters.missing(sh, node)
        return apply(sh, value, pattern(sh), replacement(sh))

    return operate


def _list(node: Parameter) -> Values:
    fetch, symbol = parameters.fetch_list(node), node.operator
    if not symbol or parameters.lists_names(node):
        return fetch
    from . import operators

    if symbol == ":":
        bounds = _bounds(node)
        return lambda sh: operators.sublist(sh, node, *bounds(sh))
    if symbol in ("@A", "@a", "@K", "@k"):
        return lambda sh: operators.describe(sh, node, fetch(sh))
    apply = operators.operator_for(symbol) or _bad(node.text, fatal=True)
    pattern, replacement = pattern_of(node.operand or _EMPTY), _replacement(node.second or _EMPTY)

    def operate(sh: Shell) -> list[str]:
        values = fetch(sh)
        if not values:
            return values
        first, second = pattern(sh), replacement(sh)
        sh.reserve(len(values) * len(second))
        sh.reserve_joined(values)
        return [apply(sh, value, first, second) for value in values]

    return operate


def _indirection(node: Parameter, build: Callable[[Parameter], Any]) -> Callable[[Shell], Any]:
    """For `${!name...}`: gives what `build` makes of the expansion that the value spells."""
    pointer = Parameter(node.text, node.name)
    pointer.index = node.index
    fetch = _parameter_text(pointer) if list_mark(pointer) else parameters.fetch_value(pointer)
    built: dict[str, Any] = {}

    def follow(sh: Shell) -> Any:
        name = node.name
        if sh.flags.get(name, 0) & NAMEREF and node.index is None and not node.operator:
            if name not in sh.others:
                raise sh.abort(f"{name}: invalid indirect expansion")
            return build(_constant_parameter(sh.resolve(name)))
        text = fetch(sh)
        if text is None or (not text and list_mark(pointer)):
            if name.isidentifier() and name not in sh.values:
                raise sh.abort(f"{name}: invalid indirect expansion")
            text = "9" * 18
        if text not in built:
            variable, subscript = sh.split_reference(text) or (text, None)
            special = text in "@*#?$!-" and len(text) == 1
            if not (variable.isidentifier() or special or (text.isdigit() and text.isascii())):
                raise sh.abort(f"{text}: invalid variable name")
            target = Parameter(node.text, variable)
            target.index = Word(subscript.text, []) if subscript else None
            target.operator, target.operand, target.second = (
                node.operator,
                node.operand,
                node.second,
            )
            if len(built) > 256:
                built.clear()
            built[text] = build(target)
        return built[text]

    return follow


def _constant_parameter(text: str) -> Parameter:
    """An expansion that always gives `text`."""
    node = Parameter("", "#")
    node.operator, node.operand = "+", Word(text, [Quoted(text)], text)
    return node


def whole_list(part: Part) -> Values | None:
    """For "$@" and its like alone in their quotes, whose elements are the fields."""
    node = part.parts[0] if isinstance(part, DoubleQuoted) and len(part.parts) == 1 else None
    if not isinstance(node, Parameter) or list_mark(node) != "@":
        return None
    return None if is_indirect(node) or node.operator in _TESTS else _list(node)


# Pieces


def is_single(part: Part, quoted: bool) -> bool:
    """Whether the part gives exactly one piece."""
    if isinstance(part, Parameter):
        if is_indirect(part) or ((mark := list_mark(part)) and not (quoted and mark == "*")):
            return False
        if part.operator in _ALTERNATIVES and part.operand is not None:
            return quoted and all(is_single(inner, True) for inner in part.operand.parts)
    elif isinstance(part, DoubleQuoted):
        return all(is_single(inner, True) for inner in part.parts)
    return True


def is_inert(part: Part) -> bool:
    """Whether neither splitting nor globbing can touch the part's text."""
    if type(part) is Literal:
        return not has_wildcards(part.text)
    if isinstance(part, tree.Substitution):
        return part.kind != "$"
    return isinstance(part, Quoted | Tilde | DoubleQuoted) and is_single(part, False)


def compile_pieces(parts: list[Part], literal: int = BARE) -> Emit:
    """`literal` is the kind of piece that unquoted text gives: QUOTED inside double quotes."""
    emitters = [_part_emitter(part, literal) for part in parts]
    if len(emitters) == 1:
        return emitters[0]

    def emit(sh: Shell, pieces: Pieces) -> None:
        size = 0
        for each in emitters:
            each(sh, pieces)
            if pieces and (size := size + len(pieces[-1][1]) + len(pieces)) > LARGE:
                sh.reserve(size)

    return emit


def _part_emitter(part: Part, literal: int) -> Emit:
    quoted = literal == QUOTED
    if is_single(part, quoted):
        text = part_text(part)
        kind = literal if type(part) is Literal else QUOTED if quoted or is_inert(part) else SPLIT
        return lambda sh, pieces: pieces.append((kind, text(sh)))
    if isinstance(part, DoubleQuoted):
        return _quoted_emitter(part.parts)
    assert isinstance(part, Parameter)
    if is_indirect(part):
        follow = _indirection(part, lambda target: _part_emitter(target, literal))
        return lambda sh, pieces: follow(sh)(sh, pieces)
    mark = list_mark(part)
    if part.operator not in _TESTS:
        values = _list(part)
        if part.prefix == "!" and mark == "*":
            separator = "*" if part.index is None else "!"
            return lambda sh, pieces: pieces.append((SPLIT, _keys(sh, values(sh), separator)))
        return lambda sh, pieces: _add_list(sh, pieces, values(sh), mark, quoted)
    choose = _test(part, quoted=quoted)
    operand = compile_pieces(with_tildes(part.operand or _EMPTY), QUOTED if quoted else SPLIT)

    def emit(sh: Shell, pieces: Pieces) -> None:
        value = choose(sh)
        if value is None:
            before = len(pieces)
            operand(sh, pieces)
            if quoted and pieces[before:] in ([], [(NOTHING, "")]):
                pieces[before:] = [(QUOTED, "")]
        elif isinstance(value, str):
            pieces.append((QUOTED if quoted else SPLIT, value))
        else:
            _add_list(sh, pieces, value, mark, quoted)

    return emit


def _keys(sh: Shell, keys: list[str], separator: str) -> str:
    return (sh.ifs()[:1] or ("" if separator == "*" else " ")).join(keys)


def _add_list(sh: Shell, pieces: Pieces, values: list[str], mark: str, quoted: bool) -> None:
    if (mark == "*") if quoted else sh.ifs():
        pieces.append((QUOTED if quoted else SPLIT, _join(sh, values, "*")))
    elif values:
        sh.reserve((len(pieces) + len(values)) * 128)
        sh.reserve_joined(values)
        for value in values:
            pieces += (QUOTED if quoted else SPLIT, value), (BREAK, " ")
        pieces.pop()
    else:
        pieces.append((NOTHING, ""))


def _quoted_emitter(parts: list[Part]) -> Emit:
    inner = compile_pieces(parts, QUOTED)

    def emit(sh: Shell, pieces: Pieces) -> None:
        own: Pieces = []
        inner(sh, own)
        if (NOTHING, "") not in own or any(text for _, text in own):
            pieces += own

    return emit


def pattern_of(word: Word, *, regex: bool = False) -> Text:
    """With what was quoted escaped."""
    if not word.parts:
        return lambda sh: ""
    escape = escape_regex if regex else _escape_glob
    parts = with_tildes(word)
    if all(type(part) is Literal or type(part) is Quoted for part in parts):
        pieces = [(BARE if type(part) is Literal else QUOTED, part.text) for part in parts]
        constant = _regex(pieces) if regex else to_pattern(pieces, escape)
        return lambda sh: constant
    if len(parts) == 1 and is_single(parts[0], False):
        text = part_text(parts[0])
        return (lambda sh: escape(text(sh))) if is_inert(parts[0]) else text
    emit = compile_pieces(parts)

    def expand(sh: Shell) -> str:
        pieces: Pieces = []
        emit(sh, pieces)
        return _regex(pieces) if regex else to_pattern(pieces, escape)

    return expand


def _escape_glob(text: str) -> str:
    """At the start of the pattern in `${x/.../}`, a `#` or `%` too would mean something."""
    return "\\" + escape_glob(text) if text[:1] in ("#", "%") else escape_glob(text)


def _regex(pieces: Pieces) -> str:
    """Inside a bracket expression a backslash would be a member, so nothing is escaped there."""
    pattern = ""
    for kind, text in pieces:
        if kind == QUOTED:
            closed = r"(?s)(?:\\.|\[\^?+\]?+(?:\[:\w+:\]|[^\]])*+\]|[^\[])*+"
            text = escape_regex(text) if re.fullmatch(closed, pattern) else text
        pattern += text
    return pattern


# Numbers


def number_of(word: Word) -> Number:
    """Raises `ArithmeticFault` when it runs."""
    return expressions.compile_number(word, part_text)


def arithmetic_text(word: Word) -> Text:
    return expressions.compile_text(word, part_text)


def checked_number(word: Word, prefix: str = "") -> Number:
    """An error in it ends the line."""
    number = number_of(word)

    def run(sh: Shell) -> int:
        try:
            return number(sh)
        except ArithmeticFault as fault:
            raise sh.abort(f"{prefix}{fault}", strict=False) from None

    return run


def compile_subscript(sh: Shell, subscript: Subscript, associative: bool) -> Callable[[Any], Any]:
    try:
        if associative:
            subscript.key = _concatenation(parse_word(subscript.text).parts)
            return subscript.key
        if subscript.text in ("@", "*"):
            return lambda sh: -1 << 63
        number = number_of(parse_arithmetic_word(subscript.text))
    except ParseError:
        raise sh.abort(f"[{subscript.text}]: bad array subscript") from None

    def index(sh: Shell) -> int:
        try:
            return number(sh)
        except ArithmeticFault as fault:
            raise sh.abandon(str(fault)) from None

    subscript.index = index
    return index
