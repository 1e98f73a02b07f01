"""The whole sandbox: commands and files, with transfers, snapshots and a lifecycle."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from ..errors import Unsupported
from .execution import require_open, to_bytes
from .restricted import Path, RestrictedSandbox
from .runtime import Runtime
from .session import Sessions
from .settings import Files, HostPath, LazyFile

if TYPE_CHECKING:
    from .aio import AsyncSandbox


class Sandbox(RestrictedSandbox):
    """The base of every runtime's sandbox class, which builds a `Runtime` and hands it over."""

    def __init__(self, runtime: Runtime, *, files: Files | None = None) -> None:
        super().__init__(Sessions(runtime))
        try:
            for path, content in (files or {}).items():
                data = content.load() if isinstance(content, LazyFile) else content
                self.write_bytes(path, to_bytes(data))
        except BaseException:
            self.close()
            raise

    @classmethod
    def attach(cls, sandbox_id: str) -> Self:
        """Reconnects to the sandbox with this `id`."""
        name = sandbox_id.partition(":")[0]
        raise Unsupported(f"a {name} sandbox does not outlive its client, so it cannot be attached")

    @property
    def id(self) -> str:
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

        found, target = self.stat(path), os.fspath(host_path)
        if not found.is_dir and os.path.isdir(target):
            target = os.path.join(target, os.path.basename(os.fspath(path)))
        host_tree.write_tree(target, self._runtime.read_tree(self.absolute(path)))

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
        from .aio import AsyncSandbox

        return AsyncSandbox(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aio.close()
