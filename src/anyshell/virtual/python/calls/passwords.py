"""Password hashing, which is slow by design and far slower without the processor's help."""

from __future__ import annotations

import hashlib
from errno import E2BIG

from anyshell.virtual.kernel import os_error
from anyshell.virtual.wasm.interpreter import Thread

from .services import service

# Nothing can interrupt these calls, so each is kept to a few seconds.
_MOST_ROUNDS = 1 << 22
_MOST_BLOCKS = 1 << 24
_LONGEST_KEY = 1 << 20


@service
def pbkdf2(thread: Thread, name: str, rounds: int, size: int, split: int, data: bytes) -> bytes:
    """`data` is the password and then the salt."""
    if max(rounds, 64) * -(-size // hashlib.new(name).digest_size) > _MOST_ROUNDS:
        raise os_error(E2BIG)
    password, salt = data[:split], data[split:]
    return thread.waiter.offload(lambda: hashlib.pbkdf2_hmac(name, password, salt, rounds, size))


@service
def scrypt(thread: Thread, n: int, r: int, p: int, size: int, split: int, data: bytes) -> bytes:
    if not 0 < n * r * p <= _MOST_BLOCKS or size > _LONGEST_KEY:
        raise os_error(E2BIG)
    room = 128 * r * (n + p + 2)
    thread.process.reserve(room)
    return thread.waiter.offload(
        lambda: hashlib.scrypt(
            data[:split], salt=data[split:], n=n, r=r, p=p, maxmem=room + 4096, dklen=size
        )
    )
