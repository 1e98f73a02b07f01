"""head"""

from __future__ import annotations

from anyshell.virtual.kernel import CHUNK, OpenFile, Process
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.text.buffers import after_lines
from anyshell.virtual.lib.text.excerpts import SHARED_OPTIONS, USUAL_LINE, Excerpt

_BUFFER = 8192


def _modernise(words: list[str]) -> list[str]:
    """`-5`, `-5c` or `-2kv` as the first argument."""
    if not words or words[0][:1] != "-" or not words[0][1:2].isdigit():
        return words
    letters = words[0][1:].lstrip("0123456789")
    amount, unit, multiplier, flags = words[0][1:].removesuffix(letters), "-n", "", []
    for letter in letters:
        if letter in "cbkm":
            unit, multiplier = "-c", letter.strip("c")
        elif letter == "l":
            unit = "-n"
        elif letter in "qvz":
            flags.append("-" + letter)
        else:
            raise UsageError(f"invalid trailing option -- {letter}")
    return [unit, amount + multiplier, *flags, *words[1:]]


@command(
    "head [OPTION]... [FILE]...",
    "Print the first 10 lines of each FILE. NUM may end in b, K, KB, M, MB, G and so on.",
    {
        "-c --bytes=[-]NUM": "the first NUM bytes, or with - all but the last NUM",
        "-n --lines=[-]NUM": "the first NUM lines, or with - all but the last NUM",
        **SHARED_OPTIONS,
    },
    numeric="digits",
    repeats=True,
    rewrite=_modernise,
)
def head(process: Process, options: Options) -> int:
    if "digits" in options:
        raise UsageError(f"invalid trailing option -- {options.all('digits')[0][0]}")
    excerpt = Excerpt(process, options)
    for _, file in excerpt.files():
        if excerpt.sign == "-":
            rest = excerpt.hold_back(file, process.write)
            if file.seekable:
                file.unread(rest)
        elif excerpt.end:
            excerpt.tell_writer(file, 1)
            _first_lines(excerpt, file)
        else:
            wanted = excerpt.amount
            while wanted and (chunk := file.read(min(wanted, CHUNK))):
                process.write(chunk)
                wanted -= len(chunk)
    return excerpt.status


def _first_lines(excerpt: Excerpt, file: OpenFile) -> None:
    wanted = excerpt.amount
    size = min(wanted * USUAL_LINE, _BUFFER) if file.seekable else _BUFFER
    while wanted and (chunk := file.read(size)):
        size = min(size * 4, CHUNK)
        found = excerpt.measure(chunk)
        if found >= wanted:
            stop = after_lines(chunk, wanted, excerpt.end)
            # The next reader of a pipe loses the rest of head's buffer, as with GNU's.
            file.unread(chunk[stop if file.seekable else stop + -stop % _BUFFER :])
            chunk, found = chunk[:stop], wanted
        excerpt.process.write(chunk)
        wanted -= found
