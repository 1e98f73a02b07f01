"""What patch does to files: choosing, writing, removing and backing up."""

import re
from stat import S_IFLNK

from anyshell.virtual.kernel import APPEND, WRITE, Failure, Process
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.quoting import quote_if_needed
from anyshell.virtual.lib.streams import decode, encode


def is_dangerous(name: str) -> bool:
    return name.startswith("/") or ".." in name.split("/")


def best_name(names: list[str]) -> str:
    return min(names, key=lambda name: (name.count("/"), len(name.rpartition("/")[2]), len(name)))


class Files:
    def __init__(self, process: Process, options: Options) -> None:
        self._process = process
        self._options = options
        self._touched: set[str] = set()
        self._appended: set[str] = set()

    def read(self, name: str) -> bytes:
        process = self._process
        if process.kind(name, False) == S_IFLNK and "follow-symlinks" not in self._options:
            return encode(process.readlink(name))
        try:
            return process.read_file(name) if process.exists(name) else b""
        except OSError as error:
            raise Failure(
                f"**** Can't open file {quote_if_needed(name)} : {error.strerror}", 2
            ) from None

    def _make_parents(self, name: str) -> None:
        if folder := name.rpartition("/")[0]:
            self._process.makedirs(folder)

    def replace(self, name: str, data: bytes, mode: int | None) -> None:
        """Writes beside the file and renames, so that a failure leaves the file as it was."""
        process = self._process
        self._make_parents(name)
        temporary = f"{name}.o{process.pid:06}"
        try:
            if mode is not None and mode & 0o170000 == S_IFLNK:
                process.symlink(decode(data), temporary)
            else:
                process.write_file(temporary, data)
                if mode is not None:
                    process.chmod(temporary, mode & 0o7777)
            process.rename(temporary, name)
        finally:
            if process.exists(temporary, False):
                process.unlink(temporary)

    def append(self, name: str, data: bytes) -> None:
        """Starts the file afresh the first time."""
        self._make_parents(name)
        self._process.write_file(name, data, APPEND if name in self._appended else WRITE)
        self._appended.add(name)

    def remove(self, name: str) -> None:
        """Its folders go too, as far as that leaves them empty."""
        if self._process.exists(name, False):
            self._process.unlink(name)
        try:
            while name := name.rpartition("/")[0]:
                self._process.rmdir(name)
        except OSError:
            pass

    def back_up(self, name: str, wanted: bool) -> None:
        """Only before the first change to a file."""
        if wanted and name not in self._touched:
            status = self._process.try_stat(name, False)
            self.replace(self._backup_name(name), self.read(name), status and status.st_mode)
        self._touched.add(name)

    def _backup_name(self, name: str) -> str:
        options, env = self._options, self._process.env
        folder, slash, base = name.rpartition("/")
        if options.keys() & {"prefix", "basename-prefix", "suffix"}:
            start = options.get("prefix", "") + folder + slash + options.get("basename-prefix", "")
            return start + base + options.get("suffix", "")
        control = options.get("version-control") or env.get("PATCH_VERSION_CONTROL")
        control = control or env.get("VERSION_CONTROL", "existing")
        siblings = (
            self._process.listdir(folder or ".") if self._process.is_dir(folder or ".") else []
        )
        pattern = re.escape(base) + r"\.~([0-9]{1,9})~"
        numbers = [int(found[1]) for other in siblings if (found := re.fullmatch(pattern, other))]
        if control in ("t", "numbered") or (numbers and control in ("nil", "existing")):
            return f"{name}.~{max(numbers, default=0) + 1}~"
        return name + env.get("SIMPLE_BACKUP_SUFFIX", ".orig")
