"""`test` and `[`."""

from __future__ import annotations

from anyshell.syntax.parser import BINARY_TESTS, UNARY_TESTS
from anyshell.virtual.kernel import Process

from ..conditions import COMPARISONS, binary_test, unary_test
from ..faults import BuiltinError
from ..shell import Shell
from .usage import integer


def _binary(process: Process, left: str, symbol: str, right: str) -> bool:
    compare = COMPARISONS.get(symbol)
    if compare is None:
        return binary_test(process, symbol, left, right)
    first, second = integer(left), integer(right)
    if first is None or second is None:
        raise BuiltinError(f"{left if first is None else right}: integer expression expected", 2)
    return compare(first, second)


class _Expression:
    """Up to four words are read by their number, as POSIX says, and more by a grammar."""

    __slots__ = ("closer", "place", "process", "sh", "words")

    def __init__(self, process: Process, sh: Shell | None, words: list[str], closer: str) -> None:
        self.process = process
        self.sh = sh
        self.words = words
        self.closer = closer
        self.place = 0

    def counted(self, words: list[str]) -> bool:
        count = len(words)
        if count < 2:
            return count == 1 and words[0] != ""
        if count == 3 and words[1] in BINARY_TESTS:
            return _binary(self.process, *words)
        if count == 3 and words[1] in ("-a", "-o"):
            return all(words) if words[1] == "-a" else bool(words[0] or words[2])
        if count < 5 and words[0] == "!":
            return not self.counted(words[1:])
        if count == 2:
            if words[0] not in UNARY_TESTS:
                raise BuiltinError(f"{words[0]}: unary operator expected", 2)
            return unary_test(self.process, self.sh, *words)
        if count < 5 and words[0] == "(" and words[-1] == ")":
            return self.counted(words[1:-1])
        if count == 3:
            raise BuiltinError(f"{words[1]}: binary operator expected", 2)
        result = self.alternatives()
        if self.place < count:
            if words[self.place][:1] == "-":
                raise BuiltinError(f"syntax error: `{words[self.place]}' unexpected", 2)
            raise BuiltinError("too many arguments", 2)
        return result

    def take(self, word: str) -> bool:
        found = self.words[self.place : self.place + 1] == [word]
        self.place += found
        return found

    def alternatives(self) -> bool:
        result = False
        while True:
            every = self.term()
            while self.take("-a"):
                every &= self.term()
            result |= every
            if not self.take("-o"):
                return result

    def term(self) -> bool:
        negated = False
        while self.take("!"):
            negated = not negated
        ahead = self.words[self.place : self.place + 3]
        if not ahead:
            raise BuiltinError("argument expected", 2)
        if self.take("("):
            result = self.alternatives()
            if not self.take(")"):
                found = [*self.words, self.closer][self.place]
                raise BuiltinError("`)' expected" + (found and f", found {found}"), 2)
        elif len(ahead) == 3 and ahead[1] in BINARY_TESTS:
            result = _binary(self.process, *ahead)
            self.place += 3
        elif len(ahead) > 1 and ahead[0] in UNARY_TESTS:
            result = unary_test(self.process, self.sh, ahead[0], ahead[1])
            self.place += 2
        else:
            result = ahead[0] != ""
            self.place += 1
        return result != negated


def evaluate(process: Process, sh: Shell | None, argv: list[str]) -> int:
    if argv[0] != "[":
        words, closer = argv[1:], ""
    elif argv[-1] == "]":
        words, closer = argv[1:-1], "]"
    else:
        raise BuiltinError("missing `]'", 2)
    if len(words) == 3 and words[1] in BINARY_TESTS:
        return 0 if _binary(process, words[0], words[1], words[2]) else 1
    if len(words) == 2 and words[0] in UNARY_TESTS:
        return 0 if unary_test(process, sh, words[0], words[1]) else 1
    return 0 if _Expression(process, sh, words, closer).counted(words) else 1


def builtin_test(sh: Shell, argv: list[str]) -> int:
    return evaluate(sh.process, sh, argv)
