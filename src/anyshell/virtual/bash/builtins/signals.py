"""`trap` and `kill`."""

from __future__ import annotations

from collections.abc import Callable

from anyshell.syntax import tree
from anyshell.virtual.kernel import Process

from ..faults import BuiltinError
from ..settings import SIGNALS
from ..shell import Shell
from .usage import integer, offer_help, parse_options

_NUMBERS = {name: number for number, name in SIGNALS.items()} | {"EXIT": 0}
_TRAPS = ["EXIT", *("SIG" + name for name in SIGNALS.values()), "DEBUG", "ERR", "RETURN"]
_STOPPING = (19, 20, 21, 22)


def _signal_number(spec: str) -> int | None:
    number = integer(spec)
    if number is None:
        return _NUMBERS.get(spec.upper().removeprefix("SIG"))
    return number if not number or number in SIGNALS else None


def _table() -> str:
    entries = [f"{number:2}) SIG{name}" for number, name in SIGNALS.items()]
    return "".join(entry + "\t\t\t\t\n"[place % 5] for place, entry in enumerate(entries))


def _trap_name(spec: str) -> str | None:
    number = _signal_number(spec)
    if number is None:
        return spec.upper() if spec.upper() in _TRAPS else None
    return "SIG" + SIGNALS[number] if number else "EXIT"


def builtin_trap(sh: Shell, argv: list[str]) -> int:
    from ..quoting import single_quoted

    options, operands = parse_options(sh, argv, "lp")
    if "l" in options:
        sh.process.print(_table())
        return 0
    posix = "posix" in sh.options
    listing, action = "p" in options or not operands, None
    if not listing:
        first = operands[0]
        resets = _trap_name(first) is not None and (
            first.isdigit() or (len(operands) == 1 and (sh.plain_sh or not posix))
        )
        if not resets:
            action, operands = None if first == "-" else first, operands[1:]
        if not operands:
            raise BuiltinError("", usage=True)
        sh.inherited_traps = None
    status = 0
    for spec in operands or _TRAPS:
        name = _trap_name(spec)
        if name is None:
            sh.error(f"trap: {spec}: invalid signal specification")
            status = 1
        elif listing:
            shown = name.removeprefix("SIG") if posix else name
            if (text := (sh.inherited_traps or sh.traps).get(name)) is not None:
                sh.process.print(f"trap -- {single_quoted(text)} {shown}")
            elif posix and "p" in options:
                sh.process.print(f"trap -- - {shown}")
        elif name not in sh.fixed_signals:
            sh.traps = {key: text for key, text in sh.traps.items() if key != name}
            if action is not None:
                sh.traps[name] = action
            if name.startswith("SIG"):
                sh.handle(_NUMBERS[name[3:]], action)
            sh.rewatch()
    return status


def _list_signals(process: Process, specs: list[str], complain: Callable[[str], object]) -> int:
    if not specs:
        process.print(_table())
    status = 0
    for spec in specs:
        given = integer(spec)
        number = _signal_number(str(given - 128) if given and given > 128 else spec)
        if number is None:
            complain(f"{spec}: invalid signal specification")
            status = 1
        else:
            process.print(str(number) if given is None else SIGNALS.get(number, "EXIT"))
    return status


def _targets(process: Process, sh: Shell | None, word: str) -> list[Process]:
    """The processes that a pid, a group or a job stands for."""
    if word[:1] == "%" and sh is not None:
        from .jobs import find_job

        job = find_job(sh, word)
        whole = "monitor" in sh.options or isinstance(job.node, tree.Pipeline)
        return [job.process, *(job.process.descendants() if whole else ())]
    pid = integer(word)
    if pid is None:
        raise BuiltinError(f"{word}: arguments must be process or job IDs")
    processes = process.kernel.processes
    if pid in (0, -1):  # a call is a process group
        return [each for each in processes.values() if each.origin is process.origin]
    found = processes.get(abs(pid))
    if found is None:
        raise BuiltinError(f"({pid}) - No such process")
    return [found, *(found.descendants() if pid < 0 else ())]


def send_signals(
    process: Process, sh: Shell | None, argv: list[str], complain: Callable[[str], object]
) -> int:
    words, spec, chosen = argv[1:], "TERM", False
    while words and words[0][:1] == "-" and len(words[0]) > 1:
        if words == ["-l"] and sh and "posix" in sh.options and not sh.plain_sh:
            process.print(" ".join(SIGNALS.values()))
            return 0
        if words[0] in ("-l", "-L"):
            return _list_signals(process, words[1:], complain)
        if words[0] == "--" or chosen:
            words = words[words[0] == "--" :]
            break
        word = words.pop(0)
        if word in ("-s", "-n") and not words:
            raise BuiltinError(f"{word}: option requires an argument")
        spec, chosen = words.pop(0) if word in ("-s", "-n") else word[1:], True
        if spec[:1] in "sn" and _signal_number(spec) is None and _signal_number(spec[1:]):
            spec = spec[1:]
    number = _signal_number(spec)
    if number is None:
        raise BuiltinError(f"{spec}: invalid signal specification")
    if not words:
        raise BuiltinError("", usage=True)
    reached = False
    for word in words:
        try:
            targets = _targets(process, sh, word)
        except BuiltinError as error:
            complain(error.message)
            continue
        reached = True
        for target in targets:
            if number in _STOPPING and number not in target.handlers:
                process.report("kill: stopping a process is not supported in this sandbox")
                return 1
            target.signal(number)
    process.check()
    return 0 if reached else 1


def builtin_kill(sh: Shell, argv: list[str]) -> int:
    offer_help(sh, argv)
    return send_signals(sh.process, sh, argv, lambda message: sh.error(f"kill: {message}"))
