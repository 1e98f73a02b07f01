"""Builtins that reach outside the program's input."""

import time
from typing import Any

from ..code import Code, Env, Scope, compile_values, constant, single
from ..context import Context
from ..errors import Halt, JqError
from ..numbers import INFINITE, NAN, NUMBERS, normal, truncated
from ..paths import ABSENT
from ..printer import to_json, to_text
from ..tree import Node
from ..values import type_error
from .registry import effect, function, native

native("env/0")(lambda scope: constant(scope.context.environment()))
native("nan/0")(lambda scope: constant(NAN))
native("infinite/0")(lambda scope: constant(INFINITE))
native("have_decnum/0", "have_literal_numbers/0")(lambda scope: constant(True))
native("get_jq_origin/0")(lambda scope: constant("/usr/bin"))
function("now/0")(lambda value: normal(round(time.time(), 6)))
effect("get_prog_origin/0")(lambda context, value: context.program_directory)
effect("get_search_list/0")(lambda context, value: context.library_paths)
effect("input_filename/0")(lambda context, value: context.filename())
effect("input_line_number/0")(lambda context, value: context.line_number())


@native("inputs/0")
def _inputs(scope: Scope) -> Code:
    return Code(lambda value, env: scope.context.inputs)


@effect("input/0")
def _input(context: Context, value: Any) -> Any:
    if (value := next(iter(context.inputs), ABSENT)) is ABSENT:
        raise JqError("No more inputs")
    return value


@effect("debug/0")
def _debug(context: Context, value: Any) -> Any:
    context.process.write_error(to_json(["DEBUG:", value]) + "\n")
    return value


@native("debug/1")
def _debug_messages(scope: Scope, node: Node) -> Code:
    messages = compile_values(node, scope).many

    def run(value: Any, env: Env) -> Any:
        for message in messages(value, env):
            _debug(scope.context, message)
        return value

    return single(run)


@effect("stderr/0")
def _stderr(context: Context, value: Any) -> Any:
    context.process.write_error(to_text(value))
    return value


@function("halt/0")
def _halt(value: Any) -> None:
    raise Halt(0)


@function("halt_error/0", "halt_error/1")
def _halt_error(value: Any, status: Any = 5) -> None:
    if type(status) not in NUMBERS:
        raise type_error(value, "halt_error/1: number required")
    raise Halt(truncated(status) % 256, value)


@effect("modulemeta/0")
def _module_metadata(context: Context, name: Any) -> Any:
    from ..modules import Loader

    if type(name) is not str:
        raise JqError("modulemeta input module name must be a string")
    return Loader(context).describe(name)
