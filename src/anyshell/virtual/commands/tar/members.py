"""Reading the members of an archive in one pass."""

from __future__ import annotations

import tarfile
from collections.abc import Iterator
from tarfile import BLOCKSIZE, TarInfo
from typing import IO, cast

from anyshell.virtual.kernel import CHUNK, Failure, OpenFile
from anyshell.virtual.lib.archives.codecs import Damage, Damaged, Source, decoded, detect
from anyshell.virtual.lib.streams import encode

from .headers import Outline, member_of, outline
from .job import FATAL, Job, fatal, full_name

_LETTERS = {"gzip": "z", "bzip2": "j", "xz": "J"}
_DAMAGE = {Damage.FOREIGN: "not in {} format", Damage.TRUNCATED: "unexpected end of file"}


class Members:
    def __init__(self, job: Job, file: OpenFile) -> None:
        self._job = job
        self.source = Source(self._chunks(file))
        self._start = self.end = 0
        """Where the last member ends."""
        self.is_compressed = False

    def close(self) -> None:
        """Lets go of the archive now. A cycle would keep its content until a collection."""
        self.source = Source(())

    def _chunks(self, file: OpenFile) -> Iterator[bytes]:
        job, raw = self._job, Source(file)
        try:
            codec = job.codec or detect(raw)
            if codec and not job.codec and job.archive == "-" and not file.seekable:
                raise fatal(f"Archive is compressed. Use -{_LETTERS[codec]} option")
            self.is_compressed = bool(codec)
            for chunk in decoded(job.process, codec, raw) if codec else raw:
                yield chunk
                job.process.check()
        except OSError as error:
            ending = "\ntar: At beginning of tape, quitting now" * (not raw.tell())
            raise fatal(f"{job.archive}: Cannot read: {error.strerror}{ending}") from None
        except Damaged as error:
            if error.damage is not Damage.TRAILING_GARBAGE:
                reason = _DAMAGE.get(error.damage, "invalid compressed data").format(codec)
                job.output.flush()
                job.process.write_error(f"\n{codec}: stdin: {reason}\n")
                raise fatal("Child returned status 1") from None

    def __iter__(self) -> Iterator[TarInfo]:
        try:
            for each in self._headers():
                if isinstance(each, tuple):
                    self.source.seek(self._start)
                yield member_of(each) if isinstance(each, tuple) else each
        except tarfile.TarError:
            raise _cut_short() from None

    def names(self) -> Iterator[bytes]:
        """As they are listed. Quicker than the members themselves."""
        for each in self._headers():
            if not isinstance(each, tuple):
                yield encode(full_name(each))
            else:
                yield each[1].rstrip(b"/") + b"/" if each[3] == tarfile.DIRTYPE else each[1]

    def _headers(self) -> Iterator[TarInfo | Outline]:
        job, source = self._job, self.source
        if not source.peek(1) and (job.archive == "-" or self.is_compressed):
            return
        try:
            archive = tarfile.TarFile(
                fileobj=cast(IO[bytes], source),
                encoding="utf-8",
                ignore_zeros="ignore-zeros" in job.options,
            )
        except (tarfile.TarError, ValueError):
            job.warn("This does not look like a tar archive")
            self._skip_damage()
            return
        try:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                self.end = archive.offset
                if member.size < 0 or self.end < source.tell():
                    raise fatal("Archive contains a member of negative size")
                yield member
                job.process.check()
                if archive.pax_headers.keys() <= {"comment"}:  # else they bear on every member
                    while plain := outline(source.peek_at(self.end, BLOCKSIZE)):
                        self._start = self.end + BLOCKSIZE
                        self.end = archive.offset = self._start + plain[2] + -plain[2] % BLOCKSIZE
                        yield plain
        except (tarfile.TarError, ValueError):
            raise _cut_short() from None
        if len(source.last_read) == BLOCKSIZE and source.last_read.strip(b"\0"):
            self._skip_damage()
        if self.is_compressed:
            source.seek(1 << 62)  # to the checksum

    def require_updatable(self) -> None:
        """Call this once all have been read."""
        if self.is_compressed:
            raise fatal("Cannot update compressed archives")
        if self._job.status:
            raise fatal("Cannot update a damaged archive")

    def _skip_damage(self) -> None:
        if len(self.source.last_read) == BLOCKSIZE:
            self._job.warn("Skipping to next header")
        self._job.status = FATAL

    def content(self, member: TarInfo) -> Iterator[bytes]:
        position = 0
        regions = cast(list[tuple[int, int]] | None, member.sparse) or [(0, member.size)]
        for start, size in [*regions, (member.size, 0)]:
            for at in range(position, start, CHUNK):
                yield bytes(min(start - at, CHUNK))
                self._job.process.check()
            position = max(position, start + size)
            while size > 0:
                if not (piece := self.source.read_some(size)):
                    self._job.warn("Unexpected EOF in archive")
                    raise _cut_short()
                size -= len(piece)
                yield piece


def _cut_short() -> Failure:
    return fatal("Unexpected EOF in archive")
