"""The aggregation functions. Each takes the values that are not empty."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

from anyshell.virtual.kernel import Failure

from .cells import kind_of, likeliest, number, text
from .expressions import Clause, Compiler, Unsupported
from .table import Row

Reduce = Callable[..., Any]


def total(numbers: list[Any]) -> Any:
    exact = sum(numbers)
    return math.fsum(numbers) if type(exact) is float and math.isfinite(exact) else exact


def mean(numbers: list[Any]) -> Any:
    return total(numbers) / len(numbers) if numbers else None


def variance(numbers: list[Any], lost: int = 0) -> Any:
    if len(numbers) <= lost:
        return None
    centre = mean(numbers)
    return total([(x - centre) * (x - centre) for x in numbers]) / (len(numbers) - lost)


def deviation(numbers: list[Any], lost: int = 0) -> Any:
    spread = variance(numbers, lost)
    return None if spread is None else math.sqrt(spread)


def quantile(numbers: list[Any], share: Any) -> Any:
    """Interpolates between the two nearest ranks."""
    if not numbers:
        return None
    ordered = sorted(numbers)
    rank, beyond = divmod(min(max(number(share), 0), 1) * (len(ordered) - 1), 1)
    low = ordered[int(rank)]
    return low + (ordered[int(rank) + 1] - low) * beyond if beyond else low


def commonest(cells: list[str]) -> list[tuple[str, int]]:
    return sorted(Counter(cells).items(), key=lambda pair: (-pair[1], pair[0]))


def _percentage(values: list[Any], places: int = 0) -> str:
    return f"{100 * (mean(list(map(bool, values))) or 0):.{min(places, 20)}f}%"


def kinds(cells: list[str]) -> str:
    found = set(map(kind_of, set(cells)))
    return "|".join(k for k in ("string", "date", "url", "float", "int", "empty") if k in found)


_OF_NUMBERS: dict[str, Reduce] = {
    "sum": total,
    **dict.fromkeys(["mean", "avg"], mean),
    "min": lambda numbers: min(numbers, default=None),
    "max": lambda numbers: max(numbers, default=None),
    **dict.fromkeys(["median", "q2"], lambda numbers: quantile(numbers, 0.5)),
    "median_low": lambda numbers: sorted(numbers)[(len(numbers) - 1) // 2] if numbers else None,
    "median_high": lambda numbers: sorted(numbers)[len(numbers) // 2] if numbers else None,
    "q1": lambda numbers: quantile(numbers, 0.25),
    "q3": lambda numbers: quantile(numbers, 0.75),
    **dict.fromkeys(["quantile", "approx_quantile"], quantile),
    **dict.fromkeys(["var", "var_pop"], variance),
    "var_sample": lambda numbers: variance(numbers, 1),
    **dict.fromkeys(["stddev", "stddev_pop"], deviation),
    "stddev_sample": lambda numbers: deviation(numbers, 1),
    "rms": lambda numbers: math.sqrt(mean([x * x for x in numbers])) if numbers else None,
    "top": lambda numbers, k, bar="|": bar.join(map(text, sorted(numbers, reverse=True)[:k])),
}
_OF_TEXTS: dict[str, Reduce] = {
    **dict.fromkeys(["cardinality", "approx_cardinality"], lambda cells: len(set(cells))),
    "first": lambda cells: cells[0] if cells else None,
    "last": lambda cells: cells[-1] if cells else None,
    "lex_first": lambda cells: min(cells, default=None),
    "lex_last": lambda cells: max(cells, default=None),
    "mode": lambda cells: commonest(cells)[0][0] if cells else None,
    "values": lambda cells, bar="|": bar.join(cells),
    "distinct_values": lambda cells, bar="|": bar.join(sorted(set(cells))),
    "most_common": lambda cells, k, bar="|": bar.join(cell for cell, _ in commonest(cells)[:k]),
    "most_common_counts": lambda cells, k, bar="|": bar.join(
        str(n) for _, n in commonest(cells)[:k]
    ),
}
# These see the empty values as well.
_OF_ALL: dict[str, Reduce] = {
    "count": lambda values: sum(map(bool, values)),
    "all": all,
    "any": any,
    "ratio": lambda values: mean(list(map(bool, values))),
    "percentage": _percentage,
    "type": lambda values: likeliest({kind_of(text(value)) for value in values}),
    "types": lambda values: kinds(list(map(text, values))),
}
_COUNT_FIRST = ("top", "most_common", "most_common_counts")


class Aggregate:
    """One clause. `observe` sees every row, and `result` a group's observations."""

    def __init__(self, clause: Clause, header: list[str]) -> None:
        if clause.node[0] != "call":
            raise Failure(f"{clause.names[0]} is not an aggregation")
        self.title, self._name, arguments = clause.names[0], clause.node[1], list(clause.node[2])
        if self._name in _COUNT_FIRST:
            arguments[:2] = reversed(arguments[:2])
        if self._name == "count" and not arguments:
            arguments = [("value", True)]
        elif self._name in ("argmin", "argmax"):
            arguments = [("call", "[]", [*arguments, ("call", "index", [])][:2])]
        elif self._name not in _OF_NUMBERS | _OF_TEXTS | _OF_ALL:
            raise Unsupported(f'the aggregation "{self._name}"')
        if not arguments or any(node[0] != "value" for node in arguments[1:]):
            raise self._misused()
        self.observe = Compiler(header).for_rows(arguments[0])
        self._settings = [node[1] for node in arguments[1:]]

    def _misused(self) -> Failure:
        return Failure(f'invalid arguments for the aggregation "{self._name}"')

    def result(self, values: list[Any]) -> str:
        try:
            return text(self._reduce(values))
        except (TypeError, ValueError, AttributeError, OverflowError):
            raise self._misused() from None

    def _reduce(self, values: list[Any]) -> Any:
        name = self._name
        if name in ("argmin", "argmax"):
            pairs = [(number(key), label) for key, label in values if key not in ("", None)]
            return (min if name == "argmin" else max)(pairs, key=lambda p: p[0], default=(0, ""))[1]
        if list in map(type, values):
            values = [x for value in values for x in (value if type(value) is list else [value])]
        if name in _OF_ALL:
            return _OF_ALL[name](values, *self._settings)
        present = [value for value in values if value != "" and value is not None]
        if name in _OF_TEXTS:
            return _OF_TEXTS[name](list(map(text, present)), *self._settings)
        return _OF_NUMBERS[name](list(map(number, present)), *self._settings)


def aggregate(aggregates: list[Aggregate], groups: dict[Any, list[list[Any]]]) -> list[Row]:
    return [
        [*key, *(each.result(values) for each, values in zip(aggregates, seen, strict=True))]
        for key, seen in groups.items()
    ]
