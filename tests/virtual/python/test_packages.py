"""Pure-Python packages from the host."""

import anyshell

PROJECT = {
    "stats.py": "def mean(values):\n    return sum(values) // len(values)\n",
    "tests/test_stats.py": """
import pytest
from stats import mean

@pytest.mark.parametrize("values, want", [([2, 4], 3), ([1, 2], 1.5)])
def test_mean(values, want):
    assert mean(values) == want

def test_fixtures(tmp_path, capfd, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f").write_text("text")
    __import__("os").system("cat f")
    assert capfd.readouterr().out == "text"
""",
}


def test_pytest_runs_a_small_project():
    with anyshell.open("memory", files=PROJECT, python_packages=["pytest"]) as box:
        result = box.run("python -m pytest -q")
        assert result.exit_code == 1, result.stderr
        assert "E       assert 1 == 1.5" in result.stdout
        assert "1 failed, 2 passed" in result.stdout
        fixed = box.run("sed -i 's|//|/|' stats.py; PYTHONPATH=. pytest")
        assert (fixed.exit_code, fixed.stderr) == (0, "")
        assert "3 passed" in fixed.stdout


def test_a_sandbox_sees_only_the_packages_that_it_named(box):
    code = "import iniconfig, importlib.metadata as m; print(len(list(m.distributions())))"
    with anyshell.open("memory", python_packages=["iniconfig"]) as other:
        assert other.run_code(code).stdout == "1\n"
    assert "No module named 'iniconfig'" in box.run_code(code).stderr


def test_a_module_that_pip_did_not_install(tmp_path, monkeypatch):
    (tmp_path / "ours").mkdir()
    (tmp_path / "ours/__init__.py").write_text("x = 1")
    (tmp_path / "ours/.env").write_text("secret")
    monkeypatch.syspath_prepend(tmp_path)
    with anyshell.open("memory", python_packages=["ours"]) as box:
        result = box.run_code(
            "import os, ours; print(ours.x, '.env' in os.listdir(*ours.__path__))"
        )
    assert result.stdout == "1 False\n"


def test_a_package_that_the_host_lacks_is_named():
    with anyshell.open("memory", python_packages=["no-such-package"]) as box:
        result = box.run_code("pass")
    assert result.exit_code == 126
    assert "'no-such-package' is not installed on the host" in result.stderr
