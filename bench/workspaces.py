"""Review, apply and a store's turns, on a repository of 10,000 files.

python bench/workspaces.py [RUNTIME...]
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import anyshell
from anyshell import tools

GIT = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "gc.auto=0"]
MANY_FILES = "mkdir {1..100}; for f in {1..100}/{1..100}; do echo $f > $f; done"


def row(name, work, times=1):
    best = float("inf")
    for _ in range(times):
        began = time.perf_counter()
        made = work()
        best = min(best, time.perf_counter() - began)
    print(f"| {name} | {best * 1000:.1f} ms |")
    return made


def repository(root):
    for folder in range(200):
        (root / f"p{folder}").mkdir(parents=True)
        for file in range(50):
            (root / f"p{folder}/m{file}.py").write_text(f"x = {folder}, {file}\n" * 100)
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "start"], ["gc", "-q"]):
        subprocess.run([*GIT, *command], cwd=root, check=True)
    return root


def review(runtime, root):
    anyshell.open(runtime).close()
    with row(
        "open on the repository", lambda: anyshell.open(runtime, mounts={"/workspace": root})
    ) as box:
        box.run("echo y >> p1/m1.py")
        row("`changes()`, 1 file", box.changes, 5)
        status = partial(subprocess.run, [*GIT, "status"], cwd=root, capture_output=True)
        row("real `git status`, for scale", status, 5)
        row("`checkpoint()`, the first", box.checkpoint)
        row("`checkpoint()`, later ones", box.checkpoint, 5)
        box.run("sed -i s/^/y/ p1[0-4]?/*")
        changes = row("`changes()`, 2,500 files", box.changes)
        row("`apply()`, 2,500 files", changes.apply)
        row("`undo()`, 2,500 files", box.undo)


def turns(runtime, folder):
    def turn(store, key, command):
        with store.open(key) as box:
            tools.bash(box)(command=command)

    def loaded(key):
        with anyshell.SandboxStore(folder, runtime) as other:
            turn(other, key, "true")

    with anyshell.SandboxStore(folder, runtime) as store:
        for key, first in ("1 file", "touch a"), ("10,000 files", MANY_FILES):
            turn(store, key, first)
            row(f"a store's turn that writes, {key}", partial(turn, store, key, "echo >> a"), 5)
            row(f"a turn that loads the sandbox, {key}", partial(loaded, key), 3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        project = repository(Path(scratch, "project"))
        for name in sys.argv[1:] or ["memory", "jail"]:
            print(f"\n| {name} | Best time |\n|---|--:|")
            review(name, project)
            turns(name, Path(scratch, name))
