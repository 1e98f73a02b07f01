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
from anyshell.virtual.wasm.records import Records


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


def _fill(folder):
    Path(folder, "part").write_bytes(b"content")


@pytest.mark.parametrize(
    "damage",
    [Path.unlink, lambda path: path.write_bytes(b"con"), lambda path: path.write_bytes(b"CONTENT")],
)
def test_a_damaged_entry_is_built_again(root, damage):
    damage(Path(cached("thing", _fill), "part"))
    assert Path(cached("thing", _fill), "part").read_bytes() == b"content"


def test_an_entry_that_was_only_copied_is_kept(root):
    os.utime(Path(cached("thing", _fill), "part"))
    cached("thing", lambda folder: pytest.fail("built again"))


def test_old_entries_go_unless_a_process_uses_them(root):
    used = cached(f"thing-{1:016x}", _fill)
    for number in range(2, 8):
        (root / f"thing-{number:016x}").mkdir()
        os.utime(root / f"thing-{number:016x}", (time.time() - number,) * 2)
    (root / f"other-{0:016x}").mkdir()
    (root / "unrelated").mkdir()
    for stale in (used, root / f"other-{0:016x}", root / "unrelated"):
        os.utime(stale, (0, 0))
    cached(f"thing-{0:016x}", _fill)
    kept = sorted(path.name for path in root.iterdir() if path.is_dir())
    assert kept == [*(f"thing-{number:016x}" for number in range(5)), "unrelated"]


def test_a_home_that_cannot_be_written_gives_way_to_the_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    monkeypatch.setenv("ANYSHELL_CACHE", str(tmp_path / "home/cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert Path(cached("thing", _fill)).parent == tmp_path / f"anyshell-cache-{os.getuid()}"


def test_records_stay_within_their_room_and_a_damaged_one_is_missing(root):
    records = Records("things", 128 * 50_000)
    keys = [f"0000{number:02x}" for number in range(20)]
    for key in keys:
        records.put(key, key.encode() * 1000)
    files = list(root.glob("things/*/*"))
    assert 1 < len(files) < 10 and sum(file.stat().st_size for file in files) <= 50_000
    assert records.get(keys[-1]) == keys[-1].encode() * 1000
    for file in files:
        file.write_bytes(file.read_bytes()[:-1])
    assert not any(map(records.get, keys))
