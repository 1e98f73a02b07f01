"""One run of git: its output, its settings and the repository that it found."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from posixpath import dirname, join, normpath, relpath
from time import time
from typing import Any, TypeVar

from anyshell.gitformat import (
    EMPTY_TREE,
    NO_OBJECT,
    Commit,
    Config,
    LogEntry,
    ObjectStore,
    Person,
    Refs,
    Repository,
    git_directory,
)
from anyshell.gitformat.repository import is_git_directory
from anyshell.linediff import header_name
from anyshell.virtual.kernel import CHUNK, HOSTNAME, USER_NAME, Process
from anyshell.virtual.lib.streams import decode, encode

from .dates import exact_date, zone_at
from .errors import Fatal
from .files import SandboxFiles
from .settings import load_settings

T = TypeVar("T")
VERSION = "2.39.5"
"""The release of Git whose output this follows."""
_LOGGED_REFS = ("HEAD", "refs/heads/", "refs/remotes/", "refs/notes/")
_NO_REPOSITORY = "not a git repository (or any of the parent directories): .git"


class Git:
    def __init__(self, process: Process, env: dict[str, str], cwd: str) -> None:
        self.process = process
        self.env = env
        self.cwd = cwd
        self.files = SandboxFiles(process)
        self.check = process.check
        self._pending: list[bytes] = []
        self._pending_size = 0
        self._parts: dict[object, Any] = {}
        self._short: dict[tuple[str, int], str] = {}

    def the(self, part: Callable[[Git], T]) -> T:
        """This run's one instance of a class, such as the working tree."""
        if part not in self._parts:
            self._parts[part] = part(self)
        return self._parts[part]  # type: ignore[no-any-return]

    def forget(self) -> None:
        """For after another program has run, which may have changed anything."""
        self._parts.clear()
        self.__dict__.pop("config", None)
        if self.found:
            self.refs.refresh()
            self.objects.close()

    def elsewhere(self, folder: str) -> Git:
        """A run in another repository."""
        own = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
        return Git(self.process, {key: self.env[key] for key in self.env.keys() - own}, folder)

    def __enter__(self) -> Git:
        return self

    def __exit__(self, *_: object) -> None:
        if repo := self.__dict__.get("found"):
            repo.close()
        self._parts.clear()

    # Output

    def write(self, data: bytes) -> None:
        self._pending.append(data)
        self._pending_size += len(data)
        if self._pending_size > CHUNK // 8:
            self.flush()

    def say(self, text: str, end: str = "\n") -> None:
        self.write((text + end).encode("utf-8", "surrogateescape"))

    def flush(self) -> None:
        data, self._pending, self._pending_size = b"".join(self._pending), [], 0
        if data:
            self.process.write(data)

    def warn(self, text: str) -> None:
        self.flush()
        self.process.write_error(text + "\n")

    def report(self, text: str) -> None:
        self.flush()
        self.process.report(text, prefix=False)

    def quoted(self, path: str, *, spaces: bool = False) -> str:
        if path.isascii() or self.config.flag("core.quotepath", True):
            return header_name(path, quote_spaces=spaces)
        parts = re.split(r"([^\0-\x7f]+)", path)
        parts[::2] = [header_name(f" {part}")[2:-1] for part in parts[::2]]
        text = "".join(parts)
        return f'"{text}"' if text != path or (spaces and " " in path) else path

    # The repository

    def admit(self, size: int) -> None:
        if size:
            self.process.reserve(size)
        self.check()

    @cached_property
    def _places(self) -> tuple[str, str | None] | None:
        """The Git directory, and the folder in which it was found as `.git`."""
        if named := self.env.get("GIT_DIR"):
            directory = self.absolute(named)
            if directory.endswith("/.git"):
                directory = git_directory(self.files, dirname(directory)) or directory
            return (directory, self.cwd) if is_git_directory(self.files, directory) else None
        folder, ceilings = self.cwd, self.env.get("GIT_CEILING_DIRECTORIES", "").split(":")
        while True:
            if found := git_directory(self.files, folder):
                return found, folder
            if is_git_directory(self.files, folder):
                return folder, None
            if folder == "/" or (folder := dirname(folder)) in ceilings:
                return None

    @cached_property
    def found(self) -> Repository | None:
        return self._places and Repository(self.files, self._places[0], self.admit)

    @cached_property
    def repo(self) -> Repository:
        if self.found is None:
            named = self.env.get("GIT_DIR")
            raise Fatal(f"not a git repository: '{named}'" if named else _NO_REPOSITORY)
        return self.found

    @cached_property
    def objects(self) -> ObjectStore:
        repo = self.repo
        if "GIT_NO_REPLACE_OBJECTS" not in self.env and repo.refs.may_have("refs/replace/"):
            named = repo.refs.all("refs/replace/")
            repo.objects.replacements = {ref[13:]: oid for ref, oid in named.items()}
        return repo.objects

    @cached_property
    def loose(self) -> ObjectStore:
        """Somewhere to hold objects even outside a repository."""
        return self.objects if self.found else ObjectStore(self.files, "/dev/null", self.admit)

    @cached_property
    def refs(self) -> Refs:
        return self.repo.refs

    @cached_property
    def config(self) -> Config:
        return load_settings(self.files, self.env, self.found)

    @cached_property
    def top(self) -> str | None:
        """The root of the working tree, if there is one."""
        if named := self.env.get("GIT_WORK_TREE"):
            return self.absolute(named)
        if (repo := self.found) is None:
            return self.cwd  # for `apply` and `grep --no-index`, which need no repository
        if repo.directory == repo.common:
            if repo.config.flag("core.bare"):
                return None
            if named := repo.config.get("core.worktree"):
                return normpath(join(repo.directory, named))
        return self._places and self._places[1]

    @cached_property
    def root(self) -> str:
        """As `top`, with a slash at its end, for work that cannot do without."""
        if self.top is None:
            raise Fatal("this operation must be run in a work tree")
        return self.top.rstrip("/") + "/"

    @cached_property
    def prefix(self) -> str:
        """The working directory within the working tree: "" or "a/b/"."""
        here = self.cwd.rstrip("/") + "/"
        inside = self.found and self.top and here.startswith(self.root)
        return here[len(self.root) :] if inside else ""

    def absolute(self, path: str) -> str:
        return normpath(join(self.cwd, path))

    def relative(self, path: str) -> str:
        """A path of the repository as it is seen from the working directory."""
        if path.startswith(self.prefix):
            return path[len(self.prefix) :] or "./"
        return relpath(f"/{path}", f"/{self.prefix}") + "/" * path.endswith("/")

    def read_input(self, name: str) -> bytes:
        """A file that an argument names, or standard input for "-"."""
        if name == "-":
            return self.process.stdin.read_all()
        return self.process.read_file(join(self.cwd, name))

    def state(self, name: str) -> str | None:
        """A small file in the Git directory, such as MERGE_HEAD."""
        data = self.files.read(f"{self.repo.directory}/{name}")
        return None if data is None else decode(data)

    def set_state(self, name: str, text: str) -> None:
        self.files.write(f"{self.repo.directory}/{name}", encode(text))

    def drop_state(self, *names: str) -> None:
        for name in names:
            self.files.remove_tree(f"{self.repo.directory}/{name}")

    # Objects and refs

    @cached_property
    def abbreviation(self) -> int:
        setting = self.config.get("core.abbrev", "auto")
        if setting in ("no", "off", "false"):
            return 40
        if setting != "auto":
            return max(4, self.config.number("core.abbrev", 7))
        packed = sum(pack.count for pack in self.objects.packs) if self.found else 0
        return max(7, (packed.bit_length() + 1) // 2)

    def short(self, oid: str, length: int = 0) -> str:
        """The start of an id: `length` digits, or as many more as make it unique."""
        found = self._short.get((oid, length))
        if found is None:
            size = max(4, length or self.abbreviation)
            if size < 40 and self.found and oid != NO_OBJECT:
                rivals = self.objects.ids(oid[:size]) - {oid}
                while rivals and any(rival.startswith(oid[:size]) for rival in rivals):
                    size += 1
            found = self._short[oid, length] = oid[:size]
        return found

    @property
    def head(self) -> str | None:
        return self.refs.get("HEAD")

    @property
    def branch(self) -> str | None:
        """The current branch without `refs/heads/`, or `None` while HEAD is detached."""
        name = self.refs.follow("HEAD")[0]
        return None if name == "HEAD" else name.removeprefix("refs/heads/")

    def tree_of(self, commit: str | None) -> str:
        return self.objects.commit(commit).tree if commit else EMPTY_TREE

    def person(self, role: str) -> Person:
        """The "author" or "committer" of what is made now."""
        env, config, upper = self.env, self.config, role.upper()

        def field(key: str, default: str) -> str:
            value = env.get(f"GIT_{upper}_{key.upper()}")
            if value is None:
                value = config.get(f"{role}.{key}") or config.get(f"user.{key}", default)
            return re.sub("[<>\n]", "", value).strip(" \t.,:;\"'\\")

        name, email = field("name", USER_NAME), field("email", env.get("EMAIL") or _ADDRESS)
        if not name:
            raise Fatal(f"empty ident name (for <{email}>) not allowed")
        if date := env.get(f"GIT_{upper}_DATE"):
            return Person(name, email, *exact_date(date, env))
        now = int(time())
        return Person(name, email, now, zone_at(now, env))

    def write_commit(
        self, tree: str, parents: list[str], message: str, author: Person | None = None
    ) -> str:
        if "\0" in message:
            raise Fatal("a NUL byte in commit log message not allowed.")
        if tree == EMPTY_TREE:
            self.objects.write("tree", b"")
        people = author or self.person("author"), self.person("committer")
        return self.objects.write("commit", Commit.format(tree, parents, *people, message))

    def log_ref(self, name: str, old: str | None, new: str, why: str) -> None:
        wanted = self.config.get("core.logallrefupdates", str(self.top is not None)).lower()
        usual = wanted == "always" or (wanted != "false" and name.startswith(_LOGGED_REFS))
        if usual or name == "refs/stash" or self.files.exists(self.refs.log_path(name)):
            entry = LogEntry(old or NO_OBJECT, new, self.person("committer"), " ".join(why.split()))
            self.refs.add_to_log(name, entry)

    def set_ref(self, name: str, oid: str, why: str) -> None:
        """Moves a ref, or the one that it points to, and notes that in the logs."""
        name, old = self.refs.follow(name)
        if old != oid:
            self.refs.set(name, oid)
            self.log_ref(name, old, oid, why)
        if name != "HEAD" and self.refs.follow("HEAD")[0] == name:
            self.log_ref("HEAD", old, oid, why)

    def point_head(self, target: str, why: str) -> None:
        """Attaches HEAD to a ref, or detaches it at a commit."""
        old, is_ref = self.head, target.startswith("refs/")
        if is_ref or self.refs.stored("HEAD") != target:
            self.refs.set("HEAD", f"ref: {target}" if is_ref else target)
            if new := self.head:
                self.log_ref("HEAD", old, new, why)


_ADDRESS = f"{USER_NAME}@{HOSTNAME}"
