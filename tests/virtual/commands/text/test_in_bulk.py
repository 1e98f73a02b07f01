"""Ways of working on many lines or files at once, against the general way."""

import base64
import random

import pytest

import anyshell

KEYS = [
    "",
    "-r",
    "-n",
    "-k2",
    "-k2,2n",
    "-k2,2nr -k1,1",
    "-s -k1,1",
    "-sr -k3,3n",
    "-k3,3V",
    "-fk1,1",
]
NUMBERS = ["7", "-3", "0", "12", "007", "1.5", "", "x", "1,2", "99999999999999999999"]


def outcome(box, script):
    result = box.run(script, max_output=None)
    return result.stdout_bytes, result.stderr_bytes, result.exit_code


@pytest.mark.parametrize("seed", range(3))
def test_sort_gives_head_and_tail_what_a_full_sort_would(seed):
    rng = random.Random(seed)
    numbers = NUMBERS[: (4, 6, 10)[seed]]
    lines = [
        f"{rng.choice('abAB')} {rng.choice(numbers)} {rng.randrange(900)}{' and more' * 4}\n"
        for _ in range((300, 3000, 8000)[seed])
    ]
    with anyshell.open("memory", files={"f": "".join(lines)}) as box:
        for keys in KEYS:
            reader = f"{rng.choice(['head', 'tail'])} -n {rng.choice([0, 1, 2, 40, 500])}"
            script = f"set -o pipefail; {{ printf x; sort {keys} f; }} | "
            # Behind braces the reader is not alone with the pipe, so sort leaves nothing out.
            assert outcome(box, script + reader) == outcome(box, f"{script}{{ {reader}; :; }}")


def test_a_later_reader_of_the_pipe_gets_the_rest_of_sort():
    with anyshell.open("memory") as box:
        script = "seq 100000 | sort -n | { head -1; tail -1; }"
        assert box.run(script).stdout == "1\n100000\n"


def test_integers_sort_as_other_numbers_do():
    rng = random.Random(1)
    for widest in (10**6, 10**19, 10**25):
        numbers = [rng.randrange(-widest, widest) for _ in range(300)] + [widest, widest + 1]
        with anyshell.open("memory", files={"f": "\n".join(map(str, numbers))}) as box:
            assert list(map(int, box.run("sort -n f").stdout.split())) == sorted(numbers)


@pytest.mark.parametrize("program", ["cat", "md5sum", "wc -l", "wc -c", "du -ab", "ls -ld"])
def test_many_operands_give_what_each_gives_alone(program):
    rng = random.Random(2)
    files = {f"d/{n}\\ é": b"a\n" * rng.choice([0, 1, 900, 140_000]) for n in range(12)}
    same = "2>&1 | tr -s ' ' | sed 's/^ //; / total$/d' | sort"
    with anyshell.open("memory", files=files) as box:
        box.run("mkdir d/sub; ln -s nope d/broken; ln -s sub d/link; chmod 0 d/5*")
        together = outcome(box, f"{program} d/* {same}")
        assert together == outcome(box, f'for f in d/*; do {program} "$f"; done {same}')


@pytest.mark.parametrize("size", [0, 1, 56, 57, 58, 262_144, 300_001])
def test_base64_agrees_with_the_standard_library(size):
    data = random.Random(size).randbytes(size)
    with anyshell.open("memory", files={"f": data}) as box:
        assert outcome(box, "base64 f")[0] == base64.encodebytes(data)
        assert outcome(box, "(base64 f; base64 -w9 f) | base64 -d") == (data * 2, b"", 0)
        assert outcome(box, "(base64 f; echo 'QQ?') | base64 -d")[::2] == (data + b"A", 1)
