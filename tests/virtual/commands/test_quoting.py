import random
import shlex

from tests.oracle import assert_same


def test_a_name_in_a_message_is_quoted_as_gnu_quotes_it():
    rng = random.Random(3)
    marks = "ab {}#~:'\"$!*?[]=,%+@^\\é\xa0"
    names = [*marks, "a\tb", "\x01a\n", "a\x7f"]
    names += ["".join(rng.choices(marks, k=rng.randint(2, 3))) for _ in range(150)]
    names += [f"a'{mark}" for mark in marks] + [f"{mark}'" for mark in marks]
    listed = " ".join(map(shlex.quote, names))
    assert_same(f"cat -- {listed}; rm -- {listed}")
