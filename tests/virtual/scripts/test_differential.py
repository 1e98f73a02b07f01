import pytest

from tests.oracle.case_files import each_script
from tests.oracle.comparing import assert_all_same, differences
from tests.oracle.fixture import FILES, SAVED_AS, SETUP
from tests.oracle.generating import FILTERS, KINDS, generate

NEEDS = ("bc", "column", "file", "jq", "look", "patch", "rg", "tree", "unzip", "xxd", "zip")
READERS = (
    "cat -n; head -v; tail -v; wc; sort; grep -H in; rg -H in; sed F; md5sum; ls -Q; nl; du -b"
)
READERS += "; stat -c %N; realpath; file; cmp a.txt; diff -q a.txt; od -c; basename; cut -c1; tac"

# gawk loses bytes that are not UTF-8, and glibc takes them for letters at a word's edge.
_NOT_UTF8 = ("awk '{print toupper", "awk '{printf", r"sed 's/\b")
_STOP_AT_NUL = ("column", "fmt", "xargs")
KNOWN_TO_DIFFER = {
    "latin1.txt": _NOT_UTF8,
    "utf16.txt": _NOT_UTF8 + _STOP_AT_NUL,
    "data.bin": _NOT_UTF8 + _STOP_AT_NUL,
    "utf8.txt": (r"sed -E 's/(\w", r"sed 's/\b"),  # here a combining accent is part of its word
}


@each_script(__file__)
def test_written_script(script, topic):
    assert_all_same([script], FILES, SETUP, needs=NEEDS, stderr=topic == "messages")


@pytest.mark.parametrize("kind", KINDS)
def test_generated_scripts(kind):
    scripts = generate(100, seed=2, kinds=[kind])
    assert_all_same(scripts, FILES, SETUP, needs=NEEDS, stderr=False, share=100)


@pytest.mark.parametrize("name", SAVED_AS)
def test_filters_on_files_as_people_save_them(name):
    filters = [line for line in FILTERS if not line.startswith(KNOWN_TO_DIFFER.get(name, ()))]
    scripts = [f"{line} < saved/{name}" for line in filters]
    assert_all_same(scripts, FILES, needs=NEEDS, stderr=False, share=200)


def test_odd_names():
    scripts = [f'for f in odd/*; do {line} "$f"; done' for line in READERS.split("; ")]
    assert_all_same(scripts, FILES, needs=NEEDS, share=100)


@pytest.mark.parametrize("use", ["echo $x", "exit $x", "echo $x >&2", "echo $x > f", "mkdir $x"])
def test_the_tester_notices_a_difference(use):
    assert differences([f"x=0; [ -e /usr/bin/xan ] && x=1; {use}"], {})
