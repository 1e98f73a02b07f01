"""A whole bash: a `Shell`, started from its environment and joined to the compiler and builtins."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from anyshell.syntax import tree
from anyshell.syntax.arithmetic import subscript_end
from anyshell.syntax.parser import Parser
from anyshell.syntax.tree import ParseError
from anyshell.virtual.kernel import Exit, Killed, Process

from . import arithmetic, compiler, specials, words
from .arrays import Array
from .builtins import BUILTINS
from .faults import Jump
from .plain import plain
from .settings import SET_OPTIONS, SHOPT_OPTIONS, SIGNALS
from .shell import Code, Launch, Shell
from .state import FUNCTION_PREFIX, FUNCTION_SUFFIX, Function
from .variables import EXPORT, Subscript, is_name

_NOT_IMPORTED = specials.INITIAL_FLAGS.keys() - {"OLDPWD"} | specials.FIXED.keys()
_NOT_PASSED_ON = _NOT_IMPORTED - {"PWD", "SHLVL", "_"}
_DEFAULT_PATH = "/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin:/sbin:."


def _split_reference(text: str) -> tuple[str, Subscript | None] | None:
    name, bracket, rest = text.partition("[")
    if not is_name(name):
        return None
    if not bracket:
        return name, None
    if len(rest) < 2 or rest[-1] != "]" or subscript_end(text, len(name)) != len(text) - 1:
        return None
    return name, Subscript(rest[:-1])


_split_short_reference = lru_cache(maxsize=512)(_split_reference)


class Bash(Shell):
    def __init__(self, process: Process) -> None:
        Shell.__init__(self, process, BUILTINS)
        self._import(process.env)
        if process.handlers:
            self.traps = {"SIG" + SIGNALS[n]: "" for n in process.handlers if n in SIGNALS}
            self.fixed_signals = frozenset(self.traps)
        if self.foreign or "SHELLOPTS" in process.env or "BASHOPTS" in process.env:
            self._inherit_code_and_options()

    def _inherit_code_and_options(self) -> None:
        for variable, known in (("SHELLOPTS", SET_OPTIONS), ("BASHOPTS", SHOPT_OPTIONS)):
            if (names := self.process.env.get(variable)) is not None:
                self.set_options(self.options | set(names.split(":")).intersection(known))
                self.flags[variable] |= EXPORT
        for key, body in list(self.foreign.items()):
            name = key.removeprefix(FUNCTION_PREFIX).removesuffix(FUNCTION_SUFFIX)
            if key != FUNCTION_PREFIX + name + FUNCTION_SUFFIX:
                continue
            del self.foreign[key]
            try:
                node = Parser(f"{name} {body}", extglob=True).next_line()
            except ParseError:
                node = None
            if isinstance(node, tree.Function) and node.name == name:
                self.functions = {**self.functions, name: Function(node, "environment", "x")}

    def _import(self, environment: dict[str, str]) -> None:
        process = self.process
        values = self.values = specials.DEFAULTS | specials.FIXED
        flags = self.guarded = self.flags = specials.INITIAL_FLAGS.copy()
        values["PATH"] = _DEFAULT_PATH
        for name, value in environment.items():
            if not (name.isidentifier() and name.isascii()):
                self.foreign = {**self.foreign, name: value}
            elif name not in _NOT_IMPORTED:
                values[name], flags[name] = value, EXPORT
        level, directory = environment.get("SHLVL", ""), environment.get("PWD", "")
        values["SHLVL"] = int(level) + 1 if level.isdecimal() and len(level) < 4 else 1
        values["PPID"] = process.parent.pid if process.parent else 1
        if directory != process.cwd and not (directory[:1] == "/" and self.is_here(directory)):
            directory = process.cwd
        values["PWD"] = self.directory = directory
        if not self.foreign and _NOT_PASSED_ON.isdisjoint(environment):
            self.exported = {**environment, "PWD": directory, "SHLVL": str(values["SHLVL"])}

    # What callers use

    def run(self, script: str) -> int:
        """As `bash -c`."""
        self.values["BASH_EXECUTION_STRING"] = script
        return self.live(lambda sh: sh.interpret(script, "-c"))

    def run_turn(self, script: str) -> int:
        """One call of a session. What would end the shell ends only this call."""
        try:
            try:
                self.status = self.interpret(script, "-c")
                self.run_pending_traps()
                self.await_consumers()
            except Jump as jump:
                self.status = jump.status
        except Exit as request:
            self.status = self.run_exit_trap(request.status)
        except Killed as killed:
            self.status = 128 + killed.signal
            raise
        finally:
            if "noexec" in self.options:
                self.set_options(self.options - {"noexec"})
        return self.status

    # What the lower layers ask of the whole

    def trace(self, words: list[str]) -> None:
        if "xtrace" in self.options:
            from .prompts import trace

            trace(self, words)

    def evaluate(self, expression: str) -> int:
        return arithmetic.evaluate(self, expression)

    def compile_subscript(self, subscript: Subscript, associative: bool) -> Callable[[Any], Any]:
        return words.compile_subscript(self, subscript, associative)

    def compile_launch(self, node: tree.Command | None) -> Launch:
        command = plain(node)
        return command.launch if command else lambda sh: None

    def compile_alone(self, node: tree.Command | None, *, checked: bool) -> Code:
        return compiler.compile_alone(node, checked=checked)

    def compile_redirected(self, node: tree.Simple, body: Code) -> Code:
        return compiler.redirected(node, node.redirects, body)

    def compile(self, node: tree.Command) -> Code:
        return compiler.compile_command(node)

    def split_reference(self, text: str) -> tuple[str, Subscript | None] | None:
        return (_split_short_reference if len(text) < 256 else _split_reference)(text)

    def dynamic(self, name: str) -> Array | str | None:
        return specials.read_dynamic(self, name)

    def assign_dynamic(self, name: str, value: str, key: int | str | None) -> None:
        specials.write_dynamic(self, name, value, key)

    def glob(self, pattern: str, text: str) -> list[str]:
        if "noglob" in self.options:
            return [text]
        from .pathnames import expand_pathnames

        return expand_pathnames(self, pattern, text)

    def prompt(self, text: str) -> str:
        from .prompts import expand_prompt

        return expand_prompt(self, text)
