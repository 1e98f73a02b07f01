"""The example backend under uvicorn with two processes, killed in mid-conversation."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
SCRIPTED = '''
"""Not a real model: it runs the user's message in bash, and reports what it was told."""
import json, os, pathlib, time
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
import chat_server

def respond(messages, info):
    last = messages[-1].parts[-1]
    if last.part_kind == "user-prompt":
        return ModelResponse([ToolCallPart("bash", {"command": last.content})])
    if "hang" in str(last.content):
        pathlib.Path("hanging").touch()
        time.sleep(60)
    told = {"result": last.content, "turn": len(messages) // 4 + 1, "process": os.getpid()}
    return ModelResponse([TextPart(json.dumps(told))])

app = chat_server.create_app(FunctionModel(respond))
pathlib.Path(f"ready-{os.getppid()}-{os.getpid()}").touch()
'''


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def server(folder):
    """It ends by SIGKILL to all of its processes."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "uvicorn", "scripted:app", "--workers", "2"]
        command += ["--fd", str(listener.fileno()), "--timeout-worker-healthcheck", "120"]
        paths = [str(EXAMPLES), *filter(None, [os.environ.get("PYTHONPATH")])]
        process = subprocess.Popen(
            [*command, "--log-level", "warning"],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths), "ANYSHELL_WORKERS": "1"},
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/chat"

    def say(conversation, text):
        response = httpx.post(f"{url}/{conversation}", content=text, timeout=120, trust_env=False)
        return json.loads(response.raise_for_status().json()["reply"])

    try:
        wait_for(lambda: len(list(folder.glob(f"ready-{process.pid}-*"))) == 2)
        yield say
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_a_conversation_outlives_a_killed_server(tmp_path):
    (tmp_path / "scripted.py").write_text(SCRIPTED)
    with ThreadPoolExecutor(4) as threads:
        with server(tmp_path) as say:
            say("ada", "mkdir report; cd report; echo 0 > count; stage=draft; echo note > ~/notes")
            say("bob", "echo private > mine")
            add, replies = "n=$(cat count); sleep 0.01; echo $((n + 1)) > count", []
            while len({reply["process"] for reply in replies}) < 2:
                assert len(replies) < 200
                replies += threads.map(say, ["ada"] * 4, [add] * 4)
            cut_short = threads.submit(say, "ada", "echo 999 > count; stage=lost; echo hang")
            wait_for((tmp_path / "hanging").exists)
        pytest.raises(httpx.TransportError, cut_short.result)
    assert sorted(reply["turn"] for reply in replies) == list(range(2, len(replies) + 2))

    with server(tmp_path) as say:
        reply = say("ada", "echo $stage; cat count ~/notes; ls ..")
        assert reply["result"]["stdout"] == f"draft\n{len(replies)}\nnote\nreport\n"
        assert reply["turn"] == len(replies) + 2
        assert "middle of an earlier turn" in reply["result"]["stderr"]
        assert say("bob", "cat *")["result"]["stdout"] == "private\n"
