"""Commands that can skip the subshell which bash gives them in a pipeline or a substitution.

Where expanding the words can neither fail nor change anything, the shell may as well do it itself,
and fork only for the program.
"""

from __future__ import annotations

from stat import S_IFREG

from anyshell.syntax import tree
from anyshell.virtual.kernel import Main, Process
from anyshell.virtual.lib.escapes import echo

from .arguments import arguments_of, single_field
from .calls import find_program
from .parameters import Text, Values
from .shell import Shell

_TRIMS = frozenset({"#", "##", "%", "%%"})
_CHANGE_THE_RULES = frozenset({"failglob", "xpg_echo", "lastpipe", "posix", "restricted"})


class Plain:
    """A program or `echo`, with text and variables for arguments, and perhaps `< file`."""

    __slots__ = ("_expand", "_hushed", "_name", "_source", "_variables")

    def __init__(
        self, name: str, expand: Values, variables: list[str], source: Text | None, hushed: bool
    ) -> None:
        self._name = name
        self._expand = expand
        self._variables = variables
        self._source = source
        self._hushed = hushed

    def _applies(self, sh: Shell) -> bool:
        if sh.watched or sh.traps or sh.connections or sh.refers_to_lists:
            return False
        if self._name in sh.functions or not _CHANGE_THE_RULES.isdisjoint(sh.options):
            return False
        values = sh.values
        for name in self._variables:  # what is unset or computed is left to the subshell
            if values.get(name) is None and not (name.isdigit() and int(name) < len(sh.arguments)):
                return False
        return True

    def printed(self, sh: Shell) -> bytes | None:
        """The output, if this is the builtin `echo`."""
        is_echo = self._name == "echo" and self._source is None and "echo" in sh.builtins
        return echo(self._expand(sh)[1:]) if is_echo and self._applies(sh) else None

    def launch(self, sh: Shell) -> tuple[Process, Main] | None:
        """A child that is ready to run the program, or None if it takes a subshell after all."""
        if self._name in sh.builtins or not self._applies(sh):
            return None
        process, hashed = sh.process, sh.hashed.get(self._name)
        known = process.known_program(self._name, sh.values.get("PATH"))
        if known and ("//" in known[0] or (hashed and hashed[0] != known[0])):
            known = None
        path = known[0] if known else find_program(sh, self._name, remember=False)
        source = self._source and self._source(sh)
        if path is None or (source is not None and process.kind(source) != S_IFREG):
            return None
        try:
            argv = self._expand(sh)
            main, argv = (known[1], argv) if known else process.load(argv, path)
            file = None if source is None else process.open(source)
        except OSError:
            return None
        child = process.fork()
        child.argv, child.env = argv, {**(sh.exported or sh.environment()), "_": path}
        if file is not None:
            child.set_fd(0, file)
        if self._hushed:
            child.set_fd(2, process.kernel.null())
        return child, main


def plain(node: tree.Command | None, *, is_first: bool = True) -> Plain | None:
    """Only the first stage of a pipeline may have `< file`."""
    if not isinstance(node, tree.Simple) or node.assignments or not node.words:
        return None
    name, source, hushed = node.words[0].value, None, False
    variables: list[str] = []
    for each in node.redirects:
        if (each.descriptor, each.operator, each.target.value) == (2, ">", "/dev/null"):
            hushed = True
            continue
        reads = is_first and source is None and (each.descriptor, each.operator) == (None, "<")
        if not (reads and _is_harmless(each.target.parts, variables)):
            return None
        if (source := single_field(each.target)) is None:
            return None
    for word in node.words:
        if word.value is None and not (
            type(word) is tree.Word and _is_harmless(word.parts, variables)
        ):
            return None
    return Plain(name, arguments_of(node.words), variables, source, hushed) if name else None


def _is_harmless(parts: list[tree.Part], variables: list[str]) -> bool:
    """Whether they are text and variables alone, whose names are then added to `variables`."""
    for part in parts:
        if type(part) is tree.DoubleQuoted:
            if not _is_harmless(part.parts, variables):
                return False
        elif type(part) is tree.Parameter:
            if part.prefix or part.index or (part.operator and part.operator not in _TRIMS):
                return False
            if len(part.name) > 64 or (
                part.operand and not _is_harmless(part.operand.parts, variables)
            ):
                return False
            variables.append(part.name)
        elif type(part) is not tree.Quoted and (type(part) is not tree.Literal or "{" in part.text):
            return False
    return True
