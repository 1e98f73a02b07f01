"""The two functions that `hashlib` takes from OpenSSL alone. `calls.passwords` answers."""

from errno import E2BIG
from operator import index
from typing import Any

from .host import ask

_USUAL_ROOM = 32 << 20


def pbkdf2_hmac(
    hash_name: str, password: Any, salt: Any, iterations: int, dklen: int | None = None
) -> bytes:
    """PBKDF2 with HMAC, as in RFC 8018."""
    import hmac

    password, salt = bytes(memoryview(password)), bytes(memoryview(salt))
    if index(iterations) < 1:
        raise ValueError("iteration value must be greater than 0.")
    if dklen is not None and index(dklen) < 1:
        raise ValueError("key length must be greater than 0.")
    keyed = hmac.new(password, None, hash_name)
    size = dklen or keyed.digest_size
    try:
        settings = hash_name, iterations, size, len(password)
        return bytes(ask("pbkdf2", *settings, data=password + salt))
    except OSError:  # it is too long a job for the host, which could not be interrupted
        key = b""
    while len(key) < size:
        block = salt + (len(key) // keyed.digest_size + 1).to_bytes(4, "big")
        mixed = 0
        for _ in range(iterations):
            mac = keyed.copy()
            mac.update(block)
            block = mac.digest()
            mixed ^= int.from_bytes(block)
        key += mixed.to_bytes(keyed.digest_size)
    return key[:size]


def scrypt(
    password: Any, *, salt: Any, n: int, r: int, p: int, maxmem: int = 0, dklen: int = 64
) -> bytes:
    """The scrypt function of RFC 7914."""
    password, salt = bytes(memoryview(password)), bytes(memoryview(salt))
    if index(n) < 2 or n & (n - 1):
        raise ValueError("n must be a power of 2.")
    if 128 * index(r) * (n + index(p) + 2) > (maxmem or _USUAL_ROOM):
        raise ValueError("[digital envelope routines] memory limit exceeded")
    try:
        return bytes(ask("scrypt", n, r, p, index(dklen), len(password), data=password + salt))
    except OSError as error:
        if error.errno == E2BIG:
            raise ValueError("n * r * p is past 2**24, this in-memory sandbox's limit") from None
        raise ValueError("Invalid parameter combination for n, r, p, maxmem.") from None
