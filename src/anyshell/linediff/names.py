"""File names in the headers of a patch, which are in C's quotes where they need to be."""

import re

_LETTERS = dict(zip(b'\a\b\t\n\v\f\r"\\', 'abtnvfr"\\', strict=True))
_BYTES = {letter.encode(): bytes([byte]) for byte, letter in _LETTERS.items()}
QUOTED = rb'"(?:[^"\\]|\\.)*"'


def header_name(name: str) -> str:
    if not re.search(r'[^!-\x7f]|["\\]', name):
        return name
    spelled = (
        f"\\{_LETTERS[byte]}"
        if byte in _LETTERS
        else chr(byte)
        if 31 < byte < 128
        else f"\\{byte:03o}"
        for byte in name.encode("utf-8", "surrogateescape")
    )
    return f'"{"".join(spelled)}"'


def read_name(written: bytes) -> str:
    def meaning(escape: re.Match[bytes]) -> bytes:
        code = escape[1]
        return bytes([int(code, 8)]) if len(code) == 3 else _BYTES.get(code, code)

    if re.fullmatch(QUOTED, written):
        written = re.sub(rb"\\([0-3][0-7]{2}|.)", meaning, written[1:-1])
    return written.decode("utf-8", "surrogateescape")
