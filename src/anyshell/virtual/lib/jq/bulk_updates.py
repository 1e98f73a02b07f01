"""Assignments to targets such as `(.a[] | select(.b)).c`, made in one descent and with no paths."""

from collections.abc import Callable
from typing import Any

from .code import Env, One, Scope, compile_values
from .paths import ABSENT, Editor, delete_paths, index
from .tracking import children
from .tree import IDENTITY, Call, Index, Iterate, Literal, Node, Pipe, Variable

# Changes one place: (old value, right-hand operand, environment, editor) to the new value.
Change = Callable[[Any, Any, Env, Editor], Any]
_UNTOUCHED: Any = object()  # the target named no place in there


def _member(key_of: One, inner: Change) -> Change:
    def change(value: Any, operand: Any, env: Env, editor: Editor) -> Any:
        key = key_of(None, env)
        if type(key) is dict:
            editor.owned.clear()  # a slice shares its items with the whole
        new = inner(index(value, key), operand, env, editor)
        if new is ABSENT:
            editor.disown(value)
            return delete_paths(value, [[key]])
        return new if new is _UNTOUCHED else editor.put(value, key, new)

    return change


def _each(inner: Change, check: Callable[[], None]) -> Change:
    def change(value: Any, operand: Any, env: Env, editor: Editor) -> Any:
        check()
        result, doomed = _UNTOUCHED, []
        for key, old in children(value):
            new = inner(old, operand, env, editor)
            if new is _UNTOUCHED:
                continue
            if result is _UNTOUCHED:
                result = editor.own(value)
            if new is ABSENT:
                doomed.append([key])
            else:
                result[key] = new
        if result is not _UNTOUCHED:
            editor.owned[id(result)] = result  # again: a change may have given up everything
        if doomed:
            editor.disown(result)
            return delete_paths(result, doomed)
        return result

    return change


def _where(test: One, inner: Change) -> Change:
    def change(value: Any, operand: Any, env: Env, editor: Editor) -> Any:
        verdict = test(value, env)
        if verdict is False or verdict is None:
            return _UNTOUCHED
        return inner(value, operand, env, editor)

    return change


def _descent(node: Node, inner: Change | None, scope: Scope) -> Change | None:
    if inner is None or node is IDENTITY:
        return inner
    match node:
        case Pipe(stages):
            for stage in reversed(stages):
                inner = _descent(stage, inner, scope)
            return inner
        case Iterate(term, optional=False):
            return _descent(term, _each(inner, scope.context.check), scope)
        case Index(term, Literal() | Variable(), optional=False):
            key = compile_values(node.key, scope).one
            return key and _descent(term, _member(key, inner), scope)
        case Call("select", [condition]) if not scope.find("select/1"):
            test = compile_values(condition, scope).one
            return test and _where(test, inner)
    return None


def compile_bulk_update(target: Node, change: Change, scope: Scope) -> Change | None:
    """None unless the target is made of fixed keys, `[]` and `select`."""
    descent = _descent(target, change, scope)
    if descent is None:
        return None

    def assign(value: Any, operand: Any, env: Env, editor: Editor) -> Any:
        new = descent(value, operand, env, editor)
        return value if new is _UNTOUCHED else None if new is ABSENT else new

    return assign
