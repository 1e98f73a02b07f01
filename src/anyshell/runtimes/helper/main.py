"""The helper's life: it serves one connection, and then leaves nothing behind."""

from __future__ import annotations

import os
import signal
import threading
from contextlib import suppress
from typing import Any

from . import descendants, limits, wire
from .files import FileCall, remove_tree
from .gateway import Gateway, Tunnel
from .interpreters import Interpreters
from .loop import Loop
from .programs import Program, Programs, UnknownLanguage
from .title import set_title


class Helper:
    def __init__(self, settings: dict[str, Any], source: int, sink: int) -> None:
        self._settings, self._source = settings, source
        self._loop = Loop(sink)
        self._parser = wire.Parser()
        self._streams: dict[int, Program | FileCall | Tunnel] = {}
        self._gateway = Gateway(self._loop, settings) if settings["gateway"] else None
        if self._gateway:
            settings["env"] = {**self._gateway.env, **settings["env"]}
        self._programs = Programs(self._loop, settings, self._forget)
        self._interpreters = Interpreters(self._programs, settings)
        self._farewell: dict[str, Any] | None = None

    def _forget(self, stream: int) -> None:
        self._streams.pop(stream, None)

    def serve(self) -> None:
        loop = self._loop
        if self._settings["limits"]:
            limits.enforce(loop, *self._settings["limits"])
        if self._settings["guards_memory"]:
            limits.guard_container(loop)
        loop.watch(self._source, self._read)
        loop.send(wire.PING, 0)
        while self._farewell is None:
            loop.step()
        loop.forget(self._source)
        for stream in list(self._streams.values()):
            stream.receive(wire.CANCEL, b"")
        self._interpreters.close()
        if self._gateway:
            self._gateway.close()
        if self._farewell["kill"]:
            self._programs.kill_all()
        for thread in threading.enumerate():
            if thread.daemon:
                thread.join(2)
        _remove(self._settings["leftovers"] + self._farewell["remove"])
        loop.send(wire.GOODBYE, 0)
        loop.hang_up()
        # What stays behind on purpose would die of SIGPIPE without a reader.
        while self._programs.writing and not self._farewell["kill"]:
            loop.step()

    def _read(self) -> None:
        try:
            data = os.read(self._source, wire.LARGEST_FRAME)
        except OSError:
            data = b""
        if not data:
            self._farewell = {"kill": True, "remove": self._settings["abandoned"]}
        for kind, stream, payload in self._parser.feed(data):
            if kind == wire.REQUEST:
                try:
                    self._begin(stream, wire.decode(payload))
                except (OSError, ValueError, RuntimeError, UnknownLanguage) as error:
                    self._forget(stream)
                    self._loop.fail(stream, error)
            elif kind == wire.PING:
                self._loop.send(wire.PING, 0)
            elif kind == wire.GOODBYE:
                self._farewell = wire.decode(payload)
            elif receiver := self._streams.get(stream):
                receiver.receive(kind, payload)

    def _begin(self, stream: int, request: dict[str, Any]) -> None:
        operation = request["operation"]
        if operation == "start":
            self._programs.prepare(request)
            self._streams[stream] = program = Program(self._programs, stream, request)
            self._interpreters.start(program)
        elif operation == "signal":
            self._programs.signal(request)
            self._loop.send(wire.DONE, stream, b"null")
        elif operation == "accept" and self._gateway:
            self._streams[stream] = tunnel = Tunnel(self._loop, stream, self._forget)
            self._gateway.accept(tunnel)
        elif operation in FileCall.OPERATIONS:
            self._streams[stream] = call = FileCall(self._loop, stream, self._settings["workdir"])

            def perform() -> None:
                call.perform(request)
                self._forget(stream)

            threading.Thread(target=perform, daemon=True).start()


def _remove(paths: list[str]) -> None:
    for path in paths:
        with suppress(OSError):
            remove_tree(path)


def _guard(worker: int, settings: dict[str, Any]) -> None:
    """Cleans up after a helper that was killed."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: descendants.send([worker], signal.SIGKILL))
    if os.waitpid(worker, 0)[1]:
        if settings["marks"]:
            descendants.kill(lambda: descendants.marks(settings["tag"]))
        _remove(settings["leftovers"])


def main(settings: dict[str, Any]) -> None:
    set_title(b"anyshell-helper")
    threading.stack_size(1 << 20)
    # Commands inherit what is ignored; and the first process of a jail is deaf to these.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    source, sink = os.dup(0), os.dup(1)
    os.set_blocking(source, True)
    os.set_blocking(sink, True)
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    os.dup2(null, 1)
    os.chdir("/")
    if os.getpid() != 1 and not settings["supervised"] and (worker := os.fork()):
        os.close(source)
        os.close(sink)
        _guard(worker, settings)
    else:
        Helper(settings, source, sink).serve()
    os._exit(0)
