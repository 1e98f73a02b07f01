"""The ignore files of a tree in the sandbox, with `{a,b}` in their globs as rg reads them."""

from __future__ import annotations

import re
from collections.abc import Callable, Container
from typing import NamedTuple

from anyshell.gitignore import Rules
from anyshell.virtual.kernel import Failure, Process

from .streams import decode

_MOST_ALTERNATIVES = 4096
_TOKEN = r"(?s)\\.?|\[[!^]?\]?[^\]]*\]?|[{},]|[^\\\[{},]+"


def alternatives(glob: str) -> list[str]:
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
        rules = Rules(alternatives)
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
