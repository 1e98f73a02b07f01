"""The first exchange with a place: what it has, and where our folders are."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer

from anyshell.sandbox.session import quote

from .driver import Facts
from .scripts import READ_SCRIPT, Splitter, Token, as_line, set_mark
from .setup import Setup
from .transport import Channel, Transport

PATIENCE = 60.0
_FIELDS = 7

_SCRIPT = """
export LANG="${{LANG:-$([ -d /System/Library ] && echo en_US.UTF-8 || echo C.UTF-8)}}"
new_folder() {{
  for base; do
    mkdir -m 700 "${{base%/}}/$name" 2>/dev/null && echo "${{base%/}}/$name" && return
  done
  echo "there is no folder to write in: tried $*" >&2; exit 1
}}
temporary() {{ name=$1; new_folder "${{TMPDIR:-/tmp}}" /var/tmp "$HOME" /dev/shm; }}
{enter} || exit
scratch={scratch} || exit
state=$(name=.anyshell-state-{unique}; new_folder /dev/shm "$scratch") || exit
marks=$({{ {probe}; grep -c 'locks  *4242 ' /proc/self/limits; }} 2>/dev/null)
shell=$(command -v bash || command -v sh)
for field in "$(pwd -P)" "$scratch" "$state" "$shell" "$(command -v {python})" "$PATH" "$marks"
do
  {report}
done
{read_script}
"""


@contextmanager
def within_patience(channel: Channel, seconds: float = PATIENCE) -> Iterator[None]:
    """Closes the channel if the block fails or takes too long."""
    timer = Timer(seconds, channel.close)
    timer.daemon = True
    timer.start()
    try:
        yield
    except BaseException:
        channel.close()
        raise
    finally:
        timer.cancel()


def _folder(workdir: str) -> str:
    if workdir == "~" or workdir.startswith("~/"):
        return f'"$HOME"{quote(workdir[1:])}'
    return quote(workdir if workdir.startswith("/") else f"./{workdir}")


def _entering(setup: Setup, known: str | None, unique: str) -> str:
    temporary = f'{{ made=$(temporary anyshell-{unique}) && cd "$made"; }}'
    if setup.workdir is None and known is None:
        return temporary
    folder = _folder(known or setup.workdir or "")
    if setup.workdir is None or setup.temporary:
        return f"cd {folder}"  # if it has gone, a stranger could make another of that name
    enter = f"{{ mkdir -p {folder} && cd {folder}; }}"
    return f"{enter} 2>/dev/null || {temporary}" if setup.or_temporary else enter


def greet(transport: Transport, channel: Channel, setup: Setup, workdir: str | None) -> Facts:
    """Leaves the far shell waiting for a second script. `workdir` is from an earlier greeting."""
    token, unique = Token(), os.urandom(8).hex()
    script = _SCRIPT.format(
        enter=_entering(setup, workdir, unique),
        scratch="/tmp" if transport.private else f"$(temporary anyshell-scratch-{unique})",
        unique=unique,
        probe=set_mark("4242"),
        python=quote(transport.python),
        report=token.print('"$field"'),
        read_script=READ_SCRIPT,
    )
    fields: list[str] = []
    splitter, complaint = Splitter(token), b""
    with within_patience(channel):
        try:
            channel.send(as_line(script))
        except OSError:
            pass  # its complaint says more
        while len(fields) < _FIELDS:
            if (received := channel.receive()) is None:
                said = complaint.decode(errors="replace").strip()
                raise transport.unavailable(said or "its shell did not answer")
            parts = splitter.feed(received[1]) if received[0] == "stdout" else [received[1]]
            fields += [part for part in parts if isinstance(part, str)]
            complaint = b"".join([complaint, *(it for it in parts if isinstance(it, bytes))])[
                -2000:
            ]
    directory, scratch, state, shell, python, path, marks = fields[:_FIELDS]
    # With nine more digits, a mark must still fit in 63 bits.
    tag = str(10**9 + int.from_bytes(os.urandom(8)) % (8 * 10**9))
    leftovers = (state,) if transport.private else (state, scratch)
    return Facts(tag, directory, scratch, state, shell, python, path, marks == "1", leftovers)
