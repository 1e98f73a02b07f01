from __future__ import annotations

from time import time_ns

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.dates import zone_of
from anyshell.virtual.lib.dates.formats import MONTHS, WEEKDAYS
from anyshell.virtual.lib.dates.zones import days_since_epoch
from anyshell.virtual.lib.options import Options, UsageError, command

_BAD_USAGE = 64
_REFORM = days_since_epoch(1752, 9, 14)


@command(
    "cal [OPTION]... [[MONTH] YEAR]",
    "Show a calendar of this month, of MONTH or of a whole YEAR.",
    {
        "-1": "show one month (the default)",
        "-3": "show the months before and after too",
        "-A=N": "show N months after too",
        "-B=N": "show N months before too",
        "-d=YYYY-MM": "take this as the present month",
        "-j": "number the days through the year",
        "-m=MONTH": "show MONTH",
        "-y": "show the whole year",
    },
    usage_status=_BAD_USAGE,
    version="(ncal) 12.1.8",
)
def cal(process: Process, options: Options) -> int:
    year, month = zone_of(process.env).local_ns(time_ns())[:2]
    if "d" in options:
        year, month = _year(options["d"][:4]), _month(options["d"][5:7])
    operands = options.operands
    if len(operands) > 2:
        raise UsageError("too many operands")
    year = _year(operands[-1]) if operands else year
    named = operands[0] if len(operands) == 2 else options.get("m")
    whole_year = "y" in options or (len(operands) == 1 and named is None and "3" not in options)
    first = last = year * 12 + (month if named is None else _month(named)) - 1
    if whole_year:
        first, last = year * 12, year * 12 + 11
    first -= _count(options, "B")
    last += _count(options, "A")
    months = range(max(first, 12), last + 1)
    numbered = "j" in options
    across, shown_year = 2 if numbered else 3, None
    under_years = len(months) > across and first // 12 == last // 12
    for start in range(0, len(months), across):
        row = months[start : start + across]
        lines = [""] * bool(start)
        if under_years and row[0] // 12 != shown_year:
            shown_year = row[0] // 12
            lines.append(_centered(str(shown_year), across * (27 if numbered else 20)).rstrip())
        pages = [_page(*divmod(number, 12), numbered, not under_years) for number in row]
        process.print("\n".join([*lines, *map("".join, zip(*pages, strict=True))]))
    return 0


def _count(options: Options, key: str) -> int:
    text = options.get(key, str(int("3" in options)))
    if not text.isdecimal():
        raise Failure(f"Argument to -{key} must be positive", _BAD_USAGE)
    return int(text[:9])


def _year(text: str) -> int:
    if not text.isdecimal():
        raise Failure(f"not a valid year {text}", _BAD_USAGE)
    if not 1 <= int(text[:9]) <= 9999:
        raise Failure(f"year `{text}' not in range 1..9999", _BAD_USAGE)
    return int(text)


def _month(text: str) -> int:
    for number, name in enumerate(MONTHS, 1):
        if text.lstrip("0") == str(number) or text[:3].title() == name[:3]:
            return number
    raise Failure(f"{text} is neither a month number (1..12) nor a name", _BAD_USAGE)


def _first_day(year: int, month: int) -> int:
    """Britain's calendar was Julian until September 1752. `month` counts from 0."""
    day = days_since_epoch(year, month + 1, 1)
    if day > _REFORM:
        return day
    march_year = (year * 12 + month - 2) // 12
    return day + march_year // 100 - march_year // 400 - 2


def _centered(text: str, width: int) -> str:
    return (" " * ((width - len(text)) // 2) + text).ljust(width)


def _page(year: int, month: int, numbered: bool, with_year: bool) -> list[str]:
    first, size = _first_day(year, month), 3 if numbered else 2
    cells = [""] * ((first + 4) % 7)
    for day in range(first, _first_day(year, month + 1)):
        skipped = 11 if first < _REFORM <= day else 0
        cells.append(str(day - _first_day(year, 0) + 1 if numbered else day - first + 1 + skipped))
    rows = [[name[:2] for name in WEEKDAYS], *(cells[at : at + 7] for at in range(0, 42, 7))]
    width = 7 * size + 6
    title = _centered(MONTHS[month] + f" {year}" * with_year, width)
    lines = [title, *(" ".join(cell.rjust(size) for cell in row) for row in rows)]
    return [line.ljust(width + 2) for line in lines]
