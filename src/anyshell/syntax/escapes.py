"""The meaning of `$'...'`."""

import re

_ESCAPE = (
    rb"(?s)\\([0-7]{1,3}|x\{[0-9a-fA-F]*\}?|x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}"
    rb"|U[0-9a-fA-F]{1,8}|c\\\\|c.|.)"
)
_SINGLE = dict(zip(b"abeEfnrtv\\'\"?", b"\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


def encode_code_point(number: int) -> bytes:
    """UTF-8 in its first form, which reached 31 bits."""
    if number < 0x80:
        return bytes([number])
    if number >= 1 << 31:
        return b""
    size = (number.bit_length() + 3) // 5
    tail = [0x80 | (number >> 6 * place) & 0x3F for place in reversed(range(size - 1))]
    return bytes([(0xFF00 >> size) & 0xFF | number >> 6 * (size - 1), *tail])


def _meaning(match: re.Match[bytes]) -> bytes:
    escape = match[1]
    first = escape[:1]
    if first in b"01234567":
        return bytes([int(escape, 8) & 0xFF])
    if len(escape) == 1:
        return bytes([_SINGLE[escape[0]]]) if escape[0] in _SINGLE else match[0]
    if first == b"x":
        return bytes([int(escape.strip(b"x{}") or b"0", 16) & 0xFF])
    if first == b"c":
        return b"\x7f" if escape == b"c?" else bytes([escape[1] & 0x1F])
    return encode_code_point(int(escape[1:], 16))


def decode_ansi_c(text: str) -> str:
    """The value of `$'text'`, which ends at its first NUL."""
    if "\\" not in text:
        return text
    data = re.sub(_ESCAPE, _meaning, text.encode("utf-8", "surrogateescape"))
    return data.partition(b"\0")[0].decode("utf-8", "surrogateescape")
