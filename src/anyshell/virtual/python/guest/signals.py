"""What `signal` has on Linux and lacks on WASI."""

import _signal  # type: ignore[import-not-found]
import _thread
import os
import time
from collections import namedtuple
from collections.abc import Iterable
from operator import index
from typing import Any

from .host import ask
from .linux import ERRORS
from .system import USER, adding_to

_BLOCK, _UNBLOCK, _SET = range(3)
_REAL, _VIRTUAL, _PROFILE = range(3)
_UNBLOCKABLE = {9, 19}

struct_siginfo = namedtuple(
    "struct_siginfo", "si_signo si_code si_errno si_pid si_uid si_status si_band", module="signal"
)
ItimerError = type("ItimerError", (OSError,), {"__module__": "signal"})

_added: dict[str, Any] = {"ItimerError": ItimerError, "struct_siginfo": struct_siginfo}
_added |= {"ITIMER_REAL": _REAL, "ITIMER_VIRTUAL": _VIRTUAL, "ITIMER_PROF": _PROFILE}
_added |= {"SIG_BLOCK": _BLOCK, "SIG_UNBLOCK": _UNBLOCK, "SIG_SETMASK": _SET}
_added |= {"SIGCLD": 17, "SIGRTMIN": 34, "SIGRTMAX": 64}
in_signal = adding_to(_added, "_signal")

_set_handler = _signal.signal
_main_thread = _thread.get_ident()
_this_thread = _thread._local()
_timers: dict[int, list[float]] = {}
"""Of processor time: when each is next due, and its interval."""


@in_signal
def valid_signals() -> set[int]:
    return {*range(1, 32), *range(34, 65)}


@in_signal
def signal(signalnum: int, handler: Any, /) -> Any:
    if signalnum in _UNBLOCKABLE:
        raise OSError(*ERRORS["EINVAL"])
    return _set_handler(signalnum, handler)


def _numbers(given: Iterable[int]) -> list[int]:
    numbers = [int(index(number)) for number in given]
    for number in numbers:
        if not 0 < number <= 64:
            raise ValueError(f"signal number {number} out of range [1; 64]")
    return numbers


@in_signal
def pthread_sigmask(how: int, mask: Iterable[int], /) -> set[int]:
    """Handlers run on the main thread, so only its mask holds a signal back."""
    old: set[int] = getattr(_this_thread, "mask", set())
    given = set(_numbers(mask)) - _UNBLOCKABLE
    if how not in (_BLOCK, _UNBLOCK, _SET):
        raise OSError(*ERRORS["EINVAL"])
    _this_thread.mask = (old | given, old - given, given)[how]
    if _thread.get_ident() == _main_thread:
        ask("block_signals", list(_this_thread.mask))
    return set(old)


@in_signal
def pthread_kill(thread_id: int, signalnum: int, /) -> None:
    os.kill(os.getpid(), signalnum)


@in_signal
def sigpending() -> Any:
    return ask("pending_signals")


@in_signal
def sigtimedwait(sigset: Iterable[int], timeout: float, /) -> struct_siginfo | None:
    if timeout < 0:
        raise ValueError("timeout must be non-negative")
    number = ask("take_signal", _numbers(sigset), float(timeout))
    return struct_siginfo(number, 0, 0, 0, USER, 0, 0) if number else None


@in_signal
def sigwaitinfo(sigset: Iterable[int], /) -> Any:
    return sigtimedwait(sigset, float("inf"))


@in_signal
def sigwait(sigset: Iterable[int], /) -> Any:
    return sigwaitinfo(sigset).si_signo


def _watch(which: int, timer: list[float]) -> None:
    while _timers.get(which) is timer:
        if (left := timer[0] - time.process_time()) > 0:
            time.sleep(max(left, 0.001))
            continue
        timer[0] = time.process_time() + timer[1]
        if not timer[1]:
            del _timers[which]
        os.kill(os.getpid(), _signal.SIGVTALRM if which == _VIRTUAL else _signal.SIGPROF)


@in_signal
def setitimer(which: int, seconds: float, interval: float = 0.0, /) -> tuple[float, ...]:
    if which not in (_REAL, _VIRTUAL, _PROFILE) or min(seconds, interval) < 0:
        raise ItimerError(*ERRORS["EINVAL"])
    if which == _REAL:
        return tuple(ask("set_alarm", float(seconds), float(interval)))
    old = getitimer(which)
    _timers.pop(which, None)
    if seconds:
        _timers[which] = [time.process_time() + seconds, float(interval)]
        _thread.start_new_thread(_watch, (which, _timers[which]))
    return old


@in_signal
def getitimer(which: int, /) -> tuple[float, ...]:
    if which == _REAL:
        return tuple(ask("set_alarm", None, 0))
    timer = _timers.get(which)
    return (max(timer[0] - time.process_time(), 1e-6), timer[1]) if timer else (0.0, 0.0)


@in_signal
def alarm(seconds: int, /) -> int:
    left = setitimer(_REAL, index(seconds))[0]
    return max(round(left), left > 0)


@in_signal
def pause() -> None:
    ask("pause")


@in_signal
def siginterrupt(signalnum: int, flag: bool, /) -> None:
    """Nothing to do: CPython itself retries every interrupted call."""


def install() -> None:
    vars(_signal).update(_added)
