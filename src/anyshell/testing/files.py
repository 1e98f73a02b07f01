"""The file methods, and trees."""

from __future__ import annotations

import hashlib
import os
import random
import time
from collections.abc import Callable
from pathlib import Path

import pytest

from anyshell.sandbox.base import Sandbox

from .support import AWKWARD, Suite


def _contents(root: Path) -> dict[str, object]:
    def content(path: Path) -> object:
        if path.is_symlink():
            return os.readlink(path)
        status = path.stat()
        data = None if path.is_dir() else (path.read_bytes(), int(status.st_mtime))
        return oct(status.st_mode), data

    return {str(path.relative_to(root)): content(path) for path in root.rglob("*")}


class FileTests(Suite):
    """Reading, writing, listing and moving files."""

    def test_bytes_and_names_go_through_unchanged(self, box: Sandbox) -> None:
        data = bytes(range(256)) + b"\xef\xbb\xbf\r\n\r"
        for name in (AWKWARD, "-rf", "new/folders/file"):
            box.write_bytes(name, data)
            assert box.read_bytes(name) == data
        assert box.run("cat ./-rf").stdout_bytes == data
        box.write_bytes("-rf", b"")
        assert box.read_bytes(f"{box.workdir}/-rf") == b""
        assert [entry.name for entry in box.list_dir()] == ["-rf", AWKWARD, "new"]

    def test_a_large_file_goes_in_and_out(self, box: Sandbox) -> None:
        block = random.Random(1).randbytes((1 << 20) + 1)
        data = (block * (self.large_file // len(block) + 1))[: self.large_file]
        box.write_bytes("large", data)
        digest = hashlib.md5(data).hexdigest()
        assert box.run("md5sum large || md5 -q large").stdout[:32] == digest
        assert hashlib.md5(box.read_bytes("large")).hexdigest() == digest

    def test_failures_are_the_built_in_errors(self, box: Sandbox) -> None:
        box.run("mkdir folder; touch file; mkfifo pipe")
        cases: list[tuple[type[OSError], Callable[[str], object], str]] = [
            (FileNotFoundError, box.read_bytes, "missing"),
            (FileNotFoundError, box.stat, "missing"),
            (FileNotFoundError, box.list_dir, "missing"),
            (FileNotFoundError, box.remove, "missing"),
            (IsADirectoryError, box.read_bytes, "folder"),
            (IsADirectoryError, lambda path: box.write_text(path, ""), "folder"),
            (NotADirectoryError, box.list_dir, "file"),
            (NotADirectoryError, box.read_bytes, "file/below"),
            (NotADirectoryError, lambda path: box.write_text(path, ""), "file/below"),
            (FileExistsError, box.make_dir, "file"),
            (OSError, box.read_bytes, "pipe"),
            (OSError, lambda path: box.write_text(path, ""), "pipe"),
        ]
        for error, method, path in cases:
            with pytest.raises(error):
                method(path)

    def test_stat_and_list_dir(self, box: Sandbox) -> None:
        box.run("mkdir d; printf 12345 > d/.f; chmod 640 d/.f; ln -s .f d/link; ln -s no d/broken")
        found = box.stat("d/link")
        assert (found.name, found.kind, found.size, found.mode) == ("link", "file", 5, 0o640)
        assert abs(found.mtime - time.time()) < 3600
        assert box.stat("d/link", follow_symlinks=False).is_symlink and box.stat("d").is_dir
        assert [(entry.path, entry.kind) for entry in box.list_dir("d")] == [
            (f"{box.workdir}/d/.f", "file"),
            (f"{box.workdir}/d/broken", "symlink"),
            (f"{box.workdir}/d/link", "symlink"),
        ]
        box.make_dir("d")
        assert not box.exists("d/broken")

    def test_a_write_follows_links_and_keeps_the_mode(self, box: Sandbox) -> None:
        box.run("echo old > script; chmod 750 script; ln -s script soft; echo old > a; ln a hard")
        box.write_text("soft", "new")
        box.write_text("hard", "new")
        assert box.run("cat script a; [ -L soft ]")[:2] == (0, b"newnew")
        assert box.stat("script").mode == 0o750
        assert len(box.list_dir()) == 4

    def test_remove_takes_trees_and_spares_the_working_directory(self, box: Sandbox) -> None:
        box.run("mkdir -p kept tree/locked; touch kept/f tree/locked/f; chmod 500 tree/locked")
        box.run("ln -s ../kept tree/link; ln -s kept link; ln -s . here")
        box.remove("tree")
        box.remove("link")
        refused = [".", box.workdir, "kept/..", "here/."]
        for path in refused + ["..", "/"] * self.disposable:
            with pytest.raises(ValueError):
                box.remove(path)
        assert box.run("ls . kept").stdout.split() == [".:", "here", "kept", "kept:", "f"]

    def test_a_tree_goes_up_and_down(self, box: Sandbox, tmp_path: Path) -> None:
        source = tmp_path / "source"
        (source / "empty").mkdir(parents=True, mode=0o750)
        (source / ("long" * 40)).mkdir()
        (source / ("long" * 40) / AWKWARD).write_bytes(bytes(range(256)) * 2000)
        (source / "run").write_text("#!/bin/sh\necho ran\n")
        (source / "run").chmod(0o755)
        (source / "link").symlink_to("run")
        (source / "outward").symlink_to("../nowhere")
        os.utime(source / "run", (1e9, 1e9))
        box.upload(source, "there")
        assert box.run("there/link").stdout == "ran\n"
        box.download("there", tmp_path / "back")
        assert _contents(tmp_path / "back") == _contents(source)

        box.upload(source / "run", "single/renamed")
        box.download("single/renamed", tmp_path / "one")
        assert (tmp_path / "one").read_bytes() == (source / "run").read_bytes()
        assert (tmp_path / "one").stat().st_mode & 0o777 == 0o755
        with pytest.raises(FileNotFoundError):
            box.download("missing", tmp_path / "none")

    def test_an_upload_merges_and_goes_through_no_link(self, box: Sandbox, tmp_path: Path) -> None:
        (tmp_path / "folder").mkdir()
        (tmp_path / "folder" / "new").write_text("new")
        (tmp_path / "file").write_text("new")
        box.run("mkdir there aside; echo old > aside/file; touch there/kept")
        box.run("ln -s ../aside there/folder; ln -s ../aside/file there/file")
        box.upload(tmp_path, "there")
        listing = box.run("ls aside there; cat aside/file there/file there/folder/new").stdout
        assert " ".join(listing.split()) == "aside: file there: file folder kept old newnew"
