"""The one-time build and its cache."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from anyshell.virtual.kernel import Failure
from anyshell.virtual.wasm.cache import cached


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("ANYSHELL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_two_first_runs_build_once(root):
    builds = []

    def build(folder):
        builds.append(folder)
        time.sleep(0.1)
        Path(folder, "done").touch()

    with ThreadPoolExecutor(2) as pool:
        folders = list(pool.map(lambda _: cached("thing", build), range(2)))
    assert len(builds) == 1
    assert all(Path(folder, "done").exists() for folder in folders)
    assert root.stat().st_mode & 0o777 == 0o700


def test_a_cache_that_others_may_write_is_refused(root):
    cached("thing", lambda folder: None)
    root.chmod(0o777)
    with pytest.raises(Failure, match="others may write"):
        cached("thing", lambda folder: None)


def test_a_first_run_after_a_killed_one_shows_progress_and_ignores_its_timeout(root):
    code = (
        "import anyshell; print(anyshell.open('memory').run_code('print(6*7)', timeout=3).stdout)"
    )
    command = [sys.executable, "-c", code]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as killed:
        assert b"happens once" in killed.stderr.readline()
        os.killpg(killed.pid, signal.SIGKILL)
    assert list(root.glob("*.unfinished-*"))
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "42"
    assert "[4/4]" in done.stderr
    assert not list(root.glob("*.unfinished-*"))
