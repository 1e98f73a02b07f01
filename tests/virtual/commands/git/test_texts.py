"""The diffs and merges of generated texts."""

import random

import pytest

from anyshell.linediff.gitstyle import compare_as_git
from anyshell.linediff.merging import merge_lines
from tests.oracle import assert_same


def function(chance):
    name = chance.randrange(10**6)
    body = [f"    x{name} = {n}\n" for n in range(chance.randrange(1, 9))]
    return ["@step\n", f"def f{name}():\n", *body, "    return None\n", "\n", "\n"]


def edited(functions, chance):
    functions = functions.copy()
    for _ in range(3):
        at = chance.randrange(len(functions))
        functions[at : at + chance.randrange(3)] = [
            function(chance) for _ in range(chance.randrange(3))
        ]
    return functions


@pytest.mark.parametrize("options", ["", "--histogram", "--no-indent-heuristic"])
def test_hunks_are_placed_as_git_places_them(options):
    chance, files = random.Random(1), {}
    for number in range(20):
        old = [function(chance) for _ in range(20)]
        for side, text in (("a", old), ("b", edited(old, chance))):
            files[f"{side}/{number}"] = "".join(map("".join, text))
    assert_same(f"git diff --no-index -U1 {options} a b", files, needs=["git"])


@pytest.mark.parametrize("algorithm", ["myers", "patience", "histogram"])
def test_changes_turn_the_old_text_into_the_new(algorithm):
    chance = random.Random(2)
    for _ in range(300):
        kinds = [b"\n"] * 9 + [b"%d\n" % n for n in range(chance.choice([2, 9, 200]))]
        old, new = (chance.choices(kinds, k=chance.randrange(60)) for _ in range(2))
        patched = old.copy()
        for a, b, c, d in reversed(compare_as_git(old, new, algorithm=algorithm)):
            patched[a:b] = new[c:d]
        assert patched == new


def test_a_merge_with_one_side_unchanged_is_the_other_side():
    chance = random.Random(3)
    for _ in range(200):
        base, other = ([b"%d\n" % chance.randrange(6) for _ in range(12)] for _ in range(2))
        for sides in ((base, other), (other, base), (other, other)):
            assert merge_lines(base, *sides, compare_as_git, (b"", b"", b"")) == (
                b"".join(other),
                0,
            )
