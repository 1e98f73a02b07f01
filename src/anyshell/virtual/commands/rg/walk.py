"""Chooses the files that rg searches."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from stat import S_IFDIR, S_IFLNK, S_IFREG
from typing import NamedTuple

from anyshell.gitignore import Rules
from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.kernel.locations import Location, Locations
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
from anyshell.virtual.lib.walking import Step, Walk, in_order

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

    def files(self, top: str, hidden: int) -> Iterator[Locations]:
        """The files to search below a directory. Globs do not see `hidden` first characters."""
        process, options = self._process, self._options
        try:
            absolute = process.realpath(top).rstrip("/") + "/"
            device = process.stat(top).st_dev if "one-file-system" in options else None
        except OSError as error:
            self._cannot(top, error)
            return
        levels = [_Level(absolute, self._outer_scope(absolute))]

        def choose(directory: Location, children: Locations) -> Locations:
            del levels[walk.depth + 1 :]
            path, scope = levels[-1]
            path += f"{directory.name}/" if walk.depth else ""
            levels.append(_Level(path, self._ignore_files.enter(scope, path, children.names)))
            return self._sorted(self._chosen(children, hidden, levels[-1]))

        walk = Walk(process, top, follow_top=True, follow="follow" in options, choose=choose)
        for step, here in walk.in_batches():
            if step is Step.FILES:
                if files := self._searchable(walk.files):
                    yield files
            elif step is Step.ENTER:
                if walk.depth >= self._deepest or (device and here.stat().st_dev != device):
                    walk.skip()
            elif step is Step.CYCLE:
                above = walk.ancestor.path
                self._fail(f"File system loop found: {here.path} points to an ancestor {above}")
            else:
                self._cannot(here.path, walk.error)

    def _cannot(self, path: str, error: OSError) -> None:
        self._fail(f"{path}: {error.strerror} (os error {error.errno})")

    def _chosen(self, children: Locations, hidden: int, level: _Level) -> Locations:
        kinds = children.kinds
        if "follow" in self._options and S_IFLNK in kinds:
            kinds = list(map(self._process.kind, children.paths))
        if not (self._globs or self._types or level.scope.layers or 0 in kinds):
            return children.where([self._hidden or name[0] != "." for name in children.names])
        return children.where(
            [  # a link that leads nowhere stays, for the walk to report
                not kind or self._wants(name, path[hidden:], kind == S_IFDIR, level)
                for name, path, kind in zip(children.names, children.paths, kinds, strict=True)
            ]
        )

    def _sorted(self, children: Locations) -> Locations:
        keys: Sequence[object] = children.names
        if self._order in _TIMES:
            with suppress(OSError):  # which each file will report
                keys = children.column(_TIMES[self._order])
        return in_order(children, keys, self._reverse)

    def _searchable(self, files: Locations) -> Locations:
        files = files.where([kind == S_IFREG for kind in files.kinds])
        if self._largest is not None:
            with suppress(OSError):
                return files.where([size <= self._largest for size in files.column("st_size")])
        return files

    def _wants(self, name: str, path: str, is_directory: bool, level: _Level) -> bool:
        directory, scope = level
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
