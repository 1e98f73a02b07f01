"""Dates as yq has them: RFC 3339 text, reformatted by Go's example layouts."""

import re
import time
from datetime import datetime
from typing import Any

from anyshell.virtual.lib.dates import UTC, LocalTime, Zone, strftime, zone_named, zone_of
from anyshell.virtual.lib.jq.errors import JqError
from anyshell.virtual.lib.jq.numbers import NUMBERS, normal, truncated

from .table import effect, function
from .yaml_scalars import plain_text

_RFC_3339 = "2006-01-02T15:04:05Z07:00"
_CONVERSIONS = {
    "January": "%B",
    "Jan": "%b",
    "Monday": "%A",
    "Mon": "%a",
    "MST": "%Z",
    "2006": "%Y",
    "Z07:00": "%:z",
    "-07:00": "%:z",
    "Z0700": "%z",
    "-0700": "%z",
    "002": "%j",
    "_2": "%e",
    "01": "%m",
    "02": "%d",
    "03": "%I",
    "04": "%M",
    "05": "%S",
    "06": "%y",
    "15": "%H",
    ".000000": ".%6N",
    ".000": ".%3N",
    "PM": "%p",
    "pm": "%P",
    "%": "%%",
    "1": "%-m",
    "2": "%-d",
    "3": "%-I",
    "4": "%-M",
    "5": "%-S",
}
_SPAN = r"([0-9]{1,9}(?:\.[0-9]+)?)(ms|h|m|s)"
_UNITS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
_LAYOUT_PART = re.compile("|".join(map(re.escape, _CONVERSIONS)))


def _formatted(moment: LocalTime, layout: str) -> str:
    def convert(part: re.Match[str]) -> str:
        return "Z" if part[0][0] == "Z" and not moment.offset else _CONVERSIONS[part[0]]

    return strftime(_LAYOUT_PART.sub(convert, layout), moment)


def _parsed(value: Any) -> LocalTime:
    try:
        moment = datetime.fromisoformat(plain_text(value))
    except ValueError:
        raise JqError(f"could not parse datetime of [{plain_text(value)}]") from None
    offset = int(shift.total_seconds()) if (shift := moment.utcoffset()) else 0
    wall = UTC.timestamp(*moment.timetuple()[:6])
    local = UTC.local(wall, moment.microsecond * 1000)
    name = strftime("%z", local._replace(offset=offset)) if offset else "UTC"
    return local._replace(offset=offset, abbreviation=name, timestamp=wall - offset)


def _in_zone(zone: Zone, seconds: Any) -> str:
    try:
        if type(seconds) in NUMBERS:
            return _formatted(zone.local(truncated(seconds)), _RFC_3339)
    except OverflowError:
        pass
    raise JqError(f"from_unix only works on numbers that are times, found {plain_text(seconds)}")


def shifted_time(time: str, duration: str, sign: int) -> str | None:
    """None unless `duration` is one in Go's form, such as 1h30m."""
    if not re.fullmatch(rf"[-+]?(?:{_SPAN})+", duration):
        return None
    seconds = sum(float(count) * _UNITS[unit] for count, unit in re.findall(_SPAN, duration))
    moment = _parsed(time)
    shift = int(seconds) * (-sign if duration[0] == "-" else sign)
    local = UTC.local(moment.timestamp + moment.offset + shift)
    return _formatted(local._replace(offset=moment.offset), _RFC_3339)


@function("to_unix/0")
def _to_unix(value: Any) -> Any:
    moment = _parsed(value)
    return normal(moment.timestamp + moment.nanosecond / 1e9)


effect("now/0")(lambda workspace, value: _in_zone(zone_of(workspace.process.env), time.time()))
effect("from_unix/0")(lambda workspace, value: _in_zone(zone_of(workspace.process.env), value))
function("tz/1")(
    lambda value, name: _in_zone(zone_named(plain_text(name)), _parsed(value).timestamp)
)
function("format_datetime/1")(lambda value, layout: _formatted(_parsed(value), plain_text(layout)))
