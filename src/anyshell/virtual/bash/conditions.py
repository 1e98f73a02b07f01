"""The tests that `[[ ]]` and `test` share, and the compiler of `[[ ]]`."""

from __future__ import annotations

import operator
import os
import stat
from collections.abc import Callable

from anyshell.syntax.tree import Test, Word
from anyshell.virtual.kernel import USER_ID, Process, Stat
from anyshell.virtual.lib.streams import encode
from anyshell.virtual.patterns import (
    ERE,
    EXTGLOB,
    IGNORE_CASE,
    PatternError,
    compile_glob,
    compile_regex,
)

from .arithmetic import Number, evaluate
from .arrays import Indexed
from .faults import ArithmeticFault
from .settings import SET_OPTIONS
from .shell import Code, Shell
from .variables import INDEXED, NAMEREF
from .words import arithmetic_text, pattern_of, text_of

COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "-eq": operator.eq,
    "-ne": operator.ne,
    "-lt": operator.lt,
    "-le": operator.le,
    "-gt": operator.gt,
    "-ge": operator.ge,
}
_KINDS = {
    "-f": stat.S_IFREG,
    "-d": stat.S_IFDIR,
    "-b": stat.S_IFBLK,
    "-c": stat.S_IFCHR,
    "-p": stat.S_IFIFO,
    "-S": stat.S_IFSOCK,
}
_ACCESS = {"-r": os.R_OK, "-w": os.W_OK, "-x": os.X_OK}
_FACTS: dict[str, Callable[[Stat], object]] = {
    "-s": lambda info: info.st_size,
    "-u": lambda info: info.st_mode & stat.S_ISUID,
    "-g": lambda info: info.st_mode & stat.S_ISGID,
    "-k": lambda info: info.st_mode & stat.S_ISVTX,
    "-O": lambda info: info.st_uid == USER_ID,
    "-G": lambda info: info.st_gid == USER_ID,
    "-N": lambda info: info.st_mtime_ns > info.st_atime_ns,
}


def unary_test(process: Process, sh: Shell | None, symbol: str, operand: str) -> bool:
    if symbol in ("-n", "-z"):
        return (symbol == "-n") == bool(operand)
    if symbol in _KINDS:
        return process.kind(operand) == _KINDS[symbol]
    if symbol in ("-e", "-a"):
        return process.exists(operand)
    if symbol in _ACCESS:
        return process.access(operand, _ACCESS[symbol])
    if symbol in ("-h", "-L"):
        return process.kind(operand, False) == stat.S_IFLNK
    if symbol in _FACTS:
        info = process.try_stat(operand)
        return info is not None and bool(_FACTS[symbol](info))
    if sh is None or symbol == "-t":  # there is no terminal
        return False
    if symbol == "-o":
        return operand in sh.options and operand in SET_OPTIONS
    if symbol == "-R":
        return bool(sh.flags.get(operand, 0) & NAMEREF) and operand in sh.others
    if operand.isdigit() and operand.isascii():
        return int(operand[:18]) < len(sh.arguments)
    return sh.is_set(operand)


def binary_test(process: Process, symbol: str, left: str, right: str) -> bool:
    """The comparisons of strings and of files."""
    if symbol in ("=", "==", "!="):
        same = left == right or (not left.isascii() and encode(left) == encode(right))
        return same != (symbol == "!=")
    if symbol in ("<", ">"):
        return left < right if symbol == "<" else left > right
    first, second = process.try_stat(left), process.try_stat(right)
    if symbol == "-ef":
        return first is not None and second is not None and first[1:3] == second[1:3]
    if symbol == "-ot":
        first, second = second, first
    return first is not None and (second is None or first.st_mtime_ns > second.st_mtime_ns)


def compile_matcher(word: Word, *, extended: bool) -> Callable[[Shell, str], bool]:
    """Whether a subject matches the word, as a pattern of `case` or, `extended`, of `[[ ]]`."""
    pattern = pattern_of(word)
    is_constant = not any(char in word.text for char in "$`~")
    known: tuple[object, Callable[[str], bool]] = None, bool
    """For a constant pattern: the options that it was last compiled under, and its test."""

    def matches(sh: Shell, subject: str) -> bool:
        nonlocal known
        options, match = known
        if options is sh.options and subject.isascii() and not sh.watched:
            return match(subject)
        options, text = sh.options, pattern(sh)
        if sh.watched and extended:
            sh.traced_operands.append(text)
        flags = EXTGLOB * (extended or "extglob" in options) | IGNORE_CASE * (
            "nocasematch" in options
        )
        if not subject.isascii():
            return compile_glob(sh.characters(text), flags).match(sh.characters(subject))
        match = compile_glob(text, flags).match
        if is_constant:
            known = options, match
        return match(subject)

    return matches


def _search(sh: Shell, subject: str, pattern: str) -> int:
    try:
        regex = compile_regex(pattern, ERE, IGNORE_CASE * ("nocasematch" in sh.options))
        match = regex.search(subject)
    except PatternError:
        return 2
    groups = [] if match is None else [match[0], *[group or "" for group in match.groups()]]
    sh.rebind("BASH_REMATCH", (None, INDEXED, Indexed(groups, sh.token)))
    return 1 if match is None else 0


def _operand_number(word: Word) -> Number:
    text = arithmetic_text(word) if "[" in word.text else text_of(word)
    name = word.text.strip('"${}')
    if word.text not in (name, f"${name}", f"${{{name}}}", f'"${name}"', f'"${{{name}}}"'):
        name = ""

    def number(sh: Shell) -> int:
        if sh.watched:
            sh.traced_operands.append(expression := text(sh))
            return evaluate(sh, expression)
        held = sh.values.get(name)
        return held if type(held) is int else evaluate(sh, text(sh))

    return number


def _comparison(test: Test) -> Code:
    compare = COMPARISONS[test.operator]
    left, right = map(_operand_number, test.words)

    def run(sh: Shell) -> int:
        try:
            return 0 if compare(left(sh), right(sh)) else 1
        except ArithmeticFault as fault:
            sh.error(f"[[: {fault}")
            return 1

    return run


def _noting(text: Callable[[Shell], str]) -> Callable[[Shell], str]:
    def expand(sh: Shell) -> str:
        sh.traced_operands.append(value := text(sh))
        return value

    return expand


def _primary(test: Test, tracing: bool) -> Code:
    symbol = test.operator
    if symbol in COMPARISONS:
        return _comparison(test)
    note = _noting if tracing else lambda text: text
    word = test.words[0]
    if symbol == "-v" and "[" in word.text:
        left = note(arithmetic_text(word))
    else:
        left = note(text_of(word))
    if symbol in ("-n", "-z"):
        full, empty = (0, 1) if symbol == "-n" else (1, 0)
        return lambda sh: full if left(sh) else empty
    if len(test.words) == 1:
        return lambda sh: 0 if unary_test(sh.process, sh, symbol, left(sh)) else 1
    if symbol in ("=", "==", "!="):
        matches = compile_matcher(test.words[1], extended=True)
        same, different = (1, 0) if symbol == "!=" else (0, 1)
        return lambda sh: same if matches(sh, left(sh)) else different
    if symbol == "=~":
        regex = note(pattern_of(test.words[1], regex=True))
        return lambda sh: _search(sh, left(sh), regex(sh))
    right = note(text_of(test.words[1]))
    return lambda sh: 0 if binary_test(sh.process, symbol, left(sh), right(sh)) else 1


def _traced(test: Test, negated: bool) -> Code:
    code = _primary(test, True)

    def run(sh: Shell) -> int:
        operands = sh.traced_operands = []
        status = code(sh)
        operands += [word.text for word in test.words[len(operands) :]]
        shown = [operand or "''" for operand in operands]
        shown.insert(len(shown) - 1, test.operator)
        sh.trace(["[[", *["!"] * negated, *shown, "]]"])
        return status

    return run


def compile_test(test: Test, *, tracing: bool = False, negated: bool = False) -> Code:
    """The closure gives the status: 0, 1, or 2 for a bad regular expression."""
    symbol = test.operator
    if test.words:
        return _traced(test, negated) if tracing else _primary(test, False)
    codes = [compile_test(each, tracing=tracing, negated=symbol == "!") for each in test.tests]
    first = codes[0]
    if symbol == "(":
        return first
    if symbol == "!":
        return lambda sh: 0 if first(sh) else 1
    stops_at_failure = symbol == "&&"

    def run(sh: Shell) -> int:
        for code in codes:
            status = code(sh)
            if (status != 0) is stops_at_failure:
                break
        return status

    return run
