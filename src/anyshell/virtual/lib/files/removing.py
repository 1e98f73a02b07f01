"""Removing files and trees, for rm and for mv between mounts."""

from __future__ import annotations

from errno import EISDIR, ENOENT, ENOTDIR, ENOTEMPTY
from stat import S_IFDIR

from anyshell.virtual.kernel import Failure, Process, os_error
from anyshell.virtual.kernel.locations import Location
from anyshell.virtual.lib.attributes import kind_name
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.paths import base_name, directory_name
from anyshell.virtual.lib.quoting import quote
from anyshell.virtual.lib.walking import Step, Walk

from .reporting import confirm, explained, failure


class Remover:
    __slots__ = ("_options", "_process", "asks", "forced", "recursive", "status", "verbose")

    def __init__(self, process: Process, options: Options) -> None:
        self._process = process
        self._options = options
        self.recursive = "recursive" in options
        self.verbose = "verbose" in options
        self.asks = self.forced = False
        self.status = 0

    def remove(self, path: str) -> None:
        walk = Walk(self._process, path[:-1].rstrip("/") + "/" if path[-2:] == "//" else path)
        kept_above = device = 0
        """The directories at lesser depths than this hold something that stays."""
        for step, here in walk:
            try:
                if step is Step.FILE:
                    self._delete(here)
                elif step is Step.ENTER:
                    kept_above = min(kept_above, walk.depth)
                    if not walk.depth:
                        self._check_operand(here)
                        device = here.stat().st_dev
                    elif "one-file-system" in self._options and here.stat().st_dev != device:
                        raise failure("skipping {}, since it's on a different device", here.path)
                    if not self.recursive:
                        walk.skip()
                        self._delete(here)
                    elif self.asks and not self._may_descend(here):
                        raise Failure("", self.status)
                elif step is Step.LEAVE:
                    if walk.depth >= kept_above:
                        self._delete(here)
                elif step is Step.UNREADABLE:
                    self._delete(here, walk.error)
                elif not (self.forced and walk.error.errno in (ENOENT, ENOTDIR)):
                    raise failure("cannot remove {}", here.path, error=walk.error)
            except Failure as problem:
                if problem.message:
                    self._process.error(problem.message)
                self.status, kept_above = problem.status, walk.depth
                walk.skip()

    def _check_operand(self, directory: Location) -> None:
        process, path = self._process, directory.path
        if not self.recursive:
            with explained("cannot remove {}", path):
                if "dir" not in self._options:
                    raise os_error(EISDIR)
                if directory.children():
                    raise os_error(ENOTEMPTY)
        if base_name(path) in (".", ".."):
            raise failure("refusing to remove '.' or '..' directory: skipping {}", path)
        if self._options.last("preserve-root", "no-preserve-root") != "no-preserve-root":
            refuse_root(process, directory)
        if self._options.get("preserve-root") == "all":
            above = process.try_stat(directory_name(path))
            if above and above.st_dev != directory.stat().st_dev:
                process.error(f"skipping {quote(path)}, since it's on a different device")
                raise Failure("and --preserve-root=all is in effect")

    def _may_descend(self, directory: Location) -> bool:
        with explained("cannot remove {}", directory.path):
            empty = not directory.children()
        return empty or confirm(self._process, f"descend into directory {quote(directory.path)}")

    def _delete(self, here: Location, cause: OSError | None = None) -> None:
        is_directory = here.kind == S_IFDIR
        try:
            if self.asks:
                status = here.stat()
                what = "write-protected " * (not status.st_mode & 0o200) + kind_name(status)
                if not confirm(self._process, f"remove {what} {quote(here.path)}"):
                    return
            here.remove()
        except OSError as error:
            if self.forced and error.errno in (ENOENT, ENOTDIR):
                return
            raise failure("cannot remove {}", here.path, error=cause or error) from None
        if self.verbose:
            self._process.print(f"removed {'directory ' * is_directory}{quote(here.path)}")


def refuse_root(process: Process, directory: Location) -> None:
    if directory.stat()[1:3] == process.stat("/")[1:3]:
        same = "" if directory.path == "/" else " (same as '/')"
        process.error(f"it is dangerous to operate recursively on {quote(directory.path)}{same}")
        raise Failure("use --no-preserve-root to override this failsafe")
