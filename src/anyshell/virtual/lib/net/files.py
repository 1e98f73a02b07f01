"""What a response says about the file that it carries, and the logins in `.netrc`."""

from __future__ import annotations

import re
from email.utils import formatdate, mktime_tz, parsedate_tz
from urllib.parse import urlsplit

from anyshell.virtual.kernel import Process

from ..http import Response
from ..streams import decode


def http_date(text: str | None) -> int | None:
    try:
        parsed = parsedate_tz(text or "")
        return None if parsed is None else int(mktime_tz((*parsed[:9], parsed[9] or 0)))
    except (ValueError, OverflowError):
        return None


def as_http_date(seconds: float) -> str:
    return formatdate(seconds, usegmt=True)


def suggested_name(response: Response) -> str | None:
    """Never more than one part of a path."""
    found = re.search(r'filename=("[^"]*|[^;]*)', response.header("content-disposition") or "")
    name = re.split(r"[/\\]", found[1].strip('" '))[-1] if found else ""
    return None if name in ("", ".", "..") else name


def take_time(process: Process, path: str, response: Response) -> None:
    if (seconds := http_date(response.header("last-modified"))) is not None:
        process.utime(path, (seconds * 10**9,) * 2)


def netrc_login(process: Process, url: str, path: str | None = None) -> str | None:
    """As NAME:PASSWORD."""
    try:
        text = decode(process.read_file(path or f"{process.env.get('HOME', '')}/.netrc"))
    except OSError:
        return None
    host = urlsplit(url).hostname
    for entry in re.split(r"\s(?=machine\s|default\s)", re.sub(r"(?m)^\s*#.*", "", text)):
        words = entry.replace("default", "machine *", entry.startswith("default")).split()
        fields = dict(zip(words[::2], words[1::2], strict=False))
        if fields.get("machine") in (host, "*") and "login" in fields:
            return f"{fields['login']}:{fields.get('password', '')}"
    return None
