"""A shelf on an fsspec filesystem, such as S3. Its lock is a lease, which runs out unless renewed.

Leases are files numbered upwards. Whoever creates the next one holds it, so the filesystem must
refuse to create a file that exists, as S3, Google Cloud Storage and Azure do.
"""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from tempfile import NamedTemporaryFile, TemporaryFile
from threading import Event, Thread
from time import monotonic, time
from typing import IO, Any

from anyshell.errors import SandboxUnavailable

from .shelves import Shelf, Writer

LEASE_SECONDS = 30.0
_LEASE = "lease-"
_FREE = b"free"


class RemoteShelf(Shelf):
    def __init__(self, fs: Any, root: str, name: str) -> None:
        self._fs, self._folder = fs, f"{root.rstrip('/')}/{name[:2]}/{name}"
        self._token = os.urandom(8).hex()
        self._lease = ""
        self._first_try = monotonic()
        self._released = Event()
        self._renewer = Thread(target=self._renew, name="anyshell-lease", daemon=True)

    def _list(self) -> list[str]:
        self._fs.invalidate_cache(self._folder)
        try:
            paths = self._fs.ls(self._folder, detail=False)
        except FileNotFoundError:
            return []
        return sorted(path.rstrip("/").rpartition("/")[2] for path in paths)

    def _leases(self) -> list[str]:
        return [name for name in self._list() if name.startswith(_LEASE)]

    def _claim(self) -> bytes:
        return f"{self._token} {time() + LEASE_SECONDS}".encode()

    def _has_run_out(self, claim: bytes) -> bool:
        try:
            return float(claim.partition(b" ")[2]) < time()
        except ValueError:  # it is being written, or its writer died at that
            return monotonic() > self._first_try + LEASE_SECONDS

    def try_lock(self) -> bool:
        leases = self._leases()
        try:
            claim = self._fs.cat_file(f"{self._folder}/{leases[-1]}") if leases else _FREE
            if claim != _FREE and not self._has_run_out(claim):
                return False
            if not leases:
                self._fs.makedirs(self._folder, exist_ok=True)
            number = int(leases[-1].removeprefix(_LEASE)) + 1 if leases else 0
            self._lease = f"{_LEASE}{number:012}"
            self._fs.pipe_file(f"{self._folder}/{self._lease}", self._claim(), mode="create")
            if not self._is_held():
                return False
        except (FileExistsError, FileNotFoundError):
            return False
        self.was_abandoned = claim != _FREE
        for name in leases:
            self.remove(name)
        self._renewer.start()
        return True

    def _is_held(self) -> bool:
        if self._leases()[-1:] != [self._lease]:
            return False
        claim: bytes = self._fs.cat_file(f"{self._folder}/{self._lease}")
        return claim.startswith(self._token.encode())

    def _renew(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 4):
            with suppress(Exception):  # if it runs out meanwhile, `write` finds that
                self._fs.pipe_file(f"{self._folder}/{self._lease}", self._claim())

    def unlock(self) -> None:
        self._released.set()
        self._renewer.join()
        self._fs.pipe_file(f"{self._folder}/{self._lease}", _FREE)

    def names(self) -> list[str]:
        own = self._folder.rpartition("/")[2]  # an object store may list the folder itself
        return [name for name in self._list() if not name.startswith(_LEASE) and name != own]

    def read(self, name: str) -> IO[bytes]:
        file = TemporaryFile()  # noqa: SIM115
        try:
            with self._fs.open(f"{self._folder}/{name}", "rb") as remote:
                shutil.copyfileobj(remote, file, 8 << 20)
        except BaseException:
            file.close()
            raise
        return file

    def write(self, name: str, writer: Writer) -> int:
        draft = f"{self._folder}/.draft-{self._token}"
        with NamedTemporaryFile(prefix="anyshell-") as file:
            writer(file.file)
            file.flush()
            self._fs.put_file(file.name, draft)
            size = file.tell()
        if not self._is_held():
            raise SandboxUnavailable(
                "this sandbox was not saved: its lease ran out, and another process has taken it"
            )
        self._fs.mv(draft, f"{self._folder}/{name}")
        return size

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._fs.rm_file(f"{self._folder}/{name}")
