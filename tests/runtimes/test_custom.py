import subprocess
import sys

import pytest

import anyshell
from anyshell.runtimes.processes.helper_driver import HelperDriver


class Shelled(anyshell.CustomSandbox):
    name = "shelled"
    scripts = released = 0

    def execute(self, script):
        self.scripts += 1
        done = subprocess.run(["bash", "-c", script], stdin=subprocess.DEVNULL, capture_output=True)
        return done.returncode, done.stdout, done.stderr

    def release(self):
        self.released += 1


def test_one_method_gives_the_tools_and_is_released_once():
    with Shelled() as box:
        anyshell.tools.write(box)(path="a.py", content="print(6 * 7)")
        assert anyshell.tools.bash(box)(command=f"{sys.executable} a.py")["stdout"] == "42\n"
        assert box.id.startswith("shelled:")
    box.close()
    assert box.released == 1
    with pytest.raises(anyshell.Unsupported):
        Shelled(network=False)


def test_an_error_of_the_service_is_an_unavailable_sandbox():
    class Refusing(Shelled):
        def execute(self, script):
            raise ConnectionError("no route")

    with pytest.raises(anyshell.SandboxUnavailable, match="no route"):
        Refusing()


def test_a_command_line_gets_the_resident_helper():
    class Piped(anyshell.PipedSandbox):
        def command_line(self, argv):
            return ["env", "-i", "PATH=/usr/bin:/bin", *argv]

    with Piped() as box:
        assert isinstance(box._runtime._driver(), HelperDriver)
        assert box.session().run("echo works").stdout == "works\n"


def test_a_runtime_is_found_by_its_entry_point(tmp_path, monkeypatch):
    (tmp_path / "plugin.py").write_text("from anyshell import LocalSandbox as Mine\n")
    metadata = tmp_path / "plugin-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[anyshell.runtimes]\nmine = plugin:Mine\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(anyshell.runtimes, "_loaded", {})
    with anyshell.open("mine") as box:
        assert box.run("echo works").stdout == "works\n"
