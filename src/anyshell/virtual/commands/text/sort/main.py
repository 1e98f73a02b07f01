"""sort's command line"""

from __future__ import annotations

import os
import re
from collections.abc import Generator
from contextlib import ExitStack, closing
from itertools import chain

from anyshell.virtual.kernel import CHUNK, Failure, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.quoting import curly_quote, quote
from anyshell.virtual.lib.sizes import InvalidSize, parse_size
from anyshell.virtual.lib.spooling import Spool
from anyshell.virtual.lib.streams import decode, encode
from anyshell.virtual.lib.text.arguments import (
    ZERO_TERMINATED,
    names_from_file,
    open_or_fail,
    redirect_output,
    terminator,
)
from anyshell.virtual.lib.text.buffers import terminated_blocks

from .extremes import Extremes
from .keys import WHOLE_LINE, Key, parse_key
from .ordering import Order

_LETTERS = {
    "ignore-leading-blanks": "b",
    "dictionary-order": "d",
    "ignore-case": "f",
    "general-numeric-sort": "g",
    "human-numeric-sort": "h",
    "ignore-nonprinting": "i",
    "month-sort": "M",
    "numeric-sort": "n",
    "random-sort": "R",
    "reverse": "r",
    "version-sort": "V",
}
_KINDS = {
    "general-numeric": "g",
    "human-numeric": "h",
    "month": "M",
    "numeric": "n",
    "random": "R",
    "version": "V",
}
_OLD_POSITION = r"([0-9]{1,9})(?:\.([0-9]{1,9}))?([bdfghiMnRrV]*)"
_TUNING_SUFFIXES = {"buffer-size": "bEgGkKmMPtTYZ", "batch-size": "", "parallel": ""}
_TUNING = "accepted, but sort chooses for itself"


def _modernise(words: list[str]) -> list[str]:
    """`+1 -2` is `-k 2,2`."""
    modern: list[str] = []
    after_start = False
    for word in words:
        old = word[:1] in ("+", "-") and word[1:2].isdigit() and "--" not in modern
        found = re.fullmatch(_OLD_POSITION, word[1:]) if old else None
        is_value = bool(modern) and modern[-1] in ("-k", "-o", "-S", "-t", "-T")
        if found and word[0] == "+" and not is_value:
            modern.append(f"-k{int(found[1]) + 1}.{int(found[2] or 0) + 1}{found[3]}")
        elif found and after_start:
            field, offset = int(found[1]), int(found[2] or 0)
            modern[-1] += f",{max(1, field + bool(offset))}.{offset}{found[3]}"
        else:
            modern.append(word)
        after_start = bool(found) and word[0] == "+" and not is_value
    return modern


@command(
    "sort [OPTION]... [FILE]...",
    "Print the lines of all the FILEs in order. A KEY is F[.C][LETTERS][,F[.C][LETTERS]]: from\n"
    "character C of field F to another, or to the end. Its LETTERS replace the ordering options.",
    {
        "-b --ignore-leading-blanks": "skip the blanks at the start of a key",
        "-d --dictionary-order": "compare only letters, digits and blanks",
        "-f --ignore-case": "take lower case as upper case",
        "-g --general-numeric-sort": "compare floating-point numbers, exponents included",
        "-h --human-numeric-sort": "compare sizes such as 2K and 1G",
        "-i --ignore-nonprinting": "compare only printable characters",
        "-M --month-sort": "compare the names of months",
        "-n --numeric-sort": "compare decimal numbers",
        "-R --random-sort": "shuffle, keeping equal keys together",
        "--random-source=FILE": "take the randomness from FILE",
        "-r --reverse": "reverse the order",
        "--sort=WORD": f"one of {', '.join(_KINDS)}",
        "-V --version-sort": "compare the numbers within text as numbers",
        "-c --check[=HOW]": "only check the order; HOW is diagnose-first, quiet or silent",
        "-C": "check the order silently",
        "-k --key=KEY": "compare by KEY; may be repeated",
        "-m --merge": "merge FILEs that are already sorted",
        "-o --output=FILE": "write to FILE, which may be an input",
        "-s --stable": "keep lines with equal keys in their order",
        "-t --field-separator=CHAR": "what separates fields, instead of blanks",
        "-u --unique": "keep only the first of the lines with equal keys",
        **ZERO_TERMINATED,
        "--files0-from=LIST": "take the files' names from LIST, each ended by NUL",
        "--batch-size=N": _TUNING,
        "--compress-program=PROGRAM": _TUNING,
        "--parallel=N": _TUNING,
        "-S --buffer-size=SIZE": _TUNING,
        "-T --temporary-directory=DIR": _TUNING,
        "--debug": None,
    },
    usage_status=2,
    repeats=True,
    rewrite=_modernise,
)
def sort(process: Process, options: Options) -> int:
    order = _order(process, options)
    names = options.operands or ["-"]
    if "output" in options and len(set(options.all("output"))) > 1:
        raise Failure("multiple output files specified", 2)
    if "files0-from" in options:
        names = names_from_file(process, options, "open failed: {name}: {reason}", 2)
        if not names:
            raise Failure(f"no input from {quote(options['files0-from'])}", 2)
    if "check" in options or "C" in options:
        return _check(process, options, order, names)
    for name in names if len(names) > 1 or "output" in options else ():
        if name != "-" and not process.access(name, os.R_OK):
            open_or_fail(process, name, "cannot read: {name}: {reason}", 2).close()
    inputs = [_read(process, name, order.end, "cannot read") for name in names]
    with ExitStack() as stack:
        for source in inputs:
            stack.callback(source.close)
        spool = stack.enter_context(Spool(process))
        extremes = Extremes(process, order.keys)
        if "merge" in options:
            blocks = order.merge([*inputs])
        elif options.keys().isdisjoint(("unique", "output", "zero-terminated")):
            blocks = order.sort(extremes.of(chain(*inputs)), spool)
        else:
            blocks = order.sort(chain(*inputs), spool)
        if "output" in options:
            blocks = spool.keep(blocks)  # the output may be an input, and must survive a timeout
            redirect_output(process, options["output"], "open failed: {name}: {reason}", 2)
        for block in blocks:
            process.write(block)
        if extremes.cuts_short:  # the lines left out would have met SIGPIPE, and so does this
            process.write(order.end * CHUNK)
    return 0


def _read(process: Process, name: str, end: bytes, failing: str) -> Generator[bytes, None, None]:
    if name != "-" and process.is_dir(name):
        failing = "read failed"
    with open_or_fail(process, name, failing + ": {name}: {reason}", 2) as file:
        yield from terminated_blocks(process, file, end)


def _separator(options: Options) -> bytes:
    given = set(options.all("field-separator"))
    for text in given:
        if not text:
            raise Failure("empty tab", 2)
        if len(encode(text)) > 1 and text != "\\0":
            raise Failure(f"multi-character tab {curly_quote(text)}", 2)
    if len(given) > 1:
        raise Failure("incompatible tabs", 2)
    return encode(given.pop().replace("\\0", "\0")) if given else b""


def _salt(process: Process, options: Options) -> bytes:
    name = options.get("random-source", "/dev/urandom")
    with open_or_fail(process, name, "open failed: {name}: {reason}", 2) as file:
        salt = file.read_exactly(16)
    if len(salt) < 16:
        raise Failure(f"{curly_quote(name)}: end of file", 2)
    return salt


def _order(process: Process, options: Options) -> Order:
    keys, stable = options.plan(_keys)
    if any("R" in key.definition.letters for key in keys):
        keys, stable = _keys(options, _salt(process, options))
    return Order(process, keys, terminator(options), unique="unique" in options, stable=stable)


def _keys(options: Options, salt: bytes = b"") -> tuple[list[Key], bool]:
    """What lines are compared by, and whether those that are equal in all must keep their order."""
    letters = "".join([_LETTERS[key] for key in options if key in _LETTERS])
    letters += options.choice("sort", _KINDS, "")
    for key in options.keys() & _TUNING_SUFFIXES.keys():
        try:
            parse_size(options[key].removesuffix("%"), _TUNING_SUFFIXES[key])
        except InvalidSize as error:
            name = "-S" if key == "buffer-size" else f"--{key}"
            raise Failure(error.about(name, options[key]), 2) from None
    definitions = [parse_key(text).inherit(letters) for text in options.all("key")]
    if not definitions and letters.strip("r"):
        definitions = [WHOLE_LINE.inherit(letters)]
    separator = _separator(options)
    keys = [Key(each, separator, salt) for each in definitions]
    unique = "unique" in options
    stable = "stable" in options and bool(keys) and not unique
    if not keys or not (stable or unique):
        keys.append(Key(WHOLE_LINE.inherit("r" * ("r" in letters))))
    return keys, stable


def _check(process: Process, options: Options, order: Order, names: list[str]) -> int:
    ways = {"": "c", "quiet": "C", "silent": "C", "diagnose-first": "c"}
    letter = options.choice("check", ways, "C")
    if letter == "c" and "C" in options:
        raise Failure("options '-cC' are incompatible", 2)
    if len(names) > 1:
        raise Failure(f"extra operand {quote(names[1])} not allowed with -{letter}", 2)
    if "output" in options:
        raise Failure(f"options '-{letter}o' are incompatible", 2)
    with closing(_read(process, names[0], order.end, "open failed")) as blocks:
        disorder = order.first_disorder(blocks)
    if disorder is not None and letter == "c":
        number, line = disorder
        process.write_error(f"sort: {names[0]}:{number}: disorder: {decode(line + order.end)}")
    return int(disorder is not None)
