from __future__ import annotations

from errno import EEXIST, EMLINK, ENOSPC, EROFS
from functools import partial
from stat import S_IFDIR

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.files.copying import Replacement
from anyshell.virtual.lib.files.destinations import (
    DESTINATION_OPTIONS,
    put_in_place,
    split_operands,
)
from anyshell.virtual.lib.files.reporting import confirm, explained, failure, for_each
from anyshell.virtual.lib.operands import limit_operands, required_operands
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.paths import base_name, canonical, directory_name, join, relative
from anyshell.virtual.lib.quoting import quote, quote_if_needed


@command(
    "ln [OPTION]... TARGET... [NAME]",
    "Make a link called NAME to TARGET, or one to each TARGET in the directory NAME.",
    {
        "-d -F --directory": "try to hard link directories, which no one may",
        "-f --force": "replace a NAME that exists",
        "-i --interactive": "ask before replacing",
        "-L --logical": "hard link to what a symbolic TARGET leads to",
        "-n --no-dereference": "take a NAME that links to a directory as a file",
        "-P --physical": "hard link to a symbolic TARGET itself",
        "-r --relative": "with -s, spell TARGET as the way from the link",
        "-s --symbolic": "make symbolic links",
        "-v --verbose": "name each link",
        **DESTINATION_OPTIONS,
    },
)
def ln(process: Process, options: Options) -> int:
    operands = required_operands(options, "file operand")
    if "relative" in options and "symbolic" not in options:
        raise Failure("cannot do --relative without --symbolic")
    if len(operands) == 1 and not options.keys() & {"target-directory", "no-target-directory"}:
        targets, name, is_directory = operands, ".", True
    else:
        if (directory := options.get("target-directory")) is not None:
            with explained("failed to access {}", directory):
                if process.stat(directory).kind != S_IFDIR:
                    raise failure("target {} is not a directory", directory)
        targets, name, is_directory = split_operands(
            process, options, "no-dereference" not in options
        )
    linker = _Linker(process, options)

    def make(target: str) -> None:
        linker.link(target, join(name, base_name(target)) if is_directory else name)

    return for_each(process, targets, make)


class _Linker(Replacement):
    def __init__(self, process: Process, options: Options) -> None:
        super().__init__(process, options)
        self._options = options
        self._symbolic = "symbolic" in options
        self._follow = options.last("logical", "physical") == "logical"
        self.overwriting = options.last("force", "interactive")

    def link(self, target: str, name: str) -> None:
        process = self.process
        if not self._symbolic:
            with explained("failed to access {}", target):
                kind = process.stat(target, self._follow).kind
            if kind == S_IFDIR and "directory" not in self._options:
                raise Failure(f"{quote_if_needed(target)}: hard link not allowed for directory")
        backup = ""
        if (self.overwriting or self.backups.wanted) and process.exists(name, follow=False):
            self._check_replaceable(target, name)
            if self.overwriting == "interactive" and not confirm(process, f"replace {quote(name)}"):
                return
            if self.backups.wanted:
                backup = self.backups.make(name)
        try:
            target = self._create(target, name)
        except Failure:
            if backup:
                process.rename(backup, name)
            raise
        self.made.add(name)
        if self.verbose:
            note = f"{quote(backup)} ~ " if backup else ""
            process.print(f"{note}{quote(name)} {'->' if self._symbolic else '=>'} {quote(target)}")

    def _check_replaceable(self, target: str, name: str) -> None:
        old = self.process.lstat(name)
        if old.kind == S_IFDIR:
            raise Failure(f"{quote_if_needed(name)}: cannot overwrite directory")
        if name in self.made and not self._symbolic and not self.backups.numbered:
            raise failure("will not overwrite just-created {} with {}", name, target)
        status = self.process.try_stat(target, self._symbolic or self._follow)
        same = status is not None and status[1:3] == old[1:3]
        spared = self._symbolic and self.backups.wanted
        if same and not spared and (old.st_nlink == 1 or self.same_name(target, name)):
            raise failure("{} and {} are the same file", target, name)

    def _create(self, target: str, name: str) -> str:
        process = self.process
        try:
            if "relative" in self._options:
                start = canonical(process, directory_name(name), "none")
                target = relative(canonical(process, target, "none"), start)
            make = (
                partial(process.symlink, target)
                if self._symbolic
                else partial(process.link, target, follow=self._follow)
            )
            if self.overwriting and process.exists(name, follow=False):
                put_in_place(process, name, make)
            else:
                make(name)
        except OSError as error:
            if self._symbolic:
                template = "symbolic link {}" if target else "symbolic link {} -> {}"
            else:
                about_name = error.errno in (EEXIST, EMLINK, ENOSPC, EROFS)
                template = "hard link {}" if about_name else "hard link {} => {}"
            raise failure(f"failed to create {template}", name, target, error=error) from None
        return target


@command("link FILE NAME", "Give FILE another NAME.")
def link(process: Process, options: Options) -> int:
    if len(required_operands(options)) == 1:
        raise UsageError(f"missing operand after ‘{options.operands[0]}’")
    limit_operands(options.operands, 2)
    target, name = options.operands
    with explained("cannot create link {} to {}", name, target):
        process.link(target, name)
    return 0
