"""What cp, mv, ln and install share: pairing sources with destinations, and making backups."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from errno import ENOTDIR
from stat import S_IFDIR

from anyshell.virtual.kernel import Failure, Process, os_error
from anyshell.virtual.lib.operands import required_operands
from anyshell.virtual.lib.options import Options, UsageError
from anyshell.virtual.lib.paths import base_name, directory_name, join
from anyshell.virtual.lib.quoting import quote

from .reporting import explained

DESTINATION_OPTIONS = {
    "--backup[=CONTROL]": "keep what is replaced: none, simple, numbered or existing",
    "-b": "as --backup",
    "-S --suffix=SUFFIX": "end the names of backups with SUFFIX, not ~",
    "-t --target-directory=DIRECTORY": "put every SOURCE into DIRECTORY",
    "-T --no-target-directory": "take DEST as the new name even if it is a directory",
}
_CONTROLS = {
    **dict.fromkeys(("none", "off"), "none"),
    **dict.fromkeys(("simple", "never"), "simple"),
    **dict.fromkeys(("existing", "nil", ""), "existing"),
    **dict.fromkeys(("numbered", "t"), "numbered"),
}


def split_operands(
    process: Process, options: Options, follow: bool = True
) -> tuple[list[str], str, bool]:
    """The sources, the destination, and whether that is a directory to put them in."""
    operands = required_operands(options, "file operand")
    directory = options.get("target-directory")
    if directory is not None:
        if len(options.all("target-directory")) > 1:
            raise Failure("multiple target directories specified")
        if "no-target-directory" in options:
            raise Failure("cannot combine --target-directory (-t) and --no-target-directory (-T)")
        _require_directory(process, directory, "target directory {}")
        return operands, directory, True
    *sources, destination = operands
    if not sources:
        raise UsageError(f"missing destination file operand after {quote(destination)}")
    if "no-target-directory" in options:
        if len(sources) > 1:
            raise UsageError(f"extra operand {quote(operands[2])}")
        return sources, destination, False
    is_directory = process.kind(destination, follow) == S_IFDIR
    if len(sources) > 1 and not is_directory:
        _require_directory(process, destination, "target {}", follow)
    return sources, destination, is_directory


def _require_directory(process: Process, path: str, template: str, follow: bool = True) -> None:
    with explained(template, path):
        if process.stat(path, follow).kind != S_IFDIR:
            raise os_error(ENOTDIR)


def inside(directory: str, source: str) -> str:
    """The path that `source` gets in `directory`."""
    name = base_name(source)
    return join(directory, "." if name in ("..", "/") else name)


def put_in_place(process: Process, path: str, make: Callable[[str], object]) -> None:
    """Has `make` create a link beside `path` first, so that its failure leaves `path` alone."""
    draft = join(directory_name(path), f".link{os.urandom(4).hex()}")
    make(draft)
    try:
        process.rename(draft, path)
    finally:
        if process.exists(draft, follow=False):
            process.unlink(draft)


class Backups:
    __slots__ = ("_control", "_process", "_suffix", "numbered", "wanted")

    def __init__(self, process: Process, options: Options) -> None:
        self._process = process
        self._control = "none"
        if "backup" in options or "b" in options or "suffix" in options:
            word = options.get("backup") or process.env.get("VERSION_CONTROL", "")
            self._control = Options(backup=word).choice("backup", _CONTROLS, "existing")
        self._suffix = options.get("suffix") or process.env.get("SIMPLE_BACKUP_SUFFIX") or "~"
        self.wanted = self._control != "none"
        self.numbered = self._control == "numbered"

    def name_for(self, path: str) -> str:
        path = path.rstrip("/")
        if self._control != "simple":
            numbered = re.compile(re.escape(base_name(path)) + r"\.~([1-9][0-9]*)~")
            found = map(numbered.fullmatch, self._process.listdir(directory_name(path)))
            highest = max((int(match[1]) for match in found if match), default=0)
            if highest or self.numbered:
                return f"{path}.~{highest + 1}~"
        return path + ("~" if "/" in self._suffix else self._suffix)

    def make(self, path: str) -> str:
        """Moves `path` aside, and returns its new name."""
        with explained("cannot backup {}", path):
            backup = self.name_for(path)
            self._process.rename(path, backup)
        return backup
