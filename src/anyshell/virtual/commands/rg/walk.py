"""Chooses the files that rg searches."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from operator import attrgetter
from stat import S_IFDIR, S_IFLNK, S_IFREG
from typing import NamedTuple

from anyshell.gitignore import Rules
from anyshell.virtual.kernel import Entry, Failure, Process
from anyshell.virtual.lib.ignore_files import (
    EXCLUDE,
    EXPLICIT,
    GITIGNORE,
    GLOBAL,
    IGNORE,
    RGIGNORE,
    IgnoreFiles,
    Scope,
    alternatives,
)
from anyshell.virtual.lib.options import Options

from .filetypes import type_rules
from .settings import choice, number

_SWITCHED_OFF = {
    "no-ignore": {RGIGNORE, IGNORE, GITIGNORE, EXCLUDE, GLOBAL},
    "no-ignore-dot": {IGNORE},
    "no-ignore-vcs": {GITIGNORE, EXCLUDE, GLOBAL},
    "no-ignore-exclude": {EXCLUDE},
    "no-ignore-global": {GLOBAL},
    "no-ignore-files": {EXPLICIT},
}
_TIMES = {"accessed": "st_atime_ns", "created": "st_ctime_ns", "modified": "st_mtime_ns"}


class _Level(NamedTuple):
    entries: Iterator[Entry]
    path: str
    absolute: str
    scope: Scope


def _size(text: str | None) -> int | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"([0-9]{1,19})([KMG]?)", text)):
        raise Failure(
            f"invalid format for size '{text}', which should be a sequence of digits followed by"
            " an optional 'K', 'M' or 'G' suffix",
            2,
        )
    return int(found[1]) << 10 * ("", "K", "M", "G").index(found[2])


def glob_rules(globs: list[tuple[str, bool]]) -> Rules | None:
    """The rules for globs given as options, each with whether it ignores case."""
    rules = Rules(alternatives)
    for glob, fold in globs:
        rules.add_line(glob, fold=fold, inverted=True)
    return rules if globs else None


class Walker:
    def __init__(self, process: Process, options: Options, fail: Callable[[str], None]) -> None:
        self._process = process
        self._options = options
        self._fail = fail
        fold = "glob-case-insensitive" in options
        self._globs = glob_rules(
            [(glob, fold) for glob in options.all("glob")]
            + [(glob, True) for glob in options.all("iglob")]
        )
        self._types = type_rules(options)
        self._hidden = "hidden" in options
        self._needs_repository = "no-require-git" not in options
        self._largest = _size(options.get("max-filesize"))
        self._deepest = number(options, "max-depth", 1 << 30)
        key = "sortr" if "sortr" in options else "sort"
        self._order = choice(options, key, "SORTBY", [*_TIMES, "none", "path"])
        self._reverse = key == "sortr" and self._order != "none"
        self._here = process.cwd.rstrip("/") + "/"
        ranks = set(range(EXPLICIT + 1)).difference(
            *[ranks for option, ranks in _SWITCHED_OFF.items() if option in options]
        )
        fold = "ignore-file-case-insensitive" in options
        self._ignore_files = IgnoreFiles(process, ranks, fold, self._warn)

    def _warn(self, message: str) -> None:
        if not self._options.keys() & {"no-ignore-messages", "no-messages"}:
            self._process.write_error(message + "\n")

    def _outer_scope(self, absolute: str) -> Scope:
        read, environment = self._ignore_files.read, self._process.env
        config = environment.get("XDG_CONFIG_HOME") or f"{environment.get('HOME')}/.config"
        layers = read(f"{config}/git/ignore", GLOBAL, len(self._here))
        for name in reversed(self._options.all("ignore-file")):
            layers += read(name, EXPLICIT, len(self._here))
        scope = own = Scope(layers, False)
        for slash in re.finditer("/", absolute[:-1]):
            scope = self._ignore_files.enter(scope, absolute[: slash.end()], None)
        return (
            Scope(own.layers, scope.in_repository) if "no-ignore-parent" in self._options else scope
        )

    def _open(self, entries: list[Entry], path: str, absolute: str, outer: Scope) -> _Level:
        if self._order in _TIMES:
            moment = attrgetter(_TIMES[self._order])
            entries.sort(key=lambda entry: moment(entry.lstat()), reverse=self._reverse)
        else:
            entries.sort(key=attrgetter("name"), reverse=self._reverse)
        scope = self._ignore_files.enter(outer, absolute, {entry.name for entry in entries})
        return _Level(iter(entries), path, absolute, scope)

    def files(self, top: str, hidden_prefix: int) -> Iterator[tuple[str, Entry]]:
        """Each file to search below a directory, and its name less the first characters."""
        process, follows = self._process, "follow" in self._options
        try:
            absolute = process.realpath(top).rstrip("/") + "/"
            stack = [self._open(process.scandir(top), top, absolute, self._outer_scope(absolute))]
        except OSError as error:
            self._fail(f"{top}: {error.strerror} (os error {error.errno})")
            return
        while stack and self._deepest:
            entries, _, absolute, scope = stack[-1]
            for entry in entries:
                kind, path = entry.kind, entry.path[hidden_prefix:]
                try:
                    if kind == S_IFLNK and follows:
                        kind = process.stat(entry.path).kind
                    if not self._wants(entry.name, path, absolute, kind == S_IFDIR, scope):
                        continue
                    if kind == S_IFDIR:
                        if len(stack) < self._deepest and self._may_enter(entry, stack):
                            inside = f"{absolute}{entry.name}/"
                            stack.append(self._open(entry.scandir(), entry.path, inside, scope))
                            break
                        continue
                    if (
                        self._largest is not None
                        and process.stat(entry.path).st_size > self._largest
                    ):
                        continue
                except OSError as error:
                    self._fail(f"{entry.path}: {error.strerror} (os error {error.errno})")
                    continue
                if kind == S_IFREG:
                    yield path, entry
            else:
                stack.pop()
            process.check()

    def _may_enter(self, entry: Entry, stack: list[_Level]) -> bool:
        stat = self._process.stat
        if entry.kind == S_IFLNK:
            for level in stack:
                if stat(level.path)[1:3] == stat(entry.path)[1:3]:
                    self._fail(
                        f"File system loop found: {entry.path} points to an ancestor {level.path}"
                    )
                    return False
        if "one-file-system" in self._options:
            return stat(entry.path).st_dev == stat(stack[0].path).st_dev
        return True

    def _wants(
        self, name: str, path: str, directory: str, is_directory: bool, scope: Scope
    ) -> bool:
        verdict = None
        if globs := self._globs:
            relative = path.removeprefix("./").removeprefix(self._here)
            verdict = globs.verdict(relative, name, is_directory)
            if verdict is not None:
                return verdict
            if globs.keeps_any and not is_directory:
                return False
        for rank, base, rules in scope.layers:
            if GITIGNORE <= rank <= GLOBAL and self._needs_repository and not scope.in_repository:
                continue
            verdict = rules.verdict(directory[base:] + name, name, is_directory)
            if verdict is not None:
                if not verdict:
                    return False
                break
        if self._types and not is_directory:
            typed = self._types.verdict(name, name, False)
            if typed is not None or self._types.keeps_any:
                return bool(typed)
        return bool(verdict) or self._hidden or not name.startswith(".")
