"""`strftime` as GNU has it, with its flags and widths, in the C locale."""

from __future__ import annotations

import re
from collections.abc import Callable
from operator import attrgetter

from anyshell.virtual.kernel import LimitExceeded
from anyshell.virtual.kernel.caches import remembered

from .zones import LocalTime

WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_MAX_PADDING = 1 << 24

Field = Callable[[LocalTime], str]


def _iso_week(time: LocalTime) -> tuple[int, int]:
    """The year that holds this week's Thursday, and the week's number in it."""
    year, thursday = time.year, time.yearday - (time.weekday + 6) % 7 + 3
    if thursday < 0:
        year -= 1
        thursday += _days_in(year)
    elif thursday >= _days_in(year):
        return year + 1, 1
    return year, thursday // 7 + 1


def _days_in(year: int) -> int:
    return 365 + (year % 4 == 0 and (year % 100 != 0 or year % 400 == 0))


# Each has its value, its usual width and its usual padding.
_NUMBERS: dict[str, tuple[Callable[[LocalTime], int], int, str]] = {
    "C": (lambda time: int(time.year / 100), 2, "0"),
    "d": (attrgetter("day"), 2, "0"),
    "e": (attrgetter("day"), 2, "_"),
    "g": (lambda time: abs(_iso_week(time)[0]) % 100, 2, "0"),
    "G": (lambda time: _iso_week(time)[0], 4, "0"),
    "H": (attrgetter("hour"), 2, "0"),
    "I": (lambda time: time.hour % 12 or 12, 2, "0"),
    "j": (lambda time: time.yearday + 1, 3, "0"),
    "k": (attrgetter("hour"), 2, "_"),
    "l": (lambda time: time.hour % 12 or 12, 2, "_"),
    "m": (attrgetter("month"), 2, "0"),
    "M": (attrgetter("minute"), 2, "0"),
    "q": (lambda time: (time.month + 2) // 3, 1, "0"),
    "s": (attrgetter("timestamp"), 1, "0"),
    "S": (attrgetter("second"), 2, "0"),
    "u": (lambda time: time.weekday or 7, 1, "0"),
    "U": (lambda time: (time.yearday - time.weekday + 7) // 7, 2, "0"),
    "V": (lambda time: _iso_week(time)[1], 2, "0"),
    "w": (attrgetter("weekday"), 1, "0"),
    "W": (lambda time: (time.yearday - (time.weekday + 6) % 7 + 7) // 7, 2, "0"),
    "y": (lambda time: abs(time.year) % 100, 2, "0"),
    "Y": (attrgetter("year"), 4, "0"),
}
_WORDS: dict[str, Field] = {
    "a": lambda time: WEEKDAYS[time.weekday][:3],
    "A": lambda time: WEEKDAYS[time.weekday],
    "b": lambda time: MONTHS[time.month - 1][:3],
    "B": lambda time: MONTHS[time.month - 1],
    "h": lambda time: MONTHS[time.month - 1][:3],
    "n": lambda time: "\n",
    "p": lambda time: "AM" if time.hour < 12 else "PM",
    "P": lambda time: "am" if time.hour < 12 else "pm",
    "t": lambda time: "\t",
    "Z": attrgetter("abbreviation"),
}
_COMPOUNDS = {
    "c": "%a %b %e %H:%M:%S %-Y",
    "D": "%m/%d/%y",
    "r": "%I:%M:%S %p",
    "R": "%H:%M",
    "T": "%H:%M:%S",
    "x": "%m/%d/%y",
    "X": "%H:%M:%S",
}
_REFUSES_MODIFIER = {"E": "aAbBdDeFgGhHIjklmMNSUVwW%", "O": "aAcDFxXY%"}


def strftime(template: str, time: LocalTime, *, libc: bool = False) -> str:
    """With `libc`, as for bash, awk and jq, `%N`, `%q` and `%:z` mean nothing and stay."""
    layout, fields = _compile(template, libc)
    return layout % tuple([field(time) for field in fields])


@remembered(128)
def _compile(template: str, libc: bool) -> tuple[str, list[Callable[[LocalTime], object]]]:
    fields: list[Callable[[LocalTime], object]] = []
    layout, end, padding = "", 0, 0
    for match in re.finditer(r"%([-_0+^#]*)([0-9]*)([EO]?)(:{1,3}(?=z))?(.?)", template, re.DOTALL):
        flags, digits, modifier, colons, letter = match.groups("")
        layout += template[end : match.start()]
        end = match.end()
        if len(match[0]) == 2 and (letter in _COMPOUNDS or letter == "F"):
            inner = _compile(_compound(letter, "", None), False)
            layout += inner[0]
            fields += inner[1]
            continue
        if len(match[0]) == 2 and letter in _NUMBERS:
            value, size, pad = _NUMBERS[letter]
            layout += f"%{pad.strip('_')}{size}d"
            fields.append(value)
            continue
        layout += "%s"
        width = int(digits[:12]) if digits else None
        padding += width or 0
        if padding > _MAX_PADDING:
            raise LimitExceeded("memory", "a date's fields are too wide")
        if letter in _REFUSES_MODIFIER.get(modifier, "") or (libc and (colons or letter in "Nq")):
            letter = ""
        if libc and width is not None and letter in _NUMBERS:
            width = max(width, _NUMBERS[letter][1])
        fields.append(_field(match[0], flags, width, len(colons), letter))
    return layout + template[end:], fields


def _field(spelling: str, flags: str, width: int | None, colons: int, letter: str) -> Field:
    pad = flags.replace("^", "").replace("#", "")[-1:]
    if letter in _NUMBERS:
        return _number(letter, pad, width)
    if letter == "N":
        return lambda time: _fraction(time.nanosecond, pad, width or 9)
    if letter == "z":
        return lambda time: _offset(time, pad, width, colons)
    text: Field
    if letter in _WORDS:
        text = _WORDS[letter]
    elif letter in _COMPOUNDS or letter == "F":
        inner = _compound(letter, pad, width)
        text = lambda time: strftime(inner, time)  # noqa: E731
    else:
        literal = "%" if spelling == "%%" else spelling
        text = lambda time: literal  # noqa: E731
    if not flags and width is None:
        return text
    lower = letter == "P" or ("#" in flags and letter in ("p", "Z"))
    upper = "^" in flags or ("#" in flags and letter in ("a", "A", "b", "B", "h"))
    case = str.lower if lower else str.upper if upper else str
    size, fill = 0 if pad == "-" else width or 0, "0" if pad in ("0", "+") else " "
    return lambda time: case(text(time)).rjust(size, fill)


def _compound(letter: str, pad: str, width: int | None) -> str:
    if letter == "D":
        return f"%m/%d/%{pad}y"
    if letter != "F":
        return _COMPOUNDS[letter]
    if not pad and width is None:
        return "%+4Y-%m-%d"
    return f"%{pad}{max((width or 0) - 6, 1)}Y-%m-%d"


def _number(letter: str, pad: str, width: int | None) -> Field:
    value, usual_width, usual_pad = _NUMBERS[letter]
    size = usual_width if width is None else width
    if pad == "+" and letter in "CgGyY":
        largest = -1 if size > usual_width else 10**usual_width - 1
        return lambda time: f"{value(time):{'+' if value(time) > largest else ''}0{size}d}"
    layout = {"-": "%d", "_": f"%{size}d"}.get(pad or usual_pad, f"%0{size}d")
    return lambda time: layout % value(time)


def _fraction(nanosecond: int, pad: str, width: int) -> str:
    digits = f"{nanosecond:09d}"[:width].rstrip("0") or "0"
    return digits if pad == "-" else digits.ljust(width, " " if pad == "_" else "0")


def _offset(time: LocalTime, pad: str, width: int | None, colons: int) -> str:
    hours, rest = divmod(abs(time.offset), 3600)
    minutes, seconds = divmod(rest, 60)
    if colons == 3:
        colons = 2 if seconds else 1 if minutes else 3
    digits, usual_width = (
        (str(hours * 100 + minutes), 5),
        (f"{hours}:{minutes:02d}", 6),
        (f"{hours}:{minutes:02d}:{seconds:02d}", 9),
        (str(hours), 3),
    )[colons]
    unknown = not time.offset and time.abbreviation.startswith("-")
    signed = ("-" if time.offset < 0 or unknown else "+") + digits
    size = 0 if pad == "-" else usual_width if width is None else width
    return signed.rjust(size) if pad == "_" else signed.zfill(size)
