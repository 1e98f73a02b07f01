"""Trees that are very deep, that loop, or that lie on a mount."""

import os

import pytest

import anyshell
from anyshell import Mount

DEEP = """
mkdir t; echo leaf > t/f
for i in $(seq 12); do p=n$(printf '/dd%.0s' $(seq 250)); mkdir -p $p; mv t $p; mv n t; done
"""
SCRIPT = """
mkdir -p p/q; cp -a src p/q; cp -r src copy; chmod -R go= copy; ln -s ../a copy/up
mv copy/sub moved
touch -d 2020-01-01 moved/b; install -m 444 src/a ro; cp ro ro2; tar czf t.tgz src; rm -r src
tar xzf t.tgz; zip -qr z src; unzip -q z -d un; gzip src/a; gunzip src/a.gz; truncate -s 2 src/a
mv p /tmp/p; mv /tmp/p back; rm t.tgz z.zip
find * -type d -printf '%p %m\\n' -o -printf '%p %m %s %l\\n' | sort; stat -c %Y moved/b
"""


def run(script, **options):
    with anyshell.open("memory", **options) as box:
        result = box.run(script, timeout=60)
    return result.stdout, result.stderr


@pytest.fixture
def host(tmp_path):
    (tmp_path / "src/sub").mkdir(parents=True)
    (tmp_path / "src/a").write_text("apples\n")
    (tmp_path / "src/sub/b").write_text("pears\n")
    return tmp_path


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def mounted(host, mode):
    return {"mounts": [Mount(str(host), "/workspace", mode)]}


def test_a_tree_deeper_than_any_path_can_be_measured_copied_changed_and_removed():
    script = (
        "du -s --inodes t; cp -a t u; chmod -R go= u; tar cf - u | tar t | wc -l; rm -r t u; ls"
    )
    assert run(DEEP + script) == ("3014\tt\n3014\n", "")


def test_walks_that_follow_links_end_at_a_cycle():
    script = "mkdir d; ln -s . d/l; du -L d; tar chf - d | tar t; zip -r z d; tree -l d; cp -rL d e"
    assert run(script) == (
        "4\td\nd/\n  adding: d/ (stored 0%)\n"
        "d\n└── l -> .  [recursive, not followed]\n\n2 directories, 0 files\n",
        "cp: cannot copy cyclic symbolic link 'd/l'\n",
    )


@pytest.mark.parametrize("mode", ["copy-on-write", "read-write"])
def test_a_mount_behaves_as_memory_does(host, mode):
    before = names_in(host)
    files = {"src/a": "apples\n", "src/sub/b": "pears\n"}
    assert run(SCRIPT, **mounted(host, mode)) == (run(SCRIPT, files=files)[0], "")
    if mode == "read-write":
        assert (host / "back/q/src/a").read_text() == "apples\n"
        assert os.readlink(host / "copy/up") == "../a"
    else:
        assert names_in(host) == before


def test_a_read_only_mount_refuses_each_change_and_loses_nothing(host):
    before = names_in(host)
    script = "rm -r src/sub; cp src/a b; mkdir c; touch src/a; chmod 600 src/a; gzip src/a"
    script += "; mv src/a /tmp"
    _, errors = run(script, **mounted(host, "read-only"))
    assert [line.rpartition(": ")[2] for line in errors.splitlines()] == [
        "Read-only file system"
    ] * 7
    assert names_in(host) == before


def test_rename_takes_perl_expressions():
    script = r"""
    touch 'A b.TXT' c1.md c2.md; rename 'y/A-Z/a-z/; s/ /_/g' *; rename -n 's/\d/x/' c1.md
    rename -v 's{c(\d)}{\Uv$1\E-$&}' c*; rename 's/V./V1/; s/c2/c1/' V2*; rename 'print' *; ls
    """
    output, errors = run(script)
    assert output.splitlines() == [
        "rename(c1.md, cx.md)",
        "c1.md renamed as V1-c1.md",
        "c2.md renamed as V2-c2.md",
        *("V1-c1.md", "V2-c2.md", "a_b.txt"),
    ]
    assert "V2-c2.md not renamed: V1-c1.md already exists" in errors
    assert "cannot run 'print'" in errors


def test_a_link_that_cannot_be_made_leaves_the_file_it_was_to_replace(host):
    script = "echo kept > /tmp/f; ln -f src/a /tmp/f; ln -b src/a /tmp/f; cp -lf src/a /tmp/f"
    output, errors = run(script + "; ls -A /tmp; cat /tmp/f", **mounted(host, "read-write"))
    assert output == "f\nkept\n"
    assert errors.count("Invalid cross-device link") == 3
