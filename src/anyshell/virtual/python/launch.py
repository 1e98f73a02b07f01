"""Starts a new interpreter as a process, and takes it from its first line to its exit."""

from __future__ import annotations

from typing import Any

from anyshell.virtual.kernel import Process
from anyshell.virtual.kernel.signals import SIGINT, SIGPIPE
from anyshell.virtual.wasm.engine import Image
from anyshell.virtual.wasm.interpreter import Interpreter, Thread

from .calls import CALLS
from .calls.services import Launch
from .images import warm_start
from .threads import ask_to_yield, enter_main


def launch(process: Process, image: Image, settings: dict[str, Any]) -> int:
    """`settings` are what `guest.startup` reads."""
    saved = warm_start(process, image, settings)
    interpreter = Interpreter(process, saved.image if saved else image, CALLS)
    state = interpreter.part(Launch)
    if saved:
        state.environment |= saved.environment
    state.settings = settings
    interpreter.ask_to_yield = ask_to_yield
    status = interpreter.run(_run_program, {SIGINT: interpreter.note_signal, SIGPIPE: None})
    return status if state.successor is None else state.successor(process)


def _run_program(thread: Thread) -> None:
    enter_main(thread)
    call, addresses = thread.instance.call, thread.interpreter.image.addresses
    call("run_program", addresses["begin"], addresses["conclude"], addresses["shut_down"])
