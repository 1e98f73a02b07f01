"""The runtime interface on the in-memory kernel."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from stat import S_IFDIR, S_IFREG
from time import time_ns

from anyshell.errors import UnknownLanguage, Unsupported
from anyshell.sandbox import runtime
from anyshell.sandbox.execution import to_bytes
from anyshell.sandbox.job import SIGKILL, Job
from anyshell.sandbox.results import NOTABLE_PROGRAMS, Description, FileInfo
from anyshell.sandbox.settings import LazyFile, Mount
from anyshell.sandbox.trees import TreeEntry, is_within
from anyshell.virtual.bash import Bash
from anyshell.virtual.kernel import Kernel, LimitExceeded, Main, Process
from anyshell.virtual.kernel.footprint import Footprint
from anyshell.virtual.kernel.journal import Journal
from anyshell.virtual.kernel.stores import Stored

from . import files
from .calls import Terminal, run_job
from .identity import sandbox_numbers


class MemoryShell(runtime.Shell):
    def __init__(self, process: Process, like: Bash | None = None) -> None:
        self.process = process
        self.terminal = Terminal(process)
        self.bash = Bash(process) if like is None else like.clone(process)
        self._footprint = Footprint(process.kernel)
        self._first_env = process.env

    def _copy(self, kernel: Kernel) -> MemoryShell:
        old = self.process
        with old.kernel.turn:
            return MemoryShell(Process(kernel, old.argv, old.env, old.cwd, old.umask), self.bash)

    def transplant(self, fork: runtime.Runtime) -> Callable[[], MemoryShell]:
        assert isinstance(fork, MemoryRuntime)
        kernel = fork.kernel
        pattern = self._copy(kernel)
        return lambda: pattern._copy(kernel)

    @property
    def may_have_written(self) -> bool:
        journal = self.process.kernel.files.journal
        return journal is None or bool(journal.suspects)

    def execute(self, job: Job) -> int:
        def main(process: Process) -> int:
            return self.bash.run_turn(job.command)

        status = run_job(job, self.process, self.terminal, main, stays=True)
        with self.process.kernel.turn:
            try:
                self._footprint.update(self.bash, self.process.fds)
            except LimitExceeded as reason:
                self._start_afresh()
                job.notice = f"The shell was restarted and lost its variables: {reason}."
                return 128 + SIGKILL
        return status

    def _start_afresh(self) -> None:
        """In the same directory. Its background jobs run on."""
        old = self.process
        old.exit(128 + SIGKILL)
        self._footprint.clear()
        self.process = Process(old.kernel, old.argv, self._first_env, old.cwd, pid=old.pid)
        for process in old.kernel.processes.values():
            if process.parent is old:
                process.parent = self.process
        self.terminal, self.bash = Terminal(self.process), Bash(self.process)

    def close(self) -> None:
        with self.process.kernel.turn:
            for process in self.process.descendants():
                process.signal(SIGKILL)
            self.process.exit(0)
            self._footprint.clear()


class MemoryRuntime(runtime.Runtime):
    name = "memory"

    def __init__(self, kernel: Kernel, env: dict[str, str], workdir: str) -> None:
        super().__init__()
        self.kernel = kernel
        self.id = f"memory:{next(sandbox_numbers)}"
        self.env = env
        self.workdir = workdir

    def mount(self, mounts: tuple[Mount, ...]) -> None:
        self.mounts = mounts
        for mount in mounts:
            from .mounts import store_for

            self.kernel.files.mount(mount.target, store_for(mount))
        self._calls().makedirs(self.workdir)

    def add_lazy_file(self, path: str, file: LazyFile) -> None:
        from .stores import LazyStore

        self.write(path, b"")
        self.kernel.files.graft(self._calls().realpath(path), Stored(LazyStore(file), "", S_IFREG))

    def frozen(self) -> Kernel:
        """A private copy of the machine's files, to read without holding the turn."""
        with self.kernel.turn:
            return self.kernel.fork()

    def own_home(self) -> str | None:
        home = posixpath.normpath(self.env["HOME"])
        return home if home.startswith("/") and home != "/" else None

    def freeze(self) -> Kernel:
        return self.frozen()

    def compare(self, root: str, before: object, after: object) -> runtime.Touched:
        from .checkpoints import Touched

        if not (isinstance(before, Kernel) and isinstance(after, Kernel)):
            raise Unsupported("this checkpoint is from another sandbox; use a snapshot")
        return Touched(root, before, after)

    def scan(self, root: str, since_ns: int = 0) -> tuple[int, dict[str, tuple[int, ...]]]:
        from .checkpoints import scan

        with self.kernel.turn:
            return time_ns(), scan(self.kernel.files, root, since_ns)

    @property
    def may_have_written(self) -> bool:
        """Whether `written` has anything to do."""
        journal = self.kernel.files.journal
        return journal is None or bool(journal.suspects)

    def written(self) -> list[str]:
        if not self.may_have_written:
            return []
        with self.kernel.turn:
            files = self.kernel.files
            if files.journal is None:
                calls = self._calls()
                there = calls.exists(self.workdir)
                files.journal = Journal(calls.realpath(self.workdir) if there else self.workdir)
            return files.journal.take(files)

    def read_paths(self, root: str, paths: list[str]) -> Iterator[TreeEntry]:
        from .checkpoints import read_paths

        return read_paths(self.frozen(), root, paths)

    def fork(self) -> MemoryRuntime:
        twin = MemoryRuntime(self.frozen(), self.env, self.workdir)
        twin.mounts = self.mounts
        return twin

    def _calls(self, umask: int = 0o022) -> Process:
        """A process that never runs, through which to make file calls while holding the turn."""
        return Process(self.kernel, ["anyshell"], self.env, "/", umask, pid=1)

    def new_process(self, cwd: str | None = None, env: dict[str, str] | None = None) -> Process:
        with self.kernel.turn:
            variables = {**self.env, "PWD": cwd or self.workdir, **(env or {})}
            process = Process(self.kernel, ["bash"], variables, "/")
            try:
                process.chdir(cwd or self.workdir)
            except OSError:
                if cwd is not None:
                    raise
                # A command removed or locked the working directory; later ones must still run.
                with suppress(OSError):
                    process.makedirs(self.workdir)
                process.cwd = self.workdir
            return process

    def execute(self, job: Job) -> int:
        process = self.new_process(job.cwd, job.env)
        main = self._shell(job) if job.language is None else self._interpreter(job, process)
        return run_job(job, process, Terminal(process), main, stays=False)

    def _shell(self, job: Job) -> Main:
        return lambda process: Bash(process).run(job.command)

    def _interpreter(self, job: Job, process: Process) -> Main:
        language = job.language or ""
        with self.kernel.turn:
            if process.which(language) is None:
                raise UnknownLanguage(
                    f"there is no {language!r} on this sandbox's PATH; "
                    "it has python3 and bash, and other runtimes have real programs"
                )

        def main(process: Process) -> int:
            code, program = process.input_from(to_bytes(job.command)), [language]
            if language.startswith("python") and (names := self.kernel.options.get("preload")):
                program.append(f"-Xpreload={','.join(names)}")
            if job.stdin is None and language not in ("bash", "sh"):
                process.set_fd(0, code)
                return process.exec([*program, "-"] if language.startswith("python") else program)
            process.set_fd(3, code)
            return process.exec([*program, "/dev/fd/3"])

        return main

    def open_shell(self) -> MemoryShell:
        process = self.new_process()
        with self.kernel.turn:
            return MemoryShell(process)

    def read(self, path: str) -> Iterator[bytes]:
        with self.kernel.turn:
            return files.content(files.open_regular(self._calls(), path))

    def write(self, path: str, data: bytes) -> None:
        with self.kernel.turn:
            files.write(self._calls(), path, data)

    def write_chunks(self, path: str, chunks: Iterable[bytes]) -> None:
        files.write_chunks(self._calls(), path, chunks)

    def stat(self, path: str, follow: bool) -> FileInfo:
        with self.kernel.turn:
            return files.info(path, self._calls().stat(path, follow))

    def list_dir(self, path: str) -> list[FileInfo]:
        with self.kernel.turn:
            return [files.info(entry.path, entry.lstat()) for entry in self._calls().scandir(path)]

    def make_dir(self, path: str) -> None:
        with self.kernel.turn:
            self._calls().makedirs(path)

    def remove(self, path: str) -> None:
        with self.kernel.turn:
            calls = self._calls()
            path = path.rstrip("/") or "/"
            if calls.kind(path, False) == S_IFDIR:
                path = calls.realpath(path)
                workdir = calls.realpath(self.workdir) if calls.exists(self.workdir) else ""
                if is_within(workdir, path):
                    raise ValueError(f"refusing to remove {path}: it holds the working directory")
            files.remove(calls, path)

    def read_tree(self, path: str) -> Iterator[TreeEntry]:
        return files.read_tree(Process(self.frozen(), ["anyshell"], {}, "/"), path)

    def write_tree(self, path: str, entries: Iterable[TreeEntry]) -> None:
        with self.kernel.turn:
            files.write_tree(self._calls(umask=0), path, entries)

    def describe(self) -> Description:
        with self.kernel.turn:
            calls = self._calls()
            programs = tuple(name for name in NOTABLE_PROGRAMS if calls.which(name))
        note = (
            "This is an in-memory Unix with the usual GNU commands and git. It has no compiler or "
            "apt. python3 has the standard library, and pip installs pure-Python packages. A "
            "server started with & can be reached on localhost."
        )
        options = self.kernel.options
        return Description(
            "bash", programs, str(options["network"] or "none"), (note, *options["notes"])
        )

    def close(self) -> None:
        self.kernel.halt()

    def __del__(self) -> None:
        self.kernel.halt()
