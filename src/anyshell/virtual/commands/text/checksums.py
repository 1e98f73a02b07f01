"""md5sum, the sha and b2 programs, cksum and sum"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.operands import count_argument
from anyshell.virtual.lib.options import Command, Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote, quote_if_needed
from anyshell.virtual.lib.streams import Inputs, decode, open_operand, small_files
from anyshell.virtual.lib.text.buffers import each_line, translate

_BITS = {
    "md5": 128,
    "sha1": 160,
    "sha224": 224,
    "sha256": 256,
    "sha384": 384,
    "sha512": 512,
    "blake2b": 512,
    "sm3": 256,
}
_LENGTH = {"-l --length=BITS": "the length of a BLAKE2b digest: a multiple of 8, up to 512"}
_TAGGING = {
    "-b --binary": "mark each name with *",
    "-t --text": "mark each name with a space, which is the default",
    "--tag": "print lines as ALGORITHM (NAME) = DIGEST",
}
_CHECKING = {
    "-c --check": "read digests from the FILEs and verify them",
    "-z --zero": "end lines with NUL, and do not escape names",
    "--ignore-missing": "with -c, pass over files that are not there",
    "--quiet": "with -c, do not print OK",
    "--status": "with -c, print nothing",
    "--strict": "with -c, fail on a malformed line",
    "-w --warn": "with -c, name each malformed line",
}
_ANY_SHA = "sha"
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r"}
_TAGGED = r"([A-Za-z0-9]+)(?:-([0-9]{1,3}))? ?\((.*)\)[ \t]*=[ \t]*([0-9a-fA-F]+)"
_UNTAGGED = r"([0-9a-fA-F]+)[ \t][ *]?(.+)"


def _digest(algorithm: str, bits: int, chunks: Iterable[bytes]) -> str:
    import hashlib

    if algorithm == "blake2b":
        state: Any = hashlib.blake2b(digest_size=bits // 8)
    elif algorithm in hashlib.algorithms_available:
        state = hashlib.new(algorithm, usedforsecurity=False)
    else:
        raise Failure(f"{algorithm} is not available in this sandbox")
    for chunk in chunks:
        state.update(chunk)
    return str(state.hexdigest())


def _tag(algorithm: str, bits: int | None = None) -> str:
    if algorithm != "blake2b":
        return algorithm.upper()
    return "BLAKE2b" if bits in (None, 512) else f"BLAKE2b-{bits}"


def _escape(name: str) -> tuple[str, str]:
    """The mark that starts the line, and the name."""
    if name.isprintable() and "\\" not in name:
        return "", name
    escaped = name
    for character, escape in _ESCAPES.items():
        escaped = escaped.replace(character, escape)
    return "\\" * (escaped != name), escaped


def _length(process: Process, options: Options, algorithm: str) -> int:
    text = options.get("length", "0")
    bits = count_argument(text, "invalid length")
    if bits and algorithm != "blake2b":
        raise Failure("--length is only supported with --algorithm=blake2b")
    if bits % 8 or bits > 512:
        process.error(f"invalid length: {curly_quote(text)}")
        too_long = "maximum digest length for ‘BLAKE2b’ is 512 bits"
        raise Failure("length is not a multiple of 8" if bits % 8 else too_long)
    return bits or _BITS.get(algorithm, 0)


def _refuse_check_options(options: Options) -> None:
    for key in ("ignore-missing", options.last("status", "warn", "quiet"), "strict"):
        if key in options:
            raise UsageError(f"the --{key} option is meaningful only when verifying checksums")


def _print_digests(process: Process, options: Options, algorithm: str, tagged: bool) -> int:
    bits = _length(process, options, algorithm)
    _refuse_check_options(options)
    mode = "*" if options.last("binary", "text") == "binary" else " "
    end, status = "\0" if "zero" in options else "\n", 0

    def line(name: str, chunks: Iterable[bytes]) -> str:
        digest = _digest(algorithm, bits, chunks)
        mark, shown = ("", name) if "zero" in options else _escape(name)
        if tagged:
            return f"{mark}{_tag(algorithm, bits)} ({shown}) = {digest}{end}"
        return f"{mark}{digest} {mode}{shown}{end}"

    for names, texts in small_files(process, options.operands):
        if texts:
            process.print("".join(map(line, names, zip(texts))), "")
            continue
        inputs = Inputs(process, names)
        for name, file in inputs:
            process.print(line(name, file), "")
        status |= inputs.status
    return status


def _parse_line(line: str, algorithm: str | None) -> tuple[str, str, str] | None:
    """The algorithm, the digest and the name in one line of a list."""
    line = line.lstrip(" \t")
    escaped, line = line.startswith("\\"), line.removeprefix("\\")
    if found := re.fullmatch(_TAGGED, line):
        tag, length, name, digest = found.groups()
        if tag.lower() not in _BITS or not tag.startswith(_tag(algorithm or tag.lower())):
            return None
        algorithm = tag.lower()
        bits = int(length) if length else _BITS[algorithm]
    elif algorithm and (found := re.fullmatch(_UNTAGGED, line)):
        digest, name = found.groups()
        bits = len(digest) * 4
        if algorithm == _ANY_SHA:
            algorithm = f"sha{bits}" if f"sha{bits}" in _BITS else "sha1"
    else:
        return None
    allowed = range(8, 513, 8) if algorithm == "blake2b" else [_BITS[algorithm]]
    if len(digest) * 4 != bits or bits not in allowed:
        return None
    if escaped:
        if not re.fullmatch(r"(?:[^\\]|\\[\\nr])*", name):
            return None
        meanings = {escape: character for character, escape in _ESCAPES.items()}
        name = re.sub(r"\\.", lambda escape: meanings[escape[0]], name)
    return algorithm, digest.lower(), name


def _verify(process: Process, options: Options, algorithm: str, digest: str, name: str) -> str:
    """Checks one file, and returns the verdict."""
    try:
        with open_operand(process, name) as file:
            verdict = "OK" if _digest(algorithm, len(digest) * 4, file) == digest else "FAILED"
    except OSError as error:
        if isinstance(error, FileNotFoundError) and "ignore-missing" in options:
            return "missing"
        process.error(f"{quote_if_needed(name)}: {error.strerror}")
        verdict = "FAILED open or read"
    loudness = options.last("status", "warn", "quiet")
    if loudness != "status" and not (loudness == "quiet" and verdict == "OK"):
        process.print(f"{''.join(_escape(name)) if chr(10) in name else name}: {verdict}")
    return verdict


def _check_lists(process: Process, options: Options, algorithm: str | None) -> int:
    if "zero" in options:
        raise UsageError("the --zero option is not supported when verifying checksums")
    loudness = options.last("status", "warn", "quiet")
    inputs = Inputs(process, options.operands, is_directory="{name}: read error")
    for name, file in inputs:
        shown = quote_if_needed("standard input" if name == "-" else name)
        verdicts: Counter[str] = Counter()
        for number, line in enumerate(each_line(process, file), 1):
            if line in (b"", b"\r") or line.startswith(b"#"):
                continue
            entry = _parse_line(decode(line).removesuffix("\r"), algorithm)
            if entry is not None and not name == entry[2] == "-":
                verdicts[_verify(process, options, *entry)] += 1
                continue
            verdicts["malformed"] += 1
            if loudness == "warn":
                kind = _tag(algorithm or "crc")
                process.error(f"{shown}: {number}: improperly formatted {kind} checksum line")
        if verdicts.total() == verdicts["malformed"]:
            process.error(f"{shown}: no properly formatted checksum lines found")
        elif loudness != "status":
            _summarise(process, verdicts)
            if "ignore-missing" in options and not verdicts["OK"]:
                process.error(f"{shown}: no file was verified")
        failures = verdicts["FAILED"] + verdicts["FAILED open or read"]
        if failures or not verdicts["OK"] or ("strict" in options and verdicts["malformed"]):
            inputs.status = 1
    return inputs.status


def _summarise(process: Process, verdicts: Counter[str]) -> None:
    for verdict, one, many, problem in (
        ("malformed", "line is", "lines are", "improperly formatted"),
        ("FAILED open or read", "listed file", "listed files", "could not be read"),
        ("FAILED", "computed checksum", "computed checksums", "did NOT match"),
    ):
        if count := verdicts[verdict]:
            process.error(f"WARNING: {count} {one if count == 1 else many} {problem}")


def _digest_program(name: str, algorithm: str) -> Command:
    def run(process: Process, options: Options) -> int:
        if "tag" in options and options.last("binary", "text", "tag") == "text":
            raise UsageError("--tag does not support --text mode")
        if "check" not in options:
            return _print_digests(process, options, algorithm, "tag" in options)
        if "tag" in options:
            raise UsageError("the --tag option is meaningless when verifying checksums")
        if options.last("binary", "text"):
            raise UsageError(
                "the --binary and --text options are meaningless when verifying checksums"
            )
        return _check_lists(process, options, algorithm)

    return command(
        f"{name} [OPTION]... [FILE]...",
        f"Print or verify the {_tag(algorithm)} digest of each FILE.",
        {**_TAGGING, **_CHECKING, **(_LENGTH if algorithm == "blake2b" else {})},
    )(run)


md5sum = _digest_program("md5sum", "md5")
sha1sum = _digest_program("sha1sum", "sha1")
sha224sum = _digest_program("sha224sum", "sha224")
sha256sum = _digest_program("sha256sum", "sha256")
sha384sum = _digest_program("sha384sum", "sha384")
sha512sum = _digest_program("sha512sum", "sha512")
b2sum = _digest_program("b2sum", "blake2b")


@command(
    "shasum [OPTION]... [FILE]...",
    "Print or verify the SHA digest of each FILE.",
    {"-a --algorithm=N": "1, which is the default, 224, 256, 384 or 512", **_TAGGING, **_CHECKING},
    banner="6.02",
    differences="messages are worded as sha1sum's.",
)
def shasum(process: Process, options: Options) -> int:
    algorithm = "sha" + options.get("algorithm", "1")
    if algorithm not in _BITS:
        raise Failure("Unrecognized algorithm")
    if "check" in options:
        return _check_lists(process, options, algorithm if "algorithm" in options else _ANY_SHA)
    return _print_digests(process, options, algorithm, "tag" in options)


def _crc(chunks: Iterable[bytes]) -> str:
    """POSIX's CRC is zlib's with the bits of every byte, and of the result, in reverse order."""
    from zlib import crc32

    nibbles = bytes.fromhex("00 08 04 0c 02 0a 06 0e 01 09 05 0d 03 0b 07 0f")
    mirror = bytes([low << 4 | high for high in nibbles for low in nibbles])
    state, size = 0xFFFFFFFF, 0
    for chunk in chunks:
        state = crc32(translate(chunk, mirror), state)
        size += len(chunk)
    state = crc32(size.to_bytes((size.bit_length() + 7) // 8, "little").translate(mirror), state)
    return f"{int.from_bytes(state.to_bytes(4, 'little').translate(mirror))} {size}"


def _bsd_sum(chunks: Iterable[bytes]) -> str:
    total = size = 0
    for chunk in chunks:
        size += len(chunk)
        turned, whole = _rotations(), len(chunk) & ~3
        for a, b, c, d in zip(*[iter(chunk)] * 4, strict=False):
            total = turned[turned[turned[turned[total] + a] + b] + c] + d
        for byte in chunk[whole:]:
            total = turned[total] + byte
    return f"{total & 0xFFFF:05d} {-(-size // 1024):5d}"


@cache
def _rotations() -> list[int]:
    """Each 16-bit sum turned one bit to the right, and again for those that have overflowed."""
    turned = [total >> 1 | (total & 1) << 15 for total in range(1 << 16)]
    return turned + turned[:256]


def _system_v_sum(chunks: Iterable[bytes]) -> str:
    from stringzilla import bytesum

    total = size = 0
    for chunk in chunks:
        size += len(chunk)
        total = total + bytesum(chunk) & 0xFFFFFFFF
    for _ in range(2):
        total = (total & 0xFFFF) + (total >> 16)
    return f"{total} {-(-size // 512)}"


_OLD_SUMS: dict[str, Callable[[Iterable[bytes]], str]] = {
    "bsd": _bsd_sum,
    "sysv": _system_v_sum,
    "crc": _crc,
}


def _print_old_sums(process: Process, options: Options, algorithm: str) -> int:
    inputs = Inputs(process, options.operands)
    for name, file in inputs:
        line = _OLD_SUMS[algorithm](file) + (f" {name}" if options.operands else "")
        process.print(line, "\0" if "zero" in options else "\n")
    return inputs.status


@command(
    "cksum [OPTION]... [FILE]...",
    "Print the CRC and size of each FILE, or print or verify another digest.",
    {
        "-a --algorithm=TYPE": f"one of {', '.join([*_OLD_SUMS, *_BITS])}",
        **_LENGTH,
        "--tag": "print lines as ALGORITHM (NAME) = DIGEST, which is the default",
        "--untagged": "print lines as md5sum does",
        **_CHECKING,
    },
)
def cksum(process: Process, options: Options) -> int:
    algorithm = options.choice("algorithm", {name: name for name in (*_OLD_SUMS, *_BITS)})
    if "check" in options:
        if algorithm in _OLD_SUMS:
            raise Failure("--check is not supported with --algorithm={bsd,sysv,crc}")
        return _check_lists(process, options, algorithm)
    if algorithm is not None and algorithm in _BITS:
        tagged = options.last("tag", "untagged") != "untagged"
        return _print_digests(process, options, algorithm, tagged)
    _length(process, options, "crc")
    _refuse_check_options(options)
    return _print_old_sums(process, options, algorithm or "crc")


@command(
    "sum [OPTION]... [FILE]...",
    "Print a 16-bit checksum and the block count of each FILE.",
    {
        "-r": "BSD's checksum and blocks of 1 KiB, which is the default",
        "-s --sysv": "System V's checksum and blocks of 512 bytes",
    },
)
def sum_(process: Process, options: Options) -> int:
    return _print_old_sums(
        process, options, "sysv" if options.last("r", "sysv") == "sysv" else "bsd"
    )
