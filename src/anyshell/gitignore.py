"""Patterns with the meaning that .gitignore gives them. It imports nothing else of ours."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

Matches = Callable[[str], object]

_SPECIAL = re.compile(r"[\\*?\[]")
_TOKEN = re.compile(r"(?s)\*+|\\.?|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]\\])*+\]|.")
_MEMBER = re.compile(r"(?s)\[:(\w+):\]|(\\.|.)(?:-(\\.|.))?")
_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t-\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_NOTHING = "(?!)"


def _bracket(token: str) -> str:
    negated = token[1] in "!^"
    members = ""
    for name, first, last in _MEMBER.findall(token[1 + negated : -1]):
        if name:
            if name not in _CLASSES:
                return _NOTHING
            members += _CLASSES[name]
        else:
            members += re.escape(first[-1])
            if last and last[-1] > first[-1]:
                members += "-" + re.escape(last[-1])
    return f"[{'^' * negated}{members}]"


@lru_cache(4096)
def name_matcher(glob: str, fold: bool = False) -> Matches:
    """Matches a whole text, in which a slash is a character like any other."""
    pieces = [""]
    for token in _TOKEN.findall(glob):
        if token[0] == "*":
            pieces.append("")
        elif token in ("[", "\\"):
            pieces[-1] += _NOTHING
        elif token[0] == "[":
            pieces[-1] += _bracket(token)
        else:
            pieces[-1] += "." if token == "?" else re.escape(token[-1])
    # The first place where a piece fits is as good as any later one, so nothing is tried twice.
    middle = "".join(f"(?>.*?{piece})" for piece in pieces[1:-1])
    end = f".*{pieces[-1]}" if len(pieces) > 1 else ""
    return re.compile(pieces[0] + middle + end, re.DOTALL | re.IGNORECASE * fold).fullmatch


def path_matcher(glob: str, fold: bool = False) -> Matches:
    """Matches a whole path. Only `**` crosses a slash."""
    parts = glob.split("/")
    if parts[-1] == "**":
        parts.append("*")
    tests = [None if part == "**" else name_matcher(part, fold) for part in parts]

    def matches(path: str) -> bool:
        names = path.split("/")
        reached = [0]
        for test in tests:
            if test is None:
                reached = list(range(reached[0], len(names)))
            else:
                reached = [at + 1 for at in reached if at < len(names) and test(names[at])]
            if not reached:
                return False
        return reached[-1] == len(names)

    return matches


class Rule(NamedTuple):
    number: int
    """Its line, when every line of a file was added."""
    keeps: bool
    directories_only: bool
    by_path: bool
    matches: Matches
    glob: str


class Rules:
    """A list of globs, of which the last that matches decides."""

    __slots__ = ("_by_ending", "_by_name", "_count", "_expand", "_others", "keeps_any")

    def __init__(self, expand: Callable[[str], Iterable[str]] = lambda glob: (glob,)) -> None:
        """`expand` gives the plain globs that one stands for, in a dialect with more than Git's."""
        self._expand = expand
        self._by_name: dict[str, list[Rule]] = {}
        self._by_ending: dict[str, list[Rule]] = {}
        self._others: list[Rule] = []
        self._count = 0
        self.keeps_any = False

    @classmethod
    def of(cls, lines: Iterable[str], *, fold: bool = False) -> Rules:
        rules = cls()
        for line in lines:
            rules.add_line(line, fold=fold)
        return rules

    def add_line(self, line: str, *, fold: bool = False, inverted: bool = False) -> None:
        """A line of an ignore file or, `inverted`, of a list in which `!` drops a file."""
        line = line if line.endswith("\\ ") else line.rstrip()
        if line and not line.startswith("#"):
            self.add(line.removeprefix("!"), keeps=line.startswith("!") != inverted, fold=fold)
        else:
            self._count += 1

    def add(self, glob: str, *, keeps: bool, fold: bool = False) -> None:
        self._count += 1
        self.keeps_any |= keeps
        bare = glob.removesuffix("/")
        for each in self._expand(bare.removeprefix("/")):
            by_path = "/" in bare
            if each.startswith("**/") and "/" not in each[3:]:
                each, by_path = each[3:], False
            matches = path_matcher(each, fold) if by_path else name_matcher(each, fold)
            rule = Rule(self._count, keeps, bare != glob, by_path, matches, glob)
            _, dot, ending = each.rpartition(".")
            if by_path or fold:
                self._others.append(rule)
            elif not _SPECIAL.search(each):
                self._by_name.setdefault(each, []).append(rule)
            elif dot and ending.isalnum():
                self._by_ending.setdefault(ending, []).append(rule)
            else:
                self._others.append(rule)

    def deciding(self, path: str, name: str, is_directory: bool) -> Rule | None:
        """The last rule that matches. `path` is relative to the rules, and ends in `name`."""
        last, found = 0, None
        ending = name.rpartition(".")[2]
        for rules in (self._by_name.get(name, ()), self._by_ending.get(ending, ()), self._others):
            for rule in rules:
                number, _, directories_only, by_path, matches, _ = rule
                applies = number > last and (is_directory or not directories_only)
                if applies and matches(path if by_path else name):
                    last, found = number, rule
        return found

    def verdict(self, path: str, name: str, is_directory: bool) -> bool | None:
        """Whether to keep the file, or None if no rule matches."""
        rule = self.deciding(path, name, is_directory)
        return None if rule is None else rule.keeps
