"""Parses find's expression into one test."""

from __future__ import annotations

import re
from itertools import takewhile

from anyshell.virtual.kernel import Exit, Failure
from anyshell.virtual.kernel.locations import Locations
from anyshell.virtual.lib.quoting import curly_quote

from .actions import Actions
from .conditions import BY_LISTING, REGEX_TYPES, WITH_ARGUMENT, WITHOUT_ARGUMENT, Context
from .walk import DAY, Search, Stop, Test

_BINARY = {"-a": "and", "-and": "and", "-o": "or", "-or": "or", ",": ","}
_OPERATORS = frozenset([*_BINARY, "!", "-not", "(", ")"])
_SWITCHES = {
    "-depth": ("depth_first", True),
    "-d": ("depth_first", True),
    "-xdev": ("same_device", True),
    "-mount": ("same_device", True),
    "-follow": ("follow", "L"),
    "-ignore_readdir_race": ("ignore_races", True),
    "-noignore_readdir_race": ("ignore_races", False),
}

Token = str | Test


class Question(Exception):
    """Raised for -help and -version, with that word."""


def starts_expression(word: str) -> bool:
    return word in ("!", "(") or (word.startswith("-") and word != "-")


def _always(files: Locations) -> Locations:
    return files


def _quit(files: Locations) -> Locations:
    raise Stop


class Expression:
    def __init__(self, search: Search, actions: Actions, words: list[str]) -> None:
        self._search = search
        self._actions = actions
        self._context = Context(search)
        self._words = words[::-1]
        self._acting: list[Test] = []
        self._seen: list[str] = []
        self.starts_file: str | None = None
        """The argument of -files0-from."""
        tokens: list[Token] = []
        while self._words:
            word = self._words.pop()
            tokens.append(word if word in _OPERATORS else self._primary(word))
            self._seen.append(word)
        if (
            "-delete" in self._seen
            and "-prune" in self._seen
            and not {"-depth", "-d"} & {*self._seen}
        ):
            raise Failure(
                "-delete implies -depth, under which -prune protects nothing; give -depth"
                " yourself to go ahead"
            )
        self.test = self._whole(tokens)

    def _whole(self, tokens: list[Token]) -> Test:
        """Many files go through it at once, unless that would change the order of its effects."""
        search, acting = self._search, self._acting
        test = _Grammar(tokens).whole() if tokens else _always
        printing = [] if acting else [self._actions.printer("print")]
        ordered = search.volatile or not {"-quit", "-delete"}.isdisjoint(self._seen)
        last = next((token for token in reversed(tokens) if token != ")"), None)
        search.stepwise = ordered or "-prune" in self._seen
        if not ordered and acting in ([], [last]):
            return _combined("and", [test, *printing])
        # What the leading tests of names turn down need not be looked at one by one.
        leading = len(list(takewhile(BY_LISTING.__contains__, self._seen)))
        if not {"-o", "-or", ","}.isdisjoint(self._seen):
            leading = 0
        sieve = [token for token in tokens[:leading] if not isinstance(token, str)]
        return _combined("and", [*sieve, search.one_by_one(_combined("and", [test, *printing]))])

    def _prune(self, files: Locations) -> Locations:
        self._search.pruned = True
        return files

    def _argument(self, name: str) -> str:
        if self._words:
            return self._words.pop()
        if len(name) == len("-newerXY") and name.startswith("-newer"):
            raise Failure(f"The {curly_quote(name)} test needs an argument")
        raise Failure(f"missing argument to `{name}'")

    def _primary(self, name: str) -> Test:
        if name in WITH_ARGUMENT:
            return WITH_ARGUMENT[name](self._context, name, self._argument(name))
        if name in WITHOUT_ARGUMENT:
            return WITHOUT_ARGUMENT[name](self._context, name, "")
        if name in ("-prune", "-quit"):
            return self._prune if name == "-prune" else _quit
        if action := self._action(name):
            self._acting.append(action)
            return action
        if not self._option(name):
            raise self._unknown(name)
        return _always

    def _unknown(self, name: str) -> Failure | Exit:
        process = self._search.process
        if name in ("-help", "--help", "-version", "--version"):
            raise Question(name.lstrip("-"))
        if not starts_expression(name):
            process.error(f"paths must precede expression: `{name}'")
            if self._seen and process.exists(name):
                process.error(f"possible unquoted pattern after predicate `{self._seen[-1]}'?")
            return Exit(1)
        if name == "-context":
            return Failure("invalid predicate -context: SELinux is not enabled.")
        if re.fullmatch("-newer..", name):
            if "B" in name:
                process.report(
                    "This system does not provide a way to find the birth time of a file."
                )
            return Failure(f"invalid predicate `{name}'")
        process.report(f"unknown predicate `{name}'")
        return Exit(1)

    def _action(self, name: str) -> Test | None:
        if name in ("-print", "-print0", "-ls"):
            return self._actions.printer(name[1:])
        if name == "-printf":
            return self._actions.printer("printf", template=self._argument(name))
        if name in ("-fprint", "-fprint0", "-fls"):
            return self._actions.printer(name[2:], self._argument(name))
        if name == "-fprintf":
            return self._actions.printer("printf", self._argument(name), self._argument(name))
        if name == "-delete":
            self._search.depth_first = True
            return self._actions.delete
        return self._command(name) if name in ("-exec", "-execdir", "-ok", "-okdir") else None

    def _command(self, name: str) -> Test:
        words: list[str] = []
        while (word := self._argument(name)) != ";":
            if word == "+" and words and "{}" in words[-1] and name.startswith("-exec"):
                if sum("{}" in word for word in words) > 1:
                    raise Failure(f"Only one instance of {{}} is supported with {name} ... +")
                if words[-1] != "{}":
                    raise Failure(
                        f"In ‘{name} ... {{}} +’ the ‘{{}}’ must appear by itself, but you"
                        f" specified {curly_quote(words[-1])}"
                    )
                return self._actions.command(name, words[:-1], True)
            words.append(word)
        if not words:
            raise Failure(f"invalid argument `;' to `{name}'")
        return self._actions.command(name, words, False)

    def _option(self, name: str) -> bool:
        search, context = self._search, self._context
        if name in _SWITCHES:
            setattr(search, *_SWITCHES[name])
        elif name in ("-maxdepth", "-mindepth"):
            text = self._argument(name)
            if not (text.isascii() and text.isdigit()):
                raise Failure(
                    f"Expected a positive decimal integer argument to {name},"
                    f" but got {curly_quote(text)}"
                )
            setattr(search, f"{name[1:4]}_depth", int(text[:30]))
        elif name == "-daystart":
            from anyshell.virtual.lib.dates import zone_of

            local = zone_of(search.process.env).local_ns(search.now)
            seconds = local.hour * 3600 + local.minute * 60 + local.second
            context.day_start = search.now - local.nanosecond - seconds * DAY // 86400
        elif name == "-regextype":
            kind = self._argument(name)
            if kind not in REGEX_TYPES:
                known = ", ".join(map(curly_quote, REGEX_TYPES))
                raise Failure(
                    f"Unknown regular expression type {curly_quote(kind)}; valid types are {known}."
                )
            context.regex_type = kind
        elif name in ("-warn", "-nowarn"):
            context.warns = name == "-warn"
        elif name == "-files0-from":
            self.starts_file = self._argument(name)
        else:
            return name == "-noleaf"  # it turns off a shortcut that is never taken here
        return True


def _combined(operator: str, tests: list[Test]) -> Test:
    if operator == "and":
        tests = [test for test in tests if test is not _always] or [_always]
    if len(tests) == 1:
        return tests[0]
    half = len(tests) // 2
    left, right = _combined(operator, tests[:half]), _combined(operator, tests[half:])
    if operator == "and":
        return lambda files: right(kept) if (kept := left(files)).names else kept
    if operator == "or":
        return _negated(_combined("and", [_negated(left), _negated(right)]))
    return lambda files: (left(files), right(files))[1]


def _negated(test: Test) -> Test:
    def others(files: Locations) -> Locations:
        passed = set(test(files).paths)
        return files.where([path not in passed for path in files.paths]) if passed else files

    return others


class _Grammar:
    """From loosest to tightest: the comma, -o, -a or nothing at all, then ! and parentheses."""

    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens[::-1]

    def whole(self) -> Test:
        test = self._series(",", "")
        if self._tokens:
            raise Failure("you have too many ')'")
        return test

    def _series(self, operator: str, after: str) -> Test:
        tokens = self._tokens
        tests: list[Test] = []
        while True:
            if operator == "and":
                tests.append(self._operand(after))
            else:
                tests.append(self._series("or" if operator == "," else "and", after))
            ahead = tokens[-1] if tokens else ")"
            binary = _BINARY.get(ahead) if isinstance(ahead, str) else None
            if binary == operator:
                after = str(tokens.pop())
            elif operator != "and" or binary or ahead == ")":
                return _combined(operator, tests)

    def _operand(self, after: str) -> Test:
        if not self._tokens:
            if after == "(":
                raise Failure(
                    "invalid expression; expected to find a ')' but didn't see one."
                    " Perhaps you need an extra predicate after '('"
                )
            raise Failure(f"expected an expression after '{after}'")
        token = self._tokens.pop()
        if not isinstance(token, str):
            return token
        if token in _BINARY:
            raise Failure(
                f"invalid expression; you have used a binary operator '{token}'"
                " with nothing before it."
            )
        if token == ")":
            if after == "(":
                raise Failure("invalid expression; empty parentheses are not allowed.")
            raise Failure(f"expected an expression between '{after}' and ')'")
        if token != "(":
            return _negated(self._operand(token))
        inner = self._series(",", token)
        if not self._tokens:
            raise Failure(
                "invalid expression; I was expecting to find a ')' somewhere but did not see one."
            )
        self._tokens.pop()
        return inner
