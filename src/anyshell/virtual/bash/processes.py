"""Compiles the commands that fork: subshells, pipelines, jobs and coprocesses."""

from __future__ import annotations

from collections.abc import Callable

from anyshell.syntax import tree
from anyshell.virtual.kernel import Main, OpenFile, Process
from anyshell.virtual.kernel.pipes import CAPACITY

from .calls import after_child
from .plain import plain
from .shell import Code, Shell
from .state import Job
from .variables import is_name

_IGNORED_BY_JOBS = (2, 3)
_MAX_ENDED_JOBS = 1024


def _life(child: Shell, code: Code) -> Main:
    return lambda process: child.live(code)


def run_subshell(sh: Shell, child: Shell, code: Code, node: tree.Command) -> int:
    status = child.process.call(_life(child, code))
    after_child(sh, child.process, node)
    return status


def compile_subshell(node: tree.Subshell, body: Code, checked: bool) -> Code:
    def run(sh: Shell) -> int:
        child = sh.subshell()
        child.loops, child.fatal_status = 0, 1
        status = sh.status = sh.piped = run_subshell(sh, child, body, node)
        if status and checked:
            sh.failed(node)
        return status

    return run


class Stage:
    """One command of a pipeline. Its code is compiled only if it needs a subshell."""

    __slots__ = ("_code", "_compile", "node", "plain")

    def __init__(
        self, node: tree.Command, compile: Callable[[tree.Command], Code], place: int
    ) -> None:
        self.node = node
        self.plain = plain(node, is_first=not place)
        self._compile = compile
        self._code = None if self.plain else compile(node)

    def in_subshell(self, sh: Shell, piped: bool) -> tuple[Process, Main]:
        self._code = self._code or self._compile(self.node)
        child = sh.subshell(concurrent="lastpipe" in sh.options)
        child.redirected_input |= piped
        return child.process, _life(child, self._code)


class _Flow:
    """One run of a pipeline.

    Most stages end without ever waiting, so each is simply called in its turn. The first time that
    one does wait, or has run for a while, those after it are started beside it.
    """

    __slots__ = ("_next", "_sh", "_stages", "children", "reading")

    def __init__(self, sh: Shell, stages: list[Stage]) -> None:
        self._sh = sh
        self._stages = stages
        self._next = 0
        self.children: list[Process | None] = []
        """None stands for an `echo` that needed no process."""
        self.reading: OpenFile | None = None
        """The pipe for the next stage."""

    def run(self) -> None:
        sh, stages = self._sh, self._stages
        task, first = sh.process.task, stages[0].plain
        if first and (data := first.printed(sh)) is not None and len(data) <= CAPACITY:
            self.reading, self._next = sh.process.input_from(data), 1
            self.children.append(None)
        while self._next < len(stages):
            stage = stages[self._next]
            launched = stage.plain and stage.plain.launch(sh)
            child, main = launched or stage.in_subshell(sh, self._next > 0)
            self._connect(child)
            task.postpone(self.start_rest)
            try:
                child.call(main)
            finally:
                if task.postponed:
                    task.postponed.pop()

    def start_rest(self, spared: int = 0) -> None:
        """Starts each stage that has not run, but for so many at the end."""
        for stage in self._stages[self._next : len(self._stages) - spared]:
            child, main = stage.in_subshell(self._sh, self._next > 0)
            self._connect(child)
            child.start(main)

    def _connect(self, child: Process) -> None:
        self.children.append(child)
        self._next += 1
        if self.reading is not None:
            child.set_fd(0, self.reading)
            self.reading = None
        if self._next < len(self._stages):
            self.reading, writing = child.pipe()
            child.set_fd(1, writing)


def _last_stage_here(sh: Shell, command: tree.Command, flow: _Flow) -> int:
    """Under `shopt -s lastpipe`."""
    flow.start_rest(spared=1)
    sh.process.task.pause()  # a short writer finishes before the reader can close its pipe
    assert flow.reading is not None
    outer = sh.process.fds.pop(0, None)
    sh.process.fds[0], flow.reading = flow.reading, None
    try:
        return sh.compile(command)(sh)
    finally:
        sh.process.set_fd(0, outer)


def compile_pipeline(node: tree.Pipeline, stages: list[Stage], checked: bool) -> Code:
    def run(sh: Shell) -> int:
        if sh.watched:
            for command in node.commands:
                if isinstance(command, tree.Simple):
                    sh.before(command)
        stays = "lastpipe" in sh.options and "monitor" not in sh.options
        flow, process = _Flow(sh, stages), sh.process
        try:
            if stays:
                status = _last_stage_here(sh, node.commands[-1], flow)
            else:
                flow.run()
        finally:
            if flow.reading is not None:
                flow.reading.close()
        process.check()
        statuses = [(child and process.wait(child)) or 0 for child in flow.children]
        if stays:
            statuses.append(status)
        status = statuses[-1]
        if "pipefail" in sh.options:
            status = next(filter(None, reversed(statuses)), 0)
        sh.status, sh.piped = status, statuses
        if status and checked and not (stays and statuses[-1] and "ERR" in sh.traps):
            sh.node = node.commands[-1]
            sh.failed(sh.node)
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
        child.jobs = ()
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
