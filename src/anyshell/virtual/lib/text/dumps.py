"""What od, hexdump, xxd and strings share: a window on their input, cut into rows."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Iterator
from stat import S_IFREG

from anyshell.virtual.kernel import CHUNK, Failure, OpenFile, Process

CONTROL_NAMES = (
    "nul soh stx etx eot enq ack bel bs ht nl vt ff cr so si "
    "dle dc1 dc2 dc3 dc4 nak syn etb can em sub esc fs gs rs us sp"
)
C_ESCAPES = dict(zip(b"\0\a\b\f\n\r\t\v", "0abfnrtv", strict=True))
PRINTABLE = bytes(byte if 32 <= byte < 127 else ord(".") for byte in range(256))


def window(
    process: Process,
    files: Iterable[tuple[str, OpenFile]],
    skip: int,
    limit: int | None,
    *,
    must_reach: bool = False,
) -> Generator[bytes, None, None]:
    """At most `limit` bytes of the files as one stream, after `skip`. Close it, to close them."""
    wanted = 1 << 64 if limit is None else limit
    for _, file in files:
        if skip and file.kind == S_IFREG:
            step = min(skip, max(0, file.stat().st_size - file.seek(0, os.SEEK_CUR)))
            file.seek(step, os.SEEK_CUR)
            skip -= step
        while skip and (chunk := file.read(min(skip, CHUNK))):
            skip -= len(chunk)
            process.check()
        while wanted and (chunk := file.read(min(wanted, CHUNK // 4))):
            wanted -= len(chunk)
            yield chunk
            process.check()
    if skip and must_reach:
        raise Failure("cannot skip past end of combined input")


def regroup(chunks: Iterable[bytes], unit: int) -> Iterator[bytes]:
    """The same bytes in multiples of `unit`, and then whatever is left."""
    held: list[bytes] = []
    size = 0
    for chunk in chunks:
        held.append(chunk)
        size += len(chunk)
        if size >= unit:
            data = b"".join(held)
            size %= unit
            held = [data[len(data) - size :]] if size else []
            yield data[: len(data) - size]
    if size:
        yield b"".join(held)


def unbroken(
    process: Process, chunks: Iterable[bytes], members: bytes, offset: int = 0
) -> Iterator[tuple[int, bytes]]:
    """The same bytes, each stretch at its offset, never cut within a run of `members`."""
    held: list[bytes] = []
    size = 0
    for chunk in chunks:
        if head := chunk.rstrip(members):
            yield offset, b"".join([*held, head])
            offset, held, size = offset + size + len(head), [], 0
        held.append(chunk[len(head) :])
        size += len(held[-1])
        process.reserve(size)
    yield offset, b"".join(held)


def rows(
    chunks: Iterable[bytes], width: int, offset: int, squeeze: bool
) -> Iterator[tuple[int, bytes | None]]:
    """Each row at its offset, `None` for a run of repeats, and last an empty row at the end."""
    previous, repeating = b"", False
    for data in regroup(chunks, width):
        if repeating and data == previous * (len(data) // width):
            offset += len(data)
            continue
        for start in range(0, len(data), width):
            row = data[start : start + width]
            if not squeeze or row != previous:
                yield offset + start, row
                previous, repeating = row, False
            elif not repeating:
                yield offset + start, None
                repeating = True
        offset += len(data)
    yield offset, b""
