"""The `time` keyword."""

from __future__ import annotations

import re
from time import monotonic, thread_time

from .shell import Code, Shell

_DEFAULT = "\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS"
_POSIX = "real %2R\nuser %2U\nsys %2S"


def duration(seconds: float, places: int = 3, *, long: bool = True) -> str:
    whole, fraction = divmod(int(seconds * 10**places), 10**places)
    decimals = f".{fraction:0{places}}" if places else ""
    return f"{whole // 60}m{whole % 60}{decimals}s" if long else f"{whole}{decimals}"


def timed(code: Code, *, posix: bool) -> Code:
    def run(sh: Shell) -> int:
        began, used = monotonic(), thread_time()
        try:
            return code(sh)
        finally:
            times = {"R": monotonic() - began, "U": thread_time() - used, "S": 0.0}

            def field(match: re.Match[str]) -> str:
                if match[3]:
                    return duration(
                        times[match[3]], min(int(match[1] or 3), 3), long=bool(match[2])
                    )
                return "%" if match[0] == "%%" else f"{100 * times['U'] / (times['R'] or 1):.2f}"

            template = _POSIX if posix else sh.get("TIMEFORMAT")
            if template := _DEFAULT if template is None else template:
                sh.process.write_error(
                    re.sub(r"%%|%P|%([0-9]?)(l?)([RUS])", field, template) + "\n"
                )

    return run
