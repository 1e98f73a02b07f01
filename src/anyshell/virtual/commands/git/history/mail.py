"""A commit as an e-mail."""

from __future__ import annotations

import re

from anyshell.gitformat import Commit
from anyshell.virtual.lib.streams import encode

from ..core.dates import date_style
from ..core.messages import subject_and_body
from .templates import wrapped

_OPEN, _CLOSE = "=?UTF-8?q?", "?="
_MIME = (
    "MIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n"
)


def _encoded(start: str, text: str, plain: str) -> str:
    """By RFC 2047. Characters that match `plain` stand for themselves."""
    lines = [start + _OPEN]
    for character in text:
        if not re.fullmatch(plain, character):
            character = "".join(f"={byte:02X}" for byte in encode(character))
        if len(lines[-1]) + len(character) + len(_CLOSE) > 76:
            lines.append(f" {_OPEN}")
        lines[-1] += character
    return f"{_CLOSE}\n".join(lines) + _CLOSE


def as_mail(commit: Commit, prefix: str = "[PATCH] ", message: str = "", oid: str = "") -> str:
    author = commit.author
    subject, body = subject_and_body(message or commit.message)
    name = author.name.replace("\\", "\\\\").replace('"', '\\"')
    sender = f'From: "{name}"' if re.search(r'[]["\\()<>:;@,.]', name) else f"From: {name}"
    if not author.name.isascii():
        sender = _encoded("From: ", author.name, "[-A-Za-z0-9!*+/]")
    sender += "\n" * (len(sender.rpartition("\n")[2]) + len(author.email) + 3 > 78)
    if subject.isascii() and "=?" not in subject:
        title = wrapped(f"Subject: {prefix}{subject}", 78, 0, 1)
    else:
        title = _encoded(f"Subject: {prefix}", subject, "(?![=?_])[!-~]")
    body = (
        "".join(line.rstrip(" \t\r") + "\n" for line in body.rstrip().split("\n"))
        if body.strip()
        else ""
    )
    return (
        f"From {oid or commit.oid} Mon Sep 17 00:00:00 2001\n{sender} <{author.email}>\n"
        f"Date: {date_style('rfc', {})(author)}\n{title}\n"
        f"{_MIME * (not (subject + body).isascii())}\n{body}"
    )
