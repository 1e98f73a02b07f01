"""File names in the headers of a patch, which are in C's quotes where they need to be."""

import re

_LETTERS = dict(zip(b'\a\b\t\n\v\f\r"\\', 'abtnvfr"\\', strict=True))
_BYTES = {letter.encode(): bytes([byte]) for byte, letter in _LETTERS.items()}
QUOTED = rb'"(?:[^"\\]|\\.)*"'


def header_name(name: str, *, quote_spaces: bool = True) -> str:
    """GNU diff quotes a name for a space in it, and git does not."""
    if not re.search(r'[^ -\x7f]|["\\]', name) and not (quote_spaces and " " in name):
        return name
    return '"' + "".join(map(_spelled, name.encode("utf-8", "surrogateescape"))) + '"'


def _spelled(byte: int) -> str:
    if byte in _LETTERS:
        return f"\\{_LETTERS[byte]}"
    return chr(byte) if 31 < byte < 128 else f"\\{byte:03o}"


def read_name(written: bytes) -> str:
    def meaning(escape: re.Match[bytes]) -> bytes:
        code = escape[1]
        return bytes([int(code, 8)]) if len(code) == 3 else _BYTES.get(code, code)

    if re.fullmatch(QUOTED, written):
        written = re.sub(rb"\\([0-3][0-7]{2}|.)", meaning, written[1:-1])
    return written.decode("utf-8", "surrogateescape")
