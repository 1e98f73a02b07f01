"""Time zones, and the conversions between seconds since 1970 and a wall clock."""

from __future__ import annotations

from collections.abc import Mapping
from time import gmtime
from typing import NamedTuple

from anyshell.virtual.kernel.caches import remembered

NANOSECONDS = 1_000_000_000
DAY = 86_400
_WEEK = 7 * DAY


class LocalTime(NamedTuple):
    year: int
    month: int
    day: int
    hour: int
    minute: int
    second: int
    weekday: int
    """Sunday is 0."""
    yearday: int
    """January 1 is 0."""
    offset: int
    """Seconds east of Greenwich."""
    is_dst: bool
    abbreviation: str
    timestamp: int
    nanosecond: int


def days_since_epoch(year: int, month: int, day: int) -> int:
    """In the Gregorian calendar, for any year. A month or day out of range carries over."""
    year, month = divmod(year * 12 + month - 3, 12)  # from March, so a leap day ends the year
    leap_days = year // 4 - year // 100 + year // 400
    return year * 365 + leap_days + (153 * month + 2) // 5 + day - 719_469


class Zone:
    """As it stands, a zone whose offset never changes."""

    __slots__ = ("_standard",)

    def __init__(self, offset: int, abbreviation: str) -> None:
        self._standard = (offset, False, abbreviation)

    def rule_at(self, timestamp: int) -> tuple[int, bool, str]:
        """The offset, whether it is summer time, and the abbreviation."""
        return self._standard

    def local(self, timestamp: int, nanosecond: int = 0) -> LocalTime:
        """As `localtime`. Raises `OverflowError` for a year that C cannot hold."""
        offset, is_dst, name = self.rule_at(timestamp)
        try:
            year, month, day, hour, minute, second, weekday, yearday, _ = gmtime(timestamp + offset)
        except (OSError, ValueError):
            raise OverflowError("time out of range") from None
        clock = (year, month, day, hour, minute, second, (weekday + 1) % 7, yearday - 1)
        return LocalTime(*clock, offset, is_dst, name, timestamp, nanosecond)

    def local_ns(self, nanoseconds: int) -> LocalTime:
        return self.local(*divmod(nanoseconds, NANOSECONDS))

    def timestamp(
        self,
        year: int,
        month: int,
        day: int,
        hour: int = 0,
        minute: int = 0,
        second: int = 0,
        is_dst: bool | None = None,
    ) -> int:
        """As `mktime`: fields out of range carry over, and `is_dst` says which offset is meant."""
        wall = days_since_epoch(year, month, day) * DAY + hour * 3600 + minute * 60 + second
        offset = self.rule_at(wall - self.rule_at(wall)[0])[0]
        confirmed, summer, _ = self.rule_at(wall - offset)
        if confirmed != offset:  # the clocks skipped this time
            offset, summer = min(offset, confirmed), False
        if is_dst is None or is_dst == summer:
            return wall - offset
        for weeks in range(1, 54):
            for nearby in (wall - weeks * _WEEK, wall + weeks * _WEEK):
                other, summer, _ = self.rule_at(nearby)
                if summer == is_dst:
                    return wall - other
        return wall - offset - (3600 if is_dst else -3600)


UTC = Zone(0, "UTC")


def zone_of(environment: Mapping[str, str]) -> Zone:
    return zone_named(environment.get("TZ", ""))


@remembered(64)
def zone_named(name: str) -> Zone:
    """The zone for a value of TZ. As in C, one that makes no sense is Greenwich time."""
    if name in ("", "UTC", "UTC0"):
        return UTC
    from .rules import load_zone

    return load_zone(name.removeprefix(":"))
