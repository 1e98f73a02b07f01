"""Runaway and broken scripts end in an answer, and leave the session as it was."""

import random

import pytest

import anyshell
from tests.oracle.case_files import scripts_in
from tests.virtual.bash.corpus import CASES, PRELUDE
from tests.virtual.bash.generate import mutated

REFUSED = {
    "function": ("f() { f; }; f", "nesting limit"),
    "eval": ('e="eval \\$e"; eval $e', "nesting limit"),
    "source": ('echo ". ./s" >s; . ./s', "nesting limit"),
    "trap": ('trap "kill -USR1 $$" USR1; kill -USR1 $$', "nesting limit"),
    "substitution": ("f() { echo $(f); }; f", "processes limit"),
    "doubling": ("x=a; while :; do x=$x$x$x$x$x$x$x$x; done", "memory limit"),
    "appending": ("x=a; while :; do x+=$x; done", "memory limit"),
    "arguments": ('f() { f "$@" "$@"; }; f a', "memory limit"),
    "wide": ("x=😀; while :; do x=$x$x$x$x$x$x$x$x; done", "memory limit"),
    "shared": (
        'printf -v x %1000000s; for i in {1..999}; do a+=("$x"); done; echo "${a[@]}"',
        "memory limit",
    ),
    "sequence": ("echo {1..9999999999}", "memory limit"),
    "product": ("echo {1..9999}{1..9999}{1..9999}", "memory limit"),
    "capture": ("x=$(yes)", "memory limit"),
    "read": ("read x </dev/zero", "memory limit"),
    "groups": ("{ " * 3000 + ":" + "; }" * 3000, "nesting limit"),
    "words": ("echo " + "${a:-" * 3000 + "}" * 3000, "nesting limit"),
    "parentheses": ("echo $((" + "(" * 5000 + "1" + ")" * 5000 + "))", "nesting limit"),
    "expression": ("a=a[a]; echo $((a))", "recursion level exceeded"),
}
ENDLESS = [
    "while :; do :; done",
    "for ((;;)); do ((i++)); done",
    "f() { local kept=inner; while :; do g; done >/dev/null 2>&1; }; g() { :; }; kept=temporary f",
    "until read -r line; do :; done </dev/null",
    "x=$(while :; do :; done)",
    "while :; do :; done | cat",
    'shopt -s expand_aliases; for i in {1..60}; do alias a$i="a$((i-1));a$((i-1))"; done; eval a60',
]


@pytest.fixture
def session():
    with anyshell.open("memory") as box:
        session = box.session()
        session.run("kept=outer")
        yield session
        after = session.run("echo $kept ${#FUNCNAME[@]} $#; echo error >&2; break")
        assert after.stdout == "outer 0 0\n"
        assert after.stderr.startswith("error\nbash: line 1: break: only meaningful")


@pytest.mark.parametrize("name", REFUSED)
def test_a_runaway_is_refused_by_name(session, name):
    script, reason = REFUSED[name]
    result = session.run(script, timeout=60)
    assert reason in result.stderr
    assert result.exit_code and not result.timed_out


@pytest.mark.parametrize("script", ENDLESS)
def test_an_endless_script_ends_at_its_timeout(session, script):
    assert session.run(script, timeout=0.05).timed_out


def test_arithmetic_that_branches_without_end_stops_too(session):
    script = "twice='depth++ < 60 ? (twice, twice, depth--) : depth--'; ((twice))"
    assert session.run(script, timeout=0.05).timed_out


def test_what_is_large_but_reasonable_works(session):
    script = (
        """
        count() { (($1)) && count $(($1 - 1)) || echo ${#FUNCNAME[@]}; return 0; }; count 3000
        echo $(( $(seq -s+ 20000) )) $((3 ** 99999999999))
        a=({1..200000}); echo ${#a[@]} ${a[-1]}
    """
        + "true && " * 5000
        + "echo end"
    )
    power = (pow(3, 99999999999, 1 << 64) + (1 << 63)) % (1 << 64) - (1 << 63)
    assert session.run(script).stdout == f"3001\n200010000 {power}\n200000 200000\nend\n"


def test_no_mangled_script_raises():
    rng = random.Random(1)
    scripts = [script for path in sorted(CASES.iterdir()) for _, script in scripts_in(path)]
    scripts = [script for script in scripts if "sleep" not in script]
    for _ in range(2000):
        script = mutated(rng, scripts)
        with anyshell.open("memory") as box:
            assert "internal error" not in box.run(PRELUDE + script, timeout=0.1).stderr, script
