"""Which untracked files are ignored, by gitignore(5)."""

from __future__ import annotations

from stat import S_IFREG
from typing import NamedTuple

from anyshell.gitignore import Rule, Rules
from anyshell.virtual.kernel.caches import remembered
from anyshell.virtual.lib.streams import decode

from .session import Git
from .settings import expand_home, user_folder


class Layer(NamedTuple):
    folder: str
    source: str
    rules: Rules


@remembered(128)
def _rules(text: bytes, fold: bool) -> Rules:
    return Rules.of(decode(text).removeprefix("\ufeff").split("\n"), fold=fold)


class Ignores:
    def __init__(self, git: Git, *, standard: bool = True, extra: list[str] | None = None) -> None:
        """`extra` patterns outrank the files, which count only if `standard`."""
        self._git = git
        self._standard = standard
        self._fold = git.config.flag("core.ignorecase")
        self._first = [Layer("", "", Rules.of(extra))] if extra else []
        self._last: list[Layer] = []
        self._layers: dict[str, list[Layer]] = {}
        if standard:
            own = git.config.get("core.excludesfile", f"{user_folder(git.env)}/ignore")
            for path in (f"{git.repo.common}/info/exclude", expand_home(own, git.env)):
                if text := git.files.read(path if path[:1] == "/" else git.root + path):
                    source = path.removeprefix(git.root)
                    self._last.append(Layer("", source, _rules(text, self._fold)))

    def layers(self, folder: str, may_have_file: bool = True) -> list[Layer]:
        """Those that count in a folder, the strongest first."""
        found = self._layers.get(folder)
        if found is None:
            found = self.layers(folder[: folder.rfind("/", 0, -1) + 1]) if folder else self._last
            source, git = f"{folder}.gitignore", self._git
            looks = may_have_file and self._standard
            if looks and git.process.kind(git.root + source, False) == S_IFREG:
                rules = _rules(git.process.read_file(git.root + source), self._fold)
                found = [Layer(folder, source, rules), *found]
            self._layers[folder] = found
        return found

    def _deciding(self, path: str, is_directory: bool) -> tuple[str, Rule] | None:
        cut = path.rfind("/") + 1
        for folder, source, rules in (*self._first, *self.layers(path[:cut])):
            if rule := rules.deciding(path[len(folder) :], path[cut:], is_directory):
                return source, rule
        return None

    def by_itself(self, path: str, is_directory: bool) -> bool:
        """Whether it is ignored, given that the folders above it are not."""
        found = self._deciding(path, is_directory)
        return found is not None and not found[1].keeps

    def deciding(self, path: str, is_directory: bool) -> tuple[str, str, Rule] | None:
        """The path or folder above it that a rule settles, with the rule's file and the rule."""
        end = 0
        while (end := path.find("/", end + 1)) > 0:
            if (found := self._deciding(path[:end], True)) and not found[1].keeps:
                return path[:end], *found
        found = self._deciding(path, is_directory)
        return found and (path, *found)

    def ignores(self, path: str, is_directory: bool = False) -> bool:
        found = self.deciding(path, is_directory)
        return found is not None and not found[2].keeps
