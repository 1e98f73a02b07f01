from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from anyshell.virtual.lib.archives.codecs import Damage
from anyshell.virtual.lib.archives.compressing import ERROR, WARNING, Compressor, declare

_PROBLEMS: dict[str | Damage, tuple[str, int]] = {
    "system": ("{reason}", ERROR),
    "directory": ("Is a directory, skipping", WARNING),
    "link": ("Is a symbolic link, skipping", WARNING),
    "special": ("Not a regular file, skipping", WARNING),
    "hard links": ("Input file has more than one hard link, skipping", WARNING),
    "has suffix": ("File already has `{suffix}' suffix, skipping", WARNING),
    "unknown suffix": ("Filename has an unknown suffix, skipping", WARNING),
    "exists": ("File exists", ERROR),
    Damage.FOREIGN: ("File format not recognized", ERROR),
    Damage.TRUNCATED: ("Unexpected end of input", ERROR),
    Damage.CORRUPT: ("Compressed data is corrupt", ERROR),
    Damage.TRAILING_GARBAGE: ("Compressed data is corrupt", ERROR),
}


class _Xz(Compressor):
    codec = "xz"
    stdin_name = "(stdin)"
    suffixes: ClassVar = {".xz": "", ".txz": ".tar"}
    messages: ClassVar[Mapping[str | Damage, tuple[str, int]]] = {
        key: ("{program}: {name}: " + text, status) for key, (text, status) in _PROBLEMS.items()
    }

    def run(self) -> int:
        if (name := self.options.get("format", "xz")) not in ("xz", "auto"):
            self.process.report(f"the format '{name}' is not supported in this sandbox")
            return ERROR
        return super().run()

    def summary(self, name: str, target: str | None, read: int, written: int) -> str:
        packed, original = (read, written) if self.decompressing else (written, read)
        ratio = f"= {packed / original:.3f}" if packed < 9.999 * original else "> 9.999"
        return f"{name}: {_size(packed)} / {_size(original)} {ratio}\n"


def _size(size: int) -> str:
    if size < 10_000:
        return f"{size} B"
    return f"{size / 1024:.1f} KiB" if size < 10_000 << 10 else f"{size / (1 << 20):.1f} MiB"


xz, unxz, xzcat = declare(
    _Xz,
    "xz unxz xzcat",
    {
        "-0": "compress at level 0",
        "-z --compress": "compress",
        "-e --extreme": "try harder",
        "-S --suffix=SUFFIX": "use SUFFIX, not .xz",
        "-T --threads=N": "use at most N threads; one is used",
        **dict.fromkeys(("-l --list", "-C --check=CHECK")),
        "-F --format=FORMAT": "auto or xz, the only one",
    },
    "(XZ Utils) 5.4.1",
    "levels 8 and 9 use a dictionary of 16 MiB.",
)
