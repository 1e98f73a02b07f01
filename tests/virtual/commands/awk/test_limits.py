"""Runaway programs end at the timeout, or with the name of the limit that they met."""

import pytest

import anyshell


@pytest.mark.parametrize(
    "script",
    [
        "awk 'BEGIN{while(1);}'",
        "awk 'BEGIN{do{continue}while(1)}'",
        "awk 'function f(n){if(n){f(n-1); f(n-1)}} BEGIN{f(99)}'",
        "yes | awk '{n++}'",
        "yes | awk '{getline}'",
        """awk 'BEGIN{while(1) "echo" | getline}'""",
        """awk 'BEGIN{ARGC=1e15} 1'""",
        "echo 'while(1){}' | bc",
        "echo 'scale=50000; a(1)' | bc -l",
        "factor 2000000000000000000000000000000000000000000000000000000000000000000000000003",
        "diff <(seq 99999) <(seq 99999 | tac)",
        "cmp /dev/zero <(cat /dev/zero)",
    ],
)
def test_endless_work_times_out(script):
    with anyshell.open("memory") as box:
        assert box.run(script, timeout=0.2).timed_out
        assert box.run("echo fine").stdout == "fine\n"


@pytest.mark.parametrize(
    ("script", "limit"),
    [
        ("""awk 'BEGIN{s="x"; while(1) s=s s}'""", "memory"),
        ("""awk 'BEGIN{s="x"; while(1) s=sprintf("%s%s",s,s)}'""", "memory"),
        ("""awk 'BEGIN{printf "%2000000000d", 1}'""", "memory"),
        ("awk 'BEGIN{$2000000000=1}'", "memory"),
        ("awk 'BEGIN{NF=1e12}'", "memory"),
        ("awk 'function f(n){return f(n+1)} BEGIN{f(1)}'", "nesting"),
        ("awk 'BEGIN{print " + "(" * 5000 + "}'", "nesting"),
        ("echo '9^9^9' | bc", "memory"),
        ("echo 'scale=10^9; 1/3' | bc", "memory"),
        ("printf 'define f(x){return f(x)}\\nf(1)\\n' | bc", "nesting"),
    ],
    ids=lambda value: value[:40],
)
def test_too_much_is_refused_by_name(script, limit):
    with anyshell.open("memory") as box:
        result = box.run(script, timeout=30)
        assert f"{limit} limit exceeded" in result.stderr
        assert result.exit_code == 137


def test_a_failed_edit_in_place_leaves_the_file_alone():
    with anyshell.open("memory", files={"f": "1\n0\n"}) as box:
        assert box.run("awk -i inplace '{print 1/$1}' f").exit_code == 2
        assert box.run("ls; cat f").stdout == "f\n1\n0\n"


def test_what_is_unsupported_reaches_the_caller_even_when_silenced():
    with anyshell.open("memory") as box:
        result = box.run("""awk '@load "fork"' 2>/dev/null""")
        assert "not supported" in result.stderr
