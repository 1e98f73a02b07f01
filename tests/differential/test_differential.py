from pathlib import Path

import pytest

from tests.differential.comparing import assert_all_same, differences, scripts_in
from tests.differential.fixture import FILES, ODD_NAMES, SAVED_AS, SETUP
from tests.differential.generating import FILTERS, KINDS, generate
from tests.oracle import require_real

NEEDS = ("bc", "column", "file", "jq", "look", "patch", "rg", "tree", "unzip", "xxd", "zip")
CASES = sorted(Path(__file__).with_name("cases").glob("*.txt"))
READERS = (
    "cat -n; head -v; tail -v; wc; sort; grep -H in; rg -H in; sed F; md5sum; ls -Q; nl; du -b"
)
READERS += "; stat -c %N; realpath; file; cmp a.txt; diff -q a.txt; od -c; basename; cut -c1; tac"


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_written_scripts(path):
    scripts = scripts_in(path).values()
    assert_all_same(scripts, FILES, SETUP, needs=NEEDS, stderr=path.stem == "messages")


@pytest.mark.parametrize("kind", KINDS)
def test_generated_scripts(kind):
    scripts = generate(100, seed=2, kinds=[kind])
    assert_all_same(scripts, FILES, SETUP, needs=NEEDS, stderr=False, share=100)


@pytest.mark.parametrize("name", SAVED_AS)
def test_filters_on_files_as_people_save_them(name):
    filters = FILTERS
    if b"\0" in SAVED_AS[name]:  # the real ones hold a line as a C string, and lose its rest
        filters = [line for line in filters if not line.startswith(("column", "fmt", "xargs"))]
    scripts = [f"{line} < saved/{name}" for line in filters]
    assert_all_same(scripts, FILES, needs=NEEDS, stderr=False, share=200)


def test_odd_names():
    scripts = [f'for f in odd/*; do {line} "$f"; done' for line in READERS.split("; ")]
    assert len([name for name in FILES if name.startswith("odd/")]) == len(ODD_NAMES)
    assert_all_same(scripts, FILES, needs=NEEDS, share=100)


@pytest.mark.parametrize("use", ["echo $x", "exit $x", "echo $x >&2", "echo $x > f", "mkdir $x"])
def test_the_tester_notices_a_difference(use):
    require_real()
    assert differences([f"x=0; [ -e /usr/bin/xan ] && x=1; {use}"], {})
