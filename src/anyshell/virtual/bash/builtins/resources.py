"""`umask`, `ulimit` and `times`."""

from __future__ import annotations

from time import thread_time

from ..faults import BuiltinError
from ..shell import Shell
from ..timing import duration
from .usage import integer, parse_options, print_lines

_WHO = {"u": 0o700, "g": 0o070, "o": 0o007, "a": 0o777}
_PERMISSIONS = {"r": 0o444, "w": 0o222, "x": 0o111}
_UNLIMITED = 1 << 63
_LIMITS = {
    "R": ("real-time non-blocking time", "microseconds, ", _UNLIMITED),
    "c": ("core file size", "blocks, ", 0),
    "d": ("data seg size", "kbytes, ", _UNLIMITED),
    "e": ("scheduling priority", "", 0),
    "f": ("file size", "blocks, ", _UNLIMITED),
    "i": ("pending signals", "", 1024),
    "l": ("max locked memory", "kbytes, ", 8192),
    "m": ("max memory size", "kbytes, ", _UNLIMITED),
    "n": ("open files", "", 1024),
    "p": ("pipe size", "512 bytes, ", 8),
    "q": ("POSIX message queues", "bytes, ", 819200),
    "r": ("real-time priority", "", 0),
    "s": ("stack size", "kbytes, ", 8192),
    "t": ("cpu time", "seconds, ", _UNLIMITED),
    "u": ("max user processes", "", 1024),
    "v": ("virtual memory", "kbytes, ", _UNLIMITED),
    "x": ("file locks", "", _UNLIMITED),
}
_GUARDS = "dftv"
"""The limits that a script sets in order to be stopped by them."""


def _symbolic(text: str, allowed: int) -> int:
    """Bash knows less here than chmod does: one operator a clause, and only r, w and x."""
    for clause in text.split(","):
        rest = clause.lstrip("ugoa")
        who = 0
        for letter in clause[: len(clause) - len(rest)] or "a":
            who |= _WHO[letter]
        if rest[:1] not in ("+", "-", "="):
            raise BuiltinError(f"`{rest[:1] or chr(0)}': invalid symbolic mode operator")
        if bad := rest[1:].lstrip("rwx"):
            raise BuiltinError(f"`{bad[0]}': invalid symbolic mode character")
        bits = sum(_PERMISSIONS[letter] for letter in set(rest[1:])) & who
        allowed &= ~{"+": 0, "-": bits, "=": who}[rest[0]]
        allowed |= 0 if rest[0] == "-" else bits
    return allowed


def builtin_umask(sh: Shell, argv: list[str]) -> int:
    options, operands = parse_options(sh, argv, "pS")
    process = sh.process
    if operands and operands[0][:1].isdigit():
        if operands[0].strip("01234567") or int(operands[0], 8) > 0o7777:
            raise BuiltinError(f"{operands[0]}: octal number out of range")
        process.umask = int(operands[0], 8) & 0o777
    elif operands:
        process.umask = ~_symbolic(operands[0], ~process.umask) & 0o777
    shown = f"{process.umask:04o}"
    if "S" in options:
        shown = ",".join(
            who
            + "="
            + "".join(k for k, bits in _PERMISSIONS.items() if bits & own & ~process.umask)
            for who, own in list(_WHO.items())[:3]
        )
    if not operands and "p" in options:
        process.print(f"umask {'-S ' * ('S' in options)}{shown}")
    elif not operands or "S" in options:
        process.print(shown)
    return 0


def _limit(sh: Shell, letter: str) -> tuple[int, int]:
    """The soft and the hard limit."""
    usual = sh.process.kernel.budget.processes if letter == "u" else _LIMITS[letter][2]
    hard = _UNLIMITED if letter in "cs" else 1 << 20 if letter == "n" else usual
    return sh.limits.get(letter, (usual, hard))


def _set_limit(sh: Shell, letter: str, text: str, which: str) -> None:
    soft, hard = _limit(sh, letter)
    value = {"unlimited": _UNLIMITED, "soft": soft, "hard": hard}.get(text, integer(text))
    if value is None or value < 0:
        raise BuiltinError(f"{text}: invalid number")
    new = value if which != "H" else soft, value if which != "S" else hard
    if new[1] > hard or new[0] > new[1] or letter == "p":
        reason = "Operation not permitted" if new[1] > hard else "Invalid argument"
        raise BuiltinError(f"{_LIMITS[letter][0]}: cannot modify limit: {reason}")
    if letter in _GUARDS and new[0] < soft:
        sh.process.report(f"ulimit: -{letter} is not enforced; the sandbox has its own limits")
    sh.limits = {**sh.limits, letter: new}


def builtin_ulimit(sh: Shell, argv: list[str]) -> int:
    requests: list[tuple[str, str | None]] = []
    flags = ""
    while len(argv) > 1:  # each letter may be followed by its own value
        options, operands = parse_options(sh, argv, "aHS" + "".join(_LIMITS))
        flags += "".join(letter for letter in options if letter not in _LIMITS)
        letters = [letter for letter in options if letter in _LIMITS]
        if not letters and requests:
            break
        requests += [(letter, None) for letter in letters]
        if operands:
            requests[-1:] = [(letters[-1] if letters else "f", operands[0])]
        argv = ["ulimit", *operands[1:]]
    requests = [(letter, None) for letter in _LIMITS] if "a" in flags else requests or [("f", None)]
    which = "H" if "S" not in flags and "H" in flags else "S" * ("H" not in flags and "S" in flags)
    for letter, text in requests:
        if text is not None:
            _set_limit(sh, letter, text, which)
            continue
        name, unit, _ = _LIMITS[letter]
        value = _limit(sh, letter)[which == "H"]
        label = f"{name:<20} {f'({unit}-{letter}) ':>20}" if len(requests) > 1 else ""
        sh.process.print(label + ("unlimited" if value == _UNLIMITED else str(value)))
    return 0


def builtin_times(sh: Shell, argv: list[str]) -> int:
    """Children run on the shell's own thread, so their time is counted as the shell's."""
    parse_options(sh, argv, "")
    print_lines(sh, [f"{duration(used)} {duration(0)}" for used in (thread_time(), 0)])
    return 0
