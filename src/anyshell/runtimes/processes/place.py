"""Somewhere that runs programs, and the byte pipes to one of them."""

from __future__ import annotations

import select
import socket
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ...errors import SandboxUnavailable, Unsupported
from ...sandbox.results import Stream

_READ_SIZE = 1 << 18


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


class ProcessChannel(Channel):
    """A process of the host, such as `ssh` or `docker exec`.

    Its streams are sockets, since unlike a pipe one can be shut while a thread waits on it.
    """

    def __init__(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        ours, theirs = zip(*(socket.socketpair() for _ in range(3)), strict=True)
        self._stdin, self._stdout, self._stderr = self._sockets = ours
        try:
            # In a session of its own it has no terminal to prompt on, and gets no Ctrl-C.
            self.process = subprocess.Popen(
                argv,
                stdin=theirs[0].fileno(),
                stdout=theirs[1].fileno(),
                stderr=theirs[2].fileno(),
                env=env,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        except OSError as error:
            raise SandboxUnavailable(f"cannot run {argv[0]}: {error.strerror}") from None
        finally:
            for end in theirs:
                end.close()
        self._open: dict[int, tuple[Stream, socket.socket]] = {
            self._stdout.fileno(): ("stdout", self._stdout),
            self._stderr.fileno(): ("stderr", self._stderr),
        }
        self._poll = select.poll()
        for fd in self._open:
            self._poll.register(fd, select.POLLIN)

    def send(self, data: bytes) -> None:
        self._stdin.sendall(data, getattr(socket, "MSG_NOSIGNAL", 0))

    def close_input(self) -> None:
        with suppress(OSError):
            self._stdin.shutdown(socket.SHUT_WR)

    def receive(self) -> tuple[Stream, bytes] | None:
        while self._open:
            # After the end of its output it has a moment to say why.
            ready = self._poll.poll(None if self._stdout.fileno() in self._open else 300)
            if not ready:
                break
            fd = ready[-1][0]
            stream, source = self._open[fd]
            with suppress(OSError):
                if data := source.recv(_READ_SIZE):
                    return stream, data
            self._poll.unregister(fd)
            del self._open[fd]
        return None

    def close(self, patience: float = 0) -> None:
        self.close_input()
        try:
            self.process.wait(patience)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        for end in self._sockets:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def __del__(self) -> None:
        """Only now can no thread be about to use a descriptor's number."""
        for end in getattr(self, "_sockets", ()):
            end.close()


class Place(ABC):
    """How to reach and destroy somewhere that runs programs. Making one has created it."""

    name: str
    id = ""
    """By default, the name and a random number."""
    network = "open"
    notes: tuple[str, ...] = ()
    private = False
    """Nobody else uses it, /tmp included, and it is destroyed on closing."""
    is_host = False
    """The connection cannot drop unless the client has died."""
    resident = True
    """A channel can stay open at no cost, and ends when the client does."""
    python = "python3"
    """The interpreter for the helper."""
    helper_limits: tuple[int, int | None] | None = None
    """Memory and processes, if it falls to the helper to enforce them."""

    @abstractmethod
    def connect(self, argv: list[str]) -> Channel:
        """Starts a program there. Called again, from any thread, whenever one is needed."""

    def prepare(self) -> None:  # noqa: B027
        """Called before each new agent, to wake the place or say why it is gone."""

    def unavailable(self, detail: str) -> SandboxUnavailable:
        return SandboxUnavailable(f"the {self.name} sandbox is unavailable: {detail}")

    def identify(self, workdir: str, temporary: bool) -> None:  # noqa: B027
        """Learns the working directory, in case the `id` needs it."""

    def sibling(self) -> Place:
        """Another like it."""
        raise Unsupported(f"this {self.name} sandbox cannot be forked; use snapshot and restore")

    def detach(self) -> None:
        """Makes it outlive the client."""
        raise Unsupported(f"a {self.name} sandbox cannot outlive its client; take a snapshot")

    def close(self) -> None:  # noqa: B027
        """Destroys it, if this object created it and has not detached."""

    def destroy(self) -> None:
        self.close()


def run_client(argv: Sequence[str], stdin: bytes = b"", timeout: float = 120) -> str:
    """The output of a host program such as `docker`. Its failure means an unavailable sandbox."""
    try:
        done = subprocess.run(
            argv, input=stdin, capture_output=True, timeout=timeout, start_new_session=True
        )
    except OSError as error:
        raise SandboxUnavailable(f"cannot run {argv[0]}: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise SandboxUnavailable(f"{argv[0]} gave no answer in {timeout:g} seconds") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise SandboxUnavailable(said or f"{argv[0]} failed with status {done.returncode}")
    return done.stdout.decode(errors="replace")
