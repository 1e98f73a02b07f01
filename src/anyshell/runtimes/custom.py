"""Bases for a runtime of your own. Write one method, and get the whole contract and the tools."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar

from anyshell.errors import SandboxUnavailable
from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.network import Network
from anyshell.sandbox.settings import Files, HostFunctions, Limits, Mounts

from .processes.clients import ProcessChannel
from .processes.monitoring import uncancellable
from .processes.relay import Relay
from .processes.runtime import ProcessRuntime
from .processes.setup import check_setup, require_unconfined
from .processes.transport import Channel, Transport

Outcome = tuple[int, str | bytes, str | bytes]
"""The exit status, standard output and standard error."""


class _Own(Sandbox, ABC):
    name: ClassVar[str] = "custom"
    """What `runtime` gives, and how `id` begins."""
    network: ClassVar[str] = "open"
    """What the model is told of the network: "none", "open" or a phrase."""

    def __init__(
        self,
        *,
        workdir: str | None = None,
        files: Files | None = None,
        functions: HostFunctions = (),
        mounts: Mounts | None = None,
        env: Mapping[str, str] | None = None,
        limits: Limits | None = None,
        network: Network | None = None,
        python_packages: Iterable[str] = (),
        preload: Iterable[str] = (),
    ) -> None:
        """Call this last, once the place is ready. Without a `workdir` it makes a temporary one."""
        try:
            as_it_is = network is None or (network is False and self.network == "none")
            require_unconfined(self.name, limits, True if as_it_is else network or False)
            setup = check_setup(
                self.name, workdir, env, mounts, preload, python_packages=python_packages
            )
        except BaseException:
            self.release()
            raise
        super().__init__(
            ProcessRuntime(self._make_transport(), setup), files=files, functions=functions
        )

    @abstractmethod
    def _make_transport(self) -> Transport: ...

    def release(self) -> None:
        """Override this to destroy what your `__init__` created. It is called once, at the end."""


class _OwnTransport(Transport):
    def __init__(self, sandbox: _Own, connect: Callable[[list[str]], Channel]) -> None:
        self.name, self.network = sandbox.name, sandbox.network
        self._connect = connect
        self.on_close = [sandbox.release]

    def connect(self, argv: list[str]) -> Channel:
        return self._connect(argv)

    def close(self) -> None:
        while self.on_close:
            self.on_close.pop()()


class CustomSandbox(_Own):
    """For a place that you reach through an API. Implement `execute`.

    The place needs `sh` and the tools of coreutils or busybox, and must let a process that a
    script has put in the background live on.
    """

    longest_script: ClassVar[int] = 64_000
    """The most characters that `execute` is given. More makes large uploads quicker."""
    most_output: ClassVar[int] = 4_000_000
    """The most characters that `execute` can return whole. It must manage 180,000."""

    @abstractmethod
    def execute(self, script: str) -> Outcome:
        """Runs `script` with `sh -c` or `bash -c`, and waits for it. Any thread may call this.

        Scripts are ASCII, print ASCII, need no input and end within about a second. If it raises,
        the caller gets `SandboxUnavailable`.
        """

    def _run_script(self, script: str) -> str:
        try:
            with uncancellable():  # half a script would leave the relay in doubt
                status, *streams = self.execute(script)
        except SandboxUnavailable:
            raise
        except Exception as error:
            raise SandboxUnavailable(f"{type(error).__name__}: {error}") from error
        stdout, stderr = (
            it if isinstance(it, str) else it.decode(errors="replace") for it in streams
        )
        if status:
            raise SandboxUnavailable(stderr.strip() or f"a script failed with status {status}")
        return stdout

    def _make_transport(self) -> Transport:
        relay = Relay(self._run_script, self.longest_script, self.most_output)
        transport = _OwnTransport(self, relay.connect)
        transport.resident = False
        transport.on_close.append(relay.close)
        return transport


class PipedSandbox(_Own):
    """For a place that a host program reaches, such as `podman exec -i`. Implement `command_line`.

    Where the place has Python 3.8, one such program serves all calls, at about a millisecond each.
    """

    @abstractmethod
    def command_line(self, argv: list[str]) -> Sequence[str]:
        """The host command that runs `argv` in the place, passing its input and output through."""

    def _make_transport(self) -> Transport:
        return _OwnTransport(self, lambda argv: ProcessChannel(self.command_line(argv)))
