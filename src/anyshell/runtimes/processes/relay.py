"""Byte pipes to a far program, out of nothing but a way to run a script and see its text.

The program runs in the background, with its input and output in numbered files of a spool folder.
Each script is short and returns within about a second, so nothing needs to run at the same time.
"""

from __future__ import annotations

import os
import re
from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Lock

from anyshell.errors import SandboxUnavailable
from anyshell.sandbox.results import Stream
from anyshell.sandbox.session import quote

from .transport import Channel

_FILES_AHEAD = 64
# `feed` is woken through a FIFO. `spool` waits while the client is behind.
_RUNNER = f"""
d=$1; shift; trap '' HUP; cd "$d" || exit
feed() {{ while read -r name && [ "$name" != end ]; do cat "$name" && rm "$name" || break; done; }}
spool() {{
  n=0
  while dd bs=65536 count=1 of=$1 && [ -s $1 ] && mv $1 $1.$n; do
    n=$((n + 1))
    while [ -e $1.$((n - {_FILES_AHEAD})) ]; do sleep 0.02; done
  done
}}
{{ feed <&6 | {{ trap - HUP; cd "$OLDPWD"; "$@" 6<&-; echo end >&6; }} 2>&1 >&3 3>&- |
  spool err; }} 3>&1 | spool out
: >ended
"""
# `&` would make the program deaf to SIGINT. The second setsid, being a group's leader, forks.
_START = """
(umask 077; mkdir -p "$d" && mkfifo "$d/bell") || exit
exec 6<>"$d/bell"
if command -v setsid; then setsid setsid sh -c {runner} sh "$d" {argv}
else set -m; sh -c {runner} sh "$d" {argv} & fi </dev/null >/dev/null 2>&1
"""
_SEND = """
base64 -d >"$d/in.{number}" <<'.' || exit
{data}
.
echo in.{number} 1<>"$d/bell"
"""
# With output in hand it lingers a little, so that a short command needs one script in all.
_POLL = """
cd "$d" || exit
turns=0 linger=4 ended=
until [ -e ended ] && ended=yes || [ $turns -ge 60 ] || [ $linger = 0 ]; do
  if [ -e out.{out} ] || [ -e err.{err} ]; then linger=$((linger - 1)); sleep 0.003
  elif [ $turns -lt 20 ]; then sleep 0.003; else sleep 0.025; fi
  turns=$((turns + 1))
done
take() {{
  n=$2 files=
  while [ -e $1.$n ] && [ $n -lt $(($2 + {most})) ]; do files="$files $1.$n" n=$((n + 1)); done
  [ ! -e $1.$n ] || ended=
  echo "<$1 $n>"; [ -z "$files" ] || {{ cat $files | base64; rm $files; }}
}}
take out {out}; take err {err}; echo "<end $ended>"
"""
_ANSWER = re.compile(r"<out (\d+)>([^<]*)<err (\d+)>([^<]*)<end (\w*)>")


class Relay:
    """`execute` runs a script in sh and returns its output, or raises `SandboxUnavailable`."""

    def __init__(
        self, execute: Callable[[str], str], longest_script: int, most_output: int
    ) -> None:
        self._execute = execute
        self.piece = max((longest_script - 8000) * 3 // 4, 1000)
        self.files_at_once = max(most_output // 180_000, 1)
        self._name = f".anyshell-relay-{os.urandom(8).hex()}"
        self._finished: deque[str] = deque()

    def connect(self, argv: list[str]) -> Channel:
        return _RelayedChannel(self, argv)

    def run(self, folder: str, script: str) -> str:
        """Spools that are finished with are removed on the way."""
        finished: list[str] = []
        with suppress(IndexError):
            while len(finished) < 50:
                finished.append(self._finished.popleft())
        tidy = "".join(f'rm -rf "$root/{name}"\n' for name in finished)
        root = "[ -w /dev/shm ] && root=/dev/shm || root=${TMPDIR:-/tmp}"
        return self._execute(f"{root}; root=$root/{self._name}; d=$root/{folder}\n{tidy}{script}")

    def finish(self, folder: str) -> None:
        self._finished.append(folder)

    def close(self) -> None:
        ring = 'for bell in "$root"/*/bell; do [ ! -p "$bell" ] || echo end 1<>"$bell"; done'
        with suppress(SandboxUnavailable):
            self.run("", f'{ring}; rm -rf "$root"')


class _RelayedChannel(Channel):
    """Input waits for the next poll, unless there is much of it or a poll is under way."""

    def __init__(self, relay: Relay, argv: list[str]) -> None:
        self._relay = relay
        self._folder = os.urandom(6).hex()
        self._start = _START.format(runner=quote(_RUNNER), argv=" ".join(map(quote, argv)))
        self._lock = Lock()
        self._unsent = bytearray()
        self._pieces = 0
        self._input_ends = self._input_ended = self._polling = self._ended = self._closed = False
        self._next = {"out": 0, "err": 0}
        self._received: deque[tuple[Stream, bytes]] = deque()

    def _sending(self) -> str:
        """With the lock held: the script that sends the next piece of input."""
        script, self._start = self._start, ""
        if piece := self._unsent[: self._relay.piece]:
            del self._unsent[: len(piece)]
            self._pieces += 1
            script += _SEND.format(number=self._pieces, data=b64encode(piece).decode())
        if self._input_ends and not self._unsent and not self._input_ended:
            self._input_ended = True
            script += 'echo end 1<>"$d/bell"\n'
        return script

    def _flush(self) -> None:
        while len(self._unsent) > self._relay.piece or self._polling:
            if self._closed or not (script := self._sending()):
                return
            self._relay.run(self._folder, script)

    def send(self, data: bytes) -> None:
        with self._lock:
            if self._ended or self._closed:
                raise BrokenPipeError
            self._unsent += data
            self._flush()

    def close_input(self) -> None:
        with self._lock:
            self._input_ends = True
            self._flush()

    def receive(self) -> tuple[Stream, bytes] | None:
        while not (self._received or self._ended or self._closed):
            poll = _POLL.format(**self._next, most=self._relay.files_at_once)
            with self._lock:
                sending = self._sending()
                if sending:  # with the lock held, so that later input cannot overtake it
                    self._take(self._relay.run(self._folder, sending + poll))
                    continue
                self._polling = True
            try:
                self._take(self._relay.run(self._folder, poll))
            finally:
                self._polling = False
        return self._received.popleft() if self._received else None

    def _take(self, text: str) -> None:
        if (answer := _ANSWER.search(text)) is None:
            raise SandboxUnavailable("the output of a script was cut short or altered")
        self._next = {"out": int(answer[1]), "err": int(answer[3])}
        output: list[tuple[Stream, str]] = [("stdout", answer[2]), ("stderr", answer[4])]
        self._received += [(stream, b64decode(data)) for stream, data in output if data.strip()]
        self._ended = bool(answer[5])

    def close(self, patience: float = 0) -> None:
        if self._closed:
            return
        self._closed = True
        if not (self._start or self._input_ended or self._ended):
            # Without its end, the input's reader would wait for ever.
            with suppress(SandboxUnavailable):
                self._relay.run(self._folder, 'echo end 1<>"$d/bell" || :')
        self._relay.finish(self._folder)
