"""Commits come home as checked objects on a branch, and nothing else of `.git` does."""

import os
import zlib

import pytest

import anyshell
from anyshell.gitformat import object_id
from tests.runtimes.services import require_git
from tests.sandbox.folders import commit, fill, git, mount

FIX = "echo fixed >> old.txt; git commit -qam"


@pytest.fixture
def project(repo):
    return commit(repo, ".")


def subjects(root, *revisions):
    git(root, "fsck", "--strict")
    return git(root, "log", "--format=%s", *revisions).split()


def run(box, script):
    result = box.run(f"set -e; {script}")
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_commits_arrive_on_a_branch_and_the_hosts_own_state_stays(runtime, project):
    own = {name: (project / ".git" / name).read_bytes() for name in ("HEAD", "index", "config")}
    with mount(runtime, project) as box:
        run(box, f"{FIX} one; git checkout -qb fix/x; mkdir d; touch d/f; git add d; {FIX} two")
        run(box, "git config core.fsmonitor evil; echo true > .git/hooks/pre-commit")
        tip, changes = run(box, "cat .git/refs/heads/fix/x"), box.changes()
        assert changes.branches == ["fix/x", "main"]
    assert changes.apply() == (["anyshell/fix/x", "anyshell/main"], [])
    assert git(project, "rev-parse", "anyshell/fix/x") == tip
    assert subjects(project, "anyshell/fix/x") == ["two", "one", "start"]
    assert subjects(project, "main") == ["start"]
    assert own == {name: (project / ".git" / name).read_bytes() for name in own}
    assert not (project / ".git/hooks/pre-commit").exists()


def test_our_branch_only_moves_forward_and_never_under_a_person(runtime, project):
    with mount(runtime, project) as box:

        def after(script):
            run(box, script)
            return box.changes().apply().branches

        assert after("git checkout -qb idle; git checkout -q main") == []
        assert after(f"{FIX} one") == after(f"{FIX} two") == ["anyshell/main"]
        assert after("true") == [] and not box.changes()
        assert after("git commit -q --amend -m other") == ["anyshell/main-2"]
        git(project, "worktree", "add", "-q", "../second", "anyshell/main-2")
        assert after(f"{FIX} three") == ["anyshell/main-3"]
    assert subjects(project, "anyshell/main") == ["two", "one", "start"]


@pytest.mark.parametrize(
    "script, branch",
    [
        (f"git checkout -q --detach; {FIX} new", "anyshell/detached"),
        (f"{FIX} new; git gc -q --prune=now", "anyshell/main"),
        (f"for n in $(seq 150); do echo $n > $n; done; git add .; {FIX} new", "anyshell/main"),
        (f"git checkout -qb side; {FIX} new; git checkout -q main", "anyshell/side"),
    ],
)
def test_commits_are_found_wherever_git_put_them(project, script, branch):
    with mount("jail", project) as box:
        run(box, script)
        assert box.changes() and box.changes().apply().branches == [branch]
    assert subjects(project, branch) == ["new", "start"]


def test_commits_since_a_checkpoint_bring_their_parents(runtime, project):
    with mount(runtime, project) as box:
        run(box, f"{FIX} one")
        mark = box.checkpoint()
        assert not box.changes(mark)
        run(box, "git commit -q --allow-empty -m two")
        assert not box.changes(mark).only("src")
        box.changes(mark).apply()
    assert subjects(project, "anyshell/main") == ["two", "one", "start"]


def test_a_nested_repository_gets_its_own_commits(runtime, project):
    commit(fill(project / "lib", {"old.txt": ""}), ".")
    with mount(runtime, project) as box:
        run(box, f"mv lib moved; cd moved; {FIX} inner")
        assert box.changes().apply().branches == ["moved:anyshell/main"]
    assert subjects(project / "moved", "anyshell/main") == ["inner", "start"]


@pytest.mark.parametrize("folder", [".", "made"])
def test_a_repository_that_the_sandbox_started_is_rebuilt_on_the_host(runtime, repo, folder):
    require_git()
    with mount(runtime, repo) as box:
        run(box, f"mkdir -p {folder}; cd {folder}; git init -qb trunk; touch old.txt; git add .")
        run(box, f"cd {folder}; {FIX} first; git config core.pager evil")
        box.changes().apply()
        assert not box.changes()
    assert subjects(repo / folder, "trunk") == ["first"]
    assert git(repo / folder, "status", "--short") == ""
    assert "evil" not in (repo / folder / ".git/config").read_text()


def test_no_repository_is_started_inside_the_hosts(project):
    with mount("jail", project / "src") as box:
        run(box, "git init -q; git add .; git commit -qm first")
        with pytest.warns(UserWarning, match="would lie inside"):
            box.changes().apply()
    assert os.listdir(project / "src") == ["app.py"]


def plant(box, kind, data, oid=None):
    oid = oid or object_id(kind, data)
    stored = zlib.compress(b"%b %d\0%b" % (kind.encode(), len(data), data))
    box.write_bytes(f".git/objects/{oid[:2]}/{oid[2:]}", stored)
    return oid


@pytest.mark.parametrize(
    "name, mode, make, why",
    [
        (".git", "100644", lambda box: plant(box, "blob", b"x"), "holds the name"),
        ("a", "100644", lambda box: plant(box, "blob", b"x", "1" * 40), "does not match"),
        ("a", "100644", lambda box: "2" * 40, "unable to read"),
        ("a", "40000", lambda box: plant(box, "blob", b"x"), "not a tree"),
    ],
)
def test_a_bad_commit_is_refused_by_name_and_costs_no_file(project, name, mode, make, why):
    objects = git(project, "count-objects")
    with anyshell.open(mounts={"/workspace": project}) as box:
        tree = plant(box, "tree", f"{mode} {name}\0".encode() + bytes.fromhex(make(box)))
        who = "a <a@example.com> 1 +0000"
        tip = plant(box, "commit", f"tree {tree}\nauthor {who}\ncommitter {who}\n\nx\n".encode())
        box.run(f"echo {tip} > .git/refs/heads/bad; touch work")
        with pytest.warns(UserWarning, match=f"commits on bad were not brought: .*{why}"):
            assert box.changes().apply().branches == []
    assert (project / "work").exists() and git(project, "count-objects") == objects
    assert git(project, "branch") == "* main\n"


def test_a_mounted_bare_repository_gets_commits_and_no_hooks(project, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", project, "bare")
    with mount("jail", tmp_path / "bare") as box:
        run(box, f"git clone -q . ~/w; (cd ~/w; {FIX} new; git push -q); touch hooks/update")
        assert box.changes().apply().branches == ["anyshell/main"]
    assert subjects(tmp_path / "bare", "anyshell/main") == ["new", "start"]
    assert not (tmp_path / "bare/hooks/update").exists()


def test_a_submodules_commits_arrive_in_its_own_repository(runtime, project, tmp_path):
    library = commit(fill(tmp_path / "library", {"old.txt": ""}), ".")
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "sub")
    git(project, "commit", "-qm", "added")
    with mount(runtime, project) as box:
        run(box, f"cd sub; {FIX} inner; cd ..; {FIX} outer")
        assert box.changes().apply() == (["anyshell/main", ".git/modules/sub:anyshell/main"], [])
    assert git(project, "rev-parse", "anyshell/main:sub") == git(
        project / "sub", "rev-parse", "anyshell/main"
    )
