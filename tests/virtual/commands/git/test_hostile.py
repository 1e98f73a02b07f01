"""Damaged and forged repositories end in a clear error, and touch nothing outside their tree."""

import random
import zlib

import pytest

import anyshell
from anyshell.gitformat import object_id
from anyshell.gitformat.packs import format_pack

from .support import SETUP

WHO = b"A <a@b> 1700000000 +0000"
COMMANDS = [
    "status",
    "log --all --stat -p --decorate --graph",
    "diff HEAD",
    "blame n.txt",
    "branch -avv",
    "describe",
    "reflog",
    "stash",
    "grep -n e HEAD",
    "fsck",
    "merge topic",
    "commit -am x",
    "checkout -f topic",
    "rebase --continue",
    "cherry-pick --continue",
]


class Forge:
    """Writes objects that no Git would."""

    def __init__(self, box):
        self.box = box
        box.run("git init -q r")

    def store(self, oid, stored):
        self.box.write_bytes(f"r/.git/objects/{oid[:2]}/{oid[2:]}", stored)
        return oid

    def put(self, kind, data, oid=None):
        stored = zlib.compress(b"%b %d\0%b" % (kind.encode(), len(data), data))
        return self.store(oid or object_id(kind, data), stored)

    def tree(self, *entries, oid=None):
        records = (f"{mode} {name}\0".encode() + bytes.fromhex(it) for mode, name, it in entries)
        return self.put("tree", b"".join(records), oid)

    def commit(self, tree, *parents, oid=None):
        links = "".join(f"parent {parent}\n" for parent in parents)
        data = f"tree {tree}\n{links}".encode() + b"author %b\ncommitter %b\n\nm\n" % (WHO, WHO)
        return self.put("commit", data, oid)

    def git(self, words, timeout=10):
        return self.box.run(f"git -C r {words}", timeout=timeout)


@pytest.fixture
def forge():
    with anyshell.open() as box:
        yield Forge(box)


@pytest.mark.parametrize(
    "name", ["..", ".git", ".GIT", "git~1", ".git\u200c", "a/../../x", "/tmp", "."]
)
def test_a_checkout_stays_in_its_tree(forge, name):
    inner = forge.tree((100644, "planted", forge.put("blob", b"x")))
    result = forge.git(f"checkout {forge.commit(forge.tree((40000, name, inner)))}")
    assert (result.exit_code, "invalid path" in result.stderr) == (128, True)
    assert forge.box.run("find /workspace /tmp -name planted").stdout == ""


def test_a_checkout_does_not_write_through_a_link(forge):
    blob = forge.put("blob", b"x")
    link = (120000, "a", forge.put("blob", b"/tmp"))
    for other in ((40000, "a", forge.tree((100644, "planted", blob))), (100644, "a/planted", blob)):
        forge.git(f"checkout -f {forge.commit(forge.tree(link, other))}")
    assert forge.box.run("ls /tmp").stdout == ""


@pytest.mark.parametrize("path", ["../planted", ".git/hooks/planted", "link/planted"])
def test_a_patch_stays_in_its_tree(forge, path):
    forge.box.write_text("p", f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n")
    forge.box.run("ln -s /tmp r/link")
    assert forge.git("apply ../p").exit_code != 0
    assert forge.box.run("find /workspace /tmp -name planted").stdout == ""


def test_an_object_that_claims_to_be_huge(forge):
    oid = forge.store("1" * 40, zlib.compress(b"blob 99999999999\0" + bytes(10000)))
    result = forge.git(f"cat-file -p {oid}")
    assert (result.exit_code, "limit exceeded" in result.stderr) == (137, True)


def test_an_object_that_inflates_past_its_size(forge):
    oid = forge.store("1" * 40, zlib.compress(b"blob 5\0" + bytes(20 << 20), 1))
    assert "is corrupt" in forge.git(f"cat-file -p {oid}").stderr


def test_a_tree_that_holds_itself(forge):
    commit = forge.commit(forge.tree((40000, "a", "1" * 40), oid="1" * 40))
    for words in ("show", "ls-tree -r", "checkout", "archive", "grep x"):
        result = forge.git(f"{words} {commit}")
        assert "nested too deeply" in result.stderr or "nesting limit" in result.stderr, words


def test_a_tree_of_a_billion_files_meets_the_time_limit(forge):
    mode, oid = 100644, forge.put("blob", b"x")
    for _ in range(9):
        mode, oid = 40000, forge.tree(*((mode, n, oid) for n in range(10)))
    for words in ("checkout", "show --stat", "ls-tree -r --name-only"):
        assert forge.git(f"{words} {forge.commit(oid)} >/dev/null", timeout=0.2).timed_out
    assert forge.box.run("ls r").stdout == ""


def test_a_commit_that_is_its_own_parent(forge):
    oid = forge.commit(forge.tree(), "1" * 40, oid="1" * 40)
    assert forge.git(f"rev-list --count {oid}").stdout == "1\n"


def test_a_delta_that_is_its_own_base(forge):
    pack, index = format_pack([("1" * 40, "blob", b"")])
    entry = b"\x72" + bytes.fromhex("1" * 40) + zlib.compress(b"\0\0")
    forge.box.write_bytes("r/.git/objects/pack/pack-a.pack", pack[:12] + entry + bytes(20))
    forge.box.write_bytes("r/.git/objects/pack/pack-a.idx", index)
    assert "endless chain of deltas" in forge.git(f"cat-file -p {'1' * 40}").stderr


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("echo 'ref: HEAD' > HEAD", "leads in a circle"),
        ("echo junk > index", "index file corrupt"),
        ("echo '[' >> config", "bad config line"),
        ("git config include.path config", "include depth"),
        (
            "git config core.repositoryformatversion 1; git config extensions.objectformat sha256",
            "sha256",
        ),
    ],
)
def test_a_damaged_file_is_named(forge, damage, message):
    result = forge.box.run(f"cd r/.git; {damage}; cd ..; git status")
    assert (result.exit_code, message in result.stderr) == (128, True)


def damaged(data, chance):
    at = chance.randrange(len(data) + 1)
    junk = chance.choice([b"", b"\0", b"\n", b" ", b"9" * 30, b"\xff", b"-", chance.randbytes(3)])
    return data[:at] + junk + data[at + chance.choice([0, 1, 1, len(junk), 50, 9999]) :]


@pytest.mark.parametrize("seed", range(3))
def test_no_damage_ends_in_an_internal_error(seed):
    chance = random.Random(seed)
    unfinished = ["git rebase main topic", "git cherry-pick topic~ topic", "git merge topic"]
    script = f"""clashing; for n in $(seq 100); do echo $n > docs/$n; done; save Many
    git clone -q file://$PWD ../c; cp ../c/.git/objects/pack/* .git/objects/pack
    cd .git/objects; rm -r ??; cd ../..; git tag -am T v1; git pack-refs
    echo x >> README.md; save Last
    {unfinished[seed % 3]}; cp -a /workspace/r /tmp/whole
    find .git -type f"""
    with anyshell.open() as box:
        listed = box.run(SETUP + script).stdout
        paths = [line for line in listed.splitlines() if line.startswith(".git/")]
        for _ in range(25):
            box.run("cd /workspace; rm -rf r; cp -a /tmp/whole r; chmod -R u+w r")
            data = box.read_bytes(path := f"/workspace/r/{chance.choice(paths)}")
            is_loose = "/objects/" in path and "/pack/" not in path
            data = (
                zlib.compress(damaged(zlib.decompress(data), chance))
                if is_loose
                else damaged(data, chance)
            )
            box.write_bytes(path, data)
            result = box.run(
                "cd /workspace/r; " + "; ".join(f"git {it} >/dev/null" for it in COMMANDS)
            )
            assert "internal error" not in result.stderr, (path, data[:300])
