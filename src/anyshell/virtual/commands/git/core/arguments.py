"""Declaring a subcommand, and reading its arguments by the conventions of gitcli(7)."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from anyshell.virtual.lib.options import OPERAND, Options

from .errors import Stop
from .session import Git

_NO_VALUE, _NEEDS_VALUE, _MAY_HAVE_VALUE = range(3)
_HEAD_IF_LAST = ("contains", "no-contains", "merged", "no-merged", "points-at")


class Arguments(Options):
    """`--no-x` removes the key `x` and sets `no-x`. What follows `--` is not in `ordered`."""

    __slots__ = ("dashes",)
    dashes: int | None
    """How many of the operands stand before `--`, if it is there."""

    @classmethod
    def of(cls, *keys: str) -> Arguments:
        """As if these options had been given, without values."""
        made = cls(dict.fromkeys(keys, ""))
        made.operands, made.ordered, made.dashes = [], list(made.items()), None
        return made

    def any(self, *keys: str) -> bool:
        return not self.keys().isdisjoint(keys)

    def flag(self, key: str, default: bool) -> bool:
        return key in self or (default and f"no-{key}" not in self)

    def number(self, key: str, default: int) -> int:
        text = self.get(key)
        if not text:
            return default
        if not (text.isascii() and text.removeprefix("-").isdigit() and len(text) < 19):
            raise Stop(f"error: option `{key}' expects a numerical value", 129)
        return int(text)


Body = Callable[[Git, Arguments], int | None]


class Subcommand:
    """In `options`, `-m,--message=` needs a value and `-u,--untracked-files[=]` may have one.

    An option's key is its first long name, or else its letter. `numeric` is the key of `-NUM`.
    """

    def __init__(
        self, body: Body, usage: str, options: str, numeric: str = "", usage_status: int = 129
    ) -> None:
        self.body = body
        self.usage = usage
        self.options = options
        self._numeric = numeric
        self._usage_status = usage_status

    def __call__(self, git: Git, words: list[str]) -> int:
        return self.body(git, self.parse(git, words)) or 0

    @cached_property
    def _spellings(self) -> dict[str, tuple[str, int]]:
        found = {}
        for declared in self.options.split():
            takes = {"]": _MAY_HAVE_VALUE, "=": _NEEDS_VALUE}.get(declared[-1], _NO_VALUE)
            names = declared.rstrip("[=]").split(",")
            key = next((name[2:] for name in names if name[1] == "-"), names[0][1:])
            found.update(dict.fromkeys(names, (key, takes)))
        return found

    def help(self) -> str:
        from textwrap import fill

        options = fill(" ".join(self.options.split()), 96, break_on_hyphens=False)
        return f"usage: git {self.usage}\n\nOptions in this sandbox (= takes a value):\n{options}"

    def parse(self, git: Git, words: list[str]) -> Arguments:
        parsed = Arguments.of()
        if self.options == "*":
            parsed.operands = list(words)
            return parsed
        rest = words[::-1]
        while rest:
            word = rest.pop()
            if word == "--":
                parsed.dashes = len(parsed.operands)
                parsed.operands += reversed(rest)
                break
            if word[:1] != "-" or word == "-":
                parsed.operands.append(word)
                parsed.ordered.append((OPERAND, word))
                continue
            key, value = self._option(git, word, rest)
            if key not in _HEAD_IF_LAST:
                parsed.pop(key[3:] if key.startswith("no-") else f"no-{key}", None)
            parsed[key] = value
            parsed.ordered.append((key, value))
        return parsed

    def _option(self, git: Git, word: str, rest: list[str]) -> tuple[str, str]:
        spellings, is_long = self._spellings, word[1] == "-"
        name, equals, value = word.partition("=") if is_long else (word[:2], word[2:], word[2:])
        if name not in spellings:
            if self._numeric and word[1:].isdigit():
                return self._numeric, word[1:]
            if name.startswith("--no-") and (opposite := spellings.get("--" + name[5:])):
                return f"no-{opposite[0]}", ""
            if opposite := spellings.get(f"--no-{name[2:]}"):
                return opposite[0][3:], ""
            if word in ("-h", "--help"):
                git.say(self.help())
                raise Stop("", 129 * (word == "-h"))
            git.report(f"error: option '{name}' is unknown, or not supported in this sandbox")
            raise Stop(f"usage: git {self.usage}", self._usage_status)
        key, takes = spellings[name]
        if takes == _NO_VALUE and equals:
            if is_long:
                raise Stop(f"error: option `{name[2:]}' takes no value", 129)
            rest.append(f"-{value}")
            return key, ""
        if takes == _NEEDS_VALUE and not equals:
            if not rest and key in _HEAD_IF_LAST:
                return key, "HEAD"
            if not rest:
                kind = "option" if is_long else "switch"
                raise Stop(f"error: {kind} `{name.lstrip('-')}' requires a value", 129)
            return key, rest.pop()
        return key, value


def subcommand(
    usage: str, options: str = "", *, numeric: str = "", usage_status: int = 129
) -> Callable[[Body], Subcommand]:
    """With `*` as the options, every word is an operand."""
    return lambda body: Subcommand(body, usage, options, numeric, usage_status)
