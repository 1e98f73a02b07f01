"""What is fuzzed: by scripts/fuzz.py with coverage, and by test_fuzzing.py with fixed seeds.

A target takes bytes, and raises if they make anyshell misbehave.
"""

import functools
import hashlib
import io
import logging
import os
import re
import tarfile
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

import anyshell
from anyshell import syntax
from anyshell.runtimes.helper import wire
from anyshell.runtimes.processes.connection import Connection
from anyshell.runtimes.processes.driver import Launch
from anyshell.runtimes.processes.helper_driver import HelperDriver
from anyshell.runtimes.processes.transport import Channel
from tests.hardening.corpus import FILES, TESTS, scripts

TIMEOUT = 0.25
GRACE = 2.0


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: Callable[[], list[bytes]]
    covers: tuple[str, ...]
    """The modules and packages under src/anyshell whose branches guide the fuzzer."""


class _Crashes(logging.Handler):
    """The kernel logs the exception behind each "internal error"."""

    def __init__(self):
        super().__init__()
        self.errors = []

    def emit(self, record):
        if record.exc_info:
            self.errors.append(record.exc_info[1])

    def __enter__(self):
        logger = logging.getLogger("anyshell")
        self._before = logger.level, logger.propagate, threading.excepthook
        logger.setLevel(logging.DEBUG)
        logger.propagate = False
        logger.addHandler(self)
        threading.excepthook = lambda failure: self.errors.append(failure.exc_value)

    def __exit__(self, *_):
        logger = logging.getLogger("anyshell")
        logger.removeHandler(self)
        level, logger.propagate, threading.excepthook = self._before
        logger.setLevel(level)
        if self.errors:
            raise self.errors[0]


@functools.cache
def _pattern_sandbox():
    return anyshell.open(
        files=FILES, limits=anyshell.Limits(memory=128 << 20, disk=32 << 20), in_process=True
    )


def _text(data):
    return data.decode("utf-8", "surrogateescape")


def _run(script, subject=b""):
    """Runs `script` with `subject` both in $S and in the file `subject`."""
    with _Crashes(), _pattern_sandbox().fork() as box:
        box.write_bytes("subject", subject)
        env = {"S": _text(subject.replace(b"\0", b""))}
        began = time.process_time()
        box.run(script, env=env, timeout=TIMEOUT, max_output=1000)
        if (spent := time.process_time() - began) > TIMEOUT + GRACE:
            raise TimeoutError(f"it computed for {spent:.1f} s")


def _running(script):
    return functools.partial(_run, script)


def _bash(data):
    syntax.is_complete(_text(data))
    with suppress(syntax.ParseError):
        syntax.inspect(_text(data))
    _run(_text(data))


def _quoted_after(programs, *areas):
    """The first single-quoted argument of each use of `programs` in the tests."""
    use = re.compile(rf"\b(?:{programs}) (?:-[^ ']*(?:'[^']*')? |[\w=]+ )*'([^']+)'")
    return [found.encode() for script in scripts(*areas) for found in use.findall(script)]


def _commands_of(*areas):
    return [part.encode() for script in scripts(*areas) for part in script.split("; ")]


def _arithmetic_seeds():
    return [it.encode() for it in re.findall(r"\(\((.+?)\)\)", "\n".join(scripts("bash")))]


def _patch_seeds():
    made = [f"diff {form} a b" for form in ("", "-u", "-c", "-e", "-U0", "-C1")]
    made += ["diff -ruN x y", "diff -rcN y x", "diff -u poem t"]
    with _pattern_sandbox().fork() as box:
        seeds = [box.run(command).stdout_bytes for command in made]
    git = b"diff --git a/a b/z\nold mode 100644\nnew mode 100755\nrename from a\nrename to z\n"
    link = b"diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+a\n"
    return [*seeds, git, link, b"Index: a\nPrereq: one\n" + seeds[1]]


_CHECKSUM = "anyshell.sha256"


def _resealed(data):
    """With its tar checksums and its digest made right, so that damage gets past them."""
    blocks = [bytearray(data[start : start + 512]) for start in range(0, len(data), 512)]
    for block in blocks:
        if len(block) == 512 and block[257:262] == b"ustar":
            block[148:156] = b" " * 8
            block[148:156] = b"%06o\0 " % sum(block)
    body = b"".join(blocks)
    body += bytes(-len(body) % 512)
    member = tarfile.TarInfo(_CHECKSUM)
    member.size = 64
    digest = hashlib.sha256(body).hexdigest().encode()
    return body + member.tobuf() + digest.ljust(1536, b"\0")


def _snapshot(data):
    with _Crashes(), tempfile.NamedTemporaryFile() as file, _pattern_sandbox().fork() as box:
        file.write(_resealed(data))
        file.flush()
        try:
            box.restore(file.name)
        except (anyshell.SnapshotError, anyshell.Conflict):
            assert box.read_text("a") == FILES["a"], "a refused snapshot changed the sandbox"
        else:
            box.session().run("ls -lR", timeout=TIMEOUT)
        assert box.list_dir("/opt") == box.list_dir("/mnt") == []


def _snapshot_seeds():
    with tempfile.TemporaryDirectory() as folder, anyshell.open(files={"a": "1"}) as box:
        paths = [Path(folder, "whole"), Path(folder, "changes")]
        box.session().run("mkdir d; cd d; ln ../a h; ln -s ../a s; export A=1; f() { :; }")
        box.snapshot(paths[0])
        box.snapshot(paths[1], changes_only=True)
        stored = [path.read_bytes() for path in [*paths, *TESTS.glob("sandbox/snapshot-*.tar")]]
    ends = [tarfile.TarFile(fileobj=io.BytesIO(it)).getmember(_CHECKSUM).offset for it in stored]
    return [whole[:end] for whole, end in zip(stored, ends, strict=True)]


class _Replay(Channel):
    """A helper that answers the first request with given bytes, and then dies."""

    def __init__(self, answer):
        self._answers, self._output = [answer], SimpleQueue()

    def send(self, data):
        if self._answers:
            self._output.put(("stdout", self._answers.pop()))
            self._output.put(None)

    def receive(self):
        return self._output.get()

    def close_input(self):
        pass

    def close(self, patience=0):
        self._output.put(None)


def _follow(driver):
    program = driver.start(Launch(["true"], "1"))
    while (event := program.next(1)) is None or event.kind != "ended":
        pass


def _download(driver):
    from anyshell.sandbox import host_tree

    with tempfile.TemporaryDirectory() as folder:
        try:
            host_tree.write_tree(f"{folder}/a/b/inside", driver.read_tree("/"))
        finally:
            assert os.listdir(folder) in ([], ["a"]), "a download left its folder"


_REQUESTS = (
    _follow,
    _download,
    lambda driver: driver.stat("/f", True),
    lambda driver: driver.list_dir("/"),
    lambda driver: b"".join(driver.read("/f")),
    lambda driver: driver.write("/f", b"data"),
)


def _frames(data):
    """A digit picks the request. Then comes a frame a line, its kind in hex first, or raw bytes."""
    answer = b"".join(
        wire.frame(int(line[:1], 16), 1, line[1:]) if re.match(rb"[0-9a-f]", line) else line
        for line in data[1:].split(b"\n")
    )
    with _Crashes():
        connection = Connection(_Replay(answer), anyshell.SandboxUnavailable)
        try:
            _REQUESTS[sum(data[:1]) % len(_REQUESTS)](HelperDriver(None, connection))
        except (anyshell.SandboxError, OSError):
            pass
        except ValueError as error:
            if type(error) is not ValueError:  # a helper may answer with a plain one
                raise
        finally:
            connection.fail("done")


def _frame_seeds():
    folder = b'4["", "directory", 493, 5, 0, ""]\n'
    members = b'4["f", "file", 420, 5, 2, ""]\n2hi\n4["s", "symlink", 511, 5, 0, "f"]\n'
    return [
        b'0812\n2out\n3err\n6100\n9[0, ""]',
        b"1" + folder + members + b'4["h", "hardlink", 420, 5, 0, "f"]\n9null',
        b"29[33188, 5, 1.5]",
        b'32[["f", 33188, 5, 1.5]]\n9null',
        b"42data\nb\n9null",
        b'5a["OSError", 2, "No such file", "/f"]',
        b'0a["UnknownLanguage", null, "ruby", null]\nc',
    ]


_REGEX_USES = """
for dialect in -G -Ei -Pw -Eo; do grep $dialect -e "$S" poem; done; rg -o -e "$S" poem
[[ 'the cat' =~ $S ]]; [[ 'the cat' == $S ]]; x=abcabc; : "${x//$S/-}" "${x%$S}"
awk 'BEGIN { r = ENVIRON["S"] } { gsub(r, "<&>"); split($0, parts, r) }' poem
jq -R '[match(env.S; "g")]' poem; find . -regex "$S"
"""
_COMMANDS = "virtual/commands"

TARGETS = {
    "bash": Target(
        _bash,
        lambda: [it.encode() for it in scripts("bash")] + _commands_of("bash"),
        ("syntax", "virtual/bash", "virtual/formatting"),
    ),
    "arithmetic": Target(
        _running('a=(1 2 x); x=3 y=x+1; declare -A h; (eval ": \\$(($S))"); let "$S"; : ${a[S]}'),
        _arithmetic_seeds,
        ("syntax/arithmetic.py", "virtual/bash/arithmetic.py"),
    ),
    "regex": Target(
        _running(_REGEX_USES),
        lambda: _quoted_after("grep|rg|-regex|-name", "grep", "rg", "find"),
        ("virtual/patterns",),
    ),
    "sed": Target(
        _running("sed -f subject poem nums; sed -Ens -f subject poem t"),
        lambda: _quoted_after("sed", "sed"),
        (f"{_COMMANDS}/search/sed",),
    ),
    "awk": Target(
        _running("awk -f subject t poem"),
        lambda: _quoted_after("awk", "awk"),
        (f"{_COMMANDS}/languages/awk",),
    ),
    "jq": Target(
        _running("jq -c -f subject data.json"),
        lambda: _quoted_after("jq", "commands"),
        (f"{_COMMANDS}/data/jq",),
    ),
    "patch": Target(
        _running("patch -f a subject; patch -ftR -p1 < subject; patch -p0 --merge -l < subject"),
        _patch_seeds,
        (f"{_COMMANDS}/changes/patch",),
    ),
    "commands": Target(
        lambda data: _run(_text(data)),
        lambda: _commands_of(),
        ("virtual/options.py", "virtual/dates", "virtual/formatting", "virtual/kernel"),
    ),
    "snapshots": Target(
        _snapshot,
        _snapshot_seeds,
        ("sandbox/workspace", "sandbox/tar_tree.py", "sandbox/shell_state.py", "sandbox/trees.py"),
    ),
    "frames": Target(
        _frames,
        _frame_seeds,
        ("runtimes/helper/wire.py", "runtimes/processes", "sandbox/host_tree.py"),
    ),
}
