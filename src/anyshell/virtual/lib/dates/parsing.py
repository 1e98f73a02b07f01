"""The language of `date -d`, `touch -d`, `find -newermt` and `tar --newer`."""

from __future__ import annotations

import re
from datetime import datetime
from time import time_ns

from .words import Token, tokenize
from .zones import DAY, NANOSECONDS, UTC, LocalTime, Zone, zone_named

_UNITS = ("months", "days", "seconds")
_DECIMALS = ("decimal", "signed_decimal")
_END = Token("end")


class _Invalid(Exception):
    pass


_MACHINE_MADE = re.compile(
    r"@([0-9]{1,15})|([12][0-9]{3}-[0-9]{2}-[0-9]{2}[T ](?!24)[0-9]{2}(?::[0-9]{2}){2})(Z?)"
).fullmatch


def parse_date(text: str, zone: Zone, now_ns: int | None = None) -> int | None:
    """Nanoseconds since 1970, or `None` if `text` is no date. It may be relative to `now_ns`."""
    if len(text) > 100_000:  # nothing polls the budget here
        return None
    if (moment := _machine_made(text, zone)) is not None:
        return moment
    if own_zone := re.match(r'\s*TZ="([^"\\]*)"', text):
        zone, text = zone_named(own_zone[1]), text[own_zone.end() :]
    try:
        now = zone.local_ns(time_ns() if now_ns is None else now_ns)
        tokens = tokenize(text.strip() or "0", _abbreviations(zone, now))
        if len(tokens) == 2 and tokens[0].kind == "@":
            scale = {"number": NANOSECONDS, "signed": NANOSECONDS} | dict.fromkeys(_DECIMALS, 1)
            moment = tokens[1].value * scale[tokens[1].kind]
        else:
            moment = _resolve(_Reading(tokens, now), zone)
    except (_Invalid, OverflowError, KeyError):
        return None
    return moment if abs(moment // NANOSECONDS) < 1 << 63 else None


def _machine_made(text: str, zone: Zone) -> int | None:
    """The forms that logs have, without the general reader: `@SECONDS`, and ISO 8601 in UTC."""
    if not (found := _MACHINE_MADE(text)):
        return None
    if found[1]:
        return int(found[1]) * NANOSECONDS
    if not (found[3] or zone is UTC):
        return None
    try:
        return int(datetime.fromisoformat(found[2] + "Z").timestamp()) * NANOSECONDS
    except ValueError:
        return None


def _abbreviations(zone: Zone, now: LocalTime) -> dict[str, Token]:
    rules = (zone.rule_at(now.timestamp + quarter * 90 * DAY) for quarter in range(4))
    return {name: Token("local_zone", is_dst) for _, is_dst, name in rules}


class _Reading:
    """What a list of items says. Each kind of item but the relative ones may come once."""

    def __init__(self, tokens: list[Token], now: LocalTime) -> None:
        self._tokens = tokens[::-1]
        self.seen: set[str] = set()
        self.now = now
        self.year, self.month, self.day = now[:3]
        self.hour, self.minute = now.hour, now.minute
        self.nanoseconds = now.second * NANOSECONDS + now.nanosecond
        self.weekday = self.weekday_rank = 0
        self.offset: int | None = None
        self.is_dst: bool | None = None
        self.relative = dict.fromkeys(_UNITS, 0)
        """Its seconds are counted in nanoseconds."""
        while self._tokens:
            self._item(self._tokens.pop())

    def _peek(self, distance: int = 1) -> str:
        return (self._tokens[-distance] if len(self._tokens) >= distance else _END).kind

    def _take(self, *kinds: str) -> Token | None:
        return self._tokens.pop() if self._peek() in kinds else None

    def _expect(self, *kinds: str) -> Token:
        if self._peek() not in kinds:
            raise _Invalid
        return self._tokens.pop()

    def _once(self, item: str) -> None:
        if item in self.seen:
            raise _Invalid
        self.seen.add(item)

    def _item(self, token: Token) -> None:
        kind = token.kind
        if kind == "number":
            self._after_number(token)
        elif kind == "month":
            self._after_month(token.value)
        elif kind == "weekday":
            self._set_weekday(token, 0)
            self._take(",")
        elif kind == "ordinal" and (weekday := self._take("weekday")):
            self._set_weekday(weekday, token.value)
        elif kind in ("ordinal", "signed"):
            self._move(token.value, self._expect(*_UNITS))
        elif kind in _UNITS:
            self._move(1, token)
        elif kind in _DECIMALS and self._expect("seconds").value == 1:
            self._move(token.value, Token("seconds", 1), scale=1)
        elif kind == "shift":
            self._move(token.value, Token("days", 1), reversible=False)
        elif kind == "local_zone":
            self._once("zone")
            self.is_dst = bool(self._take("dst") or token.value)
        elif kind in ("zone", "summer_zone", "T"):
            self._after_zone(token)
        else:
            raise _Invalid

    def _after_number(self, number: Token) -> None:
        following = self._peek()
        if following in (":", "meridian"):
            self._clock(number)
        elif following == "/":
            self._slashed_date(number)
        elif month := self._take("month"):
            year = self._take("number", "signed")
            self._set_date(year and _undashed(year), month.value, number.value)
        elif weekday := self._take("weekday"):
            self._set_weekday(weekday, number.value)
        elif unit := self._take(*_UNITS):
            self._move(number.value, unit)
        elif following != "signed":
            self._bare_number(number)
        elif self._peek(2) in _UNITS:
            self._bare_number(number)
            self._move(self._expect("signed").value, self._expect(*_UNITS), reversible=False)
        elif self._peek(2) == "signed":
            self._set_date(number, -self._expect("signed").value, -self._expect("signed").value)
            if self._take("T"):
                hour = self._expect("number")
                if self._peek() not in (":", "signed"):
                    raise _Invalid
                self._clock(hour, twelve_hours=False)
        else:
            self._clock(number)

    def _after_month(self, month: int) -> None:
        if day := self._take("signed"):
            self._set_date(_undashed(self._expect("signed")), month, -day.value)
        else:
            day = self._expect("number")
            self._set_date(self._take(",") and self._expect("number"), month, day.value)

    def _slashed_date(self, first: Token) -> None:
        self._expect("/")
        second = self._expect("number")
        third = self._take("/") and self._expect("number")
        if third and first.digits >= 4:
            self._set_date(first, second.value, third.value)
        else:
            self._set_date(third, first.value, second.value)

    def _bare_number(self, number: Token) -> None:
        value, seen = number.value, self.seen
        wants_year = "date" in seen and not seen & {"year", "relative"}
        if wants_year and ("time" in seen or number.digits > 2):
            self._set_year(number)
        elif number.digits > 4:
            year = Token("number", value // 10_000, number.digits - 4)
            self._set_date(year, value // 100 % 100, value % 100)
        else:
            self._once("time")
            self.hour, self.minute = divmod(value, 100) if number.digits > 2 else (value, 0)
            self.nanoseconds = 0

    def _clock(self, hour: Token, twelve_hours: bool = True) -> None:
        self._once("time")
        self.hour, self.minute, self.nanoseconds = hour.value, 0, 0
        if self._take(":"):
            self.minute = self._expect("number").value
            if self._take(":"):
                second = self._expect("number", "decimal")
                self.nanoseconds = second.value * (NANOSECONDS if second.kind == "number" else 1)
        if twelve_hours and (meridian := self._take("meridian")):
            if not 1 <= self.hour <= 12:
                raise _Invalid
            self.hour = self.hour % 12 + meridian.value
        elif offset := self._take("signed"):
            self._once("zone")
            self.offset = self._offset(offset)

    def _after_zone(self, zone: Token) -> None:
        self._once("zone")
        self.offset = zone.value
        if zone.kind == "summer_zone":
            return
        if signed := self._take("signed"):
            if unit := self._take(*_UNITS):
                self._move(signed.value, unit, reversible=False)
            elif zone.kind == "T":
                raise _Invalid
            else:
                self.offset += self._offset(signed)
        elif zone.kind == "zone" and self._take("dst"):
            self.offset += 3600

    def _offset(self, signed: Token) -> int:
        hours, minutes = abs(signed.value), 0
        if self._take(":"):
            minutes = self._expect("number").value
        elif signed.digits > 2:
            hours, minutes = divmod(hours, 100)
        seconds = hours * 3600 + minutes * 60
        if seconds > DAY:
            raise _Invalid
        return -seconds if signed.negative else seconds

    def _set_date(self, year: Token | None, month: int, day: int) -> None:
        self._once("date")
        self.month, self.day = month, day
        if year:
            self._set_year(year)

    def _set_year(self, year: Token) -> None:
        self.seen.add("year")
        self.year = year.value
        if year.digits == 2 and year.value >= 0:
            self.year += 2000 if year.value < 69 else 1900

    def _set_weekday(self, weekday: Token, rank: int) -> None:
        self._once("weekday")
        self.weekday, self.weekday_rank = weekday.value, rank

    def _move(
        self, count: int, unit: Token, *, scale: int = NANOSECONDS, reversible: bool = True
    ) -> None:
        self.seen.add("relative")
        if reversible and (ago := self._take("ago")):
            count *= ago.value
        self.relative[unit.kind] += count * unit.value * (scale if unit.kind == "seconds" else 1)


def _undashed(year: Token) -> Token:
    """In "17-Jun-1992" the dash is no sign."""
    return year._replace(value=-year.value) if year.kind == "signed" else year


def _resolve(reading: _Reading, zone: Zone) -> int:
    seen, relative = reading.seen, reading.relative
    absolute = seen & {"date", "weekday", "time"}
    if "time" in seen or ("relative" in seen and not absolute):
        second, nanosecond = divmod(reading.nanoseconds, NANOSECONDS)
        clock = (reading.hour, reading.minute, second)
    else:
        clock, nanosecond = (0, 0, 0), 0
    is_dst = reading.is_dst
    if is_dst is None and not absolute:
        is_dst = reading.now.is_dst
    if reading.offset is not None:
        zone, is_dst = Zone(reading.offset, ""), None

    fields = (reading.year, reading.month, reading.day, *clock)
    time = zone.local(zone.timestamp(*fields, is_dst))
    if time[:6] != fields:
        raise _Invalid
    if "weekday" in seen and "date" not in seen:
        ahead = (reading.weekday - time.weekday) % 7
        weeks = reading.weekday_rank - (reading.weekday_rank > 0 and ahead > 0)
        time = zone.local(
            zone.timestamp(time.year, time.month, time.day + ahead + 7 * weeks, *clock)
        )
    if relative["months"] or relative["days"]:
        month, day = time.month + relative["months"], time.day + relative["days"]
        time = zone.local(zone.timestamp(time.year, month, day, *clock, is_dst))
    return time.timestamp * NANOSECONDS + nanosecond + relative["seconds"]
