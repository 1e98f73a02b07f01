"""A session's calls share one shell, which nothing in a call can end."""

import pytest

import anyshell


@pytest.fixture
def box():
    with anyshell.open("memory") as box:
        yield box


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("exit 3", 3),
        ("f() { local x=inner; exit 4; }; f >/dev/null", 4),
        ("set -e; false", 1),
        ("exec false", 1),
        (": ${missing?}", 127),
        ("\nif", 2),
        ("set -n\n", 0),
        ("kill $$", 143),
    ],
)
def test_what_would_end_a_shell_ends_only_the_call(box, ending, status):
    session = box.session()
    result = session.run(f"cd /tmp; x=1; g() {{ echo g; }}\n{ending}\necho unreachable")
    assert (result.stdout, result.exit_code) == ("", status)
    assert session.run("echo $? $PWD $x; g").stdout == f"{status} /tmp 1\ng\n"


def test_the_exit_trap_waits_for_exit_and_runs_once(box):
    session = box.session()
    assert session.run("trap 'echo bye' EXIT").stdout == ""
    assert session.run("exit").stdout == "bye\n"
    assert session.run("exit").stdout == ""


def test_descriptors_and_jobs_last(box):
    session = box.session()
    session.run("exec 3< <(echo one; sleep 0.02; echo two); (sleep 0.02; exit 5) & job=$!")
    assert session.run("cat <&3; wait $job; echo $?").stdout == "one\ntwo\n5\n"


def test_a_call_stays_for_what_it_sent_to_a_process(box):
    assert box.session().run("echo a > >(sleep 0.1; tr a b)").stdout == "b\n"


def test_output_sent_through_exec_arrives(box):
    assert box.run("exec > >(sed s/^/x/); echo 1; echo 2").stdout == "x1\nx2\n"


def test_a_trap_runs_while_read_waits(box):
    script = "trap 'echo trapped; exit 7' USR1; { sleep 0.02; kill -USR1 $$; } & read < <(sleep 9)"
    result = box.run(script, timeout=5)
    assert (result.stdout, result.exit_code) == ("trapped\n", 7)


def test_a_fork_shares_no_variable(box):
    session = box.session()
    session.run("a=(1 2); declare -A h=([k]=v); s=old; alias l=ls")
    with box.fork() as other:
        session.run("a[0]=mine; s=new")
        theirs = other.session().run("h[k]=theirs; unalias l; echo ${a[@]} $s")
    assert theirs.stdout == "1 2 old\n"
    assert session.run("echo ${a[@]} ${h[k]}; alias").stdout == "mine 2 v\nalias l='ls'\n"
