from __future__ import annotations

import os
import re
from errno import ENOENT
from time import time_ns

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.dates import NANOSECONDS, Zone, zone_of
from anyshell.virtual.lib.files.reporting import explained, failure, for_each
from anyshell.virtual.lib.operands import required_operands
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote

_TIMES = {"atime": "a", "access": "a", "use": "a", "mtime": "m", "modify": "m"}


@command(
    "touch [OPTION]... FILE...",
    "Set the times of each FILE to now, and make those that do not exist.",
    {
        "-a": "set only the access time",
        "-c --no-create": "make no file",
        "-d --date=TEXT": "use this time, as for date -d",
        "-f": "has no effect, as in GNU",
        "-h --no-dereference": "set the times of a link itself",
        "-m": "set only the modification time",
        "-r --reference=FILE": "use the times of FILE",
        "-t=STAMP": "use the time [[CC]YY]MMDDhhmm[.ss]",
        "--time=WORD": "as -a for access, as -m for modify",
    },
)
def touch(process: Process, options: Options) -> int:
    times = _chosen_times(process, options)
    which = {*options, options.choice("time", _TIMES)} & {"a", "m"}
    follow = "no-dereference" not in options

    def touch_one(path: str) -> None:
        cannot_open = None
        if path == "-":
            path = "/dev/stdout"
        elif follow and "no-create" not in options:
            try:
                process.open(path, os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK).close()
            except IsADirectoryError:
                pass
            except OSError as error:
                cannot_open = None if path.endswith("/") else error
        try:
            new = times or (time_ns(),) * 2
            if len(which) == 1:
                old = process.stat(path, follow)
                new = (new[0], old.st_mtime_ns) if "a" in which else (old.st_atime_ns, new[1])
            process.utime(path, new, follow)
        except OSError as error:
            if cannot_open:
                raise failure("cannot touch {}", path, error=cannot_open) from None
            if error.errno != ENOENT or "no-create" not in options:
                raise failure("setting times of {}", path, error=error) from None

    return for_each(process, required_operands(options, "file operand"), touch_one)


def _chosen_times(process: Process, options: Options) -> tuple[int, int] | None:
    times = None
    if "t" in options:
        moment = _parse_stamp(options["t"], zone_of(process.env))
        if "date" in options or "reference" in options:
            raise UsageError("cannot specify times from more than one source")
        return moment, moment
    if (reference := options.get("reference")) is not None:
        with explained("failed to get attributes of {}", reference):
            status = process.stat(reference, "no-dereference" not in options)
        times = status.st_atime_ns, status.st_mtime_ns
    if (text := options.get("date")) is not None:
        from anyshell.virtual.lib.dates.parsing import parse_date

        zone = zone_of(process.env)
        accessed, modified = (parse_date(text, zone, now) for now in times or (time_ns(),) * 2)
        if accessed is None or modified is None:
            raise _invalid(text)
        times = accessed, modified
    return times


def _parse_stamp(stamp: str, zone: Zone) -> int:
    match = re.fullmatch(r"(\d\d)??(\d\d)?(\d\d)(\d\d)(\d\d)(\d\d)(?:\.(\d\d))?", stamp, re.ASCII)
    if match is None:
        raise _invalid(stamp)
    century, year, month, day, hour, minute, second = map(int, match.groups("0"))
    if match[2] is None:
        year = zone.local_ns(time_ns()).year
    else:
        year += century * 100 if match[1] else 2000 if year < 69 else 1900
    fields = (year, month, day, hour, minute)
    timestamp = zone.timestamp(*fields)
    if zone.local(timestamp)[:5] != fields or second > 60:
        raise _invalid(stamp)
    return (timestamp + second) * NANOSECONDS


def _invalid(text: str) -> Failure:
    return Failure(f"invalid date format {curly_quote(text)}")
