"""The parts of `formatting` that no text filter reaches."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from anyshell.virtual.lib.conversions import Conversion
from anyshell.virtual.lib.sizes import InvalidSize, human_size, size_formatter
from tests.oracle import real

SIZES = [0, 999, 1000, 1023, 1024, 1025, 10239, 10241, 999001, 1047553, 1048576, 5 * 10**9]


@pytest.mark.parametrize(
    "block_size", ["human-readable", "si", "K", "kB", "MiB", "1K", "512", "2MB"]
)
def test_block_sizes_read_as_du_has_them(block_size):
    script = f"truncate -s $size f; du --apparent-size --block-size={block_size} f | cut -f1"
    want = real(f"for size in {' '.join(map(str, SIZES))}; do {script}; done").stdout
    assert list(map(size_formatter(block_size), SIZES)) == want.decode().split()


@pytest.mark.parametrize("block_size", ["", "0", "1X", "-1", "99Y"])
def test_bad_block_size(block_size):
    with pytest.raises(InvalidSize):
        size_formatter(block_size)


@settings(derandomize=True, max_examples=200)
@given(st.integers(0, 2**64))
def test_human_size_is_short(size):
    assert len(human_size(size)) <= 5


@settings(derandomize=True, max_examples=300)
@given(
    st.floats(allow_nan=False, allow_infinity=False).filter(bool),
    st.sampled_from("eEfgG"),
    st.sampled_from(["", "#", "+0", "- "]),
    st.integers(-1, 25),
)
def test_exact_digits_agree_with_those_of_a_float(value, letter, flags, precision):
    conversion = Conversion(letter, flags, 12, precision)
    assert conversion.real(Fraction(value)) == conversion.real(value)


@settings(derandomize=True, max_examples=200)
@given(st.floats(allow_nan=False))
def test_hexadecimal_floats_read_back(value):
    assert float.fromhex(Conversion("a").real(value)) == value
