"""Compiles commands to closures that take the shell and give a status.

Each closure also leaves its status in the shell, and answers its own failure where `set -e` would.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from anyshell.syntax import tree
from anyshell.syntax.tree import Command, Redirect, Word
from anyshell.virtual.kernel import Exit
from anyshell.virtual.lib.limits import check_budget

from . import loops, processes
from .faults import ArithmeticFault, Break, Refused
from .redirections import Saved, compile_redirections, keep, restore
from .settings import SPECIAL_BUILTINS
from .shell import Code, Shell
from .simple import compile_simple
from .state import Function
from .substitutions import disconnecting
from .variables import is_name
from .words import number_of, text_of


def compile_command(node: Command, checked: bool = True) -> Code:
    """Unless `checked`, the command's own failure is not an error."""
    return _COMPILERS[type(node)](node, checked)


def compile_alone(node: Command | None, *, checked: bool = False) -> Code:
    """The whole of a subshell's work, which therefore needs no further fork."""
    if node is None:
        return lambda sh: 0
    inner = node.body if isinstance(node, tree.Redirected) else node
    enclosed = isinstance(inner, tree.Subshell)
    if isinstance(node, tree.Subshell):
        node = node.body
    elif isinstance(node, tree.Redirected) and isinstance(inner, tree.Subshell):
        node = tree.Redirected(node.line, inner.body, node.redirects)
    code = compile_command(node, checked or enclosed)
    announced = not (checked or enclosed) and isinstance(node, tree.Simple)
    level = (checked and enclosed) - announced  # what BASH_SUBSHELL would count in bash

    def run(sh: Shell) -> int:
        sh.tail = node
        if enclosed:
            sh.loops, sh.fatal_status = 0, 1
        sh.subshells += level
        if announced and "DEBUG" in sh.traps:  # the parent has run the trap for it
            sh.running_traps |= {"DEBUG"}
        return code(sh)

    return run


def _disconnecting(code: Code, words: list[Word], redirects: list[Redirect]) -> Code:
    for word in (*words, *[each.target for each in redirects]) if redirects else words:
        if word.value is None and ("<(" in word.text or ">(" in word.text):
            return disconnecting(code)
    return code


def _simple(node: tree.Simple, checked: bool) -> Code:
    words = [*node.assignments, *node.words] if node.assignments else node.words
    return _disconnecting(compile_simple(node, checked), words, node.redirects)


def _polling(commands: list[Command]) -> Iterator[Command]:
    for count, command in enumerate(commands, 1):
        if not count & 255:
            check_budget()
        yield command


def _sequence(node: tree.Sequence, checked: bool) -> Code:
    *earlier, last = [compile_command(command) for command in _polling(node.commands)]

    def run(sh: Shell) -> int:
        for code in earlier:
            code(sh)
        return last(sh)

    return run


def _condition(node: Command) -> Code:
    """A command whose failure, at any depth, is no error."""
    code = compile_command(node, False)
    if isinstance(node, tree.ArithmeticCommand | tree.Conditional):
        return code

    def run(sh: Shell) -> int:
        sh.lenient += 1
        try:
            return code(sh)
        finally:
            sh.lenient -= 1

    return run


def _and_or(node: tree.AndOr, checked: bool) -> Code:
    first, *others = map(_condition, _polling(node.commands[:-1]))
    others.append(compile_command(node.commands[-1], checked))
    links = [(symbol == "||", code) for symbol, code in zip(node.operators, others, strict=True)]

    def run(sh: Shell) -> int:
        status = first(sh)
        for after_failure, code in links:
            if (status != 0) is after_failure:
                status = code(sh)
        return status

    return run


def _pipeline(node: tree.Pipeline, checked: bool) -> Code:
    checked = checked and not node.negated
    if len(node.commands) > 1:
        commands = enumerate(_polling(node.commands))
        stages = [processes.Stage(command, compile_alone, place) for place, command in commands]
        code = processes.compile_pipeline(node, stages, checked)
    else:
        code = compile_command(node.commands[0], checked)
    if node.negated:
        code = _negated(code)
    if node.timed:
        from .timing import timed

        code = timed(code, posix=node.timed != "time")
    return code


def _negated(code: Code) -> Code:
    def run(sh: Shell) -> int:
        spares = "errexit" in sh.options
        sh.lenient += spares
        try:
            status = sh.status = 0 if code(sh) else 1
        except Break as jump:
            jump.status = 0 if jump.status else 1
            raise
        finally:
            sh.lenient -= spares
        return status

    return run


def _if(node: tree.If, checked: bool) -> Code:
    branches = [(_condition(test), compile_command(body)) for test, body in node.branches]
    otherwise = compile_command(node.otherwise) if node.otherwise else None

    def run(sh: Shell) -> int:
        for test, body in branches:
            if not test(sh):
                return body(sh)
        if otherwise is not None:
            return otherwise(sh)
        sh.status = 0
        return 0

    return run


def _case(node: tree.Case, checked: bool) -> Code:
    from .conditions import compile_matcher

    subject = text_of(node.subject)
    arms = [
        (
            [compile_matcher(pattern, extended=False) for pattern in patterns],
            compile_command(body) if body else None,
            ending,
        )
        for patterns, body, ending in node.arms
    ]

    def run(sh: Shell) -> int:
        sh.node = node
        if sh.watched:
            sh.trace([f"case {node.subject.text} in"])
            if not sh.before(node):
                return 0
        text, status, falling = subject(sh), 0, False
        for matchers, body, ending in arms:
            if not falling:
                for matches in matchers:
                    if matches(sh, text):
                        break
                else:
                    continue
            status = 0 if body is None else body(sh)
            if ending == ";;":
                break
            falling = ending == ";&"
        sh.status = status
        return status

    return run


def _arithmetic(node: tree.ArithmeticCommand, checked: bool) -> Code:
    number = number_of(node.expression)

    def run(sh: Shell) -> int:
        sh.node = node
        try:
            if not sh.watched:
                status = 0 if number(sh) else 1
            elif sh.before(node):
                status = 0 if loops.traced_number(sh, node.expression) else 1
            else:
                return 0
        except ArithmeticFault as fault:
            sh.error(f"((: {fault}")
            status = 1
        except Refused:
            status = 1
        sh.status = sh.piped = status
        if status and checked:
            sh.failed(node)
        return status

    return run


def _conditional(node: tree.Conditional, checked: bool) -> Code:
    from .conditions import compile_test

    test = compile_test(node.test)

    def run(sh: Shell) -> int:
        sh.node = node
        if not sh.watched:
            status = test(sh)
        elif sh.before(node):
            status = compile_test(node.test, tracing=True)(sh)
        else:
            return 0
        sh.status = sh.piped = status
        if status and checked:
            sh.failed(node)
        return status

    return _disconnecting(run, node.test.words, [])


def redirected(node: Command, redirects: list[Redirect], body: Code, checked: bool = True) -> Code:
    redirect = compile_redirections(redirects, node.line)
    feeds = any(each.operator[0] == "<" and not each.descriptor for each in redirects)

    def run(sh: Shell) -> int:
        sh.node = node
        saved: Saved = []
        outer = sh.redirected_input
        try:
            if redirect(sh, saved):
                if sh.tail is node:
                    keep(saved)
                sh.redirected_input = outer or feeds
                return body(sh)
        finally:
            sh.redirected_input = outer
            restore(sh.process, saved)
        sh.status = sh.piped = 1
        if checked:
            sh.failed(node)
        return 1

    return _disconnecting(run, [], redirects)


def _function(node: tree.Function, checked: bool) -> Code:
    name = node.name

    def define(sh: Shell) -> int:
        sh.node = node
        old = sh.functions.get(name)
        status = 1
        if any(char in name for char in "$'\"\\`") or ("posix" in sh.options and not is_name(name)):
            sh.error(f"`{name}': not a valid identifier")
            if "posix" in sh.options:
                raise Exit(2)
        elif "posix" in sh.options and name in SPECIAL_BUILTINS:
            sh.error(f"`{name}': is a special builtin")
            raise Exit(2)
        elif old is not None and "r" in old.attributes:
            sh.error(f"{name}: readonly function")
        else:
            source = sh.source() or ("environment" if sh.mode == "c" else "main")
            attributes = old.attributes if old else "x" * ("allexport" in sh.options)
            sh.functions = {**sh.functions, name: Function(node, source, attributes)}
            if attributes:
                sh.exported = None
            status = 0
        sh.status = status
        return status

    return define


_COMPILERS: dict[type[Command], Callable[[Any, bool], Code]] = {
    tree.Simple: _simple,
    tree.Sequence: _sequence,
    tree.AndOr: _and_or,
    tree.Pipeline: _pipeline,
    tree.If: _if,
    tree.Case: _case,
    tree.ArithmeticCommand: _arithmetic,
    tree.Conditional: _conditional,
    tree.Function: _function,
    tree.Group: lambda node, _: compile_command(node.body),
    tree.Redirected: lambda node, checked: redirected(
        node, node.redirects, compile_command(node.body, checked), checked
    ),
    tree.While: lambda node, _: loops.compile_while(
        node, compile_command(node.condition, False), compile_command(node.body)
    ),
    tree.For: lambda node, _: _disconnecting(
        loops.compile_for(node, compile_command(node.body)), node.words, []
    ),
    tree.ArithmeticFor: lambda node, _: loops.compile_arithmetic_for(
        node, compile_command(node.body)
    ),
    tree.Subshell: lambda node, checked: processes.compile_subshell(
        node, compile_alone(node.body, checked=True), checked
    ),
    tree.Background: lambda node, _: processes.compile_background(node, compile_alone(node.body)),
    tree.Coprocess: lambda node, _: processes.compile_coprocess(node, compile_alone(node.body)),
}
