"""Changes as a patch in git's format."""

from __future__ import annotations

import base64
import hashlib
import io
import zlib
from collections.abc import Iterable, Iterator
from math import ceil

from anyshell.linediff import compare_lines, header_name, unified_hunks
from anyshell.sandbox.versions import Change, Version, same_content

_BAR = 40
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
    digest = hashlib.sha1(b"blob %d\0" % version.size, usedforsecurity=False)
    for chunk in version.chunks():
        digest.update(chunk)
    return digest.hexdigest().encode()


def _is_binary(*versions: Version | None) -> bool:
    return any(b"\0" in chunk for it in versions if it for chunk in it.chunks())


def _lines(version: Version | None) -> list[bytes]:
    return io.BytesIO(version.data).readlines() if version else []


def _literal(data: bytes) -> Iterator[bytes]:
    yield b"literal %d\n" % len(data)
    packed = zlib.compress(data)
    for start in range(0, len(packed), 52):
        piece = packed[start : start + 52]
        yield b"%c%b\n" % (_LENGTHS[len(piece)], base64.b85encode(piece, pad=True))
    yield b"\n"


def file_patch(
    path: str,
    old: Version | None,
    new: Version | None,
    binary: bool,
    rename: tuple[str, int] | None = None,
) -> Iterator[bytes]:
    """The lines for one file or link. Without `binary`, such content is only mentioned."""
    if old and new and old.kind != new.kind:
        yield from file_patch(path, old, None, binary)
        yield from file_patch(path, None, new, binary)
        return
    is_intact = old and new and same_content(old, new)
    if old and new and is_intact and _mode(old) == _mode(new) and not rename:
        return  # git knows only the owner's execute bit
    names = _name("a/", rename[0] if rename else path), _name("b/", path)
    yield b"diff --git %b %b\n" % names
    if old is None:
        assert new is not None
        yield b"new file mode %b\n" % _mode(new)
    elif new is None:
        yield b"deleted file mode %b\n" % _mode(old)
    elif _mode(old) != _mode(new):
        yield b"old mode %b\n" % _mode(old)
        yield b"new mode %b\n" % _mode(new)
    if rename:
        yield b"similarity index %d%%\n" % rename[1]
        yield b"rename from %b\nrename to %b\n" % (_name("", rename[0]), _name("", path))
    if is_intact:
        return
    is_binary = _is_binary(old, new)
    ids = (_object_id(version)[: None if is_binary else 7] for version in (old, new))
    kept_mode = b" " + _mode(old) if old and new and _mode(old) == _mode(new) else b""
    yield b"index %b%b\n" % (b"..".join(ids), kept_mode)
    names = names[0] if old else b"/dev/null", names[1] if new else b"/dev/null"
    if is_binary and binary:
        yield b"GIT binary patch\n"
        yield from _literal(new.data if new else b"")
        yield from _literal(old.data if old else b"")
    elif is_binary:
        yield b"Binary files %b and %b differ\n" % names
    elif (old and old.size) or (new and new.size):
        for mark, name in zip((b"---", b"+++"), names, strict=True):
            yield b"%b %b%b\n" % (mark, name, b"\t" * (b" " in name))
        yield from unified_hunks(_lines(old), _lines(new))


def diffstat(changes: Iterable[tuple[Change, tuple[str, int] | None]]) -> Iterator[str]:
    rows: list[tuple[str, int, int, str]] = []
    for (path, old, new, _), rename in changes:
        name = " => ".join(
            _name("", it).decode() for it in ([rename[0], path] if rename else [path])
        )
        if old and new and same_content(old, new):
            rows.append((name, 0, 0, ""))
        elif _is_binary(old, new):
            rows.append(
                (name, 0, 0, f"Bin {old.size if old else 0} -> {new.size if new else 0} bytes")
            )
        else:
            runs = compare_lines(_lines(old), _lines(new))
            added = sum(run.new_end - run.new_start for run in runs)
            rows.append((name, added, sum(run.old_end - run.old_start for run in runs), ""))
    most = max((added + removed for _, added, removed, _ in rows), default=0)
    width, scale = max((len(row[0]) for row in rows), default=0), min(1, _BAR / (most or 1))
    for name, added, removed, other in rows:
        bar = "+" * ceil(added * scale) + "-" * ceil(removed * scale)
        yield f"{name:{width}} | {other or f'{added + removed:{len(str(most))}} {bar}'}".rstrip()
    counts = len(rows), sum(row[1] for row in rows), sum(row[2] for row in rows)
    words = "file{} changed", "insertion{}(+)", "deletion{}(-)"
    pairs = zip(counts, words, strict=True)
    yield ", ".join(f"{count} {word.format('s' * (count != 1))}" for count, word in pairs)
