"""Compares two operands: files, or directories name by name."""

import stat
from collections.abc import Iterable
from errno import ENOENT, ENOTDIR
from itertools import chain
from typing import NamedTuple

from anyshell.linediff.compare import compare_lines
from anyshell.linediff.names import header_name
from anyshell.virtual.kernel import Process, Stat
from anyshell.virtual.lib.streams import Output, decode, encode, read_operand
from anyshell.virtual.lib.text.lines import lines_of
from anyshell.virtual.patterns import IGNORE_CASE, compile_glob

from .formats import Report
from .settings import Settings

SAME, DIFFERENT, TROUBLE = range(3)
_SNIFFED = 4096  # a NUL byte this early makes a file binary
_KIND_NAMES = {
    stat.S_IFDIR: "directory",
    stat.S_IFLNK: "symbolic link",
    stat.S_IFIFO: "fifo",
    stat.S_IFCHR: "character special file",
}


class Side(NamedTuple):
    path: str
    status: Stat | None  # None where an absent file counts as empty

    @property
    def kind(self) -> int:
        return self.status.kind if self.status else 0

    def describe(self) -> str:
        empty = self.status and not self.status.st_size
        return _KIND_NAMES.get(self.kind, "regular empty file" if empty else "regular file")


def _inside(folder: str, name: str) -> str:
    return f"{folder.rstrip('/')}/{name}" if folder.strip("/") else folder + name


class Comparison:
    def __init__(self, process: Process, settings: Settings, output: Output, switches: str) -> None:
        self._process = process
        self._settings = settings
        self._options = options = settings.options
        self._output = output
        self._switches = switches
        self._folds = options.last("ignore-file-name-case", "no-ignore-file-name-case") == (
            "ignore-file-name-case"
        )
        patterns = options.all("exclude")
        for name in options.all("exclude-from"):
            patterns += filter(
                None, map(str.rstrip, decode(read_operand(self._process, name)).split("\n"))
            )
        self._excluded = [compile_glob(pattern, IGNORE_CASE * self._folds) for pattern in patterns]
        both = "new-file" in options
        self._may_be_absent = both or "unidirectional-new-file" in options, both
        self._open_folders: list[tuple[object, object]] = []

    def _trouble(self, message: str) -> int:
        self._output.flush()
        self._process.error(message)
        return TROUBLE

    def _side(self, path: str) -> Side:
        if path == "-":
            return Side(path, self._process.stdin.stat())
        return Side(path, self._process.stat(path, "no-dereference" not in self._options))

    def operands(self, first: str, second: str) -> int:
        sides, errors = [], []
        for path, may_be_absent in zip((first, second), self._may_be_absent, strict=True):
            try:
                sides.append(self._side(path))
            except OSError as error:
                sides.append(Side(path, None))
                errors.append((error, may_be_absent and error.errno in (ENOENT, ENOTDIR)))
        failed = [error for error, allowed in errors if not allowed or len(errors) == 2]
        if failed:
            return max(self._trouble(f"{error.filename}: {error.strerror}") for error in failed)
        folders = [side.kind == stat.S_IFDIR for side in sides]
        try:
            if folders[0] != folders[1] and not errors:
                index = folders.index(True)
                name = sides[1 - index].path
                if name == "-":
                    return self._trouble("cannot compare '-' to a directory")
                sides[index] = self._side(_inside(sides[index].path, name.rpartition("/")[2]))
            return self._compare(sides[0], sides[1])
        except OSError as error:
            if error.filename is None:
                raise
            return self._trouble(f"{error.filename}: {error.strerror}")

    def _compare(self, old: Side, new: Side) -> int:
        self._process.check()
        say, nested = self._output.print, bool(self._open_folders)
        kinds = {old.kind, new.kind} - {0}
        if kinds == {stat.S_IFDIR}:
            if self._settings.style == "merged" and "ifdef" in self._options:
                return self._trouble("-D option not supported with directories")
            if not nested or "recursive" in self._options:
                return self._process.deepen(self._folders, old, new)
            say(f"Common subdirectories: {old.path} and {new.path}")
            return SAME
        names = [*self._settings.labels, *[old.path, new.path][len(self._settings.labels) :]]
        if kinds == {stat.S_IFLNK} and old.status and new.status:
            if self._process.readlink(old.path) != self._process.readlink(new.path):
                say(f"Symbolic links {old.path} and {new.path} differ")
                return DIFFERENT
            status = SAME
        elif kinds & {stat.S_IFDIR, stat.S_IFLNK} or (nested and kinds != {stat.S_IFREG}):
            if old.status and new.status:
                first, second = old.describe(), new.describe()
                say(f"File {names[0]} is a {first} while file {names[1]} is a {second}")
            else:
                folder, _, name = (old if old.status else new).path.rpartition("/")
                say(f"Only in {folder}: {name}")
            return DIFFERENT
        else:
            status = self._files(old, new, names)
        if status == SAME and "report-identical-files" in self._options:
            say(f"Files {names[0]} and {names[1]} are identical")
        return status

    def _listing(self, side: Side) -> dict[str, str]:
        names = self._process.listdir(side.path) if side.status else []
        if not self._open_folders and "starting-file" in self._options:
            names = [name for name in names if name >= self._options["starting-file"]]
        names = [name for name in names if not any(glob.match(name) for glob in self._excluded)]
        listing: dict[str, str] = {}
        for name in sorted(names):
            key = name.lower() if self._folds else name
            listing[f"{key}\0{name}" if key in listing else key] = name
        return listing

    def _folders(self, old: Side, new: Side) -> int:
        first, second = (s.status and (s.status.st_dev, s.status.st_ino) for s in (old, new))
        if all(
            identity is None or any(pair[index] == identity for pair in self._open_folders)
            for index, identity in enumerate((first, second))
        ):
            return self._trouble(f"{(old if old.status else new).path}: recursive directory loop")
        listings = self._listing(old), self._listing(new)
        self._open_folders.append((first, second))
        status = SAME
        for key in sorted(listings[0].keys() | listings[1].keys()):
            names = [listing.get(key) for listing in listings]
            status = max(status, self._entry((old, new), names))
        self._open_folders.pop()
        return status

    def _entry(self, folders: tuple[Side, Side], names: list[str | None]) -> int:
        present = names[0] or names[1] or ""
        if None in names and not self._may_be_absent[names.index(None)]:
            self._output.print(f"Only in {folders[names[0] is None].path}: {present}")
            return DIFFERENT
        sides, status = [], SAME
        for folder, name in zip(folders, names, strict=True):
            path = _inside(folder.path, name or present)
            try:
                sides.append(self._side(path) if name else Side(path, None))
            except OSError as error:
                status = self._trouble(f"{path}: {error.strerror}")
        try:
            return status or self._compare(*sides)
        except OSError as error:
            if error.filename is None:
                raise
            return self._trouble(f"{error.filename}: {error.strerror}")

    def _files(self, old: Side, new: Side, names: list[str]) -> int:
        settings, options, say = self._settings, self._options, self._output.print
        texts = [read_operand(self._process, old.path) if old.status else b""]
        texts.append(
            texts[0]
            if new.path == old.path
            else read_operand(self._process, new.path)
            if new.status
            else b""
        )
        brief = "brief" in options
        if texts[0] == texts[1] and (brief or not settings.shows_equal_files):
            return SAME
        binary = "text" not in options and any(b"\0" in text[:_SNIFFED] for text in texts)
        exact = not (settings.key or settings.ignores_changes or "strip-trailing-cr" in options)
        if binary or (brief and exact):
            if texts[0] != texts[1]:
                say(f"{'Files' if brief else 'Binary files'} {names[0]} and {names[1]} differ")
            return int(texts[0] != texts[1])
        if "strip-trailing-cr" in options:
            texts = [text.replace(b"\r\n", b"\n") for text in texts]
        unended = []
        if settings.style in ("ed", "forward-ed"):
            unended = [i for i, text in enumerate(texts) if text and not text.endswith(b"\n")]
            for index in unended:
                texts[index] += b"\n"
        before, after = map(lines_of, texts)
        changes = compare_lines(
            before,
            after,
            horizon=settings.horizon,
            key=settings.key,
            poll=self._process.check,
        )
        report = Report(settings, before, after, changes)
        if brief and report.significant:
            say(f"Files {names[0]} and {names[1]} differ")
        elif not brief and (report.significant or settings.shows_equal_files):
            for piece in chain(self._header(report, old, new), self._body(report)):
                self._output.write(piece)
        statuses = [self._trouble(f"{names[i]}: No newline at end of file\n") for i in unended]
        return max([int(bool(report.significant)), *statuses])

    def _header(self, report: Report, old: Side, new: Side) -> Iterable[bytes]:
        settings = self._settings
        labels = dict(enumerate(settings.labels))
        if self._open_folders:
            names = (header_name(labels.get(i, side.path)) for i, side in enumerate((old, new)))
            yield encode(f"diff{self._switches} {' '.join(names)}\n")
        marks = {"unified": ("---", "+++"), "context": ("***", "---")}.get(settings.style, ())
        for index, (mark, side) in enumerate(zip(marks, (old, new), strict=False)):
            label = labels[index] if index in labels else self._dated(side)
            yield report.paint("hd", encode(f"{mark} {label}")) + b"\n"

    def _dated(self, side: Side) -> str:
        from anyshell.virtual.lib.dates import strftime, zone_of

        time = zone_of(self._process.env).local_ns(side.status.st_mtime_ns if side.status else 0)
        return f"{header_name(side.path)}\t{strftime('%Y-%m-%d %H:%M:%S.%N %z', time)}"

    def _body(self, report: Report) -> Iterable[bytes]:
        style = self._settings.style
        if style == "side-by-side":
            from .columns import Columns

            return Columns(report)
        if style == "merged":
            from .merged import Merged

            return Merged(report)
        body: Iterable[bytes] = getattr(report, style.replace("-", "_"))()
        return body
