"""Zones with summer time: those of the `tzdata` package, and POSIX TZ strings."""

from __future__ import annotations

import re
import struct
from datetime import datetime
from importlib.resources import files
from io import BytesIO
from zoneinfo import ZoneInfo

from .zones import DAY, UTC, Zone, days_since_epoch

_GREGORIAN_CYCLE = 146_097 * DAY
_EARLIEST = days_since_epoch(2, 1, 1) * DAY
_LATEST = days_since_epoch(9998, 1, 1) * DAY
_NAME = r"[A-Za-z]{3,}|<[A-Za-z0-9+-]{3,}>"
_OFFSET = r"([+-]?)([0-9]{1,4})(?::([0-9]{1,4}))?(?::([0-9]{1,4}))?"
_POSIX = re.compile(rf"({_NAME})(?:{_OFFSET}({_NAME})?)?")
_UNITED_STATES_RULES = ",M3.2.0,M11.1.0"


class RuledZone(Zone):
    __slots__ = ("_rules",)

    def __init__(self, tzif: bytes) -> None:
        self._rules = ZoneInfo.from_file(BytesIO(tzif))

    def rule_at(self, timestamp: int) -> tuple[int, bool, str]:
        if timestamp > _LATEST:
            timestamp = _LATEST - (_LATEST - timestamp) % _GREGORIAN_CYCLE
        moment = datetime.fromtimestamp(max(timestamp, _EARLIEST), self._rules)
        offset = moment.utcoffset()
        assert offset is not None
        return int(offset.total_seconds()), bool(moment.dst()), moment.tzname() or ""


def load_zone(name: str) -> Zone:
    return _from_database(name.removeprefix("/usr/share/zoneinfo/")) or _from_posix(name)


def _from_database(name: str) -> Zone | None:
    if not re.fullmatch(r"[\w+-]+(/[\w+-]+){0,2}", name, re.ASCII):
        return None
    try:
        return RuledZone(files("tzdata").joinpath(f"zoneinfo/{name}").read_bytes())
    except (OSError, ValueError):
        return None


def _from_posix(text: str) -> Zone:
    match = _POSIX.match(text)
    if match is None:
        return UTC if not text or text == "/etc/localtime" else Zone(0, "")
    name, sign, hours, minutes, seconds, summer_name = match.groups()
    if summer_name:
        try:
            return RuledZone(_tzif_of(text if "," in text else text + _UNITED_STATES_RULES))
        except ValueError:
            pass
    west = min(int(hours or 0), 24) * 3600 + min(int(minutes or 0), 59) * 60 + int(seconds or 0)
    return Zone(west if sign == "-" else -west, name.strip("<>"))


def _tzif_of(rule: str) -> bytes:
    """A zone file without history, since `zoneinfo` reads a POSIX rule only from a file's end."""
    header = struct.pack(">4sc15x6l", b"TZif", b"2", 0, 0, 0, 0, 0, 0)
    return header * 2 + f"\n{rule}\n".encode("ascii")
