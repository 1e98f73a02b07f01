"""What every operation of tar shares: the archive, the messages and the names of members."""

from __future__ import annotations

import re
from stat import filemode
from tarfile import TarInfo

from anyshell.virtual.kernel import Exit, Failure, OpenFile, Process
from anyshell.virtual.lib.dates import UTC, strftime, zone_of
from anyshell.virtual.lib.options import Options, UsageError
from anyshell.virtual.lib.quoting import c_escaped
from anyshell.virtual.lib.streams import Output

FATAL = 2
_GIVING_UP = "Error is not recoverable: exiting now"
_PROGRAMS = {"gzip": "gzip", "pigz": "gzip", "bzip2": "bzip2", "pbzip2": "bzip2", "xz": "xz"}
_SUFFIXES = {"gz": "gzip", "tgz": "gzip", "taz": "gzip", "bz2": "bzip2", "tbz": "bzip2"}
_SUFFIXES |= {"tbz2": "bzip2", "xz": "xz", "txz": "xz"}
_TYPE_LETTERS = {b"1": "h", b"2": "l", b"3": "c", b"4": "b", b"5": "d", b"6": "p"}


def fatal(message: str) -> Failure:
    return Failure(f"{message}\ntar: {_GIVING_UP}", FATAL)


def full_name(member: TarInfo) -> str:
    return member.name.rstrip("/") + "/" if member.isdir() else member.name


class Job:
    def __init__(self, process: Process, options: Options) -> None:
        self.process = process
        self.options = options
        self.archive = options.get("file") or process.env.get("TAPE") or "-"
        self.verbosity = len(options.all("verbose")) + ("list" in options)
        self.status = 0
        self.level: int | None = None
        self.codec = self._chosen_codec()
        takes_stdout = "to-stdout" in options or (self.archive == "-" and "create" in options)
        self.output = Output(process, process.fds.get(2 if takes_stdout else 1))
        self._zone = UTC if "utc" in options else zone_of(process.env)
        self._owners_width = 19
        self._warned: set[str] = set()

    def _chosen_codec(self) -> str | None:
        options = self.options
        codecs = options.keys() & {"gzip", "bzip2", "xz"}
        if program := options.get("use-compress-program"):
            match = re.fullmatch(r"(?:\S*/)?(\w+)(?: +-T\d+)?(?: +-([1-9]))?(?: +-T\d+)?", program)
            if match is None or match[1] not in _PROGRAMS:
                self.process.report(
                    f"compressing with '{program}' is not supported in this sandbox"
                )
                raise Exit(FATAL)
            codecs.add(_PROGRAMS[match[1]])
            self.level = int(match[2]) if match[2] else None
        if len(codecs) > 1:
            raise UsageError("Conflicting compression options")
        if "auto-compress" in options and "create" in options:
            return _SUFFIXES.get(self.archive.rpartition(".")[2], min(codecs, default=None))
        return min(codecs, default=None)

    def open_archive(self, flags: int, descriptor: int) -> OpenFile:
        if self.archive == "-":
            return self.process.fd(descriptor).share()
        try:
            return self.process.open(self.archive, flags)
        except OSError as error:
            message = f"{c_escaped(self.archive)}: Cannot open: {error.strerror}"
        if self.codec:
            self.process.write_error(f"tar (child): {message}\ntar (child): {_GIVING_UP}\n")
            message = "Child returned status 2"
        raise fatal(message)

    def change_directory(self, directory: str) -> None:
        try:
            self.process.chdir(directory)
        except OSError as error:
            raise fatal(f"{c_escaped(directory)}: Cannot open: {error.strerror}") from None

    def number(self, key: str, default: int, what: str) -> int:
        text = self.options.get(key, str(default))
        if not text.isdecimal():
            raise UsageError(f"{text}: Invalid {what}")
        return int(text[:9])

    def warn(self, message: str, keyword: str = "") -> None:
        switches = [
            word
            for word in self.options.all("warning")
            if word in ("all", "none", keyword, f"no-{keyword}")
        ]
        if not (keyword and switches and switches[-1] in ("none", f"no-{keyword}")):
            self.output.flush()
            self.process.error(message)

    def fail(self, name: str, what: str, error: OSError | None = None) -> None:
        self.warn(f"{c_escaped(name)}: {what}" + (f": {error.strerror}" if error else ""))
        self.status = FATAL

    def relative(self, name: str, what: str = "member names") -> str:
        """Without a leading slash, or anything up to the last `..`."""
        if "absolute-names" in self.options or (name[:1] != "/" and ".." not in name):
            return name
        unsafe = re.match(r"(?:(?:.*/)?\.\.(?=/|$))?/*", name, re.DOTALL)
        assert unsafe is not None
        message = f"Removing leading `{unsafe[0]}' from {what}"
        if unsafe[0] and message not in self._warned:
            self._warned.add(message)
            self.warn(message)
        return name[unsafe.end() :] or "."

    def show(self, member: TarInfo, name: str) -> None:
        if self.verbosity > 1:
            link = " -> " if member.issym() else " link to " if member.islnk() else ""
            self.output.print(
                f"{self._details(member)} {c_escaped(name)}{link}{c_escaped(member.linkname)}"
            )
        elif self.verbosity:
            self.output.print(c_escaped(name))

    def _details(self, member: TarInfo) -> str:
        numeric = "numeric-owner" in self.options
        user, group = ("", "") if numeric else (member.uname, member.gname)
        owners = f"{user or member.uid}/{group or member.gid} "
        size = (
            f"{member.devmajor},{member.devminor}"
            if member.ischr() or member.isblk()
            else str(member.size)
        )
        self._owners_width = max(self._owners_width, len(owners) + len(size))
        try:
            layout = "%F %T" if "full-time" in self.options else "%F %R"
            time = strftime(layout, self._zone.local(int(member.mtime)))
        except (OverflowError, ValueError):
            time = str(member.mtime)
        mode = _TYPE_LETTERS.get(member.type, "-") + filemode(member.mode & 0o7777)[1:]
        return f"{mode} {owners}{size.rjust(self._owners_width - len(owners))} {time}"
