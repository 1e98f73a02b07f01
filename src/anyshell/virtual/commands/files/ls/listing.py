"""Reading, ordering and printing the files of `ls`. Each step works on a whole list of names."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from itertools import compress
from operator import add, neg
from stat import S_IFDIR, S_IFIFO, S_IFLNK, S_IFREG, S_IFSOCK
from typing import TYPE_CHECKING, Any

from anyshell.virtual.kernel import Process, Stat
from anyshell.virtual.kernel.locations import Location, Locations
from anyshell.virtual.lib.columns import once_each, woven
from anyshell.virtual.lib.paths import join
from anyshell.virtual.lib.quoting import quote, quote_if_needed
from anyshell.virtual.lib.streams import Output, encode
from anyshell.virtual.lib.walking import Step, Walk, in_order

from .settings import Settings

if TYPE_CHECKING:
    from anyshell.virtual.lib.files.colors import Palette

    from .details import Details

_MARKS = {S_IFDIR: "/", S_IFLNK: "@", S_IFIFO: "|", S_IFSOCK: "="}
_LINES_AT_ONCE = 4096
_DOTS = (".", "..")


class Listing:
    def __init__(self, process: Process, settings: Settings) -> None:
        self._process = process
        self._settings = settings
        self._options = options = settings.options
        self._long = settings.layout == "long"
        self._output = Output(process)
        self._printed = self._headed = False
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
        names, statuses = [], []
        for name in operands:
            try:
                statuses.append(self._stat_operand(name))
                names.append(name)
            except OSError as error:
                self._complain(f"cannot access {quote(name)}: {error.strerror}", serious=True)
        files = Locations.of(self._process, names, follow=False)
        files.assume(statuses)
        files = self._ordered(files)
        opened = [kind == S_IFDIR and "directory" not in self._options for kind in files.kinds]
        with self._output:
            if not all(opened):
                # The directories come last and are not shown, but they widen the columns.
                self._print(in_order(files, opened), opened.count(False))
                self._printed = True
            self._headed = len(operands) > 1 or "recursive" in self._options
            for name in compress(files.names, opened):
                self._list_tree(name)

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

    def _list_tree(self, top: str) -> None:
        follow = self._settings.follows == "all"
        walk = Walk(self._process, top, follow_top=True, follow=follow, choose=self._list)
        for step, here in walk.in_runs():
            if step is Step.CYCLE:
                message = f"{quote_if_needed(here.path)}: not listing already-listed directory"
                self._complain(message, serious=True)
            elif step is Step.UNREADABLE or step is Step.INACCESSIBLE:
                message = f"cannot open directory {quote(here.path)}: {walk.error.strerror}"
                self._complain(message, serious=not walk.depth)

    def _list(self, directory: Location, files: Locations) -> Locations:
        """Prints what a directory holds, and gives those of it to list next."""
        if self._headed:
            self._output.print("\n" * self._printed + self._heading(directory.path) + ":")
            self._printed = True
        files = self._visible(directory.path, files)
        if self._needs_all or self._needs_kinds:
            self._read(directory.path, files)
        files = self._ordered(files)
        if self._long or self._settings.blocks:
            total = sum(files.column("st_blocks")) * 512
            self._output.print(f"total {self._sizes[0](total)}", self._settings.end)
        self._print(files, len(files))
        if "recursive" not in self._options or S_IFDIR not in files.kinds:
            return files.between(0, 0)
        below = files.where([kind == S_IFDIR for kind in files.kinds])
        below = below.where([name not in _DOTS for name in below.names])
        if self._settings.follows == "all" or directory.path.endswith("//"):
            paths = [join(directory.path, name) for name in below.names]
            return Locations.of(self._process, paths, follow=False)
        return below

    def _visible(self, directory: str, files: Locations) -> Locations:
        options, shown = self._options, self._settings.shown
        patterns = options.all("ignore") + ["*~", ".*~"] * ("ignore-backups" in options)
        if shown == "all":
            dots = Locations.of(self._process, [join(directory, name) for name in _DOTS])
            dots.names = list(_DOTS)
            dots.extend(files)
            files = dots
        elif not shown:
            if "/." in "/".join(["", *files.names]):
                files = files.where([name[0] != "." for name in files.names])
            patterns += options.all("hide")
        for pattern in patterns:
            from anyshell.virtual.patterns import PERIOD, compile_glob

            matches = compile_glob(pattern, PERIOD).match
            files = files.where([not matches(name) for name in files.names])
        return files

    def _read(self, directory: str, files: Locations) -> None:
        """Makes sure of the attributes. A file whose own cannot be read is given no links."""
        follow = self._settings.follows == "all"
        if 0 not in files.kinds and not (follow and S_IFLNK in files.kinds):
            try:
                if self._needs_all or follow:
                    files.column("st_nlink")
                return
            except OSError:
                pass
        statuses = []
        for name, path, kind in zip(files.names, files.paths, files.kinds, strict=True):
            try:
                statuses.append(self._process.stat(path, follow))
            except OSError as error:
                statuses.append(Stat(kind or S_IFDIR, 0, 0, 0, -1, -1, 0, 0, 0, 0))
                if self._needs_all or follow:
                    path = name if directory == "." else path
                    self._complain(f"cannot access {quote(path)}: {error.strerror}", serious=False)
        files.assume(statuses)

    def _ordered(self, files: Locations) -> Locations:
        names, by = files.names, self._settings.order
        if by == "none" or len(names) < 2:
            return files
        order = unchanged = list(range(len(names)))
        if not "".join(names).isascii():
            order = sorted(order, key=list(map(encode, names)).__getitem__)
        elif sorted(names) != names:
            order = sorted(order, key=names.__getitem__)
        if by != "name":
            order = sorted(order, key=self._keys(by, files).__getitem__)
        if "reverse" in self._options:
            order = order[::-1]
        if "group-directories-first" in self._options:
            leads = list(map(self._leads_to_directory, files.paths, files.kinds))
            order = sorted(order, key=leads.__getitem__, reverse=True)
        return files if order is unchanged else files.pick(order)

    def _keys(self, order: str, files: Locations) -> list[Any]:
        names = files.names
        if order in ("size", "time"):
            field = "st_size" if order == "size" else self._settings.time_field
            return list(map(neg, files.column(field)))
        if order == "extension":
            return [encode(name[name.rfind(".") :] if "." in name else "") for name in names]
        if order == "width":
            from anyshell.virtual.lib.characters import display_width

            return list(map(display_width, self._labels(names)))
        from anyshell.virtual.lib.versions import version_key

        return list(map(version_key, map(encode, names)))

    def _leads_to_directory(self, path: str, kind: int) -> bool:
        return self._process.is_dir(path) if kind == S_IFLNK else kind == S_IFDIR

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

    def _mark(self, mode: int) -> str:
        style, kind = self._settings.indicators, mode & 0o170000
        if style == "none" or (style == "slash" and kind != S_IFDIR):
            return ""
        if kind == S_IFREG:
            return "*" if style == "classify" and mode & 0o111 else ""
        return _MARKS.get(kind, "")

    def _print(self, files: Locations, shown: int) -> None:
        """Shows the first so many. The rest only widen the columns."""
        if not shown:
            return
        settings, names = self._settings, files.names
        cells = self._labels(names)
        if settings.quoting in ("shell", "shell-escape", "c-maybe"):
            aligned = settings.layout in ("long", "vertical", "across")
            if aligned and cells != names:
                cells = [" " * (name == it) + it for name, it in zip(names, cells, strict=True)]
        if self._palette or (self._long and S_IFLNK in files.kinds):
            cells = list(map(self._decorated, files.paths, names, cells, files.stats()))
        elif settings.indicators != "none":
            modes = files.column("st_mode") if self._needs_all else files.kinds
            cells = list(map(add, cells, once_each(self._mark, modes)))
        columns = [*self._columns(files), cells]
        if not self._long and settings.layout != "single-column":
            cells = self._arranged(list(map("".join, zip(*columns, strict=True)))[:shown])
            columns, shown = [cells], len(cells)
        for start in range(0, shown, _LINES_AT_ONCE):
            stop = min(shown, start + _LINES_AT_ONCE)
            part = [column[start:stop] for column in columns]
            if len(part) == 1:
                self._output.print(settings.end.join(part[0]), settings.end)
            else:
                self._output.print("".join(woven([*part, settings.end], stop - start, str)), "")

    def _decorated(self, path: str, name: str, label: str, status: Stat) -> str:
        palette, mark = self._palette, self._mark(status.st_mode)
        if status.kind != S_IFLNK or not status.st_nlink:
            return (palette.paint(label, name, status) if palette else label) + mark
        pointee = self._process.try_stat(path)
        if palette:
            label = palette.paint(label, name, status, orphan=pointee is None)
        if not self._long:
            return label + mark
        target = self._labels([self._process.readlink(path)])[0]
        marked = pointee and self._settings.indicators != "slash"
        mark = self._mark(pointee.st_mode) if pointee and marked else ""
        return f"{label} -> {palette.paint(target, target, pointee) if palette else target}{mark}"

    def _columns(self, files: Locations) -> list[list[str]]:
        """What stands before the names."""
        if not (self._long or self._settings.blocks or "inode" in self._options):
            return []
        from .details import right_aligned

        numbers = []
        if "inode" in self._options:
            numbers.append([f"{number or '?'} " for number in files.column("st_ino")])
        if self._settings.blocks:
            show = self._sizes[0]
            pairs = zip(files.column("st_blocks"), files.column("st_nlink"), strict=True)
            numbers.append([f"{show(blocks * 512) if links else '?'} " for blocks, links in pairs])
        if self._settings.layout != "commas":
            numbers = list(map(right_aligned, numbers))
        return [*numbers, *self._details.columns(files)] if self._long else numbers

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
