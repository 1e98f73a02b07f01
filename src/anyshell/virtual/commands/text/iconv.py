"""iconv"""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable
from encodings.aliases import aliases
from typing import NoReturn
from unicodedata import category, normalize

from anyshell.virtual.kernel import Failure, OpenFile, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import Inputs
from anyshell.virtual.lib.text.arguments import redirect_output

_OTHER_NAMES = {
    "": "utf-8",
    "ucs2": "utf-16-le",
    "ucs2le": "utf-16-le",
    "ucs2be": "utf-16-be",
    "ucs4": "utf-32-be",
    "ucs4le": "utf-32-le",
    "ucs4be": "utf-32-be",
    "unicode": "utf-16",
    "wchart": "utf-32-le",
    "msansi": "cp1252",
    "windows31j": "cp932",
    "windows874": "cp874",
    "maccyrillic": "mac-cyrillic",
}
_NOT_CHARACTER_SETS = r"idna|punycode|undefined|charmap|.*escape|utf-8-sig"
_LOOKALIKES = {
    "'": "‘’‛′ʼ´", '"': "“”‟″", ",": "‚¸", ",,": "„", "<<": "«", ">>": "»", "<": "‹", ">": "›",
    "-": "‐‑‒–−\xad", "--": "—―", "o": "•◦ø", ".": "·", "x": "×", "/": "÷⁄∕", "*": "∗", "+": "†",
    "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "c": "¢", "(C)": "©", "(R)": "®", "(TM)": "™",
    "ss": "ß", "SS": "ẞ", "AE": "Æ", "ae": "æ", "OE": "Œ", "oe": "œ", "O": "Ø", "D": "ĐÐ",
    "d": "đð", "L": "Ł", "l": "ł", "TH": "Þ", "th": "þ", "i": "ı", "H": "Ħ", "h": "ħ", "u": "µμ",
    "->": "→", "<-": "←", "<->": "↔", "=>": "⇒", "<=": "≤⇐", ">=": "≥", "!=": "≠", "+/-": "±",
    " 1/2 ": "½", " 1/4 ": "¼", " 3/4 ": "¾", "!": "¡", "|": "│", "": "\u200b\u2060\ufeff",
}  # fmt: skip


@command(
    "iconv [OPTION]... [FILE]...",
    "Convert text between encodings. After the target's name, //TRANSLIT approximates what it\n"
    "lacks and //IGNORE drops it.",
    {
        "-f --from-code=NAME": "the input's encoding; UTF-8 by default",
        "-t --to-code=NAME": "the output's encoding; UTF-8 by default",
        "-l --list": "list the encodings",
        "-c": "drop what cannot be converted",
        "-o --output=FILE": "write to FILE",
        "-s --silent": "without effect, as in GNU's iconv",
        "--verbose": "name each file",
    },
    usage_status=64,
    version="(GNU libc) 2.36",
    differences="the encodings are Python's, and //TRANSLIT knows Latin letters and common signs.",
)
def iconv(process: Process, options: Options) -> int:
    if "list" in options:
        names = {name.upper().replace("_", "-") for name in (*aliases, *aliases.values())}
        process.print("\n".join(f"{name}//" for name in sorted(names) if _codec(name)))
        return 0
    source_name = options.get("from-code", "").partition("/")[0]
    target_name, _, suffixes = options.get("to-code", "").partition("/")
    source, target = _codec(source_name), _codec(target_name)
    if source is None or target is None:
        which = f"to `{target_name}'" if source else f"from `{source_name}'"
        process.report(f"conversion {which} is not supported")
        return 1
    suffixes = suffixes.upper()
    messages = (
        "cannot open input file `{plain}': {reason}",
        "error while reading the input: {reason}",
    )
    inputs = Inputs(process, options.operands, *messages)
    held: list[bytes] = []  # the output file may be an input
    try:
        for name, file in inputs:
            if "verbose" in options and options.operands:
                process.write_error(f"{name}:\n")
            drops = "c" in options or "IGNORE" in suffixes
            conversion = _Conversion(source, target, drops, "TRANSLIT" in suffixes)
            conversion.run(file, held.append if "output" in options else process.write)
            if conversion.dropped and "c" not in options:
                raise Failure(f"illegal input sequence at position {conversion.position}")
    finally:
        if "output" in options:
            if options["output"] != "-":
                redirect_output(process, options["output"], "cannot open output file: {reason}")
            process.write(b"".join(held))
    return inputs.status


def _codec(name: str) -> str | None:
    bare = re.sub("[-_]", "", name.lower())
    spelled = re.sub(r"^iso8859", "iso8859-", re.sub(r"^(utf\d\d)([lb]e)$", r"\1-\2", bare))
    for candidate in (_OTHER_NAMES.get(bare, name), spelled.replace("utf", "utf-")):
        try:
            "".encode(candidate)
            found = codecs.lookup(candidate).name
        except (LookupError, ValueError):
            continue
        return None if re.fullmatch(_NOT_CHARACTER_SETS, found) else found
    return None


def _approximate(character: str, target: str) -> str:
    lookalike = next((text for text, group in _LOOKALIKES.items() if character in group), None)
    if lookalike is not None:
        return lookalike
    plain = "".join(part for part in normalize("NFKD", character) if category(part) != "Mn")
    return plain if _fits(plain, target) else "?"


def _fits(text: str, target: str) -> bool:
    try:
        text.encode(target)
    except UnicodeError:
        return False
    return True


class _Conversion:
    def __init__(self, source: str, target: str, drops: bool, approximates: bool) -> None:
        self.source = source
        self.target = target
        self.drops = drops
        self.approximates = approximates
        self.encoder = codecs.getincrementalencoder(target)()
        self.position = 0
        self.dropped = False

    def run(self, file: OpenFile, write: Callable[[bytes], object]) -> None:
        decoder = None
        for chunk in file:
            if decoder is None:
                marks = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
                if self.source in ("utf-16", "utf-32") and not chunk.startswith(marks):
                    self.source += "-le"
                decoder = codecs.getincrementaldecoder(self.source)()
            state = decoder.getstate()
            try:
                text = decoder.decode(chunk)
            except UnicodeDecodeError as error:
                decoder.setstate(state)
                decoder.errors, self.dropped = "ignore", True
                if not self.drops:
                    valid = len(chunk) - (len(error.object) - error.start)
                    self._encode(decoder.decode(chunk[: max(valid, 0)]), write)
                    self._refuse(valid)
                text = decoder.decode(chunk)
            self._encode(text, write)
            self.position += len(chunk)
        if decoder is not None:
            write(self.encoder.encode("", True))
            if decoder.getstate()[0]:
                raise Failure("incomplete character or shift sequence at end of buffer")

    def _encode(self, text: str, write: Callable[[bytes], object]) -> None:
        try:
            text.encode(self.target)
        except UnicodeEncodeError as error:
            if not (self.drops or self.approximates):
                write(self.encoder.encode(text[: error.start]))
                self._refuse(len(text[: error.start].encode(self.source)))
            self.dropped = self.dropped or not self.approximates
            for character in set(text):
                if not _fits(character, self.target):
                    stand_in = _approximate(character, self.target) if self.approximates else ""
                    text = text.replace(character, stand_in)
        if text:
            write(self.encoder.encode(text))

    def _refuse(self, offset: int) -> NoReturn:
        raise Failure(f"illegal input sequence at position {self.position + offset}")
