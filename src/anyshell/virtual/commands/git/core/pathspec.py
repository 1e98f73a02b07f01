"""The patterns that limit a command to some paths, as gitglossary(7) defines them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from posixpath import normpath

from anyshell.gitignore import Matches, name_matcher, path_matcher

from .errors import Fatal, Unsupported
from .session import Git

_MAGIC = re.compile(r":\(([^)]*)\)|:([/!^]*):?")
_SHORT_MAGIC = {"/": "top", "!": "exclude", "^": "exclude"}
_WILD = re.compile(r"[*?\[\\]")


def in_repository(git: Git, word: str, prefix: str | None = None) -> str:
    """A path that the user gave, from the top of the working tree. The top itself is ""."""
    path = normpath((git.prefix if prefix is None else prefix) + word)
    if word.startswith("/"):
        path = normpath(word) + "/"
        if not path.startswith(git.root) and git.process.exists(word):
            path = git.process.realpath(word) + "/"
        path = path[len(git.root) : -1] if path.startswith(git.root) else ".."
    if path == ".." or path.startswith("../"):
        raise Fatal(f"{word}: '{word}' is outside repository at '{git.top}'")
    return "" if path == "." else path


class Pattern:
    def __init__(self, git: Git, word: str) -> None:
        if not word:
            raise Fatal(
                "empty string is not a valid pathspec. "
                "please use . instead if you meant to match all paths"
            )
        self.word = word
        magic = {"literal"} if git.env.get("GIT_LITERAL_PATHSPECS") == "1" else set()
        if not magic and (found := _MAGIC.match(word)):
            long, short = found.groups("")
            magic = {*filter(None, long.split(",")), *map(_SHORT_MAGIC.__getitem__, short)}
            word = word[found.end() :]
        for name in magic - {"top", "exclude", "literal", "glob", "icase"}:
            if name.startswith("attr"):
                raise Unsupported("the pathspec magic 'attr'")
            raise Fatal(f"Invalid pathspec magic '{name}' in '{self.word}'")
        self.excludes, self.folds = "exclude" in magic, "icase" in magic
        path = in_repository(git, word, "" if "top" in magic else None)
        self.path = path = path.lower() if self.folds else path
        self.folder = path + "/" if path else ""
        self.wants_folder = word.endswith("/")
        own = len(git.prefix) if path.startswith(git.prefix) else 0
        wild = None if "literal" in magic else _WILD.search(path, own)
        self.start = path[: wild.start()] if wild else self.folder
        """What every match of a wildcard begins with."""
        self.glob: Matches | None = None
        if wild:
            text = _WILD.sub(r"\\\g<0>", path[:own]) + path[own:] + "/" * self.wants_folder
            self.glob = path_matcher(text) if "glob" in magic else name_matcher(text)

    def matches(self, path: str) -> bool:
        if self.folds:
            path = path.lower()
        if path.startswith(self.folder) or (path == self.path and not self.wants_folder):
            return True
        return self.glob is not None and bool(self.glob(path))

    def reaches(self, folder: str) -> bool:
        if self.folds:
            folder = folder.lower()
        return folder.startswith(self.start) or self.start.startswith(folder)


class Pathspec:
    """Folders are given with a slash at their end. With no patterns, it matches everything."""

    def __init__(self, patterns: Iterable[Pattern] = ()) -> None:
        patterns = list(patterns)
        self.patterns = [pattern for pattern in patterns if not pattern.excludes]
        self.exclusions = [pattern for pattern in patterns if pattern.excludes]
        self.is_plain = not any(it.glob or it.folds or it.excludes for it in patterns)
        self.everything = self.is_plain and not (patterns and all(it.path for it in patterns))
        plain = [it for it in self.patterns if not (it.glob or it.folds)]
        self._others = [it for it in self.patterns if it.glob or it.folds]
        self._files = {it.path for it in plain if not it.wants_folder}
        self._folders = tuple(it.folder for it in plain) if self.patterns else ("",)

    @classmethod
    def of(cls, git: Git, words: Iterable[str]) -> Pathspec:
        patterns = [Pattern(git, word) for word in words]
        if patterns and all(pattern.excludes for pattern in patterns):
            patterns.append(Pattern(git, "."))
        return cls(patterns)

    @classmethod
    def exactly(cls, git: Git, *paths: str) -> Pathspec:
        return cls(Pattern(git, f":(top,literal){path}") for path in paths)

    def __bool__(self) -> bool:
        return bool(self.patterns)

    def matches(self, path: str) -> bool:
        if not (
            path in self._files
            or path.startswith(self._folders)
            or (self._others and any(pattern.matches(path) for pattern in self._others))
        ):
            return False
        return not (self.exclusions and any(it.matches(path) for it in self.exclusions))

    def reaches(self, folder: str) -> bool:
        """Whether something in the folder may match."""
        return folder.startswith(self._folders) or any(it.reaches(folder) for it in self.patterns)

    def select(self, paths: Iterable[str]) -> list[str]:
        return list(paths if self.everything else filter(self.matches, paths))

    def unmatched(self, paths: Collection[str]) -> list[Pattern]:
        known = set(paths)
        return [
            pattern
            for pattern in self.patterns
            if pattern.path not in known and not any(map(pattern.matches, paths))
        ]


EVERYTHING = Pathspec()
