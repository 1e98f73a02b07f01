"""Builtins for dates. A broken-down time is an array of the fields named below."""

import math
import re
from typing import Any

from anyshell.virtual.kernel.caches import remembered
from anyshell.virtual.lib.dates import UTC, LocalTime, Zone, strftime, zone_of
from anyshell.virtual.lib.dates.formats import MONTHS, WEEKDAYS

from ..context import Context
from ..errors import JqError
from ..numbers import NUMBERS, normal, truncated
from .registry import effect, function

YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, WEEKDAY, YEARDAY = range(8)
# For each numeric conversion: its field, the most digits, the range, and what to add.
_NUMERIC: dict[str, tuple[int | None, int, int, int, int]] = {
    "Y": (YEAR, 4, 0, 9999, 0),
    "y": (YEAR, 2, 0, 99, 1900),
    "C": (None, 2, 0, 99, 0),
    "m": (MONTH, 2, 1, 12, -1),
    **dict.fromkeys("de", (DAY, 2, 1, 31, 0)),
    **dict.fromkeys("Hk", (HOUR, 2, 0, 23, 0)),
    **dict.fromkeys("Il", (HOUR, 2, 1, 12, 0)),
    "M": (MINUTE, 2, 0, 59, 0),
    "S": (SECOND, 2, 0, 61, 0),
    "j": (YEARDAY, 3, 1, 366, -1),
    "w": (WEEKDAY, 1, 0, 6, 0),
    "u": (WEEKDAY, 1, 1, 7, 0),
    **dict.fromkeys("UWV", (None, 2, 0, 53, 0)),
    "g": (None, 2, 0, 99, 0),
    "G": (None, 4, 0, 9999, 0),
}
_SHORTHANDS = {
    "c": "%a %b %e %H:%M:%S %Y",
    "D": "%m/%d/%y",
    "x": "%m/%d/%y",
    "F": "%Y-%m-%d",
    "T": "%H:%M:%S",
    "X": "%H:%M:%S",
    "R": "%H:%M",
    "r": "%I:%M:%S %p",
    "n": " ",
    "t": " ",
}
_WORDS = {
    "p": "[AaPp][Mm]",
    "s": r"\d{1,18}",
    "z": r"\s*(?:Z|[-+]\d\d(?::?[0-5]\d)?)",
    "Z": r"\s*\S*",
    "%": "%",
}
_NAMED = {**dict.fromkeys("bBh", (MONTH, MONTHS)), **dict.fromkeys("aA", (WEEKDAY, WEEKDAYS))}
_DIRECTIVE = re.compile(r"%[-_0^#]*\d*[EO]?(.?)|(.)", re.DOTALL)
_DIGITS = re.compile(r"\s*([0-9]+)")
_ISO_8601 = "%Y-%m-%dT%H:%M:%SZ"


@remembered(16)
def _directives(template: str) -> list[tuple[str, str]]:
    return _DIRECTIVE.findall(template)


def _fields(time: LocalTime) -> list[Any]:
    return [time.year, time.month - 1, *time[2:8]]


def _local(zone: Zone, seconds: Any) -> LocalTime:
    try:
        return zone.local(truncated(seconds))
    except OverflowError:
        raise JqError("error converting number of seconds since epoch to datetime") from None


def _broken_down(zone: Zone, seconds: Any, name: str) -> list[Any]:
    if type(seconds) not in NUMBERS:
        raise JqError(f"{name}() requires numeric inputs")
    fields = _fields(_local(zone, seconds))
    if math.isfinite(seconds):
        fields[SECOND] = normal(fields[SECOND] + float(seconds) % 1)
    return fields


def _timestamp(zone: Zone, fields: Any, name: str) -> int:
    if type(fields) is not list or len(fields) < 6 or not set(map(type, fields[:8])) <= NUMBERS:
        raise JqError(f"{name} requires parsed datetime inputs")
    year, month, *rest = (max(-(2**31), min(truncated(x), 2**31 - 1)) for x in fields[:6])
    return zone.timestamp(year, month + 1, rest[0], rest[1], rest[2], rest[3])


function("gmtime/0")(lambda value: _broken_down(UTC, value, "gmtime"))


@effect("localtime/0")
def _local_time(context: Context, value: Any) -> list[Any]:
    return _broken_down(zone_of(context.process.env), value, "localtime")


@function("mktime/0")
def _make_time(fields: Any) -> int:
    if type(fields) is not list:
        raise JqError("mktime requires array inputs")
    return _timestamp(UTC, fields, "mktime")


def _formatted(zone: Zone, time: Any, template: Any, name: str) -> str:
    seconds = time if type(time) in NUMBERS else _timestamp(zone, time, name)
    if type(template) is not str:
        raise JqError(f"{name} requires a string format")
    return strftime(template, _local(zone, seconds), libc=True)


function("strftime/1")(lambda time, template: _formatted(UTC, time, template, "strftime/1"))


@effect("strflocaltime/1")
def _format_local(context: Context, time: Any, template: Any) -> str:
    return _formatted(zone_of(context.process.env), time, template, "strflocaltime/1")


class _Reading:
    """C's `strptime`. Its methods raise ValueError where the text does not fit."""

    def __init__(self, text: str) -> None:
        self.rest = text
        self.fields: list[Any] = [1900, 0, 0, 0, 0, 0, 8, 367]
        self.seen: dict[str, Any] = {}

    def read(self, template: str) -> None:
        for letter, plain in _directives(template):
            if plain.isspace():
                self.rest = self.rest.lstrip()
            elif plain and self.rest.startswith(plain):
                self.rest = self.rest[1:]
            elif letter in _NUMERIC:
                self._number(letter)
            elif letter in _SHORTHANDS:
                self.read(_SHORTHANDS[letter])
            elif letter in _NAMED:
                field, names = _NAMED[letter]
                word = self._take("(?i)" + "|".join(f"{name}|{name[:3]}" for name in names))
                self.fields[field] = [name[:3] for name in names].index(word[:3].title())
                self.seen["m" if field == MONTH else "w"] = word
            elif letter in _WORDS:
                self.seen[letter] = self._take(_WORDS[letter])
            else:
                raise ValueError

    def _take(self, pattern: str) -> str:
        if not (match := re.match(pattern, self.rest)):
            raise ValueError
        self.rest = self.rest[match.end() :]
        return match[0]

    def _number(self, letter: str) -> None:
        field, width, lowest, highest, shift = _NUMERIC[letter]
        if not (match := _DIGITS.match(self.rest)):
            raise ValueError
        digits = match[1][:width]
        if len(digits) > 1 and int(digits[:-1]) * 10 > highest:
            digits = digits[:-1]
        if not lowest <= (number := int(digits)) <= highest:
            raise ValueError
        self.rest = self.rest[match.start(1) + len(digits) :]
        self.seen[letter] = number
        if field is not None:
            self.fields[field] = number + shift

    def finish(self, zone: Zone) -> list[Any]:
        fields, seen = self.fields, self.seen
        if "s" in seen:
            return _fields(_local(zone, int(seen["s"])))
        if "I" in seen or "l" in seen:
            fields[HOUR] = fields[HOUR] % 12 + 12 * (seen.get("p", "").upper() == "PM")
        if "C" in seen:
            fields[YEAR] = seen["C"] * 100 + seen.get("y", 0)
        elif seen.get("y", 69) < 69:
            fields[YEAR] += 100
        if "u" in seen:
            fields[WEEKDAY] %= 7
        if seen.keys().isdisjoint("YyCmde"):
            return fields
        new_year = UTC.timestamp(fields[YEAR], 1, 1, 0, 0, 0)
        if "j" in seen and seen.keys().isdisjoint("mde"):
            fields[MONTH : DAY + 1] = _fields(UTC.local(new_year + fields[YEARDAY] * 86400))[1:3]
        midnight = UTC.timestamp(fields[YEAR], fields[MONTH] + 1, fields[DAY], 0, 0, 0)
        if seen.keys().isdisjoint("wu"):
            fields[WEEKDAY] = (midnight // 86400 + 4) % 7
        if "j" not in seen:
            fields[YEARDAY] = (midnight - new_year) // 86400
        return fields


@effect("strptime/1")
def _parse_time(context: Context, text: Any, template: Any) -> list[Any]:
    if type(text) is not str or type(template) is not str:
        raise JqError("strptime/1 requires string inputs and arguments")
    reading = _Reading(text)
    try:
        reading.read(template)
        if reading.rest[:1].strip():
            raise ValueError
    except ValueError:
        raise JqError(f'date "{text}" does not match format "{template}"') from None
    fields = reading.finish(zone_of(context.process.env))
    return [*fields, reading.rest] if reading.rest else fields


@function("todate/0", "todateiso8601/0")
def _to_iso(time: Any) -> str:
    return _formatted(UTC, time, _ISO_8601, "strftime/1")


@effect("fromdate/0", "fromdateiso8601/0")
def _from_iso(context: Context, text: Any) -> int:
    return _make_time(_parse_time(context, text, _ISO_8601))
