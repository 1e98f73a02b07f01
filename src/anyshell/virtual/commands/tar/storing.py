"""tar -c, -r and -u."""

from __future__ import annotations

import os
import tarfile
from collections.abc import Iterator
from itertools import count
from stat import S_IFCHR, S_IFDIR, S_IFIFO, S_IFLNK, S_IFREG
from tarfile import BLOCKSIZE, TarInfo
from typing import Any

from anyshell.virtual.kernel import CHUNK, WRITE, OpenFile, Stat
from anyshell.virtual.kernel.locations import Location, Locations
from anyshell.virtual.lib.archives.codecs import encoder
from anyshell.virtual.lib.attributes import owner_exists, owner_name, owner_number, parse_mode
from anyshell.virtual.lib.dates import NANOSECONDS, strftime, zone_of
from anyshell.virtual.lib.files.ignoring import GitIgnores
from anyshell.virtual.lib.options import UsageError
from anyshell.virtual.lib.paths import directory_name, join
from anyshell.virtual.lib.quoting import c_escaped
from anyshell.virtual.lib.streams import encode
from anyshell.virtual.lib.walking import Choose, Step, Walk, in_order

from .headers import NAME_LENGTH, Header, headers_like
from .job import FATAL, Job, fatal, full_name
from .names import Name, Names, Selection, Transformer

_FORMATS: dict[str, Any] = {
    "gnu": tarfile.GNU_FORMAT,
    "oldgnu": tarfile.GNU_FORMAT,
    "ustar": tarfile.USTAR_FORMAT,
}
_FORMATS |= dict.fromkeys(("pax", "posix"), tarfile.PAX_FORMAT)
_TYPES = {
    S_IFREG: tarfile.REGTYPE,
    S_IFDIR: tarfile.DIRTYPE,
    S_IFLNK: tarfile.SYMTYPE,
    S_IFIFO: tarfile.FIFOTYPE,
    S_IFCHR: tarfile.CHRTYPE,
}
_ONE_BY_ONE = frozenset(
    {"transform", "show-transformed-names", "exclude-caches", "one-file-system", "remove-files"}
    | {"update", "newer", "newer-mtime", "format", "posix"}
)
"""With any of these options, each file is looked at alone."""
_PLAIN_FIELDS = ("st_mode", "st_uid", "st_mtime_ns", "st_ino", "st_dev")
_PADDING = bytes(BLOCKSIZE)
_CACHE_TAG = "CACHEDIR.TAG"
_ORDERS: dict[str, Choose | None] = {
    "none": None,
    "name": lambda _, files: in_order(files, list(map(encode, files.names))),
    "inode": lambda _, files: in_order(files, files.column("st_ino")),
}


def store(job: Job) -> None:
    options, creates = job.options, "create" in job.options
    if creates and not (options.operands or options.keys() & {"files-from", "add-file"}):
        raise UsageError("Cowardly refusing to create an empty archive")
    if not creates and (job.codec or job.archive == "-"):
        raise UsageError(
            "Cannot update compressed archives"
            if job.codec
            else "Options '-Aru' are incompatible with '-f -'"
        )
    storer = _Storer(job)
    with job.open_archive(WRITE if creates else os.O_RDWR | os.O_CREAT, 1) as file:
        sink = _Sink(job, file)
        if not creates and file.stat().st_size:
            sink.size = file.seek(storer.read_existing(file))
        storer.store_all(sink)
        sink.finish()
    storer.remove_stored()


def delete(job: Job) -> None:
    """Moves the members that stay towards the start of the archive, in place."""
    from .members import Members

    if job.archive == "-" or job.codec:
        raise UsageError("Cannot update compressed archives, or standard input")
    selection, kept, start = Selection(job), [], 0
    with job.open_archive(os.O_RDWR, 0) as file, job.open_archive(os.O_RDONLY, 0) as source:
        members = Members(job, source)
        for member in members:
            if not job.options.operands or selection.directories_for(member.name) is None:
                kept.append((start, members.end))
            start = members.end
        members.require_updatable()
        sink = _Sink(job, file)
        for start, end in kept:
            source.seek(start)
            for at in range(start, end, CHUNK):
                sink.write(source.read_exactly(min(CHUNK, end - at)))
        sink.finish()
        file.truncate(sink.size)
    selection.report_missing()


class _Sink:
    def __init__(self, job: Job, file: OpenFile) -> None:
        self._job = job
        self._file = file
        self._encoder = encoder(job.codec, job.level) if job.codec else None
        self._record = BLOCKSIZE * job.number("blocking-factor", 20, "blocking factor") or BLOCKSIZE
        job.process.reserve(self._record)
        self._pieces: list[bytes] = []
        self._held = self.size = 0
        self.identity = file.stat()[1:3] if file.kind == S_IFREG else None

    def write(self, *pieces: bytes) -> None:
        self._pieces += pieces
        self._held += (size := sum(map(len, pieces)))
        self.size += size
        if self._held >= CHUNK:
            self._flush()

    def _flush(self) -> None:
        data, self._pieces, self._held = b"".join(self._pieces), [], 0
        self._file.write(self._encoder.compress(data) if self._encoder else data)

    def finish(self) -> None:
        self.write(bytes(2 * BLOCKSIZE))
        self.write(bytes(-self.size % self._record))
        self._flush()
        if self._encoder:
            self._file.write(self._encoder.flush())
        if "totals" in self._job.options:
            self._job.process.write_error(
                f"Total bytes written: {self.size} ({-(-self.size // 1024)}KiB)\n"
            )


class _Storer:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._options = options = job.options
        self._names = Names(job)
        self._transform = Transformer(options.all("transform"))
        self._format = _FORMATS.get(
            options.get("format", "posix" if "posix" in options else "gnu"), -1
        )
        if self._format < 0:
            raise UsageError(f"{options['format']}: Invalid archive format")
        self._order = options.choice("sort", _ORDERS)
        self._mode = parse_mode(options.get("mode", "+"))
        if self._mode is None:
            raise fatal("Invalid mode given on option")
        self._time, self._changed_after, self._modified_after = map(
            self._date, ("mtime", "newer", "newer-mtime")
        )
        self._first_names: dict[tuple[int, int], str] = {}
        self._makers: dict[tuple[int, int], Header] = {}
        self._archived: dict[str, float] = {}
        self._stored: list[tuple[str, Location]] = []

    def _date(self, key: str) -> int | None:
        text, process = self._options.get(key), self._job.process
        if text is None:
            return None
        if text.startswith(("/", ".")):
            if status := process.try_stat(text):
                return status.st_mtime_ns
            raise UsageError(
                f"{c_escaped(text)}: Cannot stat: No such file or directory\n"
                "tar: Date sample file not found"
            )
        from anyshell.virtual.lib.dates.parsing import parse_date

        moment = parse_date(text, zone_of(process.env))
        if moment is None:
            self._job.warn(f"Substituting {-1 << 63} for unknown date format ‘{text}’")
        elif self._job.verbosity:
            shown = strftime("%F %T", zone_of(process.env).local_ns(moment))
            name = "after-date" if key == "newer" else key
            if shown != text:
                self._job.warn(f"Option --{name}: Treating date '{text}' as {shown}")
        return moment

    def read_existing(self, file: OpenFile) -> int:
        """Where new members go."""
        from .members import Members

        members = Members(self._job, file)
        times = {member.name: member.mtime for member in members}
        members.require_updatable()
        self._archived = times if "update" in self._options else {}
        return members.end

    def store_all(self, sink: _Sink) -> None:
        job, entered = self._job, 0
        for name in self._names:
            for directory in name.directories[entered:]:
                job.change_directory(directory)
            entered = len(name.directories)
            self._store_tree(name, sink)
        if self._names.unused:
            job.warn("These options act only on the names after them, and none follows:")
            for option in self._names.unused:
                job.warn(f"{option} has no effect")
            job.status = FATAL

    def _store_tree(self, name: Name, sink: _Sink) -> None:
        path, options, device = name.text.rstrip("/") or name.text, self._options, 0
        if not path:
            self._job.warn("Substituting `.' for empty member name")
        git = GitIgnores(self._job.process) if "exclude-vcs-ignores" in options else None
        walk = Walk(self._job.process, path, follow="dereference" in options, choose=self._order)
        in_bulk = not (git or options.keys() & _ONE_BY_ONE or self._job.verbosity > 1)
        for step, here in self._steps(walk, sink) if in_bulk else walk:
            if step is Step.LEAVE or step is Step.CYCLE:
                continue
            if self._names.is_excluded(here.path) or (
                git and git.ignores(here.path, step is Step.ENTER)
            ):
                walk.skip()
                continue
            if "exclude-caches" in options and walk.depth and self._is_cached(here):
                walk.skip()
                continue
            if git and step is Step.ENTER:
                git.enter(here.path)
            self._job.relative(here.path)
            try:
                if step is Step.UNREADABLE or step is Step.INACCESSIBLE:
                    raise walk.error
                status = here.stat()
            except OSError as error:
                self._cannot("open" if step is Step.UNREADABLE else "stat", here, error)
                continue
            device = device if walk.depth else status.st_dev
            elsewhere = "one-file-system" in options and status.st_dev != device
            if elsewhere or not name.switches.get("recursion", True):
                walk.skip()
            if status[1:3] == sink.identity:
                self._job.warn(
                    f"{c_escaped(here.path)}: file is the archive; not dumped", "ignore-archive"
                )
            elif here.kind not in _TYPES:
                self._job.warn(f"{c_escaped(here.path)}: socket ignored", "file-ignored")
            elif self._is_wanted(here, status):
                self._store(here, status, sink)

    def _steps(self, walk: Walk, sink: _Sink) -> Iterator[tuple[Step, Location]]:
        """Those of the walk, less the files that can be stored many at a time on the way."""
        for step, here in walk.in_runs():
            if step is not Step.FILES:
                yield step, here
                continue
            files = walk.files
            if self._names.excludes_any:
                files = files.where([not self._names.is_excluded(path) for path in files.paths])
            for run, texts in files.contents():
                for at in self._store_plain(run, texts, sink) if texts else [0]:
                    yield Step.FILE, run[at]

    def _store_plain(self, files: Locations, texts: list[bytes], sink: _Sink) -> Iterator[int]:
        """Stores small regular files, and stops at the place of each that takes more thought."""
        job = self._job
        try:
            columns = list(map(files.column, _PLAIN_FIELDS))
        except OSError:
            yield from range(len(files))
            return
        pieces: list[bytes] = []
        rows = zip(count(), files.paths, texts, *columns)
        for at, path, text, mode, user, time, inode, device in rows:
            stored = job.relative(path) if path[0] == "/" or ".." in path else path
            name, identity = stored.encode("utf-8", "surrogateescape"), (inode, device)
            size = len(text)
            time = self._stored_time(time) if self._time is not None else time // NANOSECONDS
            is_known = identity in self._first_names or identity == sink.identity
            header = self._makers.get((mode, user)) or self._maker(files[at], mode, user)
            if is_known or not header or len(name) > NAME_LENGTH or not 0 <= time < 1 << 33:
                sink.write(*pieces)
                pieces.clear()
                yield at
                continue
            self._first_names[identity] = stored
            pieces += (header(name, size, time), text, _PADDING[: -size % BLOCKSIZE])
            if job.verbosity:
                job.output.print(c_escaped(path))
        sink.write(*pieces)

    def _maker(self, here: Location, mode: int, user: int) -> Header | None:
        """What makes the headers of regular files with this one's mode and owner."""
        member = TarInfo("model")
        self._add_attributes(member, here.stat())
        member.mtime = 0
        try:
            model = member.tobuf(self._format, "utf-8")
        except ValueError:
            return None
        if len(model) > BLOCKSIZE:
            return None
        self._makers[mode, user] = headers_like(model)
        return self._makers[mode, user]

    def _stored_time(self, time: int) -> int:
        if self._time is not None:
            time = min(time, self._time) if "clamp-mtime" in self._options else self._time
        return time // NANOSECONDS

    def _is_cached(self, here: Location) -> bool:
        tag = join(directory_name(here.path), _CACHE_TAG)
        return here.name != _CACHE_TAG and self._job.process.exists(tag)

    def _cannot(self, verb: str, here: Location, error: OSError) -> None:
        if "ignore-failed-read" in self._options:
            self._job.warn(
                f"{c_escaped(here.path)}: Warning: Cannot {verb}: {error.strerror}", "failed-read"
            )
        else:
            self._job.fail(here.path, f"Cannot {verb}", error)

    def _is_wanted(self, here: Location, status: Stat) -> bool:
        if self._archived:
            known = self._archived.get(self._job.relative(here.path))
            if known is not None and (
                here.kind == S_IFDIR or status.st_mtime_ns // NANOSECONDS <= known
            ):
                return False
        changed, modified = self._changed_after, self._modified_after
        is_old = (modified is not None and status.st_mtime_ns < modified) or (
            changed is not None and max(status.st_mtime_ns, status.st_ctime_ns) < changed
        )
        if is_old and here.kind != S_IFDIR:
            if self._job.verbosity:
                self._job.warn(
                    f"{c_escaped(here.path)}: file is unchanged; not dumped", "file-unchanged"
                )
            return False
        return True

    def _store(self, here: Location, status: Stat, sink: _Sink) -> None:
        job, member = self._job, self._describe(here, status)
        try:
            header = member.tobuf(self._format, "utf-8")
            file = here.open() if member.size else None
        except OSError as error:
            self._cannot("open", here, error)
            return
        except ValueError:
            job.fail(here.path, "file name is too long (cannot be split); not dumped")
            return
        if job.verbosity:
            given = here.path.rstrip("/") + "/" * member.isdir()
            job.show(
                member, full_name(member) if "show-transformed-names" in self._options else given
            )
        sink.write(header)
        if file is not None:
            with file:
                left = member.size
                while left:
                    piece = file.read(min(left, CHUNK)) or bytes(min(left, CHUNK))
                    sink.write(piece)
                    left -= len(piece)
                    job.process.check()
            sink.write(bytes(-member.size % BLOCKSIZE))
        if "remove-files" in self._options:
            self._stored.append((job.process.cwd, here))

    def _describe(self, here: Location, status: Stat) -> TarInfo:
        options, name = self._options, self._job.relative(here.path)
        member = TarInfo(self._transform(name))
        member.type = _TYPES[here.kind]
        if here.kind != S_IFDIR and "hard-dereference" not in options:
            if (first := self._first_names.get(status[1:3])) is not None:
                self._job.relative(here.path, "hard link targets")
                member.type, member.linkname = tarfile.LNKTYPE, self._transform(first, "h")
            else:
                self._first_names[status[1:3]] = name
        if member.issym():
            member.linkname = self._transform(here.read_link(), "s")
        elif member.isreg():
            member.size = status.st_size
        self._add_attributes(member, status)
        return member

    def _add_attributes(self, member: TarInfo, status: Stat) -> None:
        assert self._mode is not None
        member.mode = self._mode.apply(status.st_mode, self._job.process.umask)
        member.mtime = self._stored_time(status.st_mtime_ns)
        member.uname, member.uid = self._owner("owner", status.st_uid)
        member.gname, member.gid = self._owner("group", status.st_gid)

    def _owner(self, key: str, number: int) -> tuple[str, int]:
        name = owner_name(number)
        if (text := self._options.get(key)) is not None:
            name, _, digits = text.partition(":")
            chosen = owner_number(digits or name)
            number = number if chosen is None else chosen
            if name.isdigit() or not name:
                name = owner_name(number) if owner_exists(number) else ""
        return "" if "numeric-owner" in self._options else name, number

    def remove_stored(self) -> None:
        for directory, here in reversed(self._stored):
            self._job.process.cwd = directory
            try:
                here.remove()
            except OSError as error:
                self._job.fail(
                    here.path, "Cannot rmdir" if here.kind == S_IFDIR else "Cannot unlink", error
                )
