"""Prompt strings, and the trace of `set -x`, which begins with one."""

from __future__ import annotations

import re
from time import time

from anyshell.syntax.parser import parse_document
from anyshell.syntax.tree import ParseError
from anyshell.virtual.kernel import HOSTNAME, USER_NAME

from .faults import Abort
from .shell import Shell
from .words import text_of

_FIXED = {"a": "\a", "e": "\x1b", "n": "\n", "r": "\r", "[": "", "]": "", "\\": "\\", "l": "tty"}
_FIXED |= {"h": HOSTNAME, "H": HOSTNAME, "u": USER_NAME, "v": "5.2", "V": "5.2.15"}
_TIMES = {"d": "%a %b %d", "t": "%H:%M:%S", "T": "%I:%M:%S", "@": "%I:%M %p", "A": "%H:%M"}


def format_time(sh: Shell, template: str, seconds: int) -> str:
    """As `printf %(template)T`, where -1 is now and -2 the shell's start."""
    from anyshell.virtual.lib.dates import strftime, zone_of

    zone = zone_of(sh.environment())
    try:
        local = zone.local({-1: int(time()), -2: sh.started}.get(seconds, seconds))
    except OverflowError:
        local = zone.local(0)
    return strftime(template, local, libc=True)


def abbreviated(sh: Shell, path: str) -> str:
    """With a tilde for the home directory."""
    home = sh.get("HOME") or ""
    return "~" + path[len(home) :] if len(home) > 1 and f"{path}/".startswith(home + "/") else path


def _meaning(sh: Shell, escape: str) -> str:
    if escape in _FIXED:
        return _FIXED[escape]
    if escape.isdigit() and len(escape) == 3:
        return bytes([int(escape, 8) & 0xFF]).decode("utf-8", "surrogateescape").strip("\0")
    if escape in _TIMES or escape[:2] == "D{":
        text = format_time(sh, _TIMES.get(escape) or escape[2:].removesuffix("}") or "%X", -1)
    elif escape in "wW":
        text = abbreviated(sh, sh.get("PWD") or sh.directory)
        text = text if escape == "w" or text == "/" else text.rpartition("/")[2]
    else:
        name = sh.name.rpartition("/")[2]
        counts = {"j": str(len(sh.jobs)), "!": str(len(sh.history) + 1), "#": "0"}
        text = {"$": "$", "s": name, **counts}.get(escape, "")
        if not text:
            return "\\" + escape
    return re.sub(r"[$`\\]", r"\\\g<0>", text) if "promptvars" in sh.options else text


def expand_prompt(sh: Shell, text: str) -> str:
    text = re.sub(r"(?s)\\([0-7]{3}|D\{[^}]*\}?|.)", lambda match: _meaning(sh, match[1]), text)
    if "promptvars" not in sh.options or not any(char in text for char in "$`\\"):
        return text
    before = sh.status, sh.substituted
    try:
        return text_of(parse_document(text, escapable='$`"\\'))(sh)
    except ParseError:
        sh.error(f"{text}: bad substitution")
    except Abort:
        pass
    finally:
        sh.status, sh.substituted = before
    return text


def trace(sh: Shell, words: list[str]) -> None:
    options = sh.options
    sh.options = options - {"xtrace"}
    try:
        prefix = expand_prompt(sh, sh.get("PS4") or "")
    finally:
        sh.options = options
    line = prefix[:1] * sh.nesting + prefix + " ".join(words) + "\n"
    chosen = sh.get("BASH_XTRACEFD") or ""
    file = sh.process.fds.get(int(chosen)) if chosen.isdecimal() and len(chosen) < 9 else None
    if file is not None and file.writable:
        file.write(line.encode("utf-8", "surrogateescape"))
    else:
        sh.process.write_error(line)
