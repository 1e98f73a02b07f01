"""Telling the time, sleeping, and the condition variables that threads wait on."""

from __future__ import annotations

from time import monotonic, monotonic_ns, time, time_ns

from anyshell.virtual.kernel.scheduler import NEVER
from anyshell.virtual.lib.dates import UTC, LocalTime, Zone, strftime, zone_of
from anyshell.virtual.wasm.interpreter import Interpreter, Thread

from .services import Launch
from .table import replaces

_BILLION = 10**9
_INTERRUPTED, _TIMED_OUT = 27, 73
_ABSOLUTE = 1
_ZONE_NAME = 400
_LONGEST_FORMAT = 1024


def _is_monotonic(thread: Thread, clock: int) -> bool:
    return bool(thread.memory.load("<i", clock)[0] == 1)  # a clock is a pointer to its number


def _seconds(thread: Thread, address: int) -> float:
    seconds, nanoseconds = thread.memory.load("<qi", address)
    return float(seconds + nanoseconds / _BILLION)


@replaces("clock_gettime", uses_kernel=False)
def clock_gettime(thread: Thread, clock: int, result: int) -> None:
    now = monotonic_ns() if _is_monotonic(thread, clock) else time_ns()
    thread.memory.store("<qi", result, *divmod(now, _BILLION))


@replaces("clock_getres", uses_kernel=False)
def clock_getres(thread: Thread, _: int, result: int) -> None:
    thread.memory.store("<qi", result, 0, 1)


@replaces("time", uses_kernel=False)
def seconds_now(thread: Thread, result: int) -> int:
    now = int(time())
    if result:
        thread.memory.store("<q", result, now)
    return now


@replaces("gettimeofday", uses_kernel=False)
def gettimeofday(thread: Thread, result: int) -> None:
    thread.memory.store("<qq", result, *divmod(time_ns() // 1000, 10**6))


@replaces("clock", uses_kernel=False)
def processor_time(thread: Thread) -> int:
    return thread.processor_time()


@replaces("times", uses_kernel=False)
def times(thread: Thread, result: int) -> int:
    ticks = _BILLION // 100
    thread.memory.store("<qqqq", result, thread.processor_time() // ticks, 0, 0, 0)
    return monotonic_ns() // ticks


def _zone(thread: Thread) -> Zone:
    return zone_of(thread.interpreter.part(Launch).environment)


def _put_time(thread: Thread, address: int, local: LocalTime) -> None:
    """A `struct tm`, with the zone's name in the thread's scratch space."""
    name = thread.scratch + _ZONE_NAME
    thread.memory.store("15sx", name, local.abbreviation.encode())
    clock = local.second, local.minute, local.hour, local.day, local.month - 1, local.year - 1900
    calendar = local.weekday, local.yearday, local.is_dst, local.offset
    thread.memory.store("<12i", address, *clock, *calendar, name, 0)


@replaces("zoned_localtime", uses_kernel=False, failure=0)
def localtime(thread: Thread, moment: int, result: int) -> int:
    _put_time(thread, result, _zone(thread).local(thread.memory.load("<q", moment)[0]))
    return result


@replaces("zoned_mktime", uses_kernel=False)
def mktime(thread: Thread, address: int) -> int:
    second, minute, hour, day, month, year, _, _, summer = thread.memory.load("<9i", address)
    zone, is_dst = _zone(thread), None if summer < 0 else bool(summer)
    moment = zone.timestamp(year + 1900, month + 1, day, hour, minute, second, is_dst)
    _put_time(thread, address, zone.local(moment))
    return moment


@replaces("format_time", uses_kernel=False, failure=0)
def format_time(thread: Thread, buffer: int, size: int, template: int, address: int) -> int:
    """`wcsftime`, for the formats that only the GNU C library knows."""
    memory = thread.memory
    length = next(
        (n for n in range(_LONGEST_FORMAT) if not memory.load("<i", template + 4 * n)[0]), 0
    )
    text = bytes(memory.view[template : template + 4 * length]).decode("utf-32-le", "surrogatepass")
    second, minute, hour, day, month, year, weekday, yearday, summer, offset, name = memory.load(
        "<11i", address
    )
    clock = year + 1900, month + 1, day, hour, minute, second
    local = LocalTime(
        *clock,
        weekday,
        yearday,
        offset,
        summer > 0,
        memory.string(name)[:15] if name else "",
        UTC.timestamp(*clock) - offset,
        0,
    )
    result = strftime(text, local, libc=True)
    if len(result) >= size:
        return 0
    memory.put(buffer, f"{result}\0".encode("utf-32-le", "surrogatepass"))
    return len(result)


def _sleep_until(thread: Thread, until: float) -> None:
    thread.wait(until)
    while monotonic() < until:
        thread.wait(until)


@replaces("nanosleep")
def nanosleep(thread: Thread, duration: int) -> None:
    _sleep_until(thread, monotonic() + _seconds(thread, duration))


@replaces("clock_nanosleep", failure=_INTERRUPTED)
def clock_nanosleep(thread: Thread, clock: int, flags: int, moment: int) -> None:
    now = 0 if not flags & _ABSOLUTE else monotonic() if _is_monotonic(thread, clock) else time()
    _sleep_until(thread, monotonic() + _seconds(thread, moment) - now)


class _Conditions:
    """The threads that wait on each condition variable, by its address."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.memory = interpreter.memory
        self.waiting: dict[int, list[Thread]] = {}

    def set(self, condition: int, threads: list[Thread]) -> None:
        self.memory.store("<i", condition, len(threads))
        self.waiting[condition] = threads
        if not threads:
            del self.waiting[condition]

    def get(self, condition: int) -> list[Thread]:
        return self.waiting.get(condition, [])


def _wait_on(thread: Thread, condition: int, until: float) -> int:
    if thread.asked_to_yield:
        # It is handing over the global lock, and a condition's waiter may always wake early.
        thread.asked_to_yield = False
        thread.waiter.task.block(0)
        return 0
    conditions = thread.interpreter.part(_Conditions)
    conditions.set(condition, [*conditions.get(condition), thread])
    while thread in conditions.get(condition):
        if monotonic() >= until:
            conditions.set(
                condition, [other for other in conditions.get(condition) if other is not thread]
            )
            return _TIMED_OUT
        thread.waiter.task.block(until)
    return 0


@replaces("pthread_cond_wait")
def cond_wait(thread: Thread, condition: int) -> int:
    return _wait_on(thread, condition, NEVER)


@replaces("pthread_cond_timedwait")
def cond_timedwait(thread: Thread, condition: int, _mutex: int, moment: int) -> int:
    # CPython uses both clocks here. No machine has been up for as long as the epoch is old.
    until = _seconds(thread, moment)
    return _wait_on(thread, condition, until - time() + monotonic() if until > 1.5e9 else until)


@replaces("wake_waiter")
def wake_waiter(thread: Thread, condition: int) -> None:
    conditions = thread.interpreter.part(_Conditions)
    waiting = conditions.get(condition)
    conditions.set(condition, waiting[1:])
    if waiting:
        waiting[0].waiter.task.wake()
