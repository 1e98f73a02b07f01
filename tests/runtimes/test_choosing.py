import subprocess
import sys

import pytest

import anyshell
from anyshell import Limits, SandboxUnavailable, Unsupported
from anyshell.runtimes.jail import sandbox
from tests.runtimes import services


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "memory"),
        ({"python_packages": ["xmltodict"]}, "memory"),
        ({"python_packages": iter(["orjson"])}, "jail"),
        ({"pass_env": ["TZ"]}, "jail"),
        ({"venv": sys.prefix}, "jail"),
    ],
)
def test_auto_takes_the_lightest_that_can(options, expected):
    if expected == "jail":
        services.require_jail()
    with anyshell.open("auto", **options) as box:
        assert box.runtime == expected
        if "python_packages" in options:
            assert any("Python also has" in note for note in box.describe().notes)


def test_auto_goes_on_to_docker():
    with anyshell.open("auto", image=services.debian(), limits=Limits(cpus=1)) as box:
        assert box.runtime == "docker"


def test_auto_never_falls_back_to_the_host(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(sandbox.sys, "platform", "darwin")
    with pytest.raises(SandboxUnavailable, match=r"(?s)memory: .*native.*jail: .*Linux.*docker: "):
        anyshell.open("auto", python_packages=["orjson"])


@pytest.mark.parametrize(
    ("runtime", "options", "advice"),
    [
        ("memory", {"image": "debian"}, "image=; use docker or kubernetes"),
        ("local", {"venv": "."}, "venv=; use memory or jail"),
        ("local", {"javascript": True}, "use memory"),
        ("local", {"network": False}, "memory, jail and docker can"),
        ("memory", {"limits": Limits(cpus=1)}, "docker can"),
    ],
)
def test_a_refused_option_names_a_runtime_that_takes_it(runtime, options, advice):
    with pytest.raises(Unsupported, match=advice):
        anyshell.open(runtime, **options)


def test_an_option_that_none_takes_is_a_type_error():
    with pytest.raises(TypeError, match="colour"):
        anyshell.open("auto", colour="red")


def test_the_command_line_takes_auto(tmp_path):
    (tmp_path / "file").write_text("text\n")
    command = [sys.executable, "-m", "anyshell", "run", "--runtime", "auto", "--dir", tmp_path]
    assert services.run(*command, "cat file") == "text\n"


@pytest.mark.parametrize(
    "use", ["open()", "MemorySandbox()", "DockerSandbox()", "cli.main(['ls'])"]
)
def test_windows_is_told_to_use_wsl(use):
    code = (
        "import os, signal, sys; del os.getuid, os.uname, os.fork, signal.SIGKILL\n"
        "sys.modules['fcntl'] = sys.modules['resource'] = None\n"
        f"import anyshell.cli; sys.platform = 'win32'; anyshell.{use}"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr.endswith("on Windows, run it inside WSL\n")
