"""What comes back from a sandbox is untrusted, however it is cut up or made up."""

import json
import queue
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

import anyshell
from anyshell.runtimes.helper import wire
from anyshell.runtimes.processes import scripts
from anyshell.runtimes.processes.connection import Connection
from anyshell.runtimes.processes.driver import Facts, Launch
from anyshell.runtimes.processes.helper_driver import HelperDriver
from anyshell.runtimes.processes.transport import Channel
from anyshell.sandbox import host_tree
from anyshell.sandbox.session import quote

kinds = st.integers(wire.REQUEST, wire.GOODBYE)
values = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from(["", "file", "directory", "../x"]),
    lambda inner: st.lists(inner, max_size=6),
)
payloads = st.binary(max_size=20) | values.map(lambda value: json.dumps(value).encode())


def cut(data, places):
    places = sorted(place % (len(data) + 1) for place in places)
    return [data[start:end] for start, end in zip([0, *places], [*places, None], strict=True)]


@given(st.lists(st.tuples(kinds, st.integers(0, 2**32 - 1), st.binary())), st.lists(st.integers()))
def test_frames_survive_any_cutting(frames, places):
    parser = wire.Parser()
    pieces = cut(b"".join(wire.frame(*frame) for frame in frames), places)
    assert [frame for piece in pieces for frame in parser.feed(piece)] == frames


@given(
    st.lists(st.binary() | st.sampled_from([b"\x1e", b"\0", "", "word"])), st.lists(st.integers())
)
def test_records_are_found_amid_any_output(parts, places):
    token = scripts.Token()
    splitter = scripts.Splitter(token)
    data = b"".join(
        it if isinstance(it, bytes) else token.bytes + it.encode() + b"\0" for it in parts
    )
    found = [part for piece in cut(data, places) for part in splitter.feed(piece)]
    found.append(splitter.flush())
    for kind in (bytes, str):
        pick = lambda items: [it for it in items if isinstance(it, kind)]  # noqa: E731, B023
        assert kind().join(pick(found)) == kind().join(pick(parts))
    assert sum(isinstance(it, str) for it in found) == sum(isinstance(it, str) for it in parts)


@given(st.binary().map(lambda data: data.replace(b"\0", b"")))
def test_any_text_reaches_a_far_shell_unchanged(data):
    line = scripts.as_line(f"printf %s {quote(data.decode('utf-8', 'surrogateescape'))}; cat")
    assert subprocess.run(scripts.SHELL, input=line + b"rest", capture_output=True).stdout == (
        data + b"rest"
    )


class Liar(Channel):
    """Answers the first request with given frames, and hangs up."""

    def __init__(self, frames):
        self.frames, self.output = frames, queue.SimpleQueue()

    def send(self, data):
        for kind, payload in self.frames:
            self.output.put(("stdout", wire.frame(kind, 1, payload)))
        self.output.put(None)

    def receive(self):
        return self.output.get()

    def close_input(self):
        pass

    def close(self, patience=0):
        self.output.put(None)


def lied_to(frames):
    facts = Facts("1" * 10, "/w", "/tmp", "/tmp", "/bin/sh", "", "/bin", False, ())
    return HelperDriver(facts, Connection(Liar(frames), anyshell.SandboxUnavailable))


def follow(agent):
    program = agent.start(Launch(["true"], "1"))
    while (event := program.next(None)) is None or event.kind != "ended":
        pass


@pytest.mark.parametrize(
    "call",
    [
        follow,
        lambda agent: agent.stat("/f", True),
        lambda agent: agent.list_dir("/f"),
        lambda agent: [list(entry.chunks) for entry in agent.read_tree("/f")],
    ],
)
@given(frames=st.lists(st.tuples(kinds, payloads), max_size=4))
def test_nonsense_from_a_helper_is_a_typed_error(call, frames):
    try:
        call(lied_to(frames))
    except (anyshell.SandboxError, OSError):
        pass


def test_a_helper_cannot_flood_the_client():
    agent = lied_to([(wire.DATA, bytes(wire.CHUNK))] * 100)
    agent.start(Launch(["true"], "1"))
    assert agent._connection._over.wait(30)
    assert "more than it was asked for" in agent._connection.failure
    with pytest.raises(ValueError, match="malformed"):
        wire.Parser(wire.LARGEST_FRAME).feed(wire.HEADER.pack(wire.DATA, 1, 1 << 31))


@pytest.mark.parametrize("path", ["../outside", "link/outside"])
def test_a_helper_cannot_write_outside_a_download(path, tmp_path):
    members = [["", "directory"], ["link", "symlink"], [path, "file"]]
    frames = [(wire.ENTRY, wire.encode([*member, 0o755, 0, 0, ".."])) for member in members]
    entries = lied_to([*frames, (wire.DONE, b"null")]).read_tree("/w")
    with pytest.raises((anyshell.SandboxUnavailable, ValueError)):
        host_tree.write_tree(str(tmp_path / "download"), entries)
    assert not (tmp_path / "outside").exists()
