"""The runtime interface on the in-memory kernel."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from stat import S_IFDIR

from ...errors import UnknownLanguage
from ...sandbox import runtime
from ...sandbox.execution import to_bytes
from ...sandbox.job import SIGKILL, Job
from ...sandbox.results import NOTABLE_PROGRAMS, Description, FileInfo
from ...sandbox.settings import Mount
from ...sandbox.trees import TreeEntry
from ...virtual.kernel import Kernel, Main, Process
from ...virtual.kernel.host import HostStore
from . import files
from .calls import Terminal, run_job

_numbers = count(1)


class MemoryShell(runtime.Shell):
    def __init__(self, process: Process) -> None:
        from ...virtual.bash import Shell

        self.process = process
        self.terminal = Terminal(process)
        self.bash = Shell(process)

    def execute(self, job: Job) -> int:
        def main(process: Process) -> int:
            return self.bash.run_turn(job.command)

        return run_job(job, self.process, self.terminal, main, stays=True)

    def close(self) -> None:
        with self.process.kernel.turn:
            for process in self.process.descendants():
                process.signal(SIGKILL)
            self.process.exit(0)


class MemoryRuntime(runtime.Runtime):
    name = "memory"

    def __init__(self, kernel: Kernel, env: dict[str, str], workdir: str) -> None:
        super().__init__()
        self.kernel = kernel
        if not workdir.startswith("/"):
            raise ValueError(f"workdir must be an absolute path, not {workdir!r}")
        self.id = f"memory:{next(_numbers)}"
        self.env = env
        self.workdir = posixpath.normpath(workdir)

    def mount(self, mounts: tuple[Mount, ...]) -> None:
        self.mounts = mounts
        for source, target, mode in mounts:
            store = HostStore(
                source, copy_on_write=mode == "copy-on-write", read_only=mode == "read-only"
            )
            self.kernel.files.mount(target, store)
        self._calls().makedirs(self.workdir)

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
        from ...virtual.bash import Shell

        return lambda process: Shell(process).run(job.command)

    def _interpreter(self, job: Job, process: Process) -> Main:
        language = job.language or ""
        with self.kernel.turn:
            if process.which(language) is None:
                raise UnknownLanguage(
                    f"there is no {language!r} on this sandbox's PATH; "
                    "it has python3 and bash, and other runtimes have real programs"
                )

        def main(process: Process) -> int:
            code = process.input_from(to_bytes(job.command))
            if job.stdin is None and language not in ("bash", "sh"):
                process.set_fd(0, code)
                return process.exec(
                    [language, "-"] if language.startswith("python") else [language]
                )
            process.set_fd(3, code)
            return process.exec([language, "/dev/fd/3"])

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
                if path == "/" or f"{workdir}/".startswith(path + "/"):
                    raise ValueError(f"refusing to remove {path}: it holds the working directory")
            files.remove(calls, path)

    def read_tree(self, path: str) -> Iterator[TreeEntry]:
        with self.kernel.turn:
            frozen = self.kernel.fork()
        return files.read_tree(Process(frozen, ["anyshell"], {}, "/"), path)

    def write_tree(self, path: str, entries: Iterable[TreeEntry]) -> None:
        with self.kernel.turn:
            files.write_tree(self._calls(umask=0), path, entries)

    def describe(self) -> Description:
        with self.kernel.turn:
            calls = self._calls()
            programs = tuple(name for name in NOTABLE_PROGRAMS if calls.which(name))
        note = (
            "This is an in-memory Unix with the usual GNU commands. It has no git, compiler or "
            "package manager, and python3 has the standard library."
        )
        return Description("bash", programs, "none", (note,))

    def close(self) -> None:
        self.kernel.halt()

    def __del__(self) -> None:
        self.kernel.halt()
