"""The functions of xan's expression language. Its operators are spellings of some of them."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from anyshell.virtual import patterns
from anyshell.virtual.kernel import Failure
from anyshell.virtual.lib.jq.errors import JqError
from anyshell.virtual.lib.jq.formats import join
from anyshell.virtual.lib.jq.limits import reserve
from anyshell.virtual.lib.jq.reader import from_json
from anyshell.virtual.lib.replacements import dollar_template
from anyshell.virtual.patterns import Regex

from .cells import number, text


def regex(pattern: str, ignore_case: bool = False, dialect: int = patterns.RUST) -> Regex:
    try:
        return patterns.compile_regex(pattern, dialect, patterns.IGNORE_CASE * ignore_case)
    except patterns.PatternError as error:
        raise Failure(f"invalid regex: {error}") from None


def _arithmetic(calculate: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def run(first: Any, second: Any, *more: Any) -> Any:
        result = calculate(number(first), number(second))
        result = reduce(calculate, map(number, more), result) if more else result
        return float(result) if type(result) is int and result.bit_length() > 63 else result

    return run


def _divide(left: Any, right: Any) -> Any:
    return left / right if right else math.copysign(math.inf, left) if left else math.nan


def _remainder(left: Any, right: Any) -> Any:
    magnitude = abs(left) % abs(right)
    return -magnitude if left < 0 else magnitude


def _power(base: Any, exponent: Any) -> Any:
    exact = type(base) is type(exponent) is int and 0 <= exponent < 64
    return base**exponent if exact else math.pow(base, exponent)


def _rounding(convert: Callable[[Any], int]) -> Callable[..., Any]:
    def run(value: Any, unit: Any = 1) -> Any:
        unit = number(unit)
        if unit < 1:
            return convert(number(value) * (1 / unit)) / (1 / unit)
        return convert(number(value) / unit if unit != 1 else number(value)) * unit

    return run


def _numeric_order(holds: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    return lambda left, right: holds(number(left), number(right))


def _text_order(holds: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    return lambda left, right: holds(text(left), text(right))


def _numbers(values: tuple[Any, ...]) -> list[Any]:
    return list(map(number, values[0] if len(values) == 1 and type(values[0]) is list else values))


def _sequence(value: Any) -> Any:
    return value if type(value) in (list, dict) else text(value)


def _contains(whole: Any, part: Any) -> bool:
    if type(part) is Regex:
        return part.test(text(whole))
    return text(part) in (map(text, whole) if type(whole) is list else _sequence(whole))


def _get(target: Any, key: Any, default: Any = None) -> Any:
    if type(target) is dict:
        return target.get(text(key), default)
    items, at = _sequence(target), int(number(key))
    return items[at] if -len(items) <= at < len(items) else default


def _slice(target: Any, start: Any, end: Any = None) -> Any:
    return _sequence(target)[int(number(start or 0)) : None if end is None else int(number(end))]


def _replace(value: Any, pattern: Any, new: Any) -> str:
    if type(pattern) is not Regex:
        return join(text(new), text(value).split(text(pattern)))
    return pattern.substitute(dollar_template(text(new), pattern), text(value))[0]


def _split(value: Any, separator: Any, most: Any = -1) -> list[str]:
    if type(separator) is Regex and most == -1:
        return separator.split(text(value))
    return text(value).split(text(separator), int(number(most)))


def _match(value: Any, pattern: Any, group: Any = 0) -> Any:
    found = (pattern if type(pattern) is Regex else regex(text(pattern))).search(text(value))
    return found and found[int(number(group))]


def _count(value: Any, part: Any) -> int:
    return len(part.findall(text(value))) if type(part) is Regex else text(value).count(text(part))


def _format(template: Any, *values: Any) -> str:
    pieces = text(template).split("{}", len(values))
    fillings = [*map(text, values[: len(pieces) - 1]), ""]
    return join("", [part for pair in zip(pieces, fillings, strict=True) for part in pair])


def _padding(pad: Callable[[str, int, str], str]) -> Callable[..., str]:
    def run(value: Any, width: Any, filler: Any = " ") -> str:
        reserve(int(number(width)))
        return pad(text(value), int(number(width)), text(filler))

    return run


def _fixed(value: Any, places: Any) -> str:
    return f"{number(value):.{min(int(number(places)), 100)}f}"


def _parse_json(value: Any) -> Any:
    try:
        return from_json(text(value).encode(errors="replace").decode())
    except JqError as error:
        raise Failure(str(error.value)) from None


def _date(template: str) -> Callable[[Any], str]:
    def run(value: Any) -> str:
        from datetime import datetime

        return datetime.fromisoformat(text(value)).strftime(template)

    return run


def _error(message: Any) -> None:
    raise Failure(text(message))


_ORDERS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_TYPE_NAMES = {
    "str": "string",
    "int": "integer",
    "bool": "boolean",
    "dict": "map",
    "NoneType": "none",
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{symbol: _numeric_order(getattr(operator, name)) for symbol, name in _ORDERS.items()},
    **{name: _text_order(getattr(operator, name)) for name in _ORDERS.values()},
    "add": _arithmetic(operator.add),
    "sub": _arithmetic(operator.sub),
    "mul": _arithmetic(operator.mul),
    "div": _arithmetic(_divide),
    "idiv": _arithmetic(operator.floordiv),
    "mod": _arithmetic(_remainder),
    "pow": _arithmetic(_power),
    "neg": lambda value: -number(value),
    "abs": lambda value: abs(number(value)),
    "ceil": _rounding(math.ceil),
    "floor": _rounding(math.floor),
    "trunc": _rounding(math.trunc),
    "round": _rounding(lambda x: math.floor(x + 0.5) if x >= 0 else math.ceil(x - 0.5)),
    "sqrt": lambda value: math.sqrt(number(value)),
    "log": lambda *values: math.log(*map(number, values)),
    "log2": lambda value: math.log2(number(value)),
    "log10": lambda value: math.log10(number(value)),
    "min": lambda *values: min(_numbers(values), default=None),
    "max": lambda *values: max(_numbers(values), default=None),
    "sum": lambda values: sum(_numbers((values,))),
    "mean": lambda values: sum(_numbers((values,))) / len(values) if values else None,
    "int": lambda value: int(number(value)),
    "float": lambda value: float(number(value)),
    "to_fixed": _fixed,
    "not": operator.not_,
    "coalesce": lambda *values: next(filter(None, values), None),
    "concat": lambda *values: join("", list(map(text, values))),
    "contains": _contains,
    "count": _count,
    "startswith": lambda value, part: text(value).startswith(text(part)),
    "endswith": lambda value, part: text(value).endswith(text(part)),
    "lower": lambda value: text(value).lower(),
    "upper": lambda value: text(value).upper(),
    "trim": lambda value, edge=None: text(value).strip(edge),
    "ltrim": lambda value, edge=None: text(value).lstrip(edge),
    "rtrim": lambda value, edge=None: text(value).rstrip(edge),
    "lpad": _padding(str.rjust),
    "rpad": _padding(str.ljust),
    "pad": _padding(str.center),
    "len": lambda value: len(_sequence(value)),
    "get": _get,
    "first": lambda value: _get(value, 0),
    "last": lambda value: _get(value, -1),
    "slice": _slice,
    "split": _split,
    "join": lambda values, separator: join(text(separator), list(map(text, values))),
    "compact": lambda values: list(filter(None, values)),
    "replace": _replace,
    "match": _match,
    "fmt": _format,
    "keys": lambda value: list(dict.keys(value)),
    "values": lambda value: list(dict.values(value)),
    "parse_json": _parse_json,
    "typeof": lambda value: _TYPE_NAMES.get(type(value).__name__, type(value).__name__),
    "err": _error,
    "year": _date("%Y"),
    "month": _date("%m"),
    "month_day": _date("%m-%d"),
    **dict.fromkeys(["ym", "year_month"], _date("%Y-%m")),
    **dict.fromkeys(["ymd", "year_month_day"], _date("%Y-%m-%d")),
}
