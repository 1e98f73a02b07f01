"""The functions of `bc -l`, from their power series, worked with spare digits and then cut."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_EVEN, Context, Decimal, getcontext, localcontext
from itertools import count
from math import isqrt

from .numbers import ONE, ZERO, limit_digits, truncate

_SPARE = 20
_SETTLED = 8
"""A result is rounded this many digits past the scale, so that .99999… gives 1 when it is cut."""
_NEAR_ZERO = Decimal("0.01")


def _digits(count: int) -> AbstractContextManager[Context]:
    limit_digits(count * 8)
    return localcontext(Context(count + _SPARE, ROUND_HALF_EVEN, MIN_EMIN, MAX_EMAX))


def _whole_digits(number: Decimal) -> int:
    return max(0, number.adjusted() + 1)


def _cut(number: Decimal, scale: int) -> Decimal:
    return truncate(number.quantize(ONE.scaleb(-scale - _SETTLED), ROUND_HALF_EVEN), scale)


class Library:
    def __init__(self, poll: Callable[[], object]) -> None:
        self._poll = poll
        self.functions: dict[str, tuple[Callable[..., Decimal], int]] = {
            "s": (self._sine, 1),
            "c": (self._cosine, 1),
            "a": (self._arctangent, 1),
            "l": (self._logarithm, 1),
            "e": (self._exponential, 1),
            "j": (self._bessel, 2),
        }
        """Each takes the scale, and then this many numbers."""

    def _sum(self, term: Decimal, factor: Decimal, divisors: Iterator[int]) -> Decimal:
        """Each term is the one before it, times `factor`, over the next divisor."""
        total = ZERO
        while total + term != total:
            total += term
            term = term * factor / next(divisors)
            self._poll()
        return total

    def _odd_powers(self, x: Decimal, sign: int) -> Decimal:
        """x + x³/3 + x⁵/5 + …, which is atanh, or with alternating signs atan."""
        total, power, divisor, square = ZERO, x, 1, sign * x * x
        while (larger := total + power / divisor) != total:
            total, power, divisor = larger, power * square, divisor + 2
            self._poll()
        return total

    def _pi(self) -> Decimal:
        """By Machin's formula."""
        return 16 * self._odd_powers(ONE / 5, -1) - 4 * self._odd_powers(ONE / 239, -1)

    def _wave(self, scale: int, x: Decimal, first_power: int) -> Decimal:
        with _digits(scale + _whole_digits(x)):
            if abs(x) > 4:
                x = x.remainder_near(2 * self._pi())
            divisors = (n * (n + 1) for n in count(first_power + 1, 2))
            result = self._sum(x if first_power else ONE, -x * x, divisors)
        return _cut(result, scale)

    def _sine(self, scale: int, x: Decimal) -> Decimal:
        return self._wave(scale, x, 1)

    def _cosine(self, scale: int, x: Decimal) -> Decimal:
        return self._wave(scale, x, 0)

    def _arctangent(self, scale: int, x: Decimal) -> Decimal:
        with _digits(scale):
            halvings = 0
            while abs(x) > _NEAR_ZERO:
                x /= 1 + (1 + x * x).sqrt()
                halvings += 1
                self._poll()
            result = self._odd_powers(x, -1) * 2**halvings
        return _cut(result, scale)

    def _logarithm(self, scale: int, x: Decimal) -> Decimal:
        if x <= 0:
            return truncate(1 - ONE.scaleb(scale), scale)  # GNU's stand-in for minus infinity
        with _digits(scale + 10):
            roots = 0
            while abs(x - 1) > _NEAR_ZERO:
                x = x.sqrt()
                roots += 1
                self._poll()
            result = self._odd_powers((x - 1) / (x + 1), 1) * 2 ** (roots + 1)
        return _cut(result, scale)

    def _exponential(self, scale: int, x: Decimal) -> Decimal:
        if x < -3 * (scale + _SETTLED):
            return truncate(ZERO, scale)
        limit_digits(float(x) / 2)
        with _digits(scale + max(0, int(x) // 2)):
            squarings = int(abs(x)).bit_length() + isqrt(getcontext().prec)
            getcontext().prec += squarings
            result = self._sum(ONE, x / 2**squarings, count(1))
            for _ in range(squarings):
                result *= result
                self._poll()
        return _cut(result, scale)

    def _bessel(self, scale: int, order: Decimal, x: Decimal) -> Decimal:
        limit_digits(float(max(abs(order), abs(x))))
        n = abs(int(order))
        with _digits(scale + int(abs(x)) // 2):  # the terms grow to about e^x before they cancel
            half, first = x / (2 if order >= 0 else -2), ONE
            for k in range(1, n + 1):
                first = first * half / k
                self._poll()
            result = self._sum(first, -half * half, (k * (k + n) for k in count(1)))
        return _cut(result, scale)
