"""Compiles words to closures that expand them: to text, to fields, to a pattern or to a number.

Most words are sure to give one piece of text, and get a closure that returns it. The rest add
pieces, which remember their quoting, to a list that is then split and globbed.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...syntax import tree
from ...syntax.arithmetic import HOLE
from ...syntax.parser import parse_word
from ...syntax.tree import DoubleQuoted, Literal, Parameter, ParseError, Part, Quoted, Word
from ..patterns import escape_glob, escape_regex
from . import parameters
from .arithmetic import Number, compile_expression, evaluate, plain_integer
from .faults import ArithmeticFault
from .fields import (
    BARE,
    BREAK,
    NOTHING,
    QUOTED,
    SPLIT,
    Pieces,
    has_wildcards,
    split_value,
    to_fields,
    to_pattern,
)
from .parameters import Text, Values, is_indirect, label, list_mark
from .substitutions import compile_substitution
from .tildes import Tilde, expand_tilde, mark_tildes
from .variables import LARGE, NAMEREF, Subscript

if TYPE_CHECKING:
    from .shell import Shell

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
    return _concatenation(_parts(word, assigned=assigned))


def _parts(word: Word, *, assigned: bool = False) -> list[Part]:
    return mark_tildes(word.parts, assigned=assigned) if "~" in word.text else word.parts


def _concatenation(parts: list[Part]) -> Text:
    if len(parts) == 1:
        return _part_text(parts[0])
    template, holes = [""], []
    for part in parts:
        for inner in part.parts if type(part) is DoubleQuoted else (part,):
            if type(inner) is Literal or type(inner) is Quoted:
                template[-1] += inner.text
            else:
                holes.append((len(template), _part_text(inner)))
                template += "", ""
    if len(holes) == 1:
        before, after, only = template[0], template[2], holes[0][1]
        return lambda sh: f"{before}{only(sh)}{after}"

    def concatenate(sh: Shell) -> str:
        texts, size = template.copy(), 0
        for place, expand in holes:
            text = texts[place] = expand(sh)
            size += len(text)
            if size > LARGE:
                sh.reserve(size)
        return "".join(texts)

    return concatenate


def _part_text(part: Part) -> Text:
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
    if len(values) > 1:
        sh.reserve(sum(map(len, values)))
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
    emit = _emitter(_parts(word), SPLIT)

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
            if value is None:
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


# Pieces


def _is_single(part: Part, quoted: bool) -> bool:
    """Whether the part gives exactly one piece."""
    if isinstance(part, Parameter):
        if is_indirect(part) or ((mark := list_mark(part)) and not (quoted and mark == "*")):
            return False
        if part.operator in _ALTERNATIVES and part.operand is not None:
            return quoted and all(_is_single(inner, True) for inner in part.operand.parts)
    elif isinstance(part, DoubleQuoted):
        return all(_is_single(inner, True) for inner in part.parts)
    return True


def _is_inert(part: Part) -> bool:
    """Whether neither splitting nor globbing can touch the part's text."""
    if type(part) is Literal:
        return not has_wildcards(part.text)
    if isinstance(part, tree.Substitution):
        return part.kind != "$"
    return isinstance(part, Quoted | Tilde | DoubleQuoted) and _is_single(part, False)


def _emitter(parts: list[Part], literal: int = BARE) -> Emit:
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
    if _is_single(part, quoted):
        text = _part_text(part)
        kind = literal if type(part) is Literal else QUOTED if quoted or _is_inert(part) else SPLIT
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
    operand = _emitter(_parts(part.operand or _EMPTY), QUOTED if quoted else SPLIT)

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
        for value in values:
            pieces += (QUOTED if quoted else SPLIT, value), (BREAK, " ")
        pieces.pop()
    else:
        pieces.append((NOTHING, ""))


def _quoted_emitter(parts: list[Part]) -> Emit:
    inner = _emitter(parts, QUOTED)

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
    escape = _escape_regex if regex else _escape_glob
    parts = _parts(word)
    if all(type(part) is Literal or type(part) is Quoted for part in parts):
        pieces = [(BARE if type(part) is Literal else QUOTED, part.text) for part in parts]
        constant = _regex(pieces) if regex else to_pattern(pieces, escape)
        return lambda sh: constant
    if len(parts) == 1 and _is_single(parts[0], False):
        text = _part_text(parts[0])
        return (lambda sh: escape(text(sh))) if _is_inert(parts[0]) else text
    emit = _emitter(parts)

    def expand(sh: Shell) -> str:
        pieces: Pieces = []
        emit(sh, pieces)
        return _regex(pieces) if regex else to_pattern(pieces, escape)

    return expand


def _escape_glob(text: str) -> str:
    """At the start of the pattern in `${x/.../}`, a `#` or `%` too would mean something."""
    return "\\" + escape_glob(text) if text[:1] in ("#", "%") else escape_glob(text)


def _escape_regex(text: str) -> str:
    return escape_regex(text)


def _regex(pieces: Pieces) -> str:
    """Inside a bracket expression a backslash would be a member, so nothing is escaped there."""
    import re

    pattern = ""
    for kind, text in pieces:
        if kind == QUOTED:
            closed = r"(?s)(?:\\.|\[\^?+\]?+(?:\[:\w+:\]|[^\]])*+\]|[^\[])*+"
            text = _escape_regex(text) if re.fullmatch(closed, pattern) else text
        pattern += text
    return pattern


# Fields


def single_field(word: Word) -> Text | None:
    """For a word that always gives exactly one field."""
    if word.value is None and has_braces(word):
        return None
    return text_of(word) if word.value is not None or all(map(_is_inert, word.parts)) else None


def has_braces(word: Word) -> bool:
    text = word.text
    if "{" not in text or ("," not in text and ".." not in text):
        return False
    return any(type(part) is Literal and "{" in part.text for part in word.parts)


def fields_of(word: Word) -> Values:
    """The list is new, and the caller's to change."""
    return _brace_fields(word) if has_braces(word) else _fields(word)


def _fields(word: Word) -> Values:
    if all(map(_is_inert, word.parts)):
        text = text_of(word)
        return (lambda sh: [text(sh)]) if word.parts else lambda sh: []
    parts = _parts(word)
    if len(parts) == 1:
        only = parts[0]
        if type(only) is Literal:
            return lambda sh: sh.glob(only.text, only.text)
        if _is_single(only, False):
            text = _part_text(only)
            return lambda sh: split_value(sh, text(sh))
        if isinstance(only, DoubleQuoted) and len(only.parts) == 1:
            node = only.parts[0]
            listed = isinstance(node, Parameter) and list_mark(node) == "@"
            if isinstance(node, Parameter) and listed and not is_indirect(node):  # noqa: SIM102
                if node.operator not in _TESTS:
                    return _list(node)
    emit = _emitter(parts)

    def expand(sh: Shell) -> list[str]:
        pieces: Pieces = []
        emit(sh, pieces)
        return to_fields(sh, pieces)

    return expand


def _brace_fields(word: Word) -> Values:
    from ...syntax.braces import expand_braces

    unexpanded = _fields(word)

    def expand(sh: Shell) -> list[str]:
        if "braceexpand" not in sh.options:
            return unexpanded(sh)
        sources = expand_braces(word.text, sh.reserve)
        joined = "".join(sources)
        if not any(char in joined for char in "*?[(~'\"\\$`"):
            return list(filter(None, sources))
        fields = []
        for source in sources:
            sh.process.check()
            try:
                fields += _fields(parse_word(source))(sh)
            except ParseError as error:
                raise sh.abort(f"bad substitution: {error.message}") from None
        return fields

    return expand


def arguments_of(words: list[Word], *, declares: bool = False) -> Values:
    """The fields of all the words. Where a command `declares`, assignments stay whole."""
    constants = [word.value or "" for word in words]
    singles: list[tuple[int, Text]] = []
    several: list[tuple[int, Values]] = []
    steps: list[tuple[int, Callable[[Shell], Any], bool]] = []
    for place, word in enumerate(words):
        if word.value is not None:
            continue
        if declares and isinstance(word, tree.Assignment) and not _has_braces_in_scalar(word):
            text: Text | None = _declared(word)
        else:
            text = single_field(word)
        if text is not None:
            singles.append((place, text))
            steps.append((place - len(words), text, False))
        else:
            several.append((place, fields_of(word)))
            steps.append((place - len(words), several[-1][1], True))
    if len(words) == 1 and several:
        return several[0][1]

    def expand_singles(sh: Shell) -> list[str]:
        argv = constants.copy()
        for place, text in singles:
            argv[place] = text(sh)
        return argv

    def expand(sh: Shell) -> list[str]:
        argv = constants.copy()
        for place, code, spreads in steps:  # places count from the end, which does not move
            if spreads:
                argv[place : place + 1 or None] = code(sh)
                if len(argv) > LARGE:
                    sh.reserve(len(argv) * 64)
            else:
                argv[place] = code(sh)
        return argv

    return expand if several else expand_singles


def _has_braces_in_scalar(word: tree.Assignment) -> bool:
    return word.elements is None and has_braces(word)


class ListArgument(str):
    """`name=(...)` as an argument of `declare`, which decides how the list is expanded."""

    __slots__ = ("assignment",)
    assignment: tree.Assignment


def _declared(word: tree.Assignment) -> Text:
    if word.elements is None:
        return text_of(word)
    argument = ListArgument(word.name)
    argument.assignment = word
    return lambda sh: argument


# Numbers


def arithmetic_text(word: Word) -> Text:
    """The expression after expansion. What lands in a subscript is protected from another."""
    steps = [(_part_text(part), inside) for part, inside in _with_nesting(word)]
    protect = {ord(char): "\\" + char for char in "[]$`\\'\"~"}
    return lambda sh: "".join(
        [text(sh).translate(protect) if inside else text(sh) for text, inside in steps]
    )


def _with_nesting(word: Word) -> list[tuple[Part, bool]]:
    """Each part, and whether it is an expansion between brackets."""
    depth, found = 0, []
    for outer in word.parts:
        for part in outer.parts if isinstance(outer, DoubleQuoted) else (outer,):
            written = type(part) is Quoted or type(part) is Literal
            if written:
                depth += part.text.count("[") - part.text.count("]")
            found.append((part, depth > 0 and not written))
    return found


def _template(word: Word) -> tuple[str, list[Parameter]] | None:
    """The expression with holes for its expansions, if those stand apart and change nothing."""
    source, holes = "", []
    for part, inside in _with_nesting(word):
        if type(part) is Quoted:
            if source[-1:] == HOLE and part.text[:1] not in " \t\n+-*/%<>=!&|^?:,)":
                return None
            source += part.text
        elif not isinstance(part, Parameter) or any(c in part.text for c in ("(", "`", "=", "++")):
            return None
        elif inside:
            source += part.text if part.text[1] == "{" else "${" + part.name + "}"
        elif source[-1:] in " \t\n+-*/%<>=!&|^?:,(~":
            source += HOLE
            holes.append(part)
        else:
            return None
    return source, holes


def number_of(word: Word) -> Number:
    """Raises `ArithmeticFault` when it runs."""
    template = _template(word)
    try:
        code = template and compile_expression(template[0])
    except ArithmeticFault:
        code = None
    if template and code and not template[1]:
        return code
    text = arithmetic_text(word)
    if not template or not code:
        return lambda sh: evaluate(sh, text(sh))
    holes = [_hole(part) for part in template[1]]

    def fill(sh: Shell) -> int:
        numbers = []
        for hole in holes:
            number = hole(sh)
            if number is None:
                return evaluate(sh, text(sh))
            numbers.append(number)
        outer, sh.holes = sh.holes, numbers
        try:
            return code(sh)
        except ArithmeticFault as fault:
            message = str(fault)
            for number in numbers:
                message = message.replace(HOLE, str(number), 1)
            for number in numbers[len(numbers) - message.count(HOLE) :]:
                message = message.replace(HOLE, str(number), 1)
            raise ArithmeticFault(message) from None
        finally:
            sh.holes = outer

    return fill


def _hole(part: Parameter) -> Callable[[Shell], int | None]:
    """The parameter's value if that is a plain number."""
    if part.prefix == "#":
        return parameters.fetch_length(part)
    text, name = _parameter_text(part), part.name
    if part.prefix or part.operator or part.index or not name.isidentifier():
        return lambda sh: plain_integer(text(sh))
    return lambda sh: held if type(held := sh.values.get(name)) is int else plain_integer(text(sh))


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
    from ...syntax.parser import parse_arithmetic_word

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
