"""Each key's sandbox returns as it was left: to another block, another process or after a kill."""

import asyncio
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from anyshell import (
    Conflict,
    Limits,
    SandboxStore,
    SandboxUnavailable,
    SnapshotError,
    Unsupported,
    tools,
)
from anyshell.store import remote
from tests.runtimes import services
from tests.sandbox.folders import commit, fill, git

WORK = """mkdir -p src/empty; cd src; echo 1 > a; ln a hard; ln -s a soft; chmod 751 a
touch -d '2020-02-03 04:05:06 UTC' a; stage=review; greet() { echo hi; }"""
SHOW = "echo $stage ${PWD##*/}; greet; stat -c '%a %h %Y' a; cat soft; ls"
SHOWN = "review src\nhi\n751 2 1580702706\n1\na\nempty\nhard\nsoft\n"


@pytest.fixture(params=["folder", "url"])
def location(request, tmp_path):
    return tmp_path / "store" if request.param == "folder" else f"memory://{os.urandom(8).hex()}"


def turn(store, command, key="key"):
    with store.open(key) as box:
        return box.session().run(command)


def cold(location, command, key="key", **options):
    with SandboxStore(location, **options) as store:
        return turn(store, command, key)


def saves(folder):
    return sorted(folder.rglob("*.tar"))


def options_for(runtime):
    if runtime in services.JAILS:
        confinement = "landlock" if runtime == "landlock" else "bubblewrap"
        services.require_jail(confinement)
        return {"runtime": "jail", "confinement": confinement}
    return {"runtime": runtime} | ({"image": services.debian()} if runtime == "docker" else {})


@pytest.mark.parametrize("runtime", ["memory", "jail", "landlock", "docker"])
def test_files_the_home_folder_and_the_shell_return(runtime, tmp_path):
    options = options_for(runtime)
    assert cold(tmp_path, f"{WORK}; echo 2 > ~/b; touch ${{TMPDIR-/tmp}}/c", **options).notice == ""
    with SandboxStore(tmp_path, **options) as store:
        first, second = turn(store, SHOW), turn(store, "cat ~/b ${TMPDIR-/tmp}/c")
        assert (first.stdout, second.stdout) == (SHOWN, "2\n")
        assert "Background jobs" in first.notice and "restored" not in second.notice
        assert turn(store, "ls -A; echo $stage", key="other").stdout == "\n"
    assert cold(tmp_path, f"{SHOW}; cat ~/b").stdout == SHOWN + "2\n"


def test_on_local_the_users_own_home_is_left_alone_and_a_shared_folder_refused(tmp_path):
    cold(tmp_path / "store", "echo 1 > a", runtime="local")
    assert cold(tmp_path / "store", "cat a", runtime="local").stdout == "1\n"
    assert b"workspace/home" not in saves(tmp_path)[0].read_bytes()
    with pytest.raises(Unsupported, match="every key would share"):
        cold(tmp_path / "store", "true", runtime="local", workdir=tmp_path)


@pytest.mark.parametrize("runtime", ["memory", "jail"])
def test_a_sandbox_that_stays_open_keeps_its_jobs_and_takes_tools_that_close(runtime, tmp_path):
    with SandboxStore(tmp_path, **options_for(runtime)) as store:
        turn(store, "sleep 100 & job=$!")
        with store.open("key") as box:
            box.snapshot(tmp_path / "aside")
            bash = tools.bash(box)
            assert bash(command="kill -0 $job && jobs | wc -l; stage=last")["stdout"] == "1\n"
            bash.close()
        assert turn(store, "echo $stage").stdout == "last\n"
    assert cold(tmp_path, "echo $stage").stdout == "last\n"


def test_a_block_saves_only_what_changed_and_storage_stays_bounded(tmp_path):
    with SandboxStore(tmp_path) as store:
        turn(store, "head -c 3000000 /dev/urandom > big")
        turn(store, "cat big | wc -c")
        assert len(saves(tmp_path)) == 1
        turn(store, "echo 1 > small")
        assert saves(tmp_path)[1].stat().st_size < 20_000
        for _ in range(20):
            turn(store, "echo x >> small")
        assert len(saves(tmp_path)) < 16
    assert cold(tmp_path, "wc -l < small; wc -c < big").stdout == "21\n3000000\n"


PATH = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/f", "~/h", "~/d"])
STEP = st.tuples(
    st.sampled_from(
        [
            "echo $RANDOM >> {0}",
            "mkdir -p {0}",
            "rm -rf {0}",
            "mv -T {0} {1}",
            "ln -sfn x {0}",
            "chmod 750 {0}",
            "rm -rf {0}; echo 1 > {0}",
        ]
    ),
    PATH,
    PATH,
)
LISTING = r"find . ~ -mindepth 1 -printf '%p %y %m %l\n' -type f -exec cksum {} \; | sort"


@pytest.mark.parametrize("runtime, examples", [("memory", 25), ("jail", 3)])
def test_any_series_of_blocks_returns_as_it_was_left(runtime, examples, tmp_path):
    options = options_for(runtime) | {"files": {"a": "first\n", "d/a": "first\n"}}

    @settings(max_examples=examples)
    @given(
        st.lists(
            st.tuples(st.lists(STEP, min_size=1, max_size=5), st.booleans()), min_size=3, max_size=8
        )
    )
    def play(blocks):
        key, listing = os.urandom(8).hex(), None
        with SandboxStore(tmp_path, **options) as one, SandboxStore(tmp_path, **options) as two:
            for steps, on_first in blocks:
                with (one if on_first else two).open(key) as box:
                    assert listing in (None, box.run(LISTING).stdout)
                    box.run("\n".join(form.format(*paths) for form, *paths in steps))
                    listing = box.run(LISTING).stdout
        assert cold(tmp_path, LISTING, key, **options).stdout == listing

    play()


@pytest.mark.parametrize("runtime", ["memory", "jail"])
def test_work_on_a_mount_returns_and_is_still_judged_against_the_host(runtime, repo, tmp_path):
    commit(fill(repo, {".env": "KEY=made-up"}), "old.txt")
    options = options_for(runtime) | {"mounts": {"/workspace": repo}}
    work = "echo agent | tee -a old.txt README.md; rm -r src; git commit -qam work"
    cold(tmp_path / "store", work, **options)
    fill(repo, {"README.md": "the person's"})
    with SandboxStore(tmp_path / "store", **options) as store, store.open("key") as box:
        with pytest.raises(Conflict) as caught:
            box.changes().apply()
        assert caught.value.paths == ["README.md"] and box.changes().deleted == ["src/app.py"]
        box.changes().only("old.txt").apply()
    fill(repo, {"old.txt": "the person's"})
    with SandboxStore(tmp_path / "store", **options) as store, store.open("key") as box:
        assert box.read_text("old.txt") == "the person's"
        assert box.changes().apply(overwrite=True).branches == ["anyshell/main"]
    assert git(repo, "log", "--format=%s", "anyshell/main").split() == ["work", "start"]
    assert not any(b"made-up" in save.read_bytes() for save in saves(tmp_path))
    with pytest.raises(Unsupported, match="same runtime and mounts"):
        cold(tmp_path / "store", "true")


def test_a_key_is_only_a_name(location, tmp_path):
    keys = ["../up", "/abs", "a/b", "A/B", ".", "nul\0", "\udcff", "x" * 5000]
    with SandboxStore(location) as store:
        for number, key in enumerate(keys):
            turn(store, f"echo {number} > n", key)
        for bad in ("", None, 7):
            pytest.raises(ValueError, store.open, bad)
    assert [int(cold(location, "cat n", key).stdout) for key in keys] == list(range(len(keys)))
    assert os.listdir(tmp_path) in ([], ["store"])


def test_a_block_that_raises_is_saved_and_a_deleted_key_is_gone_everywhere(location):
    with SandboxStore(location) as one, SandboxStore(location) as two:
        with suppress(ZeroDivisionError), one.open("key") as box:
            box.run("touch kept").exit_code / 0
        assert turn(two, "ls").stdout == "kept\n"
        two.delete("key")
        assert turn(one, "ls").stdout == ""


def test_threads_and_stores_take_turns_on_a_key(location):
    with SandboxStore(location) as one, SandboxStore(location) as two:
        add = "n=$(cat n); sleep 0.002; echo $((n + 1)) > n"
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(turn, [one, two] * 10, [add] * 20))
        assert turn(one, "cat n").stdout == "20\n"
        with one.open("key"), pytest.raises(SandboxUnavailable, match="lock_timeout"):
            cold(location, "true", lock_timeout=0.02)


def test_idle_sandboxes_are_closed(tmp_path):
    with SandboxStore(tmp_path, max_idle=2, idle_timeout=0.5) as store:
        boxes = []
        for key in "abc":
            with store.open(key) as box:
                box.write_text("name", key)
                boxes.append(box)
        pytest.raises(SandboxUnavailable, boxes[0].run, "true")
        deadline = time.monotonic() + 10
        while not boxes[2]._runtime.closed:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        assert [turn(store, "cat name", key).stdout for key in "abc"] == list("abc")


def test_a_kill_in_a_block_or_a_save_keeps_the_last_block_and_tells_the_model(tmp_path):
    code = """
import os, sys, anyshell
with anyshell.SandboxStore(sys.argv[1], in_process=True).open("key") as box:
    box.run("echo lost > a")
    sys.addaudithook(lambda event, _: event == "os.rename" and os.kill(os.getpid(), 9))
"""
    cold(tmp_path, "echo kept > a")
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == -9
    result = cold(tmp_path, "cat a")
    assert result.stdout == "kept\n" and "middle of an earlier turn" in result.notice
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == saves(tmp_path)


def test_a_lease_is_renewed_and_one_that_ran_out_cannot_save(monkeypatch):
    monkeypatch.setattr(remote, "LEASE_SECONDS", 0.4)
    location = f"memory://{os.urandom(8).hex()}"
    with SandboxStore(location) as store:
        with store.open("key"), pytest.raises(SandboxUnavailable, match="lock_timeout"):
            cold(location, "true", lock_timeout=0.6)
        monkeypatch.setattr(remote.RemoteShelf, "_renew", lambda self: None)
        with pytest.raises(SandboxUnavailable, match="lease ran out"), store.open("key") as box:
            box.run("echo late > a")
            assert "middle of an earlier turn" in cold(location, "echo next > a").notice
        assert turn(store, "cat a").stdout == "next\n"


def test_a_damaged_or_missing_save_is_an_error_and_never_an_empty_sandbox(tmp_path):
    for number in range(3):
        cold(tmp_path, f"echo content{number} > a")
    last = saves(tmp_path)[2]
    last.write_bytes(last.read_bytes().replace(b"content2", b"content9"))
    with pytest.raises(SnapshotError, match="checksum"):
        cold(tmp_path, "true")
    saves(tmp_path)[1].unlink()
    with pytest.raises(SnapshotError, match="missing"):
        cold(tmp_path, "true")


async def test_tasks_take_turns_and_a_cancelled_one_is_saved(tmp_path):
    async def add(wait=0):
        async with store.aio.open("key") as box:
            await box.aio.run("echo x >> n")
            began.set()
            await box.aio.run(f"sleep {wait}")

    async with SandboxStore(tmp_path) as store:
        began = asyncio.Event()
        slow = asyncio.create_task(add(60))
        await began.wait()
        waiting = asyncio.create_task(add())
        await asyncio.sleep(0.02)
        waiting.cancel()
        await asyncio.wait([waiting])
        slow.cancel()
        await asyncio.gather(*(add() for _ in range(5)))
    assert cold(tmp_path, "wc -l < n").stdout == "6\n"


def test_the_model_is_told_whichever_tool_it_calls_first(tmp_path):
    cold(tmp_path, "export A=1")
    with SandboxStore(tmp_path) as store, store.open("key") as box:
        reply = tools.bash(box, cwd="sub")(command="echo $A")
        assert reply["stdout"] == "1\n" and "restored from storage" in reply["stderr"]


def test_the_sample_of_a_store_opens(tmp_path):
    shutil.copytree(Path(__file__).with_name("store-format-1"), tmp_path / "store")
    assert cold(tmp_path / "store", f"{SHOW}; cat ~/b").stdout == SHOWN + "2\n"


@pytest.mark.parametrize("runtime", ["memory", "jail"])
def test_a_sandbox_whose_disk_is_full_is_saved_and_returns(runtime, tmp_path):
    options = options_for(runtime) | {"limits": Limits(disk=2 << 20)}
    cold(tmp_path, "stage=first", **options)
    size = cold(tmp_path, "echo 1 > a; yes > big; wc -c < big", **options).stdout
    assert cold(tmp_path, "wc -c < big; rm big; echo $stage", **options).stdout == f"{size}first\n"


def test_the_applications_functions_serve_every_block(tmp_path):
    def double(number: int) -> int:
        """Twice as much."""
        return 2 * number

    with SandboxStore(tmp_path, functions=[double]) as store:
        assert len({turn(store, "echo $PYTHONPATH; touch a").stdout for _ in range(3)}) == 1
    code = "python3 -c 'from host import double; print(double(2))'"
    assert cold(tmp_path, code, functions=[double]).stdout == "4\n"
