from __future__ import annotations

from collections.abc import Mapping
from stat import S_IFDIR, S_IFREG
from typing import ClassVar
from zlib import crc32

from anyshell.virtual.kernel import OpenFile, Process, Stat
from anyshell.virtual.lib.archives.codecs import (
    Damage,
    Encoder,
    GzipHeader,
    Source,
    decoded,
    detect,
    encoder,
    read_gzip_header,
)
from anyshell.virtual.lib.archives.compressing import ERROR, WARNING, Compressor, declare
from anyshell.virtual.lib.dates import NANOSECONDS, strftime, zone_of
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.paths import base_name
from anyshell.virtual.lib.streams import decode, encode
from anyshell.virtual.lib.walking import Step, Walk

_VERBOSE_HEADING = "method  crc     date  time  "
_FRAME = 18
"""The bytes of a header without a name, and of the trailer."""


class _Gzip(Compressor):
    codec = "gzip"
    stdin_name = "stdin"
    suffixes: ClassVar = {
        ".gz": "",
        ".z": "",
        ".taz": ".tar",
        ".tgz": ".tar",
        "-gz": "",
        "-z": "",
        "_z": "",
    }
    messages: ClassVar[Mapping[str | Damage, tuple[str, int]]] = {
        "system": ("gzip: {name}: {reason}", ERROR),
        "directory": ("gzip: {name} is a directory -- ignored", WARNING),
        "link": ("gzip: {name}: Too many levels of symbolic links", ERROR),
        "special": ("gzip: {name} is not a directory or a regular file - ignored", WARNING),
        "hard links": ("gzip: {name} has {links} -- file ignored", WARNING),
        "has suffix": ("gzip: {name} already has {suffix} suffix -- unchanged", 0),
        "unknown suffix": ("gzip: {name}: unknown suffix -- ignored", WARNING),
        "exists": ("gzip: {name} already exists;\tnot overwritten", WARNING),
        Damage.FOREIGN: ("\ngzip: {name}: not in gzip format", ERROR),
        Damage.TRUNCATED: ("\ngzip: {name}: unexpected end of file", ERROR),
        Damage.CORRUPT: ("\ngzip: {name}: invalid compressed data--format violated", ERROR),
        Damage.CHECKSUM: ("\ngzip: {name}: invalid compressed data--crc error", ERROR),
        Damage.TRAILING_GARBAGE: (
            "\ngzip: {name}: decompression OK, trailing garbage ignored",
            WARNING,
        ),
    }

    def __init__(self, process: Process, options: Options) -> None:
        super().__init__(process, options)
        self._listing = "list" in options
        if self._listing:
            self.decompressing, self.in_place = True, False
        self._naming = options.last("name", "no-name")
        self._header = GzipHeader()
        self._listed: list[tuple[int, int]] = []

    def run(self) -> int:
        super().run()
        if len(self._listed) > 1 and "quiet" not in self.options:
            packed, original = map(sum, zip(*self._listed, strict=True))
            self.process.print(" " * len(_VERBOSE_HEADING) * ("verbose" in self.options), "")
            self._print_row(packed, original, "(totals)")
        return self.status

    def treat(self, name: str) -> None:
        missing = self.decompressing and name != "-" and not self.process.exists(name, False)
        super().treat(name + self.suffix if missing and not self.suffix_of(name) else name)

    def treat_directory(self, name: str) -> None:
        if "recursive" not in self.options:
            super().treat_directory(name)
        walk = Walk(self.process, name, follow_top=True)
        for step, here in walk:
            if step in (Step.UNREADABLE, Step.INACCESSIBLE):
                self.complain(self.problem("system", here.path, reason=walk.error.strerror))
            elif step is Step.FILE and self.process.kind(here.path) != S_IFDIR:
                is_done = bool(self.suffix_of(here.path)) != self.decompressing
                if not is_done or ("stdout" in self.options and not self.testing):
                    self.treat(here.path)

    def _peek_header(self, source: Source) -> None:
        if detect(source) == self.codec:
            self._header = read_gzip_header(Source([source.peek(1 << 17)]))

    def target_of(self, name: str, source: Source) -> str:
        target = super().target_of(name, source)
        if self.decompressing:
            self._peek_header(source)
            original = base_name(decode(self._header.name))
            if self._naming == "name" and original not in ("", ".", "..", "/", base_name(name)):
                return target.removesuffix(base_name(target)) + original
        return target

    def encoder_for(self, name: str, file: OpenFile) -> Encoder:
        self._header = GzipHeader()
        if self._naming != "no-name" and file.kind == S_IFREG:
            kept = b"" if file is self.process.fds.get(0) else encode(base_name(name))
            self._header = GzipHeader(kept, file.stat().st_mtime_ns // NANOSECONDS)
        return encoder(self.codec, self.level, self._header)

    def time_for(self, status: Stat) -> int:
        restores = self.decompressing and self._naming == "name" and self._header.time
        return self._header.time * NANOSECONDS if restores else status.st_mtime_ns

    def stream(self, name: str, file: OpenFile) -> None:
        if not self._listing:
            super().stream(name, file)
            return
        source = Source(file)
        self._peek_header(source)
        original = checksum = 0
        for piece in decoded(self.process, self.codec, source):
            original, checksum = original + len(piece), crc32(piece, checksum)
        verbose = "verbose" in self.options
        if not self._listed and "quiet" not in self.options:
            heading = f"{'compressed':>19} {'uncompressed':>19}  ratio uncompressed_name"
            self.process.print(_VERBOSE_HEADING * verbose + heading)
        if verbose:
            time = zone_of(self.process.env).local_ns(self.time_for(file.stat()))
            self.process.print(f"defla {checksum:08x} {strftime('%b %e %R', time)}", " ")
        self._listed.append((source.tell(), original))
        shown = self.target_of(name, source) if self.suffix_of(name) else name
        self._print_row(
            source.tell(), original, "stdout" if file is self.process.fds.get(0) else shown
        )

    def _print_row(self, packed: int, original: int, name: str) -> None:
        self.process.print(f"{packed:19} {original:19} {self._ratio(packed, original)} {name}")

    def _ratio(self, packed: int, original: int) -> str:
        name = self._header.name
        saved = original - (packed - _FRAME - len(name) - bool(name))
        return f"{100 * saved / original if original else 0:5.1f}%"

    def summary(self, name: str, target: str | None, read: int, written: int) -> str:
        lead = "" if name == self.stdin_name else f"{name}:\t"
        if self.testing:
            return f"{lead} OK\n"
        ratio = self._ratio(read, written) if self.decompressing else self._ratio(written, read)
        outcome = "created" if "keep" in self.options else "replaced with"
        return f"{lead}{ratio} -- {outcome} {target or 'stdout'}\n" if lead else f"{ratio}\n"


gzip, gunzip, zcat = declare(
    _Gzip,
    "gzip gunzip zcat",
    {
        "-l --list": "list the sizes of compressed files",
        "-n --no-name": "do not save the name and time",
        "-N --name": "restore the saved name and time",
        "-r --recursive": "take all files in directories",
        "-S --suffix=SUFFIX": "use SUFFIX, not .gz",
        "--rsyncable": None,
    },
    "1.12",
    "zlib does the work, so compressed bytes may differ from GNU's.",
)
