from __future__ import annotations

import os
from stat import S_IFCHR, S_IFDIR, S_IFIFO, S_IFLNK, S_ISGID, S_ISUID, S_ISVTX

from anyshell.virtual.kernel import Failure, OpenFile, Process, Stat
from anyshell.virtual.lib.characters import display_width
from anyshell.virtual.lib.files.devices import DEVICE_NUMBERS
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import octal_escaped
from anyshell.virtual.lib.streams import decode, read_operand

from .binaries import Verdict, identify_binary
from .texts import identify_text

_MOST_READ = 7 << 20
_BITS = {S_ISUID: "setuid", S_ISGID: "setgid", S_ISVTX: "sticky"}


@command(
    "file [OPTION]... FILE...",
    "Tell what kind of data each FILE holds.",
    {
        "-b --brief": "leave out the names",
        "-E": "fail if a file cannot be read",
        "-f --files-from=LIST": "take the names from the lines of LIST",
        "-F --separator=TEXT": "put TEXT after each name, not a colon",
        "-h --no-dereference": "describe links themselves (the default)",
        "-i --mime": "print the media type and the encoding",
        "--mime-type": "print the media type",
        "--mime-encoding": "print the encoding",
        "-L --dereference": "follow links",
        "-n --no-buffer": "print each answer at once, as it always does",
        "-N --no-pad": "do not line up the answers",
        "-0 --print0": "put NUL after each name",
        "-r --raw": "do not escape odd characters in names",
        "-s --special-files": "read devices too",
        "-z --uncompress": "look inside compressed files",
        **dict.fromkeys(("-k --keep-going", "-m --magic-file=FILE", "--extension")),
    },
    banner="file-5.44",
    differences="it knows about 60 common formats, and gives fewer details of some.",
)
def file(process: Process, options: Options) -> int:
    paths: list[str] = []
    for source in options.all("files-from"):
        try:
            paths += filter(None, decode(read_operand(process, source)).split("\n"))
        except OSError as error:
            raise Failure(f"Cannot open `{source}' ({error.strerror})") from None
    paths += options.operands
    if not paths and "files-from" not in options:
        raise UsageError("missing operand")
    labels = [path if "raw" in options else octal_escaped(path) for path in paths]
    width, status = 0 if "no-pad" in options else max(map(display_width, labels), default=0), 0
    for path, label in zip(paths, labels, strict=True):
        try:
            answer = _worded(_examine(process, options, path), options)
        except OSError as error:
            answer = f"cannot open `{path}' ({error.strerror})"
            if "E" in options:
                answer, status = f"ERROR: cannot stat `{path}' ({error.strerror})", 1
        if "brief" not in options:
            label = "/dev/stdin" if path == "-" else label
            after = "\0" * ("print0" in options) + options.get("separator", ":")
            answer = f"{label}{after}{' ' * (width - display_width(label))} {answer}"
        process.print(answer)
    return status


def _worded(verdict: Verdict, options: Options) -> str:
    wants_type = "mime" in options or "mime-type" in options
    if "mime" in options or "mime-encoding" in options:
        charset = f"; charset={verdict.charset}" if verdict.charset else ""
        return verdict.mime + charset if wants_type else verdict.charset or "binary"
    return verdict.mime if wants_type else verdict.description


def _examine(process: Process, options: Options, path: str) -> Verdict:
    if path == "-":
        return _identify(process, options, process.stdin)
    status = process.stat(path, options.last("dereference", "no-dereference") == "dereference")
    bits = [word for bit, word in _BITS.items() if status.st_mode & bit]
    verdict = (
        None
        if "special-files" in options and status.kind == S_IFCHR
        else _special(process, path, status)
    )
    if verdict is not None:
        return verdict._replace(description=", ".join([*bits, verdict.description]))
    if not process.access(path, os.R_OK):
        facts = ["writable"] * process.access(path, os.W_OK) + ["executable"] * process.access(
            path, os.X_OK
        )
        description = ", ".join([*facts, "regular file, no read permission"])
        return Verdict(description, description, "")
    with process.open(path) as opened:
        verdict = _identify(process, options, opened)
    return verdict._replace(description=f"{', '.join(bits)} {verdict.description}".lstrip())


def _special(process: Process, path: str, status: Stat) -> Verdict | None:
    if status.kind == S_IFLNK:
        description = f"symbolic link to {process.readlink(path)}"
        if process.exists(path):
            return Verdict(description, "inode/symlink")
        return Verdict(f"broken {description}", "inode/symlink", "")
    if status.kind == S_IFCHR:
        minor = DEVICE_NUMBERS.get(path.rpartition("/")[2], 0)
        return Verdict(f"character special (1/{minor})", "inode/chardevice")
    if status.kind == S_IFIFO:
        return Verdict("fifo (named pipe)", "inode/fifo")
    if status.kind == S_IFDIR:
        return Verdict("directory", "inode/directory")
    return None if status.st_size else Verdict("empty", "inode/x-empty")


def _identify(process: Process, options: Options, opened: OpenFile) -> Verdict:
    head, tail = opened.read_exactly(_MOST_READ), b""
    if "uncompress" in options:
        from anyshell.virtual.lib.archives.codecs import start_of_content

        outer = identify_binary(head, b"")
        if outer and (content := start_of_content(process, head)) is not None:
            inner = _classify(content, b"")
            return inner._replace(description=f"{inner.description} ({outer.description})")
    if opened.seekable and len(head) > 4:
        opened.seek(-4, os.SEEK_END)
        tail = opened.read(4)
    return _classify(head, tail)


def _classify(head: bytes, tail: bytes) -> Verdict:
    if len(head) < 2:
        return (
            Verdict("very short file (no magic)")
            if head
            else Verdict("empty", "application/x-empty")
        )
    text = identify_text(head, len(head) < _MOST_READ)
    if binary := identify_binary(head, tail):
        return binary._replace(charset=text.charset) if text else binary
    return text or Verdict("data")
