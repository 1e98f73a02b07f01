"""The builtins that list and wait for jobs."""

from __future__ import annotations

from anyshell.syntax.printer import show
from anyshell.syntax.tree import Coprocess
from anyshell.virtual.kernel import Process

from ..calls import after_child, invoke
from ..faults import BuiltinError
from ..settings import SIGNAL_DEATHS
from ..shell import Shell
from ..state import Job
from .usage import integer, parse_options


def _by_recency(sh: Shell) -> list[Job]:
    """The current job first, and then the previous one."""
    return sorted(sh.jobs, key=lambda job: (job.process.status is not None, -job.number))


def find_job(sh: Shell, spec: str) -> Job:
    name = spec.removeprefix("%")
    if name in ("", "%", "+", "-"):
        found = _by_recency(sh)[:2][-1:] if name == "-" else _by_recency(sh)[:1]
    elif name.isdecimal():
        found = [job for job in sh.jobs if str(job.number) == name]
    elif name[0] == "?":
        found = [job for job in sh.jobs if name[1:] in show(job.node)]
    else:
        found = [job for job in sh.jobs if show(job.node).startswith(name)]
    if len(found) != 1:
        raise BuiltinError(f"{name}: ambiguous job spec" if found else f"{spec}: no such job")
    return found[0]


def _forget(sh: Shell, processes: list[Process]) -> None:
    gone = set(processes)
    sh.jobs = tuple(job for job in sh.jobs if job.process not in gone)


def _state(process: Process) -> str:
    if process.status is None:
        return "Running"
    ending = f"Exit {process.status}" if process.status else "Done"
    return SIGNAL_DEATHS.get(process.signalled, ending)


def builtin_jobs(sh: Shell, argv: list[str]) -> int:
    options, operands = parse_options(sh, argv, "lnprsx")
    if "x" in options:
        command = [str(find_job(sh, w).process.pid) if w[:1] == "%" else w for w in operands]
        return invoke(sh, command) if command else 0
    if not operands and sh.mode == "c":  # such a shell forgets ended jobs without a word
        jobs = [job for job in sh.jobs if job.process.status is None]
    else:
        jobs = [find_job(sh, spec) for spec in operands] or list(sh.jobs)
    if "r" in options or "s" in options or "n" in options:
        running = "r" in options
        jobs = [j for j in jobs if (j.process.status is None) == running and "s" not in options]
    marks = dict(zip([job.number for job in _by_recency(sh)], "+-", strict=False))
    for job in jobs:
        process = job.process
        head = f"[{job.number}]{marks.get(job.number, ' ')} {process.pid if 'l' in options else ''}"
        line = f"{head} {_state(process):<24}{show(job.node)}{' &' * (process.status is None)}"
        sh.process.print(str(process.pid) if "p" in options else line)
    if "p" not in options:
        _forget(sh, [job.process for job in jobs if job.process.status is not None])
    return 0


def _wait_for_any(sh: Shell, children: list[Process]) -> int:
    """Zero, or the status for a trapped signal that came first."""
    while all(child.status is None for child in children):
        if sh.pending_signals:
            return 128 + sh.pending_signals[0]
        sh.process.wait_for_event(children)
    return 0


def _close_coprocess(sh: Shell, name: str) -> None:
    numbers = [number for number in sh.private if str(number) in sh.elements(name)]
    for number in numbers:
        sh.process.set_fd(number, None)
    sh.private = tuple(number for number in sh.private if number not in numbers)
    sh.unset(name)
    sh.unset(name + "_PID")


def _ended(sh: Shell, job: Job) -> None:
    after_child(sh, job.process, job.node, job=True)
    if isinstance(job.node, Coprocess):
        _close_coprocess(sh, job.node.name)


def _collect(sh: Shell, child: Process) -> int:
    if interruption := _wait_for_any(sh, [child]):
        return interruption
    for job in sh.jobs:
        if job.process is child:
            _ended(sh, job)
    _forget(sh, [child])
    return child.status or 0


def _child(sh: Shell, word: str) -> Process:
    if word[:1] == "%":
        try:
            pid = find_job(sh, word).process.pid
        except BuiltinError as error:
            raise BuiltinError(error.message, 127) from None
    elif (number := integer(word)) is not None and word[0] != "-":
        pid = number
    else:
        raise BuiltinError(f"`{word}': not a pid or valid job spec")
    if pid not in sh.children:
        raise BuiltinError(f"pid {pid} is not a child of this shell", 127)
    return sh.children[pid]


def builtin_wait(sh: Shell, argv: list[str]) -> int:
    options, operands = parse_options(sh, argv, "fnp:")
    variable = options.get("p")
    if variable is not None:
        if sh.split_reference(variable) is None:
            raise BuiltinError(f"`{variable}': not a valid identifier")
        sh.unset(variable)
    own = [job.process for job in sh.jobs if job.process.pid in sh.children]
    if not operands and "n" not in options:
        for child in own + [each for each, _ in sh.consumers if each.pid == sh.last_job]:
            if interruption := _wait_for_any(sh, [child]):
                return interruption
        for job in sh.jobs:
            if job.process.pid in sh.children:
                _ended(sh, job)
        _forget(sh, own)
        sh.children = {pid: each for pid, each in sh.children.items() if each.status is None}
        return 0
    status, chosen = 127, []
    for word in operands:
        try:
            chosen.append(_child(sh, word))
        except BuiltinError as error:
            sh.error(f"wait: {error.message}")
            status = error.status
        else:
            status = status if "n" in options else _collect(sh, chosen[-1])
    if "n" in options:
        waited = [child for child in own if not operands or child in chosen]
        if not waited:
            return 127
        if status := _wait_for_any(sh, waited):
            return status
        chosen = [next(child for child in waited if child.status is not None)]
        status = _collect(sh, chosen[0])
    if variable is not None and chosen:
        sh.assign_reference(variable, str(chosen[-1].pid))
    return status


def builtin_disown(sh: Shell, argv: list[str]) -> int:
    options, operands = parse_options(sh, argv, "ahr")
    by_pid = {str(job.process.pid): job for job in sh.jobs}
    if operands:
        jobs = [by_pid.get(word) or find_job(sh, word) for word in operands]
    elif "a" in options or "r" in options:
        jobs = [job for job in sh.jobs if "r" not in options or job.process.status is None]
    elif not (jobs := _by_recency(sh)[:1]):
        raise BuiltinError("current: no such job")
    if "h" not in options:  # which only spares a job the hangup that this shell never sends
        _forget(sh, [job.process for job in jobs])
    return 0


def _controlled(sh: Shell, argv: list[str]) -> Job:
    if "monitor" not in sh.options:
        raise BuiltinError("no job control")
    if not sh.jobs and len(argv) == 1:
        raise BuiltinError("current: no such job")
    return find_job(sh, argv[1] if argv[1:] else "%%")


def builtin_fg(sh: Shell, argv: list[str]) -> int:
    job = _controlled(sh, argv)
    sh.process.print(show(job.node))
    return _collect(sh, job.process)


def builtin_bg(sh: Shell, argv: list[str]) -> int:
    raise BuiltinError(f"job {_controlled(sh, argv).number} already in background", 0)


def builtin_suspend(sh: Shell, argv: list[str]) -> int:
    raise BuiltinError("cannot suspend: no job control")
