"""What CPython needs on each of its threads."""

from __future__ import annotations

from anyshell.virtual.wasm.interpreter import Thread

MAIN_STACK = 4 << 20

# A thread's block holds its values for pthread keys, its scratch space, a margin, and its stack.
_SCRATCH = 512
_STACK = 1 << 16
_EVAL_BREAKER = 12  # its offset in PyThreadState
_DROP_THE_LOCK = 1


def enter(thread: Thread, block: int, size: int) -> None:
    thread.memory.put(block, bytes(_SCRATCH))
    thread.scratch = block + _SCRATCH
    identity = 0 if thread.is_main else block
    thread.instance.call("enter_thread", identity, block + _STACK, size - _STACK - 16)


def enter_main(thread: Thread) -> None:
    enter(thread, thread.interpreter.image.addresses["main_thread"], MAIN_STACK)


def ask_to_yield(thread: Thread) -> None:
    """As a thread that waits for the global lock would."""
    (state,) = thread.memory.load("<i", thread.interpreter.image.addresses["_Py_tss_tstate"])
    if state:
        thread.memory.view[state + _EVAL_BREAKER] |= _DROP_THE_LOCK
        thread.asked_to_yield = True
