"""tar -t, -x and -d."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import closing
from errno import EEXIST, EPERM
from stat import S_IFDIR, S_IFLNK, S_IFREG
from tarfile import REGTYPE, TarInfo

from anyshell.virtual.kernel import CHUNK, WRITE, os_error
from anyshell.virtual.kernel.locations import Location
from anyshell.virtual.lib.dates import NANOSECONDS
from anyshell.virtual.lib.paths import base_name, directory_name
from anyshell.virtual.lib.quoting import c_escaped
from anyshell.virtual.lib.streams import decode, encode

from .job import Job, full_name
from .members import Members
from .names import Selection, Transformer

_IS_ORDINARY = re.compile(rb"(?!/|.*\.\.)[ -\[\]-~]*+").fullmatch
_KEEPING = ("keep-old-files", "skip-old-files", "keep-newer-files", "overwrite", "unlink-first")


def read(job: Job) -> None:
    options = job.options
    with job.open_archive(os.O_RDONLY, 0) as file, closing(Members(job, file)) as members:
        selection, renamer = Selection(job), _Renamer(job)
        if "list" in options and job.verbosity == 1 and selection.is_all and renamer.is_idle:
            for name in members.names():
                if not _IS_ORDINARY(name):
                    job.relative(decode(name))
                    name = encode(c_escaped(decode(name)))
                job.output.write(name + b"\n")
            return
        extractor = _Extractor(job, members, renamer)
        try:
            for member in members:
                directories = selection.directories_for(member.name)
                if directories is None:
                    continue
                path = renamer.path_of(member.name)
                if not path and "list" not in options:
                    continue
                if "show-transformed-names" in options:
                    job.show(member, path + "/" * member.isdir() * bool(path))
                elif job.verbosity:
                    job.show(member, full_name(member))
                if "list" not in options:
                    extractor.enter(directories)
                    (extractor.extract if "extract" in options else extractor.compare)(member, path)
        finally:
            extractor.finish()
    selection.report_missing()


class _Renamer:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.transform = Transformer(job.options.all("transform"))
        self._stripped = job.number("strip-components", 0, "number of elements")
        self._top = job.options.get("one-top-level")
        if self._top == "":
            self._top = re.sub(r"(\.tar)?\.\w+$", "", base_name(job.archive))

    @property
    def is_idle(self) -> bool:
        return not (self._stripped or self._top or "transform" in self._job.options)

    def path_of(self, name: str, scope: str = "r") -> str:
        """Empty if nothing is left of the name."""
        path = self._job.relative(
            self.transform(name, scope), "member names" if scope == "r" else "hard link targets"
        )
        if self._stripped:
            path = "/".join(list(filter(None, path.split("/")))[self._stripped :])
        if self._top and path and path.removeprefix("./").partition("/")[0] != self._top:
            path = f"{self._top}/{path}"
        return path


class _Extractor:
    def __init__(self, job: Job, members: Members, renamer: _Renamer) -> None:
        self._job = job
        self._process = process = job.process
        self._options = options = job.options
        self._members = members
        self._renamer = renamer
        self._start = process.cwd
        self._entered: tuple[str, ...] = ()
        self._keeping = options.last(*_KEEPING)
        exact = (
            options.last("preserve-permissions", "no-same-permissions") == "preserve-permissions"
        )
        self._mask = 0o7777 if exact else 0o777 & ~process.umask
        self._directories: list[tuple[TarInfo, str]] = []
        self._links: dict[str, TarInfo] = {}
        """Links that lead outwards are made last, so that nothing is written through one."""

    def enter(self, directories: tuple[str, ...]) -> None:
        if directories != self._entered:
            self.finish()
            self._process.cwd, self._entered = self._start, directories
            for directory in directories:
                self._job.change_directory(directory)

    def extract(self, member: TarInfo, path: str) -> None:
        if "to-stdout" in self._options:
            self._job.output.flush()
            for piece in self._members.content(member) if member.isreg() else ():
                self._process.write(piece)
            return
        if ".." in member.name.split("/") and "absolute-names" not in self._options:
            self._job.fail(full_name(member), "Member name contains '..'")
            return
        try:
            if member.isdir():
                self._make_directory(member, path)
            elif not self._make_at_once(member, path) and self._clear(member, path):
                self._make(member, path)
        except OSError as error:
            verb = "mkdir" if member.isdir() else "mknod" if member.isdev() else "open"
            if member.issym() or member.islnk():
                verb = (
                    f"{'create symlink' if member.issym() else 'hard link'} to ‘{member.linkname}’"
                )
            self._job.fail(path, f"Cannot {verb}", error)

    def _make_at_once(self, member: TarInfo, path: str) -> bool:
        """Makes a small file that is new, with one look at its path. False if it is not one."""
        if member.type != REGTYPE or member.sparse or member.size > CHUNK or path[-1] == "/":
            return False
        try:
            here, data = Location.of(self._process, path), self._members.source.peek(member.size)
            if here.kind or len(data) < member.size:
                return False
            return here.make_file(data, member.mode & self._mask, self._times(member))
        except OSError:  # which the usual way will mend or report
            return False

    def _times(self, member: TarInfo) -> tuple[int, int] | None:
        if "touch" in self._options or abs(member.mtime) >= 1 << 33:
            return None
        time = int(member.mtime) * NANOSECONDS + int(member.mtime % 1 * NANOSECONDS)
        return time, time

    def _make_directory(self, member: TarInfo, path: str) -> None:
        process = self._process
        if process.kind(path, follow=False) == S_IFDIR:
            if "no-overwrite-dir" in self._options or self._keeping in _KEEPING[:3]:
                return
        elif self._clear(member, path):
            process.mkdir(path, member.mode | 0o700)
        self._directories.append((member, path))

    def _clear(self, member: TarInfo, path: str) -> bool:
        """Makes way for a member, unless what is there is to be kept."""
        process = self._process
        self._links.pop(path, None)
        old = process.try_stat(path, follow=False)
        if old is None:
            if not process.exists(parent := directory_name(path)):
                process.makedirs(parent)
        elif self._keeping == "keep-old-files":
            raise os_error(EEXIST)
        elif self._keeping == "skip-old-files":
            return False
        elif self._keeping == "keep-newer-files" and old.st_mtime >= member.mtime:
            self._job.warn(f"Current ‘{path}’ is newer or same age", "ignore-newer")
            return False
        elif old.kind == S_IFDIR:
            if process.listdir(path):
                raise os_error(EEXIST)
            process.rmdir(path)
        elif (
            member.islnk()
            and process.try_stat(self._renamer.path_of(member.linkname, "h"), False) == old
        ):
            return False
        elif not (self._keeping == "overwrite" and member.isreg() and old.kind == S_IFREG):
            process.unlink(path)
        return True

    def _make(self, member: TarInfo, path: str) -> None:
        process = self._process
        if member.islnk():
            process.link(self._renamer.path_of(member.linkname, "h"), path)
            return
        if member.issym():
            member.linkname = self._renamer.transform(member.linkname, "s")
            if member.linkname[:1] == "/" or ".." in member.linkname.split("/"):
                process.write_file(path, b"", mode=0o600)
                self._links[path] = member
                return
            process.symlink(member.linkname, path)
        elif member.isfifo():
            process.mkfifo(path)
        elif member.isdev():
            raise os_error(EPERM)
        else:
            with process.open(path, WRITE, 0o600) as file:
                for piece in self._members.content(member):
                    try:
                        file.write(piece)
                    except OSError as error:
                        self._job.fail(path, "Cannot write", error)
                        break
        self._set_attributes(member, path)

    def _set_attributes(self, member: TarInfo, path: str) -> None:
        if not member.issym():
            self._process.chmod(path, member.mode & self._mask)
        if times := self._times(member):
            self._process.utime(path, times, follow=False)

    def finish(self) -> None:
        waiting = [(member, path) for path, member in self._links.items()] + self._directories[::-1]
        self._links, self._directories = {}, []
        for member, path in waiting:
            try:
                if member.issym():
                    self._process.unlink(path)
                    self._process.symlink(member.linkname, path)
                elif self._process.kind(path, follow=False) != S_IFDIR:
                    continue
                self._set_attributes(member, path)
            except OSError as error:
                self._job.fail(path, "Cannot utime", error)

    def compare(self, member: TarInfo, path: str) -> None:
        try:
            differences = [f"{c_escaped(path)}: {each}" for each in self._differences(member, path)]
        except OSError as error:
            self._job.warn(f"{c_escaped(path)}: Warning: Cannot stat: {error.strerror}")
        else:
            if not differences:
                return
            self._job.output.print("\n".join(differences))
        self._job.status = self._job.status or 1

    def _differences(self, member: TarInfo, path: str) -> Iterator[str]:
        status = self._process.lstat(path)
        kind = (
            S_IFDIR
            if member.isdir()
            else S_IFLNK
            if member.issym()
            else S_IFREG
            if member.isreg()
            else status.kind
        )
        if status.kind != kind:
            yield "File type differs"
        elif member.issym():
            if self._process.readlink(path) != member.linkname:
                yield "Symlink differs"
        elif status.st_mode & 0o7777 != member.mode & 0o7777:
            yield "Mode differs"
        if member.isreg() and status.kind == S_IFREG:
            if status.st_mtime_ns // NANOSECONDS != member.mtime // 1:
                yield "Mod time differs"
            if status.st_size != member.size:
                yield "Size differs"
                return
            with self._process.open(path) as file:
                if any(
                    piece != file.read_exactly(len(piece))
                    for piece in self._members.content(member)
                ):
                    yield "Contents differ"
