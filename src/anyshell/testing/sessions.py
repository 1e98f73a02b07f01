"""Persistent shells."""

from __future__ import annotations

import io
import signal
from concurrent.futures import ThreadPoolExecutor

from anyshell.sandbox.base import Sandbox

from .support import (
    AWKWARD,
    FIRST_BEAT,
    HEARTBEAT,
    PATIENCE,
    Suite,
    assert_heartbeat_goes_on,
    assert_heartbeat_stopped,
    timed,
    until,
)


class SessionTests(Suite):
    """Shells that keep their state between calls."""

    def test_a_session_keeps_its_state_and_shares_only_files(self, box: Sandbox) -> None:
        session = box.session()
        session.run("mkdir inner; cd inner; plain=1; export shared=2; f() { echo f$1; }; (exit 3)")
        result = session.run("echo \"$? ${PWD##*/} $plain\"; sh -c 'echo $shared$plain'; f 4")
        assert result[:3] == (0, b"3 inner 1\n2\nf4\n", b"") and not result.notice
        assert box.session().run('echo "${plain-unset}"; ls').stdout == "unset\ninner\n"
        session.restart()
        assert session.run('echo "${plain-unset} $PWD"').stdout == f"unset {box.workdir}\n"

    def test_a_call_has_its_own_input_and_env(self, box: Sandbox) -> None:
        session = box.session()
        result = session.run('cat; printf %s "$ONCE"', stdin="input ", env={"ONCE": AWKWARD})
        assert result.stdout == f"input {AWKWARD}"
        assert session.run('cat; echo "${ONCE-unset}"', timeout=PATIENCE).stdout == "unset\n"
        assert session.run("wc -c", stdin=io.BytesIO(bytes(300_000))).stdout.strip() == "300000"
        assert session.run("echo unread", stdin=io.BytesIO(bytes(300_000))).stdout == "unread\n"
        long = session.run(f"kept=yes; cat <<'END' | wc -c\n{'x' * 200_000}\nEND")
        assert (long.stdout.strip(), session.run("echo $kept").stdout) == ("200001", "yes\n")

    def test_state_survives_whatever_ends_a_shell(self, box: Sandbox) -> None:
        session = box.session()
        session.run("mkdir inner; f() { echo function; }; export GONE=1")
        ending = session.run(
            "cd inner; unset GONE; umask 027; v=$VALUE; exit 9", env={"VALUE": AWKWARD}
        )
        assert ending.exit_code == 9
        probe = 'printf "%s|" "${PWD##*/}" "${GONE-unset}" "$(umask)" "$v"'
        kept = f"inner|unset|0027|{AWKWARD}|"
        assert session.run(probe).stdout == kept
        for command in ("exec true", "(exit 1); exit", 'echo "${missing?}"', "if then"):
            session.run(command, timeout=PATIENCE)
            assert session.run(probe).stdout == kept, command
        assert session.run("f").stdout == "function\n" or "unctions" in ending.notice

    def test_a_timeout_kills_that_call_and_no_other(self, box: Sandbox) -> None:
        session = box.session()
        session.run(f"mkdir old; (cd old; {HEARTBEAT}) & kept=yes")
        call = f'({HEARTBEAT}) & {FIRST_BEAT}; touch "late$(sleep 60)"; touch late'
        result = timed(lambda timeout: session.run(call, timeout=timeout))
        assert (result.exit_code, result.timed_out, result.stdout) == (124, True, "started\n")
        assert_heartbeat_stopped(box)
        before = box.stat("old/beats").size
        until(lambda: box.stat("old/beats").size > before)
        assert session.run("echo $kept; ls").stdout == "yes\nbeats\nold\n"

    def test_a_timeout_leaves_no_local_variable_behind(self, box: Sandbox) -> None:
        session = box.session()
        session.run("name=global; f() { local name=local; echo started; sleep 60; }")
        if self.has_bash:
            assert timed(lambda timeout: session.run("f", timeout=timeout)).timed_out
        busy = "echo started; end=$(($(date +%s) + 60)); while [ $(date +%s) -lt $end ]; do :; done"
        assert timed(lambda timeout: session.run(busy, timeout=timeout)).timed_out
        assert session.run("echo $name").stdout == "global\n"

    def test_ctrl_c_stops_a_call(self, box: Sandbox) -> None:
        session = box.session()
        session.run("kept=yes")
        with ThreadPoolExecutor(1) as thread:
            # One long child: bash drops a Ctrl-C that comes just as a short one ends by itself.
            script = "while :; do sh -c ': > begun; exec sleep 600'; done"
            running = thread.submit(session.run, script, timeout=PATIENCE)
            until(lambda: box.exists("begun"))
            session.signal(signal.SIGINT)
            assert running.result().exit_code == 130
        assert session.run("echo $kept").stdout == "yes\n"

    def test_closing_a_session_ends_its_jobs(self, box: Sandbox) -> None:
        with box.session() as session:
            session.run(f"({HEARTBEAT}) &")
            session.run("exit")
            assert_heartbeat_goes_on(box)
        assert_heartbeat_stopped(box)
