"""Carries a sandbox's shell from one `with` block to the next."""

from __future__ import annotations

from contextlib import suppress

from anyshell.errors import SandboxError
from anyshell.sandbox.job import SIGKILL
from anyshell.sandbox.runtime import Shell
from anyshell.sandbox.session import Session, Sessions
from anyshell.sandbox.shell_state import ShellState


class Succession:
    """A block's first session gets the last block's very shell, with its background jobs.

    Any other, or the first after a restart, gets a new shell in the same state.
    """

    def __init__(self, sessions: Sessions, state: ShellState | None) -> None:
        self._sessions, self._state = sessions, state
        self._waiting: Shell | None = None
        self._first: Shell | None = None
        self._opened: list[Shell] = []
        self._parting: ShellState | None = None
        sessions.on_close = self._closing
        sessions.inherit(self._open)

    def _open(self) -> Shell:
        runtime, state = self._sessions.runtime, self._state
        shell, self._waiting = self._waiting, None
        if shell is not None:
            self._first = shell
        else:
            shell = state.open_shell(runtime) if state else runtime.open_shell()
        self._opened.append(shell)
        return shell

    def _closing(self, session: Session) -> None:
        """Tools close their session as a run ends, which is before the block does."""
        shell = session._shell
        if self._sessions.latest is session:
            session.signal(SIGKILL)
            with suppress(SandboxError, OSError):
                self._parting = session.capture()
        elif shell is not None and shell is self._first and self._sessions.latest is None:
            self._waiting, session._shell = shell, None  # it was only asked for its state
        self._opened = [it for it in self._opened if it is not shell]

    def end_block(self) -> ShellState | None:
        sessions = self._sessions
        self._state, self._parting = self._parting or self._state, None
        if sessions.latest is not None or sessions.inherited != self._open:  # as after `restore`
            with sessions.stateful() as session:
                if session is None:
                    self._state = None
                else:
                    session.signal(SIGKILL)
                    # A full disk must not cost the files their save.
                    with suppress(SandboxError, OSError):
                        self._state = session.capture()
                self._opened += [self._waiting] if self._waiting else []
                self._waiting = session._shell if session else None
                if session is not None:
                    session._shell = None
        opened, self._opened, self._first = self._opened, [], None
        for shell in opened:
            if shell is not self._waiting:
                shell.close()
        sessions.inherit(self._open)
        return self._state
