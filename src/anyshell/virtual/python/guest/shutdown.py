"""Ends a program as CPython does, but takes apart only what the program made."""

import _thread
import atexit
import gc
import io
import os
import signal
import sys
import weakref
from types import ModuleType, TracebackType
from typing import Any

from . import preloaded, startup
from .advice import advice_for
from .host import ask

_OUR_CODE = os.path.dirname(__file__)
_BUFFERED = frozenset({io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom})
_FLUSH_FAILED = 120

_exit = os._exit
_status = 0
_interrupted = False


def conclude(error: BaseException) -> None:
    """Deals with the exception that ended the program."""
    global _status, _interrupted
    _status = 1
    flush()
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            _status = (error.code or 0) & 0xFF
        elif sys.stderr is not None:
            print(error.code, file=sys.stderr)
    else:
        _interrupted = isinstance(error, KeyboardInterrupt)
        _hide_our_frames(error)
        vars(sys).update(last_exc=error, last_value=error, last_traceback=error.__traceback__)
        try:
            sys.excepthook(type(error), error, error.__traceback__)
        except SystemExit as request:
            return conclude(request)
        except BaseException as second:
            print("Error in sys.excepthook:", file=sys.stderr)
            _hide_our_frames(second)
            sys.__excepthook__(type(second), second, second.__traceback__)
            print("\nOriginal exception was:", file=sys.stderr)
            sys.__excepthook__(type(error), error, error.__traceback__)
    if advice := advice_for(error):
        flush()
        ask("report", advice)


def _hide_our_frames(error: BaseException) -> None:
    pending: list[BaseException | None] = [error]
    seen = set()
    while pending:
        if (current := pending.pop()) is None or id(current) in seen:
            continue
        seen.add(id(current))
        kept: list[TracebackType] = []
        entry = current.__traceback__
        while entry is not None:
            if not entry.tb_frame.f_code.co_filename.startswith(_OUR_CODE):
                kept.append(entry)
            entry = entry.tb_next
        for outer, inner in zip(kept, [*kept[1:], None], strict=False):
            if outer.tb_next is not inner:
                outer.tb_next = inner
        current.__traceback__ = kept[0] if kept else None
        pending += (current.__cause__, current.__context__)


def flush() -> None:
    """The host also calls this after it has stopped a program."""
    for stream in (sys.__stdout__, sys.__stderr__, sys.stdout, sys.stderr):
        _flush(stream)


def _flush(stream: Any) -> Exception | None:
    try:
        if stream is not None and not getattr(stream, "closed", False):
            stream.flush()
    except Exception as error:
        return error
    return None


def shut_down() -> None:
    global _status
    try:
        if sys.flags.inspect:
            _status = 0
            _interact()
        if "threading" in sys.modules:
            sys.modules["threading"]._shutdown()
        atexit._run_exitfuncs()
        if (error := _flush(sys.stdout)) is not None:
            _status = _FLUSH_FAILED
            message = f"{type(error).__name__}: {error}"
            print(f"Exception ignored while flushing sys.stdout:\n{message}", file=sys.stderr)
        _finalize_modules()
    finally:
        flush()
        if _interrupted:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
        _exit(_status)


def _interact() -> None:
    import code

    class Console(code.InteractiveConsole):
        def raw_input(self, prompt: object = "") -> str:
            self.write(str(prompt))
            flush()
            if not (line := sys.stdin.readline()):
                raise EOFError
            return line.removesuffix("\n")

    try:
        Console(vars(sys.modules["__main__"]), "<stdin>").interact("", "")
    except SystemExit as request:
        conclude(request)


def _finalize_modules() -> None:
    """Closes the files that the program left open, and runs its `__del__` methods."""
    made = gc.get_objects()
    finalized = {kind for kind in set(map(type, made)) if hasattr(kind, "__del__")}
    waiting = [
        item for item in made if type(item) in finalized and id(item) not in startup.stream_layers
    ]
    for item in waiting:  # the collector might close a file before the buffer above it
        if type(item) in _BUFFERED:
            _flush(item)
    if not waiting or _thread._count():  # daemon threads still use the modules
        return
    del made, finalized, waiting, item
    for name in ("last_exc", "last_value", "last_traceback"):
        vars(sys).pop(name, None)
    flush()
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    names = [name for name in sys.modules if "_sandbox." not in name]
    own = [name for name in names if id(sys.modules[name]) not in preloaded.modules]
    modules = [weakref.ref(m) for m in map(sys.modules.pop, own) if isinstance(m, ModuleType)]
    gc.collect()
    for reference in reversed(modules):
        if (survivor := reference()) is not None:
            scope = vars(survivor)
            scope.update(dict.fromkeys(scope.keys() - {"__builtins__"}))
    flush()
    vars(sys).update(stdout=None, stderr=None)  # by now CPython has emptied `sys`
    gc.collect()
