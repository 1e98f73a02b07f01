"""Opening and closing, and the workspace as a value."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from anyshell.errors import SandboxUnavailable, Unsupported
from anyshell.sandbox.base import Sandbox

from .support import AWKWARD, HEARTBEAT, PATIENCE, Suite, until


class LifecycleTests(Suite):
    """Opening, describing and closing a sandbox."""

    def test_it_opens_with_files_and_env_and_describes_itself(self) -> None:
        with self.open_sandbox(files={"a/b.txt": "text"}, env={"GIVEN": AWKWARD}) as box:
            command = 'cat a/b.txt; printf %s "$GIVEN"'
            assert box.run(command).stdout == box.session().run(command).stdout == f"text{AWKWARD}"
            assert box.run(command, env={"GIVEN": "!"}).stdout == "text!"
            assert box.id.startswith(f"{box.runtime}:") and AWKWARD not in repr(box)
            about = box.describe()
            assert about.shell == ("bash" if self.has_bash else "sh")
            assert "sed" in about.programs and ("python3" in about.programs) == self.has_python
            assert not hasattr(box.restricted(), "close")

    def test_commands_still_run_without_a_working_directory(self, box: Sandbox) -> None:
        box.run(f"rmdir '{box.workdir}'")
        assert box.run("touch new && pwd").stdout == f"{box.workdir}\n"

    def test_closing_ends_what_is_running_and_refuses_more(self, box: Sandbox) -> None:
        session = box.session()
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(box.run, HEARTBEAT)
            until(lambda: box.exists("beats"))
            box.close()
            with pytest.raises(SandboxUnavailable):
                running.result(PATIENCE)
        box.close()
        for call in (box.run, box.read_bytes, session.run):
            with pytest.raises(SandboxUnavailable):
                call("true")

    def test_a_copy_on_write_mount_leaves_the_host_alone(self, tmp_path: Path) -> None:
        (tmp_path / "changed").write_text("old\n")
        (tmp_path / "removed").write_text("old\n")
        try:
            box = self.open_sandbox(mounts={"/workspace": tmp_path})
        except Unsupported:
            return  # a runtime may refuse, as long as it says so
        with box:
            assert box.run("echo new >> changed; rm removed; touch added").exit_code == 0
            assert box.read_text("changed") == "old\nnew\n"
            assert sorted(change.path for change in box.changes()) == [
                "added",
                "changed",
                "removed",
            ]
        assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
            "changed": "old\n",
            "removed": "old\n",
        }

    def test_a_snapshot_brings_back_files_and_the_session(
        self, box: Sandbox, tmp_path: Path
    ) -> None:
        session = box.session()
        session.run("mkdir inner; cd inner; echo then > file; export WHEN=then")
        box.snapshot(tmp_path / "saved")
        session.run("echo now > file; touch ../extra; WHEN=now; cd ..")
        box.restore(tmp_path / "saved", delete_host_files=True)  # it may have been given a folder
        assert session.run("cat file; echo $WHEN; ls ..").stdout == "then\nthen\ninner\n"

    def test_a_fork_is_independent(self, box: Sandbox) -> None:
        box.session().run("echo shared > file; kept=yes")
        try:
            twin = box.fork()
        except Unsupported:
            return
        with twin:
            assert twin.session().run("echo twin >> file; echo $kept").stdout == "yes\n"
            assert (twin.read_text("file"), box.read_text("file")) == ("shared\ntwin\n", "shared\n")
        assert box.run("cat file").stdout == "shared\n"
