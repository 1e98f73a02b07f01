"""The columns of `ls -l`."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import repeat
from stat import S_IFCHR, filemode
from time import time_ns

from anyshell.virtual.kernel.locations import Locations
from anyshell.virtual.lib.attributes import owner_name
from anyshell.virtual.lib.columns import once_each
from anyshell.virtual.lib.dates import NANOSECONDS, strftime, zone_of
from anyshell.virtual.lib.files.devices import DEVICE_NUMBERS
from anyshell.virtual.lib.options import UsageError
from anyshell.virtual.lib.quoting import curly_quote

from .settings import Settings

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


def right_aligned(cells: list[str]) -> list[str]:
    return list(map(str.rjust, cells, repeat(max(map(len, cells)))))


class Details:
    def __init__(self, settings: Settings, show_size: Callable[[int], str]) -> None:
        options = settings.options
        style = settings.time_style or settings.environment.get("TIME_STYLE") or "locale"
        formats, zone = time_formats(style), zone_of(settings.environment)
        self._precision = 1 if "N" in "".join(formats) else NANOSECONDS
        self._time_field = settings.time_field
        self._show_size = show_size
        self._numeric = "numeric-uid-gid" in options
        has_group = "o" not in options and "no-group" not in options
        self._owner_columns = ("g" not in options) + has_group + ("author" in options)

        @cache
        def show_time(ticks: int, recent: bool) -> str:
            try:
                return f" {strftime(formats[recent], zone.local_ns(ticks * self._precision))} "
            except OverflowError:
                return f" {ticks * self._precision // NANOSECONDS} "

        self._show_time = show_time

    def columns(self, files: Locations) -> list[list[str]]:
        """What stands before each name. A file that has no links could not be read."""
        links, owners = files.column("st_nlink"), files.column("st_uid")
        sizes = list(map(self._show_size, files.column("st_size")))
        times = self._times(files.column(self._time_field))
        if 0 in links or S_IFCHR in files.kinds:
            for at, name in enumerate(files.names):
                if not links[at]:
                    sizes[at], times[at] = "?", " ? ".rjust(len(times[at]))
                elif files.kinds[at] == S_IFCHR:
                    sizes[at] = f"1, {DEVICE_NUMBERS.get(name.rpartition('/')[2], 0)}"
        names, width = self._owners(set(owners)), len(str(max(links)))

        def start(facts: tuple[int, int, int]) -> str:
            mode, count, owner = facts
            shown = filemode(mode) if count else filemode(mode)[0] + "?" * 9
            return f"{shown} {count or '?':>{width}} {names[owner]}"

        facts = list(zip(files.column("st_mode"), links, owners, strict=True))
        return [once_each(start, facts), right_aligned(sizes), times]

    def _times(self, times: list[int]) -> list[str]:
        now, precision, show = time_ns(), self._precision, self._show_time
        ticks = [time // precision for time in times]
        if now - _HALF_A_YEAR < min(times) and max(times) <= now:
            return once_each(lambda tick: show(tick, True), ticks)
        return list(map(show, ticks, [now - _HALF_A_YEAR < time <= now for time in times]))

    def _owners(self, numbers: set[int]) -> dict[int, str]:
        names = {n: "?" if n < 0 else str(n) if self._numeric else owner_name(n) for n in numbers}
        width, align = max(map(len, names.values())), str.rjust if self._numeric else str.ljust
        return {n: f"{align(name, width)} " * self._owner_columns for n, name in names.items()}
