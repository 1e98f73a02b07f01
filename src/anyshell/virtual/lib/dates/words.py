"""The tokens of the `date -d` language."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from .formats import MONTHS, WEEKDAYS
from .zones import NANOSECONDS


class Token(NamedTuple):
    kind: str
    """Punctuation stands for itself. A `decimal` is counted in nanoseconds."""
    value: int = 0
    digits: int = 0
    negative: bool = False


def _zones(kind: str, hours: Mapping[str, float]) -> dict[str, Token]:
    return {
        name: Token(kind, int(offset * 3600))
        for names, offset in hours.items()
        for name in names.split()
    }


_UNIVERSAL = _zones("zone", {"GMT UT UTC": 0})
_ZONES = _zones(
    "zone",
    {"WET": 0, "ART BRT": -3, "NST": -3.5, "AST CLT": -4, "EST": -5, "CST": -6, "MST": -7}
    | {"PST": -8, "AKST": -9, "HST HAST": -10, "SST": -12, "WAT CET MET MEZ": 1}
    | {"EET CAT SAST": 2, "EAT MSK": 3, "IST": 5.5, "SGT": 8, "KST JST": 9, "GST": 10, "NZST": 12},
) | _zones(
    "summer_zone",
    {"WEST BST": 1, "BRST": -2, "NDT": -2.5, "ADT CLST": -3, "EDT": -4, "CDT": -5, "MDT": -6}
    | {"PDT": -7, "AKDT": -8, "HADT": -9, "CEST MEST MESZ": 2, "EEST": 3, "MSD": 4, "NZDT": 13},
)
_MILITARY = {
    **_zones("zone", {letter: hours for hours, letter in enumerate("ZABCDEFGHIKLM")}),
    **_zones("zone", {letter: -hours for hours, letter in enumerate("NOPQRSTUVWXY", 1)}),
    "T": Token("T", -7 * 3600),
}
_CALENDAR = {
    **{name.upper(): Token("month", number) for number, name in enumerate(MONTHS, 1)},
    **{name.upper(): Token("weekday", number) for number, name in enumerate(WEEKDAYS)},
}
_CALENDAR |= {name[:3] + dot: token for name, token in _CALENDAR.items() for dot in ("", ".")}
_CALENDAR |= {name: _CALENDAR[name[:3]] for name in ("SEPT", "TUES", "WEDNES", "THUR", "THURS")}
_CALENDAR |= dict.fromkeys(("AM", "A.M."), Token("meridian", 0))
_CALENDAR |= dict.fromkeys(("PM", "P.M."), Token("meridian", 12))
_UNITS = {
    "YEAR": Token("months", 12),
    "MONTH": Token("months", 1),
    "FORTNIGHT": Token("days", 14),
    "WEEK": Token("days", 7),
    "DAY": Token("days", 1),
    "HOUR": Token("seconds", 3600),
    **dict.fromkeys(("MINUTE", "MIN"), Token("seconds", 60)),
    **dict.fromkeys(("SECOND", "SEC"), Token("seconds", 1)),
}
# "Second" is a unit and never a rank.
_RANKS = "LAST THIS FIRST - THIRD FOURTH FIFTH SIXTH SEVENTH EIGHTH NINTH TENTH ELEVENTH TWELFTH"
_OTHERS = {
    **_UNITS,
    **{name + "S": token for name, token in _UNITS.items()},
    **{name: Token("ordinal", rank) for rank, name in enumerate(_RANKS.split(), -1)},
    **_MILITARY,
    "NEXT": Token("ordinal", 1),
    "TOMORROW": Token("shift", 1),
    "YESTERDAY": Token("shift", -1),
    "TODAY": Token("shift", 0),
    "NOW": Token("shift", 0),
    "AGO": Token("ago", -1),
    "HENCE": Token("ago", 1),
    "DST": Token("dst"),
}
_TOKEN = re.compile(
    r"(?:([+-])\s*)?([0-9]+)(?:[.,]([0-9]+))?|([A-Za-z][A-Za-z.]*)|([^\s+-])", re.ASCII
)
_MAX_DIGITS = 40


def tokenize(text: str, local_zones: Mapping[str, Token]) -> list[Token]:
    """`local_zones` are the abbreviations of the zone in force, which hide the common ones."""
    tokens, comment_depth = [], 0
    for sign, whole, fraction, word, mark in _TOKEN.findall(text):
        if mark == "(" or (comment_depth and mark == ")"):
            comment_depth += 1 if mark == "(" else -1
        elif comment_depth:
            continue
        elif whole:
            tokens.append(_number(sign, whole, fraction))
        else:
            tokens.append(_word(word.upper(), local_zones) if word else Token(mark))
    return tokens


def _number(sign: str, whole: str, fraction: str) -> Token:
    if len(whole) > _MAX_DIGITS:
        return Token("?")
    negative = sign == "-"
    kind, value = "signed" if sign else "number", int(whole)
    if fraction:
        kind = "signed_decimal" if sign else "decimal"
        value = value * NANOSECONDS + int(fraction[:9].ljust(9, "0"))
        value += negative and bool(fraction[9:].strip("0"))
    return Token(kind, -value if negative else value, len(whole), negative)


def _word(word: str, local_zones: Mapping[str, Token]) -> Token:
    bare = word.replace(".", "")
    zone = _UNIVERSAL.get(bare) or local_zones.get(bare) or _ZONES.get(bare)
    return _CALENDAR.get(word) or zone or _OTHERS.get(word) or Token("?")
