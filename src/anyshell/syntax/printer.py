"""Prints commands in bash's own layout, as `declare -f`, `type` and `jobs` show them."""

from __future__ import annotations

from itertools import pairwise

from . import tree
from .tokens import delimiter_of
from .tree import Command, Redirect, Test, Word


def _words(words: list[Word], separator: str = " ") -> str:
    return separator.join([word.text for word in words])


def _test(test: Test) -> str:
    if test.operator == "(":
        return f"( {_test(test.tests[0])} )"
    if test.operator == "!":
        return f"! {_test(test.tests[0])}"
    if test.tests:
        return f" {test.operator} ".join(map(_test, test.tests))
    if len(test.words) == 1:
        return f"{test.operator} {test.words[0].text}"
    return _words(test.words, f" {test.operator} ")


def _redirect(redirect: Redirect) -> str:
    operator, target, descriptor = redirect.operator, redirect.target.text, redirect.descriptor
    default = 0 if operator[0] == "<" else 1
    if isinstance(descriptor, str):
        prefix = "{" + descriptor + "}"
    elif operator in ("<&", ">&") and (target == "-" or target.rstrip("-").isdigit()):
        prefix = str(default if descriptor is None else descriptor)
    else:
        prefix = "" if descriptor in (None, default) else str(descriptor)
    if operator in ("<<", "<<-"):
        return prefix + operator + (target if redirect.expands else f"'{delimiter_of(redirect)}'")
    if operator in ("<&", ">&"):
        return prefix + (">&" if target == "-" else operator) + target
    return f"{prefix}{operator} {target}"


def heading(command: Command) -> str:
    """What `BASH_COMMAND` and a trace show of a command: all of it, or a compound's first line."""
    if isinstance(command, tree.For):
        return f"{command.keyword} {command.name} in {_words(command.words)}"
    if isinstance(command, tree.Case):
        return f"case {command.subject.text} in "
    return show(command)


class _Printer:
    def __init__(self, in_function: bool) -> None:
        self.out: list[str] = []
        self.indent = 0
        self.step = 4
        self.in_function = in_function
        self.documents: list[Redirect] = []

    def write(self, text: str) -> None:
        self.out.append(text)

    def flush(self) -> bool:
        """Writes the here-documents that wait for the end of this line."""
        if not self.documents:
            return False
        self.write("\n")
        for redirect in self.documents:
            self.write(f"{redirect.document}{delimiter_of(redirect)}\n")
        self.documents = []
        return True

    def newline(self, text: str = "") -> None:
        self.flush()
        self.write("\n" + " " * self.indent + text)

    def semicolon(self) -> None:
        if not self.flush() and not self.out[-1].endswith(("&", "\n")):
            self.write(";")

    def block(self, body: Command, *, terminated: bool = True) -> None:
        self.indent += self.step
        self.newline()
        self.command(body)
        self.indent -= self.step
        if terminated:
            self.semicolon()

    def redirects(self, redirects: list[Redirect]) -> None:
        self.write(" ".join(map(_redirect, redirects)))
        self.documents += [each for each in redirects if each.operator in ("<<", "<<-")]

    def joined(self, commands: list[Command], operators: list[str]) -> None:
        self.command(commands[0])
        for operator, command in zip(operators, commands[1:], strict=False):
            self.write(" " + operator)
            self.write("  " if self.flush() else " ")
            self.command(command)

    def sequence(self, commands: list[Command]) -> None:
        self.command(commands[0])
        for before, command in pairwise(commands):
            self.semicolon()
            if self.in_function and not isinstance(before, tree.Background):
                self.newline()
            else:
                self.write(" ")
            self.command(command)

    def branches(self, branches: list[tuple[Command, Command]], otherwise: Command | None) -> None:
        self.write("if ")
        self.command(branches[0][0])
        self.semicolon()
        self.write(" then")
        self.block(branches[0][1])
        rest = tree.If(0, branches[1:], otherwise) if branches[1:] else otherwise
        if rest is not None:
            self.newline("else")
            self.block(rest)
        self.newline("fi")

    def function(self, name: str, body: Command) -> None:
        outer, self.in_function = self.in_function, True
        self.write(f"{name} () ")
        self.newline("{ ")
        redirects: list[Redirect] = []
        if isinstance(body, tree.Redirected) and isinstance(body.body, tree.Group):
            redirects, body = body.redirects, body.body
        self.block(body.body if isinstance(body, tree.Group) else body, terminated=False)
        self.newline("} " if redirects else "}")
        if redirects:
            self.redirects(redirects)
        self.in_function = outer

    def group(self, node: tree.Group) -> None:
        self.write("{ ")
        if self.in_function:
            self.block(node.body, terminated=False)
            self.newline("}")
        else:
            self.command(node.body)
            self.semicolon()
            self.write(" }")

    def while_loop(self, node: tree.While) -> None:
        self.write(node.keyword + " ")
        self.command(node.condition)
        self.semicolon()
        self.write(" do")
        self.block(node.body)
        self.newline("done")

    def for_loop(self, node: tree.For | tree.ArithmeticFor) -> None:
        if isinstance(node, tree.For):
            self.write(heading(node) + ";")
        else:
            clauses = [each.text or "1" for each in (node.start, node.condition, node.step)]
            self.write(f"for (({'; '.join(clauses)}))")
        self.newline("do")
        self.block(node.body)
        self.newline("done")

    def case(self, node: tree.Case) -> None:
        self.write(heading(node))
        self.indent += self.step
        for patterns, body, ending in node.arms:
            self.newline("(" * (patterns[0].text == "esac") + _words(patterns, " | ") + ")")
            if body is None:
                self.write("\n")
            else:
                self.block(body, terminated=False)
            self.newline(ending)
        self.indent -= self.step
        self.newline("esac")

    def command(self, node: Command) -> None:
        match node:
            case tree.Simple():
                self.write(_words([*node.assignments, *node.words]))
                if node.redirects:
                    self.write(" " if node.assignments or node.words else "")
                    self.redirects(node.redirects)
            case tree.Pipeline():
                self.write((node.timed + " " if node.timed else "") + "! " * node.negated)
                self.joined(node.commands, ["|"] * len(node.commands))
            case tree.AndOr():
                self.joined(node.commands, node.operators)
            case tree.Sequence():
                self.sequence(node.commands)
            case tree.Background():
                self.command(node.body)
                self.write(" &")
            case tree.Redirected():
                self.command(node.body)
                self.write(" ")
                self.redirects(node.redirects)
            case tree.Subshell():
                self.write("( ")
                self.command(node.body)
                self.flush()
                self.write(" )")
            case tree.Group():
                self.group(node)
            case tree.Function():
                self.write("function ")
                self.function(node.name, node.body)
            case tree.Coprocess():
                self.write("coproc " if type(node.body) is tree.Simple else f"coproc {node.name} ")
                self.command(node.body)
            case tree.If():
                self.branches(node.branches, node.otherwise)
            case tree.While():
                self.while_loop(node)
            case tree.For() | tree.ArithmeticFor():
                self.for_loop(node)
            case tree.Case():
                self.case(node)
            case tree.ArithmeticCommand():
                self.write(f"(({node.expression.text}))")
            case tree.Conditional():
                self.write(f"[[ {_test(node.test)} ]]")


def show(command: Command) -> str:
    printer = _Printer(in_function=False)
    printer.command(command)
    printer.flush()
    return "".join(printer.out)


def show_exported(body: Command) -> str:
    """A function as the environment holds it."""
    printer = _Printer(in_function=True)
    printer.indent, printer.step = 1, 0
    printer.write("() {  ")
    printer.command(body.body if isinstance(body, tree.Group) else body)
    printer.flush()
    return "".join(printer.out) + "\n}"


def show_function(name: str, body: Command) -> str:
    printer = _Printer(in_function=True)
    printer.function(name, body)
    printer.flush()
    return "".join(printer.out)
