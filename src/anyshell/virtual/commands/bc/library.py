"""The functions of `bc -l`.

Each sums its Taylor series with as many guard digits as GNU bc uses, so that the last digit of
a result is the same as there, right or not.
"""

from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import count

from .numbers import (
    ONE,
    ZERO,
    divide,
    length_of,
    limit_digits,
    multiply,
    power,
    scale_of,
    square_root,
    truncate,
)

_FIFTH, _HALF, _TWO = Decimal("0.2"), Decimal("0.5"), Decimal(2)
_EXACT_ARCTANGENTS = 60  # up to this scale, a(1) and a(.2) are right to the last digit


class Library:
    def __init__(self, poll: Callable[[], object]) -> None:
        self._poll = poll
        self.functions: dict[str, tuple[Callable[..., Decimal], int]] = {
            "s": (self.sine, 1),
            "c": (self.cosine, 1),
            "a": (self.arctangent, 1),
            "l": (self.logarithm, 1),
            "e": (self.exponential, 1),
            "j": (self.bessel, 2),
        }

    def _steps(self, start: int, step: int = 1) -> Iterator[Decimal]:
        for number in count(start, step):
            self._poll()
            yield Decimal(number)

    def _odd_series(self, first: Decimal, ratio: Decimal, scale: int) -> Decimal:
        """first + first * ratio / 3 + first * ratio^2 / 5 and so on."""
        total = numerator = first
        for divisor in self._steps(3, 2):
            numerator = multiply(numerator, ratio, scale)
            if not (term := divide(numerator, divisor, scale)):
                break
            total += term
        return total

    def exponential(self, scale: int, given: Decimal) -> Decimal:
        x = abs(given)
        limit_digits(float(x))
        working, halvings = int(6 + scale + Decimal("0.44") * x), 0
        while x > 1:
            x, halvings = divide(x, _TWO, scale_of(x) + 1), halvings + 1
        total, numerator, factorial = 1 + x, x, ONE
        for index in self._steps(2):
            numerator, factorial = multiply(numerator, x, working), factorial * index
            if not (term := divide(numerator, factorial, working)):
                break
            total += term
        for _ in range(halvings):
            total = multiply(total, total, working)
        return divide(ONE, total, scale) if given < 0 else truncate(total, scale)

    def logarithm(self, scale: int, x: Decimal) -> Decimal:
        if x <= 0:
            return truncate(1 - power(Decimal(10), Decimal(scale), 0), scale)
        working, factor = scale + 6, 2
        while not _HALF < x < 2:
            self._poll()
            x, factor = square_root(x, working), factor * 2
        first = divide(x - 1, x + 1, working)
        total = self._odd_series(first, multiply(first, first, working), working)
        return truncate(factor * total, scale)

    def arctangent(self, scale: int, given: Decimal) -> Decimal:
        x = abs(given)
        known = x in (ONE, _FIFTH) and scale <= _EXACT_ARCTANGENTS
        outer = _EXACT_ARCTANGENTS + 10 if known else scale
        working, total = outer + 3, ZERO
        step = self.arctangent(outer + 5, _FIFTH) if x > _FIFTH else ZERO
        while x > _FIFTH:
            x = divide(x - _FIFTH, 1 + multiply(x, _FIFTH, working), working)
            total += step
        total += self._odd_series(x, multiply(-x, x, working), working)
        return truncate(-total if given < 0 else total, scale)

    def sine(self, scale: int, given: Decimal) -> Decimal:
        eighth = self.arctangent(scale * 11 // 10 + 2, ONE)
        half_turns = (abs(given) // eighth + 2) // 4
        x = abs(given) - 4 * half_turns * eighth
        working = scale + 2
        total = term = -x if half_turns % 2 else x
        ratio = multiply(-x, x, working)
        for index in self._steps(3, 2):
            term = multiply(term, divide(ratio, index * (index - 1), working), working)
            if not term:
                break
            total += term
        return truncate(-total if given < 0 else total, scale)

    def cosine(self, scale: int, x: Decimal) -> Decimal:
        working = scale * 12 // 10
        return truncate(self.sine(working, x + self.arctangent(working, ONE) * 2), scale)

    def bessel(self, scale: int, given: Decimal, x: Decimal) -> Decimal:
        order, working, factorial = abs(truncate(given, 0)), scale * 3 // 2, ONE
        for index in self._steps(2):
            if index > order:
                break
            factorial = multiply(factorial, index, 0)
        lead = divide(power(x, order, working), power(_TWO, order, working), working)
        lead = divide(lead, factorial, working)
        ratio = divide(multiply(-x, x, working), Decimal(4), working)
        working += length_of(lead) - scale_of(lead)
        total = term = ONE
        for index in self._steps(1):
            term = divide(multiply(term, ratio, working), index, working)
            if not (term := divide(term, order + index, working)):
                break
            total += term
        return truncate(lead * (-total if given < 0 and order % 2 else total), scale)
