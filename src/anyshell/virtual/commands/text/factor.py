"""The `factor` command."""

import re
from array import array
from collections.abc import Callable, Iterator
from itertools import count
from math import gcd, isqrt

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.streams import Output, blocks, decode

_SMALL = 1000
_PRIMES = [n for n in range(2, _SMALL) if all(n % d for d in range(2, int(n**0.5) + 1))]
_WITNESSES = _PRIMES[:25]  # the first 13 alone are proof below 3.3e24
_MAX_DIGITS = 1000
_BATCH = 128
_MANY = 5000
_SIEVED = 1 << 24


@command(
    "factor [NUMBER]...",
    "Factorise each NUMBER, or those on standard input, into primes.",
    differences=f"A number may have {_MAX_DIGITS:,} digits.",
)
def factor(process: Process, options: Options) -> int:
    status, sieve = 0, _Sieve()
    with Output(process) as output:
        for words in [options.operands] if options.operands else _words(process, output):
            if lines := sieve.lines(words):
                output.print("\n".join(lines))
                continue
            for word in words:
                found = re.fullmatch(r" *\+?([0-9]+)", word)
                if found and len(found[1]) <= _MAX_DIGITS:
                    factors = _factors(number := int(found[1]), process.check)
                    output.print(" ".join([f"{number}:", *map(str, factors)]))
                    continue
                output.flush()
                problem = "is too large" if found else "is not a valid positive integer"
                process.error(f"{curly_quote(word)} {problem}")
                status = 1
    return status


def _words(process: Process, output: Output) -> Iterator[list[str]]:
    for block in blocks(process, process.stdin):
        yield list(filter(None, decode(block).replace("\t", " ").replace("\n", " ").split(" ")))
        output.flush()


class _Sieve:
    """The least factor of every odd number up to a bound, which pays for many small numbers."""

    def __init__(self) -> None:
        self._least = array("H")

    def lines(self, words: list[str]) -> list[str]:
        """None at all unless the words suit it."""
        digits = "".join(words)
        if len(words) < _MANY or not (digits.isascii() and digits.isdigit()):
            return []
        if max(map(len, words)) > 8 or (most := max(numbers := [*map(int, words)])) > _SIEVED:
            return []
        if most >> 1 >= len(self._least):
            self._extend(min(max(most + 1000, 4 * len(self._least)), _SIEVED + 1))
        least, lines = self._least, []
        for number in numbers:
            line = f"{number}:"
            while number > 1:
                prime = (least[number >> 1] or number) if number & 1 else 2
                line += f" {prime}"
                number //= prime
            lines.append(line)
        return lines

    def _extend(self, bound: int) -> None:
        least = self._least = array("H", [0]) * (bound // 2 + 1)
        for prime in reversed(range(3, isqrt(bound + 1) + 1, 2)):
            if _factors(prime, int) == [prime]:
                places = range(prime * prime >> 1, len(least), prime)
                least[places.start :: prime] = array("H", [prime]) * len(places)


def _factors(number: int, poll: Callable[[], object]) -> list[int]:
    found = []
    for prime in _PRIMES:
        if prime * prime > number:
            break
        while not number % prime:
            found.append(prime)
            number //= prime
    pending = [number] if number > 1 else []
    while pending:
        number = pending.pop()
        if number < _SMALL * _SMALL or _is_prime(number, poll):
            found.append(number)
        else:
            divisor = _divisor(number, poll)
            pending += divisor, number // divisor
    return sorted(found)


def _is_prime(number: int, poll: Callable[[], object]) -> bool:
    """Miller and Rabin's test."""
    twos = ((number - 1) & (1 - number)).bit_length() - 1
    for witness in _WITNESSES:
        poll()
        value = pow(witness, (number - 1) >> twos, number)
        if value == 1:
            continue
        for _ in range(twos):
            if value == number - 1:
                break
            value = value * value % number
        else:
            return False
    return True


def _divisor(number: int, poll: Callable[[], object]) -> int:
    """Pollard's rho, taking one gcd for a batch of steps unless that overshoots."""
    for shift in count(1):
        slow = fast = 2
        batch, divisor = _BATCH, 1
        while divisor == 1:
            poll()
            start, product = (slow, fast), 1
            for _ in range(batch):
                slow = (slow * slow + shift) % number
                fast = (fast * fast + shift) % number
                fast = (fast * fast + shift) % number
                product = product * (slow - fast) % number
            divisor = gcd(product, number)
            if divisor == number and batch > 1:
                (slow, fast), batch, divisor = start, 1, 1
        if divisor != number:
            break
    return divisor
