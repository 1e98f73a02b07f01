"""Copying files and trees, for cp, install, and mv between mounts."""

from __future__ import annotations

import os
from errno import ENOENT, ENOTDIR
from functools import partial
from stat import S_IFDIR, S_IFIFO, S_IFLNK, S_IFREG, filemode

from anyshell.virtual.kernel import USER_ID, WRITE, Failure, Process, Stat, os_error
from anyshell.virtual.kernel.locations import Location
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.paths import base_name, directory_name
from anyshell.virtual.lib.quoting import quote, quote_if_needed
from anyshell.virtual.lib.walking import Descent, descend

from .destinations import Backups, put_in_place
from .reporting import confirm, explained, failure

Identity = tuple[int, int]
_CANNOT_LINK = {
    "link": "cannot create hard link {} to {}",
    "symbolic-link": "cannot create symbolic link {} to {}",
}


class Replacement:
    """Decides whether a source may take the place of what its destination holds."""

    moves = False

    def __init__(self, process: Process, options: Options) -> None:
        self.process = process
        self.backups = Backups(process, options)
        self.verbose = "verbose" in options
        self.only_newer = "update" in options
        self.overwriting = options.last("interactive", "no-clobber")
        self.made: set[str] = set()
        """The destinations of the operands so far."""
        self.status = 0

    def wants_to_replace(self, status: Stat, target: Location) -> bool:
        if status.kind == S_IFDIR and not self.moves:
            return True
        if self.overwriting == "no-clobber":
            return False
        old = target.stat()
        if self.only_newer and status.kind != S_IFDIR and status.st_mtime_ns <= old.st_mtime_ns:
            return False
        if self.overwriting != "interactive":
            return True
        name = quote(target.path)
        if old.st_mode & 0o200:
            return confirm(self.process, f"overwrite {name}")
        bits, letters = f"{old.st_mode & 0o7777:04o}", filemode(old.st_mode)[1:]
        if self.moves:
            return confirm(self.process, f"replace {name}, overriding mode {bits} ({letters})")
        return confirm(self.process, f"unwritable {name} (mode {bits}, {letters}); try anyway")

    def check_replaceable(self, source: Location, target: Location) -> None:
        set_aside = self.moves and self.backups.wanted
        if source.kind == S_IFDIR and target.kind != S_IFDIR and not set_aside:
            template = "cannot overwrite non-directory {} with directory {}"
            raise failure(template, target.path, source.path)
        if source.kind != S_IFDIR and target.kind == S_IFDIR and not set_aside:
            raise failure("cannot overwrite directory {} with non-directory", target.path)
        if target.kind != S_IFDIR and target.path in self.made and not self.backups.numbered:
            raise failure("will not overwrite just-created {} with {}", target.path, source.path)

    def same_name(self, first: str, second: str) -> bool:
        """Whether two paths spell one entry of one directory."""
        one, other = (self.process.try_stat(directory_name(path)) for path in (first, second))
        return base_name(first) == base_name(second) and one == other

    def back_up(self, source: Location, target: Location) -> str:
        backup = self.process.try_stat(self.backups.name_for(target.path), follow=False)
        if backup is not None and backup[1:3] == source.stat()[1:3]:
            verb = "moved" if self.moves else "copied"
            template = "backing up {} might destroy source;  {} not " + verb
            raise failure(template, target.path, source.path)
        name = self.backups.make(target.path)
        target.kind = 0
        return name

    def announce(self, source: Location, target: Location, backup: str, prefix: str = "") -> None:
        note = f" (backup: {quote(backup)})" if backup else ""
        self.process.print(f"{prefix}{quote(source.path)} -> {quote(target.path)}{note}")


class Copier(Replacement):
    recursive = follow_operands = follow_all = one_device = False
    keep_mode = keep_times = keep_links = default_mode = False
    force = remove_first = attributes_only = copy_contents = False
    linking = ""
    """The option, `link` or `symbolic-link`, that says to make those in place of copies."""

    def __init__(self, process: Process, options: Options) -> None:
        super().__init__(process, options)
        self._copies: dict[Identity, str] = {}
        self._sources: set[tuple[Identity, str]] = set()
        self._above: list[Identity] = []
        self._destination: Identity | None = None
        self._operands = ("", "")

    def copy(self, source_path: str, target_path: str) -> None:
        """Raises `Failure` for the operand itself. Failures further down set `status`."""
        with explained("cannot stat {}", source_path):
            source = Location.of(self.process, source_path, self.follow_operands)
            status = source.stat()
        if source.kind == S_IFDIR and not self.recursive:
            prefix = "-r not specified; " * (self.process.name == "cp")
            raise failure(prefix + "omitting directory {}", source_path)
        spelling = (status[1:3], base_name(source_path))
        if spelling in self._sources and not self.backups.wanted:
            what = "directory" if source.kind == S_IFDIR else "file"
            self.process.error(
                f"warning: source {what} {quote(source_path)} specified more than once"
            )
            return
        self._sources.add(spelling)
        self._operands, self._destination = (source_path, target_path), None
        try:
            target = Location.of(self.process, target_path)
        except OSError as error:
            template = "cannot stat {}"
            if error.errno == ENOENT:
                template = self._creation_error(source)
            raise failure(template, target_path, source_path, error=error) from None
        descend(self.process, self._copy(source, status, target))
        self.made.add(target_path)

    def _creation_error(self, source: Location) -> str:
        if source.kind == S_IFDIR:
            return "cannot create directory {}"
        if self.linking:
            return _CANNOT_LINK[self.linking]
        if source.kind == S_IFLNK:
            return "cannot create symbolic link {}"
        return "cannot create regular file {}"

    def _copy(self, source: Location, status: Stat, target: Location) -> Descent | None:
        """Copies anything but a directory at once, and for that returns the work to be done."""
        backup, kind = "", source.kind
        if target.kind:
            makes_file = kind != S_IFDIR and kind != S_IFLNK and not self.linking
            if makes_file and not (self.remove_first or self.backups.wanted):
                target = self._through_link(target)
            if not self._clear(source, status, target):
                return None
            if self.backups.wanted and target.kind not in (0, S_IFDIR):
                backup = self.back_up(source, target)
        if kind == S_IFDIR:
            return self._copy_directory(source, status, target)
        if self.verbose:
            self.announce(source, target, backup, "copied " * self.moves)
        earlier = target.path
        if self.keep_links and (status.st_nlink > 1 or self.follow_all):
            earlier = self._copies.setdefault(status[1:3], earlier)
        if earlier != target.path:
            self._make_link(earlier, target, "link", replace=True)
        elif self.linking:
            self._make_link(source.path, target, self.linking, replace=self.force)
        elif kind == S_IFREG or (kind != S_IFLNK and (self.copy_contents or not self.recursive)):
            self._copy_file(source, status, target)
        else:
            self._copy_special(source, status, target)
        return None

    def _through_link(self, target: Location) -> Location:
        try:
            followed = target.followed()
        except OSError as error:
            if self.force:
                target.remove()
                return target
            if error.errno != ENOENT:
                raise failure("cannot stat {}", target.path, error=error) from None
        else:
            if followed.kind:
                return followed
        if self.overwriting == "no-clobber":
            return target
        raise failure("not writing through dangling symlink {}", target.path)

    def _clear(self, source: Location, status: Stat, target: Location) -> bool:
        """Whether to go on. Removes what is in the way where that is called for."""
        if not target.kind:
            return True
        if self.overwriting != "no-clobber" and self._is_same(source, status, target):
            if self.linking == "link":
                return False
            raise failure("{} and {} are the same file", source.path, target.path)
        if not self.wants_to_replace(status, target):
            return False
        self.check_replaceable(source, target)
        if target.kind == S_IFDIR or self.backups.wanted:
            return True
        special = source.kind != S_IFREG and not self.follow_operands and not self.linking
        if self.remove_first or special or (self.keep_links and target.stat().st_nlink > 1):
            with explained("cannot remove {}", target.path):
                target.remove()
            if self.verbose:
                self.process.print(f"removed {quote(target.path)}")
        return True

    def _is_same(self, source: Location, status: Stat, target: Location) -> bool:
        """Whether replacing the target would lose the source."""
        old = target.stat()
        if source.kind == S_IFLNK and target.kind != S_IFLNK:
            pointee = self.process.try_stat(source.path)
            return not self.backups.wanted and pointee is not None and pointee[1:3] == old[1:3]
        if status[1:3] != old[1:3]:
            return False
        replaces = self.backups.wanted or self.remove_first or source.kind == S_IFLNK
        through_link = self.process.kind(source.path, follow=False) != source.kind
        return not replaces or through_link or self.same_name(source.path, target.path)

    def _new_mode(self, status: Stat) -> int:
        if self.keep_mode:
            return status.st_mode & (0o7777 if status.st_uid == USER_ID else 0o1777)
        mode = status.st_mode & (0o1777 if status.kind == S_IFDIR else 0o777)
        if self.default_mode:
            mode = 0o777 if status.kind == S_IFDIR else 0o666
        return mode & ~self.process.umask

    def _copy_file(self, source: Location, status: Stat, target: Location) -> None:
        mode, is_new = self._new_mode(status), not target.kind
        try:
            if is_new and target.path[-1] == "/":
                raise os_error(ENOTDIR)
            cloned = is_new and not self.attributes_only and target.make_clone(source, mode)
        except OSError as error:
            raise failure("cannot create regular file {}", target.path, error=error) from None
        if not cloned:
            is_new = self._stream(source, target, mode)
            target = Location.of(self.process, target.path, follow=True)
            if target.kind != S_IFREG:
                return
        needs_mode = not cloned and (self.keep_mode or (is_new and not mode & 0o200))
        if needs_mode or self.keep_times:
            self._preserve(status, target, mode if needs_mode else None)

    def _stream(self, source: Location, target: Location, mode: int) -> bool:
        """Whether the target is new. A new one is left writable."""
        process, is_new = self.process, not target.kind
        with explained("cannot open {} for reading", source.path):
            reading = source.open()
        with reading:
            flags = WRITE & ~os.O_TRUNC if self.attributes_only else WRITE
            if self.force and not is_new and not process.access(target.path, os.W_OK):
                with explained("cannot remove {}", target.path):
                    process.unlink(target.path)
                if self.verbose:
                    process.print(f"removed {quote(target.path)}")
                is_new = True
            with explained("cannot create regular file {}", target.path):
                writing = process.open(target.path, flags, mode | 0o200)
            with writing, explained("error writing {}", target.path):
                for chunk in () if self.attributes_only else reading:
                    writing.write(chunk)
        return is_new

    def _copy_special(self, source: Location, status: Stat, target: Location) -> None:
        process = self.process
        if source.kind == S_IFLNK:
            with explained("cannot create symbolic link {}", target.path):
                process.symlink(source.read_link(), target.path)
        elif source.kind == S_IFIFO:
            with explained("cannot create fifo {}", target.path):
                process.mkfifo(target.path, self._new_mode(status))
        else:
            raise failure("cannot create special file {}: Operation not permitted", target.path)
        mode = self._new_mode(status) if self.keep_mode and source.kind != S_IFLNK else None
        if self.keep_times or mode is not None:
            self._preserve(status, Location.of(process, target.path), mode)

    def _make_link(self, original: str, target: Location, how: str, *, replace: bool) -> None:
        process, hard = self.process, how == "link"
        elsewhere = not hard and original[0] != "/"
        if elsewhere and process.try_stat(directory_name(target.path)) != process.stat("."):
            problem = "can make relative symbolic links only in current directory"
            raise Failure(f"{quote_if_needed(target.path)}: {problem}")
        make = (
            partial(process.link, original, follow=self.follow_operands)
            if hard
            else partial(process.symlink, original)
        )
        with explained(_CANNOT_LINK[how], target.path, original):
            if target.kind and replace:
                put_in_place(process, target.path, make)
            else:
                make(target.path)

    def _preserve(self, status: Stat, target: Location, mode: int | None) -> None:
        times = (status.st_atime_ns, status.st_mtime_ns) if self.keep_times else None
        what = "times" if self.keep_times else "permissions"
        with explained(f"preserving {what} for {{}}", target.path):
            target.change(mode, times)

    def _copy_directory(self, source: Location, status: Stat, target: Location) -> Descent:
        identity, mode, is_new = status[1:3], self._new_mode(status), not target.kind
        try:
            if identity in self._above:
                raise failure("cannot copy cyclic symbolic link {}", source.path)
            if identity == self._destination:
                raise failure("cannot copy a directory, {}, into itself, {}", *self._operands)
            if is_new:
                with explained("cannot create directory {}", target.path):
                    target.make_directory(mode | 0o700)
                if self.verbose and self.moves:
                    self.process.print(f"created directory {quote(target.path)}")
                elif self.verbose:
                    self.announce(source, target, "")
            if not self._above:
                self._destination = target.stat()[1:3]
            if not (self.one_device and self._above and self._above[0][1] != status.st_dev):
                self._above.append(identity)
                yield self._copy_children(source, target)
                self._above.pop()
            needs_mode = self.keep_mode or (is_new and mode & 0o700 != 0o700)
            if needs_mode or self.keep_times:
                self._preserve(status, target, mode if needs_mode else None)
        except Failure as problem:
            self._note(problem)

    def _copy_children(self, source: Location, target: Location) -> Descent:
        try:
            children = source.children()
        except OSError as error:
            self._note(failure("cannot access {}", source.path, error=error))
            return
        for child in children:
            try:
                try:
                    if self.follow_all:
                        child = child.followed()
                    status = child.stat()
                    copy = target.child(child.name)
                except OSError as error:
                    raise failure("cannot stat {}", child.path, error=error) from None
                if work := self._copy(child, status, copy):
                    yield work
            except Failure as problem:
                self._note(problem)
            self.process.check()

    def _note(self, problem: Failure) -> None:
        self.process.error(problem.message)
        self.status = 1
