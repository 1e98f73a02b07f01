"""What -printf and -ls print for a file."""

from __future__ import annotations

import re
from collections.abc import Callable
from errno import ELOOP, ENOENT, ENOTDIR
from stat import S_IFLNK, filemode

from anyshell.virtual.kernel import Failure
from anyshell.virtual.lib.attributes import owner_name
from anyshell.virtual.lib.conversions import Conversion
from anyshell.virtual.lib.dates import strftime, zone_of
from anyshell.virtual.lib.streams import decode, encode

from .conditions import FILESYSTEM_TYPE, KINDS
from .walk import DAY, Visit, Walk

Field = Callable[[Visit], str]

_PIECE = r"(?s)\\([0-7]{1,3}|.?)|%([-+ #]*)([0-9]*)(?:\.([0-9]*))?([ABCT].|.?)|[^\\%]+"
_CONTROLS = dict(zip("abfnrtv\\", "\a\b\f\n\r\t\v\\", strict=True))
_LETTERS = {kind: letter for letter, kind in KINDS.items()}
_FRACTIONAL = {"@": "%s.%N0", "+": "%Y-%m-%d+%T.%N0", "S": "%S.%N0", "T": "%T.%N0", "X": "%T.%N0"}
_CTIME = "%a %b %e %T.%N0 %Y"
_LS_ESCAPES = {
    ord(raw): f"\\{shown}" for raw, shown in zip('\\\n\b\r\t\f "', '\\nbrtf "', strict=True)
}


def _base_name(visit: Visit) -> str:
    return visit.name + "/" if visit.path.endswith("/") and visit.name != "/" else visit.name


def _directory(visit: Visit) -> str:
    path = visit.path
    if len(trimmed := path.rstrip("/")) > 1:
        path = trimmed
    return path.rpartition("/")[0] if "/" in path else "."


def _link_target(visit: Visit) -> str:
    return visit.walk.process.readlink(visit.path) if visit.kind == S_IFLNK else ""


def _target_type(visit: Visit) -> str:
    try:
        return _LETTERS[visit.walk.process.stat(visit.path).kind]
    except OSError as error:
        return {ENOENT: "N", ENOTDIR: "N", ELOOP: "L"}.get(error.errno or 0, "?")


def _sparseness(visit: Visit) -> float:
    status = visit.stat()
    return 512 * status.st_blocks / status.st_size if status.st_size else 1


_FIELDS: dict[str, Field] = {
    "p": lambda visit: visit.path,
    "f": _base_name,
    "h": _directory,
    "H": lambda visit: visit.walk.start,
    "P": lambda visit: visit.path[len(visit.walk.start) :].removeprefix("/"),
    "l": _link_target,
    "y": lambda visit: _LETTERS[visit.kind],
    "Y": _target_type,
    "s": lambda visit: str(visit.stat().st_size),
    "b": lambda visit: str(visit.stat().st_blocks),
    "k": lambda visit: str(visit.stat().st_blocks // 2),
    "n": lambda visit: str(visit.stat().st_nlink),
    "i": lambda visit: str(visit.stat().st_ino),
    "D": lambda visit: str(visit.stat().st_dev),
    "u": lambda visit: owner_name(visit.stat().st_uid),
    "g": lambda visit: owner_name(visit.stat().st_gid),
    "U": lambda visit: str(visit.stat().st_uid),
    "G": lambda visit: str(visit.stat().st_gid),
    "M": lambda visit: filemode(visit.stat().st_mode),
    "F": lambda visit: FILESYSTEM_TYPE,
    "Z": lambda visit: "",
}


def _time(walk: Walk, which: str, form: str) -> Field:
    if which == "b":
        return lambda visit: ""  # no birth time is kept
    zone, attribute = zone_of(walk.process.env), f"st_{which}time_ns"
    return lambda visit: strftime(form, zone.local_ns(getattr(visit.stat(), attribute)))


def _directive(walk: Walk, found: re.Match[str]) -> Field | str:
    flags, width, precision, name = found.group(2, 3, 4, 5)
    if not name:
        raise Failure(f"error: {found[0]} at end of format string")
    if name in "{[(":
        raise Failure(f"error: the format directive `%{name}' is reserved for future use")
    if name == "%":
        return found[0][:-1]
    if name in "dmS":
        number = Conversion.parse(flags, width, precision, {"d": "d", "m": "o", "S": "g"}[name])
        if width.startswith("0"):
            number = Conversion.parse(flags + "0", width, precision, number.letter)
        if name == "S":
            return lambda visit: number.real(_sparseness(visit))
        if name == "d":
            return lambda visit: number.integer(visit.depth)
        return lambda visit: number.integer(visit.stat().st_mode & 0o7777)
    if name in ("a", "c", "t"):
        field = _time(walk, name.replace("t", "m"), _CTIME)
    elif len(name) == 2:
        field = _time(
            walk, name[0].lower().replace("t", "m"), _FRACTIONAL.get(name[1], f"%{name[1]}")
        )
    elif name in _FIELDS:
        field = _FIELDS[name]
    else:
        if name in "ABCT":
            walk.say(f"warning: format directive `%{name}' should be followed by another character")
        else:
            walk.say(f"warning: unrecognized format directive `%{name}'")
        return found[0]
    if not width and precision is None:
        return field
    pad = Conversion.parse(flags, width, precision, "s").text_by_bytes
    return lambda visit: pad(field(visit))


def compile_format(walk: Walk, text: str) -> Field:
    pieces: list[Field | str] = []
    for found in re.finditer(_PIECE, text):
        escape = found[1]
        if found[0][0] == "%":
            pieces.append(_directive(walk, found))
        elif escape == "c":
            break
        elif escape and escape[0] in "01234567":
            pieces.append(decode(bytes([int(escape, 8) & 0xFF])))
        else:
            if escape == "":
                walk.say("warning: escape `\\' followed by nothing at all")
            elif escape and escape not in _CONTROLS:
                walk.say(f"warning: unrecognized escape `{found[0]}'")
            pieces.append(_CONTROLS.get(escape, found[0]))
    return lambda visit: "".join([p if isinstance(p, str) else p(visit) for p in pieces])


def _ls_name(name: str) -> str:
    return "".join(
        _LS_ESCAPES.get(byte) or (chr(byte) if 32 < byte < 127 else f"\\{byte:03o}")
        for byte in encode(name)
    )


def long_listing(walk: Walk) -> Field:
    """The line of -ls. A column that had to grow stays wide."""
    zone = zone_of(walk.process.env)
    widths = [9, 6, 3, 8, 8, 8]

    def line(visit: Visit) -> str:
        status = visit.stat()
        cells = [_FIELDS[letter](visit) for letter in "iknugs"]
        widths[:] = map(max, widths, map(len, cells))
        inode, blocks, links, _, _, size = map(str.rjust, cells, widths)
        user, group = map(str.ljust, cells[3:5], widths[3:5])
        recent = walk.now - 180 * DAY <= status.st_mtime_ns <= walk.now + DAY // 24
        date = strftime("%b %e %H:%M" if recent else "%b %e  %Y", zone.local_ns(status.st_mtime_ns))
        target = f" -> {_ls_name(_link_target(visit))}" if visit.kind == S_IFLNK else ""
        return (
            f"{inode} {blocks} {filemode(status.st_mode)} {links} {user} {group} {size} {date}"
            f" {_ls_name(visit.path)}{target}\n"
        )

    return line
