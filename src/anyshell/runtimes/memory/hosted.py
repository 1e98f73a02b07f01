"""The sandbox's side of a command that the application's own function carries out."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable
from threading import Lock, Thread
from typing import Any, TypeVar

from anyshell.sandbox.cancellation import Cancelled
from anyshell.sandbox.results import Result
from anyshell.virtual.kernel import Process
from anyshell.virtual.kernel.scheduler import new_bell

T = TypeVar("T")


class _Request:
    def __init__(self, work: Callable[[Process], Any]) -> None:
        self.work = work
        self.bell = new_bell()
        self.result: Any = None
        self.error: BaseException | None = None


class Services:
    """What the function can ask of its process, from any thread. It is done in turn."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._requests: deque[_Request] = deque()
        self._lock = Lock()
        self._over = False

    def _ask(self, work: Callable[[Process], T]) -> T:
        request = _Request(work)
        with self._lock:
            if self._over:
                raise Cancelled
            self._requests.append(request)
        self._wake()
        request.bell.acquire()
        if request.error is not None:
            raise request.error
        result: T = request.result
        return result

    def _wake(self) -> None:
        task = self._process.task
        task.hub.post(task.wake)

    def _serve(self, is_done: Callable[[], object]) -> None:
        try:
            while not is_done():
                if not self._requests:
                    self._process.task.block()
                    continue
                request = self._requests[0]
                try:
                    request.result = request.work(self._process)
                except Exception as error:
                    request.error = error
                self._requests.popleft().bell.release()
        finally:
            with self._lock:
                self._over = True
            for request in self._requests:
                request.error = Cancelled()
                request.bell.release()

    def read(self, size: int | None) -> bytes:
        """From standard input. `None` is all of it."""
        if size is None:
            return self._ask(lambda process: process.stdin.read_all())
        return self._ask(lambda process: process.stdin.read(size))

    def write(self, descriptor: int, data: bytes) -> None:
        self._ask(lambda process: process.fd(descriptor).write(data))

    def read_file(self, path: str) -> bytes:
        return self._ask(lambda process: process.read_file(path))

    def write_file(self, path: str, data: bytes) -> None:
        def write(process: Process) -> None:
            process.makedirs(os.path.dirname(path) or ".")
            process.write_file(path, data)

        self._ask(write)

    def list_dir(self, path: str) -> list[str]:
        return self._ask(lambda process: sorted(process.listdir(path)))

    def run(self, command: str, stdin: bytes) -> Result:
        def run(process: Process) -> Result:
            streams = bytearray(), bytearray()

            def gather(stream: bytearray) -> Callable[[bytes], None]:
                def receive(data: bytes) -> None:
                    process.reserve(len(stream) + len(data))
                    stream.extend(data)

                return receive

            fds = {number: process.output_to(gather(it)) for number, it in enumerate(streams, 1)}
            fds[0] = process.input_from(stdin)
            status = process.execute(["/usr/bin/bash", "-c", command], fds=fds)
            return Result(status, bytes(streams[0]), bytes(streams[1]))

        return self._ask(run)


def run_hosted(command: Any, process: Process) -> int:
    """`command` is a `HostCommand`, or in a worker a proxy for one."""
    assert process.origin is not None
    services, outcomes = Services(process), []
    arguments = services, process.argv[1:], dict(process.env), process.cwd, process.origin.context
    invocations: list[Any] = []

    def run() -> None:
        try:
            invocations.append(command.prepare(*arguments))
            if not services._over:
                outcomes.append(invocations[0].run())
        except BaseException as error:
            outcomes.append((1, b"", f"{type(error).__name__}: {error}"))
        services._wake()

    Thread(target=run, name="anyshell-command", daemon=True).start()
    try:
        services._serve(lambda: outcomes)
    finally:
        if invocations and not outcomes:
            Thread(target=invocations[0].cancel, name="anyshell-command", daemon=True).start()
    status, output, complaint = outcomes[0]
    if output:
        process.write(output)
    if complaint is not None:
        process.error(complaint)
    return int(status)
