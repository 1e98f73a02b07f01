"""The whole sandbox: commands and files, with transfers, snapshots and a lifecycle."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from time import time_ns
from typing import IO, TYPE_CHECKING, Self

from anyshell.errors import Unsupported

from .execution import require_open, to_bytes
from .facade import awaitable, awaitable_maker
from .restricted import AsyncRestrictedSandbox, Path, RestrictedSandbox
from .runtime import Runtime
from .session import Sessions
from .settings import Files, HostFunctions, HostPath, LazyFile
from .versions import Checkpoint
from .workspace.history import History, is_hosts

if TYPE_CHECKING:
    from .functions import Function
    from .workspace.changes import Changes
    from .workspace.snapshots import Snapshot


class Sandbox(RestrictedSandbox):
    """The base of every runtime's sandbox class, which builds a `Runtime` and hands it over."""

    def __init__(
        self, runtime: Runtime, *, files: Files | None = None, functions: HostFunctions = ()
    ) -> None:
        super().__init__(Sessions(runtime))
        try:
            if functions := list(functions):
                from .functions import Function

                self._offer(map(Function, functions))
            if is_hosts(runtime):
                from .workspace.restoring import settle_restore

                settle_restore(runtime)
            self._history = history = History(runtime)
            if files:
                self._add_files(files)
            if files and not history.starts:
                history.starts = {runtime.workdir: history.checkpoint(runtime.workdir)}
        except BaseException:
            self.close()
            raise

    def _add_files(self, files: Files) -> None:
        ready = ((path, it) for path, it in files.items() if not isinstance(it, LazyFile))
        self._runtime.write_each((self.absolute(path), to_bytes(it)) for path, it in ready)
        for path, content in files.items():
            if isinstance(content, LazyFile):
                self._add_lazy_file(path, content)

    def _offer(self, functions: Iterable[Function]) -> None:
        from _thread import start_new_thread
        from weakref import finalize

        from .functions import Functions

        self._runtime.functions = offered = Functions(self._runtime, functions)
        # Their relay would keep a dropped sandbox alive. The collector may hold any lock.
        finalize(self._sessions, start_new_thread, offered.close, ()).atexit = False

    def _add_lazy_file(self, path: str, file: LazyFile) -> None:
        """Real programs cannot ask for a file as they read it, so it is loaded now."""
        self.write_bytes(path, to_bytes(file.load()))

    @classmethod
    def attach(cls, sandbox_id: str) -> Self:
        """Reconnects to the sandbox with this `id`."""
        name = sandbox_id.partition(":")[0]
        raise Unsupported(f"a {name} sandbox does not outlive its client, so it cannot be attached")

    @property
    def id(self) -> str:
        """What `anyshell.attach` takes to reach this sandbox."""
        return self._runtime.id

    def upload(self, host_path: HostPath, path: Path = ".") -> None:
        """Copies a host file to `path`, or a folder's contents into it, with modes and links."""
        from . import host_tree

        source = os.fspath(host_path)
        if not os.path.isdir(source) and self.exists(path) and self.stat(path).is_dir:
            path = f"{os.fspath(path)}/{os.path.basename(source)}"
        os.stat(source)
        require_open(self._runtime).write_tree(self.absolute(path), host_tree.read_tree(source))

    def download(self, path: Path, host_path: HostPath) -> None:
        """The reverse of `upload`. Nothing is written outside `host_path`."""
        from . import host_tree
        from .hiding import sparing_credentials

        found, target = self.stat(path), os.fspath(host_path)
        if not found.is_dir and os.path.isdir(target):
            target = os.path.join(target, os.path.basename(os.fspath(path)))
        entries = self._runtime.read_tree(self.absolute(path))
        host_tree.write_tree(target, sparing_credentials(os.path.abspath(target), entries))

    def fork(self) -> Self:
        """An independent sandbox with these files, and the state of the session used last."""
        runtime = require_open(self._runtime)
        for mount in runtime.mounts:
            if mount.mode == "read-write":
                raise Unsupported(f"a fork would share the read-write mount at {mount.target}")
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        whole = runtime.fork()
        RestrictedSandbox.__init__(twin, Sessions(copy := whole or runtime.sibling()))
        try:
            if runtime.functions is not None:
                twin._offer(runtime.functions.offered.values())
            twin._history = self._history.for_fork(copy, has_files=whole is not None)
            with self._sessions.stateful() as session:
                twin._sessions.inherit(session.transplant(copy) if session else None)
        except BaseException:
            twin.close()
            raise
        return twin

    def checkpoint(self, path: Path | None = None) -> Checkpoint:
        """Marks the workspace's files as they are, for `changes` and `undo`."""
        require_open(self._runtime)
        history = self._history
        root = history.default_root() if path is None else self.absolute(path)
        history.last = history.checkpoint(root)
        return history.last

    def changes(
        self,
        since: Checkpoint | None = None,
        *,
        path: Path | None = None,
        exclude: Iterable[str] = (),
        ignored: bool = False,
    ) -> Changes:
        """What differs from a checkpoint, or else from the mounted folder or the initial files.

        `path` picks one of several mounts. `exclude` holds glob patterns for names or paths to
        leave out. New files that Git ignores are left out unless `ignored`. The files in `.git`
        always are, since a hook written there would run on the host; commits come on a branch.
        """
        require_open(self._runtime)
        root = None if path is None else self.absolute(path)
        return self._history.changes(since, root, exclude, ignored)

    def undo(self, checkpoint: Checkpoint | None = None) -> None:
        """Takes the files back to a checkpoint: by default the last, or else how they began."""
        require_open(self._runtime)
        self._history.undo(checkpoint)

    def snapshot(self, host_file: HostPath | IO[bytes], *, changes_only: bool = False) -> None:
        """Saves the workspace, and the state of the session used last, to a path or binary file.

        With `changes_only` it holds just what differs from the mounted folder, for a sandbox on
        the same one.
        """
        from .workspace import replacing, snapshots

        runtime, history = require_open(self._runtime), self._history
        with self._sessions.stateful() as session:
            shell = session.capture() if session else None
        if changes_only:
            snapshots.save_changes(host_file, history.all_changes(history.default_root()), shell)
        else:
            taken = history.ledger(self.workdir).restored_from or time_ns()
            entries = replacing.own_tree(runtime, runtime.read_tree(self.workdir))
            snapshots.save(host_file, entries, shell, taken=taken)

    def restore(
        self,
        host_file: HostPath | IO[bytes],
        *,
        max_size: int = 16 << 30,
        delete_host_files: bool = False,
    ) -> None:
        """Replaces the workspace and the sessions' state with a snapshot's, from any runtime.

        Raises `SnapshotError`, with nothing changed, for one that is damaged, newer, larger than
        `max_size` bytes or the disk, or whose paths leave the workspace. Raises `Unsupported` if
        the working directory holds a host's own files, as on `local`, on `ssh` and in a read-write
        mount, unless `delete_host_files`.
        """
        from .workspace import snapshots

        with snapshots.opened(host_file, max_size) as snapshot:
            self._restore(snapshot, delete_host_files=delete_host_files)

    def _restore(self, snapshot: Snapshot, **options: bool) -> None:
        from .workspace import snapshots

        runtime, shell = require_open(self._runtime), snapshot.shell
        snapshots.restore(runtime, self._history, snapshot, **options)
        self._sessions.inherit(shell and (lambda: shell.open_shell(runtime)))

    def close(self) -> None:
        """Destroys what this object created, and only lets go of what it attached to."""
        self._end(self._runtime.close)

    def detach(self) -> None:
        """Lets go and leaves the sandbox running, for `anyshell.attach(id)`."""
        self._end(require_open(self._runtime).detach)

    def destroy(self) -> None:
        """Destroys the sandbox, even one that this object only attached to."""
        self._end(self._runtime.destroy)

    def _end(self, end: Callable[[], None]) -> None:
        runtime = self._runtime
        if runtime.closed:
            return
        runtime.closed = True
        try:
            end()
        except Unsupported:
            runtime.closed = False
            raise
        self._sessions.inherit(None)

    @property
    def aio(self) -> AsyncSandbox:
        """The same methods, to await."""
        return AsyncSandbox(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aio.close()


class AsyncSandbox(AsyncRestrictedSandbox):
    upload = awaitable(Sandbox.upload)
    download = awaitable(Sandbox.download)
    fork = awaitable_maker(Sandbox.fork, lambda twin: twin)
    checkpoint = awaitable(Sandbox.checkpoint)
    changes = awaitable(Sandbox.changes)
    undo = awaitable(Sandbox.undo)
    snapshot = awaitable(Sandbox.snapshot)
    restore = awaitable(Sandbox.restore)
    close = awaitable(Sandbox.close)
    detach = awaitable(Sandbox.detach)
    destroy = awaitable(Sandbox.destroy)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
