"""bc's arithmetic. A number is a `Decimal` whose exponent is minus its scale.

Run it in the `EXACT` context, where +, - and * lose nothing. Everything else truncates.
"""

from collections.abc import Callable
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, ROUND_DOWN, Context, Decimal

from anyshell.virtual.kernel import LimitExceeded

EXACT = Context(MAX_PREC, ROUND_DOWN, MIN_EMIN, MAX_EMAX)
ZERO, ONE = Decimal(0), Decimal(1)
MAX_DIGITS = 2_000_000  # one operation cannot be interrupted, and must stay under a second
_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"


class MathError(Exception):
    """Ends the statements that are running; bc then reads on."""


def limit_digits(count: float) -> None:
    if count > MAX_DIGITS:
        raise LimitExceeded("memory", f"a number may have {MAX_DIGITS:,} digits")


def scale_of(number: Decimal) -> int:
    return -(number - number).adjusted()


def length_of(number: Decimal) -> int:
    return max(1, max(0, number.adjusted() + 1 if number else 0) + scale_of(number))


def truncate(number: Decimal, scale: int) -> Decimal:
    limit_digits(scale)
    return number.quantize(ONE.scaleb(-scale))


def multiply(left: Decimal, right: Decimal, scale: int) -> Decimal:
    limit_digits(left.adjusted() + right.adjusted())
    product = left * right
    if scale_of(product) <= scale:
        return product
    return truncate(product, max(scale, scale_of(left), scale_of(right)))


def divide(left: Decimal, right: Decimal, scale: int) -> Decimal:
    if not right:
        raise MathError("Divide by zero")
    limit_digits(scale + max(0, left.adjusted() - right.adjusted()))
    return (left.scaleb(scale) // right).scaleb(-scale)


def remainder(left: Decimal, right: Decimal, scale: int) -> Decimal:
    if not right:
        raise MathError("Modulo by zero")
    return left - divide(left, right, scale) * right


def power(base: Decimal, exponent: Decimal, scale: int) -> Decimal:
    if abs(exponent) >= 1 << 63:
        raise MathError("exponent too large in raise")
    count, own = abs(int(exponent)), scale_of(base)
    if not count:
        return ONE
    whole = base.scaleb(own)
    if abs(whole) > 1:
        limit_digits(count * float(abs(whole).log10(Context(8))))
    limit_digits(count * own)
    exact = (whole**count).scaleb(-own * count)
    if exponent < 0:
        if not exact:
            raise MathError("divide by zero")
        return divide(ONE, exact, scale)
    return truncate(exact, min(own * count, max(scale, own)))


def square_root(number: Decimal, scale: int) -> Decimal:
    if number < 0:
        raise MathError("Square root of a negative number")
    if number in (ZERO, ONE):
        return ONE if number else ZERO
    scale = max(scale, scale_of(number))
    digits = scale + max(0, number.adjusted()) // 2 + 3
    limit_digits(digits * 8)
    root = truncate(number.sqrt(Context(digits, None, MIN_EMIN, MAX_EMAX)), scale)
    return root - ONE.scaleb(-scale) if root * root > number else root


def parse(text: str, base: int, poll: Callable[[], object]) -> Decimal:
    """A digit too large for the base counts as the largest, unless it stands alone."""
    whole, _, fraction = text.partition(".")
    limit_digits(len(text))
    if len(whole.lstrip("0")) == 1 and not fraction:
        return Decimal(_DIGITS.index(whole[-1]))
    if base == 10 and (whole + fraction).isdigit():
        return Decimal(text)

    def value(digits: str) -> Decimal:
        total = ZERO
        for digit in digits:
            total = total * base + min(_DIGITS.index(digit), base - 1)
            poll()
        return total

    return value(whole) + divide(value(fraction), Decimal(base) ** len(fraction), len(fraction))


def render(number: Decimal, base: int, poll: Callable[[], object]) -> str:
    if not number:
        return "0"
    sign = "-" * (number < 0)
    if base == 10:
        return sign + f"{abs(number):f}".lstrip("0")

    def spell(digit: Decimal) -> str:
        poll()
        return _DIGITS[int(digit)] if base <= 16 else f" {int(digit):0{len(str(base - 1))}}"

    whole, fraction = divmod(abs(number), ONE)
    before, after = [], []
    while whole:
        whole, digit = divmod(whole, base)
        before.append(spell(digit))
    weight, scale = ONE, scale_of(number)
    while weight.adjusted() < scale:
        digit, fraction = divmod(fraction * base, ONE)
        after.append(spell(digit))
        weight *= base
    return sign + "".join(reversed(before)) + "." * bool(scale) + "".join(after).lstrip(" ")
