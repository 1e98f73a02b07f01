"""Randomly edited files give the same hunks as GNU diff, and take them as GNU patch does."""

import random

import pytest

from anyshell.linediff import lines_of, unified_hunks
from tests.oracle import assert_same, real, require_real


def some_lines(rng, count, variety):
    return [
        rng.choice(["\n", "}\n"]) if rng.random() < 0.3 else f"{rng.randrange(variety)}\n"
        for _ in range(count)
    ]


def edited(rng, lines, variety):
    lines = list(lines)
    for _ in range(rng.randint(0, 6)):
        start, longest = rng.randint(0, len(lines)), rng.choice([1, 3, 30])
        added = some_lines(rng, rng.randint(0, longest), variety)
        lines[start : start + rng.randint(0, longest)] = added
    return lines


def related_files(seed, count=20):
    """For each number N: aN, and bN and cN, which are edits of it."""
    rng, files = random.Random(seed), {}
    for number in range(count):
        variety = rng.choice([2, 5, 50, 10**6])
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


@pytest.mark.parametrize(("count", "variety"), [(300, 3), (700, 10**6), (6000, 10**6)])
def test_shuffled_lines(count, variety):
    rng = random.Random(count)
    lines = [f"{rng.randrange(variety)}\n" for _ in range(count)]
    files = {"a": "".join(lines), "b": "".join(rng.sample(lines, count - 7))}
    assert_same("diff a b | md5sum", files, needs=("diff",))


def test_library_gives_the_hunks_of_diff_u():
    require_real("diff")
    files = related_files(99)
    sides = [[lines_of(files[f"{letter}{n}"].encode()) for letter in "ab"] for n in range(20)]
    got = b"".join(hunk for old, new in sides for hunk in unified_hunks(old, new))
    assert got == real("for n in {0..19}; do diff -u a$n b$n | tail -n +3; done", files).stdout
