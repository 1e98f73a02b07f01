"""Programs of the host through which a place is reached, such as `ssh` or `docker`."""

from __future__ import annotations

import os
import select
import shutil
import socket
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from anyshell.errors import SandboxUnavailable
from anyshell.sandbox.results import Stream

from .transport import Channel

_READ_SIZE = 1 << 18


class ProcessChannel(Channel):
    """A process of the host.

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

    def lines(self) -> Iterator[str]:
        """Its output, for a program that reports as it goes. Its end raises its complaint."""
        rest = complaint = b""
        while received := self.receive():
            if received[0] == "stderr":
                complaint = (complaint + received[1])[-2000:]
                continue
            *whole, rest = (rest + received[1]).split(b"\n")
            yield from (line.decode(errors="replace") for line in whole)
        raise SandboxUnavailable(complaint.decode(errors="replace").strip() or "it gave no answer")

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


class Client:
    """It keeps the environment that it was made in, and so goes on talking to the same engine."""

    def __init__(self, program: str, *options: str, advice: str = "") -> None:
        path = shutil.which(program)
        if path is None:
            raise SandboxUnavailable(f"there is no {program} on the PATH. {advice}".strip())
        self.argv = [path, *options]
        self.env = dict(os.environ)

    def start(self, *arguments: str) -> ProcessChannel:
        return ProcessChannel([*self.argv, *arguments], env=self.env)

    def run(self, *arguments: str, stdin: bytes = b"", timeout: float = 120) -> str:
        """Its output. Its failure means that the sandbox is unavailable."""
        name = os.path.basename(self.argv[0])
        try:
            done = subprocess.run(
                [*self.argv, *arguments],
                input=stdin,
                capture_output=True,
                env=self.env,
                timeout=timeout,
                start_new_session=True,
            )
        except OSError as error:
            raise SandboxUnavailable(f"cannot run {name}: {error.strerror}") from None
        except subprocess.TimeoutExpired:
            raise SandboxUnavailable(f"{name} gave no answer in {timeout:g} seconds") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise SandboxUnavailable(said or f"{name} failed with status {done.returncode}")
        return done.stdout.decode(errors="replace")
