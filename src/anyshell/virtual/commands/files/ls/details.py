"""The columns of `ls -l`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from stat import S_IFCHR, filemode
from time import time_ns

from anyshell.virtual.kernel import Stat
from anyshell.virtual.lib.attributes import owner_name
from anyshell.virtual.lib.dates import NANOSECONDS, strftime, zone_of
from anyshell.virtual.lib.files.devices import DEVICE_NUMBERS
from anyshell.virtual.lib.options import UsageError
from anyshell.virtual.lib.quoting import curly_quote

from .settings import Settings

TIME_FIELDS = {"atime": 7, "mtime": 8, "ctime": 9, "birth": 9}
"""Indexes into `Stat`."""
_HALF_A_YEAR = 31_556_952 // 2 * NANOSECONDS
_TIME_STYLES = {
    "full-iso": ("%Y-%m-%d %H:%M:%S.%N %z",) * 2,
    "long-iso": ("%Y-%m-%d %H:%M",) * 2,
    "iso": ("%Y-%m-%d ", "%m-%d %H:%M"),
    "locale": ("%b %e  %Y", "%b %e %H:%M"),
}


def time_formats(style: str) -> tuple[str, ...]:
    """For old files and for recent ones."""
    style = style.removeprefix("posix-")
    if style.startswith("+"):
        old, two_lines, recent = style[1:].partition("\n")
        return old, recent if two_lines else old
    found = [formats for name, formats in _TIME_STYLES.items() if name.startswith(style)]
    if len(found) != 1:
        valid = "".join(f"\n  - [posix-]{name}" for name in _TIME_STYLES)
        raise UsageError(
            f"{'ambiguous' if found else 'invalid'} argument {curly_quote(style)} for ‘time style’"
            f"\nValid arguments are:{valid}\n  - +FORMAT (e.g., +%H:%M) for a 'date'-style format"
        )
    return found[0]


def right_aligned(cells: list[str], others: Iterable[str] = ()) -> list[str]:
    width = max(map(len, [*cells, *others]))
    return [cell.rjust(width) for cell in cells]


class Details:
    def __init__(self, settings: Settings, show_size: Callable[[int], str]) -> None:
        options = settings.options
        style = settings.time_style or settings.environment.get("TIME_STYLE") or "locale"
        formats, zone = time_formats(style), zone_of(settings.environment)
        self._precision = 1 if "N" in "".join(formats) else NANOSECONDS
        self._time_field = TIME_FIELDS[settings.time]
        self._show_size = show_size
        self._numeric = "numeric-uid-gid" in options
        has_group = "o" not in options and "no-group" not in options
        self._owner_columns = ("g" not in options) + has_group + ("author" in options)

        @cache
        def show_time(ticks: int, recent: bool) -> str:
            try:
                return strftime(formats[recent], zone.local_ns(ticks * self._precision))
            except OverflowError:
                return str(ticks * self._precision // NANOSECONDS)

        self._show_time = show_time

    def lines(self, names: Sequence[str], statuses: Sequence[Stat], shown: int) -> list[str]:
        """What stands before each of the first `shown` names. The rest only widen the columns."""
        links = right_aligned(
            [str(status.st_nlink) if status.st_nlink else "?" for status in statuses]
        )
        sizes = right_aligned(
            [
                "?"
                if not status.st_nlink
                else f"1, {DEVICE_NUMBERS.get(name.rpartition('/')[2], 0)}"
                if status.st_mode & 0o170000 == S_IFCHR
                else self._show_size(status.st_size)
                for name, status in zip(names, statuses, strict=True)
            ]
        )
        owners = self._owners({status.st_uid for status in statuses})
        now, field, precision, show_time = (
            time_ns(),
            self._time_field,
            self._precision,
            self._show_time,
        )
        lines = []
        for status, count, size in zip(statuses[:shown], links, sizes, strict=False):
            time = status[field]
            when = show_time(time // precision, now - _HALF_A_YEAR < time <= now)
            mode = filemode(status.st_mode)
            if not status.st_nlink:
                mode, when = mode[0] + "?" * 9, "?".rjust(len(when))
            lines.append(f"{mode} {count} {owners[status.st_uid]}{size} {when} ")
        return lines

    def _owners(self, numbers: set[int]) -> dict[int, str]:
        names = {n: "?" if n < 0 else str(n) if self._numeric else owner_name(n) for n in numbers}
        width, align = max(map(len, names.values())), str.rjust if self._numeric else str.ljust
        return {n: f"{align(name, width)} " * self._owner_columns for n, name in names.items()}
