"""Answers the calls of the sandbox's module `host`, with nothing but the runtime's own contract.

A small shell script joins its standard streams to named pipes. A call is a line on the pipe
`calls`: an id and JSON. Its answer is a line on the pipe of that id. What is too long for one
write to a pipe goes through the file `ID.json`, and the line has `-` in its place.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context, copy_context
from threading import BoundedSemaphore, Lock, Thread
from typing import TYPE_CHECKING, Any

from anyshell.errors import SandboxError, Unsupported
from anyshell.sandbox.cancellation import Cancelled, current_scope
from anyshell.sandbox.job import Job
from anyshell.sandbox.running import RunningCommand
from anyshell.sandbox.session import quote

from .declared import Function

if TYPE_CHECKING:
    from anyshell.sandbox.runtime import Runtime, Shell

Guard = Callable[[Function, dict[str, Any], Callable[[dict[str, Any]], Any]], Any]
"""Gets a function, its arguments and a way to go on with the call, and gives the result."""

_RELAY = """
cd {folder} && rm -f calls && mkfifo -m 600 calls && exec 3<>calls || exit
cat <&3 &
exec 3>&-
trap 'kill $! 2>/dev/null' EXIT
printf 'ready %s\\n' "$PYTHONPATH"
while IFS=' ' read -r id answer; do [ -p "$id" ] && printf '%s\\n' "$answer" 1<>"$id"; done
"""
_CALL = re.compile(rb"([0-9a-f]{16}) (.+)")
_ATOMIC = 480
_LARGEST = 64 << 20
_AT_ONCE = 16
_TIME_TO_START = 60.0


class _Caller:
    def __init__(self, context: Context, guard: Guard | None) -> None:
        self.context = context
        self.guard = guard


class Functions:
    def __init__(self, runtime: Runtime, functions: Iterable[Function]) -> None:
        self._runtime = runtime
        self.offered: dict[str, Function] = {}
        for function in functions:
            if self.offered.setdefault(function.name, function) is not function:
                raise ValueError(f"two functions are named {function.name!r}")
        self._name = f".anyshell-host-{os.urandom(6).hex()}"
        self._folder = self._usual_path = ""
        self._relay: RunningCommand | None = None
        self._starting = Lock()
        self._room = BoundedSemaphore(_AT_ONCE)
        self._callers: list[_Caller] = []
        self._last = _Caller(Context(), None)

    @contextmanager
    def serving(self, guard: Guard | None = None) -> Iterator[None]:
        """Around a call that may run Python. A function gets this caller's context and loop.

        What the sandbox says of who is calling cannot be trusted. So each guard of a call under
        way applies and, for a process in the background, that of the last call that had one.
        """
        self._start()
        caller = _Caller(copy_context(), guard)
        self._last = _Caller(caller.context, guard or self._last.guard)
        self._callers.append(caller)
        try:
            yield
        finally:
            self._callers.remove(caller)

    def around(self, execute: Callable[[Job], int]) -> Callable[[Job], int]:
        """`execute` of the runtime or of a shell, for jobs that can import `host`."""

        def served(job: Job) -> int:
            with self.serving():
                if execute == self._runtime.execute:
                    path = self._path(job.env.get("PYTHONPATH", self._usual_path))
                    job.env = {**job.env, "PYTHONPATH": path}
                return execute(job)

        return served

    def _path(self, given: str) -> str:
        others = [it for it in given.split(":") if given and "/.anyshell-host-" not in it]
        return ":".join([self._folder, *others])

    def enter(self, shell: Shell) -> None:
        """Prepares a persistent shell, whose jobs have no variables of their own."""
        self._start()
        folder = quote(self._folder)
        export = f'export PYTHONPATH={folder}"${{PYTHONPATH:+:$PYTHONPATH}}"'
        # A store hands one shell from session to session.
        shell.execute(Job(f'case ":${{PYTHONPATH-}}:" in *:{folder}:*) ;; *) {export};; esac'))

    def close(self) -> None:
        if self._relay is not None:
            self._relay.kill()

    def _start(self) -> None:
        with self._starting:
            if self._relay is not None:
                return
            runtime = self._runtime
            self._folder = f"{runtime.scratch_dir}/{self._name}"
            with open(f"{os.path.dirname(__file__)}/guest.py", encoding="utf-8") as guest:
                described = {name: it.description for name, it in self.offered.items()}
                source = f"{guest.read()}\n_offer({described!a})\n"
            runtime.write(f"{self._folder}/host.py", source.encode())
            job = Job(_RELAY.format(folder=quote(self._folder)), timeout=None, max_output=4096)
            relay = RunningCommand(job, lambda job: job.result(runtime.execute(job)), None, runtime)
            try:
                self._usual_path = self._greeting(relay)
            except BaseException:
                relay.kill()
                raise
            self._relay = relay
            Thread(target=self._listen, args=(relay,), name="anyshell-host", daemon=True).start()

    def _greeting(self, relay: RunningCommand) -> str:
        said = ""
        while not (ready := re.search("(?m)^ready (.*)\n", said)):
            if not (chunks := relay.read(_TIME_TO_START)):
                raise Unsupported(f"functions= needs sh, cat and mkfifo here: {said.strip()}")
            said += "".join(chunk.text for chunk in chunks)
        return ready[1]

    def _listen(self, relay: RunningCommand) -> None:
        held = b""
        with suppress(SandboxError):
            for chunk in relay:
                *lines, held = (held[-_ATOMIC * 2 :] + chunk.data).split(b"\n")
                for call in filter(None, map(_CALL.fullmatch, lines)):
                    self._room.acquire()
                    Thread(target=self._reply, args=(relay, *call.groups()), daemon=True).start()
        self._relay = None  # the next command starts another

    def _reply(self, relay: RunningCommand, name: bytes, request: bytes) -> None:
        file = f"{self._folder}/{name.decode()}.json"
        try:
            try:
                answer = self._answer(self._read(file) if request == b"-" else request)
                if len(answer) > _ATOMIC:
                    self._runtime.write(file, answer)
                    answer = b"-"
            except (Exception, Cancelled) as error:
                answer = _failure(error)
            with suppress(BrokenPipeError):
                relay.write(b"%b %b\n" % (name, answer))
        finally:
            self._room.release()

    def _read(self, file: str) -> bytes:
        request = bytearray()
        for chunk in self._runtime.read(file):
            request += chunk
            if len(request) > _LARGEST:
                raise ValueError(f"the arguments are over {_LARGEST >> 20} MiB")
        return bytes(request)

    def _answer(self, request: bytes) -> bytes:
        from pydantic_core import to_json

        name, positional, keywords = json.loads(request)
        function, callers = self.offered[name], list(self._callers)
        guarded = [it for it in callers if it.guard] or [self._last]
        call: Callable[[dict[str, Any]], Any] = function.call
        for guard in dict.fromkeys(it.guard for it in guarded if it.guard):
            call = _guarded(guard, function, call)
        context = (callers[-1] if callers else self._last).context.copy()
        if len({it.context.get(current_scope) for it in callers} - {None}) != 1:
            context.run(current_scope.set, None)  # whose cancellation should stop it is not known
        try:
            value = context.run(call, function.named(positional, keywords))
        except Exception as error:
            return _failure(error, _LARGEST)
        return to_json([value], inf_nan_mode="constants")


def _guarded(
    guard: Guard, function: Function, call: Callable[[dict[str, Any]], Any]
) -> Callable[[dict[str, Any]], Any]:
    return lambda arguments: guard(function, arguments, call)


def _failure(error: BaseException, longest: int = _ATOMIC // 6) -> bytes:
    """The message, the class's name, and the built-in class that code could catch it by."""
    bases = (it for it in type(error).__mro__ if it.__module__ == "builtins")
    # These take other arguments than a message.
    usable = (it for it in bases if not it.__name__.endswith(("codeError", "Group")))
    base = next(usable).__name__ if isinstance(error, Exception) else "Exception"
    base = "Exception" if base == "BaseException" else base
    return json.dumps([str(error)[:longest], type(error).__name__, base]).encode()
