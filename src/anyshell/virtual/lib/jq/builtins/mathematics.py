"""The functions of C's math library, which answer NaN or infinity where Python's raise."""

import math
from collections.abc import Callable
from fractions import Fraction
from math import inf, nan
from typing import Any

from anyshell.virtual.lib.limits import check_budget

from ..numbers import EXACT, NUMBERS, normal, truncated
from ..values import type_error
from .registry import function


def _double(value: Any) -> float:
    if type(value) not in NUMBERS:
        raise type_error(value, "number required")
    return float(value)


def _integral(convert: Callable[[float], float]) -> Callable[[float], float]:
    return lambda x: math.copysign(convert(x), x) if math.isfinite(x) else x


def _logarithm(log: Callable[[float], float], pole: float = 0) -> Callable[[float], float]:
    return lambda x: -inf if x == pole else log(x)


def _power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        if base < 0 and not exponent.is_integer():
            return nan
        return math.copysign(inf, base) if exponent % 2 == 1 else inf


def _log_gamma(x: float) -> float:
    if x <= 0 and x.is_integer():
        return inf
    return math.log(abs(math.gamma(x))) if 1e-300 < abs(x) < 170 else math.lgamma(x)


def _scale(x: float, exponent: float) -> float:
    try:
        return math.ldexp(x, truncated(exponent))
    except OverflowError:
        return math.copysign(inf, x)


def _round_half_away(x: float) -> float:
    return math.floor(abs(x)) + (abs(x) % 1 >= 0.5)


def _simpson(curve: Callable[[float], float], end: float, steps: int) -> float:
    check_budget()
    width = end / steps
    inner = math.fsum((4 if n % 2 else 2) * curve(n * width) for n in range(1, steps))
    return (curve(0) + inner + curve(end)) * width / 3


def _bessel_steps(order: int, x: float, least: int) -> int:
    if not abs(x) + abs(order) < 1e4:
        raise ValueError
    return least + 8 * int(abs(x) + abs(order))


def _bessel_j(order: float, x: float) -> float:
    n = truncated(order)
    if x == 0:
        return float(n == 0)
    steps = _bessel_steps(n, x, 64)
    return _simpson(lambda t: math.cos(n * t - x * math.sin(t)), math.pi, steps) / math.pi


def _bessel_y(order: float, x: float) -> float:
    n = truncated(order)
    if x <= 0:
        return nan if x else -inf
    steps = _bessel_steps(n, x, 20_000)

    def decay(t: float) -> float:
        fall = x * math.sinh(t)
        return math.exp(n * t - fall) + (-1 if n % 2 else 1) * math.exp(-n * t - fall)

    wave = _simpson(lambda t: math.sin(x * math.sin(t) - n * t), math.pi, steps)
    return (wave - _simpson(decay, math.asinh((50 + 20 * abs(n)) / x), steps)) / math.pi


def _fused(x: float, y: float, z: float) -> float:
    if not math.isfinite(x * y + z):
        return x * y + z
    return float(Fraction(x) * Fraction(y) + Fraction(z))


_AS_IN_PYTHON = (
    "acos acosh asin asinh atan cbrt cos cosh erf erfc exp exp2 expm1 fabs sin sqrt tan tanh"
)
_UNARY: dict[str, Callable[[float], float]] = {
    **{name: getattr(math, name) for name in _AS_IN_PYTHON.split()},
    "atanh": lambda x: math.copysign(inf, x) if abs(x) == 1 else math.atanh(x),
    "sinh": lambda x: math.copysign(inf, x) if abs(x) > 710.475 else math.sinh(x),
    "log": _logarithm(math.log),
    "log2": _logarithm(math.log2),
    "log10": _logarithm(math.log10),
    "log1p": _logarithm(math.log1p, -1),
    "logb": _logarithm(lambda x: math.frexp(x)[1] - 1 if math.isfinite(x) else abs(x)),
    "exp10": lambda x: _power(10, x),
    "pow10": lambda x: _power(10, x),
    "gamma": _log_gamma,
    "lgamma": _log_gamma,
    "tgamma": lambda x: math.gamma(x) if x else math.copysign(inf, x),
    "significand": lambda x: math.frexp(x)[0] * 2,
    "j0": lambda x: _bessel_j(0, x),
    "j1": lambda x: _bessel_j(1, x),
    "y0": lambda x: _bessel_y(0, x),
    "y1": lambda x: _bessel_y(1, x),
}
_ROUNDINGS: dict[str, Callable[[float], float]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "round": _round_half_away,
    "rint": round,
    "nearbyint": round,
}
_BINARY: dict[str, Callable[[float, float], float]] = {
    "atan2": math.atan2,
    "copysign": math.copysign,
    "drem": math.remainder,
    "remainder": math.remainder,
    "fdim": lambda x, y: 0 if x <= y else x - y,
    "fmax": lambda x, y: y if x != x else max(x, y),
    "fmin": lambda x, y: y if x != x else min(x, y),
    "fmod": math.fmod,
    "hypot": math.hypot,
    "jn": _bessel_j,
    "yn": _bessel_y,
    "ldexp": _scale,
    "scalb": _scale,
    "scalbln": _scale,
    "nextafter": math.nextafter,
    "nexttoward": math.nextafter,
    "pow": _power,
}


def _calculate(calculation: Callable[..., float], *values: Any) -> Any:
    try:
        return normal(float(calculation(*map(_double, values))))
    except ValueError:
        return normal(nan)
    except OverflowError:
        return normal(inf)


def _declare(name: str, arity: int, calculation: Callable[..., float]) -> None:
    if arity:
        function(f"{name}/{arity}")(lambda value, *values: _calculate(calculation, *values))
    else:
        function(f"{name}/0")(lambda value: _calculate(calculation, value))


def _declare_rounding(name: str, convert: Callable[[float], float]) -> None:
    careful = _integral(convert)

    @function(f"{name}/0")
    def rounded(value: Any) -> Any:
        if (type(value) is int or type(value) is float) and 0 < value < EXACT:
            return convert(value)
        return _calculate(careful, value)


for _name, _unary in _UNARY.items():
    _declare(_name, 0, _unary)
for _name, _unary in _ROUNDINGS.items():
    _declare_rounding(_name, _unary)
for _name, _binary in _BINARY.items():
    _declare(_name, 2, _binary)
_declare("fma", 3, _fused)
function("frexp/0")(lambda value: [normal(float(x)) for x in math.frexp(_double(value))])
function("modf/0")(lambda value: [normal(x) for x in math.modf(_double(value))])


@function("lgamma_r/0")
def _signed_log_gamma(value: Any) -> list[Any]:
    x = _double(value)
    return [_calculate(_log_gamma, x), -1 if x < 0 and 1 < x % 2 < 2 else 1]
