import os

import fsspec
import pytest

import anyshell
from anyshell import LazyFile, Mount

MODES = ["copy-on-write", "read-only", "read-write"]


def mounted(repo, mode, **options):
    return anyshell.open(mounts=[Mount(repo, "/workspace", mode)], **options)


def test_copy_on_write_leaves_the_host_alone(repo):
    with mounted(repo, "copy-on-write") as box:
        result = box.run("echo more >> README.md; mv src lib; rm old.txt; cat README.md; ls . lib")
        assert result.stdout == "# Demo\nmore\n.:\nREADME.md\nlib\n\nlib:\napp.py\n"
        assert box.run("rm -r ./*; ls | wc -l").stdout == "0\n"
    assert sorted(os.listdir(repo)) == ["README.md", "old.txt", "src"]
    assert (repo / "README.md").read_text() == "# Demo\n"


@pytest.mark.parametrize(
    "command", ["touch new", "echo >> old.txt", "rm -f old.txt", "mkdir d", "chmod 700 src"]
)
def test_read_only_refuses_changes(repo, command):
    with mounted(repo, "read-only") as box:
        assert "Read-only file system" in box.run(command).stderr


def test_read_write_reaches_the_host(repo):
    with mounted(repo, "read-write") as box:
        script = "sed -i s/-/+/ src/app.py; mkdir d; mv old.txt d; echo t > /tmp/t; mv /tmp/t ."
        assert box.run(f"set -e; {script}; chmod 4755 t").exit_code == 0
    assert "a + b" in (repo / "src/app.py").read_text()
    assert (repo / "d/old.txt").read_text() == "old\n"
    assert (repo / "t").stat().st_mode & 0o7777 == 0o755


@pytest.mark.parametrize("mode", MODES)
def test_no_link_or_dots_lead_out(repo, mode):
    secret = repo.parent / "secret"
    secret.write_text("hidden")
    (repo / "absolute").symlink_to(secret)
    (repo / "relative").symlink_to("../secret")
    (repo / "up").symlink_to("..")
    with mounted(repo, mode) as box:
        result = box.run(
            f"cat absolute relative up/secret ../secret src/../../secret; ln -s {secret} l; cat l;"
            "echo x > absolute; echo x > l; chmod 0 absolute; grep -Rs hidden src"
        )
        assert "hidden" not in result.stdout
        with pytest.raises(FileNotFoundError):
            box.read_bytes("absolute")
    assert secret.read_text() == "hidden"


def test_a_folder_swapped_for_a_link_during_a_walk_leads_nowhere(repo):
    outside = repo.parent / "outside"
    outside.mkdir()
    (outside / "app.py").write_text("hidden")
    with mounted(repo, "read-write", in_process=True) as box:
        calls = box._runtime.new_process()
        (entry,) = calls.scandir("src")
        box.run(f"mv src gone; ln -s {outside} src")
        with pytest.raises(FileNotFoundError):
            entry.open()


@pytest.mark.parametrize("mode", MODES)
def test_mounts_are_live_and_errors_name_no_host_path(repo, mode):
    os.mkfifo(repo / "pipe")
    with mounted(repo, mode) as box:
        box.run("ls; cat old.txt")
        (repo / "old.txt").write_text("newer\n")
        (repo / "born").write_text("")
        assert box.run("cat old.txt born").stdout == "newer\n"
        assert str(repo) not in box.run("cat pipe missing src", timeout=5).stderr


def test_a_mount_inside_a_mount(repo, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/x").write_text("x")
    mounts = [Mount(tmp_path / "data", "/workspace/src/data"), Mount(repo, mode="read-only")]
    with anyshell.open(mounts=mounts) as box:
        assert box.run("ls src; cat src/data/x").stdout == "app.py\ndata\nx"


def test_lazy_files_have_a_size_before_they_load():
    loads = []
    file = LazyFile(lambda: loads.append(1) or "12345", size=5)
    with anyshell.open(files={"d/report": file}) as box:
        assert box.run("stat -c %s d/report; ls d").stdout == "5\nreport\n"
        assert not box.changes() and not loads
        assert box.run("cat d/report; echo 6 >> d/report; cat d/report").stdout == "12345123456\n"
        assert loads == [1]


def test_a_lazy_file_that_fails_is_an_io_error():
    with anyshell.open(files={"f": LazyFile(lambda: {}["token-123"], 1)}) as box:
        assert box.run("cat f").stderr == "cat: f: Input/output error (KeyError)\n"


def test_an_fsspec_filesystem_is_searched_in_place(tmp_path):
    bucket = fsspec.filesystem("memory")
    root = f"/{tmp_path.name}"
    bucket.pipe({f"{root}/logs/a.log": b"ok\nERROR disk\n", f"{root}/b.log": b"fine\n"})
    for source in (f"memory://{root}", bucket.get_mapper(root)):
        with anyshell.open(mounts={"/mnt/bucket": source}) as box:
            found = box.run("cd /mnt/bucket; grep -rn ERROR .; rm b.log; ls").stdout
            assert found == "./logs/a.log:2:ERROR disk\nlogs\n"
    with anyshell.open(mounts=[Mount(bucket, "/all", "read-only")]) as box:
        assert box.read_text(f"/all{root}/b.log") == "fine\n"
