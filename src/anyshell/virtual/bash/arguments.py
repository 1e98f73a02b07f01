"""Compiles words to closures that give their fields, after braces, splitting and globbing."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from typing import Any

from anyshell.syntax import tree
from anyshell.syntax.parser import parse_word
from anyshell.syntax.tree import Literal, ParseError, Word

from .fields import Pieces, split_value, to_fields
from .parameters import Text, Values
from .shell import Shell
from .variables import LARGE
from .words import compile_pieces, is_inert, is_single, part_text, text_of, whole_list, with_tildes

_FEW = 4


def single_field(word: Word) -> Text | None:
    """For a word that always gives exactly one field."""
    if word.value is None and has_braces(word):
        return None
    return text_of(word) if word.value is not None or all(map(is_inert, word.parts)) else None


def has_braces(word: Word) -> bool:
    text = word.text
    if "{" not in text or ("," not in text and ".." not in text):
        return False
    return any(type(part) is Literal and "{" in part.text for part in word.parts)


def fields_of(word: Word) -> Values:
    """The list is new, and the caller's to change."""
    return _brace_fields(word) if has_braces(word) else _fields(word)


def _fields(word: Word) -> Values:
    if all(map(is_inert, word.parts)):
        text = text_of(word)
        return (lambda sh: [text(sh)]) if word.parts else lambda sh: []
    parts = with_tildes(word)
    if len(parts) == 1:
        only = parts[0]
        if type(only) is Literal:
            return lambda sh: sh.glob(only.text, only.text)
        if is_single(only, False):
            text = part_text(only)
            return lambda sh: split_value(sh, text(sh))
        if values := whole_list(only):
            return values
    emit = compile_pieces(parts)

    def expand(sh: Shell) -> list[str]:
        pieces: Pieces = []
        emit(sh, pieces)
        return to_fields(sh, pieces)

    return expand


def _brace_fields(word: Word) -> Values:
    from anyshell.syntax.braces import expand_braces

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
            steps.append((place - len(words), fields_of(word), True))

    def expand_singles(sh: Shell) -> list[str]:
        if sh.refers_to_lists and (listed := _through_references(sh, words)):
            return arguments_of(listed, declares=declares)(sh)
        argv = constants.copy()
        for place, text in singles:
            argv[place] = text(sh)
        return argv

    def expand(sh: Shell) -> list[str]:
        if sh.refers_to_lists and (listed := _through_references(sh, words)):
            return arguments_of(listed, declares=declares)(sh)
        argv = constants.copy()
        for place, code, spreads in steps:  # places count from the end, which does not move
            if spreads:
                argv[place : place + 1 or None] = code(sh)
                if len(argv) > LARGE:
                    sh.reserve(len(argv) * 64)
            else:
                argv[place] = code(sh)
        if len(argv) > _FEW:  # they may all be one large string, which costs nothing until joined
            sh.reserve_joined(argv)
        return argv

    return expand_singles if len(singles) == len(steps) <= _FEW else expand


def _through_references(sh: Shell, words: list[Word]) -> list[Word] | None:
    """The words with `${array[@]}` for each bare `$name` that leads there, or None if none does."""

    found = False

    def followed(part: tree.Part) -> tree.Part:
        nonlocal found
        if type(part) is tree.DoubleQuoted:
            return tree.DoubleQuoted(list(map(followed, part.parts)))
        if type(part) is tree.Parameter and "{" not in part.text:
            target = sh.resolve(part.name)
            if target.endswith(("[@]", "[*]")):
                part, found = copy(part), True
                part.name, part.index = target[:-3], parse_word(target[-2])
        return part

    result = [
        Word(word.text, list(map(followed, word.parts)), word.value) if type(word) is Word else word
        for word in words
    ]
    return result if found else None


def _has_braces_in_scalar(word: tree.Assignment) -> bool:
    return word.elements is None and has_braces(word)


class ListArgument(str):
    """`name=(...)` as an argument of `declare`, which decides how the list is expanded."""

    __slots__ = ("assignment", "expand")
    assignment: tree.Assignment
    expand: Callable[[Shell, bool], Any] | None
    """Compiled when it is first needed."""


def _declared(word: tree.Assignment) -> Text:
    if word.elements is None:
        return text_of(word)
    argument = ListArgument(word.name)
    argument.assignment, argument.expand = word, None
    return lambda sh: argument
