"""Applying loses nothing of the host's, whatever happened on either side."""

import json
import os
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

import anyshell
from anyshell import Conflict
from tests.sandbox.folders import commit, fill, git, killed_at, mount, sh, texts

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


@pytest.mark.parametrize("size", [1, 3 << 20])
@pytest.mark.parametrize("host_first", [False, True])
def test_a_host_edit_after_a_checkpoint_conflicts(runtime, tmp_path, size, host_first):
    fill(tmp_path, {"a": "1" * size})
    with mount(runtime, tmp_path) as box:
        box.run("cat a")
        mark = box.checkpoint()
        steps = [lambda: box.run("echo agent > a"), lambda: sh(tmp_path, "echo person >> a")]
        for step in steps[:: -1 if host_first else 1]:
            step()
        for since in (mark, None):
            with pytest.raises(Conflict) as caught:
                box.changes(since).apply()
            assert caught.value.paths == ["a"]
        box.changes().apply(overwrite=True)
        assert texts(tmp_path) == {"a": "agent\n"} and not box.changes()


def test_work_on_a_version_that_the_host_wrote_after_opening_applies(tmp_path):
    fill(tmp_path, dict.fromkeys("abc", "1\n"))
    with mount("memory", tmp_path) as box:
        time.sleep(0.02)
        sh(tmp_path, "echo person | tee -a a b c")
        box.run("echo agent >> a; sed -i s/1/2/ b")
        box.changes().apply()
        box.run("echo unread > c")
        pytest.raises(Conflict, box.changes().apply)
    assert texts(tmp_path) == {"a": "1\nperson\nagent\n", "b": "2\nperson\n", "c": "1\nperson\n"}


def test_what_the_sandbox_never_saw_is_not_deleted(runtime, tmp_path):
    fill(tmp_path, {"old/a": "1", "keep/notes": "precious"})
    with mount(runtime, tmp_path) as box:
        box.run("rm -r old")
        (tmp_path / "keep").rename(tmp_path / "old/keep")
        assert box.changes().deleted == ["old/a"]
        box.changes().apply()
    assert texts(tmp_path) == {"old/keep/notes": "precious"}


def test_a_fork_is_judged_against_what_its_parent_found(runtime, tmp_path):
    fill(tmp_path, {"a": "1\n"})
    with mount(runtime, tmp_path) as box:
        box.run("cat a")
        sh(tmp_path, "echo person >> a")
        with box.fork() as fork:
            fork.run("echo 2 > a")
            pytest.raises(Conflict, fork.changes().apply)


@pytest.mark.parametrize("size", [1, 3 << 20])
def test_undo_takes_back_what_was_applied(runtime, tmp_path, size):
    before = texts(fill(tmp_path, {"a": "1" * size, "d/b": "2" * size}))
    with mount(runtime, tmp_path) as box:
        mark = box.checkpoint()
        box.run("echo new > a; rm -r d; touch c")
        box.changes().apply()
        box.undo(mark)
        assert texts(box) == before
        box.changes().apply()
    assert texts(tmp_path) == before


def test_undo_is_whole_after_a_host_edit_and_spares_that_edit(runtime, tmp_path):
    fill(tmp_path, {"a": "1\n"})
    with mount(runtime, tmp_path) as box:
        mark = box.checkpoint()
        box.run("echo agent >> a")
        sh(tmp_path, "echo person >> a")
        assert box.changes(mark)[0].old.data == b"1\n"
        box.undo()
        assert box.read_text("a") == "1\n" and not box.changes()


@pytest.mark.parametrize("runtime", ["memory", "landlock"])
def test_renaming_by_case_alone_on_a_disk_that_ignores_case(runtime, folding):
    fill(folding, {"Readme.md": "text", "src/a": "1", "src/.env": "KEY=made-up", "src/deep/b": "2"})
    with mount(runtime, folding) as box:
        assert box.run("cat src/.ENV SRC/.env README.MD").stdout == ""
        assert box.run("mv Readme.md README.md && mv src Src").exit_code == 0
        box.changes().apply()
    moved = {"README.md": "text", "Src/a": "1", "Src/.env": "KEY=made-up", "Src/deep/b": "2"}
    assert texts(folding) == moved


def test_renaming_by_case_and_back_keeps_the_file(folding):
    with mount("memory", fill(folding, {"Readme.md": "text"})) as box:
        for old, new in [("Readme.md", "README.md"), ("README.md", "Readme.md")] * 2:
            box.run(f"mv {old} {new}")
            box.changes().apply()
            assert texts(folding) == {new: "text"}


@pytest.mark.parametrize("script", ["echo 2 > README.md", "echo 1 > new; echo 2 > NEW"])
def test_two_names_that_the_disk_takes_for_one_conflict(folding, script):
    fill(folding, {"Readme.md": "text"})
    with mount("memory", folding) as box:
        box.run(f"touch other; {script}")
        pytest.raises(Conflict, box.changes().apply, overwrite=True)
    assert texts(folding) == {"Readme.md": "text"}


@as_root
def test_owners_and_extended_attributes_stay(tmp_path):
    fill(tmp_path, {"a": "1", "moved": "2", "theirs/b": "3"})
    for name in ("a", "moved", "theirs"):
        os.chown(tmp_path / name, 1234, 5678)
    os.setxattr(tmp_path / "a", "user.note", b"kept")
    with mount("memory", tmp_path) as box:
        box.run("echo 2 > a; mv moved there; mkdir theirs/new; touch theirs/new/c")
        box.changes().apply()
    for name in ("a", "there", "theirs/new", "theirs/new/c"):
        assert ((tmp_path / name).stat().st_uid, (tmp_path / name).stat().st_gid) == (1234, 5678)
    assert os.getxattr(tmp_path / "a", "user.note") == b"kept"


def test_hard_links_stay_linked(runtime, repo, tmp_path):
    os.link(repo / "old.txt", tmp_path / "outside")
    os.link(repo / "README.md", repo / "twin")
    with mount(runtime, repo) as box:
        box.run("echo more >> old.txt; chmod +x old.txt; sed -i s/Demo/New/ README.md twin")
        box.changes().apply()
    assert (tmp_path / "outside").read_text() == "old\nmore\n"
    assert (repo / "old.txt").samefile(tmp_path / "outside") and os.access(
        repo / "old.txt", os.X_OK
    )
    assert (repo / "twin").samefile(repo / "README.md") and (repo / "twin").read_text() == "# New\n"


def test_a_nested_repository_moves_with_its_files(runtime, repo):
    commit(repo / "src", "app.py")
    fill(repo, {"src/.git/hooks/mine": "the host's"})
    with mount(runtime, repo) as box:
        box.run("mkdir vendor; mv src vendor/lib; echo x > vendor/lib/.git/hooks/mine")
        box.changes().apply()
        assert not box.changes()
    assert git(repo / "vendor/lib", "status", "--short") == "" and not (repo / "src").exists()
    assert (repo / "vendor/lib/.git/hooks/mine").read_text() == "the host's"


def test_deleting_a_nested_repository_is_refused_and_never_costs_its_history(runtime, repo):
    commit(repo / "src", "app.py")
    with mount(runtime, repo) as box:
        box.run("rm -rf src")
        with pytest.raises(Conflict, match="part a Git repository"):
            box.changes().apply()
        assert (repo / "src/app.py").exists()
        box.changes().apply(overwrite=True)
    assert git(repo / "src", "status", "--short") == " D app.py\n"


def test_a_kill_at_any_step_is_finished_or_undone_by_the_next_use(tmp_path):
    files = {"a": "1", "gone/b": "2", "swap": "3", "turn/c": "4", "linked": "5", "moved": "6"}
    script = """echo new | tee a linked; rm -r gone swap turn; mkdir swap; touch swap/d turn
        mv moved there"""
    outcomes = set()
    for step in count():
        root = fill(tmp_path / str(step), files)
        os.link(root / "linked", tmp_path / f"link-{step}")
        with mount("memory", root) as box:
            box.run(script)
            after, was_killed = texts(box), killed_at(step, box.changes().apply)
        with mount("memory", root) as box:
            assert texts(box) == texts(root) and texts(root) in (files, after)
        assert ".anyshell-apply" not in os.listdir(root)
        outcomes.add(texts(root) == after)
        if not was_killed:
            break
    assert outcomes == {False, True}


def test_finishing_a_killed_apply_spares_a_later_edit(tmp_path):
    for step in count():
        root = fill(tmp_path / str(step), dict.fromkeys("ab", "old"))
        with mount("memory", root) as box:
            box.run("printf new | tee a b")
            killed_at(step, box.changes().apply)
        if (root / "a").read_text() == "new":
            break
    (root / "b").write_text("the person's")
    with pytest.warns(UserWarning, match="edited since: b"):
        mount("memory", root).close()
    assert texts(root) == {"a": "new", "b": "the person's"}


def test_a_plan_that_came_with_the_folder_is_not_followed(tmp_path):
    plan = json.dumps([[1, 2], [["put", "planted", None, 0, ""]]])
    stage = {".anyshell-apply/plan": plan, ".anyshell-apply/new-0": "x"}
    with mount("memory", fill(tmp_path, stage)) as box, warnings.catch_warnings(action="error"):
        box.run("mkdir .anyshell-apply; touch .anyshell-apply/plan")
        assert not box.changes() and not os.listdir(tmp_path)


def test_a_failure_in_mid_apply_takes_everything_back(tmp_path, monkeypatch):
    before = texts(fill(tmp_path, {"a": "1", "d/b": "2", "z": "3"}))
    replace = os.replace

    def failing(source, target):
        if str(target).endswith("/z") and "new-" in source:
            raise KeyboardInterrupt
        replace(source, target)

    with mount("memory", tmp_path) as box:
        box.run("echo new | tee a z; rm -r d; mkdir e; touch e/f")
        monkeypatch.setattr(os, "replace", failing)
        pytest.raises(KeyboardInterrupt, box.changes().apply)
    assert texts(tmp_path) == before and sorted(os.listdir(tmp_path)) == ["a", "d", "z"]


def test_of_several_applies_at_once_one_wins_whole(tmp_path):
    fill(tmp_path, {str(number): "old" for number in range(40)})
    changes = []
    for number in range(4):
        with anyshell.open(mounts={"/workspace": tmp_path}) as box:
            box.run(f"echo {number} | tee *")
            changes.append(box.changes())
    with ThreadPoolExecutor(4) as threads:
        errors = [it.exception() for it in [threads.submit(it.apply) for it in changes]]
    assert sum(isinstance(error, Conflict) for error in errors) == 3
    assert set(texts(tmp_path).values()) == {f"{errors.index(None)}\n"}
