"""Changes as a patch in git's format."""

from __future__ import annotations

import base64
import hashlib
import io
import zlib
from collections.abc import Iterator

from anyshell.linediff import header_name, unified_hunks
from anyshell.sandbox.versions import Version

_LENGTHS = b" ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def _name(side: str, path: str) -> bytes:
    return header_name(side + path, quote_spaces=False).encode()


def _mode(version: Version) -> bytes:
    return (
        b"120000" if version.kind == "symlink" else b"100755" if version.mode & 0o100 else b"100644"
    )


def _object_id(version: Version | None) -> bytes:
    if version is None:
        return b"0" * 40
    blob = b"blob %d\0%b" % (len(version.data), version.data)
    return hashlib.sha1(blob, usedforsecurity=False).hexdigest().encode()


def _literal(data: bytes) -> Iterator[bytes]:
    yield b"literal %d\n" % len(data)
    packed = zlib.compress(data)
    for start in range(0, len(packed), 52):
        piece = packed[start : start + 52]
        yield b"%c%b\n" % (_LENGTHS[len(piece)], base64.b85encode(piece, pad=True))
    yield b"\n"


def file_patch(
    path: str, old: Version | None, new: Version | None, binary: bool
) -> Iterator[bytes]:
    """The lines for one file or link. Without `binary`, such content is only mentioned."""
    if old and new and old.kind != new.kind:
        yield from file_patch(path, old, None, binary)
        yield from file_patch(path, None, new, binary)
        return
    if old and new and old.data == new.data and _mode(old) == _mode(new):
        return  # git knows only the owner's execute bit
    yield b"diff --git %b %b\n" % (_name("a/", path), _name("b/", path))
    if old is None:
        assert new is not None
        yield b"new file mode %b\n" % _mode(new)
    elif new is None:
        yield b"deleted file mode %b\n" % _mode(old)
    elif _mode(old) != _mode(new):
        yield b"old mode %b\n" % _mode(old)
        yield b"new mode %b\n" % _mode(new)
        if old.data == new.data:
            return
    before, after = old.data if old else b"", new.data if new else b""
    is_binary = b"\0" in before or b"\0" in after
    ids = (_object_id(version)[: None if is_binary else 7] for version in (old, new))
    kept_mode = b" " + _mode(old) if old and new and _mode(old) == _mode(new) else b""
    yield b"index %b%b\n" % (b"..".join(ids), kept_mode)
    names = _name("a/", path) if old else b"/dev/null", _name("b/", path) if new else b"/dev/null"
    if is_binary and binary:
        yield b"GIT binary patch\n"
        yield from _literal(after)
        yield from _literal(before)
    elif is_binary:
        yield b"Binary files %b and %b differ\n" % names
    elif before != after:
        for mark, name in zip((b"---", b"+++"), names, strict=True):
            yield b"%b %b%b\n" % (mark, name, b"\t" * (b" " in name))
        yield from unified_hunks(io.BytesIO(before).readlines(), io.BytesIO(after).readlines())
