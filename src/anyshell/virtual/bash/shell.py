"""The shell: reads lines and runs them, with its traps and subshells."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import inf
from typing import Self

from anyshell.syntax import tree
from anyshell.syntax.parser import Parser
from anyshell.syntax.tree import ParseError
from anyshell.virtual.kernel import Exit, Killed, LimitExceeded, Main, Process
from anyshell.virtual.kernel.signals import SIGKILL

from .faults import Abandon, Abort, Jump, Return
from .settings import SIGNALS
from .state import MAX_DEPTH, State

Launch = Callable[["Shell"], tuple[Process, Main] | None]
"""Gives a child that is ready to run a command, if that can do without a subshell."""
Code = Callable[["Shell"], int]

_FAILURE = [tree.Word(word, [], word) for word in ("builtin", "false")]
_KEPT_BY_OPTION = {"ERR": "errtrace", "DEBUG": "functrace", "RETURN": "functrace"}
_MAX_REMEMBERED_CHILDREN = 4096
MOMENT = 0.002


class Shell(State):
    """One bash, running as `process`, as expansions and builtins see it. `Bash` completes it."""

    def clone(self, process: Process) -> Self:
        """An independent copy, without this one's jobs."""
        other = self.copy_for(process)
        self.token = object()
        other.pid = process.pid
        other.jobs, other.children, other.consumers = (), {}, ()
        for number, name in SIGNALS.items():
            if "SIG" + name in other.traps:
                other.handle(number, other.traps["SIG" + name])
        return other

    # Reading commands

    def configure(self, parser: Parser) -> None:
        options = self.options
        parser.aliases = self.aliases if "expand_aliases" in options else None
        parser.extglob = "extglob" in options
        parser.poll = self.process.check
        parser.posix = "posix" in options

    def lines(self, parser: Parser, within: str) -> Iterator[tree.Command]:
        while True:
            self.configure(parser)
            start = parser.position
            try:
                node = parser.next_line()
            except ParseError as error:
                goes_on = error.status == 1 and "posix" not in self.options
                if not goes_on and (within or "interactive" not in self.options):
                    raise
                self._explain(error, within)
                if error.incomplete:
                    raise Abort from None
                parser.skip_rest_of_line()
                node = tree.Simple(error.line, [], _FAILURE, [])
            finally:
                if "verbose" in self.options and (read := parser.text[start : parser.position]):
                    self.process.write_error(read.removesuffix("\n") + "\n")
                while parser.warnings:
                    line, warning = parser.warnings.pop(0)
                    self.error(f"warning: {warning}", line=line)
            if node is None:
                return
            yield node

    def interpret(self, script: str, within: str, line: int = 1) -> int:
        """Runs text. `within` is how a syntax error names it: `-c`, `eval`, or nothing."""
        return self.run_lines(self.lines(Parser(script, line), within), within)

    def run_lines(self, lines: Iterator[tree.Command], within: str) -> int:
        status, outermost = 0, not self.depth
        try:
            for node in lines:
                if "noexec" in self.options:
                    continue
                try:
                    status = self.compile(node)(self)
                except Abort as abort:
                    if isinstance(abort, Abandon) and (self.mode == "c" or not outermost):
                        raise
                    status = self.status = self.piped = abort.status
                self.process.check()
                if outermost and "onecmd" in self.options and self.mode != "c":
                    break
        except ParseError as error:
            return self._syntax_error(error, within, outermost)
        return status

    def _explain(self, error: ParseError, within: str) -> None:
        self.error(error.message, line=error.line, within=within)
        if error.source is not None and not self.plain_sh:
            self.error(f"`{error.source}'", line=error.line, within=within)

    def _syntax_error(self, error: ParseError, within: str, outermost: bool) -> int:
        self._explain(error, within)
        status = self.fatal_status if error.status == 127 and self.mode == "c" else 2
        if outermost and within in ("-c", ""):
            raise Exit(self.status if error.status is None and within else status)
        if error.status == 127 or ("posix" in self.options and not self.shielded):
            raise Exit(status)
        return 2

    def nested(self, code: Code) -> int:
        """Runs what may recurse: `eval`, `source` or a trap."""
        if self.depth >= MAX_DEPTH:
            raise LimitExceeded("nesting", f"{MAX_DEPTH} levels")
        self.depth += 1
        self.nesting += 1
        try:
            return self.process.deepen(code, self)
        finally:
            self.depth -= 1
            self.nesting -= 1

    # Subshells

    def subshell(self, *, concurrent: bool = False) -> Shell:
        """A forked shell. Its process must then be called or started.

        Say `concurrent` if this one goes on meanwhile, and so must stop changing shared arrays.
        """
        if self.exported is None:
            self.environment()  # once, rather than in each child
        child = self.copy_for(self.process.fork())
        if concurrent:
            self.token = object()
            for number in self.private:
                child.process.set_fd(number, None)
            child.private = ()
        child.subshells += 1
        if self.children or self.random or self.consumers or self.connections:
            child.children, child.random, child.consumers, child.connections = {}, None, (), ()
        if self.traps:
            child.inherited_traps = self.inherited_traps or self.traps
            child.traps = {
                name: action
                for name, action in self.traps.items()
                if not action or _KEPT_BY_OPTION.get(name) in self.options
            }
            child.pending_signals = ()
            child.rewatch()
        return child

    def live(self, code: Callable[[Self], int]) -> int:
        """Runs all that this shell or subshell is for, and then its last duties."""
        try:
            status = code(self)
            if self.pending_signals:
                self.run_pending_traps()
        except (Jump, Exit) as end:
            status = end.status
        except Killed as killed:
            if killed.signal != SIGKILL and killed.pid == self.process.pid:
                self.run_exit_trap(self.status)
            raise
        if self.traps:
            status = self.run_exit_trap(status)
        if self.consumers:
            for number in list(self.process.fds):
                self.process.set_fd(number, None)
            self.await_consumers()
        return status

    def await_consumers(self, patience: float = inf) -> None:
        """Lets each `>(...)` whose input has ended finish its output."""
        for consumer, pipe in self.consumers:
            self.process.wait(consumer, MOMENT if pipe.references else patience)

    def adopt(self, child: Process) -> None:
        """Makes it `$!`, and something to `wait` for."""
        self.last_job = child.pid
        if not self.children:
            self.children = {}
        elif len(self.children) >= _MAX_REMEMBERED_CHILDREN:
            ended = [pid for pid, each in self.children.items() if each.status is not None]
            for pid in ended[: len(ended) // 2]:
                del self.children[pid]
        self.children[child.pid] = child

    # Traps

    def handle(self, number: int, action: str | None) -> None:
        """Tells the kernel what a signal's trap has become."""
        if action is None:
            self.process.handlers.pop(number, None)
        else:
            self.process.handlers[number] = self._note_signal if action else None

    def _note_signal(self, number: int) -> None:
        if number not in self.pending_signals:
            self.pending_signals = (*self.pending_signals, number)
        self.watched = True

    def run_pending_traps(self) -> None:
        while self.pending_signals:
            number, self.pending_signals = self.pending_signals[0], self.pending_signals[1:]
            self.rewatch()
            self.run_trap("SIG" + SIGNALS[number])

    def run_trap(self, name: str, cause: tree.Command | None = None) -> int:
        """`cause` is what BASH_COMMAND shows, if not the current command."""
        action = self.traps.get(name)
        if not action or (name in self.running_traps and not name.startswith("SIG")):
            return 0
        before = self.status, self.piped, self.node, self.last_argument
        outer = self.running_traps, self.trapped_node, self.trapped_status
        self.running_traps |= {name}
        self.trapped_node = self.trapped_node or cause or self.node
        self.trapped_status = self.status
        line = self.node.line if name in _KEPT_BY_OPTION else 1
        within = {"ERR": "error", "SIGINT": "interrupt"}.get(name, name.lower()) + " trap"
        within = "trap" if within.startswith("sig") else within
        try:
            return self.nested(lambda sh: sh.interpret(action, within, line))
        finally:
            self.status, self.piped, self.node, self.last_argument = before
            self.running_traps, self.trapped_node, self.trapped_status = outer

    def run_exit_trap(self, status: int) -> int:
        self.status = status
        try:
            self.run_trap("EXIT")
        except Exit as request:
            status = request.status
        except Jump:
            pass
        finally:
            self.traps = {name: action for name, action in self.traps.items() if name != "EXIT"}
        return status

    def before(self, node: tree.Command) -> bool:
        """What a `watched` shell does before a command. Says whether to run it."""
        self.run_pending_traps()
        self.node = node
        status = self.run_trap("DEBUG")
        if status and "extdebug" in self.options:
            if status == 2 and self.function_frame():
                raise Return
            return False
        return "noexec" not in self.options

    def failed(self, node: tree.Command) -> None:
        """After a command whose status, not zero, is in `status`."""
        if self.lenient:
            return
        if self.spared_error:
            self.spared_error = False
        elif "ERR" in self.traps:
            last, self.node = self.node, node
            self.run_trap("ERR", node if isinstance(node, tree.Subshell) else last)
        if "errexit" in self.options:
            raise Exit(self.status)

    # What the layers above provide

    def compile(self, node: tree.Command) -> Code:
        raise NotImplementedError

    def compile_launch(self, node: tree.Command | None) -> Launch:
        raise NotImplementedError

    def compile_alone(self, node: tree.Command | None, *, checked: bool) -> Code:
        raise NotImplementedError

    def compile_redirected(self, node: tree.Simple, body: Code) -> Code:
        raise NotImplementedError

    def glob(self, pattern: str, text: str) -> list[str]:
        raise NotImplementedError

    def prompt(self, text: str) -> str:
        raise NotImplementedError

    def trace(self, words: list[str]) -> None:
        raise NotImplementedError
