"""The .gitignore files met on a walk, for tree and tar."""

from __future__ import annotations

from typing import TYPE_CHECKING

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.paths import join

if TYPE_CHECKING:
    from anyshell.gitignore import Rules


class GitIgnores:
    def __init__(self, process: Process) -> None:
        from anyshell.virtual.lib.ignore_files import GITIGNORE, IgnoreFiles

        self._files = IgnoreFiles(process, {GITIGNORE}, False, process.error)
        self._rank = GITIGNORE
        self._rules: dict[str, Rules] = {}
        """By the path of their directory, with a slash at its end."""

    def enter(self, directory: str) -> None:
        for layer in self._files.read(join(directory, ".gitignore"), self._rank, 0):
            self._rules[join(directory, "")] = layer.rules

    def ignores(self, path: str, is_directory: bool) -> bool:
        name, end = path.rpartition("/")[2], len(path)
        while (end := path.rfind("/", 0, end)) >= 0:
            rules = self._rules.get(path[: end + 1])
            keeps = rules.verdict(path[end + 1 :], name, is_directory) if rules else None
            if keeps is not None:
                return not keeps
        return False
