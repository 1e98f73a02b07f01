import errno
import io
import os

import pytest

import anyshell
from anyshell import Limits, Mount, NetworkPolicy, Unsupported
from anyshell.testing.support import until
from tests.runtimes import processes


def test_a_named_folder_stays_and_a_temporary_one_goes(tmp_path):
    with anyshell.LocalSandbox(workdir=tmp_path / "new") as named, anyshell.open("local") as box:
        named.run("touch kept")
        box.run("mkdir locked; touch locked/file; chmod 0 locked")
        assert box.stat(".").mode == box.stat(box.scratch_dir).mode == 0o700
        gone = [box.workdir, box.scratch_dir, named.scratch_dir]
        assert "no isolation" in anyshell.tools.bash(box).description
    assert os.listdir(tmp_path / "new") == ["kept"] and not any(map(os.path.exists, gone))


def test_variables_are_passed_only_by_name(monkeypatch):
    monkeypatch.setenv("WANTED", "yes")
    monkeypatch.setenv("UNWANTED", "no")
    with anyshell.open("local", pass_env=["WANTED", "ABSENT"]) as box:
        assert (
            box.run("echo $WANTED ${UNWANTED-unset} ${ABSENT-unset}").stdout == "yes unset unset\n"
        )
        assert box.run("echo $PATH").stdout == os.environ["PATH"] + "\n"


def test_what_it_cannot_enforce_is_refused(tmp_path):
    for options in (
        {"network": False},
        {"network": NetworkPolicy(["https://example.com/"])},
        {"limits": Limits(memory=1 << 30)},
        {"mounts": [Mount(tmp_path, mode="read-only")]},
        {"mounts": [Mount(tmp_path, "/data")]},
        {"mounts": [Mount(tmp_path)], "workdir": tmp_path},
    ):
        with pytest.raises(Unsupported):
            anyshell.open("local", **options)
    with anyshell.open("local") as box, pytest.raises(Unsupported):
        box.detach()


def test_output_that_nobody_reads_holds_the_command_up():
    with anyshell.open("local") as box:
        with box.spawn("head -c 100000000 /dev/zero; touch finished") as command:
            until(command._exchange.is_full)
            assert box.run("sleep 0.3; ls").stdout == ""
            assert sum(len(chunk.data) for chunk in command) == 100_000_000
        assert box.exists("finished")


def test_a_chatty_job_is_not_held_up_between_calls():
    with anyshell.open("local") as box:
        session = box.session()
        session.run("(until [ -e go ]; do sleep 0.01; done; seq 2000000; touch finished) &")
        box.write_text("go", "")
        until(lambda: box.exists("finished"))
        result = session.run("echo next")
        assert result.stdout.startswith("1\n2\n") and "dropped" in result.notice


def test_a_restart_is_mentioned_only_for_what_it_lost():
    with anyshell.open("local") as box:
        session = box.session()
        kept = "declare -a list=(1 '2 3'); readonly fixed=1; shopt -s extglob; alias l=ls; pushd /"
        assert session.run(f"{kept}; trap 'echo usr' USR1; exit").notice == ""
        after = session.run(
            'kill -USR1 $$; echo "${list[1]}" $fixed; shopt -q extglob; alias; dirs'
        )
        assert after.stdout == f"usr\n2 3 1\nalias l='ls'\n/ {box.workdir}\n"
        reading = session.run("while IFS= read -r line; do :; done < <(sleep 60)", timeout=0.2)
        assert reading.timed_out and session.run("x='a b'; printf %s, $x").stdout == "a,b,"
        assert "jobs" in session.run("sleep 60 & exit").notice
        assert "Descriptors" in session.run("popd; exec 3>file; exit").notice
        assert "last command" in session.run("x=lost; kill -9 $$").notice
        assert (
            session.run("echo $x\nnothing")[1:3]
            == (
                b"a b\n",
                b"bash: line 2: nothing: command not found\n",
            )
            or os.uname().sysname == "Darwin"
        )


def test_ctrl_c_at_the_worst_moment_does_not_put_a_session_out_of_step(monkeypatch):
    from anyshell.runtimes.processes import shell

    def interrupt(call):
        raise KeyboardInterrupt

    with anyshell.open("local") as box:
        session = box.session()
        session.run("kept=yes")
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(shell._Call, "follow", interrupt)
            session.run("sleep 60; (exit 3)")
        assert session.run("echo $kept", timeout=30)[:2] == (0, b"yes\n")


def test_a_fork_of_the_client_cannot_disturb_the_sandbox():
    code = """if True:
        import os
        with anyshell.open("local") as box:
            if not os.fork():
                try:
                    box.run("true")
                except anyshell.SandboxUnavailable:
                    print("refused")
                raise SystemExit
            os.wait()
            print(box.run("echo works").stdout, end="")
    """
    assert processes.client(code).communicate()[0] == "refused\nworks\n"


def test_input_that_cannot_be_read_is_not_taken_for_its_end():
    class Broken(io.BytesIO):
        def read1(self, size):
            raise OSError("bad disk")

    with anyshell.open("local") as box:
        for runner in (box, box.session()):
            with pytest.raises(OSError, match="bad disk"):
                runner.run("cat; touch finished", stdin=Broken())
        assert not box.exists("finished")


def test_an_error_has_this_systems_number_whatever_the_far_side_calls_it(monkeypatch):
    with anyshell.open("local") as box:
        box.run("ln -s loop loop")
        monkeypatch.setattr(errno, "ELOOP", 62)  # as on macOS
        with pytest.raises(OSError) as caught:
            box.read_bytes("loop")
        assert caught.value.errno == 62
