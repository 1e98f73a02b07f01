"""What -printf and -ls print for a file."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from errno import ELOOP, ENOENT, ENOTDIR
from functools import lru_cache
from itertools import repeat
from stat import S_IFLNK, filemode

from anyshell.virtual.kernel import Failure, Stat
from anyshell.virtual.kernel.locations import Location, Locations
from anyshell.virtual.lib.attributes import owner_name
from anyshell.virtual.lib.columns import woven
from anyshell.virtual.lib.conversions import Conversion
from anyshell.virtual.lib.dates import NANOSECONDS, strftime, zone_of
from anyshell.virtual.lib.streams import decode, encode

from .conditions import FILESYSTEM_TYPE, KINDS
from .walk import DAY, Search

Field = Callable[[Locations], Iterable[str]]
"""A text for each file."""

_PIECE = r"(?s)\\([0-7]{1,3}|.?)|%([-+ #]*)([0-9]*)(?:\.([0-9]*))?([ABCT].|.?)|[^\\%]+"
_CONTROLS = dict(zip("abfnrtv\\", "\a\b\f\n\r\t\v\\", strict=True))
_LETTERS = {kind: letter for letter, kind in KINDS.items()}
_FRACTIONAL = {"@": "%s.%N0", "+": "%Y-%m-%d+%T.%N0", "S": "%S.%N0", "T": "%T.%N0", "X": "%T.%N0"}
_CTIME = "%a %b %e %T.%N0 %Y"
_LS_ESCAPES = {
    ord(raw): f"\\{shown}" for raw, shown in zip('\\\n\b\r\t\f "', '\\nbrtf "', strict=True)
}


def _base_name(path: str, name: str) -> str:
    return name + "/" if path[-1] == "/" and name != "/" else name


def _directory(path: str) -> str:
    if len(trimmed := path.rstrip("/")) > 1:
        path = trimmed
    return path.rpartition("/")[0] if "/" in path else "."


def _link_target(here: Location) -> str:
    return here.read_link() if here.kind == S_IFLNK else ""


def _target_type(search: Search, path: str) -> str:
    try:
        return _LETTERS[search.process.stat(path).kind]
    except OSError as error:
        return {ENOENT: "N", ENOTDIR: "N", ELOOP: "L"}.get(error.errno or 0, "?")


def _sparseness(status: Stat) -> float:
    return 512 * status.st_blocks / status.st_size if status.st_size else 1


def _depth(below_start: str) -> int:
    return below_start.count("/") + bool(below_start)


def _shown(field: str, show: Callable[[int], str] = str) -> Field:
    return lambda files: map(show, files.column(field))


_FIELDS: dict[str, Field] = {
    "p": lambda files: files.paths,
    "f": lambda files: map(_base_name, files.paths, files.names),
    "h": lambda files: map(_directory, files.paths),
    "l": lambda files: map(_link_target, files),
    "y": lambda files: map(_LETTERS.__getitem__, files.kinds),
    "s": _shown("st_size"),
    "b": _shown("st_blocks"),
    "k": _shown("st_blocks", lambda blocks: str(blocks // 2)),
    "n": _shown("st_nlink"),
    "i": _shown("st_ino"),
    "D": _shown("st_dev"),
    "u": _shown("st_uid", owner_name),
    "g": _shown("st_gid", owner_name),
    "U": _shown("st_uid"),
    "G": _shown("st_gid"),
    "M": _shown("st_mode", filemode),
    "F": lambda files: [FILESYSTEM_TYPE] * len(files),
    "Z": lambda files: [""] * len(files),
}
_OF_PATHS: dict[str, Callable[[Search, str], str]] = {
    "H": lambda search, path: search.start,
    "P": Search.below_start,
    "Y": _target_type,
}


def _time(search: Search, which: str, form: str) -> Field:
    if which == "b":
        return _FIELDS["Z"]  # no birth time is kept
    zone, forms = zone_of(search.process.env), form.split("%N")

    @lru_cache(1024)
    def around_fraction(second: int) -> list[str]:
        return [strftime(each, zone.local(second)) for each in forms]

    return lambda files: [
        str(moment % NANOSECONDS).zfill(9).join(around_fraction(moment // NANOSECONDS))
        for moment in files.column(f"st_{which}time_ns")
    ]


def _directive(search: Search, found: re.Match[str]) -> Field | str:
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
            return lambda files: map(number.real, map(_sparseness, files.stats()))
        if name == "d":
            return lambda files: [
                number.integer(_depth(search.below_start(p))) for p in files.paths
            ]
        return _shown("st_mode", lru_cache(64)(lambda mode: number.integer(mode & 0o7777)))
    if name in ("a", "c", "t"):
        field = _time(search, name.replace("t", "m"), _CTIME)
    elif len(name) == 2:
        field = _time(
            search, name[0].lower().replace("t", "m"), _FRACTIONAL.get(name[1], f"%{name[1]}")
        )
    elif name in _FIELDS:
        field = _FIELDS[name]
    elif name in _OF_PATHS:
        field = lambda files: map(_OF_PATHS[name], repeat(search), files.paths)  # noqa: E731
    else:
        if name in "ABCT":
            search.say(
                f"warning: format directive `%{name}' should be followed by another character"
            )
        else:
            search.say(f"warning: unrecognized format directive `%{name}'")
        return found[0]
    if not width and precision is None:
        return field
    pad = Conversion.parse(flags, width, precision, "s").text_by_bytes
    return lambda files: map(pad, field(files))


def compile_format(search: Search, text: str) -> Callable[[Locations], str]:
    pieces: list[Field | str] = []
    for found in re.finditer(_PIECE, text):
        escape = found[1]
        if found[0][0] == "%":
            pieces.append(_directive(search, found))
        elif escape == "c":
            break
        elif escape and escape[0] in "01234567":
            pieces.append(decode(bytes([int(escape, 8) & 0xFF])))
        else:
            if escape == "":
                search.say("warning: escape `\\' followed by nothing at all")
            elif escape and escape not in _CONTROLS:
                search.say(f"warning: unrecognized escape `{found[0]}'")
            pieces.append(_CONTROLS.get(escape, found[0]))

    def formatted(files: Locations) -> str:
        columns = [piece if isinstance(piece, str) else piece(files) for piece in pieces]
        cells = woven(columns, len(files), str)
        search.process.reserve(sum(map(len, cells)) if len(text) > 256 else 0)
        return "".join(cells)

    return formatted


def _ls_name(name: str) -> str:
    if re.fullmatch(r"[!#-\[\]-~]*", name):
        return name
    return "".join(
        _LS_ESCAPES.get(byte) or (chr(byte) if 32 < byte < 127 else f"\\{byte:03o}")
        for byte in encode(name)
    )


def long_listing(search: Search) -> Callable[[Locations], str]:
    """The lines of -ls. A column that had to grow stays wide."""
    recent, old = (_time(search, "m", form) for form in ("%b %e %H:%M", "%b %e  %Y"))
    fields = [*map(_FIELDS.__getitem__, "iknugsMpl"), recent, old]
    widths = [9, 6, 3, 8, 8, 8]

    def line(moment: int, *cells: str) -> str:
        widths[:] = map(max, widths, map(len, cells))
        inode, blocks, links, _, _, size = map(str.rjust, cells, widths)
        user, group = map(str.ljust, cells[3:5], widths[3:5])
        mode, path, target, *dates = cells[6:]
        date = dates[not search.now - 180 * DAY <= moment <= search.now + DAY // 24]
        link = target and f" -> {_ls_name(target)}"
        return (
            f"{inode} {blocks} {mode} {links} {user} {group} {size} {date} {_ls_name(path)}{link}\n"
        )

    return lambda files: "".join(
        map(line, files.column("st_mtime_ns"), *[field(files) for field in fields])
    )
