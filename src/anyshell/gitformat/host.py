"""`Files` on the host's own disk. Code that runs for a sandbox must not import this."""

from __future__ import annotations

import os
from contextlib import suppress


class _HostReader:
    def __init__(self, path: str) -> None:
        self._file = open(path, "rb")  # noqa: SIM115

    def read(self, size: int, offset: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)

    def close(self) -> None:
        self._file.close()


class HostFiles:
    def read(self, path: str) -> bytes | None:
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as file:
            return file.read()

    def open(self, path: str) -> _HostReader:
        return _HostReader(path)

    def list(self, path: str) -> dict[str, bool]:
        try:
            with os.scandir(path) as entries:
                return {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        except (FileNotFoundError, NotADirectoryError):
            return {}

    def exists(self, path: str) -> bool:
        return os.path.exists(path)

    def write(self, path: str, data: bytes, mode: int = 0o666) -> None:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        lock = f"{path}.lock"  # the name that Git itself waits for
        descriptor = os.open(lock, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
            os.replace(lock, path)
        except BaseException:
            self.remove(lock)
            raise

    def remove(self, path: str) -> None:
        with suppress(OSError):
            (os.rmdir if os.path.isdir(path) else os.unlink)(path)
