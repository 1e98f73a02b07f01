from __future__ import annotations

import re
from collections.abc import Callable
from stat import S_IFCHR, S_IFLNK, filemode

from anyshell.virtual.kernel import Failure, Process, Stat
from anyshell.virtual.kernel.caches import remembered
from anyshell.virtual.lib.attributes import kind_name, owner_name
from anyshell.virtual.lib.conversions import Conversion
from anyshell.virtual.lib.dates import NANOSECONDS, strftime, zone_of
from anyshell.virtual.lib.escapes import Dialect, unescape
from anyshell.virtual.lib.files.devices import DEVICE_NUMBERS
from anyshell.virtual.lib.files.quoting_styles import STYLES
from anyshell.virtual.lib.files.reporting import explained, for_each
from anyshell.virtual.lib.files.volumes import BLOCK, Volume, volume_of
from anyshell.virtual.lib.operands import required_operands
from anyshell.virtual.lib.options import Options, command

_ESCAPES = Dialect(rb"[0-7]{1,3}", b'\\abefnrtv"')
_DIRECTIVE = re.compile(r"%([-+ #0'I]*)([0-9]*)(?:\.([0-9]*))?([HL][dr]|.?)", re.DOTALL)
_DEFAULT = (
    "  File: %N\n  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F\n"
    "Device: %Hd,%Ld\tInode: %-11i Links: {links}\n"
    "Access: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)\n"
    "Access: %x\nModify: %y\nChange: %z\n Birth: %w\n"
)
_TERSE = "%n %s %b %f %u %g %D %i %h %t %T %X %Y %Z %W %o\n"
_VOLUME = (
    '  File: "%n"\n    ID: %-8i Namelen: %-7l Type: %T\n'
    "Block size: %-10s Fundamental block size: %S\n"
    "Blocks: Total: %-10b Free: %-10f Available: %a\nInodes: Total: %-10c Free: %d\n"
)
_VOLUME_TERSE = "%n %i %l %t %s %S %b %f %a %c %d\n"
_NUMBERS: dict[str, tuple[str, Callable[[Stat], int]]] = {
    "a": ("o", lambda status: status.st_mode & 0o7777),
    "b": ("u", lambda status: status.st_blocks),
    "B": ("u", lambda status: 512),
    "d": ("u", lambda status: status.st_dev),
    "D": ("x", lambda status: status.st_dev),
    "Hd": ("u", lambda status: status.st_dev >> 8),
    "Ld": ("u", lambda status: status.st_dev & 0xFF),
    "f": ("x", lambda status: status.st_mode),
    "g": ("u", lambda status: status.st_gid),
    "h": ("u", lambda status: status.st_nlink),
    "i": ("u", lambda status: status.st_ino),
    "o": ("u", lambda status: BLOCK),
    "s": ("d", lambda status: status.st_size),
    "u": ("u", lambda status: status.st_uid),
}
_WORDS: dict[str, Callable[[Stat], str]] = {
    "A": lambda status: filemode(status.st_mode),
    "F": kind_name,
    "G": lambda status: owner_name(status.st_gid),
    "U": lambda status: owner_name(status.st_uid),
}
_TIMES = {"x": 7, "y": 8, "z": 9}

Field = Callable[[Conversion], str]


@command(
    "stat [OPTION]... FILE...",
    "Describe each FILE. A FORMAT takes %n name, %s size, %F type, %a %A mode, %U %G owners,\n"
    "%y %Y modification time, %x %z access and change, %h links, %i inode, %N and others.",
    {
        "-L --dereference": "follow links",
        "-f --file-system": "describe the filesystem that holds FILE",
        "--cached=MODE": "has no effect here, since nothing is cached",
        "-c --format=FORMAT": "print FORMAT and a newline for each file",
        "--printf=FORMAT": "print FORMAT with its backslash escapes, and no newline",
        "-t --terse": "print the fields on one line",
    },
    differences="the time of birth is unknown, and reading leaves the access time alone.",
)
def stat(process: Process, options: Options) -> int:
    key = options.last("format", "printf")
    quoting = process.env.get("QUOTING_STYLE", "") if key else "literal"
    show_name = STYLES.get(quoting, STYLES["shell-escape-always"])

    def describe(path: str) -> None:
        field: Field
        if "file-system" in options:
            with explained("cannot read file system information for {}", path):
                volume = volume_of(process, path)
            template = _VOLUME_TERSE if "terse" in options else _VOLUME
            field = lambda conversion: _volume_field(conversion, path, volume)  # noqa: E731
        else:
            with explained("cannot statx {}", path):
                follow = "dereference" in options
                status = process.stdin.stat() if path == "-" else process.stat(path, follow)
            links = "%-5h Device type: %Hr,%Lr" if status.kind == S_IFCHR else "%h"
            template = _TERSE if key or "terse" in options else _DEFAULT.format(links=links)
            field = _FileFields(process, path, status, show_name)
        if key:
            template = options[key] + "\n" * (key == "format")
        process.print(_fill(template, field, escapes=key == "printf"), "")

    return for_each(process, required_operands(options), describe)


def _fill(template: str, field: Field, *, escapes: bool) -> str:
    pieces = _pieces(template, escapes)
    return "".join([piece if isinstance(piece, str) else field(piece) for piece in pieces])


@remembered(32)
def _pieces(template: str, escapes: bool) -> list[str | Conversion]:
    def plain(text: str) -> str:
        return unescape(text, _ESCAPES)[0] if escapes else text

    pieces: list[str | Conversion] = []
    end = 0
    for match in _DIRECTIVE.finditer(template):
        flags, width, precision, letter = match.groups()
        pieces.append(plain(template[end : match.start()]))
        end = match.end()
        if letter in ("%", "", "\n"):
            if flags or width or precision is not None:
                raise Failure(f"‘{match[0].rstrip()}’: invalid directive")
            pieces.append("%\n" if letter == "\n" else "%")
        else:
            places = "9" if precision == "" and letter in "WXYZ" else precision
            pieces.append(Conversion.parse(flags.replace("I", ""), width, places, letter))
    return [*pieces, plain(template[end:])]


def _number(conversion: Conversion, letter: str, value: int) -> str:
    is_bare = not (conversion.flags or conversion.width) and conversion.precision < 0
    if is_bare and letter in "du" and value >= 0:
        return str(value)
    return Conversion(letter, conversion.flags, conversion.width, conversion.precision).integer(
        value
    )


class _FileFields:
    def __init__(
        self, process: Process, path: str, status: Stat, show_name: Callable[[str], str]
    ) -> None:
        self._process = process
        self._path = path
        self._status = status
        self._show_name = show_name

    def __call__(self, conversion: Conversion) -> str:
        letter, status = conversion.letter, self._status
        if letter in _NUMBERS:
            base, value = _NUMBERS[letter]
            return _number(conversion, base, value(status))
        if letter in "WXYZ":
            return _seconds(conversion, 0 if letter == "W" else status[_TIMES[letter.lower()]])
        if letter in ("r", "R", "t", "T", "Hr", "Lr"):
            minor = DEVICE_NUMBERS.get(self._path.rpartition("/")[2], 0)
            device = 256 + minor if status.kind == S_IFCHR else 0
            part = device >> 8 if letter in ("t", "Hr") else device & 0xFF
            return _number(
                conversion, "x" if letter in "RtT" else "u", device if letter in "rR" else part
            )
        if letter == "N":
            names = [self._path]
            if status.kind == S_IFLNK:
                names.append(self._process.readlink(self._path))
            return " -> ".join(conversion.text_by_bytes(self._show_name(name)) for name in names)
        return conversion.text_by_bytes(self._text(letter))

    def _text(self, letter: str) -> str:
        if letter in _WORDS:
            return _WORDS[letter](self._status)
        if letter in _TIMES:
            moment = zone_of(self._process.env).local_ns(self._status[_TIMES[letter]])
            return strftime("%Y-%m-%d %H:%M:%S.%N %z", moment)
        if letter == "m":
            return volume_of(self._process, self._path).target
        return {"n": self._path, "w": "-"}.get(letter, "?")


def _seconds(conversion: Conversion, nanoseconds: int) -> str:
    if conversion.precision <= 0:
        return Conversion("d", conversion.flags, conversion.width).integer(
            nanoseconds // NANOSECONDS
        )
    whole, fraction = divmod(abs(nanoseconds), NANOSECONDS)
    digits = f"{fraction:09d}"[: conversion.precision].ljust(conversion.precision, "0")
    text = f"{'-' * (nanoseconds < 0)}{whole}.{digits}"
    return text.zfill(conversion.width) if "0" in conversion.flags else conversion.pad(text)


def _volume_field(conversion: Conversion, path: str, volume: Volume) -> str:
    free = volume.available // BLOCK
    numbers = {"a": free, "b": volume.size // BLOCK, "c": volume.inodes, "d": volume.free_inodes}
    numbers |= {"f": free, "i": 0, "l": 255, "s": BLOCK, "S": BLOCK, "t": 0x01021994}
    letter = conversion.letter
    if letter in numbers:
        return _number(conversion, "x" if letter in "it" else "u", numbers[letter])
    return conversion.text_by_bytes({"n": path, "T": volume.kind}.get(letter, "?"))
