"""Web servers on this machine's loopback, over HTTP, or HTTPS with an authority of their own."""

import functools
import gzip
import json
import os
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import trustme

import anyshell

HOST = "api.example.test"


class Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def reply(self, content, status=200, **headers):
        self.send_response(status)
        for name, value in {**headers, "Content_Length": len(content)}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(content)

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path, self.headers))
        self.server.connections.add(self.client_address)
        if "/to/" in self.path:
            self.reply(b"", 302, Location=unquote(self.path.partition("/to/")[2]))
        elif self.path.endswith("/echo"):
            self.reply(body)
        elif self.path.endswith("/headers"):
            content = gzip.compress(json.dumps(dict(self.headers)).encode())
            self.reply(content, Content_Encoding="gzip")
        elif ".git/" in self.path:
            self.git(body)
        else:
            getattr(SimpleHTTPRequestHandler, "do_HEAD" if self.command == "HEAD" else "do_GET")(
                self
            )

    def git(self, body):
        path, _, query = self.path.partition("?")
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": self.directory,
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        output = subprocess.check_output(["git", "http-backend"], input=body, env=env)
        head, _, content = output.partition(b"\r\n\r\n")
        self.reply(content, **dict(line.split(": ") for line in head.decode().splitlines()))

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer


@contextmanager
def site(folder, *, secure=True, address="127.0.0.1"):
    """It serves `folder`. `policy()` allows what lies under its /v1/."""
    (folder / "v1").mkdir(exist_ok=True)
    (folder / "v1" / "hello").write_text("hello\n")
    with ThreadingHTTPServer((address, 0), functools.partial(Handler, directory=folder)) as server:
        server.folder, server.seen, server.connections = folder / "v1", [], set()
        server.handle_error = lambda *_: None
        server.url = f"http://127.0.0.1:{server.server_port}"
        usual = {}
        if secure:
            authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert(HOST, "127.0.0.1").configure_cert(context)
            authority.cert_pem.write_to_path(folder / "authority.pem")
            server.socket = context.wrap_socket(server.socket, server_side=True)
            server.url = f"https://{HOST}:{server.server_port}"
            usual = {"ca_file": folder / "authority.pem", "private": HOST}

        def policy(allow=f"{server.url}/v1/", **options):
            options = {"resolver": lambda host, port: ["127.0.0.1"], **usual, **options}
            return anyshell.NetworkPolicy(allow, **options)

        server.policy = policy
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
