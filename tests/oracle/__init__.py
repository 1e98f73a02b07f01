"""Compares a script in memory with the same script in real bash and the GNU programs.

The real results are recorded, so the comparisons run on any machine. `pytest --oracle=record PATH`
records them, and CI confirms them with `--oracle=live`.

Our side runs once, always. A script whose real outcome varies says `# races`, and only then does
the real side get further tries.
"""

import os

import pytest

import anyshell

from . import records, reference
from .reference import Outcome, as_bytes, require_real

__all__ = ["Outcome", "assert_same", "ours", "real", "require_real"]

_TRIES_IN_A_RACE = 10


def ours(script, files=None, stdin=None, timeout=60):
    with anyshell.open("memory", files=files) as box:
        result = box.run(script, stdin=stdin, timeout=timeout, max_output=None)
    return Outcome(result.stdout_bytes, result.stderr_bytes, result.exit_code)


def real(script, files=None, stdin=None, timeout=60, *, needs=(), agrees=None, title=None):
    """`needs` are programs beyond bash and coreutils. `agrees` judges an outcome of a race."""
    key = records.key_of(script, files, stdin)
    if records.mode == "recorded":
        if recorded := records.find(key):
            return recorded
        if os.environ.get("CI"):
            pytest.fail("the real result is not recorded: run this test with --oracle=record")
    require_real(*needs)
    races = agrees and b"# races" in as_bytes(script) + as_bytes(stdin or "")
    for _ in range(_TRIES_IN_A_RACE if races else 1):
        outcome = reference.run(script, files, stdin, timeout)
        if races and agrees(outcome):
            break
    if records.mode == "record":
        records.add(key, title or script, outcome)
    return outcome


def assert_same(script, files=None, stdin=None, *, stderr=True, needs=()):
    """Standard output, exit status and, unless `stderr` is false, the error messages agree."""
    got = ours(script, files, stdin)

    def agrees(want):
        return (got if stderr else got._replace(stderr=want.stderr)) == want

    want = real(script, files, stdin, needs=needs, agrees=agrees)
    if not agrees(want):
        shown = [[repr(part)[2:-1].split("\\n") for part in side[:2]] for side in (got, want)]
        assert shown[0][0] == shown[1][0], got.stderr
        assert got.exit_code == want.exit_code, got.stderr
        assert shown[0][1] == shown[1][1]
        pytest.fail(f"{got} is not {want}")
