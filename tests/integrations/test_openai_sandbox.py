"""The OpenAI Agents SDK's sandbox agents, in its own loop with a scripted model."""

import io
import json
import re
from pathlib import Path

import pytest
from agents import Agent, RunConfig, Runner
from agents.sandbox import LocalSnapshotSpec, Manifest, SandboxAgent, SandboxRunConfig, errors
from agents.sandbox.capabilities import Filesystem, Shell
from agents.sandbox.entries import File, LocalDir
from agents.sandbox.manifest import Environment
from agents.testing import ScriptedModel, assistant_message, function_call
from openai.types.responses import ResponseApplyPatchToolCall, ResponseCustomToolCall

from anyshell.integrations.openai_agents import (
    AnyshellSandboxClient,
    as_apply_patch_tool,
    as_sandbox,
)


def command(text, **more):
    return function_call("exec_command", {"cmd": text, **more}, call_id=f"id{hash(text)}")


async def outputs(calls, manifest=None, **sandbox):
    model = ScriptedModel([*([call] for call in calls), [assistant_message("Done.")]])
    abilities = [Filesystem(), Shell()]
    agent = SandboxAgent(name="a", model=model, default_manifest=manifest, capabilities=abilities)
    config = RunConfig(sandbox=SandboxRunConfig(**sandbox), tracing_disabled=True)
    items = (await Runner.run(agent, "Go.", run_config=config)).to_input_list()
    return [it["output"] for it in items if it.get("type", "").endswith("_output")]


async def test_the_client_serves_a_whole_run(runtime, repo, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (repo / "run").write_text("#!/bin/sh\necho ran")
    (repo / "run").chmod(0o755)
    manifest = Manifest(
        entries={"repo": LocalDir(src=Path("repo")), "task.md": File(content=b"one\n")},
        environment=Environment(value={"STAGE": "two"}),
    )
    changes = "*** Update File: task.md\n@@\n-one\n+1\n*** Add File: n\n+2"
    patch = f"*** Begin Patch\n{changes}\n*** End Patch"
    calls = [
        ResponseCustomToolCall(
            type="custom_tool_call", call_id="p", name="apply_patch", input=patch
        ),
        command("a=($STAGE); cat task.md n; echo ${a[0]}; repo/run; exit 3"),
        command("ls", workdir="repo/src"),
    ]
    snapshot = LocalSnapshotSpec(base_path=tmp_path / "saved")
    client = AnyshellSandboxClient(runtime)
    _, ran, listed = await outputs(calls, manifest, client=client, snapshot=snapshot)
    assert "exited with code 3" in ran and ran.endswith("1\n2two\nran\n")
    assert listed.endswith("app.py\n")


async def test_a_session_resumes_elsewhere_from_its_snapshot(runtime, tmp_path):
    client = AnyshellSandboxClient(runtime)
    session = await client.create(snapshot=LocalSnapshotSpec(base_path=tmp_path))
    async with session:
        await session.write(Path("a b/é"), io.BytesIO(b"\xff\0"))
        await session.exec("ln -s 'a b' link")
        with pytest.raises(errors.ExecTimeoutError):
            await session.exec("sleep 9", timeout=0.05)
        with pytest.raises(errors.WorkspaceReadNotFoundError):
            await session.read(Path("missing"))
        again = await client.resume(session.state)
        assert (await again.exec("ls")).stdout == b"a b\nlink\n"
    saved = json.dumps(client.serialize_session_state(session.state))
    assert not await (await client.delete(session)).running()
    other = AnyshellSandboxClient()
    async with await other.resume(other.deserialize_session_state(json.loads(saved))) as resumed:
        assert (await resumed.read(Path("link/é"))).read() == b"\xff\0"
        assert {Path(it.path).name for it in await resumed.ls(".")} == {"a b", "link"}


async def test_a_long_command_goes_on_and_takes_input(box):
    async with as_sandbox(box) as session:
        asking = command("read -r name; echo hi $name | tee greeting", tty=True, yield_time_ms=250)
        (started,) = await outputs([asking], session=session)
        number = int(re.search(r"session ID (\d+)", started)[1])
        done = await session.pty_write_stdin(session_id=number, chars="Ada\n", yield_time_s=20)
        assert done.exit_code == 0 and done.output.endswith(b"hi Ada\n")
    assert box.read_text("greeting") == "hi Ada\n"


async def test_a_session_that_was_not_started_is(box):
    (shown,) = await outputs([command("cat numbers.txt")], session=as_sandbox(box))
    assert shown.endswith("3\n4\n")


async def test_the_patch_tool(box):
    def operation(kind, path, **more):
        return ResponseApplyPatchToolCall(
            id=path + kind,
            call_id=path + kind,
            type="apply_patch_call",
            status="completed",
            operation={"type": kind, "path": path, **more},
        )

    calls = [
        operation("create_file", "a", diff="+1\n+2\n"),
        operation("update_file", "a", diff="@@\n 1\n-2\n+3\n"),
        operation("create_file", "b", diff="+1\n*** Delete File: a\n"),
        operation("delete_file", "numbers.txt"),
    ]
    model = ScriptedModel([*([call] for call in calls), [assistant_message("Done.")]])
    agent = Agent(name="a", model=model, tools=[as_apply_patch_tool(box)])
    await Runner.run(agent, "Go.", run_config=RunConfig(tracing_disabled=True))
    assert box.run("ls; cat a").stdout == "a\n1\n3\n"
