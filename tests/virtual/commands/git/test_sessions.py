"""Sessions in memory beside the same sessions in real Git. Output includes the ids of objects."""

from pathlib import Path

import pytest

from tests.oracle import ours
from tests.oracle.case_files import scripts_in

from .generating import tangled_history, working_session
from .support import SETUP, assert_same_session


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("sessions").iterdir()), ids=lambda it: it.name
)
def test_written_session(path):
    assert_same_session([script for _, script in scripts_in(path)])


@pytest.mark.parametrize("seed", range(5))
def test_generated_work(seed):
    assert_same_session(working_session(seed))


@pytest.mark.parametrize("seed", range(6))
def test_generated_history(seed):
    assert_same_session(tangled_history(seed))


def test_a_first_commit_needs_no_settings():
    outcome = ours(
        "git init -q; touch a; git add a; git commit -qm A; git log --format='%an <%ae>'"
    )
    assert outcome.stdout == b"user <user@sandbox>\n"


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("git add -p", "'-p'"),
        ("git log --frobnicate", "'--frobnicate'"),
        ("git commit -S -m x", "'-S'"),
        ("git gc", "'git gc'"),
        ("git clone git@example.com:a/b.git", "neither a path nor an http(s) address"),
        ("git push https://example.com/a.git main", "pushing over HTTP"),
        ("echo '* filter=x' > .gitattributes; git -c filter.x.clean=cat add .", "filter 'x'"),
    ],
)
def test_what_is_missing_is_named_even_when_errors_are_hidden(command, named):
    outcome = ours(f"{SETUP}small; {command} 2>/dev/null")
    assert outcome.exit_code >= 128
    assert named in outcome.stderr.decode()
    assert "not supported in this sandbox" in outcome.stderr.decode()


def test_a_second_writer_of_the_index_is_refused():
    script = "touch x .git/index.lock; git add x; echo $?; rm .git/index.lock; git status -s"
    assert ours(f"{SETUP}small; {script}").stdout == b"128\n?? x\n"
