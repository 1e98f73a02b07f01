"""What the operators of `${...}` do to a value, once their operands are expanded."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import islice

from anyshell.syntax.escapes import decode_ansi_c
from anyshell.syntax.tree import Parameter
from anyshell.virtual.lib.characters import by_character, tolower, toupper
from anyshell.virtual.patterns import EXTGLOB, IGNORE_CASE, Glob, compile_glob

from . import quoting
from .arrays import Array, Associative, Indexed
from .parameters import list_mark
from .shell import Shell
from .variables import LARGE

Operator = Callable[["Shell", str, str, str], str]
"""Takes the value, the pattern and the replacement."""

_BYTES_A_MATCH = 128
MATCHED = "\0"
"""In a replacement, stands for the matched text."""


def rejoined(text: str) -> str:
    """Bytes that were cut apart, or joined, as the characters that they now spell."""
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")


def _on_characters(apply: Operator) -> Operator:
    def run(sh: Shell, value: str, pattern: str, replacement: str) -> str:
        if value.isascii():
            return apply(sh, value, pattern, replacement)
        return rejoined(apply(sh, sh.characters(value), sh.characters(pattern), replacement))

    return run


def _trim(symbol: str) -> Operator:
    longest, prefix = len(symbol) == 2, symbol[0] == "#"

    def trim(sh: Shell, value: str, pattern: str, _: str) -> str:
        glob = compile_glob(pattern, EXTGLOB if "extglob" in sh.options else 0)
        return glob.remove_prefix(value, longest) if prefix else glob.remove_suffix(value, longest)

    return trim


def _spans(sh: Shell, glob: Glob, value: str) -> list[tuple[int, int]]:
    found = glob.spans(value)
    spans = list(islice(found, LARGE))
    while len(spans) >= LARGE and (more := list(islice(found, LARGE))):
        spans += more
        sh.reserve(len(spans) * _BYTES_A_MATCH)
    return spans


def _quote(sh: Shell, value: str, *_: str) -> str:
    sh.reserve(len(value) * 4)
    return quoting.reusable(value)


def _replace(symbol: str) -> Operator:
    def replace(sh: Shell, value: str, pattern: str, replacement: str) -> str:
        options, where = sh.options, symbol[1:]
        if not where and pattern[:1] in ("#", "%"):
            where, pattern = pattern[0], pattern[1:]
        folds = "nocasematch" in options
        glob = compile_glob(pattern, EXTGLOB * ("extglob" in options) | IGNORE_CASE * folds)
        if where in ("#", "%"):
            length = (glob.prefix_length if where == "#" else glob.suffix_length)(value, True)
            start = 0 if where == "#" else len(value) - length
            spans = [(start, start + length)] if length >= 0 else []
        elif not pattern:
            return value
        else:
            if len(value) * len(replacement) > LARGE and where:
                count = value.count(glob.literal) if glob.literal else len(_spans(sh, glob, value))
                sh.reserve(len(value) + count * len(replacement))
            if glob.literal and not folds:
                replacement = replacement.replace(MATCHED, glob.literal)
                return value.replace(glob.literal, replacement, -1 if where else 1)
            spans = _spans(sh, glob, value) if where else list(filter(None, [glob.search(value)]))
        if len(value) > LARGE:
            sh.reserve(len(value) * (1 + replacement.count(MATCHED)))
        pieces: list[str] = []
        done = 0
        for start, end in spans:
            pieces += value[done:start], replacement.replace(MATCHED, value[start:end])
            done = end
        return "".join(pieces) + value[done:]

    return replace


def _toggle(text: str) -> str:
    return by_character(text, lambda char: tolower(char) if char.isupper() else toupper(char))


def _change_case(symbol: str) -> Operator:
    convert = {"^": toupper, ",": tolower, "~": _toggle}[symbol[0]]

    def change(sh: Shell, value: str, pattern: str, _: str) -> str:
        head, tail = (value, "") if len(symbol) == 2 else (value[:1], value[1:])
        if not pattern:
            return convert(head) + tail
        match = compile_glob(pattern, EXTGLOB if "extglob" in sh.options else 0).match
        return by_character(head, lambda char: convert(char) if match(char) else char) + tail

    return change


_TRANSFORMS: dict[str, Operator] = {
    "@Q": _quote,
    "@K": _quote,
    "@k": _quote,
    "@E": lambda sh, value, *_: decode_ansi_c(value),
    "@P": lambda sh, value, *_: sh.prompt(value),
    "@U": _change_case("^^"),
    "@u": _change_case("^"),
    "@L": _change_case(",,"),
}


def operator_for(symbol: str) -> Operator | None:
    if symbol[0] == "@":
        return _TRANSFORMS.get(symbol)
    make = _trim if symbol[0] in "#%" else _replace if symbol[0] == "/" else _change_case
    return _on_characters(make(symbol))


def replacement_piece(text: str) -> str:
    """Unquoted text of a replacement, in which `&` is the match and a backslash protects one."""
    if "&" not in text and "\\" not in text:
        return text
    return re.sub(r"\\([&\\])|&", lambda match: match[1] or MATCHED, text)


def substring(sh: Shell, value: str, offset: int, length: int | None, source: str) -> str:
    plain = value.isascii()
    if not plain:
        value = sh.characters(value)
    size = len(value)
    if offset < 0:
        offset += size
    if not 0 <= offset <= size:
        return ""
    end = size if length is None else offset + length if length >= 0 else size + length
    if end < offset:
        raise sh.abort(f"{source}: substring expression < 0")
    return value[offset:end] if plain else rejoined(value[offset:end])


def sublist(sh: Shell, node: Parameter, offset: int, length: int | None) -> list[str]:
    source = node.second.text if node.second else ""
    array = sh.array(node.name) if node.index else None
    if node.index is None:
        values = [sh.name, *sh.arguments[1:]]
    elif array is None:
        value = sh.get(node.name)
        inside = value is not None and -len(value) <= offset <= len(value)
        return [substring(sh, value or "", offset, length, source)] if inside else []
    else:
        values = array.values() if isinstance(array, Associative) else []
    end = array.end if isinstance(array, Indexed) else len(values) + (array is not None)
    if offset < 0:
        offset += end
    if not 0 <= offset < end + (array is None):
        return []
    if length is not None and length < 0:
        raise sh.abort(f"{source}: substring expression < 0")
    if isinstance(array, Indexed):
        return array.window(offset, len(array.items) if length is None else length)
    if array is not None:
        offset = max(offset - 1, 0)
    return values[offset:] if length is None else values[offset : offset + length]


def describe(sh: Shell, node: Parameter, values: list[str]) -> list[str]:
    """`@A`, `@a`, and `@K` or `@k` of a whole array, which tell of the variable itself."""
    symbol, whole = node.operator, bool(list_mark(node))
    sh.reserve_joined(values)
    if not node.name.isidentifier():
        quoted = list(map(quoting.reusable, values))
        if symbol == "@A":
            return ["set", "--", *quoted] if whole and values else []
        return [""] * len(values) if symbol == "@a" else quoted
    name = sh.resolve(node.name)
    letters = quoting.letters_of(sh.flags.get(name, 0))
    array = sh.array(name)
    if symbol == "@a":
        return [letters] * max(len(values), bool(letters) and not (whole and array))
    if symbol == "@A":
        if whole and array is not None:
            return quoting.declaration(sh, name).split(" ", 2)
        head = f"declare -{letters} {name}" if letters else name
        return [f"{head}={quoting.reusable(values[0])}"] if values else [head] * bool(letters)
    return list(map(quoting.reusable, values)) if array is None else _pairs(array, symbol)


def _pairs(array: Array, symbol: str) -> list[str]:
    pairs = list(zip(array.keys(), array.values(), strict=True))
    if symbol == "@k" or not pairs:
        return [str(each) for pair in pairs for each in pair]
    text = " ".join([f"{quoting.key_text(k)} {quoting.double_quoted(v)}" for k, v in pairs])
    return [text + " " * isinstance(array, Associative)]
