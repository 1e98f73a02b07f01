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
from .parser import Parser
from .tree import Call, Define, Literal

_COMPILED_GROWTH = 1024
"""Bytes allowed for compiling one character. It is done in one step, without a poll."""


def _callee(node: Call, scope: Scope) -> Any:
    """Whatever it is, it has the methods `values` and `paths`."""
    signature, context = node.signature, scope.context
    callee = scope.find(signature) or context.extensions.get(signature) or find_builtin(signature)
    if callee is None:
        raise CompileError(f"{signature} is not defined", node.position)
    return callee


@rule(VALUE_RULES, Call)
def _call(node: Call, scope: Scope, tail: Tail | None) -> Code:
    code: Code = _callee(node, scope).values(node.arguments, scope, tail)
    return code


@rule(PATH_RULES, Call)
def _call_paths(node: Call, scope: Scope) -> Tracker:
    tracker: Tracker = _callee(node, scope).paths(node.arguments, scope)
    return tracker


@rule(VALUE_RULES, Define)
def _define(node: Define, scope: Scope, tail: Tail | None) -> Code:
    return compile_values(node.body, define(node.definitions, scope), tail)


@rule(PATH_RULES, Define)
def _define_paths(node: Define, scope: Scope) -> Tracker:
    return compile_paths(node.body, define(node.definitions, scope))


def compile_program(source: str, context: Context) -> Code:
    """Run the result with the environment `START`."""
    context.process.reserve(len(source) * _COMPILED_GROWTH)
    program, scope = Parser(source).program(), Scope(context)
    if type(program.body) is Define and source.rstrip().endswith(";"):
        raise CompileError('Top-level program not given (try ".")')
    startup = context.process.env.get("HOME", "") + "/.jq"
    has_startup = context.process.exists(startup) and not context.process.is_dir(startup)
    if program.imports or has_startup or type(program.metadata) is not Literal:
        from .modules import Loader

        scope = Loader(context).prepare(program, startup if has_startup else None)
    return compile_values(program.body, scope)
