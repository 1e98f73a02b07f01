"""Faults that users have reported against other agents' shell tools, tried through ours.

Commands that would run for ever in a broken runtime are given an end, far past their timeouts.
"""

from __future__ import annotations

import asyncio
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

import pytest

from anyshell import tools
from anyshell.errors import SandboxUnavailable
from anyshell.sandbox.base import Sandbox

from .support import FIRST_BEAT, HEARTBEAT, PATIENCE, Suite, assert_heartbeat_stopped, timed, until


def _ok(stdout: str) -> dict[str, object]:
    return {"stdout": stdout, "stderr": "", "exitCode": 0}


class ReportTests(Suite):
    """Faults that users of such tools have reported."""

    def test_no_output_can_hide_the_end_of_a_command(self, box: Sandbox) -> None:
        bash = tools.bash(box, timeout=PATIENCE)
        unended = bash(command="kept=yes; printf 'tail-less'; (exit 4)")
        assert unended == {"stdout": "tail-less", "stderr": "", "exitCode": 4}
        assert bash(command='echo "$kept"') == _ok("yes\n")
        screen = r"printf '\033[2J\033[H\033[?1049h'; seq 50000; (exit 6)"
        assert bash(command=screen)["exitCode"] == 6
        traced = bash(command="PS1=; PROMPT_COMMAND=; set -x; echo one; set +x")
        assert traced["stdout"] == "one\n"
        assert traced["stderr"].replace("+", "").split() == ["echo", "one", "set", "x"]
        assert bash(command="")["stdout"] == ""
        assert bash(command="set -xv")["exitCode"] == 0
        assert "036" not in repr(bash(command="set +xv"))
        assert bash(command="echo two") == _ok("two\n")

    def test_a_timeout_leaves_no_orphan_inside_the_sandbox(self, box: Sandbox) -> None:
        command = f"({HEARTBEAT}) & {FIRST_BEAT}; sleep 60 | cat"
        shell, bash = tools.shell(box), tools.bash(box)
        assert timed(lambda limit: shell(command=command, timeout=limit))["exit_code"] == 124
        assert_heartbeat_stopped(box)
        box.remove("beats")
        assert timed(lambda limit: bash(command=command, timeout=limit))["exitCode"] == 124
        assert_heartbeat_stopped(box)

    def test_a_background_job_does_not_hold_a_call_open(self, box: Sandbox) -> None:
        bash, shell = tools.bash(box, timeout=PATIENCE), tools.shell(box, timeout=PATIENCE)
        assert bash(command="sleep 60 & job=$!; echo launched") == _ok("launched\n")
        assert bash(command='kill -0 "$job" && echo running; kill "$job"')["stdout"] == "running\n"
        launched = shell(command="sleep 60 >/dev/null & echo launched")
        assert launched == {"output": "launched\n", "error": "", "exit_code": 0}

    def test_output_from_before_a_timeout_is_kept(self, box: Sandbox) -> None:
        command = "echo stage-1; echo careful >&2; sleep 60; echo stage-2"
        result = timed(lambda limit: tools.shell(box)(command=command, timeout=limit), "careful")
        assert (result["output"], result["exit_code"]) == ("stage-1\n", 124)
        assert result["error"].startswith("careful\n")

    def test_strict_mode_exit_and_timeouts_spare_the_session(self, box: Sandbox) -> None:
        bash = tools.bash(box, timeout=PATIENCE)
        bash(command="mkdir -p area && cd area && export MODE=slow")
        probe = 'echo "${PWD##*/} $MODE"'
        left = bash(command="echo leaving; exit 9")
        assert (left["stdout"], left["exitCode"]) == ("leaving\n", 9)
        assert bash(command=probe) == _ok("area slow\n")
        assert bash(command="sleep 60", timeout=0.3)["exitCode"] == 124
        assert bash(command=probe) == _ok("area slow\n")
        strict = bash(command="set -euo pipefail; grep absent /dev/null; echo unreachable")
        assert (strict["stdout"], strict["exitCode"]) == ("", 1)
        assert bash(command=probe) == _ok("area slow\n")

    def test_an_unclosed_quote_or_heredoc_does_not_wait_for_more(self, box: Sandbox) -> None:
        bash = tools.bash(box, timeout=PATIENCE)
        bash(command="n=41")
        unclosed = bash(command='echo "never closed')
        assert unclosed["exitCode"] == 2 and unclosed["stderr"]
        dangling = bash(command="cat <<STOP\ndangling")
        assert (dangling["stdout"].strip(), dangling["exitCode"]) == ("dangling", 0)
        assert "warning" in dangling["stderr"] or not self.has_bash
        assert bash(command="echo $((n+1))") == _ok("42\n")

    def test_reading_input_or_printing_bad_bytes_is_harmless(self, box: Sandbox) -> None:
        bash = tools.bash(box, timeout=PATIENCE)
        reading = "echo 'x <y'; cat; read -r reply; echo \"read=$?\""
        assert bash(command=reading) == _ok("x <y\nread=1\n")
        garbled = bash(command=r"printf 'caf\351 \377\000 end\n'")["stdout"]
        assert garbled.startswith("caf") and garbled.endswith(" end\n")
        if self.has_python:
            python = tools.python_repl(box, timeout=PATIENCE)
            assert "EOFError" in python(code='input("go on? ")')["error"]
            assert (
                "ok" in python(code=r'import sys; sys.stdout.buffer.write(b"\xfe ok\n")')["output"]
            )
        if self.has_git:
            diff = bash(
                command="git init -q r && cd r && seq 400 > n && git add n && git diff --cached"
            )
            assert diff["stdout"].endswith("+400\n") and "\033" not in diff["stdout"]
            commit = bash(command="git -c user.name=t -c user.email=t@example.invalid commit")
            assert commit["exitCode"] not in (0, 124)
        assert bash(command="echo usable") == _ok("usable\n")

    def test_a_flood_of_output_takes_bounded_memory(self, box: Sandbox) -> None:
        shell, bash = tools.shell(box), tools.bash(box)
        command = f"yes 'filler text' | head -c {self.flood}; echo; echo finished"
        tracemalloc.start()
        try:
            result = box.run(command, max_output=1 << 20)
            assert tracemalloc.get_traced_memory()[1] < 32 << 20
        finally:
            tracemalloc.stop()
        assert result.truncated and result.stdout.endswith("\nfinished\n")
        endless = bash(command="yes | head -c 100000000000", timeout=0.3)
        assert endless["exitCode"] == 124 and len(endless["stdout"]) <= 30_000
        assert bash(command="echo ok") == _ok("ok\n")

        filler = r"head -c 200000 /dev/zero | tr '\0' '='"
        capped = shell(command=f"echo BEGIN; {filler}; echo; echo 'link step FAILED'; exit 3")
        assert capped["output"].startswith("BEGIN\n") and capped["exit_code"] == 3
        assert capped["output"].endswith("link step FAILED\n") and "truncated" in capped["output"]

    def test_large_files_and_code_never_meet_a_command_line(self, box: Sandbox) -> None:
        tools.write(box)(path="big.txt", content="0123456789\n" * 300_000 + "LAST\n")
        tools.edit(box)(path="big.txt", old_str="LAST", new_str="DONE")
        assert box.run("wc -c < big.txt; tail -n 1 big.txt").stdout.split() == ["3300005", "DONE"]
        if self.has_python:
            code = f's = "{"x" * 300_000}"; print(len(s))'
            assert tools.python_repl(box)(code=code)["output"] == "300000\n"

    def test_edits_keep_line_ends_and_tabs_and_refuse_doubt(self, box: Sandbox) -> None:
        box.run(r"printf 'all:\r\n\tbuild a\r\n\tbuild b\r\n' > rules")
        box.write_text("twice", "p\nq\nz\np\nq\n")
        edit = tools.edit(box)
        edit(path="rules", old_str="all:\n\tbuild a", new_str="all:\n\tcheck a")
        assert box.read_bytes("rules") == b"all:\r\n\tcheck a\r\n\tbuild b\r\n"
        refusal = edit(path="twice", old_str="p\nq", new_str="r")
        assert "1" in refusal and "4" in refusal
        assert box.read_text("twice") == "p\nq\nz\np\nq\n"

    def test_parallel_calls_lose_nothing_and_mix_nothing(self, box: Sandbox) -> None:
        box.write_text("opts", "host=old\nport=old\n")
        edit, bash = tools.edit(box), tools.bash(box)
        with ThreadPoolExecutor(2) as threads:
            for name in ("host", "port"):
                threads.submit(edit, path="opts", old_str=f"{name}=old", new_str=f"{name}=new")
            left = threads.submit(bash, command="sleep 0.1; echo left")
            right = threads.submit(bash, command="echo right")
        assert box.read_text("opts") == "host=new\nport=new\n"
        assert (left.result(), right.result()) == (_ok("left\n"), _ok("right\n"))

    def test_the_hosts_environment_stays_outside(self, monkeypatch: pytest.MonkeyPatch) -> None:
        monkeypatch.setenv("DEMO_API_KEY", "dummy")
        with self.open_sandbox(env={"COLOUR": "teal"}) as box:
            command = 'echo "${DEMO_API_KEY-unset} $COLOUR"'
            assert tools.bash(box)(command=command) == _ok("unset teal\n")
            if self.has_python:
                code = 'import os; print(os.environ.get("DEMO_API_KEY"))'
                assert tools.python_repl(box)(code=code)["output"] == "None\n"

    def test_cancellation_reaches_the_session(self, box: Sandbox) -> None:
        bash = tools.bash(box)

        async def cancel() -> None:
            early = asyncio.create_task(bash.aio(command="touch early"))
            early.cancel()
            later = asyncio.create_task(bash.aio(command=f"{HEARTBEAT}; touch later"))
            await asyncio.to_thread(until, lambda: box.exists("beats"))
            later.cancel()
            await asyncio.wait([early, later], timeout=PATIENCE)
            assert early.cancelled() and later.cancelled()

        asyncio.run(cancel())
        assert bash(command="ls") == _ok("beats\n")
        assert_heartbeat_stopped(box)

    def test_a_timeout_stops_python(self, box: Sandbox) -> None:
        if not self.has_python:
            return
        python = tools.python_repl(box)
        assert python(code="print(6 * 7)")["output"] == "42\n"
        start = "import time\nprint('warming')\nend = time.time() + 60\n"
        beating = "while time.time() < end: open('beats', 'a').write('.'); time.sleep(0.05)"
        for loop in (beating, "while time.time() < end: pass"):
            code = start + loop
            result = timed(lambda limit: python(code=code, timeout=limit), "warming")  # noqa: B023
            assert (result["output"], result["exit_code"]) == ("warming\n", 124)
        assert_heartbeat_stopped(box)
        assert python(code="print(6 * 7)")["output"] == "42\n"

    def test_a_dead_sandbox_is_an_error_and_not_a_failed_command(self, box: Sandbox) -> None:
        shell = tools.shell(box)
        assert shell(command="echo up")["output"] == "up\n"
        self.kill_sandbox(box)
        began = monotonic()
        for _ in range(2):
            with pytest.raises(SandboxUnavailable):
                shell(command="echo anyone")
        assert monotonic() - began < PATIENCE

    def test_the_shell_is_bash_or_says_that_it_is_not(self, box: Sandbox) -> None:
        shell = tools.shell(box)
        if self.has_bash:
            command = r"mkdir -p site/{css,js}; ls site; echo -e 'A\x42'; [[ 2 -gt 1 ]] && echo yes"
            assert shell(command=command)["output"].split() == ["css", "js", "AB", "yes"]
        else:
            assert "POSIX sh" in shell.description
