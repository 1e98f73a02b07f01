"""Runaways end, deep but honest programs finish, and no Python exception gets out."""

import json
import random
import shlex

import pytest

import anyshell
from tests.oracle.transcript import FILES, cases
from tests.virtual.commands.xan import test_xan

DOUBLED = "reduce range(100) as $i (0; [., .])"


def run(program, timeout=20):
    with anyshell.open("memory") as box:
        return box.run('jq -nc "$PROGRAM"', env={"PROGRAM": program}, timeout=timeout)


@pytest.mark.parametrize(
    "program",
    [
        "last(range(1e18))",
        "[repeat(1)]",
        "def f: f; f",
        "def f(g): f(g | g); f(.)",
        "0 | until(false; .)",
        f"({DOUBLED}) == ({DOUBLED})",
        f"({DOUBLED}) as $a | [{DOUBLED}] | index([$a])",
        f"{DOUBLED} | [., .] | sort",
        f"{DOUBLED} | [..] | length",
        "[range(1e5)] | . as $a | map($a) | contains([[-1]])",
        " | ".join(["(1, 2)"] * 50) + " | empty",
    ],
)
def test_an_endless_program_stops_at_the_timeout(program):
    assert run(program, timeout=0.1).timed_out


@pytest.mark.parametrize(
    ("program", "limit"),
    [
        ('"a" | until(false; . + .)', "memory"),
        ('"a" * 1e12', "memory"),
        (".[4e8] = 1", "memory"),
        (DOUBLED, "memory"),
        ('("a" * 1e6) as $k | [range(1e4) | {($k): 1}]', "memory"),
        ("[range(1e5)] | . as $a | map($a) | add", "memory"),
        ("def f: 1 + f; f", "nesting"),
        ("(" * 5000, "nesting"),
    ],
    ids=lambda text: text[:30],
)
def test_a_runaway_names_its_limit(program, limit):
    result = run(program)
    assert result.exit_code == 137
    assert f"{limit} limit exceeded" in result.stderr


@pytest.mark.parametrize(
    "program",
    [
        "def f: if . < 20000 then (. + 1 | f) + 1 else 0 end; 0 | f",
        "def f: if . < 20000 then . + 1 | f | ., 0 else . end; first(0 | f)",
        "def f(g): if . < 20000 then . + 1 | f(g + 1) else g end; 0 | f(0)",
        'reduce range(20000) as $i ({}; .["k\\($i)"] += 1) | length',
    ],
)
def test_deep_recursion_and_long_loops_finish(program):
    assert run(program).stdout == "20000\n"


def test_every_builtin_takes_every_kind_of_value():
    values = '(null, true, -1, 1.5, nan, 1e308, -infinite, "", "é", [], [1, "a"], [[0]], {a: 1})'
    endless = ("halt", "range", "repeat", "recurse/", "until", "while", "combinations/1", "input")
    signatures = [
        each for each in json.loads(run("builtins").stdout) if not each.startswith(endless)
    ]
    assert len(signatures) > 200
    for signature in signatures:
        name, _, arity = signature.partition("/")
        call = name + ("(" + "; ".join(["$x"] * int(arity)) + ")" if arity != "0" else "")
        result = run(f"[{values} as $x | {values} | try {call} catch 0] | tojson | empty")
        assert result.exit_code == 0 or "memory limit" in result.stderr, (call, result.stderr)


def mutated(random_, text):
    for _ in range(random_.randint(1, 3)):
        at, other = random_.randint(0, len(text)), random_.randint(0, len(text))
        piece = random_.choice([text[other : other + 6], random_.choice('[](){}|,.:"-0*?\\ \n&#')])
        text = text[:at] + piece + text[at + random_.randint(0, 3) :]
    return text


def damaged_runs(seed, count):
    random_ = random.Random(seed)
    scripts = [script for script, _ in cases("jq") + cases("yq")]
    scripts += [f"xan {script}" for script in test_xan.CASES]
    commands = [part for script in scripts for part in script.replace("; yq", "\nyq").split("\n")]
    commands = [shlex.split(part) for part in commands if part.startswith(("jq -nc", "yq", "xan"))]
    for _ in range(count):
        words, files = list(random_.choice(commands)), FILES | test_xan.FILES
        at = random_.randrange(1, len(words))
        if type(files.get(words[at])) is str:
            files[words[at]] = mutated(random_, files[words[at]])
        else:
            words[at] = mutated(random_, words[at])
        with anyshell.open("memory", files=files) as box:
            yield words, box.run(shlex.join(words), timeout=0.2, max_output=1000)


def test_damaged_programs_and_files_get_ordinary_errors():
    for words, result in damaged_runs(0, 1000):
        assert "internal error" not in result.stderr, words
