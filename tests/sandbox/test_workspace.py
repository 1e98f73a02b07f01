"""Forks, changes, checkpoints and snapshots, in memory and on real processes."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

import anyshell
from anyshell import Conflict, Mount, SnapshotError
from anyshell.sandbox import host_tree
from tests.oracle import require_real

SAMPLE = Path(__file__).with_name("snapshot-format-1.tar")
EDITS = r"""
set -e; sed -i s/-/+/ src/app.py; rm old.txt; chmod +x README.md; mkdir -p new/empty
printf 'caf\351\r\nno end' > 'new/é "q".txt'; printf '\0\1\2' > new/blob; : > 'new/void file'
ln -s src/app.py link
"""
STATE = """
mkdir -p sub/empty; cd sub; echo data > f; chmod 751 f; ln f hard; ln -s f soft
touch -d '2020-02-03 04:05:06.5' f
export COLOUR='te"al $x'; plain=$'a\\nb'; list=(1 '2 3'); declare -A map=([k]=v); declare -i n=4
shopt -s extglob; set -o pipefail; umask 027; alias ll='ls -l'
greet() { echo "hi $1"; }
"""
SHOW = """
echo "${PWD##*/}|$(printenv COLOUR)|$plain|${list[1]}|${map[k]}"; n+=1; echo $n; greet you; umask
shopt -q extglob && [[ -o pipefail ]] && alias ll
stat -c '%a %h %y' f; readlink soft; cat hard; ls -d empty
"""
SHOWN = (
    "sub|te\"al $x|a\nb|2 3|v\n5\nhi you\n0027\nalias ll='ls -l'\n"
    "751 2 2020-02-03 04:05:06.500000000 +0000\nf\ndata\nempty\n"
)


def opened(runtime, **options):
    if runtime != "memory":
        require_real()
    return anyshell.open(runtime, env={"TZ": "UTC"}, **options)


@pytest.fixture(params=["memory", "jail"])
def mounted(request, repo):
    with opened(request.param, mounts=[Mount(repo)]) as box:
        yield box


def tree(root, *, folders=True):
    return {
        it.path: (it.kind, it.mode & 0o100, it.target, b"".join(it.chunks))
        for it in host_tree.read_tree(str(root))
        if folders or it.kind != "directory"
    }


@pytest.mark.skipif(not shutil.which("git"), reason="needs git to apply the patch")
def test_changes_as_data_as_a_patch_and_applied(mounted, repo, tmp_path):
    assert not mounted.changes()
    assert mounted.run(EDITS).exit_code == 0
    changes = mounted.changes()
    assert changes.added == ["link", "new/blob", "new/void file", 'new/é "q".txt']
    assert (changes.modified, changes.deleted) == (["README.md", "src/app.py"], ["old.txt"])
    assert "-    return a - b\n+    return a + b\n" in str(changes)
    mounted.download(".", tmp_path / "expected")

    patched = shutil.copytree(repo, tmp_path / "patched")
    subprocess.run(["git", "apply"], input=changes.patch(), cwd=patched, check=True)
    assert tree(patched, folders=False) == tree(tmp_path / "expected", folders=False)

    changes.apply()
    assert tree(repo) == tree(tmp_path / "expected")
    assert not mounted.changes()
    mounted.run("echo again >> src/app.py")
    mounted.changes().apply()
    assert (repo / "src/app.py").read_text().endswith("again\n")


@pytest.mark.parametrize(
    "in_sandbox, on_host",
    [
        ("echo mine >> old.txt", "echo theirs >> old.txt"),
        ("rm old.txt", "echo theirs >> old.txt"),
        ("echo mine >> old.txt", "rm old.txt"),
        ("echo mine > both", "echo theirs > both"),
        ("echo mine > src/new", "mv src ../outside; ln -s ../outside src"),
    ],
)
@pytest.mark.parametrize("host_goes_first", [True, False])
def test_apply_refuses_what_changed_on_the_host(
    mounted, repo, in_sandbox, on_host, host_goes_first
):
    mounted.run(f"{in_sandbox}; echo harmless > other")
    changes = None if host_goes_first else mounted.changes()
    subprocess.run(on_host, shell=True, cwd=repo, check=True)
    before = tree(repo.parent)
    with pytest.raises(Conflict):
        (changes or mounted.changes()).apply()
    assert tree(repo.parent) == before


def test_the_hosts_own_edits_are_not_the_sandboxs_changes(mounted, repo):
    mounted.run("echo mine > other; mkdir -p .git/hooks; echo x > .git/hooks/pre-commit")
    (repo / "README.md").write_text("theirs, and longer\n")
    (repo / "src/theirs").write_text("")
    mounted.changes().apply()
    assert (repo / "README.md").read_text() == "theirs, and longer\n"
    assert (repo / "other").exists() and (repo / "src/theirs").exists()
    assert not (repo / ".git").exists()


def test_a_file_and_a_folder_trade_places(mounted, repo):
    mounted.run("rm -r src old.txt; echo f > src; mkdir old.txt; echo g > old.txt/g")
    mounted.changes().apply()
    assert (repo / "src").read_text() + (repo / "old.txt/g").read_text() == "f\ng\n"


def test_moved_files_outlive_applying_the_move(mounted, repo):
    mounted.run("mv src lib; mv old.txt new.txt")
    mounted.changes().apply()
    assert mounted.run("cat new.txt; ls lib").stdout == "old\napp.py\n"
    assert not mounted.changes()


def test_undo_in_a_read_write_mount(repo):
    with anyshell.open(mounts=[Mount(repo, mode="read-write")]) as box:
        box.checkpoint()
        box.run("rm -r src; echo x > old.txt")
        box.undo()
    assert (repo / "old.txt").read_text() == "old\n" and (repo / "src/app.py").exists()


def test_undo(mounted):
    mounted.run("echo kept > kept")
    mark = mounted.checkpoint()
    mounted.run(f"{EDITS} rm -r src kept; echo f > src")
    assert "kept" in mounted.changes(mark).deleted
    mounted.undo()
    assert not mounted.changes(mark)
    assert mounted.changes().added == ["kept"]


@pytest.mark.parametrize("runtime", ["memory", "local", "jail"])
def test_a_fork_has_the_files_and_shell_state_and_is_independent(runtime):
    with opened(runtime, files={"first": "1"}) as box:
        box.session().run(STATE)
        with box.fork() as fork:
            assert fork.session().run(SHOW).stdout == SHOWN
            fork.run("echo fork > first")
            box.run("echo parent > sub/f")
            assert (box.read_text("first"), fork.read_text("sub/f")) == ("1", "data\n")
            assert fork.changes().modified == ["first"]


def test_a_fork_cannot_share_a_read_write_mount(repo):
    with anyshell.open(mounts=[Mount(repo, mode="read-write")]) as box:
        pytest.raises(anyshell.Unsupported, box.fork)


@pytest.mark.parametrize(
    "source, target",
    [("memory", "memory"), ("memory", "jail"), ("jail", "memory"), ("local", "jail")],
)
def test_a_snapshot_moves_between_runtimes(source, target, tmp_path):
    with opened(source) as first, opened(target, files={"stale": "x"}) as second:
        first.session().run(STATE)
        first.snapshot(tmp_path / "saved.tar")
        session = second.session()
        session.run("COLOUR=other")
        second.restore(tmp_path / "saved.tar")
        assert session.run(SHOW).stdout == SHOWN
        assert [entry.name for entry in second.list_dir()] == ["sub"]
    listed = subprocess.run(["tar", "tf", tmp_path / "saved.tar"], capture_output=True, check=True)
    assert b"workspace/sub/f\n" in listed.stdout


def test_the_sample_of_format_1_opens(box):
    box.restore(SAMPLE)
    assert box.session().run(SHOW).stdout == SHOWN


def test_a_snapshot_holds_no_secret_and_no_shared_mount(repo, tmp_path):
    mounts = [Mount(repo, "/workspace/shared", "read-write")]
    with anyshell.open(env={"TOKEN": "hunter2hunter2"}, mounts=mounts) as box:
        box.session().run("echo 1 > mine")
        box.snapshot(tmp_path / "saved.tar")
        box.restore(tmp_path / "saved.tar")
        assert box.run("cat mine shared/old.txt").stdout == "1\nold\n"
    saved = (tmp_path / "saved.tar").read_bytes()
    assert b"hunter2" not in saved and b"old.txt" not in saved


def crafted(*members, version=1):
    """A snapshot with a right checksum, so that only its members can be what is wrong."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.PAX_FORMAT) as archive:

        def add(name, kind=tarfile.REGTYPE, data=b"", link=""):
            member = tarfile.TarInfo(name)
            member.type, member.size, member.linkname = kind, len(data), link
            archive.addfile(member, io.BytesIO(data))

        add("anyshell.json", data=json.dumps({"format": version}).encode())
        add("workspace", tarfile.DIRTYPE)
        for member in members:
            add(*member)
        add("anyshell.sha256", data=hashlib.sha256(buffer.getvalue()).hexdigest().encode())
    return buffer.getvalue()


@pytest.mark.parametrize(
    "make, reason",
    [
        (lambda: b"", "damaged"),
        (lambda: b"not a tar" * 100, "damaged"),
        (lambda: SAMPLE.read_bytes()[:5000], "damaged"),
        (lambda: SAMPLE.read_bytes().replace(b"data\n", b"dada\n"), "checksum"),
        (lambda: crafted(version=2), "newer"),
        (lambda: crafted(("workspace/../etc",)), "leaves"),
        (lambda: crafted(("/tmp/x",)), "leaves"),
        (
            lambda: crafted(("workspace/l", tarfile.SYMTYPE, b"", "/tmp"), ("workspace/l/x",)),
            "folder",
        ),
        (lambda: crafted(("workspace/h", tarfile.LNKTYPE, b"", "/etc/passwd")), "leaves"),
        (lambda: crafted(("workspace/d", tarfile.CHRTYPE)), "plain file"),
        (lambda: crafted(("workspace/big", tarfile.REGTYPE, bytes(2 << 20))), "too large"),
    ],
)
def test_a_bad_snapshot_is_refused_before_anything_changes(make, reason, tmp_path):
    (tmp_path / "bad.tar").write_bytes(make())
    with anyshell.open(files={"mine": "safe"}, limits=anyshell.Limits(disk=1 << 20)) as box:
        with pytest.raises(SnapshotError, match=reason):
            box.restore(tmp_path / "bad.tar")
        assert box.run("ls -A; cat mine").stdout == "mine\nsafe"


def test_a_failed_snapshot_leaves_the_old_file(tmp_path):
    (tmp_path / "saved.tar").write_bytes(b"earlier")
    with anyshell.open(files={"f": anyshell.LazyFile(lambda: 1 / 0, 1)}) as box:
        pytest.raises(OSError, box.snapshot, tmp_path / "saved.tar")
    assert os.listdir(tmp_path) == ["saved.tar"]
    assert (tmp_path / "saved.tar").read_bytes() == b"earlier"


def test_read_only_folders_are_restored(mounted, tmp_path):
    mounted.run("mkdir -p locked/inner; echo kept > locked/inner/f; chmod 555 locked/inner locked")
    mounted.snapshot(tmp_path / "saved.tar")
    mounted.restore(tmp_path / "saved.tar")
    shown = mounted.run("stat -c %a locked locked/inner; cat locked/inner/f; echo .any*").stdout
    assert shown == "555\n555\nkept\n.any*\n"


def test_undo_reaches_into_read_only_folders(mounted):
    mounted.run("mkdir -p a/b; echo old > a/b/f; chmod 555 a/b a")
    before = mounted.checkpoint()
    mounted.run("chmod 755 a/b; echo new | tee a/b/f > a/b/g; chmod 555 a/b")
    mounted.undo(before)
    assert not mounted.changes(before)
    assert mounted.run("stat -c %a a a/b; cat a/b/*").stdout == "555\n555\nold\n"


def test_git_s_folder_is_left_out_in_any_case(mounted):
    mounted.run("mkdir -p .GIT/hooks; touch .GIT/hooks/pre-commit")
    assert not mounted.changes()


def test_env_is_for_one_command_in_a_posix_shell_too(mounted):
    session = mounted.session()
    session.run("set -o posix")
    assert session.run("printenv ONCE", cwd=Path("src"), env={"ONCE": "1"}).stdout == "1\n"
    assert session.run('echo "${ONCE-unset}" *').stdout == "unset app.py\n"


def test_a_second_apply_takes_back_what_the_first_wrote(mounted, repo):
    before = tree(repo)
    mounted.run("cp -p old.txt /tmp; mkdir made; echo new > made/file; echo changed > old.txt")
    mounted.changes().apply()
    mounted.run("rm -r made; cp -p /tmp/old.txt .")
    mounted.changes().apply()
    assert tree(repo) == before


def test_a_folder_takes_the_place_of_a_link_to_another(repo):
    (repo / "link").symlink_to("src")
    with opened("jail", mounts=[Mount(repo)]) as box:
        box.run("rm link; mkdir link; echo own > link/app.py")
        box.changes().apply()
    assert (repo / "link/app.py").read_text() == "own\n" != (repo / "src/app.py").read_text()
