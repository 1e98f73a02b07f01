"""Dates as GNU programs read and write them, in the sandbox's time zone and never the host's.

The `date -d` language is in `dates.parsing`, which few commands need and so is imported apart.
"""

from .formats import strftime
from .zones import NANOSECONDS, UTC, LocalTime, Zone, zone_named, zone_of

__all__ = ["NANOSECONDS", "UTC", "LocalTime", "Zone", "strftime", "zone_named", "zone_of"]
