import os
import pty
import select
import subprocess
import sys
import sysconfig

import pytest

from tests.oracle import require_real

ANYSHELL = [sys.executable, "-m", "anyshell"]


def cli(*words, **options):
    options.setdefault("input", "")
    return subprocess.run([*ANYSHELL, *map(str, words)], capture_output=True, text=True, **options)


def test_run_passes_input_and_status():
    done = cli("run", "tr a-z A-Z; echo oops >&2; exit 3", input="hi\n")
    assert (done.stdout, done.stderr, done.returncode) == ("HI\n", "oops\n", 3)
    assert cli("run", "printf", "%s|", "a b", "-c").stdout == "a b|-c|"
    assert cli("run", "--timeout", "0.2", "sleep 9").returncode == 124
    assert (
        cli("run", "--env", "A=1", "echo $A$SECRET", env={**os.environ, "SECRET": "x"}).stdout
        == "1\n"
    )


def test_run_streams_and_stops_when_its_reader_leaves():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*ANYSHELL, "run", "echo ready; read; yes"], **pipes) as process:
        assert process.stdout.readline() == b"ready\n"
        process.stdin.write(b"\n")
        process.stdin.flush()
        assert process.stdout.readline() == b"y\n"
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (141, b"")


@pytest.mark.parametrize(
    "command",
    [
        "grep -rn 'def __set_name__' . --include='*.py'",
        "find . -name '*.py' | xargs wc",
        "sed -n '20,60p' message.py",
    ],
)
def test_a_mounted_library_is_searched_as_gnu_does(command):
    require_real()
    folder = os.path.join(sysconfig.get_path("stdlib"), "email")
    real = subprocess.run(
        ["bash", "-c", command], cwd=folder, capture_output=True, text=True, env={"LANG": "C.UTF-8"}
    )
    ours = cli("run", "--dir", folder, command)
    assert (ours.stdout, ours.returncode) == (real.stdout, real.returncode)


def test_changes_are_discarded_shown_or_applied(repo):
    edit = "sed -i s/-/+/ src/app.py; rm old.txt"
    assert "2 changes discarded" in cli("run", "--dir", repo, edit).stderr
    assert "+    return a + b" in cli("run", "--dir", repo, "--diff", edit).stdout
    assert (repo / "old.txt").exists()
    assert "2 changes applied" in cli("run", "--dir", repo, "--apply", edit).stderr
    assert not (repo / "old.txt").exists()


def test_a_runtime_without_mounts_gets_a_copy(repo):
    done = cli("run", "--runtime", "local", "--dir", repo, "--apply", "cat old.txt > copy.txt")
    assert "1 change applied" in done.stderr and (repo / "copy.txt").read_text() == "old\n"


def test_state_is_kept_between_invocations(tmp_path):
    state = tmp_path / "state.tar"
    cli("run", "--state", state, "mkdir d; cd d; A=1; echo kept > f")
    assert cli("run", "--state", state, "echo $A $PWD; cat f").stdout == "1 /workspace/d\nkept\n"


def test_state_over_a_folder_never_undoes_the_hosts_edits(repo, tmp_path):
    common = ["run", "--dir", repo, "--state", tmp_path / "state.tar"]
    assert "1 change kept in" in cli(*common, "echo mine >> old.txt").stderr
    (repo / "README.md").write_text("theirs\n")
    assert cli(*common, "--apply", "cat README.md").stdout == "theirs\n"
    assert (repo / "old.txt").read_text() == "old\nmine\n"
    cli(*common, "echo more >> old.txt")
    (repo / "old.txt").write_text("theirs\n")
    refused = cli(*common, "--apply", "true")
    assert refused.returncode == 125 and "old.txt" in refused.stderr
    assert (repo / "old.txt").read_text() == "theirs\n"


def test_python(tmp_path):
    (tmp_path / "s.py").write_text("import sys; print(sys.argv[1:], input())")
    assert cli("python", "-c", "print(6 * 7)").stdout == "42\n"
    assert cli("python", tmp_path / "s.py", "-x", input="in").stdout == "['-x'] in\n"
    assert cli("python", input="raise SystemExit(4)").returncode == 4


@pytest.mark.parametrize(
    "words, cause",
    [
        (["--runtime", "moon"], "no runtime named 'moon'"),
        (["--dir", "/no/such"], "no such folder"),
        (["--apply"], "needs --dir"),
        (["--option", "colour=red"], "colour"),
    ],
)
def test_bad_options_name_the_cause(words, cause):
    done = cli("run", *words, "true")
    assert done.returncode == 125 and cause in done.stderr and "Traceback" not in done.stderr


def test_the_interactive_shell_completes_and_remembers(repo, tmp_path):
    ours, theirs = pty.openpty()
    env = {
        **os.environ,
        "XDG_STATE_HOME": str(tmp_path),
        "TERM": "xterm",
        "PROMPT_TOOLKIT_NO_CPR": "1",
    }
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)

    def expect(text):
        seen = b""
        while text not in seen:
            assert select.select([ours], [], [], 30)[0], seen
            seen += os.read(ours, 4096)

    with subprocess.Popen([*ANYSHELL, "--dir", repo], env=env, **streams) as process:
        try:
            expect(b"memory:/workspace$")
            os.write(ours, b"cat RE\t")
            expect(b"ADME.md")
            os.write(ours, b"; cd src; false\r")
            expect(b"memory:/workspace/src$")
            os.write(ours, b"exit\r")
            assert process.wait(30) == 1
        finally:
            process.kill()
    assert "cat README.md" in (tmp_path / "anyshell/history").read_text()


def test_work_that_cannot_be_applied_is_kept_as_a_patch(repo, tmp_path):
    command = [*ANYSHELL, "run", "--dir", repo, "--apply", "echo ours > old.txt; echo ready; read"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(tmp_path)}, **pipes) as process:
        assert process.stdout.readline() == b"ready\n"
        (repo / "old.txt").write_text("theirs\n")
        errors = process.communicate(b"\n")[1]
    (patch,) = tmp_path.glob("*.patch")
    assert (process.returncode, (repo / "old.txt").read_text()) == (125, "theirs\n")
    assert bytes(patch) in errors and "+ours\n" in patch.read_text()


def test_doctor_ls_and_rm_where_no_client_program_is_installed(tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith("VERCEL")}
    env["PATH"] = str(tmp_path)
    assert cli("doctor", env=env).stdout.split()[:2] == ["memory", "works"]
    assert cli("ls", env=env).stdout == "No sandboxes.\n"
    assert [cli("rm", *ids, env=env).returncode for ids in ([], ["docker:other"])] == [125, 1]
