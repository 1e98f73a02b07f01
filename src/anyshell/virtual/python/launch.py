"""Starts a new interpreter as a process, and takes it from its first line to its exit."""

from __future__ import annotations

from typing import Any

from ..kernel import Process
from .calls import CALLS
from .calls.services import Launch
from .engine import Image
from .interpreter import Interpreter, Thread


def launch(process: Process, image: Image, settings: dict[str, Any]) -> int:
    """`settings` are what `guest.startup` reads."""
    interpreter = Interpreter(process, image, CALLS)
    state = interpreter.part(Launch)
    state.settings = settings
    status = interpreter.run(lambda thread: _run_program(thread, settings.get("config", {})))
    return status if state.successor is None else state.successor(process)


def _run_program(thread: Thread, config: dict[str, int]) -> None:
    call, addresses = thread.instance.call, thread.interpreter.image.addresses
    for name, value in config.items():
        thread.memory.put(thread.scratch, name.encode() + b"\0")
        call("PyConfig_Set", thread.scratch, call("PyLong_FromLong", value))
    call("run_program", addresses["begin"], addresses["conclude"], addresses["shut_down"])
