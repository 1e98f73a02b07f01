"""Repositories that real Git made, mounted; and real Git on what we made."""

import io
import os
import subprocess
import tarfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import anyshell

from .support import SETUP, assert_same_answers, needs_git, on_host

pytestmark = needs_git
PROJECT = Path(__file__).parents[4]
HISTORY = """
git init -qb main; mkdir -p a/b c; for n in $(seq 30); do seq $n 90 > a/b/f$n; done; echo 1 > c/g
ln -s a link; git add -A; git commit -qm Start; git tag -am Tag v1
for n in 1 2 3 4; do sed -i "$((n * 9))s/$/ edit/" a/b/f*; git commit -qam "Edit $n"; done
"""
LOOKS = [
    "git status",
    "git diff HEAD",
    "git log --stat -p --decorate",
    "git blame HEAD -- a/b/f1",
    "git ls-files -s",
    "git for-each-ref",
]


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "r"
    folder.mkdir()
    on_host(folder, HISTORY)
    return folder


def mounted(folder, **options):
    return anyshell.open(mounts={"/workspace": str(folder)}, **options)


@pytest.mark.parametrize(
    "layout",
    [
        ":",
        "git gc -q",
        "git -c repack.useDeltaBaseOffset=false repack -adfq",
        "git update-index --index-version 4",
        "echo n > new; git add -N new; git update-index --skip-worktree c/g; rm c/g",
        "git config core.untrackedCache true; git status; git commit-graph write --reachable",
        "git clone -q --depth 2 file://$PWD ../s; rm -rf .git; mv ../s/.git .",
        "git config core.autocrlf true; rm -r a; git checkout -q .",
        "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub; mkdir sub",
    ],
)
def test_each_layout_is_read(repository, layout):
    on_host(repository, f"{layout}; echo more >> a/b/f2; rm a/b/f3; touch c/untracked")
    with mounted(repository) as box:
        assert_same_answers(box, repository, LOOKS)


def test_a_linked_worktree_needs_its_repository_mounted_at_the_same_path(repository):
    linked = repository.with_name("linked")
    on_host(repository, "git worktree add -q ../linked; echo more >> ../linked/c/g")
    with mounted(linked) as box:
        assert "not a git repository" in box.run("git status").stderr
    mounts = {"/workspace": str(linked), str(repository / ".git"): str(repository / ".git")}
    with anyshell.open(mounts=mounts) as box:
        assert_same_answers(box, linked, LOOKS)


def test_borrowed_objects_that_are_not_mounted_are_named(repository):
    on_host(repository, "git clone -q --shared . ../borrower")
    with mounted(repository.with_name("borrower")) as box:
        assert "which is not mounted" in box.run("git log").stderr


def test_a_read_only_mount_can_be_read(repository):
    on_host(repository, "touch a/b/*; echo more >> c/g")
    with anyshell.open(mounts=[anyshell.Mount(repository, "/workspace", "read-only")]) as box:
        assert box.run("git status -s").stdout == " M c/g\n"
        assert "Read-only file system" in box.run("git add -A").stderr


def test_changes_between_calls_are_seen(repository):
    on_host(repository, "touch -d '1 hour ago' a/b/* c/g; git status")
    time.sleep(0.06)  # after which a folder's listing is remembered
    with mounted(repository) as box:
        for change in (
            ":",
            "touch a/b/new",
            "sed -i 1s/1/2/ a/b/f1; touch -d '1 hour ago' a/b/f1",
            "chmod +x a/b/f2; rm a/b/new",
            "mv a/b a/moved; ln -s moved a/b",
            "rm a/b; mv a/moved a/b; git add -A",
        ):
            on_host(repository, change)
            assert_same_answers(box, repository, ["git status -s", "git diff --stat"])


@pytest.mark.parametrize(
    "change",
    [
        "echo x > a/b/f5; touch a/b/n",
        "rm -r a/b",
        "mv a/b a/z; ln -s z a/b",
        "mv a z; mv c a",
        "mv a z; mv z a",
    ],
)
def test_changes_in_the_sandbox_cover_the_mount(repository, change):
    with mounted(repository) as box:
        got = box.run(f"git status >/dev/null; {change}; git status -s").stdout_bytes
    assert got == on_host(repository, f"{change}; git status -s").stdout


def test_real_git_reads_what_we_write(tmp_path):
    script = """clashing; ln -s n.txt link; printf '\\0' > 'é b'; chmod +x n.txt; save Odd
    git tag -am Tag v1; echo x >> README.md; git stash -q; git pack-refs; git notes add -m Note
    git clone -q --no-tags file://$PWD /workspace/copy
    git rebase main topic; tar cf /tmp/t -C .. ."""
    with anyshell.open() as box:
        box.run(SETUP + script)
        status = box.run("git -C /workspace/r status").stdout_bytes
        with tarfile.open(fileobj=io.BytesIO(box.read_bytes("/tmp/t"))) as archive:
            archive.extraction_filter = lambda member, _: member
            archive.extractall(tmp_path, numeric_owner=True)
    on_host(tmp_path, "chown -R $(id -u) .; git -C r fsck --strict; git -C copy fsck --strict")
    assert on_host(tmp_path / "r", "git status").stdout == status
    finish = "git add -u; GIT_EDITOR=true git rebase --continue >&2; git log -3 --format=%s"
    assert on_host(tmp_path / "r", finish).stdout == b"Topic two\nTopic one\nOdd\n"


@pytest.mark.skipif(not (PROJECT / ".git").exists(), reason="needs this project's history")
def test_this_projects_own_history(tmp_path):
    on_host(tmp_path, f"git -c safe.directory='*' clone -q --no-local {PROJECT} .")
    # The oldest commits, so that the answers do not change as the project grows.
    old = (
        on_host(tmp_path, "git rev-list --reverse HEAD | head -40 | tail -1")
        .stdout.decode()
        .strip()
    )
    commands = [
        "git status",
        "git log --graph --format=fuller --decorate",
        "git shortlog -sne HEAD",
        "git ls-tree -rl HEAD",
        f"git log -p --stat --summary {old}",
        f"git blame {old} -- pyproject.toml",
        f"git log --oneline -S timeout {old}",
        f"git grep -n -i 'def run' {old}",
        f"git format-patch -5 --stdout --no-signature {old}",
    ]
    with mounted(tmp_path) as box:
        assert_same_answers(box, tmp_path, commands)


@pytest.fixture
def server(repository):
    """Real Git's HTTP backend, serving the repository at /r, and its files at /plain/r."""

    class Backend(BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            if path.startswith("/plain/"):
                path, query = path.removeprefix("/plain"), ""
            env = {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": str(repository.parent),
                "GIT_HTTP_EXPORT_ALL": "1",
                "REQUEST_METHOD": self.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            }
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            done = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
            status = b"404 Not Found" if done.stdout.startswith(b"Status: 404") else b"200 OK"
            self.wfile.write(b"HTTP/1.0 %b\r\n%b" % (status, done.stdout))

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Backend) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def policy_for(url):
    return anyshell.NetworkPolicy([f"{url}/"], methods=("GET", "POST"))


def test_clone_and_fetch_over_http(repository, server):
    log = "git log --stat --format='%H %s' main; git tag"
    with anyshell.open(network=policy_for(server)) as box:
        assert box.run(f"git clone -q {server}/r . && git fsck && git status -s").stdout == ""
        assert_same_answers(box, repository, [log])
        on_host(repository, "echo 2 > c/g; git commit -qam More; git tag -am Tag v2; git branch b")
        assert box.run("git pull -q; git branch -r --list '*b'").stdout == "  origin/b\n"
        assert_same_answers(box, repository, [log])
        assert "not found" in box.run(f"git clone {server}/none; ls none").stderr


def test_a_shallow_clone_over_http_can_be_deepened(server):
    count = "git rev-list --count HEAD"
    with anyshell.open(network=policy_for(server)) as box:
        script = f"git clone --depth 1 {server}/r .; {count}; git fetch --depth 3; {count}"
        result = box.run(f"{script}; git fetch --unshallow; {count}; git tag; git fsck")
    assert (result.stdout, result.exit_code) == ("1\n3\n5\nv1\n", 0)


def test_clone_from_a_server_of_plain_files(repository, server):
    on_host(repository, "git gc -q; echo 2 > c/g; git commit -qam Loose")
    with anyshell.open(network=anyshell.NetworkPolicy([f"{server}/"])) as box:
        assert "POST" in box.run(f"git clone {server}/r .").stderr
        assert box.run(f"git clone -q {server}/plain/r . && git fsck").exit_code == 0
        assert_same_answers(box, repository, ["git log --stat; git tag"])


def test_a_clone_is_refused_without_a_network(server):
    with anyshell.open() as box:
        result = box.run(f"git clone {server}/r; echo $?; ls")
    assert result.stdout == "128\n"
    assert "unable to access" in result.stderr
