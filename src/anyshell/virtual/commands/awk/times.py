"""strftime() and mktime(), in the zone that ENVIRON["TZ"] names."""

from __future__ import annotations

import re
from time import time
from typing import TYPE_CHECKING

from anyshell.virtual.lib import dates

from .values import whole

if TYPE_CHECKING:
    from .runtime import Runtime

DEFAULT_FORMAT = "%a %b %e %H:%M:%S %Z %Y"


def _zone(runtime: Runtime, utc: bool) -> dates.Zone:
    environment = runtime.variables.get("$ENVIRON", runtime.process.env)
    return dates.UTC if utc else dates.zone_named(runtime.string(environment.get("TZ", "")))


def systime() -> float:
    return float(int(time()))


def strftime(
    runtime: Runtime, template: str | None = None, seconds: float | None = None, utc: bool = False
) -> str:
    if template is None:
        settings = runtime.variables.get("$PROCINFO", {})
        template = runtime.string(settings.get("strftime", DEFAULT_FORMAT))
    try:
        local = _zone(runtime, utc).local(whole(time() if seconds is None else seconds))
    except OverflowError:
        return ""
    return dates.strftime(template, local, libc=True)


def mktime(runtime: Runtime, text: str, utc: bool = False) -> float:
    field = r"\s*([-+]?[0-9]{1,10}+)"
    found = re.match(f"{field * 6}(?:{field})?", text)
    if not found:
        return -1.0
    year, month, day, hour, minute, second, summer = map(int, found.groups("-1"))
    is_dst = None if summer < 0 else summer > 0
    return float(_zone(runtime, utc).timestamp(year, month, day, hour, minute, second, is_dst))
