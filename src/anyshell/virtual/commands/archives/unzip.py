from __future__ import annotations

import re
from collections.abc import Callable
from stat import S_ISLNK
from zipfile import ZIP_STORED, ZipInfo

from anyshell.virtual.kernel import WRITE, Exit, Process
from anyshell.virtual.lib.archives.unzipping import (
    BAD_USAGE,
    NO_MATCH,
    WARNING,
    Reading,
    each_archive,
)
from anyshell.virtual.lib.archives.zipfiles import (
    DAMAGE,
    FAT,
    content,
    mode_of,
    percent_saved,
    time_of,
)
from anyshell.virtual.lib.dates import NANOSECONDS
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.paths import directory_name, join
from anyshell.virtual.lib.streams import decode, encode

_DAMAGED, _CANNOT_WRITE, _BAD_PASSWORD = 2, 50, 82
_DOS_READ_ONLY, _DOS_KINDS = 0x01, 0x11
_LONGEST_LINK = 4096


def _rewrite(words: list[str]) -> list[str]:
    """A dash within a cluster turns off the letter after it, which by default is off already."""
    if words and words[0][:2] == "-Z":
        return ["-Z", "--", words[0][2:], *words[1:]]
    return [re.sub(r"^(-[a-zA-Z]+)-[aLXK]$", r"\1", word) for word in words]


@command(
    "unzip [OPTION]... ARCHIVE [PATTERN]... [-x PATTERN...] [-d DIR]",
    "Take the entries out of a zip archive, or list or test them.",
    {
        "-l": "list the entries",
        "-v": "list them with their methods and checksums",
        "-t": "check that they are sound",
        "-p": "print their content",
        "-c": "as -p, with their names",
        "-z": "print the archive's comment",
        "-Z": "as the first option, be zipinfo",
        "-d=DIR": "extract into DIR",
        "-o": "overwrite files without asking",
        "-n": "overwrite no file",
        "-u": "extract only what is new or newer",
        "-f": "extract only what is newer than a file that exists",
        "-j": "drop the directories of each name",
        "-q": "print less; twice, still less",
        "-C": "match patterns in any case",
        "-D": "give directories the present time; twice, files too",
        "-P=PASSWORD": "decrypt with PASSWORD",
        "-x": "leave out what the patterns that follow match",
        **dict.fromkeys(("-a", "-L", "-X", "-K")),
    },
    usage_status=BAD_USAGE,
    rewrite=_rewrite,
    banner="UnZip 6.00",
    differences="only stored and deflated entries can be read.",
)
def unzip(process: Process, options: Options) -> int:
    if "Z" in options:
        letters, *words = options.operands or [""]
        return process.exec(
            ["zipinfo", *[f"-{letters}"] * bool(letters), *words], "/usr/bin/zipinfo"
        )
    return each_archive(process, options, _treat)


def _treat(reading: Reading) -> int:
    options = reading.options
    if "q" not in options and "p" not in options:
        reading.output.print(f"Archive:  {reading.path}")
        if reading.archive.comment:
            reading.output.print(decode(reading.archive.comment).removesuffix("\n"))
    if not reading.archive.infolist():
        reading.complain(f"warning [{reading.path}]:  zipfile is empty\n")
        return WARNING
    if "z" in options:
        return 0
    if ("l" in options or "v" in options) and not options.keys() & {"t", "p", "c"}:
        _list(reading)
        return 0 if reading.entries else NO_MATCH
    return _Extractor(reading).run()


def _list(reading: Reading) -> None:
    long, say = "v" in reading.options, reading.output.print
    framed = len(reading.options.all("q")) < 2
    if framed and long:
        say(" Length   Method    Size  Cmpr    Date    Time   CRC-32   Name")
        say("--------  ------  ------- ---- ---------- ----- --------  ----")
    elif framed:
        say("  Length      Date    Time    Name\n---------  ---------- -----   ----")
    size = packed = 0
    for name, entry in reading.entries:
        size, packed = size + entry.file_size, packed + entry.compress_size
        time = reading.time(entry, "%Y-%m-%d %H:%M")
        method = (
            "Stored"
            if entry.compress_type == ZIP_STORED
            else "Defl:" + "NXFS"[entry.flag_bits >> 1 & 3]
        )
        if long:
            sizes = _sizes(entry.file_size, method, entry.compress_size)
            say(f"{sizes} {time} {entry.CRC:08x}  {name}")
        else:
            say(f"{entry.file_size:9}  {time}   {name}")
    files = f"{len(reading.entries)} file{'s' * (len(reading.entries) != 1)}"
    if framed and long:
        say(
            f"--------          -------  ---{'':28}-------\n"
            f"{_sizes(size, '', packed)}{'':28}{files}"
        )
    elif framed:
        say(f"---------{'':21}-------\n{size:9}{'':21}{files}")


def _sizes(size: int, method: str, packed: int) -> str:
    return f"{size:8}  {method:7}{packed:8} {percent_saved(size, packed):3}%"


class _Extractor:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._process = reading.process
        self._options = options = reading.options
        self._quiet = "q" in options or "p" in options
        self._overwrites = False if "n" in options else True if "o" in options else None
        self._links: list[tuple[str, str]] = []
        self._directories: list[tuple[str, ZipInfo]] = []
        self._status = 0
        self._has_backslashes = False
        if "P" in options:
            reading.archive.setpassword(encode(options["P"]))

    def _say(self, text: str, end: str = "\n") -> None:
        if not self._quiet:
            self._reading.output.print(text, end)

    def _fail(self, text: str, status: int) -> None:
        self._reading.complain(text + "\n")
        self._status = max(self._status, status)

    def run(self) -> int:
        reading, options = self._reading, self._options
        writes = not options.keys() & {"t", "p", "c"}
        if writes and "d" in options and not self._process.is_dir(options["d"]):
            try:
                self._process.mkdir(options["d"])
            except OSError as error:
                self._fail(
                    f"checkdir:  cannot create extraction directory: {options['d']}\n"
                    f"{'':11}{error.strerror}",
                    _DAMAGED,
                )
                raise Exit(_DAMAGED) from None
        for name, entry in reading.entries:
            try:
                (self._extract if writes else self._read)(name, entry)
            except RuntimeError as error:
                if isinstance(error, NotImplementedError):
                    self._fail(
                        f"   skipping: {_padded(name)}  unsupported compression method",
                        _BAD_PASSWORD - 1,
                    )
                else:
                    reason = "incorrect password" if "P" in options else "unable to get password"
                    self._fail(f"   skipping: {_padded(name)}  {reason}", _BAD_PASSWORD)
            except DAMAGE:
                self._fail(f"{_padded(name)}  bad CRC or invalid compressed data", _DAMAGED)
            except OSError as error:
                self._fail(f"error:  cannot create {name}\n        {error.strerror}", _CANNOT_WRITE)
            self._process.check()
        self._finish()
        status = max(self._status, reading.report_unmatched())
        if "t" in options and len(options.all("q")) < 2:
            count = len(reading.entries)
            part = f"{reading.path} for the {count} file{'s' * (count != 1)} tested"
            whole = f"compressed data of {reading.path}"
            verdict = f"No errors detected in {part if reading.narrowed else whole}."
            reading.output.print(
                f"At least one error was detected in {reading.path}." if status else verdict
            )
        return status

    def _copy(self, entry: ZipInfo, write: Callable[[bytes], object]) -> None:
        for piece in content(self._process, self._reading.archive, entry):
            write(piece)

    def _read(self, name: str, entry: ZipInfo) -> None:
        if "t" in self._options:
            self._copy(entry, len)
            self._say(f"    testing: {_padded(name)}   OK")
        else:
            self._say(_progress(name, entry))
            self._copy(entry, self._reading.output.write)
            self._say("")

    def _extract(self, name: str, entry: ZipInfo) -> None:
        if entry.create_system == FAT and "\\" in name and "/" not in name:
            name = name.replace("\\", "/")
            if not self._has_backslashes:
                problem = f"{self._reading.path} appears to use backslashes as path separators"
                self._fail(f"warning:  {problem}", WARNING)
            self._has_backslashes = True
        process, path = self._process, self._path_for(name)
        if name.endswith("/"):
            if (
                path
                and "j" not in self._options
                and not process.is_dir(path)
                and "f" not in self._options
            ):
                process.makedirs(path)
                self._directories.append((path, entry))
                self._say(f"   creating: {path}/")
            return
        if not path or not self._may_write(path, entry):
            return
        process.makedirs(directory_name(path))
        if process.exists(path, follow=False):
            process.unlink(path)
        with process.open(path, WRITE) as file:
            if S_ISLNK(mode_of(entry)) and entry.file_size < _LONGEST_LINK:
                # Made last, so that no later entry is written through it.
                target = decode(b"".join(content(process, self._reading.archive, entry)))
                self._links.append((path, target))
                self._say(f"    linking: {_padded(path)}  -> {target} ")
                return
            self._copy(entry, file.write)
        self._say(_progress(path, entry))
        self._set_attributes(path, entry, len(self._options.all("D")) < 2)

    def _path_for(self, name: str) -> str:
        parts = name.split("/")
        if "j" in self._options:
            parts = parts[-1:]
        elif ".." in parts:
            self._say(f'warning:  skipped "../" path component(s) in {name}')
            self._status = max(self._status, WARNING)
        elif not parts[0]:
            self._fail(f"warning:  stripped absolute path spec from {name}", WARNING)
        path = "/".join(part for part in parts if part not in ("", ".", ".."))
        return join(self._options["d"], path) if path and "d" in self._options else path

    def _may_write(self, path: str, entry: ZipInfo) -> bool:
        options, old = self._options, self._process.try_stat(path, follow=False)
        if old is None:
            return "f" not in options
        if ("u" in options or "f" in options) and old.st_mtime >= time_of(
            entry, self._reading.zone
        ):
            return False
        if self._overwrites is not None:
            return self._overwrites
        self._reading.complain(f"replace {path}? [y]es, [n]o, [A]ll, [N]one, [r]ename: ")
        answer = self._process.stdin.read_until()[:1]
        if not answer:
            self._fail(' NULL\n(EOF or read error, treating as "[N]one" ...)', WARNING)
        self._overwrites = {b"A": True, b"N": False, b"": False}.get(answer)
        return answer in (b"y", b"Y", b"A")

    def _set_attributes(self, path: str, entry: ZipInfo, with_time: bool) -> None:
        if mode := mode_of(entry) & 0o777:
            self._process.chmod(path, mode)
        elif entry.external_attr & _DOS_KINDS == _DOS_READ_ONLY:
            self._process.chmod(path, 0o444 & ~self._process.umask)
        if with_time:
            self._process.utime(path, (time_of(entry, self._reading.zone) * NANOSECONDS,) * 2)

    def _finish(self) -> None:
        if self._links:
            self._say("finishing deferred symbolic links:")
        try:
            for path, target in self._links:
                self._process.unlink(path)
                self._process.symlink(target, path)
                self._say(f"  {_padded(path)} -> {target}")
            for path, entry in reversed(self._directories):
                self._set_attributes(path, entry, "D" not in self._options)
        except OSError as error:
            self._fail(f"warning:  cannot finish {error.filename}: {error.strerror}", WARNING)


def _progress(name: str, entry: ZipInfo) -> str:
    verb = " extracting" if entry.compress_type == ZIP_STORED else "  inflating"
    return f"{verb}: {_padded(name)}  "


def _padded(name: str) -> str:
    return name + " " * (22 - len(encode(name)))
