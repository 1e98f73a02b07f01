"""Vercel Sandbox's API on loopback, for the real SDK. Each sandbox is a jail."""

import base64
import contextlib
import itertools
import json
import re
import shlex
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.runtimes import services

TOKEN = "made-up-token"
CUT = "sandbox_stream_closed"
CWD = "/home/user"
_numbers = itertools.count(1)


class Refusal(Exception):
    pass


class Command:
    """Its log is text, and is replayed from the start, as the service's is."""

    def __init__(self, box, body):
        self.id, self.body, self.session = f"cmd_{next(_numbers)}", body, box.session
        self.log, self.written, self.status = [], 0, None
        self.changed = threading.Condition()
        line = shlex.join([body["command"], *body.get("args", [])])
        stdin = None if body.get("attachStdin") else ""
        self.running = box.jail.spawn(f"exec {line}", cwd=CWD, stdin=stdin, max_output=0)
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self):
        status = 137
        with contextlib.suppress(Exception):
            for chunk in self.running:
                with self.changed:
                    self.log.append({"stream": chunk.stream, "data": chunk.text})
                    self.changed.notify_all()
            status = self.running.wait().exit_code
        with self.changed:
            self.status = status
            self.changed.notify_all()

    def lines(self, idle=None):
        for index in itertools.count():
            with self.changed:
                ready = lambda: len(self.log) > index or self.status is not None  # noqa: B023, E731
                if not self.changed.wait_for(ready, idle):
                    yield {"stream": "error", "data": {"code": CUT, "message": "it was cut"}}
                    return
            if index == len(self.log):
                return
            yield self.log[index]

    def record(self):
        fields = {"id": self.id, "name": self.body["command"], "args": [], "cwd": CWD}
        more = {"sessionId": self.session, "startedAt": 1, "exitCode": self.status}
        return {"command": fields | more}


class Box:
    def __init__(self, body, stored):
        self.body, self.jail, self.stored = body, services.jail(), stored
        self.snapshot = None
        self.extended = 0
        self.start()

    def start(self):
        self.session, self.status = f"ses_{next(_numbers)}", "running"
        self.started, self.policy = time.time(), self.body.get("networkPolicy")

    def stop(self):
        """Each stop leaves a snapshot, and may evict older ones, however they were taken."""
        self.status = "stopped"
        self.jail.run("kill -9 -1")
        self.snapshot = f"snap_{next(_numbers)}"
        facts = {"id": self.snapshot, "sourceSessionId": self.session, "region": "here"}
        facts |= {"status": "created", "sizeBytes": 1, "createdAt": 1, "updatedAt": 1}
        self.stored[self.snapshot] = facts | {"name": self.body["name"]}
        if keep := self.body.get("keepLastSnapshots"):
            self.evict(keep["count"])

    def evict(self, keep):
        own = [key for key, it in self.stored.items() if it["name"] == self.body["name"]]
        for key in own[: len(own) - keep]:
            del self.stored[key]

    def record(self):
        state = {"status": self.status, "cwd": CWD}
        mode = self.body.get("networkPolicy", {}).get("mode", "custom")
        sandbox = {"name": self.body["name"], "currentSessionId": self.session, "createdAt": 1}
        return {
            "sandbox": sandbox
            | state
            | {key: self.body.get(key) for key in ("tags", "timeout", "keepLastSnapshots")}
            | {"networkPolicy": {"mode": mode}},
            "session": {"id": self.session, "startedAt": int(self.started * 1000)} | state,
            "routes": [
                {"url": f"https://{port}.example.invalid", "port": port, "subdomain": str(port)}
                for port in self.body.get("ports", [])
            ],
        }


class Service(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.boxes, self.commands, self.stored = {}, {}, {}
        self.idle = None
        """Seconds of silence after which a log stream is cut."""
        self.refusals = []
        """Each is a method, the end of a path and a status, and is used once."""
        self.snapshots = tempfile.TemporaryDirectory()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def options(self):
        return {"token": TOKEN, "team_id": "team", "project_id": "project", "base_url": self.url}

    def handle_error(self, *_):
        """A client may hang up."""

    def close(self):
        self.shutdown()
        self.server_close()
        for name in list(self.boxes):
            self.destroy(name)
        self.snapshots.cleanup()

    def box(self, name):
        if name not in self.boxes:
            raise Refusal(404, "not_found")
        return self.boxes[name]

    def create(self, body, snapshot):
        self.boxes[body["name"]] = box = Box(body, self.stored)
        if snapshot:
            box.jail.restore(f"{self.snapshots.name}/{snapshot}")
        return box.record()

    def destroy(self, name):
        box = self.box(name)
        del self.boxes[name]
        box.status = "stopped"
        box.jail.close()
        return box.record()

    def answer(self, method, path, query, body):
        """A JSON value, or an iterator of them."""
        for refusal in self.refusals:
            if method == refusal[0] and path.endswith(refusal[1]):
                self.refusals.remove(refusal)
                if refusal[2] == 504:  # the gateway gave up, and the service did not
                    self.answer(method, path, query, body)
                raise Refusal(refusal[2], "try_later")
        if path == "/v2/sandboxes/snapshots":
            return {"snapshots": [it for it in self.stored.values() if it["name"] == query["name"]]}
        if path.startswith("/v2/sandboxes/snapshots/"):
            return {"snapshot": self.stored.pop(path.rpartition("/")[2])}
        if (method, path) == ("POST", "/v3/sandboxes"):
            return self.create(body, body.get("source", {}).get("snapshotId"))
        if (method, path) == ("GET", "/v2/sandboxes"):
            return {"sandboxes": [box.record()["sandbox"] for box in self.boxes.values()]}
        if found := re.fullmatch(r"/v2/sandboxes/sessions/(\w+)/(.*)", path):
            for box in list(self.boxes.values()):
                if box.session == found[1] and box.status == "running":
                    return self.in_session(box, found[2], query, body)
            raise Refusal(410, "sandbox_stopped")
        name, _, action = path.removeprefix("/v2/sandboxes/").partition("/")
        box = self.box(name)
        if action == "fork":
            return self.create(box.body | body, box.snapshot)
        if method == "DELETE":
            if query.get("deleteOrphanSnapshots"):
                box.evict(0)
            return self.destroy(name)
        if method == "PATCH":
            box.body |= body
        elif query.get("resume") == "true" and box.status == "stopped":
            box.start()
        return box.record()

    def in_session(self, box, action, query, body):
        if action == "cmd":
            command = Command(box, body)
            self.commands[command.id] = command
            if "logs" not in query:
                return command.record()
            last = (command.record() for _ in range(1))
            return itertools.chain(
                [{"command": command.record()["command"] | {"exitCode": None}}],
                command.lines(),
                last,
            )
        if action.startswith("cmd/"):
            _, name, verb = action.split("/")
            return self.to_command(self.commands[name], verb, body)
        if action == "extend-timeout":
            box.extended += body["duration"]
            return box.record()
        if action == "network-policy":
            box.policy = body
            return box.record()
        box.stop()
        if action == "stop":
            return box.record()
        assert action == "snapshot", action
        box.jail.snapshot(f"{self.snapshots.name}/{box.snapshot}")
        return {"snapshot": self.stored[box.snapshot], "session": box.record()["session"]}

    def to_command(self, command, verb, body):
        if verb == "logs":
            return command.lines(self.idle)
        assert verb == "stdin", verb
        data = base64.b64decode(body.get("data", ""))
        data = data[command.written - body.get("offset", command.written) :]
        try:
            if data:
                command.running.write(data)
        except BrokenPipeError:
            raise Refusal(400, "command_stdin_unavailable") from None
        command.written += len(data)
        if body.get("close"):
            command.running.close_stdin()
        return {"bytesWritten": command.written}


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def handle_request(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        try:
            if self.headers.get("authorization") != f"Bearer {TOKEN}":
                raise Refusal(403, "forbidden")
            status = 200
            answer = self.server.answer(self.command, url.path, dict(parse_qsl(url.query)), body)
        except Refusal as refusal:
            status, code = refusal.args
            answer = {"error": {"code": code, "message": code}}
        single = isinstance(answer, dict)
        self.send_response(status)
        self.send_header("content-type", "application/json" if single else "application/x-ndjson")
        self.end_headers()
        for value in [answer] if single else answer:
            self.wfile.write(json.dumps(value).encode() + b"\n")

    do_GET = do_POST = do_DELETE = do_PATCH = handle_request

    def log_message(self, *_):
        pass
