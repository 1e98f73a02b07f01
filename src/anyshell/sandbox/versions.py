"""What a file was and is: the terms in which two states of a tree are compared."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from stat import S_IFDIR, S_IFLNK, S_IFREG
from typing import Literal, NamedTuple

from .trees import is_within

Kind = Literal["file", "directory", "symlink"]
KINDS: dict[int, Kind] = {S_IFREG: "file", S_IFDIR: "directory", S_IFLNK: "symlink"}


class OnDisk(NamedTuple):
    """Content that is read when it is needed."""

    size: int
    chunks: Callable[[], Iterator[bytes]]


class Version(NamedTuple):
    """A file, folder or link at one moment."""

    kind: Kind
    mode: int
    content: bytes | OnDisk = b""
    mtime_ns: int = 0

    @property
    def data(self) -> bytes:
        """A file's content or a link's target."""
        return b"".join(self.chunks())

    @property
    def size(self) -> int:
        """The length of `data`."""
        return len(self.content) if isinstance(self.content, bytes) else self.content.size

    def chunks(self) -> Iterable[bytes]:
        """`data` in pieces, for a file too large to hold."""
        return (self.content,) if isinstance(self.content, bytes) else self.content.chunks()

    def digest(self) -> str:
        """The SHA-256 of `data`, in hex."""
        from hashlib import sha256

        digest = sha256()
        for chunk in self.chunks():
            digest.update(chunk)
        return digest.hexdigest()


def same_content(left: Version, right: Version) -> bool:
    if left.kind != right.kind or left.size != right.size:
        return False
    if isinstance(left.content, bytes) or isinstance(right.content, bytes):
        return left.data == right.data
    if left.content is right.content:
        return True
    others, held = iter(right.chunks()), b""
    for chunk in left.chunks():
        while len(held) < len(chunk) and (more := next(others, b"")):
            held += more
        if not held.startswith(chunk):
            return False
        held = held[len(chunk) :]
    return True


def same(left: Version | None, right: Version | None) -> bool:
    """Times do not count, nor the mode of a link, nor the bits that applying leaves alone."""
    if left is None or right is None:
        return left is right
    modes_agree = left.kind == "symlink" or not (left.mode ^ right.mode) & 0o777
    return modes_agree and same_content(left, right)


class Change(NamedTuple):
    """One path, with what it held and what it holds. `None` means that it did not exist."""

    path: str
    """Relative to the folder that was compared."""
    old: Version | None
    new: Version | None
    stale: bool = False
    """`old` is a version of the host's that the sandbox's work does not build on."""

    @property
    def status(self) -> Literal["added", "modified", "deleted"]:
        """What became of the path."""
        return "added" if self.old is None else "deleted" if self.new is None else "modified"


class Outline(NamedTuple):
    """What is known of a version before it is read."""

    kind: Kind
    size: int


class Comparison(ABC):
    """The paths that a sandbox has touched since a checkpoint. No content is read until `load`."""

    outlines: dict[str, tuple[Outline | None, Outline | None]]
    """By path: the old and the new. They may turn out to be the same."""
    unreadable: list[str]
    """What could not be read, and so is in no change."""

    @abstractmethod
    def load(self, paths: Iterable[str]) -> Iterator[Change]: ...


class Checkpoint:
    """A state of a folder in the sandbox, to compare with or return to."""

    root: str
    workdir = ""
    """That of the sandbox which made it."""

    def within(self, workdir: str) -> Checkpoint:
        """This checkpoint for a fork, whose working directory may be another."""
        if self.workdir in ("", workdir) or not is_within(self.root, self.workdir):
            return self
        moved = object.__new__(type(self))
        vars(moved).update(
            vars(self), root=workdir + self.root[len(self.workdir) :], workdir=workdir
        )
        return moved
