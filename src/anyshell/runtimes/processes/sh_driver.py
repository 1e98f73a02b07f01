"""The driver for a place with only `sh`: each program is a channel of its own."""

from __future__ import annotations

import errno
import os
from collections import deque
from contextlib import suppress
from threading import Lock, Semaphore, Thread
from weakref import WeakSet

from anyshell.errors import SandboxUnavailable, UnknownLanguage
from anyshell.sandbox.execution import to_bytes
from anyshell.sandbox.session import quote

from .driver import Event, Facts, Inbox, Launch, Program, Target, signal_name
from .monitoring import feed
from .scripts import SHELL, Splitter, Token, as_line, set_mark
from .sh_files import ShFiles
from .transport import Channel, Transport

# The records say when the command itself has ended, whatever still holds its output. `drain` goes
# on reading after the channel has closed, so that a server in the background gets no SIGPIPE.
_START = """
refuse() {{ {refusal}; exit; }}
{enter}
{exports}
command -v {program} >/dev/null || refuse program
drain() {{ command -p cat; exec >/dev/null 2>&1; command -p cat; }}
apart=$(command -v setsid || command -pv setsid)
{{ {source} {{
  exec 4>&2 2>/dev/null
  $apart /bin/sh -c {become} sh {argv} {stdin}
  {ended}; {quiet} >&4
}} 2>&1 >&3 3>&- | drain >&2 3>&-; }} 3>&1 | drain
"""
_MARKED = (
    """descendants() {{ grep -l '^Max file locks  *{mark}' /proc/[0-9]*/limits | cut -d/ -f3; }}"""
)
_DESCENDED = """descendants() {{
  ps -A -o pid= -o ppid= -o pgid= | awk -v root={pid} -v spare=' {spare} ' '
  !index(spare, " " $1 " ") {{ parent[$1] = $2; if ($1 == root || $3 == {group}) found[$1] = 1 }}
  END {{
    do {{
      more = 0
      for (pid in parent) if (!(pid in found) && (parent[pid] in found)) more = found[pid] = 1
    }} while (more)
    for (pid in found) print pid
  }}'; }}"""
# All are stopped first, so that none forks out of reach or acts on the death of another.
_KILL = """
seen=' '
while :; do
  new=
  for pid in $(descendants); do
    case $seen in *" $pid "*) ;; *) seen="$seen$pid " new="$new $pid" ;; esac
  done
  [ -n "$new" ] || break
  kill -STOP $new
done
for pid in $seen; do [ $pid = {survivor} ] || kill -KILL $pid; done
"""


class _ShProgram(Program):
    def __init__(
        self, transport: Transport, channel: Channel, token: Token, launch: Launch
    ) -> None:
        self._transport, self._channel, self._launch = transport, channel, launch
        self._splitters = {"stdout": Splitter(token), "stderr": Splitter(token)}
        self._inbox = Inbox()
        self._events: deque[Event] = deque()
        self._wanted = Semaphore(0)
        self._asked = self._released = self._started = False
        self._finished: dict[str, str] = {}
        self._complaint = b""
        Thread(target=self._pump, name="anyshell-receive", daemon=True).start()

    def _pump(self) -> None:
        """Receives only what is asked for. That is back-pressure, and a relay polls no more."""
        try:
            while self._wanted.acquire() and not self._released:
                self._inbox.put(self._channel.receive() or ())
        except Exception as error:
            self._inbox.put(self._transport.unavailable(str(error)))

    def next(self, timeout: float | None) -> Event | None:
        if not self._events:
            if not self._asked and timeout != 0:
                self._asked = True
                self._wanted.release()
            received = self._inbox.get(timeout)
            if not isinstance(received, tuple):
                return None
            self._asked = False
            if not received:
                said = self._complaint.decode(errors="replace").strip()
                raise self._transport.unavailable(said or "the connection to it ended")
            self._take(*received)
        return self._events.popleft() if self._events else None

    def _take(self, stream: str, data: bytes) -> None:
        for part in self._splitters[stream].feed(data):
            if stream in self._finished:
                break
            if isinstance(part, str):
                self._record(stream, *part.partition(" ")[::2])
            elif self._started or stream == "stderr":
                self._events.append(Event("stdout" if stream == "stdout" else "stderr", part))
            if isinstance(part, bytes) and not self._started:
                self._complaint = (self._complaint + part)[-2000:]

    def _record(self, stream: str, word: str, rest: str) -> None:
        launch = self._launch
        if word == "refused" and rest == "program":
            raise UnknownLanguage(f"there is no {launch.argv[0]!r} on this sandbox's PATH")
        if word == "refused":
            number = getattr(errno, rest, errno.EACCES)
            raise OSError(number, os.strerror(number), launch.cwd)
        if not rest.isdecimal():
            raise self._transport.unavailable("its answer is malformed")
        if word == "started":
            self._started = True
            self._events.append(Event("started", number=int(rest)))
        else:
            self._finished[stream] = rest
            if len(self._finished) == 2:
                self._events.append(Event("ended", number=int(self._finished["stdout"])))

    def wake(self) -> None:
        self._inbox.put(None)

    def write(self, data: bytes) -> bool:
        try:
            if not self._released:
                self._channel.send(data)
        except OSError:
            return False
        return not self._released

    def close_input(self) -> None:
        self._channel.close_input()

    def release(self) -> None:
        self._released = True
        self._inbox.put(())
        self._wanted.release()
        self._channel.close()


class ShDriver(ShFiles):
    def __init__(
        self,
        transport: Transport,
        facts: Facts,
        env: dict[str, str],
        keeper: Channel,
        abandoned: list[str],
    ) -> None:
        """The `keeper` is a waiting shell, which cleans up if the client dies."""
        super().__init__(facts)
        self._transport, self._env, self._keeper = transport, env, keeper
        self._closed = False
        self._programs: WeakSet[_ShProgram] = WeakSet()
        self._lock = Lock()
        if transport.resident:
            cleanup = self._cleanup(True, abandoned)
            with suppress(OSError):
                keeper.send(as_line(f"trap '' HUP PIPE; read -r dismissed || {{ {cleanup}\n}}"))
            Thread(target=self._watch_keeper, name="anyshell-keeper", daemon=True).start()
        else:
            keeper.close()

    def _watch_keeper(self) -> None:
        with suppress(SandboxUnavailable):
            while self._keeper.receive():
                pass
        self._let_go()

    def _let_go(self) -> None:
        self._closed = True
        with self._lock:
            programs = list(self._programs)
        for program in programs:
            program.release()
        self._keeper.close(1)

    @property
    def alive(self) -> bool:
        return not self._closed

    def start(self, launch: Launch) -> Program:
        if self._closed:
            raise self._transport.unavailable("the connection to it ended")
        token = Token()
        script = as_line(self._start_script(launch, token))
        program = _ShProgram(self._transport, self._transport.connect(SHELL), token, launch)
        with self._lock:
            self._programs.add(program)
        program.write(script)
        if not launch.input:
            feed(program, to_bytes(launch.code or ""), lambda _: program.release())
        return program

    def _start_script(self, launch: Launch, token: Token) -> str:
        cwd = quote(launch.cwd or self.facts.workdir)
        refuse = (
            f"{{ [ -d {cwd} ] && refuse EACCES; [ -e {cwd} ] && refuse ENOTDIR; refuse ENOENT; }}"
        )
        # A command may have removed or locked the working directory, and later ones must still run.
        repair = f"{{ mkdir -p {cwd} && chmod u+rwx {cwd} && cd {cwd}; }} || " * (not launch.cwd)
        env = {**self._env, **launch.env}
        plain = [name for name in env if name.isascii() and name.isidentifier()]
        odd = [f"{name}={value}" for name, value in env.items() if name not in plain]
        mark = f"{{ {set_mark(launch.mark)}; }} 2>/dev/null; " * self.facts.marks
        has_input = launch.input or launch.code is not None
        return _START.format(
            refusal=token.print('"refused $1"'),
            enter=f"cd {cwd} 2>/dev/null || {repair}{refuse}; unset OLDPWD",
            exports="\n".join(f"export {name}={quote(env[name])}" for name in plain),
            program=quote(launch.argv[0]),
            source="command -p cat 2>/dev/null 3>&- |" * has_input,
            become=quote(mark + token.print('"started $$"') + '; exec "$@" 2>&4 4>&-'),
            argv=" ".join(map(quote, [*["env", "--"] * bool(odd), *odd, *launch.argv])),
            stdin="" if has_input else "</dev/null",
            ended=token.print('"ended $?"'),
            quiet=token.print("'ended 0'"),
        )

    def _family(self, target: Target) -> str:
        if self.facts.marks:
            return _MARKED.format(mark=target.mark)
        spare = " ".join(map(str, target.spare))
        return _DESCENDED.format(
            pid=target.pid, spare=spare, group=-1 if target.is_call else "root"
        )

    def signal(self, target: Target, number: int) -> None:
        name = signal_name(number)
        if name != "KILL":
            script = f"kill -{name} {target.pid} $(descendants | grep -vx {target.pid})"
        elif target.is_call:
            script = f"kill -STOP {target.pid}" + _KILL.format(survivor=target.pid)
            script += f"kill -VTALRM {target.pid}; kill -CONT {target.pid}"
        else:
            script = _KILL.format(survivor=0)
        self._run_apart(f"{self._family(target)}\n{script}")

    def _run_apart(self, script: str) -> None:
        """Unmarked, with as few processes as can be, and not to be cancelled."""
        token, channel = Token(), self._transport.connect(SHELL)
        splitter = Splitter(token)
        try:
            with suppress(OSError):
                channel.send(as_line(f"{{ {script}\n}} 2>/dev/null; {token.print('done')}"))
            channel.close_input()
            while received := channel.receive():
                if received[0] == "stdout" and "done" in splitter.feed(received[1]):
                    return
            raise self._transport.unavailable("the connection to it ended")
        finally:
            channel.close()

    def _cleanup(self, kill: bool, remove: list[str]) -> str:
        folders = " ".join(map(quote, [*self.facts.leftovers, *remove]))
        killing = f"{_MARKED.format(mark=self.facts.tag)}{_KILL.format(survivor=0)}"
        removing = f"rm -rf {folders} || {{ chmod -R u+rwx {folders}; rm -rf {folders}; }}"
        return killing * (kill and self.facts.marks) + removing

    def close(self, *, kill: bool, remove: list[str]) -> None:
        if self._closed:
            return
        self._closed = True
        with suppress(SandboxUnavailable, OSError):
            self._run_apart(self._cleanup(kill, remove))
            if self._transport.resident:
                self._keeper.send(b"\n")
        self._let_go()
