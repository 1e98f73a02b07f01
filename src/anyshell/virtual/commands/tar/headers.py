"""Plain ustar headers, as POSIX lays them out. `tarfile` is slower, and handles all others."""

from __future__ import annotations

import struct
import tarfile
from collections.abc import Callable
from tarfile import TarInfo

from stringzilla import bytesum

from anyshell.virtual.lib.streams import decode

NAME_LENGTH = 100
_BLANK_CHECKSUM = 8 * ord(" ")
_WRITTEN = struct.Struct("100s24s24s8s356s")
_OUTLINE = struct.Struct("100s24x11sc12x7sxc100x6s82x155s")
_FIELDS = struct.Struct("100x8s8s8s12x12s9x100s8x32s32s")
_PLAIN_TYPES = frozenset({tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE})
_MAGICS = frozenset({b"ustar\0", b"ustar "})

Header = Callable[[bytes, int, int], bytes]
"""Makes a header from a name, a size and a time."""
Outline = tuple[bytes, bytes, int, bytes]
"""A plain header, with the name, the size of the content and the type that it gives."""


def headers_like(model: bytes) -> Header:
    """Makes headers that differ from `model` in name, size and time. Those must fit."""
    owners, rest = model[100:124], model[156:]
    known, pack = sum(owners) + _BLANK_CHECKSUM + sum(rest), _WRITTEN.pack

    def header(name: bytes, size: int, time: int) -> bytes:
        numbers = b"%011o\0%011o\0" % (size, time)
        return pack(name, owners, numbers, b"%06o\0 " % (known + bytesum(name + numbers)), rest)

    return header


def outline(header: bytes) -> Outline | None:
    """None unless the header is whole, sound, and all there is to say of its member."""
    try:
        name, size, after_size, checksum, kind, magic, prefix = _OUTLINE.unpack_from(header)
        size, checksum = int(size, 8), int(checksum.rstrip(b"\0"), 8)
    except (struct.error, ValueError):
        return None
    total = bytesum(header) - bytesum(header[148:156]) + _BLANK_CHECKSUM
    if total != checksum or kind not in _PLAIN_TYPES or magic not in _MAGICS:
        return None
    if after_size not in b"\0 " or size < 0 or (size and kind != tarfile.REGTYPE):
        return None
    name = name.partition(b"\0")[0]
    if prefix[0]:
        name = prefix.partition(b"\0")[0] + b"/" + name
    return header, name, size, kind


def member_of(plain: Outline) -> TarInfo:
    """Raises as `tarfile` does for a number that is none."""
    header, name, size, kind = plain
    mode, uid, gid, time, *texts = _FIELDS.unpack_from(header)
    member = TarInfo(decode(name.rstrip(b"/") if kind == tarfile.DIRTYPE else name))
    member.size, member.type = size, kind
    member.mode, member.uid, member.gid, member.mtime = map(_number, (mode, uid, gid, time))
    member.linkname, member.uname, member.gname = [decode(it.partition(b"\0")[0]) for it in texts]
    return member


def _number(field: bytes) -> int:
    try:
        return int(field.rstrip(b"\0"), 8)
    except ValueError:
        return tarfile.nti(field)  # type: ignore[attr-defined, no-any-return]
