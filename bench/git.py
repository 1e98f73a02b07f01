"""git in memory beside real Git, on a mounted repository: `python bench/git.py`.

The repository is generated: 10,000 files and 2,000 commits, packed, with three files edited.
Each figure is the best of several runs, taken in turn. "First" is a new sandbox's first call.
"""

import argparse
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

import anyshell

HOT = "pkg00/part0/module0.py"
COMMANDS = [
    "git status",
    "git diff",
    "git log -20",
    f"git blame {HOT}",
    "git log --oneline -S needle",
    f"git log --oneline -- {HOT}",
    "git log --oneline",
    "git log --stat -200",
    "git grep -n needle",
    "git diff --stat HEAD~200 HEAD",
]
ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "LANG": "C.UTF-8"}


def history(files, commits):
    """As git-fast-import(1) reads it. One commit in ten changes the file that is blamed."""
    chance = random.Random(1)

    def function():
        name, word = chance.randrange(10**6), "needle" if chance.random() < 0.002 else "value"
        return f"def step_{name}(rows):\n    {word} = len(rows) + {name}\n    return {word}\n\n\n"

    paths = [f"pkg{n // 200:02}/part{n // 10 % 20}/module{n % 10}.py" for n in range(files)]
    texts = {path: [function() for _ in range(200 if path == HOT else 40)] for path in paths}
    for number in range(commits):
        changed = chance.sample(paths, 2) + [HOT] * (number % 10 == 0) if number else paths
        who = f"Author {number % 7} <a{number % 7}@example.com> {1600000000 + number * 3600} +0000"
        message = f"Change number {number}\n"
        yield f"commit refs/heads/main\ncommitter {who}\ndata {len(message)}\n{message}"
        for path in changed:
            at = chance.randrange(len(texts[path]))
            texts[path][at : at + 1] = [function() for _ in range(chance.randrange(1, 3))]
            text = "".join(texts[path])
            yield f"M 100644 inline {path}\ndata {len(text)}\n{text}\n"


def real(command, folder, **options):
    return subprocess.run(
        command, shell=True, cwd=folder, env=ENVIRONMENT, capture_output=True, **options
    ).stdout


def build(folder):
    stream = "".join(history(10_000, 2_000)).encode()
    script = "git init -qb main && git fast-import --quiet && git repack -adfq && git reset --hard"
    real(script, folder, input=stream, check=True)
    time.sleep(1.1)  # so that Git trusts the files' times
    real("git status; sed -i 3s/return/yield/ pkg1[0-2]/part3/module4.py", folder, check=True)


def timed(work):
    start = time.perf_counter()
    output = work()
    return (time.perf_counter() - start) * 1000, output


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="where the repository is, or is to be kept")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("commands", nargs="*", default=COMMANDS)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as spare:
        folder = given.folder or Path(spare)
        if not (folder / ".git").exists():
            folder.mkdir(exist_ok=True)
            build(folder)
        print("| Command | Git, ms | anyshell, ms | Ratio | First, ms |\n|---|--:|--:|--:|--:|")
        for command in given.commands:
            with anyshell.open(mounts={"/workspace": str(folder)}) as box:
                ours, theirs = [], []
                for _ in range(given.runs):
                    ours.append(timed(lambda: box.run(command, max_output=None).stdout_bytes))  # noqa: B023
                    theirs.append(timed(lambda: real(f"exec {command}", folder)))  # noqa: B023
            if ours[-1][1] != theirs[-1][1]:
                print(f"The output of `{command}` differs.")
            mine, its = min(ours)[0], min(theirs)[0]
            print(f"| `{command}` | {its:.1f} | {mine:.1f} | {mine / its:.2f} | {ours[0][0]:.0f} |")


if __name__ == "__main__":
    main()
