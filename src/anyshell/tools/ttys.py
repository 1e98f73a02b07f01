"""Runs a command on a terminal of its own, for programs that behave differently without one."""

from __future__ import annotations

from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.sandbox.session import quote

INTERRUPT, END_OF_INPUT = "\x03", "\x04"

_RELAY = """
import os, pty, sys
status = pty.spawn(sys.argv[1:])
sys.exit(128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))
"""


def has_terminals(sandbox: RestrictedSandbox) -> bool:
    return not sandbox.run(on_a_terminal("[ -t 1 ]")).exit_code


def on_a_terminal(command: str) -> str:
    """It is a dumb one, since a model reads lines and not a screen."""
    script = f"stty rows 40 cols 120 2>/dev/null; export TERM=dumb; {command}"
    return (
        f'exec python3 -I -S -c {quote(_RELAY)} "$(command -v bash || echo sh)" -c {quote(script)}'
    )
