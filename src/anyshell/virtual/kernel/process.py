"""A process: what a command sees of the machine."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from errno import EACCES, EBADF, EISDIR, ELOOP, ENOENT, ENOEXEC
from stat import S_IFREG
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar

from .descriptors import OpenFile, Outlet
from .faults import Exit, Failure, Killed, LimitExceeded, os_error
from .filecalls import FileCalls
from .nodes import File
from .pipes import Pipe, PipeEnd
from .scheduler import NEVER, Task, this_thread, wake_all
from .signals import HARMLESS, SIGKILL

if TYPE_CHECKING:
    from .machine import Call, Kernel

T = TypeVar("T")
Main = Callable[["Process"], int]

DEFAULT_PATH = "/usr/local/bin:/usr/bin:/bin"
_MAX_INTERPRETERS = 4


def current_process() -> Process | None:
    """The process that is running this code, if any."""
    turn = this_thread.turn
    return None if turn is None else turn.current.process


class Process(FileCalls):
    __slots__ = (
        "argv",
        "attached",
        "env",
        "handlers",
        "on_interrupt",
        "origin",
        "parent",
        "pid",
        "signalled",
        "status",
        "task",
        "waiters",
    )
    task: Task

    def __init__(
        self,
        kernel: Kernel,
        argv: list[str],
        env: dict[str, str],
        cwd: str,
        umask: int = 0o022,
        pid: int = 0,
    ) -> None:
        self.kernel = kernel
        self.argv = argv
        self.env = env
        """Shared with the parent until replaced: assign a new dict, never change this one."""
        self.cwd = cwd
        self.umask = umask
        self.fds = {}
        if not pid:
            pid = kernel.last_pid = kernel.last_pid + 1
        self.pid = pid
        self.parent: Process | None = None
        self.origin: Call | None = None
        """The call that started it. A timeout ends every process of a call."""
        self.status: int | None = None
        self.signalled = 0
        """The signal that ended it, if one did."""
        self.handlers: dict[int, Callable[[int], object] | None] = {}
        """By signal: `None` to ignore it, or a function that notes it and must not block."""
        self.on_interrupt: Callable[[], object] | None = None
        """Told of a fatal signal at once, for work that does not poll, such as a guest's."""
        self.attached: list[Process] | None = None
        self.waiters: list[Task] | None = None

    # Streams

    @property
    def name(self) -> str:
        return self.argv[0].rpartition("/")[2]

    def fd(self, number: int) -> OpenFile:
        try:
            return self.fds[number]
        except KeyError:
            raise os_error(EBADF) from None

    @property
    def stdin(self) -> OpenFile:
        return self.fd(0)

    def set_fd(self, number: int, file: OpenFile | None) -> None:
        """Takes over one reference to `file`, and closes what the descriptor held."""
        old = self.fds.pop(number, None)
        if file is not None:
            self.fds[number] = file
        if old is not None:
            old.close()

    def pipe(self) -> tuple[OpenFile, OpenFile]:
        """The reading end and the writing end."""
        pipe, turn = Pipe(), self.kernel.turn
        return PipeEnd(turn, os.O_RDONLY, pipe), PipeEnd(turn, os.O_WRONLY, pipe)

    def input_from(self, data: bytes) -> OpenFile:
        """A pipe that holds `data` and then ends, as for a here-document."""
        return PipeEnd(self.kernel.turn, os.O_RDONLY, Pipe(data))

    def output_to(self, receive: Callable[[bytes], object]) -> OpenFile:
        """A pipe whose reader is a function. `references` tells whether a job still holds it."""
        return Outlet(self.kernel.turn, receive)

    def write(self, data: bytes) -> None:
        """To standard output, unbuffered: join small pieces first."""
        try:
            file = self.fds[1]
        except KeyError:
            raise os_error(EBADF) from None
        file.write(data)
        if monotonic() > self.task.due:
            self.task.pause()

    def print(self, text: str, end: str = "\n") -> None:
        self.write((text + end).encode("utf-8", "surrogateescape"))

    def write_error(self, text: str) -> None:
        """To standard error as it is. A closed or full one is not a further error."""
        try:
            self.fd(2).write(text.encode("utf-8", "surrogateescape"))
        except OSError:
            pass
        self.check()

    def error(self, message: str) -> None:
        """`PROGRAM: message` on standard error."""
        self.write_error(f"{self.name}: {message}\n")

    def report(self, message: str, *, prefix: bool = True) -> None:
        """As `error`, and the caller gets it too even where standard error is redirected.

        For what this runtime cannot do, which must never pass for an empty answer.
        """
        line = f"{self.name}: {message}\n" if prefix else f"{message}\n"
        if self.origin is not None and self.fds.get(2) not in self.origin.outlets:
            self.origin.notify(line)
        self.write_error(line)

    # The budget

    def check(self) -> None:
        """Call this in any loop that may run long without output. It costs about 70 ns."""
        if monotonic() > self.task.due:
            self.task.pause()

    def time_left(self) -> float:
        """Seconds to the call's deadline, which may be infinite."""
        return NEVER if self.origin is None else self.origin.deadline - monotonic()

    def reserve(self, size: int) -> None:
        """Call this before making a value of `size` bytes that a script can inflate."""
        if size > self.kernel.modest_value:
            self.kernel.admit(self, size)

    def deepen(self, function: Callable[..., T], *arguments: Any) -> T:
        """Calls `function` with at least 500 Python frames to spare. Count the depth yourself."""
        return self.task.deepen(function, *arguments)

    @contextmanager
    def pause_deadline(self) -> Iterator[None]:
        """Time spent in here, on a one-time build, does not count against the call."""
        call, began = self.origin, monotonic()
        if call is None or call.deadline == NEVER:
            yield
            return
        deadline, call.deadline = call.deadline, NEVER
        try:
            yield
        finally:
            call.deadline = deadline + monotonic() - began
            call.ring()

    # Waiting

    def sleep(self, seconds: float) -> None:
        until = monotonic() + seconds
        self.task.block(until)
        while monotonic() < until:
            self.task.block(until)

    def offload(self, work: Callable[[], T]) -> T:
        """Runs blocking host code on another thread while the sandbox carries on.

        `work` must not touch the kernel. A signal ends the wait, not the work.
        """
        from threading import Thread

        task = self.task
        results: list[T] = []
        errors: list[BaseException] = []

        def run() -> None:
            try:
                results.append(work())
            except BaseException as error:
                errors.append(error)
            task.hub.post(task.wake)

        Thread(target=run, name="anyshell-offload", daemon=True).start()
        while not (results or errors):
            task.block()
        if errors:
            raise errors.pop()
        return results.pop()

    def leave_turn(self) -> None:
        """Lets the sandbox run on while this thread computes, without the kernel.

        For a process started `detached`, which has a thread to itself. Follow with `take_turn`.
        """
        self.task.hub.leave_turn()

    def take_turn(self) -> None:
        self.task.hub.take_turn()
        self.kernel.turn.current = self.task

    def wait(self, child: Process, timeout: float = NEVER) -> int | None:
        """The child's status, or `None` if it still runs after `timeout` seconds."""
        if child.status is None:
            until = monotonic() + timeout
            while child.status is None and monotonic() < until:
                self.wait_for_event([child], until)
        return child.status

    def poll(
        self, files: Sequence[OpenFile], children: Sequence[Process] = (), until: float = NEVER
    ) -> None:
        """Blocks until something happens to one of `files` or `children`. Test in a loop."""
        for file in files:
            file.watch(self.task)
        self.wait_for_event(children, until)

    def wait_for_event(self, children: Sequence[Process], until: float = NEVER) -> None:
        """Blocks until one of `children` ends or a handled signal comes. Test in a loop."""
        for child in children:
            if child.waiters is None:
                child.waiters = []
            if self.task not in child.waiters:
                child.waiters.append(self.task)
        self.task.block(until)

    # Children

    def fork(self) -> Process:
        """A child with the same descriptors. Adjust it, then `call` or `start` it, or `exit` it."""
        kernel = self.kernel
        if len(kernel.processes) >= kernel.budget.processes:
            kernel.make_room(self)
        child = Process(kernel, self.argv, self.env, self.cwd, self.umask)
        child.parent = self
        child.origin = self.origin
        child.task = self.task
        child.fds = fds = self.fds.copy()
        for file in fds.values():
            file.references += 1
        if self.handlers:
            child.handlers = {number: None for number, how in self.handlers.items() if not how}
        kernel.processes[child.pid] = child
        return child

    def call(self, main: Main) -> int:
        """Runs this forked child to its end in the foreground, on its parent's task."""
        status = 128 + SIGKILL
        try:
            status = self.attempt(main)
        finally:
            self.exit(status)
        return status

    def start(self, main: Main, *, detached: bool = False) -> None:
        """Runs this forked child beside its parent. It begins when the parent next blocks.

        An attached child costs microseconds, and is killed if its parent ends first. A detached
        one has a hub of its own, and may outlive its parent and the call.
        """
        if detached:
            self.kernel.start_job(self, main)
            return
        parent = self.parent
        assert parent is not None
        if parent.attached is None:
            parent.attached = []
        elif len(parent.attached) > 32:
            parent.attached = [child for child in parent.attached if child.status is None]
        parent.attached.append(self)
        hub = self.task.hub

        def body() -> None:
            try:
                self.call(main)
            finally:
                hub.live -= 1

        self.task = Task(hub, body, brief=True)

    def attempt(self, main: Main) -> int:
        """Runs `main` as this process, and turns each way that it can fail into a status."""
        task = self.task
        outer, task.process = task.process, self
        try:
            try:
                if task.pending is not None:
                    task.raise_pending()
                return task.deepen(main, self) if outer is not None else main(self)
            except Exit as request:
                return request.status
            except Exception as error:
                return self._explain(error)
        except Killed as killed:
            if killed.pid != self.pid:
                raise
            self.signalled = killed.signal
            return 128 + killed.signal
        finally:
            task.process = outer
            if isinstance(task.pending, Killed) and task.pending.pid == self.pid:
                task.pending = None

    def _explain(self, error: Exception) -> int:
        if isinstance(error, Failure):
            self.error(error.message)
            return error.status
        if isinstance(error, RecursionError):
            error = LimitExceeded("nesting")
        elif isinstance(error, MemoryError):
            error = LimitExceeded("memory")
        if isinstance(error, LimitExceeded):
            self.report(str(error))
            return 128 + SIGKILL
        if isinstance(error, OSError) and error.errno:
            what = error.filename or ("-" if error.errno == EISDIR else "write error")
            self.error(f"{what}: {error.strerror}")
            return 1
        self.task.pause()  # a library's own timeout means that our deadline has passed
        import logging

        logging.getLogger("anyshell").debug("%s crashed", self.name, exc_info=error)
        self.report(f"internal error ({type(error).__name__}); try it another way")
        return 70

    def reap(self) -> None:
        """Kills the attached children that still run, and waits until they are gone."""
        children, self.attached = self.attached or (), None
        for child in children:
            child.signal(SIGKILL)
        for child in children:
            while child.status is None:
                child.waiters = [*(child.waiters or ()), self.task]
                self.task.suspend()

    def exit(self, status: int) -> None:
        """Closes its descriptors and wakes whoever waits for it."""
        if self.attached:
            self.reap()
        self.status = status
        for file in self.fds.values():
            if file.references > 1:
                file.references -= 1
            else:
                file.close()
        self.fds = {}
        self.kernel.processes.pop(self.pid, None)
        if self.waiters:
            wake_all(self.waiters)

    # Programs

    def which(self, name: str, search_path: str | None = None) -> str | None:
        """Where `execvp` would find `name`: the first executable file, else the first file."""
        if "/" in name:
            return name
        if search_path is None:
            search_path = self.env.get("PATH", DEFAULT_PATH)
        files = self.kernel.files
        found: str | None = files.notes.get((name, search_path))
        if found is not None:
            return found
        settled = True
        for directory in search_path.split(":") if name else ():
            path = f"{directory or '.'}/{name}"
            try:
                node = self._locate(path)[2]
                settled = settled and files.is_settled(path)
                if node is not None and node.kind == S_IFREG:
                    if node.permits(os.X_OK):
                        if settled:
                            files.notes[name, search_path] = path
                        return path
                    found = found or path
            except OSError:
                settled = False
        return found

    def known_program(self, name: str, search_path: object) -> tuple[str, Main] | None:
        """What `which` and `load` would give, if both have been asked before and it still holds."""
        notes = self.kernel.files.notes
        path = notes.get((name, search_path))
        return (path, notes[path]) if path is not None and path in notes else None

    def load(self, argv: list[str], path: str | None = None) -> tuple[Main, list[str]]:
        """The code and arguments that running `argv` means, `#!` lines followed.

        Raises as `execve` does: ENOENT, EACCES or ENOEXEC. Text with no `#!` is run by bash.
        """
        path = path or self.which(argv[0])
        if path is None:
            raise os_error(ENOENT, argv[0])
        files = self.kernel.files
        if (main := files.notes.get(path)) is not None:
            return main, argv
        for _ in range(_MAX_INTERPRETERS):
            try:
                node = self._node(path)
            except OSError as error:
                raise os_error(error.errno or ENOENT, path) from None
            if node.kind != S_IFREG or not node.permits(os.X_OK):
                raise os_error(EACCES, path)
            if type(node) is File:
                head = bytes(node.data[:256])
            else:
                with self.open(path) as file:
                    head = file.read(256)
            if (main := self.kernel.program(head)) is not None:
                if files.is_settled(path):
                    files.notes[path] = main
                return main, argv
            line = head.partition(b"\n")[0].decode("utf-8", "surrogateescape")
            if "\0" in line:
                raise os_error(ENOEXEC, path)
            words = line[2:].replace("\t", " ").strip(" ") if line.startswith("#!") else ""
            interpreter, _, argument = (words or "/usr/bin/bash").partition(" ")
            argv = [interpreter, *filter(None, [argument.strip(" ")]), path, *argv[1:]]
            path = interpreter
        raise os_error(ELOOP, path)

    def exec(self, argv: list[str], path: str | None = None) -> int:
        """Becomes another program, and returns its status. Raises as `load` does."""
        main, self.argv = self.load(argv, path)
        self.check()  # programs that only start one another poll nowhere else
        return main(self)

    def execute(
        self,
        argv: list[str],
        *,
        path: str | None = None,
        env: dict[str, str] | None = None,
        cwd: str | None = None,
        fds: dict[int, OpenFile] | None = None,
    ) -> int:
        """Runs a program in the foreground. `fds` are lent, not given. Raises as `load` does."""
        child = self.fork()
        try:
            if env is not None:
                child.env = env
            if cwd is not None:
                child.chdir(cwd)
            if fds:
                for number, file in fds.items():
                    child.set_fd(number, file.share())
            main, child.argv = child.load(argv, path)
        except BaseException:
            child.exit(127)
            raise
        status = child.call(main)
        self.check()
        return status

    # Signals

    def signal(self, number: int) -> None:
        """Sends this process a signal. After signalling yourself, `check`."""
        if self.status is not None:
            return
        if number != SIGKILL and number in self.handlers:
            if handler := self.handlers[number]:
                handler(number)
                self.task.wake()
        elif number not in HARMLESS:
            pending = self.task.pending
            # Of processes that share a task the oldest is outermost, and takes the others along.
            if not isinstance(pending, Killed) or (self.pid, -(number == SIGKILL)) < (
                pending.pid,
                -(pending.signal == SIGKILL),
            ):
                self.interrupt(Killed(self.pid, number))

    def interrupt(self, error: BaseException) -> None:
        """Raises `error` in this process when it next polls or blocks."""
        task = self.task
        task.pending = error
        task.due = 0.0
        task.wake()
        for process in (self, task.process):
            if process is not None and process.on_interrupt is not None:
                process.on_interrupt()

    def descendants(self) -> list[Process]:
        """The live processes below this one, oldest first."""
        found = []
        for process in self.kernel.processes.values():
            ancestor = process.parent
            while ancestor is not None and ancestor.pid > self.pid:
                ancestor = ancestor.parent
            if ancestor is self:
                found.append(process)
        return found
