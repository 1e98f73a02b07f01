from __future__ import annotations

from errno import EBUSY, EINVAL, ENOENT, EXDEV
from stat import S_IFDIR, S_IFLNK

from anyshell.virtual.kernel import Failure, Process, os_error
from anyshell.virtual.kernel.locations import Location
from anyshell.virtual.lib.files.copying import Copier, Replacement
from anyshell.virtual.lib.files.destinations import DESTINATION_OPTIONS, inside, split_operands
from anyshell.virtual.lib.files.removing import Remover
from anyshell.virtual.lib.files.reporting import explained, failure, for_each
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.paths import base_name


@command(
    "mv [OPTION]... SOURCE... DEST",
    "Give a file a new name, or put files in the directory DEST.",
    {
        "-f --force": "overwrite without asking",
        "-i --interactive": "ask before overwriting",
        "-n --no-clobber": "overwrite nothing",
        "--strip-trailing-slashes": "drop slashes at the end of each SOURCE",
        "-u --update": "move only what is newer than its destination",
        "-v --verbose": "name what is moved",
        "-Z --context": None,
        **DESTINATION_OPTIONS,
    },
)
def mv(process: Process, options: Options) -> int:
    sources, destination, is_directory = split_operands(process, options)
    mover = _Mover(process, options)
    mover.overwriting = options.last("force", "interactive", "no-clobber")
    if mover.backups.wanted and mover.overwriting == "no-clobber":
        raise UsageError("options --backup and --no-clobber are mutually exclusive")

    def move(source: str) -> None:
        if "strip-trailing-slashes" in options:
            source = source.rstrip("/") or source
        mover.move(source, inside(destination, source) if is_directory else destination)

    return for_each(process, sources, move)


class _Mover(Replacement):
    moves = True

    def move(self, source_path: str, target_path: str) -> None:
        process = self.process
        with explained("cannot stat {}", source_path):
            source = Location.of(process, source_path)
            status = source.stat()
        try:
            target = Location.of(process, target_path)
        except OSError as error:
            template = "cannot move {1} to {0}" if error.errno == ENOENT else "cannot stat {0}"
            raise failure(template, target_path, source_path, error=error) from None
        backup = ""
        if target.kind:
            if self.overwriting != "no-clobber" and self._is_same(source, target):
                raise failure("{} and {} are the same file", source_path, target_path)
            if not self.wants_to_replace(status, target):
                return
            self.check_replaceable(source, target)
            if self.backups.wanted:
                backup = self.back_up(source, target)
        try:
            self._rename(source, target, backup)
        except Failure:
            if backup and not process.exists(target_path, follow=False):
                process.rename(backup, target_path)
            raise
        self.made.add(target_path)

    def _is_same(self, source: Location, target: Location) -> bool:
        old = target.stat()
        if source.stat()[1:3] == old[1:3]:
            return not self.backups.wanted or self.same_name(source.path, target.path)
        if source.kind != S_IFLNK or self.backups.wanted or old.st_nlink > 1:
            return False
        pointee = self.process.try_stat(source.path)
        return pointee is not None and pointee[1:3] == old[1:3]

    def _rename(self, source: Location, target: Location, backup: str) -> None:
        try:
            if base_name(source.path) in (".", ".."):
                raise os_error(EBUSY)
            self.process.rename(source.path, target.path)
        except OSError as error:
            if error.errno == EINVAL:
                template = "cannot move {} to a subdirectory of itself, {}"
                raise failure(template, source.path, target.path) from None
            if error.errno != EXDEV:
                raise failure(
                    "cannot move {} to {}", source.path, target.path, error=error
                ) from None
            self._move_between_mounts(source, target)
        else:
            if self.verbose:
                self.announce(source, target, backup, "renamed ")

    def _move_between_mounts(self, source: Location, target: Location) -> None:
        if target.kind == S_IFDIR:
            template = "inter-device move failed: {} to {}; unable to remove target"
            with explained(template, source.path, target.path):
                target.remove()
        options = Options({"verbose": ""} if self.verbose else {}, recursive="")
        options.ordered = []
        copier = Copier(self.process, options)
        copier.moves = copier.recursive = copier.remove_first = True
        copier.keep_mode = copier.keep_times = copier.keep_links = True
        copier.copy(source.path, target.path)
        remover = Remover(self.process, options)
        if not copier.status:
            remover.remove(source.path)
        if copier.status or remover.status:
            raise Failure("")
