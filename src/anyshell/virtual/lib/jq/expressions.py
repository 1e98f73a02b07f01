"""Compiles the expressions that bind no names."""

from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import Any

from .code import (
    NOTHING,
    SAME,
    VALUE_RULES,
    Code,
    Env,
    One,
    Scope,
    Tail,
    apply,
    combinations,
    compile_values,
    constant,
    guarded,
    identity,
    ones,
    rule,
    single,
    unfinished,
)
from .errors import JqError
from .formats import formatter
from .limits import LARGE, gather, reserve
from .numbers import NUMBERS
from .operators import INTEGER_COMPARISONS, OPERATORS, negate
from .paths import ABSENT, index
from .tree import (
    Alternative,
    Array,
    Binary,
    Comma,
    Format,
    Identity,
    If,
    Index,
    Iterate,
    Literal,
    Logical,
    Negate,
    Node,
    Object,
    Pipe,
    Slice,
    String,
    Try,
)
from .values import CONTAINERS, describe, members


@rule(VALUE_RULES, Identity)
def _identity(node: Identity, scope: Scope, tail: Tail | None) -> Code:
    return SAME


@rule(VALUE_RULES, Literal)
def _literal(node: Literal, scope: Scope, tail: Tail | None) -> Code:
    return constant(node.value)


@rule(VALUE_RULES, Format)
def _format(node: Format, scope: Scope, tail: Tail | None) -> Code:
    return apply(formatter(node.name), [], scope)


@rule(VALUE_RULES, String)
def _string(node: String, scope: Scope, tail: Tail | None) -> Code:
    render = formatter(node.format)
    codes = [compile_values(part, scope) for part in reversed(node.fillings)]
    template = [""] * (2 * len(codes) + 1)
    template[::2] = node.texts

    def weave(backwards: Iterable[Any]) -> str:
        parts = template.copy()
        parts[-2::-2] = map(render, backwards)
        if (size := sum(map(len, parts))) > LARGE:
            reserve(size)
        return "".join(parts)

    plain, check = ones(codes), scope.context.check
    if plain is None:
        return Code(lambda value, env: map(weave, combinations(codes, value, env, check)))
    pieces, ending = list(zip(template[-3::-2], plain, strict=True)), template[-1]

    def run(value: Any, env: Env) -> Any:
        text = ending
        for before, part in pieces:
            text = f"{before}{render(part(value, env))}{text}"
            if len(text) > LARGE:
                reserve(len(text))
        return text

    return single(run)


@rule(VALUE_RULES, Array)
def _array(node: Array, scope: Scope, tail: Tail | None) -> Code:
    if type(node.body) is Comma:
        codes = [compile_values(item, scope) for item in node.body.items]
        if all(code.constant is not ABSENT for code in codes):
            return constant([code.constant for code in codes])
        if items := ones(codes):
            if len(items) == 2:
                first, second = items
                return single(lambda value, env: [first(value, env), second(value, env)])
            return single(lambda value, env: [item(value, env) for item in items])
        body = _concatenate(codes)
    else:
        body = compile_values(node.body, scope)
    one, many = body.one, body.many
    if one is not None:
        return single(lambda value, env: [one(value, env)])
    return single(lambda value, env: gather(many(value, env)))


def object_key(key: Any) -> str:
    if type(key) is not str:
        raise JqError(f"Cannot use {describe(key)} as object key")
    return key


@rule(VALUE_RULES, Object)
def _object(node: Object, scope: Scope, tail: Tail | None) -> Code:
    codes = [compile_values(part, scope) for entry in node.entries for part in entry]
    plain, check = ones(codes), scope.context.check
    if plain is None:
        return Code(
            lambda value, env: (
                dict(zip(map(object_key, chosen[::2]), chosen[1::2], strict=True))
                for chosen in combinations(codes, value, env, check)
            )
        )
    if all(type(key.constant) is str for key in codes[::2]):
        fields = [(key.constant, item) for key, item in zip(codes[::2], plain[1::2], strict=True)]

        def build(value: Any, env: Env) -> Any:
            result = {}
            for key, item in fields:
                result[key] = item(value, env)
            return result

        return single(build)
    pairs = list(zip(plain[::2], plain[1::2], strict=True))
    return single(lambda value, env: {object_key(k(value, env)): v(value, env) for k, v in pairs})


def key_code(node: Index | Slice, scope: Scope) -> Code:
    if isinstance(node, Index):
        return compile_values(node.key, scope)
    bounds: list[tuple[Node, Node]] = [(Literal("start"), node.start), (Literal("end"), node.end)]
    return compile_values(Object(bounds), scope)


def _fixed_index(term: One, key: Any) -> One:
    if type(key) is not str:
        return lambda value, env: index(term(value, env), key)
    if term is identity:
        return lambda value, env: value.get(key) if type(value) is dict else index(value, key)

    def field(value: Any, env: Env) -> Any:
        value = term(value, env)
        return value.get(key) if type(value) is dict else index(value, key)

    return field


@rule(VALUE_RULES, Index, Slice)
def _index(node: Index | Slice, scope: Scope, tail: Tail | None) -> Code:
    term, key, optional = compile_values(node.term, scope), key_code(node, scope), node.optional
    if not optional and key.constant is not ABSENT:
        if term.one is not None:
            return single(_fixed_index(term.one, key.constant))
        return then(term, single(_fixed_index(identity, key.constant)), scope)
    if not optional and (plain := ones([term, key])):
        one_term, one_key = plain

        def lookup(value: Any, env: Env) -> Any:
            name = one_key(value, env)
            return index(one_term(value, env), name)

        return single(lookup)
    terms, keys, check = term.many, key.many, scope.context.check

    def run(value: Any, env: Env) -> Iterator[Any]:
        for name in keys(value, env):
            check()
            for container in terms(value, env):
                try:
                    found = index(container, name)
                except JqError:
                    if not optional:
                        raise
                else:
                    yield found

    return Code(run)


_EACH = Code(lambda value, env: value if type(value) is list else members(value))
_EACH_IF_ANY = Code(lambda value, env: members(value) if type(value) in CONTAINERS else ())


@rule(VALUE_RULES, Iterate)
def _iterate(node: Iterate, scope: Scope, tail: Tail | None) -> Code:
    return then(compile_values(node.term, scope), _EACH_IF_ANY if node.optional else _EACH, scope)


def then(first: Code, second: Code, scope: Scope) -> Code:
    """`first | second`."""
    if first is SAME or second is SAME:
        return second if first is SAME else first
    before, sources, after, results = first.one, first.many, second.one, second.many
    check = scope.context.check
    if before is not None:
        if after is not None:
            return single(lambda value, env: after(before(value, env), env))
        return Code(lambda value, env: results(before(value, env), env))
    if first.guarded and after is not None:
        condition, kept = first.guarded
        if kept is identity:
            return guarded(condition, after)
        return guarded(condition, lambda value, env: after(kept(value, env), env))

    def mapped(value: Any, env: Env) -> Iterable[Any]:
        check()
        assert after is not None
        return map(after, sources(value, env), repeat(env))

    def filtered(value: Any, env: Env) -> Iterator[Any]:
        check()
        assert second.guarded is not None
        test, result = second.guarded
        for item in sources(value, env):
            verdict = test(item, env)
            if verdict is not False and verdict is not None:
                yield item if result is identity else result(item, env)

    def flattened(value: Any, env: Env) -> Iterable[Any]:
        check()
        return chain.from_iterable(map(results, sources(value, env), repeat(env)))

    return Code(mapped if after else filtered if second.guarded else flattened)


def _sequence(steps: list[One]) -> Code:
    def run(value: Any, env: Env) -> Any:
        for step in steps:
            value = step(value, env)
        return value

    return single(run)


@rule(VALUE_RULES, Pipe)
def _pipe(node: Pipe, scope: Scope, tail: Tail | None) -> Code:
    codes = [compile_values(stage, scope) for stage in node.stages[:-1]]
    result = compile_values(node.stages[-1], scope, tail if ones(codes) else unfinished(tail))
    while codes:
        run = 0
        while run < len(codes) and codes[-1 - run].one:
            run += 1
        if run > 1:
            steps = ones(codes[-run:]) or []
            del codes[-run:]
            if result.one is None:
                result = then(_sequence(steps), result, scope)
            else:
                result = _sequence([*steps, result.one])
        else:
            result = then(codes.pop(), result, scope)
    return result


def _concatenate(codes: list[Code]) -> Code:
    parts = [(code.one, code.many) for code in codes]

    def run(value: Any, env: Env) -> Iterator[Any]:
        for one, many in parts:
            if one is not None:
                yield one(value, env)
            else:
                yield from many(value, env)

    return Code(run) if codes else NOTHING


@rule(VALUE_RULES, Comma)
def _comma(node: Comma, scope: Scope, tail: Tail | None) -> Code:
    codes = [compile_values(item, scope, unfinished(tail)) for item in node.items[:-1]]
    return _concatenate(codes + [compile_values(item, scope, tail) for item in node.items[-1:]])


@rule(VALUE_RULES, Negate)
def _negate(node: Negate, scope: Scope, tail: Tail | None) -> Code:
    body = compile_values(node.body, scope)
    if type(body.constant) in NUMBERS:
        return constant(negate(body.constant))
    return then(body, apply(negate, [], scope), scope)


def _with_constant(symbol: str, left: One, fixed: Any) -> One:
    operate = OPERATORS[symbol]
    if symbol in ("==", "!=") and (type(fixed) is str or fixed is None):
        if symbol == "==":
            return lambda value, env: left(value, env) == fixed
        return lambda value, env: left(value, env) != fixed
    if type(fixed) is int and (holds := INTEGER_COMPARISONS.get(symbol)):

        def compare(value: Any, env: Env) -> Any:
            value = left(value, env)
            return holds(value, fixed) if type(value) is int else operate(value, fixed)

        return compare
    if left is identity:
        return lambda value, env: operate(value, fixed)
    return lambda value, env: operate(left(value, env), fixed)


@rule(VALUE_RULES, Binary)
def _binary(node: Binary, scope: Scope, tail: Tail | None) -> Code:
    operate = OPERATORS[node.symbol]
    left, right = compile_values(node.left, scope), compile_values(node.right, scope)
    first, second = left.one, right.one
    if first is None or second is None:
        lefts, rights, check = left.many, right.many, scope.context.check

        def cross(value: Any, env: Env) -> Iterator[Any]:
            for operand in rights(value, env):
                check()
                yield from map(operate, lefts(value, env), repeat(operand))

        return Code(cross)
    if right.constant is not ABSENT:
        return single(_with_constant(node.symbol, first, right.constant))

    def run(value: Any, env: Env) -> Any:
        operand = second(value, env)
        return operate(first(value, env), operand)

    return single(run)


@rule(VALUE_RULES, Logical)
def _logical(node: Logical, scope: Scope, tail: Tail | None) -> Code:
    decisive = node.symbol == "or"
    left, right = compile_values(node.left, scope), compile_values(node.right, scope)
    first, second = left.one, right.one
    if first is None or second is None:

        def cross(value: Any, env: Env) -> Iterator[bool]:
            for verdict in left.many(value, env):
                if (verdict is not False and verdict is not None) is decisive:
                    yield decisive
                else:
                    scope.context.check()
                    for other in right.many(value, env):
                        yield other is not False and other is not None

        return Code(cross)

    def run(value: Any, env: Env) -> bool:
        verdict = first(value, env)
        if (verdict is not False and verdict is not None) is decisive:
            return decisive
        verdict = second(value, env)
        return verdict is not False and verdict is not None

    return single(run)


@rule(VALUE_RULES, Alternative)
def _alternative(node: Alternative, scope: Scope, tail: Tail | None) -> Code:
    left, right = compile_values(node.left, scope), compile_values(node.right, scope, tail)
    if plain := ones([left, right]):
        first, second = plain

        def choose(value: Any, env: Env) -> Any:
            found = first(value, env)
            return second(value, env) if found is None or found is False else found

        return single(choose)

    def run(value: Any, env: Env) -> Iterator[Any]:
        lacking = True
        for found in left.many(value, env):
            if found is not None and found is not False:
                lacking = False
                yield found
        if lacking:
            yield from right.many(value, env)

    return Code(run)


def branch(test: One, yes: One, no: One) -> One:
    def run(value: Any, env: Env) -> Any:
        verdict = test(value, env)
        return no(value, env) if verdict is False or verdict is None else yes(value, env)

    return run


@rule(VALUE_RULES, If)
def _if(node: If, scope: Scope, tail: Tail | None) -> Code:
    condition = compile_values(node.condition, scope)
    test = condition.one
    tail = tail if test else unfinished(tail)
    yes, no = compile_values(node.then, scope, tail), compile_values(node.otherwise, scope, tail)
    if test is None:

        def run(value: Any, env: Env) -> Iterator[Any]:
            for verdict in condition.many(value, env):
                scope.context.check()
                yield from (no if verdict is False or verdict is None else yes).many(value, env)

        return Code(run)
    if yes.one and no.one:
        return single(branch(test, yes.one, no.one))
    if yes.one and no is NOTHING:
        return guarded(test, yes.one)
    return Code(branch(test, yes.many, no.many))


@rule(VALUE_RULES, Try)
def _try(node: Try, scope: Scope, tail: Tail | None) -> Code:
    body = compile_values(node.body, scope)
    handler = compile_values(node.handler, scope)

    def attempt(action: One, recover: One) -> One:
        def run(value: Any, env: Env) -> Any:
            try:
                return action(value, env)
            except JqError as error:
                problem = error.value
            return recover(problem, env)

        return run

    if body.one is not None:
        if handler.one is not None:
            return single(attempt(body.one, handler.one))
        return Code(attempt(body.many, handler.many))

    def stream(value: Any, env: Env) -> Iterator[Any]:
        try:
            yield from body.many(value, env)
        except JqError as error:
            problem = error.value
        else:
            return
        yield from handler.many(problem, env)

    return Code(stream)
