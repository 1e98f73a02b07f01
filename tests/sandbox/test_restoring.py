"""Restoring spares a host's files, and snapshots and writes stream."""

import gzip
import io
import os
import subprocess
import sys
import time

import pytest

import anyshell
from anyshell import Conflict, Mount, SnapshotError, Unsupported
from tests.runtimes.services import open_on
from tests.sandbox.folders import fill, mount, texts

SAVED = {"n": "new", "d/n": "new"}
KILLED = """
import os, sys, anyshell
box = anyshell.open(mounts=[anyshell.Mount(sys.argv[1], mode="read-write")], in_process=True)
steps = iter(range(int(sys.argv[3])))
def audit(event, _):
    if event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir") and next(steps, None) is None:
        os._exit(9)
sys.addaudithook(audit)
box.restore(sys.argv[2], delete_host_files=True)
"""


@pytest.fixture
def saved(tmp_path):
    with anyshell.open(files=SAVED) as box:
        box.snapshot(tmp_path / "saved.tar")
    return tmp_path / "saved.tar"


def in_place(runtime, root):
    if runtime == "local":
        return anyshell.open("local", workdir=root)
    return open_on(runtime, mounts=[Mount(root, mode="read-write")])


@pytest.mark.parametrize("runtime", ["memory", "jail", "local"])
def test_restore_deletes_a_hosts_files_only_when_told_to(runtime, repo, saved, tmp_path):
    before = texts(repo)
    with in_place(runtime, repo) as box:
        with pytest.raises(Unsupported, match="delete_host_files=True"):
            box.restore(saved)
        assert texts(repo) == before
        box.restore(saved, delete_host_files=True)
    (tmp_path / "empty").mkdir()
    with in_place(runtime, tmp_path / "empty") as box:
        box.restore(saved)
    assert texts(repo) == texts(tmp_path / "empty") == SAVED


def test_a_killed_restore_is_finished_or_undone_by_the_next_use(saved, tmp_path):
    old, outcomes = {"a": "old", "d/b": "old", "z": "old"}, set()
    for step in range(1, 100, 2):
        root = fill(tmp_path / str(step), old)
        status = subprocess.run([sys.executable, "-c", KILLED, root, saved, str(step)]).returncode
        fill(root, {"later": "the person's"})
        (in_place("local", root) if step % 4 == 1 else mount("memory", root)).close()
        files = texts(root)
        assert files.pop("later") and files in (old, SAVED)
        assert not any(name.startswith(".anyshell") for name in os.listdir(root))
        outcomes.add(files == old)
        if status != 9:
            break
    assert (status, outcomes) == (0, {False, True})


def test_a_stage_that_came_with_the_folder_moves_none_of_its_files(repo):
    before = texts(repo)
    fill(repo, {".anyshell-restore/filling": ""})
    (repo / ".anyshell-restore/new").symlink_to("../src")
    mount("memory", repo).close()
    assert texts(repo) == before


def test_an_old_snapshot_does_not_overwrite_the_hosts_later_work(runtime, repo, tmp_path):
    with mount(runtime, repo) as box:
        box.run("echo agent >> old.txt")
        box.snapshot(tmp_path / "monday.tar")
    time.sleep(0.02)
    fill(repo, {"README.md": "tuesday", "notes": "tuesday"})
    with mount(runtime, repo) as box:
        box.restore(tmp_path / "monday.tar")
        with pytest.raises(Conflict) as caught:
            box.changes().apply()
        assert caught.value.paths == ["README.md", "notes"]
        box.changes().only("old.txt").apply()
    assert (repo / "old.txt").read_text() == "old\nagent\n"


def test_snapshots_go_through_file_objects_that_cannot_seek(box):
    box.session().run("echo 1 > a; ln a b; stage=review")
    with gzip.open(packed := io.BytesIO(), "wb") as file:
        box.snapshot(file)
    with anyshell.open() as other:
        data = gzip.decompress(packed.getvalue())
        with pytest.raises(SnapshotError, match="max_size"):
            other.restore(io.BytesIO(data), max_size=1000)
        reading, writing = os.pipe()
        with open(writing, "wb") as file:
            file.write(data)
        with open(reading, "rb") as file:
            other.restore(file)
        assert other.session().run("echo $stage; stat -c %h b").stdout == "review\n2\n"


@pytest.mark.parametrize("runtime", ["memory", "jail"])
def test_write_bytes_streams_and_a_failure_leaves_the_old_content(runtime):
    def failing():
        yield b"half"
        raise ConnectionResetError

    with open_on(runtime) as box:
        box.write_bytes("d/big", io.BytesIO(bytes(3 << 20)))
        box.run("echo old > f; chmod 750 f; ln -s f soft; cp f one; ln one two")
        pytest.raises(ConnectionResetError, box.write_bytes, "f", failing())
        assert box.read_text("f") == "old\n"
        box.write_bytes("soft", [b"a", bytearray(b"b"), b"", b"c\n"])
        box.write_bytes("one", iter([b"linked\n"]))
        shown = box.run("cat f two; stat -c %a f; wc -c < d/big; ls -A").stdout
        assert shown.split() == ["abc", "linked", "750", "3145728", "d", "f", "one", "soft", "two"]
        pytest.raises(IsADirectoryError, box.write_bytes, "d", [b"x"])
        pytest.raises(TypeError, box.write_bytes, "f", "text")
        pytest.raises(TypeError, box.write_bytes, "f", io.StringIO("text"))
