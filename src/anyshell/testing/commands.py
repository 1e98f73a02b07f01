"""`run`, `run_code` and `spawn`."""

from __future__ import annotations

import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from anyshell.errors import UnknownLanguage
from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.results import Stream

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

_EVERY_BYTE = bytes(range(256))


class CommandTests(Suite):
    """`run`: output, status, input and timeouts."""

    def test_a_command_gives_its_streams_and_status(self, box: Sandbox) -> None:
        result = box.run("echo out; printf err >&2; exit 7")
        assert (result.stdout, result.stderr, result.exit_code) == ("out\n", "err", 7)
        assert not (result.timed_out or result.truncated or result.notice)
        assert box.run("")[:3] == (0, b"", b"")
        missing = box.run("no-such-program")
        assert missing.exit_code == 127 and "not found" in missing.stderr
        assert box.run("kill -TERM $$; sleep 60")[:2] == (143, b"")
        assert box.run("echo a > /dev/stdout; echo b > /dev/stderr")[:3] == (0, b"a\n", b"b\n")

    def test_only_files_outlast_a_command(self, box: Sandbox) -> None:
        box.run("mkdir inner; cd inner; export KEPT=no; echo yes > kept")
        assert box.run('pwd; echo "${KEPT-unset}"; cat inner/kept').stdout == (
            f"{box.workdir}\nunset\nyes\n"
        )

    def test_cwd_and_env_stay_data(self, box: Sandbox) -> None:
        box.make_dir(AWKWARD)
        result = box.run('printf "%s|%s" "$PWD" "$VALUE"', cwd=AWKWARD, env={"VALUE": AWKWARD})
        assert result.stdout == f"{box.workdir}/{AWKWARD}|{AWKWARD}"
        assert box.run("find . -name pwned").stdout == ""

    def test_a_bad_cwd_runs_nothing(self, box: Sandbox) -> None:
        box.write_text("file", "")
        command = f"true; touch '{box.workdir}/ran'"
        with pytest.raises(FileNotFoundError):
            box.run(command, cwd="missing")
        with pytest.raises(NotADirectoryError):
            box.run(command, cwd="file")
        assert not box.exists("ran")

    def test_input_is_empty_or_arrives_whole(self, box: Sandbox) -> None:
        assert box.run("cat; echo done", timeout=PATIENCE).stdout == "done\n"
        data = _EVERY_BYTE * 4096
        assert box.run("cat", stdin=data).stdout_bytes == data
        assert box.run("cat >&2", stdin=_EVERY_BYTE).stderr_bytes == _EVERY_BYTE
        assert box.run("echo unread", stdin=data, timeout=PATIENCE)[:2] == (0, b"unread\n")

    def test_a_script_may_be_longer_than_an_argument(self, box: Sandbox) -> None:
        line = "it's $HOME \\ é\n"
        result = box.run(f"cat <<'END' | wc -l\n{line * 20_000}END\ncat", stdin="input")
        assert result.stdout.split() == ["20000", "input"]

    def test_output_is_capped_at_both_ends_or_kept_whole(self, box: Sandbox) -> None:
        capped = box.run("seq 100000", max_output=100)
        assert capped.truncated and capped.exit_code == 0 and len(capped.stdout) == 100
        assert capped.stdout.startswith("1\n2\n") and capped.stdout.endswith("\n100000\n")
        whole = box.run("seq 100000", max_output=None)
        assert len(whole.stdout) == 100 + capped.stdout_omitted and not whole.truncated

    def test_a_timeout_kills_every_descendant(self, box: Sandbox) -> None:
        stubborn = f"trap '' TERM HUP INT; {HEARTBEAT}"
        box.write_text("beat.sh", stubborn)
        escape = 'command -v setsid >/dev/null && (env -i PATH="$PATH" setsid sh beat.sh &)'
        script = f"sh beat.sh & (sh beat.sh &); {escape}; {FIRST_BEAT}; sleep 60; echo late"
        result = timed(lambda timeout: box.run(script, timeout=timeout))
        assert (result.exit_code, result.timed_out, result.stdout) == (124, True, "started\n")
        assert_heartbeat_stopped(box)

    def test_a_background_child_lives_on_and_can_still_print(self, box: Sandbox) -> None:
        chatty = HEARTBEAT.replace("echo .", "echo noise || exit; echo .")
        result = box.run(f"({chatty}) & echo launched >&2", timeout=PATIENCE)
        assert (result.exit_code, result.stderr) == (0, "launched\n")
        timed(lambda timeout: box.run("echo started; sleep 60", timeout=timeout))
        assert_heartbeat_goes_on(box)

    def test_commands_run_side_by_side(self, box: Sandbox) -> None:
        def meet(number: int) -> str:
            everyone = " && ".join(f"[ -e here{other} ]" for other in range(4))
            script = f"touch here{number}; until {everyone}; do sleep 0.05; done; echo {number}"
            return box.run(script, timeout=PATIENCE).stdout

        with ThreadPoolExecutor(4) as threads:
            assert list(threads.map(meet, range(4))) == ["0\n", "1\n", "2\n", "3\n"]

    def test_an_error_in_on_output_kills_the_command(self, box: Sandbox) -> None:
        def interrupt(stream: Stream, data: bytes) -> None:
            raise ZeroDivisionError

        with pytest.raises(ZeroDivisionError):
            box.run(f"({HEARTBEAT}) & {FIRST_BEAT}; wait", on_output=interrupt)
        assert_heartbeat_stopped(box)

    def test_cancelling_a_task_kills_its_command(self, box: Sandbox) -> None:
        async def cancel() -> None:
            task = asyncio.create_task(box.aio.run(HEARTBEAT))
            await asyncio.to_thread(until, lambda: box.exists("beats"))
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert (await box.aio.run("echo usable")).stdout == "usable\n"

        asyncio.run(cancel())
        assert_heartbeat_stopped(box)


class CodeTests(Suite):
    """`run_code`."""

    def test_code_in_any_language_on_the_path(self, box: Sandbox) -> None:
        result = box.run_code("read line; echo got $line; exit 3", "sh", stdin="it\n")
        assert result[:2] == (3, b"got it\n")
        for language in ("no-such-language", "sh; touch ran"):
            with pytest.raises(UnknownLanguage):
                box.run_code("", language)

    def test_python_is_new_each_time(self, box: Sandbox) -> None:
        if not self.has_python:
            with pytest.raises(UnknownLanguage):
                box.run_code("print(1)")
            return
        box.run_code("import json, os; json.mark = kept = 1; os.environ['KEPT'] = '1'")
        code = "import json, os; print(hasattr(json, 'mark'), 'kept' in dir(), os.getenv('KEPT'))"
        assert box.run_code(code).stdout == "False False None\n"
        failed = box.run_code("print(__name__)\nraise ValueError('why')")
        assert failed[:2] == (1, b"__main__\n")
        assert "line 2" in failed.stderr and failed.stderr.endswith("ValueError: why\n")
        assert box.run_code("import sys; sys.exit(5)").exit_code == 5

        box.write_text("inner/nearby.py", "WORD = 'module'")
        code = (
            "import atexit, nearby, os, sys\n"
            "print(nearby.WORD, os.environ['GIVEN'], os.path.basename(os.getcwd()))\n"
            "atexit.register(print, 'at exit')\n"
            "unclosed = open('out', 'w'); unclosed.write('flushed')"
        )
        result = box.run_code(code, cwd="inner", env={"GIVEN": "env"})
        assert result[:3] == (0, b"module env inner\nat exit\n", b"")
        assert box.read_text("inner/out") == "flushed"
        assert box.run_code("print(input()[::-1])", stdin="abc\n").stdout == "cba\n"


class SpawnTests(Suite):
    """`spawn`: commands that run while the caller goes on."""

    def test_a_spawned_command_converses(self, box: Sandbox) -> None:
        with box.spawn('while read -r line; do echo "<$line>"; done; exit 4') as command:
            for word in ("one", "two"):
                command.write(f"{word}\n")
                heard = ""
                while not heard.endswith("\n"):
                    chunks = command.read(PATIENCE)
                    assert chunks
                    heard += "".join(chunk.text for chunk in chunks)
                assert heard == f"<{word}>\n"
            assert command.exit_code is None
            command.close_stdin()
            assert command.wait(PATIENCE)[:2] == (4, b"<one>\n<two>\n")

    def test_a_character_is_never_split_between_chunks(self, box: Sandbox) -> None:
        box.write_text("euros", "€" * 100_000)
        script = r"printf '\342\202'; sleep 0.1; printf '\254'; cat euros"
        with box.spawn(script, stdin="") as command:
            assert "".join(chunk.text for chunk in command) == "€" * 100_001

    def test_signals_reach_a_spawned_command(self, box: Sandbox) -> None:
        with box.spawn(f"trap 'echo caught; exit 3' INT; {HEARTBEAT}") as command:
            until(lambda: box.exists("beats"))
            command.signal(signal.SIGINT)
            assert command.wait(PATIENCE)[:2] == (3, b"caught\n")
        box.remove("beats")
        with box.spawn(f"({HEARTBEAT}) & wait") as command:
            until(lambda: box.exists("beats"))
            command.kill()
            assert command.wait(PATIENCE).exit_code == 137
        assert_heartbeat_stopped(box)
