"""Dates as Git reads and writes them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from time import gmtime, time

from anyshell.gitformat import Person
from anyshell.virtual.lib.dates import NANOSECONDS, Zone, strftime, zone_of

from .errors import Fatal

_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MONTHS = " Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ")  # noqa: SIM905
_LAYOUTS = {
    "default": "{day} {month} {2} {3:02}:{4:02}:{5:02} {0} {zone}",
    "iso": "{0:04}-{1:02}-{2:02} {3:02}:{4:02}:{5:02} {zone}",
    "iso-strict": "{0:04}-{1:02}-{2:02}T{3:02}:{4:02}:{5:02}{colon_zone}",
    "rfc": "{day}, {2} {month} {0} {3:02}:{4:02}:{5:02} {zone}",
    "short": "{0:04}-{1:02}-{2:02}",
    "raw": "{seconds} {zone}",
    "unix": "{seconds}",
}
_LAST_SECOND = 1 << 40
_UNIT = r"(?:second|minute|hour|day|week|month|year)s?"
_COUNTS = "zero one two three four five six seven eight nine ten".split(" ")  # noqa: SIM905

DateStyle = Callable[[Person], str]


def zone_at(seconds: int, env: Mapping[str, str]) -> str:
    offset = zone_of(env).rule_at(seconds)[0]
    return f"{'-' if offset < 0 else '+'}{abs(offset) // 3600:02}{abs(offset) // 60 % 60:02}"


def _parsed(text: str, env: Mapping[str, str]) -> int | None:
    from anyshell.virtual.lib.dates.parsing import parse_date

    text = re.sub(r"^(\w{3} \w{3} +\d+) ([\d:]+) (\d{4})", r"\1 \3 \2", text)
    text = re.sub(r"^(\d{4})[./](\d\d?)[./](\d\d?)", r"\1-\2-\3", text)
    text = re.sub(r"^(\d\d?)\.(\d\d?)\.(\d{4})", r"\3-\2-\1", text)
    found = parse_date(re.sub(r"(?i)^(mon|tue|wed|thu|fri|sat|sun),? ", "", text), zone_of(env))
    return None if found is None else found // NANOSECONDS


def exact_date(text: str, env: Mapping[str, str]) -> tuple[int, str]:
    """The time and zone for a new commit."""
    found = re.fullmatch(r"(?:@([0-9]{1,12})|([0-9]{9,12}))(?: ([-+][0-9]{4}))?", text.strip())
    if found:
        seconds = int(found[1] or found[2])
        return seconds, found[3] or zone_at(seconds, env)
    parsed = _parsed(text, env) if ":" in text else None
    if parsed is None or parsed < 0:
        raise Fatal(f"invalid date format: {text}")
    if zone := re.search(r"(?::\d\d(?:\.\d+)?| \d{4}) ?([-+]\d\d):?(\d\d)?$", text):
        return parsed, zone[1] + (zone[2] or "00")
    return parsed, "+0000" if re.search("(Z|UTC|GMT)$", text) else zone_at(parsed, env)


def rough_date(text: str, env: Mapping[str, str]) -> int:
    """Seconds for "2.weeks.ago" and the like. A day alone is taken at the present time of day."""
    now, text = int(time()), text.removeprefix("@{").removesuffix("}")
    if ":" in text or re.fullmatch(r"@\d+.*|\d{9,12}( .*)?", text):
        try:
            return exact_date(text, env)[0]
        except Fatal:
            pass
    words = re.sub(r"(?<=[a-z])[._-]|[._-](?=[a-z])", " ", text.lower().strip())
    clock = strftime("%T", zone_of(env).local(now))
    if words in ("now", "today", "never", "all"):
        return 0 if words == "never" else now
    if re.search(_UNIT + r"\b", words.replace("day", "") if "yesterday" in words else words):
        for count, name in enumerate(_COUNTS):
            words = re.sub(rf"\b{name}\b", str(count), words)
        words = re.sub(r"\b(last|an?)\b", "1", words.replace("ago", ""))
        words = re.sub(rf"(\d+) *({_UNIT})", r"\1 \2 ago", words)
    elif re.fullmatch(r"\d{4}(-\d\d)?", words):
        words += strftime("-%m-%d", zone_of(env).local(now))[len(words) - 4 :] + f" {clock}"
    elif "noon" in words or "midnight" in words:
        words = words.replace("noon", "12:00").replace("midnight", "00:00")
    elif ":" not in words and not re.search("[ap]m", words):
        words += f" {clock}"
    found = _parsed(words, env)
    if found is None:
        raise Fatal(f"the date '{text}' is not understood in this sandbox; write it as 2024-01-31")
    return found


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _relative(person: Person) -> str:
    age = int(time()) - person.time
    if age < 0:
        return "in the future"
    for unit, limit, size in (("second", 90, 60), ("minute", 90, 60), ("hour", 36, 24)):
        if age < limit:
            return f"{counted(age, unit)} ago"
        age = (age + size // 2) // size
    for unit, limit, size in (("day", 14, 1), ("week", 70, 7), ("month", 365, 30)):
        if age < limit:
            return f"{counted((age + size // 2) // size, unit)} ago"
    if age >= 5 * 365:
        return f"{counted((age + 183) // 365, 'year')} ago"
    years, months = divmod(int(age * 12 / 365 + 0.5), 12)
    return counted(years, "year") + (f", {counted(months, 'month')}" if months else "") + " ago"


def _human(person: Person, env: Mapping[str, str]) -> str:
    now = int(time())
    today, then = zone_of(env).local(now), gmtime(person.time + person.offset)
    if then[:3] == today[:3]:
        return _relative(person)
    layout = "{month} {2} {0}"
    if then[:2] == today[:2] and 0 < today.day - then[2] < 5:
        layout = "{day} {3:02}:{4:02}" + " {zone}" * (person.zone != zone_at(now, env))
    elif then[0] == today.year:
        layout = "{day} {month} {2} {3:02}:{4:02}"
    return _laid_out(layout, person)


def _laid_out(layout: str, person: Person) -> str:
    at, zone = gmtime(person.time + person.offset), f"{int(person.zone):+05}"
    return layout.format(
        *at,
        day=_DAYS[at[6]],
        month=_MONTHS[at[1]],
        zone=zone,
        colon_zone=f"{zone[:-2]}:{zone[-2:]}",
        seconds=person.time,
    )


def date_style(name: str, env: Mapping[str, str]) -> DateStyle:
    """What `--date=NAME` stands for."""
    kind, colon, template = ("default-local" if name == "local" else name).partition(":")
    is_local = kind.endswith("-local")
    kind = kind.removesuffix("-local").replace("8601", "").replace("2822", "")
    layout = _LAYOUTS.get(kind, "")
    if not (layout or kind in ("relative", "human") or (kind == "format" and colon)):
        raise Fatal(f"unknown date format {name}")
    if is_local and kind == "default":
        layout = layout.removesuffix(" {zone}")

    def shown(person: Person) -> str:
        if person.time > _LAST_SECOND:
            person = person._replace(time=0, zone="+0000")
        if is_local:
            person = person._replace(zone=zone_at(person.time, env))
        if layout:
            return _laid_out(layout, person)
        if kind == "format":
            zone = zone_of(env) if is_local else Zone(person.offset, "")
            return strftime(template, zone.local(person.time), libc=True)
        return _relative(person) if kind == "relative" else _human(person, env)

    return shown
