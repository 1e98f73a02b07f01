"""Compiles the commands that fork: subshells, pipelines, jobs and coprocesses."""

from __future__ import annotations

from anyshell.syntax import tree
from anyshell.virtual.kernel import CHUNK, Main, OpenFile, Process

from .calls import after_child
from .shell import Code, Shell
from .state import Job
from .variables import is_name

_IGNORED_BY_JOBS = (2, 3)
_PIPE_CAPACITY = 1 << 16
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


def _printer(command: tree.Command) -> str | None:
    """The name of a stage that only prints its arguments, unless that name is redefined."""
    if isinstance(command, tree.Simple) and command.words and not command.redirects:
        name = command.words[0].value
        return name if name in ("echo", "printf") else None
    return None


def _printed(sh: Shell, child: Shell, code: Code) -> tuple[Process, OpenFile]:
    """Runs a stage that cannot wait for another to its end, which saves it a task.

    What would not fit a pipe is left to a process that can meet SIGPIPE, as the stage would have.
    """
    process = child.process
    chunks: list[bytes] = []
    process.set_fd(1, process.output_to(chunks.append))
    status = process.call(_life(child, code))
    data = b"".join(chunks)
    if len(data) <= _PIPE_CAPACITY:
        return process, process.input_from(data)

    def write(writer: Process) -> int:
        for start in range(0, len(data), CHUNK):
            writer.write(data[start : start + CHUNK])
        return status

    writer = sh.process.fork()
    reading, writing = writer.pipe()
    writer.set_fd(1, writing)
    writer.start(write)
    return writer, reading


def _start_stages(
    sh: Shell, stages: list[Code], printer: str | None
) -> tuple[list[Process], OpenFile]:
    """The processes, and the pipe that the last of them writes."""
    process = sh.process
    children: list[Process] = []
    reading: OpenFile | None = None
    try:
        for code in stages:
            child = sh.subshell(concurrent="lastpipe" in sh.options)
            children.append(child.process)
            if reading is not None:
                child.process.set_fd(0, reading)
                child.redirected_input = True
            elif printer is not None and printer not in sh.functions:
                children[0], reading = _printed(sh, child, code)
                continue
            reading, writing = process.pipe()
            child.process.set_fd(1, writing)
            child.process.start(_life(child, code))
        if children[-1].status is None:
            process.task.pause()  # a short writer finishes before a reader can close its pipe
    except BaseException:
        if reading is not None:
            reading.close()
        raise
    assert reading is not None
    return children, reading


def _last_stage(sh: Shell, code: Code, reading: OpenFile) -> int:
    try:
        child = sh.subshell()
    except BaseException:
        reading.close()
        raise
    child.process.set_fd(0, reading)
    child.redirected_input = True
    return child.process.call(_life(child, code))


def _last_stage_here(sh: Shell, command: tree.Command, reading: OpenFile) -> int:
    """Under `shopt -s lastpipe`."""
    outer = sh.process.fds.pop(0, None)
    sh.process.fds[0] = reading
    try:
        return sh.compile(command)(sh)
    finally:
        sh.process.set_fd(0, outer)


def compile_pipeline(node: tree.Pipeline, stages: list[Code], checked: bool) -> Code:
    *earlier, final = stages
    printer = _printer(node.commands[0])

    def run(sh: Shell) -> int:
        if sh.watched:
            for command in node.commands:
                if isinstance(command, tree.Simple):
                    sh.before(command)
        stays = "lastpipe" in sh.options and "monitor" not in sh.options
        children, reading = _start_stages(sh, earlier, printer)
        if stays:
            status = _last_stage_here(sh, node.commands[-1], reading)
        else:
            status = _last_stage(sh, final, reading)
        sh.process.check()
        statuses = [sh.process.wait(child) or 0 for child in children]
        statuses.append(status)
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
