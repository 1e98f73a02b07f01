"""What `changes()` holds and leaves out, and how it is reviewed."""

import shutil
import subprocess

import pytest

import anyshell
from anyshell import Mount
from tests.runtimes.services import open_on
from tests.sandbox.folders import commit, fill, git, mount, texts

PROSE = "".join(f"line {number}\n" for number in range(20))


def test_new_files_that_git_ignores_are_left_out_and_counted(runtime, tmp_path):
    files = {".gitignore": "*.log\n!keep.log\nbuild/\n*.pyc\n", "tracked.log": "1", "sub/a": "1"}
    commit(fill(tmp_path, files | {"local.log": "1"}), *files)
    fill(tmp_path, {".git/info/exclude": "private\n"})
    with mount(runtime, tmp_path) as box:
        box.run("""mkdir -p build/deep cache env/bin; echo /tmp > sub/.gitignore
            echo 2 | tee tracked.log local.log run.log keep.log build/deep/x cache/a.pyc private \
                sub/tmp tmp env/pyvenv.cfg env/bin/python""")
        changes = box.changes()
        assert changes.added == ["keep.log", "sub/.gitignore", "tmp"]
        assert changes.modified == ["local.log", "tracked.log"]
        assert "left out: 7 files that Git ignores" in repr(changes)
        assert box.changes(ignored=True).added == sorted(changes.added + changes.ignored)
        changes.apply()
    assert not any((tmp_path / name).exists() for name in ("build", "cache", "env", "run.log"))


def test_an_environment_is_never_half_changed(runtime, tmp_path):
    before = texts(fill(tmp_path, {".venv/pyvenv.cfg": "", ".venv/lib/a": "1", ".venv/lib/b": "1"}))
    with mount(runtime, tmp_path) as box:
        box.run("cd .venv/lib; echo 2 | tee a c; rm b")
        assert not box.changes() and len(box.changes().ignored) == 3
        box.changes().apply()
    assert texts(tmp_path) == before


def test_ignored_files_that_were_moved_arrive(runtime, tmp_path):
    files = {"app/data.db": "1", "app/node_modules/m/i.js": "2", "notes": "3"}
    fill(tmp_path, files | {".gitignore": "*.db\nnode_modules/\n*.bak\n"})
    with mount(runtime, tmp_path) as box:
        box.run("mv app web; echo more >> web/data.db; mv notes notes.bak; touch other.bak")
        box.changes().apply()
        assert texts(tmp_path) == {it: text for it, text in texts(box).items() if it != "other.bak"}


def test_a_file_that_was_added_by_force_is_not_ignored(tmp_path):
    commit(fill(tmp_path, {".gitignore": "*.log\n"}), ".gitignore")
    with mount("jail", tmp_path) as box:
        box.run("touch a.log b.log; git add -f a.log")
        assert box.changes().added == ["a.log"]


def test_the_rules_above_a_mounted_subfolder_count(tmp_path, monkeypatch):
    rules = {".gitignore": "/lib/web/out\n*.log\ndata/\n", "lib/web/a": "", "data/a": ""}
    root = commit(fill(tmp_path / "repo", rules), ".gitignore")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(fill(tmp_path / "own", {"git/ignore": "*.swp\n"})))
    for folder, ignored in ("lib/web", ["a.log", "a.swp", "out"]), ("data", []):
        with mount("memory", root / folder) as box:
            box.run("touch out a.log a.swp b")
            assert box.changes().ignored == ignored


@pytest.mark.parametrize("name", [".git", ".GIT", "sub/.git", "git~1", ".git.", ".g\u200cit"])
def test_no_option_lifts_the_guard_on_git(repo, name):
    with mount("memory", repo) as box:
        box.write_text(f"{name}/hooks/pre-commit", "x")
        for exclude in ((), ["__pycache__"]):
            assert not box.changes(exclude=exclude, ignored=True).added


def test_only_takes_paths_and_the_folders_that_they_need(repo):
    with mount("memory", repo) as box:
        box.run("mkdir -p new/a new/b; echo 1 | tee new/a/f new/b/f src/app.py src2; rm old.txt")
        box.changes().only("./new/a/", "src").apply()
        rest = box.changes()
        assert (rest.added, rest.modified, rest.deleted) == (["new/b/f", "src2"], [], ["old.txt"])
        assert not rest.only() and len(rest.only(".")) == 3
        pytest.raises(ValueError, rest.only, "/workspace/src")


def test_renames_and_the_diffstat_agree_with_git(tmp_path):
    files = {
        "same": PROSE * 2,
        "edited": PROSE.upper(),
        "gone": "x\n",
        "text": "a\nb\n",
        "bin": "\0",
    }
    root = commit(fill(tmp_path / "repo", files), ".")
    with mount("memory", root) as box:
        box.run(r"""mv same 'é q'; sed 1d edited > new; rm edited gone; printf 'a\nc\nd\n' > text
            printf '\0\0' > bin""")
        changes, wanted = box.changes(), texts(box)
    assert changes.renamed == [("edited", "new"), ("same", "é q")]
    assert changes.diffstat().splitlines()[:4] == [
        " bin                  | Bin 1 -> 2 bytes",
        " gone                 | 1 -",
        " edited => new        | 1 -",
        " text                 | 3 ++-",
    ]
    subprocess.run(["git", "apply", "--index"], input=changes.patch(), cwd=root, check=True)
    assert texts(root) == wanted
    assert changes.diffstat().endswith(git(root, "diff", "--cached", "--shortstat"))


@pytest.mark.parametrize("runtime", ["jail", "landlock"])
def test_changes_reads_only_what_was_touched(runtime, repo, monkeypatch):
    fill(repo, {".gitignore": "out/\n"})
    subprocess.run(
        ["find", ".", "-exec", "touch", "-t", "202001010000", "{}", "+"], cwd=repo, check=True
    )
    with mount(runtime, repo) as box:
        box.run("echo more >> old.txt; mkdir out; touch out/a")
        read, asked = box._runtime.read_paths, []
        monkeypatch.setattr(box._runtime, "read_tree", None)
        monkeypatch.setattr(
            box._runtime, "read_paths", lambda root, it: asked.extend(it) or read(root, it)
        )
        assert box.changes().modified == ["old.txt"]
    assert not {"README.md", "src/app.py", "out/a"}.intersection(asked)


def test_an_edit_that_keeps_the_size_and_time_is_seen(runtime, repo):
    with mount(runtime, repo) as box:
        box.run("cp -p old.txt ~/t; echo new > old.txt; touch -r ~/t old.txt README.md")
        assert box.changes().modified == ["old.txt"]


def test_files_that_a_command_locked_are_still_work(runtime, repo, tmp_path):
    with mount(runtime, repo) as box:
        box.run("mkdir shut; echo 1 | tee result locked shut/inner; chmod 0 locked shut")
        changes = box.changes()
        assert changes.added == ["locked", "result", "shut/inner"] and not changes.deleted
        assert {change.new.data for change in changes} == {b"1\n"}
        box.snapshot(tmp_path / "saved.tar")
        assert box.run("stat -c %a locked shut").stdout == "0\n0\n"


def test_large_changes_outlive_the_sandbox_without_being_held(repo):
    with mount("memory", repo) as box:
        box.run("seq 2000000 > big")
        changes = box.changes()
    assert not isinstance(changes[0].new.content, bytes)
    changes.apply()
    assert (repo / "big").read_bytes().endswith(b"\n2000000\n")


def test_each_of_two_nested_mounts_goes_back_to_its_own_folder(runtime, repo, tmp_path):
    data = fill(tmp_path / "data", {"rows": "1\n"})
    with open_on(runtime, mounts=[Mount(repo), Mount(data, "/workspace/src")]) as box:
        mark = box.checkpoint()
        box.run("echo 2 | tee old.txt src/rows")
        assert [it.path for it in (*box.changes(), *box.changes(mark))] == ["old.txt"] * 2
        assert box.changes(path="src").modified == ["rows"]
        box.undo(mark)
        assert box.run("cat old.txt src/*").stdout == "old\n1\n"


class PlainShell(anyshell.CustomSandbox):
    def execute(self, script):
        done = subprocess.run(["sh", "-c", script], capture_output=True)
        return done.returncode, done.stdout, done.stderr


@pytest.mark.skipif(not shutil.which("tar"), reason="needs tar")
def test_changes_where_there_is_only_sh(repo):
    fill(repo, {".env": "KEY=made-up"})
    with PlainShell(mounts=[Mount(repo)]) as box:
        box.write_bytes("old.txt", iter([b"n", b"ew\n"]))
        box.run("mkdir 'é d'; ln -s x 'é d/l\nk'; chmod +x README.md")
        changes = box.changes()
        assert (changes.added, changes.modified) == (["é d/l\nk"], ["README.md", "old.txt"])
        changes.apply()
        assert not box.changes() and not box.exists(".env")
    assert (repo / "old.txt").read_text() == "new\n"


@pytest.mark.parametrize("runtime", ["docker", "ssh", "kubernetes"])
def test_review_apply_and_undo_on_another_machine(runtime, repo):
    before = texts(fill(commit(fill(repo, {".gitignore": "*.log\n"}), "."), {".env": "made-up"}))
    with mount(runtime, repo) as box:
        assert ".env is hidden" in box.run("cat .env").stderr
        mark = box.checkpoint()
        box.run("mv src lib; touch a.log; git -c user.name=a -c user.email=a@b commit -qam work")
        changes = box.changes()
        assert (changes.renamed, changes.ignored) == ([("src/app.py", "lib/app.py")], ["a.log"])
        assert changes.apply().branches == ["anyshell/main"]
        box.undo(mark)
        box.changes().apply()
        assert texts(repo) == before
        box.run("echo agent >> old.txt")
        fill(repo, {"old.txt": "the person's"})
        pytest.raises(anyshell.Conflict, box.changes().apply)


def test_a_mounted_single_file_survives_undo_and_reaches_a_fork(runtime, repo):
    mounts = [Mount(repo / "src"), Mount(repo / "old.txt", "/workspace/one/file")]
    with open_on(runtime, mounts=mounts) as box:
        box.run("echo more >> one/file")
        with box.fork() as fork:
            assert fork.read_text("one/file") == "old\nmore\n" and not fork.changes()
        box.undo()
        assert box.read_text("one/file") == "old\n"
