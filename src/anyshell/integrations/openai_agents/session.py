"""A sandbox of ours as the SDK's sandbox session."""

from __future__ import annotations

import io
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from time import monotonic
from typing import IO, Literal, cast

from agents.sandbox import errors
from agents.sandbox.session import pty_types
from agents.sandbox.session.base_sandbox_session import BaseSandboxSession
from agents.sandbox.session.pty_types import PtyExecUpdate
from agents.sandbox.session.sandbox_session_state import SandboxSessionState
from agents.sandbox.types import ExecResult, User

from anyshell.errors import SandboxUnavailable, Unsupported
from anyshell.integrations.common import marked
from anyshell.sandbox import tar_tree
from anyshell.sandbox.aio import in_thread, made_in_thread
from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.execution import to_bytes
from anyshell.sandbox.job import DEFAULT_MAX_OUTPUT, Capture
from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.sandbox.running import RunningCommand
from anyshell.sandbox.trees import is_within
from anyshell.tools import terminal, ttys

_SIGINT = 2
_MOST_OUTPUT = 256 << 20
_NO_TERMINAL = b"[This sandbox has no terminals, so the command has pipes.]\n"


class AnyshellSessionState(SandboxSessionState):
    type: Literal["anyshell"] = "anyshell"
    root_is_workdir: bool = True
    """The root follows the sandbox's working directory, which may be a new temporary one."""


def _script(command: tuple[str | Path, ...] | list[str]) -> str:
    """The SDK's `sh -lc` would give a model that writes bash a plain sh, and reset the PATH."""
    match words := [*map(str, command)]:
        case ["sh" | "bash" | "/bin/bash", "-lc" | "-c", script]:
            return str(script)
    return f"exec {shlex.join(words)}"


def _as_ourselves(user: str | User | None) -> None:
    if user is not None:
        raise Unsupported("an anyshell sandbox has one user; leave out run_as")


class AnyshellSession(BaseSandboxSession):
    state: AnyshellSessionState

    def __init__(
        self,
        state: AnyshellSessionState,
        source: RestrictedSandbox | Callable[[], Sandbox],
    ) -> None:
        """Given a function, it opens the sandbox when it starts and closes it when it ends."""
        self.state = state
        self._open = None if isinstance(source, RestrictedSandbox) else source
        self._box = source if isinstance(source, RestrictedSandbox) else None
        self._is_started = False
        self._env: dict[str, str] = {}
        self._commands: dict[int, tuple[RunningCommand, bool]] = {}

    @property
    def sandbox(self) -> RestrictedSandbox:
        if self._box is None:
            raise SandboxUnavailable("this session has not been started, or has ended")
        return self._box

    async def _ensure_backend_started(self) -> None:
        state = self.state
        self._set_start_state_preserved(self._box is not None and state.workspace_root_ready)
        if self._box is None and self._open is not None:
            self._box = await made_in_thread(self._open)
        if state.root_is_workdir and state.manifest.root != self.sandbox.workdir:
            state.manifest = state.manifest.model_copy(update={"root": self.sandbox.workdir})
        await self.sandbox.aio.make_dir(state.manifest.root)
        self._env = await state.manifest.environment.resolve()

    async def _after_start(self) -> None:
        self._is_started = True

    async def _after_start_failed(self) -> None:
        await self._shutdown_backend()

    async def _shutdown_backend(self) -> None:
        self._is_started = False
        if self._open is not None and isinstance(self._box, Sandbox):
            box, self._box = self._box, None
            await box.aio.close()

    async def running(self) -> bool:
        return self._is_started and not self.sandbox._runtime.closed

    async def _exec_internal(
        self, *command: str | Path, timeout: float | None = None
    ) -> ExecResult:
        with _as_transport_error(command):
            result = await self.sandbox.aio.run(
                _script(command),
                cwd=self.state.manifest.root,
                env=self._env,
                timeout=timeout,
                max_output=_MOST_OUTPUT,
            )
        if result.timed_out:
            raise errors.ExecTimeoutError(command=command, timeout_s=timeout)
        if result.truncated:
            message = f"the command printed more than {_MOST_OUTPUT >> 20} MiB"
            raise errors.ExecTransportError(command=command, message=message)
        return ExecResult(
            stdout=result.stdout_bytes, stderr=result.stderr_bytes, exit_code=result.exit_code
        )

    async def read(self, path: Path, *, user: str | User | None = None) -> io.IOBase:
        _as_ourselves(user)
        try:
            return io.BytesIO(await self.sandbox.aio.read_bytes(self.normalize_path(path)))
        except FileNotFoundError as error:
            raise errors.WorkspaceReadNotFoundError(path=path, cause=error) from error
        except OSError as error:
            raise errors.WorkspaceArchiveReadError(path=path, cause=error) from error

    async def write(self, path: Path, data: io.IOBase, *, user: str | User | None = None) -> None:
        _as_ourselves(user)
        target = self.normalize_path(path, for_write=True)
        try:
            await in_thread(lambda: self.sandbox.write_bytes(target, to_bytes(data.read())))
        except OSError as error:
            raise errors.WorkspaceArchiveWriteError(path=target, cause=error) from error

    async def _write_with_execute_bits(
        self,
        path: Path,
        data: io.IOBase,
        *,
        execute_bits: int,
        checksum: str,
        user: str | User | None = None,
    ) -> None:
        """The SDK's own way needs /proc, and guards against other users, of whom there are none."""
        await self.write(path, data, user=user)
        target = self.normalize_path(path, for_write=True)
        mode = (await self.sandbox.aio.stat(target)).mode | execute_bits
        if not (await self._exec_internal("chmod", f"{mode:o}", target)).ok():
            raise errors.WorkspaceArchiveWriteError(path=target)

    async def persist_workspace(self) -> io.IOBase:
        root = self.state.manifest.root
        skipped = [path.as_posix() for path in self._persist_workspace_skip_relpaths()]

        def pack() -> io.IOBase:
            entries = self.sandbox._runtime.read_tree(root)
            kept = (it for it in entries if not any(is_within(it.path, at) for at in skipped))
            archive = TemporaryFile()  # noqa: SIM115  (the SDK closes it)
            archive.writelines(chain(tar_tree.pack(kept), [tar_tree.END]))
            archive.seek(0)
            return cast(io.IOBase, archive)

        try:
            return await in_thread(pack)
        except OSError as error:
            raise errors.WorkspaceArchiveReadError(path=Path(root), cause=error) from error

    async def hydrate_workspace(self, data: io.IOBase) -> None:
        from tarfile import TarError

        root, entries = self.state.manifest.root, tar_tree.unpack(cast(IO[bytes], data))
        try:
            await in_thread(self.sandbox._runtime.write_tree, root, entries)
        except (OSError, ValueError, TarError) as error:
            raise errors.WorkspaceArchiveWriteError(path=Path(root), cause=error) from error

    def _should_compute_snapshot_fingerprint_on_persist(self) -> bool:
        """It would read every file again, to spare a restore that a new sandbox always needs."""
        return False

    def supports_pty(self) -> bool:
        """Without it, the SDK's shell tool kills any command that takes over ten seconds."""
        return True

    async def pty_exec_start(
        self,
        *command: str | Path,
        timeout: float | None = None,
        shell: bool | list[str] = True,
        user: str | User | None = None,
        tty: bool = False,
        yield_time_s: float | None = None,
        max_output_tokens: int | None = None,
    ) -> PtyExecUpdate:
        script = _script(self._prepare_exec_command(*command, shell=shell, user=user))
        if len(self._commands) >= pty_types.PTY_PROCESSES_MAX:
            ended = [
                number for number, (it, _) in self._commands.items() if it.exit_code is not None
            ]
            self._commands.pop([*ended, *self._commands][0])[0].kill()
        with _as_transport_error(command):
            has_tty = tty and await in_thread(ttys.has_terminals, self.sandbox)
            running = self.sandbox.spawn(
                ttys.on_a_terminal(script) if has_tty else script,
                cwd=self.state.manifest.root,
                env=self._env,
                stdin=None if tty else b"",
                timeout=timeout,
                max_output=0,
            )
            number = pty_types.allocate_pty_process_id(set(self._commands))
            self._commands[number] = running, has_tty
            wait = pty_types.clamp_pty_yield_time_ms(int(1000 * (yield_time_s or 10)))
            note = _NO_TERMINAL if tty and not has_tty else b""
            return await in_thread(self._update, number, wait / 1000, max_output_tokens, note)

    async def pty_write_stdin(
        self,
        *,
        session_id: int,
        chars: str,
        yield_time_s: float | None = None,
        max_output_tokens: int | None = None,
    ) -> PtyExecUpdate:
        running, has_tty = self._resolve_pty_session_entry(
            pty_processes=self._commands, session_id=session_id
        )
        note = b""
        if chars == ttys.INTERRUPT and not has_tty:
            running.signal(_SIGINT)
        elif chars == ttys.END_OF_INPUT and not has_tty:
            running.close_stdin()
        elif chars:
            try:
                await running.aio.write(chars)
            except BrokenPipeError:
                note = b"[It takes no input. To write to a command, start it with tty.]\n"
        wait = pty_types.resolve_pty_write_yield_time_ms(
            yield_time_ms=int(1000 * (yield_time_s or 0)), input_empty=not chars
        )
        return await in_thread(self._update, session_id, wait / 1000, max_output_tokens, note)

    def _update(
        self, number: int, seconds: float, tokens: int | None, note: bytes
    ) -> PtyExecUpdate:
        (running, has_tty), deadline = self._commands[number], monotonic() + seconds
        output, status = Capture(DEFAULT_MAX_OUTPUT), None
        output.add(note)
        while status is None and (left := deadline - monotonic()) > 0:
            status = running.exit_code  # asked first, so that the last of its output is taken
            for chunk in running.read(left):
                output.add(chunk.text.encode())
        if status is not None:
            self._commands.pop(number, None)
        text = terminal.as_shown(marked(*output.value()))
        text = text.replace("\r\n", "\n") if has_tty else text
        text, count = pty_types.truncate_text_by_tokens(text, tokens)
        return PtyExecUpdate(number if status is None else None, text.encode(), status, count)

    async def pty_terminate_all(self) -> None:
        while self._commands:
            running = self._commands.popitem()[1][0]
            with suppress(SandboxUnavailable):
                await running.aio.__aexit__()


@contextmanager
def _as_transport_error(command: tuple[str | Path, ...]) -> Iterator[None]:
    try:
        yield
    except (SandboxUnavailable, OSError) as error:
        raise errors.ExecTransportError(command=command, cause=error) from error
