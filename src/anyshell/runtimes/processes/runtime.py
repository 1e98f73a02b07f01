"""The runtime interface on a place that runs real processes."""

from __future__ import annotations

import os
import posixpath
import re
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from threading import Lock
from typing import TYPE_CHECKING

from anyshell.errors import SandboxError, SandboxUnavailable, Unsupported
from anyshell.sandbox.execution import to_bytes
from anyshell.sandbox.job import SIGKILL, Job
from anyshell.sandbox.results import NOTABLE_PROGRAMS, Description, FileInfo
from anyshell.sandbox.runtime import Runtime, Shell
from anyshell.sandbox.session import quote
from anyshell.sandbox.settings import Mount
from anyshell.sandbox.trees import TreeEntry, is_within

from . import handshake, monitoring, shipping, tunnels
from .connection import Connection
from .driver import Driver, Facts, Launch, Target
from .helper_driver import HelperDriver
from .scripts import SHELL
from .setup import WORKSPACE, Setup
from .shell import ProcessShell
from .transport import Transport

if TYPE_CHECKING:
    from anyshell.runtimes.network.proxy import Proxy
    from anyshell.sandbox.trees import Stamp

    from .mounting import Mounted

_LONGEST_ARGUMENT = 100_000
_PYTHON = re.compile(r"python(3(\.\d+)?)?")
_RUN_FILE = (
    "import sys; sys.argv[0] = '-'; "
    "exec(compile(__import__('pathlib').Path(sys.argv.pop()).read_bytes(), '<stdin>', 'exec'))"
)


class _Link:
    """The place and its driver. It is apart from the runtime, so that it can end after that."""

    def __init__(self, transport: Transport, setup: Setup) -> None:
        self.transport, self.setup = transport, setup
        self.workdir = transport.workdir
        self.current: Driver | None = None
        self._lock = Lock()
        self._owner = os.getpid()
        self._ended = False
        self.mounted: Mounted | None = None
        self.proxy: Proxy | None = None
        if setup.policy is not None:
            from anyshell.runtimes.network import proxy

            self.proxy = proxy.Proxy(setup.policy)

    def with_notice(self, execute: Callable[[Job], int], job: Job) -> int:
        """Runs a job, and explains failures that come of the sandbox and not of the command."""
        if self.mounted is not None:
            self.mounted.driver()
        status = execute(job)
        if self.mounted is not None and (why := self.mounted.explain(job)):
            job.stderr(why)
        if self.transport.hints:
            errors = job.last_errors()
            found = (hint for sign, hint in self.transport.hints.items() if re.search(sign, errors))
            job.notice = " ".join([job.notice, *found]).strip()
        if self.proxy is not None:
            job.notice = f"{job.notice} {self.proxy.notice()}".strip()
        return status

    def driver(self) -> Driver:
        """Connects again if the connection has dropped. What was running then has failed."""
        if os.getpid() != self._owner:
            raise self.transport.unavailable(
                "it belongs to the process that this one was forked from"
            )
        if (driver := self.current) is not None and driver.alive and not self._ended:
            return driver
        with self._lock:
            if self._ended:
                raise self.transport.unavailable("it is closed")
            if self.current is None or not self.current.alive:
                self.transport.prepare()
                self.current = self._furnished(self._connect(self.transport.resident))
            return self.current

    def _python_root(self, facts: Facts) -> str:
        return self.transport.python_root or f"{facts.scratch_dir}/.anyshell-python"

    def target_of(self, mount: Mount) -> str:
        if self.transport.private:
            return mount.target
        return f"{self.workdir}{mount.target.removeprefix(WORKSPACE)}"

    def _furnished(self, driver: Driver) -> Driver:
        if (provision := self.setup.provision) is not None:
            mounts = {self.target_of(mount): mount.source for mount in self.setup.mounts}
            try:
                provision.install(self._python_root(driver.facts), driver, mounts)
            except BaseException:
                self.current = self.current or driver  # so that closing removes its folders
                if self.current is not driver:
                    driver.close(kill=True, remove=[])
                raise
        return driver

    def _connect(self, with_helper: bool) -> Driver:
        transport, setup = self.transport, self.setup
        channel = transport.connect(SHELL)
        facts = handshake.greet(transport, channel, setup, self.workdir)
        self.workdir = facts.workdir
        abandoned = [facts.workdir] if setup.workdir is None and transport.is_host else []
        env = {**transport.env, **setup.env}
        if setup.provision is not None:
            env = env | setup.provision.env(self._python_root(facts), env.get("PATH", facts.path))
        if not (with_helper and facts.python):
            from .sh_driver import ShDriver

            if self.proxy is not None:
                channel.close()
                raise Unsupported(
                    f"a network policy needs Python 3.8 or later in this {transport.name} sandbox"
                )
            return ShDriver(transport, facts, env, channel, abandoned)
        settings = {
            **facts._asdict(),
            "env": env,
            "preload": setup.preload,
            "abandoned": abandoned,
            "guards_memory": transport.guards_memory,
            "supervised": transport.supervised,
            "limits": transport.helper_limits,
            "gateway": self.proxy and self.proxy.settings(),
        }
        connection = Connection(channel, transport.unavailable)
        with handshake.within_patience(channel):
            if connection.begin(shipping.shipment(facts.python, settings)):
                if self.proxy is not None:
                    tunnels.serve(connection, self.proxy)
                return HelperDriver(facts, connection)
        if transport.is_host:
            raise transport.unavailable(f"the helper did not start: {connection.failure}")
        driver = self._connect(with_helper=False)  # that Python is too old, or not whole
        for folder in facts.leftovers:
            with suppress(OSError):
                driver.remove(folder)
        return driver

    def end(self, *, stays: bool = False, destroy: bool = False) -> None:
        if os.getpid() != self._owner:
            return  # a fork of the client shares the place, and does not own it
        temporary = self.setup.workdir is None or (self.setup.temporary and destroy)
        remove = [self.workdir] if self.workdir and temporary and not stays else []
        if self.current is not None:
            with suppress(SandboxUnavailable):
                if stays:
                    self.transport.leave_running(self.current.facts.tag)
                elif destroy and self.current.facts.marks:
                    for tag in self.transport.take_left_running():
                        self.driver().signal(Target(0, tag), SIGKILL)
                if remove:
                    self.driver()
        self._ended = True
        try:
            if self.current is not None:
                self.current.close(kill=not stays, remove=remove)
        finally:
            (self.transport.destroy if destroy else self.transport.close)()


class ProcessRuntime(Runtime):
    def __init__(self, transport: Transport, setup: Setup) -> None:
        """Takes over the place: it is closed if this fails, or is dropped, or Python exits."""
        super().__init__()
        self.name, self.transport, self.setup = transport.name, transport, setup
        self._link = link = _Link(transport, setup)
        self._driver = link.driver
        self._finalizer = weakref.finalize(self, link.end)
        try:
            self.workdir = self._driver().facts.workdir
            transport.identify(self.workdir, setup.workdir is None or setup.temporary)
            self.id = transport.id or f"{transport.name}:{os.urandom(6).hex()}"
            self.mounts = tuple(map(self._placed, setup.mounts))
            self.owns_workdir = transport.private or setup.workdir is None or setup.temporary
            self._reader: Callable[[], Driver] = link.driver
            if self.mounts:
                from .mounting import Mounted

                mounted = Mounted(link.driver, self.mounts)
                for mount, asked in zip(self.mounts, setup.mounts, strict=True):
                    mounted.add(mount, in_place=asked in setup.in_place)
                link.mounted, self.surveys, self._reader = mounted, mounted.surveys, mounted.driver
            self._warm_up()
        except BaseException:
            with suppress(SandboxError):
                self.close()
            raise

    def _placed(self, mount: Mount) -> Mount:
        if self.transport.private:
            return mount
        # Nothing here is ours but a temporary folder, and a copy must overwrite nobody's files.
        if self.setup.workdir is not None or not is_within(mount.target, WORKSPACE):
            raise Unsupported(
                f"this {self.name} sandbox has no files of its own but a temporary working "
                f"directory: leave out `workdir`, and mount at or below {WORKSPACE}"
            )
        return mount._replace(target=self._link.target_of(mount))

    def _warm_up(self) -> None:
        if modules := self.setup.preload:
            if not isinstance(self._driver(), HelperDriver):
                raise Unsupported(f"this {self.name} sandbox cannot keep Python warm to preload")
            time.sleep(0.02)  # the helper distrusts an interpreter whose files are newer than this
            job = Job(f"import {', '.join(modules)}", language="python3")
            if (result := job.result(self.execute(job))).exit_code:
                raise ValueError(f"cannot preload: {result.stderr.strip().rpartition(chr(10))[2]}")

    @property
    def scratch_dir(self) -> str:  # type: ignore[override]
        return self._driver().facts.scratch_dir

    @property
    def connected(self) -> bool:
        """As far as is known without asking."""
        return self._link.current is not None and self._link.current.alive

    def disconnect(self) -> None:
        """Ends our processes there. The next call connects again."""
        if self._link.current is not None:
            self._link.current.close(kill=True, remove=[])

    def execute(self, job: Job) -> int:
        return self._link.with_notice(self._execute, job)

    def _execute(self, job: Job) -> int:
        driver = self._driver()
        launch = Launch([], driver.new_mark(), job.cwd, job.env, job.stdin is not None)
        with ExitStack() as files:
            if job.language is None:
                launch = launch._replace(argv=_shell_argv(driver, job.command, files))
            else:
                launch = _with_interpreter(driver, launch, job.language, job.command, files)
            return monitoring.run(driver, launch, job)

    def open_shell(self) -> Shell:
        return ProcessShell(self._driver, self._link.with_notice)

    def read(self, path: str) -> Iterator[bytes]:
        return self._reader().read(path)

    def write(self, path: str, data: bytes) -> None:
        self._driver().write(path, data)

    def write_chunks(self, path: str, chunks: Iterable[bytes]) -> None:
        self._driver().write_chunks(path, chunks)

    def stat(self, path: str, follow: bool) -> FileInfo:
        return self._driver().stat(path, follow)

    def list_dir(self, path: str) -> list[FileInfo]:
        return self._driver().list_dir(path)

    def make_dir(self, path: str) -> None:
        self._driver().make_dir(path)

    def remove(self, path: str) -> None:
        self._driver().remove(path)

    def read_tree(self, path: str) -> Iterator[TreeEntry]:
        masked = self._link.mounted.masked if self._link.mounted else []
        return self._reader().read_tree(path, _relative(masked, path))

    def scan(self, root: str, since_ns: int = 0) -> tuple[int, dict[str, Stamp]]:
        left_out = [mount.target for mount in self.mounts if mount.mode != "copy-on-write"]
        left_out += self._link.mounted.masked if self._link.mounted else []
        return self._reader().scan(root, since_ns, _relative(left_out, root))

    def written(self) -> list[str]:
        if self._stamps is None and (written := self._driver().written()) is not None:
            return written
        return super().written()

    def own_home(self) -> str | None:
        job = Job('[ -w "$HOME" ] && cd && pwd')
        home = job.result(self.execute(job)).stdout.removesuffix("\n")
        is_ours = self.transport.private or self.transport.has_own_home
        return home if is_ours and home.strip("/") else None

    def read_paths(self, root: str, paths: list[str]) -> Iterator[TreeEntry]:
        return self._driver().read_paths(root, paths)

    def write_tree(self, path: str, entries: Iterable[TreeEntry]) -> None:
        self._driver().write_tree(path, entries)

    def describe(self) -> Description:
        names = " ".join(NOTABLE_PROGRAMS)
        job = Job(f"for name in {names}; do command -v $name >/dev/null && echo $name; done")
        found = job.result(self.execute(job)).stdout.split()
        programs = tuple(name for name in NOTABLE_PROGRAMS if name in found)
        shell = "bash" if self._driver().facts.has_bash else "sh"
        network = str(self.setup.policy or self.transport.network)
        notes = self.transport.notes + (self.setup.provision.notes if self.setup.provision else ())
        return Description(shell, programs, network, notes)

    def sibling(self) -> Runtime:
        transport = self.transport.sibling()
        if transport.private:
            return ProcessRuntime(transport, self.setup)
        return ProcessRuntime(transport, self.setup._replace(workdir=None, temporary=False))

    def close(self) -> None:
        self._finalizer()

    def detach(self) -> None:
        self.transport.detach()
        self._finalizer.detach()
        self._link.end(stays=True)

    def destroy(self) -> None:
        self._finalizer.detach()
        self._link.end(destroy=True)


def _relative(paths: list[str], root: str) -> list[str]:
    root = posixpath.normpath(root)
    return [posixpath.relpath(it, root) for it in paths if it != root and is_within(it, root)]


def _shell_argv(driver: Driver, command: str, files: ExitStack) -> list[str]:
    command = command.replace("\0", "")  # as a shell does when it reads a script
    if len(data := to_bytes(command)) > _LONGEST_ARGUMENT:
        path = files.enter_context(monitoring.staged(driver, data))
        command = f'eval "$(command -p cat {quote(path)})"'
    if driver.facts.has_bash:
        # Without --norc, bash reads ~/.bashrc when it thinks that sshd started it.
        return [driver.facts.shell, "--norc", "-c", "--", command, "bash"]
    return [driver.facts.shell, "-c", f" {command}" if command[:1] in "-+" else command, "sh"]


def _with_interpreter(
    driver: Driver, launch: Launch, language: str, code: str, files: ExitStack
) -> Launch:
    """The code goes on standard input, unless that has another use."""
    data = to_bytes(code)
    python = _PYTHON.fullmatch(language) is not None
    if not launch.input and language not in ("bash", "sh"):
        return launch._replace(argv=[language, *["-"] * python], code=code, python=python)
    path = files.enter_context(monitoring.staged(driver, data))
    if python:
        return launch._replace(argv=[language, "-c", _RUN_FILE, path], code=code, python=True)
    return launch._replace(argv=[language, path])
