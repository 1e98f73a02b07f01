"""What the tests share. None waits longer than it must, or assumes that the machine is quick."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from time import monotonic, sleep
from typing import Any, ClassVar, TypeVar

import pytest

from anyshell.sandbox.base import Sandbox

T = TypeVar("T")

PATIENCE = 30.0
"""A timeout for what should end at once. What the tests leave running lasts longer."""
AWKWARD = "a b'c\"d $(touch pwned) `touch pwned`;*\\é\n-x"
HEARTBEAT = "n=0; while [ $n -lt 1200 ]; do echo . >> beats; sleep 0.05; n=$((n+1)); done"
FIRST_BEAT = "until [ -s beats ]; do sleep 0.02; done; echo started"


class Suite:
    large_file: ClassVar[int] = 20 << 20
    """The size of the largest file to move, in bytes."""
    flood: ClassVar[int] = 60 << 20
    """How much output a command floods the caller with, in bytes."""
    has_bash: ClassVar[bool] = True
    has_python: ClassVar[bool] = True
    has_git: ClassVar[bool] = False
    disposable: ClassVar[bool] = False
    """Nothing outside the working directory matters, so the guard on `remove("/")` can be tried."""

    def open_sandbox(self, **options: Any) -> Sandbox:
        """A new sandbox. The options may be `files`, `env` and `mounts`."""
        raise NotImplementedError

    def kill_sandbox(self, box: Sandbox) -> None:
        """Ends a sandbox behind its client's back. By default it is merely closed."""
        box.close()

    @pytest.fixture
    def box(self) -> Iterator[Sandbox]:
        with self.open_sandbox() as sandbox:
            yield sandbox


def until(condition: Callable[[], object]) -> None:
    deadline = monotonic() + PATIENCE
    while not condition():
        assert monotonic() < deadline, "it never happened"
        sleep(0.02)


def timed(call: Callable[[float], T], sign: str = "started") -> T:
    """The outcome of `call(timeout)`, with the shortest timeout in which it printed `sign`."""
    for timeout in (0.3, 1, 3, 10):
        began = monotonic()
        outcome = call(timeout)
        assert monotonic() - began < timeout + PATIENCE / 2, "the timeout came far too late"
        if sign in repr(outcome):
            break
    return outcome


def assert_heartbeat_stopped(box: Sandbox) -> None:
    before = box.stat("beats").size
    sleep(0.25)
    assert box.stat("beats").size == before, "a process survived"


def assert_heartbeat_goes_on(box: Sandbox) -> None:
    until(lambda: box.exists("beats"))
    before = box.stat("beats").size
    until(lambda: box.stat("beats").size > before + 4)
