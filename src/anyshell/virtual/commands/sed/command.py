"""sed's command line, and editing files in place."""

from __future__ import annotations

import os
from stat import S_IFREG

from anyshell.virtual import patterns
from anyshell.virtual.kernel import Failure, OpenFile, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import decode, read_operand

from .cursor import Source
from .inputs import Reader
from .machine import Machine, Settings
from .outputs import Writer
from .script import Syntax, parse

_LINE_LENGTH = 70


@command(
    "sed [OPTION]... [SCRIPT] [FILE]...",
    "Edit a stream of text by a script, line by line.",
    {
        "-n --quiet --silent": "print only what the script asks for",
        "--debug": None,
        "-e --expression=SCRIPT": "add SCRIPT to the script",
        "-f --file=FILE": "add the contents of FILE to the script",
        "--follow-symlinks": "with -i, edit the file that a link points to",
        "-i[=SUFFIX]": "edit the files themselves, keeping copies that end in SUFFIX",
        "--in-place[=SUFFIX]": "the same as -i",
        "-l --line-length=N": "where the l command folds lines",
        "--posix": "turn GNU's extensions off",
        "-E -r --regexp-extended": "use extended regular expressions",
        "-s --separate": "treat each file as a stream of its own",
        "--sandbox": "refuse the e, r and w commands",
        "-u --unbuffered": "read and write one line at a time",
        "-z --null-data --zero-terminated": "lines end in a zero byte",
        "-b --binary": "keep carriage returns, as is always done here",
    },
    version="(GNU sed) 4.9",
    differences="An empty match steps over a whole character, where GNU splits a non-ASCII one. A"
    " range such as [à-ü] goes by code point, where GNU refuses it.",
)
def sed(process: Process, options: Options) -> int:
    names = options.operands
    if "expression" in options or "file" in options:
        sources = tuple(
            Source(value) if key == "expression" else _script_file(process, value)
            for key, value in options.ordered
            if key in ("expression", "file")
        )
    elif names:
        sources, names = (Source(names[0]),), names[1:]
    else:
        process.write_error(sed.help() + "\n")
        return 1
    posix = "posix" in options
    in_bytes = bool(patterns.locale_flags(process.env))
    script = parse(
        sources, Syntax("regexp-extended" in options, in_bytes, posix, "sandbox" in options)
    )
    length = options.get("line-length")
    settings = Settings(
        quiet="quiet" in options or script.quiet,
        delimiter=b"\0" if "null-data" in options else b"\n",
        line_length=_LINE_LENGTH
        if length is None
        else int(length[:9])
        if length.isdecimal()
        else 0,
        posix=posix or "POSIXLY_CORRECT" in process.env,
    )
    suffix = options.get("i", options.get("in-place"))
    if suffix is not None and not names:
        raise Failure("no input files", 4)
    separate = suffix is not None or "separate" in options
    machine = Machine(process, script, settings)
    failed = False
    try:
        machine.open_files()
        for stream in [[name] for name in names] if separate and names else [names or ["-"]]:
            if suffix is None:
                failed |= _edit(process, machine, stream, machine.stdout, "unbuffered" in options)
            else:
                failed |= _edit_in_place(process, machine, stream[0], suffix, options)
            if machine.status is not None:
                break
    except OSError as error:
        raise Failure(f"couldn't write: {error.strerror}", 4) from None
    finally:
        machine.close()
    return machine.status or 2 * failed


def _script_file(process: Process, name: str) -> Source:
    try:
        data = read_operand(process, name)
    except OSError as error:
        raise Failure(f"couldn't open file {name}: {error.strerror}", 4) from None
    return Source(decode(data), name)


def _edit(process: Process, machine: Machine, names: list[str], out: Writer, by_line: bool) -> bool:
    """Runs the script over one stream, and says whether a file could not be read."""
    reader = Reader(process, names, out.delimiter, by_line, out.flush)
    with out:
        try:
            machine.run(reader, out)
        finally:
            reader.close()
    return reader.failed


def _edit_in_place(
    process: Process, machine: Machine, name: str, suffix: str, options: Options
) -> bool:
    """Writes a new file and renames it over the old, so that a fault loses nothing."""
    try:
        if "follow-symlinks" in options:
            name = process.realpath(name)
        with process.open(name, os.O_RDONLY | os.O_NONBLOCK) as original:
            status = original.stat()
    except OSError as error:
        process.error(f"can't read {name}: {error.strerror}")
        return True
    if status.kind != S_IFREG:
        raise Failure(f"couldn't edit {name}: not a regular file", 4)
    temporary, file = _temporary_beside(process, name)
    try:
        with file:
            out = Writer(process, file, machine.stdout.delimiter)
            _edit(process, machine, ["./-" if name == "-" else name], out, False)
        process.chmod(temporary, status.st_mode & 0o7777)
        if suffix:
            _rename(process, name, suffix.replace("*", name) if "*" in suffix else name + suffix)
        _rename(process, temporary, name)
    except BaseException:
        process.unlink(temporary)
        raise
    return False


def _temporary_beside(process: Process, name: str) -> tuple[str, OpenFile]:
    folder = name[: name.rfind("/") + 1] or "./"
    serial = process.pid
    while True:
        path = f"{folder}sed{serial:06x}"
        try:
            return path, process.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except FileExistsError:
            serial += 1
        except OSError as error:
            raise Failure(f"couldn't open temporary file {path}: {error.strerror}", 4) from None


def _rename(process: Process, old: str, new: str) -> None:
    try:
        process.rename(old, new)
    except OSError as error:
        raise Failure(f"cannot rename {old}: {error.strerror}", 4) from None
