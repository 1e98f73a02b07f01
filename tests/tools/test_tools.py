import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import anyshell
from anyshell import tools
from anyshell.tools.editing import replace_once
from tests.oracle import require_real


@pytest.fixture(params=["memory", "jail"])
def anywhere(request):
    if request.param != "memory":
        require_real()
    with anyshell.open(request.param) as box:
        yield box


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


def test_read_pages_through_a_file(box):
    box.write_bytes("f", b"one\r\ncaf\xe9\nthree")
    read = tools.read(box)
    assert read(path="f") == "     1\tone\n     2\tcaf\ufffd\n     3\tthree"
    assert read(path="/workspace/f", offset=2, limit=1).endswith("Go on with offset=3.]")
    assert read(path="f", offset=3) == "     3\tthree"
    assert "only 3 lines" in read(path="f", offset=9)
    assert "No such file" in read(path="missing") and "Is a directory" in read(path="/tmp")
    box.write_bytes("blob", b"\0\1")
    assert "binary" in read(path="blob")


@pytest.mark.parametrize(
    "before, old, new, after",
    [
        (
            b"all:\r\n\ta\r\n\tb\r\n",
            "all:\n\ta",
            "all:\n\tc\n\td",
            b"all:\r\n\tc\r\n\td\r\n\tb\r\n",
        ),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "x\ny\nz", b"x\r\ny\nz\r\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb\r\n", "a\r\n", "a\n", b"a\nb\r\n"),
        (b"\xef\xbb\xbfx = 1 \xff\n", "1", "2", b"\xef\xbb\xbfx = 2 \xff\n"),
        (
            b"caf\xe9 cr\xe8me",
            "caf\ufffd cr\ufffdme",
            "caf\ufffd, cr\ufffdme",
            b"caf\xe9, cr\xe8me",
        ),
        (b"a", "a", r"\1 $&", rb"\1 $&"),
    ],
)
def test_edit_leaves_other_bytes_alone(box, before, old, new, after):
    box.write_bytes("f", before)
    assert tools.edit(box)(path="f", old_str=old, new_str=new).startswith("Edited")
    assert box.read_bytes("f") == after


@given(st.binary(), st.binary())
def test_edit_changes_only_the_match(head, tail):
    assert (
        replace_once(head + b"<old-text>" + tail, "<old-text>", "é")[0]
        == head + "é".encode() + tail
    )


def test_edit_refuses_an_ambiguous_or_missing_match(box):
    box.write_text("f", "p\nq\nz\np\nq\n\tx\naaa")
    edit = tools.edit(box)
    assert "lines 1 and 4" in edit(path="f", old_str="p\nq", new_str="r")
    assert "more than once" in edit(path="f", old_str="aa", new_str="r")
    assert "other spaces" in edit(path="f", old_str="  x", new_str="r")
    assert box.read_text("f") == "p\nq\nz\np\nq\n\tx\naaa"


def test_parallel_edits_are_all_kept(anywhere):
    anywhere.write_text("f", "".join(f"<{n}>" for n in range(40)))

    def edit(n):
        tools.edit(anywhere.restricted())(path="f", old_str=f"<{n}>", new_str=f"[{n}]")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(edit, range(40)))
    assert anywhere.read_text("f") == "".join(f"[{n}]" for n in range(40))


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


def test_a_persistent_repl_is_like_a_notebook(anywhere):
    repl = tools.python_repl(anywhere, persistent=True)
    assert repl(code="x = 20\nprint('no end', end='')")["output"] == "no end"
    assert repl(code="x * 2 + 2") == {"output": "42\n", "error": "", "exit_code": 0}
    failed = repl(code="def f(): 1 / 0\nf()")
    assert failed["exit_code"] == 1 and "ZeroDivisionError" in failed["error"]
    assert "serve" not in failed["error"]
    assert "EOFError" in repl(code="input()")["error"]
    late = repl(code="import time; print('warm'); time.sleep(60)", timeout=0.5)
    assert (late["output"], late["exit_code"]) == ("warm\n", 124)
    assert repl(code="x")["output"] == ("" if "lost" in late["error"] else "20\n")
    assert "variables are lost" in repl(code="import os; os._exit(3)")["error"]
    assert "NameError" in repl(code="x")["error"]


def test_an_unknown_language_is_explained(box):
    assert "no 'cobol'" in tools.python_repl(box, language="cobol")(code="x")["error"]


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
    assert kit["write"](path="a/b", content="1\n2") == "Wrote 2 lines to a/b."
    assert kit["bash"](command="cat a/b")["stdout"] == "1\n2"


def test_a_shell_that_cannot_report_its_state_is_an_error_for_the_model(box):
    both = anyshell.tools.toolset(box)
    both["bash"](command="shopt -s expand_aliases; alias printf=false")
    reply = both["job"].reply({"action": "start", "command": "true"})
    assert reply.is_error and "restart" in reply.text
