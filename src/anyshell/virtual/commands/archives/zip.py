from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from stat import S_IFDIR, S_IFLNK, S_IFREG
from time import time
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from anyshell.virtual.kernel import WRITE, Exit, OpenFile, Process
from anyshell.virtual.kernel.locations import Location
from anyshell.virtual.lib.archives.zipfiles import (
    DAMAGE,
    content,
    mode_of,
    name_matcher,
    name_of,
    new_entry,
    open_zip,
    percent_saved,
    time_of,
)
from anyshell.virtual.lib.dates import NANOSECONDS, zone_of
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.paths import base_name
from anyshell.virtual.lib.streams import Output, decode, encode
from anyshell.virtual.lib.walking import Step, Walk

_BAD_ARCHIVE, _NOTHING_TO_DO, _CANNOT_WRITE, _BAD_USAGE, _CANNOT_READ = 3, 12, 15, 16, 18
_ALREADY_PACKED = (".Z", ".zip", ".zoo", ".arc", ".lzh", ".arj")
_TRIED_WHOLE = 1 << 15
_LEVELS = tuple("0123456789")


def _name_patterns(words: list[str]) -> list[str]:
    """-x and -i take every word up to the next option."""
    rewritten, listing = [], ""
    for word in words:
        if word in ("-x", "--exclude", "-i", "--include"):
            listing = word
        elif listing and not word.startswith("-"):
            rewritten += [listing, word]
        else:
            listing = ""
            rewritten.append({"-FS": "--filesync", "-sf": "--show-files"}.get(word, word))
    return rewritten


@command(
    "zip [OPTION]... ARCHIVE [FILE]... [-x PATTERN...]",
    "Add files to a zip archive, or replace or delete those in it.",
    {
        "-r --recurse-paths": "take all that directories hold",
        "-j --junk-paths": "store only the last name of each path",
        "-D --no-dir-entries": "store no entries for directories",
        "-y --symlinks": "store links as links",
        "-x --exclude=PATTERN": "leave out what matches these",
        "-i --include=PATTERN": "take only what matches these",
        "-@ --names-stdin": "read the names from standard input",
        "-u --update": "replace only entries that are older than their files",
        "-f --freshen": "as -u, and add no new entry",
        "--filesync": "as -u, and delete entries without files (also -FS)",
        "-d --delete": "delete the entries that match",
        "-m --move": "remove the files once they are stored",
        "-T --test": "then check the archive",
        "--show-files": "only list what is in it, or would be added (also -sf)",
        "-q --quiet": "print no progress",
        "-X --no-extra": "store no exact times or owners",
        "-0": "store without compressing",
        **{f"-{level}": f"compress at level {level}" for level in range(1, 10)},
        **dict.fromkeys(("-e --encrypt", "-P --password=TEXT", "-s --split-size=SIZE")),
        **dict.fromkeys(("-v --verbose", "-l --to-crlf", "-R --recurse-patterns", "-z", "-c")),
    },
    usage_status=_BAD_USAGE,
    rewrite=_name_patterns,
    banner="Zip 3.0",
    differences="the archive's bytes and size differ slightly from Info-ZIP's.",
)
def zip_(process: Process, options: Options) -> int:
    path, *names = options.operands or ["-", "-"]
    if "names-stdin" in options:
        names += filter(None, decode(process.stdin.read_all()).split("\n"))
    if path != "-" and "." not in base_name(path):
        path += ".zip"
    with Output(process, process.fds.get(2 if path == "-" else 1)) as output:
        zipper = _Zipper(process, options, output, path)
        if path == "-" or not process.exists(path):
            return zipper.run(names, None)
        try:
            file = process.open(path)
        except OSError:
            raise zipper.stop(f"Could not create output file ({path})", _CANNOT_WRITE) from None
        with file:
            try:
                return zipper.run(names, open_zip(file, "r"))
            except (*DAMAGE, RuntimeError):
                raise zipper.stop(f"Zip file structure invalid ({path})", _BAD_ARCHIVE) from None


class _Zipper:
    def __init__(self, process: Process, options: Options, output: Output, path: str) -> None:
        self._process = process
        self._options = options
        self._output = output
        self._path = path
        self._zone = zone_of(process.env)
        self._level = int(options.last(*_LEVELS) or 6)
        self._excluded, self._included = (
            name_matcher([_stored_name(pattern) for pattern in options.all(key)])
            for key in ("exclude", "include")
        )
        self._stored: list[Location] = []
        self._status = 0

    def _say(self, text: str) -> None:
        if "quiet" not in self._options:
            self._output.print(text)

    def stop(self, reason: str, status: int) -> Exit:
        self._output.print(f"\nzip error: {reason}")
        return Exit(status)

    def run(self, names: list[str], old: ZipFile | None) -> int:
        options = self._options
        entries = {name_of(entry): entry for entry in old.infolist()} if old else {}
        files: dict[str, Location | None] = {}
        doomed = self._matching(names, entries) if "delete" in options else set()
        if "delete" not in options:
            refreshes = options.keys() & {"update", "freshen", "filesync"}
            files = self._find(
                names or [name for name in entries if refreshes and self._process.exists(name)]
            )
            doomed = entries.keys() - files.keys() if "filesync" in options and files else set()
            if refreshes:
                files = {
                    name: here
                    for name, here in files.items()
                    if self._is_due(here, entries.get(name))
                }
                if not (files or doomed):
                    return 0 if "filesync" in options else _NOTHING_TO_DO
        if "show-files" in options:
            return self._show(files, entries)
        if "test" in options and old and not names:
            return self._test()
        if not (files or doomed):
            hint = (
                f"try: zip {' '.join(self._process.argv[1 : -len(names)])} . -i {' '.join(names)}"
            )
            wrong_use = (
                "recurse-paths" in options and names and not any(map(self._process.exists, names))
            )
            raise self.stop(f"Nothing to do! ({hint if wrong_use else self._path})", _NOTHING_TO_DO)
        self._replace_archive(old, entries, files, doomed)
        if doomed == entries.keys() and not files:
            self._say("\tzip warning: zip file empty")
        if self._status:
            self._say("\nzip warning: Not all files were readable")
        if "test" in options and self._path != "-":
            self._test()
        for here in reversed(self._stored) if "move" in options else ():
            try:
                Location.of(self._process, here.path).remove()
            except OSError:
                self._say(f"\tzip warning: error deleting {here.path}")
        return self._status

    def _show(self, files: dict[str, Location | None], entries: dict[str, ZipInfo]) -> int:
        sizes = {
            name: here.stat().st_size if here and here.kind != S_IFDIR else 0
            for name, here in files.items()
        }
        sizes = sizes or {name: entry.file_size for name, entry in entries.items()}
        self._output.print("Would Add/Update:" if files else "Archive contains:")
        self._output.print("".join(f"  {name}\n" for name in sizes), "")
        self._output.print(f"Total {len(sizes)} entries ({sum(sizes.values())} bytes)")
        return 0

    def _test(self) -> int:
        with self._process.open(self._path) as file:
            archive = open_zip(file, "r")
            for entry in archive.infolist():
                sum(map(len, content(self._process, archive, entry)))
        self._say(f"test of {self._path} OK")
        return 0

    def _matching(self, patterns: list[str], entries: Iterable[str]) -> set[str]:
        matches = name_matcher(patterns)
        found = {name: matches(name) for name in entries if not self._excluded(name)}
        for pattern in patterns:
            if pattern not in chain.from_iterable(found.values()):
                self._say(f"\tzip warning: name not matched: {pattern}")
        return {name for name, matched in found.items() if matched}

    def _is_due(self, here: Location | None, entry: ZipInfo | None) -> bool:
        if entry is None or here is None:
            return "freshen" not in self._options
        age = here.stat().st_mtime_ns // NANOSECONDS - time_of(entry, self._zone)
        return age != 0 if "filesync" in self._options else age > 0

    def _find(self, names: list[str]) -> dict[str, Location | None]:
        options, archive = self._options, self._process.try_stat(self._path)
        files: dict[str, Location | None] = dict.fromkeys({"-"} & set(names))
        for operand in filter("-".__ne__, names):
            walk = Walk(self._process, operand, follow="symlinks" not in options)
            for step, here in walk:
                if step is Step.INACCESSIBLE:
                    self._say(f"\tzip warning: name not matched: {here.path.removeprefix('./')}")
                if step is Step.ENTER and "recurse-paths" not in options:
                    walk.skip()
                if step is Step.ENTER and not options.keys() & {"junk-paths", "no-dir-entries"}:
                    name = _stored_name(here.path.rstrip("/") + "/")
                elif (
                    step is Step.FILE and here.kind in (S_IFREG, S_IFLNK) and here.stat() != archive
                ):
                    name = _stored_name(here.path)
                else:
                    continue
                if (
                    not name
                    or self._excluded(name)
                    or ("include" in options and not self._included(name))
                ):
                    continue
                name = base_name(name) if "junk-paths" in options else name
                if (first := files.setdefault(name, here)) and first.stat() != here.stat():
                    self._say(
                        f"\tzip warning:   first full name: {first.path}\n"
                        f"{'second full name':>38}: {here.path}\n"
                        f"{'name in zip file repeated':>46}: {name}"
                        + f"\n{'':21}this may be a result of using -j"
                        * ("junk-paths" in options)
                    )
                    reason = "Invalid command arguments (cannot repeat names in zip file)"
                    raise self.stop(reason, _BAD_USAGE)
        return files

    def _replace_archive(
        self,
        old: ZipFile | None,
        entries: dict[str, ZipInfo],
        files: dict[str, Location | None],
        doomed: set[str],
    ) -> None:
        """Writes beside the archive first, so that a failure leaves it as it was."""
        process, path = self._process, self._path
        draft = f"{path}.{os.urandom(4).hex()}"
        try:
            file = process.fd(1).share() if path == "-" else process.open(draft, WRITE | os.O_EXCL)
            with file, open_zip(file, "w") as new:
                new.comment = old.comment if old else b""
                for name in {**entries, **files}:
                    if name in files:
                        verb = "freshening" if "freshen" in self._options else "updating"
                        if self._add(
                            new, name, files[name], verb if name in entries else "  adding"
                        ):
                            continue
                    if name in doomed:
                        self._say(f"deleting: {name}")
                    elif old and (entry := entries.get(name)):
                        copy = new_entry(
                            name, mode_of(entry), time_of(entry, self._zone), self._zone, extra=True
                        )
                        copy.compress_type, copy.file_size = entry.compress_type, entry.file_size
                        copy.create_system, copy.external_attr = (
                            entry.create_system,
                            entry.external_attr,
                        )
                        copy.internal_attr, copy.comment = entry.internal_attr, entry.comment
                        self._write(new, copy, content(process, old, entry))
            if path != "-":
                process.rename(draft, path)
        except OSError as error:
            self._output.print(f"zip I/O error: {error.strerror}", "")
            raise self.stop(f"Could not create output file ({path})", _CANNOT_WRITE) from None
        finally:
            if process.exists(draft):
                process.unlink(draft)

    def _add(self, archive: ZipFile, name: str, here: Location | None, verb: str) -> bool:
        try:
            file = self._open(here)
        except OSError as error:
            self._say(f"{verb}: {name}")
            self._output.flush()
            self._process.write_error(f"zip warning: {error.strerror}\n")
            self._say(f"\tzip warning: could not open for reading: {name}")
            self._status = _CANNOT_READ
            return False
        with file:
            status = here.stat() if here else file.stat()
            moment = status.st_mtime_ns // NANOSECONDS if here else int(time())
            entry = new_entry(
                name, status.st_mode, moment, self._zone, extra="no-extra" not in self._options
            )
            start = file.read_exactly(_TRIED_WHOLE)
            useless = len(start) < _TRIED_WHOLE and len(
                zlib.compress(start, self._level, -15)
            ) >= len(start)
            stores = (
                useless or not self._level or (name.endswith(_ALREADY_PACKED) and self._level < 9)
            )
            entry.compress_type = ZIP_STORED if stores or status.kind == S_IFLNK else ZIP_DEFLATED
            entry.internal_attr = int(status.kind == S_IFREG and bool(start) and b"\0" not in start)
            entry.file_size = status.st_size
            self._write(archive, entry, chain([start], file))
        method = "stored" if entry.compress_type == ZIP_STORED else "deflated"
        self._say(
            f"{verb}: {name} ({method} {percent_saved(entry.file_size, entry.compress_size)}%)"
        )
        self._stored += filter(None, [here])
        return True

    def _open(self, here: Location | None) -> OpenFile:
        if here is None:
            return self._process.stdin.share()
        if here.kind == S_IFREG:
            return here.open()
        return self._process.input_from(b"" if here.kind == S_IFDIR else encode(here.read_link()))

    def _write(self, archive: ZipFile, entry: ZipInfo, pieces: Iterator[bytes]) -> None:
        entry._compresslevel = self._level  # type: ignore[attr-defined]  # public only from Python 3.13
        with archive.open(entry, "w") as stream:
            for piece in pieces:
                stream.write(piece)
        self._process.check()


def _stored_name(path: str) -> str:
    return re.sub(r"^(?:\.?/)+", "", path)
