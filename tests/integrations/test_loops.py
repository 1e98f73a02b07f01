"""Each framework's own loop, from the examples, with a scripted model."""

import asyncio
import json
import os
import runpy
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import anyshell

EXAMPLES = Path(__file__).parents[2] / "examples"
ADD = "awk '{n += $1} END {print n}' numbers.txt | tee sum.txt"
STATEFUL = [
    ("bash", {"command": "name=sum"}),
    ("bash", {"command": f"{ADD} >/dev/null; cat $name.txt"}),
]


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def tool_results(api):
    return [it["content"] for it in api.requests[-1]["messages"] if it["role"] == "tool"]


def strands_model(api):
    from strands.models.openai import OpenAIModel

    return OpenAIModel(client_args={"base_url": api.url, "api_key": "none"}, model_id="scripted")


def pydantic_model(api):
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    return OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=api.url, api_key="none"))


def test_strands_tools_and_ours_share_the_agents_sandbox(box, scripted_api):
    scripted_api.script += [
        ("shell", {"command": ADD}),
        ("python_repl", {"code": "print(int(open('sum.txt').read()) * 6)"}),
        ("shell", {"command": "echo so far; sleep 30", "timeout": 1}),
        *STATEFUL,
    ]
    example("strands_agent")["work"](box, strands_model(scripted_api))
    added, python, late, _, ours = map(str, tool_results(scripted_api))
    assert "7" in added and "42" in python and "timed out" in late and "so far" in late
    assert '"stdout":"7' in ours


def test_our_strands_tools_never_fall_back_to_the_host(scripted_api, tmp_path):
    from strands import Agent

    from anyshell.integrations.strands import as_tools

    scripted_api.script += [("write", {"path": f"{tmp_path}/f", "content": "x"})]
    scripted_api.script += [("bash", {"command": f"cat {tmp_path}/f"}), ("bash", {})]
    Agent(strands_model(scripted_api), tools=as_tools(), callback_handler=None)("Go.")
    _, read, bad = map(str, tool_results(scripted_api))
    assert '"stdout":"x"' in read and "required" in bad and not os.listdir(tmp_path)


def test_the_strands_sandbox_streams_and_raises_their_errors(box):
    from strands.sandbox.errors import SandboxAbortError, SandboxPathNotFoundError

    from anyshell.integrations.strands import as_sandbox

    async def main(sandbox, signal):
        with pytest.raises(SandboxAbortError) as aborted:
            script = "echo begun; sleep 2; touch late"
            async for _ in sandbox.execute_streaming(script, cancel_signal=signal):
                signal.set()
        assert aborted.value.stdout == "begun\n"
        for method in (sandbox.read_file, sandbox.remove_file, sandbox.list_files):
            with pytest.raises(SandboxPathNotFoundError):
                await method("/no/such")
        await sandbox.write_file("big", bytes(range(256)) * 1000)
        assert ("big", 256000) in [(it.name, it.size) for it in await sandbox.list_files(".")]
        assert (await sandbox.execute_code("x", "cobol")).exit_code == 127
        assert (await sandbox.execute("sleep 2.2; ls late")).exit_code == 2

    asyncio.run(main(as_sandbox(box), threading.Event()))


def test_the_strands_sandbox_brings_its_tools(box, scripted_api):
    from strands import Agent

    from anyshell.integrations.strands import as_sandbox

    agent = Agent(strands_model(scripted_api), sandbox=as_sandbox(box, include=["bash"]))
    assert agent.tool_names == ["bash"]
    assert '"3\\n4\\n"' in agent.tool.bash(command="cat numbers.txt")["content"][0]["text"]


def test_a_strands_sandbox_is_a_runtime():
    from anyshell.integrations.strands import as_sandbox, from_sandbox
    from tests.oracle import require_real

    require_real()
    with anyshell.open("jail") as jail, from_sandbox(as_sandbox(jail)) as box:
        box.write_bytes("blob", bytes(range(256)) * 800)
        bash = anyshell.tools.bash(box)
        bash(command="size=$(wc -c < blob)")
        assert bash(command="echo $size $PWD")["stdout"] == "204800 /workspace\n"


def test_pydantic_ai(box, scripted_api):
    scripted_api.script += [*STATEFUL, ("read", {"path": "missing"})]
    result = example("pydantic_ai_agent")["work"](box, pydantic_model(scripted_api))
    _, added, missing = tool_results(scripted_api)
    assert json.loads(added)["stdout"] == "7\n" and "No such file" in missing
    assert result.output == "Done." and box.read_text("sum.txt") == "7\n"
    assert "numbers.txt" in scripted_api.requests[0]["tools"][0]["function"]["description"]


def test_pydantic_ai_keeps_the_shell_and_the_notebook_from_turn_to_turn(box, scripted_api):
    from pydantic_ai import Agent

    from anyshell.integrations.pydantic_ai import as_sandbox, as_tools

    def turn(command, code):
        scripted_api.script += [("bash", {"command": command}), ("python_repl", {"code": code})]
        agent = Agent(pydantic_model(scripted_api), toolsets=[as_tools(persistent=True)])
        agent.run_sync("Go.", workspace=as_sandbox(box.restricted()))
        return [next(iter(json.loads(it).values())) for it in tool_results(scripted_api)]

    turn("touch new; cd /tmp; A=1", "x = 2")
    assert turn("echo $A $PWD", "x") == ["1 /tmp\n", "2\n"]
    assert "Files: new" in scripted_api.requests[-1]["tools"][0]["function"]["description"]


def test_a_read_only_workspace_is_not_bypassed(box, scripted_api):
    from pydantic_ai import Agent
    from pydantic_ai.workspaces import ReadOnlyWorkspace, Workspace

    from anyshell.integrations.pydantic_ai import as_sandbox, as_tools

    scripted_api.script += [("bash", {"command": ADD})]
    agent = Agent(pydantic_model(scripted_api), toolsets=[as_tools()])
    for wrap in (lambda it: it, Workspace):
        with pytest.raises(anyshell.SandboxUnavailable):
            agent.run_sync("Go.", workspace=wrap(ReadOnlyWorkspace(Workspace(as_sandbox(box)))))
    assert not box.exists("sum.txt")


@pytest.mark.parametrize(
    "entry, script",
    [
        ("work", STATEFUL),
        (
            "work_deeply",
            [("execute", {"command": ADD}), ("read_file", {"file_path": "/workspace/sum.txt"})],
        ),
    ],
)
def test_langchain(box, scripted_api, entry, script):
    from langchain_anthropic import ChatAnthropic

    scripted_api.script += script
    model = ChatAnthropic(model="scripted", base_url=scripted_api.url, api_key="none")
    messages = example("langchain_agent")[entry](box, model)["messages"]
    assert "7" in messages[-2].text and box.read_text("sum.txt") == "7\n"


def test_openai_agents(box):
    from agents import set_tracing_disabled
    from agents.testing import ScriptedModel, assistant_message, function_call
    from openai.types.responses import ResponseFunctionShellToolCall

    set_tracing_disabled(True)
    action = {"commands": [ADD, "echo so far; sleep 30", "touch never"], "timeout_ms": 1000}
    shell = {
        "id": "1",
        "call_id": "1",
        "type": "shell_call",
        "status": "completed",
        "action": action,
    }
    read = function_call("read", {"path": "sum.txt", "offset": None, "limit": None}, call_id="2")
    model = ScriptedModel(
        [[ResponseFunctionShellToolCall(**shell)], [read], [assistant_message("Done.")]]
    )
    items = example("openai_agent")["work"](box, model).to_input_list()
    ran, shown = (it["output"] for it in items if it.get("type", "").endswith("_output"))
    assert [(it["stdout"], it["outcome"]["type"]) for it in ran] == [
        ("7\n", "exit"),
        ("so far\n", "timeout"),
    ]
    assert shown == "     1\t7" and not box.exists("never")


def test_anthropic(box, scripted_api):
    from anthropic import Anthropic

    def editor(command, **more):
        return "str_replace_based_edit_tool", {"command": command, "path": "notes", **more}

    scripted_api.script += [
        *STATEFUL,
        ("bash", {"restart": True}),
        editor("create", file_text="one\r\nthree"),
        editor("insert", insert_line=1, insert_text="two\n"),
        editor("str_replace", old_str="three", new_str="3"),
        editor("view", view_range=[2, -1]),
        editor("insert", insert_line=9, insert_text="x"),
    ]
    client = Anthropic(base_url=scripted_api.url, api_key="none")
    example("anthropic_agent")["work"](box, client, "scripted")
    first, *later = scripted_api.requests
    results = [request["messages"][-1]["content"][0] for request in later]
    assert [tool["type"] for tool in first["tools"]] == ["bash_20250124", "text_editor_20250728"]
    assert results[1]["content"] == "7" and results[6]["content"] == "     2\ttwo\n     3\t3"
    assert results[7]["is_error"] and box.read_bytes("notes") == b"one\r\ntwo\r\n3"


def test_no_framework(box, scripted_api):
    from openai import OpenAI

    from anyshell.integrations.plain import as_tools

    scripted_api.script += [*STATEFUL, ("fly", {})]
    client = OpenAI(base_url=scripted_api.url, api_key="none")
    assert example("no_framework")["work"](box, client, "scripted") == "Done."
    _, added, unknown = tool_results(scripted_api)
    assert json.loads(added)["stdout"] == "7\n" and "no tool named 'fly'" in unknown

    tools = as_tools(box)
    assert tools.schemas("anthropic")[0]["input_schema"]["required"] == ["command"]
    block = {"type": "tool_use", "id": "a", "name": "read", "input": {"path": "sum.txt"}}
    assert tools.answer(block)["content"] == "     1\t7"
    item = {"type": "function_call", "call_id": "b", "name": "bash", "arguments": "{oops"}
    assert "not valid JSON" in asyncio.run(tools.answer_aio(item))["output"]


def agent_command(*words, **variables):
    env = {
        name: value for name, value in os.environ.items() if not name.endswith(("_KEY", "_TOKEN"))
    }
    command = [sys.executable, "-m", "anyshell", "agent", "Add them up.", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env=env | variables)


def test_the_agent_command_streams_and_applies(runtime, scripted_api, tmp_path):
    (tmp_path / "numbers.txt").write_text("3\n4\n")
    scripted_api.script += [("bash", {"command": f"{ADD}; false"})]
    server = ["--model", "scripted", "--base-url", scripted_api.url]
    done = agent_command(
        *server, "--runtime", runtime, "--dir", tmp_path, "--apply", OPENAI_API_KEY="real"
    )
    assert (done.stdout, done.returncode) == (f"$ {ADD}; false\n7\n[exit 1]\nDone.\n", 0), (
        done.stderr
    )
    assert (tmp_path / "sum.txt").read_text() == "7\n" and scripted_api.keys[0] == "Bearer none"


def test_the_agent_command_says_what_stopped_it(scripted_api):
    scripted_api.script += [("bash", {"command": "true"})] * 9
    done = agent_command("--model", "scripted", "--base-url", scripted_api.url, "--max-steps", 5)
    assert done.returncode == 3 and "limit of 5 steps" in done.stderr
    assert len(scripted_api.requests) == 5
    done = agent_command("--model", "vercel:openai/gpt-5")
    assert done.returncode == 125 and "VERCEL_AI_GATEWAY_API_KEY" in done.stderr
