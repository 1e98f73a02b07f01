"""What a script would run and open, for hooks that approve commands.

This reads the text alone. It cannot see what a program does with its arguments beyond the cases
listed here, nor aliases, functions and variables from earlier scripts.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from . import tree
from .parser import parse, parse_document
from .tree import Command, ParseError, Part, Redirect, Test, Word

_RUNS_ITS_INPUT = frozenset(
    ["eval", "source", ".", "bash", "sh", "dash", "zsh", "ksh", "xargs", "parallel", "watch", "fc"]
)
_RUNS_ITS_ARGUMENTS = frozenset(
    [
        "builtin",
        "busybox",
        "chroot",
        "command",
        "doas",
        "env",
        "exec",
        "flock",
        "ionice",
        "nice",
        "nohup",
        "setsid",
        "ssh",
        "stdbuf",
        "strace",
        "su",
        "sudo",
        "taskset",
        "time",
        "timeout",
    ]
)
_RUNS_WITH_OPTION = {
    "find": r"-(exec|execdir|ok|okdir)",
    "mapfile": r"-\w*C.*",
    "readarray": r"-\w*C.*",
    "compgen": r"-\w*[CFW].*",
    "hash": r"-\w*p.*",
    "enable": r"-\w*f.*",
    "alias": r"(?s).*=.*",
    "trap": r"(?s)[^-].*",
}
# Arithmetic and references expand a subscript again, so text like this can run when it is used.
_HIDDEN_SUBSTITUTION = re.compile(r"(?s)\w\[.*(\$\(|`)")
_VARIABLES_THAT_RUN = frozenset(["PATH", "PS4", "BASH_ENV", "ENV", "BASH_CMDS", "BASH_ALIASES"])


@dataclass(frozen=True)
class Call:
    """A simple command. The program or an argument is None where an expansion decides it."""

    program: str | None
    arguments: tuple[str | None, ...]
    line: int


@dataclass(frozen=True)
class Redirection:
    """A file that the shell opens; `path` is None where an expansion decides it."""

    operator: str
    path: str | None
    writes: bool
    line: int


@dataclass(frozen=True)
class Inspection:
    """`unknown` holds one reason for each place that may run more than `calls` shows."""

    calls: tuple[Call, ...]
    redirections: tuple[Redirection, ...]
    functions: frozenset[str]
    unknown: tuple[str, ...]

    @property
    def programs(self) -> frozenset[str]:
        """The names of the programs, builtins and functions that are called."""
        return frozenset(call.program for call in self.calls if call.program is not None)

    @property
    def certain(self) -> bool:
        return not self.unknown


def _literal(word: Word) -> str | None:
    if word.value is not None:
        return word.value
    if not all(isinstance(part, tree.Literal | tree.Quoted) for part in word.parts):
        return None
    active = "".join(part.text if isinstance(part, tree.Literal) else "_" for part in word.parts)
    if re.search(r"(?s)[*?(]|\[.+\]|\{.*(,|\.\.).*\}|(^|[=:])~", active):
        return None
    return "".join(part.text for part in word.parts)


class _Inspector:
    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.redirections: list[Redirection] = []
        self.functions: set[str] = set()
        self.unknown: list[str] = []
        self.line = 1

    def doubt(self, reason: str) -> None:
        self.unknown.append(f"line {self.line}: {reason}")

    def script(self, text: str) -> None:
        try:
            # Unless a script turns it on, bash reads !(x) as a negated subshell.
            self.commands(parse(text, extglob="extglob" in text))
            if "extglob" in text and re.search(r"(^|[;&|(\n])\s*!\(", text):
                self.doubt("!( may be a pattern or a subshell")
        except ParseError as error:
            self.unknown.append(f"line {error.line}: {error.message}")
        except RecursionError:
            self.doubt("nesting limit exceeded")

    def commands(self, nodes: Iterable[Command | None]) -> None:
        for node in nodes:
            if node is not None:
                self.command(node)

    def command(self, node: Command) -> None:
        self.line = node.line
        match node:
            case tree.Simple():
                self.simple(node)
            case tree.Pipeline() | tree.AndOr() | tree.Sequence():
                self.commands(node.commands)
            case tree.If():
                self.commands([*(each for pair in node.branches for each in pair), node.otherwise])
            case tree.Case():
                self.words([node.subject])
                for patterns, body, _ in node.arms:
                    self.words(patterns)
                    self.commands([body])
            case tree.ArithmeticCommand():
                self.words([node.expression])
            case tree.Conditional():
                self.test(node.test)
            case tree.Redirected():
                self.redirects(node.redirects)
            case tree.For():
                self.words(node.words)
            case tree.ArithmeticFor():
                self.words([node.start, node.condition, node.step])
            case tree.While():
                self.command(node.condition)
            case tree.Function():
                self.functions.add(node.name)
        if isinstance(node, tree.Wrapper):
            self.command(node.body)

    def simple(self, node: tree.Simple) -> None:
        if node.words:
            program, *arguments = map(_literal, node.words)
            self.calls.append(Call(program, tuple(arguments), node.line))
            if program is None:
                self.doubt(f"the name of the command {node.words[0].text} is expanded")
            elif _runs_others(program.rpartition("/")[2], arguments):
                self.doubt(f"{program} may run other commands")
        self.words([*node.assignments, *node.words])
        self.redirects(node.redirects)

    def redirects(self, redirects: list[Redirect]) -> None:
        for redirect in redirects:
            operator, path = redirect.operator, _literal(redirect.target)
            if operator in ("<<", "<<-"):
                if redirect.expands:
                    self.words([parse_document(redirect.document, self.line + 1)])
                continue
            self.words([redirect.target])
            duplicates = operator[-1] == "&" and re.fullmatch(r"[0-9]+-?|-", path or "")
            if operator != "<<<" and not duplicates:
                self.redirections.append(Redirection(operator, path, ">" in operator, self.line))

    def test(self, test: Test) -> None:
        self.words(test.words)
        for inner in test.tests:
            self.test(inner)

    def words(self, words: Iterable[Word | None]) -> None:
        for word in words:
            if isinstance(word, tree.Assignment) and word.name in _VARIABLES_THAT_RUN:
                self.doubt(f"{word.name} changes what is run")
            if word is not None:
                self.parts(word.parts)

    def parts(self, parts: list[Part]) -> None:
        text = "".join(part.text for part in parts if isinstance(part, tree.Literal | tree.Quoted))
        if _HIDDEN_SUBSTITUTION.search(text[:10_000]):
            self.doubt("a quoted subscript holds a command substitution")
        for part in parts:
            match part:
                case tree.DoubleQuoted():
                    self.parts(part.parts)
                case tree.Substitution():
                    self.commands([part.body])
                case tree.Backquoted():
                    self.script("\n" * (self.line - 1) + part.text)
                case tree.Arithmetic():
                    self.words([part.expression])
                case tree.Parameter():
                    self.words([part.index, part.operand, part.second])
                    if part.operator == "@P":
                        self.doubt(f"{part.text} expands its value again")
                    if part.index and re.search(r"'.*(\$\(|`)", part.index.text):
                        self.doubt("a quoted subscript holds a command substitution")
                case tree.BadSubstitution():
                    self.doubt(f"{part.text} is a bad substitution")


def _runs_others(program: str, arguments: list[str | None]) -> bool:
    if program == "command" and arguments[:1] in (["-v"], ["-V"]):
        return False
    if pattern := _RUNS_WITH_OPTION.get(program):
        return any(each is None or re.fullmatch(pattern, each) for each in arguments)
    return program in _RUNS_ITS_INPUT or (program in _RUNS_ITS_ARGUMENTS and bool(arguments))


def inspect_script(script: str) -> Inspection:
    found = _Inspector()
    found.script(script)
    return Inspection(
        tuple(found.calls),
        tuple(found.redirections),
        frozenset(found.functions),
        tuple(found.unknown),
    )
