"""A session's directory, variables and functions as data, and back again, in any shell."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
from typing import NamedTuple
from weakref import WeakKeyDictionary

from anyshell.errors import SandboxError

from .job import Job
from .runtime import Runtime, Shell
from .trees import is_within

_BASH_DUMP = r"""
trap - DEBUG ERR RETURN; unset -f compgen declare mapfile
printf '%s\0' options "$__flags" "$__options"
mapfile -t __names <<< "$(compgen -v)"
for __name in "${__names[@]}"; do
  printf '%s\0' variable "$__name"; declare -p "$__name"; printf '\0'
  printf '%s\0' value "$__name" "${!__name}"
done
mapfile -t __names <<< "$(compgen -A function)"
for __name in "${__names[@]}"; do
  [ -z "$__name" ] || { printf '%s\0' function "$__name"; declare -f -- "$__name"; printf '\0'; }
done
printf '%s\0' setting exported-functions; declare -Fx; printf '\0'
printf '%s\0' setting aliases; alias -p; printf '\0'
"""
# Fields end in NUL, and come three to a record. It runs in a subshell so as to change nothing.
_DUMP = r"""
__options=$(set +o; shopt -p); __flags=$-; set +aefuvx; unset -f printf
printf '%s\0' directory '' "$PWD" setting umask "umask $(umask)"
if [ -z "$BASH_VERSION" ]; then
  printf '%s\0' sh '' "$(set)" exports '' "$(export -p)"
else
  command eval @BASH@
fi
""".replace("@BASH@", shlex.quote(_BASH_DUMP))  # sh cannot even parse it
_SHELLS_OWN = re.compile(
    r"BASH\w*|COMP_\w+|EPOCH\w+|HIST(CMD|FILE)|__(options|flags|names?)|__anyshell\w*"
    r"|_|COLUMNS|DIRSTACK|E?UID|FUNCNAME|GROUPS|LINENO|LINES|OLDPWD|PIPESTATUS|PPID|PWD|S?RANDOM"
    r"|SECONDS|SHELLOPTS|SHLVL"
)
_VARIABLES = ("plain", "exported", "variable")

Records = dict[tuple[str, str], str]
_new_shells: WeakKeyDictionary[Runtime, Records] = WeakKeyDictionary()
"""How a shell begins in each sandbox."""


class ShellState(NamedTuple):
    """How a session differs from a new one, so the sandbox's `env` and its secrets stay out."""

    directory: str
    """Relative to the working directory, if it is inside it."""
    variables: dict[str, str]
    exported: list[str]
    statements: list[str]
    """Bash for the rest: options, arrays, functions and aliases."""

    def script(self, workdir: str) -> str:
        lines = [f"cd -- {shlex.quote(posixpath.join(workdir, self.directory))}"]
        lines += [f"{name}={shlex.quote(value)}" for name, value in self.variables.items()]
        lines += [f"export {name}" for name in self.exported]
        # Each stands alone: a folder may be gone, and plain sh knows no arrays.
        lines += self.statements
        return "".join(f"\\command eval {shlex.quote(line)} 2>/dev/null || :; " for line in lines)

    def open_shell(self, runtime: Runtime) -> Shell:
        shell = runtime.open_shell()
        shell.execute(Job(self.script(runtime.workdir)))
        return shell


def capture(runtime: Runtime, shell: Shell, spill: Job) -> ShellState:
    """Output of background jobs that turns up meanwhile goes to `spill`."""
    if (before := _new_shells.get(runtime)) is None:
        fresh = runtime.open_shell()
        try:
            if runtime.functions is not None:
                runtime.functions.enter(fresh)
            before = _new_shells[runtime] = _dump(runtime, fresh, Job(""))
        finally:
            fresh.close()
    now = _dump(runtime, shell, spill)
    directory = now.pop(("directory", ""))
    if is_within(directory, runtime.workdir):
        directory = posixpath.relpath(directory, runtime.workdir)
    changed = {key: text for key, text in now.items() if before.get(key) != text}
    names = {name for kind, name in now if kind in _VARIABLES}
    statements = [
        f"unset {name}" for kind, name in before if kind in _VARIABLES and name not in names
    ]
    # Syntax options go before the functions that need them, and `set -e` and `-x` last.
    for wanted in ("shopt", "variable", "function", "setting", "set"):
        statements += [text for (kind, _), text in changed.items() if kind == wanted]
    return ShellState(
        directory,
        {name: text for (kind, name), text in changed.items() if kind in ("plain", "exported")},
        [name for kind, name in changed if kind == "exported"],
        statements,
    )


def _dump(runtime: Runtime, shell: Shell, job: Job) -> Records:
    path = f"{runtime.scratch_dir}/.anyshell-state-{os.urandom(8).hex()}"
    runtime.write(path, b"")
    try:
        job.command = f"{{ ({_DUMP}) >|{shlex.quote(path)} || :; }} 2>/dev/null"
        shell.execute(job)
        fields = os.fsdecode(b"".join(runtime.read(path))).split("\0")
    finally:
        runtime.remove(path)
    if fields[0] != "directory":
        raise SandboxError("the session's shell did not report its state")
    records: Records = {}
    for kind, name, text in zip(*[iter(fields)] * 3, strict=False):
        if kind == "options":
            records |= _options(name, text)
        elif kind == "sh":
            records |= {("plain", name): value for name, value in _assignments(text)}
        elif kind == "exports":
            for name, value in _assignments(text):
                records.pop(("plain", name), None)
                records["exported", name] = value
        elif kind == "value":
            flags = records["variable", name].partition(" ")[2][:3]
            if simple := {"-- ": "plain", "-x ": "exported"}.get(flags):
                del records["variable", name]
                records[simple, name] = text
        else:
            records[kind, name] = text if kind == "directory" else text.rstrip("\n")
    return {
        (kind, name): text
        for (kind, name), text in records.items()
        if not (name and _SHELLS_OWN.fullmatch(name) and (kind in _VARIABLES or name[0] == "_"))
    }


def _options(flags: str, listing: str) -> Records:
    lines = [line.split() for line in listing.splitlines()]
    records = {(words[0], words[2]): " ".join(words) for words in lines if len(words) == 3}
    # A command substitution turns errexit off, so the listing cannot show it.
    records["set", "errexit"] = "set -o errexit" if "e" in flags else "set +o errexit"
    return records


def _assignments(listing: str) -> list[tuple[str, str]]:
    pairs = (word.partition("=") for word in shlex.split(listing))
    return [(name, value) for name, equals, value in pairs if equals and name.isidentifier()]
