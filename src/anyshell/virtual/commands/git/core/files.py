"""The sandbox's files, as a repository wants them."""

from __future__ import annotations

from stat import S_IFDIR, S_IFREG

from anyshell.virtual.kernel import OpenFile, Process

_BLOCK = 1 << 15
_MOST_BLOCKS = 256


class _Reader:
    """Keeps blocks, since the objects that a walk wants lie close together in a pack."""

    def __init__(self, file: OpenFile) -> None:
        self._file = file
        self._blocks: dict[int, bytes] = {}

    def read(self, size: int, offset: int) -> bytes:
        number, start = divmod(offset, _BLOCK)
        if start + size > _BLOCK:
            self._file.seek(offset)
            return self._file.read_exactly(size)
        block = self._blocks.get(number)
        if block is None:
            if len(self._blocks) >= _MOST_BLOCKS:
                self._blocks.clear()
            self._file.seek(number * _BLOCK)
            block = self._blocks[number] = self._file.read_exactly(_BLOCK)
        return block[start : start + size]

    def close(self) -> None:
        self._file.close()


class SandboxFiles:
    def __init__(self, process: Process) -> None:
        self._process = process

    def read(self, path: str) -> bytes | None:
        if self._process.kind(path) != S_IFREG:
            return None
        return self._process.read_file(path)

    def open(self, path: str) -> _Reader:
        if self._process.kind(path) != S_IFREG:
            raise FileNotFoundError(2, "No such file or directory", path)
        return _Reader(self._process.open(path))

    def list(self, path: str) -> dict[str, bool]:
        try:
            return {entry.name: entry.kind == S_IFDIR for entry in self._process.scandir(path)}
        except (FileNotFoundError, NotADirectoryError):
            return {}

    def exists(self, path: str) -> bool:
        return self._process.exists(path)

    def write(self, path: str, data: bytes, mode: int = 0o666) -> None:
        process = self._process
        draft = f"{path}.{process.pid}.lock"
        process.makedirs(path.rpartition("/")[0] or ".")
        try:
            process.write_file(draft, data, mode=mode)
            if process.kind(path, False) == S_IFDIR:
                process.rmdir(path)
            process.rename(draft, path)
        except BaseException:
            self.remove(draft)
            raise

    def remove(self, path: str) -> None:
        process = self._process
        try:
            if kind := process.kind(path, False):
                (process.rmdir if kind == S_IFDIR else process.unlink)(path)
        except OSError:
            if kind != S_IFDIR:
                raise

    def remove_tree(self, path: str) -> None:
        self._process.check()
        if self._process.kind(path, False) == S_IFDIR:
            for name in self.list(path):
                self.remove_tree(f"{path}/{name}")
        self.remove(path)
