"""The `bash` tool's shell, whose state the other tools of its set start from."""

from __future__ import annotations

import os
import re
from _thread import RLock
from typing import Any

from anyshell.sandbox.cancellation import acquire
from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.sandbox.results import Result
from anyshell.sandbox.session import Session, quote

_MAY_ASSIGN = re.compile(r"=|\b(export|declare|typeset|unset|read|for|printf|getopts)\b")
# After one of these, any word may be the name of something that assigns.
_MAY_DEFINE = re.compile(
    r"\b(source|eval|function|alias|trap)\b|\(\s*\)|(^|[;&|({\n]|then|do|else)\s*\.\s"
)
_SHELLS_OWN = frozenset({"_", "OLDPWD", "PWD", "SHLVL"})


class SharedShell:
    """Asking the shell for its variables takes time, so it is asked only when they may differ."""

    def __init__(self) -> None:
        self.session: Session | None = None
        self.has_tool = self.is_ready = False
        self._lock: Any = RLock()
        self._exported: dict[str, str] = {}
        self._usual: dict[str, str] | None = None
        self._unread: list[str] = []
        """The commands that have run since the variables were read."""
        self._has_definitions = False
        self._generation = self._status = 0
        self._held: Result | None = None
        """What background jobs printed while the shell was asked."""

    def open(self, sandbox: RestrictedSandbox) -> Session:
        self.session = self.session or sandbox.session()
        return self.session

    def run(self, sandbox: RestrictedSandbox, command: str, **options: Any) -> Result:
        try:
            acquire(self._lock)
            self._has_definitions |= len(self._unread) > 64
            self._unread = [command] if self._has_definitions else [*self._unread, command]
            result = self.open(sandbox).run(command, **options)
            self._status, held, self._held = result.exit_code, self._held, None
        finally:
            try:
                self._lock.release()
            except RuntimeError:
                pass  # it was stopped while it waited
        return _joined(held, result) if held else result

    def forget(self) -> None:
        """For a shell that starts afresh."""
        self._exported, self._status = {}, 0

    def exported(self, sandbox: RestrictedSandbox) -> dict[str, str]:
        """The variables that it exports and a new shell does not. While it is busy, as before."""
        if not self.has_tool or not self._lock.acquire(blocking=False):
            return self._exported
        try:
            sessions, commands = sandbox._sessions, "\n".join(self._unread)
            was_restored = sessions.inherited and sessions.generation != self._generation
            if was_restored or sessions.generation != self._generation:
                self.forget()
            self._has_definitions |= bool(was_restored or _MAY_DEFINE.search(commands))
            if was_restored or (
                commands and (self._has_definitions or _MAY_ASSIGN.search(commands))
            ):
                self._exported = self._ask(sandbox)
            self._unread, self._generation = [], sessions.generation
            return self._exported
        finally:
            self._lock.release()

    def _ask(self, sandbox: RestrictedSandbox) -> dict[str, str]:
        if self._usual is None:
            self._usual = _variables(sandbox.run("command -p env -0").stdout_bytes)
        # Through a file, since the model may have redirected the shell's own output.
        path = f"{sandbox.scratch_dir}/.anyshell-variables-{os.urandom(8).hex()}"
        status = f"(\\exit {self._status}) && :;" if self._status else ""
        script = f"{{ (umask 77; \\command -p env -0 >|{quote(path)}) || :; {status} }} 2>/dev/null"
        printed = self.open(sandbox).run(script)
        self._held = _joined(self._held, printed) if self._held else printed
        try:
            now = _variables(sandbox.read_bytes(path))
            sandbox.remove(path)
        except OSError:  # the disk is full, which must not stop the code that would clear it
            return self._exported
        return dict(now.items() - self._usual.items())


def _variables(listing: bytes) -> dict[str, str]:
    pairs = (entry.partition("=") for entry in os.fsdecode(listing).split("\0"))
    return {name: value for name, _, value in pairs if name and name not in _SHELLS_OWN}


def _joined(first: Result, second: Result) -> Result:
    return second._replace(
        stdout_bytes=first.stdout_bytes + second.stdout_bytes,
        stderr_bytes=first.stderr_bytes + second.stderr_bytes,
        notice=f"{first.notice} {second.notice}".strip(),
    )
