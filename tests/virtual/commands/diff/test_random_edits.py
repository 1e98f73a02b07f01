"""Randomly edited files give the same hunks as GNU diff, and take them as GNU patch does."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from anyshell.linediff import compare_lines, lines_of, unified_hunks
from tests.oracle import assert_same, ours, real


def some_lines(rng, count, variety):
    """With a `variety` of None no line repeats, so that only one diff is the shortest."""
    return [
        rng.choice(["\n", "}\n"])
        if variety and rng.random() < 0.3
        else f"{rng.randrange(variety or 10**12)}\n"
        for _ in range(count)
    ]


def edited(rng, lines, variety):
    lines = list(lines)
    for _ in range(rng.randint(0, 6)):
        start, longest = rng.randint(0, len(lines)), rng.choice([1, 3, 30])
        added = some_lines(rng, rng.randint(0, longest), variety)
        lines[start : start + rng.randint(0, longest)] = added
    return lines


def related_files(seed, varieties=(None,), count=20):
    """For each number N: aN, and bN and cN, which are edits of it."""
    rng, files = random.Random(seed), {}
    for number in range(count):
        variety = rng.choice(varieties)
        original = some_lines(rng, rng.choice([0, 3, 12, 60, 400]), variety)
        versions = original, edited(rng, original, variety), edited(rng, original, variety)
        for letter, lines in zip("abc", versions, strict=True):
            text = "".join(lines)
            files[f"{letter}{number}"] = text[:-1] if rng.random() < 0.1 else text
    return files


SCRIPTS = [
    "diff a$n b$n",
    "diff -u -L a -L b a$n b$n",
    "diff -d -C1 -L a -L b a$n b$n",
    "diff -B -I } -U2 -L a -L b a$n b$n",
    "diff -u -L a -L b a$n b$n | patch c$n; echo $?; cat c$n c$n.*",
    "diff -c -L a -L b a$n b$n | patch -f -F3 c$n; echo $?; cat c$n c$n.*",
    "diff a$n b$n | patch -t c$n; echo $?; cat c$n c$n.*",
    "diff3 b$n a$n c$n; diff3 -m b$n a$n c$n",
]


@pytest.mark.parametrize(("seed", "script"), list(enumerate(SCRIPTS)))
def test_same_as_gnu(seed, script):
    loop = f"for n in {{0..19}}; do echo case $n; {script}; done"
    assert_same(loop, related_files(seed), stderr=False, needs=("diff", "patch"))


def fewest_changes(old, new):
    row = [0] * (len(new) + 1)
    for line in old:
        above, row = row, [0]
        for y, other in enumerate(new):
            row.append(above[y] + 1 if line == other else max(row[y], above[y + 1]))
    return len(old) + len(new) - 2 * row[-1]


def assert_minimal_and_right(old, new, **options):
    changes, result = compare_lines(old, new, **options), list(old)
    for old_start, old_end, new_start, new_end in reversed(changes):
        result[old_start:old_end] = new[new_start:new_end]
    assert result == new
    assert sum(b - a + d - c for a, b, c, d in changes) == fewest_changes(old, new)


SHORT = st.lists(st.sampled_from([b"a", b"b", b"c", b"d"]), max_size=30)


@settings(max_examples=500)
@given(SHORT, SHORT, st.integers(0, 3))
def test_a_diff_is_minimal_and_right(old, new, horizon):
    assert_minimal_and_right(old, new, horizon=horizon)


@pytest.mark.parametrize(("count", "variety"), [(300, 3), (900, 20), (700, 10**6)])
def test_shuffled_lines_get_a_minimal_diff(count, variety):
    rng = random.Random(count)
    lines = [b"%d\n" % rng.randrange(variety) for _ in range(count)]
    assert_minimal_and_right(lines, rng.sample(lines, count - 7))


def test_a_diff_of_repetitive_files_applies_with_the_real_patch():
    files = related_files(7, varieties=(2, 5))
    patches = ours("for n in {0..19}; do diff -u -L a$n -L a$n a$n b$n; done", files).stdout
    script = "patch -s && for n in {0..19}; do cmp a$n b$n; done"
    assert real(script, files, patches, needs=["patch"]) == (b"", b"", 0)


def test_library_gives_the_hunks_of_diff_u():
    files = related_files(99)
    sides = [[lines_of(files[f"{letter}{n}"].encode()) for letter in "ab"] for n in range(20)]
    got = b"".join(hunk for old, new in sides for hunk in unified_hunks(old, new))
    assert got == real("for n in {0..19}; do diff -u a$n b$n | tail -n +3; done", files).stdout


def test_ties_change_as_many_lines_as_gnu_and_mostly_the_same_ones():
    """A third of these lines are blank or a brace, so most edits have several shortest diffs."""
    files = related_files(3, varieties=(50, 10**6), count=200)
    script = "for n in {0..199}; do diff -d a$n b$n; echo end; done"
    got, want = (run(script, files).stdout.split(b"end\n")[:-1] for run in (ours, real))
    sizes = [[len(re.findall(rb"(?m)^[<>]", diff)) for diff in side] for side in (got, want)]
    assert len(want) == 200 and sizes[0] == sizes[1]
    assert sum(map(bytes.__eq__, got, want)) >= 180
