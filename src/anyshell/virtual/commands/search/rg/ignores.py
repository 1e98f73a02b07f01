"""Globs with the meaning that .gitignore gives them, and the ignore files of a tree."""

from __future__ import annotations

import re
from collections.abc import Callable, Container
from typing import NamedTuple

from ....kernel import Failure, Process
from ....patterns import IGNORE_CASE, compile_glob
from ....streams import decode

_MOST_ALTERNATIVES = 4096
_TOKEN = r"(?s)\\.?|\[[!^]?\]?[^\]]*\]?|[{},]|[^\\\[{},]+"

Matches = Callable[[str], bool]


class _Rule(NamedTuple):
    place: int
    keeps: bool
    directories_only: bool
    by_path: bool
    matches: Matches


def _alternatives(glob: str) -> list[str]:
    """The plain globs that `{a,b}` stands for."""
    if not re.search(r"[\\\[{}]", glob):
        return [glob]
    done = [""]
    group: list[str] | None = None
    for token in re.findall(_TOKEN, glob):
        fault = ""
        if token == "\\":
            fault = "dangling '\\'"
        elif token[0] == "[" and not re.fullmatch(r"(?s)\[[!^]?+.+\]", token):
            fault = "unclosed character class; missing ']'"
        elif token == "{":
            fault = "" if group is None else "nested alternate groups are not allowed"
            group = [""]
        elif token == "}":
            choices = [choice for choice in group or () if choice] or [""]
            fault = "too many alternatives" if len(done) * len(choices) > _MOST_ALTERNATIVES else ""
            done, group = [start + choice for start in done for choice in choices], None
        elif group is None:
            done = [start + token for start in done]
        elif token == ",":
            group.append("")
        else:
            group[-1] += token
        if fault:
            raise Failure(f"error parsing glob '{glob}': {fault}", 2)
    if group is not None:
        fault = "unclosed alternate group; missing '}' (maybe escape '{' with '[{]'?)"
        raise Failure(f"error parsing glob '{glob}': {fault}", 2)
    return done


def _path_matcher(glob: str, flags: int) -> Matches:
    parts = glob.split("/")
    if parts[-1] == "**":
        parts.append("*")
    tests = [None if part == "**" else compile_glob(part, flags).match for part in parts]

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


class Rules:
    """A list of globs, of which the last that matches decides."""

    __slots__ = ("_by_ending", "_by_name", "_count", "_others", "keeps_any")

    def __init__(self) -> None:
        self._by_name: dict[str, list[_Rule]] = {}
        self._by_ending: dict[str, list[_Rule]] = {}
        self._others: list[_Rule] = []
        self._count = 0
        self.keeps_any = False

    def add_line(self, line: str, *, fold: bool = False, inverted: bool = False) -> None:
        """A line of an ignore file or, `inverted`, a -g option, in which `!` drops a file."""
        line = line if line.endswith("\\ ") else line.rstrip()
        if line and not line.startswith("#"):
            self.add(line.removeprefix("!"), keeps=line.startswith("!") != inverted, fold=fold)

    def add(self, glob: str, *, keeps: bool, fold: bool = False) -> None:
        self._count += 1
        self.keeps_any |= keeps
        directories_only = glob.endswith("/")
        glob = glob.removesuffix("/")
        anchored = "/" in glob
        flags = IGNORE_CASE if fold else 0
        for each in _alternatives(glob.removeprefix("/")):
            by_path = anchored
            if each.startswith("**/") and "/" not in each[3:]:
                each, by_path = each[3:], False
            matches = _path_matcher(each, flags) if by_path else compile_glob(each, flags).match
            rule = _Rule(self._count, keeps, directories_only, by_path, matches)
            _, dot, ending = each.rpartition(".")
            if by_path or fold:
                self._others.append(rule)
            elif (name := compile_glob(each).literal) is not None:
                self._by_name.setdefault(name, []).append(rule)
            elif dot and ending.isalnum():
                self._by_ending.setdefault(ending, []).append(rule)
            else:
                self._others.append(rule)

    def verdict(self, path: str, name: str, is_directory: bool) -> bool | None:
        """Whether to keep the file, or None if no rule matches. `path` is relative to the rules."""
        last, verdict = 0, None
        ending = name.rpartition(".")[2]
        for rules in (self._by_name.get(name, ()), self._by_ending.get(ending, ()), self._others):
            for place, keeps, directories_only, by_path, matches in rules:
                applies = place > last and (is_directory or not directories_only)
                if applies and matches(path if by_path else name):
                    last, verdict = place, keeps
        return verdict


class Layer(NamedTuple):
    rank: int
    """Lower wins. Among equals, the deeper file does."""
    base: int
    """The length of its directory's absolute path, the final slash included."""
    rules: Rules


class Scope(NamedTuple):
    """The ignore files that bear on one directory."""

    layers: list[Layer]
    in_repository: bool


RGIGNORE, IGNORE, GITIGNORE, EXCLUDE, GLOBAL, EXPLICIT = range(6)
_FILES = {".rgignore": RGIGNORE, ".ignore": IGNORE, ".gitignore": GITIGNORE, ".git": EXCLUDE}


class IgnoreFiles:
    """Reads ignore files of the wanted ranks."""

    def __init__(
        self, process: Process, ranks: set[int], fold: bool, warn: Callable[[str], None]
    ) -> None:
        self._process = process
        self._ranks = ranks
        self._fold = fold
        self._warn = warn

    def read(self, path: str, rank: int, base: int) -> list[Layer]:
        if rank not in self._ranks:
            return []
        try:
            text = decode(self._process.read_file(path))
        except OSError as error:
            if rank == EXPLICIT:
                self._warn(f"{path}: {error.strerror} (os error {error.errno})")
            return []
        rules = Rules()
        for number, line in enumerate(text.split("\n"), 1):
            try:
                rules.add_line(line, fold=self._fold)
            except Failure as fault:
                self._warn(f"{path}: line {number}: {fault.message}")
            self._process.check()
        return [Layer(rank, base, rules)]

    def enter(self, outer: Scope, directory: str, names: Container[str] | None) -> Scope:
        """The scope inside `directory`, which ends in a slash and holds `names`, if known."""
        exists = self._process.exists
        found = [n for n in _FILES if (exists(directory + n) if names is None else n in names)]
        if not found:
            return outer
        layers, in_repository = outer
        if ".git" in found:
            layers = [layer for layer in layers if layer.rank not in (GITIGNORE, EXCLUDE)]
            in_repository = True
        for name in found:
            path = directory + (".git/info/exclude" if name == ".git" else name)
            layers = self.read(path, _FILES[name], len(directory)) + layers
        return Scope(sorted(layers, key=lambda layer: layer.rank), in_repository)
