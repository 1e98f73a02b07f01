"""The little that a repository needs from a file system."""

from __future__ import annotations

from typing import Protocol


class Reader(Protocol):
    """An open file that is too large to read whole."""

    def read(self, size: int, offset: int) -> bytes:
        """Fewer bytes than `size` only at the end of the file."""

    def close(self) -> None: ...


class Files(Protocol):
    def read(self, path: str) -> bytes | None:
        """The whole file, or `None` if there is no regular file at `path`."""

    def open(self, path: str) -> Reader: ...

    def list(self, path: str) -> dict[str, bool]:
        """Each name in a directory and whether it is a directory. Empty if there is none."""

    def exists(self, path: str) -> bool: ...

    def write(self, path: str, data: bytes, mode: int = 0o666) -> None:
        """Replaces the file in one step, and makes the directories above it."""

    def remove(self, path: str) -> None:
        """Removes a file or an empty directory, and otherwise does nothing."""


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
