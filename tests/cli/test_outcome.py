"""What `--apply` and `--state` do with commits, secrets, ignored files and each other."""

import re
import subprocess

import pytest

from tests.cli.test_cli import ANYSHELL, cli
from tests.sandbox.folders import commit, fill, git


@pytest.fixture
def project(repo):
    return fill(commit(fill(repo, {".gitignore": "*.log\n"}), "."), {".env": "KEY=made-up\n"})


def test_apply_names_the_branch_and_counts_what_it_left_out(project):
    work = "echo 1 | tee old.txt a.log; git commit -qam work"
    assert "commits on main, discarded" in cli("run", "--dir", project, work).stderr
    said = cli("run", "--dir", project, "--apply", work).stderr
    assert "commits are on anyshell/main" in said and "1 file that Git ignores" in said
    assert not (project / "a.log").exists()
    cli("run", "--dir", project, "--apply", "--ignored", "touch a.log")
    assert (project / "a.log").exists()


def test_commits_that_a_conflict_holds_back_are_kept(project, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    work = "echo ours > old.txt; git commit -qam work; echo ready; read"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*ANYSHELL, "run", "--dir", project, "--apply", work], **pipes) as run:
        run.stdout.readline()
        fill(project, {"old.txt": "theirs\n"})
        state = re.search(r"kept for --state in (\S+)", run.communicate()[1].decode())[1]
    git(project, "checkout", "old.txt")
    assert cli("run", "--dir", project, "--state", state, "--apply", "true").returncode == 0
    assert git(project, "show", "anyshell/main:old.txt") == "ours\n"


@pytest.mark.parametrize("runtime", ["memory", "local"])
def test_secrets_are_hidden_unless_asked_for(project, runtime):
    common = ["run", "--runtime", runtime, "--dir", project]
    assert cli(*common, "--hide", "*.txt", "cat .env old.txt README.md").stdout == "# Demo\n"
    assert cli(*common, "--show-secrets", "cat .env").stdout == "KEY=made-up\n"


def test_runs_on_one_state_file_take_turns(tmp_path):
    command = [*ANYSHELL, "run", "--state", tmp_path / "state.tar"]
    runs = [subprocess.Popen([*command, f"sleep 0.3; touch {name}"]) for name in "abc"]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert cli(*command[len(ANYSHELL) :], "ls").stdout == "a\nb\nc\n"
    assert [path.name for path in tmp_path.iterdir()] == ["state.tar"]
