"""dos2unix, unix2dos, mac2unix and unix2mac"""

from __future__ import annotations

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from stat import S_IFLNK, S_IFREG, S_IMODE

from anyshell.virtual.kernel import WRITE, Failure, Process
from anyshell.virtual.lib.options import OPERAND, Command, Options, command
from anyshell.virtual.lib.text.buffers import count

_MARKS = {"UTF-8": BOM_UTF8, "UTF-16LE": BOM_UTF16_LE, "UTF-16BE": BOM_UTF16_BE}
_BINARY = bytes(range(32)).translate(None, b"\t\n\f\r")
_ONE_DASH = {
    "-ascii": "--convmode=ascii",
    "-7": "--convmode=7bit",
    "-ul": "--assume-utf16le",
    "-ub": "--assume-utf16be",
    "-iso": "--iso",
}
_OPTIONS = {
    "-b --keep-bom": "keep a byte order mark",
    "-c --convmode=MODE": "ascii (the default), 7bit or mac",
    "-f --force": "convert binary files too",
    "-i[=FLAGS]": "count the kinds of line break instead; FLAGS are from dumbtchp",
    "--info[=FLAGS]": "the same as -i",
    "-k --keepdate": "keep the time of modification",
    "-l --newline": "double each line break that is converted",
    "-m --add-bom": "add a byte order mark",
    "-n --newfile": "the names that follow are pairs of input and output",
    "-o --oldfile": "the files that follow are converted in place, which is the default",
    "-q --quiet": "print no messages",
    "-r --remove-bom": "remove a byte order mark",
    "-s --safe": "skip binary files, which is the default",
    "-u --keep-utf16": "do not turn UTF-16 into UTF-8",
    "--assume-utf16le": "take input with no mark as UTF-16LE",
    "--assume-utf16be": "take input with no mark as UTF-16BE",
    "-F --follow-symlink": "convert what a link points to",
    "-R --replace-symlink": "replace a link by the converted file",
    "-S --skip-symlink": "leave links alone, which is the default",
    "-v --verbose": None,
    "--iso": None,
}


class _Binary(Exception):
    """The file is not text."""


def _program(name: str, summary: str) -> Command:
    return command(
        f"{name} [OPTION]... [FILE]... [-n INPUT OUTPUT]...",
        summary,
        _OPTIONS,
        rewrite=lambda words: [_ONE_DASH.get(word, word) for word in words],
        version="7.4.3",
    )(lambda process, options: _Converter(process, options, name).run())


dos2unix = _program("dos2unix", "Turn CRLF line breaks into LF.")
unix2dos = _program("unix2dos", "Turn LF line breaks into CRLF.")
mac2unix = _program("mac2unix", "Turn CR line breaks into LF.")
unix2mac = _program("unix2mac", "Turn LF line breaks into CR.")


class _Converter:
    def __init__(self, process: Process, options: Options, name: str) -> None:
        self.process = process
        self.options = options
        self.mode = options.get("convmode", "ascii").lower()
        if self.mode not in ("ascii", "7bit", "mac"):
            raise Failure(f"invalid {self.mode} conversion mode specified")
        self.mac = self.mode == "mac" or "mac" in name
        self.to_unix = name.endswith("unix")
        self.format = "Unix" if self.to_unix else "Mac" if self.mac else "DOS"
        self.status = 0

    def run(self) -> int:
        options, process = self.options, self.process
        if key := options.last("i", "info"):
            return self._describe(options[key])
        if not options.operands:
            try:
                process.write(self._convert(process.stdin.read_all())[0])
            except _Binary as binary:
                self._say(f"{binary}\n{process.name}: Skipping binary file stdin", 1)
            return self.status
        in_pairs, waiting = False, None
        for key, name in options.ordered:
            if key in ("newfile", "oldfile"):
                in_pairs = key == "newfile"
            elif key == OPERAND and in_pairs and waiting is None:
                waiting = name
            elif key == OPERAND:
                self._convert_file(waiting or name, name, in_place=waiting is None)
                waiting = None
        if waiting is not None:
            raise Failure(f"target of file {waiting} not specified in new-file mode")
        return self.status

    def _say(self, message: str, status: int | None = None) -> None:
        if "quiet" not in self.options:
            self.process.error(message)
            self.status = status or self.status

    def _read(self, name: str) -> bytes | None:
        try:
            if self.process.stat(name).kind == S_IFREG:
                return self.process.read_file(name)
        except OSError as error:
            self._say(f"{name}: {error.strerror}", error.errno)
        self._say(f"Skipping {name}, not a regular file.")
        return None

    def _convert_file(self, source: str, target: str, *, in_place: bool) -> None:
        process = self.process
        links = self.options.last("follow-symlink", "replace-symlink", "skip-symlink")
        is_link = process.kind(target, False) == S_IFLNK
        if is_link and links in (None, "skip-symlink"):
            reason = f"{source}, output file {target} is a symbolic link"
            self._say(f"Skipping {f'symbolic link {source}' if in_place else reason}.")
            return
        if (data := self._read(source)) is None:
            return
        try:
            converted, old, new = self._convert(data)
        except _Binary as binary:
            self._say(f"{binary}\n{process.name}: Skipping binary file {source}")
            return
        path = process.realpath(target) if links == "follow-symlink" else target
        stat, scratch = process.stat(source), f"{path}.d2u{process.pid}"
        try:
            process.write_file(scratch, converted, WRITE, S_IMODE(stat.st_mode))
        except OSError as error:
            self._say(f"Failed to open temporary output file: {error.strerror}", error.errno)
            self._say(
                f"problems converting file {source}{'' if in_place else f' to file {target}'}"
            )
            return
        if in_place:
            process.chmod(scratch, S_IMODE(stat.st_mode))
        if "keepdate" in self.options:
            process.utime(scratch, (stat.st_atime_ns, stat.st_mtime_ns))
        process.rename(scratch, path)
        destination = new if in_place else f"{new}file {target} in "
        self._say(f"converting {old}file {source} to {destination}{self.format} format...")

    def _decode(self, data: bytes) -> tuple[bytes, str, bool]:
        """The text with no mark and never in UTF-16, its encoding, and whether it had a mark."""
        marked = next((name for name, mark in _MARKS.items() if data.startswith(mark)), "")
        assumed = self.options.last("assume-utf16le", "assume-utf16be")
        encoding = marked or (f"UTF-16{assumed[-2:].upper()}" if assumed else "UTF-8")
        data = data.removeprefix(_MARKS.get(marked, b""))
        if encoding != "UTF-8":
            try:
                data = data.decode(encoding).encode()
            except UnicodeError:
                raise _Binary("an UTF-16 conversion error occurred") from None
        return data, encoding, bool(marked)

    def _convert(self, data: bytes) -> tuple[bytes, str, str]:
        """The result, and the words for its old and new encodings if it was UTF-16."""
        options = self.options
        data, encoding, marked = self._decode(data)
        if options.last("force", "safe") != "force" and len(data.translate(None, _BINARY)) < len(
            data
        ):
            first = min(data.index(byte) for byte in _BINARY if byte in data)
            line = data.count(b"\n", 0, first) + 1
            raise _Binary(f"Binary symbol 0x{data[first]:02X} found at line {line}")
        data = self._replace_breaks(data)
        if self.mode == "7bit" and not marked:
            data = re.sub(rb"[\x80-\xff]", b" ", data)
        new = encoding if "keep-utf16" in options else "UTF-8"
        if new != "UTF-8":
            data = data.decode().encode(new)
        default = "remove-bom" if self.to_unix else "keep-bom"
        marking = options.last("keep-bom", "remove-bom", "add-bom") or default
        if marking == "add-bom" or ((marked or encoding != "UTF-8") and marking == "keep-bom"):
            data = _MARKS[new] + data
        return (data, "", "") if encoding == "UTF-8" else (data, f"{encoding} ", f"{new} ")

    def _replace_breaks(self, data: bytes) -> bytes:
        times = 1 + ("newline" in self.options)
        if self.mac:
            old, new = (rb"\r(?!\n)", b"\n") if self.to_unix else (rb"(?<!\r)\n", b"\r")
            return re.sub(old, new * times, data)
        if self.to_unix:
            return data.replace(b"\r\n", b"\n" * times)
        return b"\r\n".join([part.replace(b"\n", b"\r\n" * times) for part in data.split(b"\r\n")])

    def _describe(self, flags: str) -> int:
        if wrong := flags.strip("dumbtchp"):
            raise Failure(f"wrong flag '{wrong[0]}' for option -i or --info")
        shown = [flag for flag in "dumbt" if flag in flags] or ([] if "c" in flags else [*"dumbt"])

        def show(dos: object, unix: object, mac: object, mark: str, kind: str, name: str) -> None:
            cells = {"d": f"{dos:>8}", "u": f"{unix:>8}", "m": f"{mac:>8}"}
            cells |= {"b": f"  {mark:<8}", "t": f"  {kind:<6}"}
            name = name.rpartition("/")[2] if "p" in flags else name
            self.process.print(
                "".join(map(cells.__getitem__, shown)) + "  " * bool(shown and name) + name
            )

        if "h" in flags:
            show("DOS", "UNIX", "MAC", "BOM", "TXTBIN", "FILE")
        for name in self.options.operands or [""]:
            data = self._read(name) if name else self.process.stdin.read_all()
            if data is None:
                continue
            try:
                data, encoding, marked = self._decode(data)
            except _Binary:
                encoding, marked = "", False
            dos = count(data, b"\r\n")
            unix, mac = count(data, b"\n") - dos, count(data, b"\r") - dos
            is_text = len(data.translate(None, _BINARY)) == len(data)
            affected = (mac if self.mac else dos) if self.to_unix else unix
            if "c" not in flags or (affected and (is_text or "force" in self.options)):
                mark = encoding if marked else "no_bom"
                show(dos, unix, mac, mark, "text" if is_text else "binary", name)
        return self.status
