"""Random options on random text. Set ANYSHELL_TEST_SEED for a new batch."""

import os
import random
import shlex

import pytest

from tests.oracle.text_files import assert_all_same

SEED = os.environ.get("ANYSHELL_TEST_SEED", "1")
TOKENS = [
    "a",
    "b",
    "A",
    "ab",
    "abc",
    "Zed",
    "é",
    "0",
    "1",
    "2",
    "10",
    "-1",
    "007",
    "1.5",
    "-.5",
    "1e2",
    "2K",
    "1M",
    "3k",
    "jan",
    "Feb",
    "x.1",
    "x.10",
    "v1.2~a",
    "(so)",
    "end.",
    "Why?",
    "%",
    "12345678901234567890",
    "_",
    "-",
]
NUMBERS = [
    "0",
    "1",
    "-1",
    "2.675",
    "0.1",
    "1e10",
    "abc",
    "0x1f",
    "010",
    "08",
    "'é",
    "1e-5",
    "99999999999999999999",
    "inf",
    "9.9999995",
    "0.5",
    "1000000",
]


def text(rng, lines, gaps, regular=False):
    rows = []
    for _ in range(lines):
        words = rng.choices(TOKENS, k=4 if regular else rng.randint(0, 6))
        row = "".join(rng.choice(gaps) + word for word in words)
        rows += [row[1:] if regular or rng.random() < 0.7 else row] * rng.choice([1, 1, 1, 2, 3])
    return "\n".join(rows) + rng.choice(["\n", "\n", ""])


def some(rng, options, most=3):
    return " ".join(rng.sample(options.split("|"), rng.randint(0, most)))


def sort_key(rng):
    def position(least):
        return f"{rng.randint(1, 4)}{rng.choice(['', '', f'.{rng.randint(least, 3)}'])}"

    end = rng.choice(["", f",{position(0)}{rng.choice(['', '', 'b', 'r'])}"])
    return f"-k{position(1)}{rng.choice(['', '', 'nr', *'bdfghiMnrV'])}{end}"


def sort(rng):
    keys = " ".join(sort_key(rng) for _ in range(rng.randint(0, 3)))
    kind = rng.choice(["", "", "-n", "-g", "-h", "-V", "-M", "-d"])
    mode = rng.choice(["", "", "", "", "-c", "-m blanks"])
    return f"sort {some(rng, '-r|-u|-s|-f|-b|-t,')} {kind} {keys} {mode}"


def ranges(rng):
    return ",".join(rng.sample(["1", "2", "3", "4", "-2", "2-3", "3-", "5-9"], rng.randint(1, 3)))


def cut(rng):
    if rng.random() < 0.3:
        return f"cut -c{ranges(rng)} {some(rng, '--complement|--output-delimiter=:', 2)}"
    extras = some(rng, "-s|--complement|--output-delimiter=::", 2)
    return f"cut -d'{rng.choice(', ')}' -f{ranges(rng)} {extras}"


def tr(rng):
    parts = ["a-c", "0-9", " ", ",", r"\n", "[:alpha:]", "[:upper:]", "[:lower:]", "x", "[y*]", "-"]
    sets = [shlex.quote("".join(rng.sample(parts, rng.randint(1, 2)))) for _ in range(2)]
    return f"tr {some(rng, '-c|-d|-s|-t', 2)} -- {' '.join(sets[: rng.choice([1, 2, 2, 2])])} <"


def printf(rng):
    def directive():
        flags = "".join(rng.sample("-+ #0", rng.choice([0, 0, 1, 2])))
        size = rng.choice(["", "", "7", "12"]) + rng.choice(["", "", ".0", ".2", ".20"])
        return (
            rng.choice(["", "|", r"\101", "%%"]) + f"%{flags}{size}{rng.choice('diouxXeEfgGascbq')}"
        )

    words = [directive() + directive(), *rng.choices(NUMBERS, k=rng.randint(0, 3))]
    return f"{rng.choice(['', 'env '])}printf {shlex.join(words)} <"


def seq(rng):
    ends = rng.choices(
        ["1", "-3", "10", "0.5", "2.25", "1e1", "-.1", "07", "3."], k=rng.randint(1, 3)
    )
    return f"seq {rng.choice(['', '-w', '-s,', '-f%.1f', '-f%g'])} {' '.join(ends)} <"


def numfmt(rng):
    values = [
        str(round(rng.uniform(-1, 9) * 10 ** rng.randint(0, 9), rng.choice([None, 2])))
        for _ in "abc"
    ]
    options = "--to=si|--to=iec|--round=nearest|--round=down|--format=%.2f|--padding=9|--to-unit=7"
    return f"numfmt {some(rng, options)} -- {' '.join(values)} <"


def with_options(program, options, most=3):
    return lambda rng: f"{program} {some(rng, options, most)}"


GENERATORS = {
    "sort": sort,
    "cut": cut,
    "tr": tr,
    "printf": printf,
    "seq": seq,
    "numfmt": numfmt,
    "uniq": with_options("uniq", "-c|-d|-u|-i|-D|-f1|-s2|-w1|-w3|--group"),
    "cat": with_options("cat blanks", "-n|-b|-s|-E|-T|-v"),
    "head": with_options("head", "-n3|-n-3|-c9|-c-9|-n5000|-n-5000|-c-70000", 1),
    "tail": with_options("tail", "-n3|-n+3|-c9|-c+9|-n5000|-n+5000|-c70000", 1),
    "wc": with_options("wc", "-l|-w|-m|-c|-L"),
    "nl": with_options("nl", "-ba|-l2|-w2|-nrz|-i5|-s%|-bp1"),
    "join": with_options(
        "join <(sort blanks)", "-a1|-a2|-v1|-i|-t,|-eX|-oauto|-o0,2.2|-j2|--header"
    ),
    "comm": with_options("comm <(sort blanks)", "-1|-2|-3|--total"),
    "fold": with_options("fold", "-s|-b|-w5|-w11"),
    "fmt": with_options("fmt", "-c|-t|-s|-u|-w2000|-w1|-pa|-p' a '"),
    "pr": with_options("pr -Dx", "-t|-2|--columns=3|-a|-n|-l15|-o2|-w40|-S::|-F|-e", 4),
    "expand": with_options("expand", "-i|-t3|-t5,9", 2),
    "unexpand": with_options("unexpand", "-a|-t3|-t5,9|--first-only", 2),
    "column": with_options("column -t", "-s,|-o:|-L|-R2|-H1|-NA,B"),
    "tac": with_options("tac", "-b|-s,|-sab|-s'  '", 2),
    "od": with_options("od -N99", "-c|-tx1z|-td2|-tu8|-to4|-a|-w8|-An|-j3|-tfF", 4),
}
ON_LARGE_INPUT = ["sort", "cut", "tr", "uniq", "cat", "head", "tail", "wc", "nl", "tac", "fold"]
"""These change their way of working with the size and shape of the input."""


@pytest.mark.parametrize("name", GENERATORS)
def test_small_inputs(name):
    rng = random.Random(f"{name} {SEED}")
    files = {
        "blanks": text(rng, 25, [" ", " ", " ", "  ", "\t", "     "]),
        "commas": text(rng, 25, [",", ",", ", ", ",,"]),
    }
    scripts = [f"{GENERATORS[name](rng)} {rng.choice(list(files))}" for _ in range(60)]
    assert_all_same(scripts, files)


@pytest.mark.parametrize("name", ON_LARGE_INPUT)
def test_large_inputs(name):
    rng = random.Random(f"{name} {SEED}")
    files = {
        "blanks": text(rng, 4000, [" ", " ", "  ", "\t"]),
        "table": text(rng, 13000, [","], regular=True),
        "spaced": text(rng, 3000, [" "], regular=True),
        "runs": "".join(f"{token} 1,2\n" * rng.randint(1, 3000) for token in TOKENS),
    }
    scripts = [
        f"{GENERATORS[name](rng)} {rng.choice(['{}', '<(cat {})']).format(file)} 2>&- | md5sum"
        for file in list(files) * 3
    ]
    assert_all_same(scripts, files)
