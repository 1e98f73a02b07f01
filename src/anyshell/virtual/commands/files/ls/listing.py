"""Reading, ordering and printing the files of `ls`. Each step works on a whole list of names."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from stat import S_IFDIR, S_IFIFO, S_IFLNK, S_IFREG, S_IFSOCK
from typing import TYPE_CHECKING, Any

from anyshell.virtual.kernel import Process, Stat
from anyshell.virtual.lib.paths import join
from anyshell.virtual.lib.quoting import quote, quote_if_needed
from anyshell.virtual.lib.streams import Output, encode

from .settings import Settings

if TYPE_CHECKING:
    from anyshell.virtual.lib.files.colors import Palette

    from .details import Details

_MARKS = {S_IFDIR: "/", S_IFLNK: "@", S_IFIFO: "|", S_IFSOCK: "="}
_LINES_AT_ONCE = 4096
Statuses = Mapping[str, Stat]
"""By name. Empty where no option needs them. One that could not be read has no links."""


class Listing:
    def __init__(self, process: Process, settings: Settings) -> None:
        self._process = process
        self._settings = settings
        self._options = options = settings.options
        self._long = settings.layout == "long"
        self._output = Output(process)
        self._printed = False
        self.status = 0
        self._palette: Palette | None = None
        if settings.colored:
            from anyshell.virtual.lib.files.colors import Palette, has_colors

            self._palette = Palette(process.env) if has_colors(process.env) else None
        self._needs_all = bool(
            self._long
            or settings.blocks
            or settings.order in ("time", "size")
            or settings.indicators == "classify"
            or self._palette
            or "inode" in options
        )
        self._needs_kinds = (
            settings.indicators != "none"
            or "recursive" in options
            or "group-directories-first" in options
        )
        if self._long or "block-size" in options:
            _ = self._details

    def run(self, operands: list[str]) -> None:
        statuses = {}
        for name in operands:
            try:
                statuses[name] = self._stat_operand(name)
            except OSError as error:
                self._complain(f"cannot access {quote(name)}: {error.strerror}", serious=True)
        names = self._ordered([name for name in operands if name in statuses], statuses, "")
        opened = () if "directory" in self._options else (S_IFDIR,)
        directories = [name for name in names if statuses[name].kind in opened]
        with self._output:
            if len(directories) < len(names):
                files = [name for name in names if statuses[name].kind not in opened]
                self._print(files, statuses, "", directories)
                self._printed = True
            headed = len(operands) > 1 or "recursive" in self._options
            for name in directories:
                self._list_tree(name, statuses[name], headed)

    def _stat_operand(self, name: str) -> Stat:
        follows = self._settings.follows
        status = self._process.stat(name, follows in ("all", "operands"))
        if status.kind == S_IFLNK and follows == "directories" and self._process.is_dir(name):
            return self._process.stat(name)
        return status

    def _complain(self, message: str, *, serious: bool) -> None:
        self._output.flush()
        self._process.error(message)
        self.status = max(self.status, 1 + serious)

    def _list_tree(self, top: str, status: Stat, headed: bool) -> None:
        pending = [(top, status[1:3], 0)]
        above: list[tuple[int, int]] = []
        while pending:
            path, identity, depth = pending.pop()
            del above[depth:]
            if identity in above:
                message = f"{quote_if_needed(path)}: not listing already-listed directory"
                self._complain(message, serious=True)
                continue
            above.append(identity)
            try:
                names = self._visible(self._process.listdir(path))
            except OSError as error:
                message = f"cannot open directory {quote(path)}: {error.strerror}"
                self._complain(message, serious=not depth)
                continue
            if headed:
                self._output.print("\n" * self._printed + self._heading(path) + ":")
                self._printed = True
            statuses = self._read(path, names) if self._needs_all or self._needs_kinds else {}
            names = self._ordered(names, statuses, path)
            if self._long or self._settings.blocks:
                total = sum([statuses[name].st_blocks for name in names]) * 512
                self._output.print(f"total {self._sizes[0](total)}", self._settings.end)
            self._print(names, statuses, path)
            if "recursive" in self._options:
                pending += [
                    (join(path, name), statuses[name][1:3], depth + 1)
                    for name in reversed(names)
                    if statuses[name].kind == S_IFDIR and name not in (".", "..")
                ]
            self._process.check()

    def _visible(self, names: list[str]) -> list[str]:
        options, shown = self._options, self._settings.shown
        patterns = options.all("ignore") + ["*~", ".*~"] * ("ignore-backups" in options)
        if shown == "all":
            names = [".", "..", *names]
        elif not shown:
            names = [name for name in names if name[0] != "."]
            patterns += options.all("hide")
        for pattern in patterns:
            from anyshell.virtual.patterns import PERIOD, compile_glob

            matches = compile_glob(pattern, PERIOD).match
            names = [name for name in names if not matches(name)]
        return names

    def _read(self, directory: str, names: list[str]) -> Statuses:
        process, follow = self._process, self._settings.follows == "all"
        entries = {entry.name: entry for entry in process.scandir(directory)}
        searchable = process.exists(join(directory, "."))
        statuses = {}
        for name in names:
            entry = entries.get(name)
            try:
                if entry is not None and searchable and not (follow and entry.kind == S_IFLNK):
                    statuses[name] = entry.lstat()
                else:
                    statuses[name] = process.stat(join(directory, name), follow)
            except OSError as error:
                statuses[name] = Stat(entry.kind if entry else S_IFDIR, 0, 0, 0, -1, -1, 0, 0, 0, 0)
                if self._needs_all or follow:
                    path = name if directory == "." else join(directory, name)
                    self._complain(f"cannot access {quote(path)}: {error.strerror}", serious=False)
        return statuses

    def _ordered(self, names: list[str], statuses: Statuses, directory: str) -> list[str]:
        order = self._settings.order
        if order == "none" or len(names) < 2:
            return names
        names.sort(key=None if "".join(names).isascii() else encode)
        if order != "name":
            names.sort(key=self._key(order, statuses))
        if "reverse" in self._options:
            names.reverse()
        if "group-directories-first" in self._options:
            names.sort(
                key=lambda name: not self._leads_to_directory(directory, name, statuses[name])
            )
        return names

    def _key(self, order: str, statuses: Statuses) -> Callable[[str], Any]:
        if order == "size":
            return lambda name: -statuses[name].st_size
        if order == "time":
            from .details import TIME_FIELDS

            field = TIME_FIELDS[self._settings.time]
            return lambda name: -statuses[name][field]
        if order == "extension":
            return lambda name: encode(name[name.rfind(".") :] if "." in name else "")
        if order == "width":
            from anyshell.virtual.lib.characters import display_width

            return lambda name: display_width(self._labels([name])[0])
        from anyshell.virtual.lib.versions import version_key

        return lambda name: version_key(encode(name))

    def _leads_to_directory(self, directory: str, name: str, status: Stat) -> bool:
        if status.kind == S_IFLNK:
            return self._process.is_dir(join(directory, name) if directory else name)
        return status.kind == S_IFDIR

    @cached_property
    def _sizes(self) -> tuple[Callable[[int], str], Callable[[int], str]]:
        """How to show the room that a file takes, and its length."""
        from anyshell.virtual.lib.files.blocks import (
            chosen_block_size,
            formatter,
            inherited_block_size,
        )

        chosen = chosen_block_size(self._options)
        if chosen is not None:
            return (formatter(chosen, 2),) * 2
        inherited = inherited_block_size(self._process.env, "ls")
        room = "" if "kibibytes" in self._options else inherited
        return formatter(room or "1024"), formatter(inherited or "1")

    @cached_property
    def _details(self) -> Details:
        from .details import Details

        return Details(self._settings, self._sizes[1])

    def _labels(self, names: list[str]) -> list[str]:
        settings = self._settings
        if settings.quoting != "literal" or settings.controls == "hidden":
            from anyshell.virtual.lib.files.quoting_styles import STYLES, hide_controls

            names = list(map(STYLES[settings.quoting], names))
            if settings.controls == "hidden":
                names = list(map(hide_controls, names))
        return names

    def _heading(self, path: str) -> str:
        label = self._labels([path])[0]
        return (
            label.replace("\\ ", " ").replace(":", "\\:")
            if self._settings.quoting == "escape"
            else label
        )

    def _mark(self, status: Stat | None) -> str:
        style = self._settings.indicators
        if status is None or style == "none" or (style == "slash" and status.kind != S_IFDIR):
            return ""
        if status.kind == S_IFREG:
            return "*" if style == "classify" and status.st_mode & 0o111 else ""
        return _MARKS.get(status.kind, "")

    def _print(
        self, names: list[str], statuses: Statuses, directory: str, unlisted: Sequence[str] = ()
    ) -> None:
        """`unlisted` are the directories among the operands, which still widen the columns."""
        if not names:
            return
        settings = self._settings
        cells = labels = self._labels(names)
        measured = [*names, *unlisted]
        if settings.quoting in ("shell", "shell-escape", "c-maybe"):
            aligned = settings.layout in ("long", "vertical", "across")
            if aligned and self._labels(measured) != measured:
                pairs = zip(names, labels, strict=True)
                cells = labels = [" " * (name == label) + label for name, label in pairs]
        if self._long or self._palette or settings.indicators != "none":
            pairs = zip(names, labels, strict=True)
            cells = [
                self._decorated(directory, name, label, statuses[name]) for name, label in pairs
            ]
        for column in reversed(self._columns(measured, statuses, len(names))):
            cells = [before + cell for before, cell in zip(column, cells, strict=False)]
        if not self._long and settings.layout != "single-column":
            cells = self._arranged(cells)
        for start in range(0, len(cells), _LINES_AT_ONCE):
            self._output.print(
                settings.end.join(cells[start : start + _LINES_AT_ONCE]), settings.end
            )

    def _decorated(self, directory: str, name: str, label: str, status: Stat) -> str:
        palette = self._palette
        if status.st_mode & 0o170000 != S_IFLNK or not status.st_nlink:
            return (palette.paint(label, name, status) if palette else label) + self._mark(status)
        path = join(directory, name) if directory else name
        pointee = self._process.try_stat(path)
        if palette:
            label = palette.paint(label, name, status, orphan=pointee is None)
        if not self._long:
            return label + self._mark(status)
        target = self._labels([self._process.readlink(path)])[0]
        mark = "" if self._settings.indicators == "slash" else self._mark(pointee)
        return f"{label} -> {palette.paint(target, target, pointee) if palette else target}{mark}"

    def _columns(self, names: list[str], statuses: Statuses, shown: int) -> list[list[str]]:
        """What stands before the names."""
        if not (self._long or self._settings.blocks or "inode" in self._options):
            return []
        from .details import right_aligned

        found, numbers = [statuses[name] for name in names], []
        if "inode" in self._options:
            numbers.append([f"{status.st_ino or '?'} " for status in found])
        if self._settings.blocks:
            show = self._sizes[0]
            numbers.append(
                [f"{show(each.st_blocks * 512) if each.st_nlink else '?'} " for each in found]
            )
        if self._settings.layout != "commas":
            numbers = list(map(right_aligned, numbers))
        return [*numbers, self._details.lines(names, found, shown)] if self._long else numbers

    def _arranged(self, cells: list[str]) -> list[str]:
        import re

        from anyshell.virtual.lib.characters import display_width

        from .layout import in_columns, in_running_text

        settings = self._settings
        bare = [re.sub("\x1b\\[[0-9;]*m", "", cell) for cell in cells] if self._palette else cells
        undecodable = re.compile("[\udc80-\udcff]")
        widths = [display_width(undecodable.sub("?", cell)) for cell in bare]
        line_width = settings.line_width
        if settings.layout == "commas" or not line_width:
            separator = "," if settings.layout == "commas" else " "
            return in_running_text(cells, widths, line_width, separator)
        tab = 0 if self._palette else settings.tab
        return in_columns(cells, widths, line_width, tab, settings.layout == "across")
