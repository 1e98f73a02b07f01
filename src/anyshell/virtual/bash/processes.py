"""Compiles the commands that fork: subshells, pipelines, jobs and coprocesses."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ...syntax import tree
from ..kernel import Main, OpenFile, Process
from .calls import announce_death
from .variables import is_name

if TYPE_CHECKING:
    from .shell import Code, Shell

_IGNORED_BY_JOBS = (2, 3)
_MAX_ENDED_JOBS = 1024


class Job(NamedTuple):
    number: int
    process: Process
    node: tree.Command


def _life(child: Shell, code: Code) -> Main:
    return lambda process: child.live(code)


def compile_subshell(node: tree.Subshell, body: Code, checked: bool) -> Code:
    def run(sh: Shell) -> int:
        child = sh.subshell()
        child.loops, child.fatal_status = 0, 1
        status = child.process.call(_life(child, body))
        sh.process.check()
        if child.process.signalled:
            announce_death(sh, child.process, node)
        sh.status = sh.piped = status
        if status and checked:
            sh.failed(node)
        return status

    return run


def _run_stages(sh: Shell, stages: list[Code], last: Callable[[OpenFile], int]) -> list[int]:
    """Starts all the stages, and gives `last` what the last of them writes."""
    process = sh.process
    children = []
    reading: OpenFile | None = None
    try:
        for code in stages:
            child = sh.subshell(concurrent="lastpipe" in sh.options)
            if reading is not None:
                child.process.set_fd(0, reading)
                child.redirected_input = True
            reading, writing = process.pipe()
            child.process.set_fd(1, writing)
            child.process.start(_life(child, code))
            children.append(child.process)
        process.task.pause()  # a short writer finishes before a reader can close its pipe
        assert reading is not None
        handed, reading = reading, None
        status = last(handed)
        process.check()
        return [*[process.wait(child) or 0 for child in children], status]
    finally:
        if reading is not None:
            reading.close()


def compile_pipeline(node: tree.Pipeline, stages: list[Code], checked: bool) -> Code:
    *earlier, final = stages

    def run(sh: Shell) -> int:
        def in_subshell(reading: OpenFile) -> int:
            with reading:
                child = sh.subshell()
                child.process.set_fd(0, reading.share())
            child.redirected_input = True
            return child.process.call(_life(child, final))

        def in_this_shell(reading: OpenFile) -> int:
            outer = sh.process.fds.pop(0, None)
            sh.process.fds[0] = reading
            try:
                return sh.compile(node.commands[-1])(sh)
            finally:
                sh.process.set_fd(0, outer)

        if sh.watched:
            for command in node.commands:
                if isinstance(command, tree.Simple):
                    sh.before(command)
        stays = "lastpipe" in sh.options and "monitor" not in sh.options
        statuses = _run_stages(sh, earlier, in_this_shell if stays else in_subshell)
        status = statuses[-1]
        if "pipefail" in sh.options:
            status = next(filter(None, reversed(statuses)), 0)
        sh.status, sh.piped = status, statuses
        if status and checked and not (stays and statuses[-1] and "ERR" in sh.traps):
            sh.failed(node.commands[-1])
        return status

    return run


def _launch(sh: Shell, child: Shell, node: tree.Command, code: Code) -> None:
    child.process.start(_life(child, code), detached=True)
    sh.adopt(child.process)
    jobs = sh.jobs
    if len(jobs) > _MAX_ENDED_JOBS * 2:
        jobs = tuple(job for job in jobs if job.process.status is None)
    sh.jobs = (*jobs, Job(jobs[-1].number + 1 if jobs else 1, child.process, node))
    sh.status = sh.piped = 0


def compile_background(node: tree.Background, body: Code) -> Code:
    def run(sh: Shell) -> int:
        if sh.watched and isinstance(node.body, tree.Simple):
            sh.before(node.body)
        child = sh.subshell(concurrent=True)
        child.jobs, child.loops = (), 0
        if "monitor" not in sh.options:
            child.process.handlers.update(dict.fromkeys(_IGNORED_BY_JOBS))
            if not sh.redirected_input:
                child.process.set_fd(0, sh.process.kernel.null())
        _launch(sh, child, node.body, body)
        return 0

    return run


def compile_coprocess(node: tree.Coprocess, body: Code) -> Code:
    def run(sh: Shell) -> int:
        sh.node = node
        if not is_name(node.name):
            sh.error(f"`{node.name}': not a valid identifier")
            return 1
        process, child = sh.process, sh.subshell(concurrent=True)
        (answers, its_output), (its_input, questions) = process.pipe(), process.pipe()
        child.process.set_fd(0, its_input)
        child.process.set_fd(1, its_output)
        numbers = []
        for file, wanted in ((answers, 63), (questions, 60)):
            numbers.append(next(n for n in range(wanted, wanted + 4096) if n not in process.fds))
            process.set_fd(numbers[-1], file)
        sh.private += tuple(numbers)
        _launch(sh, child, node, body)
        sh.assign_list(node.name, list(map(str, numbers)))
        sh.assign(node.name + "_PID", str(child.process.pid))
        return 0

    return run
