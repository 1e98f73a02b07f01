"""Binary formats, known by their first bytes."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import NamedTuple

from anyshell.virtual.kernel.machine import PROGRAM_MAGIC
from anyshell.virtual.lib.dates import UTC, strftime
from anyshell.virtual.lib.streams import decode

OCTETS = "application/octet-stream"


class Verdict(NamedTuple):
    description: str
    mime: str = OCTETS
    charset: str = "binary"


def _gzip(head: bytes, tail: bytes) -> str:
    flags, time, effort, system = struct.unpack_from("<BIBB", head, 3)
    facts = ["gzip compressed data"]
    if flags & 0x0C == 0x08:
        facts.append('was "{}"'.format(decode(head[10:].partition(b"\0")[0])))
    if time:
        facts.append(f"last modified: {strftime('%c', UTC.local(time))}")
    facts += filter(None, [{2: "max compression", 4: "max speed"}.get(effort)])
    facts += filter(
        None, [{0: "from FAT filesystem (MS-DOS, OS/2, NT)", 3: "from Unix"}.get(system)]
    )
    if tail:
        facts.append(f"original size modulo 2^32 {int.from_bytes(tail, 'little')}")
    return ", ".join(facts)


def _png(head: bytes, tail: bytes) -> str:
    width, height, depth, color, interlaced = struct.unpack_from(">IIBBxxB", head, 16)
    colors = {0: " grayscale", 2: "/color RGB", 3: " colormap", 4: " gray+alpha", 6: "/color RGBA"}
    return (
        f"PNG image data, {width} x {height}, {depth}-bit{colors.get(color, '')}, "
        f"{'' if interlaced else 'non-'}interlaced"
    )


def _jpeg(head: bytes, tail: bytes) -> str:
    facts, at = ["JPEG image data"], 2
    if head[6:10] == b"JFIF":
        length, major, minor, unit, x, y = struct.unpack_from(">H5xBBBHH", head, 4)
        density = {0: "aspect ratio", 1: "resolution (DPI)"}.get(unit, "resolution (DPCM)")
        facts += [
            f"JFIF standard {major}.{minor:02}",
            density,
            f"density {x}x{y}",
            f"segment length {length}",
        ]
    while head[at : at + 1] == b"\xff" and at + 10 <= len(head):
        marker, length, precision, height, width, parts = struct.unpack_from(">xBHBHHB", head, at)
        if mode := {0xC0: "baseline", 0xC1: "extended sequential", 0xC2: "progressive"}.get(marker):
            facts += [mode, f"precision {precision}", f"{width}x{height}", f"components {parts}"]
            break
        at += length + 2
    return ", ".join(facts)


def _zip(head: bytes, tail: bytes) -> str:
    version, method = struct.unpack_from("<BxxxH", head, 4)
    name = {0: "store", 8: "deflate", 12: "bzip2", 14: "lzma"}.get(method, method)
    return f"Zip archive data, at least v{version / 10} to extract, compression method={name}"


def _sqlite(head: bytes, tail: bytes) -> str:
    counter, pages, cookie, schema, valid, version = struct.unpack_from(">II8xII44xII", head, 24)
    return (
        f"SQLite 3.x database, last written using SQLite version {version}, "
        f"file counter {counter}, database pages {pages}, cookie {cookie:#x}, schema {schema}, "
        f"UTF-8, version-valid-for {valid}"
    )


def _elf(head: bytes, tail: bytes) -> str:
    if head.startswith(PROGRAM_MAGIC):
        return "ELF 64-bit LSB executable, built into anyshell"
    if head[4] not in (1, 2):
        return f"ELF invalid class, unknown class {head[4]}"
    kind, machine = struct.unpack_from("<HH" if head[5] == 1 else ">HH", head, 16)
    what = {1: "relocatable", 2: "executable", 4: "core file"}.get(kind, "shared object")
    if kind == 3 and b"/ld-" in head[:4096]:
        what = "pie executable"
    processor = {3: "Intel 80386", 40: "ARM", 62: "x86-64", 183: "ARM aarch64"}.get(
        machine, "unknown"
    )
    order = "LSB" if head[5] == 1 else "MSB"
    return f"ELF {head[4] * 32}-bit {order} {what}, {processor}, version 1 (SYSV)"


def _gif(head: bytes, tail: bytes) -> str:
    return "GIF image data, version {}, {} x {}".format(
        decode(head[3:6]), *struct.unpack_from("<HH", head, 6)
    )


def _xz(head: bytes, tail: bytes) -> str:
    check = {0: "NONE", 1: "CRC32", 4: "CRC64", 10: "SHA-256"}.get(head[7], "unknown")
    return f"XZ compressed data, checksum {check}"


_OFFICE = "application/vnd.openxmlformats-officedocument."
_OFFICE_FORMATS = {
    b"word/": ("Word", "wordprocessingml.document"),
    b"xl/": ("Excel", "spreadsheetml.sheet"),
    b"ppt/": ("PowerPoint", "presentationml.presentation"),
}
# The offset and bytes that tell each, its media type, and its description or what makes that.
_FORMATS: list[tuple[int, bytes, str, str | Callable[[bytes, bytes], str]]] = [
    (0, b"\x1f\x8b", "application/gzip", _gzip),
    (
        0,
        b"BZh",
        "application/x-bzip2",
        lambda head, _: f"bzip2 compressed data, block size = {head[3]:c}00k",
    ),
    (0, b"\xfd7zXZ\0", "application/x-xz", _xz),
    (
        0,
        b"\x28\xb5\x2f\xfd",
        "application/zstd",
        "Zstandard compressed data (v0.8+), Dictionary ID: None",
    ),
    (
        0,
        b"7z\xbc\xaf\x27\x1c",
        "application/x-7z-compressed",
        lambda head, _: f"7-zip archive data, version {head[6]}.{head[7]}",
    ),
    (0, b"Rar!\x1a\x07", "application/x-rar", "RAR archive data"),
    (0, b"PK\3\4", "application/zip", _zip),
    (0, b"PK\5\6", "application/zip", "Zip archive data (empty)"),
    (257, b"ustar  \0", "application/x-tar", "POSIX tar archive (GNU)"),
    (257, b"ustar\0", "application/x-tar", "POSIX tar archive"),
    (0, b"!<arch>\n", "application/x-archive", "current ar archive"),
    (0, b"\x89PNG\r\n\x1a\n", "image/png", _png),
    (0, b"\xff\xd8\xff", "image/jpeg", _jpeg),
    (0, b"GIF87a", "image/gif", _gif),
    (0, b"GIF89a", "image/gif", _gif),
    (0, b"II*\0", "image/tiff", "TIFF image data, little-endian"),
    (0, b"MM\0*", "image/tiff", "TIFF image data, big-endian"),
    (8, b"WEBPVP8", "image/webp", "RIFF (little-endian) data, Web/P image"),
    (8, b"WAVEfmt", "audio/x-wav", "RIFF (little-endian) data, WAVE audio"),
    (0, b"ID3\3", "audio/mpeg", "Audio file with ID3 version 2.3.0"),
    (0, b"ID3\4", "audio/mpeg", "Audio file with ID3 version 2.4.0"),
    (0, b"OggS\0", "audio/ogg", "Ogg data"),
    (0, b"fLaC\0", "audio/flac", "FLAC audio bitstream data"),
    (4, b"ftypisom", "video/mp4", "ISO Media, MP4 Base Media v1 [ISO 14496-12:2003]"),
    (4, b"ftypmp42", "video/mp4", "ISO Media, MP4 v2 [ISO 14496-14]"),
    (0, b"%PDF-", "application/pdf", lambda head, _: f"PDF document, version {decode(head[5:8])}"),
    (0, b"SQLite format 3\0", "application/vnd.sqlite3", _sqlite),
    (0, b"PAR1\x15", OCTETS, "Apache Parquet"),
    (0, b"\x93NUMPY", OCTETS, lambda head, _: f"NumPy array, version {head[6]}.{head[7]}"),
    (0, b"\x89HDF\r\n\x1a\n", "application/x-hdf5", "Hierarchical Data Format (version 5) data"),
    (0, b"\x7fELF", "application/x-executable", _elf),
    (0, b"\0asm\1", "application/wasm", "WebAssembly (wasm) binary module version 0x1 (MVP)"),
    (0, b"\xca\xfe\xba\xbe\0", "application/x-java-applet", "compiled Java class data"),
    (
        0,
        b"MZ\x90\0",
        "application/vnd.microsoft.portable-executable",
        "PE32 executable, for MS Windows",
    ),
    (1, b"\r\r\n", "application/x-bytecode.python", "Byte-compiled Python module"),
    (0, b"wOF2\0", "font/woff2", "Web Open Font Format (Version 2)"),
    (0, b"-----BEGIN CERTIFICATE-----", "text/plain", "PEM certificate"),
    (0, b"-----BEGIN RSA PRIVATE", "text/plain", "PEM RSA private key"),
    (0, b"-----BEGIN OPENSSH PRIVATE", "text/plain", "OpenSSH private key"),
]


def identify_binary(head: bytes, tail: bytes) -> Verdict | None:
    """`tail` is the file's last four bytes, if they are known."""
    if head.startswith(b"PK\3\4") and b"[Content_Types].xml" in head:
        for folder, (program, mime) in _OFFICE_FORMATS.items():
            if folder in head:
                return Verdict(f"Microsoft {program} 2007+", _OFFICE + mime)
    for offset, magic, mime, description in _FORMATS:
        if head.startswith(magic, offset):
            try:
                return Verdict(
                    description if isinstance(description, str) else description(head, tail), mime
                )
            except (struct.error, IndexError):
                return None
    return None
