"""Somewhere that runs programs, and the byte pipes to one of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping

from anyshell.errors import SandboxUnavailable, Unsupported
from anyshell.sandbox.results import Stream


class Channel(ABC):
    """A program that runs in a place. One thread may send while another receives."""

    @abstractmethod
    def send(self, data: bytes) -> None:
        """Raises `OSError` or `SandboxUnavailable` if the program has gone."""

    @abstractmethod
    def close_input(self) -> None: ...

    @abstractmethod
    def receive(self) -> tuple[Stream, bytes] | None:
        """Waits for output. `None` is the end."""

    @abstractmethod
    def close(self, patience: float = 0) -> None:
        """From any thread, any number of times. The program has `patience` seconds to end."""


class Transport(ABC):
    """How to reach and destroy somewhere that runs programs. Making one has created it."""

    name: str
    id = ""
    """By default, the name and a random number."""
    network = "open"
    notes: tuple[str, ...] = ()
    private = False
    """Nobody else uses it, /tmp included, and it is destroyed on closing."""
    has_own_home = False
    """Though it is not `private`, its home folder is."""
    is_host = False
    """The connection cannot drop unless the client has died."""
    resident = True
    """A channel can stay open at no cost, and ends when the client does."""
    python = "python3"
    """The interpreter for the helper."""
    helper_limits: tuple[int, int, str] | None = None
    """Memory, processes and what counts those, if it falls to the helper to enforce them."""
    guards_memory = False
    """The helper kills the largest process before the kernel would kill the whole container."""
    supervised = False
    """Something outside cleans up after a helper that is killed."""
    workdir: str | None = None
    """The temporary working directory, if the place makes it."""
    env: Mapping[str, str] = {}
    """For commands, below the caller's own variables."""
    python_root = ""
    """Where our virtual environment goes. By default, in the scratch folder."""
    hints: Mapping[bytes, str] = {}
    """What to tell the model when a command's errors match a pattern."""

    @abstractmethod
    def connect(self, argv: list[str]) -> Channel:
        """Starts a program there. Called again, from any thread, whenever one is needed."""

    def prepare(self) -> None:  # noqa: B027
        """Called before each new driver, to wake the place or say why it is gone."""

    def unavailable(self, detail: str) -> SandboxUnavailable:
        return SandboxUnavailable(f"the {self.name} sandbox is unavailable: {detail}")

    def identify(self, workdir: str, temporary: bool) -> None:  # noqa: B027
        """Learns the working directory, in case the `id` needs it."""

    def sibling(self) -> Transport:
        """Another like it."""
        raise Unsupported(f"this {self.name} sandbox cannot be forked; use snapshot and restore")

    def detach(self) -> None:
        """Makes it outlive the client."""
        raise Unsupported(f"a {self.name} sandbox cannot outlive its client; take a snapshot")

    def leave_running(self, tag: str) -> None:  # noqa: B027
        """Notes the tag of detached processes, if destroying the place would not end them."""

    def take_left_running(self) -> list[str]:
        """Those tags, which are then forgotten."""
        return []

    def close(self) -> None:  # noqa: B027
        """Destroys it, if this object created it and has not detached."""

    def destroy(self) -> None:
        self.close()
