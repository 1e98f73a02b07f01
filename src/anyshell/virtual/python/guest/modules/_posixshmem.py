"""Shared memory, which WebAssembly interpreters cannot have. `multiprocessing` imports it."""

from typing import NoReturn

__all__ = ["shm_open", "shm_unlink"]


def shm_open(*_: object, **__: object) -> NoReturn:
    raise NotImplementedError("processes cannot share memory in this in-memory sandbox")


shm_unlink = shm_open
