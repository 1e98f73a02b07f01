import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import anyshell
from tests.oracle import require_real


@pytest.fixture(params=["memory", "jail"])
def runtime(request):
    if request.param == "jail":
        require_real("python3")
    return request.param


@pytest.fixture
def box(runtime):
    with anyshell.open(runtime, files={"numbers.txt": "3\n4\n"}) as sandbox:
        yield sandbox


@pytest.fixture
def anyio_backend():
    return "asyncio"


class ScriptedApi(BaseHTTPRequestHandler):
    """Not a real model: it sends the scripted calls in turn, in OpenAI's or Anthropic's shape."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.append(self.headers["Authorization"])
        call = self.server.script.pop(0) if self.server.script else None
        number = f"call_{len(self.server.requests)}"
        is_anthropic = "/messages" in self.path
        body = json.dumps((self.anthropic if is_anthropic else self.openai)(request, call, number))
        streams = request.get("stream")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {body}\n\ndata: [DONE]\n\n" if streams else body).encode())

    def openai(self, request, call, number):
        message = {"role": "assistant", "content": None if call else "Done."}
        if call:
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            message["tool_calls"] = [
                {"index": 0, "id": number, "type": "function", "function": function}
            ]
        key, kind = ("delta", ".chunk") if request.get("stream") else ("message", "")
        choice = {"index": 0, key: message, "finish_reason": "tool_calls" if call else "stop"}
        about = {
            "id": number,
            "object": f"chat.completion{kind}",
            "created": 1,
            "model": "scripted",
        }
        return {**about, "choices": [choice]}

    def anthropic(self, request, call, number):
        block = {"type": "text", "text": "Done."}
        if call:
            block = {"type": "tool_use", "id": number, "name": call[0], "input": call[1]}
        about = {"id": number, "type": "message", "role": "assistant", "model": "scripted"}
        usage = {"input_tokens": 1, "output_tokens": 1}
        return {
            **about,
            "content": [block],
            "stop_reason": "tool_use" if call else "end_turn",
            "usage": usage,
        }

    def log_message(self, *arguments):
        pass


@pytest.fixture
def scripted_api():
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedApi) as server:
        server.script, server.requests, server.keys = [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
