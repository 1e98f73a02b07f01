import asyncio
import re

import pytest

import anyshell
from anyshell import tools
from tests.oracle import require_real


def test_bash_keeps_state_until_it_restarts(box):
    bash = tools.bash(box.restricted(), cwd="app")
    assert bash(command="pwd; cd /tmp && export A=1") == {
        "stdout": "/workspace/app\n",
        "stderr": "",
        "exitCode": 0,
    }
    assert bash(command="echo $PWD $A")["stdout"] == "/tmp 1\n"
    assert bash(restart=True)["exitCode"] == 0
    assert bash(command="echo $PWD $A")["stdout"] == "/workspace/app\n"


def test_shell_keeps_only_files():
    shell = tools.shell()
    shell(command="A=1; echo kept > f")
    assert shell(command="echo $A; cat f; exit 3") == {
        "output": "\nkept\n",
        "error": "",
        "exit_code": 3,
    }


def test_settings_and_description(box):
    box.write_text("src/a.py", "")
    bash = tools.bash(box, name="sh", timeout=0.1, max_timeout=0.2, instructions="Be brief.")
    assert bash.name == "sh" and bash.input_schema["required"] == ["command"]
    for fact in ("/workspace", "src/", "grep", "no network", "Be brief."):
        assert fact in bash.description
    late = bash(command="echo so far; sleep 9", timeout=60)
    assert (late["stdout"], late["exitCode"]) == ("so far\n", 124)
    assert "Timed out after 0.2 seconds" in late["stderr"]
    assert tools.read(box, description="Mine").description == "Mine"
    pytest.raises(TypeError, tools.bash, box, colour="red")


@pytest.mark.parametrize(
    "arguments, advice",
    [
        ({}, "'command' is required"),
        ({"cmd": "ls"}, "the arguments are command, timeout, restart"),
        ({"command": ["ls"]}, "must be a string"),
        ({"command": "ls", "timeout": "soon"}, "must be a number"),
        ({"command": "ls", "timeout": -1}, "greater than 0"),
    ],
)
def test_bad_arguments_come_back_as_advice(arguments, advice):
    reply = tools.bash().reply(arguments)
    assert reply.is_error and advice in reply.value["stderr"] and reply.value["exitCode"]


def test_truncated_output_keeps_both_ends_and_is_saved_whole(anywhere):
    bash = tools.bash(anywhere)
    shown = bash(command="seq 100000")["stdout"]
    assert len(shown) <= 30_000 and shown.startswith("1\n2\n") and shown.endswith("100000\n")
    notice = re.search(r"\n\[Output truncated: (\d+) characters.* in (\S+) \]\n", shown)
    assert int(notice[1]) + len(shown) - len(notice[0]) == 588_895
    assert bash(command=f"seq 100000 | cmp - {notice[2]}")["exitCode"] == 0
    assert not anywhere.changes()


def until(job, wanted, **arguments):
    seen = job(**arguments)
    while wanted not in seen:
        assert "exited" not in seen, seen
        seen += job(action="read", id=arguments.get("id", 1))
    return seen


def test_a_background_job_takes_input_and_ctrl_c(anywhere):
    kit = tools.toolset(anywhere)
    kit["bash"](command="cd /tmp; name=Ada")
    job = kit["job"]
    script = (
        'trap "echo bye; exit 7" INT; echo "$name in $PWD"; while read -r l; do echo "got $l"; done'
    )
    until(job, "Ada in /tmp\n", action="start", command=script)
    assert "Ada" not in until(job, "got it\n", action="write", id=1, input="it\n")
    assert "bye" in until(job, "exited with 7", action="interrupt", id=1, wait=10)
    job(action="start", command="sleep 100", wait=0.01)
    assert "job 2 is running: sleep 100" in job(action="list")
    assert "job 2 exited" in job(action="stop", id=2)
    assert "there are: 1, 2" in job(action="read", id=9)


def test_hooks_rewrite_refuse_and_ask(box):
    asked = []

    def guard(call):
        if "rm" in call.script.programs:
            return tools.Refuse("nothing may be removed")
        if not call.script.certain or any(it.writes for it in call.script.redirections):
            return tools.Ask("it may write")
        return None

    async def approve(call, reason):
        asked.append(call.command)
        return "ok" in call.command

    bash = tools.bash(
        box,
        before=[lambda call: call.command.replace("colour", "color"), guard],
        approve=approve,
        after=lambda call, result: {**result, "stdout": result["stdout"].upper()},
    )
    assert bash(command="echo colour")["stdout"] == "COLOR\n"
    assert "nothing may be removed" in bash(command="echo $(rm -r .)")["stderr"]
    assert "approval" in bash(command="$cmd x")["stderr"]
    assert asyncio.run(bash.aio(command="echo > ok"))["exitCode"] == 0
    assert asked == ["$cmd x", "echo > ok"] and box.exists("ok")


def test_skills_are_offered_and_placed(anywhere, tmp_path):
    folder = tmp_path / "csv"
    folder.mkdir()
    (folder / "SKILL.md").write_text(
        "\ufeff---\r\nname: tables\r\ndescription: >\r\n  Work on\r\n  CSV\r\n---\r\nRun count.sh"
    )
    (folder / "count.sh").write_text("#!/bin/sh\necho counted")
    (folder / "count.sh").chmod(0o755)
    kit = tools.toolset(anywhere, skills=tmp_path)
    assert "- tables: Work on CSV" in kit["skill"].description
    loaded = kit["skill"](skillName="tables")
    assert loaded.startswith("Run count.sh")
    place = re.search(r"files are in (\S+):", loaded)[1]
    assert kit["bash"](command=f"{place}/count.sh")["stdout"] == "counted\n"


def test_a_set_with_no_sandbox_shares_one_in_memory():
    kit = tools.toolset()
    assert [tool.name for tool in kit] == ["bash", "python_repl", "read", "write", "edit", "job"]
    assert kit["write"](path="a/b", content="1\n2") == "Wrote 2 lines to /workspace/a/b."
    assert kit["bash"](command="cat a/b")["stdout"] == "1\n2"


def test_a_shell_that_cannot_report_its_state_is_an_error_for_the_model(box):
    both = anyshell.tools.toolset(box)
    both["bash"](command="shopt -s expand_aliases; alias printf=false")
    reply = both["job"].reply({"action": "start", "command": "true"})
    assert reply.is_error and "restart" in reply.text


def test_a_timeout_that_was_cut_says_so(box):
    bash = tools.bash(box, max_timeout=5)
    assert (
        bash(command=":", timeout=9)["stderr"]
        == "[The timeout was cut to the maximum, 5 seconds.]\n"
    )
    assert bash(command=":", timeout=5)["stderr"] == ""


def test_the_description_names_the_files_that_are_there_now(box):
    bash = tools.bash(box)
    assert "none yet" in bash.description
    bash(command="touch new.txt")
    assert "Files: new.txt" in bash.description


def test_a_job_can_be_glanced_at(box):
    job = tools.job(box)
    assert job(action="start", command="sleep 60", wait=0) == "[job 1 is running; no new output]"
    assert "0 or more" in job(action="read", id=1, wait=-1)


def test_only_the_model_gets_output_as_a_terminal_shows_it(anywhere):
    command = r"printf '\033[1;31mred\033[0m\n1%%\r100%%\n' | tee /dev/stderr"
    assert anywhere.run(command).stdout == "\x1b[1;31mred\x1b[0m\n1%\r100%\n"
    shown = tools.bash(anywhere)(command=command)
    assert shown["stdout"] == shown["stderr"] == "red\n100%\n"


def test_a_job_can_have_a_terminal(box):
    assert "no terminals" in tools.job(box)(action="start", command="true", tty=True)
    require_real("python3")
    with anyshell.open("jail") as jail:
        job = tools.job(jail)
        until(job, ">>> ", action="start", command="python3 -q", tty=True)
        line = "import time; print(6 * 7); time.sleep(60)\n"
        assert line in until(job, "\n42\n", action="write", id=1, input=line)
        until(job, "KeyboardInterrupt\n>>> ", action="interrupt", id=1)
        until(job, "exited", action="close_input", id=1)
        until(job, "exited with 3", action="start", command="[ -t 1 ] && exit 3", tty=True, id=2)
