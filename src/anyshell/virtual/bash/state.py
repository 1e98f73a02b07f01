"""Everything that a shell remembers, and how it reports errors and traces."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import filterfalse
from sys import getsizeof
from time import time
from typing import Any, NamedTuple, Self

from anyshell.syntax import tree
from anyshell.virtual.kernel import Exit, OpenFile, Process

from .faults import Abandon, Abort
from .settings import DEFAULT_IFS, DEFAULT_OPTIONS
from .variables import EXPORT, LARGE, Everything, Variables

FUNCTION_PREFIX, FUNCTION_SUFFIX = "BASH_FUNC_", "%%"
_START = tree.Simple(1, [], [], [])
_STRING_HEADER = getsizeof("é") - 1
_NONE: dict[Any, Any] = {}
_WATCHED_OPTIONS = frozenset(["xtrace", "keyword", "noexec"])
Builtin = Callable[[Any, list[str]], int]
MAX_DEPTH = 5000
"""Of functions, `eval` and `source`, one inside another."""


class Function:
    """`attributes` are the letters of `declare -f`: r, t and x."""

    __slots__ = ("attributes", "code", "node", "source")

    def __init__(self, node: tree.Function, source: str, attributes: str = "") -> None:
        self.node = node
        self.source = source
        self.attributes = attributes
        self.code: Callable[[Any], int] | None = None

    def text(self) -> str:
        from anyshell.syntax.printer import show_function

        return show_function(self.node.name, self.node.body)

    def exported(self) -> str:
        from anyshell.syntax.printer import show_exported

        return show_exported(self.node.body)


class Job(NamedTuple):
    number: int
    process: Process
    node: tree.Command


class State(Variables):
    """A subshell starts as a shallow copy.

    So no table is changed in place, only replaced, but for those that `copy_for` copies.
    """

    # What is seldom read starts as a default of the class, which costs a new shell nothing.
    aliases: dict[str, str] = _NONE
    traps: dict[str, str] = _NONE
    inherited_traps: dict[str, str] | None = None
    """What `trap` lists in a subshell, until that sets one of its own."""
    running_traps: frozenset[str] = frozenset()
    trapped_node: tree.Command | None = None
    trapped_status = 0
    pending_signals: tuple[int, ...] = ()
    foreign: dict[str, str] = _NONE
    """What the environment held that is no variable's name. It is passed on."""
    completions: dict[str, str] = _NONE
    limits: dict[str, tuple[int, int]] = _NONE
    history: tuple[str, ...] = ()
    directories: tuple[str, ...] = ()
    random: tuple[int, int] | None = None
    jobs: tuple[Job, ...] = ()
    children: dict[int, Process] = _NONE
    last_job = 0
    connections: tuple[int, ...] = ()
    """The descriptors of the running command's process substitutions."""
    private: tuple[int, ...] = ()
    """The descriptors of coprocesses, which jobs do not inherit."""
    consumers: tuple[tuple[Process, OpenFile], ...] = ()
    """The processes behind `>(...)`, each with the pipe to it."""
    mode = "c"
    """The end of `$-`: `c` for a string, `s` for standard input, nothing for a file."""
    fatal_status = 127
    """For an unset parameter and the like. Only a shell that runs a string gives 127."""
    plain_sh = False
    """Whether it was started as `sh`."""
    subshells = 0
    nesting = 0
    """How many substitutions and evaluations deep the shell is, which a trace shows."""
    redirected_input = False
    """Whether a job reads the shell's standard input, rather than nothing."""
    keeps_redirections = False
    """Set by `exec` without a command."""
    shielded = 0
    """Above zero under `command` and `builtin`, which keep an error from ending the shell."""
    fixed_signals: frozenset[str] = frozenset()
    """Those that were ignored when the shell started, which no trap can change."""
    spared_error = False
    """Whether the command that has just failed is the one that set the ERR trap."""
    traced_operands: list[str]
    """The expanded words of the test in `[[ ]]` that is being traced."""
    directory: str
    """The working directory as `cd` reached it, through links."""

    def __init__(self, process: Process, builtins: dict[str, Builtin]) -> None:
        self.process: Process = process
        self.pid: int = process.pid
        self.name: str = "bash"
        self.arguments: list[str] = [""]
        """The positional parameters, from the second item on."""
        self.options = DEFAULT_OPTIONS
        self.functions: dict[str, Function] = _NONE
        self.builtins = builtins
        self.hashed: dict[str, tuple[str, int]] = {}
        self.hashed_for: str | None = None
        self.node: tree.Command = _START
        self.tail: tree.Command | None = None
        """The command after which this process has nothing left to do."""
        self.status: int = 0
        self.substituted = 0
        """The status of the running command's last command substitution."""
        self.piped: int | list[int] = 0
        self.last_argument: str = "bash"
        self.watched = False
        """Whether each command must first look for traps and tracing."""
        self.lenient = 0
        """Above zero in a condition, where a failure is no error."""
        self.loops = self.depth = self.recursion = 0
        self.holes: list[int] = []
        self.started: int = int(time())
        self.frame = None
        self.token = object()
        self.others = {}
        self.exported = None

    def copy_for(self, process: Process) -> Self:
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__.copy()
        other.process = process
        other.values = self.values.copy()
        other.flags = self.flags.copy()
        other.others = self.others.copy()
        other.hashed = self.hashed.copy()
        if self.guarded is self.flags:
            other.guarded = other.flags
        if self.frame is not None:
            other.frame = self.frame.copy()
        other.token = object()
        return other

    def is_here(self, path: str) -> bool:
        try:
            return self.process.realpath(path) == self.process.cwd
        except OSError:
            return False

    def set_options(self, options: frozenset[str]) -> None:
        self.options = options
        self.guarded = Everything() if "allexport" in options else self.flags
        self.exported = None
        self.rewatch()

    def rewatch(self) -> None:
        watched = not _WATCHED_OPTIONS.isdisjoint(self.options) or "DEBUG" in self.traps
        self.watched = watched or bool(self.pending_signals)

    def reserve(self, size: int) -> None:
        self.process.reserve(size)
        self.process.check()

    def reserve_joined(self, texts: Sequence[str]) -> None:
        """Before joining them. Every character then takes the room of the widest."""
        size = sum(map(len, texts))
        if size > LARGE:
            wide = [
                (getsizeof(text) - _STRING_HEADER) // len(text)
                for text in filterfalse(str.isascii, texts)
            ]
            self.reserve(size * min(max(wide, default=1), 4))

    def ifs(self) -> str:
        value = self.values.get("IFS")
        if type(value) is str:
            return value
        value = self.get("IFS")
        return DEFAULT_IFS if value is None else value

    def characters(self, text: str) -> str:
        """Text that is not ASCII, with one character for each that the locale sees in it."""
        locale = self.get("LC_ALL") or self.get("LC_CTYPE") or self.get("LANG")
        encoding = "ascii" if locale in ("C", "POSIX") else "utf-8"
        return text.encode("utf-8", "surrogateescape").decode(encoding, "surrogateescape")

    def environment(self) -> dict[str, str]:
        if self.exported is None:
            exported = self.foreign.copy()
            for name, flags in self.flags.items():
                if flags & EXPORT:
                    value = self.others.get(name) or self.get(name)
                    if value is None and self.frame is not None:
                        value = self._exported_below(name)
                    if isinstance(value, str):
                        exported[name] = value
            for name, function in self.functions.items():
                if "x" in function.attributes:
                    exported[FUNCTION_PREFIX + name + FUNCTION_SUFFIX] = function.exported()
            self.exported = exported
        return self.exported

    def _exported_below(self, name: str) -> str | None:
        """A local without a value lets the exported variable that it hides through."""
        for frame in self.frames():
            value, flags, _ = frame.hidden.get(name) or (None, 0, None)
            if value is not None and flags & EXPORT:
                return str(value)
        return None

    def remembered(self) -> dict[str, str]:
        """Where the programs that have run were found."""
        if self.hashed_for != (path := self.get("PATH")):
            self.hashed, self.hashed_for = {}, path
        return {name: found for name, (found, _) in self.hashed.items()}

    def remember(self, name: str, path: str, hits: int) -> None:
        self.remembered()
        self.hashed[name] = path, hits

    # Errors

    def source(self) -> str:
        """The file that the running code came from, as far as bash knows."""
        return next((frame.source for frame in self.frames() if frame.name), "")

    def error(self, message: str, *, line: int = 0, within: str = "") -> None:
        origin, line = self.source() or self.name, line or self.node.line
        if self.plain_sh:
            self.process.write_error(f"{self.name}: {line}: {message}\n")
        elif "interactive" in self.options:
            self.process.write_error(f"{self.name}: {message}\n")
        else:
            self.process.write_error(
                f"{origin}: {within and within + ': '}line {line}: {message}\n"
            )

    def exit_if_strict(self, status: int) -> None:
        if "errexit" in self.options:
            raise Exit(status)

    def abort(self, message: str, *, strict: bool = True) -> BaseException:
        """Prints an error after which the shell goes on with its next line."""
        self.error(message)
        if "posix" in self.options:
            return Exit(2 if self.plain_sh else self.fatal_status)
        return Exit(1) if strict and "errexit" in self.options else Abort()

    def abandon(self, message: str) -> BaseException:
        self.error(message)
        return Abandon()

    def fatal(self, message: str) -> BaseException:
        """Prints an error that ends the shell."""
        self.error(message)
        if "interactive" in self.options:
            return Abort()
        return Exit(2 if self.plain_sh else 1 if "errexit" in self.options else self.fatal_status)
