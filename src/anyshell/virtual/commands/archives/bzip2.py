from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from anyshell.virtual.kernel import Failure
from anyshell.virtual.lib.archives.codecs import Damage, Source
from anyshell.virtual.lib.archives.compressing import ERROR, Compressor, declare

_BAD_DATA = 2
_NOT_NORMAL = ("{program}: Input file {name} is not a normal file.", ERROR)
_CORRUPT = ("{program}: {name}: data integrity (CRC) error in data", _BAD_DATA)


class _Bzip2(Compressor):
    codec = "bzip2"
    stdin_name = "(stdin)"
    suffixes: ClassVar = {".bz2": "", ".bz": "", ".tbz2": ".tar", ".tbz": ".tar"}
    messages: ClassVar[Mapping[str | Damage, tuple[str, int]]] = {
        "system": ("{program}: Can't open input file {name}: {reason}.", ERROR),
        "directory": ("{program}: Input file {name} is a directory.", ERROR),
        "link": _NOT_NORMAL,
        "special": _NOT_NORMAL,
        "hard links": ("{program}: Input file {name} has {links}.", ERROR),
        "has suffix": ("{program}: Input file {name} already has {suffix} suffix.", ERROR),
        "unknown suffix": (
            "{program}: Can't guess original name for {name} -- using {name}.out",
            0,
        ),
        "exists": ("{program}: Output file {name} already exists.", ERROR),
        Damage.FOREIGN: ("{program}: {name} is not a bzip2 file.", _BAD_DATA),
        Damage.TRUNCATED: ("{program}: {name}: file ends unexpectedly", _BAD_DATA),
        Damage.CORRUPT: _CORRUPT,
        Damage.CHECKSUM: _CORRUPT,
        Damage.TRAILING_GARBAGE: ("\n{program}: {name}: trailing garbage after EOF ignored", 0),
    }

    def complain(self, problem: Failure) -> None:
        if problem.status or "quiet" not in self.options:
            self.process.write_error(problem.message + "\n")
        self.status = max(self.status, problem.status)

    def target_of(self, name: str, source: Source) -> str:
        if self.decompressing and self.suffix_of(name) is None:
            self.complain(self.problem("unknown suffix", name))
            return name + ".out"
        return super().target_of(name, source)

    def summary(self, name: str, target: str | None, read: int, written: int) -> str:
        lead = f"  {name}: ".ljust(max(map(len, ["(stdin)", *self.options.operands])) + 4)
        if self.decompressing:
            return lead + ("ok\n" if self.testing else "done\n")
        if not read:
            return lead + " no data compressed.\n"
        return (
            f"{lead}{read / written:6.3f}:1, {8 * written / read:6.3f} bits/byte, "
            f"{100 * (1 - written / read):5.2f}% saved, {read} in, {written} out.\n"
        )


bzip2, bunzip2, bzcat = declare(
    _Bzip2, "bzip2 bunzip2 bzcat", {"-z --compress": "compress", "-s --small": None}, "1.0.8"
)
