from __future__ import annotations

import os
from math import prod
from stat import S_IFCHR, S_IFREG
from time import monotonic

from anyshell.virtual.kernel import CHUNK, Failure, OpenFile, Process
from anyshell.virtual.lib.files.reporting import explained
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote, quote_if_needed
from anyshell.virtual.lib.sizes import InvalidSize, parse_size

_ALWAYS_SO = "binary text direct dsync sync nocache noatime noctty nonblock"
_WORDS = {
    "conv": (
        "conversion",
        "lcase ucase swab sync notrunc nocreat excl noerror fsync fdatasync sparse block unblock",
    ),
    "iflag": ("input flag", f"fullblock count_bytes skip_bytes nofollow {_ALWAYS_SO}"),
    "oflag": ("output flag", f"append seek_bytes nofollow {_ALWAYS_SO}"),
    "status": ("status level", "none noxfer progress"),
}
_NUMBERS = ("bs", "ibs", "obs", "cbs", "count", "skip", "seek")


@command(
    "dd [OPERAND]...",
    "Copy blocks. The operands are if=FILE of=FILE bs=BYTES ibs= obs= cbs= count=N skip=N seek=N\n"
    "conv=LIST iflag=LIST oflag=LIST and status=none|noxfer|progress.",
    differences="conv=ascii, ebcdic and ibm are missing, and progress shows only at the end.",
)
def dd(process: Process, options: Options) -> int:
    job = _Job(process, options.operands)
    with job.open_input() as source, job.open_output() as sink:
        began, status = monotonic(), 0
        try:
            job.copy(source, sink)
        except Failure as problem:
            process.error(problem.message)
            status = 1
        job.summarize(monotonic() - began)
    return status


class _Job:
    def __init__(self, process: Process, operands: list[str]) -> None:
        self._process = process
        self._paths: dict[str, str] = {}
        self._numbers: dict[str, int] = {}
        self._words: dict[str, set[str]] = {key: set() for key in _WORDS}
        self._in_bytes: set[str] = set()
        for operand in operands:
            self._read_operand(operand)
        self._conversions = self._words["conv"]
        for pair in (("lcase", "ucase"), ("block", "unblock"), ("excl", "nocreat")):
            if self._conversions.issuperset(pair):
                raise Failure("cannot combine {} and {}".format(*pair))
        numbers = self._numbers
        self._in_size, self._out_size = (
            numbers.get("bs", numbers.get(k, 512)) for k in ("ibs", "obs")
        )
        process.reserve(max(self._in_size, self._out_size, numbers.get("cbs", 0)))
        self._records = [0, 0]
        """How many were read whole, and how many in part."""
        self._written = self._truncated = 0
        self._held = b""

    def _read_operand(self, operand: str) -> None:
        key, equals, value = operand.partition("=")
        key = {"iseek": "skip", "oseek": "seek"}.get(key, key)
        if equals and key in ("if", "of"):
            self._paths[key] = value
        elif equals and key in _WORDS:
            noun, known = _WORDS[key]
            for word in value.split(","):
                if word in ("ascii", "ebcdic", "ibm"):
                    self._process.report(f"conv={word} is not supported in this sandbox")
                    raise Failure("nothing was copied")
                if word not in known.split():
                    raise UsageError(f"invalid {noun}: {curly_quote(word)}")
                self._words[key].add(word)
                self._in_bytes.add(word.removesuffix("_bytes"))
        elif equals and key in _NUMBERS:
            factors = [
                text[:-1] if text[-2:-1].isdigit() and text[-1] == "B" else text
                for text in value.split("x")
            ]
            try:
                self._numbers[key] = prod(parse_size(text, "bcEGkKMPTwYZ") for text in factors)
                if key.endswith("bs") and not self._numbers[key]:
                    raise InvalidSize("number")
            except InvalidSize as error:
                raise Failure(f"invalid number: {curly_quote(value)}{error.reason}") from None
            if value.endswith("B"):
                self._in_bytes.add(key)
        else:
            raise UsageError(f"unrecognized operand {curly_quote(operand)}")

    def _offset(self, key: str, block: int) -> int:
        return self._numbers.get(key, 0) * (1 if key in self._in_bytes else block)

    def open_input(self) -> OpenFile:
        if "if" not in self._paths:
            return self._process.stdin.share()
        with explained("failed to open {}", self._paths["if"]):
            return self._process.open(
                self._paths["if"], os.O_NOFOLLOW * ("nofollow" in self._words["iflag"])
            )

    def open_output(self) -> OpenFile:
        if "of" not in self._paths:
            return self._process.fd(1).share()
        words = self._conversions | self._words["oflag"]
        flags = os.O_WRONLY | os.O_CREAT * ("nocreat" not in words) | os.O_EXCL * ("excl" in words)
        flags |= os.O_APPEND * ("append" in words) | os.O_NOFOLLOW * ("nofollow" in words)
        keep = self._offset("seek", self._out_size)
        flags |= os.O_TRUNC * ("notrunc" not in words and not keep)
        with explained("failed to open {}", self._paths["of"]):
            return self._process.open(self._paths["of"], flags)

    def copy(self, source: OpenFile, sink: OpenFile) -> None:
        reading = explained("error reading {}", self._paths.get("if", "standard input"))
        writing = explained("error writing {}", self._paths.get("of", "standard output"))
        with reading:
            self._skip(source, self._offset("skip", self._in_size))
        if start := self._offset("seek", self._out_size):
            with explained("{}: cannot seek", self._paths.get("of", "standard output")):
                if (
                    "of" in self._paths
                    and "notrunc" not in self._conversions
                    and sink.kind == S_IFREG
                ):
                    sink.truncate(start)
                sink.seek(start, os.SEEK_CUR)
        left = self._offset("count", self._in_size) if "count" in self._numbers else 1 << 63
        whole = source.kind in (S_IFREG, S_IFCHR) or "fullblock" in self._words["iflag"]
        read, size = source.read_exactly if whole else source.read, self._in_size
        while True:
            with reading:
                data = read(min(max(CHUNK // size, 1) * size, left)) if left > 0 else b""
            blocks, rest = divmod(len(data), size)
            self._records[0] += blocks
            self._records[1] += rest > 0
            left -= len(data) + -rest % size
            if converted := self._convert(data, -rest % size):
                with writing:
                    sink.write(converted)
                self._written += len(converted)
            if not data:
                return
            self._process.check()

    def _skip(self, source: OpenFile, size: int) -> None:
        if size and source.kind == S_IFREG:
            size = source.seek(size, os.SEEK_CUR) - source.stat().st_size
        else:
            while size and (data := source.read(min(size, CHUNK))):
                size -= len(data)
                self._process.check()
        if size > 0 and "none" not in self._words["status"]:
            name = quote_if_needed(self._paths.get("if", "standard input"))
            self._process.error(f"{name}: cannot skip to specified offset")

    def _convert(self, data: bytes, missing: int) -> bytes:
        """Empty `data` is the end, and flushes what was held back."""
        conversions, width, more = self._conversions, self._numbers.get("cbs", 0), bool(data)
        if "sync" in conversions:
            data += (b" " if conversions & {"block", "unblock"} else b"\0") * missing
        data = (
            data.lower()
            if "lcase" in conversions
            else data.upper()
            if "ucase" in conversions
            else data
        )
        data, self._held = self._held + data, b""
        if "swab" in conversions:
            even = len(data) & ~1
            swapped = bytearray(data)
            swapped[0:even:2], swapped[1:even:2] = data[1:even:2], data[0:even:2]
            data, self._held = (bytes(swapped[:even]), data[even:]) if more else (data, b"")
        elif width and "block" in conversions:
            lines = data.split(b"\n")
            if more or not lines[-1]:
                self._held = lines.pop()[: width + 1]
            self._process.reserve(len(lines) * width)
            self._truncated += sum(len(line) > width for line in lines)
            data = b"".join(line[:width].ljust(width) for line in lines)
        elif width and "unblock" in conversions:
            end = len(data) - len(data) % width * more
            self._held = data[end:]
            data = b"".join(
                data[at : at + width].rstrip(b" ") + b"\n" for at in range(0, end, width)
            )
        return data

    def summarize(self, seconds: float) -> None:
        if "none" in self._words["status"]:
            return
        size = self._written
        written = [size // self._out_size, int(size % self._out_size > 0)]
        as_read = (
            sum(self._records) > sum(written)
            and "bs" in self._numbers
            and not self._conversions - {"notrunc"}
        )
        text = "{}+{} records in\n{}+{} records out\n".format(
            *self._records, *(self._records if as_read else written)
        )
        if self._truncated:
            text += f"{self._truncated} truncated record{'s' * (self._truncated > 1)}\n"
        if "noxfer" not in self._words["status"]:
            rounded = [_rounded(size, base) for base in (1000, 1024) if size >= base]
            amount = f"{size} byte{'s' * (size != 1)}" + (
                f" ({', '.join(rounded)})" if rounded else ""
            )
            text += (
                f"{amount} copied, {seconds:g} s, {_rounded(size / max(seconds, 1e-9), 1000)}/s\n"
            )
        self._process.write_error(text)


def _rounded(size: float, base: int) -> str:
    size, power = size / base, 0
    while round(size) >= base:
        size, power = size / base, power + 1
    unit = "kMGTPE"[power] + "B" if base == 1000 else "KMGTPE"[power] + "iB"
    return f"{size:.{int(size < 9.95)}f} {unit}"
