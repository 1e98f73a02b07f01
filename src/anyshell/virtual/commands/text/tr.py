"""tr, which like GNU's works on bytes"""

from __future__ import annotations

import re
from typing import NamedTuple

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.kernel.caches import remembered
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.streams import decode, encode
from anyshell.virtual.lib.text.buffers import LARGE, count, translate

_ALL = bytes(range(256))
_GRAPHIC = _ALL[33:127]
_DIGITS, _UPPER, _LOWER = _ALL[48:58], _ALL[65:91], _ALL[97:123]
_CLASSES = {
    b"alnum": _DIGITS + _UPPER + _LOWER,
    b"alpha": _UPPER + _LOWER,
    b"blank": b"\t ",
    b"cntrl": _ALL[:32] + b"\x7f",
    b"digit": _DIGITS,
    b"graph": _GRAPHIC,
    b"lower": _LOWER,
    b"print": b" " + _GRAPHIC,
    b"punct": _GRAPHIC.translate(None, _DIGITS + _UPPER + _LOWER),
    b"space": b"\t\n\v\f\r ",
    b"upper": _UPPER,
    b"xdigit": _DIGITS + b"ABCDEFabcdef",
}
_ESCAPES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_CHARACTER = rb"(?:\\[0-3][0-7]{2}|\\[0-7]{1,2}|\\.|.)"
_ELEMENT = (
    rb"\[:(?!\*[0-9]*\])(?P<name>.*?):\]|\[=(?!\*[0-9]*\])(?P<equal>.*?)=\]"
    rb"|\[(?P<repeated>@)\*(?P<times>[^\]\\]*)\]|(?P<low>(?>@))(?:-(?P<high>@))?"
).replace(b"@", _CHARACTER)
_LONGEST_SET = 1 << 20


class _Set(NamedTuple):
    members: bytes
    classes: dict[int, bytes]
    """The name of each class, by where its members start."""
    fills: list[tuple[int, bytes]]
    """Where each `[c*]` stands, and its character."""
    has_equivalence: bool


class _Plan(NamedTuple):
    table: bytes | None
    deleted: bytes
    squeezed: bytes


@command(
    "tr [OPTION]... SET1 [SET2]",
    "Replace, delete or squeeze the bytes of standard input. A SET may hold escapes, ranges such\n"
    "as a-z, classes such as [:digit:], and repeats such as [x*3].",
    {
        "-c -C --complement": "take every byte that is not in SET1",
        "-d --delete": "delete the bytes of SET1",
        "-s --squeeze-repeats": "shorten each run of a byte of the last SET to one",
        "-t --truncate-set1": "cut SET1 to the length of SET2",
    },
    repeats=True,
    stop_at_operand=True,
)
def tr(process: Process, options: Options) -> int:
    sets = options.operands
    flags = options.plan(_flags)
    _check_operands(sets, flags[0], flags[1])
    for text in sets:
        if text[-1:] == "\\" and (len(text) - len(text.rstrip("\\"))) % 2:
            process.error("warning: an unescaped backslash at end of string is not portable")
    table, deleted, squeezed = _plan(tuple(sets), *flags)
    last = b""
    read = process.fd(0).read
    while chunk := read():
        if len(deleted) == 1:
            chunk = chunk.replace(deleted, b"")
        elif deleted:
            chunk = chunk.translate(None, deleted)
        elif table is not None:
            chunk = translate(chunk, table)
        if squeezed:
            chunk = _squeeze(chunk.lstrip(last) if last in squeezed else chunk, squeezed)
            last = chunk[-1:] or last
        process.write(chunk)
    return 0


def _flags(options: Options) -> list[bool]:
    return [key in options for key in ("delete", "squeeze-repeats", "complement", "truncate-set1")]


def _squeeze(chunk: bytes, squeezed: bytes) -> bytes:
    """Overwrites the repeats with a byte that is not in use, and then deletes that."""
    spare = next((bytes([byte]) for byte in range(255, -1, -1) if byte not in chunk), None)
    if spare is None:
        return re.sub(rb"([%b])\1+" % re.escape(squeezed), rb"\1", chunk)
    for byte in squeezed:
        one = bytes([byte])
        if len(chunk) > LARGE and count(chunk[:LARGE], one * 2) > LARGE // 32:
            # With so many runs, it is quicker to treat the bytes as the digits of one number.
            table = bytes(byte) + bytes([byte ^ spare[0]]) + bytes(255 - byte)
            flips = int.from_bytes(translate(chunk, table), "little")
            number = int.from_bytes(chunk, "little") ^ (flips & flips << 8)
            chunk = number.to_bytes(len(chunk), "little").translate(None, spare)
        elif byte in chunk and (marked := chunk.replace(one * 2, one + spare)) is not chunk:
            chunk = marked.replace(spare + one, spare * 2).translate(None, spare)
    return chunk


def _check_operands(sets: list[str], delete: bool, squeeze: bool) -> None:
    least, most = 1 + (delete == squeeze), 1 + (delete <= squeeze)
    if not sets:
        raise UsageError("missing operand")
    if len(sets) < least:
        doing = "both deleting and squeezing repeats" if squeeze else "translating"
        raise UsageError(
            f"missing operand after {curly_quote(sets[0])}\nTwo strings must be given when {doing}."
        )
    if len(sets) > most:
        why = "\nOnly one string may be given when deleting without squeezing repeats."
        raise UsageError(f"extra operand {curly_quote(sets[most])}{why * (len(sets) == 2)}")


def _byte(spelling: bytes) -> int:
    if len(spelling) > 1 and 48 <= spelling[1] < 56:
        return int(spelling[1:], 8)
    return spelling[0] if len(spelling) == 1 else _ESCAPES.get(spelling[1], spelling[1])


def _shown(byte: int) -> str:
    return chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}"


def _parse(text: str) -> _Set:
    members = bytearray()
    classes, fills, has_equivalence = {}, [], False
    for element in re.finditer(_ELEMENT, encode(text), re.DOTALL):
        name, equal, repeated, times, low, high = element.groups()
        if name is not None:
            if not name:
                raise Failure("missing character class name '[::]'")
            if name not in _CLASSES:
                raise Failure(f"invalid character class {curly_quote(decode(name))}")
            classes[len(members)] = name
            members += _CLASSES[name]
        elif equal is not None:
            if not equal:
                raise Failure("missing equivalence class character '[==]'")
            if not re.fullmatch(_CHARACTER, equal, re.DOTALL):
                shown = "".join(map(_shown, equal))
                raise Failure(f"{shown}: equivalence class operand must be a single character")
            has_equivalence = True
            members.append(_byte(equal))
        elif repeated is not None:
            if not re.fullmatch(rb"0[0-7]{0,20}|[1-9][0-9]{0,18}|", times):
                shown = curly_quote(decode(times))
                raise Failure(f"invalid repeat count {shown} in [c*n] construct")
            copies = int(times or b"0", 8 if times.startswith(b"0") else 10)
            if not copies:
                fills.append((len(members), bytes([_byte(repeated)])))
            members += bytes([_byte(repeated)]) * min(copies, max(1, _LONGEST_SET - len(members)))
        else:
            first, last = _byte(low), _byte(high or low)
            if last < first:
                ends = f"'{_shown(first)}-{_shown(last)}'"
                raise Failure(f"range-endpoints of {ends} are in reverse collating sequence order")
            members += _ALL[first : last + 1]
    return _Set(bytes(members), classes, fills, has_equivalence)


@remembered(64)
def _plan(sets: tuple[str, ...], delete: bool, squeeze: bool, invert: bool, cut: bool) -> _Plan:
    first = _parse(sets[0])
    second = _parse(sets[1]) if len(sets) > 1 else None
    if first.fills:
        raise Failure("the [c*] repeat construct may not appear in string1")
    source = _ALL.translate(None, first.members) if invert else first.members
    if second is None:
        return _Plan(None, source, b"") if delete else _Plan(None, b"", bytes(set(source)))
    if len(second.fills) > 1:
        raise Failure("only one [c*] repeat construct may appear in string2")
    if delete:
        if second.fills:
            raise Failure("the [c*] construct may appear in string2 only when translating")
        return _Plan(None, source, bytes(set(second.members)))
    target = _replacements(first, second, len(source), invert, cut)
    shared = min(len(source), len(target))
    table = bytes.maketrans(source[:shared], target[:shared])
    return _Plan(table, b"", bytes(set(target)) if squeeze else b"")


def _replacements(first: _Set, second: _Set, needed: int, invert: bool, cut: bool) -> bytes:
    """The second set, stretched to match the first."""
    cases = (b"upper", b"lower")
    target, classes = second.members, second.classes
    if second.has_equivalence:
        raise Failure("[=c=] expressions may not appear in string2 when translating")
    if any(name not in cases for name in classes.values()):
        raise Failure(
            "when translating, the only character classes that may appear in\n"
            "string2 are 'upper' and 'lower'"
        )
    for place, character in second.fills:
        fill = character * (needed - len(target))
        target = target[:place] + fill + target[place:]
        classes = {start + len(fill) * (start >= place): name for start, name in classes.items()}
    if not invert and any(first.classes.get(at) not in cases for at in classes if at <= needed):
        raise Failure("misaligned [:upper:] and/or [:lower:] construct")
    if len(target) < needed and not cut:
        if not target:
            raise Failure("when not truncating set1, string2 must be non-empty")
        if len(target) - 26 in classes:
            raise Failure(
                "when translating with string1 longer than string2,\n"
                "the latter string must not end with a character class"
            )
        target = target.ljust(needed, target[-1:])
    if invert and first.classes and (len(target) != needed or len(set(target)) > 1):
        raise Failure(
            "when translating with complemented character classes,\n"
            "string2 must map all characters in the domain to one"
        )
    return target
