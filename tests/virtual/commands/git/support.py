"""What the tests of git share."""

import os
import shlex
import shutil
import subprocess

import pytest

from tests.oracle import ours, real

# Fixed people and times make the ids of objects the same on both sides.
SETUP = r"""
git config --global user.name 'Ann Lee'; git config --global user.email ann@example.com
git config --global init.defaultBranch main; export GIT_EDITOR=true; now=1700000000
tick() { now=$((now + 4000)); export GIT_{AUTHOR,COMMITTER}_DATE="$now +0100"; }; tick
save() { tick; git add -A && git commit -qm "$@"; }
fresh() { cd /workspace; rm -rf r; mkdir r; cd r; git init -q; }
small() {
  fresh; mkdir -p src/deep docs; seq 30 > n.txt; echo '# Title' > README.md; echo guide > docs/a.md
  printf 'import os\n\n\ndef one():\n    a = 1\n    b = 2\n    c = 3\n' > src/app.py
  printf '    return a\n\n\ndef two():\n    x = 1\n    y = 2\n    return x\n' >> src/app.py
  echo deep > src/deep/d.txt; printf '*.log\nbuild/\n' > .gitignore; save 'First'
  sed -i s/^15$/fifteen/ n.txt; save 'Second' -m 'With a body.'
}
forked() {
  small; git checkout -qb topic; sed -i s/^2$/two/ n.txt; save 'Topic one'
  echo t > t.txt; GIT_AUTHOR_NAME=Bo GIT_AUTHOR_EMAIL=bo@x.org save 'Topic two'
  git checkout -q main; sed -i s/^28$/late/ n.txt; save 'Main one'; tick
}
clashing() { forked; sed -i s/^2$/TWO/ n.txt; save 'Main two'; tick; }
"""
_MARK = b"\0next\0"
_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{role}_NAME": "Ann Lee" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "ann@example.com" for role in ("AUTHOR", "COMMITTER")},
}
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs the real git")


def assert_same_session(steps):
    """The steps run in one shell. Each one's output and status must be real Git's."""
    ending = r"printf '[%s]\0next\0' $?"
    script = SETUP + "".join(f"eval {shlex.quote(step)} </dev/null; {ending}\n" for step in steps)
    got = ours('eval "$(cat)"', stdin=script)
    want = real('eval "$(cat)"', stdin=script, needs=["git"], title=steps[-1])
    assert b"internal error" not in got.stderr
    outputs = (side.stdout.split(_MARK)[:-1] for side in (got, want))
    for step, mine, theirs in zip(steps, *outputs, strict=True):
        assert mine.decode(errors="replace") == theirs.decode(errors="replace"), step


def on_host(folder, script, check=True):
    """Runs real Git, without the settings of whoever runs the tests."""
    done = subprocess.run(
        ["bash", "-ec" if check else "-c", script],
        cwd=folder,
        env=_ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    assert not (check and done.returncode), done.stderr
    return done


def assert_same_answers(box, folder, commands):
    """`box` has the folder mounted."""
    for command in commands:
        got, want = box.run(command, max_output=None), on_host(folder, command, check=False)
        assert (got.stdout_bytes, got.exit_code) == (want.stdout, want.returncode), (
            command,
            got.stderr,
        )
