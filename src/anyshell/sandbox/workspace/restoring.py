"""Replaces the working directory's contents, so that no failure and no kill leaves half of each."""

from __future__ import annotations

import os
from collections.abc import Iterable
from stat import S_IWUSR

from anyshell.errors import SandboxError, Unsupported
from anyshell.sandbox.hiding import hidden_in
from anyshell.sandbox.job import Job
from anyshell.sandbox.results import FileInfo
from anyshell.sandbox.runtime import Runtime
from anyshell.sandbox.session import quote
from anyshell.sandbox.settings import RESTORE_STAGE
from anyshell.sandbox.trees import TreeEntry, below, is_within

from .history import is_hosts
from .replacing import own_tree, try_stat

_MOVED_AT_ONCE = 200


class _Stage:
    """`new` holds the snapshot's files and, on the host, `old` those that they replace."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.path = below(runtime.workdir, RESTORE_STAGE)
        self.new, self.old = f"{self.path}/new", f"{self.path}/old"
        self.owner, self.filling = f"{self.path}/owner", f"{self.path}/filling"
        self._fixed = {mount.target: mount.mode == "copy-on-write" for mount in runtime.mounts}
        """What cannot be moved, and whether it can be entered."""
        for mount in runtime.mounts:
            if mount.mode == "read-write" and is_within(runtime.workdir, mount.target):
                self._fixed |= {below(mount.target, path): False for path in hidden_in(mount)}

    def has(self, path: str) -> bool:
        return try_stat(self.runtime, path) is not None

    def clear(self, folder: str, aside: str | None) -> None:
        free = []
        for entry in self.runtime.list_dir(folder):
            path = below(folder, entry.name)
            if not any(is_within(fixed, path) for fixed in self._fixed):
                free += [entry] * (path != self.path)
            elif entry.is_dir and self._fixed.get(path, True):
                self.clear(path, aside and below(aside, entry.name))
        if aside is None:
            for entry in free:
                self.runtime.remove(below(folder, entry.name))
        else:
            self.runtime.make_dir(aside)
            self._move(free, folder, aside)

    def fill(self, source: str, folder: str) -> None:
        """Nothing that is there is overwritten."""
        present = {entry.name: entry for entry in self.runtime.list_dir(folder)}
        free = []
        for entry in self.runtime.list_dir(source):
            path = below(folder, entry.name)
            if not self._fixed.get(path, True) or path == self.path:
                continue
            if entry.name not in present:
                free.append(entry)
            elif entry.is_dir and present[entry.name].is_dir:
                self.fill(below(source, entry.name), path)
        self._move(free, source, folder)

    def _move(self, files: list[FileInfo], source: str, folder: str) -> None:
        for start in range(0, len(files), _MOVED_AT_ONCE):
            script = _move_script(files[start : start + _MOVED_AT_ONCE], folder)
            job = Job(script, cwd=source, timeout=None)
            if (result := job.result(self.runtime.execute(job))).exit_code:
                raise OSError(f"cannot move files out of {source}: {result.stderr.strip()}")

    def settle(self) -> None:
        """Goes on if the old files are all out of the way, and else puts them back."""
        source = self.new if self.has(self.filling) else self.old
        if (found := try_stat(self.runtime, source)) and found.is_dir:  # and not a planted link
            self.fill(source, self.runtime.workdir)
        for path in (self.new, self.old, self.path):
            if self.has(path):
                self.runtime.remove(path)

    def is_in_use(self) -> bool:
        """By another process of this machine."""
        owner = b"".join(self.runtime.read(self.owner)) if self.has(self.owner) else b""
        machine, _, pid = owner.decode(errors="replace").rpartition(" ")
        if machine != os.uname().nodename or not pid.isdigit() or int(pid) in (0, os.getpid()):
            return False
        try:
            os.kill(int(pid), 0)
        except (ProcessLookupError, OverflowError):
            return False
        except PermissionError:
            pass
        return True


def _move_script(files: list[FileInfo], folder: str) -> str:
    names = " ".join(quote(f"./{it.name}") for it in files)
    move = f"command -p mv {names} {quote(folder)}/"
    # Linux moves a folder to another parent only if it is writable.
    locked = " ".join(quote(f"./{it.name}") for it in files if it.is_dir and not it.mode & S_IWUSR)
    if not locked:
        return move
    chmod = "command -p chmod"
    return f"{chmod} u+w {locked} && {move} && cd {quote(folder)} && {chmod} u-w {locked}"


def settle_restore(runtime: Runtime) -> bool:
    """Finishes or undoes a restore whose process was killed. False if one is still running."""
    found = try_stat(runtime, below(runtime.workdir, RESTORE_STAGE))
    if found is None or not found.is_dir:
        return True
    if (stage := _Stage(runtime)).is_in_use():
        return False
    stage.settle()
    return True


def replace_workspace(
    runtime: Runtime, entries: Iterable[TreeEntry], delete_host_files: bool
) -> None:
    workdir, on_host = runtime.workdir, is_hosts(runtime)
    if not settle_restore(runtime):
        raise SandboxError(f"another process is restoring a snapshot in {workdir}")
    if on_host and not delete_host_files and runtime.list_dir(workdir):
        raise Unsupported(
            f"restoring would delete the files in {workdir}, which are not this sandbox's own; "
            "pass delete_host_files=True to do that, or restore into an empty folder"
        )
    stage = _Stage(runtime)
    runtime.write(stage.owner, f"{os.uname().nodename} {os.getpid()}".encode())
    try:
        runtime.write_tree(stage.new, own_tree(runtime, entries))
        stage.clear(workdir, stage.old if on_host else None)
        runtime.write(stage.filling, b"")
    finally:
        stage.settle()
