"""Builtins that take regular expressions."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from anyshell.virtual import patterns
from anyshell.virtual.kernel.caches import remembered
from anyshell.virtual.lib.limits import check_budget
from anyshell.virtual.patterns import Match, Regex

from ..code import Code, Env, Scope, combinations, compile_values, single
from ..errors import JqError
from ..formats import join
from ..limits import gather
from ..operators import add
from ..paths import ABSENT, index
from ..tree import NULL, Node
from ..values import type_error, type_name
from .registry import compile_all, function, generator, native

_FLAGS = {
    "g": 0,
    "n": 0,
    "s": 0,
    "i": patterns.IGNORE_CASE,
    "x": patterns.VERBOSE,
    "m": patterns.DOT_ALL,
    "p": patterns.DOT_ALL,
    "l": patterns.LONGEST,
}


@remembered(64)
def _compiled(pattern: str, modifiers: str) -> Regex:
    if not _FLAGS.keys() >= set(modifiers):
        raise JqError(f"{modifiers} is not a valid modifier string")
    try:
        flags = sum({_FLAGS[letter] for letter in modifiers})
        return patterns.compile_regex(pattern, patterns.ONIGURUMA, flags)
    except patterns.PatternError as error:
        raise JqError(f"Regex failure: {error.message}") from None


def regex_for(subject: Any, pattern: Any, modifiers: Any) -> Regex:
    if type(subject) is not str:
        raise type_error(subject, "cannot be matched, as it is not a string")
    if type(pattern) is not str:
        raise type_error(pattern, "is not a string")
    if modifiers is not None and type(modifiers) is not str:
        raise type_error(modifiers, "is not a string")
    return _compiled(pattern, modifiers or "")


def _unpacked(pattern: Any, modifiers: Any) -> tuple[Any, Any]:
    """A lone argument may be [pattern, modifiers]."""
    if modifiers is not ABSENT:
        return pattern, modifiers
    if type(pattern) is str:
        return pattern, None
    if type(pattern) is list and pattern:
        return pattern[0], index(pattern, 1)
    raise JqError(f"{type_name(pattern)} not a string or array")


def _scan_on(regex: Regex, subject: str) -> Iterator[Match[str]]:
    """After an empty match jq moves on a character, where Python looks for a longer one."""
    start = 0
    while start <= len(subject) and (found := regex.search(subject, start)):
        check_budget()
        yield found
        start = found.end() + (not found[0])


def _matches(regex: Regex, subject: str, modifiers: str | None) -> Iterable[Match[str]]:
    modifiers = modifiers or ""
    if "n" in modifiers:
        found = (match for match in regex.finditer(subject) if match[0])
        return found if "g" in modifiers else islice(found, 1)
    if "g" in modifiers:
        return _scan_on(regex, subject) if regex.nullable else regex.finditer(subject)
    first = regex.search(subject)
    return (first,) if first else ()


def _named(regex: Regex, match: Match[str]) -> dict[str, Any]:
    return {name: match[0] and match[number] for name, number in regex.names.items()}


def _group(match: Match[str], number: int, name: str | None) -> dict[str, Any]:
    if not match[0]:  # jq 1.7 takes every group of an empty match to be empty
        return {"offset": match.start(), "string": "", "length": 0, "name": name}
    text, offset = match[number], match.start(number)
    if not text:
        return {"offset": offset, "string": text, "length": 0, "name": name}
    return {"offset": offset, "length": len(text), "string": text, "name": name}


@function("test/1", "test/2")
def _test(subject: Any, pattern: Any, modifiers: Any = ABSENT) -> bool:
    pattern, modifiers = _unpacked(pattern, modifiers)
    regex = regex_for(subject, pattern, modifiers)
    if modifiers and "n" in modifiers:
        return any(_matches(regex, subject, modifiers))
    return regex.test(subject)


@generator("match/1", "match/2")
def _match(subject: Any, pattern: Any, modifiers: Any = ABSENT) -> Iterator[Any]:
    pattern, modifiers = _unpacked(pattern, modifiers)
    regex = regex_for(subject, pattern, modifiers)
    names = {number: name for name, number in regex.names.items()}
    for match in _matches(regex, subject, modifiers):
        groups = [_group(match, n, names.get(n)) for n in range(1, regex.groups + 1)]
        text = match[0]
        yield {"offset": match.start(), "length": len(text), "string": text, "captures": groups}


@generator("capture/1", "capture/2")
def _capture(subject: Any, pattern: Any, modifiers: Any = ABSENT) -> Iterator[Any]:
    pattern, modifiers = _unpacked(pattern, modifiers)
    regex = regex_for(subject, pattern, modifiers)
    return (_named(regex, match) for match in _matches(regex, subject, modifiers))


@generator("scan/1", "scan/2")
def _scan(subject: Any, pattern: Any, modifiers: Any = None) -> Iterator[Any]:
    modifiers = add("g", modifiers)
    regex = regex_for(subject, pattern, modifiers)
    for match in _matches(regex, subject, modifiers):
        yield list(match.groups()[: regex.groups]) if regex.groups else match[0]


@generator("splits/1", "splits/2")
def _splits(subject: Any, pattern: Any, modifiers: Any = None) -> Iterator[str]:
    modifiers, start = add("g", modifiers), 0
    for match in _matches(regex_for(subject, pattern, modifiers), subject, modifiers):
        yield subject[start : match.start()]
        start = match.end()
    yield subject[start:]


function("split/2")(lambda *arguments: gather(_splits(*arguments)))


def _substitute(subject: Any, pattern: Any, modifiers: Any, new: Code, env: Env) -> list[str]:
    """The nth result is made of the nth output of `new` at each match."""
    regex = regex_for(subject, pattern, modifiers)
    if type(new.constant) is str and not regex.nullable:
        return [regex.substitute([new.constant], subject, "g" not in (modifiers or ""))[0]]
    results: list[list[str]] = []
    start = 0
    for match in _matches(regex, subject, modifiers):
        check_budget()
        gap = subject[start : match.start()]
        for number, text in enumerate(new.many(_named(regex, match), env)):
            if number == len(results):
                results.append([])
            results[number].append(add(gap, text))
        start = match.end()
    return [join("", [*pieces, subject[start:]]) for pieces in results] or [subject]


def _substitution(extra: str | None, scope: Scope, pattern: Node, new: Node, flags: Node) -> Code:
    replacement, check = compile_values(new, scope), scope.context.check
    codes = compile_all([pattern, flags], scope)
    one_pattern, one_flags = codes[0].one, codes[1].one
    if replacement.one and one_pattern and one_flags:
        return single(
            lambda value, env: _substitute(
                value, one_pattern(value, env), add(one_flags(value, env), extra), replacement, env
            )[0]
        )
    return Code(
        lambda value, env: (
            result
            for source, modifiers in combinations(codes, value, env, check)
            for result in _substitute(value, source, add(modifiers, extra), replacement, env)
        )
    )


@native("sub/2", "sub/3")
def _sub(scope: Scope, pattern: Node, new: Node, flags: Node = NULL) -> Code:
    return _substitution(None, scope, pattern, new, flags)


@native("gsub/2", "gsub/3")
def _gsub(scope: Scope, pattern: Node, new: Node, flags: Node = NULL) -> Code:
    return _substitution("g", scope, pattern, new, flags)
