"""Compiles assignments, and loops that carry a value which they change step by step.

Such a loop keeps one `Editor`, so `reduce .[] as $x ({}; .[$x] += 1)` takes linear time.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .bindings import Binding
from .bulk_updates import Change, compile_bulk_update
from .code import (
    PATH_RULES,
    VALUE_RULES,
    Code,
    Env,
    Many,
    One,
    Path,
    Scope,
    Tail,
    Tracker,
    compile_path_list,
    compile_paths,
    compile_values,
    ones,
    rule,
    single,
)
from .expressions import key_code
from .limits import LARGE, POINTER, gather, reserve
from .operators import OPERATORS, add
from .paths import ABSENT, Editor, delete_paths, index
from .tree import (
    EMPTY,
    IDENTITY,
    NULL,
    Array,
    Assign,
    Binary,
    Bind,
    Comma,
    Foreach,
    Identity,
    If,
    Index,
    Iterate,
    Literal,
    Loop,
    Node,
    Object,
    Pipe,
    Reduce,
    Slice,
    String,
    Variable,
)
from .values import CONTAINERS

Edit = Callable[[Any, Env, Editor], Any]


def _reads_input(node: Node) -> bool:
    """False only if no part of the input can be in the result."""
    match node:
        case Index(first) | Slice(first) | Iterate(first) | Array(first) | Pipe([first, *_]):
            return _reads_input(first)
        case Comma(items):
            return any(map(_reads_input, items))
        case Object(entries):
            return any(_reads_input(item) for _, item in entries)
    return type(node) not in (Literal, Variable, String)


def _static_keys(node: Node, scope: Scope) -> list[One] | None:
    """The keys of a target such as `.a[$i].b`, which names exactly one place."""
    steps = []
    while isinstance(node, Index | Slice) and not node.optional:
        steps.append(node)
        node = node.term
    return ones(key_code(step, scope) for step in reversed(steps)) if node is IDENTITY else None


def _append(old: Any, operand: Any, env: Env, editor: Editor) -> Any:
    kind = type(old)
    if kind is not type(operand) or kind not in CONTAINERS:
        return add(old, operand)
    if (size := len(old) + len(operand)) > LARGE:
        reserve(size * POINTER)
    old = editor.own(old)
    if kind is list:
        old += operand
    else:
        old |= operand
    return old


def _change(symbol: str, source: Node, scope: Scope) -> Change:
    if symbol == "+=":
        return _append
    if symbol == "|=" and (edit := compile_edit(source, scope)):
        return lambda old, operand, env, editor: edit(old, env, editor)
    many = compile_values(source, scope).many if symbol == "|=" else None
    operate = OPERATORS.get(symbol[:-1])

    def replace(old: Any, operand: Any, env: Env, editor: Editor) -> Any:
        if id(old) in editor.owned:
            editor.disown(old)
        if many is not None:
            return next(iter(many(old, env)), ABSENT)
        return operand if operate is None else operate(old, operand)

    return replace


def _assigner(node: Assign, scope: Scope) -> Change:
    """Makes the assignment's change at every place that its target names."""
    symbol, target, source = node.symbol, node.target, node.source
    change, keys = _change(symbol, source, scope), _static_keys(target, scope)
    places: Many
    if keys is None:
        if bulk_update := compile_bulk_update(target, change, scope):
            return bulk_update
        places = compile_path_list(target, scope)
    else:
        places = lambda value, env: [[key(value, env) for key in keys]]  # noqa: E731

    def assign(value: Any, operand: Any, env: Env, editor: Editor) -> Any:
        def changed(old: Any) -> Any:
            new = change(old, operand, env, editor)
            if new is ABSENT:
                doomed.append(path)
            return new

        doomed: list[Any] = []
        for path in gather(places(value, env)):
            value = editor.update(value, path, changed)
        if doomed:
            editor.owned.clear()
            return delete_paths(value, doomed)
        return value

    if keys is None or len(keys) != 1 or type(target) is Slice:
        return assign
    only = keys[0]

    def assign_member(value: Any, operand: Any, env: Env, editor: Editor) -> Any:
        key = only(value, env)
        if type(key) is dict:
            return assign(value, operand, env, editor)
        new = change(index(value, key), operand, env, editor)
        if new is ABSENT:
            editor.owned.clear()
            return delete_paths(value, [[key]])
        return editor.put(value, key, new)

    return assign_member


def _operand(node: Assign, scope: Scope) -> Code:
    return compile_values(NULL if node.symbol == "|=" else node.source, scope)


@rule(VALUE_RULES, Assign)
def _assign(node: Assign, scope: Scope, tail: Tail | None) -> Code:
    assign, operand = _assigner(node, scope), _operand(node, scope)
    one, many = operand.one, operand.many
    if one is not None:
        return single(lambda value, env: assign(value, one(value, env), env, Editor()))
    return Code(lambda value, env: (assign(value, x, env, Editor()) for x in many(value, env)))


def _storing(assign: Change, operand: One | None, shares: bool) -> Edit | None:
    if operand is None:
        return None

    def edit(value: Any, env: Env, editor: Editor) -> Any:
        item = operand(value, env)
        if shares and type(item) in CONTAINERS:
            editor.disown(item)
        return assign(value, item, env, editor)

    return edit


def _edit_in_turn(steps: list[Any]) -> Edit:
    def edit(value: Any, env: Env, editor: Editor) -> Any:
        for step in steps:
            value = step(value, env, editor)
        return value

    return edit


def _edit_if(node: If, scope: Scope) -> Edit | None:
    test = compile_values(node.condition, scope).one
    if not (
        test
        and (yes := compile_edit(node.then, scope))
        and (no := compile_edit(node.otherwise, scope))
    ):
        return None

    def edit(value: Any, env: Env, editor: Editor) -> Any:
        verdict = test(value, env)
        return (no if verdict is False or verdict is None else yes)(value, env, editor)

    return edit


def _edit_bound(node: Bind, scope: Scope) -> Edit | None:
    source, binding = compile_values(node.source, scope).one, Binding(node.patterns, scope)
    extend = binding.extend
    if not (source and extend and (body := compile_edit(node.body, binding.scope))):
        return None
    return _storing(
        lambda value, item, env, editor: body(value, extend(item, env), editor),
        source,
        _reads_input(node.source),
    )


def compile_edit(node: Node, scope: Scope) -> Edit | None:
    """A filter that may change what the editor owns. None unless it yields exactly one value."""
    match node:
        case Assign():
            shares = _reads_input(node.source)
            return _storing(_assigner(node, scope), _operand(node, scope).one, shares)
        case Binary("+", Identity(), added):
            return _storing(_append, compile_values(added, scope).one, _reads_input(added))
        case Pipe(stages):
            steps = [compile_edit(stage, scope) for stage in stages]
            return _edit_in_turn(steps) if all(steps) else None
        case If():
            return _edit_if(node, scope)
        case Bind():
            return _edit_bound(node, scope)
    one = compile_values(node, scope).one
    if one is None:
        return None

    def opaque(value: Any, env: Env, editor: Editor) -> Any:
        result = one(value, env)
        if result is not value and id(value) in editor.owned:
            editor.disown(value)
        return result

    return opaque


Step = Callable[[Any, Env], Iterable[Any]]


def _states(
    state: Any, blank: Any, items: Iterable[Any], env: Env, binding: Binding, step: Step, emit: Step
) -> Iterator[Any]:
    """A loop in its general form. Yields what is emitted, and then the last state."""

    def body(inner: Env) -> Iterator[Any]:
        nonlocal state
        current, state = state, blank
        for state in step(current, inner):
            yield from emit(state, inner)

    for item in items:
        yield from binding.each(item, env, body)
    yield _Last(state)


class _Last:
    def __init__(self, state: Any) -> None:
        self.state = state


def _emitted(loop: Loop) -> Node:
    return loop.extract if type(loop) is Foreach else EMPTY


def _loop_outputs(loop: Loop, states: Iterator[Any]) -> Iterator[Any]:
    for output in states:
        if type(output) is not _Last:
            yield output
        elif type(loop) is Reduce:
            yield output.state


def _general_loop(node: Loop, scope: Scope, source: Many, start: Many, binding: Binding) -> Code:
    step = compile_values(node.update, binding.scope).many
    emit = compile_values(_emitted(node), binding.scope).many

    def run(value: Any, env: Env) -> Iterator[Any]:
        for state in start(value, env):
            scope.context.check()
            states = _states(state, None, source(value, env), env, binding, step, emit)
            yield from _loop_outputs(node, states)

    return Code(run)


@rule(VALUE_RULES, Reduce)
def _reduce(node: Reduce, scope: Scope, tail: Tail | None) -> Code:
    source, binding = compile_values(node.source, scope).many, Binding(node.patterns, scope)
    start, extend, check = compile_values(node.start, scope), binding.extend, scope.context.check
    first = start.one
    if not (first and extend and (edit := compile_edit(node.update, binding.scope))):
        code = _general_loop(node, scope, source, start.many, binding)
        return single(lambda value, env: next(iter(code.many(value, env)))) if first else code

    def run(value: Any, env: Env) -> Any:
        check()
        state, editor = first(value, env), Editor()
        for item in source(value, env):
            state = edit(state, extend(item, env), editor)
        return state

    return single(run)


@rule(VALUE_RULES, Foreach)
def _foreach(node: Foreach, scope: Scope, tail: Tail | None) -> Code:
    source, binding = compile_values(node.source, scope).many, Binding(node.patterns, scope)
    start, extend = compile_values(node.start, scope).many, binding.extend
    if not (extend and (edit := compile_edit(node.update, binding.scope))):
        return _general_loop(node, scope, source, start, binding)
    emit = compile_values(node.extract, binding.scope).many

    def run(value: Any, env: Env) -> Iterator[Any]:
        for state in start(value, env):
            scope.context.check()
            editor = Editor()
            for item in source(value, env):
                inner = extend(item, env)
                state = edit(state, inner, editor)
                for output in emit(state, inner):
                    if editor.owned:
                        editor.disown(output)
                    yield output

    return Code(run)


@rule(PATH_RULES, Reduce, Foreach)
def _loop_paths(node: Loop, scope: Scope) -> Tracker:
    source, binding = compile_values(node.source, scope).many, Binding(node.patterns, scope)
    start, update = compile_paths(node.start, scope), compile_paths(node.update, binding.scope)
    extract = compile_paths(_emitted(node), binding.scope)

    def step(state: Any, env: Env) -> Iterable[Any]:
        return update(state[0], state[1], env)

    def emit(state: Any, env: Env) -> Iterable[Any]:
        return extract(state[0], state[1], env)

    def run(value: Any, path: Path, env: Env) -> Iterator[Any]:
        for state in start(value, path, env):
            scope.context.check()
            states = _states(state, (None, None), source(value, env), env, binding, step, emit)
            yield from _loop_outputs(node, states)

    return run


def compile_until(condition: Node, update: Node, scope: Scope) -> Code | None:
    """`until` as a plain loop, if both of its filters yield exactly one value."""
    test, check = compile_values(condition, scope).one, scope.context.check
    if not (test and (edit := compile_edit(update, scope))):
        return None

    def run(value: Any, env: Env) -> Any:
        editor = Editor()
        while (verdict := test(value, env)) is False or verdict is None:
            check()
            value = edit(value, env, editor)
        return value

    return single(run)
