"""`read` and `mapfile`."""

from __future__ import annotations

import re
from collections.abc import Callable
from time import monotonic

from anyshell.virtual.kernel import OpenFile
from anyshell.virtual.kernel.descriptors import NodeFile
from anyshell.virtual.kernel.pipes import PipeEnd

from ..faults import BuiltinError
from ..fields import Splitter, reserve_fields, splitter_for
from ..shell import Shell
from ..variables import ASSOCIATIVE, is_name
from .usage import integer, parse_options

_TIMED_OUT = 142
_BACKSLASH = 92
_CAN_GIVE_BACK = (NodeFile, PipeEnd)
_STAND_INS = 0xD800
"""Escaped separators hide as high surrogates, which no decoded text holds."""


def _input(sh: Shell, options: dict[str, str]) -> OpenFile:
    number = integer(options["u"]) if "u" in options else 0
    if number is None or number < 0:
        raise BuiltinError(f"{options['u']}: invalid file descriptor specification")
    file = sh.process.fds.get(number)
    if file is None:
        problem = f"{number}: invalid file descriptor" if "u" in options else "read error: 0"
        raise BuiltinError(f"{problem}: Bad file descriptor")
    return file


def _delimiter(options: dict[str, str]) -> bytes:
    return options.get("d", "\n").encode("utf-8", "surrogateescape")[:1] or b"\0"


def _count(options: dict[str, str], letter: str, what: str) -> int | None:
    if letter not in options:
        return None
    number = integer(options[letter])
    if number is None or not 0 <= number < 1 << 31:
        raise BuiltinError(f"{options[letter]}: invalid {what}")
    return number


def _whole_line(sh: Shell, file: OpenFile, delimiter: bytes, raw: bool) -> tuple[bytes, int]:
    while sh.traps and not file.wait_readable(0):  # a signal's trap does not wait for input
        sh.run_pending_traps()
        if not file.wait_readable(0) and not sh.pending_signals:
            sh.process.poll([file])
    data = file.read_until(delimiter)
    while data[-1:] == delimiter:
        if delimiter == b"\\" and not raw:  # it only ever escapes
            return data + file.read_all(), 1
        data = data[:-1]
        if raw or data[-1:] != b"\\" or (len(data) - len(data.rstrip(b"\\"))) % 2 == 0:
            return data, 0
        sh.reserve(len(data))
        more = file.read_until(delimiter)
        data = (data[:-1] if delimiter == b"\n" else data + delimiter) + more
        if not more:
            break
    return data, 1


def _bounded(
    sh: Shell,
    file: OpenFile,
    delimiter: bytes,
    raw: bool,
    limit: int | None,
    deadline: float | None,
) -> tuple[bytes, int]:
    """Reads a byte at a time, to stop at a number of characters or at a time."""
    data, count, escaped, owed = bytearray(), 0, False, 0
    multibyte = limit is not None and len(sh.characters("é")) == 1
    while owed or limit is None or count < limit:
        if deadline is not None and not file.wait_readable(max(deadline - monotonic(), 0)):
            return bytes(data), _TIMED_OUT
        byte = file.read(1)
        if not byte:
            return bytes(data), 1
        if not len(data) & 0xFFF:
            sh.reserve(len(data))
        if owed:
            owed = owed - 1 if 0x80 <= byte[0] < 0xC0 else 0
        elif escaped and byte == b"\n":
            escaped = False
            data.pop()
            continue
        elif byte == delimiter and not escaped and (raw or byte != b"\\"):
            break
        elif byte == b"\\" and not raw and not escaped:
            escaped = True
        elif byte != b"\0":
            count, escaped = count + 1, False
            owed = (byte[0] >= 0xC2) + (byte[0] >= 0xE0) + (byte[0] >= 0xF0) if multibyte else 0
        data += byte
    return bytes(data), 0


def _timeout(sh: Shell, options: dict[str, str]) -> float | None:
    text = options.get("t", sh.get("TMOUT") or "")
    if re.fullmatch(r"\+?([0-9]{1,9}\.?[0-9]*|\.[0-9]+)", text):
        return float(text) if "t" in options or float(text) else None
    if "t" in options:
        raise BuiltinError(f"{text}: invalid timeout specification")
    return None


def _split(text: str, splitter: Splitter, count: int) -> list[str]:
    """Exactly `count` fields, of which the last is all that remains."""
    blanks = splitter.blanks
    if blanks:
        text = text.strip(blanks)
    fields = splitter.cut(text, count - 1) if count > 1 else [text]
    if len(fields) < count:
        return fields + [""] * (count - len(fields))
    last = fields[-1]
    if last and last[-1] in splitter.hard:
        word, rest = splitter.cut(last, 1)
        if not rest:
            fields[-1] = word
    return fields


def _fields(text: str, ifs: str, count: int, raw: bool) -> list[str]:
    """With no `count`, all the fields."""
    splitter = splitter_for(ifs)
    if raw or "\\" not in text:
        return _split(text, splitter, count) if count else splitter.fields(text)
    hidden = {char: chr(_STAND_INS + place) for place, char in enumerate(ifs[:1024])}

    def visible(escaped: str) -> str:
        return "" if escaped == "\n" else hidden.get(escaped, escaped)

    text = re.sub(r"(?s)\\(.?)", lambda match: visible(match[1]), text)
    shown = {ord(stand_in): char for char, stand_in in hidden.items()}
    return [field.translate(shown) for field in _fields(text, ifs, count, True)]


def _require_indexed(sh: Shell, name: str) -> None:
    if not is_name(name):
        raise BuiltinError(f"`{name}': not a valid identifier")
    if sh.attributes(name) & ASSOCIATIVE:
        raise BuiltinError(f"{name}: not an indexed array")


def builtin_read(sh: Shell, argv: list[str]) -> int:
    """Prompts, silence and line editing are for terminals, and there is none."""
    options, names = parse_options(sh, argv, "ersa:d:i:n:N:p:t:u:")
    file = _input(sh, options)
    raw, exact = "r" in options, "N" in options
    delimiter = _delimiter(options) if "d" in options else b"\n"
    if names and names[0] not in sh.values and sh.split_reference(names[0]) is None:
        raise BuiltinError(f"`{names[0]}': not a valid identifier")
    try:
        if exact or "n" in options or "t" in options or "TMOUT" in sh.values:
            limit, timeout = _count(options, "N" if exact else "n", "number"), _timeout(sh, options)
            if timeout == 0:
                return 0 if file.wait_readable(0) else 1
            deadline = timeout and monotonic() + timeout
            data, status = _bounded(sh, file, b"" if exact else delimiter, raw, limit, deadline)
        else:
            data, status = _whole_line(sh, file, delimiter, raw)
    except OSError as error:
        raise BuiltinError(f"read error: {options.get('u', 0)}: {error.strerror}") from None
    text = data.decode("utf-8", "surrogateescape").replace("\0", "")
    ifs = "" if exact else sh.ifs()
    if "a" in options:
        _require_indexed(sh, options["a"])
        reserve_fields(sh, text, ifs)
        sh.assign_list(options["a"], _fields(text, ifs, 0, raw))
    elif not names:
        sh.assign("REPLY", _fields(text, "", 1, raw)[0])
    else:
        values, guarded = sh.values, sh.guarded
        for name, value in zip(names, _fields(text, ifs, len(names), raw), strict=False):
            if name in values and name not in guarded:
                values[name] = value
            elif sh.split_reference(name) is None:
                raise BuiltinError(f"`{name}': not a valid identifier")
            else:
                sh.assign_reference(name, value)
    return status


def plain_read(words: list[str], ifs: str | None) -> Callable[[Shell], int | None] | None:
    """For `read [-r] NAME...` in a loop, with `IFS=` before it or not.

    What this gives returns None, having done nothing, where `builtin_read` is needed after all.
    """
    raw = words[1:2] == ["-r"]
    names = words[1 + raw :]
    if not (names and all(map(is_name, names))) or "IFS" in names:
        return None
    wanted, count = frozenset(names), len(names)
    watched, places = wanted | {"IFS"}, list(enumerate(names))
    own = None if ifs is None else splitter_for(ifs)
    separator = own.hard if own and len(own.hard) == 1 and not own.blanks else ""

    def read(sh: Shell) -> int | None:
        values, flags, file = sh.values, sh.flags, sh.process.fds.get(0)
        if sh.traps or "read" in sh.functions or sh.builtins.get("read") is not builtin_read:
            return None
        if sh.guarded is not flags or not flags.keys().isdisjoint(watched) or "TMOUT" in values:
            return None
        if not isinstance(file, _CAN_GIVE_BACK) or not values.keys() >= wanted:
            return None
        try:
            data = file.read_until()
        except OSError:
            return None
        if data[-1:] != b"\n" or 0 in data or (not raw and _BACKSLASH in data):
            file.unread(data)
            return None
        text = data[:-1].decode("utf-8", "surrogateescape")
        fields = text.split(separator, count) if separator else []
        if len(fields) != count:
            fields = _split(text, own or splitter_for(sh.ifs()), count)
        for at, name in places:
            values[name] = fields[at]
        return 0

    return read


def _records(sh: Shell, file: OpenFile, delimiter: bytes, count: int) -> list[str]:
    """The next `count` records with their delimiters or, for a count of zero, all that remain."""
    if count:
        pieces: list[bytes] = []
        while len(pieces) < count and (piece := file.read_until(delimiter)):
            pieces.append(piece)
            sh.reserve(len(pieces) * 128)
        data = b"".join(pieces)
    else:
        data = file.read_all()
        sh.reserve(len(data) + data.count(delimiter) * 100)
    end = delimiter.decode("utf-8", "surrogateescape")
    *records, last = data.decode("utf-8", "surrogateescape").split(end)
    return [record + end for record in records] + [last] * bool(last)


def builtin_mapfile(sh: Shell, argv: list[str]) -> int:
    from ..quoting import single_quoted

    options, operands = parse_options(sh, argv, "td:n:O:s:u:C:c:")
    file, delimiter = _input(sh, options), _delimiter(options)
    count, skip = (_count(options, letter, "line count") or 0 for letter in "ns")
    origin = _count(options, "O", "array origin")
    quantum = _count(options, "c", "callback quantum")
    if quantum == 0:
        raise BuiltinError("0: invalid callback quantum")
    name = operands[0] if operands else "MAPFILE"
    _require_indexed(sh, name)
    sh.own_array(name, empty=origin is None)
    try:
        records = _records(sh, file, delimiter, count and count + skip)[skip:]
    except OSError:
        records = []
    if "t" in options:
        end = delimiter.decode("utf-8", "surrogateescape")
        records = [record.removesuffix(end) for record in records]
    if "\0" in "".join(records):
        records = [record.partition("\0")[0] for record in records]
    if origin is None and "C" not in options:
        sh.assign_list(name, records)
        return 0
    for done, record in enumerate(records):
        index = (origin or 0) + done
        if "C" in options and (done + 1) % (quantum or 5000) == 0:
            sh.builtins["eval"](sh, ["eval", "--", options["C"], str(index), single_quoted(record)])
        sh.assign_item(name, index, record)
    return 0
