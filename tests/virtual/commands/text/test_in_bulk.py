"""Ways of working on many lines or files at once, against the general way."""

import base64
import random
import re

import pytest

import anyshell
from anyshell.virtual.commands.text import factor, numfmt, pr
from anyshell.virtual.lib.dates import parsing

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
KEYS += ["-t' ' -k3,3nr -k2,2", "-t' ' -s -k1,2", "-t' ' -k2,2n"]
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


def in_process(script, text, monkeypatch, *patch):
    """The outcome as it is, and with one of the short ways turned off."""
    with anyshell.open("memory", files={"f": text}, in_process=True) as box:
        quick = outcome(box, script)
        with monkeypatch.context() as patched:
            patched.setattr(*patch)
            assert quick[0] and quick == outcome(box, script), script


@pytest.mark.parametrize("rounding", ["up", "down", "nearest"])
def test_numfmt_recalls_only_what_rounds_alike(rounding, monkeypatch):
    def anew(self, digits):
        return self.convert(digits, keep_width=False, nth=0)

    rng = random.Random(3)
    near = [
        rng.choice([1000, 1024]) ** rng.randrange(4) * rng.randrange(400) // 20 for _ in "x" * 300
    ]
    text = "".join(f"{max(0, number + step)}\n" for number in near for step in (-1, 0, 1))
    script = f"for to in si iec-i; do numfmt --to=$to --round={rounding} --padding=7 < f; done"
    in_process(script, text, monkeypatch, numfmt._Converter, "recall", anew)


def test_factor_sieves_as_it_divides(monkeypatch):
    text = "".join(f"{number}\n" for number in [*range(3000), *range(991**2 - 3000, 991**2 + 1)])
    in_process("factor < f", text, monkeypatch, factor._Sieve, "lines", lambda *_: [])


def test_pr_lays_out_plain_cells_as_any_others(monkeypatch):
    rng = random.Random(4)
    text = "".join(
        " ".join(["ab" * rng.randint(1, 5)] * rng.randint(1, 2)) + "\n" for _ in "x" * 500
    )
    script = "pr -t3 f; pr -t2 -w31 -a f; pr -t4 -i3 -w90 -d f; pr -t2 -n -w99 f"
    in_process(script, text, monkeypatch, pr, "_PLAIN_CELLS", lambda _: None)


def test_dates_of_logs_are_read_as_any_others(monkeypatch):
    rng = random.Random(5)
    forms = [
        "@{4}{5}",
        *[f"2{{0:03}}-{{1:02}}-{{2:02}}{t}{{3:02}}:{{4:02}}:{{5:02}}" for t in "T "],
    ]
    text = "".join(
        rng.choice(forms).format(*map(rng.randrange, (99, 14, 33, 26, 61, 62)))
        + rng.choice(["\n", "Z\n"])
        for _ in range(300)
    )
    script = "date -f f +%s; TZ=Asia/Tokyo date -f f +%s"
    in_process(script, text, monkeypatch, parsing, "_machine_made", lambda *_: None)


@pytest.mark.parametrize("width", [3, 40, 3000])
def test_distinct_lines_sort_by_their_bytes(width):
    rng = random.Random(width)
    lines = [rng.randbytes(3).replace(b"\n", b"") for _ in range(5000)]
    lines += [b"\xff" * rng.randrange(width) for _ in range(300)] + lines[:900] * 9
    with anyshell.open("memory", files={"f": b"\n".join(lines)}) as box:
        assert outcome(box, "sort f")[0].split(b"\n")[:-1] == sorted(lines)
        assert outcome(box, "sort -ru f")[0].split(b"\n")[:-1] == sorted({*lines}, reverse=True)


@pytest.mark.parametrize("letters", [b"ab  \n", b"a\xff\xff\0\0 ", bytes(range(65, 120)) + b" "])
def test_tr_squeezes_dense_runs_and_sparse_ones(letters):
    data = bytes(random.Random(6).choices(letters, k=300_000))
    with anyshell.open("memory", files={"f": data}) as box:
        assert outcome(box, r"tr -s ' \0\377' < f")[0] == re.sub(rb"([ \0\xff])\1+", rb"\1", data)
