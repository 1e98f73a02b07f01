"""Command substitution and process substitution."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain

from anyshell.syntax import tree
from anyshell.syntax.parser import Parser
from anyshell.virtual.kernel import Main, Process

from .shell import MOMENT, Code, Launch, Shell

_FIRST_DESCRIPTOR = 63


def compile_substitution(part: tree.Substitution | tree.Backquoted) -> Callable[[Shell], str]:
    if isinstance(part, tree.Backquoted):
        return _backquoted(part.text)
    body, kind = part.body, part.kind
    code: Code | None = None
    launch: Launch | None = None

    def substitute(sh: Shell) -> str:
        nonlocal code, launch
        launch = launch or sh.compile_launch(body if kind == "$" else None)
        if launched := launch(sh):
            return _output_of(sh, *launched)
        if code is None:
            code = _reading(sh, body) or sh.compile_alone(body, checked=True)
        return capture(sh, code) if kind == "$" else _connect(sh, code, kind == "<")

    return substitute


def _reading(sh: Shell, body: tree.Command | None) -> Code | None:
    """For `$(< file)`."""
    if not isinstance(body, tree.Simple) or body.words or body.assignments:
        return None
    if [(each.operator, each.descriptor or 0) for each in body.redirects] != [("<", 0)]:
        return None

    def copy(sh: Shell) -> int:
        try:
            for chunk in sh.process.stdin:
                sh.process.write(chunk)
        except IsADirectoryError:
            pass
        return 0

    return sh.compile_redirected(body, copy)


def _backquoted(script: str) -> Callable[[Shell], str]:
    """Bash reads the script as it runs it. One line of commands needs reading only once."""
    code: Code | None = None

    def substitute(sh: Shell) -> str:
        nonlocal code
        line = sh.node.line
        if code is None:
            parser = Parser(script, line)
            sh.configure(parser)
            try:
                body = parser.next_line()
                if parser.next_line() is None:
                    code = _reading(sh, body) or sh.compile_alone(body, checked=True)
            except tree.ParseError:
                pass
        return capture(sh, code or (lambda sh: sh.interpret(script, "command substitution", line)))

    return substitute


def capture(sh: Shell, code: Code) -> str:
    """What `code` prints in a subshell, without its final newlines."""
    child = sh.subshell()
    child.nesting += 1
    child.fatal_status = 1
    if "errexit" in sh.options and "inherit_errexit" not in sh.options:
        child.options = sh.options - {"errexit"}
    return _output_of(sh, child.process, lambda _: child.live(code))


def _output_of(sh: Shell, child: Process, main: Main) -> str:
    process = sh.process
    chunks: list[bytes] = []
    size = 0

    def receive(chunk: bytes) -> None:
        nonlocal size
        size += len(chunk)
        process.reserve(size)
        chunks.append(chunk)

    outlet = process.output_to(receive)
    child.set_fd(1, outlet)
    status = child.call(main)
    process.check()
    while outlet.references:  # a job that it started may still write
        process.sleep(MOMENT)
    process.reserve(size)
    sh.status = sh.substituted = status
    data = b"".join(chunks)
    if 0 in data:
        sh.error("warning: command substitution: ignored null byte in input")
        data = data.replace(b"\0", b"")
    return data.rstrip(b"\n").decode("utf-8", "surrogateescape")


def _free_descriptor(sh: Shell) -> int:
    for number in chain(range(_FIRST_DESCRIPTOR, 9, -1), range(_FIRST_DESCRIPTOR + 1, 1024)):
        if number not in sh.process.fds:
            return number
    raise sh.abort("cannot make pipe for process substitution: Too many open files")


def _connect(sh: Shell, code: Code, reads: bool) -> str:
    """Starts `code` on one end of a pipe, and names the other."""
    process, number = sh.process, _free_descriptor(sh)
    child = sh.subshell(concurrent=True)
    child.nesting += 1
    ours, theirs = process.pipe() if reads else process.pipe()[::-1]
    child.process.set_fd(1 if reads else 0, theirs)
    process.set_fd(number, ours)
    sh.connections = (*sh.connections, number)
    node = sh.node
    kept = isinstance(node, tree.Simple) and any(word.value == "exec" for word in node.words[:2])
    child.process.start(lambda _: child.live(code), detached=kept or not reads)
    sh.adopt(child.process)
    if not reads:
        running = [each for each in sh.consumers if each[0].status is None]
        sh.consumers = (*running, (child.process, ours))
    process.task.pause()
    return f"/dev/fd/{number}"


def _close_connections(sh: Shell, outer: tuple[int, ...]) -> None:
    for number in sh.connections:
        sh.process.set_fd(number, None)
    sh.connections = outer


def disconnecting(code: Code) -> Code:
    """Closes the pipes of a command's process substitutions after it."""

    def run(sh: Shell) -> int:
        outer, consumers = sh.connections, sh.consumers
        sh.connections = ()
        try:
            status = code(sh)
        finally:
            _close_connections(sh, outer)
        if sh.consumers is not consumers:  # a quick one's output comes before the next command's
            sh.await_consumers(10 * MOMENT)
        return status

    return run
