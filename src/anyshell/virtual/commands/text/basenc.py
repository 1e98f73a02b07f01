"""base64, base32 and basenc"""

from __future__ import annotations

import binascii
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import pybase64

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.operands import count_argument
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.text.arguments import only_input
from anyshell.virtual.lib.text.buffers import join_lines
from anyshell.virtual.lib.text.dumps import regroup

_UPPER, _DIGITS = bytes(range(65, 91)), b"0123456789"
_BASE64 = _UPPER + _UPPER.lower() + _DIGITS + b"+/"
_BASE32 = _UPPER + b"234567"
_NUMERALS = _DIGITS + _UPPER[:22]
_MIME_WIDTH = 76
_Z85 = _DIGITS + _UPPER.lower() + _UPPER + b".-:+=^!/*?&<>()[]{}@%$#"
_BASE85 = _DIGITS + _UPPER + _UPPER.lower() + b"!#$%&()*+-;<=>?@^_`{|}~"


class _Scheme(NamedTuple):
    """`encode` and `decode` speak in `native` characters, which stand for those of `alphabet`."""

    alphabet: bytes
    native: bytes
    group_bytes: int
    group_characters: int
    encode: Callable[[bytes], bytes]
    decode: Callable[[bytes], bytes]
    """Takes whole groups, and a last one without its padding."""
    short_groups: tuple[int, ...] = ()
    """How many characters may come before the padding."""


def _decode_base64(text: bytes) -> bytes:
    return binascii.a2b_base64(text[: len(text) - (len(text) % 4 == 1)] + b"==")


def _decode_sound_base64(text: bytes) -> bytes | None:
    """At ten times the speed, if the text is whole groups, with no fault."""
    try:
        return None if b"=" in text[:-2] else pybase64.b64decode(text, validate=True)
    except binascii.Error:
        return None


def _encode_base32(data: bytes) -> bytes:
    """Works on one place of every group at a time, where `base64` takes each group in turn."""
    size = -(-len(data) * 8 // 5)
    data += bytes(-len(data) % 5)
    groups = len(data) // 5
    text = bytearray(groups * 8)
    pairs = bytearray(groups * 2)
    fives = int.from_bytes(b"\0\x1f" * groups)
    for place in range(8):
        byte, bit = divmod(place * 5, 8)
        pairs[::2], pairs[1::2] = data[byte::5], data[min(byte + 1, 4) :: 5]
        text[place::8] = (int.from_bytes(pairs) >> 11 - bit & fives).to_bytes(groups * 2)[1::2]
    return bytes(text[:size].translate(_NUMERALS.ljust(256))).ljust(groups * 8, b"=")


def _decode_numerals(text: bytes, bits: int) -> bytes:
    size, spare = divmod(len(text) * bits, 8)
    return (int(text or b"0", 1 << bits) >> spare).to_bytes(size)


def _encode_bits(data: bytes) -> bytes:
    return format(int.from_bytes(data), f"0{len(data) * 8}b").encode()


def _encode_z85(data: bytes) -> bytes:
    from base64 import b85encode

    if len(data) % 4:
        raise Failure("invalid input (length must be multiple of 4 characters)")
    return b85encode(data)


def _decode_z85(text: bytes) -> bytes:
    from base64 import b85decode

    try:
        return b85decode(text[: len(text) // 5 * 5])
    except ValueError:
        raise Failure("invalid input") from None


def _base64(alphabet: bytes) -> _Scheme:
    return _Scheme(alphabet, _BASE64, 3, 4, pybase64.b64encode, _decode_base64, (2, 3))


def _base32(alphabet: bytes) -> _Scheme:
    decode = partial(_decode_numerals, bits=5)
    return _Scheme(alphabet, _NUMERALS, 5, 8, _encode_base32, decode, (2, 4, 5, 7))


_HEX = _NUMERALS[:16]
_SCHEMES = {
    "base64": _base64(_BASE64),
    "base64url": _base64(_BASE64[:62] + b"-_"),
    "base32": _base32(_BASE32),
    "base32hex": _base32(_NUMERALS),
    "base16": _Scheme(
        _HEX, _HEX.lower(), 1, 2, binascii.hexlify, partial(_decode_numerals, bits=4)
    ),
    "base2msbf": _Scheme(b"01", b"01", 1, 8, _encode_bits, partial(_decode_numerals, bits=1)),
    "base2lsbf": _Scheme(
        b"01",
        b"01",
        1,
        8,
        lambda data: _encode_bits(data[::-1])[::-1],
        lambda text: _decode_numerals(text[: len(text) // 8 * 8][::-1], 1)[::-1],
    ),
    "z85": _Scheme(_Z85, _BASE85, 4, 5, _encode_z85, _decode_z85),
}
_OPTIONS = {
    "-d --decode": "decode instead",
    "-i --ignore-garbage": "when decoding, pass over characters outside the alphabet",
    "-w --wrap=COLS": "break lines after COLS characters: 76 by default, 0 for never",
}


@command("base64 [OPTION]... [FILE]", "Encode FILE in Base64.", _OPTIONS)
def base64(process: Process, options: Options) -> int:
    return _run(process, options, _SCHEMES["base64"])


@command("base32 [OPTION]... [FILE]", "Encode FILE in Base32.", _OPTIONS)
def base32(process: Process, options: Options) -> int:
    return _run(process, options, _SCHEMES["base32"])


@command(
    "basenc [OPTION]... [FILE]",
    "Encode FILE in one of several alphabets.",
    {**{f"--{name}": f"use {name}" for name in _SCHEMES}, **_OPTIONS},
)
def basenc(process: Process, options: Options) -> int:
    name = options.last(*_SCHEMES)
    if name is None:
        raise UsageError("missing encoding type")
    return _run(process, options, _SCHEMES[name])


def _run(process: Process, options: Options, scheme: _Scheme) -> int:
    width = count_argument(options.get("wrap", "76"), "invalid wrap size")
    with only_input(process, options) as file:
        if "decode" in options:
            pieces = _decoded(file, scheme, "ignore-garbage" in options)
        else:
            pieces = _encoded(file, scheme, width)
        for piece in pieces:
            process.write(piece)
    return 0


def _encoded(chunks: Iterable[bytes], scheme: _Scheme, width: int) -> Iterator[bytes]:
    if scheme.alphabet == _BASE64 and width == _MIME_WIDTH:
        yield from map(pybase64.encodebytes, regroup(chunks, _MIME_WIDTH // 4 * 3))
        return
    texts: Iterable[bytes] = map(scheme.encode, regroup(chunks, scheme.group_bytes))
    if scheme.native != scheme.alphabet:
        table = bytes.maketrans(scheme.native, scheme.alphabet)
        texts = (text.translate(table) for text in texts)
    if not width:
        yield from texts
        return
    for text in regroup(texts, width):
        yield join_lines([text[start : start + width] for start in range(0, len(text), width)])


def _decoded(chunks: Iterable[bytes], scheme: _Scheme, lenient: bool) -> Iterator[bytes]:
    """Everything up to the first fault is given before the fault is raised."""
    alphabet, group = scheme.alphabet, scheme.group_characters
    table = bytes.maketrans(alphabet, scheme.native)
    garbage = bytes(range(256)).translate(None, alphabet + b"=")
    texts = (
        chunk.translate(None, garbage) if lenient else chunk.replace(b"\n", b"") for chunk in chunks
    )
    for text in regroup(texts, group):
        if alphabet == _BASE64 and (data := _decode_sound_base64(text)):
            yield data
            continue
        runs = [(text, b"")]
        if text.translate(None, alphabet):
            runs = re.findall(b"(?=.)([%b]*+)(=++|.?)" % re.escape(alphabet), text, re.DOTALL)
        for run, padding in runs:
            short = len(run) % group
            padded = short in scheme.short_groups and padding == b"=" * (group - short)
            if not padded and scheme.native != _BASE64:  # only Base64 gives part of a broken group
                run = run[: len(run) - short]
            yield scheme.decode(run.translate(table))
            if (short or padding) and not padded:
                raise Failure("invalid input")
