"""Branches, tags and other names for objects, and their logs."""

from __future__ import annotations

import re
from functools import cached_property
from typing import NamedTuple

from .errors import DamagedRepository, RepositoryError
from .files import Files, decode, encode
from .objects import Person

_FORBIDDEN = re.compile(
    r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|(?:^|/)(?:[./]|$)|\.lock(?:/|$)|\.$|^@$"
)
_ID = re.compile(r"[0-9a-f]{40}(?=\s|$)")
_PACKED = re.compile(r"(?m)^([0-9a-f]{40}) (\S+)$(?:\n\^([0-9a-f]{40}))?")
_LOGGED = re.compile(r"(?m)^([0-9a-f]{40}) ([0-9a-f]{40}) ([^\t\n]*)\t?(.*)$")
_PER_WORKTREE = ("refs/bisect/", "refs/worktree/", "refs/rewritten/")
_LONGEST_CHAIN = 5


def is_valid_ref(name: str) -> bool:
    """By the rules of git-check-ref-format(1), apart from the need for a slash."""
    return not _FORBIDDEN.search(name)


class LogEntry(NamedTuple):
    old: str
    new: str
    who: Person
    message: str

    def __str__(self) -> str:
        message = f"\t{self.message}" if self.message else ""
        return f"{self.old} {self.new} {self.who}{message}\n"


class Refs:
    def __init__(self, files: Files, directory: str, common: str) -> None:
        self._files = files
        self._directory = directory
        self._common = common
        self._packed: dict[str, str] | None = None
        self._peeled: dict[str, str] = {}

    def _home(self, name: str) -> str:
        shared = name.startswith("refs/") and not name.startswith(_PER_WORKTREE)
        return self._common if shared else self._directory

    @cached_property
    def _packed_data(self) -> bytes:
        return self._files.read(f"{self._common}/packed-refs") or b""

    def may_have(self, prefix: str) -> bool:
        """A quick look for refs in a folder, which parses nothing."""
        loose = self._files.exists(f"{self._common}/{prefix}")
        return loose or b" " + encode(prefix) in self._packed_data

    @property
    def packed(self) -> dict[str, str]:
        if self._packed is None:
            text = decode(self._packed_data)
            entries = _PACKED.findall(text)
            self._packed = {name: oid for oid, name, _ in entries}
            is_complete = " fully-peeled " in text.partition("\n")[0]
            self._peeled = {oid: end or oid for oid, _, end in entries if end or is_complete}
        return self._packed

    def peeled(self, oid: str) -> str | None:
        """What a ref's object leads to once tags are followed, if the packed refs say so."""
        return self._peeled.get(oid) if self.packed else None

    def refresh(self) -> None:
        """For after another program may have changed them."""
        self._packed = None
        self.__dict__.pop("_packed_data", None)

    def stored(self, name: str) -> str | None:
        """An id, or `ref: ` and another name, or `None` if it is absent or broken."""
        if not is_valid_ref(name):
            return None
        data = self._files.read(f"{self._home(name)}/{name}")
        if data is None:
            return self.packed.get(name) if name.startswith("refs/") else None
        text = decode(data[:4096])
        if text.startswith("ref:"):
            return f"ref: {text[4:].strip()}"
        found = _ID.match(text)
        return found[0] if found else None

    def follow(self, name: str) -> tuple[str, str | None]:
        """The name at the end of any symbolic refs, and its id if it has one."""
        for _ in range(_LONGEST_CHAIN):
            value = self.stored(name)
            if value is None or not value.startswith("ref: "):
                return name, value
            name = value[5:]
        raise DamagedRepository(f"the symbolic ref {name} leads in a circle")

    def get(self, name: str) -> str | None:
        return self.follow(name)[1]

    def is_broken(self, name: str) -> bool:
        """Whether it has a file that holds no id."""
        path = f"{self._home(name)}/{name}"
        return is_valid_ref(name) and not self.stored(name) and self._files.read(path) is not None

    def all(self, prefix: str = "refs/") -> dict[str, str]:
        """The id of each ref below `prefix`, which ends in a slash, in the order of names."""
        found = {name: oid for name, oid in self.packed.items() if name.startswith(prefix)}
        for home in {self._common, self._directory}:
            pending = [prefix]
            while pending:
                folder = pending.pop()
                for name, is_directory in self._files.list(f"{home}/{folder}").items():
                    if is_directory:
                        pending.append(f"{folder}{name}/")
                    elif oid := self.get(folder + name):
                        found[folder + name] = oid
                    else:
                        found.pop(folder + name, None)
        return {name: found[name] for name in sorted(found, key=encode)}

    def clash(self, name: str) -> str | None:
        """A ref that keeps this one from being made, as `a` does `a/b`."""
        parts = name.split("/")
        for length in range(2, len(parts)):
            if self.stored(above := "/".join(parts[:length])):
                return above
        return next(iter(self.all(f"{name}/")), None) if name.startswith("refs/") else None

    def set(self, name: str, value: str) -> None:
        """Gives `name` itself an id, or `ref: ` and another name."""
        if not is_valid_ref(name):
            raise RepositoryError(f"refusing to update ref with bad name '{name}'")
        if self.stored(name) is None and (other := self.clash(name)):
            raise RepositoryError(
                f"cannot lock ref '{name}': '{other}' exists; cannot create '{name}'"
            )
        self._files.write(f"{self._home(name)}/{name}", encode(value + "\n"))

    def pack(self, refs: dict[str, str], peeled: dict[str, str]) -> None:
        """Makes `refs` the packed ones. `peeled` has what each annotated tag leads to."""
        lines = ["# pack-refs with: peeled fully-peeled sorted \n"]
        for name in sorted(refs, key=encode):
            lines += f"{refs[name]} {name}\n", f"^{peeled[name]}\n" if name in peeled else ""
        self._files.write(f"{self._common}/packed-refs", encode("".join(lines)))
        self.refresh()

    def delete(self, name: str) -> None:
        """Removes `name` itself, and its log."""
        if not is_valid_ref(name):
            raise RepositoryError(f"refusing to delete ref with bad name '{name}'")
        if name in self.packed:
            path = f"{self._common}/packed-refs"
            entry = rb"(?m)^[0-9a-f]{40} %b\n(?:\^.*\n)?" % re.escape(encode(name))
            self._files.write(path, re.sub(entry, b"", self._files.read(path) or b""))
            self.refresh()
        parts, home = name.split("/"), self._home(name)
        for length in range(len(parts), min(2, len(parts) - 1), -1):
            for top in (home, f"{home}/logs"):
                if (
                    length == len(parts)
                    or self._files.read(f"{top}/{'/'.join(parts[:length])}") is None
                ):
                    self._files.remove("/".join([top, *parts[:length]]))

    def log_path(self, name: str) -> str:
        return f"{self._home(name)}/logs/{name}"

    def log(self, name: str) -> list[LogEntry]:
        """The oldest entry first."""
        text = decode(self._files.read(self.log_path(name)) or b"")
        entries = _LOGGED.findall(text)
        return [LogEntry(old, new, Person.parse(who), why) for old, new, who, why in entries]

    def write_log(self, name: str, entries: list[LogEntry]) -> None:
        self._files.write(self.log_path(name), encode("".join(map(str, entries))))

    def add_to_log(self, name: str, entry: LogEntry) -> None:
        path = self.log_path(name)
        self._files.write(path, (self._files.read(path) or b"") + encode(str(entry)))
