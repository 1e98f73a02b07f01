"""strftime() and mktime(), in the zone that ENVIRON["TZ"] names."""

import re
from time import time

from anyshell.virtual.lib import dates

from .state import State
from .values import whole

DEFAULT_FORMAT = "%a %b %e %H:%M:%S %Z %Y"


def _zone(state: State, utc: bool) -> dates.Zone:
    environment = state.variables.get("$ENVIRON", state.process.env)
    return dates.UTC if utc else dates.zone_named(state.string(environment.get("TZ", "")))


def systime() -> float:
    return float(int(time()))


def strftime(
    state: State, template: str | None = None, seconds: float | None = None, utc: bool = False
) -> str:
    if template is None:
        settings = state.variables.get("$PROCINFO", {})
        template = state.string(settings.get("strftime", DEFAULT_FORMAT))
    try:
        local = _zone(state, utc).local(whole(time() if seconds is None else seconds))
    except OverflowError:
        return ""
    return dates.strftime(template, local, libc=True)


def mktime(state: State, text: str, utc: bool = False) -> float:
    field = r"\s*([-+]?[0-9]{1,10}+)"
    found = re.match(f"{field * 6}(?:{field})?", text)
    if not found:
        return -1.0
    year, month, day, hour, minute, second, summer = map(int, found.groups("-1"))
    is_dst = None if summer < 0 else summer > 0
    return float(_zone(state, utc).timestamp(year, month, day, hour, minute, second, is_dst))
