"""Turns a program's text into code: names are resolved here."""

from typing import Any

from . import bindings, editing, expressions, tracking  # noqa: F401 (they register their rules)
from .builtins import find_builtin
from .code import (
    PATH_RULES,
    VALUE_RULES,
    Code,
    Scope,
    Tail,
    Tracker,
    compile_paths,
    compile_values,
    rule,
)
from .context import Context
from .errors import CompileError
from .functions import define
from .parser import Node, Parser

_COMPILED_GROWTH = 1024
"""Bytes allowed for compiling one character. It is done in one step, without a poll."""


def _callee(node: Node, scope: Scope) -> Any:
    """Whatever it is, it has the methods `values` and `paths`."""
    signature = f"{node[1]}/{len(node[2])}"
    context = scope.context
    callee = (
        scope.find(signature)
        or context.extensions.get(signature)
        or find_builtin(signature, context)
    )
    if callee is None:
        raise CompileError(f"{signature} is not defined", node[3])
    return callee


@rule(VALUE_RULES, "call")
def _call(node: Node, scope: Scope, tail: Tail | None) -> Code:
    code: Code = _callee(node, scope).values(node[2], scope, tail)
    return code


@rule(PATH_RULES, "call")
def _call_paths(node: Node, scope: Scope) -> Tracker:
    tracker: Tracker = _callee(node, scope).paths(node[2], scope)
    return tracker


@rule(VALUE_RULES, "define")
def _define(node: Node, scope: Scope, tail: Tail | None) -> Code:
    return compile_values(node[2], define(node[1], scope), tail)


@rule(PATH_RULES, "define")
def _define_paths(node: Node, scope: Scope) -> Tracker:
    return compile_paths(node[2], define(node[1], scope))


def compile_program(source: str, context: Context) -> Code:
    """Run the result with the environment `START`."""
    context.process.reserve(len(source) * _COMPILED_GROWTH)
    program, scope = Parser(source).program(), Scope(context)
    if program.body[0] == "define" and source.rstrip().endswith(";"):
        raise CompileError('Top-level program not given (try ".")')
    startup = context.process.env.get("HOME", "") + "/.jq"
    has_startup = context.process.exists(startup) and not context.process.is_dir(startup)
    if program.imports or has_startup or program.metadata[0] != "literal":
        from .modules import Loader

        scope = Loader(context).prepare(program, startup if has_startup else None)
    return compile_values(program.body, scope)
