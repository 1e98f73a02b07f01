"""Which files of a mounted folder a sandbox may not read. Every runtime asks here."""

from __future__ import annotations

import os
import posixpath
import stat
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property, lru_cache
from time import time_ns
from typing import TYPE_CHECKING

from .settings import SECRET_FILES, Mount
from .trees import TreeEntry, below, is_within

if TYPE_CHECKING:
    from anyshell.gitignore import Rules

WHY = "is hidden from this sandbox because it may hold secrets (the mount's hide= decides)"
_GIT_SETTINGS = frozenset({"config", "config.worktree", "fetch_head", ".gitconfig"})
_GIT_ENDINGS = frozenset(name[-4:] for name in _GIT_SETTINGS)
_LOGIN_IN_URL = rb"(?i)(\b(?:https?|ftps?)://)[^/\s]*@|(://[^/\s:@]*):[^/\s]*(?=@)"
_SECRET_SETTING = (
    rb"(?im)^([ \t]*(?:\[[^\n]*?\])?)[ \t]*"
    rb"(?:[\w-]*(?:extraheader|token|secret|pass|password|api-?key)[ \t]*=|helper[ \t]*=[ \t\"]*!)"
    rb"(?:\\\r?\n|[^\n])*"
)
_SPECIAL = "*?[]\\"
_LARGEST_KEY = 1 << 20


def without_credentials(config: bytes) -> bytes:
    """Git's config, less logins in URLs and settings that hold a token."""
    import re

    return re.sub(_SECRET_SETTING, rb"\1", re.sub(_LOGIN_IN_URL, rb"\1\2", config))


@lru_cache(64)
def _sieve(patterns: tuple[str, ...]) -> tuple[Callable[[str], bool], Callable[[list[str]], bool]]:
    """A quick test that every name passes which a pattern could match, and one for many."""
    whole, starts, ends = set(), set(), set()
    for pattern in patterns:
        if pattern.startswith("!"):
            continue
        last = pattern.lower().rstrip().rstrip("/").rpartition("/")[2]
        special = [at for at, mark in enumerate(last) if mark in _SPECIAL]
        if not special:
            whole.add(last)
        elif special[0]:
            starts.add(last[: special[0]])
        else:
            ends.add(last[special[-1] + 1 :])
    first, final = tuple(starts), tuple(ends)

    def passes(name: str) -> bool:
        name = name.lower()
        return name in whole or name.startswith(first) or name.endswith(final)

    marks = [f"/{it}/" for it in whole] + [f"/{it}" for it in starts] + [f"{it}/" for it in ends]

    def any_passes(names: list[str]) -> bool:
        if len(names) < 12:
            return any(map(passes, names))
        joined = f"/{'/'.join(names)}/".lower()
        return any(map(joined.__contains__, marks))

    return passes, any_passes


class Hiding:
    """The patterns of one mount. Paths are relative to `source`, which is "" if it is remote.

    Case never matters, since the host's disk may ignore it.
    """

    def __init__(self, source: str, patterns: tuple[str, ...], *, writable: bool = False) -> None:
        self._source, self._patterns = source, patterns
        self.suspects, self.suspects_any = _sieve(patterns)
        """Whether a name, or any of several, is worth asking `hides` about."""
        self._usual = set(SECRET_FILES) if set(SECRET_FILES) <= set(patterns) else set()
        self._tracked: dict[str, frozenset[str]] = {}
        self._trust_until: int | None = None
        if writable and self._usual:
            # The sandbox could write an index in which a secret is tracked.
            self._is_tracked("")
            self._trust_until = time_ns() - 50_000_000  # the clock that stamps files is coarse

    @classmethod
    def of(cls, mount: Mount) -> Hiding:
        source = mount.source if isinstance(mount.source, str) else ""
        return cls(source, tuple(mount.hide), writable=mount.mode == "read-write")

    @cached_property
    def _rules(self) -> Rules:
        from anyshell.gitignore import Rules

        return Rules.of(pattern.lower() for pattern in self._patterns)

    def hides(self, path: str, is_directory: bool) -> bool:
        """For an entry of a folder that is itself shown."""
        name = path.rpartition("/")[2]
        if not self.suspects(name):
            return False
        rule = self._rules.deciding(path.lower(), name.lower(), is_directory)
        if rule is None or rule.keeps:
            return False
        if rule.glob not in self._usual:
            return True
        if is_directory != rule.directories_only:
            return False  # such as a virtual environment named .env
        if not self._source:
            return True
        if rule.glob == "*.pem" and not _holds_private_key(below(self._source, path)):
            return False  # programs need their lists of certificates
        return not self._is_tracked(path)

    def covers(self, path: str) -> bool:
        """Whether the host has a hidden or redacted file at `path`, or a hidden folder above it."""
        names = path.split("/")
        for length, name in enumerate(names, 1):
            if self._source and self.suspects(name):
                part = "/".join(names[:length])
                try:
                    mode = os.lstat(below(self._source, part)).st_mode
                except OSError:
                    return False
                if self.hides(part, stat.S_ISDIR(mode)):
                    return True
        return self.redacted(path) is not None

    def redacted(self, path: str) -> bytes | None:
        """What to show in place of a file of Git's settings that holds credentials."""
        if path[-4:].lower() not in _GIT_ENDINGS:  # asked of every file that is opened
            return None
        name = path.rpartition("/")[2].lower()
        if name not in _GIT_SETTINGS or not (self._patterns and self._source):
            return None
        real = below(self._source, path)
        is_gits = name == ".gitconfig" or "/.git/" in real.lower()
        if not is_gits and not os.path.exists(f"{os.path.dirname(real)}/HEAD"):
            return None
        content = _start_of(real, 16 << 20)
        shown = without_credentials(content)
        return None if shown == content else shown

    def _is_tracked(self, path: str) -> bool:
        real = below(self._source, path)
        top = repository_around(os.path.dirname(real) if path else real)
        if top is None:
            return False
        if top not in self._tracked:
            self._tracked[top] = _tracked_in(top, self.suspects, self._trust_until)
        return posixpath.relpath(real, top) in self._tracked[top]

    def find(self, folder: str = "") -> dict[str, bytes | None]:
        """Walks the host's folder. As `hidden_in`."""
        found: dict[str, bytes | None] = {}
        pending = [folder] if self._patterns else []
        while pending:
            folder = pending.pop()
            try:
                with os.scandir(below(self._source, folder)) as entries:
                    listed = [(it.name, it.is_dir(follow_symlinks=False)) for it in entries]
            except OSError:
                continue
            for name, is_directory in listed:
                path = f"{folder}/{name}" if folder else name
                if not self.note(found, path, is_directory) and is_directory:
                    pending.append(path)
        return found

    def note(self, found: dict[str, bytes | None], path: str, is_directory: bool) -> bool:
        """Adds an entry to `found` if it is hidden or redacted. True if it is hidden."""
        if self.hides(path, is_directory):
            found[path] = None
            return True
        if not is_directory and (shown := self.redacted(path)) is not None:
            found[path] = shown
        return False

    def visible_tree(self, covered: Container[str] = ()) -> Iterator[TreeEntry]:
        """The host's folder, as a sandbox may have a copy of it, less the paths in `covered`."""
        from . import host_tree

        def skip(path: str, is_directory: bool) -> bool:
            real = below(self._source, path)
            is_locked = not os.access(real, os.R_OK | os.X_OK * is_directory)
            if is_locked and not os.path.islink(real):
                return True  # another user's file must not keep the rest out
            return path in covered or self.hides(path, is_directory)

        for entry in host_tree.read_tree(self._source, skip=skip):
            if (
                entry.kind in ("file", "hardlink")
                and (shown := self.redacted(entry.path)) is not None
            ):
                entry = entry._replace(kind="file", size=len(shown), target="", chunks=(shown,))
            yield entry


def hidden_in(mount: Mount) -> dict[str, bytes | None]:
    """By path below the mount: `None` for what is hidden, or the content to show in its place."""
    return Hiding.of(mount).find()


def sparing_credentials(folder: str, entries: Iterable[TreeEntry]) -> Iterator[TreeEntry]:
    """For a download: leaves out a config that is only the host's own, less its credentials."""
    hiding = Hiding(folder, SECRET_FILES)
    for entry in entries:
        if entry.kind == "file" and (shown := hiding.redacted(entry.path)) is not None:
            if (content := b"".join(entry.chunks)) == shown:
                continue
            entry = entry._replace(chunks=(content,))
        yield entry


def is_hidden(mounts: Iterable[Mount], path: str) -> bool:
    """For an absolute path in the sandbox."""
    path = posixpath.normpath(path)
    for source, target, _, patterns in reversed(list(mounts)):
        if is_within(path, target):
            inner = path[len(target) + 1 :]
            return isinstance(source, str) and Hiding(source, tuple(patterns)).covers(inner)
    return False


def explanations(hidden: Iterable[str], output: bytes) -> bytes:
    """A line for each hidden file that a real program says it could not read."""
    import re

    lines = re.findall(
        rb"(?m)^(?=.*(?:No such file|Permission denied|not found)).*", output[-65536:]
    )
    named = {os.fsdecode(word) for word in re.findall(rb"[^\s/:'\"`]+", b" ".join(lines))}
    found = [path for path in hidden if path.rpartition("/")[2] in named]
    return os.fsencode("".join(f"anyshell: {path} {WHY}\n" for path in found[:8]))


def repository_around(folder: str) -> str | None:
    """The top of the host's working tree that holds `folder`."""
    while not os.path.lexists(below(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder


def _tracked_in(
    top: str, suspects: Callable[[str], bool], trust_until: int | None
) -> frozenset[str]:
    """The tracked files, and folders of such, with a suspect name. None if Git cannot say."""
    from anyshell.gitformat import Index, RepositoryError, git_directory
    from anyshell.gitformat.host import HostFiles

    files = HostFiles()
    try:
        if (directory := git_directory(files, top)) is None:
            return frozenset()
        if trust_until and os.stat(f"{directory}/index").st_ctime_ns > trust_until:
            return frozenset()
        index = Index.parse(files.read(f"{directory}/index") or b"")
    except (OSError, RepositoryError):
        return frozenset()
    paths = {*index.entries, *index.conflicts}
    folders = paths
    while folders := {path.rpartition("/")[0] for path in folders if "/" in path}:
        paths |= folders
    return frozenset(path for path in paths if suspects(path.rpartition("/")[2]))


def _start_of(real: str, size: int) -> bytes:
    """Nothing, unless it is a regular file that can be read."""
    try:
        with open(os.open(real, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            status = os.fstat(file.fileno())
            return file.read(min(size, status.st_size)) if stat.S_ISREG(status.st_mode) else b""
    except OSError:
        return b""


def _holds_private_key(real: str) -> bool:
    return b"PRIVATE KEY" in _start_of(real, _LARGEST_KEY)
