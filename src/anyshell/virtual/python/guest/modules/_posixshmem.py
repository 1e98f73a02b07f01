"""Named shared memory, which is a file that processes map."""

import os

__all__ = ["shm_open", "shm_unlink"]


def shm_open(name: str, flags: int, mode: int = 0o777) -> int:
    try:
        return os.open(f"/dev/shm/{name.lstrip('/')}", flags, mode)
    except OSError as error:
        error.filename = name
        raise


def shm_unlink(name: str) -> None:
    os.unlink(f"/dev/shm/{name.lstrip('/')}")
