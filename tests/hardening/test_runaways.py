"""Whatever a script does, it ends in time and in bounded memory, and the sandbox carries on.

Most run with small limits, to be quick. ANYSHELL_TEST_FULL=1 uses the defaults.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from anyshell.virtual.kernel import Budget
from tests.hardening.children import FULL_SIZE, linux_only
from tests.hardening.corpus import TESTS
from tests.hardening.runaway import MIB
from tests.oracle.case_files import scripts_in

pytestmark = linux_only

_MOST = Budget().memory + Budget().files_in_memory + 256 * MIB
_SMALL = {"memory": 64 * MIB, "disk": 52 * MIB}
_LIMIT = re.compile(r"(memory|disk|processes|nesting) limit")


@pytest.fixture(scope="module")
def run():
    command = [sys.executable, "-m", "tests.hardening.runaway"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=TESTS.parent, text=True, **pipes) as runner:

        def run(script, timeout, *, scaled=not FULL_SIZE, calls=1):
            case = {"script": script, "timeout": timeout, "calls": calls}
            case["limits"] = _SMALL if scaled else None
            print(json.dumps(case), file=runner.stdin, flush=True)
            outcome = json.loads(runner.stdout.readline())
            assert "fault" not in outcome, outcome["fault"]
            assert "internal error" not in outcome["stderr"]
            assert outcome["late"] < 1
            # Imports and what is done between two polls do not shrink with the limits.
            assert outcome["growth"] < 256 * MIB if scaled else outcome["peak"] < _MOST
            assert outcome["intact"]
            return outcome

        yield run


def each_script_of(name):
    found = scripts_in(Path(__file__).with_name("runaways") / f"{name}.txt")
    return pytest.mark.parametrize("script", [pytest.param(it, id=str(at)) for at, it in found])


@each_script_of("endless")
def test_an_endless_command_ends_at_its_timeout(run, script):
    outcome = run(script, 1 if FULL_SIZE else 0.1, scaled=False)
    assert outcome["timed_out"] or _LIMIT.search(outcome["stderr"]), outcome


@each_script_of("greedy")
def test_a_greedy_command_meets_a_limit_by_name(run, script):
    outcome = run(script, 10 if FULL_SIZE else 0.4)
    assert outcome["timed_out"] or _LIMIT.search(outcome["stderr"]), outcome


@each_script_of("awkward")
def test_cycles_nesting_and_huge_values_end_in_time(run, script):
    run(script, 3 if FULL_SIZE else 0.2)


def test_a_pattern_of_megabytes_ends_in_time(run):
    run("grep -E \"$(seq -s '.*|' 200000)\" keep", 0.2)


_ON_ONE_LINE = """sort -k2|cut -d, -f2-|rev|fold -w1|column -t|join - f|grep -o ,|sed s/./x/g|xargs
awk '{ print NF }'|awk -F, '{ $2 = 1 } 1'|awk '{ split($0, a, "") }'|jq -R 'split(",")'|bc|xan count
numfmt --field=2|sed -f - keep|date -f -|read -ra a"""
_ON_MANY_LINES = "sort|tac|shuf|diff keep -|patch keep|grep -f - keep|sed -f - keep|mapfile a"


@pytest.mark.parametrize(
    ("text", "command"),
    [("'ab, '", command) for command in re.split(r"[|\n]", _ON_ONE_LINE)]
    + [("ab", command) for command in _ON_MANY_LINES.split("|")],
)
def test_input_that_is_just_within_the_limit_is_not_blown_up(run, text, command):
    size, timeout = (120_000_000, 3) if FULL_SIZE else (12_000_000, 0.3)
    joined = "| tr -d '\\n'" * (text != "ab")
    run(f"yes {text} {joined} | head -c {size} > f; {command} < f > /dev/null", timeout)


_HOARD = 'printf -v x %1000000s; while :; do a+=("$x$((i++))"); done'


def test_many_files_beside_full_memory_stay_within_the_limit(run):
    outcome = run(f"yes | head -c 700M > f; {_HOARD}", 60, scaled=False)
    assert "memory limit exceeded" in outcome["stderr"]


@pytest.mark.parametrize(
    ("script", "calls"),
    [
        (_HOARD, 6),
        ('printf -v "v$((i++))" %2000000s', 1000),
        ("printf -v x %2000000s; exec {fd}<<< $x", 900),
        ("exec {fd}> f; rm f; head -c 2M /dev/zero | tr '\\0' a >&$fd", 900),
        ("(printf -v x %2000000s; sleep 1000) & sleep 0.001", 900),
    ],
)
def test_memory_kept_across_calls_meets_the_limit(run, script, calls):
    assert (
        "memory limit exceeded" in run(script, 30, calls=calls // (1 if FULL_SIZE else 3))["stderr"]
    )


_LOG = """awk 'BEGIN { for (i = 0; i < 20000; i++)
    printf "10.0.%d.%d - - [02/Jan/2026:10:00:00] \\"GET /items/%07d HTTP/1.1\\" %d %05d %025d\\n",
    100 + i % 97, 100 + i % 89, i, i % 10 ? 200 : 500, i * 7 % 20000, i }' > part
for i in {1..100}; do sed "s/- -/$((i + 99))/" part; done > log; rm part
"""
_USES = {
    "wc -l < log; grep -c '\" 500 ' log": "2000000\n200000\n",
    "awk '{ n[$7]++ } END { print n[500] }' log": "200000\n",
    "sed 's/GET/PUT/' log > out; grep -c PUT out; rm out": "2000000\n",
    "sort log > out; uniq out | wc -l; rm out": "2000000\n",
    'python3 -c \'print(sum(" 500 " in line for line in open("log")))\'': "200000\n",
}


def test_a_200_mb_log_is_within_the_limits(run):
    outcome = run(_LOG + "wc -c < log; " + "; ".join(_USES), 110, scaled=False)
    size, _, rest = outcome["stdout"].partition("\n")
    assert int(size) >= 200_000_000
    assert (rest, outcome["stderr"]) == ("".join(_USES.values()), "")
