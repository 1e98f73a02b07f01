"""What Git would ignore in a sandbox's folder."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from anyshell.gitignore import Rules
from anyshell.sandbox.hiding import repository_around
from anyshell.sandbox.runtime import Runtime
from anyshell.sandbox.trees import below, folders_above

Layer = tuple[str, int, Rules]
"""Rules, and how a path becomes relative to them: what to put before it, and how much to cut."""

_BUILT_BY_TOOLS = ("node_modules", "__pycache__")
_SIGNS_OF_TOOLS = ("pyvenv.cfg", "CACHEDIR.TAG")
_LARGEST_RULES = 1 << 20


def _rules(content: bytes) -> Rules:
    return Rules.of(os.fsdecode(content).removeprefix("\ufeff").splitlines())


def _on_host(path: str) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        return file.read(_LARGEST_RULES)
    return b""


def _users_rules() -> Rules:
    from anyshell.gitformat import Config, RepositoryError

    folder = f"{os.environ.get('XDG_CONFIG_HOME') or os.path.expanduser('~/.config')}/git"
    config = Config()
    for path in (f"{folder}/config", os.path.expanduser("~/.gitconfig")):
        with suppress(RepositoryError):
            config.read(os.fsdecode(_on_host(path)), path, "global")
    named = config.get("core.excludesfile") or f"{folder}/ignore"
    return _rules(_on_host(os.path.expanduser(named)))


def _ignores(layers: list[Layer], path: str, is_directory: bool) -> bool:
    name = path.rpartition("/")[2]
    for before, cut, rules in reversed(layers):
        if (keeps := rules.verdict(before + path[cut:], name, is_directory)) is not None:
            return not keeps
    return False


def _outer_layers(source: str | None) -> list[Layer]:
    """The user's own rules, and those of the repository that the mounted folder lies in."""
    if source is None or (top := repository_around(source)) is None:
        return []
    inner = "" if top == source else posixpath.relpath(source, top)
    layers: list[Layer] = [("", 0, _users_rules())]
    folder = ""
    for name in inner.split("/") if inner else ():
        for file in (".git/info/exclude", ".gitignore")[bool(folder) :]:
            layers.append(("", len(folder), _rules(_on_host(below(top, folder + file)))))
        if _ignores(layers, folder + name, True):
            return []  # whoever mounts an ignored folder wants its files
        folder += f"{name}/"
    return [(folder[cut:], 0, rules) for _, cut, rules in layers]


class Ignoring:
    """Reads, in one call, the rules that bear on `paths`."""

    def __init__(
        self, runtime: Runtime, root: str, source: str | None, paths: Iterable[str]
    ) -> None:
        self._runtime, self._root, self._source = runtime, root, source
        prefixes = ["", *(f"{folder}/" for folder in folders_above(paths))]
        names = (".gitignore", *_SIGNS_OF_TOOLS)
        wanted = [".git/info/exclude", *(prefix + name for prefix in prefixes for name in names)]
        self._files = {
            entry.path: b"".join(entry.chunks)
            for entry in runtime.read_paths(root, wanted)
            if entry.kind == "file" and entry.size <= _LARGEST_RULES
        }
        layers = _outer_layers(source)
        for name in (".git/info/exclude", ".gitignore"):
            layers += [("", 0, _rules(self._files[name]))] if name in self._files else []
        self._folders: dict[str, tuple[str | None, list[Layer]]] = {"": (None, layers)}

    def _enter(self, folder: str) -> tuple[str | None, list[Layer]]:
        """The ignored folder that it lies in, if any, and the rules for its entries."""
        missing = []
        while folder not in self._folders:
            missing.append(folder)
            folder = folder.rpartition("/")[0]
        top, layers = self._folders[folder]
        for folder in reversed(missing):
            if self._source and os.path.lexists(below(self._source, f"{folder}/.git")):
                top, layers = None, []  # another repository, with rules of its own
            elif top is None and (
                _ignores(layers, folder, True) or f"{folder}/pyvenv.cfg" in self._files
            ):
                top = folder
            if top is None and (content := self._files.get(f"{folder}/.gitignore")):
                layers = [*layers, ("", len(folder) + 1, _rules(content))]
                if self.is_built_by_tools(folder) and _ignores(layers, f"{folder}/*", False):
                    top = folder
            self._folders[folder] = top, layers
        return top, layers

    def top_of(self, path: str, is_directory: bool) -> str | None:
        """The ignored folder that `path` lies in, or `path` if it is itself ignored."""
        if is_directory:
            return self._enter(path)[0]
        top, layers = self._enter(path.rpartition("/")[0])
        return top or (path if _ignores(layers, path, False) else None)

    def is_built_by_tools(self, folder: str) -> bool:
        """An environment or a cache: half of its changes would break it."""
        signs = (f"{folder}/{name}" in self._files for name in _SIGNS_OF_TOOLS)
        return folder.rpartition("/")[2] in _BUILT_BY_TOOLS or any(signs)

    @cached_property
    def tracked(self) -> frozenset[str]:
        """Git ignores nothing that is in the index, as after `git add -f`."""
        from anyshell.gitformat import Index, RepositoryError

        for entry in self._runtime.read_paths(self._root, [".git/index"]):
            with suppress(RepositoryError):
                index = Index.parse(b"".join(entry.chunks))
                return frozenset([*index.entries, *index.conflicts])
        return frozenset()
